"""A namespace that stands in for a physical machine on the provisioning bridge, and for its firmware."""

import os
import socket
import struct
import threading
import time
import uuid
from dataclasses import dataclass
from typing import Optional

from . import frames
from .commands import run
from .machine import Machine
from .plug import Site
from .waiting import wait_until

BIOS, UEFI = 0, 7  # Client architectures in DHCP.
BOOTP_START = 14 + 20 + 8
MAGIC_COOKIE = bytes([99, 130, 83, 99])


@dataclass
class Offer:
    address: str
    boot_server: str
    boot_file: str
    options: dict[int, bytes]

    @staticmethod
    def parse(bootp: bytes) -> "Offer":
        options, rest = {}, bootp[240:]
        while rest[0] != 255:
            options[rest[0]], rest = rest[2:2 + rest[1]], rest[2 + rest[1]:]
        return Offer(socket.inet_ntoa(bootp[16:20]), socket.inet_ntoa(bootp[20:24]),
                     bootp[108:236].rstrip(b"\0").decode(), options)

    def address_in(self, option: int) -> str:
        return socket.inet_ntoa(self.options[option])


class Box(Machine):
    """Its card `eth0` is on the bridge, and has no address until it takes one."""

    def __init__(self, bridge: str, mac: str) -> None:
        super().__init__()
        self.mac = mac
        link = f"box{self.pid}"
        run("ip", "link", "add", link, "type", "veth", "peer", "eth0", "address", mac, "netns", self.pid)
        run("ip", "link", "set", link, "master", bridge, "up")
        self.run("ip", "link", "set", "eth0", "up")

    def offers(self, architecture: int = BIOS, ipxe: bool = False, machine: str = "",
               listen: float = 1.5) -> list[Offer]:
        """Asks once, as PXE firmware does, and returns every answer."""
        options = {53: b"\1", 55: bytes([1, 3, 6, 15]), 60: b"PXEClient", 93: struct.pack("!H", architecture)}
        if ipxe:
            options[77] = b"iPXE"
        if machine:
            options[97] = b"\0" + uuid.UUID(machine).bytes_le
        xid = os.urandom(4)
        request = (bytes([1, 1, 6, 0]) + xid + bytes(20) + frames.mac_bytes(self.mac).ljust(208, b"\0")
                   + MAGIC_COOKIE + b"".join(bytes([code, len(value)]) + value for code,
                                             value in options.items())
                   + b"\xff")
        found = []
        with self.socket(socket.AF_PACKET, socket.SOCK_RAW) as card:
            card.bind(("eth0", 0x0800))
            card.send(frames.udp(self.mac, "0.0.0.0", (68, 67), request))
            end = time.monotonic() + listen
            while (left := end - time.monotonic()) > 0:
                card.settimeout(left)
                try:
                    bootp = card.recv(2000)[BOOTP_START:]
                except TimeoutError:
                    break
                if bootp[:1] == b"\2" and bootp[4:8] == xid:
                    found.append(Offer.parse(bootp))
        return found

    def offer(self, architecture: int = BIOS, ipxe: bool = False, machine: str = "") -> Offer:
        """The answer of the one server that gives any."""
        (only,) = wait_until(lambda: self.offers(architecture, ipxe, machine, listen=0.3), "a DHCP offer", 60)
        return only

    def take(self, address: str, gateway: str) -> None:
        self.run("ip", "address", "flush", "dev", "eth0")
        self.run("ip", "address", "add", f"{address}/24", "dev", "eth0")
        self.run("ip", "route", "replace", "default", "via", gateway)

    def fetch(self, server: str, name: str) -> Optional[bytes]:
        """A file by TFTP, or None if the server refuses it."""
        content = b""
        with self.socket(type=socket.SOCK_DGRAM) as client:
            client.settimeout(30)
            client.sendto(b"\0\1" + name.encode() + b"\0octet\0", (server, 69))
            while True:
                packet, peer = client.recvfrom(2000)
                if packet[:2] != b"\0\3":
                    return None
                client.sendto(b"\0\4" + packet[2:4], peer)
                if int.from_bytes(packet[2:4], "big") == len(content) // 512 + 1:
                    content += packet[4:]
                if len(packet) < 516:
                    return content

    def close(self) -> None:
        self.run("ip", "link", "delete", "eth0", check=False)
        super().close()


def transfer(client: Site, server: Site, address: str, up: int, down: int, port: int = 9000) -> None:
    """Sends `up` bytes over TCP to the server at `address`, which answers with `down` bytes."""
    def drain(connection: socket.socket) -> int:
        return sum(len(piece) for piece in iter(lambda: connection.recv(1 << 16), b""))

    def serve() -> None:
        with listener.accept()[0] as accepted:
            accepted.settimeout(60)
            if drain(accepted) == up:
                accepted.sendall(bytes(down))

    with server.socket(socket.AF_INET, socket.SOCK_STREAM) as listener, \
            client.socket(socket.AF_INET, socket.SOCK_STREAM) as caller:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.settimeout(60)
        listener.bind(("", port))
        listener.listen()
        thread = threading.Thread(target=serve)
        thread.start()
        caller.settimeout(60)
        caller.connect((address, port))
        caller.sendall(bytes(up))
        caller.shutdown(socket.SHUT_WR)
        assert drain(caller) == down
        thread.join()
