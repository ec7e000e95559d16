"""A spec together with what was learnt for it."""

import copy
import math
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..columns.base import Column, InputColumn
from ..columns.extracted import Extracted
from ..columns.joined import Joined, SideTable, key_of_several
from ..columns.names import LooseNames, Names, loose
from ..core.items import PASSAGES
from ..core.layout import ColumnLayout
from ..core.lazy import lazy
from ..core.values.missing import MissingWords
from ..core.values.spelling import Spelling
from ..errors import Advice, SpecError, quoted
from ..spec import Section, Spec
from ..spec.conditions import Criterion
from ..spec.joins import key_names, key_text
from ..spec.options import READING_OPTIONS, TIME_OPTIONS
from .binary_label import BinaryLabel
from .features import features_of
from .features.feature import AnyFeature
from .features.numbers import NumberFeature
from .kept import Kept
from .label import Label
from .learner import AnyLearner, AnyRowLearner
from .speller import Speller
from .weights import Weight

if TYPE_CHECKING:
    from ..columns.times import TimeReader

_OF_ITEMS = "\0items"  # after a column's name, for the speller of its items

# Beyond these, a side file is taken to be written as the main file is.
OWN_READING_OPTIONS = ("separator", "columns", "header", "no_header", "by_position", "skip_rows", "member")


def join_reading(spec: Spec, join: Section) -> Section:
    """The reading options of a join's side file."""
    shared = spec.only(word for word in READING_OPTIONS if word not in OWN_READING_OPTIONS)
    return Section(shared | join.only(READING_OPTIONS))


def _label_of(spec: Spec) -> Label | None:
    if not spec.label:
        return None
    return BinaryLabel(spec.label, Criterion.of(spec.positive)) if spec.positive else Label(spec.label, spec.label_type)


