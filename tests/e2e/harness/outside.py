"""The world beyond the host: one more network namespace, which has no way out either."""

import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Callable, TypeVar

from .commands import Result, run
from .isolation import CLONE_NEWNET, unshare

T = TypeVar("T")


class Outside:
    """A machine at the other end of the host's link `wan0`, and the host's default gateway.

    Its own default route leads back to the host, so it reaches whatever floating IPs the host has.
    """

    link = "wan0"
    address = "198.51.100.1"
    address6 = "2001:db8:ffff::1"
    host_address = "198.51.100.2"
    host_address6 = "2001:db8:ffff::2"

    def __init__(self) -> None:
        # The namespace belongs to this one thread, and to the sockets and programs that the thread makes.
        self._thread = ThreadPoolExecutor(max_workers=1)
        self._servers: list[subprocess.Popen[Any]] = []
        self.call(unshare, CLONE_NEWNET)
        self._holder = self.spawn("sleep", "infinity")
        run("ip", "link", "add", self.link, "type", "veth", "peer", "eth0", "netns", self._holder.pid)
        self.run("ip", "link", "set", "lo", "up")
        _configure(run, self.link, self.host_address, self.host_address6, self.address, self.address6)
        _configure(self.run, "eth0", self.address, self.address6, self.host_address, self.host_address6)

    def call(self, function: Callable[..., T], *args: Any, **options: Any) -> T:
        """Calls a function outside. A socket or a server that it makes can then be used from any thread."""
        return self._thread.submit(function, *args, **options).result()

    def run(self, *argv: object, **options: Any) -> Result:
        return self.call(run, *argv, **options)

    def spawn(self, *argv: object, **options: Any) -> "subprocess.Popen[Any]":
        """Starts a program that runs until the namespace is closed."""
        self._servers.append(self.call(lambda: subprocess.Popen([str(word) for word in argv], **options)))
        return self._servers[-1]

    def socket(self, family: int = socket.AF_INET, type: int = socket.SOCK_STREAM) -> socket.socket:
        return self.call(socket.socket, family, type)

    def close(self) -> None:
        run("ip", "link", "delete", self.link, check=False)
        for server in self._servers:
            server.kill()
            server.wait()
        self._thread.shutdown()


def _configure(runner: Callable[..., Result], link: str, own: str, own6: str, peer: str, peer6: str) -> None:
    runner("ip", "-batch", "-", input="\n".join([
        f"address add {own}/24 dev {link}",
        f"address add {own6}/64 dev {link} nodad",
        f"link set {link} up",
        f"route add default via {peer}",
        f"route add default via {peer6}\n",
    ]))
