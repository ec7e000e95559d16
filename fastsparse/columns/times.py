"""Reads cells as times, and makes columns that hold one part of a time."""

import re
from datetime import UTC
from functools import cache
from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..core import origins
from ..core.arrow import fixed_width, to_arrow
from ..core.cells import Cells, Integers, Texts, Timestamps, first
from ..core.gaps import without_gap_words
from ..core.numbers import parse_floats
from ..core.values.missing import MissingWords
from ..core.values.spelling import Spelling
from ..core.zones import CYCLE_DAYS, DAY, instants_of, offsets_at, zone_named
from ..errors import Advice, CellError, SpecError, quoted
from ..kernels.table import NO_INTEGER
from ..spec import Section
from ..spec.options import EPOCH_UNITS, NANOSECONDS
from .base import Column, Derived
from .time_formats import Parsed, TimeFormat
from .time_spellings import read_spelled_times

_LATEST = 1e11  # seconds; a larger number is milliseconds mistaken for them
_MICROSECONDS = 10**6
_ISO = r"^\d{4}-\d\d-\d\d([T ]\d\d([:Z+-][\d:.Z+-]*)?)?$"
_HAS_OFFSET = r"[T ].*[Z+-]"


class Times(NamedTuple):
    """Ticks since 1970: in UTC where `zoned`, and otherwise on the clock that the cell shows."""

    ticks: np.ndarray
    per_second: int
    zoned: np.ndarray | bool
    missing: np.ndarray


class TimePattern(Protocol):
    zoned: bool  # whether its times say their zone

    def parse(self, texts: Texts) -> Parsed: ...

    def advice(self) -> Advice | None: ...


class Instants(NamedTuple):
    seconds: np.ndarray  # since 1970 in UTC
    nanoseconds: np.ndarray
    missing: np.ndarray


