"""The fitted, frozen mapping from cells to columns."""

import os
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from .core import csr
from .core.parallel import lazy
from .errors import CellError, FastsparseError, InputError, quoted
from .job import Job
from .model import Model
from .names import Names
from .pipeline import Progress
from .run import run, run_here
from .scan.columns import is_columns, kinds_in
from .spec import Spec
from .store.format import read_model
from .store.shards import is_folder, read_manifest
from .writing import save_encoding

MAX_NAMES = 1 << 26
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
        self.model = model

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> "Encoding":
        """From a file that `save` wrote, a built .npz, or a folder of shards."""
        from .store.archive import Archive

        location = os.fsdecode(path)
        if is_folder(location):
            location = os.path.join(location, read_manifest(location)["encoding"])
        return cls(read_model(Archive(location)))

    def save(self, path: str | os.PathLike[str]) -> None:
        save_encoding(self.model, os.fsdecode(path))

    def __reduce__(self) -> tuple:
        return _restored, (self.model.stored_spec(), self.model.state())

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
            if len(records) <= _FEW_RECORDS:
                return self._transform_records(records)
            chosen = [self._cells_of(record, number) for number, record in enumerate(records, 1)]
            model, data = self._for_records, dict(zip(self._inputs, zip(*chosen, strict=True), strict=True))
            if any(str in kinds and len(kinds) > 1 for kinds in map(kinds_in, data.values())):
                return self._transform_records(records)  # a column is text or typed, but these are each their own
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

    @lazy
    def _columns(self) -> dict[str, Any]:
        return self.model.columns(self.model.features)

    @lazy
    def _inputs(self) -> list[str]:
        return list(dict.fromkeys(column.input for column in self._columns.values()))

    @lazy
    def _steps(self) -> list[tuple[Any, int, list[tuple[Any, int]]]]:
        """For each feature: itself, its offset, and how to read each of its columns from a record's cells."""
        places = {name: at for at, name in enumerate(self._inputs)}
        readers = {name: (column.read_one, places[column.input]) for name, column in self._columns.items()}
        pairs = zip(self.model.features, self.model.offsets, strict=False)
        return [(feature, offset, [readers[name] for name in feature.columns]) for feature, offset in pairs]

    def _cells_of(self, record: Mapping, number: int) -> list[Any]:
        if type(record) is dict:  # a defaultdict would invent the missing ones
            with suppress(KeyError):
                return [record[name] for name in self._inputs]
        names, values = Names(list(map(str, record)), f"record {number}", is_text=False), list(record.values())
        return [values[position] for position in names.positions(self._inputs)]

    def _transform_records(self, records: Sequence[Mapping]) -> Any:
        indices, data, indptr, columns = [], [], [0], self._columns
        for number, record in enumerate(records, 1):
            cells = self._cells_of(record, number)
            for feature, offset, readers in self._steps:
                try:
                    entries = feature.encode_one([read(cells[at]) for read, at in readers], columns)
                except (CellError, UnicodeError) as error:
                    raise InputError(f"column {quoted(feature.name)}: {error}", None, number, "record") from None
                for column, value in entries:
                    indices.append(offset + column)
                    data.append(value)
            indptr.append(len(indices))
        index, shape = csr.index_dtype(self.width), (len(records), self.width)
        return csr.csr_matrix(
            np.array(data, self.model.dtype), np.array(indices, index), np.array(indptr, index), shape
        )


def _restored(words: dict[str, Any], state: dict[str, np.ndarray]) -> Encoding:
    return Encoding(Model.restored(words, state))
