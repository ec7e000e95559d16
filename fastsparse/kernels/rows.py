"""Kernels that walk the rows of a finished CSR matrix. `bounds` and `owners` are those of a `ColumnLayout`."""

from .decimal import write_float
from .layout import range_after
from .runtime.calling import helper, kernel
from .runtime.primitives import Bytes, Ints, shift_right, store_word, trailing_zeros
from .words import write_integer

BITS_OF_ONE = 0x3FF0000000000000
NEWLINE = 10
SPACE = 32
COLON = 58
QID = int.from_bytes(b" qid:", "little")


@helper
def write_count(value: int, out: Bytes, position: int) -> int:
    """`write_integer` for a number that is not negative. Up to eight digits are made at once, in one word."""
    if value >= 100_000_000:
        return write_integer(value, out, position)
    high = (value * 109951163) >> 40  # // 10,000
    fours = high | ((value - 10_000 * high) << 32)
    high = ((fours * 5243) >> 19) & 0x0000007F0000007F  # // 100, in both lanes
    twos = high | ((fours - 100 * high) << 16)
    high = ((twos * 103) >> 10) & 0x000F000F000F000F  # // 10, in four
    digits = high | ((twos - 10 * high) << 8)
    unused = trailing_zeros(digits | (1 << 56)) >> 3
    store_word(out, position, shift_right(digits | 0x3030303030303030, 8 * unused))
    return position + 8 - unused


@helper
def write_number(number: int, is_float: int, powers: Ints, out: Bytes, position: int) -> int:
    if number == (BITS_OF_ONE if is_float else 1):
        out[position] = 49
        return position + 1
    return write_float(number, powers, out, position) if is_float else write_integer(number, out, position)


@kernel
def format_rows(
    indptr: Ints,
    indices: Ints,
    values: Ints,
    values_are_floats: bool,
    labels: Ints,
    labels_are_floats: bool,
    weights: Ints,
    groups: Ints,
    bounds: Ints,
    owners: Ints,
    base: int,
    powers: Ints,
    out: Bytes,
) -> int:
    """Writes libffm lines or, without `owners`, libsvm lines. Floats come as their bits. Returns the text's size."""
    size = 0
    for row in range(len(labels)):
        size = write_number(labels[row], labels_are_floats, powers, out, size)
        if len(weights):
            out[size] = COLON
            size = write_number(weights[row], 1, powers, out, size + 1)
        if len(groups):
            store_word(out, size, QID)
            size = write_count(groups[row], out, size + 5)
        own = -1
        for entry in range(indptr[row], indptr[row + 1]):
            out[size] = SPACE
            if len(owners):
                own = range_after(indices[entry], bounds, own)
                size = write_count(owners[own], out, size + 1)
                out[size] = COLON
            size = write_count(indices[entry] + base, out, size + 1)
            out[size] = COLON
            size = write_number(values[entry], values_are_floats, powers, out, size + 1)
        out[size] = NEWLINE
        size += 1
    return size


@kernel
def count_rows_by_feature(
    indptr: Ints, indices: Ints, bounds: Ints, owners: Ints, counts: Ints, last_rows: Ints
) -> int:
    """Adds to `counts` the rows in which each feature sets a column. `last_rows` starts as -1 for each."""
    for row in range(len(indptr) - 1):
        own = -1
        for entry in range(indptr[row], indptr[row + 1]):
            own = range_after(indices[entry], bounds, own)
            counts[owners[own]] += last_rows[owners[own]] != row
            last_rows[owners[own]] = row
    return 0
