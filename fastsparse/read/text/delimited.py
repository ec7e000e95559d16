"""A file of delimited text as an input."""

from collections.abc import Iterator, Sequence

from ...columns.names import Names
from ...kernels import tidy
from ..input import ReadRequest
from .block import Parser
from .cutter import BlockReader
from .head import Head
from .lines import BlockParser, LinesInput
from .top import Top


class TextInput(LinesInput):
    def __init__(self, top: Top, request: ReadRequest) -> None:
        head = Head(top, request)
        self.names = Names(head.layout.names, top.data.name)
        self.reordered = head.layout.reordered
        self.dropped = head.dropped
        self.recognised = ", ".join([*top.notes, head.layout.description])
        self._reading = request.reading
        self.start_at(top, head.layout.dialect, head.layout.data_line, request.block_size)

    def parser(self, positions: Sequence[int]) -> BlockParser:
        parser = Parser(self.names.source, self.dialect, self._reading, positions)
        return lambda block: [parser.parse(block)]

    def block_readers(self, has_label: bool) -> Iterator[BlockReader]:
        # Every row has a label, so where there is one, a line of bare separators is no row.
        on_bare = tidy.SKIP if has_label and self._reading.blank_lines != "missing" else tidy.KEEP
        return self._cutter.readers(has_label, on_bare)
