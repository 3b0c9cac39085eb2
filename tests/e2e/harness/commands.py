"""Running programs."""

import shlex
import subprocess
from typing import Any, Optional

from .waiting import PATIENCE

Result = subprocess.CompletedProcess[Any]


def run(*argv: object, check: bool = True, input: Optional[str | bytes] = None, text: bool = True,
        timeout: float = PATIENCE, **options: Any) -> Result:
    """Runs a program with no terminal and captures its output. With `check`, it must succeed."""
    words = [str(word) for word in argv]
    if input is None:
        options.setdefault("stdin", subprocess.DEVNULL)
    elif isinstance(input, bytes):
        text = False
    result = subprocess.run(words, input=input, capture_output=True, timeout=timeout,
                            errors="replace" if text else None, **options)
    assert not check or result.returncode == 0, (
        f"`{shlex.join(words)}` ended with status {result.returncode}\n{result.stdout}{result.stderr}")
    return result
