"""A column stored beside the matrix: as numbers if all its cells are plainly that, else as text."""

from typing import NamedTuple

import numpy as np

from ..core import origins
from ..core.cells import Cells, Texts, fit_one_width
from ..core.json_arrays import Json
from ..core.numbers import parse_floats
from ..core.ragged import Ragged
from ..kernels import numbers, text
from ..scan.recorder import Recorder
from ..scan.rows import RowSet
from ..scan.streams import RaggedStream
from .learner import RowArray, RowLearner, RowTexts
from .state import State, stored_array


class KeptTally(NamedTuple):
    forms: int  # the bit of each form of cell in `kernels.numbers` that occurs; these are the column's needs
    longest: int  # cell, in bytes

    def merged(self, other: "KeptTally") -> "KeptTally":
        return KeptTally(self.forms | other.forms, max(self.longest, other.longest))


class KeptInputs(NamedTuple):
    stream: RaggedStream  # of the cells' bytes
    origin: int  # which says what decimal mark they have

    def texts(self, cells: Ragged) -> Texts:
        texts = Texts.between(cells.items, cells.pointers)
        return texts.with_origin(self.origin) if self.origin else texts


class Kept(RowLearner[KeptInputs, KeptTally]):
    def __init__(self, name: str) -> None:
        self.name = name
        self.columns = (name,)
        self._training = KeptTally(0, 1)

    def attach(self, recorder: Recorder) -> KeptInputs:
        missing = recorder.columns[self.name].missing
        origin = missing.text_origin

        def pack(cells: Cells) -> Ragged:
            texts = missing.as_numbers(cells).texts()
            data, offsets = texts.packed()
            if origin == origins.COMMA_TEXT:
                is_number = np.isin(texts.all_origins(), (origins.EXACT, origins.FLOAT))
                data[np.repeat(is_number, texts.lengths()) & (data == ord("."))] = ord(",")
            return Ragged(offsets, data)

        return KeptInputs(recorder.lists(self.name, pack, per_row=True), origin)

    def tally(self, inputs: KeptInputs, rows: RowSet) -> KeptTally:
        tally = KeptTally(0, 1)
        for texts in map(inputs.texts, rows.distinct(inputs.stream)):
            forms = numbers.parse_integers(*texts.bare(), np.empty(len(texts), np.int64))
            if forms & numbers.FRACTION and np.isinf(parse_floats(texts)).any():
                forms |= numbers.OTHER
            tally = tally.merged(KeptTally(forms, int(texts.lengths().max())))
        return tally

    def learn(self, tally: KeptTally) -> None:
        self._training = tally
        self.fitted = True

    def needs(self, inputs: KeptInputs, rows: RowSet) -> int:
        if self._training.forms & numbers.OTHER:  # nothing is more general than text
            return self._training.forms
        return self._training.forms | self.tally(inputs, rows).forms

    def dtype_for(self, needs: int) -> np.dtype:
        """For text, without its width."""
        needs_float = needs & (numbers.FRACTION | numbers.GAP)
        if needs & numbers.OTHER or (needs_float and needs & numbers.LONG_INTEGER):
            return np.dtype(str)
        return np.dtype(np.float64 if needs_float else np.int64)

    def writer(self, inputs: KeptInputs, rows: RowSet, needs: int) -> RowArray | RowTexts:
        dtype = self.dtype_for(needs)
        if dtype.kind == "U":
            lengths = (np.diff(cells.pointers) for cells in rows.distinct(inputs.stream))
            measures = [(int(own.max()), int(own.sum())) for own in lengths]
            longest = max([1, *(own for own, _ in measures)])
            if not fit_one_width(longest, sum(size for _, size in measures), rows.count):
                return RowTexts(lambda view: view.values(inputs.stream))
            dtype = np.dtype(f"U{longest}")
        return RowArray(dtype, lambda view: _converted(inputs.texts(view.values(inputs.stream)), dtype))

    def state(self) -> State:
        return {"shape": np.array(self._training)}

    def restore(self, state: State) -> None:
        self.learn(KeptTally(*stored_array(state, "shape", "i", 2).tolist()))

    def tally_to_json(self, tally: KeptTally) -> Json:
        return tally

    def tally_from_json(self, stored: Json) -> KeptTally:
        return KeptTally(*stored)


def _converted(texts: Texts, dtype: np.dtype) -> np.ndarray:
    if dtype == np.float64:
        return parse_floats(texts)
    out = np.zeros(len(texts), dtype)
    if dtype == np.int64:
        numbers.parse_integers(*texts.bare(), out)
    else:
        text.decode(*texts.bare(), dtype.itemsize // 4, out.view(np.int32))
    return out
