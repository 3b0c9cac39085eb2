"""What the daemon costs while it only measures guests that do nothing."""

import time

from harness import Daemon

from .report import Row

GUESTS = 3
SECONDS_A_ROUND = 20  # Two rounds of sampling.
SHARE_OF_A_CORE = 0.001


def cpu_seconds(pid: int) -> float:
    """From the kernel's clock of that process, as /proc counts only whole ticks."""
    process_clock = (~pid << 3) | 2
    return time.clock_gettime(process_clock)


def measure(daemon: Daemon, rounds: int) -> list[Row]:
    assert daemon.process
    for number in range(GUESTS):
        daemon.launch(f"idle{number}")
    used, allowed = [], []
    for _ in range(rounds):
        start, before = time.monotonic(), cpu_seconds(daemon.process.pid)
        time.sleep(SECONDS_A_ROUND)
        used.append(1000 * (cpu_seconds(daemon.process.pid) - before))
        allowed.append(1000 * SHARE_OF_A_CORE * (time.monotonic() - start))
    assert all(load.HasField("cpu_percent") for load in daemon.api.ListLoads().loads)
    return [Row(f"Daemon's CPU, {GUESTS} idle guests", "0.1% of a core", used, allowed, "ms", target=1.0)]
