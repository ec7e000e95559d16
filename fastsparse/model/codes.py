"""The rows of a matrix as embedding tables and tree learners take them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..core.cells import pointers_of
from ..core.csr import INT32_LIMIT, index_dtype
from ..core.scratch import Scratch
from ..errors import Advice, FastsparseError, quoted
from ..kernels import layout as kernels
from ..kernels.layout import AS_ID, AS_LIST, AS_NUMBER
from .feature_names import without_repeats
from .model import Model

_ITEM_IDS = Scratch()
_ITEM_SLOTS = Scratch()
_ITEM_ENTRIES = Scratch()


class Bags(NamedTuple):
    """A list for each row, as `torch.nn.EmbeddingBag` takes them: that of row i starts at `ids[offsets[i]]`."""

    offsets: np.ndarray
    ids: np.ndarray
    weights: np.ndarray


@dataclass(frozen=True, eq=False)
class Codes:
    """A feature's columns count from 1, and 0 stands for none or an unknown value."""

    ids: np.ndarray  # a column for each feature that sets at most one column
    lists: dict[str, Bags]  # for each other categorical feature
    numbers: np.ndarray  # a column for each numeric feature, with NaN for a gap
    sizes: dict[str, int]  # for each categorical feature, the rows of its embedding table
    id_names: list[str]
    number_names: list[str]


class Entries(NamedTuple):
    """Some rows of a matrix: row i has the entries from `starts[i]` up to `ends[i]`."""

    starts: np.ndarray
    ends: np.ndarray
    indices: np.ndarray
    data: np.ndarray | None  # unless `Coder.needs_data` is false
    unseen_gaps: Mapping[int, np.ndarray]  # by feature, whether each row has a gap that no column marks


