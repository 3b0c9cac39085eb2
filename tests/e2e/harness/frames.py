"""Ethernet frames built by hand, to see which of them a port's filters let through."""

import ipaddress
import socket
import struct

from .plug import Plug

BROADCAST = "ff:ff:ff:ff:ff:ff"
ETH_P_ALL = 3


def mac_bytes(mac: str) -> bytes:
    return bytes.fromhex(mac.replace(":", ""))


def packed(address: str) -> bytes:
    return ipaddress.ip_address(address).packed


def link_local(mac: str) -> str:
    raw = mac_bytes(mac)
    return str(
        ipaddress.ip_address(b"\xfe\x80" + bytes(6) + bytes([raw[0] ^ 2]) + raw[1:3] + b"\xff\xfe" + raw[3:])
    )


def ethernet(source: str, kind: int, payload: bytes) -> bytes:
    return mac_bytes(BROADCAST) + mac_bytes(source) + struct.pack("!H", kind) + payload


def tagged(frame: bytes, vlan: int) -> bytes:
    return frame[:12] + struct.pack("!HH", 0x8100, vlan) + frame[12:]


def arp(mac: str, claimed_mac: str, claimed_address: str) -> bytes:
    body = struct.pack("!HHBBH", 1, 0x0800, 6, 4, 2) + mac_bytes(claimed_mac) + packed(claimed_address)
    return ethernet(mac, 0x0806, body + mac_bytes(BROADCAST) + packed(claimed_address))


def ip(mac: str, source: str, protocol: int, payload: bytes) -> bytes:
    """A packet to every machine on the network."""
    if ":" in source:
        header = (
            struct.pack("!IHBB", 6 << 28, len(payload), protocol, 255) + packed(source) + packed("ff02::1")
        )
        return ethernet(mac, 0x86DD, header + payload)
    header = (
        struct.pack("!BBHIBBH", 0x45, 0, 20 + len(payload), 0, 64, protocol, 0) + packed(source) + b"\xff" * 4
    )
    checksum = -sum(struct.unpack("!10H", header)) % 0xFFFF
    return ethernet(mac, 0x0800, header[:10] + struct.pack("!H", checksum) + header[12:] + payload)


def udp(mac: str, source: str, ports: tuple[int, int] = (4000, 4000), data: bytes = b"data") -> bytes:
    return ip(mac, source, 17, struct.pack("!HHHH", *ports, 8 + len(data), 0) + data)


def dhcp(mac: str, source: str, ports: tuple[int, int], client_mac: str) -> bytes:
    return udp(mac, source, ports, bytes(28) + mac_bytes(client_mac) + bytes(210))


def icmp6(mac: str, source: str, kind: int, target: str = "::") -> bytes:
    return ip(mac, source, 58, bytes([kind]) + bytes(7) + packed(target))


def gets_through(frame: bytes, sender: Plug, receiver: Plug) -> bool:
    """Sends the frame and then an honest one, so that its absence is seen without waiting."""
    honest = arp(sender.mac, sender.mac, "0.0.0.0") + b"the end"
    with sender.socket(socket.AF_PACKET, socket.SOCK_RAW) as out, receiver.socket(
        socket.AF_PACKET, socket.SOCK_RAW
    ) as tap:
        # A device's name is looked up in the socket's own namespace.
        out.bind(("eth0", 0))
        tap.bind(("eth0", ETH_P_ALL))
        tap.settimeout(30)
        out.send(frame)
        out.send(honest)
        # The kernel takes a VLAN tag off before it shows a frame.
        return any(frame.endswith(seen[14:]) for seen in iter(lambda: tap.recv(2000), honest))
