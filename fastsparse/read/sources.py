"""Finds the inputs that a user names, and opens each by what it holds."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from types import GeneratorType
from typing import IO, TYPE_CHECKING, Any, TypeAlias

from ..errors import InputError
from ..files.changes import Identity, identity
from ..files.locations import FileReference, filesystem, is_uri, location_of, open_raw, reading_errors, sibling_uri
from .bytes import ByteSource
from .input import Input, ReadRequest
from .text.delimited import TextInput
from .typed.objects import holds_rows

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    import pyarrow as pa

# What a user can give as input. An iterable holds more of these, or records, rows or record batches.
Data: TypeAlias = (
    "str | os.PathLike[str] | IO[bytes] | pd.DataFrame | pl.DataFrame | pl.LazyFrame | pa.Table | Iterable"
)

STDIN = "-"


class Source:
    """One input that is not open yet: a location, an open file, or a table, records or batches in memory."""

    def __init__(self, given: Any) -> None:
        self._given = given
        self.location = given if isinstance(given, str) else None

    @property
    def name(self) -> str:
        """Of a location or an open file, for messages."""
        if self.location == STDIN:
            return "standard input"
        return self.location or str(getattr(self._given, "name", "the stream"))

    @property
    def file(self) -> FileReference | None:
        """The file that it reads, if that can be told."""
        if self.location not in (None, STDIN):
            return self.location
        if not self.location and not self._is_open_file:
            return None
        try:
            return (sys.stdin if self.location else self._given).fileno()
        except (AttributeError, OSError, ValueError):
            return None

    @property
    def _is_open_file(self) -> bool:
        return hasattr(self._given, "readinto") or hasattr(self._given, "readline")

    def identity(self) -> Identity | None:
        """None for anything but the location of a file."""
        return None if self.location is None else identity(self.location)

    def is_file(self) -> bool:
        """Whether it is a location that can be opened at any time, as a pipe cannot."""
        return self.location not in (None, STDIN) and (is_uri(self.name) or os.path.isfile(self.name))

    def can_be_read_again(self) -> bool:
        if self.location is not None:
            return self.identity() is not None
        given = self._given
        return not (isinstance(given, Iterator) or hasattr(given, "read_next_batch") or hasattr(given, "read"))

    def open(self, request: ReadRequest) -> Input:
        if self.location is None and not self._is_open_file:
            from .typed.frames import TableInput

            return TableInput(self._given, request)
        data = ByteSource(self._raw(), self.name, request.reading.encoding, owned=self.location is not None)
        try:
            if data.format in ("parquet", "arrow", "arrow stream"):
                from .typed.arrow_file import ArrowFileInput
                from .typed.parquet import ParquetInput

                return (ParquetInput if data.format == "parquet" else ArrowFileInput)(data, request)
            return TextInput(data, request)
        except Exception:
            data.close()
            raise

    def _raw(self) -> IO[bytes]:
        if self.location == STDIN:
            if sys.stdin is None:
                raise InputError("standard input is closed")
            return open(sys.stdin.fileno(), "rb", closefd=False)
        if self.location is not None:
            return open_raw(self.location)
        if not hasattr(self._given, "readinto"):
            raise InputError("an open file must be in binary mode")
        return self._given


def list_sources(given: Data) -> list[Source]:
    """The inputs in what a user gave. Globs and folders are spelled out, in sorted order."""
    if isinstance(given, str | os.PathLike):
        return list(map(Source, _paths(location_of(given))))
    if isinstance(given, list | tuple) and not holds_rows(given):
        if not given:
            raise InputError("no input was given")
        return [found for item in given for found in list_sources(item)]
    if isinstance(given, GeneratorType | map):  # of paths, as Path.glob gives, or of record batches
        head = list(islice(given, 1))
        if head and isinstance(head[0], str | os.PathLike):
            return list_sources(sorted([*head, *given], key=_order_of_path))
        return [Source(chain(head, given))]
    return [Source(given)]


def named_locations(given: "Data | None") -> list[str]:
    """The locations as the user wrote them, so folders among them."""
    items = given if isinstance(given, list | tuple) and not holds_rows(given) else [given]
    return [location_of(item) for item in items if isinstance(item, str | os.PathLike)]


def _is_data(relative: str) -> bool:
    """Not what Spark, Hadoop, a desktop or an earlier build leaves in a folder of parts."""
    return not re.search(r"(^|/)([._]|manifest\.json$)|\.(npz|fastsparse)$", relative)


def _with_slashes(path: str) -> str:
    """A key by which files, and so rows, come in the same order on every system."""
    return path.replace(os.sep, "/")


def _order_of_path(path: str | os.PathLike[str]) -> list[str]:
    """Likewise. Path objects sort by their parts, and on Windows would ignore case."""
    return [_with_slashes(path)] if isinstance(path, str) else os.fspath(path).split(os.sep)


def _paths(path: str) -> list[str]:
    if is_uri(path):
        return _remote_paths(path)
    if path == STDIN or (os.path.exists(path) and not os.path.isdir(path)):
        return [path]
    if os.path.isdir(path):
        if not (found := sorted(_files_under(path, set()), key=_with_slashes)):
            raise InputError("the folder holds no data files", path)
        return found
    import glob

    matches = sorted(glob.glob(path, recursive=True), key=_with_slashes)
    if not matches:
        raise InputError("no file matches this pattern" if glob.has_magic(path) else "there is no such file", path)
    return list(dict.fromkeys(found for match in matches for found in _paths(match)))


def _files_under(folder: str, seen: set[str]) -> Iterator[str]:
    """Follows links, but enters no folder twice."""
    if (real := os.path.realpath(folder)) in seen:
        return
    seen.add(real)
    with reading_errors(folder):
        names = sorted(filter(_is_data, os.listdir(folder)))
    for path in (os.path.join(folder, name) for name in names):
        yield from _files_under(path, seen) if os.path.isdir(path) else [path]


def _remote_paths(uri: str) -> list[str]:
    with reading_errors(uri):
        remote, path = filesystem(uri)
        if remote.isdir(path):
            found = [each for each in remote.find(path) if _is_data(each.removeprefix(path.rstrip("/") + "/"))]
        elif remote.isfile(path):
            return [uri]
        else:
            found = remote.glob(path)
    if not found:
        raise InputError("there is no such file", uri)
    return [sibling_uri(uri, path, each) for each in sorted(found)]


def total_size(sources: Sequence[Source]) -> int | None:
    """The bytes to read, if that is known."""
    files = [source.location for source in sources if source.location and os.path.isfile(source.location)]
    return sum(map(os.path.getsize, files)) if len(files) == len(sources) else None
