"""Nodes, and the bridge that their cards are plugged into."""

import os
import secrets
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any, Optional

from .chassis import Chassis
from .ipmi import IpmiBmc
from .redfish import RedfishBmc

BMCS: dict[str, type[IpmiBmc] | type[RedfishBmc]] = {"ipmi": IpmiBmc, "redfish": RedfishBmc}


def ip(*words: str) -> None:
    subprocess.run(["ip", *words], check=True)


class Node:
    user = "admin"

    def __init__(self, name: str, chassis: Chassis, protocol: str, bmc_address: str, password: str) -> None:
        self.name = name
        self.chassis = chassis
        self.protocol = protocol
        self.bmc_address = bmc_address
        self.password = password
        self.bmc: Optional[IpmiBmc | RedfishBmc] = None
        self.bmc_url = self.start_bmc().url

    def start_bmc(self) -> IpmiBmc | RedfishBmc:
        self.stop_bmc()
        self.bmc = BMCS[self.protocol](self.chassis, self.bmc_address, self.user, self.password)
        return self.bmc

    def stop_bmc(self) -> None:
        """The machine itself goes on."""
        if self.bmc:
            self.bmc.close()
            self.bmc = None

    def spec(self) -> dict[str, Any]:
        """A NodeSpec that states all of its hardware."""
        chassis = self.chassis
        return {"bmc": self.bmc_url, "bmc_user": self.user, "bmc_password": self.password,
                "pxe_mac": chassis.mac, "cores": chassis.cores, "memory_bytes": chassis.memory_mib << 20,
                "nic_mbps": 1000, "uefi": chassis.uefi}


class Rack:
    """`bridge` is for tuttid's --provisioning-interface. Close the rack after the daemon.

    A rack in a given `folder` keeps its passwords there, so it is the same when it is made again.
    """

    def __init__(self, bridge: str = "rack0", folder: Optional[Path] = None) -> None:
        self.bridge = bridge
        self.nodes: list[Node] = []
        self._temporary = folder is None
        self.folder = folder or Path(tempfile.mkdtemp(prefix="rack"))
        self.folder.mkdir(mode=0o700, exist_ok=True)
        self._links: list[str] = []
        self._add_link(bridge, "link", "add", bridge, "type", "bridge")

    def add(self, protocol: str = "ipmi", **chassis: Any) -> Node:
        """Adds node1, node2 and so on, powered off. The other arguments are fields of Chassis."""
        number = len(self.nodes) + 1
        folder = self.folder / f"node{number}"
        folder.mkdir(exist_ok=True)
        if not (folder / "password").exists():
            (folder / "password").write_text(secrets.token_hex(8))
        tap = f"{self.bridge}n{number}"
        self._add_link(tap, "tuntap", "add", tap, "mode", "tap")
        ip("link", "set", tap, "master", self.bridge)
        machine = Chassis(folder, f"52:54:00:77:00:{number:02x}", tap, **chassis)
        node = Node(folder.name, machine, protocol, f"127.77.0.{number}", (folder / "password").read_text())
        self.nodes.append(node)
        return node

    def close(self) -> None:
        for node in self.nodes:
            node.stop_bmc()
            node.chassis.is_on = False
        while self._links:
            ip("link", "delete", self._links.pop())
        if self._temporary:
            shutil.rmtree(self.folder)

    def _add_link(self, name: str, *command: str) -> None:
        if not os.path.exists(f"/sys/class/net/{name}"):  # A rack that was killed leaves its links.
            ip(*command)
        self._links.append(name)
        # With no address, not even a link-local one, the host is out of the nodes' reach.
        ip("link", "set", name, "addrgenmode", "none")
        ip("link", "set", name, "up")
