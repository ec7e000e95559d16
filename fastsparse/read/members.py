"""Files within an archive as sources."""

import io
from contextlib import closing
from typing import IO, TYPE_CHECKING, NamedTuple

import numpy as np

from ..errors import InputError
from ..files.changes import Identity
from ..files.locations import is_uri, open_raw
from ..files.positional import read_some
from . import archives
from .archives import ArchivedFile, Window
from .bytes import ByteSource, temporary_file
from .litter import refuse_tables_with_logs
from .source import Source

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer


class _Copies:
    """Files of a compressed tar, end to end. Each would otherwise be reached by unpacking all that comes before it."""

    def __init__(self) -> None:
        self.file = temporary_file()

    def __del__(self) -> None:
        self.file.close()


class _Copy(NamedTuple):
    copies: _Copies
    offset: int
    layers: list[str]


class _CopyReader(io.RawIOBase):
    """It has its own position, so that threads can share the file."""

    def __init__(self, file: IO[bytes], position: int) -> None:
        self._file = file
        self._position = position

    def readinto(self, buffer: "WriteableBuffer") -> int:
        size = read_some(self._file, np.frombuffer(memoryview(buffer), np.uint8), self._position)
        self._position += size
        return size


class MemberSource(Source):
    can_be_divided = False

    def __init__(self, archive: str, member: ArchivedFile, copy: _Copy | None) -> None:
        super().__init__(archive)
        self._member = member
        self._copy = copy

    def __getstate__(self) -> dict[str, object]:
        return vars(self) | {"_copy": None}

    @property
    def name(self) -> str:
        archive = super().name
        path, mark, query = archive.partition("?") if is_uri(archive) else (archive, "", "")
        return f"{path}/{self._member.name}{mark}{query}"

    def identity(self) -> Identity | None:
        found = super().identity()
        return found and found._replace(location=f"{found.location}/{self._member.name}")

    def size(self) -> int | None:
        return self._member.size if self._copy else None

    def _bytes(self) -> ByteSource:
        if self._copy:
            window = Window(_CopyReader(self._copy.copies.file, self._copy.offset), self._member.size)
            data = ByteSource(io.BufferedReader(window), self.name, owned=True)
            data.layers[:0] = self._copy.layers
            return data
        data = super()._bytes()
        try:
            with data.errors():
                if self._member.zipped:
                    member = archives.open_zipped(data.as_file(), self._member.zipped, self.name)
                else:
                    (tar := data.as_tar()).seek(self._member.offset)
                    member = Window(tar, self._member.size)
            data.enter_member(member)
        except Exception:
            data.close()
            raise
        return data


def members_of(archive: str, wanted: str, is_required: bool) -> list[Source]:
    """The files that match. Unless they are required, any other file, or an archive of one, stands for itself."""
    with open_raw(archive) as raw, closing(ByteSource(raw, archive, owned=True)) as data, data.errors():
        copies: dict[ArchivedFile, _Copy] = {}
        if data.format == "zip":
            files = archives.zipped_files(data.as_file(), archive)
        elif data.format == "tar":
            files = list(archives.tarred_files(raw)) if data.is_plain else _copy_matches(data, wanted, copies)
        elif is_required:
            raise InputError(f"this is no zip or tar archive, so it has no {wanted!r} within", archive)
        else:
            return [Source(archive)]
    if not is_required and len(archives.data_files(files)) == 1:
        return [Source(archive)]
    chosen = archives.chosen_files(files, wanted, archive)
    if len(chosen) > 1:
        refuse_tables_with_logs((file.name for file in files), archive)
    return [MemberSource(archive, file, copies.get(file)) for file in chosen]


def _copy_matches(data: ByteSource, wanted: str, copies: dict[ArchivedFile, _Copy]) -> list[ArchivedFile]:
    """Lists a compressed tar, and on the way fills `copies`."""
    pattern = archives.name_pattern(wanted)
    target = _Copies()
    tar = data.as_tar()
    files = []
    for file in archives.tarred_files(tar):
        files.append(file)
        if pattern.match(file.name):
            copies[file] = _Copy(target, target.file.tell(), [*data.layers, "tar"])
            data.copy_to(target.file, Window(tar, file.size))
    return files
