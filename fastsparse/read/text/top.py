"""The first lines of a text file, and the dropping of those that are no part of its table."""

import codecs
from itertools import takewhile

import numpy as np

from ...errors import counted
from ...kernels.fields import CR, LF
from ..bytes import ByteSource
from .dialect import MAX_ROW_BYTES, row_too_long
from .layout import skip_lines
from .sample import MAX_TITLE_ROWS

_SAMPLE_BYTES = 1 << 16
_LARGEST_SAMPLE = 16 << 20
SAMPLE_LINES = 40


def _most_lines(text: bytes) -> int:
    data = np.frombuffer(text, np.uint8)
    return int(max(np.count_nonzero(data == LF), np.count_nonzero(data == CR)))


def read_sample(data: ByteSource, line: int) -> bytes:
    """The next whole lines, enough to recognise the file by. `line` is the number of the first."""
    sample = b""
    while True:
        more = bytearray(max(_SAMPLE_BYTES, min(len(sample), _LARGEST_SAMPLE)))
        size = data.fill(memoryview(more))
        sample += more[:size]
        if size < len(more):
            return sample
        end = max(sample.rfind(b"\n"), sample.rfind(b"\r", 0, -1)) + 1
        if len(sample) - end > MAX_ROW_BYTES or len(sample) > 2 * MAX_ROW_BYTES:
            raise row_too_long(data.name, line + len(sample[:end].splitlines()))
        rows = sample[:end].lstrip(b' \t\r\n,;|:"')  # blank and bare lines show nothing
        if rows and (_most_lines(rows) > SAMPLE_LINES or len(sample) >= _LARGEST_SAMPLE):
            data.put_back(sample[end:])
            return sample[:end]


class Top:
    """`text` has been read from `data`, and starts on the line `line`. `notes` are for the summary."""

    def __init__(self, data: ByteSource) -> None:
        self.data = data
        self.line = 1
        self.text = read_sample(data, self.line).removeprefix(codecs.BOM_UTF8)
        self.notes = list(data.layers)
        self.skipped: list[tuple[int, bytes]] = []  # the last few lines that --skip-rows dropped, with their numbers

    @property
    def row_bytes(self) -> int:
        return len(self.text) // max(_most_lines(self.text), 1)

    def put_back_after(self, lines: int) -> None:
        """Leaves `data` at the line after that many of `text`."""
        self.data.put_back(self.text[skip_lines(self.text, lines) :])
        self.line += lines

    def drop(self, lines: int) -> None:
        self.put_back_after(lines)
        self.text = read_sample(self.data, self.line)

    def skip_rows(self, count: int) -> None:
        while count and self.text:
            lines = self.text.splitlines()[:count]
            self.skipped = [*self.skipped, *enumerate(lines, self.line)][-MAX_TITLE_ROWS:]
            self.drop(len(lines))
            count -= len(lines)
        self.notes += [f"{counted(self.line - 1, 'line')} skipped"] if self.line > 1 else []

    def drop_comments(self, mark: bytes) -> None:
        """Those above the first row, which may be more than a sample holds."""
        count = 0
        while True:
            lines = takewhile(lambda line: line.startswith(mark) or not line, self.text.splitlines())
            if not (comments := [number for number, line in enumerate(lines, 1) if line]):
                break
            count += len(comments)
            self.drop(comments[-1])
        self.notes += [f"{counted(count, 'comment')} at the top"] if count else []
