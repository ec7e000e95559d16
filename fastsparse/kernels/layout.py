"""Kernels on the ranges of columns that features own. `core.layout` describes them."""

from .runtime.calling import helper, kernel
from .runtime.primitives import Bytes, Codes, Ints, address_of, codes_at, ints_at, prefetch

# How a feature appears among the codes.
AS_ID, AS_LIST, AS_NUMBER = range(3)
ZERO, GAP = -1, -2  # in place of the entry that holds a number
_PLACE_BITS = 28  # for an entry's place in its row


@helper
def range_of(column: int, bounds: Ints, low: int, high: int) -> int:
    """The last of the rising bounds from `low` up to `high` that the column has reached."""
    while high - low > 1:
        middle = (low + high) >> 1
        if column >= bounds[middle]:
            low = middle
        else:
            high = middle
    return low


@helper
def range_after(column: int, bounds: Ints, last: int) -> int:
    """For the entries of a row, of which most lie in the range after the `last` one's, or in that."""
    if last + 2 < len(bounds) and bounds[last + 1] <= column < bounds[last + 2]:
        return last + 1
    if last >= 0 and bounds[last] <= column < bounds[last + 1]:
        return last
    return range_of(column, bounds, 0, len(bounds) - 1)


@helper
def sort_keys(keys: Ints, count: int) -> None:
    """Shell's sort. Most rows have few keys."""
    gap = 1
    while gap * 9 < count:
        gap = 3 * gap + 1
    while gap:
        for index in range(gap, count):
            key = keys[index]
            place = index
            while place >= gap and keys[place - gap] > key:
                keys[place] = keys[place - gap]
                place -= gap
            keys[place] = key
        gap //= 3


@kernel
def place_grown(
    row_ends: Ints,
    index_bytes: Bytes,
    index_width: int,
    offsets: Ints,
    starts: Ints,
    shifts: Ints,
    waiting: Ints,
    sources: Ints,
) -> int:
    """Moves columns from where they would be with the features side by side, and puts each row in order again.

    `starts` and `shifts` have each feature's ranges in turn, side by side. `waiting` has room for any row.
    Unless `sources` is empty, it gets the place that each entry came from.
    """
    entries = len(index_bytes) // index_width
    narrow = codes_at(address_of(index_bytes), entries * (index_width == 4))
    wide = ints_at(address_of(index_bytes), entries * (index_width == 8))
    runs = len(shifts) // max(len(offsets) - 1, 1)
    start = 0
    for row in range(len(row_ends)):
        place = start
        count = 0
        first = -runs  # the first range of the last entry's feature
        feature = -1
        for entry in range(start, row_ends[row]):
            column = wide[entry] if len(wide) else narrow[entry]
            feature += 1
            first += runs
            if first == len(shifts) or not starts[first] <= column < starts[first + 1]:  # unless it is the next feature
                feature = range_after(column, offsets, feature - 1)
                first = feature * runs
                if column >= starts[first + 1]:
                    column += shifts[range_of(column, starts, first + 1, first + runs)]
                    waiting[count] = column << _PLACE_BITS | entry - start
                    count += 1
                    continue
            if len(wide):
                wide[place] = column + shifts[first]
            else:
                narrow[place] = column + shifts[first]
            if len(sources):
                sources[place] = entry
            place += 1
        sort_keys(waiting, count)
        for index in range(count):
            if len(wide):
                wide[place + index] = waiting[index] >> _PLACE_BITS
            else:
                narrow[place + index] = waiting[index] >> _PLACE_BITS
            if len(sources):
                sources[place + index] = start + (waiting[index] & ((1 << _PLACE_BITS) - 1))
        start = row_ends[row]
    return 0


@kernel
def split_rows(
    starts: Ints,
    ends: Ints,
    index_bytes: Bytes,
    index_width: int,
    bounds: Ints,
    forms: Ints,
    slots: Ints,
    shifts: Ints,
    ids: Codes,
    id_count: int,
    number_entries: Ints,
    number_count: int,
    lengths: Ints,
    item_ids: Codes,
    item_slots: Codes,
    item_entries: Ints,
) -> int:
    """Deals the entries of some rows out to their features. `ids` starts as zeros, and `number_entries` as ZERO.

    For each range, `slots` has its feature's place among those of its form. A column plus its shift is its code.
    `lengths` has a run of rows for each list, and counts the items. Those come row by row. Returns their number.
    """
    entries = len(index_bytes) // index_width
    narrow = codes_at(address_of(index_bytes), entries * (index_width == 4))
    wide = ints_at(address_of(index_bytes), entries * (index_width == 8))
    rows = len(starts)
    has_only_ids = id_count == len(shifts) and index_width == 4
    items = 0
    for row in range(rows):
        ahead = min(row + 8, rows - 1)  # shuffled rows lie far apart
        prefetch(index_bytes, starts[ahead] * index_width)
        prefetch(index_bytes, ends[ahead] * index_width - 1)
        start = starts[row]
        if has_only_ids and ends[row] - start == id_count:  # then each feature has one entry
            for slot in range(id_count):
                ids[row * id_count + slot] = narrow[start + slot] + shifts[slot]
            continue
        own = -1
        for entry in range(start, ends[row]):
            column = wide[entry] if len(wide) else narrow[entry]
            own = range_after(column, bounds, own)
            if forms[own] == AS_ID:
                ids[row * id_count + slots[own]] = column + shifts[own]
            elif forms[own] == AS_NUMBER:
                number_entries[row * number_count + slots[own]] = entry if column + shifts[own] == 1 else GAP
            else:
                lengths[slots[own] * rows + row] += 1
                item_ids[items] = column + shifts[own]
                item_slots[items] = slots[own]
                item_entries[items] = entry
                items += 1
    return items
