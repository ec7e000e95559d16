"""Checks lines of JSON, and finds the values of some keys in each. It takes what Python's `json` takes."""

from .escapes import BACKSLASH, LETTER_U, hex_number, write_unescaped
from .fields import CR, LF, find_either, is_line_end, skip_marks, skip_spaces
from .runtime.calling import helper, kernel
from .runtime.primitives import (
    Bytes,
    Ints,
    above_bits,
    equal_bits,
    first_difference,
    fold_multiply,
    load_word,
    trailing_zeros,
)
from .words import low_bytes, word_at

PADDING = 72  # the bytes that it reads after the text, which must end with a line end
# The kinds of value, as bits. An absent one and null have none. A LONG integer may not fit 64 bits.
STRING, ESCAPED, INTEGER, LONG, FRACTION, BOOLEAN, INFINITE, NESTED = (1 << bit for bit in range(8))
# The fields of `spans`, for each row and key. A string's span lies within its quotes.
START, END, NUMBER, SPAN_FIELDS = range(4)
# The fields of `state`. It starts at POSITION, on the line LINE, and moves both on.
POSITION, LINE, COMMENT, SKIPS_BAD, BLANK, COMMENTS, SKIPPED, OTHER_KEYS, IS_BAD, STATE_FIELDS = range(10)
# The fields of `recent`: what stood before each value of the last line, and the number of its key.
TEXT, SIZE, KEY, RECENT_FIELDS = range(4)

QUOTE, COMMA, COLON, MINUS, PLUS, POINT, ZERO, OBJECT, ARRAY = b'",:-+.0{['
CLOSING = 2  # from a bracket to its partner
TRUE, FALSE, NULL, NAN, INFINITY = (int.from_bytes(word, "little") for word in b"true false null NaN Infinity".split())


@helper
def string_end(data: Bytes, position: int) -> tuple[int, int]:
    """From after the opening quote: the kind, and the position after the closing one or -1."""
    kind = STRING
    while True:
        bits = (
            equal_bits(data, position, QUOTE) | equal_bits(data, position, BACKSLASH) | ~above_bits(data, position, 31)
        )
        position += trailing_zeros(bits)
        if not bits:
            continue
        if data[position] == QUOTE:
            return kind, position + 1
        letter = data[position + 1]
        is_known = letter in (QUOTE, BACKSLASH, 47, 98, 102, 110, 114, 116)
        if data[position] != BACKSLASH or not (
            is_known or (letter == LETTER_U and hex_number(data, position + 2, 4, len(data)) >= 0)
        ):
            return 0, -1
        kind = ESCAPED
        position += 2


@helper
def digits_end(data: Bytes, position: int) -> int:
    """-1 unless there is a digit."""
    start = position
    while ZERO <= data[position] <= ZERO + 9:
        position += 1
    return position if position > start else -1


@helper
def short_integer(word: int) -> tuple[int, int]:
    """How many digits a word starts with, and their value if they are fewer than eight. It takes no branch."""
    digits = word ^ 0x3030303030303030
    count = trailing_zeros((digits + 0x0606060606060606 | digits) & ~0x0F0F0F0F0F0F0F0F) >> 3
    digits <<= (64 - 8 * count) & 63
    digits = (digits * 10 + (digits >> 8)) & 0x00FF00FF00FF00FF
    digits = (digits * 100 + (digits >> 16)) & 0x0000FFFF0000FFFF
    return count, (digits * 10000 + (digits >> 32)) & 0xFFFFFFFF


