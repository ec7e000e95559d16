"""Kernels that reduce numbers and times to their shapes, and tell float32's numbers from others."""

import numpy as np

from .runtime.calling import helper, kernel
from .runtime.primitives import Bytes, Floats, Ints
from .words import copy, low_bytes, word_at

LONGEST_VALUE = 400  # bytes; a float in plain digits is shorter
PLUS, MINUS, ZERO, ONE, NINE, COLON = 43, 45, 48, 49, 57, 58
LOWER_E = 101
UPPER_Z = 90
ONES = 0x0101010101010101
LOWER_CASE = 0x20 * ONES
# What `mask_digits` makes of a cell.
WORD, CONSTANT, DIGITS = range(3)
TRUE, FALSE, NAN, INF, MINUS_INF = (int.from_bytes(name, "little") for name in b"true false nan inf -inf".split())


@helper
def has_other_letters(head: int) -> bool:
    """Whether eight bytes hold a letter other than `e`. No number or time starts so, and most words do."""
    not_e = (((head | LOWER_CASE) ^ LOWER_E * ONES) & 0x3F * ONES) + 0x3F * ONES
    return head & not_e & (0x40 * ONES) != 0


@helper
def form_of(data: Bytes, start: int, end: int) -> int:
    """WORD, CONSTANT or DIGITS. It errs only in taking some words for one of the others."""
    head = word_at(data, start, min(end - start, 8))
    if head | (head & (0x40 * ONES)) >> 1 in (TRUE, FALSE, NAN, INF, MINUS_INF):
        return CONSTANT
    if has_other_letters(head) or end - start > LONGEST_VALUE:
        return WORD
    for position in range(start, end):
        byte = data[position]
        if not (PLUS <= byte <= COLON or byte in (32, 69, 84, UPPER_Z, LOWER_E)):  # space, E, T
            return WORD
    return DIGITS


@helper
def are_digits(word: int, count: int) -> bool:
    """Whether the first `count` bytes of a word are all digits."""
    values = word ^ (ZERO * ONES)
    return low_bytes((values | (values & 0x7F * ONES) + 0x76 * ONES) & ~(0x7F * ONES), count) == 0


@kernel
def sift(data: Bytes, starts: Ints, ends: Ints, longest: int, rows: Ints, seen: Ints) -> int:
    """Lists in `rows` the cells that are not plainly a word, a gap or an integer of up to `longest` digits.

    Returns their number. `seen[0]` becomes 1 if there is such a word, and `seen[1]` gets bit n for n such digits.
    """
    found = 0
    words = 0
    lengths = 0
    for row in range(len(starts)):
        start = starts[row]
        size = ends[row] - start
        head = word_at(data, start, min(size, 8))
        rest = word_at(data, start + 8, min(max(size - 8, 0), 8))
        is_word = has_other_letters(head) & (size > 5)  # a shorter one may be `true` or `NaN`
        is_plain = are_digits(head, min(size, 8)) & are_digits(rest, min(max(size - 8, 0), 8))
        is_plain &= (size <= longest) & ((head & 255 != ZERO) | (size == 1))
        words |= int(is_word)
        lengths |= int(is_plain) << min(size, 63)
        rows[found] = row
        found += 1 - int(is_word | is_plain)
    seen[0], seen[1] = words, lengths
    return found


@helper
def mask_in_place(shape: Bytes, start: int, end: int) -> None:
    """Turns the digits that carry the value into ones: not padding, an exponent or a time's offset."""
    first = end
    last = start
    in_clock = False
    for position in range(start, end):
        byte = shape[position]
        if byte | 32 == LOWER_E or (in_clock and byte in (PLUS, MINUS, UPPER_Z)):
            break
        in_clock |= byte == COLON
        if ONE <= byte <= NINE:
            first = min(first, position)
            last = position + 1
    for position in range(first, last):
        if ZERO <= shape[position] <= NINE:
            shape[position] = ONE


@kernel
def mask_digits(data: Bytes, starts: Ints, ends: Ints, rows: Ints, shapes: Bytes, offsets: Ints) -> int:
    """Lists in `rows` the cells that are not plainly words, writes the shape of each, and returns their number."""
    found = 0
    size = 0
    offsets[0] = 0
    for row in range(len(starts)):
        form = form_of(data, starts[row], ends[row])
        if form != WORD:
            size = copy(data, starts[row], ends[row], shapes, size)
            if form == DIGITS:
                mask_in_place(shapes, offsets[found], size)
            rows[found] = row
            found += 1
            offsets[found] = size
    return found


@helper
def rounded(size: float, places: int, powers: Floats) -> float:
    """A positive number rounded to some decimal places, halves to even. Adding 2^52 drops the fraction."""
    if places >= 0:
        return (size * powers[places] + 2.0**52 - 2.0**52) / powers[places]
    return (size / powers[-places] + 2.0**52 - 2.0**52) * powers[-places]


@kernel
def shortest_singles(sizes: Floats, powers: Floats, shortest: Floats, digits: Bytes) -> int:
    """For the float32 nearest to each number from 1e-13 to 1e22: its shortest decimal, and that one's digits.

    Fewer than six digits count as six. `powers` has those of ten, up to the 22nd.
    """
    for row in range(len(sizes)):
        single = np.float64(np.float32(sizes[row]))
        magnitude = 0
        while magnitude < 22 and single >= powers[magnitude + 1]:
            magnitude += 1
        while -14 < magnitude <= 0 and single * powers[-magnitude] < 1:
            magnitude -= 1
        count = 6
        while count < 9 and np.float32(rounded(single, count - 1 - magnitude, powers)) != single:
            count += 1
        shortest[row] = rounded(single, count - 1 - magnitude, powers)
        digits[row] = count
    return 0
