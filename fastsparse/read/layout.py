"""Recognises the separator and the header from the top of a file. What is ambiguous is refused, not guessed."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.cells import clean_text
from ..core.parallel import lazy
from ..errors import InputError, SpecError, counted, listed, quoted
from ..names import loose
from ..options import MAX_COLUMNS
from .dialect import Dialect
from .input import Request

SEPARATORS = ("::", "\t", ",", ";", "|")
MAX_TITLE_ROWS = 30
_VOTING_ROWS = 100
_TIDY_FIELD = re.compile(r'(?:"([^"]*+(?:""[^"]*+)*+)"|([^\x1f\n]*))([\x1f\n])')
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")


class Layout(NamedTuple):
    dialect: Dialect
    names: list[str]
    data_line: int  # how many lines of the sample come before the data
    description: str


class Sample:
    """The first rows of a file as one separator would split them."""

    def __init__(self, head: bytes, separator: str, request: Request) -> None:
        self.separator, dialect = separator, Dialect(separator, request.reading)
        data = np.frombuffer(head, np.uint8)
        tidied = dialect.tidy(data, dialect.survey(data, np.zeros(1, np.int64)), skip_bare=True, bad_rows="keep")
        self.fault, self.lines = tidied.fault, tidied.lines
        self._text, self._position = str(tidied.text.data, "utf-8", "replace"), 1
        self._rows: list[list[str]] = []

    def rows(self, count: int) -> list[list[str]]:
        while len(self._rows) < min(count, len(self.lines)):
            end = self._text.index("\n", self._position)
            if '"' not in (line := self._text[self._position : end]):
                row, self._position = line.split("\x1f", MAX_COLUMNS), end + 1
            else:
                row = []
                for field in _TIDY_FIELD.finditer(self._text, self._position):
                    row.append(field[2] if field[1] is None else field[1].replace('""', '"'))
                    self._position = field.end()
                    if field[3] == "\n":
                        break
                    if len(row) > MAX_COLUMNS:
                        self.lines = self.lines[: len(self._rows) + 1]
                        break
            self._rows.append(row)
        return self._rows[:count]

    @lazy
    def widths(self) -> list[int]:
        return [len(row) for row in self.rows(_VOTING_ROWS)]

    def usual_width(self, first: int = 0) -> int:
        """The commonest number of fields from a row on; of equally common ones, the one that comes last."""
        return next(iter(Counter(reversed(self.widths[first:])).most_common(1)), (0,))[0]

    def agreement(self) -> float:
        width = self.usual_width()
        width = width if width > 1 else next(iter(self.widths), 0)
        return sum(own == width for own in self.widths) / len(self.widths) if width > 1 else 0

    def best_row(self, names: set[str]) -> tuple[int, int]:
        """The most of these loose names that any early row holds, and that row."""
        best = (0, False, 0)
        for number, row in enumerate(self.rows(MAX_TITLE_ROWS + 1) if names else []):
            found = len(names.intersection(map(loose, row)))
            if found and (number == 0 or found > best[0] or not best[1]):
                fits = (
                    number + 1 == len(self.lines) or len(_filled(row)) > 1 or len(row) == self.usual_width(number + 1)
                )
                best = max(best, (found, fits, -number))
            if best[:2] == (len(names), True):
                break
        return best[0], -best[2]


def _filled(row: Sequence[str]) -> list[str]:
    return [cell for cell in row if cell.strip()]


def _is_number(cell: str) -> bool:
    return _NUMBER.fullmatch(cell.strip()) is not None


class Recogniser:
    def __init__(self, head: bytes, source: str, first_line: int, separator: str | None, request: Request) -> None:
        self.head, self.source, self.first_line = head, source, first_line
        self.request, self.reading = request, request.reading
        named = self.reading.columns or request.expected
        self.known = {loose(name) for name in named if self.reading.columns or not _is_number(name)}
        if self.reading.header and self.reading.columns:
            self.known = set()  # the header's own names are not ours
        self.sample = self._choose_sample(separator)

    def error(self, row: int, cause: str) -> InputError:
        return InputError(cause, self.source, self.first_line + int(self.sample.lines[row]))

    def _choose_sample(self, given: str | None) -> Sample:
        reading = self.reading
        if given and any(mark != "none" and mark in given for mark in (reading.quote, reading.escape)):
            raise SpecError("--separator must not contain the --quote or --escape character")
        usable = [each for each in SEPARATORS if each not in (reading.quote, reading.escape)]
        present = [given] if given else [each for each in usable if each.encode() in self.head]
        samples = []
        for separator in present:
            samples.append(Sample(self.head, separator, self.request))
            if given or (len(self.known) > 1 and samples[-1].best_row(self.known)[0] == len(self.known)):
                return samples[-1]
        ranked = sorted(samples, key=self._merit, reverse=True)
        if ranked and self._merit(ranked[0])[-1] > 0 and not self._is_single_column(ranked[0]):
            tied = [sample.separator for sample in ranked if self._merit(sample) == self._merit(ranked[0])]
            tied = [each for each in tied if each != reading.decimal] or tied
            if len(tied) > 1 and tied[0] in ",;" and not (tied == [",", "|"] and ".csv" in self.source.lower()):
                raise InputError(f"the separator could be {listed(tied)}; say which with --separator", self.source)
            return next(sample for sample in ranked if sample.separator == tied[0])
        by_name = "\t" if ".tsv" in self.source.lower() else "::" if ".dat" in self.source.lower() else ","
        return Sample(self.head, ";" if by_name == reading.decimal else by_name, self.request)

    def _merit(self, sample: Sample) -> tuple[int, bool, float]:
        columns = self.reading.columns or ()
        sizes = (len(columns), len(self._without_optional(columns)))
        fits = any(sample.usual_width() == size or self._trails(sample, 0, size) for size in sizes if size)
        return 0 if columns else sample.best_row(self.known)[0], fits, sample.agreement()

    def _is_single_column(self, sample: Sample) -> bool:
        if self.reading.columns:
            return len(self.reading.columns) == 1 and not self._trails(sample, 0, 1)
        found, row = sample.best_row(self.known)
        return found > 0 and sample.widths[row] == 1

    def _without_optional(self, columns: Sequence[str]) -> list[str]:
        optional = set(map(loose, self.request.optional))
        return [name for name in columns if loose(name) not in optional]

    @staticmethod
    def _trails(sample: Sample, first: int, size: int) -> bool:
        """Whether rows usually have more than `size` fields, and none has a value in those."""
        return sample.usual_width(first) > size and not any(
            _filled(row[size:]) for row in sample.rows(_VOTING_ROWS)[first:]
        )

    def layout(self) -> Layout:
        sample, reading = self.sample, self.reading
        if not len(sample.lines):
            if sample.fault:
                raise InputError(sample.fault[1], self.source, self.first_line + sample.fault[0])
            return Layout(Dialect(sample.separator, reading), [], 0, "")
        if len(sample.rows(1)[0]) > MAX_COLUMNS or sample.usual_width() > MAX_COLUMNS:
            raise self.error(0, f"there are more than {MAX_COLUMNS:,} columns, which is the limit")
        row, names = self._given_names() if reading.columns else self._header_names()
        first = 0 if row is None else row + 1
        width = sample.usual_width(first) if self._trails(sample, first, len(names)) else len(names)
        notes = [f"separator {quoted(sample.separator)}", "no header" if row is None else "a header"]
        notes += [f"{counted(row, 'title row')} skipped"] if row else []
        notes += ["a trailing separator"] if width > len(names) else []
        data_line, header = 0, b""
        if row is not None:
            line, cells = int(sample.lines[row]), sample.rows(first)[row]
            data_line = line + 1 + sum(len(re.findall(r"\r\n?|\n", cell)) for cell in cells)
            if any(map(_is_number, cells)):
                notes[1] = f"the header {listed(cells, 5)}"
            elif len(names) > 1 and not reading.header and data_line == line + 1:
                header = self.head[skip_lines(self.head, line) : skip_lines(self.head, data_line)].rstrip(b"\r\n")
        return Layout(Dialect(sample.separator, reading, len(names), width, header), names, data_line, ", ".join(notes))

    def _given_names(self) -> tuple[int | None, list[str]]:
        sample, columns = self.sample, self.reading.columns
        fewer = self._without_optional(columns)
        if self.reading.header:
            row = self._below_titles(sure=True)
            size = len(self._named_cells(row))
            if size not in (len(columns), len(fewer)):
                raise self.error(
                    row,
                    f"the header has {counted(size, 'field')}, but --columns names {len(columns)}: {listed(columns)}",
                )
            return row, list(columns) if size == len(columns) else fewer
        found, row = sample.best_row(self.known)
        cells = self._named_cells(row)
        if found and set(map(loose, cells)) in (self.known, set(map(loose, fewer))):
            return row, cells
        # A label-less file with a trailing separator has as many fields as a labelled one.
        width = sample.usual_width()
        unlabelled = width == len(fewer) or (
            width == len(columns)
            and loose(columns[-1]) not in map(loose, fewer)
            and self._trails(sample, 0, len(fewer))
        )
        return None, fewer if unlabelled else list(columns)

    def _named_cells(self, row: int) -> list[str]:
        """A header's cells, without the empty ones at its end that have nothing below them."""
        rows = self.sample.rows(_VOTING_ROWS)
        cells = [clean_text(cell) for cell in rows[row]]
        while (
            len(cells) > 1
            and not cells[-1]
            and not any(_filled(r[len(cells) - 1 : len(cells)]) for r in rows[row + 1 :])
        ):
            cells.pop()
        return cells

    def _header_names(self) -> tuple[int, list[str]]:
        found, row = self.sample.best_row(self.known)
        row = row if found else self._below_titles(sure=self.reading.header)
        cells = self._named_cells(row)
        if not found and not self.reading.header and self._recurs(row, cells):
            cause = f"the first row, {listed(cells, 8)}, has values that also occur below it, so it may be data"
            raise self.error(row, f"{cause}; name the columns with --columns, or pass --header if it is a header")
        return row, [cell or f"unnamed_{position}" for position, cell in enumerate(cells, 1)]

    def _below_titles(self, sure: bool) -> int:
        """The header's row, where no column name shows it."""
        sample = self.sample
        rows = sample.rows(_VOTING_ROWS)
        width = sample.usual_width()
        if self.reading.skip_rows is not None:
            return 0
        filled = max((len(_filled(row)) for row in rows if len(row) == width), default=0)
        titles = 0
        for row in rows[: min(MAX_TITLE_ROWS, len(rows) - 1)]:
            own = len(_filled(row))
            if not ((own == 1 < filled and row[0].strip()) or (len(row) < width - 1 and own < filled - 1)):
                break
            titles += 1
        if not titles:
            return 0
        header = [cell.strip() for cell in rows[titles]]
        set_apart = sample.lines[titles] > sample.lines[titles - 1] + 1 or (len(rows[0]) == width > 2)
        if not any(map(_is_number, header)) and (sure or set_apart or self._word_above_numbers(titles, header)):
            return titles
        skip = self.first_line - 1 + int(sample.lines[titles])
        cause = f"this line has {counted(len(_filled(rows[0])), 'value')} and the rows below have {filled}"
        raise self.error(0, f"{cause}; pass --skip-rows {skip} if it is a title, or --separator if it is the header")

    def _word_above_numbers(self, row: int, cells: list[str]) -> bool:
        below = self.sample.rows(_VOTING_ROWS)[row + 1 :]
        columns = (_filled([other[at] for other in below if at < len(other)]) for at in range(len(cells)))
        return any(
            re.search(r"[^\W\d]", cell) and not _is_number(cell) and column and all(map(_is_number, column))
            for cell, column in zip(cells, columns, strict=True)
        )

    def _recurs(self, row: int, cells: list[str]) -> bool:
        if cells == [str(number) for number in range(len(cells))]:  # what pandas writes for unnamed columns
            return False
        below = self.sample.rows(len(self.sample.lines))[row + 1 :]
        again = any(cell and cell == other.strip() for data in below for cell, other in zip(cells, data, strict=False))
        return again and not self._word_above_numbers(row, cells)


def skip_lines(data: bytes, count: int) -> int:
    """The position after that many lines, or the end."""
    position = 0
    for line_end, _ in zip(re.finditer(rb"\r\n?|\n|\Z", data), range(count), strict=False):
        position = line_end.end()
    return position
