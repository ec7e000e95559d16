"""Kernels on rows that each have several codes: row i has those from `pointers[i]` up to `pointers[i + 1]`."""

import math

from .runtime.calling import helper, kernel
from .runtime.primitives import Codes, Floats, Ints, bit_length, choose, count_bits, lower_bits, prefetch, shift_right

TILE = 1 << 13  # codes that are sorted together, unless one row has more
WIDEST_DIGIT = 11  # in bits
PLACE_MASK = 0xFFFFFFFF
SHORT_ROW = 64


@helper
def sort_by_digit(keys: Ints, size: int, shift: int, bits: int, counts: Codes, out: Ints) -> None:
    mask = (1 << bits) - 1
    for digit in range(mask + 1):
        counts[digit] = 0
    for index in range(size):
        counts[keys[index] >> shift & mask] += 1
    total = 0
    for digit in range(mask + 1):
        counts[digit], total = total, total + counts[digit]
    for index in range(size):
        key = keys[index]
        digit = key >> shift & mask
        place = counts[digit]
        out[place] = key
        counts[digit] = place + 1


@helper
def sort_tile(keys: Ints, spare: Ints, size: int, counts: Codes) -> tuple[Ints, Ints]:
    """By the upper half of each key, and stably. Returns the array that has the result, and then the other."""
    highest = 0
    for index in range(size):
        highest |= keys[index]
    bits = bit_length(highest >> 32)
    widest = min(max(bit_length(size), 4), WIDEST_DIGIT)
    rounds = (bits + widest - 1) // widest
    for done in range(rounds):
        digit_bits = (bits + rounds - 1) // rounds
        sort_by_digit(keys, size, 32 + done * digit_bits, digit_bits, counts, spare)
        keys, spare = spare, keys
    return keys, spare


@kernel
def are_merged(pointers: Ints, codes: Codes) -> int:
    """1 if each row's codes rise, and none is negative. It stops at the first row that shows otherwise."""
    for row in range(len(pointers) - 1):
        previous = -1
        for at in range(pointers[row], pointers[row + 1]):
            if codes[at] <= previous:
                return 0
            previous = codes[at]
    return 1


@kernel
def merge_short_rows(pointers: Ints, codes: Codes, ordered: Codes, last_rows: Codes) -> int:
    """`merge_rows` without sums, for rows of up to SHORT_ROW codes, which is the size of the last two arrays.

    A code's place is the number of lower ones, which a few vector compares give. A repeat leaves a gap after it.
    """
    size = 0
    start = 0
    for row in range(len(pointers) - 1):
        length = pointers[row + 1] - start
        source = codes
        first = start
        if start + SHORT_ROW > len(codes):  # the compares would read past the end
            for index in range(length):
                last_rows[index] = codes[start + index]
            source = last_rows
            first = 0
        for index in range(SHORT_ROW):
            ordered[index] = -1
        within = shift_right(-1, SHORT_ROW - max(length, 1))
        for index in range(length):
            code = source[first + index]
            lower = lower_bits(source, first, code) | lower_bits(source, first + 32, code) << 32
            ordered[count_bits(lower & within)] = code
        for index in range(length):
            codes[size] = ordered[index]
            size += ordered[index] >= 0
        start += length
        pointers[row + 1] = size
    return size


