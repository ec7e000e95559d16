"""What a reader hands to the scan."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from enum import IntEnum
from typing import NamedTuple, overload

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

    def encode(self, dictionaries: Dictionaries, columns: np.ndarray, tables: np.ndarray, codes: np.ndarray) -> None:
        """Fills a row of `codes` for each of these columns, from the table of that number."""
        pairs = zip(tables.tolist(), columns.tolist(), strict=True)
        dictionaries.encode_cells([(table, self.columns[column]) for table, column in pairs], codes)

    def between(self, start: int, stop: int) -> "Batch":
        columns = [cells.take(slice(start, stop)) for cells in self.columns]
        return Batch(self.source, columns, self.lines[start:stop], self.unit)

    def taken(self, rows: np.ndarray, columns: int) -> "Batch":
        """These rising rows of that many first columns."""
        return Batch(
            self.source, [cells.take(rows) for cells in self.columns[:columns]], self.lines_of(rows), self.unit
        )

    def lines_of(self, rows: np.ndarray) -> np.ndarray:
        return rows + self.lines.start if isinstance(self.lines, range) else self.lines[rows]

    def place(self, row: int) -> Place:
        return Place(self.source, int(self.lines[row]), self.unit)


class _Columns(Sequence[Cells]):
    def __init__(self, own: Sequence[Cells], places: Sequence[int | Cells]) -> None:
        self._own = own
        self._places = places

    def __len__(self) -> int:
        return len(self._places)

    @overload
    def __getitem__(self, number: int) -> Cells: ...
    @overload
    def __getitem__(self, number: slice) -> "_Columns": ...
    def __getitem__(self, number: int | slice) -> "Cells | _Columns":
        if isinstance(number, slice):
            return _Columns(self._own, self._places[number])
        place = self._places[number]
        return self._own[place] if isinstance(place, int) else place


class ExtendedBatch(Batch):
    """A batch with more columns of text or integers. `places` has for each its number in `own`, or its cells."""

    def __init__(self, own: Batch, places: Sequence[int | Cells]) -> None:
        super().__init__(own.source, _Columns(own.columns, places), own.lines, own.unit)
        self._own = own
        self._places = places

    def typed_columns(self) -> Sequence[Cells]:
        return _Columns(typed, self._places) if (typed := self._own.typed_columns()) else ()

    def taken(self, rows: np.ndarray, columns: int) -> "Batch":
        places = [place if isinstance(place, int) else place.take(rows) for place in self._places[:columns]]
        used = max((place + 1 for place in places if isinstance(place, int)), default=0)
        return ExtendedBatch(self._own.taken(rows, used), places)

    def encode(self, dictionaries: Dictionaries, columns: np.ndarray, tables: np.ndarray, codes: np.ndarray) -> None:
        """The batch's own columns go first, in its own quick way, and then move down to their rows."""
        places = [self._places[column] for column in columns.tolist()]
        rows = [row for row, place in enumerate(places) if isinstance(place, int)]
        if rows:
            self._own.encode(dictionaries, np.array([places[row] for row in rows]), tables[rows], codes[: len(rows)])
        for old, new in reversed(list(enumerate(rows))):
            if new != old:
                codes[new] = codes[old]
        for place, table, out in zip(places, tables.tolist(), codes, strict=True):
            if not isinstance(place, int):
                dictionaries.encode_cells([(table, place)], out[None])


class Presence(IntEnum):
    """What records have shown of a field that is in use. The highest counts."""

    ABSENT = 0
    PARENT_IS_NULL = 1  # at serving, a null says that all its fields are missing, as it says of a field itself
    PARENT_LACKS_IT = 2
    FOUND = 3


class ReadBatch(NamedTuple):
    """A batch, and what the reader met on the way to it."""

    batch: Batch
    nbytes: int = 0  # of input, for the progress bar
    skipped: Counter[str] | None = None  # what was left out or mended
    fault: InputError | None = None  # in the row after the batch; it counts unless the batch holds an earlier one
    found: Mapping[str, Presence] | None = None  # what it shows of the columns among `Input.assumed`
    explain: Callable[[InputError], InputError] | None = None  # adds what the reader knows to an error in a cell
    lacking: Mapping[str, np.ndarray] | None = None  # for each of `ReadRequest.joined`, the records without that key
