"""Cells from Arrow arrays and back. It works on buffers, since pyarrow's converters import pandas."""

import struct
from typing import Any

import numpy as np
import pyarrow as pa

from ..errors import CellError
from .cells import NO_INTEGER, Cells, Coded, Floats, Integers, Lists, Texts, Timestamps, pointers_of, spell_float

NOT_UTF8 = "it holds bytes that are not UTF-8 text"
_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}


def to_arrow(texts: Texts) -> pa.Array:
    data, offsets = texts.packed()
    return pa.Array.from_buffers(pa.large_string(), len(texts), [None, pa.py_buffer(offsets), pa.py_buffer(data)])


def one_text(text: str) -> pa.Array:
    data = text.encode()
    return pa.Array.from_buffers(
        pa.string(), 1, [None, pa.py_buffer(struct.pack("ii", 0, len(data))), pa.py_buffer(data)]
    )


def spell_floats(values: np.ndarray) -> Texts:
    """`spell_float` for many. Arrow spells those of ordinary size as Python does."""
    size = np.abs(values, dtype=np.float64)
    ordinary = (size > 2e-4) & (size < 1e7) & (values.itemsize > 2)
    chosen = values[ordinary].astype(np.promote_types(values.dtype, np.float32), copy=False)
    array = pa.Array.from_buffers(pa.from_numpy_dtype(chosen.dtype), len(chosen), [None, pa.py_buffer(chosen)])
    others, index = np.unique(values[~ordinary], return_inverse=True)
    both = Texts.joined(
        [from_arrow(array.cast(pa.large_string())).texts(), Texts.of(map(spell_float, others), typed=True)]
    )
    places = np.cumsum(ordinary) - 1
    places[~ordinary] = len(chosen) + index
    return both.take(places)


def first_invalid_utf8(data: np.ndarray) -> int | None:
    offsets = pa.py_buffer(np.array([0, len(data)], np.int64))
    try:
        pa.Array.from_buffers(pa.large_string(), 1, [None, offsets, pa.py_buffer(data)]).validate(full=True)
    except pa.ArrowInvalid:
        try:
            str(data.data, "utf-8")
        except UnicodeDecodeError as error:
            return error.start
    return None


def fixed_width(array: pa.Array, dtype: Any, extra: int = 0) -> np.ndarray:
    """The values or, with one extra, the offsets of an array, as a view."""
    if not len(array):
        return np.zeros(extra, dtype)
    return np.frombuffer(array.buffers()[1], dtype, len(array) + extra, array.offset * np.dtype(dtype).itemsize)


def _bits(buffer: pa.Buffer, array: pa.Array) -> np.ndarray:
    skipped, first = divmod(array.offset, 8)
    bits = np.unpackbits(np.frombuffer(buffer, np.uint8, offset=skipped), count=first + len(array), bitorder="little")
    return bits[first:].view(bool)


def nulls(array: pa.Array) -> np.ndarray | None:
    return ~_bits(array.buffers()[0], array) if array.null_count else None


def _number_dtype(kind: pa.DataType) -> np.dtype:
    letter = "f" if pa.types.is_floating(kind) else "i" if pa.types.is_signed_integer(kind) else "u"
    return np.dtype(f"{letter}{kind.bit_width // 8}")


def is_list(kind: pa.DataType) -> bool:
    return kind.num_fields == 1 and "list" in str(kind).partition("<")[0]


