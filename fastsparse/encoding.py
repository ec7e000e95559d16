"""The fitted, frozen mapping from cells to columns."""

import os
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from .columns.names import Names
from .core import csr
from .core.lazy import lazy
from .core.nesting import splits_of
from .engine.build import BuildRequest
from .engine.driver import run_build
from .engine.local import LocalExecutor
from .engine.model_files import model_members, read_model, stored_encoding, write_encoding
from .engine.progress import Progress
from .errors import Advice, FastsparseError, InputError, Place
from .files.locations import absolute, inside, location_of
from .files.outputs import ENCODING, Outputs
from .model.feature_names import plain_name, without_repeats
from .model.model import Model
from .model.records import Record, RecordReader
from .model.state import State
from .model.stored import restored_model
from .read.sources import Data, list_sources
from .read.typed.objects import is_columns
from .spec import Spec
from .spec.build_options import BuildOptions
from .spec.sections import Words
from .store.shards import files_of, is_folder, read_manifest

MAX_NAMES = 1 << 26
_MOST_KEY_SETS = 1000
_FEW_RECORDS = 40  # up to here, one record at a time beats setting up a scan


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
        self._readers: dict[frozenset[str], RecordReader] = {}
        self._readers_by_keys: dict[tuple, RecordReader] = {}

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
        """Each feature's columns, in order: the fields of a factorisation machine."""
        bounds = zip(self.model.features, self.model.offsets, self.model.offsets[1:], strict=False)
        return [FeatureRange(feature.name, feature.kind, start, stop) for feature, start, stop in bounds]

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
        names = [
            f"{each.name}={value}" for each in self.model.features for value in each.column_names(np.arange(each.width))
        ]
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
            at = bisect_right(self.model.offsets, column) - 1
            feature = self.model.features[at]
            described.append((feature.name, feature.column_names(np.array([column - self.model.offsets[at]]))[0]))
        return described

    def transform(self, data: Data) -> csr.Matrix:
        """The CSR rows that training would give for records (dicts), a table or files. Labels are not looked at."""
        records = [data] if isinstance(data, Mapping) and self._is_record(data) else data
        if not isinstance(records, list | tuple) or not all(isinstance(record, Mapping) for record in records):
            return _scanned(data, self._features_only)
        if len(records) > _FEW_RECORDS and (table := self._as_table(records)):
            return _scanned(table, self._for_records)
        return self._one_by_one(records) if self._encodes_records or not records else self._as_single_rows(records)

    def _as_table(self, records: Sequence[Record]) -> Mapping[str, Sequence] | None:
        """None if the records differ too much to be the rows of one table."""
        readers = set(map(self._reader_for, records))
        return readers.pop().columns_of(records) if len(readers) == 1 else None

    @lazy
    def _encodes_records(self) -> bool:
        return all(feature.encodes_records() for feature in self.model.features)

    def _as_single_rows(self, records: Sequence[Record]) -> csr.Matrix:
        """Scans each record as a table of one row, which any kind of feature can take."""
        import scipy.sparse

        rows = []
        for number, record in enumerate(records, 1):
            table = self._reader_for(record).columns_of([record], number)
            try:
                rows.append(_scanned(table, self._for_records))
            except InputError as error:
                raise Place(None, number, "record").error(error.cause, error.advice) from None
        return scipy.sparse.vstack(rows, format="csr")

    def _is_record(self, data: Mapping) -> bool:
        """Rather than a dict of columns."""
        if not is_columns(data):
            return True
        roots = {key for name in self.model.inputs_of(self.model.features) for key, _ in splits_of(name)}
        if any(key in roots and isinstance(value, Mapping) for key, value in data.items()):
            return True
        if all(feature.kind == "multi_hot" for feature in self.model.features):
            if all(isinstance(value, list) and all(isinstance(item, str) for item in value) for value in data.values()):
                raise InputError(
                    "this dict could be one record or columns", advice=Advice("pass a list of records, or a table")
                )
        return False

    @lazy
    def _features_only(self) -> Model:
        label = [self.model.label.name] if self.model.label else []
        return self.model.under(self.spec.updated(ignore=[*label, *self.spec.keep]), self.model.side_tables)

    @lazy
    def _for_records(self) -> Model:
        """Records have names, and no positions."""
        return self.model.under(self._features_only.spec.updated(header=False), self.model.side_tables)

    def _reader_for(self, record: Mapping) -> RecordReader:
        """Records differ in which of the joined columns they have themselves."""
        keys = tuple(record) if self.model.side_tables else ()
        if (reader := self._readers_by_keys.get(keys)) is None:
            supplied = self.model.joined_among(Names(list(map(str, keys)), "the record", is_text=False))
            if supplied not in self._readers:
                self._readers[supplied] = RecordReader(self.model.supplying(supplied))
            reader = self._readers[supplied]
            if len(self._readers_by_keys) < _MOST_KEY_SETS:
                self._readers_by_keys[keys] = reader
        return reader

    def _one_by_one(self, records: Sequence[Record]) -> csr.Matrix:
        indices: list[int] = []
        data: list[float] = []
        indptr = [0]
        for number, record in enumerate(records, 1):
            self._reader_for(record).append_row(record, number, indices, data)
            indptr.append(len(indices))
        index = csr.index_dtype(self.width)
        shape = (len(records), self.width)
        return csr.csr_matrix(
            np.array(data, self.model.dtype), np.array(indices, index), np.array(indptr, index), shape
        )


def _scanned(data: Data, model: Model) -> csr.Matrix:
    request = BuildRequest(list_sources(data, model.spec.member), Spec(), model, BuildOptions(), allow_empty=True)
    return run_build(request, LocalExecutor, Progress()).first_matrix()


def _restored(words: Words, state: State, version: int = 1) -> Encoding:
    """Pickles name this function, and those of format version 1 give no version."""
    return Encoding(restored_model(words, state, version))
