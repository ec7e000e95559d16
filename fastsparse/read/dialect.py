"""How a file of delimited text is written, and the tidying of its rows."""

from codecs import BOM_UTF8
from collections import Counter
from typing import NamedTuple

import numpy as np

from ..core.cells import as_bytes
from ..core.parallel import scratch
from ..errors import counted, quoted
from ..kernels import lines
from ..spec import Section

MAX_ROW_BYTES = 64 << 20
_POLICIES = {"error": lines.REFUSE, "skip": lines.SKIP, "pad": lines.PAD, "keep": lines.KEEP}
_COUNTED = {
    lines.BLANK: "blank line",
    lines.BARE: "bare line",
    lines.SKIPPED: "skipped row",
    lines.PADDED: "padded row",
    lines.MULTILINE: "multiline row",
}
QUOTE_ADVICE = "if quotes are ordinary text in this file, pass --quote none"


class Tidied(NamedTuple):
    text: np.ndarray  # in this thread's scratch, after one LF
    lines: np.ndarray  # counted from 0
    skipped: Counter[str]
    fault: tuple[int, str] | None  # line and cause


class Dialect:
    """Rows have `width` fields. Those after the first `names` are empty: the file has a trailing separator."""

    def __init__(self, separator: str, reading: Section, names: int = 2, width: int = 2, header: bytes = b"") -> None:
        self.separator, self.separator_bytes = separator, as_bytes(separator)
        self.quote, self.escape = (-1 if mark == "none" else ord(mark) for mark in (reading.quote, reading.escape))
        self.escape = -1 if self.escape == self.quote else self.escape  # a doubled quote is always understood
        self.names, self.width, self.bad_rows = names, width, reading.bad_rows
        # A line that must not come again, with or without the byte-order mark that each of several joined files has.
        self.header = np.frombuffer(header.removeprefix(BOM_UTF8), np.uint8)
        self.marked_header = np.frombuffer(header, np.uint8)
        # Those who write tabs or `::` often quote nothing, so there a quote needs no partner.
        self.doubts_quotes = separator in ("\t", "::") and "quote" not in reading and self.escape < 0
        self.empty_quote = self.quote if names > 1 else -1  # alone on its line, `""` is a value

    def cut(self, data: np.ndarray, found: np.ndarray) -> int:
        return lines.cut(data, self.separator_bytes, self.quote, self.escape, found)

    def survey(self, data: np.ndarray, found: np.ndarray) -> int:
        count = lines.survey(data, self.separator_bytes, self.empty_quote, self.header, found)
        if len(self.marked_header) > len(self.header) and found[0] & lines.NOT_ASCII:
            lines.survey(data, self.separator_bytes, self.empty_quote, self.marked_header, found)
        return count

    def data_end(self, data: np.ndarray) -> int:
        return lines.data_end(data, self.separator_bytes, self.empty_quote, self.escape)

    def tidy(self, data: np.ndarray, line_count: int, skip_bare: bool, bad_rows: str | None = None) -> Tidied:
        bad_rows = bad_rows or self.bad_rows
        padding = self.names if bad_rows == "pad" or not skip_bare else 0
        out = scratch("tidy", 2 * len(data) + line_count * (4 + padding) + 16)
        numbers, report = np.empty(line_count, np.int64), np.zeros(lines.REPORT_FIELDS, np.int64)
        size = lines.tidy(
            data, self.separator_bytes, self.quote, self.escape, self.header, self.marked_header, self.width,
            self.names, _POLICIES[bad_rows], skip_bare, self.doubts_quotes and bad_rows != "keep",
            out[1:], numbers, report,
        )  # fmt: skip
        out[0] = lines.LF
        skipped = Counter({name: int(report[field]) for field, name in _COUNTED.items() if report[field]})
        fault = (int(report[lines.FAULT_LINE]), self._explain(report)) if report[lines.FAULT] else None
        return Tidied(out[: size + 1], numbers[: report[lines.ROWS]], skipped, fault)

    def _explain(self, report: np.ndarray) -> str:
        fault, fields = report[lines.FAULT], int(report[lines.FAULT_FIELDS])
        if fault == lines.UNCLOSED:
            return f"a quote opens here and never closes; {QUOTE_ADVICE}"
        if fault == lines.BROKEN:
            cause = "a quote opens here, and text follows its closing quote"
            return f"{cause}; {QUOTE_ADVICE}, and if they are written \\\", pass --escape '\\'"
        if fault == lines.SWALLOWED:
            cause = "a quoted value runs on from here over lines that each look like a row"
            return f"{cause}; {QUOTE_ADVICE}, and if it is one value, pass --quote '\"'"
        if fault == lines.REPEATED_HEADER:
            return "the header comes again; --bad-rows skip drops such lines, and --header takes them as data"
        if fields == self.width:
            advice = "name every column with --header --columns, or drop such rows with --bad-rows skip"
            return f"there is a value after the last named column; {advice}"
        found = f"{counted(fields, 'field')} where {self.width:,} are expected (separator {quoted(self.separator)})"
        if fields < self.width:
            return f"{found}; --bad-rows pad fills short rows, and --bad-rows skip drops them"
        return f"{found}; quote the value that holds a separator, give --separator, or pass --bad-rows skip"
