"""NVMe/TCP by hand: a host that sends exactly what it is told to, and a link that can be cut or spoiled."""

import contextlib
import socket
import struct
import threading
from typing import Any, Callable, Optional

from .blockd import Blockd, receive
from .waiting import PATIENCE

HOST_NQN = "nqn.2026-01.org.example:host"
SUBSYSTEM_NQN = "nqn.2026-01.org.example:disks"

OPEN_REQUEST, OPEN_RESPONSE, TERMINATION, COMMAND, RESPONSE, HOST_DATA, CONTROLLER_DATA, READY = (
    0, 1, 3, 4, 5, 6, 7, 9)


def connect_remote(blockd: Blockd, *paths: dict[str, Any], **fields: Any) -> Any:
    """Makes the remote "far" with paths named "0", "1"..., and gives its state after each first attempt."""
    blockd.config["remotes"]["far"] = {
        "subsystem_nqn": SUBSYSTEM_NQN, "host_nqn": HOST_NQN, "host_id": bytes(range(16)), **fields,
        "paths": [{"name": str(number), "connect_timeout_ms": 60000, "keep_alive_timeout_ms": 60000, **path}
                  for number, path in enumerate(paths)]}
    blockd.apply()
    return blockd.wait_for(lambda state: all(path.live or path.HasField("problem")
                                             for path in state.remotes["far"].paths.values())).remotes["far"]


def remote_namespace(nsid: int = 1) -> dict[str, Any]:
    return {"remote_namespace": {"remote": "far", "nsid": nsid}}


def pdu(kind: int, body: bytes, data: bytes = b"", flags: int = 0) -> bytes:
    """Without digests."""
    size = 8 + len(body)
    return struct.pack("<BBBBI", kind, flags, size, size if data else 0, size + len(data)) + body + data


def read_pdu(connection: socket.socket) -> bytes:
    header = receive(connection, 8)
    return header + receive(connection, struct.unpack_from("<I", header, 4)[0] - 8)


def command(opcode: int, nsid: int = 0, *dwords: int, data: bytes = b"", length: int = 0) -> bytes:
    """A capsule with `data` in it, or with `length` bytes to be moved by the transport."""
    entry = struct.pack("<BBHI24xI3xB6I", opcode, 0x40, 9, nsid, len(data) or length, 0x01 if data else 0x5a,
                        *dwords, *[0] * (6 - len(dwords)))
    return pdu(COMMAND, entry, data)


def connect_command(queue: int, controller: int = 0xffff, keep_alive_ms: int = 0,
                    host: str = HOST_NQN, subsystem: str = SUBSYSTEM_NQN) -> bytes:
    data = struct.pack("<16xH238x256s512s", controller, subsystem.encode(), host.encode())
    return command(0x7f, 1, queue << 16, 31, keep_alive_ms, data=data)


ENABLE = command(0x7f, 0, 0, 0x14, 0x460001)


def dial(address: str) -> socket.socket:
    host, _, port = address.rpartition(":")
    return socket.create_connection((host.strip("[]"), int(port)), PATIENCE)


class RawQueue:
    def __init__(self, address: str, digests: int = 0) -> None:
        self.socket = dial(address)
        self.socket.sendall(pdu(OPEN_REQUEST, struct.pack("<3xB116x", digests)))
        assert read_pdu(self.socket)[0] == OPEN_RESPONSE

    def execute(self, capsule: bytes) -> tuple[int, int]:
        """The status and the result."""
        self.socket.sendall(capsule)
        while (answer := read_pdu(self.socket))[0] != RESPONSE:
            assert answer[0] == CONTROLLER_DATA, answer
        result, status = struct.unpack_from("<I10xH", answer, 8)
        return status >> 1 & 0x7ff, result


class Link:
    """Relays connections to a target. `spoil` may change each PDU, and `silent` swallows them all."""

    def __init__(self, target: str) -> None:
        self.spoil: Optional[Callable[[bytes], bytes]] = None
        self.silent = False
        self.down = False
        self._target = target
        self._sockets: list[socket.socket] = []
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.address = f"127.0.0.1:{self._listener.getsockname()[1]}"
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while near := self._listener.accept()[0]:
                if self.down:
                    near.close()
                    continue
                far = dial(self._target)
                self._sockets += [near, far]
                for source, sink in ((near, far), (far, near)):
                    sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    threading.Thread(target=self._relay, args=(source, sink), daemon=True).start()

    def _relay(self, source: socket.socket, sink: socket.socket) -> None:
        with contextlib.suppress(OSError):
            while unit := read_pdu(source):
                spoil = self.spoil
                if not self.silent:
                    sink.sendall(spoil(unit) if spoil else unit)
        with contextlib.suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def cut(self) -> None:
        """Ends the connections, and refuses new ones until `down` is cleared."""
        self.down = True
        for connection in self._sockets:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)

    def close(self) -> None:
        self.cut()
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
