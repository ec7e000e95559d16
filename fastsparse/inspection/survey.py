"""Counts what a matrix holds, exactly, in memory that follows neither its rows nor its width."""

import math
from collections import Counter
from collections.abc import Iterator

import numpy as np

from ..core import csr
from ..core.layout import ColumnLayout
from ..core.scratch import Scratch
from ..dataset.batches import WorkerRows, in_order, ranges_in, widened
from ..dataset.dataset import Dataset, check_class_numbers
from ..dataset.row_arrays import RowArrays
from ..encoding import FeatureRange
from ..kernels.rows import count_rows_by_feature
from ..model.label import MAX_NUMERIC_CLASSES
from ..store.format import WEIGHTS
from ..store.texts import kept_dtype, kept_rows

COMMONEST = 5
DENSE_COLUMNS = 1 << 24
SPARSE_COLUMNS = 1 << 21  # what one pass counts: a run of columns, and so many in use after it
_INDPTR = Scratch()
_INDICES = Scratch()


class FeatureCounts:
    """`place` is the feature's first range, and `later` has those that it gained by growing."""

    def __init__(self, place: FeatureRange, missing_column: int | None) -> None:
        self.place = place
        self.later: list[FeatureRange] = []
        self.missing_column = missing_column
        self.missing = 0
        self.frequencies = Counter[int]()  # how many columns have each number of entries
        self.commonest: list[tuple[int, int]] = []  # columns with their counts

    @property
    def width(self) -> int:
        return sum(each.stop - each.start for each in (self.place, *self.later))

    def add(self, columns: np.ndarray, counts: np.ndarray) -> None:
        """Takes columns in use that come after all earlier ones."""
        distinct, repeats = np.unique(counts, return_counts=True)
        self.frequencies.update(dict(zip(distinct.tolist(), repeats.tolist(), strict=True)))
        best = np.argsort(-counts, kind="stable")[:COMMONEST]
        self.commonest += zip(columns[best].tolist(), counts[best].tolist(), strict=True)
        self.commonest = sorted(self.commonest, key=lambda pair: -pair[1])[:COMMONEST]
        if self.missing_column is not None:
            self.missing += int(counts[columns == self.missing_column].sum())


class LabelCounts:
    def __init__(self) -> None:
        self.counts: Counter[float] | None = Counter()  # None once the label proves continuous
        self.low = math.inf
        self.high = -math.inf
        self.mean = 0.0

    def add(self, labels: np.ndarray, rows: int, is_text: bool) -> None:
        self.low = min(self.low, labels.min().item())
        self.high = max(self.high, labels.max().item())
        with np.errstate(all="ignore"):
            self.mean += float((labels / np.float64(rows)).sum())
        if self.counts is not None:
            values, counts = np.unique(labels, return_counts=True)
            self.counts.update(dict(zip(values.tolist(), counts.tolist(), strict=True)))
            self.counts = self.counts if is_text or len(self.counts) <= MAX_NUMERIC_CLASSES else None


