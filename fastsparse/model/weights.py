"""A weight for each row."""

import numpy as np

from ..core.cells import Cells, first
from ..core.json_arrays import Json
from ..core.numbers import finite_floats
from ..errors import Advice, CellError, quoted
from ..scan.recorder import Recorder
from ..scan.rows import RowSet
from ..scan.streams import ArrayStream
from .learner import NoTally, RowArray, RowLearner

WEIGHT_TYPE = np.dtype(np.float64)


class Weight(RowLearner[ArrayStream, NoTally]):
    def __init__(self, name: str) -> None:
        self.name = name
        self.columns = (name,)

    def attach(self, recorder: Recorder) -> ArrayStream:
        missing = recorder.columns[self.name].missing

        def read(cells: Cells) -> np.ndarray:
            weights = finite_floats(missing.as_numbers(cells))
            if (index := first(~(weights >= 0))) is None:
                return weights
            is_missing = np.isnan(weights[index])
            cause = "the weight is missing" if is_missing else f"the weight {weights[index]:g} is negative"
            raise CellError(index, cause, Advice("{where} {0} drops such rows", quoted(f"{self.name}>=0")))

        return recorder.numbers(self.name, read)

    def tally(self, inputs: ArrayStream, rows: RowSet) -> NoTally:
        return NoTally()

    def learn(self, tally: NoTally) -> None:
        self.fitted = True

    def needs(self, inputs: ArrayStream, rows: RowSet) -> int:
        return 0

    def dtype_for(self, needs: int) -> np.dtype:
        return WEIGHT_TYPE

    def writer(self, inputs: ArrayStream, rows: RowSet, needs: int) -> RowArray:
        return RowArray(WEIGHT_TYPE, lambda view: view.values(inputs))

    def tally_to_json(self, tally: NoTally) -> Json:
        return None

    def tally_from_json(self, stored: Json) -> NoTally:
        return NoTally()
