"""A file of delimited text as an input."""

import os
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from ...columns.names import Names
from ...kernels import tidy
from ..bytes import ByteSource
from ..input import Input, Position, ReadRequest, ReadTask
from .block import Parser
from .cutter import LARGEST_BLOCK, BlockCutter
from .head import SAMPLE_LINES, Head, read_sample
from .layout import skip_lines

_BLOCK_ROWS = 16_000
_SMALLEST_BLOCK = 2 << 20


class TextInput(Input):
    def __init__(self, data: ByteSource, request: ReadRequest) -> None:
        head = Head(data, request)
        self.names = Names(head.layout.names, data.name)
        self.reordered = head.layout.reordered
        self.dropped = head.dropped
        self.recognised = head.description
        self._data = data
        self._reading = request.reading
        self._dialect = head.layout.dialect
        self._block_size = request.block_size or min(max(_BLOCK_ROWS * head.row_bytes, _SMALLEST_BLOCK), LARGEST_BLOCK)
        self._cutter = BlockCutter(data, self._dialect, self._block_size, head.line, None)
        self._end = 0  # of a restricted range

    def tasks(self, positions: Sequence[int], has_label: bool) -> Iterator[ReadTask]:
        parser = Parser(self._data.name, self._dialect, self._reading, positions)
        # Every row has a label, so where there is one, a line of bare separators is no row.
        on_bare = tidy.SKIP if has_label and self._reading.blank_lines != "missing" else tidy.KEEP
        try:
            for block in self._cutter.blocks(has_label, on_bare):
                yield partial(parser.parse, block)
        finally:
            self.close()

    def restrict(self, start: int, stop: int, exact_start: int | None, first_line: int | None) -> Position:
        if not self._data.is_plain:
            return super().restrict(start, stop, exact_start, first_line)
        raw = self._data.raw
        first_row = raw.tell()
        size = raw.seek(0, os.SEEK_END)
        start = self._row_start(start, first_row, size) if exact_start is None else exact_start
        self._end = max(self._row_start(stop, first_row, size), start)
        limit = None if self._end == size else self._end - start
        line = first_line or self._cutter.line
        self._cutter = BlockCutter(self._data, self._dialect, self._block_size, line, limit)
        raw.seek(start)
        return Position(start, line)

    def _row_start(self, position: int, first_row: int, size: int) -> int:
        """A line start after the position that has data after it, or the end. It may lie inside quotes."""
        if position <= first_row:
            return first_row
        self._data.raw.seek(position)
        sample = read_sample(self._data, self._cutter.line)
        rest_of_line = skip_lines(sample, 1)
        position += rest_of_line
        sample = sample[rest_of_line:]
        while position < size and not self._dialect.data_end(np.frombuffer(sample and sample + b"\n", np.uint8)):
            position += len(sample)
            sample = read_sample(self._data, self._cutter.line)
            if not sample:
                return size
        return min(position + self._likely_row(sample), size)

    def _likely_row(self, sample: bytes) -> int:
        """The first line start from which sound rows follow. A good guess matters: a wrong one costs a second task."""
        text = np.frombuffer(sample, np.uint8)
        start = 0
        for line in sample.splitlines(keepends=True)[: 5 * SAMPLE_LINES]:
            if size := self._dialect.cut(text[start:], np.zeros(1, np.int64)):
                tidied = self._dialect.tidy_sample(text[start : start + size], bad_rows="error")
                if len(tidied.lines) and not tidied.fault:
                    return start
            start += len(line)
        return 0

    def reached(self) -> Position:
        if not self._data.is_plain:
            return super().reached()
        return Position(self._end - self._cutter.unused_bytes, self._cutter.line)

    def close(self) -> None:
        self._data.close()
