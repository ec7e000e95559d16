"""Python's objects as the cells that a typed table of them would give."""

import re
from collections.abc import Collection, Iterable, Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from numbers import Integral, Real
from typing import TypeGuard

import numpy as np

from ...errors import Advice, CellError, quoted
from .. import origins
from ..cells import Texts, spell_float
from ..origins import Cell
from .styles import PLAIN_DIGITS, TimeStyle
from .written import Number, Time, read_value

LIST_TYPES = (list, tuple, set, np.ndarray)
NOT_UNICODE = "it holds text with a lone surrogate, which is not Unicode"
MISSING: Cell = "", origins.TEXT


def spell(value: object) -> Cell:
    if isinstance(value, str):
        return str(value), origins.TEXT
    if isinstance(value, bool | np.bool_):
        return ("true" if value else "false"), origins.EXACT
    if isinstance(value, int | Integral) and not isinstance(value, np.timedelta64):
        return spell_integer(int(value)), origins.EXACT
    if isinstance(value, float | Real) and not isinstance(value, np.timedelta64):
        number = value if isinstance(value, np.floating) else float(value)
        is_negative_zero = number == 0 and np.signbit(number)
        return spell_float(number), origins.NEGATIVE_ZERO if is_negative_zero else origins.FLOAT
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return MISSING
    if type(value).__name__ in ("Interval", "Period"):
        return str(value), origins.TEXT
    if isinstance(value, Decimal):
        return _spell_decimal(value), origins.EXACT
    if isinstance(value, date | time):
        return _spell_time(value), origins.MOMENT
    if isinstance(value, np.datetime64):
        return _spell_numpy_time(value), origins.MOMENT
    if isinstance(value, timedelta | np.timedelta64):
        exact = value.to_timedelta64() if hasattr(value, "to_timedelta64") else np.timedelta64(value)  # pandas' has ns
        if np.datetime_data(exact.dtype)[0] in ("Y", "M"):
            raise CellError(0, "a duration in months or years has no fixed length")
        return spell_float(exact / np.timedelta64(1, "s")), origins.MOMENT
    if isinstance(value, Mapping):
        advice = Advice("name one after a dot, such as {0}", quoted(f".{next(iter(value), 'field')}"))
        raise CellError(0, "it holds an object with fields of its own", advice)
    if is_list_value(value):
        raise CellError(0, "it holds lists of lists, which cannot be encoded")
    return _spell_with_arrow(value)


def spell_integer(value: int) -> str:
    return str(value) if value.bit_length() < 1000 else format(Decimal(value), "f")  # `str` has a limit


def is_list_value(value: object) -> TypeGuard[Collection]:
    return isinstance(value, LIST_TYPES) and getattr(value, "shape", None) != ()


def spell_all(values: Iterable[object]) -> Texts:
    cells: list[Cell] = []
    try:
        cells.extend(map(spell, values))
        return Texts.of_cells(cells)
    except CellError as error:
        raise error.at(len(cells)) from None
    except UnicodeError:
        index = next((at for at, (text, _) in enumerate(cells) if re.search("[\ud800-\udfff]", text)), len(cells))
        raise CellError(index, NOT_UNICODE) from None


def _spell_decimal(value: Decimal) -> str:
    number = read_value(str(value), origins.EXACT)
    if isinstance(number, Number):
        return PLAIN_DIGITS.write(number)
    return str(value) if value.is_finite() else "" if value.is_nan() else spell_float(float(value))


def _spell_time(value: date | time) -> str:
    text = value.isoformat()
    moment = read_value(text, origins.MOMENT)
    if not isinstance(value, datetime | time) or not isinstance(moment, Time):
        return text
    return TimeStyle(utc="Z" if value.tzname() == "UTC" else "").write(moment)


def _spell_numpy_time(value: np.datetime64) -> str:
    if np.isnat(value):
        return ""
    unit = np.datetime_data(value.dtype)[0]
    if unit in ("Y", "M", "W", "D"):
        return str(value.astype("M8[D]"))
    text = str(value.astype("M8[s]") if unit in ("h", "m") else value)
    moment = read_value(text, origins.MOMENT)
    return TimeStyle().write(moment) if isinstance(moment, Time) else text


def _spell_with_arrow(value: object) -> Cell:
    import pyarrow as pa

    from ..arrow import from_arrow

    try:
        return from_arrow(pa.array([value])).texts().cell(0)
    except (pa.ArrowException, TypeError, ValueError):
        raise CellError(0, f"a {type(value).__name__} cannot be encoded") from None
