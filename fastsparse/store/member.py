"""One array of an .npz file: read whole or in part with its checksums verified, or mapped."""

import io
import math
import mmap
import os
import struct
import tempfile
import threading
import weakref
import zipfile
from collections import deque
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import IO, Literal

import numpy as np
from isal import isal_zlib

from ..core.parallel import default_threads, parallel_map
from ..core.scratch import Scratch
from ..files.atomic import work_folder, writing_errors
from ..files.locations import reading_errors
from ..files.positional import read_at, read_into, write_at
from . import spans

_STEP = 1 << 20  # still in cache for the checksum
_SHARE = 16 << 20  # what a thread takes at a time
_HELD_IN_MEMORY = 64 << 20
_LONGEST_HEADER = 10_016
_BEST_DEFLATE_RATIO = 1040
_SPAN = Scratch()
_parsing = threading.Lock()  # numpy parses a header with `ast`, which in some Pythons fails on two threads at once


class OpenFile:
    """Closed when its last reader goes. It keeps reading the same file even if another takes its name."""

    def __init__(self, file: IO[bytes], location: str) -> None:
        self.file = file
        self.location = location
        weakref.finalize(self, file.close)

    def errors(self) -> AbstractContextManager[None]:
        return reading_errors(self.location, "is damaged, or is not an .npz file")

    def read(self, offset: int, size: int) -> bytes:
        return read_at(self.file, size, offset)

    def read_into(self, offset: int, out: np.ndarray) -> np.ndarray:
        read_into(self.file, out, offset)
        return out


