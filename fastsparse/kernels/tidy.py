"""Rewrites irregular rows in the form that pyarrow reads faithfully: TIDY_SEPARATOR, LF and strict double quotes."""

from .escapes import BACKSLASH, control_byte
from .fields import (
    CLOSED,
    CR,
    LF,
    LITERAL,
    bare_line_end,
    count_lines,
    field_end,
    find_either,
    is_line_end,
    quoted_field,
    skip_marks,
    skip_padding,
    skip_spaces,
)
from .headers import NO_HEADER, OTHER_ORDER, SAME_ORDER, header_kind
from .runtime.calling import helper, kernel
from .runtime.primitives import Bytes, Ints
from .words import copy, holds

TIDY_SEPARATOR = 0x1F
TIDY_QUOTE = 34
CAPITAL_N = 78

# The fields of `rules`. Rows have WIDTH fields, of which those after the first NAMES are empty and left out.
# With IN_RUNS, any number of spaces are one separator.
QUOTE, ESCAPE, INNER_ESCAPE, COMMENT, IN_RUNS, WIDTH, NAMES = range(7)
ON_RAGGED, ON_BLANK, ON_BARE, DOUBTS_QUOTES, DOUBTS_ORDER, RULE_FIELDS = range(7, 13)
# What to do with a row of the wrong length, a blank line or a line of bare separators.
REFUSE, SKIP, PAD, KEEP = range(4)
# The fields of `report`: counts, and the fault that stopped the work.
ROWS, BLANK, BARE, SKIPPED, PADDED, MULTILINE, COMMENTS, FAULT, FAULT_LINE, FAULT_FIELDS, REPORT_FIELDS = range(11)
# The faults, beside `fields.UNCLOSED` and `fields.BROKEN`.
RAGGED, REPEATED_HEADER, REORDERED_HEADER, SWALLOWED, BLANK_LINE, BARE_LINE, ESCAPED_QUOTE = range(4, 11)


@helper
def write_in_quotes(data: Bytes, start: int, stop: int, quote: int, rules: Ints, out: Bytes, size: int) -> int:
    """Writes a value without its escapes, and returns the new size. `quote` is -1 for a value that had no quotes."""
    escape = rules[ESCAPE if quote < 0 else INNER_ESCAPE]
    out[size] = TIDY_QUOTE
    size += 1
    while start < stop:
        byte = data[start]
        if start + 1 < stop and byte in (escape, quote):
            following = data[start + 1]
            if byte == quote or rules[ESCAPE] >= 0 or following in (escape, quote):
                start += 1
                byte = control_byte(following) if byte == rules[ESCAPE] == BACKSLASH else following
        out[size] = byte
        out[size + 1] = TIDY_QUOTE
        size += 2 if byte == TIDY_QUOTE else 1
        start += 1
    out[size] = TIDY_QUOTE
    return size + 1


@helper
def write_empty(out: Bytes, size: int) -> int:
    """In quotes, or a row of one empty value would be a blank line."""
    out[size] = TIDY_QUOTE
    out[size + 1] = TIDY_QUOTE
    return size + 2


@helper
def write_field(
    data: Bytes, position: int, separator: Bytes, rules: Ints, may_copy: bool, out: Bytes, size: int
) -> tuple[int, int, int, int]:
    """Returns how the field ends, where it ends, the line breaks within it, and the new size."""
    quote = rules[QUOTE]
    escape = rules[ESCAPE]
    start = skip_padding(data, position, separator)
    if start < len(data) and data[start] == quote:
        ending, closed, end = quoted_field(data, start, separator, quote, escape, rules[INNER_ESCAPE])
        if ending == LITERAL and rules[INNER_ESCAPE] < 0 and data[closed - 2] == BACKSLASH:
            ending = ESCAPED_QUOTE
    else:
        ending = LITERAL
        closed = start
        end = field_end(data, start, separator, escape)
    if ending > LITERAL:
        return ending, end, 0, size
    if ending == LITERAL and may_copy and (start == end or data[start] != TIDY_QUOTE):
        return ending, end, 0, copy(data, start, end, out, size)
    if escape == BACKSLASH and end - start == 2 and data[start] == escape and data[start + 1] == CAPITAL_N:
        return ending, end, 0, size  # a database's null
    breaks = count_lines(data, start, end)
    if ending == CLOSED:
        start = start + 1
        stop = closed - 1
    else:
        stop = end
        quote = -1
    if start < stop:
        size = write_in_quotes(data, start, stop, quote, rules, out, size)
    return ending, end, breaks, size


