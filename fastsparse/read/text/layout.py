"""Recognises the separator and the header from the top of a file. What is ambiguous is refused, not guessed.

docs/reading.md states these rules.
"""

import re
from typing import NamedTuple

import numpy as np

from ...columns.names import loose
from ...core.cleaning import clean_text
from ...errors import Advice, CellError, InputError, Place, SpecError, counted, listed, quoted
from ...spec.checks import MAX_COLUMNS
from ..input import Misfit, ReadRequest, is_reordered
from . import spaces
from .dialect import SPACES, Dialect, line_at, marks_of, with_comment_advice
from .dropped import digests
from .mismatch import mismatch_advice
from .sample import MAX_TITLE_ROWS, Sample, filled, is_number

SEPARATORS = ("\t", "::", ",", ";", "|")
_WIDEST_EDGE = 3  # `0 1` and `0 1 2` start many an edge list, as well as pandas' tables without names
_HEADER_OR_DATA = Advice("pass {header} if it is a header, or {no_header} if it is data")


class Layout(NamedTuple):
    dialect: Dialect
    names: list[str]
    data_line: int  # how many lines of the sample come before the data
    description: str
    reordered: bool = False
    has_header: bool = False
    dropped: frozenset[int] = frozenset()  # digests of a header that --columns renames


