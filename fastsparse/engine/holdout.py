"""Splits the rows into a training and a held-out part."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..core.hashing import murmur
from ..core.parallel import parallel_map
from ..core.quantiles import Histogram, RankSearch
from ..core.values.keys import group_keys
from ..errors import Advice, InputError, quoted
from ..model.learner import Inputs, NoTally, Tally
from ..scan.recorder import Recorder
from ..scan.rows import BatchView, RowSet, row_values
from ..scan.streams import ArrayStream
from ..spec import Section
from .moments import TimeInputs, refuse_mixed_kinds
from .selectors import RowSelector


def _mixed(words: np.ndarray) -> np.ndarray:
    """SplitMix64's finaliser."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        words = (words ^ (words >> np.uint64(shift))) * np.uint64(factor)
    return words ^ (words >> np.uint64(31))


class Draw(NamedTuple):
    """Picks a fraction of all keys, by the seed and the key alone."""

    fraction: float
    seed: int

    def picks(self, keys: np.ndarray) -> np.ndarray:
        salt = _mixed(np.array([self.seed + 1], np.uint64))
        return _mixed(keys.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + salt) < np.uint64(self.fraction * 2**64)


RowTest = Callable[[BatchView], np.ndarray]


class Holdout(RowSelector[Inputs, Tally]):
    @abstractmethod
    def is_held(self, inputs: Inputs) -> RowTest: ...

    def select(self, inputs: Inputs, rows: RowSet, threads: int) -> list[RowSet]:
        is_held = self.is_held(inputs)

        def divide(view: BatchView) -> tuple[BatchView, BatchView]:
            held = is_held(view)
            return view.where(~held), view.where(held)

        pairs = parallel_map(divide, rows.views, threads)
        return [RowSet([training for training, _ in pairs]), RowSet([held for _, held in pairs])]

    def check_counts(self, counts: Sequence[int]) -> None:
        training, held = counts
        if not training or not held:
            cause = f"--holdout leaves {training:,} training rows and {held:,} held-out rows"
            raise InputError(cause, advice=Advice("both need some"))


class RandomHoldout(Holdout[None, NoTally]):
    """Draws each row by its number."""

    fitted = True
    uses_row_numbers = True
    columns = ()

    def __init__(self, draw: Draw) -> None:
        self._draw = draw

    def attach(self, recorder: Recorder) -> None:
        return None

    def is_held(self, inputs: None) -> RowTest:
        return lambda view: self._draw.picks(view.first_row + view.chosen())


class GroupHoldout(Holdout[ArrayStream, NoTally]):
    """Draws whole groups by their value."""

    fitted = True

    def __init__(self, draw: Draw, column: str) -> None:
        self._draw = draw
        self.columns = (column,)

    def attach(self, recorder: Recorder) -> ArrayStream:
        return recorder.numbers(self.columns[0], lambda cells: murmur("", group_keys(cells)))

    def is_held(self, inputs: ArrayStream) -> RowTest:
        return row_values(inputs, self._draw.picks)


class TimeTally(NamedTuple):
    histogram: Histogram
    kinds: frozenset[str]

    def merged(self, other: "TimeTally") -> "TimeTally":
        return TimeTally(self.histogram.merged(other.histogram), self.kinds | other.kinds)


class TimeHoldout(Holdout[TimeInputs, TimeTally]):
    """Holds the latest rows out. Rows of the same time stay together."""

    def __init__(self, fraction: float, column: str, time_options: Section) -> None:
        self.fraction = fraction
        self.columns = (column,)
        self._options = time_options
        self._search = RankSearch(1)

    def attach(self, recorder: Recorder) -> TimeInputs:
        return TimeInputs(recorder, self.columns[0], self._options)

    def tally(self, inputs: TimeInputs, rows: RowSet) -> TimeTally:
        return TimeTally(self._search.look(rows.counted(inputs.stream)), frozenset(inputs.kinds))

    def learn(self, tally: TimeTally) -> None:
        refuse_mixed_kinds(self.columns[0], tally.kinds)
        self._search.narrow(tally.histogram, lambda total: np.array([total - self._wanted(total)]))
        self.fitted = self._search.found is not None

    def _wanted(self, total: int) -> int:
        return max(round(total * self.fraction), 1)

    def is_held(self, inputs: TimeInputs) -> RowTest:
        return row_values(inputs.stream, lambda times: times >= self._search.found)

    def check_counts(self, counts: Sequence[int]) -> None:
        super().check_counts(counts)
        training, held = counts
        total = training + held
        wanted = self._wanted(total)
        if held > 2 * wanted or 2 * training < total - wanted:
            cause = f"so many rows have the same {quoted(self.columns[0])} that {held:,} of {total:,} would be held out"
            share = f"{held / total:.{len(str(total))}f}".rstrip("0")
            advice = Advice("pass {holdout} {0} if that will do, or split by a finer time or at random", share)
            raise InputError(f"--holdout {self.fraction:g} asks for {wanted:,}, but {cause}", advice=advice)
