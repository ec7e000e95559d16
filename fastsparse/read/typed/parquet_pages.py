"""Takes the indices and the dictionary of a Parquet column as they are stored.

Arrow would hash every dictionary again, and spell integers out row by row. It still reads every column that this
module does not expect, so it also reports all damage.
"""

import zlib
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pyarrow as pa

from ...core.arrow import first_invalid_utf8
from ...core.cells import Cells, Coded, Integers, Texts
from ...core.csr import translate_codes
from ...core.scratch import Scratch
from ...kernels import parquet as kernels
from ...kernels.table import NO_INTEGER

if TYPE_CHECKING:
    import pyarrow.parquet as pq

_CODECS = {"UNCOMPRESSED": None, "SNAPPY": "snappy", "ZSTD": "zstd"}
_INTEGERS: dict[str, np.dtype] = {"INT32": np.dtype("<i4"), "INT64": np.dtype("<i8")}
_PLAIN, _PLAIN_DICTIONARY, _RLE, _RLE_DICTIONARY = 0, 2, 3, 8  # Parquet's encodings
_MOST_PAGES = 1 << 12
_PAGES = Scratch()
_INFLATED = Scratch()
_LEVELS = Scratch()
_INDEX = Scratch()


class IndexedColumn(NamedTuple):
    """The rows of a row group, as indices into values that all occur. The first row has the first value."""

    indices: np.ndarray
    values: Texts | Integers

    def cells(self, rows: slice) -> Cells:
        index = self.indices[rows]
        return self.values.take(index) if isinstance(self.values, Integers) else Coded(index, self.values)


def may_be_indexed(leaf: "pq.ColumnSchema", kind: pa.DataType) -> bool:
    """For a column of the file, and the type that Arrow gives it."""
    kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    is_text = leaf.physical_type == "BYTE_ARRAY" and kind in (pa.string(), pa.large_string())
    is_integer = leaf.physical_type in _INTEGERS and pa.types.is_signed_integer(kind)
    return (is_text or is_integer) and leaf.max_repetition_level == 0 and leaf.max_definition_level <= 1


def read_indexed(
    file: pa.NativeFile, leaf: "pq.ColumnSchema", chunk: "pq.ColumnChunkMetaData", rows: int
) -> IndexedColumn | None:
    """None unless all pages are sound and hold indices."""
    if not chunk.has_dictionary_page or chunk.compression not in _CODECS or chunk.file_path or not rows:
        return None
    try:
        stored = np.frombuffer(file.read_at(chunk.total_compressed_size, chunk.dictionary_page_offset), np.uint8)
        pages = _pages_of(stored, rows, chunk.total_uncompressed_size)
        if pages is None:
            return None
        data = _inflated(stored, pages, _CODECS[chunk.compression])
    except (pa.ArrowException, OSError, ValueError):
        return None
    size, count = pages[0, [kernels.SIZE, kernels.VALUES]].tolist()
    values = _dictionary(data[:size], count, leaf.physical_type)
    if values is None:
        return None
    index = _INDEX.get(rows, np.int32)
    used = np.zeros(len(values), np.uint8)
    levels = _LEVELS.get(int(pages[1:, kernels.VALUES].max()), np.int32)
    if kernels.decode_pages(data, pages[1:], bool(leaf.max_definition_level), levels, index, used):
        return None
    return _compact(index, values, used.view(bool))


def _pages_of(stored: np.ndarray, rows: int, most_bytes: int) -> np.ndarray | None:
    """The dictionary page and then the data pages, as `kernels.parquet` describes them."""
    pages = _PAGES.get(_MOST_PAGES * kernels.PAGE_FIELDS, np.int64).reshape(_MOST_PAGES, -1)
    count = kernels.list_pages(stored, pages)
    if count < 2:
        return None
    pages = pages[:count]
    dictionary, *data_pages = pages.tolist()
    is_sound = dictionary[kernels.KIND] == kernels.DICTIONARY_PAGE
    is_sound &= dictionary[kernels.ENCODING] in (_PLAIN, _PLAIN_DICTIONARY) and all(map(_holds_indices, data_pages))
    is_sound &= sum(page[kernels.VALUES] for page in data_pages) == rows
    is_sound &= sum(page[kernels.SIZE] for page in (dictionary, *data_pages)) <= most_bytes
    return pages if is_sound and pages[:, [kernels.SIZE, kernels.VALUES]].min() >= 0 else None


