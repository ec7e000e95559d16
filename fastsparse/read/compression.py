"""Tells a file's format by its first bytes, and takes compression off a stream."""

import io
import re
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeAlias

from ..errors import Advice, InputError

if TYPE_CHECKING:
    import bz2
    import lzma

    from _typeshed import WriteableBuffer

# Whatever has `read` and `readinto`: a caller's file, or the stream of a decompressor or a file system.
ByteStream: TypeAlias = Any

HEAD_BYTES = 512
COMPRESSIONS = ("gzip", "zstd", "lz4", "bz2", "xz")
SKIPPABLE = "skippable frame"  # which may come before those of zstd and of lz4
_SIGNATURES = {
    "gzip": rb"\x1f\x8b",
    "zstd": rb"\x28\xb5\x2f\xfd",
    "lz4": rb"\x04\x22\x4d\x18",
    SKIPPABLE: rb"[\x50-\x5f]\x2a\x4d\x18",
    "bz2": rb"BZh[1-9](1AY&SY|\x17rE8P)",
    "xz": rb"\xfd7zXZ\x00",
    "zip": rb"PK(\x03\x04|\x05\x06)",
    "tar": rb"(?s).{257}ustar(\x00|  \x00)",
    "parquet": rb"PAR1[\x00-\x08\x15]",
    "arrow": rb"ARROW1\x00",
    "arrow stream": rb"\xff\xff\xff\xff",
}
_UNPACK = Advice("unpack it first, or pipe it in")
_WRITE_AGAIN = Advice("write it with gzip, zstd or bzip2, or as Parquet")
# What is not read: its first bytes, its suffix where those do not tell, its name, and what to do.
_OTHERS = [
    (rb"7z\xbc\xaf\x27\x1c", "", "a 7z archive", _UNPACK),
    (rb"Rar!\x1a\x07", "", "a RAR archive", _UNPACK),
    (rb"\x1f\x9d", "", "compressed with `compress`", _UNPACK),
    (rb"\x02\x21\x4c\x18", "", "lz4 in its legacy format", _UNPACK),
    (rb"\xff\x06\x00\x00sNaPpY", "", "a snappy stream", _UNPACK),
    (rb"\x89LZO", "", "compressed with lzop", _UNPACK),
    (rb"\x5d\x00\x00", ".lzma", "compressed with lzma", _UNPACK),
    (rb"\x00", ".snappy", "compressed with Hadoop's own snappy", _WRITE_AGAIN),
    (rb"\x00", ".lz4", "compressed with Hadoop's own lz4", _WRITE_AGAIN),
    (rb"\x78[\x01\x5e\x9c\xda]", ".deflate", "compressed with Hadoop's deflate", _WRITE_AGAIN),
    (
        rb"ORC[^\w,;\t\r\n |:-]",
        "",
        "an ORC file",
        Advice('in Python, give pyarrow.dataset.dataset(path, format="orc")'),
    ),
    (rb"Obj\x01", "", "an Avro file", Advice("convert it to Parquet first")),
    (rb"SQLite format 3\x00", "", "an SQLite database", Advice("in Python, give pandas.read_sql(..., chunksize=N)")),
    (rb"\xd0\xcf\x11\xe0", "", "an Excel workbook", Advice("save the sheet as CSV first")),
]


def format_of(head: bytes, name: str) -> str:
    """By the first HEAD_BYTES. It refuses a format that is known and not read."""
    for found, start in _SIGNATURES.items():
        if re.match(start, head):
            return found
    for start, suffix, what, advice in _OTHERS:
        if name.endswith(suffix) and re.match(start, head):
            raise InputError(f"this is {what}, which cannot be read", name, advice=advice)
    return "text"


class Rewound(io.RawIOBase):
    """A stream with bytes that were already read from it put back."""

    def __init__(self, head: bytes, rest: ByteStream) -> None:
        if isinstance(rest, Rewound):  # or the chain would grow with every call
            head = head + rest._head
            rest = rest._rest
        self._head: memoryview = memoryview(head)
        self._rest: ByteStream = rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        if not self._head:
            return self._rest.readinto(buffer)
        size = min(len(memoryview(buffer)), len(self._head))
        memoryview(buffer).cast("B")[:size] = self._head[:size]
        self._head = self._head[size:]
        return size


def read_fully(stream: ByteStream, size: int) -> bytes:
    """Fewer bytes only at the end."""
    data = memoryview(bytearray(size))
    got = 0
    while got < size and (more := stream.readinto(data[got:])):
        got += more
    return bytes(data[:got])


def pass_over(stream: ByteStream, size: int) -> int:
    """Reads that many bytes, or to the end, and returns their number."""
    room = memoryview(bytearray(min(size, 1 << 18)))
    got = 0
    while got < size and (more := stream.readinto(room[: size - got])):
        got += more
    return got


class _Streams(io.RawIOBase):
    """Consecutive bz2 or xz streams. The standard library would take a damaged later one for the end of the file."""

    def __init__(
        self, stream: ByteStream, decompressor: Callable[[], "bz2.BZ2Decompressor | lzma.LZMADecompressor"]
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


def decompressed(stream: ByteStream, compression: str) -> ByteStream:
    if compression == "gzip":
        from isal import igzip

        return igzip.IGzipFile(fileobj=stream, mode="rb")
    if compression == "bz2":
        from bz2 import BZ2Decompressor

        return _Streams(stream, BZ2Decompressor)
    if compression == "xz":
        from lzma import LZMADecompressor

        return _Streams(stream, LZMADecompressor)
    import pyarrow as pa

    return pa.CompressedInputStream(io.BufferedReader(Rewound(b"", stream)), compression)


def after_skippable_frame(stream: ByteStream) -> ByteStream:
    size = int.from_bytes(read_fully(stream, 8)[4:], "little")
    if pass_over(stream, size) < size:
        raise EOFError("it ends in the middle of a frame")
    return stream
