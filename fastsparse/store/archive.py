"""An open .npz file."""

import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterator

import numpy as np

from ..files.locations import is_uri, open_raw, reading_errors
from .member import Member, OpenFile, local_header


class Archive:
    def __init__(self, location: str) -> None:
        self.location = location
        self._source = OpenFile(open_raw(location), location)
        if is_uri(location):
            with reading_errors(location), self._source.file as remote:
                copy = OpenFile(tempfile.TemporaryFile(), location)
                shutil.copyfileobj(remote, copy.file, 16 << 20)
                copy.file.flush()
            self._source = copy
        self.errors = self._source.errors
        self.size = os.fstat(self._source.file.fileno()).st_size
        self._members: dict[str, Member] = {}
        self._places: dict[str, tuple[zipfile.ZipInfo, int, bytes]] = {}
        with self.errors():
            for info in zipfile.ZipFile(self._source.file).infolist():
                start, extra = local_header(self._source, info)
                if start + info.compress_size > self.size:
                    raise ValueError(f"{info.filename} is cut short")
                self._places[info.filename.removesuffix(".npy")] = info, start, extra

    def __contains__(self, name: str) -> bool:
        return name in self._places

    def __iter__(self) -> Iterator[str]:
        return iter(self._places)

    def member(self, name: str) -> Member:
        if name not in self._members:
            with self.errors():
                if name not in self:
                    raise ValueError(f"it has no {name}.npy")
                self._members.setdefault(name, Member(self._source, *self._places[name]))
        return self._members[name]

    def verify(self) -> None:
        for name in self._places:
            self.member(name).verify()

    def read(self, name: str) -> np.ndarray:
        return self.member(name).whole()
