"""Writes a matrix for other learners: as libsvm text or one of its relatives, or as a table of codes."""

import math
from collections.abc import Iterator
from concurrent.futures import Future
from typing import IO, NamedTuple

import numpy as np

from ..core.layout import ColumnLayout
from ..core.parallel import parallel_map
from ..core.scratch import release_scratch
from ..errors import Advice, InputError, SpecError, flag
from ..files.atomic import writing_errors
from ..files.outputs import CODE_TABLE, LEARNER_TEXT, Outputs
from ..files.positional import write_at
from ..store.format import WEIGHTS
from ..store.parts import RowRange, stacked
from . import side_files
from .batches import placed_ranges, ranges_in
from .dataset import Dataset
from .text_lines import LineHeads, lines_of, with_last_column

_SHOWN_LABELS = 5
# The formats whose lines have a place for these. For the others they go into files of their own.
_WITH_WEIGHTS = ("xgboost",)
_WITH_GROUPS = ("xgboost", "libsvm")


class ExportFormat(NamedTuple):
    name: str  # libsvm, lightgbm, xgboost, libffm or parquet
    one_based: bool = False
    positive_from: float | None = None  # labels from here up become 1, and the others 0
    keep_labels: bool = False  # even those that libffm would misread
    no_groups: bool = False


class Exported(NamedTuple):
    size: int  # in bytes
    side_files: list[str]


def export(data: Dataset, output: str, form: ExportFormat, threads: int) -> Exported:
    if output in ("", "-"):
        raise SpecError("the output must be a file, so that it can appear only when complete")
    _check_flags(data, form)
    _check_labels(data, form)
    with Outputs(data.files) as outputs, writing_errors(output):
        if form.name == "parquet":
            from .code_tables import write_codes

            file = outputs.file(output, CODE_TABLE).file
            write_codes(data, file, form.positive_from)
            size = file.tell()
        else:
            size = _export_text(data, output, form, outputs, threads)
        outputs.commit()
    release_scratch()
    return Exported(size, [each.location for each in outputs.files[1:]])


def _export_text(data: Dataset, output: str, form: ExportFormat, outputs: Outputs, threads: int) -> int:
    file = outputs.file(output, LEARNER_TEXT).file
    starts = side_files.group_starts(data) if "group" in data.about and not form.no_groups else None
    if data.has_weights and form.name not in _WITH_WEIGHTS:
        side_files.write_weights(data, output, outputs)
    elif form.name == "lightgbm":
        side_files.refuse_stale(output + side_files.WEIGHT_SUFFIX)
    if starts is not None and form.name not in _WITH_GROUPS:
        side_files.write_group_sizes(starts, len(data), output, outputs)
    elif form.name == "lightgbm":
        side_files.refuse_stale(output + side_files.GROUP_SUFFIX)
    return _write_lines(data, file, form, starts if form.name in _WITH_GROUPS else None, threads)


class _Task(NamedTuple):
    """Each range learns where its text goes from the one before, and tells the next before it writes."""

    rows: RowRange
    first_row: int
    start: Future[int]
    end: Future[int]


def _write_lines(
    data: Dataset, file: IO[bytes], form: ExportFormat, group_starts: np.ndarray | None, threads: int
) -> int:
    fields = _fields(data) if form.name == "libffm" else None
    beside = ["y"] * data.has_label + [WEIGHTS] * (data.has_weights and form.name in _WITH_WEIGHTS)

    def text_of(task: _Task) -> np.ndarray:
        block = stacked([task.rows], beside)
        X = block.matrix()
        X.sum_duplicates()  # readers want rising columns, which another program's file need not have
        labels = block.array("y") if data.has_label else np.zeros(X.shape[0], np.int64)
        heads = LineHeads(labels if form.positive_from is None else labels >= np.float64(form.positive_from))
        if WEIGHTS in beside:
            heads = heads._replace(weights=block.array(WEIGHTS))
        if group_starts is not None:
            heads = heads._replace(groups=group_starts.searchsorted(task.first_row + np.arange(X.shape[0]), "right"))
        text = lines_of(X, heads, fields, form.one_based, data.files[0])
        is_marked = form.name == "lightgbm" and not task.first_row
        return with_last_column(text, data.shape[1], form.one_based) if is_marked else text

    def tasks() -> Iterator[_Task]:
        start = Future[int]()
        start.set_result(0)
        for row_range, first_row in placed_ranges(data.parts):
            yield _Task(row_range, first_row, start, start := Future[int]())

    def write(task: _Task) -> int:
        try:
            text = text_of(task)
            task.end.set_result(task.start.result() + len(text))
        finally:
            task.end.cancel()  # after a failure, so that no later range waits for ever
        write_at(file, text, task.start.result())
        return len(text)

    return sum(parallel_map(write, tasks(), threads))


def _fields(data: Dataset) -> ColumnLayout:
    if data.encoding is None:
        raise InputError(
            "has no encoding to take libffm's fields from", data.files[0], advice=Advice("{to} libsvm needs none")
        )
    return data.encoding.model.layout


def _check_flags(data: Dataset, form: ExportFormat) -> None:
    if form.name == "parquet" and (form.one_based or form.no_groups):
        raise SpecError(f"{flag('one_based' if form.one_based else 'no_groups')} is for the text formats")
    if form.name == "xgboost" and data.has_weights and "group" in data.about and not form.no_groups:
        cause = "XGBoost cannot train on groups with a weight for each row"
        raise SpecError(cause, Advice("pass {no_groups}, or {to} libsvm to leave the weights out of the text"))
    if form.no_groups and "group" not in data.about:
        raise SpecError("--no-groups does nothing, since the matrix was built without --group")


def _check_labels(data: Dataset, form: ExportFormat) -> None:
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
