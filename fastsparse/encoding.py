"""The fitted, frozen mapping from cells to columns."""

import os
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from functools import partial
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from .core import csr
from .core.parallel import lazy
from .errors import FastsparseError, InputError
from .job import Job
from .locations import location_of
from .model import Model
from .names import Names
from .pipeline import Progress
from .read.objects import is_columns, mixes_lists_and_text
from .records import RecordReader
from .run import run, run_here
from .spec import Spec
from .store.format import read_model
from .store.outputs import ENCODING, Outputs
from .store.shards import is_folder, read_manifest
from .store.versions import FORMAT_VERSION, upgraded
from .writing import write_encoding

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

    def __init__(self, model: Model) -> None:
        self.model = model.supplying(frozenset())
        self._readers: dict[frozenset[str], RecordReader] = {}
        self._readers_by_keys: dict[tuple, RecordReader] = {}

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Encoding":
        """From a file that `save` wrote, a built .npz, or a folder of shards."""
        from .store.archive import Archive

        location = location_of(path)
        if is_folder(location):
            location = os.path.join(location, read_manifest(location)["encoding"])
        return cls(read_model(Archive(location)))

    def save(self, path: str | os.PathLike[str]) -> None:
        with Outputs([]) as outputs:
            write_encoding(self.model, outputs.file(path, ENCODING))
            outputs.commit()

    def __reduce__(self) -> tuple:
        return _restored, (self.model.stored_spec(), self.model.state(), FORMAT_VERSION)

    def __repr__(self) -> str:
        return f"<fastsparse.Encoding: {len(self.model.features):,} features in {self.width:,} columns>"

    @property
    def spec(self) -> Spec:
        return self.model.spec

    @property
    def width(self) -> int:
        return self.model.offsets[-1]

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
            raise FastsparseError(f"{self.width:,} names are too many to list; ask `describe` for those you need")
        names = [f"{each.name}={value}" for each in self.model.features for value in each.values(np.arange(each.width))]
        taken, seen = set(names), set[str]()
        for at, name in enumerate(names if len(taken) < len(names) else []):
            if name in seen:
                names[at] = next(new for number in count(2) if (new := f"{name} ({number})") not in taken)
                taken.add(names[at])
            seen.add(name)
        return names

    def describe(self, columns: Sequence[int] | np.ndarray) -> list[tuple[str, str]]:
        """The feature and the value that each of these columns stands for."""
        described = []
        for column in map(int, columns):
            if not 0 <= column < self.width:
                raise FastsparseError(f"there is no column {column} among {self.width:,}")
            at = bisect_right(self.model.offsets, column) - 1
            feature = self.model.features[at]
            described.append((feature.name, feature.values(np.array([column - self.model.offsets[at]]))[0]))
        return described

    def transform(self, data: Any) -> Any:
        """The CSR rows that training would give for records (dicts), a table or files. Labels are not looked at."""
        model = self._features_only
        records = [data] if isinstance(data, Mapping) and self._is_record(data) else data
        if isinstance(records, list | tuple) and all(isinstance(record, Mapping) for record in records):
            readers = {self._reader_for(record) for record in records} if len(records) > _FEW_RECORDS else set()
            if len(readers) != 1:
                return self._transform_records(records)
            model, data = self._for_records, readers.pop().columns_of(records)
            if any(map(mixes_lists_and_text, data.values())):
                return self._transform_records(records)  # a table's column must be one or the other
        result = run(data, Spec(), model, Job(), Progress(), partial(run_here, allow_empty=True)).results[0]
        return result.matrix(self.width)

    def _is_record(self, data: Mapping) -> bool:
        """Rather than a dict of columns."""
        if not is_columns(data):
            return True
        if all(feature.kind == "multi_hot" for feature in self.model.features):
            if all(isinstance(value, list) and all(isinstance(item, str) for item in value) for value in data.values()):
                raise InputError("this dict could be one record or columns; pass a list of records, or a table")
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

    def _transform_records(self, records: Sequence[Mapping]) -> Any:
        indices: list[int] = []
        data: list[float] = []
        indptr = [0]
        for number, record in enumerate(records, 1):
            self._reader_for(record).append_row(record, number, indices, data)
            indptr.append(len(indices))
        index, shape = csr.index_dtype(self.width), (len(records), self.width)
        return csr.csr_matrix(
            np.array(data, self.model.dtype), np.array(indices, index), np.array(indptr, index), shape
        )


def _restored(words: dict[str, Any], state: dict[str, np.ndarray], version: int = 1) -> Encoding:
    """Pickles name this function, and those of format version 1 give no version."""
    return Encoding(Model.restored(*upgraded(words, state, version)))
