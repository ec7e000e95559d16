"""Finds many cells in the hash tables of `table`, a tile of one column at a time.

Each step is a short loop without a branch that depends on the data, so that the processor has many cells in flight.
The loops are scalar: AVX2 and ARM have no 64-bit vector multiply, and their gathers are no faster than loads.
"""

from .runtime.calling import helper, kernel
from .runtime.primitives import Codes, Ints, choose, codes_at, first_difference, load_word, prefetch, shift_right
from .table import (
    COLUMN_FIELDS,
    IDS,
    IDS_SIZE,
    IDS_TAG,
    INLINE_BYTES,
    INTEGER_TAG,
    KEYS,
    LONG_TAG,
    LONGEST,
    NO_ID,
    TABLE,
    TABLE_FIELDS,
    TAGS,
    TILE,
    WAITING,
    codes_of,
    home,
    integer_id_place,
    list_absent,
    long_key,
    long_tag,
    not_this,
    note_absent,
    open_column,
    open_table,
    probe,
    same_long,
    short_key,
    text_id_place,
    text_key,
)

# The lists in the work array after those that `table` names, each a tile long.
PLACES, STORED, ENTRIES, MASKS = range(WAITING + TILE, WAITING + 5 * TILE, TILE)
# After them, by a cell's size up to TOO_LONG: the masks of its two words, and its tag.
TOO_LONG = INLINE_BYTES + 1
REST_MASKS = MASKS + TOO_LONG + 1
SIZE_TAGS = REST_MASKS + TOO_LONG + 1
WORK_SIZE = SIZE_TAGS + TOO_LONG + 1
CACHED_IDS = 1 << 12  # a larger array is worth prefetching from
WIDEST_FETCHED = 128  # in fields; two tiles of wider rows would not stay in cache
AT_THE_END = -1  # for a tag: the cell is too near the end of its buffer for whole words to be loaded


@helper
def fill_masks(work: Ints) -> None:
    for size in range(TOO_LONG + 1):
        work[MASKS + size], both = short_key(-1, -1, size)
        work[REST_MASKS + size] = both & 0xFFFFFF
        work[SIZE_TAGS + size] = both & ~0xFFFFFF


