"""Advice for a file in which no early row has the expected number of fields. Skipping or padding would not mend it."""

import shlex
from collections.abc import Iterable, Sequence

from ...errors import Advice, printable
from .dialect import SPACES
from .sample import Sample

_MOST_NAMES = 50


def mismatch_advice(
    sample: Sample, first_data: int, names: Sequence[str], lines_above: int | None, others: Iterable[Sample]
) -> Advice:
    """`lines_above` are those before the data, if the names come from a header. `others` try other separators."""
    own_header = Advice("{skip_rows} {0} {columns}", lines_above)
    width = sample.width(first_data)
    for other in others:
        is_likely = other.separator != SPACES or width == 1
        if (
            is_likely
            and len(names) > 1
            and all(len(cells) == len(names) for cells in other.rows()[first_data:] or [[]])
        ):
            separator = Advice("{separator} {0}", _typed(other.separator))
            if lines_above is None:
                return Advice("that holds for every row, so pass {0}", separator)
            template = "the rows have another separator than the header, so pass {0} {1} {2}"
            return Advice(template, separator, own_header, _list_of(names))
    if lines_above is None:
        return Advice("that holds for every row, so give {columns} {0:,} names", width)
    if width == len(names) + 1:
        template = "the header is one name short of every row; if R wrote row names first, pass {0} {1}"
        return Advice(template, own_header, _list_of(["row_name", *names]))
    return Advice("the header fits no row, so pass {0} with {1:,} names", own_header, width)


def _typed(separator: str) -> str:
    return "tab" if separator == "\t" else separator if separator == SPACES else shlex.quote(separator)


def _list_of(names: Sequence[str]) -> str:
    shown = [*names[:_MOST_NAMES], *["..."] * (len(names) > _MOST_NAMES)]
    return shlex.quote(printable(",".join(shown)))
