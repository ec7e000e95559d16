"""Helpers that find fields and lines in delimited text.

A dialect is a separator and some bytes, each -1 if it is not in use: a quote, an escape, and the escape that holds
within quotes. A quote opens a value only at the start of a field, after optional padding.
"""

from .runtime.calling import helper
from .runtime.primitives import Bytes, equal_bits, trailing_zeros
from .words import holds

LF, CR, SPACE, TAB = 10, 13, 32, 9
# How a field that opens with a quote ends.
CLOSED, LITERAL, UNCLOSED, BROKEN = range(4)


@helper
def is_line_end(byte: int) -> bool:
    return byte in (LF, CR)


@helper
def is_mark(data: Bytes, position: int) -> bool:
    """Whether a byte-order mark stands here. Joining files leaves one at the start of a row."""
    if position < 0 or position + 3 > len(data):
        return False
    return data[position] == 0xEF and data[position + 1] == 0xBB and data[position + 2] == 0xBF


@helper
def skip_marks(data: Bytes, position: int) -> int:
    while is_mark(data, position):
        position += 3
    return position


@helper
def skip_padding(data: Bytes, position: int, separator: Bytes) -> int:
    while position < len(data) and data[position] in (SPACE, TAB) and not holds(data, position, len(data), separator):
        position += 1
    return position


@helper
def skip_spaces(data: Bytes, position: int) -> int:
    while position < len(data) and data[position] in (SPACE, TAB):
        position += 1
    return position


@helper
def find_either(data: Bytes, position: int, byte: int, other: int) -> int:
    """The next position of `byte` or, unless it is -1, of `other`. `len(data)` if there is none."""
    while position + 64 <= len(data):
        bits = equal_bits(data, position, byte)
        if other >= 0:
            bits |= equal_bits(data, position, other)
        if bits:
            return position + trailing_zeros(bits)
        position += 64
    while position < len(data) and data[position] != byte and data[position] != other:
        position += 1
    return min(position, len(data))


@helper
def between_quotes(quotes: int) -> int:
    """The bits from each odd quote up to the next."""
    quotes ^= quotes << 1
    quotes ^= quotes << 2
    quotes ^= quotes << 4
    quotes ^= quotes << 8
    quotes ^= quotes << 16
    return quotes ^ quotes << 32


@helper
def field_end(data: Bytes, position: int, separator: Bytes, escape: int) -> int:
    """Where the unquoted field that goes on at `position` ends."""
    while position < len(data):
        if position + 64 <= len(data):
            bits = equal_bits(data, position, separator[0]) | equal_bits(data, position, LF)
            bits |= equal_bits(data, position, CR) | equal_bits(data, position, escape)
            position += trailing_zeros(bits)
            if bits == 0:
                continue
        if is_line_end(data[position]) or holds(data, position, len(data), separator):
            break
        position += 2 if data[position] == escape else 1
    return min(position, len(data))


@helper
def quoted_field(
    data: Bytes, opening: int, separator: Bytes, quote: int, escape: int, inner_escape: int
) -> tuple[int, int, int]:
    """For a field that opens with a quote: how it ends, the position after its closing quote, and its end."""
    position = opening + 1
    while True:
        position = find_either(data, position, quote, inner_escape)
        if position == len(data):
            return UNCLOSED, position, position
        if data[position] == quote and (position + 1 == len(data) or data[position + 1] != quote):
            break
        position += 2
    end = skip_padding(data, position + 1, separator)
    if end == len(data) or is_line_end(data[end]) or holds(data, end, len(data), separator):
        return CLOSED, position + 1, end
    # `"Big" Lake` is text as typed, unless reading the quotes as text would move the field's end.
    end = field_end(data, opening, separator, escape)
    return (LITERAL if end > position else BROKEN), position + 1, end


@helper
def opens_field(data: Bytes, floor: int, position: int, separator: Bytes) -> bool:
    """Whether a field starts at `position`, given that no quote or escape is in play from `floor` on."""
    while position > floor:
        if is_line_end(data[position - 1]):
            return True
        start = position - len(separator)
        if start >= floor and holds(data, start, position, separator):
            if len(separator) == 1:
                return True
            while start > floor and find_either(separator, 0, data[start - 1], -1) < len(separator):
                start -= 1  # `:::"` is decided from the left
            while start < position:
                start += len(separator) if holds(data, start, len(data), separator) else 1
            if start == position:
                return True
        if position - 3 >= floor and is_mark(data, position - 3):
            while position - 3 >= floor and is_mark(data, position - 3):
                position -= 3
            return position == 0 or (position > floor and is_line_end(data[position - 1]))
        if data[position - 1] not in (SPACE, TAB):
            return False
        position -= 1
    return position == 0


@helper
def bare_line_end(data: Bytes, position: int, separator: Bytes, quote: int) -> int:
    """The end of the line at `position` if it holds only separators, padding and empty quotes, else -1."""
    while position < len(data):
        position = skip_padding(data, position, separator)
        if position + 1 < len(data) and data[position] == quote and data[position + 1] == quote:
            position = skip_padding(data, position + 2, separator)
        if position == len(data) or is_line_end(data[position]):
            break
        if not holds(data, position, len(data), separator):
            return -1
        position += len(separator)
    return position


@helper
def count_lines(data: Bytes, start: int, end: int) -> int:
    lines = 0
    for position in range(start, end):
        if data[position] == LF or (data[position] == CR and (position + 1 == len(data) or data[position + 1] != LF)):
            lines += 1
    return lines


@helper
def last_line_end(data: Bytes, floor: int, position: int) -> int:
    """The position after the last line end from `floor` up to `position`, or 0. A final CR may await its LF."""
    while position > floor:
        if data[position - 1] == LF or (data[position - 1] == CR and position < len(data)):
            return position
        position -= 1
    return 0
