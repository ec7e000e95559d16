"""Writes the codes of a matrix as a Parquet file, with a column for each feature."""

import json
from collections.abc import Iterator
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from ..files.outputs import CODES_KEY
from ..model.codes import Codes
from ..model.feature_names import without_repeats
from .dataset import Dataset

_CELLS_IN_ROW_GROUP = 1 << 22
_CACHED_CELLS = 1 << 15
# Arrow writes on one thread, where compressing would take four times as long to halve the size.
_PLAIN = {"compression": "none", "use_dictionary": False, "write_statistics": False, "write_page_checksum": True}


def write_codes(data: Dataset, file: IO[bytes], positive_from: float | None) -> None:
    rows = max(_CELLS_IN_ROW_GROUP * len(data) // (data.entries + len(data) or 1), 1)
    batches = data.batches(rows, codes=True, weights=True, kept=True) if len(data) else _no_rows(data)
    writer = None
    for codes, y, weights, kept in batches:
        if y is not None and positive_from is not None:
            y = (y >= np.float64(positive_from)).astype(np.int32)
        table = _table_of(data, codes, y, weights, kept)
        writer = writer or pq.ParquetWriter(file, table.schema, **_PLAIN)
        writer.write_table(table, row_group_size=max(len(table), 1))
    if writer:
        writer.close()


def _by_column(rows: np.ndarray) -> np.ndarray:
    """In steps that stay in cache."""
    columns = np.empty(rows.shape[::-1], rows.dtype)
    step = max(_CACHED_CELLS // max(rows.shape[1], 1), 16)
    for start in range(0, len(rows), step):
        columns[:, start : start + step] = rows[start : start + step].T
    return columns


def _no_rows(data: Dataset) -> Iterator[tuple]:
    yield data.codes(), data.y, data.weights, data.kept


def _table_of(
    data: Dataset, codes: Codes, y: np.ndarray | None, weights: np.ndarray | None, kept: dict[str, np.ndarray]
) -> pa.Table:
    assert data.encoding is not None
    model = data.encoding.model
    columns = list(zip(codes.id_names, map(pa.array, _by_column(codes.ids)), strict=True))
    counting = {
        name
        for name, feature in zip(data.encoding.coder.names, model.features, strict=True)
        if feature.largest_value > 1
    }
    more = []
    for name, bags in codes.lists.items():
        offsets = np.append(bags.offsets, len(bags.ids)).astype(np.int32)
        columns.append((name, pa.ListArray.from_arrays(offsets, bags.ids)))
        if name in counting:
            more.append((f"{name} weights", pa.ListArray.from_arrays(offsets, bags.weights)))
    columns += zip(codes.number_names, map(pa.array, _by_column(codes.numbers)), strict=True)
    columns += more
    columns += [] if y is None else [(model.spec.label or "y", pa.array(y))]
    columns += [] if weights is None else [("weight", pa.array(weights))]
    for name, values in kept.items():
        columns.append(
            (name, pa.array(values.tolist(), pa.string()) if values.dtype.kind in "OU" else pa.array(values))
        )
    names = without_repeats([name for name, _ in columns], "{} ({})")
    arrays = [array for _, array in columns]
    fields = [pa.field(name, array.type, nullable=False) for name, array in zip(names, arrays, strict=True)]
    return pa.Table.from_arrays(arrays, schema=pa.schema(fields, {CODES_KEY: json.dumps(codes.sizes)}))
