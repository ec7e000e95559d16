"""Streams the rows of a matrix in bounded memory: in order, or shuffled."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

import numpy as np
from numpy.typing import DTypeLike

from ..core.parallel import default_threads
from ..core.scratch import Scratch
from ..store.parts import CSR, Part, RowRange, stacked

RANGE_ROWS = 1 << 18
RANGE_ENTRIES = 1 << 20
RUN_COST = 1 << 17  # entries, with two more for each row: enough to be worth a seek
RUNS_IN_WINDOW = 128
_DRAWN_COST = 1 << 18  # of the rows that leave a window at a time


def ranges_in(parts: Iterable[Part]) -> Iterator[RowRange]:
    """`in_small_ranges` for all rows."""
    return in_small_ranges(RowRange(part, 0, part.shape[0]) for part in parts)


def in_small_ranges(ranges: Iterable[RowRange]) -> Iterator[RowRange]:
    """The same rows, in ranges of a few megabytes however uneven the rows are."""
    for part, low, high in ranges:
        for first in range(low, high, RANGE_ROWS):
            pointers = part.slice("indptr", first, min(first + RANGE_ROWS, high) + 1).astype(np.int64)
            start = 0
            while start < len(pointers) - 1:
                stop = max(int(pointers.searchsorted(pointers[start] + RANGE_ENTRIES, "right")) - 1, start + 1)
                yield RowRange(part, first + start, first + stop)
                start = stop


class RowFinder:
    """Finds rows of the whole matrix in its parts."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self._parts = parts
        self._firsts = list(accumulate((part.shape[0] for part in parts), initial=0))

    def ranges(self, start: int, stop: int) -> Iterator[RowRange]:
        while start < stop:
            at = bisect_right(self._firsts, start) - 1
            end = min(stop, self._firsts[at + 1])
            yield RowRange(self._parts[at], start - self._firsts[at], end - self._firsts[at])
            start = end


def in_order(parts: Sequence[Part], beside: Sequence[str]) -> Iterator[Part]:
    return (stacked([row_range], beside) for row_range in ranges_in(parts))


def shuffled(parts: Sequence[Part], beside: Sequence[str], random: "np.random.Generator") -> Iterator[Part]:
    """Fills a window with runs of rows, deals its rows out in random order, and repeats. Each run is read once.

    A window takes one run, at random, from each of many equal stretches of the matrix. So it is a fair sample even
    of rows that are sorted by label or time. The order depends on the seed and the matrix, not on how it is stored.
    """
    rows = sum(part.shape[0] for part in parts)
    finder = RowFinder(parts)
    cost = sum(part.entries for part in parts) + 2 * rows
    windows = -(-cost // (RUN_COST * RUNS_IN_WINDOW))
    runs = windows * RUNS_IN_WINDOW
    for chosen in random.permuted(np.arange(runs).reshape(RUNS_IN_WINDOW, windows), axis=1).T:
        bounds = (
            [(rows * run // runs, rows * (run + 1) // runs) for run in chosen.tolist()] if windows > 1 else [(0, rows)]
        )
        if ranges := [row_range for start, stop in bounds for row_range in finder.ranges(start, stop)]:
            step = max(_DRAWN_COST * rows // cost, 1)
            yield from _dealt(stacked(ranges, beside, default_threads()), beside, step, random)


def _dealt(window: Part, beside: Sequence[str], step: int, random: "np.random.Generator") -> Iterator[Part]:
    matrix = window.matrix()
    order = random.permutation(window.shape[0])
    for start in range(0, len(order), step):
        drawn = matrix[chosen := order[start : start + step]]
        arrays = {name: getattr(drawn, name) for name in CSR} | {name: window.array(name)[chosen] for name in beside}
        yield Part(arrays, drawn.shape)


def in_batches(blocks: Iterable[Part], size: int, beside: Sequence[str]) -> Iterator[Part]:
    """The same rows, `size` at a time but for the last, each batch in arrays of its own."""
    waiting = list[RowRange]()
    room = size
    for block in blocks:
        start = 0
        while start < block.shape[0]:
            stop = min(start + room, block.shape[0])
            waiting.append(RowRange(block, start, stop))
            start, room = stop, room - (stop - start)
            if not room:
                yield stacked(waiting, beside)
                waiting = []
                room = size
    if waiting:
        yield stacked(waiting, beside)


def widened(array: np.ndarray, into: Scratch, dtype: DTypeLike = np.int64) -> np.ndarray:
    """The array in the type that kernels take."""
    wide = into.get(len(array), dtype)
    np.copyto(wide, array, casting="unsafe")
    return wide
