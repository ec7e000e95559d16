"""The scanned rows, as the later passes see them."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Generic, TypeVar

import numpy as np

from ..core.csr import count_codes
from ..core.parallel import lazy
from ..errors import FastsparseError, InputError
from .batch import LineNumbers
from .plan import Chunk, Plan, Ragged, Stream, Values
from .spill import Handle

T = TypeVar("T")
_CODE_DTYPES = {1: np.uint8, 2: np.uint16, 4: np.int32}


class Slab:
    """A chunk, or the `chosen` rows of one. `first` is the number of the chunk's first row in the input."""

    def __init__(self, plan: Plan, chunk: Chunk, first: int, chosen: np.ndarray | None = None) -> None:
        self.plan, self.chunk, self.first = plan, chunk, first
        self.rows = chunk.rows if chosen is None else len(chosen)
        self.whole = self.rows == chunk.rows
        self._chosen: Handle | None = None if chosen is None or self.whole else plan.spill.put(chosen.astype(np.int32))

    def chosen(self) -> np.ndarray:
        return np.arange(self.rows) if self._chosen is None else self.plan.spill.get(self._chosen)

    def where(self, index: np.ndarray | slice) -> "Slab":
        return Slab(self.plan, self.chunk, self.first, self.chosen()[index])

    def codes(self, stream: Stream) -> np.ndarray:
        width = int(self.chunk.widths[stream.column])
        start = int(self.chunk.places[stream.column])
        codes = self.plan.spill.get(self.chunk.packed, start, start + width * self.chunk.rows).view(_CODE_DTYPES[width])
        return codes if self.whole else codes[self.chosen()]

    def direct(self, stream: Stream) -> Values | None:
        """The stream's value for each row, or None if the rows have codes instead."""
        if stream not in self.chunk.direct:
            return None
        arrays = [self.plan.spill.get(handle) for handle in self.chunk.direct[stream]]
        values = Ragged(*arrays) if len(arrays) == 2 else arrays[0]
        return values if self.whole else values[self.chosen()]

    def error(self, row: int, cause: str) -> InputError:
        lines = self.chunk.lines
        row = int(self.chosen()[row])
        line = lines[row] if isinstance(lines, range) else LineNumbers(*map(self.plan.spill.get, lines)).of_row(row)
        return InputError(cause, self.chunk.source, line, self.chunk.unit)


class CodeError(FastsparseError):
    """A bad value that shows only after the scan. `Rows.placing_errors` finds a row that has its code."""

    def __init__(self, stream: Stream, code: int, cause: str) -> None:
        super().__init__(cause)
        self.stream = stream
        self.code = code


class Rows:
    """Slabs in the input's order. `complete` says that they hold every scanned row."""

    def __init__(self, plan: Plan, slabs: Sequence[Slab], complete: bool = False) -> None:
        self.plan, self.slabs, self.complete = plan, [slab for slab in slabs if slab.rows], complete
        self.count = sum(slab.rows for slab in slabs)

    @classmethod
    def of_chunks(cls, plan: Plan, chunks: Sequence[Chunk], first: int = 0) -> "Rows":
        starts = np.cumsum([first] + [chunk.rows for chunk in chunks]).tolist()
        return cls(plan, [Slab(plan, chunk, start) for chunk, start in zip(chunks, starts, strict=False)], True)

    def between(self, start: int, stop: int) -> "Rows":
        slabs, first = [], 0
        for slab in self.slabs:
            if first < stop and first + slab.rows > start:
                slabs.append(slab.where(slice(max(start - first, 0), stop - first)))
            first += slab.rows
        return Rows(self.plan, slabs)

    @contextmanager
    def placing_errors(self) -> Iterator[None]:
        try:
            yield
        except CodeError as error:
            codes = Mapped(self.plan, error.stream, lambda values: values)
            for slab in self.slabs:
                own = codes.per_row(slab)
                hits = np.flatnonzero((own.items if isinstance(own, Ragged) else own) == error.code)
                if len(hits):
                    row = own.pointers.searchsorted(hits[0], "right") - 1 if isinstance(own, Ragged) else hits[0]
                    raise slab.error(row, str(error)) from None
            raise InputError(str(error)) from None

    def occurrences(self, stream: Stream, counted: bool) -> Iterator[tuple[Values, np.ndarray | None]]:
        """The stream's values in these rows, in parts of (values, how many rows have each).

        The counts are None if each value stands for one row, and may be None unless `counted`.
        """
        coded = []
        for slab in self.slabs:
            values = slab.direct(stream)
            if values is None:
                coded.append(slab)
            else:
                yield values, None
        memo = self.plan.memo(stream) if coded else None
        if memo is not None and self.complete and not counted:
            yield memo, None
        elif memo is not None:
            counts = np.zeros(len(memo), np.int64)
            for slab in coded:
                count_codes(slab.codes(stream), len(memo), counts)
            yield (memo, counts) if counts.all() else (memo[counts > 0], counts[counts > 0])


class Mapped(Generic[T]):
    """A function of a stream's values, computed once for all the slabs that have codes."""

    def __init__(self, plan: Plan, stream: Stream, function: Callable[..., T]) -> None:
        self.plan, self.stream, self._function = plan, stream, function

    @lazy
    def shared(self) -> T:
        return self._function(self.plan.memo(self.stream))

    def __call__(self, slab: Slab) -> tuple[np.ndarray | None, T]:
        """The rows' codes and the result for each code, or None and the result for each row."""
        values = slab.direct(self.stream)
        return (slab.codes(self.stream), self.shared) if values is None else (None, self._function(values))

    def per_row(self, slab: Slab) -> T:
        codes, result = self(slab)
        if codes is None:
            return result
        return result.take(codes, mode="clip") if isinstance(result, np.ndarray) else result[codes]  # type: ignore[index, return-value]
