"""For Windows, where each open file says what others may do with it. That does the work of locks."""

import ctypes
import errno
import io
import os
import re
import signal
import stat
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from ctypes import wintypes
from functools import partial
from typing import IO, NoReturn

assert sys.platform == "win32"
import msvcrt  # noqa: E402

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGBREAK)

_READ, _WRITE = 0x80000000, 0x40000000
_SHARE_READ, _SHARE_WRITE, _SHARE_DELETE = 1, 2, 4
_CREATE_NEW, _OPEN_EXISTING, _OPEN_ALWAYS = 1, 3, 4
_DELETE_ON_CLOSE = 0x04000000
_SHARING_VIOLATION = 32
_ACCESS_LIST = 4
_PAUSES = (0.01, 0.05, 0.2, 0.5)  # a virus scanner or an indexer opens each new file for a moment

_kernel = ctypes.WinDLL("kernel32", use_last_error=True)
_create_file = _kernel.CreateFileW
_create_file.restype = wintypes.HANDLE
_create_file.argtypes = [
    wintypes.LPCWSTR,
    *[wintypes.DWORD] * 2,
    wintypes.LPVOID,
    *[wintypes.DWORD] * 2,
    wintypes.HANDLE,
]
_seeking: dict[int, threading.Lock] = {}  # by descriptor


def _open(path: str, access: int, share: int, creation: int, flags: int = 0) -> int:
    """`os.open`, which would never let the file be renamed or removed while it is open."""
    if "\0" in path:
        raise ValueError("embedded null character")
    handle = _create_file(path, access, share, None, creation, flags, None)
    if handle == wintypes.HANDLE(-1).value:
        error = ctypes.WinError(ctypes.get_last_error())
        # In the words that Python's own `open` has for it, on every system.
        raise (
            OSError(error.errno, os.strerror(error.errno or 0), path) if isinstance(error, FileNotFoundError) else error
        )
    return msvcrt.open_osfhandle(handle, os.O_NOINHERIT)


def _handle(descriptor: int) -> wintypes.HANDLE:
    return wintypes.HANDLE(msvcrt.get_osfhandle(descriptor))


# Reading and writing


def open_to_read(path: str) -> IO[bytes]:
    share = _SHARE_READ | _SHARE_WRITE | _SHARE_DELETE
    return open(path, "rb", opener=lambda *_: _open(path, _READ, share, _OPEN_EXISTING))


@contextmanager
def _positioned(file: IO[bytes], offset: int) -> Iterator[int]:
    """Windows runs the calls on one open file one at a time, so the lock costs nothing more."""
    descriptor = file.fileno()
    with _seeking.setdefault(descriptor, threading.Lock()):
        before = os.lseek(descriptor, 0, os.SEEK_CUR)
        os.lseek(descriptor, offset, os.SEEK_SET)
        try:
            yield descriptor
        finally:
            os.lseek(descriptor, before, os.SEEK_SET)


def read_at(file: IO[bytes], buffer: memoryview, offset: int) -> int:
    with _positioned(file, offset) as descriptor, io.FileIO(descriptor, closefd=False) as raw:
        return raw.readinto(buffer) or 0


def write_at(file: IO[bytes], data: memoryview, offset: int) -> int:
    with _positioned(file, offset) as descriptor:
        return os.write(descriptor, data)


def reserve(file: IO[bytes], size: int) -> None:
    """`os.ftruncate` would write all the zeros."""
    with _positioned(file, size) as descriptor:
        if not _kernel.SetEndOfFile(_handle(descriptor)):
            raise ctypes.WinError(ctypes.get_last_error())


def sync_open(descriptor: int) -> None:
    os.fsync(descriptor)


def sync(path: str) -> None:
    """A file must be open for writing. A folder needs none: NTFS has a journal for names."""
    if not os.path.isdir(path):
        with open(path, "r+b") as file:
            sync_open(file.fileno())


# Locks, and replacing files


def create_locked(path: str) -> IO[bytes]:
    descriptor = _open(path, _READ | _WRITE, _SHARE_READ | _SHARE_DELETE, _CREATE_NEW)
    return open(descriptor, "r+b", buffering=0)