class TrainingInput(NamedTuple):
    """What later reading must know of how the training input was read."""

    dropped: frozenset[int] | None = None  # see `read.text.dropped`
    by_version_1: bool = False  # it matched missing words and join keys by their spelling, and had Arrow read times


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
        self.label = _label_of(spec)
        self.kept = [Kept(name) for name in spec.kept_names()]
        self.weight = Weight(spec.weight) if spec.weight else None
        self.spellers = {name: self._speller(name) for name in self._spelled_names()} | self._item_spellers()
        largest = max((feature.largest_value for feature in self.features), default=1)
        self.default_dtype = "float64" if largest == math.inf else "float32"
        self.dtype = np.dtype(spec.dtype or self.default_dtype)
        if self.dtype.kind != "f" and largest > (1 if self.dtype.kind == "b" else np.iinfo(self.dtype).max):
            cause = f"--dtype {self.dtype} cannot hold this matrix's numbers or counts"
            raise SpecError(cause, Advice("use a float type"))

    def joins(self) -> list[tuple[Section, SideTable]]:
        return list(zip(self.spec.join, self.side_tables, strict=True))

    @lazy
    def key_columns(self) -> list[str]:
        """For each join, the name of the column that finds its rows. A key of several has one made for it."""
        numbered = enumerate(self.spec.join, 1)
        return [join.key if isinstance(join.key, str) else f"{key_text(join)} (join {at})" for at, join in numbered]

    def _spelled_names(self) -> list[str]:
        """The columns in use whose text is read for its own sake: by a hash, or by a pattern."""
        spec = self.spec
        roles = {spec.label, spec.weight, *spec.kept_names()}
        used = roles.union(name for feature in self.features for name in feature.columns)
        parents: dict[str, Sequence[str]] = {entry.name: [entry.column] for entry in spec.extract + spec.time}
        parents |= {name: key_names(join) for join, table in self.joins() for name in table.columns}
        while more := {parent for name, own in parents.items() if name in used for parent in own} - used:
            used |= more
        readers = (feature for feature in self.features if feature.reads_spelling)
        hashed = [name for each in readers for name in each.columns if name not in each.item_forms]
        return [*hashed, *(entry.column for entry in spec.extract if entry.name in used)]

    def _speller(self, name: str) -> Speller:
        is_text = name in self.spec.columns_of("text")
        return Speller(name, PASSAGES, as_written=True) if is_text else Speller(name)

    def _item_spellers(self) -> dict[str, Speller]:
        forms = {name: form for feature in self.features for name, form in feature.item_forms.items()}
        return {name + _OF_ITEMS: Speller(name, form) for name, form in forms.items()}

    def number_and_time_columns(self, learners: Sequence[AnyLearner]) -> list[str]:
        """The columns that these learners read as numbers or as times."""
        numbers = [each.name for each in learners if isinstance(each, NumberFeature)]
        used = {name for each in learners for name in each.columns}
        return list(dict.fromkeys(numbers + [entry.column for entry in self.spec.time if entry.name in used]))

    def row_learners(self) -> list[AnyRowLearner]:
        return [*([self.label] if self.label else []), *self.kept, *([self.weight] if self.weight else [])]

    def learners(self) -> list[AnyLearner]:
        """In the order in which they are stored."""
        return [*self.features, *self.row_learners(), *self.spellers.values()]

    @lazy
    def offsets(self) -> list[int]:
        """Once it is fitted: each feature's first column if all lie side by side, and then the width."""
        return list(accumulate((feature.width for feature in self.features), initial=0))

    @lazy
    def layout(self) -> ColumnLayout:
        """Once it is fitted: where the columns do lie."""
        widths = [[*feature.earlier_widths, feature.width] for feature in self.features]
        return ColumnLayout(np.array(widths, np.int64) if widths else np.empty((0, 1), np.int64))

    @property
    def width(self) -> int:
        return self.offsets[-1]

    def spellings(self) -> dict[str, Spelling]:
        return {name: speller.spelling for name, speller in self.spellers.items() if speller.spelling}

    def settle_spellings(self, spellings: Mapping[str, Spelling]) -> None:
        """Fits the spellers to these. A column that has none is read as it is."""
        for name, speller in self.spellers.items():
            speller.settle(spellings.get(name))

    # Columns

    @lazy
    def _missing(self) -> MissingWords:
        return self._missing_words(self.spec)

    def _missing_words(self, reading: Section) -> MissingWords:
        thousands = None if reading.thousands == "none" else reading.thousands
        if thousands == reading.decimal:
            other = "," if reading.decimal == "." else "."
            advice = Advice("pass {decimal} '{0}' with it, or {thousands} none", other)
            raise SpecError("--thousands is also the decimal mark", advice)
        by_value = not self.training_input.by_version_1
        return MissingWords(reading.missing, reading.decimal, thousands, by_value)

    def column(self, name: str, dependents: tuple[str, ...] = ()) -> Column:
        """How the named column is made from an input column. `dependents` are being made from it."""
        column = self._made(name, dependents)
        if speller := self.spellers.get(name + _OF_ITEMS):
            column.item_spelling = speller.spelling
        return column

    def _made(self, name: str, dependents: tuple[str, ...]) -> Column:
        if name in dependents:
            raise SpecError(f"the column {quoted(name)} is defined in terms of itself")
        dependents += (name,)
        spelling = self.spellers[name].spelling if name in self.spellers else None
        if name in self.supplied:
            return InputColumn(name, self._missing, spelling)
        for entry in self.spec.extract:
            if entry.name == name:
                return Extracted(self.column(entry.column, dependents), entry.pattern, spelling)
        for entry in self.spec.time:
            if entry.name == name:
                from ..columns.times import TimePart

                return TimePart(self.column(entry.column, dependents), self._time_reader(entry), entry.part, spelling)
        for key, (join, table) in zip(self.key_columns, self.joins(), strict=True):
            if name == key and table.parts:
                parts = {part: self.column(part, dependents) for part in key_names(join)}
                return key_of_several(name, parts, table.parts)
            if name in table.columns:
                cells = (
                    table.single_items(name)
                    if table.has_item_rows and self._has_whole_items(name)
                    else table.columns[name]
                )
                joined = Joined(
                    self.column(key, dependents), table, cells, self._missing_words(table.reading), spelling
                )
                return joined.normalised() if name in LooseNames(self.spec.columns_of("text")) else joined
        return InputColumn(name, self._missing, spelling)

    def _has_whole_items(self, name: str) -> bool:
        """Whether a joined cell of a key with many rows is one item. Words are the same however it is split."""
        if name in self.spec.columns_of("weighted"):  # `a:1|b:2` is no name with a number
            return False
        readers = [each for each in self.features if name in each.columns and each.kind != "text"]
        return bool(readers) and not any(feature.options.item_separator for feature in readers)

    def columns(self, learners: Iterable[AnyLearner]) -> dict[str, Column]:
        return {name: self.column(name) for learner in learners for name in learner.columns}

    def inputs_of(self, learners: Iterable[AnyLearner]) -> list[str]:
        """The columns that a reader must give for them."""
        return list(dict.fromkeys(name for column in self.columns(learners).values() for name in column.read_inputs))

    def _time_options(self, entry: Section) -> Section:
        return Section(self.spec.only(TIME_OPTIONS) | entry.only(TIME_OPTIONS))

    def _time_reader(self, entry: Section) -> "TimeReader":
        from ..columns.times import TimeReader
        from ..columns.version_1_times import Version1TimeReader

        return (Version1TimeReader if self.training_input.by_version_1 else TimeReader)(self._time_options(entry))

    def time_options_of(self, name: str) -> Section:
        """How to read a column as times: as the spec's `time` entries on that column do, if it has any."""
        options = [self._time_options(entry) for entry in self.spec.time if loose(entry.column) == loose(name)]
        if len({each.time_format for each in options}) > 1:
            cause = f"the `time` entries read {quoted(name)} in several formats"
            raise SpecError(cause, Advice("{holdout_time} needs one"))
        return options[0] if options else Section(self.spec.only(TIME_OPTIONS))

    def joined_among(self, names: Names) -> frozenset[str]:
        """The joined columns that an input with these names has itself."""
        return frozenset(
            name
            for table in self.side_tables
            for name in table.columns
            if name in names or (not table.exact_names and names.find(name) is not None)
        )

    # Variants

    def supplying(self, supplied: frozenset[str]) -> "Model":
        """The same learners, for an input whose own columns take the place of these joined ones."""
        if supplied == self.supplied:
            return self
        other = copy.copy(self)
        other.supplied = supplied
        return other

    def with_features(self, features: Sequence[AnyFeature]) -> "Model":
        """Some of its features as a matrix of their own."""
        other = copy.copy(self)
        other.features = list(features)
        for derived in ("offsets", "layout"):
            vars(other).pop(derived, None)
        return other

    def growing(self, counts_anew: bool = False) -> "Model":
        """With features that will add what they learn to what these have. See `Feature.growing`."""
        return self.with_features([feature.growing(counts_anew) for feature in self.features])

    def under(self, spec: Spec, side_tables: Sequence[SideTable]) -> "Model":
        """What was learnt, under a spec that differs in how to read, the unknown policy or the value type."""
        tables = list(map(SideTable.in_place_of, side_tables, self.side_tables))
        other = Model(spec, tables, self.training_input)
        other.settle_spellings(self.spellings())
        other.features = [own.with_options_of(new) for own, new in zip(self.features, other.features, strict=True)]
        other.label = self.label
        fitted = {kept.name: kept for kept in self.kept}
        other.kept = [fitted.get(kept.name, kept) for kept in other.kept]
        if spec.weight == self.spec.weight:
            other.weight = self.weight
        return other

    def columns_only(self) -> "Model":
        """A model that reads columns as this one does, but has no vocabularies, and so is small."""
        other = Model(self.spec, self.side_tables, self.training_input)
        other.settle_spellings(self.spellings())
        return other.supplying(self.supplied)
