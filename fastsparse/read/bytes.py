"""The bytes of one file: unpacked, and as UTF-8."""

import codecs
import io
import os
import stat
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import IO, TYPE_CHECKING

from ..errors import Advice, InputError, Place
from ..files.atomic import writing_errors
from ..files.locations import reading_errors
from .compression import (
    COMPRESSIONS,
    HEAD_BYTES,
    SKIPPABLE,
    ByteStream,
    Rewound,
    after_skippable_frame,
    decompressed,
    format_of,
    read_fully,
)

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

_READ_STEP = 1 << 18  # a decompressor's result is copied under the GIL, which is quick while it is in cache
_PIPE_BUFFER = 1 << 13  # a read waits until it is full, and Python 3.14 made the default sixteen times as large
_MOST_LAYERS = 8


class _Recoded(io.RawIOBase):
    """Text in another encoding as UTF-8. What does not decode stays invalid, and is reported with its line."""

    def __init__(self, stream: ByteStream, encoding: str) -> None:
        self._text = io.TextIOWrapper(io.BufferedReader(Rewound(b"", stream)), encoding, "fastsparse", newline="")
        self._ready = io.BytesIO()

    def readinto(self, buffer: "WriteableBuffer") -> int:
        if not (size := self._ready.readinto(buffer)):
            self._ready = io.BytesIO(self._text.read(1 << 18).encode("utf-8", "surrogatepass"))
            size = self._ready.readinto(buffer)
        return size


codecs.register_error("fastsparse", lambda error: ("\udcff", error.end))


class ByteSource:
    """`stream` has the content, in the format `format`. `layers` are the compressions and archives around that.

    It starts with its compression taken off. `unpack` goes on into archives.
    """

    def __init__(self, raw: IO[bytes], name: str, owned: bool) -> None:
        self.raw = raw
        self.name = name
        self.owned = owned
        self.layers: list[str] = []
        self.format = "text"
        self.stream: ByteStream = raw
        self._copy: IO[bytes] | None = None
        self._delivered = 0
        with self.errors():
            self._raw_seeks = raw.seekable()
            self._decompress()

    @property
    def is_plain(self) -> bool:
        """Whether the content is the file itself, so that a reader may start anywhere."""
        return self.stream is self.raw and self._raw_seeks and not self.layers

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            with reading_errors(self.name, _damage([*self.layers, self.format])):
                yield
        except InputError as error:
            if "requires too much memory" not in error.cause:
                raise
            advice = Advice("pipe it in from `zstd -dc --long=31`")
            raise Place(self.name).error("its zstd window is over 128 MiB, which is the limit", advice) from None

    def _decompress(self) -> None:
        while True:
            self.format = "text"
            with self.errors():
                head = read_fully(self.stream, HEAD_BYTES)
            if self.is_plain:
                self.raw.seek(-len(head), os.SEEK_CUR)
            else:
                self.stream = Rewound(head, self.stream)
            self.format = format_of(head, self.name)
            if self.format not in (SKIPPABLE, *COMPRESSIONS):
                return
            with self.errors():
                if self.format == SKIPPABLE:
                    self.stream = Rewound(b"", after_skippable_frame(self.stream))
                else:
                    self._enter(decompressed(self.buffered(), self.format))

    def buffered(self) -> ByteStream:
        """The content for a library that expects each read to be whole."""
        return self.raw if self.is_plain else io.BufferedReader(self.stream, _PIPE_BUFFER)

    def _enter(self, inner: ByteStream) -> None:
        if len(self.layers) == _MOST_LAYERS:
            raise InputError(f"it is packed more than {_MOST_LAYERS} times over, which is the limit", self.name)
        self.layers.append(self.format)
        self.stream = inner

    def enter_member(self, member: ByteStream) -> None:
        """Makes a file of this archive the content."""
        self._enter(member)
        self._decompress()

    def unpack(self, encoding: str) -> None:
        """Leaves text in UTF-8, or a typed file."""
        while self.format in ("zip", "tar"):
            with self.errors():
                member = self._only_member()
            self.enter_member(member)
        if self.format == "text" and encoding not in ("utf-8", "utf-8-sig"):
            self.stream = _Recoded(self.stream, encoding)

    def _only_member(self) -> ByteStream:
        from . import archives

        if self.format == "tar":
            return archives.only_tarred_file(self.as_tar(), self.name)
        file = self.as_file()
        files = archives.data_files(archives.zipped_files(file, self.name))
        if len(files) != 1 or files[0].zipped is None:
            raise archives.several_files_error(files, self.name)
        return archives.open_zipped(file, files[0].zipped, self.name)

    def as_tar(self) -> ByteStream:
        from .archives import ForwardOnly

        return self.raw if self.is_plain else ForwardOnly(self.stream)

    def as_file(self) -> IO[bytes]:
        """The content where it can seek, as zip, Parquet and Arrow files must: if need be, in a nameless copy."""
        if self.is_plain:
            return self.raw
        if self._copy:
            self._copy.close()
        self._copy = temporary_file()
        self.copy_to(self._copy, self.stream)
        self._copy.seek(0)
        return self._copy

    def copy_to(self, file: IO[bytes], stream: ByteStream) -> None:
        """Appends a stream of this file's content to a temporary file."""
        import tempfile

        room = memoryview(bytearray(_READ_STEP))
        while True:
            with self.errors():
                size = stream.readinto(room)
            with writing_errors(tempfile.gettempdir()):
                file.write(room[:size])
                file.flush()
            if not size:
                return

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
            self.stream = Rewound(data, self.stream)

    def size_if_positional(self) -> int | None:
        """The size of a plain local file, which threads can read at any offset. Some, as in /proc, state none."""
        if not (self.is_plain and self.owned and isinstance(self.raw, io.FileIO | io.BufferedReader)):
            return None
        about = os.fstat(self.raw.fileno())
        return about.st_size if stat.S_ISREG(about.st_mode) and about.st_size > self.raw.tell() else None

    def progress(self) -> int:
        """How far into the file the reading is."""
        return self.raw.tell() if self._raw_seeks else self._delivered

    def close(self) -> None:
        if self._copy:
            self._copy.close()
        if self.owned:
            self.raw.close()


def temporary_file() -> IO[bytes]:
    import tempfile

    with writing_errors(tempfile.gettempdir()):
        return tempfile.TemporaryFile()


def _damage(formats: Sequence[str]) -> str:
    named = [each for each in dict.fromkeys(formats) if each != "text"]
    return f"the {' or '.join(named)} data is damaged or cut short" if named else "cannot be read"