class Member:
    def __init__(self, source: OpenFile, info: zipfile.ZipInfo, start: int, extra: bytes) -> None:
        self._source = source
        self._info = info
        self._start = start
        self.name = info.filename
        self._deflated = info.compress_type == zipfile.ZIP_DEFLATED
        self._size = info.file_size
        if not self._deflated and info.compress_type != zipfile.ZIP_STORED:
            raise ValueError(f"{self.name} is compressed with something other than deflate")
        if self._size > (_BEST_DEFLATE_RATIO if self._deflated else 1) * info.compress_size:
            raise ValueError(f"{self.name} is cut short")
        self._spans = spans.unpack(extra, self._size, info.compress_size)
        self._verified: set[int] = set()
        self._latest: tuple[int, np.ndarray] | None = None
        self._plain: tuple[OpenFile, int] | None = None
        self._lock = threading.Lock()
        self._read_header()

    def _read_header(self) -> None:
        head = np.empty(min(_LONGEST_HEADER, self._size), np.uint8)
        if self._spans:
            self._bytes_into(0, head)
        elif self._deflated:
            deflated = self._source.read(self._start, min(2 * _LONGEST_HEADER, self._info.compress_size))
            head = np.frombuffer(isal_zlib.decompressobj(-15).decompress(deflated, _LONGEST_HEADER), np.uint8)
        else:
            self._source.read_into(self._start, head)
        header = io.BytesIO(head.tobytes())
        formats = np.lib.format
        read = formats.read_array_header_1_0 if formats.read_magic(header) == (1, 0) else formats.read_array_header_2_0
        with _parsing:
            self.shape, fortran_order, self._stored_dtype = read(header)
        self._order: Literal["C", "F"] = "F" if fortran_order else "C"
        self.dtype = self._stored_dtype.newbyteorder("=")
        self._header_size = header.tell()
        self.nbytes = self._size - self._header_size
        if not self.dtype.hasobject and self.nbytes != math.prod(self.shape) * self.dtype.itemsize:
            raise ValueError(f"{self.name} does not have the size that its header gives")

    def whole(self) -> np.ndarray:
        with self._source.errors():
            if self._deflated and not self._spans:
                return self._as_array(self._inflated_whole())
            data = np.empty(self._size, np.uint8)
            if self._spans and self._deflated:
                share = max(_SHARE, self._spans.size)
                starts = range(0, self._size, share)
                parallel_map(lambda at: self._bytes_into(at, data[at : at + share]), starts, default_threads())
            else:
                self._check_stored(data)
            return self._as_array(data)

    def verify(self) -> None:
        """Reads all of it against every checksum that a reader may go by."""
        with self._source.errors():
            if self._spans:
                sizes = [len(self._span(self._spans, number)) for number in range(len(self._spans.crcs))]
                self._check(spans.joined_crc(zip(self._spans.crcs.tolist(), sizes, strict=True)) == self._info.CRC)
            elif self._deflated:
                deque(self._inflated(), maxlen=0)
            else:
                self._check_stored(None)

    def mapped(self, writable: bool = False) -> np.ndarray:
        """A view of the file, unverified. What is written to a `writable` one stays in this process."""
        with self._source.errors():
            source, start = self._plain_bytes() if self._deflated else (self._source, self._start)
            skipped = start % mmap.ALLOCATIONGRANULARITY
            access = mmap.ACCESS_COPY if writable else mmap.ACCESS_READ
            view = mmap.mmap(source.file.fileno(), skipped + self._size, access=access, offset=start - skipped)
            return self._as_array(np.frombuffer(view, np.uint8, offset=skipped))

    def part(self, start: int, stop: int, out: np.ndarray | None = None) -> np.ndarray:
        """Some elements of a one-dimensional array: in `out`, if that has their type."""
        if out is None or out.dtype != self._stored_dtype:
            out = np.empty(stop - start, self._stored_dtype)
        with self._source.errors():
            self._bytes_into(self._header_size + start * self.dtype.itemsize, out.view(np.uint8))
        return out.astype(self.dtype, copy=False)

    def _as_array(self, data: np.ndarray) -> np.ndarray:
        if self.dtype.hasobject:
            raise ValueError(f"{self.name} holds pickled objects, which are never loaded")
        array = data[self._header_size :].view(self._stored_dtype).reshape(self.shape, order=self._order)
        return array.astype(self.dtype, copy=False)

    def _bytes_into(self, offset: int, out: np.ndarray) -> None:
        if self._spans is None and self._deflated and self._size <= _HELD_IN_MEMORY:
            self._latest = self._latest or (0, self._inflated_whole())
            out[:] = self._latest[1][offset : offset + len(out)]
            return
        if self._spans is None:
            source, start = self._plain_bytes()
            source.read_into(start + offset, out)
            return
        size = self._spans.size
        end = offset + len(out)
        for number in range(offset // size, -(-end // size) if len(out) else 0):
            low = max(offset, number * size)
            high = min(end, (number + 1) * size)
            wanted = out[low - offset : high - offset]
            if number in self._verified:
                self._source.read_into(self._start + low, wanted)
            else:
                wanted[:] = self._span(self._spans, number)[low - number * size :][: high - low]

    def _span(self, table: spans.Spans, number: int) -> np.ndarray:
        if (latest := self._latest) and latest[0] == number:
            return latest[1]
        start, stop = table.offsets[number : number + 2].tolist()
        data = self._source.read_into(self._start + start, _SPAN.get(stop - start))
        size = min(table.size, self._size - number * table.size)
        if self._deflated:
            data = np.frombuffer(isal_zlib.decompressobj(-15).decompress(data.data, size), np.uint8)
        self._check(len(data) == size and isal_zlib.crc32(data.data) == table.crcs[number])
        if not self._deflated:
            self._verified.add(number)
        elif size > _STEP:  # a huge member's span serves many reads in a row
            self._latest = number, data
        return data

    def _plain_bytes(self) -> tuple[OpenFile, int]:
        """Where the member lies verified and not deflated, which takes one pass and perhaps a nameless file."""
        with self._lock:
            if self._plain is None and self._deflated:
                folder = work_folder(self._source.location)
                folder = folder if os.access(folder, os.W_OK) else tempfile.gettempdir()
                with writing_errors(folder):
                    copy = OpenFile(tempfile.TemporaryFile(dir=folder, buffering=0), folder)
                    size = 0
                for piece in self._inflated():
                    with writing_errors(folder):
                        write_at(copy.file, piece, size)
                    size += len(piece)
                self._plain = copy, 0
            elif self._plain is None:
                self._check_stored(None)
                self._plain = self._source, self._start
            return self._plain

    def _check_stored(self, out: np.ndarray | None) -> None:
        def checksum(first: int) -> tuple[int, int]:
            crc = 0
            last = min(first + _SHARE, self._size)
            for at in range(first, last, _STEP):
                size = min(_STEP, last - at)
                step = _SPAN.get(size) if out is None else out[at : at + size]
                crc = isal_zlib.crc32(self._source.read_into(self._start + at, step).data, crc)
            return crc, last - first

        shares = parallel_map(checksum, range(0, self._size, _SHARE), default_threads())
        self._check(spans.joined_crc(shares) == self._info.CRC)

    def _inflated_whole(self) -> np.ndarray:
        data = np.empty(self._size, np.uint8)
        size = 0
        for piece in self._inflated():
            data[size : size + len(piece)] = piece
            size += len(piece)
        return data

    def _inflated(self) -> Iterator[np.ndarray]:
        inflater = isal_zlib.decompressobj(-15)
        crc = 0
        size = 0
        start = self._start
        end = self._start + self._info.compress_size
        while not inflater.eof:
            if not (deflated := inflater.unconsumed_tail):
                deflated = self._source.read(start, min(_STEP // 4, end - start))
                start += len(deflated)
            piece = inflater.decompress(deflated, _STEP)
            if not piece and not deflated:
                break
            crc = isal_zlib.crc32(piece, crc)
            size = size + len(piece)
            self._check(size <= self._size)
            yield np.frombuffer(piece, np.uint8)
        self._check(size == self._size and crc == self._info.CRC)

    def _check(self, sound: bool | np.bool_) -> None:
        if not sound:
            raise ValueError(f"{self.name} fails its checksum")


def local_header(source: OpenFile, info: zipfile.ZipInfo) -> tuple[int, bytes]:
    """Where a member's bytes start, and its extra fields."""
    magic, name_size, extra_size = struct.unpack("<4s22xHH", source.read(info.header_offset, 30))
    rest = source.read(info.header_offset + 30, name_size + extra_size)
    name = rest[:name_size].decode("utf-8" if info.flag_bits & 0x800 else "cp437")
    # Damage to a name, or a comment that swallows later entries, would make members vanish without a trace.
    if magic != b"PK\x03\x04" or name != info.orig_filename or b"PK\x01\x02" in info.comment:
        raise ValueError("its directory does not match its members")
    return info.header_offset + 30 + name_size + extra_size, rest[name_size:]
