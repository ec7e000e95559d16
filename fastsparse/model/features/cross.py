"""A column for each combination of values that training saw."""

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple, Self

import numpy as np

from ...columns.base import Column, RecordCell
from ...core.cells import Cells, Integers
from ...core.combinations import combinations
from ...core.csr import ColumnMap, as_codes, count_codes
from ...core.dictionary import Dictionary
from ...core.items import ListForm
from ...core.lazy import lazy
from ...core.ragged import Ragged
from ...core.vocabulary import add_up
from ...errors import Advice, CellError, InputError, quoted
from ...kernels.layout import AS_ID, AS_LIST
from ...scan.recorder import Recorder
from ...scan.rows import BatchView, RowSet, StreamMap
from ...spec import Section, Spec
from ..learner import AnyAttached, Attached, Mergeable
from ..state import State, prefixed, section_of, stored_array
from .bins import Bins
from .categories import GroupedFeature
from .feature import COMBINATION, UNKNOWN_ADVICE, AnyFeature, Encoder, Entry, entries_in
from .lists import ListFeature, declared_forms
from .multi_hot import MultiHot
from .one_hot import OneHot
from .weighted import Weighted

_DENSE_KEYS = 1 << 20

Numbers = np.ndarray | Ragged  # digits or keys: one for each row, or several where there are lists


class Combinations(NamedTuple):
    """Sorted keys and the rows that have each. A key has the columns of the crossed features as its digits."""

    keys: np.ndarray
    counts: np.ndarray
    rows: int

    def merged(self, other: "Combinations") -> "Combinations":
        keys, groups = np.unique(np.concatenate([self.keys, other.keys]), return_inverse=True)
        counts = add_up(groups, np.concatenate([self.counts, other.counts]), len(keys))
        return Combinations(keys, counts, self.rows + other.rows)


class CrossTally(NamedTuple):
    """The tallies of the crossed features that are not yet fitted, by position. Once all are, the combinations."""

    crossed: dict[int, Mergeable]
    combinations: Combinations | None = None

    def merged(self, other: "CrossTally") -> "CrossTally":
        if self.combinations and other.combinations:
            return CrossTally({}, self.combinations.merged(other.combinations))
        return CrossTally({at: tally.merged(other.crossed[at]) for at, tally in self.crossed.items()})


