"""Times that are not in ISO form, yet have one meaning: the year comes first, or the month is a word."""

import re

import numpy as np

from ..core.cells import Texts
from .time_formats import TimeFormat

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_WEEKDAY = "(?:mon|tue|wed|thu|fri|sat|sun)"
# Each group is named after its directive.
_PIECES = {
    "weekday": f"(?:(?:(?P<a>{_WEEKDAY})|(?P<A>{_WEEKDAY}[a-z]*day)),? +)?",
    "year": r"(?P<Y>\d{4})",
    "day": r"(?P<d>\d\d?)(?:st|nd|rd|th)?",
    "month": rf"(?:(?P<b>{_MONTH})(?:(?<=sep)t)?\.?|(?P<B>{_MONTH}[a-z]+))",
    "clock": r"(?:(?P<I>\d\d?)(?=[\d:.]+ ?[ap]m)|(?P<H>\d\d?)):(?P<M>\d\d)(?::(?P<S>\d\d)(?:\.(?P<f>\d{1,6}))?)?"
    r"(?: ?(?P<p>[ap]m))?(?: ?(?:(?P<Z>UTC|GMT)|(?P<z>Z|[+-]\d\d:?\d\d)))?",
}
_LAYOUTS = [
    r"{year}[-/.](?P<m>\d\d?)[-/.]{day}(?:(?:T|,? +){clock})?",
    r"{year}[-/ ]{month}[-/ ]{day}(?:,? +{clock})?",
    r"{weekday}{day}\.?(?:[-/ ]| of )?{month}[-/,]? ?{year}(?:(?::|,? +){clock})?",
    r"{weekday}{month} +{day},? {year}(?:,? +{clock})?",
    r"{weekday}{month} +{day} {clock} {year}",
]
_PATTERNS = [re.compile(layout.format(**_PIECES), re.IGNORECASE | re.ASCII) for layout in _LAYOUTS]


def _format_of(text: str) -> str | None:
    """The `strptime` format in which this text is written."""
    match = next(filter(None, (pattern.fullmatch(text) for pattern in _PATTERNS)), None)
    if match is None:
        return None
    for directive in sorted(filter(match.group, match.groupdict()), key=match.start, reverse=True):
        text = f"{text[: match.start(directive)]}%{directive}{text[match.end(directive) :]}"
    return text


def read_spelled_times(texts: Texts) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Microseconds, which cells say their zone, and the first bad cell as a mask."""
    microseconds = np.zeros(len(texts), np.int64)
    zoned = np.zeros(len(texts), bool)
    bad = np.zeros(len(texts), bool)
    left = np.arange(len(texts))
    while len(left):
        if not (found := _format_of(texts[left[0]])):
            break
        time_format = TimeFormat(found)
        parsed = time_format.parse(texts.take(left))
        if parsed.bad[0]:
            break
        microseconds[left] = parsed.microseconds
        zoned[left] = time_format.zoned
        left = left[parsed.bad]
    bad[left[:1]] = True
    return microseconds, zoned, bad
