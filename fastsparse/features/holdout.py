"""Splits the rows into a training and a held-out part."""

from typing import Any, NamedTuple

import numpy as np

from ..core.cells import Cells, Timestamps, first
from ..core.numbers import parse_floats
from ..core.parallel import parallel_map
from ..core.quantiles import Histogram, Selection
from ..core.values.keys import group_keys
from ..errors import CellError, InputError, quoted
from ..scan.plan import Plan
from ..scan.rows import Mapped, Rows, Slab
from ..spec import Section
from .base import Learner
from .hash import murmur


def _mixed(words: np.ndarray) -> np.ndarray:
    """SplitMix64's finaliser."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        words = (words ^ (words >> np.uint64(shift))) * np.uint64(factor)
    return words ^ (words >> np.uint64(31))


class Holdout(Learner):
    """Holds each row out by a draw that depends on the seed and the row's number alone."""

    fitted = True
    columns: tuple[str, ...] = ()

    def __init__(self, fraction: float, seed: int) -> None:
        self.fraction, self.seed = fraction, seed

    def attach(self, plan: Plan) -> Any:
        return None

    def drawn(self, keys: np.ndarray) -> np.ndarray:
        salt = _mixed(np.array([self.seed + 1], np.uint64))
        return _mixed(keys.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15) + salt) < np.uint64(self.fraction * 2**64)

    def held(self, taps: Any, slab: Slab) -> np.ndarray:
        return self.drawn(np.arange(slab.first, slab.first + slab.rows))

    def split(self, taps: Any, rows: Rows, threads: int) -> tuple[Rows, Rows]:
        def divide(slab: Slab) -> tuple[Slab, Slab]:
            held = self.held(taps, slab)
            return slab.where(~held), slab.where(held)

        pairs = parallel_map(divide, rows.slabs, threads)
        return Rows(rows.plan, [pair[0] for pair in pairs]), Rows(rows.plan, [pair[1] for pair in pairs])

    def check_split(self, training: int, held: int) -> None:
        if not training or not held:
            raise InputError(f"--holdout leaves {training:,} training rows and {held:,} held-out rows; both need some")


class GroupHoldout(Holdout):
    """Holds whole groups out, by a draw that depends on the seed and the group's value alone."""

    def __init__(self, fraction: float, seed: int, column: str) -> None:
        super().__init__(fraction, seed)
        self.columns = (column,)

    def attach(self, plan: Plan) -> Mapped:
        stream = plan.derive(self.columns[0], lambda cells: murmur("", group_keys(cells)))
        return Mapped(plan, stream, self.drawn)

    def held(self, taps: Mapped, slab: Slab) -> np.ndarray:
        return taps.per_row(slab)


class TimeTap:
    """Streams a number for each row that puts the rows in order of time: the cell's own, or its instant."""

    def __init__(self, plan: Plan, name: str, options: Section) -> None:
        self._options = options
        self.kinds: set[str] = set()  # of the cells so far, where the format cannot make them comparable
        self.stream = plan.derive(name, self._read)

    def _read(self, cells: Cells) -> np.ndarray:
        from ..scan.times import EPOCH_UNITS, TimeReader

        reader = TimeReader(self._options)
        if reader.pattern or isinstance(cells, Timestamps):
            moments = np.full(len(cells), np.inf)
        else:
            moments = parse_floats(cells) / EPOCH_UNITS.get(reader.format, 1)
        is_time = np.isinf(moments)
        if reader.format == "iso":
            self.kinds.update(["times"] * bool(is_time.any()) + ["numbers"] * bool(np.isfinite(moments).any()))
        if len(times := np.flatnonzero(is_time)):
            try:
                moments[times] = reader.instants(cells if is_time.all() else cells.take(times))
            except CellError as error:
                raise CellError(times[error.index], str(error)) from None
        if (index := first(np.isnan(moments))) is not None:
            raise CellError(index, "the time is missing, so --holdout-time cannot place the row")
        return moments


class TimeTally(NamedTuple):
    histogram: Histogram
    kinds: frozenset[str]

    def merged(self, other: "TimeTally") -> "TimeTally":
        return TimeTally(self.histogram.merged(other.histogram), self.kinds | other.kinds)


class TimeHoldout(Holdout):
    """Holds the latest rows out. Rows of the same time stay together."""

    def __init__(self, fraction: float, column: str, time_options: Section) -> None:
        super().__init__(fraction, 0)
        self.columns = (column,)
        self.fitted = False
        self._options = time_options
        self._selection = Selection(1)

    def attach(self, plan: Plan) -> TimeTap:
        return TimeTap(plan, self.columns[0], self._options)

    def tally(self, taps: TimeTap, rows: Rows) -> TimeTally:
        parts: Any = rows.occurrences(taps.stream, counted=True)
        return TimeTally(self._selection.look(parts), frozenset(taps.kinds))

    def learn(self, tally: TimeTally) -> None:
        if len(tally.kinds) > 1:
            cause = "it holds both numbers and times, which --holdout-time cannot put in one order"
            raise InputError(f"column {quoted(self.columns[0])}: {cause}; say what the numbers are with --time-format")
        self._selection.narrow(tally.histogram, lambda total: np.array([total - self._wanted(total)]))
        self.fitted = self._selection.found is not None

    def _wanted(self, total: int) -> int:
        return max(round(total * self.fraction), 1)

    def split(self, taps: TimeTap, rows: Rows, threads: int) -> tuple[Rows, Rows]:
        are_late = Mapped(rows.plan, taps.stream, lambda times: times >= self._selection.found)
        return super().split(are_late, rows, threads)

    def held(self, taps: Mapped, slab: Slab) -> np.ndarray:
        return taps.per_row(slab)

    def check_split(self, training: int, held: int) -> None:
        super().check_split(training, held)
        total = training + held
        wanted = self._wanted(total)
        if held > 2 * wanted or 2 * training < total - wanted:
            cause = f"so many rows have the same {quoted(self.columns[0])} that {held:,} of {total:,} would be held out"
            share = f"{held / total:.{len(str(total))}f}".rstrip("0")
            advice = f"pass --holdout {share} if that will do, or split by a finer time or at random"
            raise InputError(f"--holdout {self.fraction:g} asks for {wanted:,}, but {cause}; {advice}")
