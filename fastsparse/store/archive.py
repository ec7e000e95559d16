"""Reads the arrays of an .npz file, into memory or as views of the file."""

import io
import mmap
import os
import shutil
import struct
import tempfile
import weakref
import zipfile
from functools import reduce
from typing import Any

import numpy as np
from isal import isal_zlib

from ..core.parallel import default_threads, parallel_map
from ..locations import is_uri, open_raw, reading_errors
from .atomic import reserve, work_folder, writing_errors

_STEP = 1 << 20


class Archive:
    """An open .npz. It keeps reading the same file even if another takes its name."""

    def __init__(self, location: str) -> None:
        self.location, self._file = location, open_raw(location)
        weakref.finalize(self, self._file.close)
        if is_uri(location):
            with reading_errors(location), self._file as remote:
                self._file = tempfile.TemporaryFile()
                weakref.finalize(self, self._file.close)
                shutil.copyfileobj(remote, self._file, 16 * _STEP)
                self._file.flush()
        with self.errors():
            self._members = {
                info.filename.removesuffix(".npy"): info for info in zipfile.ZipFile(self._file).infolist()
            }
        self._size = os.fstat(self._file.fileno()).st_size

    def errors(self) -> Any:
        return reading_errors(self.location, "is damaged, or is not an .npz file")

    def __contains__(self, name: str) -> bool:
        return name in self._members

    def is_compressed(self, name: str) -> bool:
        return self._members[name].compress_type != zipfile.ZIP_STORED

    def read(self, name: str, mapped: bool = False) -> np.ndarray:
        """An array with its checksum verified or, if `mapped`, a read-only view of the file, unverified.

        A compressed member cannot be viewed, so to map it inflates it into a nameless temporary file.
        """
        with self.errors():
            info = self._members[name]
            name_size, extra_size = struct.unpack("<HH", os.pread(self._file.fileno(), 4, info.header_offset + 26))
            start = info.header_offset + 30 + name_size + extra_size
            if start + info.compress_size > self._size or info.file_size > 1040 * info.compress_size + 1024:
                raise ValueError(f"{name} is cut short")
            if self.is_compressed(name):
                return _as_array(self._inflate(info, start, mapped))
            if mapped:
                whole = mmap.mmap(self._file.fileno(), 0, access=mmap.ACCESS_READ)
                return _as_array(np.frombuffer(whole, np.uint8, info.compress_size, start))
            return _as_array(self._copy(info, start))

    def _copy(self, info: zipfile.ZipInfo, start: int) -> np.ndarray:
        data = np.empty(info.compress_size, np.uint8)

        def copy(first: int) -> tuple[int, int]:
            crc, share = 0, data[first : first + 16 * _STEP]
            for at in range(0, len(share), _STEP):  # in steps that are still in cache for the checksum
                os.preadv(self._file.fileno(), [share[at : at + _STEP].data], start + first + at)
                crc = isal_zlib.crc32(share[at : at + _STEP].data, crc)
            return crc, len(share)

        shares = parallel_map(copy, range(0, len(data), 16 * _STEP), default_threads())
        _check_crc(info, reduce(lambda crc, share: isal_zlib.crc32_combine(crc, *share), shares, 0))
        return data

    def _inflate(self, info: zipfile.ZipInfo, start: int, to_file: bool) -> np.ndarray:
        if info.compress_type != zipfile.ZIP_DEFLATED:
            raise ValueError(f"{info.filename} is compressed with something other than deflate")
        data = self._file_backed(info.file_size) if to_file else np.empty(info.file_size, np.uint8)
        inflater, crc, size, end = isal_zlib.decompressobj(-15), 0, 0, start + info.compress_size
        while not inflater.eof:
            if not (deflated := inflater.unconsumed_tail):
                deflated = os.pread(self._file.fileno(), min(_STEP // 4, end - start), start)
                start += len(deflated)
            piece = inflater.decompress(deflated, _STEP)
            if not piece and not deflated:
                break
            data[size : size + len(piece)] = np.frombuffer(piece, np.uint8)
            crc, size = isal_zlib.crc32(piece, crc), size + len(piece)
        _check_crc(info, crc if size == len(data) else None)
        data.flags.writeable = not to_file
        return data

    def _file_backed(self, size: int) -> np.ndarray:
        folder = work_folder(self.location)
        with writing_errors(folder), tempfile.TemporaryFile(dir=folder if os.access(folder, os.W_OK) else None) as file:
            reserve(file, size)
            return np.frombuffer(mmap.mmap(file.fileno(), size), np.uint8)


def _check_crc(info: zipfile.ZipInfo, crc: int | None) -> None:
    if crc != info.CRC:
        raise ValueError(f"{info.filename} fails its checksum")


def _as_array(data: np.ndarray) -> np.ndarray:
    """The array in the bytes of an .npy file, as a view."""
    header = io.BytesIO(data[:10_016].tobytes())
    formats = np.lib.format
    read = formats.read_array_header_1_0 if formats.read_magic(header) == (1, 0) else formats.read_array_header_2_0
    shape, fortran_order, dtype = read(header)
    if dtype.hasobject:
        raise ValueError("it holds pickled objects, which are never loaded")
    return data[header.tell() :].view(dtype).reshape(shape, order="F" if fortran_order else "C")