class _ColumnCounts:
    """Counts the columns from `low` up to `high`, and lowers `high` when too many are in use."""

    def __init__(self, low: int, width: int) -> None:
        self.low = low
        self.high = width
        self._width = width
        self._dense = np.zeros(min(width - low, DENSE_COLUMNS), np.int64)
        self._columns = np.empty(0, np.int64)
        self._counts = np.empty(0, np.int64)
        self._waiting: list[np.ndarray] = []

    def add(self, indices: np.ndarray) -> None:
        if len(self._dense) < self._width:
            indices = indices[(indices >= self.low) & (indices < self.high)] - self.low
            is_near = indices < len(self._dense)
            self._waiting.append(indices[~is_near])
            indices = indices[is_near]
        csr.count_codes(indices, len(self._dense), self._dense)
        if sum(map(len, self._waiting)) > SPARSE_COLUMNS or len(self._waiting) > 1000:
            self._merge()

    def _merge(self) -> None:
        columns, counts = np.unique(np.concatenate(self._waiting), return_counts=True)
        columns = np.concatenate([self._columns, columns])
        counts = np.concatenate([self._counts, counts])
        order = columns.argsort(kind="stable")  # which merges two sorted runs in one sweep
        columns = columns[order]
        firsts = np.flatnonzero(np.diff(columns, prepend=-1))[: SPARSE_COLUMNS + 1]
        if len(firsts) > SPARSE_COLUMNS:
            self.high = self.low + int(columns[firsts[-1]])
            order = order[: firsts[-1]]
            firsts = firsts[:-1]
        self._columns = columns[firsts]
        self._counts = np.add.reduceat(counts[order], firsts)
        self._waiting = []

    def in_use(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Rising columns with their counts."""
        for start in range(0, len(self._dense), SPARSE_COLUMNS):
            used = start + np.flatnonzero(self._dense[start : start + SPARSE_COLUMNS])
            yield self.low + used, self._dense[used]
        if self._waiting:
            self._merge()
        yield self.low + self._columns, self._counts


class Survey:
    """One pass over the matrix, and more over its indices only if a great many hashed columns are in use."""

    def __init__(self, data: Dataset) -> None:
        self.data = data
        width = data.shape[1]
        encoding = data.encoding
        self.features = [FeatureCounts(FeatureRange("columns", "unknown", 0, width), None)]
        self.layout = encoding.model.layout if encoding else ColumnLayout(np.array([[width]]))
        if encoding:
            self.features = []
            for at, feature in enumerate(encoding.model.features):
                own = feature.missing_column()
                self.features.append(
                    FeatureCounts(encoding.features[at], None if own is None else self.layout.column_of(at, own))
                )
            for owner, place in list(zip(self.layout.owners, encoding.features, strict=True))[len(self.features) :]:
                self.features[owner].later.append(place)
        self.label = LabelCounts() if data.has_label and len(data) else None
        self.rows_set = np.zeros(len(self.features), np.int64)  # in which each feature sets a column
        self.total_weight = 0.0
        counted = self._share_out(self._first_pass())
        while counted < width:
            counted = self._share_out(self._later_pass(counted))
        _verify_kept(data)

    def _first_pass(self) -> _ColumnCounts:
        data = self.data
        counts = _ColumnCounts(0, data.shape[1])
        classes = text_classes(data)
        arrays = RowArrays.all_of(data.parts[0], data.about, data.source)._replace(kept=())
        for block in in_order(WorkerRows(data.parts), arrays):
            indptr = block.array("indptr")
            indices = block.array("indices")
            counts.add(indices)
            rows = widened(indptr, _INDPTR), widened(indices, _INDICES)
            last_rows = np.full(len(self.features), -1, np.int64)
            count_rows_by_feature(*rows, self.layout.bounds, self.layout.owners, self.rows_set, last_rows)
            if data.has_weights:
                self.total_weight += float(block.array(WEIGHTS).sum())
            if self.label:
                if classes is not None:
                    check_class_numbers(block.array("y"), len(classes), data.files)
                self.label.add(block.array("y"), len(data), classes is not None)
        return counts

    def _later_pass(self, first_column: int) -> _ColumnCounts:
        width = self.data.shape[1]
        counts = _ColumnCounts(first_column, width)
        for part, start, stop in ranges_in(self.data.parts):
            low, high = part.slice("indptr", start, stop + 1)[[0, -1]].tolist()
            counts.add(part.slice("indices", low, high).astype(csr.index_dtype(width), copy=False))
        return counts

    def _share_out(self, counted: _ColumnCounts) -> int:
        """Gives each feature its counts, and returns the first column that is still to count."""
        for columns, counts in counted.in_use():
            start = 0
            while start < len(columns):
                at = self.layout.bounds.searchsorted(columns[start], "right") - 1
                stop = int(columns.searchsorted(self.layout.bounds[at + 1]))
                self.features[self.layout.owners[at]].add(columns[start:stop], counts[start:stop])
                start = stop
        return counted.high


def _verify_kept(data: Dataset) -> None:
    """Nothing is counted in them, but a file that passes `inspect` should be whole."""
    for part in data.parts:
        for member in data.about.get("kept", {}).values():
            step = max((4 << 20) // max(kept_dtype(part, member).itemsize, 64), 1)
            for start in range(0, part.shape[0], step):
                kept_rows(part, member, start, min(start + step, part.shape[0]), data.files[0])


def text_classes(data: Dataset) -> np.ndarray | None:
    return data.classes if data.classes is not None and data.classes.dtype == object else None
