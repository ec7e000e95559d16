"""Makes cells of the values in JSON records: those that a list of the same records would give.

Single values become cells where they lie, and objects are split as records are. pyarrow's JSON reader takes arrays.
What that refuses or would round, such as a mix of types or a very long integer, goes through Python's own.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ...core import origins
from ...core.cells import Cells, Floats, Integers, Lists, Texts, pointers_of
from ...core.nesting import Shape, keys_for, splits_of, values_at
from ...core.numbers import parse_floats
from ...core.values.objects import cells_of_objects
from ...core.values.scalars import NOT_UNICODE
from ...core.weighted import read_maps
from ...errors import CellError
from ...kernels import json_lines as kernels
from ...kernels.json_lines import BOOLEAN, ESCAPED, FRACTION, INFINITE, INTEGER, LONG, NESTED, NUMBER, STRING
from ...kernels.table import NO_INTEGER
from .json_split import JsonSplitter, KeyValues

if TYPE_CHECKING:
    import pyarrow as pa

_SAMPLED_VALUES = 64
_EXACT_FLOATS = 2**53


def cells_of_fields(values: Mapping[str, KeyValues], names: Sequence[str], through_arrow: bool) -> list[Cells | None]:
    """None for a column that needs `cells_through_python`. With `through_arrow`, single values go to pyarrow too."""
    found: dict[str, Cells | None] = {}
    by_key: dict[str, list[str]] = {}
    for name in names:
        own = values[name]
        if not own.all_kinds and any(values[key].all_kinds & ~NESTED for key, _ in splits_of(name)):
            continue  # a parent holds single values, which may be an error
        holders = [key for key, _ in splits_of(name) if values[key].all_kinds & NESTED]
        holders += [name] if own.all_kinds else []
        is_single = not own.all_kinds & (NESTED | INFINITE) and not through_arrow
        if not holders or (holders == [name] and is_single):
            found[name] = _single_cells(own)
        elif holders == [name] and (maps := _maps(own)) is not None:
            found[name] = maps
        elif len(holders) == 1:
            by_key.setdefault(holders[0], []).append(name)
    for key, own_names in by_key.items():
        rests = [None if name == key else name[len(key) + 1 :] for name in own_names]
        inner = None if through_arrow or None in rests else _within_objects(values[key], list(map(str, rests)))
        found.update(zip(own_names, inner or _through_arrow(values[key], rests), strict=False))
    return [found.get(name) for name in names]


def cells_through_python(values: Mapping[str, KeyValues], name: str, needs_objects: bool) -> Cells:
    return cells_of_objects(values_at(records_with(values, name), name, needs_objects))


def records_with(values: Mapping[str, KeyValues], name: str) -> list[dict[str, object]]:
    """Each with just the keys that may hold this name."""
    records: list[dict[str, object]] = [{} for _ in values[name].kinds]
    for key in keys_for(name):
        rows = np.flatnonzero(values[key].kinds)
        for row, value in zip(rows.tolist(), values[key].objects(rows), strict=True):
            records[row][key] = value
    return records


def _within_objects(values: KeyValues, names: Sequence[str]) -> list[Cells | None] | None:
    """None if there are arrays among them."""
    if (rows := values.object_rows()) is None:
        return None
    inner = JsonSplitter(key for name in names for key in keys_for(name)).within(values, rows).values
    places = _places(values, rows)
    return [None if cells is None else cells.take(places) for cells in cells_of_fields(inner, names, False)]


def _maps(values: KeyValues) -> Lists | None:
    """None unless some values are objects, or lists of pairs. It is also None if there is an error to report."""
    nested = np.flatnonzero(values.kinds == NESTED)
    maps, chosen = read_maps(values.texts(nested))
    if not len(maps.items):
        return None
    rows = nested[chosen]
    lengths = np.zeros(len(values.kinds), np.int64)
    lengths[rows] = np.diff(maps.pointers)
    cells = Lists(pointers_of(lengths), maps.items, values=maps.values)
    others = np.setdiff1d(np.flatnonzero(values.kinds), rows, assume_unique=True)
    try:
        return (
            cells.replaced(others, Lists.of_cells(cells_of_objects(values.objects(others)))) if len(others) else cells
        )
    except CellError:
        return None


def _places(values: KeyValues, rows: np.ndarray) -> np.ndarray | slice:
    """For each record, its position among these rows, or else the one after them."""
    if len(rows) == len(values.kinds):
        return slice(len(rows))
    places = np.full(len(values.kinds), len(rows), np.int64)
    places[rows] = np.arange(len(rows))
    return places


def _single_cells(values: KeyValues) -> Cells | None:
    kinds = values.kinds
    is_full = bool(kinds.all())
    numbers = values.spans[:, NUMBER]
    if values.all_kinds == INTEGER:
        return Integers(numbers if is_full else np.where(kinds, numbers, NO_INTEGER))
    texts = values.texts(slice(None))
    if not is_full:
        texts = Texts(texts.data, np.where(kinds, texts.starts, 0), np.where(kinds, texts.ends, 0))
    if (
        values.all_kinds | INTEGER == FRACTION | INTEGER
        and np.abs(numbers[kinds == INTEGER]).max(initial=0) < _EXACT_FLOATS
    ):
        return _floats(texts)
    if values.all_kinds & ESCAPED:
        try:
            texts = _unescaped(texts)
        except CellError:
            return None
    if values.all_kinds & ~(STRING | ESCAPED):
        texts = texts.with_origins(np.where(kinds & (INTEGER | LONG | BOOLEAN), origins.EXACT, 0).astype(np.uint8))
    if values.all_kinds & INTEGER and len(zeros := np.flatnonzero((kinds == INTEGER) & (numbers == 0))):
        texts = texts.replaced(zeros, Integers(numbers[zeros]).texts())  # which may be written -0
    if values.all_kinds & FRACTION:
        rows = np.flatnonzero(kinds == FRACTION)
        texts = texts.replaced(rows, _floats(values.texts(rows)).texts())
    return texts


def _floats(texts: Texts) -> Floats:
    return Floats(np.copysign(parse_floats(texts), np.where(texts.data[texts.starts] == kernels.MINUS, -1.0, 1.0)))


def _unescaped(texts: Texts) -> Texts:
    data = np.empty(int(texts.lengths().sum()), np.uint8)
    offsets = np.empty(len(texts) + 1, np.int64)
    if (row := kernels.unescape(*texts.bare(), data, offsets)) >= 0:
        raise CellError(row, NOT_UNICODE)
    return Texts.between(data, offsets)


# Through pyarrow. It is told each type, or it would take a date for a timestamp.


def _through_arrow(values: KeyValues, names: Sequence[str | None]) -> list[Cells]:
    """The cells of names within one key's values, where None is the value itself. Empty if Arrow cannot give them."""
    import pyarrow as pa
    from pyarrow import json

    from ...core.arrow import from_arrow, single_chunk
    from ..typed.nested import cells_at, leaves_of

    rows = np.flatnonzero(values.kinds if None in names else values.kinds == NESTED)
    kind = _arrow_type(Shape(values.objects(rows[:: len(rows) // _SAMPLED_VALUES + 1])), names)
    if kind is None:
        return []
    # Arrow reads nothing but objects. The last is for the other rows.
    document = b'{"v":%snull}\n' % values.as_lines(rows).replace(b"\n", b'}\n{"v":')
    schema = pa.schema([("v", kind)])
    try:
        table = json.read_json(
            pa.BufferReader(document),
            json.ReadOptions(use_threads=False, block_size=len(document) + 1),
            json.ParseOptions(explicit_schema=schema, unexpected_field_behavior="ignore"),
        )
        array = single_chunk(table.column(0))
        array.validate(full=True)
    except pa.ArrowException:
        return []
    places = _places(values, rows)
    columns = []
    for name in names:
        paths = [keys for keys, _ in leaves_of(kind) if ".".join(keys) == (name or "") and not _is_null(kind, keys)]
        try:
            found = [cells_at(array, keys, from_arrow) for keys in paths]
        except CellError:
            return []
        if len(found) != 1 or _may_be_rounded(found[0]):
            return []
        columns.append(found[0].take(places))
    return columns


def _arrow_type(shape: Shape, names: Sequence[str | None]) -> "pa.DataType | None":
    """A type with just these names within it, or None if the sample fits none. Text is the guess for the unseen."""
    import pyarrow as pa

    if bool(shape.types) + (shape.fields is not None) + (shape.items is not None) > 1:
        return None
    if shape.items:
        items = _arrow_type(shape.items, names)
        return None if items is None else pa.list_(items)
    if None in names:
        singles = {(): pa.string(), ("str",): pa.string(), ("bool",): pa.bool_(), ("int",): pa.int64()}
        singles |= dict.fromkeys([("float",), ("float", "int")], pa.float64())
        is_single = shape.fields is None and len(names) == 1
        return singles.get(tuple(sorted(kind.__name__ for kind in shape.types))) if is_single else None
    if shape.types:
        return None
    within: dict[str, list[str | None]] = {}
    for name in map(str, names):
        for key, rest in [(name, None), *splits_of(name)]:
            within.setdefault(key, []).append(rest)
    seen = shape.fields or {}
    fields = {}
    for key, rests in within.items():
        # A key that could hold the name but does not in the sample must stay empty, or Arrow reports it.
        is_expected = key in seen or (rests == [None] and not any(own in seen for own, _ in splits_of(key)))
        fields[key] = _arrow_type(seen.get(key, Shape()), rests) if is_expected else pa.null()
    return None if any(each is None for each in fields.values()) else pa.struct(fields)


def _may_be_rounded(cells: Cells) -> bool:
    cells = cells.items if isinstance(cells, Lists) else cells
    return isinstance(cells, Floats) and bool((np.abs(cells.values) >= _EXACT_FLOATS).any())


def _is_null(kind: "pa.DataType", keys: Sequence[str]) -> bool:
    import pyarrow as pa

    for key in keys:
        while pa.types.is_list(kind):
            kind = kind.value_type
        kind = kind.field(key).type
    return pa.types.is_null(kind)
