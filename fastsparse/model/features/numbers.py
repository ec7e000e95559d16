"""What the features of a column of numbers share."""

import math
import threading
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from ...columns.base import Column
from ...core.cells import Cells, first
from ...core.csr import ColumnMap
from ...core.numbers import finite_floats
from ...core.values.precision import DOUBLE, Precision
from ...errors import Advice
from ...scan.recorder import Recorder
from ...scan.rows import RowSet, StreamMap
from ..learner import Tally
from ..state import State, stored_array
from .feature import MISSING, Encoder, Feature, unknown_error


class NumberInputs:
    """Streams the numbers of a column and, while training, notes whether they were float32."""

    def __init__(self, recorder: Recorder, name: str, parse: Callable[[Cells], np.ndarray], learns: bool) -> None:
        self.precision = Precision() if learns else DOUBLE
        self._parse = parse
        self._missing = recorder.columns[name].missing
        self._lock = threading.Lock()
        self.stream = recorder.numbers(name, self._read)

    def _read(self, cells: Cells) -> np.ndarray:
        numbers = self._parse(self._missing.as_numbers(cells))
        if not self.precision.is_double():
            found = Precision.of(numbers)
            with self._lock:
                self.precision = self.precision.merged(found)
        return numbers


class NumberRange(NamedTuple):
    low: float
    high: float
    has_gaps: bool
    precision: Precision

    @classmethod
    def of(cls, inputs: NumberInputs, rows: RowSet) -> "NumberRange":
        found = cls(math.inf, -math.inf, False, inputs.precision)
        for numbers in rows.distinct(inputs.stream):
            low = float(np.fmin.reduce(numbers, initial=math.inf))
            high = float(np.fmax.reduce(numbers, initial=-math.inf))
            found = found.merged(cls(low, high, bool(np.isnan(numbers).any()), inputs.precision))
        return found

    def merged(self, other: "NumberRange") -> "NumberRange":
        return NumberRange(
            low=min(self.low, other.low),
            high=max(self.high, other.high),
            has_gaps=self.has_gaps or other.has_gaps,
            precision=self.precision.merged(other.precision),
        )


class NumberFeature(Feature[NumberInputs, Tally]):
    """If training had gaps, its last column marks a gap."""

    has_gaps = False
    precision = DOUBLE
    unknown_name = MISSING

    @abstractmethod
    def entries_of(self, numbers: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
        """New arrays: the column of each number, or -1, and the values unless all are 1. NaN's are not used."""

    def attach(self, recorder: Recorder) -> NumberInputs:
        return NumberInputs(recorder, self.name, self._parse, learns=not self.fitted)

    def _parse(self, cells: Cells) -> np.ndarray:
        numbers = self.precision.aligned(finite_floats(cells), cells)
        if self.fitted and self.refuses_unknown() and not self.has_gaps:
            if (index := first(np.isnan(numbers))) is not None:
                raise unknown_error(index, "")
        return numbers

    def _column_map(self, numbers: np.ndarray) -> ColumnMap:
        columns, values = self.entries_of(numbers)
        if values is not None:
            columns |= np.subtract(0, self._rounded(values) == 0, dtype=np.int32)  # -1: a zero sets no column
        missing = np.isnan(numbers)
        if missing.any():
            columns = np.where(missing, self.width - 1 if self.has_gaps else -1, columns)
            values = None if values is None else np.where(missing, 1, values)
        return ColumnMap(columns, values=values, unknown=None if self.has_gaps else missing)

    def _rounded(self, values: np.ndarray) -> np.ndarray:
        if not self.single_precision and not self.options.scale:
            return values
        return self.as_stored(values, Advice("see {log_scale}"))

    def encoder(self, inputs: NumberInputs, rows: RowSet) -> Encoder:
        return StreamMap(inputs.stream, self._column_map)

    def encode_cells(self, cells: Sequence[Cells], columns: Mapping[str, Column]) -> ColumnMap:
        return self._column_map(self._parse(columns[self.name].missing.as_numbers(cells[0])))

    def awaiting_gaps(self) -> Self:
        """Ends `growing`: all that later rows can add is a column for gaps, through `learn_gaps`."""
        self.fitted = self.has_gaps
        return self

    def learn_gaps(self, seen: NumberRange) -> None:
        self.settle(self.width, seen.has_gaps, self.precision)

    def missing_column(self) -> int | None:
        return self.width - 1 if self.has_gaps else None

    def count_missing(self, empty_rows: int, unknown: int) -> int | None:
        return unknown  # a gap is the only thing that a number can have unknown

    def state(self) -> State:
        return {"gaps": np.array([self.has_gaps]), "precision": np.array(self.precision)}

    def restore_numbers(self, state: State, number_columns: int) -> None:
        """Ends `restore`, as `settle` ends `learn`."""
        precision = Precision(*stored_array(state, "precision", "b", len(DOUBLE)).tolist())
        self.settle(number_columns, bool(stored_array(state, "gaps", "b", 1)[0]), precision)

    def settle(self, number_columns: int, has_gaps: bool, precision: Precision) -> None:
        """Fits the feature, with that many columns beside any for gaps."""
        self.width = number_columns + has_gaps
        self.has_gaps = has_gaps
        self.precision = precision
        self.fitted = True
