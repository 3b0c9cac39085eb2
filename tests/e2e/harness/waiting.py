"""Waiting for a condition, in place of sleeping."""

import time
from typing import Callable, Optional, TypeVar

T = TypeVar("T")

# Seconds. Long enough for an emulated guest on a busy machine; only a failing test waits this long.
PATIENCE = 180.0


def wait_until(condition: Callable[[], Optional[T]], what: str = "", timeout: float = PATIENCE) -> T:
    """Calls `condition` until it returns something true, and returns that."""
    deadline = time.monotonic() + timeout
    pause = 0.01
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise AssertionError(f"waited {timeout:g} s for {what or condition}; last saw {result!r}")
        time.sleep(pause)
        pause = min(pause * 1.5, 0.25)
    return result
