"""Parses one block of whole rows: a plain one with the vector splitter, any other with pyarrow."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..core.cells import Cells, Texts
from ..core.dictionary import Dictionaries
from ..core.parallel import lazy, scratch
from ..errors import InputError, printable
from ..kernels import lines, split, table
from ..kernels.native import address
from ..scan.batch import Batch
from ..spec import Section
from .dialect import Dialect


class Block(NamedTuple):
    buffer: np.ndarray  # one byte that is a line end, then the rows
    first_line: int
    line_count: int
    flags: int  # from `kernels.lines`
    on_bare: int  # what `kernels.lines.tidy` does with a line of bare separators
    size: int


class SplitBatch(Batch):
    """Cells that stay where they are in the block. Field i of it ends at `bounds[i + 1]`."""

    def __init__(self, parser: "Parser", block: Block, bounds: np.ndarray) -> None:
        super().__init__(
            parser.source, block.line_count, (), lambda: range(block.first_line, block.first_line + self.rows)
        )
        self._parser, self._data, self._bounds = parser, block.buffer[1:], bounds

    def field(self, position: int) -> Texts:
        width, gap = self._parser.dialect.width, len(self._parser.dialect.separator_bytes) if position else 1
        cells = self._bounds[position : position + self.rows * width + 1]
        return Texts(self._data, cells[::width][: self.rows], cells[1::width][: self.rows], gap)

    def cells(self, column: int) -> Cells:
        return self.field(self._parser.positions[column])

    def encode(self, dictionaries: Dictionaries, columns: np.ndarray, codes: np.ndarray) -> None:
        described = self._parser.described[columns]
        described[:, table.DATA], described[:, table.DATA_SIZE] = address(self._data), len(self._data)
        described[:, table.STARTS : table.ENDS + 1] += address(self._bounds)
        dictionaries.encode(described, self.rows, codes)


class Parser:
    def __init__(self, source: str, dialect: Dialect, reading: Section, positions: Sequence[int]) -> None:
        self.source, self.dialect, self.reading, self.positions = source, dialect, reading, positions

    @lazy
    def described(self) -> np.ndarray:
        """`Texts.describe` for every column of a split block, short of the block's addresses."""
        gap, width = len(self.dialect.separator_bytes), self.dialect.width
        rows = [(0, 0, 8 * at, 8 * at + 8, width, gap if at else 1, number) for number, at in enumerate(self.positions)]
        return np.array(rows, np.int64)

    def parse(self, block: Block) -> list[Batch]:
        fault = None
        if block.flags & lines.NOT_ASCII:
            block, fault = self._valid_part(block)
        batch = self._split(block) or self._parse_as_is(block) or self._parse_tidied(block)
        batch.fault, batch.size = batch.fault or fault, block.size
        return [batch]

    def _valid_part(self, block: Block) -> tuple[Block, InputError | None]:
        from ..core.arrow import first_invalid_utf8

        data, found = block.buffer[1:], np.zeros(1, np.int64)
        bad = first_invalid_utf8(data)
        if bad is None:
            return block, None
        line = block.first_line + len(data[: bad + 1].tobytes().splitlines()) - 1
        fault = InputError(encoding_error(data.tobytes(), bad, self.reading), self.source, line)
        end = self.dialect.cut(data[: bad + 1], found)
        count = self.dialect.survey(data[:end], found)
        return block._replace(buffer=block.buffer[: end + 1], line_count=count, flags=lines.UNTIDY), fault

    def _split(self, block: Block) -> Batch | None:
        dialect, data = self.dialect, block.buffer[1:]
        fields = block.line_count * dialect.width
        if block.flags & ~lines.NOT_ASCII or self.reading.reader == "pyarrow" or fields > len(data):
            return None
        bounds = scratch("bounds", fields + 80, np.int64)
        if not split.split(data, dialect.separator_bytes, dialect.width, block.line_count, bounds):
            return None
        batch = SplitBatch(self, block, bounds)
        for position in range(dialect.names, dialect.width):
            spare = batch.field(position)
            if (spare.lengths() > (data[spare.ends - 1] == lines.CR)).any():
                return None
        return batch

    def _parse_as_is(self, block: Block) -> Batch | None:
        dialect = self.dialect
        if block.flags & lines.UNTIDY or len(dialect.separator_bytes) > 1 or dialect.width > dialect.names:
            return None
        if dialect.escape >= 0 and block.flags & lines.QUOTED:
            return None  # `cut` does not report escapes inside quotes
        from pyarrow import ArrowInvalid

        try:
            rows, columns = self._read(
                block.buffer, dialect.separator, bool(block.flags & lines.QUOTED) and chr(dialect.quote)
            )
        except ArrowInvalid:
            return None  # a ragged row, which tidying will place
        if rows == block.line_count:
            return Batch(self.source, rows, columns, lambda: range(block.first_line, block.first_line + rows))
        tidied = dialect.tidy(block.buffer[1:], block.line_count, block.on_bare)  # for the rows' lines
        if tidied.fault:
            return None
        batch = Batch(self.source, rows, columns, lambda: block.first_line + tidied.lines)
        batch.skipped = tidied.skipped
        return batch

    def _parse_tidied(self, block: Block) -> Batch:
        tidied = self.dialect.tidy(block.buffer[1:], block.line_count, block.on_bare)
        rows, columns = self._read(tidied.text, chr(lines.TIDY_SEPARATOR), '"') if len(tidied.lines) else (0, [])
        batch = Batch(self.source, rows, columns, lambda: block.first_line + tidied.lines)
        batch.skipped = tidied.skipped
        if tidied.fault:
            batch.fault = InputError(tidied.fault[1], self.source, block.first_line + tidied.fault[0])
        return batch

    @lazy
    def _conversion(self) -> Any:
        import pyarrow as pa
        from pyarrow import csv

        used = [str(position) for position in self.positions]
        return csv.ConvertOptions(
            include_columns=used, column_types=dict.fromkeys(used, pa.large_string()), check_utf8=False, null_values=[]
        )

    @lazy
    def _field_names(self) -> list[str]:
        return [str(position) for position in range(self.dialect.names)]

    def _read(self, text: np.ndarray, separator: str, quote: str | bool) -> tuple[int, list[Cells]]:
        """Whole rows as a single block: pyarrow's own cutting can damage a quoted line break."""
        import pyarrow as pa
        from pyarrow import csv

        from ..core.arrow import from_arrow, single_chunk

        parsed = csv.read_csv(
            pa.BufferReader(pa.py_buffer(text)),
            csv.ReadOptions(use_threads=False, block_size=len(text) + 1, column_names=self._field_names),
            csv.ParseOptions(delimiter=separator, quote_char=quote),
            self._conversion,
        )
        return parsed.num_rows, [from_arrow(single_chunk(column)) for column in parsed.columns]


def encoding_error(data: bytes, position: int, reading: Section) -> str:
    if reading.encoding != "utf-8":
        return f"the text is not {reading.encoding}; name the right one with --encoding"
    near = data[max(position - 20, 0) : position].splitlines(keepends=True)[-1:]
    before = near[0].decode(errors="ignore") if near and not near[0].endswith((b"\n", b"\r")) else ""
    where = f"after '{printable(before)}'" if before else "at the start of the line"
    advice = "name the file's encoding, such as --encoding latin-1, cp1252 or utf-16"
    return f"the byte 0x{data[position]:02x} {where} is not UTF-8; {advice}"
