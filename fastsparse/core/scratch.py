"""Buffers that each thread reuses, since fresh memory is slow to touch."""

import threading
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import DTypeLike


class _Buffers(threading.local):
    def __init__(self) -> None:
        self.by_scratch: WeakKeyDictionary[Scratch, np.ndarray] = WeakKeyDictionary()


_buffers = _Buffers()


class Scratch:
    """One purpose that needs a buffer. Each is private to a module or an object, so that no two uses can meet."""

    def get(self, size: int, dtype: DTypeLike = np.uint8) -> np.ndarray:
        """An array with any content. It is valid until this thread calls `get` on this object again."""
        nbytes = size * np.dtype(dtype).itemsize
        buffer = _buffers.by_scratch.get(self)
        if buffer is None or len(buffer) < nbytes:
            buffer = _buffers.by_scratch[self] = np.empty(nbytes + nbytes // 8, np.uint8)
        return buffer[:nbytes].view(dtype)


def release_scratch() -> None:
    """Frees all of this thread's buffers."""
    _buffers.by_scratch.clear()
