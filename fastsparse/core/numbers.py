"""Cells as floats."""

import re

import numpy as np

from ..errors import Advice, CellError, quoted
from ..kernels import numbers
from ..kernels.table import NO_INTEGER
from . import origins
from .cells import Cells, Coded, Floats, Integers, Texts, first
from .dictionary import Dictionary
from .gaps import GAP_WORDS
from .origins import Cell
from .values.written import CONSTANTS, GAP

EXACT_POWERS = np.array([float(10**power) for power in range(23)])


def parse_floats(cells: Cells) -> np.ndarray:
    """The values of clean cells: NaN for an empty one, and infinity for what is not a finite number."""
    if isinstance(cells, Integers):
        return np.where(cells.values == NO_INTEGER, np.nan, cells.values)
    if isinstance(cells, Floats) and cells.values.dtype == np.float64:
        return cells.values + 0.0  # a copy, without negative zeros
    if isinstance(cells, Coded) and len(cells.values) < len(cells):
        return parse_floats(cells.values).take(cells.index)
    texts = cells.texts()
    if not texts.has_origin(origins.COMMA_TEXT):
        return _parse_texts(texts, ord("."))
    values = _parse_texts(texts, ord(","))
    others = np.flatnonzero(texts.all_origins() != origins.COMMA_TEXT)
    values[others] = _parse_texts(texts.take(others), ord("."))
    return values


def are_floats(cells: Cells) -> np.ndarray:
    """Which cells were typed as floats."""
    if isinstance(cells, Coded):
        return are_floats(cells.values)[cells.index]
    if isinstance(cells, Texts):
        return (cells.all_origins() == origins.FLOAT) | (cells.all_origins() == origins.NEGATIVE_ZERO)
    return np.full(len(cells), isinstance(cells, Floats))


def _parse_texts(texts: Texts, point: int) -> np.ndarray:
    values = np.empty(len(texts))
    if numbers.parse_floats(*texts.bare(), point, EXACT_POWERS, values):
        hard = np.flatnonzero(values == numbers.NEEDS_FULL_PARSER)
        if len(hard):
            data, offsets = texts.take(hard).packed()
            data[data == point] = ord(".")
            values[hard] = _parse_with_arrow(Texts.between(data, offsets))
    return values


def _parse_with_arrow(texts: Texts) -> np.ndarray:
    from .arrow import to_arrow

    return np.frombuffer(to_arrow(texts).cast("float64").buffers()[1], np.float64, len(texts)) + 0.0


def floats_and_constants(cells: Cells) -> np.ndarray:
    """`parse_floats`, with booleans as 0 and 1 and gap words as missing."""
    values = parse_floats(cells)
    return np.where(np.isinf(values), _constant_values(cells.texts()), values) if np.isinf(values).any() else values


def finite_floats(cells: Cells) -> np.ndarray:
    """`floats_and_constants`, refusing what else is not a finite number."""
    values = floats_and_constants(cells)
    if (index := first(np.isinf(values))) is not None:
        cell = cells.take(slice(index, index + 1)).texts().cell(0)
        advice = explain_marks(cell) or Advice("if it stands for a missing value, list it in {missing}")
        raise CellError(index, f"{quoted(cell[0])} is not a finite number", advice)
    return values


def first_long_integer(cells: Cells, numbers: np.ndarray) -> int | None:
    """The first cell that is a whole number with more digits than a float is sure to hold."""
    large = [] if isinstance(cells, Floats) else np.flatnonzero(np.abs(numbers) >= 2**53).tolist()
    return next((at for at in large if cells.take([at]).texts()[0].lstrip("+-").isdigit()), None)


def explain_marks(cell: Cell) -> Advice | None:
    """Advice, if the text is a number but for its decimal or thousands mark."""
    text, origin = cell
    decimal = origins.decimal_mark(origin)
    other = "," if decimal == "." else "."
    switch = Advice("{decimal} '{0}'", other)
    grouped = re.fullmatch(r"[+-]?[1-9]\d{0,2}(?P<mark>[,.'’_\s])(\d{2,3}(?P=mark))*\d{3}((?P<point>[.,])\d+)?", text)
    thousands = grouped and _thousands_advice(grouped["mark"], grouped["point"], decimal)
    if re.fullmatch(rf"[+-]?\d*[{other}]\d+([eE][+-]?\d+)?", text):
        mark = f"a decimal {'comma' if other == ',' else 'point'}"
        template = "it has {0} (pass {1}) or a thousands mark (pass {2})" if grouped else "it has {0}: pass {1}"
        return Advice(template, mark, switch, thousands)
    return Advice("it has a thousands mark: pass {0}", thousands) if grouped else None


def _thousands_advice(mark: str, point: str | None, decimal: str) -> Advice:
    mark = " " if mark.isspace() else mark.replace("’", "'")
    point = point or {".": ",", ",": "."}.get(mark, decimal)
    advice = Advice("{thousands} {0!r}", mark)
    return advice if point == decimal else Advice("{0} {decimal} '{1}'", advice, point)


def _constant_values(values: Texts) -> np.ndarray:
    """The number for each spelling of false, true and a gap, and infinity for other cells."""
    meanings = {"false": 0.0, "true": 1.0, GAP: np.nan}
    numbers = {text: meanings[constant] for text, constant in CONSTANTS.items() if constant in meanings}
    numbers |= dict.fromkeys(GAP_WORDS, np.nan)
    spellings = Dictionary()
    spellings.add(Texts.of(numbers))
    return np.array([*numbers.values(), np.inf])[spellings.find(values.without_origins())]
