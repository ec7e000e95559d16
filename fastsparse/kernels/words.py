"""Byte helpers that many kernels share. None of them needs a padded buffer."""

from .runtime.calling import helper
from .runtime.primitives import Bytes, equal_bits, load_word, shift_right, store_word

EACH_BYTE = 0x0101010101010101


@helper
def low_bytes(word: int, count: int) -> int:
    """The first `count` bytes of a word, for counts from 0 to 8."""
    return word & ~((-1 << (4 * count)) << (4 * count))


@helper
def word_at(data: Bytes, position: int, count: int) -> int:
    """Up to eight bytes as a word, zero above them."""
    if position + 8 <= len(data):
        return low_bytes(load_word(data, position), count)
    word = 0
    for offset in range(count):  # from the last byte, in a form that LLVM does not spend time on vectorising
        word = word << 8 | data[position + count - 1 - offset]
    return word


@helper
def are_digits(values: int) -> bool:
    """Whether each byte is from 0 to 9. The sum must not reach the sign, since LLVM assumes that none does."""
    low_halves = 0x0F * EACH_BYTE
    return (((values & low_halves) + 6 * EACH_BYTE) | values) & ~low_halves == 0


@helper
def digits_value(values: int) -> int:
    """The number that has these eight bytes for its digits, the lowest byte first."""
    pairs = (values * 10 + shift_right(values, 8)) & 0x00FF00FF00FF00FF
    fours = (pairs * 100 + shift_right(pairs, 16)) & 0x0000FFFF0000FFFF
    return (fours & 0xFFFF) * 10_000 + shift_right(fours, 32)


@helper
def matches(data: Bytes, position: int, byte: int) -> int:
    """Bit i is set where `data[position + i] == byte`, for up to 64 bytes."""
    if position + 64 <= len(data):
        return equal_bits(data, position, byte)
    bits = 0
    for offset in range(len(data) - position):
        bits = bits << 1 | int(data[len(data) - 1 - offset] == byte)
    return bits


@helper
def copy(source: Bytes, start: int, end: int, target: Bytes, position: int) -> int:
    """Returns the position after the copy. Up to seven bytes of the target beyond it may be overwritten."""
    shift = position - start
    if end + 8 <= len(source) and end + shift + 8 <= len(target):
        while start < end:
            store_word(target, start + shift, load_word(source, start))
            start += 8
    else:
        while start < end:
            target[start + shift] = source[start]
            start += 1
    return end + shift


@helper
def holds(data: Bytes, position: int, end: int, text: Bytes) -> bool:
    """Whether `text` stands at `position`, before `end`."""
    if position + len(text) > end:
        return False
    offset = 0
    while offset < len(text) and data[position + offset] == text[offset]:
        offset += 1
    return offset == len(text)


@helper
def write_integer(value: int, target: Bytes, position: int) -> int:
    """Writes at most 20 bytes and returns the position after them. The lowest int64 is not supported."""
    if value < 0:
        target[position] = 45
        position += 1
        value = -value
    digits = 1
    rest = value
    while rest >= 10:
        rest //= 10
        digits += 1
    for place in range(digits):
        target[position + digits - 1 - place] = 48 + value % 10
        value //= 10
    return position + digits