@helper
def read_number(data: Bytes, start: int) -> tuple[int, int, int]:
    first = start + (data[start] == MINUS)
    count, number = short_integer(load_word(data, first))
    if count == 0:
        return (INFINITE, first + 8, 0) if load_word(data, first) == INFINITY else (0, -1, 0)
    position = first + count
    while count == 8 and ZERO <= data[position] <= ZERO + 9:
        number = number * 10 + data[position] - ZERO
        position += 1
    if (data[first] == ZERO) & (count > 1):
        return 0, -1, 0
    kind = INTEGER if position - first < 19 else LONG
    if data[position] == POINT:
        kind = FRACTION
        position = digits_end(data, position + 1)
    if position >= 0 and data[position] | 32 == 101:
        kind = FRACTION
        position = digits_end(data, position + 1 + (data[position + 1] in (MINUS, PLUS)))
    return kind, position, -number if first > start else number


@helper
def read_single(data: Bytes, start: int) -> tuple[int, int, int]:
    """For what is no object or array: its kind, its end or -1, and an INTEGER's value."""
    if data[start] == QUOTE:
        kind, end = string_end(data, start + 1)
        return kind, end, 0
    if data[start] > ZERO + 9:
        word = load_word(data, start)
        if low_bytes(word, 4) == TRUE or low_bytes(word, 5) == FALSE:
            return BOOLEAN, start + 4 + (low_bytes(word, 5) == FALSE), 0
        if low_bytes(word, 4) == NULL or low_bytes(word, 3) == NAN:
            return 0, start + 3 + (low_bytes(word, 4) == NULL), 0
    return read_number(data, start)


@helper
def read_key(data: Bytes, position: int) -> tuple[int, int, int]:
    """Its kind, the position after its closing quote, and where its value starts or -1."""
    if data[position] != QUOTE:
        return 0, 0, -1
    kind, end = string_end(data, position + 1)
    if end < 0 or data[skip_spaces(data, end)] != COLON:
        return 0, 0, -1
    return kind, end, skip_spaces(data, skip_spaces(data, end) + 1)


@helper
def nested_end(data: Bytes, position: int, open_brackets: Bytes) -> int:
    """The end of the object or array here, or -1. It may be as deep as `open_brackets` is long."""
    depth = 0
    while True:
        if data[position] in (OBJECT, ARRAY):
            if depth == len(open_brackets):
                return -1
            open_brackets[depth] = data[position]
            depth += 1
            position = skip_spaces(data, position + 1)
            is_after_value = data[position] == open_brackets[depth - 1] + CLOSING
        else:
            position = read_single(data, position)[1]
            if position < 0:
                return -1
            position = skip_spaces(data, position)
            is_after_value = True
        if is_after_value:
            while data[position] == open_brackets[depth - 1] + CLOSING:
                depth -= 1
                if not depth:
                    return position + 1
                position = skip_spaces(data, position + 1)
            if data[position] != COMMA:
                return -1
            position = skip_spaces(data, position + 1)
        if open_brackets[depth - 1] == OBJECT:
            position = read_key(data, position)[2]
            if position < 0:
                return -1


@helper
def key_slot(text: Bytes, start: int, end: int, keys: Bytes, offsets: Ints, slots: Ints) -> int:
    """The slot that has the number of this key, or the free one where it would go."""
    size = min(end - start, 8)
    mixed = word_at(text, start, size) * 0x5851F42D4C957F2D + word_at(text, end - size, size)
    slot = fold_multiply(mixed, 0x2545F4914F6CDD1D) & (len(slots) - 1)
    while slots[slot] >= 0:
        own = offsets[slots[slot]]
        same = 0
        if offsets[slots[slot] + 1] - own == end - start:
            while same < end - start and keys[own + same] == text[start + same]:
                same += 1
            if same == end - start:
                break
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@kernel
def place_keys(keys: Bytes, offsets: Ints, slots: Ints) -> int:
    """Fills `slots`, which are all -1, more than the keys, and a power of two."""
    for number in range(len(offsets) - 1):
        slots[key_slot(keys, offsets[number], offsets[number + 1], keys, offsets, slots)] = number
    return 0


