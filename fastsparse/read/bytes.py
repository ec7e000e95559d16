"""The bytes of one file: decompressed, and as UTF-8."""

import codecs
import io
import os
import re
import stat
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import IO, TYPE_CHECKING, Any, TypeAlias

from ..errors import Advice, InputError, listed
from ..files.locations import reading_errors

if TYPE_CHECKING:
    import bz2
    import lzma

    from _typeshed import WriteableBuffer

# Whatever has `read` and `readinto`: a caller's file, or the stream of a decompressor or a file system.
_Stream: TypeAlias = Any

_READ_STEP = 1 << 18  # a decompressor's result is copied under the GIL, which is quick while it is in cache
_PIPE_BUFFER = 1 << 13  # a read waits until it is full, and Python 3.14 made the default sixteen times as large
_SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "zstd": rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18",
    "lz4": rb"\x04\x22\x4d\x18",
    "bz2": rb"BZh[1-9](1AY&SY|\x17rE8P)",
    "xz": rb"\xfd7zXZ\x00",
    "zip": rb"PK(\x03\x04|\x05\x06)",
    "parquet": rb"PAR1[\x00-\x08\x15]",
    "arrow": rb"ARROW1\x00",
    "arrow stream": rb"\xff\xff\xff\xff",
}


class _Rewound(io.RawIOBase):
    """A stream with bytes that were already read from it put back."""

    def __init__(self, head: bytes, rest: _Stream) -> None:
        if isinstance(rest, _Rewound):  # or the chain would grow with every call
            head = head + rest._head
            rest = rest._rest
        self._head: memoryview = memoryview(head)
        self._rest: _Stream = rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        if not self._head:
            return self._rest.readinto(buffer)
        size = min(len(memoryview(buffer)), len(self._head))
        memoryview(buffer).cast("B")[:size] = self._head[:size]
        self._head = self._head[size:]
        return size


class _Streams(io.RawIOBase):
    """Consecutive bz2 or xz streams. The standard library would take a damaged later one for the end of the file."""

    def __init__(
        self, stream: _Stream, decompressor: Callable[[], "bz2.BZ2Decompressor | lzma.LZMADecompressor"]
    ) -> None:
        self._stream = stream
        self._new = decompressor
        self._current = decompressor()

    def readinto(self, buffer: "WriteableBuffer") -> int:
        while True:
            packed = b""
            if self._current.eof:
                packed = self._current.unused_data
                while not (packed := packed.lstrip(b"\0")):  # padding
                    if not (packed := self._stream.read(1 << 16)):
                        return 0
                self._current = self._new()
            elif self._current.needs_input and not (packed := self._stream.read(1 << 16)):
                raise EOFError("it ends in the middle of a stream")
            if data := self._current.decompress(packed, len(memoryview(buffer))):
                memoryview(buffer).cast("B")[: len(data)] = data
                return len(data)


class _Recoded(io.RawIOBase):
    """Text in another encoding as UTF-8. What does not decode stays invalid, and is reported with its line."""

    def __init__(self, stream: _Stream, encoding: str) -> None:
        self._text = io.TextIOWrapper(io.BufferedReader(_Rewound(b"", stream)), encoding, "fastsparse", newline="")
        self._ready = io.BytesIO()

    def readinto(self, buffer: "WriteableBuffer") -> int:
        if not (size := self._ready.readinto(buffer)):
            self._ready = io.BytesIO(self._text.read(1 << 18).encode("utf-8", "surrogatepass"))
            size = self._ready.readinto(buffer)
        return size


codecs.register_error("fastsparse", lambda error: ("\udcff", error.end))


class ByteSource:
    def __init__(self, raw: IO[bytes], name: str, encoding: str, owned: bool) -> None:
        self.raw = raw
        self.name = name
        self.owned = owned
        with reading_errors(name):
            self.seekable = raw.seekable()
            head = raw.read(16)
            self.stream: _Stream = raw
            if self.seekable:
                raw.seek(-len(head), os.SEEK_CUR)
            else:
                self.stream = io.BufferedReader(_Rewound(head, raw), _PIPE_BUFFER)
        self.format = next((name for name, start in _SIGNATURES.items() if re.match(start, head)), "text")
        self._damaged = "cannot be read" if self.format == "text" else f"the {self.format} data is damaged or cut short"
        with self.errors():
            self.stream = self._decompressed(self.stream)
        if encoding not in ("utf-8", "utf-8-sig") and not self.format.startswith(("parquet", "arrow")):
            self.stream = _Recoded(self.stream, encoding)
        self.is_plain = self.stream is raw and self.seekable  # so that a reader may start anywhere
        self._delivered = 0

    def errors(self) -> AbstractContextManager[None]:
        return reading_errors(self.name, self._damaged)

    def _decompressed(self, stream: _Stream) -> _Stream:
        if self.format in ("zip", "parquet", "arrow") and not self.seekable:
            raise InputError(
                f"{self.format} data cannot be read from a pipe", self.name, advice=Advice("give the file's name")
            )
        if self.format == "gzip":
            from isal import igzip

            return igzip.IGzipFile(fileobj=stream, mode="rb")
        if self.format == "bz2":
            from bz2 import BZ2Decompressor

            return _Streams(stream, BZ2Decompressor)
        if self.format == "xz":
            from lzma import LZMADecompressor

            return _Streams(stream, LZMADecompressor)
        if self.format in ("zstd", "lz4"):
            import pyarrow as pa

            return pa.CompressedInputStream(io.BufferedReader(_Rewound(b"", stream)), self.format)
        if self.format == "zip":
            import zipfile

            archive = zipfile.ZipFile(stream)
            files = [name for name in archive.namelist() if not re.search(r"/$|^__MACOSX/|(^|/)\.DS_Store$", name)]
            if "xl/workbook.xml" in files:
                raise InputError("this is an Excel workbook", self.name, advice=Advice("save the sheet as CSV first"))
            if len(files) != 1:
                raise InputError(
                    f"a zip must hold exactly one file, not [{listed(files, 10)}]",
                    self.name,
                    advice=Advice("unpack it"),
                )
            return archive.open(files[0])
        return stream

    def fill(self, buffer: memoryview) -> int:
        """Reads until the buffer is full or the data ends."""
        size = 0
        with self.errors():
            while size < len(buffer) and (got := self.stream.readinto(buffer[size : size + _READ_STEP])):
                size += got
        self._delivered += size
        return size

    def put_back(self, data: bytes) -> None:
        self._delivered -= len(data)
        if self.is_plain:
            self.raw.seek(-len(data), os.SEEK_CUR)
        else:
            self.stream = _Rewound(data, self.stream)

    def size_if_positional(self) -> int | None:
        """The size of a plain local file, which threads can read at any offset. Some, as in /proc, state none."""
        if not (self.is_plain and self.owned and isinstance(self.raw, io.FileIO | io.BufferedReader)):
            return None
        about = os.fstat(self.raw.fileno())
        return about.st_size if stat.S_ISREG(about.st_mode) and about.st_size > self.raw.tell() else None

    def progress(self) -> int:
        """How far into the file the reading is."""
        return self.raw.tell() if self.seekable else self._delivered

    def close(self) -> None:
        if self.owned:
            self.raw.close()
