"""Finds the inputs that a user names, and opens each by what it holds."""

import os
import re
import sys
from collections.abc import Iterator
from itertools import chain, islice
from types import GeneratorType
from typing import Any

from ..errors import InputError
from ..locations import filesystem, is_uri, location_of, open_raw, reading_errors, sibling_uri
from .bytes import ByteSource
from .delimited import TextInput
from .input import Input, Request
from .objects import holds_rows

STDIN = "-"


def list_sources(source: Any) -> list[Any]:
    """Paths, with globs and folders spelled out in sorted order; anything else as it is."""
    if isinstance(source, str | os.PathLike):
        return _paths(location_of(source))
    if isinstance(source, list | tuple) and not holds_rows(source):
        if not source:
            raise InputError("no input was given")
        return [found for item in source for found in list_sources(item)]
    if isinstance(source, GeneratorType | map):  # of paths, as Path.glob gives, or of record batches
        head = list(islice(source, 1))
        if head and isinstance(head[0], str | os.PathLike):
            return list_sources(sorted([*head, *source]))
        return [chain(head, source)]
    return [source]


def _is_data(relative: str) -> bool:
    """Not what Spark, Hadoop, a desktop or an earlier build leaves in a folder of parts."""
    return not re.search(r"(^|/)([._]|manifest\.json$)|\.(npz|fastsparse)$", relative)


def _paths(path: str) -> list[str]:
    if is_uri(path):
        return _remote_paths(path)
    if path == STDIN or (os.path.exists(path) and not os.path.isdir(path)):
        return [path]
    if os.path.isdir(path):
        if not (found := sorted(_files_under(path, set()))):
            raise InputError("the folder holds no data files", path)
        return found
    import glob

    matches = sorted(glob.glob(path, recursive=True))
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
        system, path = filesystem(uri)
        if system.isdir(path):
            found = [each for each in system.find(path) if _is_data(each.removeprefix(path.rstrip("/") + "/"))]
        elif system.isfile(path):
            return [uri]
        else:
            found = system.glob(path)
    if not found:
        raise InputError("there is no such file", uri)
    return [sibling_uri(uri, path, each) for each in sorted(found)]


def total_size(sources: list[Any]) -> int | None:
    """The bytes to read, if that is known."""
    if all(isinstance(source, str) and os.path.isfile(source) for source in sources):
        return sum(map(os.path.getsize, sources))
    return None


def open_input(source: Any, request: Request) -> Input:
    if not isinstance(source, str) and not (hasattr(source, "readinto") or hasattr(source, "readline")):
        from .frames import TableInput

        return TableInput(source, request)
    raw: Any
    if source == STDIN:
        if sys.stdin is None:
            raise InputError("standard input is closed")
        name, raw = "standard input", open(sys.stdin.fileno(), "rb", closefd=False)
    elif isinstance(source, str):
        name, raw = source, open_raw(source)
    elif hasattr(source, "readinto"):
        name, raw = str(getattr(source, "name", "the stream")), source
    else:
        raise InputError("an open file must be in binary mode")
    data = ByteSource(raw, name, request.reading.encoding, owned=isinstance(source, str))
    try:
        if data.format in ("parquet", "arrow", "arrow stream"):
            from .tables import ArrowFileInput, ParquetInput

            return (ParquetInput if data.format == "parquet" else ArrowFileInput)(data, request)
        return TextInput(data, request)
    except Exception:
        data.close()
        raise
