"""Reads the pages of a Parquet column that is stored as indices into a dictionary.

The bytes are not trusted. Whatever is unexpected makes a kernel return -1, and Arrow then reads the column.
"""

from .runtime.calling import helper, kernel
from .runtime.primitives import Bytes, Codes, Ints, load_word, shift_right
from .words import word_at

# A page is a row of numbers: each field of its header at the field's number in Parquet's Thrift definition, and those
# of the header within it at INNER plus theirs. An absent field is ABSENT, and a boolean is TRUE or FALSE.
BODY, KIND, SIZE, STORED_SIZE, CHECKSUM = range(5)
INNER = 8
VALUES, ENCODING, LEVEL_ENCODING = range(INNER + 1, INNER + 4)
V2_NULLS, V2_ROWS, V2_ENCODING, V2_LEVELS_SIZE, V2_REPETITIONS_SIZE, V2_IS_COMPRESSED = range(INNER + 2, INNER + 8)
PAGE_FIELDS = 16
ABSENT = -(2**63)
DATA_PAGE, DICTIONARY_PAGE, DATA_PAGE_V2 = 0, 2, 3
# The types of Thrift's compact protocol that a page's header uses.
TRUE, FALSE, INT16, INT64, BINARY, STRUCT = 1, 2, 4, 6, 8, 12


@helper
def varint(data: Bytes, position: int, end: int) -> tuple[int, int]:
    """A number in groups of seven bits, and the position after it. That is beyond `end` if it is cut short."""
    value = 0
    shift = 0
    while position < end and shift < 64:
        value |= (data[position] & 127) << shift
        position += 1
        shift += 7
        if data[position - 1] < 128:
            return value, position
    return 0, end + 1


@helper
def read_header(data: Bytes, position: int, pages: Ints, at: int) -> int:
    """Fills in a page's row, and returns where its header ends, or -1."""
    for field in range(PAGE_FIELDS):
        pages[at + field] = ABSENT
    depth = 0
    path = 0  # the number of the current field at each depth, a byte each
    while position < len(data) and depth < 4:
        kind = data[position] & 15
        step = data[position] >> 4
        position += 1
        if kind == 0 and depth == 0:
            return position
        if kind == 0:
            depth -= 1
            path >>= 8
            continue
        path += step
        value = kind
        if step == 0 or path & 128 or not (kind in (TRUE, FALSE, BINARY, STRUCT) or INT16 <= kind <= INT64):
            return -1
        if INT16 <= kind <= BINARY:
            value, position = varint(data, position, len(data))
        if kind == STRUCT:
            depth += 1
            path <<= 8
        elif kind == BINARY:
            position += value if 0 <= value <= len(data) else len(data)
        elif depth < 2 and path & 255 < INNER:
            pages[at + depth * INNER + (path & 255)] = value if kind <= FALSE else shift_right(value, 1) ^ -(value & 1)
    return -1


@kernel
def list_pages(data: Bytes, pages: Ints) -> int:
    """Describes the pages of a column chunk, and returns their number."""
    position = 0
    at = 0
    while position < len(data):
        if at == len(pages):
            return -1
        position = read_header(data, position, pages, at)
        if position < 0 or not 0 <= pages[at + STORED_SIZE] <= len(data) - position:
            return -1
        pages[at + BODY] = position
        position += pages[at + STORED_SIZE]
        at += PAGE_FIELDS
    return at // PAGE_FIELDS


@kernel
def plain_texts(data: Bytes, starts: Ints, ends: Ints) -> int:
    """Finds texts that each follow their length."""
    position = 0
    for value in range(len(starts)):
        if position + 4 > len(data):
            return -1
        starts[value] = position + 4
        position = ends[value] = position + 4 + word_at(data, position, 4)
    return -int(position != len(data))


@helper
def unpack(data: Bytes, position: int, end: int, width: int, out: Codes, first: int, stop: int) -> bool:
    """Reads runs of one value and runs of packed bits into a range of `out`. `data` goes on for 8 bytes after `end`."""
    mask = (1 << width) - 1
    while first < stop:
        header, position = varint(data, position, end)
        if position > end or not 1 < header < 1 << 32:
            return False
        if header & 1:
            count = min(8 * (header >> 1), stop - first)
            size = (header >> 1) * width
            if 8 * (header >> 1) - count < 8:  # polars leaves out the padding of the last eight values
                size = max(min(size, end - position), (count * width + 7) >> 3)
            if position + size > end:
                return False
            for step in range(count):
                bit = step * width
                out[first + step] = shift_right(load_word(data, position + (bit >> 3)), bit & 7) & mask
            position += size
        else:
            count = header >> 1
            value = word_at(data, position, (width + 7) >> 3)
            position += (width + 7) >> 3
            if position > end or value > mask or count > stop - first:
                return False
            for step in range(count):
                out[first + step] = value
        first += count
    return position == end


@helper
def count_present(data: Bytes, position: int, end: int, rows: int, levels: Codes) -> int:
    """The rows that are not null, or -1. Unless that is all of them, `levels` says which they are."""
    header, after = varint(data, position, end)
    if header == 2 * rows and after + 1 == end and data[after] == 1:
        return rows
    if not unpack(data, position, end, 1, levels, 0, rows):
        return -1
    present = 0
    for row in range(rows):
        present += levels[row]
    return present


@kernel
def decode_pages(data: Bytes, pages: Ints, is_optional: bool, levels: Codes, index: Codes, used: Bytes) -> int:
    """Fills `index` from inflated data pages, and marks the indices in `used`, whose last stands for a null.

    BODY and SIZE say where each page lies in `data`. `levels` has room for the values of any page.
    """
    null = len(used) - 1
    first = 0
    for at in range(0, len(pages), PAGE_FIELDS):
        position = pages[at + BODY]
        end = position + pages[at + SIZE]
        rows = present = pages[at + VALUES]
        if is_optional:
            levels_size = pages[at + V2_LEVELS_SIZE]
            if pages[at + KIND] == DATA_PAGE:
                levels_size = load_word(data, position) & 0xFFFFFFFF
                position += 4
            position += levels_size
            present = count_present(data, position - levels_size, position, rows, levels) if position <= end else -1
        if present < 0 or (pages[at + KIND] == DATA_PAGE_V2 and pages[at + V2_NULLS] != rows - present):
            return -1
        # The indices go to the end of the page's rows, from where they can be spread out in place.
        taken = first + rows - present
        if present and (position >= end or data[position] > 31):
            return -1
        if present and not unpack(data, position + 1, end, data[position], index, taken, first + rows):
            return -1
        highest = -1
        for row in range(taken, first + rows):
            highest = max(highest, index[row])
        if highest >= null:
            return -1
        for row in range(rows if present < rows else 0):
            index[first + row] = null + (index[min(taken, first + rows - 1)] - null & -levels[row])
            taken += levels[row]
        for row in range(first, first + rows):
            used[index[row]] = 1
        first += rows
    return 0
