"""Reads and writes at an offset, so that threads can share a file."""

from typing import IO

import numpy as np

from ..system import system

# Linux clears the pages for a write and then copies into them. Within this size they are still in cache by then.
_WRITE_STEP = 1 << 18


def read_at(file: IO[bytes], size: int, offset: int) -> bytes:
    """Up to `size` bytes."""
    out = np.empty(size, np.uint8)
    return out[: read_some(file, out, offset)].tobytes()


def read_some(file: IO[bytes], out: np.ndarray, offset: int) -> int:
    """Reads bytes until the array is full or the file ends, and returns their number."""
    size = 0
    while size < len(out) and (got := system.read_at(file, out[size:].data, offset + size)):
        size += got
    return size


def read_into(file: IO[bytes], out: np.ndarray, offset: int) -> None:
    """Fills an array of bytes, or raises EOFError."""
    if read_some(file, out, offset) < len(out):
        raise EOFError("it is cut short")


def write_at(file: IO[bytes], data: bytes | np.ndarray, offset: int) -> None:
    view = memoryview(data.data if isinstance(data, np.ndarray) else data).cast("B") if len(data) else memoryview(b"")
    while view:
        written = system.write_at(file, view[: _WRITE_STEP - offset % _WRITE_STEP], offset)
        view = view[written:]
        offset = offset + written
