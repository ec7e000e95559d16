"""Finds the words of UTF-8 text as scikit-learn does: lower-cased, and two or more of what `\\w` matches.

`mask_text` copies the text with a space for each character that no word has. `find_words` lists what is between those.
"""

from .runtime.calling import helper, kernel
from .runtime.primitives import (
    Bytes,
    Codes,
    Ints,
    above_bits,
    choose,
    count_bits,
    shift_right,
    store_word,
    trailing_zeros,
)
from .words import copy, word_at

# A table has an entry for each code point, or 0 until its page is filled in. Above the lowest byte lies the UTF-8
# that takes the character's place. The lowest byte has the size of that, and these flags.
SIZE_BITS = 7
CASED = 8
CASE_IGNORABLE = 16
PAGE_BITS = 7
LAST_POINT = 0x10FFFF
PADDING = 64  # that the masked text needs beyond its end
SPACE = 32
CAPITAL_SIGMA = 0x3A3
FINAL_SIGMA = int.from_bytes("ς".encode(), "little")


@helper
def character_size(first_byte: int) -> int:
    return 1 + int(first_byte >= 0xC0) + int(first_byte >= 0xE0) + int(first_byte >= 0xF0)


@helper
def point_at(data: Bytes, position: int, end: int) -> int:
    word = word_at(data, position, min(end - position, 4))
    first_byte = word & 0xFF
    if first_byte < 0xC0:
        return first_byte
    two = (first_byte & 31) << 6 | word >> 8 & 63
    if first_byte < 0xE0:
        return two
    three = two << 6 | word >> 16 & 63
    return three if first_byte < 0xF0 else min((three & 0x7FFF) << 6 | word >> 24 & 63, LAST_POINT)


@helper
def is_final_sigma(data: Bytes, start: int, position: int, end: int, table: Ints) -> bool:
    """Unicode's rule: a cased letter comes before it and none after it, apart from marks and the like."""
    before = position
    entry = CASE_IGNORABLE
    while entry & CASE_IGNORABLE and before > start:
        before -= 1
        if data[before] & 0xC0 != 0x80:
            entry = table[point_at(data, before, end)]
    if not entry & CASED:
        return False
    after = position + 2
    entry = CASE_IGNORABLE
    while entry & CASE_IGNORABLE and after < end:
        entry = table[point_at(data, after, end)]
        after += character_size(data[after])
    return not entry & CASED


@helper
def mask_as_ascii(data: Bytes, position: int, case_bit: int, out: Bytes, size: int) -> None:
    """64 bytes, in a loop that vectorises."""
    for offset in range(64):
        byte = data[position + offset]
        is_letter = ((byte | 32) - 97) & 0xFF < 26
        is_other = ((byte - 48) & 0xFF < 10) | (byte == 95)
        out[size + offset] = byte | case_bit if is_letter else byte if is_other else SPACE


@kernel
def mask_text(
    data: Bytes, starts: Ints, ends: Ints, table: Ints, lowers: bool, lacking: Bytes, out: Bytes, out_ends: Ints
) -> int:
    """Writes each cell and then a space. Returns 0 if the table lacks a page, which it marks in `lacking`."""
    size = 0
    is_complete = 1
    for row in range(len(starts)):
        position = starts[row]
        end = ends[row]
        while position < end:
            if position + 64 <= len(data):
                mask_as_ascii(data, position, 32 * lowers, out, size)
                plain = min(trailing_zeros(above_bits(data, position, 127)), end - position)
                position += plain
                size += plain
            while position < end and (data[position] > 127 or position + 64 > len(data)):
                point = point_at(data, position, end)
                entry = table[point]
                if not entry:
                    lacking[point >> PAGE_BITS] = 1
                    is_complete = 0
                is_final = point == CAPITAL_SIGMA and lowers and is_final_sigma(data, starts[row], position, end, table)
                store_word(out, size, FINAL_SIGMA if is_final else entry >> 8)
                size += entry & SIZE_BITS
                position += character_size(data[position])
        out[size] = SPACE
        size += 1
        out_ends[row] = size
    return is_complete


@kernel
def find_words(masked: Bytes, cell_ends: Ints, pointers: Ints, bounds: Ints) -> int:
    """Lists where each word starts and ends, and returns their number. `bounds` has PADDING more places than bytes."""
    size = cell_ends[len(cell_ends) - 1]
    edges = 0
    within = 0
    for position in range(0, size, 64):
        bits = above_bits(masked, position, SPACE) & shift_right(-1, max(position + 64 - size, 0))
        changes = bits ^ (bits << 1 | within)
        within = shift_right(bits, 63)
        count = count_bits(changes)
        for first in range(0, count, 16):  # it writes too many, so that the processor can predict the loop
            for index in range(16):
                bounds[edges + first + index] = position + trailing_zeros(changes)
                changes &= changes - 1
        edges += count
    found = 0
    edge = 0
    pointers[0] = 0
    for row in range(len(cell_ends)):
        cell_end = cell_ends[row]
        while edge < edges and bounds[edge] < cell_end:
            start = bounds[edge]
            end = bounds[edge + 1]
            bounds[2 * found] = start
            bounds[2 * found + 1] = end
            found += end - start > choose(masked[start] < 128, 1, character_size(masked[start]))
            edge += 2
        pointers[row + 1] = found
    return found


@kernel
def pack_words(masked: Bytes, pointers: Ints, bounds: Ints, stop_codes: Codes, out: Bytes) -> int:
    """Copies the words with one space between them, and updates their lists. Returns their number.

    It leaves out a word that has a stop code. `stop_codes` may be empty.
    """
    size = 0
    found = 0
    first = 0
    for row in range(len(pointers) - 1):
        last = pointers[row + 1]
        for word in range(first, last):
            end = copy(masked, bounds[2 * word], bounds[2 * word + 1], out, size)
            out[end] = SPACE
            bounds[2 * found] = size
            bounds[2 * found + 1] = end
            is_kept = len(stop_codes) == 0 or stop_codes[word] < 0
            size = choose(is_kept, end + 1, size)
            found += is_kept
        pointers[row + 1] = found
        first = last
    return found


@kernel
def list_runs(pointers: Ints, bounds: Ints, shortest: int, longest: int, run_bounds: Ints) -> int:
    """Lists each row's runs of that many packed words, the shorter ones first, and updates the pointers."""
    found = 0
    first = 0
    for row in range(len(pointers) - 1):
        last = pointers[row + 1]
        for length in range(shortest, min(longest, last - first) + 1):
            for word in range(first, last - length + 1):
                run_bounds[2 * found] = bounds[2 * word]
                run_bounds[2 * found + 1] = bounds[2 * (word + length) - 1]
                found += 1
        pointers[row + 1] = found
        first = last
    return found
