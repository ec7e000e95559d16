"""How a file of delimited text is written, and the tidying of its rows."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..core.cells import as_bytes
from ..core.parallel import scratch
from ..errors import counted, quoted
from ..kernels import lines
from ..spec import Section

MAX_ROW_BYTES = 64 << 20
DEFAULT_QUOTE = '"'
_ON_BLANK = {None: lines.REFUSE, "skip": lines.SKIP, "missing": lines.KEEP}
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


class HeaderPattern(NamedTuple):
    """The header as `kernels.headers` takes it."""

    names: np.ndarray
    initials: np.ndarray

    @classmethod
    def of(cls, header: Sequence[str], separator: str, quote: int) -> "HeaderPattern":
        marks = f"[ \t_{re.escape(chr(quote)) if quote >= 0 else ''}-]"
        lower, upper = [], []
        for name in (re.sub(marks, "", name) for name in header):
            cases = name.lower().encode(), name.upper().encode()
            is_aligned = len(cases[0]) == len(cases[1]) == len(name.encode())
            lower.append(cases[0] if is_aligned else name.encode().lower())
            upper.append(cases[1] if is_aligned else name.encode().upper())
        initials = np.zeros(256, np.uint64)
        always = sum({1 << (byte & 63) for byte in (*b" \t_-\r\n", quote, separator.encode()[0])})
        for starts in {(low[:2], high[:2]) for low, high in zip(lower, upper, strict=True)}:
            seconds = sum({1 << (own[1] & 63) for own in starts if len(own) > 1})
            for own in starts:
                initials[(own or separator.encode())[0]] |= np.uint64(always | seconds if own else 2**64 - 1)
        for name in header:
            if name[:1] in ("_", "-", "\t"):
                initials[ord(name[0])] = 2**64 - 1
        joined = b"".join(name + b"\n" for name in lower + upper)
        return cls(np.frombuffer(joined, np.uint8), initials.view(np.int64))


class Dialect:
    """Rows have `width` fields. Those after the first `names` are empty: the file has a trailing separator.

    `header` has the names of a header that must not come again.
    """

    def __init__(
        self, separator: str, reading: Section, names: int = 2, width: int = 2, header: Sequence[str] = ()
    ) -> None:
        self.separator, self.separator_bytes = separator, as_bytes(separator)
        marks = reading.quote or DEFAULT_QUOTE, reading.escape
        self.quote, self.escape = (-1 if mark == "none" else ord(mark) for mark in marks)
        self.escape = -1 if self.escape == self.quote else self.escape  # a doubled quote is always understood
        self.names, self.width, self.bad_rows = names, width, reading.bad_rows
        self.header = HeaderPattern.of(header, separator, self.quote)
        # Short names, as in `a,b`, are as likely to come in another order as values.
        self.doubts_order = any(len(name) > 2 for name in header)
        # A blank line is how polars writes a missing value in a file of one column.
        self.on_doubtful_line = _ON_BLANK[reading.blank_lines]
        self.on_blank = self.on_doubtful_line if width == 1 else lines.SKIP
        # Those who write tabs or `::` often quote nothing, so there a quote needs no partner.
        self.doubts_quotes = separator in ("\t", "::") and "quote" not in reading and self.escape < 0
        self.empty_quote = self.quote if names > 1 else -1  # alone on its line, `""` is a value

    def cut(self, data: np.ndarray, found: np.ndarray) -> int:
        return lines.cut(data, self.separator_bytes, self.quote, self.escape, found)

    def survey(self, data: np.ndarray, found: np.ndarray) -> int:
        return lines.survey(data, self.separator_bytes, self.empty_quote, *self.header, found)

    def data_end(self, data: np.ndarray) -> int:
        return lines.data_end(data, self.separator_bytes, self.empty_quote, self.escape)

    def tidy_sample(self, data: np.ndarray, bad_rows: str) -> Tidied:
        """The rows, without blank and bare lines."""
        return self._tidy(data, self.survey(data, np.zeros(1, np.int64)), lines.SKIP, lines.SKIP, bad_rows)

    def tidy(self, data: np.ndarray, line_count: int, on_bare: int) -> Tidied:
        return self._tidy(data, line_count, self.on_blank, on_bare, self.bad_rows)

    def _tidy(self, data: np.ndarray, line_count: int, on_blank: int, on_bare: int, bad_rows: str) -> Tidied:
        padding = self.names if bad_rows == "pad" or on_bare == lines.KEEP else 0
        out = scratch("tidy", 2 * len(data) + line_count * (4 + padding) + 16)
        numbers, report = np.empty(line_count, np.int64), np.zeros(lines.REPORT_FIELDS, np.int64)
        size = lines.tidy(
            data, self.separator_bytes, self.quote, self.escape, *self.header, self.width, self.names,
            _POLICIES[bad_rows], on_blank, on_bare, self.doubts_quotes and bad_rows != "keep", self.doubts_order,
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
        if fault == lines.REORDERED_HEADER:
            advice = "give the files one by one, so that their columns match by name, or pass --header if this is data"
            return f"the header comes again, with its columns in another order; {advice}"
        if fault in (lines.BLANK_LINE, lines.BARE_LINE):
            blank = "the line is blank, which in a file of one column may be a missing value"
            bare = "from here on there are only bare separators, which may be rows of missing values"
            advice = "pass --blank-lines missing if so, or else --blank-lines skip"
            return f"{blank if fault == lines.BLANK_LINE else bare}; {advice}"
        if fields == self.width:
            advice = "name every column with --header --columns, or drop such rows with --bad-rows skip"
            return f"there is a value after the last named column; {advice}"
        found = f"{counted(fields, 'field')} where {self.width:,} are expected (separator {quoted(self.separator)})"
        if fields < self.width:
            return f"{found}; --bad-rows pad fills short rows, and --bad-rows skip drops them"
        return f"{found}; quote the value that holds a separator, give --separator, or pass --bad-rows skip"
