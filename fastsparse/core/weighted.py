"""Tells the names in a list from their numbers: `sport:0.9`, or the entries of a map."""

import re

import numpy as np

from ..errors import Advice, CellError, quoted
from ..kernels import maps
from .cells import Cells, Floats, Lists, Texts, first
from .cleaning import clean
from .numbers import explain_marks, floats_and_constants
from .origins import FIRST_TYPED
from .values.missing import MissingWords

_IS_OPENING = np.isin(np.arange(256), list(b"{["))
_WITH_ITS_NUMBER = Advice("write each item as NAME:NUMBER, also where the name has a colon of its own")


def read_maps(texts: Texts) -> tuple[Lists, np.ndarray]:
    """The printed maps among trimmed cells, and which cells those are."""
    rows = np.flatnonzero(texts.lengths())
    rows = rows[_IS_OPENING[texts.data[texts.starts[rows] + texts.gap]]]
    if not len(rows):
        return Lists.of_singles(texts.take(rows)), rows
    cells = texts.take(rows)
    size = int(cells.lengths().sum())
    are_maps = np.empty(len(rows), np.uint8)
    pointers = np.empty(len(rows) + 1, np.int64)
    data = np.empty(size, np.uint8)
    offsets = np.empty(size + 3, np.int64)
    count = maps.read_maps(*cells.bare(), are_maps, pointers, data, offsets)
    chosen = np.flatnonzero(are_maps)
    in_turns = Texts.between(data, offsets[: 2 * count + 1])
    names, values = (in_turns.take(slice(start, None, 2)) for start in (0, 1))
    return Lists(np.append(pointers[chosen], count), names, values=values), rows[chosen]


def with_numbers(lists: Lists, missing: MissingWords) -> Lists:
    """Clean names, with Floats for their values. An item that has no value yet is `name:number`, or a name for 1."""
    try:
        names, given = _names_and_values(lists)
        return Lists(lists.pointers, *_checked(missing.cleaned(names), given, missing))
    except CellError as error:
        raise lists.error_in_item(error) from None


def weights_in(lists: Lists) -> np.ndarray | None:
    """Those that `with_numbers` gave the items, if it did."""
    return lists.values.values if isinstance(lists.values, Floats) else None


def _names_and_values(lists: Lists) -> tuple[Cells, Cells]:
    """A bare name has an empty value."""
    if lists.values is None:
        return _at_colons(lists.items.texts())
    if not isinstance(lists.values, Texts):
        return lists.items, lists.values
    values = clean(lists.values)
    whole = np.flatnonzero(values.lengths() == 0)
    if not len(whole):
        return lists.items, values
    items = lists.items.texts()
    try:
        own_names, own_values = _at_colons(items.take(whole))
    except CellError as error:
        raise error.at(whole[error.index]) from None
    return items.replaced(whole, own_names), values.replaced(whole, own_values)


def _at_colons(items: Texts) -> tuple[Texts, Texts]:
    data, starts, ends = items.bare()
    colons = np.empty(len(items), np.int64)
    maps.find_last_colons(data, starts, ends, colons)
    values = clean(Texts(data, np.minimum(colons + 1, ends), ends, origins=items.origins))
    has_colon = colons < ends
    if items.origins is not None and (index := first(has_colon & (items.origins >= FIRST_TYPED))) is not None:
        cause = f"{quoted(items[index])} is a typed time, whose last part is no weight"
        raise CellError(index, cause, Advice("encode it with {multi_hot}, or give it as a name in a map"))
    if (index := first(has_colon & ((values.lengths() == 0) | (colons == starts)))) is not None:
        lacking = "name" if colons[index] == starts[index] else "number"
        raise CellError(index, f"the item {quoted(items[index])} has no {lacking}", _WITH_ITS_NUMBER)
    return Texts(data, starts, colons, origins=items.origins), values


def _checked(names: Cells, given: Cells, missing: MissingWords) -> tuple[Cells, None, Floats]:
    numbers = floats_and_constants(missing.as_numbers(given))
    if isinstance(given, Texts):
        numbers[given.lengths() == 0] = 1
        if missing.words:  # such a number drops its item
            is_missing = missing.cleaned(given).texts().lengths() < given.lengths()
            names = names.texts().blanked(is_missing)
            numbers[is_missing] = 0
    if (index := first(~np.isfinite(numbers))) is not None:
        name = quoted(names.take([index]).texts()[0])
        cell = given.take([index]).texts().cell(0)
        advice = explain_marks(cell) or Advice("{0}, and list a word for a missing one in {missing}", _WITH_ITS_NUMBER)
        raise CellError(index, f"{name} has the weight {quoted(cell[0])}, which is not a finite number", advice)
    return names, None, Floats(numbers)


def unsplit_name(names: Texts) -> str:
    """One such as `a:1 b`, which shows that the items have another separator. It is empty if there is none."""
    data, starts, ends = names.bare()
    colons = np.empty(len(names), np.int64)
    maps.find_last_colons(data, starts, ends, colons)
    suspects = (names[row] for row in np.flatnonzero(colons < ends)[:100])
    return next((name for name in suspects if re.search(r":[+-]?[0-9.]{1,30}[\s,;]+[^\s:]*$", name[-500:])), "")
