"""A column for each range of numbers. A number on an edge is in the upper bin, and the outer bins are open."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..core.cells import spell_float
from ..core.quantiles import Histogram, Selection
from ..scan.rows import Rows
from ..spec import Section, Spec
from .base import MISSING, State, stored_array
from .numeric import NumberTap, OfNumbers, Range

Tally = tuple[Range | None, Histogram | None]


class Bins(OfNumbers):
    edges: np.ndarray  # those between bins

    def __init__(self, kind: str, columns: tuple[str, ...], options: Section, spec: Spec) -> None:
        super().__init__(kind, columns, options, spec)
        self._strategy = "edges" if options.bin_edges else options.bin_strategy
        self._selection = Selection(2 * options.bin_count) if self._strategy == "quantile" else None
        self._range: Range | None = None

    def tally(self, taps: NumberTap, rows: Rows) -> Tally:
        parts: Any = rows.occurrences(taps.stream, counted=True)
        return None if self._range else Range.of(rows, taps), self._selection.look(parts) if self._selection else None

    def merge(self, earlier: Tally, later: Tally) -> Any:
        return tuple(first and first.merged(second) for first, second in zip(earlier, later, strict=True))  # type: ignore[arg-type]

    def learn(self, tally: Tally) -> None:
        seen = self._range = self._range or tally[0]
        assert seen is not None
        if self._strategy == "edges":
            edges = np.array(self.options.bin_edges)
        elif self._strategy == "log":
            edges = np.array([0] + [2.0**power for power in range(math.frexp(max(seen.high, 0))[1])])
        elif seen.low >= seen.high:
            edges = np.empty(0)
        elif self._selection is None or tally[1] is None:
            edges = np.linspace(seen.low / 2, seen.high / 2, self.options.bin_count + 1)[1:-1] * 2
        else:
            self._selection.narrow(tally[1], self._ranks)
            if self._selection.found is None:
                return
            below, above = self._selection.found.reshape(2, -1)
            # Equal quantiles, or one at either end, would make an empty bin.
            edges = np.unique([seen.low, *(below / 2 + above / 2), seen.high])[1:-1]
        self._settle_edges(edges)
        self.settle(seen.gaps, seen.precision)

    def _ranks(self, total: int) -> np.ndarray:
        """The two ranks whose mean is each quantile, by numpy's `averaged_inverted_cdf`."""
        count = self.options.bin_count
        places = [total * step for step in range(1, count)]
        return np.array([(place - 1) // count for place in places] + [place // count for place in places])

    def _settle_edges(self, edges: np.ndarray) -> None:
        self.edges, self.width, self._selection = edges.astype(np.float64), len(edges) + 1, None

    def place(self, numbers: np.ndarray) -> tuple[np.ndarray, None]:
        if len(self.edges) > 32 or len(numbers) < 256:
            return self.edges.searchsorted(numbers, "right"), None
        columns = np.zeros(len(numbers), np.int8)
        for edge in self.edges:  # a binary search mispredicts at every step
            columns += (numbers >= edge).view(np.int8)
        return columns, None

    def values(self, columns: np.ndarray) -> list[str]:
        edges = ["-inf", *map(spell_float, self.edges), "inf"]
        return [f"[{edges[at]}, {edges[at + 1]})" if at <= len(self.edges) else MISSING for at in columns]

    def state(self) -> State:
        return super().state() | {"edges": self.edges}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        self._settle_edges(stored_array(state, "edges", "f"))
        super().restore(state)


FEATURE = Bins
