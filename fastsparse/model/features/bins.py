"""A column for each range of numbers. A number on an edge is in the upper bin, and the outer bins are open."""

import math
from typing import NamedTuple, Self

import numpy as np

from ...core.cells import spell_float
from ...core.quantiles import Histogram, RankSearch
from ...kernels.layout import AS_ID
from ...scan.rows import RowSet
from ...spec import Section, Spec
from ..state import State, stored_array
from .feature import MISSING
from .numbers import NumberFeature, NumberInputs, NumberRange


class BinsTally(NamedTuple):
    seen: NumberRange
    histogram: Histogram | None  # for quantiles

    def merged(self, other: "BinsTally") -> "BinsTally":
        histogram = self.histogram.merged(other.histogram) if self.histogram and other.histogram else None
        return BinsTally(self.seen.merged(other.seen), histogram)


class Bins(NumberFeature[BinsTally]):
    code_form = AS_ID
    edges: np.ndarray  # those between bins

    def __init__(self, kind: str, columns: tuple[str, ...], options: Section, spec: Spec) -> None:
        super().__init__(kind, columns, options, spec)
        by_quantiles = options.bin_strategy == "quantile" and not options.bin_edges
        self._search = RankSearch(2 * options.bin_count) if by_quantiles else None
        self._seen: NumberRange | None = None  # in the first round

    def growing(self, counts_anew: bool) -> Self:
        return super().growing(counts_anew).awaiting_gaps()

    def tally(self, inputs: NumberInputs, rows: RowSet) -> BinsTally:
        histogram = self._search.look(rows.counted(inputs.stream)) if self._search else None
        return BinsTally(self._seen or NumberRange.of(inputs, rows), histogram)

    def learn(self, tally: BinsTally) -> None:
        if self.is_growing:
            self.learn_gaps(tally.seen)
            return
        self._seen = tally.seen
        edges = self._edges(tally)
        if edges is not None:
            self._take_edges(edges)
            self.settle(len(edges) + 1, tally.seen.has_gaps, tally.seen.precision)

    def _edges(self, tally: BinsTally) -> np.ndarray | None:
        """None if the quantiles need another round. Halving first keeps a sum of two numbers finite."""
        low = tally.seen.low
        high = tally.seen.high
        if self.options.bin_edges:
            return np.array(self.options.bin_edges)
        if self.options.bin_strategy == "log":
            return np.array([0] + [2.0**power for power in range(math.frexp(max(high, 0))[1])])
        if low >= high:
            return np.empty(0)
        if self._search is None or tally.histogram is None:
            return np.linspace(low / 2, high / 2, self.options.bin_count + 1)[1:-1] * 2
        self._search.narrow(tally.histogram, self._ranks)
        if self._search.found is None:
            return None
        below, above = self._search.found.reshape(2, -1)
        # Equal quantiles, or one at either end, would make an empty bin.
        return np.unique([low, *(below / 2 + above / 2), high])[1:-1]

    def _ranks(self, total: int) -> np.ndarray:
        """The two ranks whose mean is each quantile, by numpy's `averaged_inverted_cdf`."""
        count = self.options.bin_count
        places = [total * step for step in range(1, count)]
        return np.array([(place - 1) // count for place in places] + [place // count for place in places])

    def _take_edges(self, edges: np.ndarray) -> None:
        self.edges = edges.astype(np.float64)
        self._search = None
        self._seen = None

    def entries_of(self, numbers: np.ndarray) -> tuple[np.ndarray, None]:
        if len(self.edges) > 32 or len(numbers) < 256:
            return self.edges.searchsorted(numbers, "right"), None
        columns = np.zeros(len(numbers), np.int8)
        for edge in self.edges:  # a binary search mispredicts at every step
            columns += (numbers >= edge).view(np.int8)
        return columns, None

    def column_names(self, columns: np.ndarray) -> list[str]:
        edges = ["-inf", *map(spell_float, self.edges), "inf"]
        return [f"[{edges[at]}, {edges[at + 1]})" if at <= len(self.edges) else MISSING for at in columns]

    def state(self) -> State:
        return super().state() | {"edges": self.edges}

    def restore(self, state: State) -> None:
        self._take_edges(stored_array(state, "edges", "f"))
        self.restore_numbers(state, len(self.edges) + 1)


FEATURE = Bins
