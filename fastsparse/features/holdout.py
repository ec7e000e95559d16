"""Splits the rows into a training and a held-out part."""

from typing import Any

import numpy as np

from ..core.cells import Cells, first
from ..core.numbers import parse_floats
from ..core.parallel import parallel_map
from ..core.quantiles import Histogram, Selection
from ..errors import CellError, InputError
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


class GroupHoldout(Holdout):
    """Holds whole groups out, by a draw that depends on the seed and the group's value alone."""

    def __init__(self, fraction: float, seed: int, column: str) -> None:
        super().__init__(fraction, seed)
        self.columns = (column,)

    def attach(self, plan: Plan) -> Mapped:
        return Mapped(plan, plan.derive(self.columns[0], lambda cells: murmur("", cells)), self.drawn)

    def held(self, taps: Mapped, slab: Slab) -> np.ndarray:
        return taps.per_row(slab)


class TimeHoldout(Holdout):
    """Holds the latest rows out. Rows of the same time stay together."""

    def __init__(self, fraction: float, column: str, time_options: Section) -> None:
        super().__init__(fraction, 0)
        self.columns, self.fitted, self._options, self._selection = (column,), False, time_options, Selection(1)

    def attach(self, plan: Plan) -> Mapped:
        column = plan.columns[self.columns[0]]

        def moments(cells: Cells) -> np.ndarray:
            numbers = parse_floats(cells, column.decimal)
            if (index := first(np.isnan(numbers))) is not None:
                raise CellError(index, "the time is missing, so --holdout-time cannot place the row")
            dates = np.flatnonzero(np.isinf(numbers) | ("%" in self._options.time_format))
            if len(dates):
                from ..scan.times import Clock

                try:
                    numbers[dates] = Clock(column, self._options).compute(cells.take(dates)).values
                except CellError as error:
                    raise CellError(dates[error.index], str(error)) from None
            return numbers

        return Mapped(plan, plan.derive(self.columns[0], moments), lambda times: times >= self._selection.found)

    def tally(self, taps: Mapped, rows: Rows) -> Histogram:
        parts: Any = rows.occurrences(taps.stream, counted=True)
        return self._selection.look(parts)

    def learn(self, tally: Histogram) -> None:
        self._selection.narrow(tally, lambda total: np.array([total - max(round(total * self.fraction), 1)]))
        self.fitted = self._selection.found is not None

    def held(self, taps: Mapped, slab: Slab) -> np.ndarray:
        return taps.per_row(slab)


def check_both_have_rows(training: int, held: int) -> None:
    if not training or not held:
        raise InputError(f"--holdout leaves {training:,} training rows and {held:,} held-out rows; both need some")
