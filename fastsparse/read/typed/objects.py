"""What Python's containers hold: one record, columns or rows."""

from collections.abc import Mapping, Sequence, Set, Sized

import numpy as np

from ...errors import Advice, InputError

NAME = "the table"


def is_columns(data: Mapping) -> bool:
    """Rather than one record."""
    shapes = (getattr(value, "shape", isinstance(value, Sized)) for value in data.values())
    return all(shapes) and not any(isinstance(value, str | bytes) for value in data.values())


def check_columns(data: Mapping) -> None:
    """Refuses a dict whose values do not line up by position."""
    if not is_columns(data):
        raise InputError(
            "a dict must hold a sequence for each column", NAME, advice=Advice("one record goes in a list")
        )
    is_split = {"index", "columns", "data"} <= data.keys() and all(map(is_row, data["data"]))
    if is_split or any(isinstance(column, Mapping) for column in data.values()):
        advice = Advice('give the frame itself, or its to_dict("list") or to_dict("records")')
        raise InputError(
            "this dict holds a frame's index, and its rows cannot be told from its columns", NAME, advice=advice
        )
    if any(isinstance(column, Set) for column in data.values()):
        raise InputError("a set has no order, so it cannot be a column", NAME, advice=Advice("give a list"))
    indexes = [column.index for column in data.values() if hasattr(column, "iloc")]
    if not all(index.equals(indexes[0]) for index in indexes[1:]):
        raise InputError(
            "these Series have different indexes", NAME, advice=Advice("line them up with pandas.DataFrame(...) first")
        )


def is_named_row(item: object) -> bool:
    """As `sqlite3.Row` is: a sequence of values that also has their keys."""
    return isinstance(item, Sequence) and hasattr(item, "keys")


def is_row(item: object) -> bool:
    return isinstance(item, list | tuple) or is_named_row(item) or (isinstance(item, np.ndarray) and item.ndim == 1)


def holds_rows(items: Sequence[object]) -> bool:
    """Whether a list is one table, of records or of rows, and not a list of inputs."""
    if not items:
        return False
    first = items[0]
    is_records = isinstance(first, list | tuple) and any(isinstance(item, Mapping) for item in first[:1])
    return isinstance(first, Mapping) or (is_row(first) and not is_records)
