"""Tells whether a file is still the same."""

import os
import re
import stat
from collections.abc import Hashable, Iterable
from typing import NamedTuple

from ..errors import Advice, InputError, without_secrets
from ..system import system
from .locations import FileReference, filesystem, is_uri, reading_errors

_ACCESS_TIME = re.compile(r"^a?time$|access", re.IGNORECASE)  # in a driver's `info`; reading changes it


class Identity(NamedTuple):
    size: int
    location: str
    modified: int | list[tuple[str, Hashable]]  # changes whenever the content does
    touched: int = 0  # also when a program sets the file's time back


def identity(location: str) -> Identity | None:
    """None for what is not a file, such as a pipe."""
    with reading_errors(location):
        if is_uri(location):
            remote, path = filesystem(location)
            about = remote.info(path)
            lasting = sorted(item for item in about.items() if not _ACCESS_TIME.search(item[0]))
            return None if about["size"] is None else Identity(about["size"], without_secrets(location), lasting)
        if location == "-" or not os.path.isfile(location):
            return None
        about = os.stat(location)
        return Identity(about.st_size, os.path.realpath(location), about.st_mtime_ns, system.touched(location))


class Watch:
    """Notices a file that changes while it is read. Make it before opening any."""

    def __init__(self, files: Iterable[tuple[str, FileReference]]) -> None:
        """Each file comes with its name for a message."""
        self._before = [(name, file, _state_of(file)) for name, file in files]

    def refuse_changes(self) -> None:
        for name, file, before in self._before:
            if before is not None and _state_of(file) != before:
                raise changed_error(name)


def changed_error(name: str) -> InputError:
    return InputError("it changed while it was being read", name, advice=Advice("run the build again"))


def _state_of(file: FileReference) -> Identity | None:
    """None for what is not a file."""
    if isinstance(file, str):
        return identity(file)
    try:
        about = os.fstat(file)
    except OSError:
        return None
    return Identity(about.st_size, "", about.st_mtime_ns) if stat.S_ISREG(about.st_mode) else None
