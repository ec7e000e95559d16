"""Writes a float as the shortest decimal that reads back as it, by Giulietti's Schubfach method."""

import functools

import numpy as np

from .runtime.calling import helper
from .runtime.primitives import Bytes, Ints, fold_multiply, shift_right
from .words import write_integer

LONGEST_FLOAT = 26
LOWEST_POWER = -324
HIGHEST_POWER = 292
LOW_63 = 2**63 - 1
HIDDEN_BIT = 2**52
MINUS = 45
POINT = 46
ZERO = 48


@functools.cache
def power_table() -> np.ndarray:
    """For each k, the leading 126 bits of 10^-k rounded up, in two halves."""
    halves: list[int] = []
    for power in range(LOWEST_POWER, HIGHEST_POWER + 1):
        scaled = 10**-power << 126 if power <= 0 else (1 << 1200) // 10**power
        halves += divmod((scaled >> (scaled.bit_length() - 126)) + 1, 2**63)
    return np.array(halves, np.int64)


@helper
def scaled_to_odd(high: int, low: int, value: int) -> int:
    """The product with a power's halves over 2^127, with its last bit set if that dropped anything."""
    # The sum of two 63-bit numbers is kept 2^63 too low, so that it cannot overflow and its sign tells the carry.
    middle = shift_right(high * value, 1) - LOW_63 - 1 + (fold_multiply(low, value) ^ (low * value))
    return ((fold_multiply(high, value) ^ (high * value)) + (middle >= 0)) | ((middle & LOW_63) != 0)


@helper
def shortest_decimal(mantissa: int, exponent: int, powers: Ints) -> tuple[int, int]:
    """Digits, and their power of ten, for the positive float `mantissa * 2**exponent`."""
    lopsided = int(mantissa == HIDDEN_BIT and exponent > -1074)  # the float below is nearer than the one above
    power = (exponent * 661971961083 - lopsided * 274743187321) >> 41  # the floor of log10 of the gap between floats
    shift = exponent + ((-power * 913124641741) >> 38) + 2
    high = powers[2 * (power - LOWEST_POWER)]
    low = powers[2 * (power - LOWEST_POWER) + 1]
    # In quarters of the last digit: the value, and the bounds of all that rounds to it.
    value = scaled_to_odd(high, low, (4 * mantissa) << shift)
    lowest = scaled_to_odd(high, low, (4 * mantissa - 2 + lopsided) << shift) + (mantissa & 1)
    highest = scaled_to_odd(high, low, (4 * mantissa + 2) << shift) - (mantissa & 1)
    digits = value >> 2
    tens = digits // 10
    if tens and (lowest <= 40 * tens) != (40 * tens + 40 <= highest):
        return tens + (lowest > 40 * tens), power + 1
    if (lowest <= 4 * digits) != (4 * digits + 4 <= highest):
        return digits + (lowest > 4 * digits), power
    return digits + ((value & 3) + (digits & 1) > 2), power


@helper
def write_float(bits: int, powers: Ints, out: Bytes, position: int) -> int:
    """Writes the float64 that has these bits, and returns the position after it."""
    mantissa = bits & (HIDDEN_BIT - 1)
    field = (bits >> 52) & 2047
    if bits < 0:
        out[position] = MINUS
        position += 1
    if field == 2047:
        word = 0x6E616E if mantissa else 0x666E69  # nan, inf
        out[position], out[position + 1], out[position + 2] = word & 255, (word >> 8) & 255, word >> 16
        return position + 3
    if field == 0 and mantissa == 0:
        return write_integer(0, out, position)
    digits, power = shortest_decimal(mantissa | (HIDDEN_BIT if field else 0), max(field, 1) - 1075, powers)
    for zeros, divisor in ((8, 100_000_000), (8, 100_000_000), (4, 10_000), (2, 100), (1, 10)):
        if digits % divisor == 0:
            digits = digits // divisor
            power = power + zeros
    end = write_integer(digits, out, position)
    before_point = end - position + power
    if power >= 0 and before_point <= 16:
        for place in range(end, end + power):
            out[place] = ZERO
        return end + power
    if power < 0 < before_point:
        return insert_point(out, position + before_point, end)
    if -4 < before_point <= 0:
        for place in range(end - 1, position - 1, -1):
            out[place + 1 - before_point] = out[place]
        for place in range(position, position + 1 - before_point):
            out[place] = ZERO
        return insert_point(out, position + 1, end + 1 - before_point)
    end = insert_point(out, position + 1, end) if digits >= 10 else end
    out[end] = 101  # e
    return write_integer(before_point - 1, out, end + 1)


@helper
def insert_point(out: Bytes, position: int, end: int) -> int:
    for place in range(end, position, -1):
        out[place] = out[place - 1]
    out[position] = POINT
    return end + 1
