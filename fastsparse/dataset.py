"""A matrix with its labels, kept columns and encoding."""

import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from .core import csr
from .core.cells import first
from .core.parallel import lazy
from .encoding import Encoding
from .errors import FastsparseError
from .store.archive import Archive
from .store.format import read_model
from .store.parts import Part, StoredPart
from .store.shards import is_folder, read_manifest


class Dataset:
    """What `build` and `load` return. `parts` are its consecutive rows: one part, or one for each shard."""

    def __init__(
        self, parts: Sequence[Part], about: Mapping[str, Any], encoding: Callable[[], Encoding | None]
    ) -> None:
        self.parts, self.about, self._encoding = parts, about, encoding
        self.shape = sum(part.shape[0] for part in parts), parts[0].shape[1]
        self.summarise: Callable[[], str] = str

    @property
    def summary(self) -> str:
        """After a build, what the command would have printed."""
        return self.summarise()

    def __len__(self) -> int:
        return self.shape[0]

    def __repr__(self) -> str:
        return f"<fastsparse.Dataset: {self.shape[0]:,} x {self.shape[1]:,}>"

    def _stacked(self, name: str) -> np.ndarray:
        arrays = [part.array(name) for part in self.parts]
        return arrays[0] if len(arrays) == 1 else np.concatenate(arrays)

    @lazy
    def X(self) -> Any:
        """The matrix, as a `scipy.sparse.csr_matrix`."""
        if len(self.parts) == 1:
            return csr.csr_matrix(*self.parts[0].csr_arrays(), self.shape)
        import scipy.sparse

        return scipy.sparse.vstack([csr.csr_matrix(*part.csr_arrays(), part.shape) for part in self.parts], "csr")

    @lazy
    def y(self) -> np.ndarray | None:
        """Numeric labels as they are, text labels as positions in `classes`. None without a label."""
        return self._stacked("y") if self.parts[0].has("y") else None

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

    @lazy
    def y_one_hot(self) -> np.ndarray:
        """A dense row for each label, with a 1 at its class."""
        if self.y is None:
            raise FastsparseError("there is no label to make one-hot")
        classes, numbers = self.classes, self.y
        if classes is None:
            raise FastsparseError("the label has no classes: it is continuous, or the file has no encoding")
        if classes.dtype != object:
            numbers = np.minimum(classes.searchsorted(self.y), len(classes) - 1)
            if (row := first(classes[numbers] != self.y)) is not None:
                raise FastsparseError(f"the label {self.y[row]} of row {row} is not among the training classes")
        one_hot = np.zeros((len(numbers), len(classes)), np.float32)
        one_hot[np.arange(len(numbers)), numbers] = 1
        return one_hot


def load(path: str | os.PathLike[str], mmap: bool = False) -> Dataset:
    """Opens a built .npz, a folder of shards, or any CSR .npz of scipy's.

    With `mmap`, arrays are read-only views of the file and nothing is read until it is used.
    """
    location = os.fsdecode(path)
    if is_folder(location):
        manifest = read_manifest(location)
        width, stored = manifest["shape"][1], Archive(os.path.join(location, manifest["encoding"]))
        parts = [
            StoredPart(os.path.join(location, part["file"]), mmap, (part["rows"], width)) for part in manifest["parts"]
        ]
        return Dataset(parts, manifest["about"], lambda: Encoding(read_model(stored)))
    part = StoredPart(location, mmap)
    archive = part.archive()
    dataset = Dataset([part], part.about, lambda: Encoding(read_model(archive)) if "spec" in archive else None)
    if not mmap:
        _ = dataset.X, dataset.y  # so that damage shows here
    return dataset
