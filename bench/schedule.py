"""Choosing nodes from a thousand, through the Scheduler's RPC."""

import contextlib
import random
import tempfile
from pathlib import Path

from harness import Daemon
from harness.hcc import Hcc
from rack import Chassis
from rack.redfish import ROOT, Document, RedfishBmc

from .report import Row, seconds_of

NODES = 1000
LIMIT_MS = 50.0
CALLS_A_ROUND = 5
ADDRESS = "127.77.0.1"
SYSTEMS = {f"{ROOT}/Systems/{number}": {"PowerState": "Off"} for number in range(NODES)}


class Enclosure(RedfishBmc):
    """One BMC with a system for each node, all of them off."""

    request_queue_size = NODES

    def documents(self) -> dict[str, Document]:
        return {ROOT: {}, **SYSTEMS}


def register(daemon: Daemon, sizes: list[tuple[int, int]]) -> None:
    for number, (cores, gib) in enumerate(sizes):
        daemon.api.create("node", f"n{number}", wait=False, bmc=f"https://{ADDRESS}{ROOT}/Systems/{number}",
                          bmc_user="admin", bmc_password="bench", assigned_to="default", cores=cores,
                          memory_bytes=gib << 30, pxe_mac=f"52540000{number:04x}")
    for number in range(NODES):
        daemon.api.wait_ready("node", f"n{number}")


def measure(daemon: Daemon, rounds: int) -> list[Row]:
    daemon.flags += ["--bmc-poll-interval", "1h"]
    daemon.restart()
    # Nearly every node is a model of its own, which is the search's worst case.
    dice = random.Random(1)
    sizes = [(2 * dice.randint(1, 64), 8 * dice.randint(1, 128)) for _ in range(NODES)]
    with tempfile.TemporaryDirectory() as folder:
        with contextlib.closing(Enclosure(Chassis(Path(folder), "", ""), ADDRESS, "admin", "bench")):
            register(daemon, sizes)
            cores, gib = (sum(column) for column in zip(*sizes[:12]))
            demands = {"16 nodes": (16, 0, 0), "an exact fit": (16, cores, gib),
                       "no exact fit": (16, cores + 1, gib + 1)}
            return [time_demand(Hcc(daemon.api), name, demand, rounds) for name, demand in demands.items()]


def time_demand(hcc: Hcc, name: str, demand: tuple[int, int, int], rounds: int) -> Row:
    count, cores, gib = demand

    def schedule() -> None:
        wanted = {"scheduleServer": {"CPU": cores, "memory": gib}, "numOfNodes": count}
        assert hcc.ScheduleHandler(server=wanted).nodes.shceduledNode

    samples = [seconds_of(schedule) * 1000 for _ in range(rounds * CALLS_A_ROUND)]
    return Row(f"Schedule from {NODES:,}: {name}", "the limit", samples, [LIMIT_MS], "ms", target=1)
