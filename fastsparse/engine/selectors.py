"""The plug point for choosing rows: which are for training, which go to another output, and which go nowhere."""

from abc import abstractmethod
from collections.abc import Sequence
from typing import Any

from ..model.learner import Inputs, Learner, Tally
from ..scan.rows import RowSet


class RowSelector(Learner[Inputs, Tally]):
    """Selectors run in turn, before any other learner. Each is fitted to, and divides, the training rows so far."""

    uses_row_numbers = False  # whether it reads `BatchView.row_numbers`; a cluster then counts the rows first

    @abstractmethod
    def select(self, inputs: Inputs, rows: RowSet, threads: int) -> list[RowSet]:
        """The rows that stay for training, then those of each output that it adds.

        On a cluster it sees one range of the input at a time, and must choose the same rows as on the whole.
        """

    def check_counts(self, counts: Sequence[int], scanned: int) -> None:
        """May refuse the numbers of rows that the outputs end up with, of all that were scanned."""


AnyRowSelector = RowSelector[Any, Any]
