"""How a file of delimited text is written, and the tidying of its rows."""

import codecs
import re
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ...core.cells import as_bytes
from ...core.scratch import Scratch
from ...errors import Advice, InputError, Place, counted, quoted
from ...kernels import lines, split, tidy
from ...kernels.escapes import BACKSLASH
from ...kernels.fields import BROKEN, CR, LF, SPACE, UNCLOSED
from ...spec import Section
from ...spec.checks import IN_QUOTES_ONLY

MAX_ROW_BYTES = 64 << 20
DEFAULT_QUOTE = '"'
SPACES = "spaces"  # as a separator, any run of them
_ON_BLANK = {None: tidy.REFUSE, "skip": tidy.SKIP, "missing": tidy.KEEP}
_POLICIES = {"error": tidy.REFUSE, "skip": tidy.SKIP, "pad": tidy.PAD, "keep": tidy.KEEP}
MULTILINE_ROW = "multiline row"
_COUNTED = {
    tidy.BLANK: "blank line",
    tidy.BARE: "bare line",
    tidy.SKIPPED: "skipped row",
    tidy.PADDED: "padded row",
    tidy.MULTILINE: MULTILINE_ROW,
    tidy.COMMENTS: "comment",
}
_QUOTE_ADVICE = Advice("if quotes are ordinary text in this file, pass {quote} none")
_ESCAPE_ADVICE = Advice("if \\\" is a quote within a value, as Spark writes it, pass {escape} '\\\"'")
_TIDY_TEXT = Scratch()
_BOUNDS = Scratch()


class RowFault(NamedTuple):
    """What stopped the tidying. `line` is counted from 0."""

    line: int
    cause: str
    advice: Advice | None

    def error(self, source: str, first_line: int) -> InputError:
        return Place(source, first_line + self.line).error(self.cause, self.advice)


def row_too_long(source: str, line: int) -> InputError:
    cause = f"the row is longer than {MAX_ROW_BYTES >> 20} MiB, which is the limit"
    return Place(source, line).error(cause, Advice("a quote may never close: {0}", _QUOTE_ADVICE))


def line_at(text: np.ndarray, number: int) -> bytes:
    """For a message. Lines count from 0."""
    return b"".join(text.tobytes().splitlines()[number : number + 1])


def with_comment_advice(advice: Advice | None, line: bytes) -> Advice | None:
    """For an error in this line."""
    mark = line.removeprefix(codecs.BOM_UTF8)[:1]
    if mark not in (b"#", b"%"):
        return advice
    own = Advice("if this line is a comment, pass {comment} '{0}'", mark.decode())
    return Advice("{0}; otherwise {1}", own, advice) if advice else own


def marks_of(reading: Section) -> set[str]:
    """The characters that no separator may hold."""
    return {reading.quote or DEFAULT_QUOTE, reading.escape if reading.escape == "none" else reading.escape[0]} - {
        "none"
    }


def _byte(mark: str | None) -> int:
    return -1 if mark in (None, "none") else ord(str(mark)[0])


class Tidied(NamedTuple):
    text: np.ndarray  # in this thread's scratch, after one LF
    lines: np.ndarray  # counted from 0
    skipped: Counter[str]
    fault: RowFault | None


class WholeRows(NamedTuple):
    """The rows at the start of some text."""

    end: int
    line_count: int
    flags: int  # from `kernels.lines`
    bounds: np.ndarray | None = None  # as `kernels.split` gives them for regular rows, in this thread's scratch


