"""Drops the rows that fail a --where, before anything else looks at their cells."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..columns.base import Column
from ..columns.comparisons import Comparison
from ..core.cells import Cells, Coded, Integers, Texts
from ..core.dictionary import Dictionary
from ..errors import Advice, CellError, SpecError, quoted
from ..model.model import Model
from ..scan.batch import Batch
from ..spec import Section
from ..spec.conditions import Condition

_MOST_REMEMBERED = 1 << 16
OTHER_CONDITIONS = ""  # stands for those that compare by order, whose shares of the dropped rows are not fixed


class Where(NamedTuple):
    """A condition, with the options by which its column is read as times."""

    condition: Condition
    time_options: Section


def wheres_of(model: Model, written: Sequence[str], time_words: Mapping[str, str]) -> list[Where]:
    conditions = list(map(Condition.of, written))
    lists = {name for feature in model.features for name in feature.list_columns}
    for name, criterion in conditions:
        if name in lists and criterion.value and not criterion.is_quoted and not criterion.is_of_order:
            cause = f"--where compares whole cells, and those of {quoted(name)} are lists"
            advice = Advice("put the value in quotes if that is meant, or compare an item that {extract} finds")
            raise SpecError(cause, advice)
    return [Where(each, Section({**model.time_options_of(each.column), **time_words})) for each in conditions]


class _Judge:
    """One condition. It works on distinct cells, for as long as they repeat."""

    def __init__(self, where: Where, column: Column) -> None:
        self.condition = where.condition
        self.column = column
        self._comparison = Comparison("where", where.condition.criterion, column.missing, where.time_options)
        self._seen: Dictionary | None = Dictionary()

    def passes(self, inputs: Mapping[str, Cells], rows: np.ndarray | None) -> np.ndarray:
        """For these rows of a batch, or for all. An error has the index among those."""
        cells = self.column.gathered(lambda name: inputs[name] if rows is None else inputs[name].take(rows))
        coded = self._coded(cells)
        if isinstance(coded, Coded):
            coded = coded.compact()
            try:
                return self._comparison.holds(self.column.read(coded.values)).take(coded.index)
            except CellError:
                pass  # the cells themselves tell which row is the first to have it
        return self._comparison.holds(self.column.read(cells))

    def _coded(self, cells: Cells) -> Cells:
        seen = self._seen
        if seen is None or not isinstance(cells, Texts | Integers):
            return cells
        codes = seen.add(cells)
        if len(seen) > _MOST_REMEMBERED:
            self._seen = None
        return Coded(codes, seen.values())


class RowFilter:
    """For batches of the columns `kept`, which must be read with the columns `extra` after them."""

    def __init__(self, model: Model, wheres: Sequence[Where], kept: Sequence[str]) -> None:
        # Categories come first, since they refuse hardly any cell.
        in_order = sorted(wheres, key=lambda where: where.condition.criterion.is_of_order)
        self._judges = [_Judge(where, model.column(where.condition.column)) for where in in_order]
        inputs = (name for judge in self._judges for name in judge.column.read_inputs)
        self.extra = [name for name in dict.fromkeys(inputs) if name not in kept]
        self._kept = kept

    def passing(self, batch: Batch, dropped: Counter[str]) -> Batch:
        """`dropped` counts the others, by the condition that they fail."""
        if not self._judges or not batch.rows:
            return batch
        numbers = {name: number for number, name in enumerate([*self._kept, *self.extra])}
        inputs = {name: batch.columns[numbers[name]] for judge in self._judges for name in judge.column.read_inputs}
        rows = np.arange(batch.rows)
        waiting = list(self._judges)
        faults: list[tuple[int, CellError]] = []
        while waiting and len(rows):
            judge = waiting.pop(0)
            try:
                passes = judge.passes(inputs, None if len(rows) == batch.rows else rows)
            except CellError as error:  # which does not count if another condition drops that row
                waiting.append(judge)
                faults.append((int(rows[error.index]), error.in_column(judge.condition.column)))
                if len(faults) < len(waiting):
                    continue
                row, fault = min(faults, key=lambda each: each[0])
                if not any(_drops(other, inputs, row) for other in waiting):
                    raise fault.placed(batch.place(row)) from None
                passes = rows != row
            faults = []
            count = len(rows)
            rows = np.flatnonzero(passes) if count == batch.rows else rows[passes]
            is_of_order = judge.condition.criterion.is_of_order
            dropped[OTHER_CONDITIONS if is_of_order else str(judge.condition)] += count - len(rows)
        return batch.taken(rows, len(self._kept))


def _drops(judge: _Judge, inputs: Mapping[str, Cells], row: int) -> bool:
    try:
        return not judge.passes(inputs, np.array([row]))[0]
    except CellError:
        return False
