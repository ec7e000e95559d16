"""Gives codes to a column of Python objects without a call for each cell."""

from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from ..core.cells import Integers, Texts
from ..core.csr import count_codes
from ..core.dictionary import Dictionary
from ..kernels.text import split_items

# The dictionary takes this many cells at a time, so that no copy is as long as the column.
STEP_ROWS = 1 << 16
# This many strings are still in the cache when they are joined.
JOINED_ROWS = 1 << 11
# With fewer rows, Arrow's one call is quicker than joining.
LEAST_ROWS = 1 << 12
# With fewer rows, reading each object once saves less than the second dictionary costs.
SHARED_ROWS = 1 << 15
_SAMPLED_ROWS = 1 << 12
_NUL = np.zeros(1, np.uint8)


class CodedStrings(NamedTuple):
    """The distinct strings, and a code for each cell. All missing cells have the code after the last string's."""

    texts: Texts
    codes: np.ndarray
    counts: np.ndarray  # of each code
    objects: np.ndarray  # for each string its first cell, or None where a new `str` will do
    missing: np.ndarray | None


def identities(column: np.ndarray) -> np.ndarray:
    """The `id` of each cell, as a read-only view: those are the numbers that an object array holds."""
    interface = column.__array_interface__
    view = {"typestr": np.dtype(np.intp).str, "descr": None, "data": (interface["data"][0], True)}
    return np.asarray(SimpleNamespace(__array_interface__=interface | view, owner=column))


def shares_objects(column: np.ndarray) -> bool:
    """Whether many cells seem to be the same few objects, as when they were taken from a list of categories."""
    if len(column) < SHARED_ROWS:
        return False
    sample = identities(column[:: len(column) // _SAMPLED_ROWS + 1])
    sample = np.sort(sample[~_usual_gaps(sample)])
    return 2 * int(np.count_nonzero(sample[1:] == sample[:-1])) > len(sample)


def code_identities(column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A code for each cell, which equal objects do not share, and each code's first row."""
    dictionary = Dictionary()
    ids = identities(column)
    codes = np.empty(len(column), np.int32)
    first_rows = []
    for first in range(0, len(column), STEP_ROWS):
        step = slice(first, first + STEP_ROWS)
        codes[step], new_rows = _add(dictionary, Integers(ids[step]))
        first_rows.append(new_rows + first)
    return codes, np.concatenate(first_rows)


def code_strings(column: np.ndarray) -> CodedStrings | None:
    """None unless the column is long, and each cell is None, `np.nan`, or a well-formed `str` without a NUL."""
    if len(column) < LEAST_ROWS:
        return None
    dictionary = Dictionary()
    codes = np.empty(len(column), np.int32)
    missing = None  # looked for only once a step has failed, since most columns have no gaps
    for first in range(0, len(column), STEP_ROWS):
        step = slice(first, first + STEP_ROWS)
        if missing is None and (cells := _joined(column[step])) is not None:
            codes[step], new_rows = _add(dictionary, cells)
            new_rows += first
        else:
            missing = _usual_gaps(identities(column)) if missing is None else missing
            rows = np.flatnonzero(~missing[step]) + first
            if (cells := _joined(column, rows)) is None:
                return None
            codes[step] = -1
            codes[rows], new_rows = _add(dictionary, cells)
            new_rows = rows[new_rows]
        # Checked here, while the objects are in the cache.
        if not set(map(type, column[new_rows])) <= {str}:
            return None
    if missing is not None:
        codes += missing * np.int32(len(dictionary) + 1)
    counts = count_codes(codes, len(dictionary) + (missing is not None))
    return CodedStrings(dictionary.values(), codes, counts, np.empty(len(dictionary), object), missing)


def _usual_gaps(ids: np.ndarray) -> np.ndarray:
    return (ids == id(None)) | (ids == id(np.nan))


def _add(dictionary: Dictionary, cells: Texts | Integers) -> tuple[np.ndarray, np.ndarray]:
    """The cells' codes, and the first row of each code that is new."""
    known = len(dictionary)
    codes = dictionary.add(cells) if len(cells) else np.empty(0, np.int32)
    first_rows = np.empty(len(dictionary) - known, np.intp)
    if len(first_rows):
        rows = np.flatnonzero(codes >= known)[::-1]  # backwards, so that the first row is written last
        first_rows[codes[rows] - known] = rows
    return codes, first_rows


def _joined(column: np.ndarray, rows: np.ndarray | None = None) -> Texts | None:
    """The strings in those rows, or in all. `str.join` copies them twice as fast as Arrow converts them."""
    count = len(column if rows is None else rows)
    blocks = (slice(first, first + JOINED_ROWS) for first in range(0, count, JOINED_ROWS))
    try:
        parts = ["\0".join(column[block if rows is None else rows[block]].tolist()).encode() for block in blocks]
    except (TypeError, UnicodeEncodeError):
        return None
    data = np.frombuffer(b"\0".join([*parts, b""]), np.uint8)
    if len(data) - np.count_nonzero(data) != count:
        return None
    starts, ends = np.empty((2, count + 1), np.int64)
    whole = np.array([0, len(data)], np.int64)
    split_items(data, whole[:1], whole[1:], _NUL, np.empty(2, np.int64), starts, ends)
    return Texts(data, starts[:count], ends[:count])
