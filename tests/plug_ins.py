"""A row selector and an assembler for the tests, in a module that a cluster's workers can import."""

from collections import Counter
from typing import NamedTuple

from fastsparse.core.hashing import murmur
from fastsparse.engine.row_assembler import RowAssembler
from fastsparse.engine.selectors import RowSelector
from fastsparse.scan.rows import RowSet


class HashCounts(NamedTuple):
    counts: Counter

    def merged(self, other):
        return HashCounts(self.counts + other.counts)


class WithoutCommonest(RowSelector):
    def __init__(self, column):
        self.columns = (column,)

    def attach(self, recorder):
        return recorder.numbers(self.columns[0], lambda cells: murmur("", cells))

    def tally(self, inputs, rows):
        return HashCounts(Counter(value for view in rows.views for value in view.values(inputs).tolist()))

    def learn(self, tally):
        ((self.commonest, _),) = tally.counts.most_common(1)
        self.fitted = True

    def select(self, inputs, rows, threads):
        return [RowSet([view.where(view.values(inputs) != self.commonest) for view in rows.views])]


class EveryOtherRowAssembler(RowAssembler):
    """It goes by the first kept column, which must number the rows."""

    def assemble(self, rows, needs):
        kept = self.scan.row_learners[0]
        numbers = kept.writer(self.scan.attached[kept].inputs, rows, needs[0]).of_view
        return super().assemble(RowSet([view.where(numbers(view) % 2 == 0) for view in rows.views]), needs)
