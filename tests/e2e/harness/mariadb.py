"""A MariaDB server of a test's own."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Optional

from .commands import Result, run
from .daemon import free_address
from .waiting import PATIENCE, wait_until

SMALL = ["--innodb-log-file-size=4M", "--innodb-buffer-pool-size=16M"]


class MariaDb:
    """It listens on `socket`, and on loopback at `address`."""

    def __init__(self) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="db"))
        self.socket = self.folder / "socket"
        self.address = free_address()
        self._process: Optional[subprocess.Popen[bytes]] = None
        run("mariadb-install-db", "--no-defaults", f"--datadir={self.folder}/data", "--skip-test-db", *SMALL)

    def start(self) -> None:
        host, port = self.address.split(":")
        self._process = subprocess.Popen(
            ["/usr/sbin/mariadbd", "--no-defaults", "--user=root", f"--datadir={self.folder}/data",
             f"--socket={self.socket}", f"--bind-address={host}", f"--port={port}", "--skip-name-resolve",
             f"--log-error={self.folder}/log", *SMALL], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        wait_until(lambda: self._as("root", "", "SELECT 1").returncode == 0, "MariaDB to answer")

    def stop(self) -> None:
        if self._process:
            self._process.terminate()
            self._process.wait(PATIENCE)

    def close(self) -> None:
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def administer(self, statements: str) -> None:
        result = self._as("root", "", statements)
        assert result.returncode == 0, result.stderr

    def admits(self, user: str, password: str) -> bool:
        result = self._as(user, password, "SELECT CURRENT_USER()")
        assert result.returncode == 0 or "Access denied" in result.stderr, result.stderr
        return f"{user}@" in result.stdout

    def _as(self, user: str, password: str, statements: str) -> Result:
        return run("mariadb", "--no-defaults", f"--socket={self.socket}", f"--user={user}", input=statements,
                   env={**os.environ, "MYSQL_PWD": password}, check=False)
