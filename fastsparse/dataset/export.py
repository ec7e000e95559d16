"""Writes a matrix as libsvm or libffm text."""

from collections.abc import Iterator
from concurrent.futures import Future

import numpy as np

from ..core.parallel import parallel_map
from ..core.scratch import Scratch, release_scratch
from ..errors import Advice, InputError, SpecError
from ..files.atomic import writing_errors
from ..files.outputs import LEARNER_TEXT, Outputs
from ..files.positional import write_at
from ..kernels import decimal, rows
from ..store.parts import RowRange, stacked
from .batches import ranges_in, widened
from .dataset import Dataset

_TEXT = Scratch()
_INDPTR = Scratch()
_INDICES = Scratch()
_NUMBERS = {"data": Scratch(), "y": Scratch()}


def export(data: Dataset, output: str, to: str, one_based: bool, threads: int) -> int:
    """Returns the size of the text."""
    if output in ("", "-"):
        raise SpecError("the output must be a file, so that it can appear only when complete")
    fields = _fields(data) if to == "libffm" else np.empty(0, np.int64)

    # Each range learns where its text goes from the one before, and tells the next before it writes.
    def tasks() -> Iterator[tuple[RowRange, Future[int], Future[int]]]:
        start = Future[int]()
        start.set_result(0)
        for row_range in ranges_in(data.parts):
            yield row_range, start, (start := Future[int]())

    def write(task: tuple[RowRange, Future[int], Future[int]]) -> int:
        row_range, start, end = task
        try:
            text = _text_of(row_range, data, fields, one_based)
            end.set_result(start.result() + len(text))
        finally:
            end.cancel()  # after a failure, so that no later range waits for ever
        write_at(file.file, text, start.result())
        return len(text)

    with Outputs(data.files) as outputs, writing_errors(output):
        file = outputs.file(output, LEARNER_TEXT)
        size = sum(parallel_map(write, tasks(), threads))
        outputs.commit()
    release_scratch()
    return size


def _fields(data: Dataset) -> np.ndarray:
    if data.encoding is None:
        raise InputError(
            "has no encoding to take libffm's fields from", data.files[0], advice=Advice("{to} libsvm needs none")
        )
    return np.array(data.encoding.model.offsets, np.int64)


def _text_of(row_range: RowRange, data: Dataset, fields: np.ndarray, one_based: bool) -> np.ndarray:
    block = stacked([row_range], ["y"] if data.has_label else [])
    X = block.matrix()
    X.sum_duplicates()  # readers want rising columns, which another program's file need not have
    labels = block.array("y") if data.has_label else np.zeros(X.shape[0], np.int64)
    longest_entry = len(f" {len(fields)}:{X.shape[1]}:") + decimal.LONGEST_FLOAT
    out = _TEXT.get(X.nnz * longest_entry + len(labels) * (decimal.LONGEST_FLOAT + 1) + 8)
    size = rows.format_rows(
        widened(X.indptr, _INDPTR),
        widened(X.indices, _INDICES),
        *_as_words(X.data, "data", data),
        *_as_words(labels, "y", data),
        fields,
        one_based,
        decimal.power_table(),
        out,
    )
    return out[:size]


def _as_words(numbers: np.ndarray, name: str, data: Dataset) -> tuple[np.ndarray, bool]:
    """Integers, or the bits of floats. A float32 is written as the float64 that it equals: exact for any reader."""
    is_float = numbers.dtype.kind == "f"
    beyond_int64 = numbers.dtype.kind in "iu" and numbers.itemsize == 8 and len(numbers)
    beyond_int64 = beyond_int64 and not -(2**63) < int(numbers.min()) <= int(numbers.max()) < 2**63
    if numbers.dtype.kind == "c" or numbers.itemsize > 8 or beyond_int64:
        raise InputError(f"its {name} has {numbers.dtype} numbers that the text formats cannot hold", data.files[0])
    return widened(numbers, _NUMBERS[name], np.float64 if is_float else np.int64).view(np.int64), is_float
