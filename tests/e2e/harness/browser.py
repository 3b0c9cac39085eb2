"""Headless Chromium, driven through its DevTools pipe."""

import json
import os
import select
import signal
import subprocess
from pathlib import Path
from typing import Any

from .waiting import PATIENCE


class Browser:
    """Shows one page. It accepts any certificate, as it has no way to be given the daemon's authority."""

    def __init__(self, url: str, profile: Path) -> None:
        options = ["--headless", "--no-sandbox", "--disable-gpu", "--ignore-certificate-errors",
                   "--disable-background-networking", "--remote-debugging-pipe", f"--user-data-dir={profile}"]
        # Chromium reads descriptor 3 and writes 4.
        self._process = subprocess.Popen(
            ["sh", "-c", 'exec chromium "$@" 3<&0 4>&1 < /dev/null > /dev/null 2>&1', "-", *options],
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0, start_new_session=True)
        self._received = b""
        self._calls = 0
        self._session: dict[str, str] = {}
        target = self.call("Target.createTarget", url=url)
        self._session = self.call("Target.attachToTarget", flatten=True, **target)

    def call(self, method: str, **params: Any) -> Any:
        assert self._process.stdin
        self._calls += 1
        request = {"id": self._calls, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        while (reply := self._read()).get("id") != self._calls:
            pass
        return reply.get("result", {})

    def evaluate(self, script: str) -> Any:
        """None if it throws, as it may while the page loads."""
        reply = self.call("Runtime.evaluate", expression=script, returnByValue=True)
        return reply.get("result", {}).get("value")

    def close(self) -> None:
        os.killpg(self._process.pid, signal.SIGKILL)
        self._process.communicate()

    def _read(self) -> Any:
        assert self._process.stdout
        while b"\0" not in self._received:
            assert select.select([self._process.stdout], [], [], PATIENCE)[0], "Chromium does not answer"
            data = self._process.stdout.read(1 << 16)
            assert data, "Chromium has ended"
            self._received += data
        message, self._received = self._received.split(b"\0", 1)
        return json.loads(message)
