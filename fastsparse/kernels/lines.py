"""Finds where the rows of delimited text end, and tidies rows into the form that pyarrow reads faithfully.

A dialect is (separator, quote byte, escape byte), with -1 for a byte that is not in use. A quote opens a value
only at the start of a field, after optional padding.
"""

from .headers import NO_HEADER, OTHER_ORDER, SAME_ORDER, header_kind
from .native import helper, kernel
from .primitives import Bytes, Ints, above_bits, count_bits, equal_bits, shift_right, trailing_zeros
from .words import copy, holds, matches

LF, CR, SPACE, TAB = 10, 13, 32, 9
TIDY_SEPARATOR = 0x1F

# What `survey` finds in a block.
QUOTED, UNTIDY, NOT_ASCII, LONE_CR = 1, 2, 4, 8
# How a field that opens with a quote ends.
CLOSED, LITERAL, UNCLOSED, BROKEN = range(4)
# What `tidy` does with a row of the wrong length or an empty line, and the fields of its report.
REFUSE, SKIP, PAD, KEEP = range(4)
ROWS, BLANK, BARE, SKIPPED, PADDED, MULTILINE, FAULT, FAULT_LINE, FAULT_FIELDS, REPORT_FIELDS = range(10)
RAGGED, REPEATED_HEADER, REORDERED_HEADER, SWALLOWED, BLANK_LINE, BARE_LINE = range(4, 10)
BEFORE_LETTERS = 63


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
def quoted_field(data: Bytes, opening: int, separator: Bytes, quote: int, escape: int) -> tuple[int, int, int]:
    """For a field that opens with a quote: how it ends, the position after its closing quote, and its end."""
    position = opening + 1
    while True:
        position = find_either(data, position, quote, escape)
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


@helper
def cut_strict(data: Bytes, separator: int, quote: int, first_quote: int) -> int:
    """`cut` where every quote opens a field, closes one or is doubled, so that counting quotes tells what is inside.

    Returns -1 for any other data.
    """
    inside, after_edge, after_closing = 0, 1, 0
    for position in range(0, len(data), 64):
        quotes = matches(data, position, quote)
        edges = quotes | matches(data, position, separator) | matches(data, position, LF) | matches(data, position, CR)
        quoted = quotes ^ quotes << 1
        for shift in range(1, 6):
            quoted ^= quoted << (1 << shift)
        quoted ^= inside
        opening, closing = quotes & quoted, quotes & ~quoted
        stray = opening & ~(edges << 1 | after_edge) | (closing << 1 | after_closing) & ~edges
        if stray and position + trailing_zeros(stray) < len(data):
            return -1
        inside, after_edge, after_closing = quoted >> 63, shift_right(edges, 63), shift_right(closing, 63)
    position = len(data)
    while position > first_quote and (inside or not last_line_end(data, position - 1, position)):
        position -= 1
        inside ^= -int(data[position] == quote)
    return last_line_end(data, 0, position)


@kernel
def cut(data: Bytes, separator: Bytes, quote: int, escape: int, found: Ints) -> int:
    """Returns the end of the last whole row, or 0. `found[0]` gets QUOTED and UNTIDY as they apply."""
    found[0] = 0
    floor, row_end, position, flags = 0, 0, 0, 0
    if quote >= 0 and escape < 0 and len(separator) == 1:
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
        flags |= QUOTED
        if data[position] == escape:
            flags |= UNTIDY
            position += 2
        else:
            ending, closed, end = quoted_field(data, position, separator, quote, escape)
            padded = position > 0 and data[position - 1] in (SPACE, TAB) and data[position - 1] != separator[0]
            if ending != CLOSED or closed != end or padded:
                flags |= UNTIDY
            position = max(closed, end)
        floor = position


@kernel
def survey(data: Bytes, separator: Bytes, quote: int, header: Bytes, initials: Ints, found: Ints) -> int:
    """Returns the number of lines. `found[0]` gains NOT_ASCII, LONE_CR, and UNTIDY for a line that is no data."""
    lines, flags, after_lf, after_cr = 0, 0, 1, 0
    # A line that starts with a digit is looked at only if a header's could.
    lowest = BEFORE_LETTERS if len(header) else 0xEE
    for byte in range(BEFORE_LETTERS, 0, -1):
        lowest = byte - 1 if initials[byte] and byte != separator[0] else lowest
    for position in range(0, len(data), 64):
        lf, cr = matches(data, position, LF), matches(data, position, CR)
        lone = (cr << 1 | after_cr) & ~lf
        starts = lf << 1 | after_lf | lone
        after_lf, after_cr = shift_right(lf, 63), shift_right(cr, 63)
        lines += count_bits(lf) + count_bits(lone)
        if lone:
            flags |= LONE_CR
        if position + 64 <= len(data):
            flags |= NOT_ASCII if above_bits(data, position, 127) else 0
            doubtful = lf | cr | equal_bits(data, position, separator[0]) | equal_bits(data, position, quote)
            doubtful |= equal_bits(data, position, SPACE) | equal_bits(data, position, TAB)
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


