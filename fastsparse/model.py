"""A spec together with what was learnt for it."""

import copy
import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from .core.cells import Lists, Texts
from .core.parallel import lazy
from .core.values.missing import MissingWords
from .core.values.spelling import Spelling
from .errors import SpecError, quoted
from .features import features_of
from .features.base import (
    Learner,
    State,
    store_json,
    store_texts,
    stored_array,
    stored_json,
    stored_pointers,
    stored_texts,
)
from .features.kept import Kept
from .features.label import Label
from .features.speller import Speller
from .names import Names, loose
from .options import OPTIONS, READING, TIMES
from .scan.columns import Column, Extracted, InputColumn, Joined, SideTable
from .spec import Section, Spec

# Beyond these, a side file is taken to be written as the main file is.
_OWN_READING = ("separator", "columns", "header", "by_position", "skip_rows")


def join_reading(spec: Spec, join: Section) -> Section:
    return Section(spec.only(word for word in READING if word not in _OWN_READING) | join.only(READING))


class TrainingInput(NamedTuple):
    """What later reading must know of how the training input was read."""

    dropped: frozenset[int] | None = None  # see `read.dropped`
    missing_by_value: bool = True  # see `MissingWords`


class Model:
    """`spec` has its features and column ranges spelled out. `side_tables` has one table for each of its joins."""

    supplied: frozenset[str] = frozenset()  # the joined columns that the input has itself; see `supplying`

    def __init__(
        self, spec: Spec, side_tables: Sequence[SideTable], training_input: TrainingInput | None = None
    ) -> None:
        self.spec = spec.without_secrets()
        self.side_tables = list(side_tables)
        self.training_input = training_input or TrainingInput()
        self.features = features_of(spec)
        self.label = Label(spec.label, spec.label_type) if spec.label else None
        self.kept = [Kept(name) for name in spec.keep]
        self.spellers = {name: Speller(name) for name in self._spelled_names()}
        self._check_dtype()

    def _spelled_names(self) -> list[str]:
        """The columns in use whose text is read for its own sake: by a hash, or by a pattern."""
        spec = self.spec
        used = {name for feature in self.features for name in feature.columns} | {spec.label, *spec.keep}
        parents = {entry.name: entry.column for entry in spec.extract + spec.time}
        parents |= {
            name: join.key for join, table in zip(spec.join, self.side_tables, strict=True) for name in table.columns
        }
        while more := {parents[name] for name in parents.keys() & used} - used:
            used |= more
        hashed = [name for feature in self.features if feature.reads_spelling for name in feature.columns]
        return [*hashed, *(entry.column for entry in spec.extract if entry.name in used)]

    def _check_dtype(self) -> None:
        largest = max(feature.largest_value for feature in self.features)
        self._default_dtype = "float64" if largest == math.inf else "float32"
        self.dtype = np.dtype(self.spec.dtype or self._default_dtype)
        if self.dtype.kind != "f" and largest > (1 if self.dtype.kind == "b" else np.iinfo(self.dtype).max):
            raise SpecError(f"--dtype {self.dtype} cannot hold this matrix's numbers or hash counts; use a float type")

    def learners(self) -> list[Learner]:
        return [*self.features, *([self.label] if self.label else []), *self.kept, *self.spellers.values()]

    @lazy
    def _missing(self) -> MissingWords:
        return self._missing_words(self.spec)

    def _missing_words(self, reading: Section) -> MissingWords:
        return MissingWords(reading.missing, reading.decimal, self.training_input.missing_by_value)

    def column(self, name: str, within: tuple[str, ...] = ()) -> Column:
        """How the named column is made from an input column."""
        if name in within:
            raise SpecError(f"the column {quoted(name)} is defined in terms of itself")
        spec, within = self.spec, (*within, name)
        spelling = self.spellers[name].spelling if name in self.spellers else None
        for entry in spec.extract:
            if entry.name == name:
                return Extracted(self.column(entry.column, within), entry.pattern, spelling)
        for entry in spec.time:
            if entry.name == name:
                from .scan.times import TimePart

                return TimePart(self.column(entry.column, within), self._time_options(entry), entry.part, spelling)
        for join, table in zip(spec.join, self.side_tables, strict=True):
            if name in table.columns and name not in self.supplied:
                missing = self._missing_words(join_reading(spec, join))
                return Joined(self.column(join.key, within), table, name, missing, spelling)
        return InputColumn(name, self._missing, spelling)

    def _time_options(self, entry: Section) -> Section:
        return Section(self.spec.only(TIMES) | entry.only(TIMES))

    def time_options_of(self, name: str) -> Section:
        """How to read a column as times: as the spec's `time` entries on that column do, if it has any."""
        entries = [entry for entry in self.spec.time if loose(entry.column) == loose(name)]
        options = [self._time_options(entry) for entry in entries]
        if len({each.time_format for each in options}) > 1:
            raise SpecError(f"the `time` entries read {quoted(name)} in several formats; --holdout-time needs one")
        return options[0] if options else Section(self.spec.only(TIMES))

    def joined_among(self, names: Names) -> frozenset[str]:
        """The joined columns that an input with these names has itself."""
        return frozenset(
            name
            for table in self.side_tables
            for name in table.columns
            if name in names or (not table.exact_names and names.find(name) is not None)
        )

    def supplying(self, supplied: frozenset[str]) -> "Model":
        """The same fitted model, for an input whose own columns take the place of these joined ones."""
        if supplied == self.supplied:
            return self
        other = copy.copy(self)
        other.supplied = supplied
        return other

    def columns(self, learners: Iterable[Learner]) -> dict[str, Column]:
        return {name: self.column(name) for learner in learners for name in learner.columns}

    @lazy
    def offsets(self) -> list[int]:
        """The first column of each feature, and the matrix's width."""
        return np.cumsum([0] + [feature.width for feature in self.features]).tolist()

    def under(self, spec: Spec, side_tables: Sequence[SideTable]) -> "Model":
        """What was learnt, under a spec that differs in how to read, the unknown policy or the value type."""
        other = Model(spec, side_tables, self.training_input)
        other.settle_spellings(self.spellings())
        other.label, other.kept[: len(self.kept)] = self.label, self.kept
        for at, (learnt, fresh) in enumerate(zip(self.features, other.features, strict=True)):
            other.features[at] = copy.copy(learnt)
            other.features[at].adopt(fresh)
        return other

    def spellings(self) -> dict[str, Spelling]:
        return {name: speller.spelling for name, speller in self.spellers.items() if speller.spelling}

    def settle_spellings(self, spellings: Mapping[str, Spelling]) -> None:
        for name, speller in self.spellers.items():
            speller.settle(spellings.get(name))

    def _defaults(self) -> dict[str, Any]:
        return self.spec.defaults() | ({} if self.spec.dtype else {"dtype": self._default_dtype})

    def stored_spec(self) -> dict[str, Any]:
        """The spec's words and the defaults that it relies on. The choice of reader must leave no trace."""
        return {word: value for word, value in self.spec.to_dict().items() if word != "reader"} | self._defaults()

    def state(self) -> State:
        states = (learner.state() for learner in self.learners())
        learnt = {f"{at}/{name}": array for at, own in enumerate(states) for name, array in own.items()}
        dropped = self.training_input.dropped
        facts = {
            "defaulted": list(self._defaults()),
            "missing_by_value": self.training_input.missing_by_value,
            "dropped": None if dropped is None else sorted(dropped),
            "spellings": {name: spelling.to_json() for name, spelling in self.spellings().items()},
        }
        return learnt | self.side_state() | {"training/json": store_json(facts)}

    def side_state(self) -> State:
        states = {}
        for at, table in enumerate(self.side_tables):
            state = states[f"join{at}/"] = store_texts(table.keys.values, "keys")
            state |= store_texts(Texts.of(table.columns), "names")
            state["exact_names"] = np.array([table.exact_names])
            for number, cells in enumerate(table.columns.values()):
                state |= store_texts((cells.items if isinstance(cells, Lists) else cells).texts(), str(number))
                state |= {f"{number}_items": np.diff(cells.pointers)} if isinstance(cells, Lists) else {}
        return {prefix + name: array for prefix, state in states.items() for name, array in state.items()}

    @classmethod
    def restored(cls, words: Mapping[str, Any], state: State) -> "Model":
        facts = stored_json(state, "training/json")
        sections = dict[str, State]()
        for name, array in state.items():
            section, _, rest = name.partition("/")
            sections.setdefault(section, {})[rest] = array
        tables = [_restored_table(sections[f"join{at}"]) for at in range(len(words.get("join", ())))]
        dropped = None if facts["dropped"] is None else frozenset(facts["dropped"])
        training_input = TrainingInput(dropped, bool(facts["missing_by_value"]))
        model = cls(_as_given(words, facts["defaulted"]), tables, training_input)
        if "dtype" in facts["defaulted"] and model.dtype != words["dtype"]:
            model = cls(model.spec.updated(dtype=words["dtype"]), tables, training_input)
        for at, learner in enumerate(model.learners()):
            learner.restore(sections.get(str(at), {}))
        model.settle_spellings({name: Spelling.from_json(each) for name, each in facts["spellings"].items()})
        return model


def _as_given(words: Mapping[str, Any], defaulted: Sequence[str]) -> Spec:
    """The spec as its user wrote it, and with each default of that time which is no longer the default."""
    resolved = Spec(**words)
    same = {word for word in defaulted if word == "dtype" or resolved[word] == OPTIONS[word].default}
    return Spec(**{word: value for word, value in resolved.items() if word not in same})


def _restored_table(state: State) -> SideTable:
    keys, columns = stored_texts(state, "keys"), dict[str, Texts | Lists]()
    for number, name in enumerate(stored_texts(state, "names").tolist()):
        cells = columns[name] = stored_texts(state, str(number))
        if f"{number}_items" in state:
            columns[name] = Lists(stored_pointers(stored_array(state, f"{number}_items", "i"), len(cells)), cells)
        if len(columns[name]) != len(keys) + 1:
            raise ValueError("a joined column has the wrong length")
    return SideTable(keys, columns, bool(stored_array(state, "exact_names", "b", 1)[0]))
