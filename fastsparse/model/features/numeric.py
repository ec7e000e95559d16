"""The number itself."""

import math

import numpy as np

from ...core.cells import Cells, first
from ...errors import Advice, CellError
from ...scan.rows import RowSet
from ..state import State
from .feature import MISSING
from .numbers import NumberFeature, NumberInputs, NumberRange

_LARGEST_SINGLE = float(np.finfo(np.float32).max)


class Numeric(NumberFeature[NumberRange]):
    largest_value = math.inf

    def _parse(self, cells: Cells) -> np.ndarray:
        numbers = super()._parse(cells)
        if self.single_precision and not self.options.log_scale:
            if (index := first(np.abs(numbers) > _LARGEST_SINGLE)) is not None:
                raise CellError(index, f"{numbers[index]} is too large for float32", Advice("pass {dtype} float64"))
        return numbers

    def tally(self, inputs: NumberInputs, rows: RowSet) -> NumberRange:
        return NumberRange.of(inputs, rows)

    def learn(self, tally: NumberRange) -> None:
        self.settle(1, tally.has_gaps, tally.precision)

    def entries_of(self, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values = np.copysign(np.log1p(np.abs(numbers)), numbers) if self.options.log_scale else numbers
        return np.zeros(len(values), np.int32), values

    def column_names(self, columns: np.ndarray) -> list[str]:
        own = "<log>" if self.options.log_scale else "<number>"
        return [MISSING if column else own for column in columns]

    def restore(self, state: State) -> None:
        self.restore_numbers(state, 1)


FEATURE = Numeric
