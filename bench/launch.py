"""From `tutti vm launch` until the guest is ready, beside the same QEMU command started by hand."""

import contextlib
import fcntl
import json
import os
import re
import shutil
import socket
import struct
import subprocess
import time
from pathlib import Path
from typing import Iterator

from harness import PATIENCE, READY_LINE, Daemon, ensure_image, image_file, run

from .report import Row, alternate, seconds_of

TAP = "byhand0"
TUNSETIFF = 0x400454CA
TAP_FLAGS = 0x0002 | 0x1000 | 0x4000  # IFF_TAP, IFF_NO_PI, IFF_VNET_HDR
OPEN_FLAGS = {"read": os.O_RDONLY, "write": os.O_RDWR, "append": os.O_WRONLY | os.O_APPEND | os.O_CREAT}
FIRST_DESCRIPTOR = 3


def await_ready_line(folder: Path, pattern: str) -> None:
    """Both sides are watched in this same way, through the file that QEMU writes."""
    deadline = time.monotonic() + PATIENCE
    while not any(READY_LINE.encode() in log.read_bytes() for log in folder.glob(pattern)):
        assert time.monotonic() < deadline, "the guest did not become ready"
        time.sleep(0.005)


def launch(daemon: Daemon) -> None:
    daemon.cli("vm", "launch", "timed", "--image", "tiny", "--memory", "256M")
    await_ready_line(daemon.data_dir / "guests", "*/serial.log")


class ByHand:
    """Repeats the command of the daemon's one running guest, on files and a tap of its own."""

    def __init__(self, daemon: Daemon) -> None:
        self.folder = daemon.folder / "by-hand"
        self.folder.mkdir()
        [record] = daemon.data_dir.glob("guests/*/run/command.json")
        command = json.loads(record.read_text())
        self.argv = [word for word in command["argv"] if word != "-S"]  # -S waits for the daemon's "cont".
        self.descriptors = [(item["kind"], Path(item["source"])) for item in command["descriptors"]]
        [self.top_layer] = [self._own(source) for kind, source in self.descriptors if kind == "write"]
        for kind, source in self.descriptors:
            if kind == "read":
                shutil.copy(source, self._own(source))

    def _own(self, source: Path) -> Path:
        return self.folder / source.name

    def _open(self, kind: str, source: Path) -> int:
        if kind == "tap":
            tap = os.open("/dev/net/tun", os.O_RDWR)
            fcntl.ioctl(tap, TUNSETIFF, struct.pack("16sH22x", TAP.encode(), TAP_FLAGS))
            return tap
        if kind == "folder":
            return os.open(self.folder, os.O_PATH)
        if kind in ("listen", "append"):
            self._own(source).unlink(missing_ok=True)
        if kind == "listen":
            return socket.create_server(str(self._own(source)), family=socket.AF_UNIX).detach()
        return os.open(self._own(source), OPEN_FLAGS[kind])

    def time_boot(self) -> float:
        # A new overlay, so that this too is the guest's first boot.
        run("qemu-img", "create", "-f", "qcow2", "-F", "qcow2", "-b", image_file(), self.top_layer)
        opened = [self._open(kind, source) for kind, source in self.descriptors]
        argv = [re.sub(r"\bfd=(\d+)", lambda match: f"fd={opened[int(match[1]) - FIRST_DESCRIPTOR]}", word)
                for word in self.argv]
        os.sync()
        start = time.perf_counter()
        with subprocess.Popen(argv, pass_fds=opened) as qemu:
            try:
                await_ready_line(self.folder, "serial.log")
                return time.perf_counter() - start
            finally:
                qemu.kill()
                for descriptor in opened:
                    os.close(descriptor)


@contextlib.contextmanager
def tap_with_dhcp() -> Iterator[None]:
    run("ip", "tuntap", "add", TAP, "mode", "tap")
    run("ip", "address", "add", "192.0.2.1/24", "dev", TAP)
    run("ip", "link", "set", TAP, "up")
    argv = ["dnsmasq", "--keep-in-foreground", "--conf-file=/dev/null", "--port=0", "--no-ping",
            "--leasefile-ro", "--pid-file=", "--dhcp-range=192.0.2.10,192.0.2.99"]
    with subprocess.Popen(argv) as dnsmasq:
        try:
            yield
        finally:
            dnsmasq.kill()
            run("ip", "link", "delete", TAP)


def measure(daemon: Daemon, rounds: int) -> list[Row]:
    def time_launch() -> float:
        os.sync()
        seconds = seconds_of(lambda: launch(daemon))
        daemon.api.delete("vm", "timed")
        return seconds

    # This first launch also makes the default network and the CLI's key, which later launches find.
    ensure_image(daemon)
    launch(daemon)
    accelerator = daemon.api.get("vm", "timed").status.accelerator
    by_hand = ByHand(daemon)
    daemon.api.delete("vm", "timed")
    with tap_with_dhcp():
        ours, peer = alternate(time_launch, by_hand.time_boot, rounds)
    return [Row(f"Launch until ready ({accelerator})", "QEMU by hand", ours, peer, "s", target=1.10)]
