"""What inputs of lines share: cutting them into blocks for threads, and into ranges for a cluster."""

import os
from abc import abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import numpy as np

from ...scan.batch import ReadBatch
from ..input import Input, Position, ReadTask
from .block import TextBlock
from .cutter import LARGEST_BLOCK, BlockCutter, BlockReader
from .dialect import Dialect
from .layout import skip_lines
from .top import SAMPLE_LINES, Top, read_sample

# Each block costs a few hundred microseconds under the GIL, and each thread's first one costs fresh memory.
_BLOCK_ROWS = 8_000
_USUAL_BLOCK = 8 << 20  # each block takes some Python, which only one thread can run at a time
_SMALLEST_BLOCK = 1 << 20
_FEWEST_BLOCKS = 32

BlockParser = Callable[[TextBlock], Iterable[ReadBatch]]


def _block_size(row_bytes: int, file_size: int | None) -> int:
    usual = _USUAL_BLOCK if file_size is None else min(file_size // _FEWEST_BLOCKS, _USUAL_BLOCK)
    return min(max(_BLOCK_ROWS * row_bytes, usual, _SMALLEST_BLOCK), LARGEST_BLOCK)


class LinesInput(Input):
    def start_at(self, top: Top, dialect: Dialect, lines_above: int, block_size: int | None) -> None:
        """The rows start after that many lines of the top."""
        self.dialect = dialect
        self._data = top.data
        self._row_bytes = top.row_bytes
        top.put_back_after(lines_above)
        self._block_size = block_size or _block_size(self._row_bytes, self._data.size_if_positional())
        self._cutter = self._cutter_from(top.line, None)
        self._end = 0  # of a restricted range

    @abstractmethod
    def parser(self, positions: Sequence[int]) -> BlockParser: ...

    @abstractmethod
    def block_readers(self, has_label: bool) -> Iterator[BlockReader]: ...

    def _cutter_from(self, line: int, limit: int | None) -> BlockCutter:
        return BlockCutter(self._data, self.dialect, self._block_size, self._row_bytes, line, limit)

    def tasks(self, positions: Sequence[int], has_label: bool) -> Iterator[ReadTask]:
        parse = self.parser(positions)

        def read(read_blocks: BlockReader) -> Iterator[ReadBatch]:
            return (batch for block in read_blocks() for batch in parse(block))

        return (partial(read, read_blocks) for read_blocks in self.block_readers(has_label))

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
        self._cutter = self._cutter_from(line, limit)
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
        while position < size and not self.dialect.data_end(np.frombuffer(sample and sample + b"\n", np.uint8)):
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
            if size := self.dialect.cut(text[start:])[0]:
                tidied = self.dialect.tidy_sample(text[start : start + size], bad_rows="error")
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
