"""What the scan reads of an event: its two ids, its value and its time."""

from collections.abc import Sequence

import numpy as np

from ...core.cells import Cells, first
from ...core.numbers import finite_floats, first_long_integer
from ...core.values.index import Index
from ...core.vocabulary import Counts
from ...errors import Advice, CellError, quoted
from ...model.features.categories import CellCodes, with_each_value_once
from ...model.learner import Learner, NoTally
from ...scan.recorder import Recorder
from ...scan.rows import CodeError, RowSet
from ...scan.streams import ArrayStream


class Ids(Learner[CellCodes, Counts]):
    """Users or items: the `earlier` ones of --like, then, if it `grows`, the new ones in the order of categories."""

    index: Index
    events: np.ndarray  # of each id

    def __init__(self, name: str, earlier: Index | None, grows: bool) -> None:
        self.name = name
        self.columns = (name,)
        self.earlier_count = 0 if earlier is None else len(earlier)
        self._earlier = earlier
        self._grows = grows

    def attach(self, recorder: Recorder) -> CellCodes:
        return CellCodes(recorder, self.name)

    def tally(self, inputs: CellCodes, rows: RowSet) -> Counts:
        counts = inputs.count(rows, with_counts=True, known=self._earlier)
        if len(counts.values) and not counts.values[len(counts.values) - 1]:
            code = first(inputs.values().lengths() == 0) or 0
            raise CodeError(inputs.stream, CellError(code, "the id is missing").in_column(self.name))
        return counts

    def merge(self, tallies: Sequence[Counts]) -> Counts:
        return tallies[0].merged(*tallies[1:]) if len(tallies) > 1 else tallies[0]

    def learn(self, tally: Counts) -> None:
        tally = with_each_value_once(tally, self.name)
        events = tally.all_counts()
        assert events is not None
        if self._earlier is None:
            self.index = Index(tally.values)
        else:
            self.index = self._earlier.grown(tally.values) if self._grows else self._earlier
        self.events = events[: len(self.index)]
        self._earlier = None
        self.fitted = True


class EventValues(Learner[ArrayStream, NoTally]):
    def __init__(self, name: str, may_round: bool) -> None:
        self.columns = (name,)
        self._may_round = may_round

    def tally(self, inputs: ArrayStream, rows: RowSet) -> NoTally:
        return NoTally()

    def learn(self, tally: NoTally) -> None:
        self.fitted = True

    def attach(self, recorder: Recorder) -> ArrayStream:
        missing = recorder.columns[self.columns[0]].missing

        def read(cells: Cells) -> np.ndarray:
            cells = missing.as_numbers(cells)
            numbers = finite_floats(cells)
            if not self._may_round and (index := first_long_integer(cells, numbers)) is not None:
                cause = f"{quoted(cells.take([index]).texts()[0])} has more digits than a float holds"
                raise CellError(index, cause, Advice("pass {dtype} float64 to have it rounded"))
            if (index := first(np.isnan(numbers))) is not None:
                raise CellError(index, "the value is missing", Advice("leave {value} out to count events"))
            return numbers

        return recorder.numbers(self.columns[0], read)
