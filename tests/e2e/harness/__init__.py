"""What end-to-end tests use to drive real daemons and guests. conftest.py has the fixtures."""

from .client import Client, message, phase, refused
from .commands import run
from .daemon import Daemon
from .guest import BOOT_ID, READY_LINE, Guest, ensure_image, upload
from .machine import Machine
from .outside import Outside
from .paths import BIN, ROOT, image_file
from .waiting import PATIENCE, wait_until

__all__ = ["BIN", "BOOT_ID", "PATIENCE", "READY_LINE", "ROOT", "Client", "Daemon", "Guest", "Machine",
           "Outside", "ensure_image", "image_file", "message", "phase", "refused", "run", "upload",
           "wait_until"]
