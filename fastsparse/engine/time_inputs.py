"""The times by which rows are split."""

from collections.abc import Sequence, Set
from typing import NamedTuple

from ..columns.moments import Moment, Moments
from ..errors import Advice, InputError, SpecError, quoted
from ..model.learner import Learner
from ..scan.recorder import Recorder
from ..scan.rows import RowSet
from ..spec import Section


class TimeInputs(Moments):
    def __init__(self, recorder: Recorder, name: str, options: Section, as_keys: bool = False) -> None:
        super().__init__(options)
        self.stream = recorder.numbers(name, self.keys if as_keys else self.floats)


def refuse_mixed_kinds(name: str, kinds: Set[str]) -> None:
    if len(kinds) > 1:
        cause = "it holds both numbers and times, which --holdout-time cannot put in one order"
        raise InputError(
            f"column {quoted(name)}: {cause}", advice=Advice("say what the numbers are with {time_format}")
        )


class TimeKinds(NamedTuple):
    kinds: frozenset[str]

    def merged(self, other: "TimeKinds") -> "TimeKinds":
        return TimeKinds(self.kinds | other.kinds)


class EventTimes(Learner[TimeInputs, TimeKinds]):
    """Times are the keys of `Moments`. `cutoffs` are those of --holdout-after, rising."""

    def __init__(self, name: str, options: Section, after: Sequence[object]) -> None:
        self.columns = (name,)
        self._options = options
        moments = [Moment.of(given, options, "holdout_after") for given in after]
        self.cutoffs = tuple(moment.key for moment in moments)
        self._cutoff_kinds = frozenset[str]().union(*(moment.kinds for moment in moments))
        if list(self.cutoffs) != sorted(set(self.cutoffs)):
            raise SpecError("each --holdout-after must be later than the one before it")

    def attach(self, recorder: Recorder) -> TimeInputs:
        return TimeInputs(recorder, self.columns[0], self._options, as_keys=True)

    def tally(self, inputs: TimeInputs, rows: RowSet) -> TimeKinds:
        return TimeKinds(frozenset(inputs.kinds))

    def learn(self, tally: TimeKinds) -> None:
        refuse_mixed_kinds(self.columns[0], tally.kinds)
        if len(tally.kinds | self._cutoff_kinds) > 1:
            kind = min(tally.kinds)
            cause = f"column {quoted(self.columns[0])} holds {kind}, and --holdout-after is none of those"
            raise InputError(cause, advice=Moment.advice_for(kind))
        self.fitted = True
