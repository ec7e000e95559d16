"""The vector splitter. In one pass, 64 bytes at a time, it finds a block's fields and checks that it is regular.

In a regular block every row has the same number of fields, and every quote opens a field, closes one or is doubled.
No line is blank, bare, a comment or a header, and none ends in a lone CR.
"""

from .fields import CR, LF, SPACE, bare_line_end, between_quotes, is_mark
from .headers import NO_HEADER, header_kind
from .lines import DOUBLED_QUOTES, MULTILINE, NOT_ASCII, QUOTED
from .runtime.calling import helper, kernel
from .runtime.primitives import Bytes, Ints, above_bits, count_bits, equal_bits, shift_right, trailing_zeros

# The fields of `rules`. Of a row's WIDTH fields, those after the first NAMES must be empty.
QUOTE, EMPTY_QUOTE, COMMENT, WIDTH, NAMES, RULE_FIELDS = range(6)
# Those of `report`. FLAGS are from `lines`.
ROWS, LINES, FLAGS, REPORT_FIELDS = range(4)
SPARE_BOUNDS = 80
NEEDS_ROOM = -1
PADDING = 64  # the bytes that it reads after the text, beside a separator's length


@helper
def long_separators(data: Bytes, position: int, separator: Bytes, starts: int, free: int) -> tuple[int, int]:
    """Those `starts`, from `free` on, at which a whole separator stands. And where the next may start."""
    for offset in range(1, len(separator)):
        starts &= equal_bits(data, position + offset, separator[offset])
    # Matches that overlap, as in `::::`, are taken from the left.
    overlapping = starts & ~(-1 << min(max(free - position, 0), 63)) | (starts if free - position > 63 else 0)
    for offset in range(1, min(len(separator), 64)):
        overlapping |= starts & (starts << offset)
    if not overlapping and len(separator) == 2:  # only the last bit can reach beyond these 64 bytes
        return starts, position + 64 + shift_right(starts, 63)
    candidates = starts if overlapping else starts & -1 << max(0, 64 - len(separator))
    while candidates:
        bit = trailing_zeros(candidates)
        candidates &= candidates - 1
        if position + bit < free:
            starts ^= 1 << bit
        else:
            free = position + bit + len(separator)
    return starts, free


@helper
def list_bits(bits: int, position: int, bounds: Ints, written: int) -> int:
    """Appends the position of each bit, and returns the new length."""
    length = written + count_bits(bits)
    for step in range(8):  # spare writes cost less than a mispredicted branch
        bounds[written + step] = position + trailing_zeros(bits)
        bits &= bits - 1
    written += 8
    while True:
        for step in range(4):
            bounds[written + step] = position + trailing_zeros(bits)
            bits &= bits - 1
        written += 4
        if not bits:
            return length


@helper
def find_fields(data: Bytes, size: int, separator: Bytes, quote: int, bounds: Ints, report: Ints) -> int:
    """Lists where the fields end, and returns the length of the list. Returns 0 on meeting a stray quote or CR."""
    found = 1
    rows = 0
    free = 0
    first_of_separator = separator[0]
    # Bits that were seen anywhere.
    any_quotes = 0
    beyond_ascii = 0
    doubled = 0
    quoted_line_ends = 0
    # What the 64 bytes before leave to these.
    inside = 0
    after_edge = 1
    after_closing = 0
    after_cr = 0
    for position in range(0, size, 64):
        within = shift_right(-1, max(position + 64 - size, 0))
        lf = equal_bits(data, position, LF) & within
        cr = equal_bits(data, position, CR)
        quotes = equal_bits(data, position, quote) & (within if quote >= 0 else 0)
        ends = equal_bits(data, position, first_of_separator)
        if len(separator) > 1:
            ends, free = long_separators(data, position, separator, ends, free)
        ends |= lf
        edges = ends | quotes | cr
        stray = (cr << 1 | after_cr) & ~lf
        beyond_ascii |= above_bits(data, position, 127)
        any_quotes |= quotes
        if any_quotes:
            quoted = between_quotes(quotes) ^ inside
            opening = quotes & quoted
            closing = quotes & ~quoted
            follow_closing = closing << 1 | after_closing
            stray |= opening & ~(edges << 1 | after_edge) | follow_closing & ~edges | -int(len(separator) > 1)
            doubled |= opening & follow_closing
            quoted_line_ends |= lf & quoted
            ends &= ~quoted
            inside = quoted >> 63
            after_closing = shift_right(closing, 63)
        if stray & within:
            return 0
        if found + SPARE_BOUNDS > len(bounds):
            return NEEDS_ROOM
        after_edge = shift_right(edges, 63)
        after_cr = shift_right(cr, 63)
        rows += count_bits(ends & lf)
        found = list_bits(ends & within, position, bounds, found)
    report[ROWS] = rows
    report[FLAGS] = QUOTED * (any_quotes != 0) | NOT_ASCII * (beyond_ascii != 0)
    report[FLAGS] |= DOUBLED_QUOTES * (doubled != 0) | MULTILINE * (quoted_line_ends != 0)
    return found


