"""Recognises how a file of delimited text is written, from its first lines."""

import re

from ...errors import Advice, InputError, Place, listed
from ..input import ReadRequest
from .block import encoding_error
from .dialect import Dialect
from .dropped import digests
from .layout import Recogniser, skip_lines
from .sample import Sample
from .top import SAMPLE_LINES, Top

_LEARNER_LINE = re.compile(rb"[-+]?\d[-+\d.,eE]*+(?:\s++(?:qid:|\d++:){1,2}[-+\d.eE]++)*+(?:\s*+#.*)?")


def _is_learner_text(text: bytes) -> bool:
    """Lines such as `1 3:1 7:0.5`. One pair alone on every line could as well be a day and a time."""
    if not _LEARNER_LINE.fullmatch(text[: skip_lines(text, 1)].strip()) and not text.startswith(b"#"):
        return False
    lines = [line.partition(b"#")[0].strip() for line in text.splitlines()[:SAMPLE_LINES]]
    has_pairs = any(b":" in line and not re.fullmatch(rb"\S+\s\d\d?(:\d\d){1,2}", line) for line in lines)
    return has_pairs and all(map(_LEARNER_LINE.fullmatch, filter(None, lines)))


class Head:
    def __init__(self, top: Top, request: ReadRequest) -> None:
        self._top = top
        self._source = top.data.name
        self._request = request
        self._reading = request.reading
        hinted = self._take_separator_hint()
        self._refuse_other_formats()

        whole_lines = top.text if top.text.endswith(b"\n") else top.text + b"\n"
        self.layout = Recogniser(whole_lines, self._source, top.line, request).layout(self._reading.separator or hinted)
        self.dropped = self.layout.dropped
        if top.skipped and not self.layout.has_header:
            self.dropped = self._check_skipped(top.skipped, whole_lines)
            self._watch_for_skipped_header(top.skipped[-1][1], whole_lines)

    def _take_separator_hint(self) -> str | None:
        """Excel's `sep=;` line."""
        hint = re.match(rb'"?sep=([\t -~]{1,2}?)"?[,;\t]*[\r\n]', self._top.text, re.IGNORECASE)
        if hint:
            self._top.drop(1)
            self._top.notes.append("a sep= line")
        return hint[1].decode() if hint else None

    def _refuse_other_formats(self) -> None:
        text = self._top.text
        file = Place(self._source)
        first_line = text[: skip_lines(text, 1)]
        try:
            first_line.decode()
        except UnicodeDecodeError as error:
            raise encoding_error(first_line, error.start, self._reading, file._replace(line=self._top.line)) from None
        if not self._reading.separator and _is_learner_text(text):
            advice = Advice("sklearn.datasets.load_svmlight_file reads libsvm; if it is a table, give {separator}")
            raise file.error("this is libsvm or libffm text, which is a sparse matrix already", advice)
        if first_line.count(b"\0") * 4 > len(first_line):
            advice = Advice("if it is text, name its encoding, such as {encoding} utf-16-le")
            raise file._replace(line=self._top.line).error("the line is full of NUL bytes", advice)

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
        return Place(self._source, line).error(cause, advice)
