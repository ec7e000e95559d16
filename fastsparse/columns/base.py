"""Named columns: those of the input, and those that are computed from one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, Protocol

import numpy as np

from ..core.cells import Cells, Coded, Lists, Texts
from ..core.lazy import lazy
from ..core.origins import EXACT, TEXT, Cell
from ..core.values.missing import MissingWords
from ..core.values.objects import as_map, cells_of_objects
from ..core.values.scalars import is_list_value, spell, spell_integer
from ..core.values.spelling import Spelling
from ..errors import CellError

RecordCell = Cell | list[Cell] | Lists  # what a column holds for one record; Lists has that one cell


class Column(ABC):
    """A function of the input column named `input`. `spelling` is training's, if anything depends on it."""

    gatherer: "Gatherer | None" = None  # if that column is not read, but made from several that are
    item_spelling: Spelling | None = None  # training's, of the items of its lists

    def __init__(self, input: str, missing: MissingWords, spelling: Spelling | None) -> None:
        self.input = input
        self.missing = missing
        self.spelling = spelling

    @property
    def read_inputs(self) -> tuple[str, ...]:
        """The columns that a reader must give for it."""
        if self.gatherer is None:
            return (self.input,)
        return tuple(name for part in self.gatherer.parts.values() for name in part.read_inputs)

    def gathered(self, cells_of: Callable[[str], Cells]) -> Cells:
        """The cells of `input`, from those of `read_inputs`."""
        return self.gatherer.of_cells(cells_of) if self.gatherer else cells_of(self.input)

    def gathered_one(self, value_of: Callable[[str], object]) -> object:
        return self.gatherer.of_record(value_of) if self.gatherer else value_of(self.input)

    @abstractmethod
    def read(self, cells: Cells) -> Cells:
        """Clean cells, from the input column's."""

    @abstractmethod
    def read_one(self, value: Any) -> RecordCell:
        """`read` for the input column's value in one record."""

    @property
    def as_written(self) -> "Column":
        """The column without Unicode's normalising, for code that must see the characters that other programs see."""
        return self

    def respelled(self, cells: Cells) -> Cells:
        """Clean cells as training would have had them, for code that reads their text and not their value."""
        return self.spelling.applied(cells) if self.spelling else cells

    def respelled_items(self, items: Cells) -> Cells:
        return self.item_spelling.applied(items) if self.item_spelling else items

    def respelled_one(self, cell: Cell) -> str:
        return self.spelling.applied_to_one(cell) if self.spelling else cell[0]

    def expanded_sizes(self, cells: Cells, limit: int) -> np.ndarray | None:
        """The bytes that each input cell stands for, unless they surely add up to less than the limit."""
        if isinstance(cells, Coded) and cells.values.lengths().max(initial=0) * len(cells) > limit:
            return cells.values.lengths()[cells.index]
        return None


class Gatherer(Protocol):
    parts: Mapping[str, Column]

    def of_cells(self, cells_of: Callable[[str], Cells]) -> Cells: ...

    def of_record(self, value_of: Callable[[str], object]) -> object: ...


class InputColumn(Column):
    @lazy
    def as_written(self) -> Column:
        return InputColumn(self.input, self.missing.without_normalising(), self.spelling)

    def read(self, cells: Cells) -> Cells:
        if isinstance(cells, Lists):
            try:
                return cells.with_items(self.read(cells.items))
            except CellError as error:
                raise cells.error_in_item(error) from None
        if isinstance(cells, Coded) and len(cells.values) < len(cells):
            try:
                return Coded(cells.index, self.read(cells.values).texts())
            except CellError:
                pass  # no cell need have that value, and reading the cells themselves tells which does
        return self.missing.cleaned(cells)

    def read_one(self, value: Any) -> RecordCell:
        if isinstance(value, str):
            return self.missing.cleaned_one((value, TEXT))
        if type(value) is int:  # the commonest after text
            return self.missing.cleaned_one((spell_integer(value), EXACT))
        if as_map(value):
            return Lists.of_cells(self.read(cells_of_objects([value])))
        if is_list_value(value):
            return [single(self.read_one(item)) for item in value]
        return self.missing.cleaned_one(spell(value))


class Derived(Column):
    """A function of another column."""

    def __init__(self, parent: Column, missing: MissingWords, spelling: Spelling | None) -> None:
        super().__init__(parent.input, missing, spelling)
        self.parent = parent
        self.gatherer = parent.gatherer

    @abstractmethod
    def compute(self, cells: Cells) -> Cells:
        """Clean cells, from the parent's."""

    def compute_one(self, cell: Cell) -> RecordCell:
        return self.compute(Texts.of([cell[0]], cell[1])).texts().cell(0)

    def read(self, cells: Cells) -> Cells:
        return self.compute(self.parent.read(cells))

    def read_one(self, value: Any) -> RecordCell:
        return self.compute_one(single(self.parent.read_one(value)))

    def expanded_sizes(self, cells: Cells, limit: int) -> np.ndarray | None:
        return self.parent.expanded_sizes(cells, limit)


def single(cell: RecordCell) -> Cell:
    if not isinstance(cell, tuple):
        raise cell.refusal() if isinstance(cell, Lists) else Lists.error()
    return cell


def as_cells(cell: RecordCell) -> Cells:
    if isinstance(cell, list):
        return Lists(np.array([0, len(cell)]), Texts.of_cells(cell))
    return cell if isinstance(cell, Lists) else Texts.of_cells([cell])
