"""Cuts the documents that a vectorizer is given into batches of UTF-8 text.

A portion is as many documents as are in memory at once. A batch is as many as one thread takes at a time.
"""

import sys
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import pairwise
from operator import length_hint
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa

from ..core.arrow import from_arrow
from ..core.cells import Texts, pointers_of

# Sizes count characters, or bytes in Arrow, and this many more for each document.
DOCUMENT_SIZE = 16
SMALL_SIZE = 12_000  # up to which Python is quicker than the calls that start the engine
BATCH_SIZE = 1 << 20
PORTION_SIZE = 1 << 26  # of an iterator

Portion: TypeAlias = list[Any] | pa.ChunkedArray
# Called on any thread. It gives the documents themselves unless all are plain strings.
Batch = Callable[[], Texts | list[Any]]

_STRING_TYPES = {str, np.str_}  # a subclass may have a `lower` of its own
_ARROW_TYPES = {pa.string().id, pa.large_string().id, pa.string_view().id}


def as_iterable(documents: Any) -> Iterable[Any]:
    """For scikit-learn's code, which cannot read Arrow's scalars."""
    return documents.to_pylist() if isinstance(documents, pa.Array | pa.ChunkedArray) else documents


def portions_of(documents: Any) -> Iterable[Portion]:
    """At least one. Only the last can be small."""
    if type(documents) is list:
        return [documents]
    if type(documents) is tuple:
        return [list(documents)]
    if type(documents) is np.ndarray and documents.ndim == 1 and documents.dtype.kind in "OUT":
        return [documents.tolist()]
    if isinstance(documents, pa.Array | pa.ChunkedArray):
        return [_arrow_strings(documents) or documents.to_pylist()]
    if _is_series(documents, "polars") and documents.dtype == sys.modules["polars"].String:
        return [_arrow_strings(documents.to_arrow()) or documents.to_list()]
    if _is_series(documents, "pandas"):
        return [_of_pandas(documents)]
    return _drawn(documents)


def _is_series(documents: Any, library: str) -> bool:
    return type(documents) is getattr(sys.modules.get(library), "Series", None)


def _of_pandas(series: Any) -> Portion:
    arrays = sys.modules["pandas"].arrays
    if isinstance(series.array, arrays.ArrowExtensionArray | arrays.ArrowStringArray):
        return _arrow_strings(series.array.__arrow_array__()) or list(series)
    return series.tolist()


def _arrow_strings(array: pa.Array | pa.ChunkedArray) -> Portion | None:
    """None unless all are strings. Each library has its own object for a null, which decides scikit-learn's error."""
    if array.type.id not in _ARROW_TYPES or array.null_count:
        return None
    if array.type == pa.string_view():
        array = array.cast(pa.large_string())
    if DOCUMENT_SIZE * len(array) <= SMALL_SIZE and array.nbytes <= SMALL_SIZE:
        return array.to_pylist()
    chunked = array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array])
    if chunked.nbytes < BATCH_SIZE // 4 * (chunked.num_chunks - 1):  # each chunk would be a batch too short to pay
        chunked = pa.chunked_array([chunked.cast(pa.large_string()).combine_chunks()])
    return chunked


def _drawn(documents: Iterable[Any]) -> Iterator[list[Any]]:
    """On the caller's thread, since an iterator such as a database's cursor may refuse any other."""
    portion = []
    size = 0
    for document in documents:
        portion.append(document)
        size += length_hint(document) + DOCUMENT_SIZE
        if size >= PORTION_SIZE:
            yield portion
            portion = []
            size = 0
    yield portion


def is_small(portion: Portion) -> bool:
    room = SMALL_SIZE - DOCUMENT_SIZE * len(portion)
    return isinstance(portion, list) and room >= 0 and sum(map(length_hint, portion)) <= room


def batches_of(portion: Portion) -> list[Batch]:
    if isinstance(portion, list):
        offsets = pointers_of(np.fromiter(map(length_hint, portion), np.int64, len(portion)))
        return [partial(_encoded, portion, offsets, *rows) for rows in _cuts(offsets)]
    batches: list[Batch] = []
    for chunk in filter(len, portion.chunks):
        texts = from_arrow(chunk).texts()
        offsets = np.append(texts.starts, texts.ends[-1])
        batches += [partial(_checked, chunk[first:end]) for first, end in _cuts(offsets)]
    return batches


def _cuts(offsets: np.ndarray) -> Iterable[tuple[int, int]]:
    """The first row of each batch, and the row after its last."""
    sizes = offsets + np.arange(0, DOCUMENT_SIZE * len(offsets), DOCUMENT_SIZE)
    firsts = sizes.searchsorted(np.arange(sizes[0], sizes[-1], BATCH_SIZE))
    return pairwise(sorted({*firsts.tolist(), len(offsets) - 1}))


def _encoded(portion: list[Any], offsets: np.ndarray, first: int, end: int) -> Texts | list[Any]:
    documents = portion[first:end]
    if not _STRING_TYPES.issuperset(map(type, documents)):
        return documents
    if (joined := "".join(documents)).isascii():
        return Texts.between(np.frombuffer(joined.encode(), np.uint8), offsets[first : end + 1] - offsets[first])
    # The kernel reads a lone surrogate as it does any character that no word has.
    encoded = [document.encode("utf-8", "surrogatepass") for document in documents]
    lengths = np.fromiter(map(len, encoded), np.int64, len(encoded))
    return Texts.between(np.frombuffer(b"".join(encoded), np.uint8), pointers_of(lengths))


def _checked(array: pa.Array) -> Texts:
    """Arrow lets an array of strings be made of any bytes, but the kernel needs UTF-8."""
    array.validate(full=True)
    return from_arrow(array).texts()
