"""Whether spaces part the fields of a file. Values often hold spaces, so that takes more than an even split."""

import re
from collections.abc import Collection

from .sample import Sample, is_number

_COMMENT_STARTS = ("#", "%")


def is_table_of_numbers(spaced: Sample) -> bool:
    """As an edge list is, with or without a header."""
    rows = [cells for cells in spaced.rows() if not cells[0].startswith(_COMMENT_STARTS)]
    is_even = bool(rows) and len(rows[0]) == spaced.width() > 1
    return is_even and all(is_number(cell) for cells in rows[1:] or rows for cell in cells)


def starts_with_quoted_names(head: bytes) -> bool:
    """As R's `write.table` does."""
    return re.match(rb'"[^"\r\n]*"( +"[^"\r\n]*")+ *[\r\n]', head) is not None


def gives_widths(spaced: Sample, widths: Collection[int]) -> bool:
    """Where one column would do too, `New York` is more likely one value than two."""
    return spaced.width() in widths and spaced.width() > 1 and (min(widths) > 1 or is_table_of_numbers(spaced))
