"""Files that appear under their name only when complete."""

import os
import posixpath
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ..errors import Advice, FastsparseError, OutputError, printable, without_secrets
from ..system import system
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
        folder = _stand_in_for(location) if is_uri(location) else location
        if not os.path.isdir(folder):
            with suppress(FileExistsError):
                os.mkdir(folder)
        try:
            unlock = system.lock_folder(folder)
        except BlockingIOError:
            cause = "another build is writing to it"
            advice = Advice("wait for that, or choose another folder")
            raise OutputError(f"cannot write {printable(location)}: {cause}", advice) from None
    try:
        yield
    finally:
        unlock()


def _stand_in_for(uri: str) -> str:
    """An object store has no locks, so an empty local folder stands in, for this user's builds on this machine."""
    import hashlib
    import tempfile

    owner_and_uri = os.path.expanduser("~") + without_secrets(uri).rstrip("/")
    name = hashlib.sha256(owner_and_uri.encode(errors="replace")).hexdigest()[:32]
    return os.path.join(tempfile.gettempdir(), f".fastsparse-{name}.lock")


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
                self.file = system.create_locked(self._partial)
                if os.path.exists(self._partial):  # or another run swept it before it was locked
                    break
                self.file.close()
            with suppress(OSError):
                system.copy_permissions(self._target, self._partial)

    def sync_if_replacing(self) -> None:
        """Or a power cut could lose both files. A first output has nothing to lose, and need not wait."""
        if not self._is_synced and not is_uri(self.location) and os.path.exists(self._target):
            with writing_errors(self.location):
                system.sync_open(self.file.fileno())
            self._is_synced = True

    def commit(self) -> None:
        self.sync_if_replacing()
        with writing_errors(self.location):
            if is_uri(self.location):
                self._upload()
            else:
                system.replace(self._partial, self._target)

    def _upload(self) -> None:
        remote, path = filesystem(self.location)
        if remote.async_impl:  # the object stores, where an upload appears whole or not at all
            remote.put_file(self._partial, path)
            return
        hidden = posixpath.join(posixpath.dirname(path), os.path.basename(self._partial))
        try:
            remote.put_file(self._partial, hidden)
            remote.mv(hidden, path)
        except BaseException:
            with suppress(Exception):
                remote.rm_file(hidden)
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
    with suppress(PermissionError):  # a folder may be writable, yet not readable
        for name in filter(_PARTIAL.fullmatch, os.listdir(folder)):
            system.remove_unless_locked(os.path.join(folder, name))
