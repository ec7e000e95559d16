"""Hash tables that give each distinct cell a code, many columns to a call.

A slot is two words: a key, and `code << 32 | tag`. A value of up to 11 bytes is its own key, with its last three
bytes and its length in the tag. An integer is its own key too. A longer value's key is a hash, and a match is
confirmed against the stored bytes.

Lookups take no lock. A reader ignores codes beyond the count that it started with, so it never sees a
half-written entry; it reports a miss, which `insert` then settles under the caller's lock.
"""

from .runtime.calling import helper, kernel
from .runtime.primitives import (
    Bytes,
    Codes,
    Ints,
    address_of,
    bytes_at,
    codes_at,
    count_bits,
    equal_bits,
    fold_multiply,
    ints_at,
    load_word,
    prefetch,
    shift_right,
    shorts_at,
    swap_bytes,
    trailing_zeros,
)
from .words import copy, low_bytes, word_at, write_integer

# A column is a row of these fields. Cell i is data[starts[i * stride] + gap : ends[i * stride]].
# With a stride of 0 the cells are the integers at STARTS.
DATA, DATA_SIZE, STARTS, ENDS, STRIDE, GAP, TABLE, COLUMN_FIELDS = range(8)
# A table is a row of these. Its values lie in the arena between consecutive offsets.
SLOTS, SLOT_COUNT, OFFSETS, CAPACITY, ARENA, ARENA_SIZE, COUNT, TABLE_FIELDS = range(8)

NO_INTEGER = -(2**63)
INTEGER_MARK = 0xFA  # follows an integer's digits in the arena; `core.dictionary` explains
INLINE_BYTES = 11
LONG_TAG = 0x20 << 24
INTEGER_TAG = 0x40 << 24
TILE = 128
# The lists in the work array, each a tile long.
KEYS, TAGS, SIZES, PLACES, STORED, ENTRIES, UNUSUAL, WAITING, WORK_SIZE = range(0, 9 * TILE, TILE)
CACHED_WORDS = 1 << 14  # a larger table is worth prefetching from
MIX = 0x2545F4914F6CDD1D


@helper
def long_key(data: Bytes, start: int, end: int, seed: int) -> int:
    key = seed + (end - start)
    while end - start > 32:
        key = fold_multiply(load_word(data, start) ^ key, load_word(data, start + 8) ^ seed)
        start += 16
    # Four overlapping words cover any remaining length without a branch.
    head = fold_multiply(load_word(data, start) ^ key, load_word(data, min(start + 8, end - 8)) ^ seed)
    return fold_multiply(load_word(data, max(end - 16, start)) ^ head, load_word(data, end - 8) ^ seed)


@helper
def short_key(head: int, rest: int, size: int) -> tuple[int, int]:
    """The key and tag of a value of up to 11 bytes, given the two words at which it starts."""
    return low_bytes(head, min(size, 8)), low_bytes(rest, min(max(size - 8, 0), 3)) | (size + 1) << 24


@helper
def text_key(data: Bytes, start: int, end: int, seed: int) -> tuple[int, int]:
    size = end - start
    if size > INLINE_BYTES:
        return long_key(data, start, end, seed), LONG_TAG | (size & 0xFFFFFF)
    return short_key(word_at(data, start, min(size, 8)), word_at(data, start + 8, max(size - 8, 0)), size)


@helper
def home(key: int, tag: int, seed: int, slot_count: int) -> int:
    """The first slot to try. It comes from the top bits, so a rehash writes in order."""
    mixed = key * (seed | 1) ^ tag * (swap_bytes(seed) | 1)
    return shift_right((mixed ^ shift_right(mixed, 32)) * MIX, 64 - count_bits(slot_count - 1))


