"""Cuts chunks of text into blocks of whole rows, on any number of threads.

Where a chunk's first row starts depends on all the quotes before it. So each thread guesses that it starts after the
last line end, cuts, and only then waits to hear from the chunk before. If it guessed wrong, it cuts again.
"""

import threading
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from ...core.scratch import Scratch
from ...kernels import json_lines, lines, split
from ...kernels.fields import LF
from ..bytes import ByteSource
from .block import TextBlock
from .chunks import Chunk, Chunking, ChunkReader, chunks_of
from .dialect import MAX_ROW_BYTES, Dialect, WholeRows, row_too_long

LARGEST_BLOCK = 16 << 20
_LEAST_OVERLAP = 1 << 12
_SPARE = 1 + max(split.PADDING, json_lines.PADDING)
_REJOINED = Scratch()

BlockReader = Callable[[], Iterator[TextBlock]]  # to be called by the thread that drew it, before it draws another


class _Carried(NamedTuple):
    """What the chunks so far leave to the next: text that is in no block yet, and the number of its first line."""

    text: bytearray
    line: int
    cut_at: int = 0  # while a long row is gathered, the size at which to look for its end again


class _Handover:
    """From the thread that has one chunk to the thread that has the next. None says that reading has failed."""

    def __init__(self) -> None:
        self._carried: _Carried | None = None
        self._given = threading.Lock()
        self._given.acquire()

    def give(self, carried: _Carried | None) -> None:
        self._carried = carried
        self._given.release()

    def take(self) -> _Carried | None:
        with self._given:
            return self._carried


class _Cut(NamedTuple):
    buffer: np.ndarray  # one LF, then text from the start of a row on, then spare room
    read_size: int  # of the text as it was read
    size: int  # with a last line end added
    rows_end: int
    rows: WholeRows  # those for this block: all, but for any that wait to see if data follows


class BlockCutter:
    """Reads `data` to its end, or `limit` bytes of it, and closes it. `line` is the number of its first line.

    After the last block, `line` is that of the line that would come next.
    """

    def __init__(
        self, data: ByteSource, dialect: Dialect, block_size: int, row_bytes: int, line: int, limit: int | None
    ) -> None:
        self._data = data
        self._dialect = dialect
        overlap = min(max(4 * row_bytes, _LEAST_OVERLAP), block_size)
        self._chunking = Chunking(block_size, overlap, spare=_SPARE + len(dialect.separator_bytes))
        self._limit = limit
        self._has_label = False
        self._on_bare = 0
        self.line = line
        self.unused_bytes = 0  # of a row that goes on beyond the limit, and so belongs to the next range

    def readers(self, has_label: bool, on_bare: int) -> Iterator[BlockReader]:
        """Each that is drawn must be run, or the next would wait for ever."""
        self._has_label = has_label
        self._on_bare = on_bare
        before = _Handover()
        before.give(_Carried(bytearray(), self.line))
        for read_chunk in chunks_of(self._data, self._chunking, self._limit):
            after = _Handover()
            yield partial(self._blocks, read_chunk, before, after)
            before = after

    def _blocks(self, read_chunk: ChunkReader, before: _Handover, after: _Handover) -> Iterator[TextBlock]:
        """They lie in this thread's scratch."""
        left = None
        fault = None
        try:
            chunk = read_chunk()
            guess = self._guess(chunk)
            if (carried := before.take()) is None:
                return
            blocks, left = self._settle(chunk, guess, carried)
            if chunk.at_end or chunk.at_limit:
                self.line = left.line
                self._data.close()
            elif len(left.text) > MAX_ROW_BYTES:
                fault = row_too_long(self._data.name, left.line)
                left = None
        finally:
            after.give(left)
        yield from blocks
        if fault:
            raise fault

    def _guess(self, chunk: Chunk) -> _Cut | None:
        earlier = chunk.buffer[1 : chunk.start].tobytes()
        row_start = earlier.rfind(b"\n") + 1
        if earlier and not row_start:
            return None
        return self._cut(chunk.buffer[row_start:], chunk.stop - 1 - row_start, chunk)

    def _settle(self, chunk: Chunk, guess: _Cut | None, carried: _Carried) -> tuple[list[TextBlock], _Carried]:
        """The chunk's blocks, and what is left for the next."""
        new = chunk.buffer[chunk.start : chunk.stop]
        size = len(carried.text) + len(new)
        if guess and guess.read_size == size:
            cut = guess
        elif size < carried.cut_at and size <= MAX_ROW_BYTES and not (chunk.at_end or chunk.at_limit):
            carried.text.extend(new.data)
            return [], carried
        else:
            buffer = _REJOINED.get(1 + size + self._chunking.spare)
            np.concatenate([np.frombuffer(carried.text, np.uint8), new], out=buffer[1 : 1 + size])
            cut = self._cut(buffer, size, chunk)

        rows = cut.rows
        blocks = [TextBlock(cut.buffer, rows, carried.line, self._on_bare, chunk.nbytes)] if rows.end else []
        rest = bytearray(cut.buffer[1 + rows.end : 1 + cut.size].data)
        line = carried.line + rows.line_count
        if chunk.at_end and rest:
            buffer = np.frombuffer(bytearray(b"\n") + rest, np.uint8)
            last_lines = self._dialect.surveyed(buffer[1:], lines.UNTIDY)
            blocks.append(TextBlock(buffer, last_lines, line, self._dialect.on_doubtful_line, 0))
            line += last_lines.line_count
        elif chunk.at_limit:
            self.unused_bytes = max(cut.read_size - cut.rows_end, 0)
        return blocks, _Carried(rest, line, cut_at=2 * len(rest))

    def _cut(self, buffer: np.ndarray, read_size: int, chunk: Chunk) -> _Cut:
        dialect = self._dialect
        buffer[0] = LF  # or pyarrow would strip a byte-order mark from the start
        text = buffer[1:]
        text[read_size : read_size + self._chunking.spare] = 0
        size = read_size
        if (chunk.at_end or chunk.at_limit) and size and text[size - 1] != LF:
            text[size] = LF
            size += 1
        if (rows := dialect.split(text, size)) and (rows.end == size or not chunk.at_end):
            return _Cut(buffer, read_size, size, rows.end, rows)

        rows_end, flags = dialect.cut(text[:size])
        if chunk.at_end and rows_end < size:  # a quote never closes, which tidying will report
            rows_end = size
            flags = lines.QUOTED | lines.UNTIDY
        # Without a label, bare lines are rows only if data follows them. So the last ones wait for the next block.
        data_end = rows_end if self._has_label or chunk.at_limit else dialect.data_end(text[:rows_end])
        rows = dialect.surveyed(text[:data_end], flags)
        if not rows.flags & ~lines.NOT_ASCII:
            rows = dialect.split_without_quotes(text, data_end) or rows
        return _Cut(buffer, read_size, size, rows_end, rows)