def _holds_indices(page: list[int]) -> bool:
    if page[kernels.KIND] == kernels.DATA_PAGE:
        return page[kernels.ENCODING] in (_PLAIN_DICTIONARY, _RLE_DICTIONARY) and page[kernels.LEVEL_ENCODING] == _RLE
    has_levels = page[kernels.V2_REPETITIONS_SIZE] == 0 <= page[kernels.V2_LEVELS_SIZE] <= page[kernels.SIZE]
    is_indexed = page[kernels.V2_ENCODING] in (_PLAIN_DICTIONARY, _RLE_DICTIONARY)
    return page[kernels.KIND] == kernels.DATA_PAGE_V2 and has_levels and is_indexed


def _inflated(stored: np.ndarray, pages: np.ndarray, codec_name: str | None) -> np.ndarray:
    """All pages end to end, in this thread's scratch. It moves each page's BODY there, or raises ValueError."""
    codec = codec_name and pa.Codec(codec_name)
    source = stored.data
    data = _INFLATED.get(int(pages[:, kernels.SIZE].sum()) + 8)  # the kernel reads whole words
    target = data.data
    bodies = []
    end = 0
    for page in pages.tolist():
        body = source[page[kernels.BODY] : page[kernels.BODY] + page[kernels.STORED_SIZE]]
        if page[kernels.CHECKSUM] != kernels.ABSENT and zlib.crc32(body) != page[kernels.CHECKSUM] & 0xFFFFFFFF:
            raise ValueError("a page fails its checksum")
        start = end
        end += page[kernels.SIZE]
        bodies.append(start)
        is_v2 = page[kernels.KIND] == kernels.DATA_PAGE_V2
        if not codec or (is_v2 and page[kernels.V2_IS_COMPRESSED] == kernels.FALSE):
            target[start:end] = body
            continue
        plain = page[kernels.V2_LEVELS_SIZE] if is_v2 else 0
        target[start : start + plain] = body[:plain]
        if codec_name == "snappy" and _snappy_size(body[plain:]) != end - start - plain:
            raise ValueError("a page has another size than it states")  # which `decompress` would not notice
        target[start + plain : end] = memoryview(codec.decompress(body[plain:], end - start - plain)).cast("B")
    pages[:, kernels.BODY] = bodies
    return data


def _snappy_size(packed: memoryview) -> int:
    size = 0
    for place, byte in enumerate(packed[:5]):
        size |= (byte & 127) << (7 * place)
        if byte < 128:
            break
    return size


def _dictionary(page: np.ndarray, count: int, physical_type: str) -> Texts | Integers | None:
    """A copy of the page's values, and then a missing one."""
    if 4 * count > len(page):
        return None
    if (dtype := _INTEGERS.get(physical_type)) is not None:
        if count * dtype.itemsize != len(page):
            return None
        numbers = page.view(dtype)
        return None if (numbers == NO_INTEGER).any() else Integers(np.append(numbers, np.int64(NO_INTEGER)))
    starts, ends = np.zeros((2, count + 1), np.int64)
    if kernels.plain_texts(page, starts[:-1], ends[:-1]):
        return None
    texts = Texts(page.copy(), starts, ends)
    is_utf8 = page.max(initial=0) < 128 or first_invalid_utf8(texts.packed(joint=10)[0]) is None
    return texts if is_utf8 else None


def _compact(index: np.ndarray, values: Texts | Integers, used: np.ndarray) -> IndexedColumn:
    """A categorical's dictionary may hold values that no row has, and in any order."""
    count = int(np.count_nonzero(used))
    dtype = np.uint8 if count <= 1 << 8 else np.uint16 if count <= 1 << 16 else np.int32
    if index[0] == 0 and used[:count].all():
        return IndexedColumn(index.astype(dtype), values.take(slice(count)))
    order = np.flatnonzero(used)
    order = np.roll(order, -order.searchsorted(index[0]))
    places = np.empty(len(values), np.int32)
    places[order] = np.arange(count)
    translate_codes(index, places, out=index)
    return IndexedColumn(index.astype(dtype), values.take(order))
