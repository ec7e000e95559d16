"""`pyarrow.dataset` objects as sources: one for each file, so that threads and workers can share them."""

import copy
import os
import pickle
import zlib
from collections.abc import Iterator, Sequence
from typing import TypeAlias

import pyarrow as pa
import pyarrow.dataset as ds
from pyarrow import fs

from ..files.changes import Identity
from ..files.locations import FileReference, reading_errors
from .input import Input, ReadRequest, ReadTask
from .source import Source
from .typed.tables import TypedInput, without_index

_Scannable: TypeAlias = "ds.Dataset | ds.Fragment"
_NAME = "the dataset"


def sources_of_dataset(dataset: "ds.Dataset | ds.Scanner") -> list[Source]:
    with reading_errors(_NAME):
        if isinstance(dataset, ds.Scanner):
            return [Source(dataset.to_reader())]
        if not isinstance(dataset, ds.FileSystemDataset):
            return [DatasetSource(dataset, dataset.schema, None, [])]
        try:
            fragments = list(dataset.get_fragments())
        except ValueError:  # it has a filter, which its fragments would not apply
            fragments = []
    whole = DatasetSource(dataset, dataset.schema, dataset.filesystem, dataset.files)
    return [DatasetSource(each, dataset.schema, each.filesystem, [each.path]) for each in fragments] or [whole]


def _without_filter(part: _Scannable) -> "tuple[_Scannable, ds.Expression | None]":
    """pyarrow 18 cannot pickle a filtered dataset, and no version has a public way to part the two."""
    condition = getattr(part, "_scan_options", {}).get("filter")
    if condition is None or not isinstance(part, ds.FileSystemDataset) or not hasattr(part, "_get_fragments"):
        return part, None
    fragments = list(part._get_fragments(None))
    return ds.FileSystemDataset(
        fragments, part.schema, part.format, part.filesystem, part.partition_expression
    ), condition


class DatasetSource(Source):
    can_be_divided = False

    def __init__(self, part: _Scannable, schema: pa.Schema, system: fs.FileSystem | None, paths: list[str]) -> None:
        part, self._filter = _without_filter(part)
        super().__init__(part)
        self._schema = schema
        self._system = system
        self._paths = paths

    @property
    def name(self) -> str:
        return self._paths[0] if len(self._paths) == 1 else _NAME

    @property
    def files(self) -> list[FileReference]:
        return [path for path in self._paths if isinstance(self._system, fs.LocalFileSystem) and os.path.isfile(path)]

    def identity(self) -> Identity | None:
        """The pickle stands for its filter, its partition and its options."""
        if self._system is None or not self._paths:
            return None
        with reading_errors(self.name):
            found = self._system.get_file_info(self._paths)
            described = zlib.crc32(pickle.dumps((self._given, self._filter, self._schema)))
        times = [(about.path, about.mtime_ns) for about in found]
        return Identity(sum(about.size or 0 for about in found), self.name, times, described)

    def is_file(self) -> bool:
        return True

    def can_be_read_again(self) -> bool:
        return True

    def _open(self, request: ReadRequest) -> Input:
        part = self._given if self._filter is None else self._given.filter(self._filter)
        return _DatasetInput(part, self._schema, self.name, request)


class _DatasetInput(TypedInput):
    recognised = "an Arrow dataset"

    def __init__(self, part: _Scannable, schema: pa.Schema, name: str, request: ReadRequest) -> None:
        self._part = part
        self._schema = schema
        self.take_schema(name, without_index(schema), request)

    def _record_batches(self, positions: Sequence[int]) -> Iterator[pa.RecordBatch]:
        """By row groups and without reading ahead, or Arrow would hold most of the input."""
        options = {"batch_size": self.batch_rows(positions), "batch_readahead": 1, "fragment_readahead": 1}
        if isinstance(self._part, ds.Fragment):
            options["schema"] = self._schema
        elif isinstance(getattr(self._part, "format", None), ds.ParquetFileFormat):
            options["fragment_scan_options"] = own = copy.copy(self._part.format.default_fragment_scan_options)
            own.pre_buffer = False
        columns = list(dict.fromkeys(self.leaves[position].root for position in positions))
        with reading_errors(self.source):
            is_parquet = isinstance(self._part, ds.ParquetFileFragment)
            for part in self._part.split_by_row_group(schema=self._schema) if is_parquet else [self._part]:
                for batch in part.to_batches(columns=columns, use_threads=False, **options):
                    batch.validate(full=True)  # its offsets are about to reach a kernel
                    yield batch

    def tasks(self, positions: Sequence[int], has_label: bool) -> Iterator[ReadTask]:
        first = 0
        for batch in self._record_batches(positions):
            yield from self.sliced(batch, positions, first)
            first += len(batch)

    def close(self) -> None:
        """Arrow closes its own files."""
