"""What a reader hands to the scan."""

from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np

from ..core.cells import Cells
from ..core.dictionary import Dictionaries
from ..errors import InputError


class Batch:
    """Consecutive rows of the columns in use.

    `lines` gives the rows' line numbers, and is called only if they are needed. `fault` is an error in the row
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

    def error(self, row: int, cause: str) -> InputError:
        return InputError(cause, self.source, int(self.lines()[row]), self.unit)
