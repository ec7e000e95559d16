"""Kernels of the hashed features."""

from .runtime.calling import helper, kernel
from .runtime.primitives import Bytes, Codes, Floats, Ints, codes_at, load_word, shift_right
from .table import INLINE_BYTES, TILE, open_column, short_key
from .words import word_at

LOW = 0xFFFFFFFF
# The lists in the work array, each a tile long.
KEYS, TAGS, SIZES, UNUSUAL, WORK_SIZE = range(0, 5 * TILE, TILE)


@helper
def rotate(word: int, bits: int) -> int:
    word &= LOW
    return (word << bits | word >> (32 - bits)) & LOW


@helper
def mix_in(state: int, block: int, is_whole: bool) -> int:
    """MurmurHash3's step for four bytes, or for the fewer that end the text."""
    state ^= rotate((block & LOW) * 0xCC9E2D51, 15) * 0x1B873593 & LOW
    return (rotate(state, 13) * 5 + 0xE6546B64) & LOW if is_whole else state


@helper
def load_short_cells(column: tuple, first: int, size: int, work: Ints) -> int:
    """Fills KEYS, TAGS and SIZES for a tile. Returns how many cells, listed in UNUSUAL, are long or at the very end."""
    data, starts, ends, stride, gap = column
    unusual = 0
    for cell in range(size):
        start = starts[(first + cell) * stride] + gap
        length = ends[(first + cell) * stride] - start
        if start + 16 <= len(data):
            work[KEYS + cell] = load_word(data, start)
            work[TAGS + cell] = load_word(data, start + 8)
        else:
            length = INLINE_BYTES + 1
        work[SIZES + cell] = length
        work[UNUSUAL + unusual] = cell
        unusual += length > INLINE_BYTES
    for cell in range(size):
        work[KEYS + cell], work[TAGS + cell] = short_key(work[KEYS + cell], work[TAGS + cell], work[SIZES + cell])
    return unusual


@kernel
def murmur(prefix: Bytes, cells: Ints, width: int, work: Ints, hashes: Codes) -> int:
    """MurmurHash3 (x86, 32-bit, seed 0) of the prefix followed by each cell; with a width, `abs(hash) % width`."""
    column = open_column(cells, 0, len(hashes))
    opening = 0
    spare = len(prefix) & 3
    data, starts, ends, stride, gap = column
    for position in range(0, len(prefix) - spare, 4):
        opening = mix_in(opening, word_at(prefix, position, 4), True)
    leftover = word_at(prefix, len(prefix) - spare, spare)
    for first in range(0, len(hashes), TILE):
        size = min(TILE, len(hashes) - first)
        unusual = load_short_cells(column, first, size, work)
        for cell in range(size):  # a short cell is all in its key and tag, and this loop vectorises
            key = work[KEYS + cell]
            left = spare + work[SIZES + cell]
            low = leftover | key << (8 * spare)
            high = shift_right(shift_right(key, 1), 63 - 8 * spare) | (work[TAGS + cell] & 0xFFFFFF) << (8 * spare)
            state = mix_in(mix_in(opening, low, left >= 4), low >> 32, left >= 8)
            work[KEYS + cell] = mix_in(mix_in(state, high, left >= 12), high >> 32, False)
        for index in range(unusual):
            cell = work[UNUSUAL + index]
            start = starts[(first + cell) * stride] + gap
            end = ends[(first + cell) * stride]
            work[SIZES + cell], state, pending = end - start, opening, leftover
            while end - start >= 4:
                pending |= word_at(data, start, 4) << (8 * spare)
                state = mix_in(state, pending, True)
                pending = pending >> 32
                start = start + 4
            pending |= word_at(data, start, end - start) << (8 * spare)
            work[KEYS + cell] = mix_in(mix_in(state, pending, spare + end - start >= 4), pending >> 32, False)
        inverse = 1 / max(width, 1)
        for cell in range(size):
            state = work[KEYS + cell] ^ (len(prefix) + work[SIZES + cell])
            state = (state ^ state >> 16) * 0x85EBCA6B & LOW
            state = (state ^ state >> 13) * 0xC2B2AE35 & LOW
            state ^= state >> 16
            magnitude = min(state, LOW + 1 - state)
            # Half a unit keeps the product clear of whole numbers, so the float's rounding cannot matter.
            hashes[first + cell] = magnitude - int((magnitude + 0.5) * inverse) * width if width else state
    return 0


@helper
def sort_tile(tile: Codes, count: int) -> None:
    """Sorts `count` lists of a tile against each other by Batcher's network, which vectorises across the rows."""
    run = 1
    while run < count:
        distance = run
        while distance:
            for base in range(distance % run, count - distance, 2 * distance):
                for low in range(base, min(base + distance, count - distance)):
                    if low ^ (low + distance) < 2 * run:
                        for row in range(low * TILE, (low + 1) * TILE):
                            a = tile[row]
                            b = tile[row + distance * TILE]
                            tile[row], tile[row + distance * TILE] = min(a, b), max(a, b)
            distance //= 2
        run *= 2


@kernel
def merge_across(sources: Ints, tile: Codes, pointers: Ints, columns: Codes, repeats: Floats) -> int:
    """Makes a row of the i-th column at each address: sorted, with equal ones merged and counted in `repeats`."""
    rows = len(pointers) - 1
    count = len(sources)
    size = 0
    pointers[0] = 0
    for first in range(0, rows, TILE):
        height = min(TILE, rows - first)
        for number in range(count):
            source = codes_at(sources[number], rows)
            for row in range(height):
                tile[number * TILE + row] = source[first + row]
        sort_tile(tile, count)
        for row in range(height):
            previous = -1
            for number in range(count):
                column = tile[number * TILE + row]
                if column == previous:
                    repeats[size - 1] += 1
                else:
                    columns[size], repeats[size], previous = column, 1, column
                    size += 1
            pointers[first + row + 1] = size
    return size
