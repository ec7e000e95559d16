"""Merges events into pairs of a user and an item, and chooses among the pairs. `events` describes the words.

Pairs come user by user, as the rows of a CSR matrix do. `lengths` has the number of each user's.
"""

from .runtime.calling import helper, kernel
from .runtime.primitives import Bytes, Codes, Floats, Ints, address_of, floats_at, shift_right

SUM, MEAN, MAX, LAST = range(4)
# The fields of `report`. REPEATED is the key of the first pair that has several events, or -1.
REPEATED, LATER_EVENTS, REPORT_FIELDS = range(3)
# Where a pair goes. The sides between these two are the holdouts.
TRAINING = 0
DROPPED = 255

# What a pair's events come to so far: their number, their value, and the time and position of the latest.
_Pair = tuple[int, float, int, int]


@helper
def period_of(time: int, cutoffs: Ints) -> int:
    period = 0
    while period < len(cutoffs) and time >= cutoffs[period]:
        period += 1
    return period


@helper
def absorb(pair: _Pair, value: float, time: int, position: int, rule: int, cutoffs: Ints, report: Ints) -> _Pair:
    """Takes one more event of a pair that has some. Of the periods between the cutoffs, only its earliest counts."""
    count, merged, latest_time, latest_position = pair
    if period_of(time, cutoffs) != period_of(latest_time, cutoffs):
        report[LATER_EVENTS] += 1 if time > latest_time else count
        return pair if time > latest_time else (1, value, time, position)
    if rule == MAX:
        merged = max(merged, value)
    elif rule != LAST:
        merged += value
    elif time >= latest_time:
        merged = value
    if time >= latest_time:
        return count + 1, merged, time, position
    return count + 1, merged, latest_time, latest_position


@kernel
def merge_sorted(
    words: Ints,
    item_bits: int,
    key_bits: int,
    values: Floats,
    times: Ints,
    rule: int,
    cutoffs: Ints,
    lengths: Codes,
    items: Codes,
    merged: Floats,
    latest_times: Ints,
    latest_positions: Codes,
    report: Ints,
) -> int:
    """Returns the number of pairs. Without `values` the payloads are those, and the words are overwritten."""
    mask = (1 << key_bits) - 1
    payloads = floats_at(address_of(words), len(words))
    pair = (0, 0.0, 0, 0)
    previous = -1
    last = -1
    for row in range(len(words)):
        key = words[row] & mask
        position = shift_right(words[row], key_bits)
        words[row] ^= key
        value = values[position] if len(values) else payloads[row]
        time = times[position] if len(times) else 0
        if key == previous:
            report[REPEATED] = key if report[REPEATED] < 0 else report[REPEATED]
            pair = absorb(pair, value, time, position, rule, cutoffs, report)
            value = pair[1] / max(pair[0], 1) if rule == MEAN else pair[1]
        else:
            pair = (1, value, time, position)
            previous = key
            last += 1
            items[last] = key & ((1 << item_bits) - 1)
            lengths[key >> item_bits] += 1
        merged[last] = value
        if len(times):
            latest_times[last] = pair[2]
            latest_positions[last] = pair[3]
    return last + 1


@kernel
def merge_by_item(
    words: Ints,
    item_bits: int,
    first_position: int,
    values: Floats,
    times: Ints,
    rule: int,
    cutoffs: Ints,
    counts: Ints,
    merged: Floats,
    latest_times: Ints,
    latest_positions: Ints,
    report: Ints,
) -> int:
    """For one user's events in the input's order, some at a time. The last four arrays have a place for every item."""
    for row in range(len(words)):
        item = words[row] & ((1 << item_bits) - 1)
        time = times[row] if len(times) else 0
        pair = (1, values[row], time, first_position + row)
        if counts[item]:
            report[REPEATED] = item if report[REPEATED] < 0 else min(item, report[REPEATED])
            earlier = (counts[item], merged[item], latest_times[item], latest_positions[item])
            pair = absorb(earlier, values[row], time, first_position + row, rule, cutoffs, report)
        counts[item], merged[item], latest_times[item], latest_positions[item] = pair
    return 0


@kernel
def count_degrees(
    lengths: Codes, items: Codes, item_stays: Bytes, least: int, user_stays: Bytes, degrees: Codes
) -> int:
    """Drops the users with fewer than `least` items that stay, and counts the others' pairs for each item."""
    start = 0
    for user in range(len(lengths)):
        end = start + lengths[user]
        if user_stays[user]:
            degree = 0
            for pair in range(start, end):
                degree += item_stays[items[pair]]
            user_stays[user] = 1 if degree >= least else 0
            for pair in range(start, end if degree >= least else start):
                degrees[items[pair]] += 1
        start = end
    return 0


@kernel
def mark_dropped(lengths: Codes, items: Codes, user_stays: Bytes, columns: Codes, sides: Bytes) -> int:
    """Gives each pair its side so far. `columns` is -1 for an item that does not stay."""
    start = 0
    for user in range(len(lengths)):
        for pair in range(start, start + lengths[user]):
            sides[pair] = TRAINING if user_stays[user] and columns[items[pair]] >= 0 else DROPPED
        start += lengths[user]
    return 0


@helper
def is_earlier(pair: int, other: int, times: Ints, positions: Codes) -> bool:
    return times[pair] < times[other] or (times[pair] == times[other] and positions[pair] < positions[other])


@helper
def sink(heap: Codes, size: int, place: int, pair: int, times: Ints, positions: Codes) -> None:
    """Puts a pair at or below a place of a heap that has the earliest on top."""
    while 2 * place + 1 < size:
        child = 2 * place + 1
        if child + 1 < size and is_earlier(heap[child + 1], heap[child], times, positions):
            child += 1
        if is_earlier(pair, heap[child], times, positions):
            break
        heap[place] = heap[child]
        place = child
    heap[place] = pair


@kernel
def hold_latest(lengths: Codes, times: Ints, positions: Codes, heap: Codes, side: int, sides: Bytes) -> int:
    """Holds out as many of each user's latest training pairs as `heap` has places, unless that is all of them."""
    start = 0
    for user in range(len(lengths)):
        seen = 0
        for pair in range(start, start + lengths[user]):
            if sides[pair] != TRAINING:
                continue
            if seen < len(heap):  # it fills from the end, so that all below a place is a heap already
                sink(heap, len(heap), len(heap) - 1 - seen, pair, times, positions)
            elif is_earlier(heap[0], pair, times, positions):
                sink(heap, len(heap), 0, pair, times, positions)
            seen += 1
        for place in range(len(heap) if seen > len(heap) else 0):
            sides[heap[place]] = side
        start += lengths[user]
    return 0


@kernel
def take_side(
    lengths: Codes,
    items: Codes,
    values: Floats,
    sides: Bytes,
    side: int,
    columns: Codes,
    new_lengths: Codes,
    indices: Codes,
    data: Floats,
) -> int:
    """Copies that side's pairs but for zeros, and returns their number. The last two have a place to spare."""
    start = 0
    size = 0
    for user in range(len(lengths)):
        first = size
        for pair in range(start, start + lengths[user]):
            indices[size] = columns[items[pair]]
            data[size] = values[pair]
            size += (sides[pair] == side) & (values[pair] != 0)
        new_lengths[user] = size - first
        start += lengths[user]
    return size
