"""Kernels on cells of UTF-8 text, given as bytes with start and end positions."""

from .runtime.calling import helper, kernel
from .runtime.primitives import Bytes, Codes, Ints, prefetch, shift_right, swap_bytes, trailing_zeros
from .table import NO_INTEGER, open_column
from .words import copy, holds, matches, word_at, write_integer

HIGH_BITS = -0x7F7F7F7F7F7F7F80


@helper
def space_size(data: Bytes, position: int, end: int) -> int:
    """The size of the character at `position` if `str.strip` would remove it, else 0."""
    byte = data[position]
    if byte < 0xC2:
        return int(9 <= byte <= 13 or 28 <= byte <= 32)
    if byte == 0xC2 and position + 2 <= end:
        return 2 if data[position + 1] in (0x85, 0xA0) else 0
    if 0xE1 <= byte <= 0xE3 and position + 3 <= end:
        point = (byte & 15) << 12 | (data[position + 1] & 63) << 6 | (data[position + 2] & 63)
        if 0x2000 <= point <= 0x200A or point in (0x1680, 0x2028, 0x2029, 0x202F, 0x205F, 0x3000):
            return 3
    return 0


@kernel
def is_bare(data: Bytes) -> int:
    """1 if the bytes are all ASCII and none is white space, so that no cell in them needs cleaning."""
    others = False
    for position in range(len(data)):
        others |= (data[position] - 33) & 0xFF > 94
    return int(not others)


@kernel
def trim(column: Ints, rows: int, new_starts: Ints, new_ends: Ints) -> int:
    """Writes the positions without the surrounding white space. Returns 1 if any cell is not ASCII."""
    data, starts, ends, stride, gap = open_column(column, 0, rows)
    seen = 0
    for row in range(rows):
        start = starts[row * stride] + gap
        end = ends[row * stride]
        while start < end and not 32 < data[start] < 128 and space_size(data, start, end):
            start += space_size(data, start, end)
        while start < end and not 32 < data[end - 1] < 128:
            last = end - 1
            while last > start and data[last] & 0xC0 == 0x80:
                last -= 1
            if not space_size(data, last, end):
                break
            end = last
        new_starts[row], new_ends[row] = start, end
        while end - start > 8:
            seen |= word_at(data, start, 8)
            start += 8
        seen |= word_at(data, start, end - start)
    return int(seen & HIGH_BITS != 0)


@kernel
def blank_word(data: Bytes, starts: Ints, ends: Ints, word: Bytes) -> int:
    for row in range(len(starts)):
        if ends[row] - starts[row] == len(word) and holds(data, starts[row], ends[row], word):
            ends[row] = starts[row]
    return 0


@kernel
def spell_integers(values: Ints, out: Bytes, offsets: Ints) -> int:
    size = 0
    offsets[0] = 0
    for row in range(len(values)):
        if values[row] != NO_INTEGER:
            size = write_integer(values[row], out, size)
        offsets[row + 1] = size
    return size


@kernel
def pack(data: Bytes, starts: Ints, ends: Ints, joint: int, out: Bytes, offsets: Ints) -> int:
    """Copies the cells end to end, each followed by the byte `joint` unless that is -1."""
    size = 0
    offsets[0] = 0
    for row in range(len(starts)):
        prefetch(data, starts[min(row + 16, len(starts) - 1)])
        prefetch(data, ends[min(row + 16, len(starts) - 1)])
        size = copy(data, starts[row], ends[row], out, size)
        if joint >= 0:
            out[size] = joint
            size += 1
        offsets[row + 1] = size
    return size


@kernel
def split_items(
    data: Bytes, starts: Ints, ends: Ints, separator: Bytes, pointers: Ints, item_starts: Ints, item_ends: Ints
) -> int:
    """Returns the number of items. There is room for one for each cell and for each separator that could fit."""
    found = 0
    pointers[0] = 0
    for row in range(len(starts)):
        start = starts[row]
        end = ends[row]
        for position in range(start, end, 64):
            bits = matches(data, position, separator[0]) & shift_right(-1, max(position + 64 - end, 0))
            while bits:
                at = position + trailing_zeros(bits)
                bits = bits & (bits - 1)
                if len(separator) == 1 or (at >= start and holds(data, at, end, separator)):
                    item_starts[found], item_ends[found] = start, at
                    found = found + 1
                    start = at + len(separator)
        item_starts[found], item_ends[found] = start, end
        found += start < end
        pointers[row + 1] = found
    return found


@kernel
def sort_keys(
    data: Bytes, starts: Ints, ends: Ints, cells: Ints, groups: Ints, depths: Ints, size: int, keys: Ints
) -> int:
    """One round of a sort: a key of the group, the next `size` bytes that tell its cells apart, and what is left."""
    first = 0
    while first < len(cells):
        last = first + 1
        model = starts[cells[first]] + depths[first]
        shared = ends[cells[first]] - model
        while last < len(cells) and groups[last] == groups[first]:
            if shared:
                prefetch(data, starts[cells[min(last + 16, len(cells) - 1)]] + depths[first])
                start = starts[cells[last]] + depths[first]
                limit = min(shared, ends[cells[last]] - start)
                shared = 0
                while shared + 8 <= limit and word_at(data, model + shared, 8) == word_at(data, start + shared, 8):
                    shared += 8
                while shared < limit and data[model + shared] == data[start + shared]:
                    shared += 1
            last += 1
        for index in range(first, last):
            depths[index] += shared
            start = starts[cells[index]] + depths[index]
            left = ends[cells[index]] - start
            leading = shift_right(swap_bytes(word_at(data, start, min(left, size))), 64 - 8 * size)
            keys[index] = (groups[index] << (8 * size) | leading) << 4 | min(left, size + 1)
        first = last
    return 0


@kernel
def regroup(keys: Ints, size: int, places: Ints, groups: Ints, depths: Ints, repeats: Bytes) -> int:
    """Given sorted keys, keeps the places that are still tied and marks those that repeat the value before."""
    kept = 0
    group = -1
    for index in range(len(keys)):
        follows = index > 0 and keys[index - 1] == keys[index]
        if keys[index] & 15 <= size:
            repeats[places[index]] = int(follows)
        elif follows or (index + 1 < len(keys) and keys[index + 1] == keys[index]):
            group += not follows
            places[kept], groups[kept], depths[kept] = places[index], group, depths[index] + size
            kept += 1
    return kept


@kernel
def decode(data: Bytes, starts: Ints, ends: Ints, width: int, out: Codes) -> int:
    """Writes each cell's code points at `row * width`. No cell has more than `width` bytes."""
    for row in range(len(starts)):
        place = row * width - 1
        for position in range(starts[row], ends[row]):
            byte = data[position]
            if byte & 0xC0 == 0x80:
                out[place] = out[place] << 6 | byte & 0x3F
            else:
                place += 1
                out[place] = byte & (0x7F if byte < 0x80 else 0x1F if byte < 0xE0 else 0x0F if byte < 0xF0 else 0x07)
    return 0