@helper
def note_key(work: Ints, cell: int, key: int, tag: int, seed: int, slots: Ints) -> None:
    place = 2 * home(key, tag, seed, len(slots) // 2)
    prefetch(slots, place)
    work[KEYS + cell] = key
    work[TAGS + cell] = tag
    work[PLACES + cell] = place


@helper
def note_texts(column: tuple, first: int, size: int, longest: int, seed: int, slots: Ints, work: Ints) -> bool:
    """For a table with no value longer than `longest`, a constant. A longer cell gets a tag that matches nothing.

    Returns whether any cell is AT_THE_END.
    """
    data, starts, ends, stride, gap = column
    any_at_the_end = False
    at = first * stride
    for cell in range(size):
        start = starts[at] + gap
        end = ends[at]
        at += stride
        if start > len(data) - 16:
            work[TAGS + cell] = AT_THE_END
            any_at_the_end = True
            continue
        length = min(end - start, TOO_LONG)
        key = load_word(data, start) & work[MASKS + length]
        tag = work[SIZE_TAGS + length]
        if longest > 8:
            tag |= load_word(data, start + 8) & work[REST_MASKS + length]
        if longest > INLINE_BYTES:
            key = choose(length == TOO_LONG, long_key(data, start, max(end, start + 8), seed), key)
            tag = choose(length == TOO_LONG, long_tag(end - start), tag)
        note_key(work, cell, key, tag, seed, slots)
    return any_at_the_end


@helper
def has_few_long(table: tuple) -> bool:
    """As among words. Then it is quicker to take every cell for a short one, and go back for the others."""
    _, offsets, _, count = table
    return offsets[count] <= count * INLINE_BYTES


@helper
def list_long(size: int, work: Ints) -> int:
    """Lists in WAITING the cells of a tile whose tag is that of no short value. Returns their number."""
    found = 0
    for cell in range(size):
        work[WAITING + found] = cell
        found += shift_right(work[TAGS + cell], 24) > INLINE_BYTES + 1
    return found


@helper
def note_keys(column: tuple, first: int, size: int, longest: int, seed: int, table: tuple, work: Ints) -> None:
    """Fills KEYS, TAGS and PLACES for a tile, and starts to fetch those slots."""
    data, starts, ends, stride, gap = column
    slots = table[0]
    if stride == 0:
        for cell in range(size):
            note_key(work, cell, starts[first + cell], INTEGER_TAG, seed, slots)
        return
    if longest <= 8:
        goes_back = note_texts(column, first, size, 8, seed, slots, work)
    elif longest <= INLINE_BYTES or has_few_long(table):
        goes_back = note_texts(column, first, size, INLINE_BYTES, seed, slots, work) | (longest > INLINE_BYTES)
    else:
        goes_back = note_texts(column, first, size, TOO_LONG, seed, slots, work)
    for index in range(list_long(size, work) if goes_back else 0):
        cell = work[WAITING + index]
        at = (first + cell) * stride
        key, tag = text_key(data, starts[at] + gap, ends[at], seed)
        note_key(work, cell, key, tag, seed, slots)


@helper
def match_keys(slots: Ints, count: int, size: int, work: Ints, codes: Codes, at: int) -> int:
    """Gives each cell of a tile the code of the first slot with its key and tag, or -1. Returns how many get that."""
    for cell in range(size):  # most are in their home slot
        place = work[PLACES + cell]
        entry = slots[place + 1]
        difference = (slots[place] ^ work[KEYS + cell]) | ((entry & 0xFFFFFFFF) ^ work[TAGS + cell])
        codes[at + cell] = choose(difference == 0, entry >> 32, -1)
    waiting = missed = list_absent(codes, at, size, count, work, WAITING)
    step = 0
    while waiting:  # each round tries the next slot for the cells that are left
        step += 2
        for index in range(waiting):  # apart, since a processor may not move these loads past the stores below
            place = (work[PLACES + work[WAITING + index] - at] + step) & (len(slots) - 1)
            work[STORED + index] = slots[place]
            work[ENTRIES + index] = slots[place + 1]
        tried = waiting
        waiting = 0
        for index in range(tried):
            cell = work[WAITING + index] - at
            entry = work[ENTRIES + index]
            wrong = not_this(work[STORED + index], entry, work[KEYS + cell], work[TAGS + cell], count)
            codes[at + cell] = entry >> 32 | -wrong
            missed += wrong - 1
            work[WAITING + waiting] = at + cell
            waiting += wrong & int(entry != 0)
    return missed


@helper
def confirm_long(column: tuple, first: int, size: int, table: tuple, longest: int, work: Ints, codes: Codes) -> int:
    """Compares the cells of a tile with the stored values whose hash they share. Lists in WAITING those that differ."""
    data, starts, ends, stride, gap = column
    _, offsets, arena, count = table
    have_one_length = offsets[count] == count * longest  # as most ids do, which spares a read from memory
    for cell in range(size):
        code = max(codes[first + cell], 0)
        work[STORED + cell] = code * longest if have_one_length else offsets[code]
        prefetch(arena, work[STORED + cell])
        prefetch(arena, work[STORED + cell] + min(longest, 32) - 1)
    differing = 0
    at = first * stride
    for cell in range(size):
        start = starts[at] + gap
        length = ends[at] - start
        at += stride
        stored = work[STORED + cell]
        if 8 <= length <= 16 and stored + length <= len(arena):  # two words, so as to touch no further line
            head = load_word(data, start) ^ load_word(arena, stored)
            if head | (load_word(data, start + length - 8) ^ load_word(arena, stored + length - 8)) == 0:
                continue
        elif start <= len(data) - 32 and stored <= len(arena) - 32:
            if first_difference((data, start), (arena, stored)) >= length:  # the tag has the length
                continue
        code = codes[first + cell]
        if work[TAGS + cell] & LONG_TAG and code >= 0 and not same_long(column, first + cell, table, code):
            work[WAITING + differing] = first + cell
            differing += 1
    return differing


@helper
def confirm_few_long(column: tuple, first: int, size: int, table: tuple, work: Ints, codes: Codes) -> int:
    """`confirm_long` without a look at the short cells."""
    _, offsets, arena, _ = table
    found = list_long(size, work)
    for index in range(found):
        prefetch(arena, offsets[max(codes[first + work[WAITING + index]], 0)])
    differing = 0
    for index in range(found):
        row = first + work[WAITING + index]
        if codes[row] >= 0 and not same_long(column, row, table, codes[row]):
            work[WAITING + differing] = row
            differing += 1
    return differing


@helper
def place_as_ids(column: tuple, first: int, size: int, ids: Codes, work: Ints) -> None:
    """Fills PLACES for a tile, and starts to fetch those ids. The loops of plain arithmetic vectorise."""
    data, starts, ends, stride, gap = column
    if stride == 0:
        for cell in range(size):
            place = integer_id_place(starts[first + cell])
            work[PLACES + cell] = choose(place < len(ids), place, NO_ID)
    else:
        at = first * stride
        for cell in range(size):
            start = starts[at] + gap
            work[TAGS + cell] = ends[at] - start
            at += stride
            if start <= len(data) - 8:
                work[KEYS + cell] = load_word(data, start)
            else:
                work[TAGS + cell] = TOO_LONG
        for cell in range(size):
            place = text_id_place(work[KEYS + cell], work[TAGS + cell])
            work[PLACES + cell] = choose(place < len(ids), place, NO_ID)
    for cell in range(size if len(ids) > CACHED_IDS else 0):
        prefetch(ids, work[PLACES + cell])


@helper
def match_ids(ids: Codes, count: int, size: int, work: Ints, codes: Codes, at: int) -> int:
    """Gives each cell of a tile the code at its place. Returns how many, listed in WAITING, have none."""
    for cell in range(size):
        codes[at + cell] = ids[work[PLACES + cell]]
    return list_absent(codes, at, size, count, work, WAITING)


@helper
def probe_waiting(column: tuple, waiting: int, table: tuple, seed: int, work: Ints, codes: Codes) -> int:
    """Settles the cells in WAITING one by one. Returns how many are absent."""
    note_absent(column, waiting, seed, table[0], work)
    missed = 0
    for index in range(waiting):
        row = work[WAITING + index]
        key = work[KEYS + index]
        tag = work[TAGS + index]
        codes[row] = max(probe(column, row, table, home(key, tag, seed, len(table[0]) // 2), key, tag), -1)
        missed += codes[row] < 0
    return missed


@helper
def holds_integers(column: tuple) -> bool:
    _, _, _, stride, _ = column
    return stride == 0


@helper
def ids_for(column: tuple, tables: Ints, fields: int) -> Codes:
    """Empty unless the table has ids of the column's kind."""
    suits = holds_integers(column) == (tables[fields + IDS_TAG] == INTEGER_TAG)
    return codes_at(tables[fields + IDS], tables[fields + IDS_SIZE] * suits)


@helper
def fetch_rows(column: tuple, rows: int, first: int, share: int, shares: int) -> None:
    """Starts to fetch one share of the next tile's text, and of the bounds of the tile after that.

    In a split block the columns lie interleaved. The first to visit a tile would wait for each row's lines in turn.
    """
    data, starts, ends, stride, _ = column
    if not 1 < stride <= min(4 * shares, WIDEST_FETCHED) or first + 2 * TILE >= rows:
        return
    step = TILE // shares + 1
    low = (first + TILE + min(share * step, TILE)) * stride
    high = (first + TILE + min(share * step + step, TILE)) * stride
    for position in range(starts[low], min(starts[high], starts[low] + 64 * TILE), 64):
        prefetch(data, position)
    for at in range(low + TILE * stride, high + TILE * stride, 8):
        prefetch(starts, at)
        prefetch(ends, at)


@helper
def fetch_along_rows(column: tuple, rows: int, first: int, share: int) -> None:
    """For rows too wide for `fetch_rows`: starts to fetch what later columns will need, for an eighth of the tile."""
    data, starts, ends, stride, _ = column
    for row in range(first + share % 8, min(first + TILE, rows) if stride > WIDEST_FETCHED else 0, 8):
        prefetch(starts, row * stride + 16)
        prefetch(ends, row * stride + 16)
        prefetch(data, ends[row * stride] + 96)


@helper
def prepare_tile(column: tuple, first: int, size: int, tables: Ints, fields: int, seed: int, work: Ints) -> None:
    ids = ids_for(column, tables, fields)
    if len(ids):
        place_as_ids(column, first, size, ids, work)
    else:
        note_keys(column, first, size, tables[fields + LONGEST], seed, open_table(tables, fields), work)


@helper
def match_tile(
    column: tuple, first: int, size: int, tables: Ints, fields: int, seed: int, work: Ints, codes: Codes
) -> int:
    """Returns how many cells are absent."""
    table = open_table(tables, fields)
    slots, _, _, count = table
    ids = ids_for(column, tables, fields)
    missed = 0
    doubtful = 0
    if len(ids):
        doubtful = match_ids(ids, count, size, work, codes, first)
    else:
        missed = match_keys(slots, count, size, work, codes, first)
        if tables[fields + LONGEST] > INLINE_BYTES and not holds_integers(column):
            if has_few_long(table):
                doubtful = confirm_few_long(column, first, size, table, work, codes)
            else:
                doubtful = confirm_long(column, first, size, table, tables[fields + LONGEST], work, codes)
    return missed + probe_waiting(column, doubtful, table, seed, work, codes)


@kernel
def look_up(
    columns: Ints, tables: Ints, rows: int, seed: int, work: Ints, ahead: Ints, codes: Codes, misses: Ints
) -> int:
    """Fills `codes`, a row per column, with -1 for an absent value. Returns the number of those.

    A tile of rows stays in cache while each column visits it. Each visit is prepared one step ahead, so that its
    slots arrive while the step before is matched.
    """
    fill_masks(work)
    fill_masks(ahead)
    total = 0
    number = -1
    first = 0
    while first < rows:
        next_number, next_first = (number + 1, first) if number + 1 < len(misses) else (0, first + TILE)
        if next_first < rows:
            column = open_column(columns, next_number * COLUMN_FIELDS, rows)
            fields = columns[next_number * COLUMN_FIELDS + TABLE] * TABLE_FIELDS
            fetch_rows(column, rows, next_first, next_number, len(misses))
            fetch_along_rows(column, rows, next_first, next_number)
            prepare_tile(column, next_first, min(TILE, rows - next_first), tables, fields, seed, ahead)
        if number >= 0:
            column = open_column(columns, number * COLUMN_FIELDS, rows)
            fields = columns[number * COLUMN_FIELDS + TABLE] * TABLE_FIELDS
            size = min(TILE, rows - first)
            missed = match_tile(column, first, size, tables, fields, seed, work, codes_of(codes, number, rows))
            misses[number] += missed
            total += missed
        number = next_number
        first = next_first
        work, ahead = ahead, work
    return total
