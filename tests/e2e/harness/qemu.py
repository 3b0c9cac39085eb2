"""A guest's power: as the host shows it, and as the daemon reports it."""

from pathlib import Path
from typing import Optional

from .client import enum_name
from .guest import Guest


def qemu_pid(guest: Guest) -> Optional[int]:
    """None if it has no process."""
    name = f"tutti-{guest.get().metadata.uid}".encode()
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if name in (process / "cmdline").read_bytes().split(b"\0"):
                return int(process.name)
        except OSError:
            continue
    return None


def power(guest: Guest) -> str:
    return enum_name(guest.get().status, "power")
