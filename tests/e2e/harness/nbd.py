"""An NBD client that sends exactly what it is told to, right or wrong."""

import socket
import struct
from pathlib import Path

from .blockd import receive
from .waiting import PATIENCE

READ, WRITE, DISCONNECT, FLUSH, TRIM, WRITE_ZEROES = 0, 1, 2, 3, 4, 6
FUA, NO_HOLE = 1, 2


def request(command: int, offset: int = 0, length: int = 0, flags: int = 0, cookie: int = 7) -> bytes:
    return struct.pack(">IHHQQI", 0x25609513, flags, command, cookie, offset, length)


def greeted(path: Path) -> socket.socket:
    """A connection on which the server has spoken, and we have not."""
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(PATIENCE)
    connection.connect(str(path))
    assert receive(connection, 18)[:16] == b"NBDMAGICIHAVEOPT"
    return connection


class Nbd:
    def __init__(self, path: Path) -> None:
        self.socket = greeted(path)
        self.socket.sendall(struct.pack(">I8sII", 3, b"IHAVEOPT", 1, 0))
        self.size, self.flags = struct.unpack(">QH", receive(self.socket, 10))

    def reply(self) -> tuple[int, int]:
        """The error and the cookie."""
        magic, error, cookie = struct.unpack(">IIQ", receive(self.socket, 16))
        assert magic == 0x67446698
        return error, cookie

    def error_of(self, command: int, offset: int = 0, length: int = 0, flags: int = 0,
                 data: bytes = b"") -> int:
        self.socket.sendall(request(command, offset, length, flags) + data)
        return self.reply()[0]

    def read(self, offset: int, length: int) -> bytes:
        assert self.error_of(READ, offset, length) == 0
        return receive(self.socket, length)

    def write(self, offset: int, data: bytes, flags: int = 0) -> None:
        assert self.error_of(WRITE, offset, len(data), flags, data) == 0