@helper
def same_long(column: tuple, row: int, table: tuple, code: int) -> bool:
    data, starts, ends, stride, gap = column
    _, offsets, arena, _ = table
    start = starts[row * stride] + gap
    end = ends[row * stride]
    stored = offsets[code]
    if offsets[code + 1] - stored != end - start:
        return False
    shift = stored - start
    difference = 0
    while end - start > 32:
        difference |= load_word(data, start) ^ load_word(arena, start + shift)
        start += 8
    second = min(start + 8, end - 8)
    third = max(end - 16, start)
    difference |= load_word(data, start) ^ load_word(arena, start + shift)
    difference |= load_word(data, second) ^ load_word(arena, second + shift)
    difference |= load_word(data, third) ^ load_word(arena, third + shift)
    return difference | (load_word(data, end - 8) ^ load_word(arena, end - 8 + shift)) == 0


@helper
def open_column(columns: Ints, at: int, rows: int) -> tuple[Bytes, Ints, Ints, int, int]:
    stride = columns[at + STRIDE]
    reach = (rows - 1) * max(stride, 1) + 1
    data = bytes_at(columns[at + DATA], columns[at + DATA_SIZE])
    return data, ints_at(columns[at + STARTS], reach), ints_at(columns[at + ENDS], reach), stride, columns[at + GAP]


@helper
def open_table(tables: Ints, at: int) -> tuple[Ints, Ints, Bytes, int]:
    slots = ints_at(tables[at + SLOTS], 2 * tables[at + SLOT_COUNT])
    offsets = ints_at(tables[at + OFFSETS], tables[at + CAPACITY] + 1)
    return slots, offsets, bytes_at(tables[at + ARENA], tables[at + ARENA_SIZE]), tables[at + COUNT]


@helper
def not_this(stored: int, entry: int, key: int, tag: int, count: int) -> int:
    """1 unless a slot's two words hold this key and tag, with a code that the reader may see."""
    return int(((stored ^ key) | ((entry & 0xFFFFFFFF) ^ tag) != 0) | (entry >> 32 >= count))


