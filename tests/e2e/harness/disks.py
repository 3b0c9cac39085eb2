"""Disk images for tests to send, a web server to fetch them from, and ways to read a volume back."""

import http.server
import random
import socket
import threading
from pathlib import Path
from typing import Any, Callable, Optional

from .client import Client
from .commands import Result, run
from .daemon import Daemon
from .machine import Machine
from .tenants import enrol

MIB = 1 << 20


def sample_disk(seed: int = 1) -> bytes:
    """Four MiB with data at the start and in the middle."""
    generator = random.Random(seed)
    return (generator.randbytes(MIB) + bytes(MIB) + generator.randbytes(MIB // 2)).ljust(4 * MIB, b"\0")


def convert(disk: bytes, folder: Path, image_format: str, *options: str) -> bytes:
    (folder / "original").write_bytes(disk)
    run("qemu-img", "convert", "-f", "raw", "-O", image_format, *options, folder / "original", folder / "out")
    return (folder / "out").read_bytes()


def put_volume(api: Client, name: str, contents: bytes, project: str = "", **spec: Any) -> Any:
    api.create("volume", name, project=project, wait=False, source={"upload": True}, **spec)
    pieces = ({"data": contents[start:start + MIB]} for start in range(0, len(contents), MIB))
    return api.UploadVolume([{"project": project, "name": name}, *pieces])


def read_volume(api: Client, name: str, project: str = "") -> bytes:
    contents = bytearray()
    for chunk in api.DownloadVolume(project=project, name=name):
        contents = contents or bytearray(chunk.size_bytes)
        contents[chunk.offset:chunk.offset + len(chunk.data)] = chunk.data
    return bytes(contents)


def pool_files(daemon: Daemon) -> set[Path]:
    return set(daemon.data_dir.glob("pools/*/*"))


def curl(daemon: Daemon, *arguments: object, **options: Any) -> Result:
    """Uses a signed link. The output is bytes, and an HTTP error is a failure."""
    return run("curl", "-sS", "--fail-with-body", "--cacert", daemon.ca_file, *arguments,
               text=False, **options)


def tenant(daemon: Daemon, name: str) -> Client:
    """The client of a new account that owns the project of the same name."""
    return daemon.connect(enrol(daemon, name))


class Request(http.server.BaseHTTPRequestHandler):
    server: "Mirror"

    def do_GET(self) -> None:
        self.server.requests.append(self)
        answer = self.server.files.get(self.path)
        if answer is None:
            self.send_error(404)
        elif callable(answer):
            answer(self)
        else:
            self.reply(answer)

    def reply(self, body: bytes, status: int = 200, headers: Optional[dict[str, object]] = None) -> None:
        """A Content-Length in `headers` may promise more than is sent."""
        self.send_response(status)
        fields: dict[str, object] = {"Content-Length": len(body)}
        for name, value in (fields | (headers or {})).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        pass


class Mirror(http.server.ThreadingHTTPServer):
    """A web server on this machine or on another. `requests` has all that it was sent."""

    def __init__(self, address: str = "127.0.0.1", machine: Optional[Machine] = None) -> None:
        super().__init__((address, 0), Request, bind_and_activate=False)
        if machine:
            self.socket.close()
            self.socket = machine.socket()
        self.socket.bind((address, 0))
        self.socket.listen(socket.SOMAXCONN)
        self.port = self.socket.getsockname()[1]
        self.base = f"http://{address}:{self.port}"
        self.files: dict[str, bytes | Callable[[Request], None]] = {}
        self.requests: list[Request] = []
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def add(self, path: str, answer: bytes | Callable[[Request], None]) -> str:
        """Serves these bytes, or lets a function answer. Returns the URL."""
        self.files[path] = answer
        return self.base + path

    def redirect(self, path: str, target: str) -> str:
        return self.add(path, lambda request: request.reply(b"", 302, {"Location": target}))

    def handle_error(self, *_: Any) -> None:
        """The daemon hangs up on files that it refuses."""

    def __exit__(self, *_: Any) -> None:
        self.shutdown()
        self.server_close()
