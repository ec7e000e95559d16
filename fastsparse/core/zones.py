"""Time zones for arrays of seconds since 1970. Every rule comes from `zoneinfo`."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache

import numpy as np

from .values.written import read_offset

DAY = 86_400
CYCLE_DAYS = 146_097  # the calendar, weekdays included, repeats every 400 years
_SPAN_BITS = 25  # changes of the clock are looked for about a year at a time
_BEFORE_ANY_RULE = -5_400_000_000  # in 1798
_AFTER_ALL_EXCEPTIONS = 4_200_000_000  # in 2103: from here on each zone follows one yearly rule
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


@cache
def zone_named(name: str) -> tzinfo:
    """For `UTC`, `Europe/Paris` or `+01:00`. It raises KeyError for anything else."""
    if name == "UTC":
        return UTC
    if re.fullmatch(r"[+-]([01][0-9]|2[0-3]):?[0-5][0-9]", name):
        return timezone(timedelta(seconds=read_offset(name)))
    from zoneinfo import ZoneInfo

    try:
        return ZoneInfo(name)
    except (ValueError, OSError):
        raise KeyError(name) from None


def offsets_at(instants: np.ndarray, zone: tzinfo) -> np.ndarray | int:
    """The seconds by which the zone's clock is ahead of UTC at each instant."""
    if isinstance(zone, timezone) or not len(instants):
        return _offset_at(0, zone)
    if instants.min() < _BEFORE_ANY_RULE or instants.max() > _AFTER_ALL_EXCEPTIONS + CYCLE_DAYS * DAY:
        folded = _AFTER_ALL_EXCEPTIONS + (instants - _AFTER_ALL_EXCEPTIONS) % (CYCLE_DAYS * DAY)
        instants = np.where(instants > _AFTER_ALL_EXCEPTIONS, folded, np.maximum(instants, _BEFORE_ANY_RULE))
    first = int(instants.min()) >> _SPAN_BITS
    last = int(instants.max()) >> _SPAN_BITS
    spans = np.arange(first, last + 1)
    if len(spans) > 4:
        spans = spans[np.bincount((instants >> _SPAN_BITS) - first) > 0]
    starts, offsets = np.array([change for span in spans.tolist() for change in _changes(zone, span)]).T
    return _looked_up(instants, starts, offsets)


def _looked_up(instants: np.ndarray, starts: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """A table by steps of 18 hours settles nearly every instant, and is several times as quick as a search."""
    steps = (instants - starts[0]) >> 16
    if (size := int(steps.max()) + 1) > len(instants):
        return offsets[starts.searchsorted(instants, "right") - 1]
    edges = starts.searchsorted(starts[0] + (np.arange(size + 1) << 16), "right") - 1
    undecided = 2 * DAY
    found = np.where(edges[:-1] == edges[1:], offsets[edges[:-1]], undecided).take(steps)
    near = np.flatnonzero(found == undecided)
    found[near] = offsets[starts.searchsorted(instants[near], "right") - 1]
    return found


def instants_of(clock: np.ndarray, zone: tzinfo) -> np.ndarray:
    """The instants at which the zone's clock shows these times: the earlier, where it shows one twice."""
    before = offsets_at(clock - DAY, zone)
    after = offsets_at(clock + DAY, zone)
    is_after = (offsets_at(clock - before, zone) != before) & (offsets_at(clock - after, zone) == after)
    return clock - np.where(is_after, after, before)


def _offset_at(instant: int, zone: tzinfo) -> int:
    offset = (_EPOCH + timedelta(seconds=instant)).astimezone(zone).utcoffset()
    return int(offset.total_seconds()) if offset else 0


@cache
def _changes(zone: tzinfo, span: int) -> list[tuple[int, int]]:
    """The offset at the start of a span, and each change within it, as (instant, offset)."""
    start = span << _SPAN_BITS
    stop = (span + 1) << _SPAN_BITS
    changes = [(start, _offset_at(start, zone))]
    for day in range(start, stop, DAY):  # no zone has changed its clock and back within a day
        low = day
        high = min(day + DAY, stop)
        if _offset_at(high, zone) == changes[-1][1]:
            continue
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if _offset_at(middle, zone) == changes[-1][1] else (low, middle)
        changes.append((high, _offset_at(high, zone)))
    return changes
