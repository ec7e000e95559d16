"""Named columns: those of the input, and those that are computed from one."""

import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from ..core.cells import Cells, Coded, Lists, Texts, pointers_of
from ..core.origins import EXACT, TEXT, Cell
from ..core.parallel import lazy
from ..core.values.index import Index
from ..core.values.missing import MissingWords
from ..core.values.scalars import LIST_TYPES, spell
from ..core.values.spelling import Spelling
from ..errors import CellError, SpecError, quoted


class Column:
    """A function of the input column named `input`. `spelling` is training's, if anything depends on it."""

    def __init__(self, input: str, missing: MissingWords, spelling: Spelling | None) -> None:
        self.input = input
        self.missing = missing
        self.spelling = spelling

    def read(self, cells: Cells) -> Cells:
        """Clean cells, from the input column's."""
        raise NotImplementedError

    def read_one(self, value: Any) -> Any:
        """A clean Cell, or a list of them, from the input column's value in one record."""
        raise NotImplementedError

    def respelled(self, cells: Cells) -> Cells:
        """Clean cells as training would have had them, for code that reads their text and not their value."""
        return self.spelling.applied(cells) if self.spelling else cells

    def respelled_one(self, cell: Cell) -> str:
        return self.spelling.applied_to_one(cell) if self.spelling else cell[0]

    def expanded_sizes(self, cells: Cells, limit: int) -> np.ndarray | None:
        """The bytes that each input cell stands for, unless they surely add up to less than the limit."""
        if isinstance(cells, Coded) and cells.values.lengths().max(initial=0) * len(cells) > limit:
            return cells.values.lengths()[cells.index]
        return None


class InputColumn(Column):
    def read(self, cells: Cells) -> Cells:
        if isinstance(cells, Lists):
            try:
                return Lists(cells.pointers, self.read(cells.items))
            except CellError as error:
                raise cells.error_in_item(error) from None
        if isinstance(cells, Coded) and len(cells.values) < len(cells):
            try:
                return Coded(cells.index, self.read(cells.values).texts())
            except CellError:
                pass  # no cell need have that value, and reading the cells themselves tells which does
        return self.missing.cleaned(cells)

    def read_one(self, value: Any) -> Any:
        if isinstance(value, str):
            return self.missing.cleaned_one((value, TEXT))
        if type(value) is int:  # the commonest after text
            return self.missing.cleaned_one((str(value), EXACT))
        if isinstance(value, LIST_TYPES) and getattr(value, "shape", None) != ():
            return [single(self.read_one(item)) for item in value]
        return self.missing.cleaned_one(spell(value))


class Derived(Column):
    """A function of another column."""

    def __init__(self, parent: Column, missing: MissingWords, spelling: Spelling | None) -> None:
        super().__init__(parent.input, missing, spelling)
        self.parent = parent

    def compute(self, cells: Cells) -> Cells:
        raise NotImplementedError

    def compute_one(self, cell: Cell) -> Any:
        return self.compute(Texts.of([cell[0]], cell[1])).texts().cell(0)

    def read(self, cells: Cells) -> Cells:
        return self.compute(self.parent.read(cells))

    def read_one(self, value: Any) -> Any:
        return self.compute_one(single(self.parent.read_one(value)))

    def expanded_sizes(self, cells: Cells, limit: int) -> np.ndarray | None:
        return self.parent.expanded_sizes(cells, limit)


def single(cell: Any) -> Cell:
    if isinstance(cell, list):
        raise CellError(0, Lists.ONLY_MULTI_HOT)
    return cell


