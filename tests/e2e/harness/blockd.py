"""A tutti-blockd without a daemon, driven through its control socket."""

import json
import shutil
import socket
import struct
import subprocess
import tempfile
from pathlib import Path
from typing import Any, Callable

from .client import message
from .commands import run
from .paths import BIN, built
from .schema import message_class
from .waiting import PATIENCE, wait_until

MIB = 1 << 20


def receive(connection: socket.socket, size: int) -> bytes:
    data = bytearray()
    while len(data) < size:
        piece = connection.recv(size - len(data))
        if not piece:
            raise ConnectionResetError("the other end closed the connection")
        data += piece
    return bytes(data)


def is_closed(connection: socket.socket) -> bool:
    """Waits for the end of the stream. False if data comes in its place."""
    try:
        return connection.recv(1) == b""
    except ConnectionResetError:
        return True


def assert_problem(state: Any, code: Any, words: str) -> None:
    assert (state.problem.code, words in state.problem.message) == (code.value[0], True), state


def null(size: int = 64 * MIB, block_size: int = 512) -> dict[str, Any]:
    return {"null": {"block_size": block_size, "size_bytes": size}}


class Blockd:
    """Change `config`, which mirrors the Config message, and call `apply`."""

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="blockd-"))
        self.control = self.folder / "control.sock"
        self.config: dict[str, Any] = {"devices": {}, "exports": {}, "remotes": {}, "subsystems": {}}
        self.start()

    def start(self) -> None:
        with open(self.folder / "log", "a") as log:
            self.process = subprocess.Popen([built(BIN / "tutti-blockd"), "--control", self.control],
                                            stdin=subprocess.DEVNULL, stderr=log)
        wait_until(self._answers, "tutti-blockd to listen")

    def _answers(self) -> bool:
        assert self.process.poll() is None, self.log()
        try:
            return bool(self.state().pid == self.process.pid)
        except (FileNotFoundError, ConnectionError):
            return False

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def close(self) -> None:
        status, log = self.process.poll(), self.log()
        self.kill()
        shutil.rmtree(self.folder)
        assert status is None, f"tutti-blockd ended with status {status}\n{log}"

    def log(self) -> str:
        return (self.folder / "log").read_text()

    def call(self, **action: Any) -> Any:
        request = message("tutti.blockd.Request", **action).SerializeToString()
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(PATIENCE)
            connection.connect(str(self.control))
            connection.sendall(struct.pack("<I", len(request)) + request)
            (size,) = struct.unpack("<I", receive(connection, 4))
            return message_class("tutti.blockd.Reply").FromString(receive(connection, size)).state

    def state(self) -> Any:
        return self.call()

    def apply(self) -> Any:
        return self.call(apply=_as_message("tutti.blockd.Config", self.config))

    def wait_for(self, condition: Callable[[Any], object]) -> Any:
        """The first state that meets `condition`. Like the daemon, it looks only when told of a change."""
        state = self.state()
        while not condition(state):
            seen = state.revision
            state = self.call(await_change={"revision": seen, "timeout_ms": int(PATIENCE * 500)})
            assert state.revision != seen, f"nothing changes in {state}\n{self.log()}"
        return state

    def file(self, name: str, size: int = 16 * MIB, **fields: Any) -> dict[str, Any]:
        """The configuration of a device on a new file."""
        with open(self.folder / name, "wb") as made:
            made.truncate(size)
        return {"file": {"path": str(self.folder / name), **fields}}

    def export(self, device: str, **fields: Any) -> Path:
        """Serves a device under its own name, and gives the socket once that is there."""
        path = self.folder / f"{device}.sock"
        self.config["exports"][device] = {"socket_path": str(path), "device": device, **fields}
        self.apply()
        self.wait_for(lambda state: not state.exports[device].HasField("problem"))
        return path


def _as_message(type_name: str, fields: dict[str, Any]) -> Any:
    """Protobuf's constructors take nested dictionaries everywhere but in the values of maps."""
    result = message_class(type_name)()
    for name, value in fields.items():
        entry = result.DESCRIPTOR.fields_by_name[name].message_type
        if entry and entry.GetOptions().map_entry:
            value_type = entry.fields_by_name["value"].message_type.full_name
            for key, item in value.items():
                getattr(result, name)[key].CopyFrom(_as_message(value_type, item))
        else:
            result.MergeFrom(type(result)(**{name: value}))
    return result


def nbd_uri(path: Path) -> str:
    return f"nbd+unix:///?socket={path}"


def fio(path: Path, *options: str) -> Any:
    """Runs fio on an NBD socket, and gives its report. It must meet no error."""
    output = run("fio", "--name=job", "--ioengine=nbd", f"--uri={nbd_uri(path)}", "--group_reporting",
                 "--verify_state_save=0", "--output-format=json", *options).stdout
    report = json.loads(output[output.index("{"):])["jobs"][0]
    assert report["error"] == 0, output
    return report
