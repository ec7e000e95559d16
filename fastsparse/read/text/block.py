"""Parses one block of whole rows: a plain one with the vector splitter, any other with pyarrow."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, overload

import numpy as np

from ...core.cells import Cells, Texts
from ...core.dictionary import Dictionaries
from ...core.lazy import lazy
from ...core.scratch import Scratch
from ...errors import Advice, InputError, Place, printable
from ...kernels import lines, split, table, tidy
from ...kernels.fields import CR
from ...kernels.runtime.descriptors import Descriptor
from ...scan.batch import Batch, ReadBatch
from ...spec import Section
from .dialect import Dialect

if TYPE_CHECKING:
    import pyarrow.csv

_BOUNDS = Scratch()


class TextBlock(NamedTuple):
    buffer: np.ndarray  # one byte that is a line end, then the rows
    first_line: int
    line_count: int
    flags: int  # from `kernels.lines`
    on_bare: int  # what `kernels.tidy` does with a line of bare separators
    nbytes: int  # of the file, for the progress bar

    @property
    def text(self) -> np.ndarray:
        return self.buffer[1:]

    @property
    def lines(self) -> range:
        return range(self.first_line, self.first_line + self.line_count)


class SplitFields(Sequence[Cells]):
    """Some columns of a split block, whose cells stay where they are. Field i of the block ends at `bounds[i + 1]`."""

    def __init__(self, text: np.ndarray, bounds: np.ndarray, dialect: Dialect, positions: Sequence[int]) -> None:
        self.text = text
        self.bounds = bounds
        self._dialect = dialect
        self._positions = positions

    def __len__(self) -> int:
        return len(self._positions)

    @overload
    def __getitem__(self, column: int) -> Texts: ...
    @overload
    def __getitem__(self, column: slice) -> "SplitFields": ...
    def __getitem__(self, column: int | slice) -> "Texts | SplitFields":
        if isinstance(column, slice):
            return SplitFields(self.text, self.bounds, self._dialect, self._positions[column])
        position = self._positions[column]
        width = self._dialect.width
        gap = len(self._dialect.separator_bytes) if position else 1
        return Texts(self.text, self.bounds[:-1][position::width], self.bounds[1:][position::width], gap)


class SplitBatch(Batch):
    """It describes all its columns to the kernel at once, since a wide file has thousands."""

    def __init__(self, source: str, fields: SplitFields, lines: range, template: np.ndarray) -> None:
        super().__init__(source, fields, lines)
        self._fields = fields
        self._template = template

    def typed_columns(self) -> Sequence[Cells]:
        return ()

    def encode(self, dictionaries: Dictionaries, columns: np.ndarray, codes: np.ndarray) -> None:
        template = self._template[columns]
        described = Descriptor.of_numbers(template)
        described[:, table.DATA_SIZE] = len(self._fields.text)
        described.point(slice(None), table.DATA, self._fields.text)
        described.point(slice(None), table.STARTS, self._fields.bounds, template[:, table.STARTS])
        described.point(slice(None), table.ENDS, self._fields.bounds, template[:, table.ENDS])
        dictionaries.encode(described, codes)


class Parser:
    """Takes the fields at `positions` from the blocks of one file."""

    def __init__(self, source: str, dialect: Dialect, reading: Section, positions: Sequence[int]) -> None:
        self._source = source
        self._dialect = dialect
        self._reading = reading
        self._positions = positions

    @lazy
    def _template(self) -> np.ndarray:
        """`Texts.fields` for every column of a split block, with offsets into its bounds in place of addresses."""
        gap = len(self._dialect.separator_bytes)
        width = self._dialect.width
        rows = [
            (0, 0, 8 * at, 8 * at + 8, width, gap if at else 1, number) for number, at in enumerate(self._positions)
        ]
        return np.array(rows, np.int64)

    def parse(self, block: TextBlock) -> list[ReadBatch]:
        """Tries the quickest way first."""
        fault = None
        if block.flags & lines.NOT_ASCII:
            block, fault = self._valid_part(block)
        read = self._split(block) or self._parse_as_is(block) or self._parse_tidied(block)
        return [read._replace(nbytes=block.nbytes, fault=read.fault or fault)]

    def _valid_part(self, block: TextBlock) -> tuple[TextBlock, InputError | None]:
        """The rows before any byte that is not UTF-8, and the error for that byte."""
        from ...core.arrow import first_invalid_utf8

        text = block.text
        bad = first_invalid_utf8(text)
        if bad is None:
            return block, None
        line = block.first_line + len(text[: bad + 1].tobytes().splitlines()) - 1
        fault = encoding_error(text.tobytes(), bad, self._reading, Place(self._source, line))
        flags = np.zeros(1, np.int64)
        end = self._dialect.cut(text[: bad + 1], flags)
        line_count = self._dialect.survey(text[:end], flags)
        return block._replace(buffer=block.buffer[: end + 1], line_count=line_count, flags=lines.UNTIDY), fault

    def _split(self, block: TextBlock) -> ReadBatch | None:
        dialect = self._dialect
        text = block.text
        field_count = block.line_count * dialect.width
        if block.flags & ~lines.NOT_ASCII or self._reading.reader == "pyarrow" or field_count > len(text):
            return None
        bounds = _BOUNDS.get(field_count + 80, np.int64)
        if not split.split(text, dialect.separator_bytes, dialect.width, block.line_count, bounds):
            return None
        bounds = bounds[: field_count + 1]
        after_names = SplitFields(text, bounds, dialect, range(dialect.names, dialect.width))
        for cells in (after_names[at] for at in range(len(after_names))):
            if (cells.lengths() > (text[cells.ends - 1] == CR)).any():
                return None  # they must be empty, and tidying will say so
        fields = SplitFields(text, bounds, dialect, self._positions)
        return ReadBatch(SplitBatch(self._source, fields, block.lines, self._template))

    def _parse_as_is(self, block: TextBlock) -> ReadBatch | None:
        dialect = self._dialect
        has_quotes = bool(block.flags & lines.QUOTED)
        if block.flags & lines.UNTIDY or len(dialect.separator_bytes) > 1 or dialect.width > dialect.names:
            return None
        if dialect.escape >= 0 and has_quotes:
            return None  # `cut` does not report escapes inside quotes
        from pyarrow import ArrowInvalid

        try:
            rows, columns = self._read(block.buffer, dialect.separator, has_quotes and chr(dialect.quote))
        except ArrowInvalid:
            return None  # a ragged row, which tidying will place
        if rows == block.line_count:
            return ReadBatch(Batch(self._source, columns, block.lines))
        tidied = dialect.tidy(block.text, block.line_count, block.on_bare)  # for the rows' lines
        if tidied.fault:
            return None
        return ReadBatch(Batch(self._source, columns, block.first_line + tidied.lines), skipped=tidied.skipped)

    def _parse_tidied(self, block: TextBlock) -> ReadBatch:
        tidied = self._dialect.tidy(block.text, block.line_count, block.on_bare)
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


def encoding_error(data: bytes, position: int, reading: Section, place: Place) -> InputError:
    if reading.encoding != "utf-8":
        return place.error(f"the text is not {reading.encoding}", Advice("name the right one with {encoding}"))
    near = data[max(position - 20, 0) : position].splitlines(keepends=True)[-1:]
    before = near[0].decode(errors="ignore") if near and not near[0].endswith((b"\n", b"\r")) else ""
    where = f"after '{printable(before)}'" if before else "at the start of the line"
    advice = Advice("name the file's encoding, such as {encoding} latin-1, cp1252 or utf-16")
    return place.error(f"the byte 0x{data[position]:02x} {where} is not UTF-8", advice)
