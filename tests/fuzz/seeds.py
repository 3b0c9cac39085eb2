"""Writes correct conversations for the fuzzers to start from: FOLDER/FUZZER/NUMBER."""

import struct
import sys
from pathlib import Path

NEXT = b"NEXT"
AT_ONCE, IN_PIECES = b"\0", b"\x60"


def nbd() -> list[bytes]:
    def option(number: int, data: bytes = b"") -> bytes:
        return b"IHAVEOPT" + struct.pack(">II", number, len(data)) + data

    def request(command: int, offset: int = 0, length: int = 0, flags: int = 0) -> bytes:
        return struct.pack(">IHHQQI", 0x25609513, flags, command, 1, offset, length)

    name = struct.pack(">I4sHH", 4, b"disk", 1, 3)
    work = (request(1, 512, 512, 1) + b"w" * 512 + request(0, 0, 4096) + request(3) + request(4, 0, 1024)
            + request(6, 4096, 512, 2))
    haggling = option(3) + option(8) + option(6, name) + option(7, name)
    return [AT_ONCE + b"\0\0\0\3" + haggling + work + request(2),
            IN_PIECES + b"\0\0\0\1" + option(1) + work, AT_ONCE + b"\0\0\0\3" + option(2)]


def crc32c(data: bytes) -> bytes:
    crc = 0xffffffff
    for byte in data:
        crc ^= byte
        for _ in range(8):
            crc = crc >> 1 ^ 0x82f63b78 * (crc & 1)
    return struct.pack("<I", crc ^ 0xffffffff)


class Speaker:
    """Makes PDUs, with both digests or with none."""

    def __init__(self, digests: bool) -> None:
        self.digests = digests

    def opening(self, kind: int, limit: int) -> bytes:
        return struct.pack("<BBBBI3xBI112x", kind, 0, 128, 0, 128, 3 * self.digests, limit)

    def pdu(self, kind: int, body: bytes, data: bytes = b"", flags: int = 0) -> bytes:
        start = 8 + len(body) + 4 * self.digests
        if self.digests:
            flags |= 3 if data else 1
            data += crc32c(data) if data else b""
        common = struct.pack("<BBBBI", kind, flags, 8 + len(body), start if data else 0, start + len(data))
        header = common + body
        return header + (crc32c(header) if self.digests else b"") + data

    def command(self, opcode: int, nsid: int, *dwords: int, data: bytes = b"", length: int = 0) -> bytes:
        return self.pdu(4, struct.pack("<BBHI24xI3xB6I", opcode, 0x40, 0, nsid, len(data) or length,
                                       0x01 if data else 0x5a, *dwords, *[0] * (6 - len(dwords))), data)

    def connect(self, queue: int, subsystem: bytes = b"nqn.disks") -> bytes:
        data = struct.pack("<16xH238x256s512s", 1 if queue else 0xffff, subsystem, b"nqn.host")
        return self.opening(0, 0) + self.command(0x7f, 1, queue << 16, 31, data=data)

    def transfer(self, kind: int, command: int, length: int, data: bytes = b"", flags: int = 0) -> bytes:
        return self.pdu(kind, struct.pack("<HHII4x", command, 0, 0, length), data, flags)

    def response(self, command: int = 0, result: int = 0, data: bytes = b"") -> bytes:
        return ((self.transfer(7, command, len(data), data, 4) if data else b"")
                + self.pdu(5, struct.pack("<Q4xHH", result, command, 0)))


def host_speech(host: Speaker) -> list[bytes]:
    enable = host.command(0x7f, 0, 0, 0x14, 0x460001)
    admin = b"".join([
        host.command(0x7f, 4, 1, 0), host.command(9, 0, 7, 0), host.command(9, 0, 0x0b, 0x100),
        host.command(0x0c, 0), host.command(0x18, 0),
        *(host.command(6, 1, kind, length=4096) for kind in range(4)),
        *(host.command(2, 0, 127 << 16 | page, length=512) for page in range(1, 5)),
        host.command(0x7f, 0, 0, 0x14, 0x464001)])
    io = b"".join([
        host.command(1, 1, length=512), host.transfer(6, 0, 512, b"w" * 512, 4), host.command(0, 1),
        host.command(1, 1, 8, data=b"w" * 512), host.command(2, 1, 0, 0, 7, length=4096),
        host.command(8, 1, 0, 0, 3), host.command(9, 1, 1, 4, data=struct.pack("<4xIQ4xIQ", 1, 2, 3, 4))])
    discovery = host.connect(0, b"nqn.2014-08.org.nvmexpress.discovery") + enable
    return [IN_PIECES + host.connect(0) + enable + admin,
            b"\x42" + host.connect(0) + enable + NEXT + host.connect(1) + io,
            AT_ONCE + discovery + host.command(2, 0, 511 << 16 | 0x70, length=2048)]


def page(fields: dict[int, bytes]) -> bytes:
    data = bytearray(4096)
    for offset, value in fields.items():
        data[offset:offset + len(value)] = value
    return bytes(data)


def target_speech(target: Speaker) -> bytes:
    respond, opening = target.response, target.opening(1, 4096)
    controller = page({77: b"\5", 93: b"\1", 520: b"\x0c", 1792: struct.pack("<I", 68)})
    bring_up = [opening, respond(0, 1), respond(0, 127), respond(), respond(0, 1), respond(data=controller),
                respond()]
    # From here on the request for an event has the id 0.
    scan = [respond(), respond(1, data=page({0: b"\1"})), respond(1, data=page({1: b"\1", 130: b"\x09"})),
            respond(1, data=page({0: b"\3\x10\0\0uuid"}))]
    io = [respond(0, data=b"r" * 512), respond(1), target.transfer(9, 2, 16384), respond(2)]
    event = [respond(0, 0x40002), respond(0, data=page({}))]
    speeches = [(0, bring_up), (1, [opening, respond()]), (0, scan), (1, io), (0, event)]
    return AT_ONCE + bytes([3 * target.digests]) + NEXT.join(
        bytes([queue]) + answer for queue, answers in speeches for answer in answers)


def main() -> None:
    speakers = [Speaker(digests=False), Speaker(digests=True)]
    seeds = {"nbd_fuzzer": nbd(),
             "nvme_target_fuzzer": [seed for speaker in speakers for seed in host_speech(speaker)],
             "nvme_initiator_fuzzer": [target_speech(speaker) for speaker in speakers]}
    for fuzzer, inputs in seeds.items():
        folder = Path(sys.argv[1], fuzzer)
        folder.mkdir(parents=True, exist_ok=True)
        for number, seed in enumerate(inputs):
            (folder / str(number)).write_bytes(seed)


if __name__ == "__main__":
    main()
