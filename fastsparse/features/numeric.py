"""The number itself."""

import math
import threading
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..core.cells import Cells, Texts, first
from ..core.csr import Table
from ..core.numbers import finite_floats
from ..core.values.precision import DOUBLE, Precision
from ..errors import CellError
from ..scan.columns import Column, single
from ..scan.plan import Plan
from ..scan.rows import Mapped, Rows
from .base import MISSING, Feature, State, stored_array, unknown_error


class NumberTap:
    """Streams the numbers of a column and, while training, notes whether they were float32."""

    def __init__(self, feature: "OfNumbers", plan: Plan) -> None:
        self.precision = DOUBLE if feature.fitted else Precision()
        self._feature = feature
        self._lock = threading.Lock()
        self.stream = plan.derive(feature.name, self._read)

    def _read(self, cells: Cells) -> np.ndarray:
        numbers = self._feature.numbers(cells)
        if not self.precision.is_double():
            found = Precision.of(numbers)
            with self._lock:
                self.precision = self.precision.merged(found)
        return numbers


class Range(NamedTuple):
    low: float
    high: float
    gaps: bool
    precision: Precision

    @classmethod
    def of(cls, rows: Rows, tap: NumberTap) -> "Range":
        found = cls(math.inf, -math.inf, False, tap.precision)
        numbers: Any
        for numbers, _ in rows.occurrences(tap.stream, counted=False):
            low, high = np.fmin.reduce(numbers, initial=math.inf), np.fmax.reduce(numbers, initial=-math.inf)
            found = found.merged(cls(float(low), float(high), bool(np.isnan(numbers).any()), tap.precision))
        return found

    def merged(self, other: "Range") -> "Range":
        precision = self.precision.merged(other.precision)
        return Range(min(self.low, other.low), max(self.high, other.high), self.gaps or other.gaps, precision)


class OfNumbers(Feature):
    """A feature of a column of numbers. If training had gaps, its last column marks a gap."""

    gaps = False
    precision = DOUBLE

    def attach(self, plan: Plan) -> NumberTap:
        return NumberTap(self, plan)

    def numbers(self, cells: Cells) -> np.ndarray:
        numbers = self.precision.aligned(finite_floats(cells), cells)
        if self.fitted and self.refuses_unknown() and not self.gaps:
            if (index := first(np.isnan(numbers))) is not None:
                raise unknown_error(index, "")
        return numbers

    def place(self, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """The column of each number, or -1, and its value unless that is 1."""
        raise NotImplementedError

    def table(self, numbers: np.ndarray) -> Table:
        columns, values = self.place(numbers)
        missing = np.isnan(numbers)
        if missing.any():
            columns = np.where(missing, self.width - 1 if self.gaps else -1, columns)
            values = None if values is None else np.where(missing, 1, values)
        return Table(columns, values=values, unknown=None if self.gaps else missing)

    def encoder(self, taps: NumberTap, plan: Plan) -> Mapped[Table]:
        return Mapped(plan, taps.stream, self.table)

    def encode_one(self, cells: list[Any], columns: Mapping[str, Column]) -> list[tuple[int, float]]:
        text, origin = single(cells[0])
        table = self.table(self.numbers(Texts.of([text], origin)))
        return [(int(table.columns[0]), 1 if table.values is None else table.values[0])] if table.full else []

    def state(self) -> State:
        return {"gaps": np.array([self.gaps]), "precision": np.array(self.precision)}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        precision = Precision(*stored_array(state, "precision", "b", len(DOUBLE)).tolist())
        self.settle(bool(stored_array(state, "gaps", "b", 1)[0]), precision)

    def settle(self, gaps: bool, precision: Precision) -> None:
        self.gaps = gaps
        self.precision = precision
        self.width += gaps
        self.fitted = True


class Numeric(OfNumbers):
    width, largest_value = 1, math.inf

    def numbers(self, cells: Cells) -> np.ndarray:
        numbers = super().numbers(cells)
        if self.single_precision and not self.options.log_scale:
            if (index := first(np.abs(numbers) > float(np.finfo(np.float32).max))) is not None:
                raise CellError(index, f"{numbers[index]} is too large for float32; pass --dtype float64")
        return numbers

    def tally(self, taps: NumberTap, rows: Rows) -> Range:
        return Range.of(rows, taps)

    def learn(self, tally: Range) -> None:
        self.settle(tally.gaps, tally.precision)

    def place(self, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values = np.copysign(np.log1p(np.abs(numbers)), numbers) if self.options.log_scale else numbers
        stored = values.astype(np.float32) if self.single_precision else values
        return np.subtract(0, stored == 0, dtype=np.int32), values

    def values(self, columns: np.ndarray) -> list[str]:
        return [MISSING if column else "<log>" if self.options.log_scale else "<number>" for column in columns]


FEATURE = Numeric
