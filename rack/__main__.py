"""Runs a rack until it is sent SIGTERM or SIGINT. FOLDER/inventory.csv appears once it is ready."""

import argparse
import contextlib
import csv
import signal
import threading
from pathlib import Path

from .rack import Rack


def write_inventory(rack: Rack, path: Path) -> None:
    """For `tutti node import`."""
    draft = path.with_suffix(".new")
    with open(draft, "w", newline="") as file:
        rows = csv.writer(file)
        rows.writerow(["Name", "BMC", "User", "Password", "MAC", "Cores", "Memory", "NIC speed", "UEFI"])
        for node in rack.nodes:
            chassis = node.chassis
            rows.writerow([node.name, node.bmc_url, node.user, node.password, chassis.mac, chassis.cores,
                           f"{chassis.memory_mib}M", 1000, "yes" if chassis.uefi else "no"])
    draft.rename(path)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python3 -m rack", description=__doc__)
    parser.add_argument("folder", type=Path, help="for the inventory, and each node's console.log")
    parser.add_argument("--bridge", default="rack0", help="the bridge to make")
    parser.add_argument("--nodes", type=int, default=3, help="how many nodes have BIOS firmware")
    parser.add_argument("--uefi-nodes", type=int, default=0, help="how many more have UEFI")
    parser.add_argument("--memory", type=int, default=512, help="of each node, in MiB")
    options = parser.parse_args()

    stop = threading.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: stop.set())
    inventory = options.folder / "inventory.csv"
    with contextlib.closing(Rack(options.bridge, options.folder)) as rack:
        for uefi in [False] * options.nodes + [True] * options.uefi_nodes:
            rack.add(uefi=uefi, memory_mib=options.memory)
        write_inventory(rack, inventory)
        stop.wait()
        inventory.unlink()


main()
