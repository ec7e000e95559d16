"""Where the arrays of one stage wait for the next: in a spill, or in files that a cluster's workers share."""

from typing import NamedTuple, Protocol

import numpy as np

from ...core.scratch import Scratch
from ...scan.spill import Handle, Spill


class Shelved(Protocol):
    """An array that was put away."""

    @property
    def dtype(self) -> np.dtype: ...

    def read_into(self, out: np.ndarray, start: int = 0) -> np.ndarray:
        """Fills `out` from that element on, and returns it."""


class Shelf(Protocol):
    def put(self, array: np.ndarray) -> Shelved: ...


def read_some(shelved: Shelved, scratch: Scratch, size: int, start: int = 0) -> np.ndarray:
    return shelved.read_into(scratch.get(size, shelved.dtype), start)


class _Spilled(NamedTuple):
    spill: Spill
    handle: Handle

    @property
    def dtype(self) -> np.dtype:
        return self.handle.dtype

    def read_into(self, out: np.ndarray, start: int = 0) -> np.ndarray:
        self.spill.copy_into(self.handle, start, out)
        return out


class SpillShelf(NamedTuple):
    spill: Spill

    def put(self, array: np.ndarray) -> Shelved:
        return _Spilled(self.spill, self.spill.put(array))
