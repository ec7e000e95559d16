"""Merges the events of one range of users into pairs."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core.scratch import Scratch
from ...errors import InputError
from ...kernels import events, pairs
from .partitioning import EventRun, UserRanges
from .shelf import Shelf, Shelved

RULES = {None: pairs.SUM, "sum": pairs.SUM, "mean": pairs.MEAN, "max": pairs.MAX, "last": pairs.LAST}
_WORDS, _SPARE, _VALUES, _TIMES, _ITEMS, _MERGED, _LATEST, _POSITIONS, _SINGLES = (Scratch() for _ in range(9))


class Merging(NamedTuple):
    """What every range needs to know."""

    ranges: UserRanges
    runs: Sequence[EventRun]
    duplicates: str | None
    cutoffs: np.ndarray
    keeps_times: bool  # for a split to come


class Pairs(NamedTuple):
    """Those of one range of users, user by user and item by item."""

    first_user: int
    lengths: np.ndarray
    size: int
    items: Shelved
    values: Shelved  # float32 if that holds them exactly
    times: Shelved | None = None  # of each pair's latest event
    positions: Shelved | None = None  # which put equal times in the input's order
    zeros: int = 0
    later_events: int = 0  # dropped, since their pair has an event before some --holdout-after
    repeated: tuple[int, int] | None = None  # the first user and item with several events


class _Merged(NamedTuple):
    lengths: np.ndarray
    items: np.ndarray
    values: np.ndarray
    times: np.ndarray
    positions: np.ndarray


def narrowed(values: np.ndarray) -> np.ndarray:
    """As float32, in this thread's scratch, unless that would change one."""
    singles = _SINGLES.get(len(values), np.float32)
    with np.errstate(over="ignore"):
        np.copyto(singles, values, casting="same_kind")
    return singles if (singles == values).all() else values


def merge_range(merging: Merging, number: int, shelf: Shelf) -> Pairs:
    ranges = merging.ranges
    first_user, end_user = ranges.edges[number : number + 2].tolist()
    shares = [(run, int(run.starts[number]), int(run.starts[number + 1])) for run in merging.runs]
    shares = [share for share in shares if share[2] > share[1]]
    report = np.zeros(pairs.REPORT_FIELDS, np.int64)
    report[pairs.REPEATED] = -1
    if sum(stop - start for _, start, stop in shares) > ranges.capacity:
        merged = _merge_one_user(merging, shares, report)
    else:
        merged = _sort_and_merge(merging, shares, end_user - first_user, report)
    values = narrowed(merged.values)
    if not np.isfinite(values).all():
        raise InputError("the values of one pair add up to more than a float holds")
    key = int(report[pairs.REPEATED])
    return Pairs(
        first_user,
        merged.lengths,
        len(values),
        items=shelf.put(merged.items),
        values=shelf.put(values),
        times=shelf.put(merged.times) if merging.keeps_times else None,
        positions=shelf.put(merged.positions) if merging.keeps_times else None,
        zeros=int(np.count_nonzero(values == 0)),
        later_events=int(report[pairs.LATER_EVENTS]),
        repeated=None if key < 0 else (first_user + (key >> ranges.item_bits), key & ((1 << ranges.item_bits) - 1)),
    )


_Share = tuple[EventRun, int, int]  # a run, and where the range's events start and stop in it


def _gathered(shares: Sequence[_Share], key_bits: int, needs_values: bool) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The words, values and times. The values are empty if they are not needed and the words hold them."""
    size = sum(stop - start for _, start, stop in shares)
    has_times = any(run.times for run, _, _ in shares)
    has_values = needs_values or has_times or any(run.values for run, _, _ in shares)
    words = _WORDS.get(size, np.int64)
    values = _VALUES.get(size * has_values, np.int64)
    times = _TIMES.get(size * has_times, np.int64)
    end = 0
    for run, start, stop in shares:
        own = slice(end, end := end + stop - start)
        run.words.read_into(words[own], start)
        if run.values:
            run.values.read_into(values[own], start)
        elif has_values:
            np.bitwise_and(words[own], -1 << key_bits, out=values[own])
        if run.times:
            run.times.read_into(times[own], start)
    return words, values.view(np.float64), times


def _sort_and_merge(merging: Merging, shares: Sequence[_Share], users: int, report: np.ndarray) -> _Merged:
    item_bits = merging.ranges.item_bits
    key_bits = merging.ranges.key_bits
    words, values, times = _gathered(shares, key_bits, needs_values=False)
    if len(values):
        events.number_payloads(words, key_bits)
    spare = _SPARE.get(len(words), np.int64)
    counts = np.empty(1 << events.MOST_DIGIT_BITS, np.int64)
    in_order = spare if events.sort_words(words, spare, item_bits + (users - 1).bit_length(), counts) else words
    merged = _Merged(
        np.zeros(users, np.int32),
        _ITEMS.get(len(words), np.int32),
        _MERGED.get(len(words), np.float64),
        _LATEST.get(len(times), np.int64),
        _POSITIONS.get(len(times), np.int32),
    )
    rule = RULES[merging.duplicates], merging.cutoffs
    size = pairs.merge_sorted(in_order, item_bits, key_bits, values, times, *rule, *merged, report)
    return _Merged(merged.lengths, *(array[:size] for array in merged[1:]))


def _merge_one_user(merging: Merging, shares: Sequence[_Share], report: np.ndarray) -> _Merged:
    """However many events it has, it has at most one pair for each item."""
    ranges = merging.ranges
    counts, latest_times, positions = np.zeros((3, ranges.item_count), np.int64)
    merged = np.zeros(ranges.item_count)
    rule = RULES[merging.duplicates]
    position = 0
    for share in shares:
        words, values, times = _gathered([share], ranges.key_bits, needs_values=True)
        state = counts, merged, latest_times, positions
        pairs.merge_by_item(words, ranges.item_bits, position, values, times, rule, merging.cutoffs, *state, report)
        position += len(words)
    items = np.flatnonzero(counts).astype(np.int32)
    values = merged[items] / counts[items] if merging.duplicates == "mean" else merged[items]
    ranks = positions[items].argsort().argsort().astype(np.int32)
    return _Merged(np.array([len(items)], np.int32), items, values, latest_times[items], ranks)
