"""fio's nbd engine against tutti-blockd and qemu-storage-daemon, and NVMe/TCP against serving directly."""

import contextlib
import functools
import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Iterator

from harness import Daemon, run, wait_until
from harness.blockd import MIB, Blockd, fio, null
from harness.nvme_tcp import HOST_NQN, SUBSYSTEM_NQN, connect_remote, remote_namespace

from .report import Row, alternate

SIZE = 256 * MIB
SECRET = "secret,id=passphrase,data=benchmark"


@dataclass(frozen=True)
class Load:
    title: str
    pattern: str
    block: str
    depth: int

    @property
    def unit(self) -> str:
        return "kIOPS" if self.block == "4k" else "MiB/s"

    def rate(self, socket: Path) -> float:
        report = fio(socket, f"--rw={self.pattern}", f"--bs={self.block}", f"--iodepth={self.depth}",
                     f"--size={SIZE}", "--time_based", "--runtime=1", "--norandommap", "--gtod_reduce=1")
        operations = float(report["read"]["iops"] + report["write"]["iops"])
        return operations / 1000 if self.block == "4k" else operations


RANDOM = [Load(f"4 KiB random {verb}, depth {depth}", f"rand{verb}", "4k", depth)
          for depth in (1, 32) for verb in ("read", "write")]
SEQUENTIAL = [Load(f"1 MiB sequential {verb}, depth 4", verb, "1m", 4) for verb in ("read", "write")]


def start_ours(blockd: Blockd) -> dict[str, Path]:
    blockd.config["devices"] = {
        "Null": null(SIZE), "AIO": blockd.file("plain", SIZE), "base": blockd.file("encrypted", SIZE),
        "XTS-256": {"crypto": {"base": "base", "mode": "XTS", "key": os.urandom(64)}}}
    return {name: blockd.export(name) for name in ("Null", "AIO", "XTS-256")}


@contextlib.contextmanager
def peer(device: str, folder: Path) -> Iterator[Path]:
    """A qemu-storage-daemon with the like of one of our devices."""
    image, socket = folder / f"peer-{device}", folder / f"peer-{device}.sock"
    file = f"file.driver=file,file.filename={image},file.aio=io_uring"
    if device == "Null":
        node = f"driver=null-co,size={SIZE},read-zeroes=on"
    elif device == "AIO":
        run("qemu-img", "create", "-f", "raw", image, SIZE)
        node = f"driver=raw,{file}"
    else:
        options = "key-secret=passphrase,cipher-alg=aes-256,cipher-mode=xts,ivgen-alg=plain64,iter-time=10"
        run("qemu-img", "create", "--object", SECRET, "-f", "luks", "-o", options, image, SIZE)
        node = f"driver=luks,key-secret=passphrase,{file}"
    ready = folder / f"peer-{device}.pid"
    with subprocess.Popen(["qemu-storage-daemon", "--object", SECRET, "--blockdev", f"node-name=disk,{node}",
                           "--nbd-server", f"addr.type=unix,addr.path={socket}", "--pidfile", ready,
                           "--export", "type=nbd,id=disk,node-name=disk,name=,writable=on"]) as process:
        try:
            wait_until(ready.exists, "qemu-storage-daemon to start")
            yield socket
        finally:
            process.kill()


def compare(title: str, load: Load, ours: Path, peer_name: str, theirs: Path, rounds: int,
            target: float) -> Row:
    samples = alternate(functools.partial(load.rate, ours), functools.partial(load.rate, theirs), rounds)
    return Row(f"{title}: {load.title}", peer_name, *samples, load.unit, target, more_is_better=True)


def measure_nbd(_: Daemon, rounds: int) -> list[Row]:
    rows = []
    with contextlib.closing(Blockd()) as blockd:
        for device, ours in start_ours(blockd).items():
            with peer(device, blockd.folder) as theirs:
                for socket in (ours, theirs):
                    fio(socket, "--rw=write", "--bs=1m", f"--size={SIZE}", "--end_fsync=1")
                rows += [compare(device, load, ours, "qemu-storage-daemon", theirs, rounds,
                                 1.5 if load.depth == 32 else 1.0) for load in RANDOM + SEQUENTIAL]
    return rows


def measure_nvme(_: Daemon, rounds: int) -> list[Row]:
    with contextlib.closing(Blockd()) as target, contextlib.closing(Blockd()) as host:
        target.config.update(
            devices={"direct": null(SIZE)}, target_addresses=["127.0.0.1:4420"],
            subsystems={SUBSYSTEM_NQN: {"allowed_hosts": [HOST_NQN],
                                        "namespaces": {1: {"device": "direct"}}}})
        direct = target.export("direct")
        connect_remote(host, {"address": "127.0.0.1:4420"})
        host.config["devices"]["remote"] = remote_namespace()
        remote = host.export("remote")
        return [compare("NVMe/TCP", load, remote, "served directly", direct, rounds, 0.6)
                for load in RANDOM if load.depth == 32]
