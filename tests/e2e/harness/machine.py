"""A stand-in for another machine: a network namespace in which tests run programs and open sockets."""

import socket
import subprocess
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Callable, TypeVar

from .commands import Result, run
from .isolation import CLONE_NEWNET, unshare

T = TypeVar("T")


class Machine:
    """It begins with only a loopback device. `pid` names it to `ip link set LINK netns`."""

    def __init__(self) -> None:
        # The namespace belongs to this one thread, and to the sockets and programs that the thread makes.
        self._thread = ThreadPoolExecutor(max_workers=1)
        self._servers: list[subprocess.Popen[Any]] = []
        self.call(unshare, CLONE_NEWNET)
        self.pid = self.spawn("sleep", "infinity").pid
        self.run("ip", "link", "set", "lo", "up")

    def call(self, function: Callable[..., T], *args: Any, **options: Any) -> T:
        """Calls a function there. A socket or a server that it makes can then be used from any thread."""
        return self._thread.submit(function, *args, **options).result()

    def run(self, *argv: object, **options: Any) -> Result:
        return self.call(run, *argv, **options)

    def spawn(self, *argv: object, **options: Any) -> "subprocess.Popen[Any]":
        """Starts a program that runs until the machine is closed."""
        self._servers.append(self.call(lambda: subprocess.Popen([str(word) for word in argv], **options)))
        return self._servers[-1]

    def socket(self, family: int = socket.AF_INET, type: int = socket.SOCK_STREAM) -> socket.socket:
        return self.call(socket.socket, family, type)

    def close(self) -> None:
        for server in self._servers:
            server.kill()
            server.wait()
        self._thread.shutdown()
