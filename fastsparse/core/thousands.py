"""Numbers whose digits are written in groups, such as 1,200.25."""

import re

import numpy as np

from .cells import Cells, Coded, Texts
from .origins import FIRST_TYPED

# Spreadsheets write these where a person would type the plain mark.
_VARIANTS = {" ": " \u00a0\u202f", "'": "'’"}


def without_thousands(cells: Cells, mark: str, decimal: str) -> Cells:
    """Clean cells without the mark, where it stands between whole groups: of three digits, or as in India."""
    if isinstance(cells, Coded):
        return Coded(cells.index, without_thousands(cells.values, mark, decimal).texts())
    if not isinstance(cells, Texts):
        return cells
    import pyarrow.compute as pc

    from .arrow import from_arrow, to_arrow

    marks = f"[{_VARIANTS.get(mark, mark)}]"
    grouped = rf"^[+-]?[1-9]\d{{0,2}}({marks}\d{{2,3}})*{marks}\d{{3}}({re.escape(decimal)}\d*)?$"
    matches = from_arrow(pc.match_substring_regex(to_arrow(cells), grouped))
    if not isinstance(matches, Coded):  # there are no cells
        return cells
    rows = np.flatnonzero(matches.index & (cells.all_origins() < FIRST_TYPED))
    plain = to_arrow(cells.take(rows))
    for each in _VARIANTS.get(mark, mark):
        plain = pc.replace_substring(plain, each, "")
    return cells.replaced(rows, from_arrow(plain).texts()).with_origins(cells.origins) if len(rows) else cells
