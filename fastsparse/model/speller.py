"""Learns how a column spells its values, for the hashes and patterns that read its text."""

from typing import NamedTuple

from ..core.cells import Cells
from ..core.items import ItemFinder, ListForm
from ..core.json_arrays import Json
from ..core.ragged import Ragged
from ..core.values.samples import Sampler, Samples, ShapeCodes
from ..core.values.spelling import Spelling
from ..scan.recorder import Recorder
from ..scan.rows import RowSet
from ..scan.streams import ArrayStream, RaggedStream
from .learner import LateLearner


class SpellerInputs:
    """Where a selector will choose the training rows, it also streams the shape of every cell."""

    def __init__(self, recorder: Recorder, speller: "Speller") -> None:
        self.sampler = Sampler()
        self._codes = ShapeCodes(self.sampler)
        self._stream: ArrayStream | RaggedStream | None = None
        if speller.form is None:
            recorder.observe(speller.name, self.sampler.add)
            self._stream = recorder.numbers(speller.name, self._codes.of) if speller.awaits_selection else None
        else:
            self._attach_to_items(recorder, speller, ItemFinder(speller.form))

    def _attach_to_items(self, recorder: Recorder, speller: "Speller", finder: ItemFinder) -> None:
        column = recorder.columns[speller.name]
        missing = (column.as_written if speller.as_written else column).missing

        def sample(cells: Cells) -> None:
            self.sampler.add(finder.clean_items_of(cells, missing).items)

        def shapes(cells: Cells) -> Ragged:
            lists = finder.clean_items_of(cells, missing)
            self.sampler.add(lists.items)
            return Ragged(lists.pointers, self._codes.of(lists.items))

        if speller.awaits_selection:
            self._stream = recorder.lists(speller.name, shapes, as_written=speller.as_written)
        else:
            recorder.observe(speller.name, sample, speller.as_written)

    def samples_of(self, rows: RowSet) -> Samples:
        if isinstance(self._stream, RaggedStream):
            return self._codes.samples_of(cells.items for cells in rows.distinct(self._stream))
        return self.sampler.samples if self._stream is None else self._codes.samples_of(rows.distinct(self._stream))


class SpellerTally(NamedTuple):
    training: Samples
    scanned: Samples  # with the held-out rows

    def merged(self, other: "SpellerTally") -> "SpellerTally":
        return SpellerTally(self.training.merged(other.training), self.scanned.merged(other.scanned))


class Speller(LateLearner[SpellerInputs, SpellerTally]):
    """A build reads the column as it is. If some cells were not in the training text's spelling, it must read again.

    With a `form`, it looks at the items of the cells. For `as_written`, see `Column.as_written`.
    """

    def __init__(self, name: str, form: ListForm | None = None, as_written: bool = False) -> None:
        self.form = form
        self.as_written = as_written
        self.name = name
        self.columns = (name,)
        self.spelling: Spelling | None = None  # it stays None for an encoding of format version 1
        self.needs_rescan = False
        self.awaits_selection = False

    def await_selection(self) -> None:
        """Says that not all rows will be for training."""
        self.awaits_selection = True

    def attach(self, recorder: Recorder) -> SpellerInputs:
        return SpellerInputs(recorder, self)

    def tally(self, inputs: SpellerInputs, rows: RowSet) -> SpellerTally:
        return SpellerTally(inputs.samples_of(rows), inputs.sampler.samples)

    def learn(self, tally: SpellerTally) -> None:
        spelling = Spelling.of(tally.training)
        self.settle(spelling)
        self.needs_rescan = not spelling.keeps(tally.scanned)

    def settle(self, spelling: Spelling | None) -> None:
        self.spelling = spelling
        self.fitted = True

    def tally_to_json(self, tally: SpellerTally) -> Json:
        return [samples.to_json() for samples in tally]

    def tally_from_json(self, stored: Json) -> SpellerTally:
        return SpellerTally(*map(Samples.from_json, stored))