@helper
def next_key(data: Bytes, position: int, keys: Bytes, offsets: Ints, slots: Ints, room: Bytes) -> tuple[int, int]:
    """The number of the key here or -1, and where its value starts or -1. `room` takes one that has escapes."""
    kind, end, value = read_key(data, position)
    if kind != ESCAPED:
        return (slots[key_slot(data, position + 1, end - 1, keys, offsets, slots)] if kind else -1), value
    size = write_unescaped(data, position + 1, end - 1, room, 0) if end - position <= len(room) else -1
    return (slots[key_slot(room, 0, size, keys, offsets, slots)] if size >= 0 else -1), value


@kernel
def split_records(
    data: Bytes,
    size: int,
    keys: Bytes,
    offsets: Ints,
    slots: Ints,
    room: Bytes,
    open_brackets: Bytes,
    recent: Ints,
    kinds: Bytes,
    spans: Ints,
    lines: Ints,
    state: Ints,
) -> int:
    """Reads records until `lines` is full, the text ends or a line is bad, and returns their number.

    `kinds` has a zeroed row for each key, as long as `lines`. `recent` starts with zeros.
    """
    count = len(offsets) - 1
    position = state[POSITION]
    row = 0
    while position < size and row < len(lines):
        start = position
        position = skip_spaces(data, skip_marks(data, position))
        if is_line_end(data[position]):
            state[BLANK] += 1
        elif data[position] == state[COMMENT]:
            state[COMMENTS] += 1
            position = find_either(data, position, LF, CR)
        else:
            place = 0
            separator = OBJECT
            while position >= 0:
                # Most lines have the keys of the one before, so one comparison passes the comma, key and colon.
                known = recent[place + SIZE]
                if known and first_difference((data, position), (data, recent[place + TEXT])) >= known:
                    key = recent[place + KEY]
                    value = skip_spaces(data, position + known)
                else:
                    mark = skip_spaces(data, position)
                    after = skip_spaces(data, mark + 1)
                    if data[mark] != separator or (not place and data[after] == OBJECT + CLOSING):
                        closing = after if data[mark] == separator else mark if place else start
                        is_closed = data[closing] == OBJECT + CLOSING and closing > start
                        position = skip_spaces(data, closing + 1) if is_closed else -1
                        break
                    key, value = next_key(data, after, keys, offsets, slots, room)
                    if value < 0:
                        position = -1
                        break
                    recent[place + TEXT] = position
                    recent[place + SIZE] = value - position
                    recent[place + KEY] = key
                if data[value] in (OBJECT, ARRAY):
                    kind = NESTED
                    number = 0
                    position = nested_end(data, value, open_brackets)
                else:
                    kind, position, number = read_single(data, value)
                if key >= 0:
                    is_string = int(data[value] == QUOTE)
                    span = (row * count + key) * SPAN_FIELDS
                    kinds[key * len(lines) + row] = kind
                    spans[span + START] = value + is_string
                    spans[span + END] = position - is_string
                    spans[span + NUMBER] = number
                else:
                    state[OTHER_KEYS] = 1
                separator = COMMA
                place = min(place + RECENT_FIELDS, len(recent) - RECENT_FIELDS)
            if position >= 0 and is_line_end(data[position]):
                lines[row] = state[LINE]
                row += 1
            elif state[SKIPS_BAD]:
                state[SKIPPED] += 1
                position = find_either(data, start, LF, CR)
                for key in range(count):
                    kinds[key * len(lines) + row] = 0
            else:
                state[IS_BAD] = 1
                state[POSITION] = start
                return row
        position += 1 + (data[position] == CR and data[position + 1] == LF)
        state[LINE] += 1
    state[POSITION] = position
    return row


@kernel
def unescape(data: Bytes, starts: Ints, ends: Ints, out: Bytes, offsets: Ints) -> int:
    """Writes the strings end to end. Returns the row of one that is not Unicode, or -1."""
    offsets[0] = 0
    for row in range(len(starts)):
        offsets[row + 1] = write_unescaped(data, starts[row], ends[row], out, offsets[row])
        if offsets[row + 1] < 0:
            return row
    return -1
