"""For Linux and macOS."""

import errno
import fcntl
import os
import signal
import stat
import sys
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, NoReturn

assert sys.platform != "win32"

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_NOT_SUPPORTED = (errno.EINVAL, errno.ENOTSUP, errno.EOPNOTSUPP, errno.ENOTTY)

# Reading and writing


def open_to_read(path: str) -> IO[bytes]:
    """While it is open, the file can still be replaced or removed."""
    file = open(path, "rb")
    if file.seekable() and file.tell():  # on macOS, /dev/stdin shares the position of an earlier reading
        file.seek(0)
    return file


def read_at(file: IO[bytes], buffer: memoryview, offset: int) -> int:
    """Returns the bytes read, which may be too few. Threads may share the file, whose position stays."""
    return os.preadv(file.fileno(), [buffer[: 1 << 30]], offset)  # macOS refuses 2 GiB


def write_at(file: IO[bytes], data: memoryview, offset: int) -> int:
    """Likewise."""
    return os.pwrite(file.fileno(), data, offset)


def reserve(file: IO[bytes], size: int) -> None:
    """Gives a file its size. Where the disk space can be claimed too, a full disk shows early and writing is faster."""
    os.ftruncate(file.fileno(), size)
    if hasattr(os, "posix_fallocate"):  # macOS lacks it
        with _unless_not_supported():
            os.posix_fallocate(file.fileno(), 0, size)


def sync_open(descriptor: int, flush_drive: bool = True) -> None:
    """Waits until the file is on the disk."""
    with _unless_not_supported():
        os.fsync(descriptor)
    if flush_drive and hasattr(fcntl, "F_FULLFSYNC"):  # on macOS, fsync leaves it in the drive's cache
        with _unless_not_supported():
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)


def sync(path: str) -> None:
    """`sync_open` for a file or a folder. Sync the folder last: its one slow flush of the drive covers its files."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        sync_open(descriptor, flush_drive=os.path.isdir(path))
    finally:
        os.close(descriptor)


@contextmanager
def _unless_not_supported() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in _NOT_SUPPORTED:
            raise


# Locks, and replacing files. Some network file systems have no locks, and then nothing is kept out or swept.


def create_locked(path: str) -> IO[bytes]:
    """A new file, without a buffer, that `remove_unless_locked` spares while it is open."""
    file = open(path, "x+b", buffering=0)
    with suppress(OSError):
        fcntl.flock(file, fcntl.LOCK_EX)
    return file


def remove_unless_locked(path: str) -> None:
    with suppress(OSError), open(path, "rb") as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        os.unlink(path)


def lock_folder(path: str) -> Callable[[], None]:
    """Returns what unlocks it, as the end of the process does. It raises BlockingIOError if it is locked already."""
    descriptor = os.open(path, os.O_RDONLY | os.O_DIRECTORY)

    def unlock() -> None:
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_UN)  # a forked child would hold on to it
        os.close(descriptor)

    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        raise
    except OSError:
        pass
    return unlock


def copy_permissions(source: str, target: str) -> None:
    os.chmod(target, stat.S_IMODE(os.stat(source).st_mode))


def replace(new: str, target: str) -> None:
    """Whoever has the old file open or mapped goes on reading it."""
    os.replace(new, target)


def remove(path: str) -> None:
    """Likewise."""
    os.unlink(path)


# Paths


def comparable(path: str) -> str:
    """Equal for paths that may name one file, even if it does not exist yet."""
    real = os.path.realpath(path)
    if sys.platform == "darwin" and not os.path.exists(real):
        return unicodedata.normalize("NFD", real).casefold()
    return real


def touched(path: str) -> int:
    """When the file last changed in any way. Unlike its time of modification, this cannot be set back."""
    return os.stat(path).st_ctime_ns


def path_in_uri(after_scheme: str) -> str:
    """The path that follows `file://`."""
    return after_scheme


# The process


def after_fork(renew: Callable[[], None]) -> None:
    os.register_at_fork(after_in_child=renew)


def die_of(signal_number: int) -> NoReturn:
    signal.signal(signal_number, signal.SIG_DFL)
    os.kill(os.getpid(), signal_number)
    os._exit(128 + signal_number)  # a container's first process cannot die of its own signal


@contextmanager
def console() -> Iterator[None]:
    """For a command that prints. It ends quietly when its reader has gone, as after `| head`."""
    with suppress(BrokenPipeError):
        yield
