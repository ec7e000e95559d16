"""Under --like, a line is dropped from the top of a file only if it is no row.

Training's `--skip-rows 1` or `--header` said something of that file. A later one may come without its header.
"""

import zlib
from collections.abc import Iterable
from typing import NamedTuple

from ...columns.names import loose
from .sample import Sample, filled, is_number


def digests(cells: Iterable[str]) -> frozenset[int]:
    """Enough to know cells again. The text is not stored, since a dropped line may hold anything."""
    return frozenset(zlib.crc32(loose(cell.strip()).encode()) for cell in filled(list(cells)))


class Inherited(NamedTuple):
    """Which ways of dropping lines come from training, and not from this command."""

    skip_rows: bool = False
    header: bool = False
    dropped: frozenset[int] | None = None  # digests of what training dropped; format version 1 does not say

    def may_be_data(self, sample: Sample, row: int, names: Iterable[str]) -> bool:
        cells = sample.rows()[row]
        if len(filled(cells)) == 1 < len(cells) and cells[0].strip():
            return False  # a title, padded with separators
        if digests(cells) <= digests(names) | (self.dropped or frozenset()) or sample.has_word_above_numbers(row):
            return False
        if self.dropped is not None:
            return True
        return not sample.counts_up(row) and (any(map(is_number, cells)) or sample.recurs(row))
