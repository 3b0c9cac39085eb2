"""Running a program as a person at a terminal does."""

import fcntl
import os
import pty
import select
import signal
import subprocess
import termios

from .waiting import PATIENCE, wait_until


def _take_terminal() -> None:
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)
    # Tests started in the background or by nohup ignore these, and a program at a terminal does not.
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        signal.signal(number, signal.SIG_DFL)


class Terminal:
    """A program on a pseudo-terminal. `screen` is all that it has shown."""

    def __init__(self, *argv: object, env: dict[str, str]) -> None:
        self._ours, self._theirs = pty.openpty()
        self.screen = ""
        self.process = subprocess.Popen(
            [str(word) for word in argv], env=env, stdin=self._theirs, stdout=self._theirs,
            stderr=self._theirs, start_new_session=True, preexec_fn=_take_terminal)

    def __enter__(self) -> "Terminal":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()
        os.close(self._ours)
        os.close(self._theirs)

    def _read(self) -> str:
        while select.select([self._ours], [], [], 0)[0]:
            self.screen += os.read(self._ours, 65536).decode(errors="replace")
        return self.screen

    def expect(self, text: str) -> None:
        try:
            wait_until(lambda: text in self._read(), repr(text))
        except AssertionError as error:
            raise AssertionError(f"{error}\n{self.screen[-2000:]}") from None

    def type(self, keys: str) -> None:
        os.write(self._ours, keys.encode())

    def echoes(self) -> bool:
        return bool(termios.tcgetattr(self._theirs)[3] & termios.ECHO)

    def wait(self) -> int:
        status = self.process.wait(PATIENCE)
        self._read()
        return status
