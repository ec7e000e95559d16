"""Kernels that turn codes into the rows of a CSR matrix.

Each feature is a row of a descriptor: a code for each row of the matrix, and a map from code to columns.
"""

from .runtime.calling import helper, kernel
from .runtime.primitives import (
    Bytes,
    Codes,
    Floats,
    Ints,
    address_of,
    bytes_at,
    codes_at,
    copy_four,
    floats_at,
    ints_at,
    shorts_at,
    singles_at,
)

# The fields of a feature. A code width of 0 means that row i has code i. With POINTERS, code c owns
# COLUMNS[POINTERS[c] : POINTERS[c + 1]]; without, it owns COLUMNS[c] unless that is negative. VALUES runs beside
# COLUMNS, or is 0 for all ones. ONE_EACH says that every code owns exactly one column.
CODES, CODE_WIDTH, CODE_COUNT, POINTERS, COLUMNS, ENTRIES, VALUES, OFFSET, ONE_EACH, FEATURE_FIELDS = range(10)
TILE = 512
CACHED_ENTRIES = 4096  # that a tile of rows may have, to stay in the first-level cache while each feature visits it


@helper
def widen(address: int, width: int, rows: int, first: int, size: int, tile: Ints) -> None:
    if width == 1:
        small = bytes_at(address, rows)
        for row in range(size):
            tile[row] = small[first + row]
    elif width == 2:
        medium = shorts_at(address, rows)
        for row in range(size):
            tile[row] = medium[first + row]
    elif width == 4:
        large = codes_at(address, rows)
        for row in range(size):
            tile[row] = large[first + row]
    else:
        for row in range(size):
            tile[row] = first + row


@kernel
def row_lengths(features: Ints, tile: Ints, lengths: Ints) -> int:
    """The number of entries in each row. Returns their sum."""
    rows = len(lengths)
    always = 0
    total = 0
    for at in range(0, len(features), FEATURE_FIELDS):
        always += features[at + ONE_EACH]
    for row in range(rows):
        lengths[row] = always
    for at in range(0, len(features), FEATURE_FIELDS):
        columns = codes_at(features[at + COLUMNS], features[at + ENTRIES])
        pointers = ints_at(features[at + POINTERS], features[at + CODE_COUNT] + 1)
        for first in range(0, 0 if features[at + ONE_EACH] else rows, TILE):
            size = min(TILE, rows - first)
            widen(features[at + CODES], features[at + CODE_WIDTH], rows, first, size, tile)
            if features[at + POINTERS]:
                for row in range(size):
                    lengths[first + row] += pointers[tile[row] + 1] - pointers[tile[row]]
            else:
                for row in range(size):
                    lengths[first + row] += columns[tile[row]] >= 0
    for row in range(rows):
        total += lengths[row]
    return total


@helper
def put(target: tuple, place: int, columns: Codes, offset: int, values: Floats, entry: int, count: int) -> None:
    """Copies consecutive entries to whichever arrays of the target are in use."""
    narrow, wide, singles, doubles = target
    if len(wide):
        for step in range(count):
            wide[place + step] = offset + columns[entry + step]
    elif count > 3:  # the copies overlap, since a masked store is slow on AMD and absent on ARM
        for step in range(0, count - 4, 4):
            copy_four((columns, entry + step), (narrow, place + step), offset)
        copy_four((columns, entry + count - 4), (narrow, place + count - 4), offset)
    elif count:
        narrow[place] = offset + columns[entry]
        narrow[place + (count >> 1)] = offset + columns[entry + (count >> 1)]
        narrow[place + count - 1] = offset + columns[entry + count - 1]
    if len(values) and len(singles):
        for step in range(count):
            singles[place + step] = values[entry + step]
    elif len(values):
        for step in range(count):
            doubles[place + step] = values[entry + step]


@kernel
def fill_rows(
    features: Ints, tile: Ints, cursors: Ints, index_bytes: Bytes, index_width: int, data_bytes: Bytes, data_width: int
) -> int:
    """Writes the indices and, for the features that have values, the floats. The widths are an element's bytes.

    `cursors` comes in as the row lengths and goes out as the position at which each row ends.
    """
    rows = len(cursors)
    place = 0
    entries = len(index_bytes) // index_width
    indices = address_of(index_bytes)
    data = address_of(data_bytes)
    narrow = codes_at(indices, entries)
    wide = ints_at(indices, entries * (index_width == 8))
    target = narrow, wide, singles_at(data, entries * (data_width == 4)), floats_at(data, entries * (data_width == 8))
    for row in range(rows):
        cursors[row], place = place, place + cursors[row]
    step = max(min(CACHED_ENTRIES * rows // max(entries, 1), TILE), 64)
    for first in range(0, rows, step):
        size = min(step, rows - first)
        passed = 0  # the entries by which each row of the tile is ahead of its cursor
        for at in range(0, len(features), FEATURE_FIELDS):
            widen(features[at + CODES], features[at + CODE_WIDTH], rows, first, size, tile)
            columns = codes_at(features[at + COLUMNS], features[at + ENTRIES])
            offset = features[at + OFFSET]
            values = floats_at(features[at + VALUES], len(columns) if features[at + VALUES] else 0)
            pointers = ints_at(features[at + POINTERS], features[at + CODE_COUNT] + 1)
            if features[at + ONE_EACH] and index_width == 4 and not len(values):
                for row in range(size):
                    narrow[cursors[first + row] + passed] = offset + columns[tile[row]]
                passed += 1
            elif features[at + POINTERS]:
                for row in range(size):
                    entry = pointers[tile[row]]
                    place = cursors[first + row]
                    count = pointers[tile[row] + 1] - entry
                    put(target, place + passed, columns, offset, values, entry, count)
                    cursors[first + row] = place + count
            else:
                for row in range(size):
                    if columns[tile[row]] >= 0:
                        put(target, cursors[first + row] + passed, columns, offset, values, tile[row], 1)
                        cursors[first + row] += 1
        for row in range(first, first + size):
            cursors[row] += passed
    return 0


@kernel
def count_codes(codes: Bytes, width: int, tile: Ints, counts: Ints) -> int:
    rows = len(codes) // width
    for first in range(0, rows, TILE):
        size = min(TILE, rows - first)
        widen(address_of(codes), width, rows, first, size, tile)
        for row in range(size):
            counts[tile[row]] += 1
    return 0


@kernel
def translate_codes(codes: Bytes, width: int, tile: Ints, translation: Codes, out: Codes) -> int:
    for first in range(0, len(out), TILE):
        size = min(TILE, len(out) - first)
        widen(address_of(codes), width, len(out), first, size, tile)
        for row in range(size):
            out[first + row] = translation[tile[row]]
    return 0
