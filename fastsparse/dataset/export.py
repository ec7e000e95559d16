"""Writes a matrix as libsvm or libffm text."""

import math
from collections.abc import Iterator
from concurrent.futures import Future
from typing import NamedTuple

import numpy as np

from ..core.parallel import parallel_map
from ..core.scratch import Scratch, release_scratch
from ..errors import Advice, InputError, SpecError, flag
from ..files.atomic import writing_errors
from ..files.outputs import LEARNER_TEXT, Outputs
from ..files.positional import write_at
from ..kernels import decimal, rows
from ..store.parts import RowRange, stacked
from .batches import ranges_in, widened
from .dataset import Dataset

_SHOWN_LABELS = 5
_TEXT = Scratch()
_INDPTR = Scratch()
_INDICES = Scratch()
_NUMBERS = {"data": Scratch(), "y": Scratch()}


class TextFormat(NamedTuple):
    name: str  # libsvm, lightgbm or libffm
    one_based: bool = False
    positive_from: float | None = None  # labels from here up become 1, and the others 0
    keep_labels: bool = False  # even those that libffm would misread


def export(data: Dataset, output: str, form: TextFormat, threads: int) -> int:
    """Returns the size of the text."""
    if output in ("", "-"):
        raise SpecError("the output must be a file, so that it can appear only when complete")
    fields = _fields(data) if form.name == "libffm" else np.empty(0, np.int64)
    _check_labels(data, form)
    first_part = next((part for part in data.parts if part.shape[0]), None)

    # Each range learns where its text goes from the one before, and tells the next before it writes.
    def tasks() -> Iterator[tuple[RowRange, Future[int], Future[int]]]:
        start = Future[int]()
        start.set_result(0)
        for row_range in ranges_in(data.parts):
            yield row_range, start, (start := Future[int]())

    def write(task: tuple[RowRange, Future[int], Future[int]]) -> int:
        row_range, start, end = task
        try:
            text = _text_of(row_range, data, fields, form)
            if row_range.part is first_part and row_range.start == 0 and form.name == "lightgbm":
                text = _with_last_column(text, data.shape[1], form.one_based)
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


def _check_labels(data: Dataset, form: TextFormat) -> None:
    if form.keep_labels and form.name != "libffm":
        raise SpecError(f"{flag('keep_labels')} is for {flag('to')} libffm; the other formats keep them anyway")
    if form.positive_from is not None:
        if not math.isfinite(form.positive_from):
            raise SpecError(f"{flag('positive_from')} takes a finite number")
        if not data.has_label or (data.classes is not None and data.classes.dtype == object):
            raise InputError(f"has no numeric label for {flag('positive_from')}", data.files[0])
    elif form.name == "libffm" and data.has_label and not form.keep_labels:
        seen: set[float] = set()
        for part, start, stop in ranges_in(data.parts):
            seen.update(np.unique(part.slice("y", start, stop))[:_SHOWN_LABELS].tolist())
            if not (seen <= {0, 1} or seen <= {-1, 1}):
                raise _misread_labels(sorted(seen), data)


def _misread_labels(labels: list[float], data: Dataset) -> InputError:
    cause = "libffm knows two classes, and would take all labels above 0 as one"
    other_reader = "for another reader of the format, pass {keep_labels}"
    if data.classes is not None and data.classes.dtype == object:
        return InputError(f"has {len(data.classes):,} classes: {cause}", data.files[0], advice=Advice(other_reader))
    shown = ", ".join(f"{label:g}" for label in labels[:_SHOWN_LABELS])
    advice = Advice("say where the positive ones start with {positive_from}; or, " + other_reader)
    return InputError(f"has labels such as {shown}: {cause}", data.files[0], advice=advice)


def _with_last_column(text: np.ndarray, width: int, one_based: bool) -> np.ndarray:
    """Readers take the width from the columns that they see, and LightGBM only from the first lines.

    Plain libsvm text goes without, since XGBoost tells any stored value from an absent entry.
    """
    end = int(np.argmax(text == rows.NEWLINE))
    last = f" {width - 1 + one_based}:".encode()
    if not width or last in text[:end].tobytes():
        return text
    return np.concatenate([text[:end], np.frombuffer(last + b"0", np.uint8), text[end:]])


def _text_of(row_range: RowRange, data: Dataset, fields: np.ndarray, form: TextFormat) -> np.ndarray:
    block = stacked([row_range], ["y"] if data.has_label else [])
    X = block.matrix()
    X.sum_duplicates()  # readers want rising columns, which another program's file need not have
    labels = block.array("y") if data.has_label else np.zeros(X.shape[0], np.int64)
    if form.positive_from is not None:
        labels = labels >= np.float64(form.positive_from)
    longest_entry = len(f" {len(fields)}:{X.shape[1]}:") + decimal.LONGEST_FLOAT
    out = _TEXT.get(X.nnz * longest_entry + len(labels) * (decimal.LONGEST_FLOAT + 1) + 8)
    size = rows.format_rows(
        widened(X.indptr, _INDPTR),
        widened(X.indices, _INDICES),
        *_as_words(X.data, "data", data),
        *_as_words(labels, "y", data),
        fields,
        form.one_based,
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
