"""What a reader hands to the scan."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ..core.cells import Cells
from ..core.dictionary import Dictionaries
from ..errors import InputError, Place

Lines = range | np.ndarray  # the line of each row, or in a typed table its number


class Batch:
    """The cells of consecutive rows, for each input column in use."""

    def __init__(self, source: str, columns: Sequence[Cells], lines: Lines, unit: str = "line") -> None:
        self.source = source
        self.columns = columns
        self.lines = lines
        self.unit = unit
        self.rows = len(lines)

    def typed_columns(self) -> Sequence[Cells]:
        """Cells of each column's type, or none if all are known to be plain text.

        It spares a wide file a look at each.
        """
        return self.columns

    def encode(self, dictionaries: Dictionaries, columns: np.ndarray, codes: np.ndarray) -> None:
        """Fills a row of `codes` for each of these columns."""
        dictionaries.encode_cells([(column, self.columns[column]) for column in columns.tolist()], codes)

    def between(self, start: int, stop: int) -> "Batch":
        columns = [cells.take(slice(start, stop)) for cells in self.columns]
        return Batch(self.source, columns, self.lines[start:stop], self.unit)

    def place(self, row: int) -> Place:
        return Place(self.source, int(self.lines[row]), self.unit)


class ReadBatch(NamedTuple):
    """A batch, and what the reader met on the way to it."""

    batch: Batch
    nbytes: int = 0  # of input, for the progress bar
    skipped: Counter[str] | None = None  # what was left out or mended
    fault: InputError | None = None  # in the row after the batch; it counts unless the batch holds an earlier one
    explain: Callable[[InputError], InputError] | None = None  # adds what the reader knows to an error in a cell