class HeaderPattern(NamedTuple):
    """The header as `kernels.headers` takes it."""

    names: np.ndarray
    initials: np.ndarray

    @classmethod
    @lru_cache(8)  # the files of a folder mostly have one header
    def of(cls, header: tuple[str, ...], separator: str, quote: int) -> "HeaderPattern":
        marks = f"[ \t_{re.escape(chr(quote)) if quote >= 0 else ''}-]"
        lower = []
        upper = []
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

    ragged_advice: Advice | None = None  # in place of the usual, where all rows have the wrong length

    def __init__(
        self, separator: str, reading: Section, names: int = 2, width: int = 2, header: Sequence[str] = ()
    ) -> None:
        self.separator = separator
        self.in_runs = separator == SPACES
        self.separator_text = " " if self.in_runs else separator
        self.separator_bytes = as_bytes(self.separator_text)
        self.quote = _byte(reading.quote or DEFAULT_QUOTE)
        self.comment = _byte(reading.comment)
        self.inner_escape = _byte(reading.escape)
        if self.inner_escape == self.quote:  # a doubled quote is always understood
            self.inner_escape = -1
        self.escape = -1 if reading.escape == IN_QUOTES_ONLY else self.inner_escape
        self.names = names
        self.width = width
        self.bad_rows = reading.bad_rows
        self._may_split = reading.reader != "pyarrow"
        # In a block. It grows, since room for one at each byte would be eight times the text.
        self._most_fields = 1 << 20
        self.header = HeaderPattern.of(tuple(header), self.separator_text, self.quote)
        # Short names, as in `a,b`, are as likely to come in another order as values.
        self.doubts_order = any(len(name) > 2 for name in header)
        # A blank line is how polars writes a missing value in a file of one column.
        self.on_doubtful_line = _ON_BLANK[reading.blank_lines]
        self.on_blank = self.on_doubtful_line if width == 1 else tidy.SKIP
        # Those who write tabs or `::` often quote nothing, so there a quote needs no partner.
        self.doubts_quotes = separator in ("\t", "::") and "quote" not in reading
        self.empty_quote = self.quote if names > 1 else -1  # alone on its line, `""` is a value

    def split(self, data: np.ndarray, size: int) -> WholeRows | None:
        """The whole rows in the first `size` bytes, if they are regular. `data` goes on as `split.PADDING` asks."""
        has_escapes = self.inner_escape >= 0 and (data[:size] == self.inner_escape).any()
        rows = None if has_escapes else self._split(data, size, self.quote)
        # Only tidying can tell whether a value that runs over lines has swallowed rows.
        return None if rows and rows.flags & lines.MULTILINE and self.doubts_quotes else rows

    def split_without_quotes(self, data: np.ndarray, size: int) -> WholeRows | None:
        """`split` for text in which any quote is ordinary text, and which has no escape."""
        return self._split(data, size, -1)

    def _split(self, data: np.ndarray, size: int, quote: int) -> WholeRows | None:
        if not self._may_split:
            return None
        rules = np.array([quote, self.empty_quote, self.comment, self.width, self.names], np.int64)
        report = np.zeros(split.REPORT_FIELDS, np.int64)
        while True:
            bounds = _BOUNDS.get(min(self._most_fields, size + 1) + split.SPARE_BOUNDS, np.int64)
            end = split.split(data, size, self.separator_bytes, *self.header, rules, bounds, report)
            if end != split.NEEDS_ROOM:
                break
            self._most_fields = 2 * len(bounds)
        rows, line_count, flags = report.tolist()
        if not end or (self.in_runs and (data[bounds[: rows * self.width] + 1] <= SPACE).any()):
            return None
        return WholeRows(end, line_count, flags, bounds[: rows * self.width + 1])

    def cut(self, data: np.ndarray) -> tuple[int, int]:
        """Where the last whole row ends, and flags for what kinds of text the rows hold."""
        flags = np.zeros(1, np.int64)
        end = lines.cut(data, self.separator_bytes, self.quote, self.escape, self.inner_escape, self.comment, flags)
        return end, int(flags[0])

    def surveyed(self, data: np.ndarray, known_flags: int) -> WholeRows:
        """For text that is whole rows."""
        flags = np.array([known_flags], np.int64)
        line_count = lines.survey(data, self.separator_bytes, self.empty_quote, self.comment, *self.header, flags)
        return WholeRows(len(data), line_count, int(flags[0]))

    def data_end(self, data: np.ndarray) -> int:
        return lines.data_end(data, self.separator_bytes, self.empty_quote, self.escape)

    def tidy_sample(self, data: np.ndarray, bad_rows: str) -> Tidied:
        """The rows, without blank and bare lines."""
        most_lines = int(np.count_nonzero(data <= CR))
        return self._tidy(data, most_lines, tidy.SKIP, tidy.SKIP, bad_rows)

    def tidy(self, data: np.ndarray, line_count: int, on_bare: int) -> Tidied:
        return self._tidy(data, line_count, self.on_blank, on_bare, self.bad_rows)

    def _tidy(self, data: np.ndarray, line_count: int, on_blank: int, on_bare: int, bad_rows: str) -> Tidied:
        rules = np.zeros(tidy.RULE_FIELDS, np.int64)
        rules[tidy.QUOTE] = self.quote
        rules[tidy.ESCAPE] = self.escape
        rules[tidy.INNER_ESCAPE] = self.inner_escape
        rules[tidy.COMMENT] = self.comment
        rules[tidy.IN_RUNS] = self.in_runs
        rules[tidy.WIDTH] = self.width
        rules[tidy.NAMES] = self.names
        rules[tidy.ON_RAGGED] = _POLICIES[bad_rows]
        rules[tidy.ON_BLANK] = on_blank
        rules[tidy.ON_BARE] = on_bare
        rules[tidy.DOUBTS_QUOTES] = self.doubts_quotes and bad_rows != "keep"
        rules[tidy.DOUBTS_ORDER] = self.doubts_order

        padding = self.names if bad_rows == "pad" or on_bare == tidy.KEEP else 0
        text = _TIDY_TEXT.get(2 * len(data) + line_count * (4 + padding) + 16)
        text[0] = LF
        row_lines = np.empty(line_count, np.int64)
        report = np.zeros(tidy.REPORT_FIELDS, np.int64)
        size = tidy.tidy(data, self.separator_bytes, *self.header, rules, text[1:], row_lines, report)

        skipped = Counter({name: int(report[field]) for field, name in _COUNTED.items() if report[field]})
        fault = None
        if report[tidy.FAULT]:
            number = int(report[tidy.FAULT_LINE])
            line = line_at(data, number)
            cause, advice = self._explain(int(report[tidy.FAULT]), int(report[tidy.FAULT_FIELDS]), line)
            fault = RowFault(number, cause, with_comment_advice(advice, line))
        return Tidied(text[: size + 1], row_lines[: report[tidy.ROWS]], skipped, fault)

    def _explain(self, fault: int, fields: int, line: bytes) -> tuple[str, Advice]:
        cause, advice = self._usual_explanation(fault, fields)
        if self.inner_escape < 0 <= self.quote and bytes([BACKSLASH, self.quote]) in line:
            return cause, Advice("{0}; {1}", _ESCAPE_ADVICE, _QUOTE_ADVICE)
        return cause, (fault == tidy.RAGGED and self.ragged_advice) or advice

    def _usual_explanation(self, fault: int, fields: int) -> tuple[str, Advice]:
        if fault != tidy.RAGGED:
            return _FAULTS[fault]
        if fields == self.width:
            advice = Advice("name every column with {header} {columns}, or drop such rows with {bad_rows} skip")
            return "there is a value after the last named column", advice
        cause = f"{counted(fields, 'field')} where {self.width:,} are expected (separator {quoted(self.separator)})"
        if fields < self.width:
            return cause, Advice("{bad_rows} pad fills short rows, and {bad_rows} skip drops them")
        return cause, Advice("quote the value that holds a separator, give {separator}, or pass {bad_rows} skip")


_BLANK_ADVICE = Advice("pass {blank_lines} missing if so, or else {blank_lines} skip")
_FAULTS = {
    UNCLOSED: ("a quote opens here and never closes", _QUOTE_ADVICE),
    BROKEN: ("a quote opens here, and text follows its closing quote", _QUOTE_ADVICE),
    tidy.ESCAPED_QUOTE: ("a quoted value has a backslash before a quote", _QUOTE_ADVICE),
    tidy.SWALLOWED: (
        "a quoted value runs on from here over lines that each look like a row",
        Advice("{0}, and if it is one value, pass {quote} '\"'", _QUOTE_ADVICE),
    ),
    tidy.REPEATED_HEADER: (
        "the header comes again",
        Advice("{bad_rows} skip drops such lines, and {header} takes them as data"),
    ),
    tidy.REORDERED_HEADER: (
        "the header comes again, with its columns in another order",
        Advice("give the files one by one, so that their columns match by name, or pass {header} if this is data"),
    ),
    tidy.BLANK_LINE: ("the line is blank, which in a file of one column may be a missing value", _BLANK_ADVICE),
    tidy.BARE_LINE: ("from here on there are only bare separators, which may be rows of missing values", _BLANK_ADVICE),
}
