"""Hash tables that give each distinct cell a code, many columns to a call.

A slot is two words: a key, and `code << 32 | tag`. A value of up to 11 bytes is its own key, with its last three
bytes and its length in the tag. An integer is its own key too. A longer value's key is a hash, and a match is
confirmed against the stored bytes.

A table of ids, such as 1 to 100,000, also has an array with the code at each id's `id_place`. It is a tenth the size
of the slots, and so stays in cache. It is a shortcut only: a value that it lacks may still be in the slots.

`look_up` takes no lock. It ignores codes beyond the count that it started with, so it never sees a
half-written entry; it reports a miss, which `insert` then settles under the caller's lock on that table.
"""

from .runtime.calling import helper, kernel
from .runtime.primitives import (
    Bytes,
    Codes,
    Ints,
    address_of,
    bit_length,
    bytes_at,
    choose,
    codes_at,
    count_bits,
    first_difference,
    fold_multiply,
    ints_at,
    load_word,
    lower_bits,
    prefetch,
    shift_right,
    shorts_at,
    swap_bytes,
    trailing_zeros,
)
from .words import EACH_BYTE, are_digits, copy, digits_value, low_bytes, word_at, write_integer

# A column is a row of these fields. Cell i is data[starts[i * stride] + gap : ends[i * stride]].
# With a stride of 0 the cells are the integers at STARTS.
DATA, DATA_SIZE, STARTS, ENDS, STRIDE, GAP, TABLE, COLUMN_FIELDS = range(8)
# A table is a row of these. Its values lie in the arena between consecutive offsets. LONGEST is in bytes.
# IDS_TAG says whether the ids are integers or text.
SLOTS, SLOT_COUNT, OFFSETS, CAPACITY, ARENA, ARENA_SIZE, IDS, IDS_SIZE, IDS_TAG, COUNT, LONGEST = range(11)
TABLE_FIELDS = 11

NO_INTEGER = -(2**63)
INTEGER_MARK = 0xFA  # follows an integer's digits in the arena; `core.dictionary` explains
INLINE_BYTES = 11
LONG_TAG = 0x20 << 24
INTEGER_TAG = 0x40 << 24
TILE = 128
# The lists in a work array, each a tile long.
KEYS, TAGS, WAITING = range(0, 3 * TILE, TILE)
NO_ID = 0  # the place in an array of ids that never has a code
MIX = 0x2545F4914F6CDD1D


@helper
def long_key(data: Bytes, start: int, end: int, seed: int) -> int:
    """For eight bytes or more."""
    key = seed + (end - start)
    while end - start > 32:
        key = fold_multiply(load_word(data, start) ^ key, load_word(data, start + 8) ^ seed)
        start += 16
    # Four overlapping words cover any remaining length without a branch.
    head = fold_multiply(load_word(data, start) ^ key, load_word(data, min(start + 8, end - 8)) ^ seed)
    return fold_multiply(load_word(data, max(end - 16, start)) ^ head, load_word(data, end - 8) ^ seed)


@helper
def long_tag(size: int) -> int:
    return LONG_TAG | min(size, 0xFFFFFF)


@helper
def short_key(head: int, rest: int, size: int) -> tuple[int, int]:
    """The key and tag of a value of up to 11 bytes, given the two words at which it starts."""
    return low_bytes(head, min(size, 8)), low_bytes(rest, min(max(size - 8, 0), 3)) | (size + 1) << 24


@helper
def text_key(data: Bytes, start: int, end: int, seed: int) -> tuple[int, int]:
    size = end - start
    if size > INLINE_BYTES:
        return long_key(data, start, end, seed), long_tag(size)
    return short_key(word_at(data, start, min(size, 8)), word_at(data, start + 8, max(size - 8, 0)), size)


@helper
def home(key: int, tag: int, seed: int, slot_count: int) -> int:
    """The first slot to try. It comes from the top bits, so a rehash writes in order."""
    return shift_right(fold_multiply(key ^ seed, tag ^ swap_bytes(seed)) * MIX, 64 - count_bits(slot_count - 1))


@helper
def text_id_place(word: int, size: int) -> int:
    """A place of its own for each text of up to seven digits, the empty one included. `word` starts with the text."""
    shift = 56 - 8 * min(size, 7)
    digits = (word ^ 0x30 * EACH_BYTE) << 8 << shift
    # Counting the digits from one keeps `7` and `007` apart.
    place = digits_value(digits + (EACH_BYTE << 8 << shift)) + 1
    return choose(are_digits(digits) & (size < 8), place, NO_ID)


@helper
def integer_id_place(value: int) -> int:
    return choose(value == NO_INTEGER, 1, choose((value >= 0) & (value < 1 << 30), value + 2, NO_ID))


