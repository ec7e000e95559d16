"""Local paths and object-store URIs."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any, NamedTuple

from .errors import FastsparseError, InputError, SpecError, printable

_READ_AHEAD = 8 << 20  # S3's default is 50 MiB at every seek, and a range starts with several


def is_uri(path: str) -> bool:
    return re.match(r"[a-z][a-z0-9]+://", path) is not None


def absolute(location: str) -> str:
    """The location as a process in another working folder finds it."""
    return location if is_uri(location) else os.path.join(os.getcwd(), location)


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
            return system.open(path, "rb", block_size=_READ_AHEAD)
        return open(location, "rb")


def list_folder(folder: str) -> list[str]:
    """The names in a folder; none if it does not exist."""
    with reading_errors(folder):
        if not is_uri(folder):
            return os.listdir(folder) if os.path.isdir(folder) else []
        system, path = filesystem(folder)
        return [os.path.basename(each) for each in system.ls(path, detail=False)] if system.isdir(path) else []


def remove(folder: str, names: Iterable[str]) -> None:
    """Removes those of the files that are still there. An object store takes many in one request."""
    if is_uri(folder):
        system, path = filesystem(folder)
        if paths := [f"{path.rstrip('/')}/{name}" for name in names]:
            system.rm(paths)
        return
    for name in names:
        with suppress(FileNotFoundError):
            os.unlink(os.path.join(folder, name))


class Identity(NamedTuple):
    size: int
    version: tuple[Any, ...]  # changes whenever the content does


def identity(location: str) -> Identity | None:
    """None for what is not a file, such as a pipe."""
    with reading_errors(location):
        if is_uri(location):
            system, path = filesystem(location)
            about = system.info(path)
            return None if about["size"] is None else Identity(about["size"], (location, *sorted(about.items())))
        if location == "-" or not os.path.isfile(location):
            return None
        about = os.stat(location)
        return Identity(about.st_size, (os.path.realpath(location), about.st_mtime_ns, about.st_ctime_ns))