@helper
def is_data(data: Bytes, start: int, separator: Bytes, empty_quote: int, header: Bytes, initials: Ints) -> bool:
    """Whether the line at `start` needs no tidying. Its first byte nearly always tells."""
    byte = data[start]
    may_be_bare = (byte <= SPACE) | (byte == separator[0]) | (byte == empty_quote)
    if not may_be_bare | (byte == 0xEF) | (initials[byte] >> (data[start + 1] & 63) & 1):
        return True
    if is_mark(data, start) or bare_line_end(data, start, separator, empty_quote) >= 0:
        return False
    return header_kind(data, start, separator, empty_quote, header, initials) == NO_HEADER


@kernel
def split(
    data: Bytes, size: int, separator: Bytes, header: Bytes, initials: Ints, rules: Ints, bounds: Ints, report: Ints
) -> int:
    """Returns where the whole rows among the first `size` bytes end, or 0 if there are none or they are irregular.

    `bounds` gets -1, then the position at which each field ends. If it is too short, this returns NEEDS_ROOM.
    """
    while size and data[size - 1] != LF:
        size -= 1
    bounds[0] = -1
    found = find_fields(data, size, separator, rules[QUOTE], bounds, report)
    if found <= 0:
        return found
    rows = report[ROWS]
    width = rules[WIDTH]
    names = rules[NAMES]
    empty_quote = rules[EMPTY_QUOTE]
    comment = rules[COMMENT]
    if rows * width >= found:
        return 0
    # There are `rows` line ends in all, so if each row stops at one, none holds another.
    for row in range(rows):
        first = row * width
        end = bounds[first + width]
        start = bounds[first] + 1
        if data[end] != LF or data[start] == comment:
            return 0
        if not is_data(data, start, separator, empty_quote, header, initials):
            return 0
        if names < width and end - bounds[first + names] != (width - names) * len(separator) + (data[end - 1] == CR):
            return 0
    end = bounds[rows * width] + 1
    report[LINES] = rows
    if report[FLAGS] & MULTILINE:
        report[LINES] = 0
        for position in range(0, end, 64):
            report[LINES] += count_bits(equal_bits(data, position, LF) << max(position + 64 - end, 0))
    return end


@kernel
def unquote(data: Bytes, quote: int, has_doubled: bool, bounds: Ints, starts: Ints) -> int:
    """Fills `starts`, and moves the `bounds` of `split` so that each field lies within its quotes.

    Doubled quotes become single ones, in place.
    """
    end = -1
    for field in range(len(starts)):
        start = end + 1
        end = bounds[field + 1]
        is_quoted = int(data[start] == quote)
        starts[field] = start + is_quoted
        bounds[field + 1] = end - is_quoted - (is_quoted & int(data[max(end - 1, 0)] == CR))
    for field in range(len(starts) if has_doubled else 0):
        end = bounds[field + 1]
        kept = starts[field]
        while kept < end and not equal_bits(data, kept, quote):
            kept += 64
        position = kept = kept + trailing_zeros(equal_bits(data, kept, quote)) if kept < end else end
        if position < end:
            while position < end:
                data[kept] = data[position]
                position += 1 + (data[kept] == quote)
                kept += 1
            bounds[field + 1] = kept
    return 0
