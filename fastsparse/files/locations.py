"""Local paths and object-store URIs."""

import os
import posixpath
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, TYPE_CHECKING

from ..errors import Advice, FastsparseError, InputError, SpecError, printable
from ..system import system

if TYPE_CHECKING:
    import fsspec

_READ_AHEAD = 8 << 20  # S3's default is 50 MiB at every seek, and a range starts with several


FileReference = str | int  # a location, or the descriptor of an open file


def location_of(given: str | os.PathLike[str]) -> str:
    """A path or a URI as the rest of the package takes it: a `file://` URI is a local path."""
    location = os.fsdecode(given)
    match = re.match(r"(?:file|local):(?://(?:localhost(?=/))?|(?=/|[a-z]:))", location, re.IGNORECASE)
    if not match:
        return location
    from urllib.parse import unquote

    path = system.path_in_uri(location[match.end() :])
    return path if os.path.lexists(path) else unquote(path, errors="surrogateescape")


def is_uri(path: str) -> bool:
    return re.match(r"[a-z][a-z0-9+.-]+://", path) is not None


def absolute(location: str) -> str:
    """The location as a process in another working folder finds it."""
    return location if is_uri(location) else os.path.join(os.getcwd(), location)


def inside(folder: str, name: str) -> str:
    """The location of a file in a folder. A URI has slashes on every system."""
    return posixpath.join(folder, name) if is_uri(folder) else os.path.join(folder, name)


def filesystem(location: str) -> tuple["fsspec.AbstractFileSystem", str]:
    """fsspec's file system for a URI, and the path within it."""
    try:
        import fsspec

        return fsspec.core.url_to_fs(location, use_listings_cache=False)
    except (ImportError, ValueError) as error:
        advice = Advice("URIs need fsspec and its driver, which for S3 is the `s3` extra")
        raise SpecError(f"{printable(location)}: {cause_of(error, location)}", advice) from None
    except Exception as error:  # some drivers connect at once
        raise InputError(f"cannot be reached: {cause_of(error, location)}", location) from None


def sibling_uri(uri: str, path: str, other: str) -> str:
    """The URI of `other`, a path in the file system that has `uri` at `path`. Its host, user and query are kept."""
    for base, query in ((uri, ""), (uri.partition("?")[0], "".join(uri.partition("?")[1:]))):
        if base.rstrip("/").endswith(path.rstrip("/")):
            return base.rstrip("/").removesuffix(path.rstrip("/")) + other + query
    return filesystem(uri)[0].unstrip_protocol(other)


def cause_of(error: BaseException, location: str) -> str:
    """What a library says went wrong. A driver may repeat the password that it was given."""
    cause = getattr(error, "strerror", None) or str(error)
    if found := re.search(r"://[^\s/:]*:(\S+)@|\?(\S*=\S*)", location) if is_uri(location) else None:
        from urllib.parse import unquote

        secret = found[1] or found[2]
        cause = cause.replace(secret, "***").replace(unquote(secret), "***")
    return printable(cause)


@contextmanager
def reading_errors(source: str, what: str = "cannot be read") -> Iterator[None]:
    """Decompressors and file systems each raise their own exceptions; all of them mean that the input is bad."""
    try:
        yield
    except (FastsparseError, MemoryError):
        raise
    except Exception as error:
        raise InputError(f"{what}: {cause_of(error, source)}", source) from None


def open_raw(location: str) -> IO[bytes]:
    with reading_errors(location):
        if is_uri(location):
            remote, path = filesystem(location)
            return remote.open(path, "rb", block_size=_READ_AHEAD)
        return system.open_to_read(location)


def list_folder(folder: str) -> list[str]:
    """The names in a folder; none if it does not exist."""
    with reading_errors(folder):
        if not is_uri(folder):
            return os.listdir(folder) if os.path.isdir(folder) else []
        remote, path = filesystem(folder)
        return [os.path.basename(each) for each in remote.ls(path, detail=False)] if remote.isdir(path) else []


def remove(folder: str, names: Iterable[str]) -> None:
    """Removes those of the files that are still there. An object store takes many in one request."""
    if is_uri(folder):
        remote, path = filesystem(folder)
        if paths := [f"{path.rstrip('/')}/{name}" for name in names]:
            remote.rm(paths)
        return
    for name in names:
        with suppress(FileNotFoundError):
            system.remove(os.path.join(folder, name))
