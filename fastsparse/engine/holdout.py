"""Splits the rows into a training part and held-out ones. A row's side is 0 for training, or its holdout's number."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ..core.hashing import murmur
from ..core.parallel import parallel_map
from ..core.quantiles import Histogram, RankSearch
from ..core.values.keys import group_keys
from ..errors import Advice, InputError, counted, flag, quoted
from ..model.learner import Inputs, NoTally, Tally
from ..scan.recorder import Recorder
from ..scan.rows import BatchView, RowSet, row_values
from ..scan.streams import ArrayStream
from ..spec import Section
from .selectors import RowSelector
from .time_inputs import EventTimes, TimeInputs, TimeKinds, refuse_mixed_kinds


def _mixed(words: np.ndarray) -> np.ndarray:
    """SplitMix64's finaliser."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        words = (words ^ (words >> np.uint64(shift))) * np.uint64(factor)
    return words ^ (words >> np.uint64(31))


class Draw(NamedTuple):
    """Picks these fractions of all keys, by the seed and the key alone."""

    fractions: Sequence[float]
    seed: int

    def sides(self, keys: np.ndarray) -> np.ndarray:
        salt = _mixed(np.array([self.seed + 1], np.uint64))
        drawn = _mixed(keys.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + salt)
        edges = [np.uint64(share * 2**64) for share in accumulate(self.fractions, initial=0.0)]
        return edges_passed(drawn, edges[:-1]) * (drawn < edges[-1])


def edges_passed(values: np.ndarray, edges: Sequence | np.ndarray) -> np.ndarray:
    """For each value, how many of a few edges it has reached."""
    passed = np.zeros(len(values), np.uint8)
    for edge in edges:
        passed += values >= edge
    return passed


def refuse_empty_sides(cause: str, counts: Sequence[int], noun: str) -> None:
    if not all(counts):
        held = " and ".join(counted(count, f"held-out {noun}") for count in counts[1:])
        advice = Advice("both need some" if len(counts) == 2 else "each needs some")
        raise InputError(f"{cause} leaves {counted(counts[0], 'training ' + noun)} and {held}", advice=advice)


RowSides = Callable[[BatchView], np.ndarray]


class Holdout(RowSelector[Inputs, Tally]):
    count: int  # of the held-out parts
    word = "holdout"

    @abstractmethod
    def sides(self, inputs: Inputs) -> RowSides: ...

    def select(self, inputs: Inputs, rows: RowSet, threads: int) -> list[RowSet]:
        sides_of = self.sides(inputs)

        def divide(view: BatchView) -> list[BatchView]:
            sides = sides_of(view)
            return [view.where(sides == side) for side in range(self.count + 1)]

        divided = parallel_map(divide, rows.views, threads)
        return [RowSet([views[side] for views in divided]) for side in range(self.count + 1)]

    def check_counts(self, counts: Sequence[int], scanned: int) -> None:
        refuse_empty_sides(flag(self.word), [scanned - sum(counts[1:]), *counts[1:]], "row")


class RandomHoldout(Holdout[None, NoTally]):
    """Draws each row by its number."""

    fitted = True
    uses_row_numbers = True
    columns = ()

    def __init__(self, draw: Draw) -> None:
        self._draw = draw
        self.count = len(draw.fractions)

    def attach(self, recorder: Recorder) -> None:
        return None

    def sides(self, inputs: None) -> RowSides:
        return lambda view: self._draw.sides(view.row_numbers())


class GroupHoldout(Holdout[ArrayStream, NoTally]):
    """Draws whole groups by their value."""

    fitted = True

    def __init__(self, draw: Draw, column: str) -> None:
        self._draw = draw
        self.count = len(draw.fractions)
        self.columns = (column,)

    def attach(self, recorder: Recorder) -> ArrayStream:
        return recorder.numbers(self.columns[0], lambda cells: murmur("", group_keys(cells)))

    def sides(self, inputs: ArrayStream) -> RowSides:
        return row_values(inputs, self._draw.sides)


class DatedHoldout(EventTimes, Holdout[TimeInputs, TimeKinds]):
    """Holds out the rows from each cutoff up to the next."""

    word = "holdout_after"

    def __init__(self, name: str, options: Section, after: Sequence[object]) -> None:
        super().__init__(name, options, after)
        self.count = len(after)

    def sides(self, inputs: TimeInputs) -> RowSides:
        return row_values(inputs.stream, lambda times: edges_passed(times, self.cutoffs))


class TimeTally(NamedTuple):
    histogram: Histogram
    kinds: frozenset[str]

    def merged(self, other: "TimeTally") -> "TimeTally":
        return TimeTally(self.histogram.merged(other.histogram), self.kinds | other.kinds)


class TimeHoldout(Holdout[TimeInputs, TimeTally]):
    """Holds the latest rows out, and the very latest in the last part. Rows of the same time stay together."""

    def __init__(self, fractions: Sequence[float], column: str, time_options: Section) -> None:
        self._fractions = fractions
        self.count = len(fractions)
        self.columns = (column,)
        self._options = time_options
        self._search = RankSearch(self.count)

    def attach(self, recorder: Recorder) -> TimeInputs:
        return TimeInputs(recorder, self.columns[0], self._options)

    def tally(self, inputs: TimeInputs, rows: RowSet) -> TimeTally:
        return TimeTally(self._search.look(rows.counted(inputs.stream)), frozenset(inputs.kinds))

    def learn(self, tally: TimeTally) -> None:
        refuse_mixed_kinds(self.columns[0], tally.kinds)
        self._search.narrow(tally.histogram, self._first_ranks)
        self.fitted = self._search.found is not None

    def _wanted(self, total: int) -> list[int]:
        return [max(round(total * fraction), 1) for fraction in self._fractions]

    def _first_ranks(self, total: int) -> np.ndarray:
        return np.maximum(total - np.cumsum(self._wanted(total)[::-1])[::-1], 0)

    def sides(self, inputs: TimeInputs) -> RowSides:
        edges = self._search.found
        assert edges is not None
        return row_values(inputs.stream, lambda times: edges_passed(times, edges))

    def check_counts(self, counts: Sequence[int], scanned: int) -> None:
        super().check_counts(counts, scanned)
        all_wanted = self._wanted(scanned)
        is_short = 2 * (scanned - sum(counts[1:])) < scanned - sum(all_wanted)
        for fraction, wanted, held in zip(self._fractions, all_wanted, counts[1:], strict=True):
            if held > 2 * wanted or 2 * held < wanted or is_short:
                cause = f"so many rows have the same {quoted(self.columns[0])} that {held:,} of {scanned:,}"
                share = f"{held / scanned:.{len(str(scanned))}f}".rstrip("0")
                advice = Advice("pass {holdout} {0} if that will do, or split by a finer time or at random", share)
                cause = f"--holdout {fraction:g} asks for {wanted:,}, but {cause} would be held out"
                raise InputError(cause, advice=advice)
