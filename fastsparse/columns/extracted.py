"""Columns that hold what a regular expression finds in another."""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import TYPE_CHECKING

from ..core.cells import Cells
from ..core.origins import TEXT, Cell
from ..core.values.spelling import Spelling
from ..errors import SpecError, quoted
from .base import Column, Derived

if TYPE_CHECKING:
    import pyarrow as pa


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
def _first_group(pattern: str) -> Callable[["pa.Array"], "pa.Array"]:
    """A function from an Arrow array to the matches. Arrow wants every group named, so only the first stays one."""
    from pyarrow import ArrowInvalid

    try:  # the public module spends a tenth of a small build on writing its docstrings
        from pyarrow._compute import ExtractRegexOptions, call_function
    except ImportError:
        from pyarrow.compute import ExtractRegexOptions, call_function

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

    def extract(array: "pa.Array") -> "pa.Array":
        return call_function("extract_regex", [array], options).flatten()[0]

    try:
        extract(one_text(""))
    except ArrowInvalid as error:
        cause = str(error).removeprefix("Invalid regular expression: ").split(":")[0]
        raise SpecError(f"--extract: {quoted(pattern)} is not a regular expression that RE2 takes: {cause}") from None
    return extract


def check_pattern(pattern: str) -> None:
    _first_group(pattern)
