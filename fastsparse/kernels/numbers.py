"""Kernels that read trimmed cells as numbers."""

import math

from .runtime.calling import helper, kernel
from .runtime.primitives import Bytes, Floats, Ints, choose, load_word
from .words import EACH_BYTE, are_digits, copy, digits_value

MINUS, PLUS, POINT, ZERO = 45, 43, 46, 48
# What `parse_floats` writes in place of a value.
EMPTY = math.nan
NOT_A_NUMBER = math.inf
NEEDS_FULL_PARSER = -math.inf


@helper
def skip_digits(data: Bytes, position: int, end: int) -> int:
    while position < end and ZERO <= data[position] <= ZERO + 9:
        position += 1
    return position


@helper
def skip_sign(data: Bytes, position: int, end: int) -> int:
    return position + (position < end and data[position] in (MINUS, PLUS))


@helper
def append_digits(data: Bytes, position: int, end: int, value: int) -> tuple[int, int]:
    """Goes on reading digits into `value`, which stops growing beyond 2^53."""
    if end - position >= 8 and value < 10**8:  # eight at once, as in a timestamp or a long fraction
        digits = load_word(data, position) ^ ZERO * EACH_BYTE
        if are_digits(digits):
            value = value * 10**8 + digits_value(digits)
            position += 8
    while position < end and ZERO <= data[position] <= ZERO + 9:
        value = min(value * 10 + data[position] - ZERO, 2**54)
        position += 1
    return position, value


@helper
def long_whole_number(data: Bytes, start: int, end: int) -> int:
    """For 9 to 15 bytes, as a timestamp has: their value if all are digits, or else -1."""
    head = (load_word(data, start) ^ ZERO * EACH_BYTE) << 8 * (16 - (end - start))
    tail = load_word(data, end - 8) ^ ZERO * EACH_BYTE
    return choose(are_digits(head) & are_digits(tail), digits_value(head) * 10**8 + digits_value(tail), -1)


@kernel
def parse_floats(data: Bytes, starts: Ints, ends: Ints, decimal: int, powers: Floats, out: Floats) -> int:
    """Exact wherever digits and power of ten are both exact floats. Returns how many cells got an infinity."""
    others = 0
    for row in range(len(starts)):
        start = starts[row]
        end = ends[row]
        if start == end:
            out[row] = EMPTY
            continue
        whole = long_whole_number(data, start, end) if 8 < end - start < 16 else -1
        if whole >= 0:
            out[row] = whole
            continue
        first = skip_sign(data, start, end)
        position, mantissa = append_digits(data, first, end, 0)
        digits = position - first
        exponent = 0
        if position < end and data[position] == decimal:
            first = position + 1
            position, mantissa = append_digits(data, first, end, mantissa)
            digits = digits + position - first
            exponent = first - position
        if position < end and data[position] | 32 == 101:
            first = skip_sign(data, position + 1, end)
            position, power = append_digits(data, first, end, 0)
            exponent += -power if data[first - 1] == MINUS else power
            digits = digits if position > first else 0
        if position < end or digits == 0:
            out[row] = NOT_A_NUMBER
            others += 1
        elif mantissa >= 2**53 or abs(exponent) >= len(powers):
            out[row] = NEEDS_FULL_PARSER
            others += 1
        else:
            value = mantissa * powers[exponent] if exponent >= 0 else mantissa / powers[-exponent]
            out[row] = 0.0 - value if data[start] == MINUS else value
    return others


@kernel
def number_keys(data: Bytes, starts: Ints, ends: Ints, break_ties: bool, out: Bytes, offsets: Ints) -> int:
    """Writes for each plain number a key whose byte order is its exact order; other cells get an empty key.

    With `break_ties` the text follows the key, and the first cell that is neither empty nor a number returns -1.
    A key takes up to 7 bytes more than its text.
    """
    size = 0
    offsets[0] = 0
    for row in range(len(starts)):
        start = starts[row]
        end = ends[row]
        first = skip_sign(data, start, end)
        point = skip_digits(data, first, end)
        fraction = point + 1 < end and data[point] == POINT and skip_digits(data, point + 1, end) == end
        if point > first and (point == end or fraction):
            last = end
            while first < point and data[first] == ZERO:
                first += 1
            while last > point and data[last - 1] in (ZERO, POINT):
                last -= 1
            flip = 255 if data[start] == MINUS and last > first else 0
            out[size], out[size + 1] = 255 - flip, min(point - first, 255) ^ flip
            size += 2
            for shift in range(24 if point - first >= 255 else -8, -8, -8):
                out[size] = ((point - first) >> shift) ^ flip
                size += 1
            while first < last:
                out[size] = data[first] ^ flip
                size = size + 1
                first = first + 1
            out[size] = flip
            size = copy(data, start, end if break_ties else start, out, size + 1)
        elif break_ties and end > start:
            return -1
        offsets[row + 1] = size
    return size


# The forms of cell that `parse_integers` meets. FRACTION is whatever else starts as a number does.
GAP, LONG_INTEGER, FRACTION, OTHER = 1, 2, 4, 8


@kernel
def parse_integers(data: Bytes, starts: Ints, ends: Ints, out: Ints) -> int:
    """Returns the other forms that it met. Leading zeros, which a number would lose, make a cell OTHER."""
    forms = 0
    for row in range(len(starts)):
        start = starts[row]
        end = ends[row]
        first = start + (start < end and data[start] == MINUS)
        last = skip_digits(data, first, end)
        value = 0
        if start == end:
            forms |= GAP
        elif (last - first > 1 and data[first] == ZERO) or first == end or data[first] == PLUS:
            forms |= OTHER
        elif last < end:
            forms |= OTHER if data[last] | 32 == 101 and skip_digits(data, last + 1, end) == end else FRACTION
        else:
            for position in range(first, last):
                if value > (2**63 - 1 - (data[position] - ZERO)) // 10:
                    forms |= OTHER
                    break
                value = value * 10 + data[position] - ZERO
            forms |= LONG_INTEGER if value >= 2**53 else 0
        out[row] = -value if first > start else value
    return forms
