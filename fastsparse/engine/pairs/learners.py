"""What the scan reads of an event: its two ids, its value and its time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ...core.cells import Cells, Texts, first
from ...core.numbers import finite_floats, first_long_integer
from ...core.values.index import Index
from ...core.values.scalars import spell
from ...core.vocabulary import Counts, add_up
from ...errors import Advice, CellError, InputError, Place, SpecError, quoted
from ...model.features.categories import CellCodes, with_each_value_once
from ...model.learner import Learner, NoTally
from ...scan.recorder import Recorder
from ...scan.rows import CodeError, RowSet
from ...scan.streams import ArrayStream
from ...spec import Section
from ..moments import Moments, TimeInputs, refuse_mixed_kinds

NEVER = 2**63 - 1


class Ids(Learner[CellCodes, Counts]):
    """Users or items: the `earlier` ones of --like, then, if it `grows`, the new ones in the order of categories."""

    index: Index
    events: np.ndarray  # of each id

    def __init__(self, name: str, earlier: Texts | None, grows: bool) -> None:
        self.name = name
        self.columns = (name,)
        self.earlier_count = 0 if earlier is None else len(earlier)
        self._earlier = earlier
        self._grows = grows
        self._added: Index | None = None

    def attach(self, recorder: Recorder) -> CellCodes:
        return CellCodes(recorder, self.name)

    def tally(self, inputs: CellCodes, rows: RowSet) -> Counts:
        counts = inputs.count(rows, with_counts=True)
        if len(counts.values) and not counts.values[len(counts.values) - 1]:
            code = first(inputs.values().lengths() == 0) or 0
            raise CodeError(inputs.stream, CellError(code, "the id is missing").in_column(self.name))
        return counts

    def merge(self, tallies: Sequence[Counts]) -> Counts:
        return tallies[0].merged(*tallies[1:]) if len(tallies) > 1 else tallies[0]

    def learn(self, tally: Counts) -> None:
        values, counts, _ = with_each_value_once(tally, self.name)
        assert counts is not None
        self.index = self._known = Index(values if self._earlier is None else self._earlier)
        self.events = counts
        if self._earlier is not None:
            try:
                found = self.index.find(values)
            except CellError as error:
                raise error.in_column(self.name).placed(Place()) from None
            if self._grows and len(new := np.flatnonzero(found < 0)):
                found[new] = len(self._earlier) + np.arange(len(new))
                self._added = Index(values.take(new))
                self.index = Index(Texts.joined([self._earlier, self._added.values]))
            self.events = add_up(found[found >= 0], counts[found >= 0], len(self.index))
        self._earlier = None
        self.fitted = True

    def positions(self, inputs: CellCodes) -> np.ndarray:
        """For each code, or -1. Earlier ids are searched alone: a new word would stop `1.0` from being `1`."""
        found = inputs.categories(self._known)
        if self._added is None:
            return found
        return np.where(found < 0, self.earlier_count + inputs.categories(self._added), found)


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


class TimeKinds(NamedTuple):
    kinds: frozenset[str]

    def merged(self, other: "TimeKinds") -> "TimeKinds":
        return TimeKinds(self.kinds | other.kinds)


class EventTimes(Learner[TimeInputs, TimeKinds]):
    """Times are the keys of `Moments`. `cutoff` is that of --holdout-after, or NEVER."""

    def __init__(self, name: str, options: Section, after: object | None) -> None:
        self.columns = (name,)
        self._options = options
        self._cutoff_kinds: set[str] = set()
        self.cutoff = NEVER if after is None else self._moment_of(after)

    def _moment_of(self, given: object) -> int:
        """In the column's format, or else in ISO form."""
        cell = spell(given)
        for options in (self._options, Section(self._options.only(["time_zone"]))):
            moments = Moments(options)
            try:
                moment = int(moments.keys(Texts.of_cells([cell]))[0])
            except CellError:
                continue
            self._cutoff_kinds = moments.kinds if options is self._options else set()
            if options is self._options or "times" in moments.kinds:
                return moment
        raise SpecError(f"--holdout-after takes a time such as 2024-03-01, or a number, not {quoted(cell[0])}")

    def attach(self, recorder: Recorder) -> TimeInputs:
        return TimeInputs(recorder, self.columns[0], self._options, as_keys=True)

    def tally(self, inputs: TimeInputs, rows: RowSet) -> TimeKinds:
        return TimeKinds(frozenset(inputs.kinds))

    def learn(self, tally: TimeKinds) -> None:
        refuse_mixed_kinds(self.columns[0], tally.kinds)
        if len(tally.kinds | self._cutoff_kinds) > 1:
            cause = f"column {quoted(self.columns[0])} holds {min(tally.kinds)}, and --holdout-after is none of those"
            for_numbers = Advice("if the numbers are seconds since 1970, pass {time_format} epoch")
            raise InputError(
                cause, advice=for_numbers if "numbers" in tally.kinds else Advice("give one such as 2024-03-01")
            )
        self.fitted = True
