"""The one guard of every command that writes: no output replaces an input, another output, or another kind of file."""

import os
import re
from collections.abc import Callable, Hashable, Iterable
from contextlib import ExitStack, suppress
from typing import IO, NamedTuple

from ..errors import Advice, SpecError, printable
from ..system import system
from .atomic import AtomicFile, locked_folder, writing_errors
from .locations import FileReference, filesystem, is_uri, location_of, open_raw

_HEAD_BYTES = 1 << 16
_TAIL_BYTES = 1 << 24
CODES_KEY = "fastsparse.sizes"  # in the footer of a Parquet file of codes, which must not replace other data


class FileKind(NamedTuple):
    """An existing file is of the kind if it is empty, has one of the suffixes, or starts or ends as one does.

    An .npz must also have members that `holds` accepts.
    """

    name: str
    suffixes: tuple[str, ...]
    starts_well: Callable[[bytes], bool]
    holds: Callable[[set[str]], bool] | None = None
    ends_well: Callable[[bytes], bool] | None = None


def _lines_match(pattern: bytes) -> Callable[[bytes], bool]:
    def matches(head: bytes) -> bool:
        if len(head) == _HEAD_BYTES:
            head = head[: max(head.rfind(b"\n"), head.rfind(b" "))]
        return all(re.fullmatch(pattern, line) for line in head.splitlines())

    return matches


def _is_npz(head: bytes) -> bool:
    return head.startswith(b"PK") and b".npy" in head[:128]


_NUMBER = rb"(?:[-+.\de]+|nan|-?inf)"
_is_learner_text = _lines_match(rb"N(?::N)?(?: qid:\d+)?(?: (?:\d+:){1,2}N)*+".replace(b"N", _NUMBER))

MATRIX = FileKind("an .npz file of a sparse matrix", (".npz",), _is_npz, lambda members: "format" in members)
BARE_MATRIX = FileKind(
    "an .npz file of a sparse matrix alone",
    (".npz",),
    _is_npz,
    lambda members: members & {"format", "spec"} == {"format"},
)
ENCODING = FileKind(
    "a saved encoding", (".npz", ".fastsparse"), _is_npz, lambda members: members & {"format", "spec"} == {"spec"}
)
LEARNER_TEXT = FileKind(
    "libsvm or libffm text",
    (".svm", ".libsvm", ".ffm", ".libffm"),
    lambda head: b":" in head and _is_learner_text(head),
)
NUMBER_LINES = FileKind("a file of weights or group sizes", (), _lines_match(_NUMBER))
CODE_TABLE = FileKind(
    "a Parquet file of codes", (), lambda head: False, ends_well=lambda tail: CODES_KEY.encode() in tail
)
ONE_HOT_LABELS = FileKind("a file of one-hot labels", (), _lines_match(rb"[01](?:\.0)?(?:,[01](?:\.0)?)*+"))
PICTURE = FileKind("a picture", (".png", ".svg", ".pdf"), lambda head: False)


class Outputs(ExitStack):
    """The files and folders that one command writes. `inputs` has all that it reads."""

    def __init__(self, inputs: Iterable[FileReference]) -> None:
        super().__init__()
        self._taken = list(inputs)
        self.files: list[AtomicFile] = []

    def file(self, location: str | os.PathLike[str], kind: FileKind) -> AtomicFile:
        location = self._claim(location)
        _refuse_other_kind(location, kind)
        self.files.append(self.enter_context(AtomicFile(location)))
        return self.files[-1]

    def folder(self, location: str) -> None:
        """Makes the folder, and keeps other builds out of it until these outputs are closed."""
        self.enter_context(locked_folder(self._claim(location)))

    def commit(self) -> None:
        """No file takes its name until all are safe."""
        for file in self.files:
            file.sync_if_replacing()
        for file in self.files:
            file.commit()

    def _claim(self, given: str | os.PathLike[str]) -> str:
        location = location_of(given)
        own = _marks(location)
        if any(own & _marks(other) for other in self._taken):
            cause = "is also an input, or another output"
            raise SpecError(f"the output {printable(location)} {cause}", Advice("choose another name"))
        self._taken.append(location)
        return location


def _marks(file: FileReference) -> set[Hashable]:
    """What a file has in common with every other way of naming it."""
    marks: set[Hashable] = set()
    if isinstance(file, str):
        if is_uri(file):
            remote, path = filesystem(file)
            return {(type(remote), getattr(remote, "host", None), path.rstrip("/"))}
        marks.add(system.comparable(file))
    with suppress(OSError, ValueError):
        about = os.stat(file)
        marks.add((about.st_dev, about.st_ino))
    return marks


def _refuse_other_kind(location: str, kind: FileKind) -> None:
    """`-o train.csv` is a slip, and would cost that file."""
    has_suffix = location.lower().endswith(kind.suffixes)
    if has_suffix and not kind.holds:
        return
    with writing_errors(location):
        if not is_file(location):
            return
        with open_raw(location) as file:
            head = file.read(_HEAD_BYTES)
            is_of_kind = not head or has_suffix or kind.starts_well(head)
            if kind.ends_well and not is_of_kind:
                file.seek(max(file.seek(0, os.SEEK_END) - _TAIL_BYTES, 0))
                is_of_kind = kind.ends_well(file.read())
            if is_of_kind and (not kind.holds or (members := _members(file)) is None or kind.holds(members)):
                return
    raise SpecError(f"{printable(location)} exists and is not {kind.name}", Advice("remove it or choose another name"))


def is_file(location: str) -> bool:
    if not is_uri(location):
        return os.path.isfile(location)
    remote, path = filesystem(location)
    return remote.isfile(path)


def _members(file: IO[bytes]) -> set[str] | None:
    """None for a damaged file, which may be replaced."""
    import zipfile

    try:
        return {name.removesuffix(".npy") for name in zipfile.ZipFile(file).namelist()}
    except (zipfile.BadZipFile, NotImplementedError, ValueError, OSError):
        return None
