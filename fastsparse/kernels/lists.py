"""Reads lists as programs print them: `['a', 'b']`, `["a"]`, `[a, b]`, `{a,b}`, `('a',)`, `[1 2]` and `c("a", "b")`."""

from .escapes import BACKSLASH, write_unescaped
from .runtime.calling import helper, kernel
from .runtime.primitives import Bytes, Ints
from .words import copy, word_at

# What a cell is. A helper returns the negative of PLAIN, SHORTENED or NESTED in place of a count.
LIST, PLAIN, SHORTENED, NESTED = range(4)
# Lists whose style bears on other cells: `[1 2]`, one in square brackets that numpy would not print, and `c(1, 3)`.
SPACED, UNSPACED, OF_R = range(4, 7)
COLON, COMMA, DOT, APOSTROPHE, QUOTE = b":,.'\""
ROUND, ROUND_END, SQUARE, CURLY = b"()[{"
# Words, as `word_at` gives them.
NONE, NULL, NULL_CAPITALS, NAN, NA, DOTS, NUMPY, R_VECTOR, SCALA_ARRAY, TRUE, FALSE = (
    int.from_bytes(word, "little") for word in b"None null NULL nan NA ... np. c( WrappedA True False".split()
)


@helper
def skip_white(data: Bytes, position: int, end: int) -> int:
    while position < end and data[position] <= 32:
        position += 1
    return position


@helper
def short_word(data: Bytes, start: int, end: int) -> int:
    return word_at(data, start, end - start) if end - start < 8 else -1


@helper
def is_literal(data: Bytes, start: int, end: int) -> bool:
    """Whether it is a number, or a word that Python or R prints without quotes."""
    if short_word(data, start, end) in (NONE, NAN, NA, TRUE, FALSE):
        return True
    while start < end and (48 <= data[start] <= 57 or data[start] in (43, 45, DOT, 101)):
        start += 1
    return start == end and data[end - 1] != 101


@helper
def token_end(data: Bytes, position: int, end: int) -> int:
    while position < end and data[position] > 32:
        position += 1
    return position


@helper
def is_spaced(data: Bytes, position: int, end: int) -> bool:
    """Whether these are numbers or quoted items with only white space between, as numpy prints them."""
    while position < end:
        stop = quoted_end(data, position, end)
        if not stop:
            stop = token_end(data, position, end)
            if not is_literal(data, position, stop):
                return False
        position = skip_white(data, stop, end)
    return True


@helper
def quoted_end(data: Bytes, position: int, end: int) -> int:
    """The position after the closing quote, or 0 if no quoted item stands here. Spark prints `['tis]` bare."""
    quote = data[position]
    if quote not in (APOSTROPHE, QUOTE):
        return 0
    position += 1
    while position < end and data[position] != quote:
        position += 1 + (data[position] == BACKSLASH)
    if position >= end:
        return 0
    is_apart = position + 1 == end or data[position + 1] <= 32 or data[position + 1] in (COMMA, ROUND_END)
    return position + 1 if is_apart else 0


@helper
def bare_end(data: Bytes, position: int, end: int, stop: int, closing: int) -> int:
    """Where an item without quotes ends. -1 if it holds the list's own closing bracket."""
    while position < end and data[position] != stop:
        if data[position] == closing:
            return -1
        position += 1
    return position


@helper
def last_round_end(data: Bytes, start: int, end: int) -> int:
    while end > start and data[end - 1] != ROUND_END:
        end -= 1
    return end - 1


@helper
def is_nested(data: Bytes, position: int, end: int, last_closed: int) -> bool:
    """Whether an item without quotes starts a list or a dict, or has a comma in round brackets as `Row(1, 2)` has."""
    if data[position] in (SQUARE, CURLY):
        return True
    depth = 0
    while position < end and data[position] != COMMA:
        if data[position] == data[end] != ROUND_END:  # as in `[Rec] (a, b)|[x]`, which is no list
            return False
        depth += int(data[position] == ROUND) - int(data[position] == ROUND_END)
        position += 1
    return depth > 0 and position < last_closed


