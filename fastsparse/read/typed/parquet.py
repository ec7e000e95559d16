"""Parquet files, by row groups."""

import os
from collections.abc import Iterator, Sequence
from functools import partial

import pyarrow as pa

from ...files.locations import is_uri
from ...scan.batch import ReadBatch
from ..bytes import ByteSource
from ..input import Position, ReadRequest, ReadTask
from .tables import TypedInput, without_index


class ParquetInput(TypedInput):
    recognised = "Parquet"
    batch_cells = 1 << 21  # each batch brings its dictionaries anew

    def __init__(self, data: ByteSource, request: ReadRequest) -> None:
        import pyarrow.parquet as pq

        self.data = data
        with data.errors():
            # Arrow's own file reads without the GIL, and from several threads at once.
            local = data.owned and not is_uri(data.name)
            self._file = pa.OSFile(os.fsencode(data.name)) if local else pa.PythonFile(data.raw, "r")
            self.metadata = pq.read_metadata(self._file)
            schema = pq.ParquetFile(self._file, metadata=self.metadata).schema_arrow
        self._groups = range(self.metadata.num_row_groups)
        schema = without_index(schema)
        super().__init__(data.name, schema.names, request)
        self.note_schema(schema)
        leaves = (self.metadata.schema.column(number) for number in range(self.metadata.num_columns))
        is_from_arrow = b"ARROW:schema" in (self.metadata.metadata or {})
        self._int96 = {leaf.path for leaf in leaves if leaf.physical_type == "INT96" and not is_from_arrow}
        self._text = {field.name for field in schema if field.type in (pa.string(), pa.large_string())}

    def restrict(self, start: int, stop: int, exact_start: int | None, first_line: int | None) -> Position:
        size = self._file.size()
        count = self.metadata.num_row_groups
        self._groups = range(start * count // size, stop * count // size)
        return Position()

    def tasks(self, positions: Sequence[int], has_label: bool) -> Iterator[ReadTask]:
        first = 0
        for group in range(self.metadata.num_row_groups):
            if group in self._groups:
                yield partial(self._read_group, group, positions, first)
            first += self.metadata.row_group(group).num_rows
        if self.data.owned and not isinstance(self._file, pa.PythonFile):
            self.close()

    def _read_group(self, group: int, positions: Sequence[int], first: int) -> Iterator[ReadBatch]:
        import pyarrow.parquet as pq

        wanted = [self._own_names[position] for position in positions]
        about = self.metadata.row_group(group)
        stored = [about.column(number) for number in range(about.num_columns)]
        # Text that the file holds as indices into a dictionary is kept so. Other text is longer than any index.
        coded = [
            column.path_in_schema
            for column in stored
            if column.path_in_schema in self._text
            and column.has_dictionary_page
            and column.total_uncompressed_size < 5 * about.num_rows + (1 << 20)
        ]
        size = sum(column.total_compressed_size for column in stored)
        with self.data.errors():
            file = pq.ParquetFile(
                self._file,
                metadata=self.metadata,
                read_dictionary=coded,
                buffer_size=1 << 20,
                pre_buffer=False,
                coerce_int96_timestamp_unit="us",  # nanoseconds overflow after 2262
                page_checksum_verification=True,
            )
            record_batches = file.iter_batches(self.batch_rows(positions), [group], wanted, use_threads=False)
        while True:
            with self.data.errors():
                if (record_batch := next(record_batches, None)) is None:
                    return
                record_batch.validate(full=True)
            batch = self.batch(
                (self._column(record_batch, name) for name in wanted), positions, first, len(record_batch)
            )
            yield ReadBatch(batch, nbytes=size * len(record_batch) // about.num_rows)
            first += len(record_batch)

    def _column(self, record_batch: pa.RecordBatch, name: str) -> pa.Array:
        """Spark, Hive and Impala write INT96 times in UTC, without saying so. Arrow's writers say what they mean."""
        column = record_batch.column(name)
        return column.view(pa.timestamp("us", "UTC")) if name in self._int96 and not column.type.tz else column

    def close(self) -> None:
        self.data.close()
