"""Runs clang-tidy over the combined units of a build folder, skipping those that passed before.

A unit's key is a digest of the linter, its settings, the compile command and every file that it includes.
The cache holds an empty file for each key that passed. Keys leave out the repository's place, so several
checkouts can share the cache that TUTTI_LINT_CACHE names.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# The commands are written for g++, and findings become errors through .clang-tidy. Reading a template
# only where it is instantiated halves the time, most of which goes to the libraries' headers.
TIDY = ["clang-tidy", "--quiet", f"--config-file={ROOT}/.clang-tidy",
        "--extra-arg=-Wno-unknown-warning-option", "--extra-arg=-Wno-error",
        "--extra-arg=-fdelayed-template-parsing"]


@dataclass(frozen=True)
class Unit:
    file: str
    directory: str
    command: list[str]  # Without its output.
    folder: Path  # Of its sources.

    @property
    def name(self) -> str:
        return f"{self.folder.relative_to(ROOT)} ({Path(self.file).stem})"


def read_units(build: Path) -> list[Unit]:
    """The units of our own code. Generated code is compiled at the top of the build folder."""
    units = []
    for entry in json.loads((build / "compile_commands.json").read_text()):
        command = shlex.split(entry["command"])
        place = command.index("-o")
        folder, found, _ = command[place + 1].partition("/CMakeFiles/")
        if found:
            del command[place:place + 2]
            units.append(Unit(entry["file"], entry["directory"], command, ROOT / folder))
    return units


def portable(content: bytes) -> bytes:
    return content.replace(os.fsencode(ROOT), b"")


@functools.cache
def file_digest(path: Path) -> bytes:
    return hashlib.sha256(portable(path.read_bytes())).digest()


@functools.cache
def linter_version() -> bytes:
    return subprocess.check_output(["clang-tidy", "--version"])


def key_of(unit: Unit) -> str:
    rule = subprocess.run([*unit.command, "-M"], cwd=unit.directory, stdout=subprocess.PIPE, text=True).stdout
    inputs = shlex.split(rule.replace("\\\n", " "))[1:]
    digest = hashlib.sha256(linter_version() + portable(" ".join(TIDY + unit.command).encode()))
    for path in [f"{ROOT}/.clang-tidy", *inputs]:
        digest.update(file_digest(Path(unit.directory, path)))
    return digest.hexdigest()


def lint(unit: Unit, build: Path, cache: Path) -> tuple[bool, str]:
    """Returns whether the unit passed, and what to print."""
    mark = cache / key_of(unit)
    if mark.exists():
        return True, f"{unit.name}: unchanged"
    start = time.monotonic()
    ours = f"--header-filter=^{re.escape(str(ROOT))}/(src|tests)/"
    result = subprocess.run([*TIDY, ours, "-p", str(build), unit.file], capture_output=True, text=True)
    if result.returncode != 0:
        return False, f"{unit.name}: FAILED\n{result.stdout or result.stderr}"
    mark.touch()
    return True, f"{unit.name}: {time.monotonic() - start:.0f} s"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("build", type=Path)
    parser.add_argument("paths", type=Path, nargs="+", help="lint the units of these folders and files")
    arguments = parser.parse_args()
    build = arguments.build.resolve()
    cache = Path(os.environ.get("TUTTI_LINT_CACHE", build / "passed"))
    cache.mkdir(parents=True, exist_ok=True)

    paths = [path.resolve() for path in arguments.paths]
    units = [unit for unit in read_units(build)
             if any(unit.folder.is_relative_to(path) or (path.is_file() and path.parent == unit.folder)
                    for path in paths)]
    if not units:
        sys.exit("nothing that is compiled lies there")
    all_passed = True
    with ThreadPoolExecutor(arguments.jobs) as pool:
        runs = [pool.submit(lint, unit, build, cache) for unit in units]
        for count, run in enumerate(as_completed(runs), start=1):
            passed, report = run.result()
            all_passed &= passed
            print(f"[{count}/{len(units)}] {report}", flush=True)
    return 0 if all_passed else 1


if __name__ == "__main__":
    sys.exit(main())
