"""The world beyond the host: one more network namespace, which has no way out either."""

from typing import Callable

from .commands import Result, run
from .machine import Machine


class Outside(Machine):
    """A machine at the other end of the host's link `wan0`, and the host's default gateway.

    Its own default route leads back to the host, so it reaches whatever floating IPs the host has.
    """

    link = "wan0"
    address = "198.51.100.1"
    address6 = "2001:db8:ffff::1"
    host_address = "198.51.100.2"
    host_address6 = "2001:db8:ffff::2"

    def __init__(self) -> None:
        super().__init__()
        run("ip", "link", "add", self.link, "type", "veth", "peer", "eth0", "netns", self.pid)
        _configure(run, self.link, self.host_address, self.host_address6, self.address, self.address6)
        _configure(self.run, "eth0", self.address, self.address6, self.host_address, self.host_address6)

    def close(self) -> None:
        run("ip", "link", "delete", self.link, check=False)
        super().close()


def _configure(runner: Callable[..., Result], link: str, own: str, own6: str, peer: str, peer6: str) -> None:
    runner("ip", "-batch", "-", input="\n".join([
        f"address add {own}/24 dev {link}",
        f"address add {own6}/64 dev {link} nodad",
        f"link set {link} up",
        f"route add default via {peer}",
        f"route add default via {peer6}\n",
    ]))
