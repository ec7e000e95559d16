"""Cells from Arrow arrays and back. It works on buffers, since pyarrow's converters import pandas."""

import struct

import numpy as np
import pyarrow as pa
from numpy.typing import DTypeLike

from ..errors import Advice, CellError, quoted
from ..kernels.table import NO_INTEGER
from . import origins
from .cells import Cells, Coded, Floats, Integers, Lists, Texts, Timestamps, pointers_of, spell_float
from .values.shapes import Shapes
from .values.styles import PLAIN_DIGITS, NumberStyle, TimeStyle, rewritten_in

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
    both = Texts.joined([from_arrow(array.cast(pa.large_string())).texts(), Texts.of(map(spell_float, others))])
    places = np.cumsum(ordinary) - 1
    places[~ordinary] = len(chosen) + index
    is_negative_zero = (values == 0) & np.signbit(values)
    return both.take(places).with_origins(
        np.where(is_negative_zero, origins.NEGATIVE_ZERO, origins.FLOAT).astype(np.uint8)
    )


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


def fixed_width(array: pa.Array, dtype: DTypeLike, extra: int = 0) -> np.ndarray:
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


def is_map(kind: pa.DataType) -> bool:
    """polars has none of its own, and gives a list of structs."""
    if not is_list(kind) or not pa.types.is_struct(kind.value_type):
        return pa.types.is_map(kind)
    return [field.name for field in kind.value_type] == ["key", "value"]


def from_arrow(array: pa.Array) -> Cells:
    """The array's cells. Text is not copied."""
    kind = array.type
    types = pa.types
    if isinstance(array, pa.ExtensionArray):
        if kind.extension_name == "arrow.uuid":
            return Texts.of("" if value is None else str(value) for value in array.to_pylist())
        if kind.extension_name != "arrow.json":  # or its storage would pass for its meaning
            raise CellError(
                0, f"it has the type {kind.extension_name}, which cannot be encoded", Advice("convert it to text")
            )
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
            return _cast_to_text(array).with_origin(origins.EXACT)
        return Integers(values if missing is None else np.where(missing, NO_INTEGER, values.astype(np.int64)))
    if types.is_floating(kind):
        values = fixed_width(array, _number_dtype(kind))
        return Floats(values if missing is None else np.where(missing, np.nan, values))
    if types.is_boolean(kind):
        index = _bits(array.buffers()[1], array).view(np.uint8)
        return _coded(index, Texts.of(["false", "true"], origins.EXACT), missing)
    if types.is_dictionary(kind):
        index = fixed_width(array.indices, _number_dtype(kind.index_type))
        return _coded(index, from_arrow(array.dictionary).texts(), missing)
    if is_map(kind):
        return _maps(array)
    if types.is_struct(kind):
        return _struct_as_maps(array)
    if is_list(kind):
        return _lists(array)
    if types.is_duration(kind):
        seconds = Floats(fixed_width(array, np.int64) / _PER_SECOND[kind.unit])
        return (seconds if missing is None else seconds.blanked(missing)).texts().with_origin(origins.MOMENT)
    if types.is_timestamp(kind):
        ticks = Integers(fixed_width(array, np.int64))
        ticks = ticks if missing is None else ticks.blanked(missing)
        return Timestamps(ticks, _PER_SECOND[kind.unit], kind.tz is not None, lambda: _spell_timestamps(array, ticks))
    return _other(array)


def _coded(index: np.ndarray, values: Texts, missing: np.ndarray | None) -> Coded:
    if missing is not None:
        index = np.where(missing, len(values), index.astype(np.int32))
        data, starts, ends = values.bare()
        own = None if values.origins is None else np.append(values.origins, values.origins[:1])
        values = Texts(data, np.append(starts, 0), np.append(ends, 0), origins=own)
    if index.min() < 0 or index.max() >= len(values):
        raise CellError(0, "it is damaged: it has an index outside its dictionary")
    return Coded(index, values)


def list_pointers(array: pa.Array) -> np.ndarray:
    """Where each list lies among the array's flattened items."""
    if not len(array):
        return np.zeros(1, np.int64)
    import pyarrow.compute as pc

    lengths = from_arrow(pc.list_value_length(array))
    assert isinstance(lengths, Integers)
    return pointers_of(np.maximum(lengths.values, 0))


def _lists(array: pa.Array) -> Lists:
    return Lists(list_pointers(array), _singles(array.flatten()))