@helper
def are_rows(data: Bytes, position: int, end: int, separator: Bytes, width: int) -> bool:
    """Whether each of these lines that is not empty has `width` fields when quotes are taken as text."""
    fields = 0
    while position < end:
        if is_line_end(data[position]):
            if fields not in (0, width):
                return False
            position, fields = position + 1, 0
        elif holds(data, position, end, separator):
            position, fields = position + len(separator), max(fields, 1) + 1
        else:
            position, fields = position + 1, max(fields, 1)
    return fields == width > 1


@kernel
def tidy(
    data: Bytes, separator: Bytes, quote: int, escape: int, header: Bytes, initials: Ints, width: int, names: int,
    bad_rows: int, on_blank: int, on_bare: int, doubts_quotes: bool, doubts_order: bool,
    out: Bytes, lines: Ints, report: Ints,
) -> int:  # fmt: skip
    """Rewrites whole rows with TIDY_SEPARATOR, LF and strict double quotes, and returns the size written.

    Rows have `width` fields, of which those after the first `names` are empty and left out. `lines` gets each
    row's line. A fault stops the work, with the rows before it written.
    """
    position, size, line, next_tidy_separator = 0, 0, 0, -1
    while position < len(data):
        position = skip_marks(data, position)
        row_start, row_size, row_line = position, size, line
        fields, kept_size, overfull = 0, size, False
        end = bare_line_end(data, position, separator, quote if names > 1 else -1)  # alone, `""` is a value
        bare = end >= 0
        blank = bare and end == skip_padding(data, position, separator)
        while not bare:
            start = skip_padding(data, position, separator)
            ending, closed, field_size = LITERAL, start, size
            if start < len(data) and data[start] == quote:
                ending, closed, end = quoted_field(data, start, separator, quote, escape)
            else:
                end = field_end(data, start, separator, escape)
            if ending > LITERAL:
                report[FAULT], report[FAULT_LINE] = ending, line
                return row_size
            if ending == CLOSED:
                line += count_lines(data, start, closed)
                start, stop = start + 1, closed - 1
            else:
                stop = end
            plain = ending == LITERAL and start < stop and data[start] != 34 and escape < 0
            if next_tidy_separator < start:
                next_tidy_separator = find_either(data, start, TIDY_SEPARATOR, -1)
            if plain and next_tidy_separator >= stop:
                size = copy(data, start, stop, out, size)
            elif start < stop or fields == 0:
                out[size] = 34
                size += 1
                while start < stop:
                    if start + 1 < stop and (data[start] == escape or (ending == CLOSED and data[start] == quote)):
                        start += 1
                        if ending != CLOSED:
                            line += count_lines(data, start, start + 1)
                    out[size], out[size + 1] = data[start], 34
                    size += 2 if data[start] == 34 else 1
                    start += 1
                out[size] = 34
                size += 1
            fields += 1
            overfull |= fields > names and size > field_size
            out[size] = TIDY_SEPARATOR
            size += 1
            if fields <= names or bad_rows == KEEP:
                kept_size = size
            if end == len(data) or is_line_end(data[end]):
                break
            position = end + len(separator)
        position = end + (2 if end + 1 < len(data) and data[end] == CR and data[end + 1] == LF else 1)
        line += 1
        size = row_size
        if doubts_quotes and line > row_line + 1 and are_rows(data, row_start, end, separator, width):
            report[FAULT], report[FAULT_LINE] = SWALLOWED, row_line
            return size
        again = NO_HEADER if bare else header_kind(data, row_start, separator, quote, header, initials)
        repeated = again == SAME_ORDER
        ragged = not bare and bad_rows != KEEP and (fields != width or overfull)
        on_empty = on_blank if blank else on_bare
        if bare and on_empty == SKIP:
            report[BLANK if blank else BARE] += 1
            continue
        if (bare and on_empty == REFUSE) or (again == OTHER_ORDER and doubts_order):
            report[FAULT] = BLANK_LINE if blank else BARE_LINE if bare else REORDERED_HEADER
            report[FAULT_LINE] = row_line
            return size
        if (ragged or repeated) and bad_rows == SKIP:
            report[SKIPPED] += 1
            continue
        if repeated or (ragged and (bad_rows == REFUSE or overfull or fields > width)):
            report[FAULT], report[FAULT_LINE] = REPEATED_HEADER if repeated else RAGGED, row_line
            report[FAULT_FIELDS] = fields
            return size
        report[PADDED] += ragged
        report[MULTILINE] += line > row_line + 1
        size = kept_size
        if bare:
            out[size], out[size + 1], out[size + 2] = 34, 34, TIDY_SEPARATOR
            size, fields = size + 3, 1
        while fields < names and bad_rows != KEEP:
            out[size] = TIDY_SEPARATOR
            size, fields = size + 1, fields + 1
        out[size - 1] = LF
        lines[report[ROWS]] = row_line
        report[ROWS] += 1
    return size
