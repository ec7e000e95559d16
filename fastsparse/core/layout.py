"""Where each feature's columns lie in the matrix.

One run lays the features side by side. Each run of --grow adds a further range for each feature that grew, after all
earlier columns. A feature counts its own columns on through its ranges, so to it they are always one run.
"""

import numpy as np

from ..kernels import layout as kernels
from .cells import pointers_of
from .scratch import Scratch

_WAITING = Scratch()
_SOURCES = Scratch()


class ColumnLayout:
    """Range i has the columns from `bounds[i]` up to `bounds[i + 1]`. They are those of the feature `owners[i]`, from
    its own column `firsts[i]` on. The first ranges are one for each feature, even if it is empty.
    """

    def __init__(self, widths: np.ndarray) -> None:
        """`widths` has a row for each feature, with its width after each run."""
        sizes = np.diff(widths, axis=1, prepend=0)
        features, runs = widths.shape
        in_order = sizes.T.ravel()
        all_bounds = pointers_of(in_order)
        used = np.flatnonzero((in_order > 0) | (np.arange(len(in_order)) < features))
        self.bounds = np.append(all_bounds[used], all_bounds[-1])
        self.owners = used % max(features, 1)
        self.firsts = (widths - sizes).T.ravel()[used]
        self.has_grown = len(used) > features
        self._offsets = pointers_of(widths[:, -1])
        self._starts = pointers_of(sizes.ravel())
        self._shifts = all_bounds[:-1].reshape(runs, features).T.ravel() - self._starts[:-1]

    def locate(self, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The feature of each column, and its place among that feature's."""
        ranges = self.bounds.searchsorted(columns, "right") - 1
        return self.owners[ranges], columns - self.bounds[ranges] + self.firsts[ranges]

    def column_of(self, feature: int, own_column: int) -> int:
        side_by_side = self._offsets[feature] + own_column
        return int(side_by_side + self._shifts[self._starts.searchsorted(side_by_side, "right") - 1])

    def place(self, row_ends: np.ndarray, indices: np.ndarray, data: np.ndarray | None) -> None:
        """Changes rows that have the features side by side into the matrix's. `data` is None if it is all ones."""
        if not self.has_grown or not len(indices):
            return
        waiting = _WAITING.get(int(np.diff(row_ends, prepend=0).max()), np.int64)
        sources = _SOURCES.get(0 if data is None else len(data), np.int64)
        tables = self._offsets, self._starts, self._shifts
        kernels.place_grown(row_ends, indices.view(np.uint8), indices.itemsize, *tables, waiting, sources)
        if data is not None:
            data[:] = data.take(sources)