class Coder:
    def __init__(self, model: Model) -> None:
        features = model.features
        forms = np.array([feature.code_form for feature in features], np.int64)
        self.names = [feature.name for feature in features]  # no two categorical ones are equal, nor two numeric ones
        for group in (np.flatnonzero(forms == AS_NUMBER), np.flatnonzero(forms != AS_NUMBER)):
            for at, name in zip(group, without_repeats([self.names[at] for at in group], "{} ({})"), strict=True):
                self.names[at] = name
        self.id_names, self.list_names, self.number_names = (
            [self.names[at] for at in np.flatnonzero(forms == form)] for form in (AS_ID, AS_LIST, AS_NUMBER)
        )
        self.sizes = {self.names[at]: features[at].width + 1 for at in np.flatnonzero(forms != AS_NUMBER)}
        self._has_counts = any(each.code_form == AS_LIST and each.largest_value > 1 for each in features)
        self.needs_data = bool(self.number_names) or self._has_counts
        self._number_type = np.dtype(np.float32 if model.dtype == np.float32 else np.float64)
        self._slots = np.zeros(len(features), np.int64)
        for form in (AS_ID, AS_LIST, AS_NUMBER):
            self._slots[forms == form] = np.arange(np.count_nonzero(forms == form))
        layout = model.layout
        shifts = layout.firsts - layout.bounds[:-1] + 1
        self._ranges = layout.bounds, forms[layout.owners], self._slots[layout.owners], shifts

    def blank(self, rows: int) -> tuple[np.ndarray, np.ndarray]:
        """The `ids` and `numbers` for `fill`."""
        if max(self.sizes.values(), default=0) > INT32_LIMIT + 1:
            cause = f"{quoted(max(self.sizes, key=self.sizes.__getitem__))} has too many columns for codes of int32"
            raise FastsparseError(cause, Advice("build with a lower {hash_width}"))
        ids = np.zeros((rows, len(self.id_names)), np.int32)
        numbers = np.empty((rows, len(self.number_names)), self._number_type)
        return ids, numbers

    def codes(self, pieces: Sequence[Entries]) -> Codes:
        """For the rows of all the pieces in turn."""
        ids, numbers = self.blank(sum(len(piece.starts) for piece in pieces))
        lists = []
        start = 0
        for piece in pieces:
            rows = slice(start, start := start + len(piece.starts))
            lists.append(self.fill(piece, ids[rows], numbers[rows]))
        return self.finished(ids, numbers, lists)

    def fill(self, entries: Entries, ids: np.ndarray, numbers: np.ndarray) -> list[Bags]:
        """Fills those in, from any thread, and returns the lists."""
        rows = len(ids)
        number_entries = np.full(numbers.size, kernels.ZERO, np.int64)
        lengths = np.zeros((len(self.list_names), rows), np.int64)
        room = int((entries.ends - entries.starts).sum()) if self.list_names else 0
        items = _ITEM_IDS.get(room, np.int32), _ITEM_SLOTS.get(room, np.int32), _ITEM_ENTRIES.get(room, np.int64)
        rows_of = entries.starts, entries.ends, entries.indices.view(np.uint8), entries.indices.itemsize
        dense = ids.ravel(), ids.shape[1], number_entries, numbers.shape[1]
        count = kernels.split_rows(*rows_of, *self._ranges, *dense, lengths.ravel(), *items)
        if numbers.size:
            assert entries.data is not None
            self._fill_numbers(entries.data, number_entries, numbers.ravel())
            for feature, has_gap in entries.unseen_gaps.items():
                numbers[has_gap, self._slots[feature]] = np.nan
        return self._bags(lengths, entries.data, *(own[:count] for own in items)) if self.list_names else []

    def _bags(
        self, lengths: np.ndarray, data: np.ndarray | None, ids: np.ndarray, slots: np.ndarray, entries: np.ndarray
    ) -> list[Bags]:
        """From the items of all lists, row by row."""
        by_list = slots.astype(np.min_scalar_type(len(lengths))).argsort(kind="stable") if len(lengths) > 1 else None
        ids = ids.copy() if by_list is None else ids.take(by_list)
        weights = np.ones(len(ids), np.float32)
        if self._has_counts and data is not None:
            weights[:] = data.take(entries if by_list is None else entries.take(by_list))
        lists = []
        start = 0
        for own in lengths:
            pointers = pointers_of(own)
            items = slice(start, start := start + int(pointers[-1]))
            lists.append(Bags(pointers[:-1], ids[items], weights[items]))
        return lists

    @staticmethod
    def _fill_numbers(data: np.ndarray, number_entries: np.ndarray, numbers: np.ndarray) -> None:
        stored = data.take(number_entries, mode="clip") if len(data) else 0
        numbers[:] = np.where(number_entries >= 0, stored, np.where(number_entries == kernels.GAP, np.nan, 0))

    def finished(self, ids: np.ndarray, numbers: np.ndarray, lists: Sequence[list[Bags]]) -> Codes:
        """`lists` has what `fill` returned for each piece."""
        joined = {name: _joined([piece[at] for piece in lists]) for at, name in enumerate(self.list_names)}
        return Codes(ids, joined, numbers, self.sizes.copy(), self.id_names.copy(), self.number_names.copy())


def _joined(pieces: Sequence[Bags]) -> Bags:
    """Offsets and ids have one type, as `EmbeddingBag` wants."""
    if len(pieces) == 1 and len(pieces[0].ids) <= INT32_LIMIT:
        return pieces[0]._replace(offsets=pieces[0].offsets.astype(np.int32))
    starts = pointers_of(np.array([len(piece.ids) for piece in pieces], np.int64))
    dtype = index_dtype(int(starts[-1]))
    offsets = [np.empty(0, dtype), *(piece.offsets + start for piece, start in zip(pieces, starts, strict=False))]
    return Bags(
        np.concatenate(offsets, dtype=dtype),
        np.concatenate([np.empty(0, dtype), *(piece.ids for piece in pieces)], dtype=dtype),
        np.concatenate([np.empty(0, np.float32), *(piece.weights for piece in pieces)]),
    )
