"""Exact order statistics in bounded memory, found by looking at the numbers a few times.

Each look is a histogram of the leading bits of the numbers that could still be a wanted one. Histograms merge, and
the result depends on neither the order nor the grouping of the numbers.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np

_SIGN = np.int64(2**63 - 1)


def _ordered(bits: np.ndarray) -> np.ndarray:
    """Turns the bits of floats into integers in the same order, and back."""
    return bits ^ ((bits >> 63) & _SIGN)


class Histogram(NamedTuple):
    """How many keys have each value of `key >> shift`, with at most `limit` buckets."""

    buckets: np.ndarray
    counts: np.ndarray
    shift: int
    limit: int

    def merged(self, other: "Histogram") -> "Histogram":
        shift = max(self.shift, other.shift)
        buckets = np.concatenate([self.buckets >> (shift - self.shift), other.buckets >> (shift - other.shift)])
        order = np.argsort(buckets, kind="stable")
        return _compacted(buckets[order], np.concatenate([self.counts, other.counts])[order], shift, self.limit)


def _compacted(buckets: np.ndarray, counts: np.ndarray, shift: int, limit: int) -> Histogram:
    if not len(buckets):
        return Histogram(buckets, counts, shift, limit)
    # Neighbours stay apart for as long as the shift leaves a bit in which they differ.
    differences = (buckets[1:] ^ buckets[:-1]).view(np.uint64)
    extra = int(np.partition(differences, -limit)[-limit]).bit_length() if len(differences) >= limit else 0
    firsts = np.concatenate([[0], np.flatnonzero(differences >> np.uint64(extra)) + 1])
    return Histogram(buckets[firsts] >> extra, np.add.reduceat(counts, firsts), shift + extra, limit)


class RankSearch:
    """Finds the numbers at some ranks. `ranks_for(total)` names the ranks once the total is known."""

    def __init__(self, wanted: int) -> None:
        self._limit = max(4096, 64 * wanted)
        self._ranges: tuple[np.ndarray, np.ndarray] | None = None
        self._ranks = np.empty(0, np.int64)  # counted among the numbers within the ranges
        self.total = 0
        self.found: np.ndarray | None = None

    def look(self, parts: Iterable[tuple[np.ndarray, np.ndarray | None]]) -> Histogram:
        """A histogram of (numbers, how often each occurs or None) parts. NaN is left out."""
        histogram = Histogram(np.empty(0, np.int64), np.empty(0, np.int64), 0, self._limit)
        for numbers, counts in parts:
            present = ~np.isnan(numbers)
            keys = _ordered(numbers[present].view(np.int64))
            if counts is None:
                keys.sort()
                counts = np.ones(len(keys), np.int64)
            else:
                order = keys.argsort()
                keys = keys[order]
                counts = counts[present][order]
            if self._ranges is not None:
                starts = keys.searchsorted(self._ranges[0])
                ends = keys.searchsorted(self._ranges[1], "right")
                within = np.concatenate([np.arange(start, end) for start, end in zip(starts, ends, strict=True)])
                keys = keys[within]
                counts = counts[within]
            histogram = histogram.merged(_compacted(keys >> histogram.shift, counts, histogram.shift, self._limit))
        return histogram

    def narrow(self, histogram: Histogram, ranks_for: Callable[[int], np.ndarray]) -> None:
        """Sets `found` if the histogram is exact, and otherwise prepares the next look."""
        if self._ranges is None:
            self.total = int(histogram.counts.sum())
            self._ranks = ranks_for(self.total) if self.total else self._ranks
        ends = np.cumsum(histogram.counts)
        hit = ends.searchsorted(self._ranks, "right")
        if histogram.shift == 0:
            self.found = _ordered(histogram.buckets[hit]).view(np.float64)
            return
        kept, position = np.unique(hit, return_inverse=True)
        self._ranks += (np.cumsum(histogram.counts[kept]) - ends[kept])[position]
        lows = histogram.buckets[kept] << histogram.shift
        self._ranges = lows, lows + ((1 << histogram.shift) - 1)
