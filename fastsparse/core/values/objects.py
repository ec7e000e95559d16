"""Python's objects as cells, where some may be lists or maps."""

from collections.abc import Collection, Mapping, Sequence
from itertools import chain

import numpy as np

from ...errors import CellError
from ..cells import Cells, Floats, Lists, Texts, pointers_of
from .scalars import is_list_value, spell_all

_PAIR_KEYS = {"key", "value"}  # as polars gives each entry of a map


def cells_of_objects(values: Sequence[object]) -> Cells:
    maps = list(map(as_map, values))
    if any(own is not None for own in maps):
        return _with_maps(values, maps)
    are_lists = np.fromiter(map(is_list_value, values), bool, len(values))
    if not are_lists.any():
        return spell_all(values)
    lists = [value if is_list_value(value) else [value] for value in values]
    lengths = np.array(list(map(len, lists)))
    pointers = pointers_of(lengths)
    return Lists(pointers, _spelled(lists, pointers), None if are_lists.all() else np.repeat(~are_lists, lengths))


def as_map(value: object) -> tuple[Collection[object], Collection[object]] | None:
    """The names and values of a dict, or of a list of pairs."""
    if type(value) is str:
        return None
    if isinstance(value, dict | Mapping):
        return value.keys(), value.values()
    if not is_list_value(value) or not len(value) or isinstance(next(iter(value)), str | int | float):
        return None
    if all(isinstance(item, Mapping) and item.keys() == _PAIR_KEYS for item in value):
        return [item["key"] for item in value], [item["value"] for item in value]
    if all(isinstance(item, list | tuple) and len(item) == 2 for item in value):
        return [name for name, _ in value], [own for _, own in value]
    return None


def _spelled(lists: Sequence[Collection[object]], pointers: np.ndarray) -> Texts:
    try:
        return spell_all(chain.from_iterable(lists))
    except CellError as error:
        raise error.at(pointers.searchsorted(error.index, "right") - 1) from None


def _with_maps(values: Sequence[object], maps: Sequence[tuple[Collection, Collection] | None]) -> Lists:
    names = [own[0] if own else () for own in maps]
    pointers = pointers_of(np.fromiter(map(len, names), np.int64, len(names)))
    given = list(chain.from_iterable(own[1] for own in maps if own))
    if set(map(type, given)) <= {float} or all(type(own) in (int, float) and abs(own) < 2**53 for own in given):
        entries = Lists.of_maps(pointers, _spelled(names, pointers), Floats(np.array(given, np.float64)))
    else:
        entries = Lists.of_maps(pointers, _spelled(names, pointers), Texts.of(map(_as_written, given)))
    others = [row for row, own in enumerate(maps) if own is None and values[row] is not None]
    try:
        cells = cells_of_objects([values[row] for row in others])
    except CellError as error:
        raise error.at(others[error.index]) from None
    return entries.replaced(np.array(others), Lists.of_cells(cells)) if others else entries


def _as_written(value: object) -> str:
    """Whatever it is, so that what is no number can be shown in an error."""
    return "" if value is None or type(value).__name__ == "NAType" else str(value).strip()
