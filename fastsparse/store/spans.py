"""A table that cuts a zip member into spans, each with its own checksum and, if deflated, its own start.

With it, a reader verifies what it takes from the middle of a member, and inflates on many threads. It lies in an extra
field of the member's local header, which other readers skip.
"""

import struct
from collections.abc import Iterable
from functools import reduce
from typing import NamedTuple

import numpy as np
from isal import isal_zlib

_FIELD = 0x5346
_HEAD = struct.Struct("<HHQ")
_MOST = 8000  # an extra field holds 64 KiB


def span_size(member_size: int, deflated: bool) -> int:
    least = 1 << 18 if deflated else 1 << 20
    return max(least, 1 << ((member_size - 1) // _MOST).bit_length())


def field_size(member_size: int, span: int) -> int:
    return _HEAD.size + 8 * -(-member_size // span) if member_size > span else 0


def joined_crc(pieces: Iterable[tuple[int, int]]) -> int:
    """The checksum of consecutive pieces, from the checksum and size of each."""
    return reduce(lambda crc, piece: isal_zlib.crc32_combine(crc, *piece), pieces, 0)


def pack(span: int, crcs_and_sizes: list[tuple[int, int]]) -> bytes:
    table = np.array(crcs_and_sizes, "<u4").tobytes()
    return _HEAD.pack(_FIELD, 8 + len(table), span) + table if len(crcs_and_sizes) > 1 else b""


class Spans(NamedTuple):
    size: int  # of each but the last, inflated
    crcs: np.ndarray
    offsets: np.ndarray  # within the member as it is stored


def unpack(extra: bytes, member_size: int, stored_size: int) -> Spans | None:
    """None if there is no table, or one that is not for a member of these sizes."""
    while len(extra) >= _HEAD.size:
        field, length, span = _HEAD.unpack_from(extra)
        if field == _FIELD and span and 4 + length == field_size(member_size, span) <= len(extra):
            crcs, sizes = np.frombuffer(extra[_HEAD.size : 4 + length], "<u4").reshape(-1, 2).T
            offsets = np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])
            return Spans(span, crcs, offsets) if offsets[-1] == stored_size else None
        extra = extra[4 + length :]
    return None
