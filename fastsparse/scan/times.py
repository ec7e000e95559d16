"""Columns that hold one part of a time."""

import re
from datetime import datetime
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..core.arrow import fixed_width, nulls, to_arrow
from ..core.cells import NO_INTEGER, Cells, Integers, Texts, Timestamps, first
from ..core.dictionary import Dictionary
from ..core.numbers import parse_floats
from ..errors import CellError, SpecError, quoted
from ..spec import Section
from .columns import Column, Derived

_EPOCH_UNITS = {"epoch": 1, "epoch_ms": 1000}
_LATEST = 1e11  # seconds; a larger number is milliseconds mistaken for them
_CYCLE_DAYS = 146_097
_AFTER_SHORT = (3, 5, 7, 10, 12)
_ISO = r"^(\d{4}-\d\d-\d\d(?:[T ]\d\d(?::\d\d(?::\d\d)?)?)?)(?:[.,]\d+)? ?(Z|[+-]\d\d(?::?\d\d)?)?$"


class Clock(Derived):
    """Seconds since 1970 on the zone's clock. A time without an offset is taken to be on that clock already."""

    def __init__(self, parent: Column, options: Section) -> None:
        super().__init__(parent, Section({}))
        self.format, self.zone = options.time_format, options.time_zone
        if self.format not in ("iso", *_EPOCH_UNITS) and "%" not in self.format:
            raise SpecError(f"--time-format {quoted(self.format)} is not iso, epoch, epoch_ms or a format with %")
        try:
            self._on_clock(np.zeros(1, np.int64))
        except pa.ArrowInvalid:
            raise SpecError(f"--time-zone {quoted(self.zone)} is unknown; give one such as Europe/Paris") from None

    def compute(self, cells: Cells) -> Integers:
        if isinstance(cells, Timestamps):
            clock, missing = cells.seconds.values, cells.seconds.values == NO_INTEGER
            return Integers(np.where(missing, NO_INTEGER, self._on_clock(clock * ~missing)) if cells.zoned else clock)
        if self.format in _EPOCH_UNITS:
            seconds = parse_floats(cells, self.parent.decimal) / _EPOCH_UNITS[self.format]
            missing, bad = np.isnan(seconds), np.abs(seconds) > _LATEST
            clock = self._on_clock(np.floor(np.where(missing | bad, 0, seconds)).astype(np.int64))
        else:
            texts = cells.texts()
            missing = texts.lengths() == 0
            clock, bad = self._from_iso(texts, missing) if self.format == "iso" else self._from_format(texts)
            bad &= ~missing
        if (index := first(bad)) is not None:
            value = quoted(cells.take([index]).texts()[0])
            advice = "--time-format takes iso, epoch, epoch_ms or a format such as %y%m%d%H"
            raise CellError(index, f"{value} is not a time in the format {quoted(self.format)}; {advice}")
        return Integers(np.where(missing, NO_INTEGER, clock))

    def _on_clock(self, seconds: np.ndarray) -> np.ndarray:
        if self.zone == "UTC":
            return seconds
        times = pa.Array.from_buffers(pa.timestamp("s", self.zone), len(seconds), [None, pa.py_buffer(seconds)])
        return fixed_width(pc.local_timestamp(times), np.int64)

    def _from_iso(self, texts: Texts, missing: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        clock, bad = np.zeros(len(texts), np.int64), np.zeros(len(texts), bool)
        left = np.flatnonzero(~missing)
        array = to_arrow(texts.take(left))
        if (seconds := self._cast(array)) is not None:
            clock[left] = seconds
            return clock, bad
        # Arrow takes neither a mix of times with and without an offset, nor every spelling of a fraction.
        array = pc.replace_substring_regex(array, _ISO, r"\1\2")
        zoned = pc.match_substring_regex(array, r"[T ].*[Z+-]")
        for chosen in (zoned, pc.invert(zoned)):
            rows, part = left[fixed_width(pc.indices_nonzero(chosen), np.int64)], array.filter(chosen)
            if (seconds := self._cast(part)) is not None:
                clock[rows] = seconds
                continue
            low, high = 0, len(part)
            while high - low > 1:
                middle = (low + high) // 2
                low, high = (low, middle) if self._cast(part[low:middle]) is None else (middle, high)
            bad[rows[low]] = True
        return clock, bad

    def _cast(self, array: Any) -> np.ndarray | None:
        zoned = len(array) > 0 and re.search(r"[T ].*[Z+-]", array[0].as_py())
        try:
            seconds = fixed_width(array.cast(pa.timestamp("us", "UTC" if zoned else None)), np.int64) // 10**6
        except pa.ArrowInvalid:
            return None
        return self._on_clock(seconds) if zoned else seconds

    def _from_format(self, texts: Texts) -> tuple[np.ndarray, np.ndarray]:
        times = pc.strptime(to_arrow(texts), self.format, "s", error_is_null=True)
        bad = nulls(times) if times.null_count else np.zeros(len(texts), bool)
        assert bad is not None
        seconds = np.where(bad, 0, fixed_width(times, np.int64))
        # Arrow rolls 30 February over into March. Python checks the few distinct cells that may have been.
        early = np.flatnonzero(~bad & (_part(seconds, "day") <= 3) & np.isin(_part(seconds, "month"), _AFTER_SHORT))
        doubtful = Dictionary()
        codes = doubtful.add(texts.take(early))
        bad[early] = ~np.array([self._python_reads(text) for text in doubtful.values().tolist()], bool)[codes]
        return (self._on_clock(seconds) if "%z" in self.format else seconds), bad

    def _python_reads(self, text: str) -> bool:
        try:
            datetime.strptime(text, self.format)
        except ValueError:
            return False
        return True


class TimePart(Derived):
    def __init__(self, clock: Clock, part: str) -> None:
        super().__init__(clock, Section({}))
        self.part = part

    def compute(self, cells: Cells) -> Integers:
        assert isinstance(cells, Integers)
        missing = cells.values == NO_INTEGER
        return Integers(np.where(missing, NO_INTEGER, _part(np.where(missing, 0, cells.values), self.part)))

    def compute_one(self, text: str, typed: bool) -> tuple[str, bool]:
        return text and str(_part(np.array([int(text)]), self.part)[0]), True


def _part(seconds: np.ndarray, part: str) -> np.ndarray:
    if part in ("hour", "minute"):
        return seconds // 3600 % 24 if part == "hour" else seconds // 60 % 60
    days = seconds // 86400
    if part == "weekday":
        return (days + 3) % 7  # Monday is 0, and 1970 began on a Thursday
    # The calendar repeats every 400 years, so its parts are looked up.
    cycles = days // _CYCLE_DAYS
    found = _calendar(part).take(days - cycles * _CYCLE_DAYS)
    return found + 400 * cycles if part == "year" else found


@cache
def _calendar(part: str) -> np.ndarray:
    months = np.arange(400 * 12)
    starts = np.arange(len(months) + 1).astype("M8[M]").astype("M8[D]").astype(np.int64)
    by_month = {"year": months // 12 + 1970, "month": months % 12 + 1, "day": 1 - starts[:-1]}[part]
    return np.repeat(by_month, np.diff(starts)) + (np.arange(_CYCLE_DAYS) if part == "day" else 0)
