"""Reduces a column to its distinct values, so that scikit-learn's rules apply to those and not to each cell."""

import itertools
from collections import defaultdict
from collections.abc import Hashable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from ..core.arrow import from_arrow, nulls, to_arrow
from ..core.cells import Integers, Texts
from ..core.csr import count_codes, translate_codes
from ..core.dictionary import Dictionary
from . import columns
from .columns import ArrowText, Boxed, GivenColumn, Indexed
from .missing import is_missing, na_as_nan
from .objects import CodedStrings, code_identities, code_strings, identities, shares_objects
from .rounding import Rounded

_SHORT_CHUNK = 4096


class Factors(NamedTuple):
    """Cell i is `values[codes[i]]`, or `values[i]` without codes. Every value occurs, but some may be equal.

    `counts` says how often each value occurs. With `texts`, the values are those distinct strings, then missing ones.
    """

    values: np.ndarray
    codes: np.ndarray | None = None
    counts: np.ndarray | None = None
    texts: Texts | None = None

    def reportable(self) -> np.ndarray:
        """The values for scikit-learn's message about unknown ones, which lists a float column's every NaN."""
        repeated = self.codes is not None and self.values.dtype.kind == "f"
        return self.values[self.codes] if repeated else na_as_nan(self.values)


def factorize(column: GivenColumn) -> Factors:
    factors = factorize_unspelled(column)
    if factors.texts is not None and factors.values[0] is None:
        factors.values[: len(factors.texts)] = spell(factors.texts)
    return factors


def factorize_unspelled(column: GivenColumn) -> Factors:
    """May leave None in place of all strings in `texts`, for a caller that will make the objects in another order."""
    if isinstance(column, np.ndarray):
        return Factors(column) if len(column) <= columns.FEW_ROWS else _of_array(column)
    if isinstance(column, ArrowText):
        return _of_arrow_text(column)
    if isinstance(column, Rounded):
        return factorize(column.exact)
    if isinstance(column, Boxed):
        factors = Factors(column.numbers) if len(column.numbers) <= columns.FEW_ROWS else _of_numbers(column.numbers)
        return factors._replace(values=factors.values.astype(object))
    return _of_indexed(column)


def _counted(values: np.ndarray, codes: np.ndarray, texts: Texts | None = None) -> Factors:
    return Factors(values, codes, count_codes(codes, len(values)), texts)


def _of_indexed(column: Indexed) -> Factors:
    counts = count_codes(column.codes, column.size)
    used = np.flatnonzero(counts)
    renumbered = np.cumsum(counts > 0, dtype=np.int32) - 1
    return Factors(column.values_of(used), renumbered.take(column.codes), counts[used])


def _of_array(column: np.ndarray) -> Factors:
    kind = column.dtype.kind
    if kind == "O":
        return _of_shared(column) if shares_objects(column) else _of_unshared(column)
    if kind in "US" and column.itemsize:
        return _of_fixed_width(column)
    if kind == "f" and column.itemsize <= 8:
        return _of_floats(column)
    if kind in "biu" or (kind in "Mm" and not np.isnat(column).any()):
        return _of_numbers(column)
    return Factors(column)


def _of_numbers(column: np.ndarray) -> Factors:
    """Keyed by their bits, which serves every type and keeps all 64 of them."""
    dictionary = Dictionary()
    bits = np.dtype(f"i{column.itemsize}")
    codes = dictionary.add(Integers(column.view(bits)))
    values = dictionary.integers().astype(bits, copy=False).view(column.dtype)
    return _counted(values, codes)


def _of_floats(column: np.ndarray) -> Factors:
    factors = _of_numbers(column)
    if np.count_nonzero(zeros := factors.values == 0) == 2:
        # 0.0 and -0.0 are one category, named after the one that numpy's sort puts first.
        distinct = getattr(np, "unique_values", np.unique)(column)  # as scikit-learn calls it
        factors.values[zeros] = distinct[distinct == 0]
    return factors


def _of_fixed_width(column: np.ndarray) -> Factors:
    dictionary = Dictionary()
    data = np.ascontiguousarray(column).view(np.uint8)
    codes = dictionary.add(Texts.between(data, np.arange(len(column) + 1) * column.itemsize))
    return _counted(dictionary.values().packed()[0].view(column.dtype), codes)


