"""What a reader hands to the scan."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..core.cells import Cells
from ..core.dictionary import Dictionaries
from ..errors import InputError


class LineNumbers(NamedTuple):
    """The line of each row, as runs: row `starts[i]` is on `lines[i]`, and those after it on the next lines."""

    starts: np.ndarray
    lines: np.ndarray

    @classmethod
    def of(cls, lines: np.ndarray) -> "LineNumbers":
        starts = np.concatenate([[0], np.flatnonzero(np.diff(lines) != 1) + 1])
        return cls(starts, lines[starts])

    def of_row(self, row: int) -> int:
        run = self.starts.searchsorted(row, "right") - 1
        return int(self.lines[run] + row - self.starts[run])


class Batch:
    """Consecutive rows of the columns in use.

    `lines` gives the rows' line numbers. `fault` is an error in the row
    after these, to be raised unless they hold an earlier one. `skipped` counts what the reader left out or mended.
    """

    unit = "line"

    def __init__(self, source: str, rows: int, columns: Sequence[Cells], lines: Callable[[], Sequence[int]]) -> None:
        self.source, self.rows, self.columns, self.lines = source, rows, columns, lines
        self.fault: InputError | None = None
        self.skipped: Counter[str] = Counter()
        self.size = 0  # bytes of input, for the progress bar

    def cells(self, column: int) -> Cells:
        return self.columns[column]

    def kinds(self) -> Sequence[Cells]:
        """The columns, if they are anything but plain text."""
        return self.columns

    def encode(self, dictionaries: Dictionaries, columns: np.ndarray, codes: np.ndarray) -> None:
        dictionaries.encode_cells([(column, self.cells(column)) for column in columns.tolist()], codes)

    def between(self, start: int, stop: int, columns: int) -> "Batch":
        """Some of the rows. `columns` is how many the batch has."""
        cells = [self.cells(column).take(slice(start, stop)) for column in range(columns)]
        part = Batch(self.source, stop - start, cells, lambda: self.lines()[start:stop])
        part.unit = self.unit
        return part

    def error(self, row: int, cause: str) -> InputError:
        return InputError(cause, self.source, int(self.lines()[row]), self.unit)