class Cross(GroupedFeature[list[AnyAttached], CrossTally]):
    """It first fits a feature for each column, and then counts the combinations. A binned column has its bins."""

    unknown_name = COMBINATION
    keys: np.ndarray

    def __init__(self, kind: str, columns: tuple[str, ...], options: Section, spec: Spec) -> None:
        super().__init__(kind, columns, options, spec)
        forms = declared_forms(columns, options, spec)
        self.crossed = [_feature_for(column, forms.get(column), spec) for column in columns]
        self._has_lists = bool(self.list_columns)
        self._is_weighted = any(isinstance(feature, Weighted) for feature in self.crossed)
        self.code_form = AS_LIST if self._has_lists else AS_ID
        self.largest_value = math.inf if self._is_weighted else 1

    @property
    def list_columns(self) -> Sequence[str]:
        return [name for feature in self.crossed for name in feature.list_columns]

    def __getstate__(self) -> dict[str, object]:
        """A Dictionary holds addresses, so it is made anew."""
        return {name: value for name, value in self.__dict__.items() if name != "_index"}

    def growing(self, counts_anew: bool) -> Self:
        other = super().growing(counts_anew)
        other.crossed = [feature.growing(counts_anew) for feature in self.crossed]
        return other

    def attach(self, recorder: Recorder) -> list[AnyAttached]:
        return [Attached(feature, recorder) for feature in self.crossed]

    def _possible_keys(self) -> int:
        return math.prod(feature.width for feature in self.crossed)

    def _has_dense_keys(self) -> bool:
        """Whether the possible keys are few enough to serve as codes."""
        return self._possible_keys() <= _DENSE_KEYS

    def _key_reader(self, inputs: list[AnyAttached], rows: RowSet) -> Callable[[BatchView], Numbers]:
        readers = [_digit_reader(feature, own, rows) for feature, own in zip(self.crossed, inputs, strict=True)]

        def keys(view: BatchView) -> Numbers:
            with view.placing_errors():
                return self._row_keys([read(view) for read in readers])

        return keys

    def _row_keys(self, digits: Sequence[Numbers]) -> Numbers:
        singles = [own for own in digits if not isinstance(own, Ragged)]
        return combinations(digits, self._keys) if self._has_lists else self._keys(singles)

    def _keys(self, digits: Sequence[np.ndarray]) -> np.ndarray:
        """-1 where a digit is: for an unknown value."""
        keys = digits[0].astype(np.dtype(np.int32 if self._has_dense_keys() else np.int64))
        lowest = digits[0]
        for feature, digit in zip(self.crossed[1:], digits[1:], strict=True):
            keys *= feature.width
            keys += digit
            lowest = np.minimum(lowest, digit)
        return keys | lowest >> 31

    def tally(self, inputs: list[AnyAttached], rows: RowSet) -> CrossTally:
        unfitted = {at: own.tally(rows) for at, own in enumerate(inputs) if not own.learner.fitted}
        return CrossTally(unfitted, None if unfitted else self._combinations(inputs, rows))

    def _combinations(self, inputs: list[AnyAttached], rows: RowSet) -> Combinations:
        read_keys = self._key_reader(inputs, rows)
        is_dense = self._has_dense_keys()
        seen = Dictionary()
        counts = np.zeros(self._possible_keys() if is_dense else 0, np.int64)
        for view in rows.views:
            own = _flat(read_keys(view))
            codes = own if is_dense else seen.add(Integers(own))
            if len(seen) > len(counts):
                counts = np.concatenate([counts, np.zeros(len(seen), np.int64)])
            count_codes(codes, len(counts), counts)
        used = np.flatnonzero(counts)
        keys = used if is_dense else seen.integers()
        order = keys.argsort()
        return Combinations(keys[order], counts[used][order], rows.count)

    def learn(self, tally: CrossTally) -> None:
        if not (found := tally.combinations):
            self._learn_crossed(tally.crossed)
        elif self.is_growing:
            categories = self._index.find(Integers(found.keys))
            new = np.flatnonzero(categories < 0)
            categories[new] = len(self.keys) + np.arange(len(new))
            self._take_keys(np.concatenate([self.keys, found.keys[new]]))
            self._grow(len(self.keys), add_up(categories, found.counts, len(self.keys)), found.rows)
        else:
            self.keys = found.keys
            self._group(len(found.keys), found.counts if self.needs_counts() else None, found.rows)

    def _learn_crossed(self, tallies: Mapping[int, Mergeable]) -> None:
        digits = self._digits(self.keys) if self.is_growing else None
        for at, own in tallies.items():
            self.crossed[at].learn(own)
        if self._possible_keys() >= 2**63:
            cause = f"--cross {quoted(self.name)} has over 2^63 possible combinations"
            raise InputError(cause, advice=Advice("use {hash_cross}"))
        if digits:  # the same combinations have other keys among wider features
            self._take_keys(self._keys(list(digits)).astype(np.int64))

    def _digits(self, keys: np.ndarray) -> tuple[np.ndarray, ...]:
        return np.unravel_index(keys, [max(feature.width, 1) for feature in self.crossed])

    def _take_keys(self, keys: np.ndarray) -> None:
        self.keys = keys
        vars(self).pop("_index", None)

    @lazy
    def _index(self) -> Dictionary:
        index = Dictionary()
        index.add(Integers(self.keys))
        return index

    def _map_of_keys(self, keys: np.ndarray) -> ColumnMap:
        categories = self._index.find(Integers(keys))
        return ColumnMap(self.grouping.columns(categories, self.options.unknown), unknown=categories < 0)

    def _column_map(self, keys: Numbers) -> ColumnMap:
        """With an entry for each row."""
        found = self._map_of_keys(_flat(keys))
        return self._by_row(keys, found.columns, found.unknown) if isinstance(keys, Ragged) else found

    def _by_row(self, keys: Ragged, columns: np.ndarray, is_unknown: np.ndarray | None) -> ColumnMap:
        unknown = None if is_unknown is None else keys.count_in_rows(is_unknown)
        entries = keys.with_items(columns)
        return ColumnMap.of_rows(self.added_up(entries) if self._is_weighted else entries.merged(False), unknown)

    def encoder(self, inputs: list[AnyAttached], rows: RowSet) -> Encoder:
        read_keys = self._key_reader(inputs, rows)
        if not self._has_dense_keys() or self._possible_keys() > rows.count:
            return lambda view: (None, self._column_map(read_keys(view)))
        for_every_key = self._map_of_keys(np.arange(-1, self._possible_keys()))

        def encode(view: BatchView) -> tuple[np.ndarray | None, ColumnMap]:
            keys = read_keys(view)
            codes = _flat(keys) + 1
            if not isinstance(keys, Ragged):
                return as_codes(codes), for_every_key
            assert for_every_key.unknown is not None  # since the first key is
            is_unknown = for_every_key.unknown.take(codes)
            return None, self._by_row(keys, for_every_key.columns.take(codes), is_unknown if is_unknown.any() else None)

        return encode

    def encode_record(self, cells: Sequence[RecordCell], columns: Mapping[str, Column]) -> list[Entry]:
        if self._has_lists:
            return super().encode_record(cells, columns)
        entries = [feature.encode_record([cell], columns) for feature, cell in zip(self.crossed, cells, strict=True)]
        return entries_in(self._checked_map([np.array([own[0][0] if own else -1], np.int32) for own in entries]))

    def encode_cells(self, cells: Sequence[Cells], columns: Mapping[str, Column]) -> ColumnMap:
        pairs = zip(self.crossed, cells, strict=True)
        return self._checked_map([_digits_of(feature, own, columns) for feature, own in pairs])

    def _checked_map(self, digits: Sequence[Numbers]) -> ColumnMap:
        found = self._column_map(self._row_keys(digits))
        if found.unknown is not None and self.refuses_unknown():
            raise CellError(found.unknown.nonzero()[0][0], "this combination was not seen in training", UNKNOWN_ADVICE)
        return found

    def category_names(self, categories: np.ndarray) -> list[str]:
        digits = self._digits(self.keys[categories])
        names = [feature.column_names(digit) for feature, digit in zip(self.crossed, digits, strict=True)]
        return [",".join(combination) for combination in zip(*names, strict=True)]

    def state(self) -> State:
        state = super().state()
        for at, feature in enumerate(self.crossed):
            state |= prefixed(f"{at}_", feature.state())
        return state | {"keys": self.keys}

    def restore(self, state: State) -> None:
        for at, feature in enumerate(self.crossed):
            feature.restore(section_of(state, f"{at}_"))
        self._take_keys(stored_array(state, "keys", "i"))
        if self.keys.min(initial=0) < 0 or self.keys.max(initial=-1) >= self._possible_keys():
            raise ValueError("a combination is out of range")
        self._restore_grouping(state, len(self.keys))