class Recogniser:
    header_recurs = reordered = False
    dropped: frozenset[int] = frozenset()

    def __init__(self, head: bytes, source: str, first_line: int, request: ReadRequest) -> None:
        self.head = head
        self.source = source
        self.first_line = first_line
        self.reading = request.reading
        self.request = request
        self.columns = list(self.reading.columns or ())
        optional = set(map(loose, request.optional))
        self.unlabelled = [name for name in self.columns if loose(name) not in optional]
        # The names that show a header. A number would as well be found in data.
        self.known = set(map(loose, self.columns or (name for name in request.expected if not is_number(name))))
        if self.columns and self.reading.header:
            self.known = set()  # the header's own names are not ours

    def layout(self, separator: str | None) -> Layout:
        self.sample = sample = self._choose_sample(separator)
        if not len(sample.lines):
            if sample.fault:
                raise sample.fault.error(self.source, self.first_line)
            return Layout(Dialect(sample.separator, self.reading), [], 0, "")
        if len(sample.rows()[-1]) > MAX_COLUMNS:
            raise self._error(-1, f"there are more than {MAX_COLUMNS:,} columns, which is the limit")
        row, names = self._given_names() if self.columns else self._header_names()
        first_data = 0 if row is None else row + 1
        width = sample.width(first_data) if sample.trails(len(names), first_data) else len(names)
        notes = [f"separator {quoted(sample.separator)}", "no header"]
        data_line = 0
        header: list[str] = []  # the names to look out for, in case the header comes again
        if row is not None:
            cells = sample.rows()[row]
            data_line = sample.end_line(row)
            has_numbers = any(map(is_number, cells))  # so it could pass for data, and data for it
            notes[1] = f"the header {listed(cells, 5)}" if has_numbers or self.header_recurs else "a header"
            if len(names) > 1 and not has_numbers and self._watches_for_header() and data_line == sample.lines[row] + 1:
                header = cells[: len(names)]
        notes += [f"{counted(row, 'title row')} skipped"] if row else []
        notes += ["a trailing separator"] if width > len(names) else []
        dialect = Dialect(sample.separator, self.reading, len(names), width, header)
        if (data := sample.rows()[first_data:]) and all(len(cells) != width for cells in data):
            lines_above = None if row is None else self.first_line - 1 + data_line
            others = (Sample(self.head, each, self.reading) for each in (*self._usable_separators(), SPACES))
            dialect.ragged_advice = mismatch_advice(sample, first_data, names, lines_above, others)
        return Layout(dialect, names, data_line, ", ".join(notes), self.reordered, row is not None, self.dropped)

    def _watches_for_header(self) -> bool:
        """--header takes a later line that equals the header as data, unless such lines are to be dropped."""
        return not self.reading.header or self.reading.bad_rows == "skip"

    def _error(self, row: int, cause: str, advice: Advice | None = None) -> InputError:
        number = int(self.sample.lines[row])
        advice = with_comment_advice(advice, line_at(np.frombuffer(self.head, np.uint8), number))
        return Place(self.source, self.first_line + number).error(cause, advice)

    def _skip_to(self, row: int) -> Advice:
        return Advice("{skip_rows} {0}", self.first_line - 1 + self.sample.lines[row])

    # The separator

    def _usable_separators(self) -> list[str]:
        return [each for each in SEPARATORS if marks_of(self.reading).isdisjoint(each)]

    def _choose_sample(self, given: str | None) -> Sample:
        reading = self.reading
        if given and given != SPACES and marks_of(reading).intersection(given):
            raise SpecError("--separator must not contain the --quote or --escape character")
        if given:
            return Sample(self.head, given, reading)
        usable = self._usable_separators()
        samples = {}
        for separator in (each for each in usable if each.encode() in self.head):
            samples[separator] = sample = Sample(self.head, separator, reading)
            if len(self.known) > 1 and sample.find_names(self.known)[0] == len(self.known):
                return sample
        merits = {separator: self._merit(sample) for separator, sample in samples.items() if self._splits(sample)}
        is_settled = any(found for found, _ in merits.values())
        if (
            not is_settled
            and b" " in self.head
            and self._is_spaced(spaced := Sample(self.head, SPACES, reading), bool(merits))
        ):
            return spaced
        if merits:
            return samples[self._break_tie([each for each in merits if merits[each] == max(merits.values())])]
        # One column. In a .csv a comma still parts fields, so a stray one is reported.
        usual = "\t" if self._is_named("tsv") else "::" if self._is_named("dat") else ","
        return Sample(
            self.head, next(each for each in (usual, *usable) if each in usable and each != reading.decimal), reading
        )

    def _is_spaced(self, spaced: Sample, has_rivals: bool) -> bool:
        """`has_rivals` says that another separator splits the rows, though not into the columns asked for."""
        if self.columns:
            is_even = not has_rivals or spaced.agreement() == 1
            return is_even and spaces.gives_widths(spaced, {len(self.columns), len(self.unlabelled)})
        found, row = spaced.find_names(self.known)
        if found and len(spaced.rows()[row]) > 1:
            is_one_name = loose(" ".join(spaced.rows()[row])) in self.known
            return not is_one_name and (not has_rivals or found == len(self.known) > 1)
        return not has_rivals and (spaces.is_table_of_numbers(spaced) or spaces.starts_with_quoted_names(self.head))

    def _is_named(self, suffix: str) -> bool:
        return re.search(rf"\.{suffix}(\.\w+)?$", self.source, re.IGNORECASE) is not None

    def _splits(self, sample: Sample) -> bool:
        """Whether the table has several fields under this separator."""
        if len(self.columns) == 1:
            return sample.trails(1)
        if not sample.rows():
            return sample.fault is not None  # a field of the first row has broken quoting, which must be reported
        found, row = sample.find_names(self.known)
        if (found or self.reading.header) and not self.columns and len(sample.rows()[row]) == 1:
            return sample.trails(1, row + 1)
        return sample.agreement() > 0

    def _merit(self, sample: Sample) -> tuple[int, float]:
        """First how well it gives the columns asked for, then how evenly it splits."""
        if not self.columns:
            return sample.find_names(self.known)[0], sample.agreement()
        sizes = len(self.columns), len(self.unlabelled)
        return any(sample.width() == size or sample.trails(size) for size in sizes), sample.agreement()

    def _break_tie(self, tied: list[str]) -> str:
        """Values often hold `,` `;` or `|`, seldom `::`, and hardly ever a tab."""
        tied = [each for each in tied if each != self.reading.decimal] or tied
        if self._is_named("csv"):
            tied = [each for each in tied if each not in ("::", "|")] or tied
        if len(tied) > 1 and tied[0] not in ("\t", "::"):
            raise InputError(
                f"the separator could be {listed(tied)}", self.source, advice=Advice("say which with {separator}")
            )
        return tied[0]

    # The header

    def _header_names(self) -> tuple[int, list[str]]:
        sample = self.sample
        found, row = sample.find_names(self.known)
        if found:
            self._refuse_data_above(row)
        elif not self.reading.header:
            row = self._row_below_titles()
        cells = self._cells(row)
        self.header_recurs = not (found or self.reading.header) and sample.recurs(row, apart_from_copies=True)
        if not (found or self.reading.header) and (doubt := self._mark_of_data(row)):
            cause = f"the first row, {listed(cells, 8)}, {doubt}, so it may be data"
            raise self._error(row, cause, Advice("name the columns with {columns}, or pass {header} if it is a header"))
        return row, [cell or f"unnamed_{position}" for position, cell in enumerate(cells, 1)]

    def _mark_of_data(self, row: int) -> str | None:
        """For a row in which no name is known."""
        sample = self.sample
        cells = filled(sample.rows()[row])
        is_among_numbers = sample.has_only_numbers(row)
        if sample.counts_up(row) and (len(cells) > _WIDEST_EDGE or not is_among_numbers):
            return None
        if self.header_recurs and not sample.counts_up(row) and not sample.has_word_above_numbers(row):
            return "has values that also occur below it"
        is_named = not set(self.request.expected).isdisjoint(map(str.strip, cells))
        is_named &= self.request.inherited is not None or not sample.counts_up(row)  # `0,1` may mean positions
        return "is all numbers, as the rows below it are" if is_among_numbers and not is_named else None

    def _cells(self, row: int) -> list[str]:
        """A header's cells, without the empty ones at its end that have nothing below them."""
        try:
            cells = [clean_text(cell) for cell in self.sample.rows()[row]]
        except CellError as error:
            raise self._error(row, f"a cell cannot be read: {error.cause}", error.advice) from None
        if cells[-1]:
            return cells
        used = (at for other in self.sample.rows()[row:] for at, cell in enumerate(other[: len(cells)]) if cell.strip())
        return cells[: max(used, default=0) + 1]

    def _refuse_data_above(self, header: int) -> None:
        """Sorting or joining files puts a header among the data, and the rows above it are no titles."""
        width = len(self._cells(header))
        for row in reversed(range(header)):
            if self.sample.follows_gap(row + 1):
                return
            cells = self.sample.rows()[row]
            if len(cells) >= width and 2 * len(filled(cells)) > width and not cells[0].startswith("#"):
                advice = Advice("move it to the top, or pass {0} to drop them", self._skip_to(header))
                raise self._error(header, "the header is here, but the lines above it look like data", advice)

    def _row_below_titles(self) -> int:
        """The header's row, where no column name shows it. Titles are sparser than the table."""
        sample = self.sample
        rows = self.sample.rows()
        width = self.sample.width()
        if self.reading.skip_rows is not None:
            return 0
        full = max(len(filled(cells)) for cells in rows if len(cells) == width)

        def is_sparse(cells: list[str]) -> bool:
            count = len(filled(cells))
            return count < full - 1 or (count == 1 < full and bool(cells[0].strip()))  # `,a` heads a pandas index

        row = next(at for at, cells in enumerate(rows) if at == MAX_TITLE_ROWS or not is_sparse(cells))
        if row == 0:
            return 0
        is_padded_title = len(rows[0]) == width > 2 and len(filled(rows[0])) == 1  # as a spreadsheet writes one
        is_marked = sample.follows_gap(row) or is_padded_title or sample.has_word_above_numbers(row)
        if is_marked and not any(map(is_number, rows[row])):
            return row
        if len(rows[0]) == width and not sample.has_word_above_numbers(row) and sample.has_word_above_numbers(0):
            return 0  # a header that leaves some columns unnamed
        cause = f"this line has {counted(len(filled(rows[0])), 'value')} and the rows below have {full}"
        advice = Advice("pass {0} if it is a title, or else {header} and perhaps {separator}", self._skip_to(row))
        raise self._error(0, cause, advice)

    # --columns

    def _given_names(self) -> tuple[int | None, list[str]]:
        if self.reading.header:
            return self._renamed_header()
        found, row = self.sample.find_names(set() if self.reading.no_header else self.known)
        cells = self._cells(row)
        if found and self._holds_the_names(cells):
            self._refuse_data_above(row)
            return row, cells
        names = self.unlabelled if self._lacks_label() else self.columns
        if self.reading.skip_rows is not None or self.reading.no_header:
            return None, names
        if row == 0 and found > max(1, len(self.known) / 2) and not self.sample.recurs(0):
            lacking = [name for name in self.columns if loose(name) not in set(map(loose, cells))]
            cause = f"the first row holds only some of the names: it lacks {listed(lacking, 8)}"
            if set(lacking).isdisjoint(self.unlabelled):
                template = "pass {header} if it is a header, and also {ignore} {0} if no column is the label"
                raise self._error(0, cause, Advice(template, quoted(lacking[0])))
            raise self._error(0, cause, _HEADER_OR_DATA)
        top = self.sample.rows()[0]
        if len(top) >= len(names) and not any(map(is_number, top)) and self.sample.has_word_above_numbers(0):
            cause = f"the first row, {listed(top, 8)}, has a word above a column of numbers, as a header has"
            raise self._error(0, cause, _HEADER_OR_DATA)
        if len(self.sample.rows()[0]) == 1 < len(names) == self.sample.width() and self.reading.bad_rows == "error":
            cause = f"1 field where {len(names):,} are expected"
            raise self._error(
                0, cause, Advice("pass {0} if it is a title, or else {bad_rows} skip or pad", self._skip_to(1))
            )
        return None, names

    def _holds_the_names(self, cells: list[str]) -> bool:
        """A header may have more columns than --columns names, but one name among others may be a value."""
        own = set(map(loose, cells))
        return own in (self.known, set(map(loose, self.unlabelled))) or (own >= self.known and len(self.known) > 1)

    def _renamed_header(self) -> tuple[int, list[str]]:
        row = self._row_below_titles() if len(filled(self.sample.rows()[0])) < len(self.unlabelled) - 1 else 0
        sample = self.sample
        cells = self._cells(row)
        numbers = sum(map(is_number, cells))
        if 1 < numbers < len(filled(cells)) and len(sample.lines) > row + 1 and not sample.has_word_above_numbers(row):
            advice = Advice(
                "add a header, or give {columns} without {header}, and {skip_rows} 1 if it is one after all"
            )
            raise self._error(row, f"a header is expected, but {listed(cells, 8)} looks like data", advice)
        names = self.request.rename(cells)
        if isinstance(names, Misfit) and isinstance(padded := self.request.rename(sample.rows()[row]), list):
            names = padded  # its last columns have neither a name nor, so far, a value
        if isinstance(names, Misfit):
            raise self._error(row, *names)
        inherited = self.request.inherited
        if inherited and inherited.header and inherited.may_be_data(sample, row, self.columns):
            cause = f"the training file had a header, but {listed(cells, 8)} may be data"
            raise self._error(row, cause, Advice("pass {header} if it is a header, or {columns} alone if it is data"))
        self.dropped = digests(cells)
        self.reordered = is_reordered(cells, names)
        return row, [name or f"unnamed_{position}" for position, name in enumerate(names, 1)]

    def _lacks_label(self) -> bool:
        sample = self.sample
        size = len(self.unlabelled)
        if size == len(self.columns):
            return False
        if self.columns[-1] not in self.unlabelled and sample.trails(size):
            return True
        if sample.trails(size) and sample.width() == size + 1 and not self.reading.by_position:
            cause = "every row ends in an empty field, so the rows may lack the label and have a trailing separator"
            raise self._error(
                0, cause, Advice("if so, give {columns} without the label, and otherwise pass {by_position}")
            )
        if sample.width() == size and self.reading.bad_rows == "pad" and not sample.is_empty_from(size):
            cause = "most rows are one field short, so they may lack the label or need padding"
            raise self._error(
                0, cause, Advice("give the file a header, or pass {bad_rows} skip if they lack the label")
            )
        return sample.width() == size


def skip_lines(data: bytes, count: int) -> int:
    """The position after that many lines, or the end."""
    position = 0
    for _, line_end in zip(range(count), re.finditer(rb"\r\n?|\n|\Z", data), strict=False):
        position = line_end.end()
    return position
