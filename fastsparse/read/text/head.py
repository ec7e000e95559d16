"""The first lines of a text file, which show how it is written."""

import codecs
import re
from itertools import takewhile

import numpy as np

from ...errors import Advice, InputError, Place, counted, listed
from ...kernels.fields import CR, LF
from ..bytes import ByteSource
from ..input import ReadRequest
from .block import encoding_error
from .dialect import MAX_ROW_BYTES, Dialect, row_too_long
from .dropped import digests
from .layout import Recogniser, skip_lines
from .sample import MAX_TITLE_ROWS, Sample

_SAMPLE_BYTES = 1 << 16
_LARGEST_SAMPLE = 16 << 20
SAMPLE_LINES = 40
_LEARNER_LINE = re.compile(rb"[-+]?\d[-+\d.,eE]*+(?:\s++(?:qid:|\d++:){1,2}[-+\d.eE]++)*+(?:\s*+#.*)?")


def _most_lines(text: bytes) -> int:
    data = np.frombuffer(text, np.uint8)
    return int(max(np.count_nonzero(data == LF), np.count_nonzero(data == CR)))


def _is_learner_text(text: bytes) -> bool:
    """Lines such as `1 3:1 7:0.5`. One pair alone on every line could as well be a day and a time."""
    if not _LEARNER_LINE.fullmatch(text[: skip_lines(text, 1)].strip()) and not text.startswith(b"#"):
        return False
    lines = [line.partition(b"#")[0].strip() for line in text.splitlines()[:SAMPLE_LINES]]
    has_pairs = any(b":" in line and not re.fullmatch(rb"\S+\s\d\d?(:\d\d){1,2}", line) for line in lines)
    return has_pairs and all(map(_LEARNER_LINE.fullmatch, filter(None, lines)))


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


