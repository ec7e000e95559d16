"""Named columns: those of the input, and those that are computed from one."""

import re
from collections.abc import Mapping
from functools import lru_cache
from numbers import Integral, Real
from typing import Any

import numpy as np

from ..core.cells import Cells, Coded, Floats, Integers, Lists, Texts, Timestamps, clean, clean_text, spell_float
from ..core.vocabulary import Index
from ..errors import CellError, SpecError, quoted
from ..spec import Section

# One clean cell: its text and whether it is typed, or a list of such.
Cell = tuple[str, bool]


class Column:
    """A function of the input column named `input`."""

    def __init__(self, input: str, reading: Section) -> None:
        self.input, self.decimal = input, reading.decimal
        self.missing = tuple(clean_text(word) for word in reading.missing)

    def read(self, cells: Cells) -> Cells:
        """Clean cells, from the input column's."""
        raise NotImplementedError

    def read_one(self, value: Any) -> Any:
        """A clean Cell, or a list of them, from the input column's value in one record."""
        raise NotImplementedError


class InputColumn(Column):
    def __init__(self, name: str, reading: Section) -> None:
        super().__init__(name, reading)
        self._missing_numbers = any(re.match(r"-?(\d|inf)", word) for word in self.missing)

    def read(self, cells: Cells) -> Cells:
        if isinstance(cells, Lists):
            return Lists(cells.pointers, self.read(cells.items))
        if isinstance(cells, Integers | Floats | Timestamps) and not self._missing_numbers:
            return cells
        if isinstance(cells, Coded) and len(cells.values) < len(cells):
            return Coded(cells.index, clean(cells.values, self.missing))
        return clean(cells, self.missing)

    def read_one(self, value: Any) -> Any:
        if isinstance(value, str):
            return clean_text(value, self.missing), False
        if isinstance(value, list | tuple | set | np.ndarray):
            return [self.read_one(item) for item in value]
        text, typed = spell(value)
        return clean_text(text, self.missing), typed


def spell(value: Any) -> Cell:
    """A Python value as the cell that a typed table would give."""
    if isinstance(value, bool | np.bool_):
        return ("true" if value else "false"), True
    if isinstance(value, int | Integral):
        return str(value), True
    if isinstance(value, float | Real):
        return spell_float(value), True
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return "", False
    if isinstance(value, str):
        return value, False
    import pyarrow as pa

    from ..core.arrow import from_arrow

    try:
        cells = from_arrow(pa.array([value])).texts()
    except pa.ArrowException:
        raise CellError(0, f"a {type(value).__name__} cannot be encoded") from None
    return cells[0], cells.typed


class Derived(Column):
    """A function of another column's text."""

    def __init__(self, parent: Column, reading: Section) -> None:
        super().__init__(parent.input, reading)
        self.parent = parent

    def compute(self, cells: Cells) -> Cells:
        raise NotImplementedError

    def compute_one(self, text: str, typed: bool) -> Cell:
        cells = self.compute(Texts.of([text], typed)).texts()
        return cells[0], cells.typed

    def read(self, cells: Cells) -> Cells:
        return self.compute(self.parent.read(cells))

    def read_one(self, value: Any) -> Any:
        return self.compute_one(*single(self.parent.read_one(value)))


def single(cell: Any) -> Cell:
    if isinstance(cell, list):
        raise CellError(0, Lists.ONLY_MULTI_HOT)
    return cell


class Extracted(Derived):
    """The first group of a regular expression, or the whole match if it has none. The dialect is RE2's."""

    def __init__(self, parent: Column, pattern: str) -> None:
        super().__init__(parent, Section({"missing": parent.missing, "decimal": parent.decimal}))
        self.pattern = pattern

    def compute(self, cells: Cells) -> Texts:
        from ..core.arrow import from_arrow, to_arrow

        texts = cells.texts()
        found = from_arrow(_first_group(self.pattern)(to_arrow(texts))).texts()
        return clean(found.blanked(texts.lengths() == 0), self.missing)

    def compute_one(self, text: str, typed: bool) -> Cell:
        return clean_text(_extract_one(self.pattern, text), self.missing), False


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
    """The clean columns of a joined file, by key. Each has a last, empty cell for a key with no match."""

    def __init__(self, keys: Texts, columns: Mapping[str, Texts | Lists]) -> None:
        self.keys, self.columns = Index(keys), columns


class Joined(Derived):
    def __init__(self, key: Column, table: SideTable, name: str, reading: Section) -> None:
        super().__init__(key, reading)
        self.keys, self.cells = table.keys, table.columns[name]

    def compute(self, cells: Cells) -> Cells:
        return self.cells.take(self.keys.find(cells.texts()))

    def compute_one(self, text: str, typed: bool) -> Any:
        row = self.keys.find_one(text, typed)
        if isinstance(self.cells, Lists):
            return [(item, self.cells.typed) for item in self.cells.take([row]).items.texts().tolist()]
        return self.cells[row], self.cells.typed
