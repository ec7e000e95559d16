"""Reads maps as programs print them: `{"a": 1}`, `{'a': 1}`, `{a=1}`, `{a -> 1}` and `[('a', 1)]`."""

from .escapes import BACKSLASH, write_unescaped
from .lists import (
    APOSTROPHE,
    COLON,
    COMMA,
    CURLY,
    NONE,
    NULL,
    NULL_CAPITALS,
    NUMPY,
    QUOTE,
    ROUND,
    ROUND_END,
    SQUARE,
    bare_end,
    short_word,
    skip_white,
)
from .runtime.calling import helper, kernel
from .runtime.primitives import Bytes, Ints
from .words import copy, word_at

EQUALS, GREATER, HYPHEN = b"=>-"
NO_MAP = -1


@helper
def closing_quote(data: Bytes, position: int, end: int) -> int:
    """0 unless a quoted text starts here."""
    quote = data[position]
    if quote not in (APOSTROPHE, QUOTE):
        return 0
    position += 1
    while position < end and data[position] != quote:
        position += 1 + (data[position] == BACKSLASH)
    return position if position < end else 0


@helper
def joint_size(data: Bytes, position: int, end: int) -> int:
    """That of `=`, `=>` or `->`, or 0 if none stands here."""
    is_arrow = position + 1 < end and data[position + 1] == GREATER and data[position] in (EQUALS, HYPHEN)
    return 2 if is_arrow else int(data[position] == EQUALS)


@helper
def last_joint(data: Bytes, start: int, end: int) -> int:
    """Before the next comma. It is `start` if there is none."""
    position = bare_end(data, start, end, COMMA, -1) - 1
    while position > start and not joint_size(data, position, end):
        position -= 1
    return max(position, start)


@helper
def read_name(data: Bytes, position: int, end: int, in_pair: bool, out: Bytes, size: int) -> tuple[int, int]:
    """Returns where its value starts, and the new size of `out` or a negative number."""
    quote = closing_quote(data, position, end)
    if quote:
        size = write_unescaped(data, position + 1, quote, out, size)
        after = skip_white(data, quote + 1, end)
    else:
        after = bare_end(data, position, end, COMMA, -1) if in_pair else last_joint(data, position, end)
        size = copy(data, position, after, out, size) if after > position else NO_MAP
    if after >= end:
        return end, NO_MAP
    joint = int(data[after] == COMMA) if in_pair else max(joint_size(data, after, end), int(data[after] == COLON))
    return skip_white(data, after + joint, end), size if joint else NO_MAP


@helper
def read_value(data: Bytes, position: int, end: int, stop: int, out: Bytes, size: int) -> tuple[int, int]:
    """Returns where it ends, and the new size of `out`, to which a null adds nothing."""
    quote = closing_quote(data, position, end)
    if quote:
        return quote + 1, write_unescaped(data, position + 1, quote, out, size)
    if position + 3 < end and word_at(data, position, 3) == NUMPY:  # as in np.float64(0.5)
        first = bare_end(data, position, end, ROUND, COMMA) + 1
        last = bare_end(data, first, end, ROUND_END, COMMA) if first else -1
        return (last + 1, copy(data, first, last, out, size)) if 0 < last < end else (end, NO_MAP)
    last = bare_end(data, position, end, stop, -1)
    while last > position and data[last - 1] <= 32:
        last -= 1
    if last == position or data[position] in (SQUARE, CURLY):
        return end, NO_MAP
    is_null = short_word(data, position, last) in (NONE, NULL, NULL_CAPITALS)
    return last, size if is_null else copy(data, position, last, out, size)


@helper
def read_map(data: Bytes, start: int, end: int, out: Bytes, offsets: Ints, count: int) -> int:
    """Appends a name and a value for each entry. Returns the new count of entries, or NO_MAP."""
    if end - start < 2 or data[start] not in (CURLY, SQUARE) or data[end - 1] != data[start] + 2:
        return NO_MAP
    in_pairs = data[start] == SQUARE
    end -= 1
    position = skip_white(data, start + 1, end)
    while position < end:
        stop = COMMA
        if in_pairs:
            if data[position] not in (ROUND, SQUARE):
                return NO_MAP
            stop = ROUND_END if data[position] == ROUND else SQUARE + 2
            position = skip_white(data, position + 1, end)
        position, name_end = read_name(data, position, end, in_pairs, out, offsets[2 * count])
        if name_end < 0:
            return NO_MAP
        position, value_end = read_value(data, position, end, stop, out, name_end)
        position = skip_white(data, position, end)
        if value_end < 0 or (in_pairs and (position == end or data[position] != stop)):
            return NO_MAP
        offsets[2 * count + 1] = name_end
        offsets[2 * count + 2] = value_end
        count += value_end > name_end
        position = skip_white(data, position + in_pairs, end)
        if position < end and data[position] != COMMA:
            return NO_MAP
        position = skip_white(data, position + 1, end)
    return count


@kernel
def read_maps(data: Bytes, starts: Ints, ends: Ints, are_maps: Bytes, pointers: Ints, out: Bytes, offsets: Ints) -> int:
    """Writes names and values in turns, and returns the number of entries. A cell that is no map has none.

    `out` has room for all the cells' bytes, and `offsets` one more place than that.
    """
    count = 0
    offsets[0] = 0
    pointers[0] = 0
    for row in range(len(starts)):
        found = read_map(data, starts[row], ends[row], out, offsets, count)
        are_maps[row] = int(found != NO_MAP)
        count = max(found, count)
        pointers[row + 1] = count
    return count


@kernel
def find_last_colons(data: Bytes, starts: Ints, ends: Ints, colons: Ints) -> int:
    """For a cell without one, its end."""
    for row in range(len(starts)):
        position = ends[row] - 1
        while position >= starts[row] and data[position] != COLON:
            position -= 1
        colons[row] = position if position >= starts[row] else ends[row]
    return 0
