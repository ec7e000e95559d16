"""Keys: one text for all the spellings of a value. A word is its own key."""

import numpy as np

from ...errors import Advice, CellError
from ..cells import Cells, Coded, Floats, Texts, first
from ..origins import FLOAT, MOMENT, TEXT, Cell
from .precision import Precision
from .shapes import Shapes
from .styles import NumberStyle, TimeStyle, at_offset
from .written import GAP, Number, Time, read_value

# The exponents keep a short cell, such as 1e999, from having a long key.
_NUMBERS = NumberStyle(signed_zero=True, smallest_plain=-30, largest_plain=40)
_TIMES = TimeStyle(bare_dates=True)
_FLOAT32 = Precision(not_single=True, full=True)


def exact_key(cell: Cell) -> str:
    """Equal for equal numbers and for equal instants. It keeps the sign of zero, and whether a time has a zone."""
    value = read_value(*cell)
    if isinstance(value, Number):
        return _NUMBERS.write(value)
    if isinstance(value, Time):
        return _TIMES.write(at_offset(value, 0))
    return value or cell[0]


def loose_key(cell: Cell) -> str:
    """Also equal for 0 and -0, and for a time in UTC and the same time without a zone."""
    value = read_value(*cell)
    if isinstance(value, Number) and not value.digits:
        return "0"
    if isinstance(value, Time) and value.offset == 0:
        return _TIMES.write(value._replace(offset=None))
    return exact_key(cell)


def group_keys(cells: Cells) -> Texts | Coded:
    """Equal for all cells that could be one value, so that no group of rows is ever taken for two."""
    _refuse_doubtful_groups(cells)
    if isinstance(cells, Coded):
        return Coded(cells.index, group_keys(cells.values).texts())
    keys = Shapes(cells.texts()).rewritten(_group_key).with_origin(FLOAT)
    shortened = _FLOAT32.respelled(keys)  # a record holds a float32 with all its digits
    return keys if shortened is keys else Shapes(shortened).rewritten(_group_key)


def _refuse_doubtful_groups(cells: Cells) -> None:
    """These have spellings in a CSV file or a record that nothing shows to be the same value."""
    if isinstance(cells, Floats) and cells.values.itemsize < 8:
        if (index := first(np.abs(cells.values) > 2 ** (np.finfo(cells.values.dtype).nmant + 1))) is not None:
            cause = f"a {cells.values.dtype} this large is rounded, and cannot tell groups apart"
            raise CellError(index, cause, Advice("give the column as integers or text"))
    elif isinstance(cells, Texts) and cells.has_origin(MOMENT):
        are_durations = Shapes(cells).judged(lambda shape: isinstance(read_value(*shape), Number), for_words=False)
        if (index := first(are_durations.view(bool) & (cells.all_origins() == MOMENT))) is not None:
            cause = "a duration cannot name a group, since each program writes it in its own way"
            raise CellError(index, cause, Advice("give the column as numbers or text"))


def _group_key(cell: Cell) -> str:
    key = loose_key((exact_key(cell), TEXT))
    return "" if key == GAP else key
