"""Emulated physical machines, for the tests and for `./run demo --rack`.

Each is a QEMU that boots from the network, behind a BMC on a loopback address of its own: OpenIPMI's
`ipmi_sim`, or a small Redfish service. It needs root and the standard library.
"""

from .chassis import Chassis
from .rack import Node, Rack

__all__ = ["Chassis", "Node", "Rack"]
