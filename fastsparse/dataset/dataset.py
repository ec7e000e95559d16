"""A matrix with its labels, weights, kept columns and encoding."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..core.cells import first
from ..core.csr import Matrix
from ..core.lazy import lazy
from ..core.parallel import default_threads
from ..encoding import Encoding
from ..engine.model_files import model_members, read_model
from ..errors import Advice, FastsparseError, InputError
from ..files.changes import Identity, identity
from ..files.locations import absolute, location_of
from ..files.outputs import MATRIX, Outputs
from ..model.codes import Codes
from ..store.format import GAPS, WEIGHTS, About
from ..store.npz_sink import WholeMembers
from ..store.opening import StoredMatrix, open_stored
from ..store.parts import CSR, Part, RowRange, stacked
from ..store.texts import joined_kept, kept_rows
from .batches import WorkerRows
from .codes import MatrixCoder
from .feeding import Feeder, checked_number
from .row_arrays import RowArrays
from .saving import write_dataset
from .slicing import RowChoice, about_some_rows, chosen_rows
from .tensors import imported_torch, to_torch

if TYPE_CHECKING:
    import torch

    from .torch_batches import TorchBatches

READ_AT_ONCE = 1 << 22  # rows and entries


class Dataset:
    """What `build` and `load` return. `parts` are its consecutive rows: one part, or one for each shard."""

    def __init__(
        self,
        parts: Sequence[Part],
        about: About,
        encoding: Callable[[], Encoding | None],
        files: Sequence[str] = (),
        origin: "Origin | None" = None,
        summarise: Callable[[], str] = str,
    ) -> None:
        self.parts = parts
        self.about = about
        self._encoding = encoding
        self.files = files
        self.shape = sum(part.shape[0] for part in parts), parts[0].shape[1]
        self._summarise = summarise
        self._origin = origin

    def __reduce__(self) -> tuple:
        """A matrix that is in memory goes whole. One that is mapped or still unread goes as the name of its file."""
        if self._origin and (self._origin.mmap or "X" not in self.__dict__):
            return _reopened, (self._origin, self.summary)
        return self._pickled_whole()

    def _pickled_whole(self) -> tuple:
        arrays = {name: getattr(self.X, name) for name in CSR}
        arrays |= {name: self._stacked(name) for name in self._row_arrays.numbers}
        arrays |= self._kept_by_member()
        return _rebuilt, (arrays, self.X.shape, dict(self.about), self.encoding, self.files, self.summary)

    @property
    def summary(self) -> str:
        """After a build, what the command would have printed."""
        return self._summarise()

    @property
    def entries(self) -> int:
        """The number of stored values, known without reading them."""
        return sum(part.entries for part in self.parts)

    @property
    def has_label(self) -> bool:
        return self.parts[0].has("y")

    @property
    def has_weights(self) -> bool:
        return WEIGHTS in self._row_arrays.numbers

    @lazy
    def _row_arrays(self) -> RowArrays:
        return RowArrays.all_of(self.parts[0], self.about, self.source)

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<fastsparse.Dataset: {self.shape[0]:,} x {self.shape[1]:,}>"

    __iter__ = None  # or Python would try `self[0]`, `self[1]` and so on

    def __getitem__(self, rows: RowChoice) -> "Dataset":
        """Those rows, in memory, for a slice, row numbers, or a boolean for each row. It reads little else."""
        part = chosen_rows(self.parts, rows, self._row_arrays)
        encoding = self.encoding  # now, or the slice would keep this whole matrix in memory
        return Dataset([part], about_some_rows(self.about), lambda: encoding, self.files)

    def save(self, path: str | os.PathLike[str], compress: bool = False) -> None:
        """Writes one .npz file, as `build` does. The matrix streams there, and need not fit in memory."""
        kept = self._kept_by_member()
        with Outputs(self.files) as outputs:
            write_dataset(outputs.file(path, MATRIX), self.parts, self.about, kept, self._encoding_members(), compress)
            outputs.commit()

    def _encoding_members(self) -> WholeMembers:
        return model_members(self.encoding.model) if self.encoding else {}

    def _kept_by_member(self) -> dict[str, np.ndarray]:
        return {member: self.kept[name] for name, member in self.about.get("kept", {}).items()}

    @property
    def source(self) -> str | None:
        return self.files[0] if self.files else None

    def _stacked(self, name: str) -> np.ndarray:
        if len(self.parts) == 1 and self.parts[0].has(name):
            return self.parts[0].array(name)
        if name.startswith(GAPS):
            return np.concatenate(
                [own.array(name) if own.has(name) else np.zeros(own.shape[0], bool) for own in self.parts]
            )
        return joined_kept([kept_rows(part, name, 0, part.shape[0], self.source) for part in self.parts])

    def _read_row_arrays(self) -> None:
        _ = self.y, self.weights, self.kept, *map(self._stacked, self._row_arrays.numbers)

    @lazy
    def X(self) -> Matrix:
        """The matrix, as a `scipy.sparse.csr_matrix`."""
        if len(self.parts) == 1:
            if self._origin and not self._origin.mmap:
                self._read_row_arrays()  # now, since `save_npz(path, data.X)` overwrites the file in place
            return self.parts[0].matrix()
        return stacked([RowRange(part, 0, part.shape[0]) for part in self.parts], threads=default_threads()).matrix()

    @lazy
    def y(self) -> np.ndarray | None:
        """Numeric labels as they are, text labels as positions in `classes`. None without a label."""
        return self._stacked("y") if self.has_label else None

    @lazy
    def weights(self) -> np.ndarray | None:
        """Those of `weight` and `sample_negatives`, or None."""
        return self._stacked(WEIGHTS) if self.has_weights else None

    @property
    def groups(self) -> np.ndarray | None:
        """The kept column that `group` named, or None."""
        return self.kept[self.about["group"]] if "group" in self.about else None

    @lazy
    def kept(self) -> dict[str, np.ndarray]:
        return {name: self._stacked(member) for name, member in self.about.get("kept", {}).items()}

    @lazy
    def encoding(self) -> Encoding | None:
        """None for a file that fastsparse did not write."""
        return self._encoding()

    @property
    def classes(self) -> np.ndarray | None:
        return self.encoding.classes if self.encoding else None

    @property
    def feature_names(self) -> list[str] | None:
        return self.encoding.feature_names if self.encoding else None

    @property
    def plain_feature_names(self) -> list[str] | None:
        return self.encoding.plain_feature_names if self.encoding else None

    @lazy
    def y_one_hot(self) -> np.ndarray:
        """A dense row for each label, with a 1 at its class."""
        if self.y is None:
            raise FastsparseError("there is no label to make one-hot")
        classes = self.classes
        numbers = self.y
        if classes is None:
            raise FastsparseError("the label has no classes: it is continuous, or the file has no encoding")
        if classes.dtype != object:
            numbers = np.minimum(classes.searchsorted(self.y), len(classes) - 1)
            if (row := first(classes[numbers] != self.y)) is not None:
                raise FastsparseError(f"the label {self.y[row]} of row {row} is not among the training classes")
        else:
            check_class_numbers(numbers, len(classes), self.files)
        one_hot = np.zeros((len(numbers), len(classes)), np.float32)
        one_hot[np.arange(len(numbers)), numbers] = 1
        return one_hot

    def codes(self) -> Codes:
        """The rows as embedding tables and tree learners take them. `X` need not be in memory."""
        return MatrixCoder(self.encoding, self.about, self.source).of_parts(self.parts)

    def batches(
        self,
        size: int,
        shuffle: bool | None = None,
        seed: "int | np.random.Generator | None" = None,
        *,
        codes: bool = False,
        weights: bool = False,
        groups: bool = False,
        kept: bool | str | Sequence[str] = False,
        worker: int = 0,
        workers: int = 1,
    ) -> Iterator[tuple[Any, ...]]:
        """Yields `(X, y)` for `size` rows at a time, and then the rest, without reading the whole matrix.

        Giving a `seed` turns `shuffle` on. The same seed gives the same order; with none, each call has a new one.
        With `codes`, X is Codes. The `weights`, the `groups` and a dict of `kept` columns follow y if they are asked
        for. Among `workers`, each `worker` gets rows of its own, whatever their seeds.
        """
        feeder = Feeder(self, size, codes, weights, groups, kept)
        workers = checked_number("`workers`", workers, 1)
        rows = WorkerRows(self.parts, checked_number("`worker`", worker, 0, workers - 1), workers)
        is_shuffled = shuffle or (shuffle is None and seed is not None)
        return feeder.batches(rows, np.random.default_rng(seed) if is_shuffled else None)

    def torch_batches(
        self,
        size: int,
        shuffle: bool = False,
        *,
        codes: bool = False,
        kept: bool | str | Sequence[str] = False,
        rank: int | None = None,
        ranks: int | None = None,
    ) -> "TorchBatches":
        """A dataset of dicts of tensors, for `DataLoader(..., batch_size=None)`. It gives each row once an epoch.

        The rank and the number of ranks are those of `torch.distributed` unless they are given.
        """
        imported_torch("torch_batches")
        from .torch_batches import TorchBatches

        return TorchBatches(self, size, shuffle, codes, kept, rank, ranks)

    def to_torch(self, layout: str = "csr", dtype: "torch.dtype | None" = None) -> "torch.Tensor":
        """The matrix as a sparse tensor. "csr" shares all its arrays with `X`, "coo" its values, "csc" nothing.

        A `dtype` other than the matrix's copies the values. A mapped file is shared, but never written to.
        """
        return to_torch(self.parts[0].private_matrix if len(self.parts) == 1 else lambda: self.X, layout, dtype)


class Origin(NamedTuple):
    """The file or folder that a Dataset was loaded from. `version` is that of the file, or of the manifest."""

    location: str
    mmap: bool
    version: Identity | None


def _version_of(file: str) -> Identity | None:
    """What stays the same when another machine mounts the file elsewhere."""
    found = identity(file)
    return found and Identity(found.size, "", found.modified)


def _reopened(origin: Origin, summary: str) -> Dataset:
    dataset = open_dataset(origin.location, origin.mmap, None, partial(str, summary))
    if dataset._origin != origin:
        raise InputError("has changed since this Dataset was pickled", origin.location, advice=Advice("load it again"))
    return dataset


def _rebuilt(
    arrays: Mapping[str, np.ndarray],
    shape: tuple[int, int],
    about: About,
    encoding: Encoding | None,
    files: Sequence[str],
    summary: str,
) -> Dataset:
    return Dataset([Part(arrays, shape)], about, lambda: encoding, files, None, partial(str, summary))


def check_class_numbers(numbers: np.ndarray, classes: int, files: Sequence[str]) -> None:
    if numbers.dtype.kind != "i" or numbers.min(initial=0) < 0 or numbers.max(initial=0) >= classes:
        raise InputError("is damaged: y holds something other than the numbers of its classes", files[0])


def load(path: str | os.PathLike[str], mmap: bool = False) -> Dataset:
    """Opens a built .npz, a folder of shards, or any CSR .npz of scipy's.

    A small matrix is read at once. A large one is read when `X` or `y` is first used, so `batches` can stream one
    that is larger than memory. Either way it is verified as it is read, and damage raises an InputError.

    With `mmap`, `X`, `y` and `kept` of a single file are read-only views of it, which are not verified.
    """
    return open_dataset(location_of(path), mmap, None, str)


def open_dataset(location: str, mmap: bool, encoding: Encoding | None, summarise: Callable[[], str]) -> Dataset:
    """`encoding` is the one in the file, if the caller has it already."""
    stored = open_stored(location, mmap)
    origin = Origin(absolute(location), mmap, _version_of(stored.files[0]))
    if stored.about.get("interactions") and stored.encoding:
        from ..engine.pairs.catalogue import read_catalogue
        from .interactions import Interactions

        catalogue = partial(read_catalogue, stored.encoding)
        dataset: Dataset = Interactions(stored.parts, stored.about, catalogue, stored.files, origin, summarise)
    else:
        dataset = Dataset(
            stored.parts, stored.about, lambda: encoding or _read_encoding(stored), stored.files, origin, summarise
        )
    if not mmap and len(dataset) <= READ_AT_ONCE and dataset.entries + len(dataset) <= READ_AT_ONCE:
        _ = dataset.X
        dataset._read_row_arrays()
    return dataset


def _read_encoding(stored: StoredMatrix) -> Encoding | None:
    if stored.encoding is None:
        return None
    model = read_model(stored.encoding)
    counts = len(stored.about.get("unknown", ())), len(stored.about.get("unmatched", ()))
    if model.width != stored.parts[0].shape[1] or counts != (len(model.features), len(model.spec.join)):
        raise InputError("is damaged: its encoding does not fit the matrix", stored.encoding.location)
    return Encoding(model, [absolute(file) for file in stored.files])