def remove_unless_locked(path: str) -> None:
    with suppress(OSError):
        os.close(_open(path, _READ, _SHARE_READ | _SHARE_DELETE, _OPEN_EXISTING))  # fails while anyone may write
        os.chmod(path, stat.S_IWRITE)
        os.unlink(path)


def lock_folder(path: str) -> Callable[[], None]:
    try:
        descriptor = _open(os.path.join(path, ".fastsparse.lock"), _WRITE, 0, _OPEN_ALWAYS, _DELETE_ON_CLOSE)
    except PermissionError as error:
        raise BlockingIOError if error.winerror == _SHARING_VIOLATION else error from None
    return partial(os.close, descriptor)


def copy_permissions(source: str, target: str) -> None:
    security = ctypes.WinDLL("advapi32", use_last_error=True)
    copied = ctypes.create_string_buffer(1 << 17)  # twice the longest access list
    size = wintypes.DWORD()
    is_read = security.GetFileSecurityW(source, _ACCESS_LIST, copied, len(copied), ctypes.byref(size))
    if not is_read or not security.SetFileSecurityW(target, _ACCESS_LIST, copied):
        raise ctypes.WinError(ctypes.get_last_error())


def replace(new: str, target: str) -> None:
    """Nothing can replace a file that is open or mapped. But it can be renamed, if it was opened as we open files."""
    try:
        os.replace(new, target)
    except PermissionError:
        if not os.path.isfile(target):
            _rename(new, target)
            return
        aside = _moved_aside(target)
        try:
            _rename(new, target)
        except OSError:
            os.rename(aside, target)
            raise
        _discard(aside)


def remove(path: str) -> None:
    try:
        os.unlink(path)
    except PermissionError:
        _discard(_moved_aside(path))


def _moved_aside(path: str) -> str:
    """Under a name that is never swept, since it may still be the only copy."""
    aside = os.path.join(os.path.dirname(path), f".fastsparse-{os.urandom(8).hex()}.old")
    _rename(path, aside)
    return aside


def _discard(aside: str) -> None:
    """While it is mapped it cannot be removed. Then a later build sweeps it up with the partial files."""
    litter = aside.removesuffix(".old") + ".partial"
    with suppress(OSError):
        os.rename(aside, litter)
        remove_unless_locked(litter)


def _rename(source: str, target: str) -> None:
    for pause in _PAUSES:
        with suppress(PermissionError):
            return os.rename(source, target)
        time.sleep(pause)
    try:
        os.rename(source, target)
    except PermissionError as error:
        if error.winerror == _SHARING_VIOLATION:
            raise PermissionError(errno.EACCES, "a program has it open; close it there") from None
        raise


# Paths


def comparable(path: str) -> str:
    return os.path.normcase(os.path.realpath(path))


def touched(path: str) -> int:
    """Here `st_ctime` is when it was created."""
    basic_info = (ctypes.c_int64 * 5)()  # the times of creation, access, writing and change, and the attributes
    with open_to_read(path) as file:
        if not _kernel.GetFileInformationByHandleEx(_handle(file.fileno()), 0, basic_info, ctypes.sizeof(basic_info)):
            raise ctypes.WinError(ctypes.get_last_error())
    return basic_info[3]


def path_in_uri(after_scheme: str) -> str:
    """`/C:/data` is on a drive, and `host/share` on another machine."""
    if drive := re.match(r"/?([A-Za-z](?::|%3[Aa]).*)", after_scheme, re.DOTALL):
        return drive[1]
    return after_scheme if after_scheme.startswith(("/", "\\")) else f"//{after_scheme}"


# The process


def after_fork(renew: Callable[[], None]) -> None:
    """Windows never forks."""


def die_of(signal_number: int) -> NoReturn:
    os._exit(128 + signal_number)


@contextmanager
def console() -> Iterator[None]:
    """Text for a file or a pipe would be in a legacy code page, which lacks most characters and is not TOML's."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.EPIPE, errno.EINVAL):  # a pipe without a reader gives either
            raise
