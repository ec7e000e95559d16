"""The number itself."""

import math
from typing import NamedTuple, Self

import numpy as np

from ...core.cells import Cells, first
from ...core.sums import Sums
from ...errors import Advice, CellError
from ...kernels.layout import AS_NUMBER
from ...scan.rows import RowSet
from ..state import State, stored_array
from .feature import MISSING
from .numbers import NumberFeature, NumberInputs, NumberRange

_LARGEST_SINGLE = float(np.finfo(np.float32).max)


class NumericTally(NamedTuple):
    seen: NumberRange
    sums: Sums | None  # for the standard scale

    def merged(self, other: "NumericTally") -> "NumericTally":
        return NumericTally(self.seen.merged(other.seen), self.sums and other.sums and self.sums.merged(other.sums))


class Numeric(NumberFeature[NumericTally]):
    largest_value = math.inf
    code_form = AS_NUMBER
    # Under --scale, it stores (number - centre) / spread.
    centre = 0.0
    spread = 1.0

    def _parse(self, cells: Cells) -> np.ndarray:
        numbers = super()._parse(cells)
        if self.single_precision and not self.options.log_scale and not self.options.scale:
            if (index := first(np.abs(numbers) > _LARGEST_SINGLE)) is not None:
                raise CellError(index, f"{numbers[index]} is too large for float32", Advice("pass {dtype} float64"))
        return numbers

    def growing(self, counts_anew: bool) -> Self:
        return super().growing(counts_anew).awaiting_gaps()

    def tally(self, inputs: NumberInputs, rows: RowSet) -> NumericTally:
        sums = None
        if self.options.scale == "standard" and not self.is_growing:
            sums = Sums.of((self._unscaled(numbers), counts) for numbers, counts in rows.counted(inputs.stream))
        return NumericTally(NumberRange.of(inputs, rows), sums)

    def learn(self, tally: NumericTally) -> None:
        seen = tally.seen
        if self.is_growing:
            self.learn_gaps(seen)
            return
        if tally.sums:
            self.centre = tally.sums.mean()
            self.spread = tally.sums.deviation() or 1.0
        elif self.options.scale and seen.low <= seen.high:
            self.spread = float(np.abs(self._unscaled(np.array([seen.low, seen.high]))).max()) or 1.0
        self.settle(1, seen.has_gaps, seen.precision)

    def _unscaled(self, numbers: np.ndarray) -> np.ndarray:
        return np.copysign(np.log1p(np.abs(numbers)), numbers) if self.options.log_scale else numbers

    def entries_of(self, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values = self._unscaled(numbers)
        if self.options.scale:
            with np.errstate(over="ignore"):
                values = (values - self.centre) / self.spread
        return np.zeros(len(values), np.int32), values

    def column_names(self, columns: np.ndarray) -> list[str]:
        own = "<log>" if self.options.log_scale else "<number>"
        return [MISSING if column else own for column in columns]

    def state(self) -> State:
        return super().state() | ({"scale": np.array([self.centre, self.spread])} if self.options.scale else {})

    def restore(self, state: State) -> None:
        if self.options.scale:
            self.centre, self.spread = stored_array(state, "scale", "f", 2).tolist()
            if not (math.isfinite(self.centre) and 0 < self.spread < math.inf):
                raise ValueError("a scale is out of range")
        self.restore_numbers(state, 1)


FEATURE = Numeric
