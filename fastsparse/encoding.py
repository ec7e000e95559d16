"""The fitted, frozen mapping from cells to columns."""

import os
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from .columns.names import Names
from .core.lazy import lazy
from .engine.model_files import model_members, read_model, stored_encoding, write_encoding
from .engine.serving import Server, Wanted
from .errors import Advice, FastsparseError, quoted
from .files.locations import absolute, inside, location_of
from .files.outputs import ENCODING, Outputs
from .kernels.layout import AS_NUMBER
from .model.codes import Coder, Entries
from .model.feature_names import plain_name, without_repeats
from .model.model import Model
from .model.records import Record
from .model.state import State
from .model.stored import restored_model
from .read.sources import Data
from .spec import Spec
from .spec.kinds import KINDS
from .spec.sections import Words
from .store.shards import files_of, is_folder, read_manifest

MAX_NAMES = 1 << 26


class FeatureRange(NamedTuple):
    """The columns of the matrix from `start` up to `stop`."""

    name: str
    kind: str
    start: int
    stop: int


class Encoding:
    """What training learnt. It never changes, so any number of threads may use it."""

    def __init__(self, model: Model, files: Sequence[str] = ()) -> None:
        self.files = files  # that it was read from, which a build with it must not replace
        self.model = model.supplying(frozenset())
        self._server = Server(self.model)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Encoding":
        """From a file that `save` wrote, a built .npz, or a folder of shards."""
        from .store.archive import Archive

        location = location_of(path)
        file = inside(location, read_manifest(location)["encoding"]) if is_folder(location) else location
        return cls(read_model(Archive(file)), [absolute(each) for each in files_of(location)])

    def save(self, path: str | os.PathLike[str]) -> None:
        with Outputs([]) as outputs:
            write_encoding(model_members(self.model), outputs.file(path, ENCODING))
            outputs.commit()

    def __reduce__(self) -> tuple:
        return _restored, tuple(stored_encoding(self.model))

    def __repr__(self) -> str:
        return f"<fastsparse.Encoding: {len(self.model.features):,} features in {self.width:,} columns>"

    @property
    def spec(self) -> Spec:
        return self.model.spec

    @property
    def width(self) -> int:
        return self.model.width

    @lazy
    def features(self) -> list[FeatureRange]:
        """Each feature's columns, in order. A feature that grew has a further range for each time."""
        layout = self.model.layout
        owners = map(self.model.features.__getitem__, layout.owners.tolist())
        bounds = pairwise(layout.bounds.tolist())
        return [FeatureRange(feature.name, feature.kind, *own) for feature, own in zip(owners, bounds, strict=True)]

    @lazy
    def classes(self) -> np.ndarray | None:
        """The label's sorted values. None without a label, or with a continuous one."""
        return self.model.label.classes() if self.model.label else None

    @lazy
    def feature_names(self) -> list[str]:
        """`column=value` for each column. A name that would occur again gets a number after it."""
        if self.width > MAX_NAMES:
            raise FastsparseError(
                f"{self.width:,} names are too many to list", Advice("ask `describe` for those you need")
            )
        layout = self.model.layout
        names: list[str] = []
        for owner, first, size in zip(layout.owners, layout.firsts, np.diff(layout.bounds), strict=True):
            feature = self.model.features[owner]
            names += (f"{feature.name}={value}" for value in feature.column_names(np.arange(first, first + size)))
        return without_repeats(names, "{} ({})")

    @lazy
    def plain_feature_names(self) -> list[str]:
        """`feature_names` without the characters that XGBoost or LightGBM would refuse or change."""
        return without_repeats(list(map(plain_name, self.feature_names)), "{}_{}")

    def describe(self, columns: Sequence[int] | np.ndarray) -> list[tuple[str, str]]:
        """The feature and the value that each of these columns stands for."""
        described = []
        for column in map(int, columns):
            if not 0 <= column < self.width:
                raise FastsparseError(f"there is no column {column} among {self.width:,}")
            owners, own_columns = self.model.layout.locate(np.array([column]))
            feature = self.model.features[owners[0]]
            described.append((feature.name, feature.column_names(own_columns)[0]))
        return described

    def categories(self, name: str) -> list[str]:
        """What each of a feature's columns stands for, in order. So the code c stands for `categories[c - 1]`."""
        names = list(self.coder.sizes)
        own = names[Names(names, "the categorical features", is_text=False).position(name)]
        named = zip(self.model.features, self.coder.names, strict=True)
        feature = next(feature for feature, each in named if each == own and feature.code_form != AS_NUMBER)
        if "hash_width" in KINDS[feature.kind].options:
            raise FastsparseError(f"{quoted(name)} is hashed, so it has no categories")
        return feature.column_names(np.arange(feature.width))

    @lazy
    def coder(self) -> Coder:
        return Coder(self.model)

    def transform(
        self, data: Data, *, shared: Record | None = None, codes: bool = False, return_unknown: bool = False
    ) -> Any:
        """The CSR rows that training would give for records (dicts), a table or files. Labels are not looked at.

        In a dict, single values hold for each row of the lists beside them. So does every value of `shared`.
        With `codes` it returns Codes. With `return_unknown` it also returns, for each feature that met values which
        training did not see, those values and the rows that have each.
        """
        served = self._server.serve(data, shared, Wanted(codes, return_unknown))
        rows = X = served.matrix
        if codes:
            indptr = X.indptr.astype(np.int64)
            rows = self.coder.codes([Entries(indptr[:-1], indptr[1:], X.indices, X.data, served.unseen_gaps)])
        return (rows, served.unknown) if return_unknown else rows


def _restored(words: Words, state: State, version: int = 1) -> Encoding:
    """Pickles name this function, and those of format version 1 give no version."""
    return Encoding(restored_model(words, state, version))
