"""Streams: what a learner asks the scan to compute from a column's cells.

While a column has few distinct cells, the scan stores only their codes, and a stream's function runs once for each
distinct cell. The results are its memo. Past that, the function runs on every row and its results are spilled.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

import numpy as np

from ..core.cells import Cells
from ..core.dictionary import Dictionaries
from ..core.ragged import Ragged
from .spill import Handle, Spill

Values = TypeVar("Values", np.ndarray, Ragged)


class Stream(ABC):
    """What the recorder needs of a stream. It reads the column `name`, made from input column number `column`."""

    per_row = False  # whether it runs on every row, even where there is a memo
    as_written = False  # whether it reads `Column.as_written`

    def __init__(self, column: int, name: str) -> None:
        self.column = column
        self.name = name

    @abstractmethod
    def remember(self, cells: Cells) -> int:
        """Adds the results for new distinct cells to the memo, and returns their bytes."""

    @abstractmethod
    def record(self, cells: Cells, spill: Spill) -> tuple[Handle, ...]:
        """Spills the results for the cells of some rows."""


class Observer(Stream):
    """A function that only looks at the cells."""

    def __init__(self, column: int, name: str, look: Callable[[Cells], None]) -> None:
        super().__init__(column, name)
        self._look = look

    def remember(self, cells: Cells) -> int:
        self._look(cells)
        return 0

    def record(self, cells: Cells, spill: Spill) -> tuple[Handle, ...]:
        self._look(cells)
        return ()


class ValueStream(Generic[Values], ABC):
    """What the passes after the scan need of a stream."""

    column: int

    @abstractmethod
    def memo(self) -> Values:
        """The value for each code."""

    @abstractmethod
    def recorded(self, arrays: Sequence[np.ndarray]) -> Values:
        """The values that were spilled as these arrays."""


class CodeStream(ValueStream[np.ndarray]):
    """Each cell's value is its code, however many distinct cells there are."""

    def __init__(self, column: int, dictionaries: Dictionaries) -> None:
        self.column = column
        self._dictionaries = dictionaries

    def memo(self) -> np.ndarray:
        return np.arange(self._dictionaries.sizes()[self.column], dtype=np.int32)

    def recorded(self, arrays: Sequence[np.ndarray]) -> np.ndarray:
        return arrays[0]


class ArrayStream(Stream, ValueStream[np.ndarray]):
    """One number for each cell."""

    def __init__(self, column: int, name: str, function: Callable[[Cells], np.ndarray]) -> None:
        super().__init__(column, name)
        self._function = function
        self._memo: list[np.ndarray] = []

    def remember(self, cells: Cells) -> int:
        self._memo.append(self._function(cells))
        return self._memo[-1].nbytes

    def record(self, cells: Cells, spill: Spill) -> tuple[Handle, ...]:
        return (spill.put(self._function(cells)),)

    def memo(self) -> np.ndarray:
        if len(parts := self._memo) > 1:
            self._memo = [np.concatenate(parts)]
        return self._memo[0]

    def recorded(self, arrays: Sequence[np.ndarray]) -> np.ndarray:
        return arrays[0]


class RaggedStream(Stream, ValueStream[Ragged]):
    """Several numbers for each cell."""

    def __init__(self, column: int, name: str, function: Callable[[Cells], Ragged], per_row: bool) -> None:
        super().__init__(column, name)
        self.per_row = per_row
        self._function = function
        self._memo: list[Ragged] = []

    def remember(self, cells: Cells) -> int:
        self._memo.append(self._function(cells))
        return self._memo[-1].nbytes

    def record(self, cells: Cells, spill: Spill) -> tuple[Handle, ...]:
        return tuple(map(spill.put, self._function(cells).arrays))

    def memo(self) -> Ragged:
        if len(parts := self._memo) > 1:
            self._memo = [Ragged.joined(parts)]
        return self._memo[0]

    def recorded(self, arrays: Sequence[np.ndarray]) -> Ragged:
        return Ragged(*arrays)
