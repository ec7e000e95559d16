"""Parses one block of whole rows: a regular one from the vector splitter's bounds, any other with pyarrow."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, overload

import numpy as np

from ...core.cells import Cells, Texts
from ...core.dictionary import Dictionaries
from ...core.lazy import lazy
from ...core.scratch import Scratch
from ...errors import Advice, InputError, Place, printable
from ...kernels import lines, split, table, tidy
from ...kernels.fields import LF
from ...kernels.runtime.descriptors import Descriptor
from ...scan.batch import Batch, Lines, ReadBatch
from ...spec import Section
from .dialect import MULTILINE_ROW, Dialect, WholeRows, line_at, with_comment_advice

if TYPE_CHECKING:
    import pyarrow.csv

_STARTS = Scratch()
_TAKEN_STARTS = Scratch()
_TAKEN_ENDS = Scratch()


class TextBlock(NamedTuple):
    buffer: np.ndarray  # one byte that is a line end, then the rows, then perhaps more
    rows: WholeRows
    first_line: int
    on_bare: int  # what `kernels.tidy` does with a line of bare separators
    nbytes: int  # of the file, for the progress bar

    @property
    def text(self) -> np.ndarray:
        return self.buffer[1 : 1 + self.rows.end]

    @property
    def lines(self) -> range:
        return range(self.first_line, self.first_line + self.rows.line_count)

    def explained(self, error: InputError) -> InputError:
        """An error in a cell, with the advice that its whole line suggests."""
        if error.line is None or error.line not in self.lines:
            return error
        line = line_at(self.text, error.line - self.first_line)
        return error.place.error(error.cause, with_comment_advice(error.advice, line))


class SplitFields(Sequence[Cells]):
    """Some columns of a split block, whose cells stay where they are.

    Field i of the block ends at `ends[i]`. It starts at `starts[i]` plus the gap of its column.
    """

    def __init__(self, text: np.ndarray, starts: np.ndarray, ends: np.ndarray, width: int, columns: np.ndarray) -> None:
        self.text = text
        self.starts = starts
        self.ends = ends
        self.width = width
        self.columns = columns  # the position and the gap of each

    def __len__(self) -> int:
        return len(self.columns)

    @overload
    def __getitem__(self, column: int) -> Texts: ...
    @overload
    def __getitem__(self, column: slice) -> "SplitFields": ...
    def __getitem__(self, column: int | slice) -> "Texts | SplitFields":
        if isinstance(column, slice):
            return SplitFields(self.text, self.starts, self.ends, self.width, self.columns[column])
        position, gap = self.columns[column].tolist()
        return Texts(self.text, self.starts[position :: self.width], self.ends[position :: self.width], gap)

    def taken(self, rows: np.ndarray) -> "SplitFields":
        """Those rows, with their bounds in this thread's scratch."""

        def of(bounds: np.ndarray, scratch: Scratch) -> np.ndarray:
            out = scratch.get(len(rows) * self.width, np.int64)
            bounds.reshape(-1, self.width).take(rows, axis=0, out=out.reshape(-1, self.width), mode="clip")
            return out

        starts = of(self.starts, _TAKEN_STARTS)
        return SplitFields(self.text, starts, of(self.ends, _TAKEN_ENDS), self.width, self.columns)

    def described(self, chosen: np.ndarray, tables: np.ndarray) -> Descriptor:
        """`Texts.fields` for many columns at once, since a wide file has thousands."""
        positions, gaps = self.columns[chosen].T
        fields = np.empty((len(chosen), table.COLUMN_FIELDS), np.int64)
        fields[:, table.DATA_SIZE] = len(self.text)
        fields[:, table.STRIDE] = self.width
        fields[:, table.GAP] = gaps
        fields[:, table.TABLE] = tables
        described = Descriptor.of_numbers(fields)
        offsets = positions * self.ends.itemsize
        described.point(slice(None), table.DATA, self.text)
        described.point(slice(None), table.STARTS, self.starts, offsets)
        described.point(slice(None), table.ENDS, self.ends, offsets)
        return described


class SplitBatch(Batch):
    def __init__(self, source: str, fields: SplitFields, lines: Lines) -> None:
        super().__init__(source, fields, lines)
        self._fields = fields

    def typed_columns(self) -> Sequence[Cells]:
        return ()

    def taken(self, rows: np.ndarray, columns: int) -> Batch:
        return SplitBatch(self.source, self._fields[:columns].taken(rows), self.lines_of(rows))

    def encode(self, dictionaries: Dictionaries, columns: np.ndarray, tables: np.ndarray, codes: np.ndarray) -> None:
        dictionaries.encode(self._fields.described(columns, tables), codes)


