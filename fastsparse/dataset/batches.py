"""Streams the rows of a matrix in bounded memory: in order or shuffled, and all of them or one worker's share."""

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, chain, repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from ..core.parallel import default_threads
from ..core.scratch import Scratch
from ..store.parts import Part, RowRange
from .row_arrays import RowArrays

RANGE_ROWS = 1 << 18
RANGE_ENTRIES = 1 << 20
RUN_COST = 1 << 17  # entries, with two more for each row: enough to be worth a seek
RUNS_IN_WINDOW = 128
_DRAWN_COST = 1 << 18  # of the rows that leave a window at a time


def ranges_in(parts: Iterable[Part]) -> Iterator[RowRange]:
    """`in_small_ranges` for all rows."""
    return in_small_ranges(RowRange(part, 0, part.shape[0]) for part in parts)


def placed_ranges(parts: Iterable[Part]) -> Iterator[tuple[RowRange, int]]:
    """Likewise, each with the number of rows before it."""
    rows = 0
    for row_range in ranges_in(parts):
        yield row_range, rows
        rows += row_range.stop - row_range.start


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


class WorkerRows:
    """One worker's rows, numbered from 0: its piece of each of many stretches, so that it sees all of a sorted file.

    They do not depend on any seed, so workers need agree on nothing but their number. Shares differ by one row at most.
    """

    def __init__(self, parts: Sequence[Part], worker: int = 0, workers: int = 1) -> None:
        self._finder = RowFinder(parts)
        total = sum(part.shape[0] for part in parts)
        size, longer = divmod(total, workers)
        stretches = max(min(RUNS_IN_WINDOW, size), 1) if workers > 1 else 1
        edges = [size * stretch // stretches for stretch in range(stretches + 1)]
        self._pieces = [
            (low, high, low * workers + (high - low) * worker) for low, high in zip(edges, edges[1:], strict=False)
        ]
        if worker < longer:
            self._pieces.append((size, size + 1, size * workers + worker))
        self.count = size + (worker < longer)
        self._most = size + (longer > 0)
        self.cost = (sum(part.entries for part in parts) + 2 * total) * self.count // max(total, 1)

    def ranges(self, start: int, stop: int) -> Iterator[RowRange]:
        for low, high, first in self._pieces:
            if low < stop and start < high:
                yield from self._finder.ranges(first + max(start - low, 0), first + min(stop, high) - low)

    def batch_sizes(self, size: int) -> Iterator[int]:
        """Workers that train together must take equal steps, so one that would be a batch short halves its last."""
        full, rest = divmod(self.count, size)
        if not rest and full and self.count < self._most and size > 1:
            return chain(repeat(size, full - 1), [size - size // 2, size // 2])
        return chain(repeat(size, full), [rest] if rest else [])


class Drawn(NamedTuple):
    """Some rows of a part in memory. They are consecutive unless `rows` is an array."""

    block: Part
    rows: np.ndarray | range

    @classmethod
    def whole(cls, block: Part) -> "Drawn":
        return cls(block, range(block.shape[0]))

    def of(self, array: np.ndarray) -> np.ndarray:
        """Their elements, of an array that has one for each row of the block."""
        rows = self.rows
        return array[rows.start : rows.stop] if isinstance(rows, range) else array.take(rows, mode="clip")


def in_order(rows: WorkerRows, arrays: RowArrays) -> Iterator[Part]:
    return (arrays.stacked([row_range]) for row_range in in_small_ranges(rows.ranges(0, rows.count)))


def shuffled(rows: WorkerRows, arrays: RowArrays, random: "np.random.Generator", copied: int) -> Iterator[Drawn]:
    """Fills a window with runs of rows, deals its rows out in random order, and repeats. Each run is read once.

    A window takes one run, at random, from each of many equal stretches of the matrix. So it is a fair sample even
    of rows that are sorted by label or time. The order depends on the seed and the matrix, not on how it is stored.

    That many last rows of a window come as copies, so that a batch which goes on into the next does not keep it.
    """
    count = rows.count
    windows = -(-rows.cost // (RUN_COST * RUNS_IN_WINDOW))
    runs = windows * RUNS_IN_WINDOW
    for chosen in random.permuted(np.arange(runs).reshape(RUNS_IN_WINDOW, windows), axis=1).T:
        bounds = [(count * run // runs, count * (run + 1) // runs) for run in chosen.tolist()]
        if ranges := [each for run in (bounds if windows > 1 else [(0, count)]) for each in rows.ranges(*run)]:
            step = max(_DRAWN_COST * count // rows.cost, 1)
            yield from _dealt(arrays.stacked(ranges, default_threads()), arrays, random, copied, step)


def _dealt(window: Part, arrays: RowArrays, random: "np.random.Generator", copied: int, step: int) -> Iterator[Drawn]:
    order = random.permutation(window.shape[0])
    if first_copied := max(len(order) - copied, 0):
        yield Drawn(window, order[:first_copied])
    for start in range(first_copied, len(order), step):
        yield Drawn.whole(arrays.taken(window, order[start : start + step]))


def in_batches(blocks: Iterable[Drawn], sizes: Iterator[int]) -> Iterator[list[Drawn]]:
    """The same rows, as the pieces of each batch."""
    pieces = list[Drawn]()
    room = next(sizes, 0)
    for block, rows in blocks:
        while len(rows):
            pieces.append(Drawn(block, rows[:room]))
            rows = rows[room:]
            room -= len(pieces[-1].rows)
            if not room:
                yield pieces
                pieces = []
                room = next(sizes, 0)


def widened(array: np.ndarray, into: Scratch, dtype: DTypeLike = np.int64) -> np.ndarray:
    """The array in the type that kernels take."""
    wide = into.get(len(array), dtype)
    np.copyto(wide, array, casting="unsafe")
    return wide
