"""Consecutive rows of a matrix, in memory or in one file. What comes from a file is checked before it is handed on."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ..core import csr
from ..core.parallel import default_threads, parallel_map
from ..errors import Advice, InputError
from .archive import Archive
from .format import BYTES, GAPS, OFFSETS, WEIGHTS

CSR = ("data", "indices", "indptr")
_STEP = 1 << 22


class Part:
    """Arrays in memory: those of CSR, and others with an element for each row."""

    def __init__(self, arrays: Mapping[str, np.ndarray], shape: tuple[int, int]) -> None:
        self._arrays = dict(arrays)
        self.shape = shape

    @property
    def entries(self) -> int:
        return len(self._arrays["indices"])

    def has(self, name: str) -> bool:
        return name in self._arrays

    def dtype(self, name: str) -> np.dtype:
        return self._arrays[name].dtype

    def size(self, name: str) -> int:
        return len(self._arrays[name])

    def array(self, name: str) -> np.ndarray:
        return self._arrays[name]

    def slice(self, name: str, start: int, stop: int, out: np.ndarray | None = None) -> np.ndarray:
        """Some elements, not to be changed. They may or may not come in `out`."""
        return self._arrays[name][start:stop]

    def with_arrays(self, more: Mapping[str, np.ndarray]) -> "Part":
        """For a part in memory."""
        return Part({**self._arrays, **more}, self.shape)

    def matrix(self) -> csr.Matrix:
        return csr.csr_matrix(self.array("data"), self.array("indices"), self.array("indptr"), self.shape)

    def private_matrix(self) -> csr.Matrix:
        """The matrix with its indices checked and its arrays writable, for code that takes both for granted."""
        return self.matrix()


class StoredPart(Part):
    """`archive` gives the open file, which `check_layout` has passed. A shard's is closed when it is not in use."""

    def __init__(
        self, archive: Callable[[], Archive], shape: tuple[int, int], entries: int | None, mapped: bool
    ) -> None:
        super().__init__({}, shape)
        self.archive = archive
        self._entries = entries
        self._mapped = mapped

    @property
    def entries(self) -> int:
        if self._entries is None:
            self._count_entries(self.archive().member("indptr").part(self.shape[0], self.shape[0] + 1))
        return self._entries or 0

    def _count_entries(self, indptr: np.ndarray) -> None:
        """For another program's file: scipy allows spare room after the last row."""
        self._entries = min(max(int(indptr[-1]), 0), self.archive().member("indices").shape[0])

    def has(self, name: str) -> bool:
        archive = self.archive()
        # Somebody else's file may mean anything by that name.
        return name in archive and ("format_version" in archive or _is_vector(archive, name, "biuf", self.shape[0]))

    def dtype(self, name: str) -> np.dtype:
        return self.archive().member(name).dtype

    def size(self, name: str) -> int:
        return self.archive().member(name).shape[0]

    def array(self, name: str) -> np.ndarray:
        if name in self._arrays:
            return self._arrays[name]
        member = self.archive().member(name)
        array = self._trimmed(name, member.mapped() if self._mapped else member.whole())
        if not self._mapped:
            self._arrays[name] = self._checked(name, array)
        elif name == "indptr":
            self._checked(name, array[:1])
            self._checked(name, array[-1:], self.shape[0])
        return array

    def slice(self, name: str, start: int, stop: int, out: np.ndarray | None = None) -> np.ndarray:
        if name in self._arrays:
            return super().slice(name, start, stop)
        return self._checked(name, self.archive().member(name).part(start, stop, out), start)

    def matrix(self) -> csr.Matrix:
        indptr = self.array("indptr")
        # Members without a table of spans inflate on one thread each.
        threads = default_threads() if self.entries > _STEP and not self._mapped else 1
        data, indices = parallel_map(self.array, ["data", "indices"], threads)
        return self._matrix_of(data, indices, indptr)

    def private_matrix(self) -> csr.Matrix:
        if not self._mapped:
            return self.matrix()
        arrays = (self._trimmed(name, self.archive().member(name).mapped(writable=True)) for name in CSR)
        return self._matrix_of(*map(self._checked, CSR, arrays))

    def _matrix_of(self, data: np.ndarray, indices: np.ndarray, indptr: np.ndarray) -> csr.Matrix:
        index = csr.index_dtype(self.entries, *self.shape)
        if self._mapped and indices.dtype == indptr.dtype == np.int64:
            index = indices.dtype
        return csr.csr_matrix(data, indices.astype(index, copy=False), indptr.astype(index, copy=False), self.shape)

    def _trimmed(self, name: str, array: np.ndarray) -> np.ndarray:
        if name == "indptr" and self._entries is None:
            self._count_entries(array)
        return array[: self.entries] if name in ("data", "indices") else array

    def _checked(self, name: str, values: np.ndarray, start: int = 0) -> np.ndarray:
        if name not in ("indices", "indptr") or not len(values):
            return values
        if name == "indices":
            # Read as unsigned, a negative index is a huge one.
            limit = min(self.shape[1], np.iinfo(values.dtype).max + 1)
            sound = int(values.view(f"u{values.itemsize}").max()) < limit
        else:
            sound = values[0] == 0 if start == 0 else values[0] >= 0
            sound &= values[-1] == self.entries if start + len(values) > self.shape[0] else values[-1] <= self.entries
            sound &= not np.any(values[1:] < values[:-1])
        if not sound:
            raise InputError(f"is damaged: {name}.npy has a number out of range or order", self.archive().location)
        return values