@helper
def id_place(key: int, tag: int, ids_tag: int) -> int:
    """For a stored value."""
    if (tag == INTEGER_TAG) != (ids_tag == INTEGER_TAG):
        return NO_ID
    return integer_id_place(key) if tag == INTEGER_TAG else text_id_place(key, (tag >> 24) - 1)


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
    if end - start >= 32:
        while start + 32 < end and first_difference((data, start), (arena, start + shift)) == 32:
            start += 32
        start = min(start, end - 32)
        return first_difference((data, start), (arena, start + shift)) == 32
    while start + 8 < end and load_word(data, start) == load_word(arena, start + shift):
        start += 8
    start = min(start, end - 8)
    return load_word(data, start) == load_word(arena, start + shift)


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
def codes_of(codes: Codes, number: int, rows: int) -> Codes:
    """One column's, of all that lie end to end."""
    return codes_at(address_of(codes) + 4 * number * rows, min(rows, len(codes) - number * rows))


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
def list_absent(codes: Codes, at: int, size: int, count: int, work: Ints, target: int) -> int:
    """Lists at `target` those of `size` rows from `at` on whose code is not below `count`. Returns their number."""
    found = 0
    for first in range(0, size, 64):
        bits = 0
        if first + 64 <= size:
            bits = ~(lower_bits(codes, at + first, count) | lower_bits(codes, at + first + 32, count) << 32)
        else:
            for cell in range(size - first):
                bits = bits << 1 | int(codes[at + size - 1 - cell] & 0xFFFFFFFF >= count)
        while bits:
            work[target + found] = at + first + trailing_zeros(bits)
            found += 1
            bits &= bits - 1
    return found


@helper
def note_absent(column: tuple, found: int, seed: int, slots: Ints, work: Ints) -> None:
    """Fills KEYS and TAGS for the rows in WAITING, and starts to fetch their slots."""
    data, starts, ends, stride, gap = column
    for index in range(found if stride else 0):
        at = work[WAITING + index] * stride
        work[KEYS + index] = starts[at] + gap
        work[TAGS + index] = ends[at]
        prefetch(data, work[KEYS + index])
    for index in range(found):
        if stride:
            key, tag = text_key(data, work[KEYS + index], work[TAGS + index], seed)
        else:
            key = starts[work[WAITING + index]]
            tag = INTEGER_TAG
        prefetch(slots, 2 * home(key, tag, seed, len(slots) // 2))
        work[KEYS + index] = key
        work[TAGS + index] = tag


@helper
def insert_column(column: tuple, tables: Ints, fields: int, seed: int, work: Ints, codes: Codes) -> int:
    """Returns 0 or, if the table is full, the bytes that the next value needs plus one."""
    data, starts, ends, stride, gap = column
    slots, offsets, arena, count = open_table(tables, fields)
    ids = codes_at(tables[fields + IDS], tables[fields + IDS_SIZE])
    needed = 0
    first = 0
    while first < len(codes) and not needed:
        found = 0
        while first < len(codes) and found <= TILE - 64:  # so that many fetches overlap
            found += list_absent(codes, first, min(64, len(codes) - first), 2**31, work, WAITING + found)
            first += 64
        note_absent(column, found, seed, slots, work)
        for index in range(found):
            row = work[WAITING + index]
            key = work[KEYS + index]
            tag = work[TAGS + index]
            code = probe(column, row, (slots, offsets, arena, count), home(key, tag, seed, len(slots) // 2), key, tag)
            if code < 0:
                start = starts[row * stride] + gap
                end = ends[row * stride]
                used = offsets[count]
                size = end - start if stride else 21
                if count + 1 == len(offsets) or used + size > len(arena):
                    needed = size + 1
                    break
                if stride:
                    used = copy(data, start, end, arena, used)
                    tables[fields + LONGEST] = max(tables[fields + LONGEST], size)
                else:
                    used = used if key == NO_INTEGER else write_integer(key, arena, used)
                    arena[used] = INTEGER_MARK
                    used += 1
                offsets[count + 1] = used
                slots[2 * ~code] = key
                slots[2 * ~code + 1] = count << 32 | tag
                place = id_place(key, tag, tables[fields + IDS_TAG]) if len(ids) else NO_ID
                if NO_ID < place < len(ids):
                    ids[place] = count
                code = count
                count += 1
            codes[row] = code
    tables[fields + COUNT] = count
    return needed


@kernel
def insert(columns: Ints, tables: Ints, rows: int, seed: int, work: Ints, codes: Codes, misses: Ints) -> int:
    """Gives a code to each cell that `look_up` missed, in the columns whose entry in `misses` is not zero.

    Returns how many wait for a larger table. Those keep an entry: the bytes that their next value needs, plus one.
    """
    waiting = 0
    for number in range(len(misses)):
        table = columns[number * COLUMN_FIELDS + TABLE]
        if misses[number]:
            column = open_column(columns, number * COLUMN_FIELDS, rows)
            own_codes = codes_of(codes, number, rows)
            misses[number] = insert_column(column, tables, table * TABLE_FIELDS, seed, work, own_codes)
            waiting += misses[number] != 0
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
def place_ids(slots: Ints, ids_tag: int, ids: Codes, sizes: Ints) -> int:
    """Enters the code of each value that has a place in `ids`. `sizes[n]` counts the values with a place of n bits."""
    for slot in range(len(slots) // 2):
        entry = slots[2 * slot + 1]
        if entry:
            place = id_place(slots[2 * slot], entry & 0xFFFFFFFF, ids_tag)
            sizes[bit_length(place)] += 1
            if NO_ID < place < len(ids):
                ids[place] = entry >> 32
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
