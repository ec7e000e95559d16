"""A file of JSON Lines as an input."""

from collections.abc import Iterator, Sequence
from functools import cache

from ...core.nesting import Shape, keys_for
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
from .fields import RecordsInput, has_values, may_hold
from .json_cells import cells_of_fields, cells_through_python, records_with
from .json_forms import bad_line_error, document_error, parsed_line, refuse_other_form
from .json_split import JsonSplitter, KeyValues, SplitRecords

_MOST_OTHER_KEYS = 1000  # beyond these, splitting a block by all its keys is no quicker than parsing it


class JsonInput(RecordsInput, LinesInput):
    def __init__(self, top: Top, request: ReadRequest) -> None:
        source = top.data.name
        self._reading = request.reading
        self._other_keys = frozenset[str]()  # see `_unusual_records`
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
        splitter = JsonSplitter(key for name in [*names, *self.watched] for key in keys_for(name))

        def parse(block: TextBlock) -> Iterator[ReadBatch]:
            fault = None
            if block.rows.flags & NOT_ASCII:
                block, fault = valid_part(block, self.names.source, self.dialect, self._reading)
            if chosen := self.chosen:
                known = chosen.shape or Shape()
                for place, record in self._unusual_records(block, known, chosen.parents, fills_nulls=True):
                    chosen.check(Shape([record], self.maps).columns(), place)
            for records in splitter.split(block, self.names.source, self.dialect):
                yield self._read(records, names, block)
            yield ReadBatch(Batch(self.names.source, [], range(0)), block.nbytes, fault=fault)

        return parse

    def _read(self, records: SplitRecords, names: Sequence[str], block: TextBlock) -> ReadBatch:
        columns = []
        found = cells_of_fields(records.values, names, through_arrow=self._reading.reader == "pyarrow")
        for name, cells in zip(names, found, strict=True):
            try:
                if cells is None:
                    cells = cells_through_python(records.values, name, self.needs_objects(name))
            except CellError as error:
                raise error.in_column(name).placed(Place(self.names.source, int(records.lines[error.index]))) from None
            columns.append(cells)
        batch = Batch(self.names.source, columns, records.lines)

        def holders_of(name: str) -> list[dict]:
            if not any(records.values[key].all_kinds for key in keys_for(name)):
                return []
            cells = cells_of_fields(records.values, [name], through_arrow=False)[0]
            return records_with(records.values, name) if cells is None or has_values(cells) else []

        for name in self.late:
            self.check_late(holders_of(name), name, batch)
        lines = cache(lambda: block.text.tobytes().splitlines())

        def record_at(row: int) -> dict:
            return parsed_line(lines()[records.lines[row] - block.first_line]) or {}

        presence = self.found_in(batch, names, holders_of)
        lacking = self.lacking_in(batch, names, record_at)
        return ReadBatch(batch, skipped=records.skipped, fault=records.fault, found=presence, lacking=lacking)

    def add_fields_to(self, shape: Shape, names: Sequence[str] | None) -> None:
        for read_blocks in self.block_readers(has_label=True):
            for block in read_blocks():
                for _, record in self._unusual_records(block, shape, names, fills_nulls=False):
                    shape.add(record)
            if names and all(map(shape.has_values, names)):
                return

    def _unusual_records(
        self, block: TextBlock, shape: Shape, names: Sequence[str] | None, fills_nulls: bool
    ) -> Iterator[tuple[Place, dict]]:
        """The records of a block with the keys that may hold these names, unless they plainly fit the shape."""
        is_wanted = cache(lambda key: may_hold(key, names))
        fields = shape.fields or {}
        wanted = {key: own for key, own in fields.items() if is_wanted(key)}
        split = JsonSplitter([*fields, *self._other_keys]).split(block, self.names.source, self.dialect)
        if all(_fit(records, wanted, fills_nulls) for records in split):
            return
        others = set(self._other_keys)
        for number, line in enumerate(block.text.tobytes().splitlines(), block.first_line):
            if record := parsed_line(line):
                if names is not None:
                    others.update(key for key in record if not is_wanted(key))
                    record = {key: value for key, value in record.items() if is_wanted(key)}
                yield Place(self.names.source, number), record
        if len(others) <= _MOST_OTHER_KEYS:
            self._other_keys = frozenset(others)


def _fit(records: SplitRecords, fields: dict[str, Shape], fills_nulls: bool) -> bool:
    """With `fills_nulls`, single values fit where there has only been null."""
    return not records.has_other_keys and all(
        _values_fit(records.values[key], shape, fills_nulls) for key, shape in fields.items()
    )


def _values_fit(values: KeyValues, shape: Shape, fills_nulls: bool) -> bool:
    if shape.is_map:
        return True
    takes_singles = shape.types or (fills_nulls and not (shape.fields or shape.items))
    if values.all_kinds & ~kernels.NESTED and not takes_singles:
        return False
    if not values.all_kinds & kernels.NESTED:
        return True
    if shape.fields is None or (rows := values.object_rows()) is None:
        return False
    return _fit(JsonSplitter(shape.fields).within(values, rows), shape.fields, fills_nulls)


def _wraps_a_table(record: dict) -> bool:
    """As pandas' `to_json` and web services write one: a single object, with the rows or columns inside."""
    values = list(record.values())
    has_rows = any(isinstance(own, list) and len(own) > 1 and isinstance(own[0], dict | list) for own in values)
    return has_rows or all(isinstance(own, dict | list) for own in values)
