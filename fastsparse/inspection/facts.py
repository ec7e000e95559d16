"""What `inspect` reports, as JSON would hold it."""

import math
from typing import Any

import numpy as np

from ..core import csr
from ..dataset.batches import RowFinder
from ..dataset.dataset import Dataset, check_class_numbers
from ..errors import InputError, counted
from ..files.changes import identity
from ..spec.joins import key_text
from ..store.format import WEIGHTS
from ..store.parts import RowRange, stacked
from ..store.texts import kept_dtype, kept_rows
from .survey import Survey, text_classes

Facts = dict[str, Any]  # for `json.dumps`


def of_matrix(survey: Survey) -> Facts:
    data = survey.data
    (rows, width) = data.shape
    entries = data.entries
    dtype = data.parts[0].dtype("data")
    index = csr.index_dtype(entries, rows, width).itemsize
    joins = data.encoding.spec.join if data.encoding else ()
    return {
        "shape": [rows, width],
        "nnz": entries,
        "density": entries / max(rows * width, 1),
        "dtype": dtype.name,
        "parts": len(data.parts),
        "bytes": {
            "dense": rows * width * dtype.itemsize,
            "coo": entries * (dtype.itemsize + 2 * csr.index_dtype(rows, width).itemsize),
            "csr": entries * (dtype.itemsize + index) + (rows + 1) * index,
            "stored": sum((identity(file) or [0])[0] for file in data.files),
        },
        "features": [_feature(survey, at) for at in range(len(survey.features))],
        "label": _label(survey),
        "total_weight": _plain(survey.total_weight) if data.has_weights else None,
        "group": data.about.get("group"),
        "kept": {name: str(kept_dtype(data.parts[0], member)) for name, member in data.about.get("kept", {}).items()},
        "joins": [
            {"file": join.file, "key": key_text(join), "unmatched": unmatched}
            for join, unmatched in zip(joins, data.about.get("unmatched", ()), strict=False)
        ],
    }


def _feature(survey: Survey, at: int) -> Facts:
    counts = survey.features[at]
    data = survey.data
    unknown = data.about["unknown"][at] if data.encoding else None
    drift = data.about.get("commonest_unknown", ())
    names = _described(data, [column for column, _ in counts.commonest])
    return counts.place._asdict() | {
        "later_ranges": [[each.start, each.stop] for each in counts.later],
        "width": counts.width,
        "columns_used": counts.frequencies.total(),
        "nnz": sum(count * columns for count, columns in counts.frequencies.items()),
        "empty_rows": len(data) - int(survey.rows_set[at]),
        "missing": _missing(survey, at, unknown),
        "unknown": unknown,
        "commonest_unknown": [
            {"value": value, "count": count} for value, count in (drift[at] if at < len(drift) else ())
        ],
        "commonest": [
            {"value": value, "column": column, "count": count}
            for (_, value), (column, count) in zip(names, counts.commonest, strict=True)
        ],
    }


def _missing(survey: Survey, at: int, unknown: int | None) -> int | None:
    """None where the matrix cannot tell: in a hash or a cross, or among infrequent or unknown values."""
    counts = survey.features[at]
    encoding = survey.data.encoding
    feature = encoding.model.features[at] if encoding else None
    if counts.missing_column is not None:
        return counts.missing
    if feature is None or unknown is None:
        return None
    return feature.count_missing(len(survey.data) - int(survey.rows_set[at]), unknown)


def _label(survey: Survey) -> Facts | None:
    label = survey.label
    data = survey.data
    if label is None:
        return None
    classes = text_classes(data)
    facts: Facts = {"name": _label_name(data), "type": "number" if classes is None else "text"}
    if classes is None:
        facts |= {"min": _plain(label.low), "mean": _plain(label.mean), "max": _plain(label.high)}
    counts = label.counts and [
        {"value": _plain(value) if classes is None else classes[int(value)], "count": count}
        for value, count in sorted(label.counts.items())
    ]
    return facts | {"counts": counts}


def of_row(data: Dataset, row: int) -> Facts:
    if not 0 <= row < len(data):
        raise InputError(f"there is no row {row}: it has {counted(len(data), 'row')}, counted from 0", data.files[0])
    kept = data.about.get("kept", {})
    (row_range,) = RowFinder(data.parts).ranges(row, row + 1)
    block = stacked([row_range], ["y"] * data.has_label + [WEIGHTS] * data.has_weights)
    columns = block.array("indices").tolist()
    label = None
    if data.has_label:
        y = block.array("y")
        classes = text_classes(data)
        if classes is not None:
            check_class_numbers(y, len(classes), data.files)
        label = {"name": _label_name(data), "value": _plain(y[0]) if classes is None else classes[y[0]]}
    entries = zip(columns, _described(data, columns), block.array("data"), strict=True)
    return {
        "row": row,
        "label": label,
        "weight": _plain(block.array(WEIGHTS)[0]) if data.has_weights else None,
        "kept": {name: _kept_value(row_range, member, data) for name, member in kept.items()},
        "entries": [
            {"column": column, "name": f"{feature}={value}", "feature": feature, "value": value, "data": _plain(number)}
            for column, (feature, value), number in entries
        ],
    }


def _kept_value(row_range: RowRange, member: str, data: Dataset) -> str | float | None:
    cell = kept_rows(row_range.part, member, row_range.start, row_range.stop, data.files[0])
    if cell.dtype.kind == "U" and cell.view(np.uint32).max(initial=0) > 0x10FFFF:
        raise InputError("is damaged: a kept column holds something other than text", data.files[0])
    return _plain(cell[0])


def _label_name(data: Dataset) -> str:
    return data.encoding.spec.label or "y" if data.encoding else "y"


def _described(data: Dataset, columns: list[int]) -> list[tuple[str, str]]:
    return data.encoding.describe(columns) if data.encoding else [("columns", f"#{column}") for column in columns]


def _plain(value: Any) -> str | float | None:
    """JSON has no NaN, infinity or complex numbers."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float) and math.isnan(value):
        return None
    return value if isinstance(value, int | str) or (isinstance(value, float) and math.isfinite(value)) else str(value)
