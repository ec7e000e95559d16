"""Byte helpers that many kernels share. None of them needs a padded buffer."""

from .runtime.calling import helper
from .runtime.primitives import Bytes, equal_bits, load_word, store_word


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
