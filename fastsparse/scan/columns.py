"""Named columns: those of the input, and those that are computed from one."""

import math
import re
from collections.abc import Iterable, Mapping, Sized
from functools import lru_cache
from numbers import Integral, Real
from typing import Any

import numpy as np

from ..core.cells import Cells, Coded, Floats, Integers, Lists, Texts, Timestamps, clean, clean_text, spell_float
from ..core.numbers import parse_floats
from ..core.vocabulary import Index
from ..errors import CellError, SpecError, quoted
from ..spec import Section

# One clean cell: its text and whether it is typed, or a list of such.
Cell = tuple[str, bool]
LIST_TYPES = (list, tuple, set, np.ndarray)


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
        numbers = parse_floats(Texts.of(self.missing), self.decimal).tolist() if self.missing else []
        # A typed number has no spelling, so it is missing by value.
        self._missing_numbers = [number for number in numbers if abs(number) < 2**53]
        self._missing_numbers += [float(word) for word in self.missing if word.lower() in ("inf", "-inf")]

    def read(self, cells: Cells) -> Cells:
        if isinstance(cells, Lists):
            return Lists(cells.pointers, self.read(cells.items))
        if isinstance(cells, Coded) and len(cells.values) < len(cells):
            return Coded(cells.index, self.read(cells.values).texts())
        if isinstance(cells, Floats | Integers):
            return cells.blanked(self._are_missing(cells)) if self._missing_numbers else cells
        if isinstance(cells, Timestamps) and not any(word[:1].isdigit() for word in self.missing):
            return cells
        texts = clean(cells, self.missing)
        return texts.blanked(self._are_missing(texts)) if texts.typed and self._missing_numbers else texts

    def _are_missing(self, cells: Cells) -> np.ndarray:
        finite = [number for number in self._missing_numbers if math.isfinite(number)]
        return np.isin(parse_floats(cells), self._missing_numbers if isinstance(cells, Floats) else finite)

    def read_one(self, value: Any) -> Any:
        if isinstance(value, str):
            return clean_text(value, self.missing), False
        if isinstance(value, LIST_TYPES) and getattr(value, "shape", None) != ():
            return [single(self.read_one(item)) for item in value]
        text, typed = spell(value)
        if typed and self._missing_numbers:
            return self.read(Texts.of([text], typed)).texts()[0], typed
        return clean_text(text, self.missing), typed


def kinds_in(values: Iterable[Any]) -> set[type]:
    return set(map(type, values)) - {type(None)}


def is_columns(data: Mapping) -> bool:
    """Rather than one record."""
    shapes = (getattr(value, "shape", isinstance(value, Sized)) for value in data.values())
    return all(shapes) and not any(isinstance(value, str | bytes) for value in data.values())


def spell(value: Any) -> Cell:
    """A Python value as the cell that a typed table would give."""
    if isinstance(value, bool | np.bool_):
        return ("true" if value else "false"), True
    if isinstance(value, int | Integral) and not isinstance(value, np.timedelta64):
        return str(value), True
    if isinstance(value, float | Real) and not isinstance(value, np.timedelta64):
        return spell_float(value), True
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return "", False
    if isinstance(value, str) or type(value).__name__ in ("Interval", "Period"):
        return str(value), False
    import pyarrow as pa

    from ..core.arrow import from_arrow

    try:
        cells = from_arrow(pa.array([value])).texts()
    except (pa.ArrowException, TypeError, ValueError):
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
    """The clean columns of a joined file, by key. Each has a last, empty cell for a key with no match."""

    def __init__(self, keys: Texts, columns: Mapping[str, Texts | Lists]) -> None:
        self.keys, self.columns = Index(keys), columns

    def lacks(self, keys: Cells) -> np.ndarray:
        return self.keys.find(keys.texts()) < 0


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