@kernel
def merge_rows(
    pointers: Ints,
    codes: Codes,
    values: Floats,
    keys: Ints,
    spare: Ints,
    rows: Codes,
    counts: Codes,
    cursors: Codes,
    sums: Floats,
) -> int:
    """In place: sorts each row's codes, and drops negative ones and repeats. Returns how many are left.

    Unless `sums` is empty, it gets the total of each one's values in their order, or without values their number.
    It sorts a tile of rows by code and then deals it out to the rows, so the time is linear however long they are.
    `keys`, `spare` and `rows` have room for a tile or the longest row, and `cursors` for a tile.
    """
    size = 0
    first_row = 0
    start = 0
    while first_row < len(pointers) - 1:
        tile_start = start
        kept = 0
        height = 0
        while first_row + height < len(pointers) - 1 and height < TILE:
            end = pointers[first_row + height + 1]
            if height and end - tile_start > TILE:
                break
            cursors[height] = kept
            for at in range(start, end):
                code = codes[at]
                keys[kept] = code << 32 | (at - tile_start if len(values) else height)
                kept += code >= 0
            for at in range(start, end if len(values) else start):
                rows[at - tile_start] = height
            start = end
            height += 1
        by_code, by_row = sort_tile(keys, spare, kept, counts)
        for index in range(kept):
            key = by_code[index]
            row = rows[key & PLACE_MASK] if len(values) else key & PLACE_MASK
            place = cursors[row]
            by_row[place] = key
            cursors[row] = place + 1
        first = 0
        for row in range(height):
            last = cursors[row]
            previous = -1
            repeats = 0
            for index in range(first, last):
                code = by_row[index] >> 32
                is_new = code != previous
                size += is_new
                codes[size - 1] = previous = code
                if len(values):
                    value = values[tile_start + (by_row[index] & PLACE_MASK)]
                    sums[size - 1] = value if is_new else sums[size - 1] + value
                elif len(sums):
                    repeats = choose(is_new, 1, repeats + 1)
                    sums[size - 1] = repeats
            pointers[first_row + row + 1] = size
            first = last
        first_row += height
    return size


# For each code, side by side so that one fetch brings both: the last row that had it, and its count.
LAST_ROW, COUNT, TALLY_FIELDS = range(3)


@kernel
def count_rows(pointers: Ints, codes: Codes, weights: Ints, first_row: int, tallies: Ints, new_codes: Codes) -> int:
    """Adds to each code's count the rows that have it, or their weights. Rows count from 1, and negative codes not.

    Returns the number of distinct codes in each row, added up. Unless `new_codes` is empty, each code that no row had
    is appended to it. Its last place holds its length.
    """
    total = 0
    listed = new_codes[len(new_codes) - 1] if len(new_codes) else 0
    for row in range(len(pointers) - 1):
        weight = weights[row] if len(weights) else 1
        for at in range(pointers[row], pointers[row + 1]):
            prefetch(tallies, TALLY_FIELDS * codes[min(at + 24, len(codes) - 1)])
            code = codes[at]
            if code < 0:
                continue
            last_row = tallies[TALLY_FIELDS * code + LAST_ROW]
            is_first = int(last_row != first_row + row)
            tallies[TALLY_FIELDS * code + LAST_ROW] = first_row + row
            tallies[TALLY_FIELDS * code + COUNT] += is_first * weight
            total += is_first
            if len(new_codes):
                new_codes[listed] = code
                listed += last_row == 0
    if len(new_codes):
        new_codes[len(new_codes) - 1] = listed
    return total


@kernel
def weigh_rows(pointers: Ints, columns: Codes, factors: Floats, values: Floats) -> int:
    """Multiplies each value by its column's factor, and then scales each row to length 1.

    The steps and their order are scikit-learn's, so that the results agree to the last bit.
    """
    for row in range(len(pointers) - 1):
        squares = 0.0
        for at in range(pointers[row], pointers[row + 1]):
            value = values[at] * factors[columns[at]]
            values[at] = value
            squares += value * value
        length = math.sqrt(squares) if squares else 1.0
        for at in range(pointers[row], pointers[row + 1]):
            values[at] /= length
    return 0


@kernel
def rank_by_appearance(codes: Codes, ranks: Codes, ranked: int) -> int:
    """Replaces each code with its rank, and gives the next to one whose rank is -1. Returns how many have a rank."""
    for at in range(len(codes)):
        prefetch(ranks, codes[min(at + 32, len(codes) - 1)])
        code = codes[at]
        is_new = ranks[code] < 0
        rank = choose(is_new, ranked, ranks[code])
        codes[at] = ranks[code] = rank
        ranked += is_new
    return ranked
