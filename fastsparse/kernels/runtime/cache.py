"""Keeps the object code of kernels between runs."""

import os
import zlib
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from .linker import processor

_KERNELS = Path(__file__).parent.parent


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
def folders() -> list[Path]:
    """Where to look, in order. Never a shared temporary folder: whoever can write the cache can run code."""
    import llvmlite

    platform = repr((tuple(processor()), llvmlite.__version__)).encode() + _numba_version()
    key = f"kernels-{zlib.crc32(_sources()):08x}-{zlib.crc32(platform):08x}"
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen, "fastsparse", key)]
    personal = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    choices = [_KERNELS / "__pycache__" / key, Path(personal, "fastsparse", key)]
    return [folder for folder in choices if folder.is_absolute()]


def _checksum(code: bytes) -> bytes:
    return zlib.crc32(code).to_bytes(4, "little")


def read(name: str) -> bytes | None:
    for folder in folders():
        try:
            stored = (folder / name).read_bytes()
        except OSError:
            continue
        # The checksum also covers a file that another process is still writing.
        if len(stored) > 4 and stored[:4] == _checksum(stored[4:]):
            return stored[4:]
    return None


def write(name: str, code: bytes) -> None:
    for folder in folders():
        try:
            folder.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(_checksum(code) + code)
        except OSError:
            continue
        return
