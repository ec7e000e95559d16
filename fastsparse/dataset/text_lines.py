"""Rows as the lines of libsvm text and its relatives. What these functions return lies in this thread's scratch."""

from typing import NamedTuple

import numpy as np

from ..core.csr import Matrix
from ..core.layout import ColumnLayout
from ..core.scratch import Scratch
from ..errors import InputError
from ..kernels import decimal, rows
from .batches import widened

_NONE = np.empty(0, np.int64)
_TEXT = Scratch()
_INDPTR = Scratch()
_INDICES = Scratch()
_NUMBERS = {"data": Scratch(), "y": Scratch()}
_LONGEST_HEAD = 2 * decimal.LONGEST_FLOAT + len(": qid:\n") + 20


class LineHeads(NamedTuple):
    """What stands before each row's entries, as in `label:weight qid:group`. An empty array is left out."""

    labels: np.ndarray
    weights: np.ndarray = _NONE
    groups: np.ndarray = _NONE


def lines_of(X: Matrix, heads: LineHeads, fields: ColumnLayout | None, one_based: bool, source: str) -> np.ndarray:
    """With `fields`, each entry starts with the number of its feature."""
    entries = widened(X.indptr, _INDPTR), widened(X.indices, _INDICES), *_as_words(X.data, "data", source)
    bounds, owners = (fields.bounds, fields.owners) if fields else (_NONE, _NONE)
    longest_entry = len(f" {len(owners)}:{X.shape[1]}:") + decimal.LONGEST_FLOAT
    out = _TEXT.get(X.nnz * longest_entry + X.shape[0] * _LONGEST_HEAD + 8)
    before = *_as_words(heads.labels, "y", source), heads.weights.view(np.int64), heads.groups
    return out[: rows.format_rows(*entries, *before, bounds, owners, one_based, decimal.power_table(), out)]


def number_lines(numbers: np.ndarray) -> np.ndarray:
    import scipy.sparse

    return lines_of(scipy.sparse.csr_matrix((len(numbers), 1)), LineHeads(numbers), None, False, "")


def with_last_column(text: np.ndarray, width: int, one_based: bool) -> np.ndarray:
    """Readers take the width from the columns that they see, and LightGBM only from the first lines.

    Plain libsvm text goes without, since XGBoost tells any stored value from an absent entry.
    """
    end = int(np.argmax(text == rows.NEWLINE))
    last = f" {width - 1 + one_based}:".encode()
    if not width or last in text[:end].tobytes():
        return text
    return np.concatenate([text[:end], np.frombuffer(last + b"0", np.uint8), text[end:]])


def _as_words(numbers: np.ndarray, name: str, source: str) -> tuple[np.ndarray, bool]:
    """Integers, or the bits of floats. A float32 is written as the float64 that it equals: exact for any reader."""
    is_float = numbers.dtype.kind == "f"
    beyond_int64 = numbers.dtype.kind in "iu" and numbers.itemsize == 8 and len(numbers)
    beyond_int64 = beyond_int64 and not -(2**63) < int(numbers.min()) <= int(numbers.max()) < 2**63
    if numbers.dtype.kind == "c" or numbers.itemsize > 8 or beyond_int64:
        raise InputError(f"its {name} has {numbers.dtype} numbers that the text formats cannot hold", source)
    return widened(numbers, _NUMBERS[name], np.float64 if is_float else np.int64).view(np.int64), is_float
