"""Local paths and object-store URIs."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from .errors import FastsparseError, InputError, SpecError, printable


def is_uri(path: str) -> bool:
    return re.match(r"[a-z][a-z0-9]+://", path) is not None


def filesystem(location: str) -> tuple[Any, str]:
    """fsspec's file system for a URI, and the path within it."""
    try:
        import fsspec

        return fsspec.core.url_to_fs(location, use_listings_cache=False)
    except (ImportError, ValueError) as error:
        advice = "URIs need fsspec and its driver, which for S3 is the `s3` extra"
        raise SpecError(f"{printable(location)}: {error}; {advice}") from None


@contextmanager
def reading_errors(source: str, what: str = "cannot be read") -> Iterator[None]:
    """Decompressors and file systems each raise their own exceptions; all of them mean that the input is bad."""
    try:
        yield
    except (FastsparseError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"{what}: {printable(getattr(error, 'strerror', None) or str(error))}", source) from None


def open_raw(location: str) -> IO[bytes]:
    with reading_errors(location):
        if is_uri(location):
            system, path = filesystem(location)
            return system.open(path, "rb")
        return open(location, "rb")


def list_folder(folder: str) -> list[str]:
    """The names in a folder; none if it does not exist."""
    if not is_uri(folder):
        return os.listdir(folder) if os.path.isdir(folder) else []
    system, path = filesystem(folder)
    with reading_errors(folder):
        return [os.path.basename(each) for each in system.ls(path, detail=False)] if system.isdir(path) else []


def remove(location: str) -> None:
    if is_uri(location):
        system, path = filesystem(location)
        system.rm_file(path)
    else:
        os.unlink(location)


def identity(location: str) -> tuple[int, Any] | None:
    """A file's size, and what changes whenever its content does. None for a pipe."""
    with reading_errors(location):
        if is_uri(location):
            system, path = filesystem(location)
            return system.size(path), (location, system.ukey(path))
        if not os.path.isfile(location):
            return None
        about = os.stat(location)
        return about.st_size, (os.path.realpath(location), about.st_size, about.st_mtime_ns, about.st_ctime_ns)