@helper
def probe(column: tuple, row: int, table: tuple, slot: int, key: int, tag: int) -> int:
    """The cell's code, or `~slot` of the free slot where it belongs."""
    slots, _, _, count = table
    while True:
        entry = slots[2 * slot + 1]
        code = entry >> 32
        if not not_this(slots[2 * slot], entry, key, tag, count):
            if tag & LONG_TAG == 0 or same_long(column, row, table, code):
                return code
        elif entry == 0:
            return ~slot
        slot = (slot + 1) & (len(slots) // 2 - 1)


@helper
def list_flagged(flags: Bytes, size: int, work: Ints, target: int) -> int:
    """Lists the flagged cells of a tile at `target`, and returns their number."""
    found = 0
    for first in range(0, size, 64):
        bits = equal_bits(flags, first, 1) & shift_right(-1, max(first + 64 - size, 0))
        while bits:
            work[target + found] = first + trailing_zeros(bits)
            found = found + 1
            bits = bits & (bits - 1)
    return found


@helper
def load_keys(column: tuple, first: int, size: int, seed: int, work: Ints, flags: Bytes) -> int:
    """Fills KEYS and TAGS for a tile. Returns how many cells, listed in UNUSUAL, are long or at the buffer's end."""
    data, starts, ends, stride, gap = column
    if stride == 0:
        for cell in range(size):
            work[KEYS + cell], work[TAGS + cell] = starts[first + cell], INTEGER_TAG
        return 0
    last = len(data) - 16
    at = first * stride
    for cell in range(size):
        start = starts[at] + gap
        work[SIZES + cell] = ends[at] - start
        at += stride
        if start <= last:
            work[KEYS + cell], work[TAGS + cell] = load_word(data, start), load_word(data, start + 8)
        else:
            work[SIZES + cell] = INLINE_BYTES + 1
    for cell in range(size):
        work[KEYS + cell], work[TAGS + cell] = short_key(work[KEYS + cell], work[TAGS + cell], work[SIZES + cell])
        flags[cell] = int(work[SIZES + cell] > INLINE_BYTES)
    unusual = list_flagged(flags, size, work, UNUSUAL)
    for index in range(unusual):
        cell = work[UNUSUAL + index]
        at = (first + cell) * stride
        work[KEYS + cell], work[TAGS + cell] = text_key(data, starts[at] + gap, ends[at], seed)
    return unusual


@helper
def prepare(
    columns: Ints, number: int, tables: Ints, rows: int, first: int, seed: int, work: Ints, flags: Bytes
) -> int:
    """`load_keys` for a tile of a column. It also finds their home slots, and starts to fetch them."""
    column = open_column(columns, number * COLUMN_FIELDS, rows)
    size = min(TILE, rows - first)
    slots = open_table(tables, columns[number * COLUMN_FIELDS + TABLE] * TABLE_FIELDS)[0]
    unusual = load_keys(column, first, size, seed, work, flags)
    for cell in range(size):
        work[PLACES + cell] = 2 * home(work[KEYS + cell], work[TAGS + cell], seed, len(slots) // 2)
    for cell in range(size if len(slots) > CACHED_WORDS else 0):
        prefetch(slots, work[PLACES + cell])
    return unusual


@helper
def match_keys(slots: Ints, count: int, size: int, work: Ints, flags: Bytes, codes: Codes, at: int) -> None:
    """Gives each cell of a tile the code of the first slot with its key and tag, or -1.

    Most cells find it in their home slot. That takes two loops without a branch: one that only loads, and one
    that vectorises.
    """
    for cell in range(size):
        place = work[PLACES + cell]
        work[STORED + cell], work[ENTRIES + cell] = slots[place], slots[place + 1]
    for cell in range(size):
        entry = work[ENTRIES + cell]
        wrong = not_this(work[STORED + cell], entry, work[KEYS + cell], work[TAGS + cell], count)
        codes[at + cell], flags[cell] = entry >> 32 | -wrong, wrong & int(entry != 0)
    waiting = list_flagged(flags, size, work, WAITING)
    step = 2
    while waiting:  # each round tries the next slot for the cells that are left
        for index in range(waiting):
            place = (work[PLACES + work[WAITING + index]] + step) & (len(slots) - 1)
            work[STORED + index], work[ENTRIES + index] = slots[place], slots[place + 1]
        tried = waiting
        waiting = 0
        step = step + 2
        for index in range(tried):
            cell = work[WAITING + index]
            entry = work[ENTRIES + index]
            wrong = not_this(work[STORED + index], entry, work[KEYS + cell], work[TAGS + cell], count)
            codes[at + cell], work[WAITING + waiting] = entry >> 32 | -wrong, cell
            waiting += wrong & int(entry != 0)


@helper
def confirm_long(column: tuple, first: int, table: tuple, unusual: int, work: Ints, codes: Codes, at: int) -> None:
    """Compares the long cells of a tile with the stored values whose hash they share."""
    _, offsets, arena, _ = table
    for index in range(unusual):
        work[STORED + index] = offsets[max(codes[at + work[UNUSUAL + index]], 0)]
    for index in range(unusual):
        prefetch(arena, work[STORED + index])
    for index in range(unusual):
        cell = work[UNUSUAL + index]
        tag = work[TAGS + cell]
        code = codes[at + cell]
        if tag & LONG_TAG and code >= 0 and not same_long(column, first + cell, table, code):
            slot = work[PLACES + cell] // 2
            codes[at + cell] = max(probe(column, first + cell, table, slot, work[KEYS + cell], tag), -1)


@kernel
def look_up(
    columns: Ints, tables: Ints, rows: int, seed: int, work: Ints, ahead: Ints, flags: Bytes, codes: Codes, misses: Ints
) -> int:
    """Fills `codes`, a row per column, with -1 for an absent value. Returns the number of those.

    A tile of rows stays in cache while each column visits it. Each visit is prepared one step ahead, so that its
    slots arrive while the step before is matched.
    """
    total = 0
    number = -1
    first = 0
    unusual = 0
    while first < rows:
        next_number, next_first = (number + 1, first) if number + 1 < len(misses) else (0, first + TILE)
        next_unusual = 0
        if next_first < rows:
            next_unusual = prepare(columns, next_number, tables, rows, next_first, seed, ahead, flags)
        if number >= 0:
            column = open_column(columns, number * COLUMN_FIELDS, rows)
            table = open_table(tables, columns[number * COLUMN_FIELDS + TABLE] * TABLE_FIELDS)
            at = number * rows + first
            size = min(TILE, rows - first)
            missed = 0
            match_keys(table[0], table[3], size, work, flags, codes, at)
            confirm_long(column, first, table, unusual, work, codes, at)
            for cell in range(size):
                missed += codes[at + cell] < 0
            misses[number] += missed
            total += missed
        number, first, unusual, work, ahead = next_number, next_first, next_unusual, ahead, work
    return total


@kernel
def insert(columns: Ints, tables: Ints, rows: int, seed: int, work: Ints, codes: Codes, misses: Ints) -> int:
    """Gives a code to each cell that `look_up` missed. Returns how many columns wait for a larger table.

    Those keep a non-zero entry in `misses`: the bytes that their next value needs, plus one.
    """
    waiting = 0
    for number in range(len(misses)):
        if misses[number] == 0:
            continue
        misses[number] = 0
        column = open_column(columns, number * COLUMN_FIELDS, rows)
        data, starts, ends, stride, gap = column
        at = columns[number * COLUMN_FIELDS + TABLE] * TABLE_FIELDS
        slots, offsets, arena, count = open_table(tables, at)
        row = 0
        while row < rows and misses[number] == 0:
            found = 0
            while row < rows and found < TILE:
                work[WAITING + found] = row
                found += codes[number * rows + row] < 0
                row += 1
            for index in range(found):
                cell = work[WAITING + index]
                if stride:
                    key, tag = text_key(data, starts[cell * stride] + gap, ends[cell * stride], seed)
                else:
                    key = starts[cell]
                    tag = INTEGER_TAG
                prefetch(slots, 2 * home(key, tag, seed, len(slots) // 2))
                work[KEYS + index], work[TAGS + index] = key, tag
            for index in range(found):
                cell = work[WAITING + index]
                key = work[KEYS + index]
                tag = work[TAGS + index]
                slot = home(key, tag, seed, len(slots) // 2)
                code = probe(column, cell, (slots, offsets, arena, count), slot, key, tag)
                if code < 0:
                    start = starts[cell * stride] + gap
                    end = ends[cell * stride]
                    used = offsets[count]
                    size = end - start if stride else 21
                    if count + 1 == len(offsets) or used + size > len(arena):
                        misses[number] = size + 1
                        waiting += 1
                        break
                    if stride:
                        used = copy(data, start, end, arena, used)
                    else:
                        used = used if key == NO_INTEGER else write_integer(key, arena, used)
                        arena[used] = INTEGER_MARK
                        used += 1
                    offsets[count + 1] = used
                    slots[2 * ~code], slots[2 * ~code + 1] = key, count << 32 | tag
                    code = count
                    count += 1
                codes[number * rows + cell] = code
        tables[at + COUNT] = count
    return waiting


@kernel
def rehash(old: Ints, new: Ints, seed: int) -> int:
    for index in range(len(old) // 2):
        key = old[2 * index]
        entry = old[2 * index + 1]
        if entry:
            slot = home(key, entry & 0xFFFFFFFF, seed, len(new) // 2)
            while new[2 * slot + 1]:
                slot = (slot + 1) & (len(new) // 2 - 1)
            new[2 * slot], new[2 * slot + 1] = key, entry
    return 0


@kernel
def narrow(codes: Codes, rows: int, widths: Ints, places: Ints, packed: Bytes) -> int:
    """Copies each row of `codes` to its place in `packed`, at 1, 2 or 4 bytes a code."""
    for number in range(len(widths)):
        first = number * rows
        target = address_of(packed) + places[number]
        if widths[number] == 1:
            small = bytes_at(target, rows)
            for row in range(rows):
                small[row] = codes[first + row]
        elif widths[number] == 2:
            medium = shorts_at(target, rows)
            for row in range(rows):
                medium[row] = codes[first + row]
        else:
            large = codes_at(target, rows)
            for row in range(rows):
                large[row] = codes[first + row]
    return 0
