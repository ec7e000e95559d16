"""The first rows of a file, as one separator would split them."""

import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from ...columns.names import loose
from ...spec import Section
from ...spec.checks import MAX_COLUMNS
from .dialect import Dialect

MAX_TITLE_ROWS = 30
_VOTING_ROWS = 100
_TIDY_FIELD = re.compile(r'(?:"([^"]*+(?:""[^"]*+)*+)"|([^\x1f\n]*))([\x1f\n])')
_NO_NUMBER = {"na", "n/a", "#n/a", "nan", "null", "none", "inf", "-inf", "\\n", "unknown", "missing"}
_NUMBER = re.compile(r"\s*+[+-]?(\d++[.,]?\d*+|[.,]\d++)([eE][+-]?\d++)?\s*")


def is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell) is not None


def _is_word(cell: str) -> bool:
    """Not a number, nor what stands in for one."""
    return bool(re.search(r"[^\W\d]", cell)) and not is_number(cell) and cell.strip().lower() not in _NO_NUMBER


def filled(cells: Sequence[str]) -> list[str]:
    return [cell for cell in cells if cell.strip()]


class Sample:
    """Rows are numbered from 0, without blank and bare lines. `lines` has the line on which each starts."""

    def __init__(self, head: bytes, separator: str, reading: Section) -> None:
        self.separator = separator
        dialect = Dialect(separator, reading, names=len(reading.columns or ()) or 2)
        data = np.frombuffer(head, np.uint8)
        tidied = dialect.tidy_sample(data, bad_rows="keep")
        self.fault = tidied.fault
        self.lines = tidied.lines
        self._text = str(tidied.text.data, "utf-8", "replace")
        self._position = 1
        self._rows: list[list[str]] = []

    def rows(self, count: int = _VOTING_ROWS) -> list[list[str]]:
        """Split only when asked for, since most files show what they are in the first row."""
        while len(self._rows) < min(count, len(self.lines)):
            self._rows.append(self._next_row())
            if len(self._rows[-1]) > MAX_COLUMNS:
                self.lines = self.lines[: len(self._rows)]
        return self._rows[:count]

    def _next_row(self) -> list[str]:
        end = self._text.index("\n", self._position)
        if '"' not in (line := self._text[self._position : end]):
            self._position = end + 1
            return line.split("\x1f", MAX_COLUMNS)
        row = []
        for field in _TIDY_FIELD.finditer(self._text, self._position):
            row.append(field[2] if field[1] is None else field[1].replace('""', '"'))
            self._position = field.end()
            if field[3] == "\n" or len(row) > MAX_COLUMNS:
                break
        return row

    def width(self, first: int = 0) -> int:
        """The commonest number of fields from a row on. Titles come first, so a tie goes to the later rows."""
        widths = Counter(map(len, reversed(self.rows()[first:])))
        return max(widths, key=widths.__getitem__, default=0)

    def agreement(self) -> float:
        """The share of rows that split into the usual number of fields, or else as the first does; 0 if that is 1."""
        widths = list(map(len, self.rows()))
        width = self.width() if self.width() > 1 or not widths else widths[0]
        return widths.count(width) / len(widths) if width > 1 else 0

    def is_empty_from(self, field: int, first: int = 0) -> bool:
        return not any(filled(row[field:]) for row in self.rows()[first:])

    def trails(self, size: int, first: int = 0) -> bool:
        """Whether rows hold `size` fields and then a trailing separator."""
        return self.width(first) > size and self.is_empty_from(size, first)

    def find_names(self, names: set[str]) -> tuple[int, int]:
        """The most of these loose names that an early row holds, and that row."""
        most = 0
        best = 0
        for number in range(min(MAX_TITLE_ROWS + 1, len(self.lines)) if names else 0):
            rows = self.rows(number + 1)
            if number == len(rows):
                break
            found = len(names.intersection(map(loose, rows[number])))
            # A title can be the name of a column, too.
            if found > most or (found == most > 0 and len(filled(rows[best])) == 1 < len(filled(rows[number]))):
                most = found
                best = number
            if most == len(names) and len(filled(rows[best])) > 1:
                break
        return most, best

    def has_word_above_numbers(self, row: int) -> bool:
        """The mark of a header."""
        cells = self.rows()[row]
        names = set(map(loose, cells))
        below = [other for other in self.rows()[row + 1 :] if len(other) >= len(cells)]
        below = [other for other in below if not all(loose(cell) in names for cell in other)]  # not the header again
        columns = zip(cells, map(filled, zip(*below, strict=False)), strict=False)
        return any(_is_word(cell) and column and all(map(is_number, column)) for cell, column in columns)

    def has_only_numbers(self, row: int) -> bool:
        """From this row on, and with some row below it."""
        rows = self.rows()[row:]
        return len(rows) > 1 and all(is_number(cell) for cells in rows for cell in filled(cells))

    def recurs(self, row: int, apart_from_copies: bool = False) -> bool:
        """The mark of data: one of the row's values comes again in its column.

        A copy of a whole row of names is more likely the header of an appended file, which reading reports later.
        """
        cells = [cell.strip() for cell in self.rows()[row]]
        below = self.rows(len(self.lines))[row + 1 :]
        if apart_from_copies and len(cells) > 1 and all(map(_is_word, cells)):
            names = list(map(loose, cells))
            is_copy = (all(map(str.__eq__, map(loose, data), names)) for data in below)
            below = [data for data, copied in zip(below, is_copy, strict=True) if not copied] or below
        return any(cell and cell == other.strip() for data in below for cell, other in zip(cells, data, strict=False))

    def counts_up(self, row: int) -> bool:
        """Whether the row is `0,1,2...`, which pandas writes above unnamed columns."""
        cells = [cell.strip() for cell in self.rows()[row]]
        cells = cells[: len(filled(cells))]
        return cells == [str(number) for number in range(len(cells))] and bool(cells)

    def follows_gap(self, row: int) -> bool:
        """Whether a blank or bare line lies just above the row."""
        return self.lines[row] > self.end_line(row - 1)

    def end_line(self, row: int) -> int:
        """The line after the row's last."""
        return int(self.lines[row]) + 1 + len(re.findall(r"\r\n?|\n", " ".join(self.rows(row + 1)[row])))
