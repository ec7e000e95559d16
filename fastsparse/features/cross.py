"""A column for each combination of values that training saw."""

import math
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ..core.cells import Integers
from ..core.csr import Table, as_codes, count_codes
from ..core.dictionary import Dictionary
from ..core.parallel import lazy
from ..core.vocabulary import add_up
from ..errors import CellError, InputError, SpecError, quoted
from ..options import flag
from ..scan.columns import Column
from ..scan.plan import Plan
from ..scan.rows import Rows, Slab
from ..spec import Section, Spec
from .base import UNKNOWN_ADVICE, Encoder, Feature, State, section_of, stored_array
from .bins import Bins
from .categories import Grouped
from .one_hot import OneHot

_DENSE_KEYS = 1 << 20


def check_arity(kind: str, columns: tuple[str, ...]) -> None:
    if len(columns) < 2:
        raise SpecError(f"{flag(kind)} needs at least two columns, as A,B")


class Combinations(NamedTuple):
    """Sorted keys, each of which has the parts' columns as its digits."""

    keys: np.ndarray
    counts: np.ndarray
    rows: int

    def merged(self, other: "Combinations") -> "Combinations":
        keys, groups = np.unique(np.concatenate([self.keys, other.keys]), return_inverse=True)
        counts = add_up(groups, np.concatenate([self.counts, other.counts]), len(keys))
        return Combinations(keys, counts, self.rows + other.rows)


class Cross(Grouped):
    """It fits a part for each column, and then counts the combinations. A binned column is crossed by its bins."""

    keys: np.ndarray

    def __init__(self, kind: str, columns: tuple[str, ...], options: Section, spec: Spec) -> None:
        super().__init__(kind, columns, options, spec)
        check_arity(kind, columns)
        self.parts: list[Feature] = []
        for column in columns:
            binned = [entry for entry in spec.features if column in entry.get("bins", ())]
            lenient = Section({**(spec.feature_options(binned[0]) if binned else {}), "unknown": "ignore"})
            self.parts.append((Bins if binned else OneHot)("", (column,), lenient, spec))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "_index"}

    def attach(self, plan: Plan) -> list[Any]:
        return [part.attach(plan) for part in self.parts]

    def _key_reader(self, taps: list[Any], plan: Plan) -> Callable[[Slab], np.ndarray]:
        encoders = [part.encoder(tap, plan) for part, tap in zip(self.parts, taps, strict=True)]

        def keys(slab: Slab) -> np.ndarray:
            pieces = (encode(slab) for encode in encoders)
            return self._keys(
                [table.columns if codes is None else table.columns.take(codes, mode="clip") for codes, table in pieces]
            )

        return keys

    def _keys(self, digits: list[np.ndarray]) -> np.ndarray:
        keys: Any
        keys, lowest = digits[0].astype(np.int32 if self._dense_size() else np.int64), digits[0]
        for part, digit in zip(self.parts[1:], digits[1:], strict=True):
            keys *= part.width
            keys += digit
            lowest = np.minimum(lowest, digit)
        return keys | lowest >> 31  # -1 where a part is unknown

    def tally(self, taps: list[Any], rows: Rows) -> Any:
        if not all(part.fitted for part in self.parts):
            return [None if part.fitted else part.tally(tap, rows) for part, tap in zip(self.parts, taps, strict=True)]
        read, seen = self._key_reader(taps, rows.plan), Dictionary()
        counts = np.zeros(self._dense_size(), np.int64)
        for slab in rows.slabs:
            codes = read(slab) if self._dense_size() else seen.add(Integers(read(slab)))
            if len(seen) > len(counts):
                counts = np.concatenate([counts, np.zeros(len(seen), np.int64)])
            count_codes(codes, len(counts), counts)
        used = np.flatnonzero(counts)
        keys = used if self._dense_size() else seen.integers()
        order = keys.argsort()
        return Combinations(keys[order], counts[used][order], rows.count)

    def _dense_size(self) -> int:
        """The number of possible keys if they are few enough to be their own codes, else 0."""
        possible = math.prod(part.width for part in self.parts)
        return possible if possible <= _DENSE_KEYS else 0

    def merge(self, earlier: Any, later: Any) -> Any:
        if isinstance(earlier, Combinations):
            return earlier.merged(later)
        return [a if a is None else part.merge(a, b) for part, a, b in zip(self.parts, earlier, later, strict=True)]

    def learn(self, tally: Any) -> None:
        if isinstance(tally, Combinations):
            self.keys = tally.keys
            self.group(len(tally.keys), tally.counts if self.counted else None, tally.rows)
            return
        for part, own in zip(self.parts, tally, strict=True):
            if own is not None:
                part.learn(own)
        if math.prod(part.width for part in self.parts) >= 2**63:
            raise InputError(f"--cross {quoted(self.name)} has over 2^63 possible combinations; use --hash-cross")

    @lazy
    def _index(self) -> Dictionary:
        index = Dictionary()
        index.add(Integers(self.keys))
        return index

    def _table(self, keys: np.ndarray) -> Table:
        categories = self._index.find(Integers(keys))
        return Table(self.grouping.columns(categories, self.options.unknown), unknown=categories < 0)

    def encoder(self, taps: list[Any], plan: Plan) -> Encoder:
        read = self._key_reader(taps, plan)
        if not 0 < self._dense_size() <= plan.rows:
            return lambda slab: (None, self._table(read(slab)))
        table = self._table(np.arange(-1, self._dense_size()))
        return lambda slab: (as_codes(read(slab) + 1), table)

    def encode_one(self, cells: list[Any], columns: Mapping[str, Column]) -> list[tuple[int, float]]:
        entries = [part.encode_one([cell], columns) for part, cell in zip(self.parts, cells, strict=True)]
        table = self._table(self._keys([np.array([found[0][0] if found else -1], np.int32) for found in entries]))
        if table.unknown is not None and self.refuses_unknown():
            raise CellError(0, f"this combination was not seen in training; {UNKNOWN_ADVICE}")
        return [(int(table.columns[0]), 1)] if table.full else []

    def category_names(self, categories: np.ndarray) -> list[str]:
        digits = np.unravel_index(self.keys[categories], [part.width for part in self.parts])
        names = [part.values(digit) for part, digit in zip(self.parts, digits, strict=True)]
        return [",".join(combination) for combination in zip(*names, strict=True)]

    def state(self) -> State:
        parts = {f"{at}_{name}": array for at, part in enumerate(self.parts) for name, array in part.state().items()}
        return super().state() | parts | {"keys": self.keys}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        for at, part in enumerate(self.parts):
            part.restore(section_of(state, f"{at}_"))
        self.keys = stored_array(state, "keys", "i")
        if self.keys.min() < 0 or self.keys.max() >= math.prod(part.width for part in self.parts):
            raise ValueError("a combination is out of range")
        self.restore_grouping(state, len(self.keys))


FEATURE = Cross
