"""The one way to hand a kernel the address of an array."""

import ctypes
from collections.abc import Sequence

import numpy as np

Field = int | np.ndarray | None  # an array stands for its address, and None for 0


def address(array: np.ndarray) -> int:
    """For this package alone: an address does not keep its array alive."""
    try:
        return ctypes.addressof(ctypes.c_char.from_buffer(array.data))  # a quarter of the cost of the general way
    except (TypeError, ValueError, BufferError):
        return array.ctypes.data


class Descriptor(np.ndarray):
    """Rows of int64 fields through which one kernel call reaches many arrays. It keeps each of them alive."""

    _owned: dict[int, Sequence[Field]]  # by row; negative keys are for `point`

    @classmethod
    def of_numbers(cls, fields: np.ndarray, owners: Sequence[Sequence[Field]] = ()) -> "Descriptor":
        """It takes the array over. If that has addresses already, `owners` has their arrays, by row."""
        descriptor = fields.view(cls)
        descriptor._owned = dict(enumerate(owners))
        return descriptor

    @classmethod
    def of(cls, rows: Sequence[Sequence[Field]]) -> "Descriptor":
        descriptor = np.array([_numbers(row) for row in rows], np.int64).view(cls)
        descriptor._owned = dict(enumerate(rows))
        return descriptor

    def set_row(self, number: int, row: Sequence[Field]) -> None:
        self[number] = _numbers(row)
        self._owned[number] = row

    def point(self, rows: np.ndarray | slice, field: int, array: np.ndarray, offsets: np.ndarray | int = 0) -> None:
        """Makes a field of many rows point into one array, at offsets in bytes."""
        self[rows, field] = offsets + address(array)
        self._owned[-1 - field] = (array,)

    def duplicate(self) -> "Descriptor":
        other = self.copy()
        other._owned = self._owned.copy()
        return other


def _numbers(row: Sequence[Field]) -> list[int]:
    return [address(field) if isinstance(field, np.ndarray) else field or 0 for field in row]
