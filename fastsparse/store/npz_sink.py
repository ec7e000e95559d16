"""Writes the arrays of a matrix to an .npz file, piece by piece and from any thread."""

import struct
from collections import defaultdict
from collections.abc import Mapping
from itertools import accumulate, groupby
from typing import IO, NamedTuple

import numpy as np
from isal import isal_zlib

from ..core.csr import ArraySizes
from ..core.parallel import parallel_map
from ..core.scratch import Scratch
from ..files.positional import write_at
from ..scan.spill import Handle, Spill
from ..system import system
from . import spans

ALIGNMENT = 64
_STEP = 4 << 20
_LEVEL = 2
_DEFLATE_END = b"\x03\x00"
_IN_ZIP64 = 0xFFFFFFFF

_BUFFERS: defaultdict[str, Scratch] = defaultdict(Scratch)  # by the array's name
_DEFLATED = Scratch()


# Arrays that are known from the start, by name. A list of arrays of bytes stands for them end to end, without a copy.
WholeMembers = Mapping[str, np.ndarray | list[np.ndarray]]


class _Piece(NamedTuple):
    start: int
    size: int
    crc: int
    deflated: Handle | None


class _Member:
    def __init__(self, name: str, dtype: np.dtype, shape: tuple[int, ...], deflated: bool) -> None:
        self.name = f"{name}.npy".encode()
        self.dtype = dtype
        about = repr({"descr": dtype.str, "fortran_order": False, "shape": tuple(map(int, shape))}).encode()
        about += b" " * (-(len(about) + 11) % ALIGNMENT) + b"\n"
        self.header = b"\x93NUMPY\x01\x00" + struct.pack("<H", len(about)) + about
        self.size = self.stored_size = len(self.header) + int(np.prod(shape)) * dtype.itemsize
        self.span = spans.span_size(self.size, deflated)
        self.pieces: list[_Piece] = []  # none crosses the edge of a span
        self.offset = self.data_offset = 0

    def place(self, offset: int) -> int:
        """Lays the member out from an offset, with its data aligned, and returns where it ends."""
        fixed = offset + 30 + len(self.name) + 20 + spans.field_size(self.size, self.span) + 6
        self.offset = offset
        self.data_offset = fixed + -fixed % ALIGNMENT
        return self.data_offset + self.stored_size

    def records(self, method: int) -> tuple[bytes, bytes]:
        """The zip format's local header and central directory entry."""
        crcs = []
        sizes = []
        stored_sizes = []
        for _, group in groupby(self.pieces, lambda piece: piece.start // self.span):
            pieces = list(group)
            crcs.append(spans.joined_crc((piece.crc, piece.size) for piece in pieces))
            sizes.append(sum(piece.size for piece in pieces))
            stored_sizes.append(
                sum(piece.size if piece.deflated is None else piece.deflated.nbytes for piece in pieces)
            )
        stored_sizes[-1] += len(_DEFLATE_END) if method else 0
        crc = spans.joined_crc(zip(crcs, sizes, strict=True))
        shared = struct.pack("<HHHHHIIIH", 45, 0x800, method, 0, 0x21, crc, _IN_ZIP64, _IN_ZIP64, len(self.name))
        extra_size = self.data_offset - self.offset - 30 - len(self.name)
        extra = struct.pack("<HHQQ", 1, 16, self.size, self.stored_size)
        extra += spans.pack(self.span, list(zip(crcs, stored_sizes, strict=True)))
        extra += struct.pack("<HHH", 0xD935, extra_size - len(extra) - 4, ALIGNMENT)
        local = b"PK\x03\x04" + shared + struct.pack("<H", extra_size) + self.name + extra.ljust(extra_size, b"\0")
        central = b"PK\x01\x02\x2d\x03" + shared + struct.pack("<HHHHII", 28, 0, 0, 0, 0o100644 << 16, _IN_ZIP64)
        return local, central + self.name + struct.pack("<HHQQQ", 1, 24, self.size, self.stored_size, self.offset)


class NpzSink:
    """Writes a zip whose members fill in any order, which `zipfile` cannot.

    Stored members go straight to their place. Deflated pieces wait in `spill` until their places are known.
    """

    def __init__(self, file: IO[bytes], sizes: ArraySizes, whole: WholeMembers, spill: Spill | None) -> None:
        self._file = file
        self._spill = spill
        self._whole = whole
        deflated = spill is not None
        self._members = {name: _Member(name, dtype, (size,), deflated) for name, (dtype, size) in sizes.items()}
        for name, given in whole.items():
            dtype, shape = (
                (given[0].dtype, (sum(map(len, given)),)) if isinstance(given, list) else (given.dtype, given.shape)
            )
            self._members[name] = _Member(name, dtype, shape, deflated)
        if spill is None:
            self._lay_out()

    def _lay_out(self) -> None:
        self._end = 0
        for member in self._members.values():
            self._end = member.place(self._end)
        system.reserve(self._file, self._end)

    def buffer(self, name: str, start: int, size: int) -> np.ndarray:
        return _BUFFERS[name].get(size, self._members[name].dtype)

    def put(self, name: str, start: int, values: np.ndarray) -> None:
        member = self._members[name]
        data = np.ascontiguousarray(values, member.dtype).view(np.uint8)
        self._put(member, len(member.header) + start * member.dtype.itemsize, data)

    def _put(self, member: _Member, start: int, data: np.ndarray) -> None:
        if self._spill is None:
            write_at(self._file, data, member.data_offset + start)
        while len(data):
            room = member.span - start % member.span
            piece = data[:room].data
            data = data[room:]
            deflated = None
            if self._spill is not None:
                # Pieces that each end on a byte and refer to no other make one valid stream.
                deflater = isal_zlib.compressobj(_LEVEL, wbits=-15)
                stream = deflater.compress(piece) + deflater.flush(isal_zlib.Z_FULL_FLUSH)
                deflated = self._spill.put(np.frombuffer(stream, np.uint8))
            member.pieces.append(_Piece(start, len(piece), isal_zlib.crc32(piece), deflated))
            start += len(piece)

    def finish(self, threads: int) -> None:
        tasks = [(member, 0, np.frombuffer(member.header, np.uint8)) for member in self._members.values()]
        for name, given in self._whole.items():
            member = self._members[name]
            start = len(member.header)
            for array in given if isinstance(given, list) else [given]:
                data = np.ascontiguousarray(array).reshape(-1).view(np.uint8)
                tasks += [(member, start + at, data[at : at + _STEP]) for at in range(0, len(data), _STEP)]
                start += len(data)
        parallel_map(lambda task: self._put(*task), tasks, threads if self._spill else 1)
        for member in self._members.values():
            member.pieces.sort(key=lambda piece: piece.start)
            assert sum(piece.size for piece in member.pieces) == member.size, f"{member.name!r} is incomplete"
        if self._spill is not None:
            self._move_deflated(self._spill, threads)
        directory = b""
        for member in self._members.values():
            local, central = member.records(0 if self._spill is None else 8)
            write_at(self._file, local, member.offset)
            directory += central
        count = len(self._members)
        ending = struct.pack("<4sQHHIIQQQQ", b"PK\x06\x06", 44, 45, 45, 0, 0, count, count, len(directory), self._end)
        ending += struct.pack("<4sIQI", b"PK\x06\x07", 0, self._end + len(directory), 1)
        small = min(count, 0xFFFF)
        ending += struct.pack(
            "<4sHHHHIIH", b"PK\x05\x06", 0, 0, small, small, len(directory), min(self._end, _IN_ZIP64), 0
        )
        write_at(self._file, directory + ending, self._end)

    def _move_deflated(self, spill: Spill, threads: int) -> None:
        streams: list[list[Handle]] = [
            [
                *(piece.deflated for piece in member.pieces if piece.deflated is not None),
                np.frombuffer(_DEFLATE_END, np.uint8),
            ]
            for member in self._members.values()
        ]
        for member, stream in zip(self._members.values(), streams, strict=True):
            member.stored_size = sum(handle.nbytes for handle in stream)
        self._lay_out()
        moves: list[tuple[Handle, int]] = []
        for member, stream in zip(self._members.values(), streams, strict=True):
            moves += zip(
                stream, accumulate((handle.nbytes for handle in stream), initial=member.data_offset), strict=False
            )
        parallel_map(lambda move: write_at(self._file, spill.get(move[0], into=_DEFLATED), move[1]), moves, threads)
