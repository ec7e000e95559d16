"""Learns how a column spells its values, for the hashes and patterns that read its text."""

from typing import NamedTuple

from ..core.json_arrays import Json
from ..core.values.samples import Sampler, Samples, ShapeCodes
from ..core.values.spelling import Spelling
from ..scan.recorder import Recorder
from ..scan.rows import RowSet
from ..scan.streams import ArrayStream
from .learner import LateLearner


class SpellerInputs:
    """Where a selector will choose the training rows, it also streams the shape of every cell."""

    def __init__(self, recorder: Recorder, name: str, awaits_selection: bool) -> None:
        self.sampler = Sampler()
        recorder.observe(name, self.sampler.add)
        self._codes = ShapeCodes(self.sampler)
        self._stream: ArrayStream | None = recorder.numbers(name, self._codes.of) if awaits_selection else None

    def samples_of(self, rows: RowSet) -> Samples:
        return self.sampler.samples if self._stream is None else self._codes.samples_of(rows.distinct(self._stream))


class SpellerTally(NamedTuple):
    training: Samples
    scanned: Samples  # with the held-out rows

    def merged(self, other: "SpellerTally") -> "SpellerTally":
        return SpellerTally(self.training.merged(other.training), self.scanned.merged(other.scanned))


class Speller(LateLearner[SpellerInputs, SpellerTally]):
    """A build reads the column as it is. If some cells were not in the training text's spelling, it must read again."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.columns = (name,)
        self.spelling: Spelling | None = None  # it stays None for an encoding of format version 1
        self.needs_rescan = False
        self._awaits_selection = False

    def await_selection(self) -> None:
        """Says that not all rows will be for training."""
        self._awaits_selection = True

    def attach(self, recorder: Recorder) -> SpellerInputs:
        return SpellerInputs(recorder, self.name, self._awaits_selection)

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
