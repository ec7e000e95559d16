"""The files within zip and tar archives."""

import io
import re
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO, TYPE_CHECKING, NamedTuple

from ..errors import Advice, InputError, listed, quoted
from .compression import ByteStream, Rewound, decompressed, pass_over, read_fully
from .litter import is_data_in_archive, is_desktop_litter

if TYPE_CHECKING:
    import zipfile

    from _typeshed import WriteableBuffer

_SMALL_MEMBER = 32 << 20
_GZIP_HEADER = b"\x1f\x8b\x08" + bytes(7)
_ZIP_METHODS = {9: "Deflate64", 93: "zstd", 95: "xz", 98: "PPMd"}  # which Python lacks


class ArchivedFile(NamedTuple):
    name: str
    size: int
    offset: int  # of a tar's bytes, or of a zip's local header
    zipped: "zipfile.ZipInfo | None" = None


class Window(io.RawIOBase):
    """The next `size` bytes of a stream, and then those of `tail`. It calls `at_end` once they are read."""

    def __init__(
        self, stream: ByteStream, size: int, tail: bytes = b"", at_end: Callable[[], object] | None = None
    ) -> None:
        self._stream = stream
        self._left = size
        self._tail = io.BytesIO(tail)
        self._at_end = at_end

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: "WriteableBuffer") -> int:
        if not self._left:
            at_end, self._at_end = self._at_end, None
            if at_end:
                at_end()
            return self._tail.readinto(buffer)
        size = self._stream.readinto(memoryview(buffer).cast("B")[: self._left])
        if not size:
            raise EOFError("it ends in the middle of a file")
        self._left -= size
        return size


class ForwardOnly(io.RawIOBase):
    """A stream that seeks by reading on, which is all that a walk through a tar needs."""

    def __init__(self, stream: ByteStream) -> None:
        self._stream = stream
        self._position = 0

    def readinto(self, buffer: "WriteableBuffer") -> int:
        size = self._stream.readinto(buffer)
        self._position += size
        return size

    def read(self, size: int = -1) -> bytes:
        return read_fully(self, size)

    def tell(self) -> int:
        return self._position

    def seek(self, position: int, whence: int = io.SEEK_SET) -> int:
        pass_over(self, position - self._position)
        return self._position


# zip


def zipped_files(file: IO[bytes], archive: str) -> list[ArchivedFile]:
    import zipfile

    entries = [entry for entry in zipfile.ZipFile(file).infolist() if not entry.is_dir()]
    if any(entry.filename == "xl/workbook.xml" for entry in entries):
        raise InputError("this is an Excel workbook", archive, advice=Advice("save the sheet as CSV first"))
    return [
        ArchivedFile(each.filename.replace("\\", "/"), each.file_size, each.header_offset, each) for each in entries
    ]


def open_zipped(file: IO[bytes], entry: "zipfile.ZipInfo", archive: str) -> ByteStream:
    """`ZipFile.open` would read the whole directory again for each file, and inflate at a third of the speed."""
    import zipfile

    if entry.flag_bits & 1 or entry.compress_type not in (0, 8, 12, 14):
        method = _ZIP_METHODS.get(entry.compress_type, f"the method {entry.compress_type}")
        cause = "is encrypted" if entry.flag_bits & 1 else f"is compressed with {method}, which cannot be read"
        advice = Advice("unpack it first, or pipe it in from `unzip -p` or `7z x -so`")
        raise InputError(f"{quoted(entry.filename)} {cause}", archive, advice=advice)
    file.seek(entry.header_offset)
    signature, name_size, extra_size = struct.unpack("<4s22xHH", file.read(30))
    if signature != b"PK\x03\x04":
        raise zipfile.BadZipFile("a file does not start where the directory says")
    file.seek(name_size + extra_size, io.SEEK_CUR)
    if entry.compress_type != zipfile.ZIP_DEFLATED:
        return zipfile.ZipExtFile(file, "r", entry)
    trailer = struct.pack("<II", entry.CRC, entry.file_size & 0xFFFFFFFF)
    as_gzip = Rewound(_GZIP_HEADER, Window(file, entry.compress_size, trailer))
    return decompressed(io.BufferedReader(as_gzip), "gzip")