def _maps(array: pa.Array) -> Lists:
    if pa.types.is_map(array.type):  # which Arrow cannot flatten
        buffers = array.buffers()[:2]
        kind = pa.list_(array.values.type)
        array = pa.Array.from_buffers(kind, len(array), buffers, offset=array.offset, children=[array.values])
    pointers = list_pointers(array)
    names, values = array.flatten().flatten()
    if (missing := nulls(values)) is not None and not pa.types.is_null(values.type):
        kept = np.flatnonzero(~missing)  # Arrow cannot filter the string views of polars
        return Lists.of_maps(pointers_of(~missing)[pointers], _singles(names).take(kept), _singles(values).take(kept))
    return Lists.of_maps(pointers, _singles(names), _singles(values))


def _struct_as_maps(array: pa.Array) -> Lists:
    """The names are those of its fields. It is what Arrow makes of dicts, with a null for each key that one lacks."""
    fields = {own.name: field for own, field in zip(array.type, array.flatten(), strict=True)}
    fields = {name: field for name, field in fields.items() if field.null_count < len(field)}
    rows = [np.arange(len(array)) if (gaps := nulls(own)) is None else np.flatnonzero(~gaps) for own in fields.values()]
    all_rows = np.concatenate([np.empty(0, np.intp), *rows])
    by_row = all_rows.argsort(kind="stable")
    names = Coded(np.repeat(np.arange(len(fields)), list(map(len, rows)))[by_row], Texts.of(fields))
    values = np.concatenate([np.empty(0), *(_field_numbers(name, field) for name, field in fields.items())])
    return Lists.of_maps(pointers_of(np.bincount(all_rows, minlength=len(array))), names, Floats(values[by_row]))


def _field_numbers(name: str, field: pa.Array) -> np.ndarray:
    from .numbers import floats_and_constants

    if field.type.num_fields:
        raise CellError(0, f"its field {quoted(name)} holds lists or objects, and not numbers")
    numbers = floats_and_constants(from_arrow(field))
    return numbers if (gaps := nulls(field)) is None else numbers[~gaps]


def _singles(array: pa.Array) -> Cells:
    if isinstance(cells := from_arrow(array), Lists):
        raise CellError(0, "it holds lists of lists, which cannot be encoded")
    return cells


def _cast_to_text(array: pa.Array) -> Texts:
    try:
        return from_arrow(array.cast(pa.large_string())).texts()
    except pa.ArrowInvalid:
        raise CellError(0, NOT_UTF8) from None
    except pa.ArrowNotImplementedError:
        cause = f"it has the type {array.type}, which cannot be encoded"
        raise CellError(0, cause, Advice("leave it out with {ignore}")) from None


def _other(array: pa.Array) -> Texts:
    """Dates, times of day, decimals and bytes, spelled as a CSV file would have them."""
    texts = _cast_to_text(array)
    if pa.types.is_decimal(array.type):
        return _rewritten(texts, PLAIN_DIGITS).with_origin(origins.EXACT)
    if pa.types.is_time(array.type):
        texts = _rewritten(texts, TimeStyle())
    return texts.with_origin(origins.MOMENT) if pa.types.is_temporal(array.type) else texts


def _rewritten(texts: Texts, style: NumberStyle | TimeStyle) -> Texts:
    return Shapes(texts).rewritten(lambda cell: rewritten_in(style, cell) or cell[0])


def _spell_timestamps(array: pa.Array, ticks: Integers) -> Texts:
    """Arrow spells the clock's reading. The offset is ours, since Arrow's rules for zones end in 2037."""
    from .zones import offsets_at, zone_named

    unit = array.type.unit
    zone_name = array.type.tz
    missing = ticks.values == NO_INTEGER
    clock = np.where(missing, 0, ticks.values)
    if zone_name is not None:
        try:
            zone = zone_named(zone_name)
        except KeyError:
            raise CellError(0, f"it cannot be written as text: its zone {quoted(zone_name)} is unknown") from None
        offsets = np.broadcast_to(offsets_at(clock // _PER_SECOND[unit], zone), clock.shape)
        clock = clock + offsets * _PER_SECOND[unit]
    naive = pa.Array.from_buffers(pa.timestamp(unit), len(clock), [None, pa.py_buffer(clock)])
    texts = _rewritten(_cast_to_text(naive), TimeStyle())
    if zone_name is not None:
        distinct, index = np.unique(offsets, return_inverse=True)
        style = TimeStyle(utc="Z" if zone_name == "UTC" else "")
        texts = _side_by_side(texts, Texts.of(map(style.write_offset, distinct.tolist())).take(index))
    return texts.blanked(missing).with_origin(origins.MOMENT)


def _side_by_side(left: Texts, right: Texts) -> Texts:
    in_turns = np.arange(2 * len(left)).reshape(2, -1).T.ravel()
    data, offsets = Texts.joined([left, right]).take(in_turns).packed()
    return Texts.between(data, np.ascontiguousarray(offsets[::2]))


def single_chunk(column: pa.ChunkedArray) -> pa.Array:
    return column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
