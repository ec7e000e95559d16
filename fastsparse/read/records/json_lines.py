"""A file of JSON Lines as an input."""

from collections.abc import Iterator, Sequence

from ...core.nesting import Shape
from ...errors import CellError, Place
from ...kernels import json_lines as kernels
from ...kernels import tidy
from ...kernels.lines import NOT_ASCII
from ...scan.batch import Batch, ReadBatch
from ...spec import Section
from ..input import ReadRequest
from ..text.block import TextBlock, valid_part
from ..text.cutter import BlockReader
from ..text.dialect import Dialect
from ..text.lines import BlockParser, LinesInput
from ..text.top import Top
from .fields import RecordsInput
from .json_cells import cells_of_fields, cells_through_python, keys_for
from .json_forms import bad_line_error, document_error, parsed_line, refuse_other_form
from .json_split import JsonSplitter, SplitRecords


class JsonInput(RecordsInput, LinesInput):
    def __init__(self, top: Top, request: ReadRequest) -> None:
        source = top.data.name
        self._reading = request.reading
        refuse_other_form(top.text, Place(source, top.line))
        lines = [line for line in top.text.splitlines() if line.strip()]
        records = [record for record in map(parsed_line, lines) if record is not None]
        if request.inherited is None and len(lines) == len(records) == 1 and _wraps_a_table(records[0]):
            raise document_error(source)
        self.take_first_records(source, records or [{}], request)
        self.recognised = ", ".join([*top.notes, "JSON Lines"])
        # To the cutter it is one column without quotes, which the vector splitter need not look at.
        words = self._reading.only(["comment", "bad_rows"]) | {"quote": "none", "reader": "pyarrow"}
        self.start_at(top, Dialect("\x1f", Section(words), names=1, width=1), 0, request.block_size)
        if not records or parsed_line(lines[0]) is None:  # or a missing column would be reported in its place
            self._refuse_bad_start(top)

    def _refuse_bad_start(self, top: Top) -> None:
        number, line = next((at, line) for at, line in enumerate(top.text.splitlines(), top.line) if line.strip())
        is_text = line.decode(errors="ignore").encode() == line  # or reading will name the byte
        if is_text and self._reading.bad_rows != "skip":
            raise bad_line_error(line, Place(self.names.source, number))

    def block_readers(self, has_label: bool) -> Iterator[BlockReader]:
        return self._cutter.readers(has_label=True, on_bare=tidy.SKIP)  # no line waits to see what follows it

    def parser(self, positions: Sequence[int]) -> BlockParser:
        names = [self.names.names[position] for position in positions]
        splitter = JsonSplitter(key for name in names for key in keys_for(name))

        def parse(block: TextBlock) -> Iterator[ReadBatch]:
            fault = None
            if block.rows.flags & NOT_ASCII:
                block, fault = valid_part(block, self.names.source, self.dialect, self._reading)
            for place, record in () if self._takes_new_fields else self._unusual_records(block, self.shape):
                self.check_fields(record, place)
            yield from (
                self._read(records, names) for records in splitter.split(block, self.names.source, self.dialect)
            )
            yield ReadBatch(Batch(self.names.source, [], range(0)), block.nbytes, fault=fault)

        return parse

    def _read(self, records: SplitRecords, names: Sequence[str]) -> ReadBatch:
        columns = []
        found = cells_of_fields(records.values, names, through_arrow=self._reading.reader == "pyarrow")
        for name, cells in zip(names, found, strict=True):
            try:
                columns.append(cells_through_python(records.values, name) if cells is None else cells)
            except CellError as error:
                raise error.in_column(name).placed(Place(self.names.source, int(records.lines[error.index]))) from None
        batch = Batch(self.names.source, columns, records.lines)
        return ReadBatch(batch, skipped=records.skipped, fault=records.fault, found=self.found_in(batch, names))

    def add_fields_to(self, shape: Shape) -> None:
        for read_blocks in self.block_readers(has_label=True):
            for block in read_blocks():
                for _, record in self._unusual_records(block, shape):
                    shape.add(record)

    def _unusual_records(self, block: TextBlock, shape: Shape) -> Iterator[tuple[Place, dict]]:
        """The records of a block, unless they plainly hold nothing but single values under the shape's own keys."""
        known = [key for key, own in (shape.fields or {}).items() if own.types or not (own.fields or own.items)]
        split = JsonSplitter(known).split(block, self.names.source, self.dialect)
        if not any(each.has_other_keys or _has_nested(each) for each in split):
            return
        for number, line in enumerate(block.text.tobytes().splitlines(), block.first_line):
            if record := parsed_line(line):
                yield Place(self.names.source, number), record


def _has_nested(records: SplitRecords) -> bool:
    return any(values.all_kinds & kernels.NESTED for values in records.values.values())


def _wraps_a_table(record: dict) -> bool:
    """As pandas' `to_json` and web services write one: a single object, with the rows or columns inside."""
    values = list(record.values())
    has_rows = any(isinstance(own, list) and len(own) > 1 and isinstance(own[0], dict | list) for own in values)
    return has_rows or all(isinstance(own, dict | list) for own in values)
