"""Brings the events of a range of users together, and in order of user and item.

An event is one word. Its lowest bits are the item, the next ones the user's place in its range, and the rest a payload:
the high bits of a float whose others are zero, or the event's position in arrays beside the words.
"""

from .fill import TILE, widen
from .runtime.calling import helper, kernel
from .runtime.primitives import Codes, Ints, ints_at, prefetch, shift_right

# The fields of a column: row i has the word TABLE[CODES[i]]. A code width of 0 means that row i has code i.
CODES, CODE_WIDTH, TABLE, TABLE_SIZE, COLUMN_FIELDS = range(5)
RANGE_SHIFT = 47  # a user's word has the number of its range above these bits; a negative word drops the event
MOST_DIGIT_BITS = 11


@helper
def look_up_tile(columns: Ints, at: int, rows: int, first: int, size: int, tile: Ints) -> None:
    table = ints_at(columns[at + TABLE], columns[at + TABLE_SIZE])
    widen(columns[at + CODES], columns[at + CODE_WIDTH], rows, first, size, tile)
    for row in range(size):
        tile[row] = table[tile[row]]


@kernel
def pack_events(columns: Ints, tile: Ints, words: Ints, ranges: Codes, counts: Ints) -> int:
    """The columns are the user, the item and perhaps the payload. A dropped event gets the last range."""
    rows = len(words)
    dropped = len(counts) - 1
    for first in range(0, rows, TILE):
        size = min(TILE, rows - first)
        look_up_tile(columns, 0, rows, first, size, tile)
        for row in range(size):
            words[first + row] = tile[row]
        look_up_tile(columns, COLUMN_FIELDS, rows, first, size, tile)
        for row in range(size):
            word = words[first + row] | tile[row]
            ranges[first + row] = min(shift_right(word, RANGE_SHIFT), dropped)
            words[first + row] = word & ((1 << RANGE_SHIFT) - 1)
        for row in range(first, first + size):
            counts[ranges[row]] += 1
        if len(columns) > 2 * COLUMN_FIELDS:
            look_up_tile(columns, 2 * COLUMN_FIELDS, rows, first, size, tile)
            for row in range(size):
                words[first + row] |= tile[row]
    return 0


@kernel
def scatter(words: Ints, ranges: Codes, cursors: Ints, out: Ints) -> int:
    """Appends each word to its range."""
    for row in range(len(words)):
        place = cursors[ranges[row]]
        cursors[ranges[row]] = place + 1
        out[place] = words[row]
        prefetch(out, place + 16)
    return 0


@kernel
def number_payloads(words: Ints, key_bits: int) -> int:
    for row in range(len(words)):
        words[row] = words[row] & ((1 << key_bits) - 1) | row << key_bits
    return 0


@helper
def sort_digit(source: Ints, target: Ints, shift: int, bits: int, counts: Ints) -> None:
    mask = (1 << bits) - 1
    for digit in range(mask + 1):
        counts[digit] = 0
    for row in range(len(source)):
        counts[source[row] >> shift & mask] += 1
    total = 0
    for digit in range(mask + 1):
        counts[digit], total = total, total + counts[digit]
    for row in range(len(source)):
        word = source[row]
        place = counts[word >> shift & mask]
        counts[word >> shift & mask] = place + 1
        target[place] = word
        prefetch(target, place + 8)


@kernel
def sort_words(words: Ints, spare: Ints, bits: int, counts: Ints) -> int:
    """A stable sort by that many low bits. Returns 1 if the result is in `spare`."""
    passes = (bits + MOST_DIGIT_BITS - 1) // MOST_DIGIT_BITS
    shift = 0
    for number in range(passes):
        step = 1
        while step * (passes - number) < bits - shift:
            step += 1
        if number & 1:
            sort_digit(spare, words, shift, step, counts)
        else:
            sort_digit(words, spare, shift, step, counts)
        shift += step
    return passes & 1
