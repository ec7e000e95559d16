"""A spec together with what was learnt for it."""

import copy
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from .core.cells import Lists, Texts
from .core.parallel import lazy
from .errors import SpecError, quoted
from .features import features_of
from .features.base import Learner, State, store_texts, stored_array, stored_pointers, stored_texts
from .features.kept import Kept
from .features.label import Label
from .options import READING, TIMES
from .scan.columns import Column, Extracted, InputColumn, Joined, SideTable
from .spec import Section, Spec

# Beyond these, a side file is taken to be written as the main file is.
_OWN_READING = ("separator", "columns", "header", "by_position", "skip_rows")


def join_reading(spec: Spec, join: Section) -> Section:
    return Section(spec.only(word for word in READING if word not in _OWN_READING) | join.only(READING))


class Model:
    """`spec` has its features and column ranges spelled out. `side_tables` has one table for each of its joins."""

    def __init__(self, spec: Spec, side_tables: Sequence[SideTable]) -> None:
        self.spec, self.side_tables = spec, list(side_tables)
        self.features = features_of(spec)
        self.label = Label(spec.label, spec.label_type == "text") if spec.label else None
        self.kept = [Kept(name) for name in spec.keep]
        self._check_dtype()

    def _check_dtype(self) -> None:
        largest = max(feature.largest_value for feature in self.features)
        self.dtype = np.dtype(self.spec.dtype or ("float64" if largest == math.inf else "float32"))
        if self.dtype.kind != "f" and largest > (1 if self.dtype.kind == "b" else np.iinfo(self.dtype).max):
            raise SpecError(f"--dtype {self.dtype} cannot hold this matrix's numbers or hash counts; use a float type")

    def learners(self) -> list[Learner]:
        return [*self.features, *([self.label] if self.label else []), *self.kept]

    def column(self, name: str, within: tuple[str, ...] = ()) -> Column:
        """How the named column is made from an input column."""
        if name in within:
            raise SpecError(f"the column {quoted(name)} is defined in terms of itself")
        spec, within = self.spec, (*within, name)
        for entry in spec.extract:
            if entry.name == name:
                return Extracted(self.column(entry.column, within), entry.pattern)
        for entry in spec.time:
            if entry.name == name:
                from .scan.times import Clock, TimePart

                clock = Clock(self.column(entry.column, within), Section(spec.only(TIMES) | entry.only(TIMES)))
                return TimePart(clock, entry.part)
        for join, table in zip(spec.join, self.side_tables, strict=True):
            if name in table.columns:
                return Joined(self.column(join.key, within), table, name, join_reading(spec, join))
        return InputColumn(name, spec)

    def columns(self, learners: Iterable[Learner]) -> dict[str, Column]:
        return {name: self.column(name) for learner in learners for name in learner.columns}

    @lazy
    def offsets(self) -> list[int]:
        """The first column of each feature, and the matrix's width."""
        return np.cumsum([0] + [feature.width for feature in self.features]).tolist()

    def under(self, spec: Spec, side_tables: Sequence[SideTable]) -> "Model":
        """What was learnt, under a spec that differs in how to read, the unknown policy or the value type."""
        other = Model(spec, side_tables)
        other.label, other.kept[: len(self.kept)] = self.label, self.kept
        for at, (learnt, fresh) in enumerate(zip(self.features, other.features, strict=True)):
            other.features[at] = copy.copy(learnt)
            other.features[at].adopt(fresh)
        return other

    def stored_spec(self) -> dict[str, Any]:
        """The spec's words, but for the choice of reader, which must leave no trace in the result."""
        return {word: value for word, value in self.spec.to_dict().items() if word != "reader"}

    def state(self) -> State:
        states = (learner.state() for learner in self.learners())
        return {
            f"{at}/{name}": array for at, own in enumerate(states) for name, array in own.items()
        } | self.side_state()

    def side_state(self) -> State:
        states = {}
        for at, table in enumerate(self.side_tables):
            state = states[f"join{at}/"] = store_texts(table.keys.values, "keys")
            state |= store_texts(Texts.of(table.columns), "names")
            for number, cells in enumerate(table.columns.values()):
                state |= store_texts((cells.items if isinstance(cells, Lists) else cells).texts(), str(number))
                state |= {f"{number}_items": np.diff(cells.pointers)} if isinstance(cells, Lists) else {}
        return {prefix + name: array for prefix, state in states.items() for name, array in state.items()}

    @classmethod
    def restored(cls, words: Mapping[str, Any], state: State) -> "Model":
        spec, sections = Spec(**words), dict[str, State]()
        for name, array in state.items():
            section, _, rest = name.partition("/")
            sections.setdefault(section, {})[rest] = array
        model = cls(spec, [_restored_table(sections[f"join{at}"]) for at in range(len(spec.join))])
        for at, learner in enumerate(model.learners()):
            learner.restore(sections.get(str(at), {}))
        return model


def _restored_table(state: State) -> SideTable:
    keys, columns = stored_texts(state, "keys"), dict[str, Texts | Lists]()
    for number, name in enumerate(stored_texts(state, "names").tolist()):
        cells = columns[name] = stored_texts(state, str(number))
        if f"{number}_items" in state:
            columns[name] = Lists(stored_pointers(stored_array(state, f"{number}_items", "i"), len(cells)), cells)
        if len(columns[name]) != len(keys) + 1:
            raise ValueError("a joined column has the wrong length")
    return SideTable(keys, columns)