class TimeReader:
    """A time without an offset is taken to be on the zone's clock already."""

    def __init__(self, options: Section) -> None:
        self.format = "epoch" if options.time_format == "%s" else options.time_format
        if self.format not in ("iso", *EPOCH_UNITS) and "%" not in self.format:
            raise SpecError(f"--time-format {quoted(self.format)} is not iso, epoch, epoch_ms or a format with %")
        self.pattern: TimePattern | None = TimeFormat(self.format) if "%" in self.format else None
        try:
            self._zone = zone_named(options.time_zone)
        except KeyError:
            advice = Advice("give one such as Europe/Paris")
            raise SpecError(f"--time-zone {quoted(options.time_zone)} is unknown", advice) from None

    def check_gives(self, part: str) -> None:
        if isinstance(self.pattern, TimeFormat):
            self.pattern.check_gives(part)
            self.pattern.check_converts_to(self._zone)

    def clock(self, cells: Cells) -> tuple[np.ndarray, np.ndarray]:
        """Whole seconds since 1970 on the zone's clock, and which cells are missing."""
        times = self._read(cells)
        seconds = times.ticks // times.per_second if times.per_second > 1 else times.ticks
        if self._zone is not UTC and np.any(times.zoned):
            on_clock = self._on_clock(seconds)
            seconds = on_clock if np.all(times.zoned) else np.where(times.zoned, on_clock, seconds)
        return seconds, times.missing

    def _on_clock(self, instants: np.ndarray) -> np.ndarray:
        return instants + offsets_at(instants, self._zone)

    def instants(self, cells: Cells) -> Instants:
        times = self._read(cells)
        seconds, ticks = np.divmod(times.ticks, times.per_second)
        if not np.all(times.zoned):
            seconds = np.where(times.zoned, seconds, instants_of(seconds, self._zone))
        nanoseconds = ticks * (NANOSECONDS // times.per_second)
        if not isinstance(cells, Timestamps) and not self.pattern:
            nanoseconds += _below_microseconds(cells.texts())
        return Instants(seconds, nanoseconds, times.missing)

    def _read(self, cells: Cells) -> Times:
        if isinstance(cells, Timestamps):
            missing = cells.ticks.values == NO_INTEGER
            ticks = np.where(missing, 0, cells.ticks.values) if missing.any() else cells.ticks.values
            return Times(ticks, cells.per_second, cells.zoned, missing)
        cells = without_gap_words(cells)
        times, bad = self._from_epoch(cells) if self.format in EPOCH_UNITS else self._from_texts(cells.texts())
        if (index := first(bad)) is not None:
            value = quoted(cells.take([index]).texts()[0])
            advice = Advice("{time_format} takes iso, epoch, epoch_ms or a format such as %y%m%d%H")
            if not self.pattern and (match := re.match(r"\d\d?([-/.])\d\d?\1\d{4}\b", value[1:])):
                orders = (match[1].join(order) for order in (["%d", "%m", "%Y"], ["%m", "%d", "%Y"]))
                advice = Advice("say which is the month, with a {time_format} that starts {0} or {1}", *orders)
            advice = (self.pattern and self.pattern.advice()) or advice
            raise CellError(index, f"{value} is not a time in the format {quoted(self.format)}", advice)
        return times

    def _from_epoch(self, cells: Cells) -> tuple[Times, np.ndarray]:
        seconds = parse_floats(cells) / EPOCH_UNITS[self.format]
        missing = np.isnan(seconds)
        bad = np.abs(seconds) > _LATEST
        ticks = np.floor(np.where(missing | bad, 0, seconds)).astype(np.int64)
        if not bad.any():
            return Times(ticks, 1, True, missing), bad
        texts = cells.texts()
        typed = np.flatnonzero(np.isinf(seconds) & (texts.all_origins() == origins.MOMENT))
        zoned = np.ones(len(texts), bool)
        microseconds, zoned[typed], bad[typed] = _from_iso(texts.take(typed))
        ticks[typed] = microseconds // _MICROSECONDS
        return Times(ticks, 1, zoned, missing), bad

    def _from_texts(self, texts: Texts) -> tuple[Times, np.ndarray]:
        """A typed date or timestamp needs no format, whatever is given for text."""
        ticks = np.zeros(len(texts), np.int64)
        zoned = np.zeros(len(texts), bool)
        bad = np.zeros(len(texts), bool)
        missing = texts.lengths() == 0
        is_iso = ~missing
        if self.pattern:
            is_iso &= texts.all_origins() == origins.MOMENT
            if is_iso.any():  # a time of day has a colon where a date has its year
                is_iso &= texts.data.take(texts.starts + texts.gap + 2, mode="clip") != ord(":")
            formatted = np.flatnonzero(~missing & ~is_iso)
            ticks[formatted], bad[formatted] = self.pattern.parse(texts.take(formatted))
            zoned[formatted] = self.pattern.zoned
        rows = slice(None) if is_iso.all() else np.flatnonzero(is_iso)
        ticks[rows], zoned[rows], bad[rows] = _from_iso(texts.take(rows))
        return Times(ticks, _MICROSECONDS, zoned, missing), bad


def _from_iso(texts: Texts) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Microseconds, which cells have an offset, and which are bad. Only the first bad ones may be marked."""
    array = to_arrow(texts)
    bad = np.zeros(len(texts), bool)
    is_zoned = len(texts) > 0 and re.search(_HAS_OFFSET, texts[0]) is not None
    if (ticks := _cast(array, is_zoned)) is not None:
        return ticks, np.full(len(texts), is_zoned), bad
    if not re.match(_ISO, texts[0]):  # most likely none is, and then the passes below would be for nothing
        spelled = read_spelled_times(texts)
        if not spelled[2].any():
            return spelled
    # Arrow takes neither a mix of times with and without an offset, nor every spelling of a fraction or of UTC.
    array = pc.replace_substring_regex(array, r"(:\d\d:\d\d)[.,](\d{1,6})\d*", r"\1.\2")
    array = pc.replace_substring_regex(array, r"(:\d\d(?:\.\d+)?) ?(?:UTC|GMT)$", r"\1Z")
    array = pc.replace_substring_regex(array, r"(\d) (Z|[+-]\d\d(:?\d\d)?)$", r"\1\2")
    is_iso = _matches(array, _ISO)
    zoned = _matches(array, _HAS_OFFSET) & is_iso
    ticks = np.zeros(len(texts), np.int64)
    for is_zoned in (False, True):
        rows = np.flatnonzero((zoned == is_zoned) & is_iso)
        part = array.take(pa.Array.from_buffers(pa.int64(), len(rows), [None, pa.py_buffer(rows)]))
        if (found := _cast(part, is_zoned)) is not None:
            ticks[rows] = found
        else:
            bad[rows[_first_uncastable(part, is_zoned)]] = True
    others = np.flatnonzero(~is_iso)
    ticks[others], zoned[others], bad[others] = read_spelled_times(texts.take(others))
    return ticks, zoned, bad


def _below_microseconds(texts: Texts) -> np.ndarray | int:
    """The nanoseconds in the seventh to ninth decimals of ISO times."""
    if texts.lengths().max(initial=0) <= len("2024-03-01T12:00:00.123456"):
        return 0
    found = pc.extract_regex(to_arrow(texts), r":\d\d[.,]\d{6}(?P<digits>\d{1,3})")
    digits = pc.utf8_rpad(pc.struct_field(found, "digits").fill_null(""), 3, "0")
    return fixed_width(digits.cast(pa.int64()), np.int64)


def _matches(array: pa.Array, pattern: str) -> np.ndarray:
    return fixed_width(pc.match_substring_regex(array, pattern).cast(pa.uint8()), np.uint8).view(bool)


def _cast(array: pa.Array, is_zoned: bool) -> np.ndarray | None:
    try:
        return fixed_width(array.cast(pa.timestamp("us", "UTC" if is_zoned else None)), np.int64)
    except pa.ArrowInvalid:
        return None


def _first_uncastable(array: pa.Array, is_zoned: bool) -> int:
    low = 0
    high = len(array)
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if _cast(array[low:middle], is_zoned) is None else (middle, high)
    return low


class TimePart(Derived):
    def __init__(self, parent: Column, reader: TimeReader, part: str, spelling: Spelling | None) -> None:
        super().__init__(parent, MissingWords((), "."), spelling)
        self._reader = reader
        self._part = part
        self._reader.check_gives(part)

    def compute(self, cells: Cells) -> Integers:
        seconds, missing = self._reader.clock(cells)
        parts = Integers(part_of(seconds, self._part))
        return parts.blanked(missing) if missing.any() else parts


def part_of(seconds: np.ndarray, part: str) -> np.ndarray:
    if part in ("hour", "minute"):
        return seconds // 3600 % 24 if part == "hour" else seconds // 60 % 60
    days = seconds // DAY
    if part == "weekday":
        return (days + 3) % 7  # Monday is 0, and 1970 began on a Thursday
    # The calendar repeats every 400 years, so its parts are looked up.
    cycles = days // CYCLE_DAYS
    found = _calendar(part).take(days - cycles * CYCLE_DAYS)
    return found + 400 * cycles if part == "year" else found


@cache
def _calendar(part: str) -> np.ndarray:
    months = np.arange(400 * 12)
    starts = np.arange(len(months) + 1).astype("M8[M]").astype("M8[D]").astype(np.int64)
    by_month = {"year": months // 12 + 1970, "month": months % 12 + 1, "day": 1 - starts[:-1]}[part]
    return np.repeat(by_month, np.diff(starts)) + (np.arange(CYCLE_DAYS) if part == "day" else 0)