@helper
def write_fields(
    data: Bytes, position: int, separator: Bytes, rules: Ints, may_copy: bool, out: Bytes, size: int
) -> tuple[int, int, int, int, bool, int]:
    """Writes a row's fields, each with a separator after it.

    Returns a fault or 0, where the row ends, the line breaks before that end or that fault, the number of fields,
    whether one after the named ones holds a value, and the size up to the last one that is kept.
    """
    breaks = 0
    fields = 0
    overfull = False
    kept_size = size
    position = skip_spaces(data, position) if rules[IN_RUNS] else position
    while True:
        ending, end, own_breaks, new_size = write_field(data, position, separator, rules, may_copy, out, size)
        if ending > LITERAL:
            return ending, end, breaks, fields, overfull, kept_size
        breaks += own_breaks
        fields += 1
        overfull |= fields > rules[NAMES] and new_size > size
        if fields == 1 and new_size == size:
            new_size = write_empty(out, size)
        out[new_size] = TIDY_SEPARATOR
        size = new_size + 1
        if fields <= rules[NAMES] or rules[ON_RAGGED] == KEEP:
            kept_size = size
        end = skip_spaces(data, end) if rules[IN_RUNS] else end
        if end == len(data) or is_line_end(data[end]):
            return 0, end, breaks, fields, overfull, kept_size
        position = end if rules[IN_RUNS] else end + len(separator)


@helper
def end_row(fields: int, rules: Ints, out: Bytes, size: int) -> int:
    """Pads the row that `write_fields` wrote, ends its line, and returns the new size."""
    if rules[ON_RAGGED] != KEEP:
        for _ in range(fields, rules[NAMES]):
            out[size] = TIDY_SEPARATOR
            size += 1
    out[size - 1] = LF
    return size


@helper
def look_like_rows(data: Bytes, position: int, end: int, separator: Bytes, width: int) -> bool:
    """Whether each of these lines that is not empty has `width` fields when quotes are taken as text."""
    fields = 0
    while position < end:
        if is_line_end(data[position]):
            if fields not in (0, width):
                return False
            position += 1
            fields = 0
        elif holds(data, position, end, separator):
            position += len(separator)
            fields = max(fields, 1) + 1
        else:
            position += 1
            fields = max(fields, 1)
    return fields == width > 1


@helper
def row_fault(header: int, fields: int, overfull: bool, rules: Ints) -> int:
    """What is wrong with a row that was read whole, or 0."""
    if header == OTHER_ORDER and rules[DOUBTS_ORDER]:
        return REORDERED_HEADER
    if header == SAME_ORDER:
        return REPEATED_HEADER
    if rules[ON_RAGGED] != KEEP and (fields != rules[WIDTH] or overfull):
        return RAGGED
    return 0


@helper
def next_line(data: Bytes, end: int) -> int:
    return end + (2 if end + 1 < len(data) and data[end] == CR and data[end + 1] == LF else 1)


@helper
def note_fault(report: Ints, fault: int, line: int, fields: int) -> None:
    report[FAULT] = fault
    report[FAULT_LINE] = line
    report[FAULT_FIELDS] = fields


@kernel
def tidy(
    data: Bytes, separator: Bytes, header: Bytes, initials: Ints, rules: Ints, out: Bytes, lines: Ints, report: Ints
) -> int:
    """Rewrites whole rows, and returns the size written. `lines` gets each row's line, counted from 0.

    A fault stops the work, with the rows before it written. `header` and `initials` are those of `headers`.
    """
    may_copy = rules[ESCAPE] < 0 and find_either(data, 0, TIDY_SEPARATOR, -1) == len(data)
    empty_quote = rules[QUOTE] if rules[NAMES] > 1 else -1  # alone on its line, `""` is a value
    position = 0
    size = 0
    line = 0
    while position < len(data):
        start = skip_marks(data, position)
        end = bare_line_end(data, start, separator, empty_quote)
        breaks = 0
        if start < len(data) and data[start] == rules[COMMENT]:
            end = find_either(data, start, LF, CR)
            report[COMMENTS] += 1
            is_row = False
            fields = row_size = 0
        elif end >= 0:
            is_blank = end == (skip_spaces(data, start) if rules[IN_RUNS] else skip_padding(data, start, separator))
            policy = rules[ON_BLANK if is_blank else ON_BARE]
            if policy == REFUSE:
                note_fault(report, BLANK_LINE if is_blank else BARE_LINE, line, 0)
                return size
            is_row = policy == KEEP
            report[BLANK if is_blank else BARE] += int(not is_row)
            fields = 1
            row_size = write_empty(out, size) + 1
            out[row_size - 1] = TIDY_SEPARATOR
        else:
            fault, end, breaks, fields, overfull, row_size = write_fields(
                data, start, separator, rules, may_copy, out, size
            )
            if fault:
                note_fault(report, fault, line + breaks, 0)
                return size
            if breaks and rules[DOUBTS_QUOTES] and look_like_rows(data, start, end, separator, rules[WIDTH]):
                note_fault(report, SWALLOWED, line, 0)
                return size
            again = header_kind(data, start, separator, rules[QUOTE], header, initials) if len(header) else NO_HEADER
            fault = row_fault(again, fields, overfull, rules)
            is_padded = fault == RAGGED and rules[ON_RAGGED] == PAD and fields < rules[WIDTH] and not overfull
            is_row = not fault or is_padded
            if not is_row and (rules[ON_RAGGED] != SKIP or fault == REORDERED_HEADER):
                note_fault(report, fault, line, fields)
                return size
            report[SKIPPED] += int(not is_row)
            report[PADDED] += int(is_padded)
            report[MULTILINE] += int(is_row and breaks > 0)
        if is_row:
            size = end_row(fields, rules, out, row_size)
            lines[report[ROWS]] = line
            report[ROWS] += 1
        position = next_line(data, end)
        line += breaks + 1
    return size