class Head:
    """Recognises a file, and leaves `data` at its first row. That row is on the line `line`."""

    def __init__(self, data: ByteSource, request: ReadRequest) -> None:
        self._data = data
        self._request = request
        self._reading = request.reading
        self.line = 1
        self._text = read_sample(data, self.line).removeprefix(codecs.BOM_UTF8)
        notes = [] if data.format == "text" else [data.format]

        skipped = self._skip_rows()
        notes += [f"{counted(self.line - 1, 'line')} skipped"] if self.line > 1 else []
        notes += [f"{counted(comments, 'comment')} at the top"] if (comments := self._drop_comments()) else []
        hinted = self._take_separator_hint()
        notes += ["a sep= line"] if hinted else []
        self._refuse_other_formats()

        whole_lines = self._text if self._text.endswith(b"\n") else self._text + b"\n"
        self.layout = Recogniser(whole_lines, data.name, self.line, request).layout(self._reading.separator or hinted)
        self.dropped = self.layout.dropped
        if skipped and not self.layout.has_header:
            self.dropped = self._check_skipped(skipped, whole_lines)
            self._watch_for_skipped_header(skipped[-1][1], whole_lines)
        self.description = ", ".join([*notes, self.layout.description])
        self.row_bytes = len(self._text) // max(_most_lines(self._text), 1)
        self._put_back_after(self.layout.data_line)

    def _put_back_after(self, lines: int) -> None:
        self._data.put_back(self._text[skip_lines(self._text, lines) :])
        self.line += lines

    def _drop(self, lines: int) -> None:
        self._put_back_after(lines)
        self._text = read_sample(self._data, self.line)

    def _skip_rows(self) -> list[tuple[int, bytes]]:
        """Applies --skip-rows. Returns the last few of the dropped lines, with their numbers."""
        skipped: list[tuple[int, bytes]] = []
        left = self._reading.skip_rows or 0
        while left and self._text:
            lines = self._text.splitlines()[:left]
            skipped = [*skipped, *enumerate(lines, self.line)][-MAX_TITLE_ROWS:]
            self._drop(len(lines))
            left -= len(lines)
        return skipped

    def _drop_comments(self) -> int:
        """Those above the first row, which may be more than a sample holds."""
        if self._reading.comment in (None, "none"):
            return 0
        mark = str(self._reading.comment).encode()
        count = 0
        while lines := list(takewhile(lambda line: line.startswith(mark) or not line, self._text.splitlines())):
            comments = [at for at, line in enumerate(lines, 1) if line]
            if not comments:
                break
            count += len(comments)
            self._drop(comments[-1])
        return count

    def _take_separator_hint(self) -> str | None:
        """Excel's `sep=;` line."""
        hint = re.match(rb'"?sep=([\t -~]{1,2}?)"?[,;\t]*[\r\n]', self._text, re.IGNORECASE)
        if hint:
            self._drop(1)
        return hint[1].decode() if hint else None

    def _refuse_other_formats(self) -> None:
        text = self._text
        file = Place(self._data.name)
        first_line = text[: skip_lines(text, 1)]
        if text[257:262] == b"ustar" and b"\0" in text[:257]:
            raise file.error("this is a tar archive", Advice("unpack it first"))
        try:
            first_line.decode()
        except UnicodeDecodeError as error:
            raise encoding_error(first_line, error.start, self._reading, file._replace(line=self.line)) from None
        if re.match(rb'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:', text) and not self._reading.columns and not self._reading.header:
            raise file.error("this is JSON", Advice("convert it to CSV or Parquet first"))
        if not self._reading.separator and _is_learner_text(text):
            advice = Advice("sklearn.datasets.load_svmlight_file reads libsvm; if it is a table, give {separator}")
            raise file.error("this is libsvm or libffm text, which is a sparse matrix already", advice)
        if first_line.count(b"\0") * 4 > len(first_line):
            advice = Advice("if it is text, name its encoding, such as {encoding} utf-16-le")
            raise file._replace(line=self.line).error("the line is full of NUL bytes", advice)

    def _check_skipped(self, skipped: list[tuple[int, bytes]], below: bytes) -> frozenset[int]:
        """Refuses an inherited --skip-rows that may drop a row. Returns the digests of the dropped cells."""
        layout = self.layout
        inherited = self._request.inherited
        columns = self._reading.columns or layout.names
        if layout.names:
            separator = layout.dialect.separator
            row_widths = {len(layout.names), layout.dialect.width}
        else:
            separator = self._reading.separator or ","
            row_widths = {len(columns) - 1, len(columns)}
        if self._reading.bad_rows == "pad":
            row_widths.update(range(1, len(columns)))
        dropped: list[str] = []
        for number, line in skipped:
            alone = Sample(line + b"\n", separator, self._reading)
            dropped += [cell for cells in alone.rows(1) for cell in cells]
            if inherited and inherited.skip_rows and (alone.rows(1) or alone.fault):  # a quote may close further down
                in_place = Sample(line + b"\n" + below, separator, self._reading)
                for cells in in_place.rows(1):
                    if len(cells) in row_widths and inherited.may_be_data(in_place, 0, columns):
                        raise self._skipped_data_error(cells, number)
        return digests(dropped)

    def _watch_for_skipped_header(self, line: bytes, below: bytes) -> None:
        """A dropped line with a word above a column of numbers is a header, which `cat` may have left again."""
        dialect = self.layout.dialect
        if len(self.layout.names) < 2:
            return
        sample = Sample(line + b"\n" + below, dialect.separator, self._reading)
        if sample.rows(1) and sample.lines[0] == 0 and sample.end_line(0) == 1 and sample.has_word_above_numbers(0):
            cells = sample.rows(1)[0]
            if len(cells) in (dialect.names, dialect.width):
                watching = Dialect(
                    dialect.separator, self._reading, dialect.names, dialect.width, cells[: dialect.names]
                )
                self.layout = self.layout._replace(dialect=watching)

    def _skipped_data_error(self, cells: list[str], line: int) -> InputError:
        count = self._reading.skip_rows
        cause = f"training had --skip-rows {count}, but here {listed(cells, 8)} may be data"
        advice = Advice("pass {skip_rows} 0 if this file starts with its rows, or {skip_rows} {0} to drop it", count)
        return Place(self._data.name, line).error(cause, advice)
