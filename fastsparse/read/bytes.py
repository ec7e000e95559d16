"""The bytes of one file: decompressed, and as UTF-8."""

import codecs
import io
import os
import re
from collections.abc import Callable
from typing import IO, Any

from ..errors import InputError, listed
from ..locations import reading_errors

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

    def __init__(self, head: bytes, rest: Any) -> None:
        if isinstance(rest, _Rewound):  # or the chain would grow with every call
            head, rest = head + rest._head, rest._rest
        self._head: memoryview = memoryview(head)
        self._rest: Any = rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._head:
            return self._rest.readinto(buffer)
        size = min(len(buffer), len(self._head))
        memoryview(buffer).cast("B")[:size], self._head = self._head[:size], self._head[size:]
        return size


class _Streams(io.RawIOBase):
    """Consecutive bz2 or xz streams. The standard library would take a damaged later one for the end of the file."""

    def __init__(self, stream: Any, decompressor: Callable[[], Any]) -> None:
        self._stream, self._new, self._current = stream, decompressor, decompressor()

    def readinto(self, buffer: Any) -> int:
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
            if data := self._current.decompress(packed, len(buffer)):
                memoryview(buffer).cast("B")[: len(data)] = data
                return len(data)


class _Recoded(io.RawIOBase):
    """Text in another encoding as UTF-8. What does not decode stays invalid, and is reported with its line."""

    def __init__(self, stream: Any, encoding: str) -> None:
        self._text = io.TextIOWrapper(io.BufferedReader(_Rewound(b"", stream)), encoding, "fastsparse", newline="")
        self._ready = io.BytesIO()

    def readinto(self, buffer: Any) -> int:
        if not (size := self._ready.readinto(buffer)):
            self._ready = io.BytesIO(self._text.read(1 << 18).encode("utf-8", "surrogatepass"))
            size = self._ready.readinto(buffer)
        return size


codecs.register_error("fastsparse", lambda error: ("\udcff", error.end))


class ByteSource:
    def __init__(self, raw: IO[bytes], name: str, encoding: str, owned: bool) -> None:
        self.raw, self.name, self.owned = raw, name, owned
        with reading_errors(name):
            self.seekable = raw.seekable()
            head = raw.read(16)
            self.stream: Any = raw
            if self.seekable:
                raw.seek(-len(head), os.SEEK_CUR)
            else:
                self.stream = io.BufferedReader(_Rewound(head, raw))
        self.format = next((name for name, start in _SIGNATURES.items() if re.match(start, head)), "text")
        self._damaged = "cannot be read" if self.format == "text" else f"the {self.format} data is damaged or cut short"
        with self.errors():
            self.stream = self._decompressed(self.stream)
        if encoding not in ("utf-8", "utf-8-sig") and not self.format.startswith(("parquet", "arrow")):
            self.stream = _Recoded(self.stream, encoding)
        self.is_plain = self.stream is raw and self.seekable  # so that a reader may start anywhere
        self._delivered = 0

    def errors(self) -> Any:
        return reading_errors(self.name, self._damaged)

    def _decompressed(self, stream: Any) -> Any:
        if self.format in ("zip", "parquet", "arrow") and not self.seekable:
            raise InputError(f"{self.format} data cannot be read from a pipe; give the file's name", self.name)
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
                raise InputError("this is an Excel workbook; save the sheet as CSV first", self.name)
            if len(files) != 1:
                raise InputError(f"a zip must hold exactly one file, not [{listed(files, 10)}]; unpack it", self.name)
            return archive.open(files[0])
        return stream

    def fill(self, buffer: Any) -> int:
        """Reads until the buffer is full or the data ends."""
        view, size = memoryview(buffer), 0
        with self.errors():
            while size < len(view) and (got := self.stream.readinto(view[size:])):
                size += got
        self._delivered += size
        return size

    def put_back(self, data: bytes) -> None:
        self._delivered -= len(data)
        if self.is_plain:
            self.raw.seek(-len(data), os.SEEK_CUR)
        else:
            self.stream = _Rewound(data, self.stream)

    def progress(self) -> int:
        """How far into the file the reading is."""
        return self.raw.tell() if self.seekable else self._delivered

    def close(self) -> None:
        if self.owned:
            self.raw.close()
