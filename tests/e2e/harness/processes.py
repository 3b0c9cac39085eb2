"""Finds the processes that a test run has started: those in its private mount namespace.

Run as a program, this is the watchdog. It waits until the test process is gone, however that ends, and then
kills what is left in the namespace and removes the folder that its argument names.
"""

import contextlib
import os
import shutil
import signal
import sys
import time
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Process:
    pid: int
    parent: int
    command: str

    def kill(self) -> None:
        with contextlib.suppress(ProcessLookupError):
            os.kill(self.pid, signal.SIGKILL)


def processes() -> list[Process]:
    """Every live process in the namespace but the caller."""
    namespace = os.readlink("/proc/thread-self/ns/mnt")
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):  # It ended meanwhile.
            if int(folder.name) != os.getpid() and os.readlink(folder / "ns/mnt") == namespace:
                parent = int((folder / "stat").read_text().rpartition(")")[2].split()[1])
                command = (folder / "cmdline").read_text(errors="replace").replace("\0", " ").strip()
                found.append(Process(int(folder.name), parent, command))
    return found


def orphans() -> list[Process]:
    """The processes that no longer descend from the caller, such as the guests of a daemon that has ended."""
    by_pid = {process.pid: process for process in processes()}

    def descends(process: Process) -> bool:
        parent = by_pid.get(process.parent)
        return descends(parent) if parent else process.parent == os.getpid()

    return [process for process in by_pid.values() if not descends(process)]


def watch(folder: str) -> None:
    if not os.path.basename(folder).startswith("tutti-test-") or any(p.pid == 1 for p in processes()):
        sys.exit("the watchdog runs only in a test's own namespace")
    sys.stdin.read()
    while remaining := processes():
        for process in remaining:
            process.kill()
        time.sleep(0.05)
    shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    watch(sys.argv[1])