class Parser:
    """Takes the fields at `positions` from the blocks of one file."""

    def __init__(self, source: str, dialect: Dialect, reading: Section, positions: Sequence[int]) -> None:
        self._source = source
        self._dialect = dialect
        self._reading = reading
        self._positions = positions

    @lazy
    def _after_separators(self) -> np.ndarray:
        """`SplitFields.columns` where `starts` has the end of the field before."""
        gap = len(self._dialect.separator_bytes)
        return np.array([(position, gap if position else 1) for position in self._positions], np.int64)

    def parse(self, block: TextBlock) -> ReadBatch:
        """Tries the quickest way first."""
        fault = None
        if block.rows.flags & lines.NOT_ASCII:
            block, fault = valid_part(block, self._source, self._dialect, self._reading)
        read = self._split(block) or self._parse_as_is(block) or self._parse_tidied(block)
        return read._replace(nbytes=block.nbytes, fault=read.fault or fault, explain=block.explained)

    def _split(self, block: TextBlock) -> ReadBatch | None:
        flags = block.rows.flags
        bounds = block.rows.bounds
        if bounds is None:
            return None
        width = self._dialect.width
        text = block.buffer[1:]
        row_lines: Lines = block.lines
        skipped = None
        if flags & lines.MULTILINE:
            lines_before = np.flatnonzero(block.text == LF).searchsorted(bounds[::width], "right")
            row_lines = block.first_line + lines_before[:-1]
            skipped = +Counter({MULTILINE_ROW: int(np.count_nonzero(np.diff(lines_before) > 1))})
        if flags & lines.QUOTED:
            starts = _STARTS.get(len(bounds) - 1, np.int64)
            split.unquote(text, self._dialect.quote, bool(flags & lines.DOUBLED_QUOTES), bounds, starts)
            fields = SplitFields(text, starts, bounds[1:], width, self._after_separators * (1, 0))
        else:
            fields = SplitFields(text, bounds[:-1], bounds[1:], width, self._after_separators)
        return ReadBatch(SplitBatch(self._source, fields, row_lines), skipped=skipped)

    def _parse_as_is(self, block: TextBlock) -> ReadBatch | None:
        dialect = self._dialect
        has_quotes = bool(block.rows.flags & lines.QUOTED)
        if block.rows.flags & lines.UNTIDY or len(dialect.separator_bytes) > 1 or dialect.width > dialect.names:
            return None
        if dialect.in_runs:
            return None
        if dialect.inner_escape >= 0 and has_quotes:
            return None  # `cut` does not report escapes inside quotes
        from pyarrow import ArrowInvalid

        try:
            with_line_end = block.buffer[: 1 + block.rows.end]
            rows, columns = self._read(with_line_end, dialect.separator, has_quotes and chr(dialect.quote))
        except ArrowInvalid:
            return None  # a ragged row, which tidying will place
        if rows == block.rows.line_count:
            return ReadBatch(Batch(self._source, columns, block.lines))
        tidied = dialect.tidy(block.text, block.rows.line_count, block.on_bare)  # for the rows' lines
        if tidied.fault:
            return None
        return ReadBatch(Batch(self._source, columns, block.first_line + tidied.lines), skipped=tidied.skipped)

    def _parse_tidied(self, block: TextBlock) -> ReadBatch:
        tidied = self._dialect.tidy(block.text, block.rows.line_count, block.on_bare)
        columns = self._read(tidied.text, chr(tidy.TIDY_SEPARATOR), '"')[1] if len(tidied.lines) else []
        fault = tidied.fault.error(self._source, block.first_line) if tidied.fault else None
        batch = Batch(self._source, columns, block.first_line + tidied.lines)
        return ReadBatch(batch, skipped=tidied.skipped, fault=fault)

    @lazy
    def _conversion(self) -> "pyarrow.csv.ConvertOptions":
        import pyarrow as pa
        from pyarrow import csv

        used = [str(position) for position in self._positions]
        return csv.ConvertOptions(
            include_columns=used, column_types=dict.fromkeys(used, pa.large_string()), check_utf8=False, null_values=[]
        )

    @lazy
    def _field_names(self) -> list[str]:
        return [str(position) for position in range(self._dialect.names)]

    def _read(self, text: np.ndarray, separator: str, quote: str | bool) -> tuple[int, list[Cells]]:
        """Whole rows as a single block: pyarrow's own cutting can damage a quoted line break."""
        import pyarrow as pa
        from pyarrow import csv

        from ...core.arrow import from_arrow, single_chunk

        parsed = csv.read_csv(
            pa.BufferReader(pa.py_buffer(text)),
            csv.ReadOptions(use_threads=False, block_size=len(text) + 1, column_names=self._field_names),
            csv.ParseOptions(delimiter=separator, quote_char=quote),
            self._conversion,
        )
        return parsed.num_rows, [from_arrow(single_chunk(column)) for column in parsed.columns]


def valid_part(
    block: TextBlock, source: str, dialect: Dialect, reading: Section
) -> tuple[TextBlock, InputError | None]:
    """The rows before any byte that is not UTF-8, and the error for that byte."""
    from ...core.arrow import first_invalid_utf8

    text = block.text
    bad = first_invalid_utf8(text)
    if bad is None:
        return block, None
    line = block.first_line + len(text[: bad + 1].tobytes().splitlines()) - 1
    fault = encoding_error(text.tobytes(), bad, reading, Place(source, line))
    end, _ = dialect.cut(text[: bad + 1])
    return block._replace(rows=dialect.surveyed(text[:end], lines.UNTIDY)), fault


def encoding_error(data: bytes, position: int, reading: Section, place: Place) -> InputError:
    if reading.encoding != "utf-8":
        return place.error(f"the text is not {reading.encoding}", Advice("name the right one with {encoding}"))
    near = data[max(position - 20, 0) : position].splitlines(keepends=True)[-1:]
    before = near[0].decode(errors="ignore") if near and not near[0].endswith((b"\n", b"\r")) else ""
    where = f"after '{printable(before)}'" if before else "at the start of the line"
    advice = Advice("name the file's encoding, such as {encoding} latin-1, cp1252 or utf-16")
    return place.error(f"the byte 0x{data[position]:02x} {where} is not UTF-8", advice)
