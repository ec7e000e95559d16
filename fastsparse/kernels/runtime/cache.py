"""Keeps the object code of kernels between runs."""

import os
import time
import zlib
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from .linker import Processor, usable_processors

_KERNELS = Path(__file__).parent.parent
_BESIDE_PACKAGE = _KERNELS / "__pycache__"
_STALE_SECONDS = 30 * 86_400


def _numba_version() -> bytes:
    """The file that states it. To import numba or to ask for its metadata would take longer than a small build."""
    found = find_spec("numba")
    return Path(found.origin).with_name("_version.py").read_bytes() if found and found.origin else b""


def _sources() -> bytes:
    """Of every module in the package of kernels, at any depth."""
    paths = []
    for folder, subfolders, names in os.walk(_KERNELS):
        subfolders[:] = [name for name in subfolders if name != "__pycache__"]
        paths += [Path(folder, name) for name in names if name.endswith(".py")]
    return b"".join(path.read_bytes() for path in sorted(paths))


@cache
def _prefix() -> str:
    """How the names of the folders for these kernels start."""
    return f"kernels-{zlib.crc32(_sources()):08x}-"


@cache
def folders(processor: Processor) -> list[Path]:
    """Where to look, in order. Never a shared temporary folder: whoever can write the cache can run code."""
    import llvmlite

    made_with = repr((*processor, llvmlite.__version__)).encode() + _numba_version()
    name = f"{_prefix()}{zlib.crc32(made_with):08x}"
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen, "fastsparse", name)]
    personal = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    choices = [_BESIDE_PACKAGE / name, Path(personal, "fastsparse", name)]
    return [folder for folder in choices if folder.is_absolute()]


def _checksum(code: bytes) -> bytes:
    return zlib.crc32(code).to_bytes(4, "little")


def read(name: str) -> bytes | None:
    """Code that this machine can run."""
    return next(filter(None, (read_for(processor, name) for processor in usable_processors())), None)


def read_for(processor: Processor, name: str) -> bytes | None:
    for folder in folders(processor):
        try:
            stored = (folder / name).read_bytes()
        except OSError:
            continue
        # The checksum also covers a file that another process is still writing.
        if len(stored) > 4 and stored[:4] == _checksum(stored[4:]):
            return stored[4:]
    return None


def write(processor: Processor, codes: dict[str, bytes]) -> Path | None:
    """Returns the folder that took them, if any did."""
    for folder in folders(processor):
        try:
            folder.mkdir(parents=True, exist_ok=True)
            for name, code in codes.items():
                (folder / name).write_bytes(_checksum(code) + code)
        except OSError:
            continue
        _prune(folder.parent)
        return folder
    return None


def _prune(root: Path) -> None:
    """Removes the code of other versions of the kernels. Away from the package it may be in use, so it must be old."""
    import shutil

    for folder in root.glob("kernels-????????-????????"):
        with suppress(OSError):
            is_stale = root == _BESIDE_PACKAGE or time.time() - folder.stat().st_mtime > _STALE_SECONDS
            if is_stale and not folder.name.startswith(_prefix()):
                shutil.rmtree(folder)
