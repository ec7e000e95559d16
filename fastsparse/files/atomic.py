"""Files that appear under their name only when complete."""

import errno
import fcntl
import os
import posixpath
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress

from ..errors import Advice, FastsparseError, OutputError, printable, without_secrets
from .locations import cause_of, filesystem, is_uri

_PARTIAL = re.compile(r"\.fastsparse-[0-9a-f]{16}\.partial")
unfinished: set[str] = set()  # for a signal handler to remove


@contextmanager
def writing_errors(location: str) -> Iterator[None]:
    try:
        yield
    except (FastsparseError, MemoryError):
        raise
    except Exception as error:
        if not isinstance(error, OSError) and not is_uri(location):  # object stores have their own exceptions
            raise
        raise OutputError(f"cannot write {printable(location)}: {cause_of(error, location)}") from None


@contextmanager
def locked_folder(location: str) -> Iterator[None]:
    """Makes an output folder, and refuses one that another build is writing to."""
    with writing_errors(location):
        if not is_uri(location) and not os.path.isdir(location):
            with suppress(FileExistsError):
                os.mkdir(location)
        descriptor = _lock_for(location) if is_uri(location) else os.open(location, os.O_RDONLY | os.O_DIRECTORY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            cause = "another build is writing to it"
            advice = Advice("wait for that, or choose another folder")
            raise OutputError(f"cannot write {printable(location)}: {cause}", advice) from None
        except OSError:
            pass  # some network file systems have no locks
        yield
    finally:
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_UN)  # a forked child would hold on to it
        os.close(descriptor)


def _lock_for(uri: str) -> int:
    """An object store has no locks, so an empty local file stands in, for the builds that start on this machine."""
    import hashlib
    import tempfile

    name = hashlib.sha256(without_secrets(uri).rstrip("/").encode(errors="replace")).hexdigest()[:32]
    path = os.path.join(tempfile.gettempdir(), f".fastsparse-{os.getuid()}-{name}.lock")
    return os.open(path, os.O_RDONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600)


def sync(paths: Iterable[str]) -> None:
    """Waits until these files or folders are on the disk."""
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.EOPNOTSUPP):
                raise
        finally:
            os.close(descriptor)


def work_folder(location: str) -> str:
    """Where to keep temporary data for an output: beside it, since the temporary folder may be memory."""
    if is_uri(location):
        import tempfile

        return tempfile.gettempdir()
    return os.path.dirname(os.path.realpath(location))


class AtomicFile:
    """A hidden file beside the target, locked while its writer lives. So a later run can tell litter from work."""

    def __init__(self, location: str, sweep: bool = True) -> None:
        """Sweeping lists the folder, which one of thousands of files in it should not do."""
        self.location = location
        self._is_synced = False
        self._target = os.path.realpath(location)
        folder = work_folder(location)
        with writing_errors(location):
            if not is_uri(location) and os.path.exists(location) and not os.path.isfile(location):
                raise OutputError(f"cannot write {printable(location)}: it is not a regular file")
            if sweep:
                sweep_partial_files(folder)
            while True:
                self._partial = os.path.join(folder, f".fastsparse-{os.urandom(8).hex()}.partial")
                unfinished.add(self._partial)
                self.file = open(self._partial, "x+b", buffering=0)
                with suppress(OSError):  # some network file systems have no locks, and then no sweep either
                    fcntl.flock(self.file, fcntl.LOCK_EX)
                if os.path.exists(self._partial):  # or another run swept it before it was locked
                    break
                self.file.close()
            with suppress(OSError):
                os.fchmod(self.file.fileno(), stat.S_IMODE(os.stat(self._target).st_mode))

    def sync_if_replacing(self) -> None:
        """Or a power cut could lose both files. A first output has nothing to lose, and need not wait."""
        if not self._is_synced and not is_uri(self.location) and os.path.exists(self._target):
            with writing_errors(self.location):
                os.fsync(self.file.fileno())
            self._is_synced = True

    def commit(self) -> None:
        self.sync_if_replacing()
        with writing_errors(self.location):
            if is_uri(self.location):
                self._upload()
            else:
                os.replace(self._partial, self._target)

    def _upload(self) -> None:
        system, path = filesystem(self.location)
        if system.async_impl:  # the object stores, where an upload appears whole or not at all
            system.put_file(self._partial, path)
            return
        hidden = posixpath.join(posixpath.dirname(path), os.path.basename(self._partial))
        try:
            system.put_file(self._partial, hidden)
            system.mv(hidden, path)
        except BaseException:
            with suppress(Exception):
                system.rm_file(hidden)
            raise

    def __enter__(self) -> "AtomicFile":
        return self

    def __exit__(self, *exception: object) -> None:
        with suppress(OSError):
            os.unlink(self._partial)
        unfinished.discard(self._partial)
        self.file.close()


def sweep_partial_files(folder: str) -> None:
    """Removes what a killed run left."""
    for name in filter(_PARTIAL.fullmatch, os.listdir(folder) if os.access(folder, os.R_OK) else []):
        with suppress(OSError), open(os.path.join(folder, name), "rb") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            os.unlink(file.name)
