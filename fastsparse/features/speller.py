"""Learns how a column spells its values, for the hashes and patterns that read its text."""

from ..core.values.spelling import Sampler, Samples, Spelling
from ..scan.plan import Plan
from ..scan.rows import Rows
from .base import Learner


class Speller(Learner):
    """Training reads the column as it is. If that mixed a typed input's spelling with another, it must read it again.

    It learns from the held-out rows too, since they are encoded in the same pass.
    """

    def __init__(self, name: str) -> None:
        self.name = name
        self.columns = (name,)
        self.spelling: Spelling | None = None  # it stays None for an encoding of format version 1
        self.needs_rescan = False

    def attach(self, plan: Plan) -> Sampler:
        sampler = Sampler()
        plan.observe(self.name, sampler.add)
        return sampler

    def tally(self, taps: Sampler, rows: Rows) -> Samples:
        return taps.samples

    def learn(self, tally: Samples) -> None:
        spelling = Spelling.of(tally)
        self.settle(spelling)
        self.needs_rescan = not spelling.keeps(tally)

    def settle(self, spelling: Spelling | None) -> None:
        self.spelling = spelling
        self.fitted = True
