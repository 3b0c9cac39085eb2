"""A game for the small guest, its players, and JunimoHost's customers."""

import socket
from typing import Any

from .daemon import Daemon
from .guest import ensure_image
from .machine import Machine
from .rest import Rest
from .waiting import PATIENCE, wait_until

MIB = 1 << 20
PASSWORD = "parsnip-melon-42"
HOSTING_FLAGS = ("--uplink", "nat", "--public-address", "198.51.100.2", "--default-template", "shell")

# On TCP it runs each line as a shell command, on UDP it echoes, and it saves when it is asked to end.
GAME = """#!/bin/sh
trap 'echo saved >> shutdowns; exit' TERM
echo $$ > /run/game.pid
socat UDP4-RECVFROM:7778,fork EXEC:cat &
socat -t 60 TCP4-LISTEN:7777,fork,reuseaddr EXEC:sh,stderr &
echo "the game's $(hostname) is up"
wait
"""


def add_shell_template(daemon: Daemon) -> None:
    daemon.api.create("server-template", "shell", image=ensure_image(daemon), start_script=GAME,
                      ports=[{"number": 7777}, {"number": 7778, "protocol": "UDP"}],
                      sizes=[{"instance_size": 1, "cores": 1, "memory_bytes": 128 * MIB, "disk_bytes": 16 * MIB},
                             {"instance_size": 2, "cores": 2, "memory_bytes": 256 * MIB, "disk_bytes": 64 * MIB},
                             {"instance_size": 9, "cores": 9, "memory_bytes": 128 * MIB, "disk_bytes": 128 * MIB}])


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
        accounts = daemon.api.service("junimohost")
        self.id = accounts.CreateAccount(username=name, email=f"{name}@example.org", password=PASSWORD).account_id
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
        env = {"TUTTI_ENDPOINT": self.daemon.grpc_address, "TUTTI_TOKEN": self.token,
               "TUTTI_CA_FILE": str(self.daemon.ca_file), "TUTTI_PROJECT": self.name}
        return self.daemon.cli(*args, env=env, **options)
