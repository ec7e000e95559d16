"""Keeps a share of the training rows that are labelled 0, at a weight that makes up for the others."""

import numpy as np

from ..core.cells import Cells, first
from ..core.numbers import parse_floats
from ..core.parallel import parallel_map
from ..errors import Advice, CellError, quoted
from ..model.binary_label import BinaryLabel
from ..model.label import Label
from ..model.learner import NoTally
from ..scan.recorder import Recorder
from ..scan.rows import BatchView, RowSet
from ..scan.streams import ArrayStream
from .holdout import Draw
from .selectors import RowSelector

_OWN_KEYS = 1 << 62  # or the rows that a holdout left would have drawn high numbers here too
SAY_WHICH_ARE_POSITIVE = Advice("say which rows are positive with {positive}")


class NegativeSampler(RowSelector[ArrayStream, NoTally]):
    fitted = True
    uses_row_numbers = True

    def __init__(self, share: float, seed: int, label: Label) -> None:
        self._share = share
        self._draw = Draw((share,), seed)
        self._label = label
        self.columns = label.columns

    def attach(self, recorder: Recorder) -> ArrayStream:
        """Streams the label as a number."""
        label = self._label
        if isinstance(label, BinaryLabel):
            return label.attach(recorder).stream
        missing = recorder.columns[label.name].missing

        def read(cells: Cells) -> np.ndarray:
            numbers = parse_floats(missing.as_numbers(cells))
            if (index := first(np.isinf(numbers))) is not None:
                cause = f"{quoted(cells.take([index]).texts()[0])} is a word, and --sample-negatives needs the label 0"
                raise CellError(index, cause, SAY_WHICH_ARE_POSITIVE)
            return numbers

        return recorder.numbers(label.name, read)

    def select(self, inputs: ArrayStream, rows: RowSet, threads: int) -> list[RowSet]:
        def sample(view: BatchView) -> BatchView:
            is_drawn = self._draw.sides(_OWN_KEYS + view.row_numbers()) > 0
            return view.where(is_drawn | (view.values(inputs) != 0))

        def factors(view: BatchView) -> np.ndarray:
            return np.where(view.values(inputs) == 0, 1 / self._share, 1.0)

        return [RowSet(parallel_map(sample, rows.views, threads), weight_factors=factors)]
