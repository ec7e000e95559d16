"""What everything that learns from rows provides."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any, Generic, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from ..core.json_arrays import Json
from ..core.ragged import Ragged
from ..scan.recorder import Recorder
from ..scan.rows import BatchView, RowSet
from .state import State


class Mergeable(Protocol):
    def merged(self, other: Self, /) -> Self:
        """The tally of our rows and of `other`'s, which come after them."""


Inputs = TypeVar("Inputs")
Tally = TypeVar("Tally", bound=Mergeable)


class NoTally(NamedTuple):
    """For a learner that has nothing to learn, and so is fitted from the start."""

    def merged(self, other: "NoTally") -> "NoTally":
        return self


class Learner(ABC, Generic[Inputs, Tally]):
    """Learns from the training rows in rounds, until it is `fitted`: `tally` here or on many machines, then `learn`.

    It holds nothing of any one scan. That lives in its inputs, which `attach` returns and the other methods are given.
    A fitted learner never changes. On a cluster, learners and tallies travel as pickles.
    """

    fitted = False
    columns: tuple[str, ...]  # the named columns that it reads

    @abstractmethod
    def attach(self, recorder: Recorder) -> Inputs:
        """Asks for the streams that it needs, before a scan starts."""

    def tally(self, inputs: Inputs, rows: RowSet) -> Tally:
        raise NotImplementedError

    def merge(self, tallies: Sequence[Tally]) -> Tally:
        """One tally for those of consecutive rows."""
        return reduce(lambda earlier, later: earlier.merged(later), tallies)

    def learn(self, tally: Tally) -> None:
        """Takes the tally of all training rows. It sets `fitted`, unless it needs another round."""
        raise NotImplementedError

    def prepare(self) -> None:
        """Makes what a fitted learner would make on first use, so that many threads do not each make it."""

    def state(self) -> State:
        """What was learnt, as arrays to store."""
        return {}

    def restore(self, state: State) -> None:
        """Takes a stored state back. It raises KeyError or ValueError for one that is not sound."""
        self.fitted = True


# The engine holds learners of many types side by side. It never looks into their inputs or tallies.
AnyLearner = Learner[Any, Any]


class LateLearner(Learner[Inputs, Tally]):
    """A learner that no column of the matrix depends on. A cluster fits it while writing, which can save a pass."""

    @property
    def can_wait(self) -> bool:
        return True

    @abstractmethod
    def tally_to_json(self, tally: Tally) -> Json:
        """For the note that lets a rerun skip finished rows."""

    @abstractmethod
    def tally_from_json(self, stored: Json) -> Tally: ...


AnyLateLearner = LateLearner[Any, Any]


def can_wait(learner: AnyLearner) -> bool:
    return isinstance(learner, LateLearner) and learner.can_wait


class RowArray(NamedTuple):
    """An array beside the matrix, with an element for each row."""

    dtype: np.dtype
    of_view: Callable[[BatchView], np.ndarray]


class RowTexts(NamedTuple):
    """Texts beside the matrix that are stored end to end, since one length for all would waste too much."""

    of_view: Callable[[BatchView], Ragged]


class RowLearner(LateLearner[Inputs, Tally]):
    """A column that is stored beside the matrix: the label, or a kept column.

    Its type depends on its cells. Their `needs` are bit flags, so those of several sets of rows combine by OR.
    """

    name: str

    @abstractmethod
    def needs(self, inputs: Inputs, rows: RowSet) -> int:
        """Those of these rows and, once it is fitted, of training."""

    @abstractmethod
    def dtype_for(self, needs: int) -> np.dtype: ...

    @abstractmethod
    def writer(self, inputs: Inputs, rows: RowSet, needs: int) -> RowArray | RowTexts: ...


AnyRowLearner = RowLearner[Any, Any]


def combined_needs(all_needs: Iterable[Sequence[int]]) -> list[int]:
    """What several sets of rows need together. Each has a number for each of the same learners."""
    return [reduce(operator.or_, needs) for needs in zip(*all_needs, strict=True)]


def dtypes_for(learners: Sequence[AnyRowLearner], needs: Sequence[int]) -> list[np.dtype]:
    """The types that can differ from one set of rows to another."""
    return [learner.dtype_for(own) for learner, own in zip(learners, needs, strict=True) if learner.can_wait]


class Attached(Generic[Inputs, Tally]):
    """A learner together with its inputs from one scan."""

    def __init__(self, learner: Learner[Inputs, Tally], recorder: Recorder) -> None:
        self.learner = learner
        self.inputs = learner.attach(recorder)

    def tally(self, rows: RowSet) -> Tally:
        return self.learner.tally(self.inputs, rows)


AnyAttached = Attached[Any, Any]
