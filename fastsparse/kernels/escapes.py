"""What a backslash stands for, as databases, JSON and Python write it."""

from .runtime.calling import helper
from .runtime.primitives import Bytes

BACKSLASH = 92
LETTER_U, CAPITAL_U, LETTER_X = 117, 85, 120
NOT_UNICODE = -1


@helper
def control_byte(letter: int) -> int:
    """The byte that a backslash and this one stand for. Any but `b t n v f r 0 Z` stands for itself."""
    if letter == 98:
        return 8
    if letter == 116:
        return 9
    if letter == 110:
        return 10
    if letter == 118:
        return 11
    if letter == 102:
        return 12
    if letter == 114:
        return 13
    if letter == 48:
        return 0
    return 26 if letter == 90 else letter


@helper
def hex_number(data: Bytes, position: int, digits: int, end: int) -> int:
    """-1 unless that many hex digits stand there."""
    if position + digits > end:
        return -1
    number = 0
    while digits:
        byte = data[position]
        if not (48 <= byte <= 57 or 97 <= byte | 32 <= 102):
            return -1
        number = number * 16 + (byte - 48 if byte <= 57 else (byte | 32) - 87)
        position += 1
        digits -= 1
    return number


@helper
def write_utf8(point: int, out: Bytes, size: int) -> int:
    following = int(point >= 0x80) + int(point >= 0x800) + int(point >= 0x10000)
    out[size] = point >> (6 * following) | (0xFF80 >> following & 0xFF if following else 0)
    while following:
        following -= 1
        size += 1
        out[size] = 0x80 | point >> (6 * following) & 63
    return size + 1


@helper
def write_unescaped(data: Bytes, position: int, end: int, out: Bytes, size: int) -> int:
    """Writes the inside of a quoted string, which never grows. Returns the new size, or NOT_UNICODE."""
    while position < end:
        if data[position] != BACKSLASH or position + 1 == end:
            out[size] = data[position]
            size += 1
            position += 1
            continue
        letter = data[position + 1]
        digits = 4 if letter == LETTER_U else 8 if letter == CAPITAL_U else 2 if letter == LETTER_X else 0
        position += 2
        if not digits:
            out[size] = control_byte(letter)
            size += 1
            continue
        point = hex_number(data, position, digits, end)
        position += digits
        is_high = 0xD800 <= point < 0xDC00  # JSON writes a character beyond 16 bits as two halves
        if is_high and position + 6 <= end and data[position] == BACKSLASH and data[position + 1] == LETTER_U:
            low = hex_number(data, position + 2, 4, end) - 0xDC00
            point = 0x10000 + ((point - 0xD800) << 10 | low) if 0 <= low < 0x400 else -1
            position += 6
        if point < 0 or 0xD800 <= point < 0xE000 or point > 0x10FFFF:
            return NOT_UNICODE
        size = write_utf8(point, out, size)
    return size
