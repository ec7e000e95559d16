"""The rows of a matrix as embedding tables and tree learners take them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..core.cells import pointers_of
from ..core.csr import INT32_LIMIT, index_dtype
from ..errors import Advice, FastsparseError, quoted
from ..kernels import layout as kernels
from ..kernels.layout import AS_ID, AS_LIST, AS_NUMBER
from .feature_names import without_repeats
from .model import Model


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
        forms = np.array([feature.code_form for feature in features])
        self.names = [feature.name for feature in features]  # no two categorical ones are equal, nor two numeric ones
        for group in (np.flatnonzero(forms == AS_NUMBER), np.flatnonzero(forms != AS_NUMBER)):
            for at, name in zip(group, without_repeats([self.names[at] for at in group], "{} ({})"), strict=True):
                self.names[at] = name
        self.id_names, self.list_names, self.number_names = (
            [self.names[at] for at in np.flatnonzero(forms == form)] for form in (AS_ID, AS_LIST, AS_NUMBER)
        )
        self.sizes = {self.names[at]: features[at].width + 1 for at in np.flatnonzero(forms != AS_NUMBER)}
        self.needs_data = len(self.id_names) < len(features)
        self._number_type = np.dtype(np.float32 if model.dtype == np.float32 else np.float64)
        self._slots = np.zeros(len(features), np.int64)
        for form in (AS_ID, AS_LIST, AS_NUMBER):
            self._slots[forms == form] = np.arange(np.count_nonzero(forms == form))
        layout = model.layout
        self._bounds = layout.bounds
        shifts = layout.firsts - layout.bounds[:-1] + 1
        self._ranges = np.stack([forms[layout.owners], self._slots[layout.owners], shifts], axis=1).ravel()

    def blank(self, rows: int) -> tuple[np.ndarray, np.ndarray]:
        """The `ids` and `numbers` for `fill`."""
        if max(self.sizes.values(), default=0) > INT32_LIMIT + 1:
            cause = f"{quoted(max(self.sizes, key=self.sizes.__getitem__))} has too many columns for codes of int32"
            raise FastsparseError(cause, Advice("build with a lower {hash_width}"))
        return np.zeros((rows, len(self.id_names)), np.int32), np.empty(
            (rows, len(self.number_names)), self._number_type
        )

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
        cursors = np.zeros(len(self.list_names) * rows, np.int64)

        def split(cursors: np.ndarray, items: int) -> tuple[np.ndarray, np.ndarray]:
            found = np.empty(items, np.int32), np.empty(items, np.int64)
            rows_of = entries.starts, entries.ends, entries.indices.view(np.uint8), entries.indices.itemsize
            dense = ids.ravel(), ids.shape[1], number_entries, numbers.shape[1]
            kernels.split_rows(*rows_of, self._bounds, self._ranges, *dense, cursors, *found)
            return found

        split(cursors, 0)
        if not self.needs_data:
            return []
        assert entries.data is not None
        if numbers.size:
            self._fill_numbers(entries.data, number_entries, numbers.ravel())
            for feature, has_gap in entries.unseen_gaps.items():
                numbers[has_gap, self._slots[feature]] = np.nan
        if not self.list_names:
            return []
        pointers = pointers_of(cursors)
        item_ids, item_entries = split(pointers[:-1].copy(), int(pointers[-1]))
        weights = entries.data.take(item_entries).astype(np.float32, copy=False)
        lists = []
        for at in range(len(self.list_names)):
            items = slice(pointers[at * rows], pointers[(at + 1) * rows])
            lists.append(Bags(pointers[at * rows : (at + 1) * rows] - items.start, item_ids[items], weights[items]))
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
    starts = pointers_of(np.array([len(piece.ids) for piece in pieces], np.int64))
    dtype = index_dtype(int(starts[-1]))
    offsets = [np.empty(0, dtype), *(piece.offsets + start for piece, start in zip(pieces, starts, strict=False))]
    return Bags(
        np.concatenate(offsets, dtype=dtype),
        np.concatenate([np.empty(0, dtype), *(piece.ids for piece in pieces)], dtype=dtype),
        np.concatenate([np.empty(0, np.float32), *(piece.weights for piece in pieces)]),
    )
