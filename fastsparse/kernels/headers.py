"""Recognises a line that repeats the header, by the rules that match names: case, spacing and quotes aside.

`names` holds each name without those marks and with LF after it: first all in lower case, then all in upper case.
`initials[a]` has bit `b & 63` set if a header's line can start with the bytes a and b, which rules most lines out.
"""

from .fields import CR, LF, SPACE, TAB
from .runtime.calling import helper
from .runtime.primitives import Bytes, Ints
from .words import holds

HYPHEN = 45
UNDERSCORE = 95
NO_HEADER, SAME_ORDER, OTHER_ORDER = range(3)


@helper
def at_line_end(data: Bytes, position: int) -> bool:
    return position >= len(data) or data[position] in (LF, CR)


@helper
def after_name(data: Bytes, position: int, separator: Bytes, quote: int, names: Bytes, at: int) -> int:
    """Where the next field starts, or the line ends, if this field is the name at `at`. Otherwise -1."""
    while position < len(data) and data[position] == SPACE:  # even if that is the separator, which may come in runs
        position += 1
    while not at_line_end(data, position):
        byte = data[position]
        if names[at] != LF and byte in (names[at], names[len(names) // 2 + at]):
            at += 1
        elif holds(data, position, len(data), separator):
            position += len(separator)
            break
        elif byte not in (SPACE, TAB, HYPHEN, UNDERSCORE, quote):
            return -1
        position += 1
    return position if names[at] == LF else -1


@helper
def next_name(names: Bytes, at: int) -> int:
    while names[at] != LF:
        at += 1
    return at + 1


@helper
def header_kind(data: Bytes, position: int, separator: Bytes, quote: int, names: Bytes, initials: Ints) -> int:
    """NO_HEADER, SAME_ORDER or OTHER_ORDER, for the line that starts at `position`."""
    first = position
    while first < len(data) and data[first] in (SPACE, quote):
        first += 1
    if not len(names) or first + 1 >= len(data) or not initials[data[first]] >> (data[first + 1] & 63) & 1:
        return NO_HEADER
    kind = SAME_ORDER
    expected = 0
    balance = 0  # it comes to 0 if each name is taken once
    while expected < len(names) // 2:
        at = expected
        end = after_name(data, position, separator, quote, names, at)
        other = 0
        while end < 0 and other < len(names) // 2:
            kind = OTHER_ORDER
            at = other
            end = after_name(data, position, separator, quote, names, at)
            other = next_name(names, other)
        if end < 0:
            return NO_HEADER
        balance += at * at - expected * expected
        position = end
        expected = next_name(names, expected)
    while not at_line_end(data, position) and holds(data, position, len(data), separator):
        position += len(separator)
    return kind if at_line_end(data, position) and balance == 0 else NO_HEADER