def _feature_for(column: str, form: ListForm | None, spec: Spec) -> AnyFeature:
    lenient = {"unknown": "ignore"}
    if binned := [entry for entry in spec.features if column in entry.get("bins", ())]:
        return Bins("", (column,), Section({**spec.feature_options(binned[0]), **lenient}), spec)
    if form is None:
        return OneHot("", (column,), Section(lenient), spec)
    options = Section({**lenient, "item_separator": form.separator})
    return (Weighted if form.is_weighted else MultiHot)("", (column,), options, spec)


def _digit_reader(feature: AnyFeature, attached: AnyAttached, rows: RowSet) -> Callable[[BatchView], Numbers]:
    if isinstance(feature, ListFeature):
        categories = StreamMap(
            attached.inputs.codes.stream, feature.categoriser(feature.scanned_items(attached.inputs))
        )

        def of_lists(view: BatchView) -> Ragged:
            codes, own = categories(view)
            return own if codes is None else own[codes]

        return of_lists
    encode = feature.encoder(attached.inputs, rows)

    def of_singles(view: BatchView) -> np.ndarray:
        codes, own = encode(view)
        return own.columns if codes is None else own.columns.take(codes, mode="clip")

    return of_singles


def _digits_of(feature: AnyFeature, cells: Cells, columns: Mapping[str, Column]) -> Numbers:
    if not isinstance(feature, ListFeature):
        return feature.encode_cells([cells], columns).columns
    codes, items = feature.items_in(cells, columns)
    return feature.categoriser(items)(codes)


def _flat(keys: Numbers) -> np.ndarray:
    return keys.items if isinstance(keys, Ragged) else keys


FEATURE = Cross
