"""A column stored beside the matrix: as numbers if all its cells are plainly that, else as text."""

from typing import Any, NamedTuple

import numpy as np

from ..core.cells import Cells, Texts, first
from ..core.numbers import parse_floats
from ..errors import CellError
from ..kernels import numbers, text
from ..scan.plan import Plan, Ragged, Stream
from ..scan.rows import Mapped, Rows
from .base import Learner, stored_array

MAX_KEPT_BYTES = 1024  # every row takes the room of the longest


class Shape(NamedTuple):
    """What the cells allow. `forms` has the bit of each form in `kernels.numbers` that occurs."""

    forms: int
    longest: int

    def merged(self, other: "Shape") -> "Shape":
        return Shape(self.forms | other.forms, max(self.longest, other.longest))

    def dtype(self) -> np.dtype:
        inexact = self.forms & numbers.LONG_INTEGER and self.forms & (numbers.FRACTION | numbers.GAP)
        if self.forms & numbers.OTHER or inexact:
            return np.dtype(f"U{self.longest}")
        return np.dtype(np.float64 if self.forms & (numbers.FRACTION | numbers.GAP) else np.int64)


class Kept(Learner):
    def __init__(self, name: str) -> None:
        self.name, self.columns, self.shape = name, (name,), Shape(0, 1)

    def attach(self, plan: Plan) -> tuple[Stream, str]:
        decimal = plan.columns[self.name].decimal

        def pack(cells: Cells) -> Ragged:
            texts = cells.texts()
            if (index := first(texts.lengths() > MAX_KEPT_BYTES)) is not None:
                raise CellError(index, f"the cell is longer than the {MAX_KEPT_BYTES:,} bytes that --keep stores")
            data, offsets = texts.packed()
            if texts.typed:
                data[data == ord(".")] = ord(decimal)
            return Ragged(offsets, data)

        return plan.derive(self.name, pack, per_cell=True), decimal

    def tally(self, taps: tuple[Stream, str], rows: Rows) -> Shape:
        shape = self.shape
        cells: Any
        for cells, _ in rows.occurrences(taps[0], counted=False):
            texts = Texts.between(cells.items, cells.pointers)
            forms = numbers.parse_integers(*texts.bare(), np.empty(len(texts), np.int64))
            if forms & numbers.FRACTION and np.isinf(parse_floats(texts, taps[1])).any():
                forms |= numbers.OTHER
            shape = shape.merged(Shape(forms, int(texts.lengths().max())))
        return shape

    def learn(self, tally: Shape) -> None:
        self.shape, self.fitted = tally, True

    def writer(self, taps: tuple[Stream, str], rows: Rows) -> tuple[np.dtype, Any]:
        """The column's type, which is at least as general as in training, and a function from a slab to its part."""
        dtype = self.tally(taps, rows).dtype()

        def convert(cells: Ragged) -> np.ndarray:
            texts, out = Texts.between(cells.items, cells.pointers), np.zeros(len(cells), dtype)
            if dtype == np.float64:
                return parse_floats(texts, taps[1])
            if dtype == np.int64:
                numbers.parse_integers(*texts.bare(), out)
            else:
                text.decode(*texts.bare(), dtype.itemsize // 4, out.view(np.int32))
            return out

        return dtype, Mapped(rows.plan, taps[0], convert).per_row

    def state(self) -> dict[str, np.ndarray]:
        return {"shape": np.array(self.shape)}

    def restore(self, state: Any) -> None:
        forms, longest = stored_array(state, "shape", "i", 2).tolist()
        self.learn(Shape(forms, min(max(longest, 1), MAX_KEPT_BYTES)))
