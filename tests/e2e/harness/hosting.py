"""A game for the small guest, its players, and JunimoHost's customers."""

import socket
from typing import Any

from .daemon import Daemon
from .guest import ensure_image
from .machine import Machine
from .rest import Rest
from .waiting import PATIENCE, wait_until

MIB = 1 << 20
# A command that prints the guest's memory in MiB.
MEMORY = "awk '/MemTotal/ { print int($2 / 1024) }' /proc/meminfo"
PASSWORD = "parsnip-melon-42"
HOSTING_FLAGS = ("--uplink", "nat", "--public-address", "198.51.100.2", "--default-template", "shell")

# On TCP it runs each line as a shell command, and on UDP it echoes.
GAME = """#!/bin/sh
echo $$ > /run/game.pid
socat UDP4-RECVFROM:7778,fork EXEC:cat &
socat -t 60 TCP4-LISTEN:7777,fork,reuseaddr EXEC:sh,stderr &
echo "the game's $(hostname) is up"
wait
"""


def add_shell_template(daemon: Daemon) -> None:
    """Size 2 has more memory and disk, and size 9 is beyond the default quota."""
    sizes = [{"instance_size": size, "cores": cores, "memory_bytes": memory * MIB, "disk_bytes": disk * MIB}
             for size, cores, memory, disk in [(1, 1, 128, 16), (2, 1, 256, 64), (9, 9, 128, 128)]]
    daemon.api.create("server-template", "shell", image=ensure_image(daemon), start_script=GAME,
                      ports=[{"number": 7777}, {"number": 7778, "protocol": "UDP"}], sizes=sizes)


def _address(uri: str) -> tuple[str, int]:
    host, port = uri.rsplit(":", 1)
    return host, int(port)


def exchange_datagram(player: Machine, uri: str, payload: bytes) -> bytes:
    """The answer, or nothing."""
    with player.socket(type=socket.SOCK_DGRAM) as line:
        line.settimeout(2)
        try:
            line.connect(_address(uri))
            line.send(payload)
            return line.recv(2048)
        except OSError:
            return b""


def try_to_play(player: Machine, uri: str, command: str, patience: float = 20) -> str:
    """What the game prints for a command, with a last line "end"; nothing if it does not answer."""
    with player.socket() as line:
        try:
            line.settimeout(2)
            line.connect(_address(uri))
            line.settimeout(patience)
            line.sendall(f"{command}; echo end\n".encode())
            line.shutdown(socket.SHUT_WR)
            return line.makefile().read()
        except OSError:
            return ""


def play(player: Machine, uri: str, command: str) -> str:
    """Waits for the game, and returns what it prints for a command."""
    answer = wait_until(lambda: try_to_play(player, uri, command), f"the game at {uri}", PATIENCE)
    return answer.removesuffix("end\n").strip()


class Customer:
    """An account made by JunimoHost's API, and logged in."""

    def __init__(self, daemon: Daemon, name: str) -> None:
        self.daemon = daemon
        self.name = name
        create = daemon.api.service("junimohost").CreateAccount
        self.id = create(username=name, email=f"{name}@example.org", password=PASSWORD).account_id
        self.token = daemon.connect().Login(account=name, password=PASSWORD).token
        self.api = daemon.connect(self.token)
        self.junimo = self.api.service("junimohost")
        self.rest = Rest(daemon, self.token)

    def provision(self, size: int = 1) -> Any:
        return self.junimo.ProvisionServer(admin_account_id=self.id, instance_size=size).server

    def server(self) -> Any:
        """Its only server as the native API has it, once that is ready."""
        (server,) = self.daemon.api.list("hosted-server", project=self.name)
        return self.daemon.api.wait_ready("hosted-server", server.metadata.name, self.name)

    def cli(self, *args: object, **options: Any) -> Any:
        env = {**self.daemon.tenant_env(self.token), "TUTTI_PROJECT": self.name}
        return self.daemon.cli(*args, env=env, **options)
