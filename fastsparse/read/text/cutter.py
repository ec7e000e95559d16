"""Cuts text into blocks of whole rows."""

from collections.abc import Iterator

import numpy as np

from ...core.scratch import Scratch
from ...kernels import lines
from ...kernels.fields import LF
from ..bytes import ByteSource
from .block import TextBlock
from .dialect import MAX_ROW_BYTES, Dialect, row_too_long

LARGEST_BLOCK = 16 << 20
_BLOCK = Scratch()


class BlockCutter:
    """Reads `data` to its end, or `limit` bytes of it. `line` is the number of the next line to come."""

    def __init__(self, data: ByteSource, dialect: Dialect, block_size: int, line: int, limit: int | None) -> None:
        self._data = data
        self._dialect = dialect
        self._block_size = block_size
        self._left = limit
        self._reported = 0
        self.line = line
        self.unused_bytes = 0  # of a row that goes on beyond the limit, and so belongs to the next range

    def blocks(self, has_label: bool, on_bare: int) -> Iterator[TextBlock]:
        """Each block lies in the scratch of the thread that draws it, so nothing is read from it after a yield."""
        carried = b""
        flags = np.zeros(1, np.int64)
        while True:
            buffer, size, at_end = self._read_after(carried)
            text = buffer[1:]
            read_size = size
            at_limit = self._left == 0
            if (at_end or at_limit) and size and text[size - 1] != LF:
                text[size] = LF
                size += 1
            rows_end = self._dialect.cut(text[:size], flags)
            if at_end and rows_end < size:  # a quote never closes, which tidying will report
                rows_end = size
                flags[0] = lines.QUOTED | lines.UNTIDY
            # Without a label, bare lines are rows only if data follows them. So the last ones wait for the next block.
            data_end = rows_end if has_label or at_limit else self._dialect.data_end(text[:rows_end])
            carried = text[data_end:size].tobytes()
            if data_end:
                yield self._block(buffer[: data_end + 1], flags, on_bare)
            if at_end:
                if carried:
                    last_lines = np.frombuffer(bytearray(b"\n" + carried), np.uint8)
                    yield self._block(last_lines, np.array([lines.UNTIDY]), self._dialect.on_doubtful_line)
                return
            if at_limit:
                self.unused_bytes = max(read_size - rows_end, 0)
                return
            if len(carried) > MAX_ROW_BYTES:
                raise row_too_long(self._data.name, self.line)

    def _read_after(self, carried: bytes) -> tuple[np.ndarray, int, bool]:
        """A buffer of one LF, the carried text and new text; the size of the text; and whether the data has ended."""
        wanted = max(self._block_size, min(len(carried), LARGEST_BLOCK))  # more, while a long row is being gathered
        wanted = wanted if self._left is None else min(wanted, self._left)
        buffer = _BLOCK.get(len(carried) + wanted + 2)
        buffer[0] = LF  # or pyarrow would strip a byte-order mark from the start
        buffer[1 : 1 + len(carried)] = np.frombuffer(carried, np.uint8)
        got = self._data.fill(buffer[1 + len(carried) : -1].data)
        if self._left is not None:
            self._left -= got
        return buffer, len(carried) + got, got < wanted

    def _block(self, buffer: np.ndarray, flags: np.ndarray, on_bare: int) -> TextBlock:
        line_count = self._dialect.survey(buffer[1:], flags)
        nbytes = self._data.progress() - self._reported
        block = TextBlock(buffer, self.line, line_count, int(flags[0]), on_bare, nbytes)
        self.line += line_count
        self._reported += nbytes
        return block