def from_arrow(array: pa.Array) -> Cells:
    """The array's cells. Text is not copied."""
    kind, types = array.type, pa.types
    if isinstance(array, pa.ExtensionArray):
        if kind.extension_name == "arrow.uuid":
            return Texts.of("" if value is None else str(value) for value in array.to_pylist())
        if kind.extension_name != "arrow.json":  # or its storage would pass for its meaning
            raise CellError(0, f"it has the type {kind.extension_name}, which cannot be encoded; convert it to text")
        return from_arrow(array.storage)
    if types.is_null(kind) or not len(array):
        return Texts.of([""]).take(np.zeros(len(array), np.intp))
    missing = nulls(array)
    if kind in (pa.string(), pa.large_string()):
        offsets = fixed_width(array, np.int64 if kind == pa.large_string() else np.int32, extra=1)
        data = np.frombuffer(array.buffers()[2] or b"", np.uint8)
        texts = Texts.between(data, offsets.astype(np.int64, copy=False))
        return texts if missing is None else texts.blanked(missing)
    if types.is_integer(kind):
        values = fixed_width(array, _number_dtype(kind))
        if kind.bit_width == 64 and (values.max() >= 2**63 or values.min() == NO_INTEGER):
            return _spelled(array.cast(pa.large_string()), typed=True)
        return Integers(values if missing is None else np.where(missing, NO_INTEGER, values.astype(np.int64)))
    if types.is_floating(kind):
        values = fixed_width(array, _number_dtype(kind))
        return Floats(values if missing is None else np.where(missing, np.nan, values))
    if types.is_boolean(kind):
        index = _bits(array.buffers()[1], array).view(np.uint8)
        return _coded(index, Texts.of(["false", "true"], typed=True), missing)
    if types.is_dictionary(kind):
        index = fixed_width(array.indices, _number_dtype(kind.index_type))
        return _coded(index, from_arrow(array.dictionary).texts(), missing)
    if is_list(kind):
        return _lists(array)
    if types.is_duration(kind):
        seconds = Floats(fixed_width(array, np.int64) / _PER_SECOND[kind.unit])
        return seconds if missing is None else seconds.blanked(missing)
    if types.is_timestamp(kind):
        whole = Integers(fixed_width(array, np.int64) // _PER_SECOND[kind.unit])
        return Timestamps(
            whole if missing is None else whole.blanked(missing), kind.tz is not None, lambda: _other(array)
        )
    return _other(array)


def _coded(index: np.ndarray, values: Texts, missing: np.ndarray | None) -> Coded:
    if missing is not None:
        index = np.where(missing, len(values), index.astype(np.int32))
        data, starts, ends = values.bare()
        values = Texts(data, np.append(starts, 0), np.append(ends, 0), typed=values.typed)
    if index.min() < 0 or index.max() >= len(values):
        raise CellError(0, "it is damaged: it has an index outside its dictionary")
    return Coded(index, values)


def _lists(array: pa.Array) -> Lists:
    import pyarrow.compute as pc

    lengths = from_arrow(pc.list_value_length(array))
    assert isinstance(lengths, Integers)
    items = from_arrow(array.flatten())
    if isinstance(items, Lists):
        raise CellError(0, "it holds lists of lists, which cannot be encoded")
    return Lists(pointers_of(np.maximum(lengths.values, 0)), items)


def _spelled(array: pa.Array, typed: bool = False) -> Texts:
    texts = from_arrow(array).texts()
    texts.typed = typed
    return texts


def _other(array: pa.Array) -> Texts:
    """Dates, times, decimals and bytes, spelled as a CSV file would have them."""
    import pyarrow.compute as pc

    kind = array.type
    try:
        text = array.cast(pa.large_string())
    except pa.ArrowInvalid as error:
        raise CellError(
            0, f"it cannot be written as text: {error}" if pa.types.is_timestamp(kind) else NOT_UTF8
        ) from None
    except pa.ArrowNotImplementedError:
        raise CellError(0, f"it has the type {kind}, which cannot be encoded; leave it out with --ignore") from None
    if pa.types.is_decimal(kind) or pa.types.is_timestamp(kind) or pa.types.is_time(kind):
        text = pc.replace_substring_regex(text, r"(\.\d*[1-9])0+($|[Z+-])", r"\1\2")
        text = pc.replace_substring_regex(text, r"\.0+($|[Z+-])|(^0)E-\d+$", r"\1\2")
    return _spelled(text, typed=pa.types.is_decimal(kind))


def single_chunk(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
