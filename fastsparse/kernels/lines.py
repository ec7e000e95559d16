"""For any block: finds where its whole rows end, counts its lines, and tells whether it needs tidying."""

from .fields import (
    CLOSED,
    CR,
    LF,
    SPACE,
    TAB,
    bare_line_end,
    between_quotes,
    find_either,
    is_mark,
    last_line_end,
    opens_field,
    quoted_field,
    skip_marks,
)
from .headers import NO_HEADER, header_kind
from .runtime.calling import helper, kernel
from .runtime.primitives import Bytes, Ints, above_bits, count_bits, equal_bits, shift_right, trailing_zeros
from .words import matches

# What a block can hold. Only the vector splitter reports the last two.
QUOTED, UNTIDY, NOT_ASCII, LONE_CR, DOUBLED_QUOTES, MULTILINE = 1, 2, 4, 8, 16, 32
BEFORE_LETTERS = 63


@helper
def cut_strict(data: Bytes, separator: int, quote: int, first_quote: int) -> int:
    """`cut` where every quote opens a field, closes one or is doubled, so that counting quotes tells what is inside.

    Returns -1 for any other data.
    """
    inside = 0
    after_edge = 1
    after_closing = 0
    for position in range(0, len(data), 64):
        quotes = matches(data, position, quote)
        edges = quotes | matches(data, position, separator) | matches(data, position, LF) | matches(data, position, CR)
        quoted = between_quotes(quotes) ^ inside
        opening = quotes & quoted
        closing = quotes & ~quoted
        stray = opening & ~(edges << 1 | after_edge) | (closing << 1 | after_closing) & ~edges
        if stray and position + trailing_zeros(stray) < len(data):
            return -1
        inside = quoted >> 63
        after_edge = shift_right(edges, 63)
        after_closing = shift_right(closing, 63)
    position = len(data)
    while position > first_quote and (inside or not last_line_end(data, position - 1, position)):
        position -= 1
        inside ^= -int(data[position] == quote)
    return last_line_end(data, 0, position)


@kernel
def cut(data: Bytes, separator: Bytes, quote: int, escape: int, inner_escape: int, comment: int, found: Ints) -> int:
    """Returns the end of the last whole row, or 0. `found[0]` gets QUOTED and UNTIDY as they apply."""
    found[0] = 0
    floor = 0
    row_end = 0
    position = 0
    flags = 0
    if quote >= 0 and inner_escape < 0 and comment < 0 and len(separator) == 1:
        position = find_either(data, 0, quote, -1)
        strict_end = cut_strict(data, separator[0], quote, position) if position < len(data) else -1
        if strict_end >= 0:
            found[0] = QUOTED if position < strict_end else 0
            return strict_end
    while True:
        if quote >= 0 or escape >= 0:
            position = find_either(data, position, max(quote, escape), min(quote, escape))
        else:
            position = len(data)
        if position < len(data) and data[position] != escape and not opens_field(data, floor, position, separator):
            position += 1
            continue
        line_end = last_line_end(data, floor, position)
        if line_end:
            row_end, found[0] = line_end, flags
        if position == len(data):
            return row_end
        first = skip_marks(data, row_end)
        if comment >= 0 and first < len(data) and data[first] == comment:
            position = floor = find_either(data, position, LF, CR)
            continue
        flags |= QUOTED
        if data[position] == escape:
            flags |= UNTIDY
            position += 2
        else:
            ending, closed, end = quoted_field(data, position, separator, quote, escape, inner_escape)
            padded = position > 0 and data[position - 1] in (SPACE, TAB) and data[position - 1] != separator[0]
            if ending != CLOSED or closed != end or padded:
                flags |= UNTIDY
            position = max(closed, end)
        floor = position


@kernel
def survey(data: Bytes, separator: Bytes, quote: int, comment: int, header: Bytes, initials: Ints, found: Ints) -> int:
    """Returns the number of lines. `found[0]` gains NOT_ASCII, LONE_CR, and UNTIDY for a line that is no data."""
    lines = 0
    flags = 0
    after_lf = 1
    after_cr = 0
    # A line that starts with a digit is looked at only if a header's could.
    lowest = BEFORE_LETTERS if len(header) else 0xEE
    for byte in range(BEFORE_LETTERS, 0, -1):
        lowest = byte - 1 if initials[byte] and byte != separator[0] else lowest
    for position in range(0, len(data), 64):
        lf = matches(data, position, LF)
        cr = matches(data, position, CR)
        lone = (cr << 1 | after_cr) & ~lf
        starts = lf << 1 | after_lf | lone
        after_lf = shift_right(lf, 63)
        after_cr = shift_right(cr, 63)
        lines += count_bits(lf) + count_bits(lone)
        if lone:
            flags |= LONE_CR
        if position + 64 <= len(data):
            flags |= NOT_ASCII if above_bits(data, position, 127) else 0
            doubtful = lf | cr | equal_bits(data, position, separator[0]) | equal_bits(data, position, quote)
            doubtful |= equal_bits(data, position, SPACE) | equal_bits(data, position, TAB)
            doubtful |= equal_bits(data, position, comment) if comment >= 0 else 0
            starts &= doubtful | above_bits(data, position, lowest)
        else:
            for offset in range(position, len(data)):
                flags |= NOT_ASCII if data[offset] > 127 else 0
        while starts:
            start = position + trailing_zeros(starts)
            starts &= starts - 1
            if start < len(data) and (
                bare_line_end(data, start, separator, quote) >= 0
                or is_mark(data, start)
                or data[start] == comment
                or header_kind(data, start, separator, quote, header, initials) != NO_HEADER
            ):
                flags |= UNTIDY
    found[0] |= flags | (LONE_CR if after_cr else 0)
    return lines + after_cr


@kernel
def data_end(data: Bytes, separator: Bytes, quote: int, escape: int) -> int:
    """Where whole rows end once the blank and bare lines after them are left out."""
    end = len(data)
    while end:
        start = end - 1
        if start and data[start] == LF and data[start - 1] == CR:
            start -= 1
        start = last_line_end(data, 0, start)
        is_escaped = start > 1 and data[start - 2] == escape
        if is_escaped or bare_line_end(data, skip_marks(data, start), separator, quote) < 0:
            break
        end = start
    return end