# tar


def tarred_files(file: ByteStream) -> Iterator[ArchivedFile]:
    """For a file that seeks. While one is yielded, the file stands at its bytes. Links are passed over."""
    import tarfile

    archive = tarfile.open(fileobj=file, mode="r:")
    entry: tarfile.TarInfo | None
    while entry := archive.next():
        if entry.issparse():
            raise tarfile.TarError(f"{entry.name} is stored as a sparse file")
        if entry.isfile():
            yield ArchivedFile(entry.name.removeprefix("./"), entry.size, entry.offset_data)
    # tarfile takes a damaged or missing header for the end. The true one is a block of zeros, and then only more.
    is_whole = file.tell() == archive.offset + tarfile.BLOCKSIZE
    while is_whole and (rest := file.read(1 << 16)):
        is_whole = not rest.strip(b"\0")
    if not is_whole:
        raise tarfile.TarError("it does not end as a tar does")


def only_tarred_file(file: ByteStream, archive: str) -> ByteStream:
    """Without an index, a second file shows only after the first. That is checked before the first one ends."""
    files = (each for each in tarred_files(file) if is_data_in_archive(each.name))
    only = next(files, None)
    if only is None:
        raise several_files_error([], archive)

    def refuse_more() -> None:
        if more := list(files):
            raise several_files_error([only, *more], archive)

    window = Window(file, only.size, at_end=refuse_more)
    return io.BytesIO(window.readall()) if only.size <= _SMALL_MEMBER else window


# Choosing among them


def data_files(files: Iterable[ArchivedFile]) -> list[ArchivedFile]:
    """A file on its own is data, whatever its name."""
    own = [file for file in files if not is_desktop_litter(file.name)]
    return own if len(own) == 1 else [file for file in own if is_data_in_archive(file.name)]


def several_files_error(files: Sequence[ArchivedFile], archive: str) -> InputError:
    if not files:
        return InputError("the archive holds no data files", archive)
    names = [file.name for file in files]
    advice = Advice(
        "choose one with {member} NAME or as {0}, or several with {member} '*'", quoted(f"{archive}/NAME", 300)
    )
    return InputError(f"the archive holds {listed(names, 10)}", archive, advice=advice)


def name_pattern(wanted: str) -> re.Pattern[str]:
    """Matches a file by its path or that of its folder, as typed or as a pattern. Group 1 has any folders before."""
    import fnmatch

    wanted = wanted.strip("/")
    choices = [re.escape(wanted) + r"(?:/|\Z)", *map(fnmatch.translate, [wanted, f"{wanted}/*"])]
    return re.compile(f"((?:[^/]*/)*?)(?:{'|'.join(choices)})")


def chosen_files(files: Sequence[ArchivedFile], wanted: str, archive: str) -> list[ArchivedFile]:
    """In sorted order. The folders above a name may be left out, as long as that leaves no doubt."""
    pattern = name_pattern(wanted)
    latest = {file.name: file for file in files}  # a tar may hold a file again, updated
    by_folder: dict[str, list[ArchivedFile]] = {}
    for name in sorted(latest):
        if (match := pattern.match(name)) and (is_data_in_archive(name) or name == match[1] + wanted):
            by_folder.setdefault(match[1], []).append(latest[name])
    if not by_folder:
        names = listed([file.name for file in data_files(files)], 10)
        advice = Advice("it holds {0}; {member} chooses among them", names or "no data files")
        raise InputError(f"no file in the archive matches {quoted(wanted)}", archive, advice=advice)
    if "" not in by_folder and len(by_folder) > 1:
        raise several_files_error([file for own in by_folder.values() for file in own], archive)
    return by_folder.get("") or next(iter(by_folder.values()))
