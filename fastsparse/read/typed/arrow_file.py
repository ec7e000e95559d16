"""Arrow's own files and streams, Feather among them."""

from collections.abc import Iterator, Sequence

import pyarrow as pa

from ..bytes import ByteSource
from ..input import ReadRequest, ReadTask
from .tables import TypedInput, without_index


class ArrowFileInput(TypedInput):
    def __init__(self, data: ByteSource, request: ReadRequest) -> None:
        self.data = data
        with data.errors():
            is_file = data.format == "arrow"
            self._reader = pa.ipc.open_file(data.as_file()) if is_file else pa.ipc.open_stream(data.buffered())
        self.recognised = ", ".join([*data.layers, "Arrow"])
        self.take_schema(data.name, without_index(self._reader.schema), request)

    def _record_batches(self) -> Iterator[pa.RecordBatch]:
        reader = self._reader
        batches = map(reader.get_batch, range(reader.num_record_batches)) if self.data.format == "arrow" else reader
        with self.data.errors():
            for batch in batches:
                batch.validate(full=True)  # its offsets are about to reach a kernel
                yield batch
        self.close()

    def tasks(self, positions: Sequence[int], has_label: bool) -> Iterator[ReadTask]:
        first = 0
        for batch in self._record_batches():
            yield from self.sliced(batch, positions, first)
            first += len(batch)

    def close(self) -> None:
        self.data.close()
