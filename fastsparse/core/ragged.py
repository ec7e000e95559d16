"""Rows that each have several items, which may carry values: tags, weighted names, words and their combinations."""

from collections.abc import Sequence

import numpy as np

from ..kernels import ragged as kernels
from .cells import RowIndex, pointers_of, take_ragged
from .scratch import Scratch

_NO_FLOATS = np.empty(0)
_NO_INTEGERS = np.empty(0, np.int64)
_NO_CODES = np.empty(0, np.int32)
_KEYS = Scratch()
_PLACES = Scratch()


class Ragged:
    """The items of row i lie from `pointers[i]` up to `pointers[i + 1]`. `values` runs beside them, or all are 1."""

    def __init__(self, pointers: np.ndarray, items: np.ndarray, values: np.ndarray | None = None) -> None:
        self.pointers = pointers
        self.items = items
        self.values = values

    @classmethod
    def joined(cls, parts: Sequence["Ragged"]) -> "Ragged":
        """The rows of one after those of another."""
        pointers = pointers_of(np.concatenate([part.lengths() for part in parts]))
        has_values = any(part.values is not None for part in parts)
        values = np.concatenate([part.all_values() for part in parts]) if has_values else None
        return cls(pointers, np.concatenate([part.items for part in parts]), values)

    @classmethod
    def side_by_side(cls, parts: Sequence["Ragged"]) -> "Ragged":
        """Each row has its items of all the parts."""
        pointers = pointers_of(np.add.reduce([part.lengths() for part in parts]))
        items = np.empty(pointers[-1], parts[0].items.dtype)
        values = np.ones(len(items)) if any(part.values is not None for part in parts) else None
        starts = pointers[:-1].copy()
        for part in parts:
            places = part.by_item(starts - part.pointers[:-1]) + np.arange(len(part.items))
            items[places] = part.items
            if values is not None and part.values is not None:
                values[places] = part.values
            starts += part.lengths()
        return cls(pointers, items, values)

    def __len__(self) -> int:
        return len(self.pointers) - 1

    def __getitem__(self, index: RowIndex) -> "Ragged":
        pointers, chosen = take_ragged(self.pointers, index)
        return Ragged(pointers, self.items.take(chosen), None if self.values is None else self.values.take(chosen))

    @property
    def arrays(self) -> list[np.ndarray]:
        return [self.pointers, self.items, *([] if self.values is None else [self.values])]

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.arrays)

    def lengths(self) -> np.ndarray:
        return self.pointers[1:] - self.pointers[:-1]

    def all_values(self) -> np.ndarray:
        return np.ones(len(self.items)) if self.values is None else self.values

    def by_item(self, by_row: np.ndarray) -> np.ndarray:
        return by_row.repeat(self.lengths())

    def count_in_rows(self, flags: np.ndarray) -> np.ndarray:
        """How many of each row's items have their flag set."""
        return np.diff(pointers_of(flags)[self.pointers])

    def with_items(self, items: np.ndarray) -> "Ragged":
        return Ragged(self.pointers, items, self.values)

    def only(self, flags: np.ndarray) -> "Ragged":
        values = None if self.values is None else self.values[flags]
        return Ragged(pointers_of(flags)[self.pointers], self.items[flags], values)

    def merged(self, adds_up: bool) -> "Ragged":
        """Each row's distinct items in order, without negative ones. The items are int32, and it overwrites them.

        With `adds_up`, an item has the total of its values, unless that is zero and it goes too.
        """
        if not adds_up and kernels.are_merged(self.pointers, self.items):
            return Ragged(self.pointers, self.items)
        pointers = self.pointers.copy()
        longest = int(self.lengths().max(initial=0))
        if not adds_up and longest <= kernels.SHORT_ROW:
            size = kernels.merge_short_rows(pointers, self.items, *np.empty((2, kernels.SHORT_ROW), np.int32))
            return Ragged(pointers, self.items[:size])
        room = min(len(self.items), max(longest, kernels.TILE))
        keys = _KEYS.get(2 * room, np.int64)
        digits = 1 << kernels.WIDEST_DIGIT
        places = _PLACES.get(digits + kernels.TILE + room, np.int32)
        work = keys[:room], keys[room:], places[digits + kernels.TILE :], places[:digits], places[digits:]
        values = self.values if adds_up and self.values is not None else _NO_FLOATS
        sums = np.empty(len(self.items)) if adds_up else _NO_FLOATS
        size = kernels.merge_rows(pointers, self.items, values, *work, sums)
        merged = Ragged(pointers, self.items[:size], sums[:size] if adds_up else None)
        return merged.only(sums[:size] != 0) if len(values) and not sums[:size].all() else merged


def as_ragged(items: np.ndarray | Ragged) -> Ragged:
    """An array has one item for each row."""
    return items if isinstance(items, Ragged) else Ragged(np.arange(len(items) + 1), items)


class RowCounter:
    """Counts the rows that have each of `size` codes, however often they have it."""

    def __init__(self, size: int, keeps_order: bool = False) -> None:
        self._tallies = np.zeros((size, kernels.TALLY_FIELDS), np.int64)
        self._order = np.zeros(size + 2, np.int32) if keeps_order else _NO_CODES
        self._rows = 0

    def add(self, rows: Ragged, weights: np.ndarray | None = None) -> int:
        """Each row stands for its weight, or for one. Returns the number of items that the rows have once merged."""
        first_row = self._rows + 1
        self._rows += len(rows)
        own_weights = _NO_INTEGERS if weights is None else weights
        return kernels.count_rows(rows.pointers, rows.items, own_weights, first_row, self._tallies, self._order)

    @property
    def counts(self) -> np.ndarray:
        return self._tallies[:, kernels.COUNT]

    @property
    def order(self) -> np.ndarray:
        """With `keeps_order`, the codes as they first came."""
        return self._order[: self._order[-1]]