class Extracted(Derived):
    """The first group of a regular expression, or the whole match if it has none. The dialect is RE2's."""

    def __init__(self, parent: Column, pattern: str, spelling: Spelling | None) -> None:
        super().__init__(parent, parent.missing, spelling)
        self.pattern = pattern

    def compute(self, cells: Cells) -> Cells:
        from ..core.arrow import from_arrow, to_arrow

        texts = self.parent.respelled(cells).texts()
        found = from_arrow(_first_group(self.pattern)(to_arrow(texts))).texts()
        return self.missing.cleaned(found.blanked(texts.lengths() == 0))

    def compute_one(self, cell: Cell) -> Cell:
        return self.missing.cleaned_one((_extract_one(self.pattern, self.parent.respelled_one(cell)), TEXT))


@lru_cache(1 << 16)
def _extract_one(pattern: str, text: str) -> str:
    from ..core.arrow import one_text

    return text and _first_group(pattern)(one_text(text))[0].as_py() or ""


@lru_cache(256)
def _first_group(pattern: str) -> Any:
    """A function from an Arrow array to the matches. Arrow wants every group named, so only the first stays one."""
    # pyarrow.compute spends 20 ms on writing its docstrings.
    from pyarrow._compute import ExtractRegexOptions, call_function
    from pyarrow.lib import ArrowInvalid

    from ..core.arrow import one_text

    groups = []

    def rename(token: re.Match) -> str:
        if token[0] == r"\C":
            raise SpecError(f"--extract: \\C in {quoted(pattern)} would cut characters in two")
        if not token["group"]:
            return token[0]
        groups.append(token)
        return "(?P<value>" if len(groups) == 1 else "(?:"

    tokens = r"\\Q.*?(?:\\E|$)|\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]])*\]|(?P<group>\(\?P?<\w+>|\((?!\?))"
    named = re.sub(tokens, rename, pattern, flags=re.DOTALL)
    options = ExtractRegexOptions(named if groups else f"(?P<value>{named})")

    def extract(array: Any) -> Any:
        return call_function("extract_regex", [array], options).flatten()[0]

    try:
        extract(one_text(""))
    except ArrowInvalid as error:
        cause = str(error).removeprefix("Invalid regular expression: ").split(":")[0]
        raise SpecError(f"--extract: {quoted(pattern)} is not a regular expression that RE2 takes: {cause}") from None
    return extract


def check_pattern(pattern: str) -> None:
    _first_group(pattern)


class SideTable:
    """The clean columns of a joined file, by key. Each has a last, empty cell for a key with no match.

    With `exact_names`, the training input may have had a column whose name is loosely one of these.
    """

    def __init__(self, keys: Texts, columns: Mapping[str, Texts | Lists], exact_names: bool) -> None:
        self.keys = Index(keys)
        self.columns = columns
        self.exact_names = exact_names

    @lazy
    def row_sizes(self) -> np.ndarray:
        """About the bytes of each row."""
        sizes = np.zeros(len(self.keys) + 1, np.int64)
        for cells in self.columns.values():
            if isinstance(cells, Lists):
                sizes += np.diff(pointers_of(cells.items.texts().lengths() + 1)[cells.pointers])
            else:
                sizes += cells.lengths()
        return sizes

    @lazy
    def largest_row(self) -> int:
        return int(self.row_sizes.max())


class Joined(Derived):
    def __init__(
        self, key: Column, table: SideTable, name: str, missing: MissingWords, spelling: Spelling | None
    ) -> None:
        super().__init__(key, missing, spelling)
        self._table = table
        self._cells = table.columns[name]

    def compute(self, cells: Cells) -> Cells:
        return self._cells.take(self._table.keys.find(cells.texts()))

    def compute_one(self, cell: Cell) -> Any:
        row = self._table.keys.find_one(cell)
        if isinstance(self._cells, Lists):
            return self._cells.take([row]).items.texts().cells()
        return self._cells.cell(row)

    def expanded_sizes(self, cells: Cells, limit: int) -> np.ndarray | None:
        if self._table.largest_row * len(cells) <= limit:
            return super().expanded_sizes(cells, limit)
        return self._table.row_sizes[self._table.keys.find(self.parent.read(cells).texts())]
