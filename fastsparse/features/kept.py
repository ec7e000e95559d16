"""A column stored beside the matrix: as numbers if all its cells are plainly that, else as text."""

from typing import Any, NamedTuple

import numpy as np

from ..core import origins
from ..core.cells import Cells, Texts, fit_one_width
from ..core.numbers import parse_floats
from ..kernels import numbers, text
from ..scan.plan import Plan, Ragged, Stream
from ..scan.rows import Mapped, Rows
from .base import Learner, RowArray, RowTexts, stored_array


class Shape(NamedTuple):
    """What the cells allow. `forms` has the bit of each form in `kernels.numbers` that occurs."""

    forms: int
    longest: int

    def merged(self, other: "Shape") -> "Shape":
        return Shape(self.forms | other.forms, max(self.longest, other.longest))

    def is_text(self) -> bool:
        inexact = self.forms & numbers.LONG_INTEGER and self.forms & (numbers.FRACTION | numbers.GAP)
        return bool(self.forms & numbers.OTHER or inexact)

    def dtype(self) -> np.dtype:
        """For text, without its width."""
        if self.is_text():
            return np.dtype(str)
        return np.dtype(np.float64 if self.forms & (numbers.FRACTION | numbers.GAP) else np.int64)


class KeptTap(NamedTuple):
    stream: Stream  # of the cells' bytes
    origin: int  # which says what decimal mark they have

    def texts(self, cells: Ragged) -> Texts:
        texts = Texts.between(cells.items, cells.pointers)
        return texts.with_origin(self.origin) if self.origin else texts


class Kept(Learner):
    def __init__(self, name: str) -> None:
        self.name = name
        self.columns = (name,)
        self.shape = Shape(0, 1)

    def attach(self, plan: Plan) -> KeptTap:
        origin = plan.columns[self.name].missing.text_origin

        def pack(cells: Cells) -> Ragged:
            texts = cells.texts()
            data, offsets = texts.packed()
            if origin == origins.COMMA_TEXT:
                is_number = np.isin(texts.all_origins(), (origins.EXACT, origins.FLOAT))
                data[np.repeat(is_number, texts.lengths()) & (data == ord("."))] = ord(",")
            return Ragged(offsets, data)

        return KeptTap(plan.derive(self.name, pack, per_cell=True), origin)

    def tally(self, taps: KeptTap, rows: Rows) -> Shape:
        return self._measure(taps, rows)[0]

    def _measure(self, taps: KeptTap, rows: Rows) -> tuple[Shape, int]:
        """A shape at least as general as training's, and the bytes of all cells."""
        shape = Shape(self.shape.forms, 1)
        size = 0
        cells: Any
        for cells, _ in rows.occurrences(taps.stream, counted=False):
            texts = taps.texts(cells)
            forms = numbers.parse_integers(*texts.bare(), np.empty(len(texts), np.int64))
            if forms & numbers.FRACTION and np.isinf(parse_floats(texts)).any():
                forms |= numbers.OTHER
            shape = shape.merged(Shape(forms, int(texts.lengths().max())))
            size += len(cells.items)
        return shape, size

    def learn(self, tally: Shape) -> None:
        self.shape, self.fitted = tally, True

    def writer(self, taps: KeptTap, rows: Rows) -> RowArray | RowTexts:
        shape, size = self._measure(taps, rows)
        if shape.is_text() and not fit_one_width(shape.longest, size, rows.count):
            return RowTexts(Mapped(rows.plan, taps.stream, lambda cells: cells).per_row)
        dtype = np.dtype(f"U{shape.longest}") if shape.is_text() else shape.dtype()

        def convert(cells: Ragged) -> np.ndarray:
            texts = taps.texts(cells)
            if dtype == np.float64:
                return parse_floats(texts)
            out = np.zeros(len(cells), dtype)
            if dtype == np.int64:
                numbers.parse_integers(*texts.bare(), out)
            else:
                text.decode(*texts.bare(), dtype.itemsize // 4, out.view(np.int32))
            return out

        return RowArray(dtype, Mapped(rows.plan, taps.stream, convert).per_row)

    def state(self) -> dict[str, np.ndarray]:
        return {"shape": np.array(self.shape)}

    def restore(self, state: Any) -> None:
        forms, longest = stored_array(state, "shape", "i", 2).tolist()
        self.learn(Shape(forms, longest))