@helper
def read_items(data: Bytes, position: int, end: int, needs_quotes: bool, out: Bytes, offsets: Ints, count: int) -> int:
    """Appends the items before the closing bracket at `end`, and returns the new count of all items."""
    position = skip_white(data, position, end)
    has_quotes = False
    by_spaces = data[end] == SQUARE + 2 and is_spaced(data, position, end)
    last_closed = last_round_end(data, position, end)
    while position < end:
        is_wrapped = position + 3 < end and word_at(data, position, 3) == NUMPY  # as in np.int64(7)
        if is_wrapped:
            position = bare_end(data, position, end, ROUND, COMMA) + 1
            if not 0 < position < end:
                return -PLAIN
        if data[position] in (98, 117) and quoted_end(data, position + 1, end):  # b'' and u''
            position += 1
        stop = quoted_end(data, position, end)
        if stop:
            has_quotes = True
            size = write_unescaped(data, position + 1, stop - 1, out, offsets[count])
        else:
            if not (needs_quotes or by_spaces) and is_nested(data, position, end, last_closed):
                return -NESTED
            stop = bare_end(data, position, end, ROUND_END if is_wrapped else COMMA, data[end])
            stop = token_end(data, position, end) if by_spaces else stop
            if stop < 0 or (needs_quotes and not (stop > position and is_literal(data, position, stop))):
                return -PLAIN
            is_key = data[position] in (APOSTROPHE, QUOTE) and bare_end(data, position, stop, COLON, -1) < stop
            if is_key and data[end] == CURLY + 2:  # of a dict
                return -NESTED
            word = short_word(data, position, stop)
            if word == DOTS and (by_spaces or has_quotes):
                return -SHORTENED
            is_null = word in (NONE, NULL, NULL_CAPITALS, NAN) or (word == NA and needs_quotes)
            size = copy(data, position, position if is_null else stop, out, offsets[count])
        if size < 0:
            return -PLAIN
        count += 1
        offsets[count] = size
        position = skip_white(data, stop + is_wrapped, end)
        if position < end and data[position] == COMMA:
            position = skip_white(data, position + 1, end)
        elif position < end and not by_spaces:
            return -PLAIN
    return count


@helper
def read_list(data: Bytes, start: int, end: int, out: Bytes, offsets: Ints, count: int) -> int:
    """`read_items` for a whole cell."""
    if end - start < 2:
        return -PLAIN
    opening = data[start]
    closing = data[end - 1]
    if opening in (SQUARE, CURLY) and closing == opening + 2:
        first = start + 1
    elif closing != ROUND_END:
        return -PLAIN
    elif word_at(data, start, 2) == R_VECTOR:
        first = start + 2
    elif end - start > 13 and word_at(data, start, 8) == SCALA_ARRAY and data[start + 12] == ROUND:
        first = start + 13
    elif opening == ROUND and (end - start == 2 or bare_end(data, start, end, COMMA, -1) < end):
        first = start + 1  # `(no genres listed)` and `(1984)` are no tuples
    else:
        return -PLAIN
    return read_items(data, first, end - 1, closing == ROUND_END and first < start + 13, out, offsets, count)


@helper
def style_of(data: Bytes, start: int, end: int, items: int) -> int:
    if data[start] != SQUARE:
        return OF_R if word_at(data, start, 2) == R_VECTOR else LIST
    if not is_spaced(data, skip_white(data, start + 1, end - 1), end - 1):
        return UNSPACED
    return SPACED if items > 1 and bare_end(data, start, end, APOSTROPHE, QUOTE) == end else LIST


@kernel
def read_lists(data: Bytes, starts: Ints, ends: Ints, kinds: Bytes, pointers: Ints, out: Bytes, offsets: Ints) -> int:
    """Writes the items end to end, and returns their number. A cell that is no list has none.

    `out` has room for all the cells' bytes, and `offsets` one more place than that.
    """
    count = 0
    offsets[0] = 0
    pointers[0] = 0
    for row in range(len(starts)):
        found = read_list(data, starts[row], ends[row], out, offsets, count)
        kinds[row] = style_of(data, starts[row], ends[row], found - count) if found >= 0 else -found
        count = max(found, count)
        pointers[row + 1] = count
    return count
