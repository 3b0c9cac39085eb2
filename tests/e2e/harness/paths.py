"""Where the build leaves what the tests need."""

import os
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
BUILD = ROOT / "build"
BIN = BUILD / "bin"


def built(path: Path, cure: str = "./run build") -> Path:
    assert path.exists(), f"{path} is missing: `{cure}` makes it"
    return path


def image_file(name: str = "tiny.qcow2") -> Path:
    """A guest image from build/images, or from the folder that TUTTI_TEST_IMAGES names."""
    folder = Path(os.environ.get("TUTTI_TEST_IMAGES", BUILD / "images"))
    return built(folder / name, "./run build" if name.startswith("tiny") else "./run test --full")
