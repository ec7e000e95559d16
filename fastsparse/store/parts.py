"""Consecutive rows of a matrix, in memory or in one file."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from .archive import Archive
from .format import read_json


class Part:
    def __init__(self, arrays: Mapping[str, np.ndarray], shape: tuple[int, int]) -> None:
        self._arrays, self.shape = arrays, shape

    def has(self, name: str) -> bool:
        return name in self._arrays

    def array(self, name: str) -> np.ndarray:
        return self._arrays[name]

    def csr_arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """data, indices and indptr."""
        return self.array("data"), self.array("indices"), self.array("indptr")


class StoredPart(Part):
    """A shard, whose shape the manifest gives, is opened only while it is read: there may be thousands."""

    def __init__(self, location: str, mapped: bool, shape: tuple[int, int] | None = None) -> None:
        self.location, self.mapped = location, mapped
        self._archive = None if shape else Archive(location)
        self.about: dict[str, Any] = {}
        if self._archive is not None:
            self.about = read_json(self._archive, "about") if "about" in self._archive else {}
            shape = _shape_of(self._archive)
        assert shape is not None
        self.shape = shape

    def archive(self) -> Archive:
        archive = self._archive or Archive(self.location)
        with archive.errors():
            if self._archive is None and _shape_of(archive) != self.shape:
                raise ValueError("its shape is not the one in the manifest")
        return archive

    def has(self, name: str) -> bool:
        return name in self.archive()

    def array(self, name: str) -> np.ndarray:
        return self.archive().read(name, self.mapped)

    def csr_arrays(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        archive = self.archive()
        data, indices, indptr = (archive.read(name, self.mapped) for name in ("data", "indices", "indptr"))
        with archive.errors():
            if len(indptr) != self.shape[0] + 1 or indptr[0] != 0 or not indptr[-1] <= len(indices) == len(data):
                raise ValueError("its arrays do not fit together")
            if not self.mapped and (
                np.any(indptr[1:] < indptr[:-1])
                or indices.min(initial=0) < 0
                or indices.max(initial=-1) >= self.shape[1]
            ):
                raise ValueError("it has an index out of range")
        return data, indices, indptr


def _shape_of(archive: Archive) -> tuple[int, int]:
    with archive.errors():
        if "format" not in archive or archive.read("format").item() not in (b"csr", "csr"):
            raise ValueError("it holds no CSR matrix")
        rows, width = archive.read("shape").tolist()
        return rows, width