def _is_vector(archive: Archive, name: str, kinds: str, size: int | None = None) -> bool:
    member = archive.member(name)
    return member.dtype.kind in kinds and len(member.shape) == 1 and size in (None, member.shape[0])


def check_layout(archive: Archive, kept: Sequence[str]) -> tuple[tuple[int, int], int]:
    """The matrix's shape and the length of `indices`, once the headers of its arrays are seen to fit together."""
    if "format" not in archive:
        what = "an encoding without a matrix; it is for --like" if "spec" in archive else "no sparse matrix"
        raise InputError(f"holds {what}", archive.location)
    with archive.errors():
        layout = archive.read("format").item()
        layout = layout.decode() if isinstance(layout, bytes) else str(layout)
        if layout != "csr":
            advice = Advice("save it with scipy.sparse.save_npz(path, matrix.tocsr())")
            raise InputError(f"holds a matrix in the {layout[:20]!r} format, not CSR", archive.location, advice=advice)
        shape = archive.read("shape")
        if (
            shape.dtype.kind not in "iu"
            or shape.shape not in ((1,), (2,))
            or not 0 <= shape.min() <= shape.max() < 2**63
        ):
            raise ValueError("its shape is not a matrix's")
        rows, width = [1, *shape.tolist()][-2:]  # scipy also has CSR vectors
        entries = (archive.member("indices").shape or (-1,))[0]
        expected: dict[str, tuple[str, int | None]]
        expected = {"indices": ("iu", entries), "indptr": ("iu", rows + 1), "data": ("biufc", entries)}
        if "format_version" in archive:
            expected |= {name: (kinds, rows) for name, kinds in [("y", "if"), (WEIGHTS, "f")] if name in archive}
            expected |= {name: ("b", rows) for name in archive if name.startswith(GAPS)}
        for member in kept:
            uneven = {member + BYTES: ("u", None), member + OFFSETS: ("i", rows + 1)}
            expected |= uneven if member + BYTES in archive else {member: ("ifU", rows)}
        for name, (kinds, size) in expected.items():
            if archive.member(name).dtype.hasobject:
                raise ValueError(f"{name}.npy holds pickled objects, which are never loaded")
            if not _is_vector(archive, name, kinds, size) or archive.member(name).dtype == np.float16:
                raise ValueError(f"{name}.npy has the wrong type or size")
    return (rows, width), entries


class RowRange(NamedTuple):
    """The rows of a part from `start` up to `stop`."""

    part: Part
    start: int
    stop: int


def common_type(parts: Iterable[Part], name: str) -> np.dtype:
    return np.dtype(bool) if name.startswith(GAPS) else np.result_type(*{part.dtype(name) for part in parts})


def stacked(ranges: Sequence[RowRange], beside: Sequence[str] = (), threads: int = 1, with_data: bool = True) -> Part:
    """The rows of these ranges in fresh arrays, with int32 indices if they fit. `beside` names per-row arrays."""
    pointers = parallel_map(lambda each: each.part.slice("indptr", each.start, each.stop + 1), ranges, threads)
    rows = list(accumulate((len(own) - 1 for own in pointers), initial=0))
    entries = list(accumulate((int(own[-1]) - int(own[0]) for own in pointers), initial=0))
    parts = {each.part for each in ranges}
    shape = rows[-1], ranges[0].part.shape[1]
    # Machines that wrote their own shards may each have needed another type.
    types = {name: common_type(parts, name) for name in ("data", *beside)}
    index = csr.index_dtype(entries[-1], *shape)
    by_entry = {"indices": index} | ({"data": types["data"]} if with_data else {})
    arrays = {name: np.empty(entries[-1], dtype) for name, dtype in by_entry.items()}
    arrays |= {"indptr": np.zeros(shape[0] + 1, index)} | {name: np.empty(shape[0], types[name]) for name in beside}

    def fill(number: int) -> None:
        part, start, _ = ranges[number]
        own = pointers[number]
        first_row, end_row = rows[number : number + 2]
        first_entry, end_entry = entries[number : number + 2]
        indptr = arrays["indptr"][first_row + 1 : end_row + 1]
        np.subtract(own[1:], own[0], out=indptr, casting="unsafe")
        indptr += first_entry
        for name in by_entry:
            _copy(part, name, int(own[0]), arrays[name][first_entry:end_entry])
        for name in beside:
            _copy(part, name, start, arrays[name][first_row:end_row])

    parallel_map(fill, range(len(ranges)), threads)
    return Part(arrays, shape)


def _copy(part: Part, name: str, start: int, target: np.ndarray) -> None:
    if name.startswith(GAPS) and not part.has(name):
        target[:] = False
        return
    for at in range(0, len(target), _STEP):
        out = target[at : at + _STEP]
        values = part.slice(name, start + at, start + at + len(out), out)
        if values is not out:
            out[:] = values
