"""The vector splitter: finds the fields of a plain block, 64 bytes at a time."""

from .runtime.calling import kernel
from .runtime.primitives import Bytes, Ints, count_bits, trailing_zeros
from .words import matches


@kernel
def split(data: Bytes, separator: Bytes, width: int, rows: int, bounds: Ints) -> int:
    """Writes -1, then the position at which each field ends. Returns 0 unless every row has `width` fields.

    `data` is `rows` whole lines. `bounds` has room for `rows * width + 80` positions.
    """
    bounds[0] = -1
    found = 1
    free = 0
    for position in range(0, len(data), 64):
        if found > rows * width + 1:
            return 0
        ends = matches(data, position, separator[0])
        if len(separator) > 1:
            for offset in range(1, len(separator)):
                ends &= matches(data, position + offset, separator[offset])
            # Matches that overlap, as in `::::`, are taken from the left.
            candidates = ends
            crowded = free > position
            for offset in range(1, min(len(separator), 64)):
                crowded |= ends & (ends << offset) != 0
            if not crowded:
                candidates &= -1 << max(0, 64 - len(separator))
            while candidates:
                bit = trailing_zeros(candidates)
                candidates &= candidates - 1
                if position + bit < free:
                    ends ^= 1 << bit
                else:
                    free = position + bit + len(separator)
        ends |= matches(data, position, 10)
        written = found
        found += count_bits(ends)
        while written < found:  # twelve at a time: spare writes cost less than a mispredicted branch
            for step in range(12):
                bounds[written + step] = position + trailing_zeros(ends)
                ends &= ends - 1
            written += 12
    if found != rows * width + 1:
        return 0
    # There are `rows` line ends in all, so if each row stops at one, none holds another.
    for row in range(1, rows + 1):
        if data[bounds[row * width]] != 10:
            return 0
    return 1
