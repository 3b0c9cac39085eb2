"""A daemon's clock, which stands still until a test sets it."""

from datetime import datetime
from pathlib import Path


class Clock:
    """Start the daemon with `env`."""

    def __init__(self, folder: Path, start: datetime) -> None:
        self._file = folder / "clock"
        self.env = {"TUTTI_CLOCK_FILE": str(self._file)}
        self.set(start)

    def set(self, time: datetime) -> None:
        self.now = time
        draft = self._file.with_suffix(".new")
        draft.write_text(f"{int(time.timestamp())}\n")
        draft.replace(self._file)
