"""Files that appear under their name only when complete."""

import errno
import fcntl
import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

from ..errors import FastsparseError, OutputError, SpecError, printable
from ..locations import filesystem, is_uri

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
        cause = printable(getattr(error, "strerror", None) or str(error))
        raise OutputError(f"cannot write {printable(location)}: {cause}") from None


def refuse_overwriting(output: str, inputs: Iterable[Any]) -> None:
    exists = os.path.exists(output)
    for source in inputs:
        if not isinstance(source, str):
            continue
        with suppress(OSError):
            same = source == output or (
                exists and os.path.samestat(os.stat(0 if source == "-" else source), os.stat(output))
            )
            if same or os.path.realpath(source) == os.path.realpath(output):
                raise SpecError(
                    f"the output {printable(output)} is also an input, or another output; choose another name"
                )


def refuse_replacing_other_kind(output: str) -> None:
    """`-o train.csv` is a slip, and would cost that file."""
    if not output.lower().endswith(".npz") and os.path.isfile(output):
        with writing_errors(output), open(output, "rb") as file:
            start = file.read(128)
        if start and not (start.startswith(b"PK") and b".npy" in start):
            raise SpecError(f"{printable(output)} exists and is not an .npz file; remove it or choose another name")


def work_folder(location: str) -> str:
    """Where to keep temporary data for an output: beside it, since the temporary folder may be memory."""
    if is_uri(location):
        import tempfile

        return tempfile.gettempdir()
    return os.path.dirname(os.path.realpath(location))


def reserve(file: IO[bytes], size: int) -> None:
    """Gives a file its size. Where the disk space can be claimed too, a full disk shows early and writing is faster."""
    os.ftruncate(file.fileno(), size)
    try:
        if hasattr(os, "posix_fallocate"):
            os.posix_fallocate(file.fileno(), 0, size)
    except OSError as error:
        if error.errno not in (errno.EOPNOTSUPP, errno.EINVAL):
            raise


class AtomicFile:
    """A hidden file beside the target, locked while its writer lives. So a later run can tell litter from work."""

    def __init__(self, location: str, sweep: bool = True) -> None:
        """Sweeping lists the folder, which one of thousands of files in it should not do."""
        self.location = location
        self._target, folder = os.path.realpath(location), work_folder(location)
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

    def commit(self) -> None:
        with writing_errors(self.location):
            if is_uri(self.location):
                system, path = filesystem(self.location)
                system.put_file(self._partial, path)
            else:
                os.replace(self._partial, self._target)

    def __enter__(self) -> "AtomicFile":
        return self

    def __exit__(self, *exception: Any) -> None:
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
