"""Learns how a column spells its values, for the hashes and patterns that read its text."""

from ..core.json_arrays import Json
from ..core.values.samples import Sampler, Samples
from ..core.values.spelling import Spelling
from ..scan.recorder import Recorder
from ..scan.rows import RowSet
from .learner import LateLearner


class Speller(LateLearner[Sampler, Samples]):
    """Training reads the column as it is. If that mixed a typed input's spelling with another, it must read it again.

    It learns from the held-out rows too, since they are encoded in the same pass.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self.columns = (name,)
        self.spelling: Spelling | None = None  # it stays None for an encoding of format version 1
        self.needs_rescan = False

    def attach(self, recorder: Recorder) -> Sampler:
        sampler = Sampler()
        recorder.observe(self.name, sampler.add)
        return sampler

    def tally(self, inputs: Sampler, rows: RowSet) -> Samples:
        return inputs.samples

    def learn(self, tally: Samples) -> None:
        spelling = Spelling.of(tally)
        self.settle(spelling)
        self.needs_rescan = not spelling.keeps(tally)

    def settle(self, spelling: Spelling | None) -> None:
        self.spelling = spelling
        self.fitted = True

    def tally_to_json(self, tally: Samples) -> Json:
        return tally.to_json()

    def tally_from_json(self, stored: Json) -> Samples:
        return Samples.from_json(stored)
