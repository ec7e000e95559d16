"""Columns of Python's objects as cells."""

import struct
from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from ...core.arrow import NOT_UTF8, first_invalid_utf8, from_arrow, is_list, single_chunk
from ...core.cells import Cells, Integers, Texts
from ...core.values.objects import as_map, cells_of_objects
from ...core.values.scalars import LIST_TYPES
from ...errors import CellError
from ...kernels.table import NO_INTEGER

_JOINT = "\x7f"  # hardly any text has it, and it is no white space that would need cleaning


def arrow_or_objects(column: Any) -> pa.Array | pa.ChunkedArray | list[Any]:
    """An Arrow array, or else Python objects, where Arrow would force one type's meaning on another."""
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return column
    dtype = getattr(column, "dtype", np.dtype(object))
    if str(getattr(getattr(dtype, "categories", None), "dtype", dtype)).startswith(("interval", "period")):
        column = column.map(str, na_action="ignore")
    if dtype == np.dtype(object) and as_map(next((own for own in column if _may_tell_kind(own)), None)):
        return list(column)  # Arrow would make a column for each name
    try:
        array = pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError, UnicodeError, TypeError):
        return list(column)
    if dtype != np.dtype(object) or pa.types.is_string(array.type) or pa.types.is_integer(array.type):
        return array
    values = [value for value in column if not isinstance(value, float) or value == value]
    if is_list(array.type) and all(issubclass(kind, LIST_TYPES) for kind in _types_in(values)):
        values = list(chain.from_iterable(value for value in values if value is not None))
    # Arrow would move times into one zone, and cut off the nanoseconds that pandas' own have.
    zones = {value.tzinfo for value in values if isinstance(value, datetime)}
    has_nanoseconds = bool(zones) and any(getattr(value, "nanosecond", 0) for value in values)
    types = _types_in(values)
    is_uniform = len(types) <= 1 and len(zones) <= 1 and not has_nanoseconds
    is_refused = any(issubclass(kind, (Mapping, *LIST_TYPES)) for kind in types)  # objects can tell in which row
    return array if is_uniform and not is_refused and not pa.types.is_time(array.type) else list(column)


def _may_tell_kind(value: object) -> bool:
    return value is not None and value is not np.nan and not (type(value) is list and not value)


def _types_in(values: Iterable[Any]) -> set[type]:
    return {kind for kind in set(map(type, values)) if kind.__name__ not in ("NoneType", "NaTType", "NAType")}


def cells_of_column(column: pa.Array | list[Any]) -> Cells:
    """For a stretch of what `arrow_or_objects` gave."""
    cells = from_arrow(column) if isinstance(column, pa.Array) else cells_of_objects(column)
    if isinstance(cells, Texts) and cells.span is not None and first_invalid_utf8(cells.span) is not None:
        raise CellError(0, NOT_UTF8)
    return cells


def cells_of_values(values: Any) -> Cells:
    """For a whole list, Series or array."""
    if isinstance(values, list | tuple) and values:
        plain = _all_integers(values) if type(values[0]) is int else _all_strings(values)
        if plain is not None:
            return plain
    column = arrow_or_objects(values)
    return cells_of_column(single_chunk(column) if isinstance(column, pa.ChunkedArray) else column)


def _all_integers(values: Sequence[Any]) -> Integers | None:
    """None unless all are Python's own, and fit."""
    if set(map(type, values)) != {int}:
        return None
    try:
        numbers = np.frombuffer(struct.pack(f"{len(values)}q", *values), np.int64)
    except struct.error:
        return None
    return None if numbers.min() == NO_INTEGER else Integers(numbers)


def _all_strings(values: Sequence[Any]) -> Texts | None:
    """None unless all are, or are None. One join takes a third of the time that Arrow does."""
    try:
        data = np.frombuffer(bytearray(_joined(values) + _JOINT, "utf-8"), np.uint8)  # its address is quicker to take
    except (TypeError, UnicodeError):
        return None
    ends = (data == ord(_JOINT)).nonzero()[0]
    if len(ends) != len(values):
        return None
    starts = np.zeros(len(ends), np.int64)
    np.add(ends[:-1], 1, out=starts[1:])
    texts = Texts(data, starts, ends)
    texts.span = data
    return texts


def _joined(values: Sequence[Any]) -> str:
    try:
        return _JOINT.join(values)
    except TypeError:
        return _JOINT.join(["" if value is None else value for value in values])
