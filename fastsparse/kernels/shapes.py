"""Kernels that reduce numbers and times to their shapes, and tell float32's numbers from others."""

import numpy as np

from .native import helper, kernel
from .primitives import Bytes, Floats, Ints
from .words import copy, word_at

LONGEST_VALUE = 400  # bytes; a float in plain digits is shorter
PLUS, MINUS, ZERO, ONE, NINE, COLON = 43, 45, 48, 49, 57, 58
LOWER_E, UPPER_Z = 101, 90
ONES = 0x0101010101010101
LOWER_CASE = 0x20 * ONES
# What `mask_digits` makes of a cell.
WORD, CONSTANT, DIGITS = range(3)
TRUE, FALSE, NAN, INF, MINUS_INF = (int.from_bytes(name, "little") for name in b"true false nan inf -inf".split())


@helper
def form_of(data: Bytes, start: int, end: int) -> int:
    """WORD, CONSTANT or DIGITS. It errs only in taking some words for one of the others."""
    head = word_at(data, start, min(end - start, 8))
    letters = head & (0x40 * ONES)
    lowered = head | letters >> 1
    if lowered in (TRUE, FALSE, NAN, INF, MINUS_INF):
        return CONSTANT
    # No number or time has a letter other than `e` among its first eight bytes. This finds most words at once.
    not_e = ((lowered ^ LOWER_E * ONES) & 0x3F * ONES) + 0x3F * ONES
    if letters & not_e or end - start > LONGEST_VALUE:
        return WORD
    for position in range(start, end):
        byte = data[position]
        if not (PLUS <= byte <= COLON or byte in (32, 69, 84, UPPER_Z, LOWER_E)):  # space, E, T
            return WORD
    return DIGITS


@helper
def mask_in_place(shape: Bytes, start: int, end: int) -> None:
    """Turns the digits that carry the value into ones: not padding, an exponent or a time's offset."""
    first, last, in_clock = end, start, False
    for position in range(start, end):
        byte = shape[position]
        if byte | 32 == LOWER_E or (in_clock and byte in (PLUS, MINUS, UPPER_Z)):
            break
        in_clock |= byte == COLON
        if ONE <= byte <= NINE:
            first, last = min(first, position), position + 1
    for position in range(first, last):
        if ZERO <= shape[position] <= NINE:
            shape[position] = ONE


@kernel
def mask_digits(data: Bytes, starts: Ints, ends: Ints, rows: Ints, shapes: Bytes, offsets: Ints) -> int:
    """Lists in `rows` the cells that are not plainly words, writes the shape of each, and returns their number."""
    found, size = 0, 0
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
