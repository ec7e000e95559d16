"""The number itself."""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..core.cells import Cells, Texts, first
from ..core.csr import Table
from ..core.numbers import finite_floats
from ..errors import CellError
from ..scan.columns import Column, single
from ..scan.plan import Plan, Stream
from ..scan.rows import Mapped, Rows
from .base import MISSING, Feature, State, stored_array, unknown_error


class Range(NamedTuple):
    low: float
    high: float
    gaps: bool

    @classmethod
    def of(cls, rows: Rows, stream: Stream) -> "Range":
        found = cls(math.inf, -math.inf, False)
        numbers: Any
        for numbers, _ in rows.occurrences(stream, counted=False):
            low, high = np.fmin.reduce(numbers, initial=math.inf), np.fmax.reduce(numbers, initial=-math.inf)
            found = found.merged(cls(float(low), float(high), bool(np.isnan(numbers).any())))
        return found

    def merged(self, other: "Range") -> "Range":
        return Range(min(self.low, other.low), max(self.high, other.high), self.gaps or other.gaps)


class OfNumbers(Feature):
    """A feature of a column of numbers. If training had gaps, its last column marks a gap."""

    gaps = False

    def attach(self, plan: Plan) -> Stream:
        decimal = plan.columns[self.name].decimal
        return plan.derive(self.name, lambda cells: self.numbers(cells, decimal))

    def numbers(self, cells: Cells, decimal: str) -> np.ndarray:
        numbers = finite_floats(cells, decimal)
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

    def encoder(self, taps: Stream, plan: Plan) -> Mapped[Table]:
        return Mapped(plan, taps, self.table)

    def encode_one(self, cells: list[Any], columns: Mapping[str, Column]) -> list[tuple[int, float]]:
        text, typed = single(cells[0])
        table = self.table(self.numbers(Texts.of([text], typed), columns[self.name].decimal))
        return [(int(table.columns[0]), 1 if table.values is None else table.values[0])] if table.full else []

    def state(self) -> State:
        return {"gaps": np.array([self.gaps])}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self.settle(bool(stored_array(state, "gaps", "b", 1)[0]))

    def settle(self, gaps: bool) -> None:
        self.gaps, self.width, self.fitted = gaps, self.width + gaps, True


class Numeric(OfNumbers):
    width, largest_value = 1, math.inf

    def numbers(self, cells: Cells, decimal: str) -> np.ndarray:
        numbers = super().numbers(cells, decimal)
        if self.single_precision and not self.options.log_scale:
            if (index := first(np.abs(numbers) > float(np.finfo(np.float32).max))) is not None:
                raise CellError(index, f"{numbers[index]} is too large for float32; pass --dtype float64")
        return numbers

    def tally(self, taps: Stream, rows: Rows) -> Range:
        return Range.of(rows, taps)

    def learn(self, tally: Range) -> None:
        self.settle(tally.gaps)

    def place(self, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values = np.copysign(np.log1p(np.abs(numbers)), numbers) if self.options.log_scale else numbers
        stored = values.astype(np.float32) if self.single_precision else values
        return np.subtract(0, stored == 0, dtype=np.int32), values

    def values(self, columns: np.ndarray) -> list[str]:
        return [MISSING if column else "<log>" if self.options.log_scale else "<number>" for column in columns]


FEATURE = Numeric
