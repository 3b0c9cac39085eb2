"""An IPMI BMC: OpenIPMI's simulator, which knows cipher suite 3 and refuses 17."""

import os
import socket
import subprocess
import threading
import time
import uuid
from pathlib import Path

from .chassis import Chassis

PORT = 623

LAN_CONF = """name "bmc"
set_working_mc 0x20
startlan 1
  addr {address} {port}
  priv_limit admin
  allowed_auths_admin md5
  guid {guid}
endlan
chassis_control "./chassis"
user 2 true "{user}" "{password}" admin 10 md5
"""

COMMANDS = """mc_setbmc 0x20
mc_add 0x20 0 no-device-sdrs 0x23 9 8 0x9f 0x1291 0xf02
mc_set_guid 0x20 {guid}
mc_enable 0x20
"""

# The simulator runs this for one request at a time, with words such as "get power" or "set boot pxe".
CHASSIS_SCRIPT = """#!/bin/sh
echo "$*" > requests
read -r answer < answers
echo "$answer"
"""

VERBS = {"power 1": "on", "power 0": "off", "reset 1": "reset", "shutdown 1": "button"}


class IpmiBmc:
    def __init__(self, chassis: Chassis, address: str, user: str, password: str) -> None:
        self.url = f"ipmi://{address}"
        self._chassis = chassis
        folder = chassis.folder
        guid = uuid.UUID(chassis.uuid).bytes_le.hex()
        (folder / "lan.conf").write_text(
            LAN_CONF.format(address=address, port=PORT, guid=guid, user=user, password=password))
        (folder / "bmc.emu").write_text(COMMANDS.format(guid=guid))
        (folder / "chassis").write_text(CHASSIS_SCRIPT)
        (folder / "chassis").chmod(0o755)
        self._requests, self._answers = (_open_fifo(folder / name) for name in ("requests", "answers"))
        self._thread = threading.Thread(target=self._serve, daemon=True)
        self._thread.start()
        with open(folder / "bmc.log", "ab") as log:
            self._simulator = subprocess.Popen(
                ["ipmi_sim", "-c", "lan.conf", "-f", "bmc.emu", "-s", ".", "-n"],
                cwd=folder, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
        while not _is_bound(address):
            if self._simulator.poll() is not None:
                raise RuntimeError(f"ipmi_sim ended: {(folder / 'bmc.log').read_text()}")
            time.sleep(0.01)

    def close(self) -> None:
        self._simulator.kill()
        self._simulator.wait()
        os.write(self._requests, b"quit\n")
        self._thread.join()
        os.close(self._answers)

    def _serve(self) -> None:
        with open(self._requests) as requests:
            while (line := requests.readline().strip()) != "quit":
                os.write(self._answers, f"{self._answer(line)}\n".encode())

    def _answer(self, request: str) -> str:
        operation, _, subject = request.partition(" ")
        if operation == "get":
            values = {"power": str(int(self._chassis.is_on)), "boot": self._chassis.boot_device}
            return f"{subject}:{values.get(subject, '0')}"
        if subject.startswith("boot "):
            self._chassis.boot_device = subject.split()[1]
        elif subject in VERBS:
            self._chassis.command(VERBS[subject])
        return ""


def _open_fifo(path: Path) -> int:
    """Opened at both ends, so that neither side ever waits to open it or sees it end."""
    path.unlink(missing_ok=True)
    os.mkfifo(path)
    return os.open(path, os.O_RDWR)


def _is_bound(address: str) -> bool:
    local = f"{socket.inet_aton(address)[::-1].hex()}:{PORT:04x}".upper()
    sockets = Path("/proc/thread-self/net/udp").read_text().splitlines()
    return any(line.split()[1] == local for line in sockets)