def _of_shared(column: np.ndarray) -> Factors:
    """Each object is read once, however many cells it is in."""
    codes, first_rows = code_identities(column)
    distinct = _of_unshared(column[first_rows])
    if distinct.codes is None:
        return Factors(column)
    if not np.array_equal(distinct.codes, np.arange(len(first_rows))):
        by_identity, codes = codes, np.empty_like(codes)
        translate_codes(by_identity, distinct.codes, codes)
    return _counted(distinct.values, codes, distinct.texts)


def _of_unshared(column: np.ndarray) -> Factors:
    return _of_strings(column) or _of_objects(column)


def _of_objects(column: np.ndarray) -> Factors:
    """Only Python can say which arbitrary objects are equal."""
    seen: dict[Hashable, int] = defaultdict(itertools.count().__next__)
    try:
        codes = np.fromiter(map(seen.__getitem__, column), np.int32, len(column))
    except TypeError:
        return Factors(column)  # unhashable: scikit-learn words the error
    return _counted(np.fromiter(seen, object, len(seen)), codes)


def _encode_text(array: pa.ChunkedArray) -> tuple[Texts, np.ndarray, np.ndarray, np.ndarray | None]:
    """The distinct strings, each cell's code, each code's count, and where the nulls are. Their code is the last."""
    if array.type not in (pa.string(), pa.large_string()) or len(array) < _SHORT_CHUNK * (array.num_chunks - 1):
        array = pa.chunked_array([array.cast(pa.large_string()).combine_chunks()])
    dictionary = Dictionary()
    chunks = [chunk for chunk in array.chunks if len(chunk)]
    parts = [dictionary.add(from_arrow(chunk)) for chunk in chunks]
    codes = parts[0] if len(parts) == 1 else np.concatenate(parts)
    texts = dictionary.values()
    if not array.null_count:
        return texts, codes, count_codes(codes, len(texts)), None
    # The dictionary took nulls for empty strings.
    empty = int(texts.lengths().argmin())
    last = len(texts) - 1
    missing = np.concatenate([nulls(chunk) if chunk.null_count else np.zeros(len(chunk), bool) for chunk in chunks])
    if np.count_nonzero(codes == empty) > array.null_count:
        codes += missing * np.int32(last + 1 - empty)
    else:
        codes -= codes > empty
        codes += missing * np.int32(last - empty)
        texts = texts.take(np.delete(np.arange(len(texts)), empty))
    return texts, codes, count_codes(codes, len(texts) + 1), missing


def _of_arrow_text(column: ArrowText) -> Factors:
    texts, codes, counts, _ = _encode_text(column.array)
    values = np.empty(len(counts), object)
    values[len(texts) :] = column.null
    return Factors(values, codes.astype(np.min_scalar_type(len(values)), copy=False), counts, texts)


def spell(texts: Texts) -> np.ndarray:
    return to_arrow(texts).to_numpy(zero_copy_only=False)


def _code_through_arrow(column: np.ndarray) -> CodedStrings | None:
    """Unlike `code_strings`, it takes any missing value, numpy's strings, and strings with a NUL."""
    try:
        array = pa.array(column, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError, ValueError):
        return None
    if array.type != pa.string():  # with bytes among the strings it is binary
        return None
    texts, codes, counts, missing = _encode_text(
        array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])
    )
    first_rows = np.empty(len(counts), np.intp)
    first_rows[codes[::-1]] = np.arange(len(codes) - 1, -1, -1)
    objects = column[first_rows[: len(texts)]]
    if not set(map(type, objects)) <= {str, np.str_}:  # a subclass may have its own equality and order
        return None
    return CodedStrings(texts, codes, counts, objects, missing)


def _of_strings(column: np.ndarray) -> Factors | None:
    """None unless the objects are plain, well-formed strings and missing values."""
    if not any(isinstance(cell, str) for cell in column[:: len(column) // 32 + 1]):
        return None
    if (coded := code_strings(column) or _code_through_arrow(column)) is None:
        return None
    texts, codes, counts, values, missing = coded
    if missing is None:
        return Factors(values, codes, counts, texts)
    # So far None, NaN and more have one code.
    rows = np.flatnonzero(missing)
    ids = identities(column)[rows]
    gaps = _of_objects(column[rows if (ids != ids[0]).any() else rows[:1]])
    if gaps.codes is None or gaps.counts is None or not all(map(is_missing, gaps.values)):
        return None
    if len(gaps.values) > 1:
        codes[rows] += gaps.codes
        counts = np.concatenate([counts[:-1], gaps.counts])
    return Factors(np.concatenate([values, gaps.values]), codes, counts, texts)
