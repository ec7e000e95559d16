"""Cells as floats."""

import re

import numpy as np

from ..errors import CellError, quoted
from ..kernels import numbers
from .cells import NO_INTEGER, Cells, Coded, Floats, Integers, Texts, first
from .dictionary import Dictionary

_EXACT_POWERS = np.array([float(10**power) for power in range(23)])


def parse_floats(cells: Cells, decimal: str = ".") -> np.ndarray:
    """The values of clean cells: NaN for an empty one, and infinity for what is not a finite number."""
    if isinstance(cells, Integers):
        return np.where(cells.values == NO_INTEGER, np.nan, cells.values)
    if isinstance(cells, Floats) and cells.values.dtype == np.float64:
        return cells.values + 0.0  # a copy, without negative zeros
    if isinstance(cells, Coded) and len(cells.values) < len(cells):
        return parse_floats(cells.values, decimal).take(cells.index)
    texts = cells.texts()
    values, point = np.empty(len(texts)), ord("." if texts.typed else decimal)
    if numbers.parse_floats(*texts.bare(), point, _EXACT_POWERS, values):
        hard = np.flatnonzero(values == numbers.NEEDS_FULL_PARSER)
        if len(hard):
            data, offsets = texts.take(hard).packed()
            data[data == point] = ord(".")
            values[hard] = _parse_with_arrow(Texts.between(data, offsets))
    return values


def _parse_with_arrow(texts: Texts) -> np.ndarray:
    from .arrow import to_arrow

    return np.frombuffer(to_arrow(texts).cast("float64").buffers()[1], np.float64, len(texts)) + 0.0


def finite_floats(cells: Cells, decimal: str) -> np.ndarray:
    """`parse_floats`, refusing what is neither empty nor a finite number."""
    values = parse_floats(cells, decimal)
    if cells.typed and np.isinf(values).any():  # as a number, a boolean is 0 or 1
        truth = truth_values(cells.texts())
        values = np.where(truth >= 0, truth, values)
    if (index := first(np.isinf(values))) is not None:
        text = cells.take(slice(index, index + 1)).texts()[0]
        advice = explain_marks(text, decimal) or "if it stands for a missing value, list it in --missing"
        raise CellError(index, f"{quoted(text)} is not a finite number; {advice}")
    return values


def explain_marks(text: str, decimal: str) -> str | None:
    """Advice, if the text is a number but for its decimal or thousands mark."""
    other = "," if decimal == "." else "."
    flag = f"pass --decimal '{other}'"
    grouped = re.fullmatch(r"[+-]?[1-9]\d{0,2}([,.'’_\s]\d{3})+([.,]\d+)?", text)
    if re.fullmatch(rf"[+-]?\d*[{other}]\d+([eE][+-]?\d+)?", text):
        mark = f"a decimal {'comma' if other == ',' else 'point'}"
        return f"it has {mark} ({flag}) or a thousands mark (remove it)" if grouped else f"it has {mark}: {flag}"
    return "it has a thousands mark, which must be removed" if grouped else None


def truth_values(values: Texts) -> np.ndarray:
    """0 for a spelling of false, 1 for one of true, and -1 for other cells."""
    spellings = Dictionary()
    spellings.add(Texts.of(["false", "true", "False", "True", "FALSE", "TRUE"]))
    return np.fmod(spellings.find(values), 2)
