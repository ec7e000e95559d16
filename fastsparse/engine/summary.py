"""What a build tells its user at the end."""

import os
import re
import unicodedata
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ..core.cells import Texts
from ..core.cleaning import MAX_COMBINING_MARKS
from ..core.ordering import number_keys
from ..core.values.written import Number, Time, read_value
from ..errors import Advice, counted, listed, printable, quoted, without_secrets
from ..model.features.categories import CategoricalFeature
from ..read.text.sample import is_number
from ..spec import Spec
from ..spec.conditions import Criterion
from ..spec.joins import key_text
from .results import BuildResult, ReadingReport

_SMALL_VOCABULARY = 1000
_ENOUGH_ROWS = 100
_MOST_LINES = 60
_SKIPPED = {
    "blank line": ("skipped {}", "blank line"),
    "comment": ("skipped {}", "comment"),
    "bad JSON": ("dropped {} without a JSON object", "line"),
    "bare line": ("skipped {} of bare separators", "line"),
    "skipped row": ("dropped {} of the wrong length, or repeating the header", "row"),
    "padded row": ("padded {} with missing values", "row"),
    "multiline row": ("read {} with line breaks inside quotes", "row"),
}


def summarise(result: BuildResult, seconds: float) -> str:
    model = result.model
    lines = []
    for matrix in result.matrices:
        parts = f" in {counted(len(matrix.parts), 'part')}" if matrix.parts else ""
        size = f"{matrix.rows:,} x {model.width:,}, {matrix.entries:,} non-zeros, {model.dtype}{parts}"
        lines.append(f"{without_secrets(matrix.location or 'matrix')}: {size}")
    lines += _shortened([f"  {line}" for line in _feature_lines(result)])
    lines += _shortened(list(_drift_lines(result)))
    if model.label:
        classes = model.label.classes()
        kind = (
            "continuous"
            if classes is None
            else f"{len(classes):,} {'text' if classes.dtype == object else 'numeric'} classes"
        )
        positive = Criterion.of(model.spec.positive) if model.spec.positive else ""
        kind = kind if result.matrices[0].has_label else "not in this input"
        lines.append(f"label: {model.label.name}{positive}, {kind}")
    lines += _role_lines(result)
    lines += [f"unused: {listed(result.unused)}"] if result.unused else []
    lines += input_lines(result.report)
    lines += where_lines(result.report, model.spec, sum(matrix.rows for matrix in result.matrices) + result.unsampled)
    if share := model.spec.sample_negatives:
        dropped = counted(result.unsampled, "row")
        lines.append(f"--sample-negatives: dropped {dropped} labelled 0; those left weigh {1 / share:g} times as much")
    for at, join in enumerate(model.spec.join):
        if unmatched := sum(matrix.unmatched[at] for matrix in result.matrices):
            table = (
                "the table stored in training (--join gives a newer)" if result.is_like else os.path.basename(join.file)
            )
            lines.append(f"join: no match in {table} for the {key_text(join)} of {counted(unmatched, 'row')}")
    lines += _shortened([f"note: {note}" for note in _notes(result)])
    return "\n".join([*map(printable, lines), f"took {seconds:.2f} s"])


def _role_lines(result: BuildResult) -> Iterator[str]:
    spec = result.model.spec
    matrix = result.matrices[0]
    if spec.weight:
        yield f"weight: {spec.weight}" + ("" if result.has_weight_column else ", not in this input")
    if spec.group:
        yield f"group: {spec.group}" + ("" if matrix.group else ", not in this input")
    if kept := [name for name in matrix.kept if name in spec.keep]:
        yield f"kept: {listed(kept)}"


def unknown_line(name: str, values: Sequence[Sequence[Any]]) -> str:
    """`values` are pairs of a value and its count."""
    return f"unknown {name}: " + ", ".join(f"{quoted(value, 30)} ({count:,})" for value, count in values)


def _drift_lines(result: BuildResult) -> Iterator[str]:
    """Of the first output, since held-out rows always have some values of their own."""
    matrix = result.matrices[0]
    for feature, values in zip(result.model.features, matrix.about().get("commonest_unknown", ()), strict=False):
        if values:
            yield unknown_line(feature.name, values)


def where_lines(report: ReadingReport, spec: Spec, rows: int) -> Iterator[str]:
    """`rows` passed."""
    if spec.where:
        yield f"--where: dropped {report.dropped.total():,} of {counted(rows + report.dropped.total(), 'row')}"
    for condition in spec.conditions():
        if condition.criterion.operator == "!=" and not report.dropped[str(condition)]:
            yield f"note: {quoted(str(condition))} dropped no row; is the value spelled as in the input?"


def input_lines(report: ReadingReport) -> list[str]:
    several = report.recognised.total() > 1
    lines = [what + (f" ({counted(n, 'file')})" if several else "") for what, n in report.recognised.items()]
    for what, (sentence, noun) in _SKIPPED.items():
        lines += [sentence.format(counted(report.skipped[what], noun))] if report.skipped[what] else []
    for name, rows in sorted(report.gap_words.items()):
        lines.append(f"{quoted(name)} is missing in {counted(rows, 'row')} with a word such as NA or NULL")
    return _shortened([f"input: {line}" for line in lines])


def _shortened(lines: list[str]) -> list[str]:
    return lines if len(lines) <= _MOST_LINES else [*lines[:_MOST_LINES], f"  and {len(lines) - _MOST_LINES:,} more"]


def _feature_lines(result: BuildResult) -> Iterator[str]:
    features = result.model.features
    names = [feature.name if len(feature.name) <= 40 else feature.name[:37] + "..." for feature in features]
    room = max(map(len, names))
    digits = len(f"{max(feature.width for feature in features):,}")
    for at, (feature, name) in enumerate(zip(features, names, strict=True)):
        unknown = sum(matrix.unknown[at] for matrix in result.matrices)
        width = f"{feature.width:>{digits},} column{'' if feature.width == 1 else 's'}"
        width += f", {new:,} new" if result.has_grown and (new := feature.width - feature.earlier_widths[-1]) else ""
        width += f", {unknown:,} unknown" if unknown else ""
        yield f"{name:<{room}}  {feature.kind.replace('_', '-'):<10} {width}"


def _notes(result: BuildResult) -> Iterator[str]:
    training = result.matrices[0]
    label = result.model.label
    if label and label.index and len(label.index) <= _SMALL_VOCABULARY:
        for group in _look_alikes(label.index.values)[:3]:
            yield f"the label has look-alike classes, kept apart: {' and '.join(map(quoted, group[:4]))}"
    classes = label.classes() if label and result.model.spec.positive and not result.is_like else None
    if classes is not None and len(classes) == 1:
        yield f"--positive makes the label {classes[0]} in every training row"
    for at, feature in enumerate(result.model.features):
        name = quoted(feature.name)
        is_text = feature.kind == "text"
        has_many = is_text or (feature.crossed and feature.list_columns)  # so most rows have a new one
        for matrix in result.matrices if result.is_like else result.matrices[:1]:
            if 2 * matrix.unknown[at] > matrix.rows and not (has_many and matrix.unknown[at] <= matrix.entries):
                share = f"{matrix.unknown[at]:,} in {counted(matrix.rows, 'row')}"
                model = "training" if result.is_like else "--categories"
                yield f"{name} is mostly unknown ({share}); is it spelled as in {model}?"
        if label and label.name in feature.columns and not result.is_like:
            yield f"{name} encodes the label, so a model can read the answer from it"
        if (
            feature.width == 1
            and feature.kind in ("one_hot", "bins")
            and training.rows >= _ENOUGH_ROWS
            and not result.is_like
        ):
            remedy = "; try --bin-strategy log or uniform" if feature.kind == "bins" else ""
            yield f"{name} is {feature.column_names(np.arange(1))[0]} in every row{remedy}"
        for crossed in () if result.is_like else feature.crossed:
            if (
                isinstance(crossed, CategoricalFeature)
                and not crossed.list_columns
                and (example := _example_of_lists(crossed))
            ):
                yield f"{name} crosses whole cells such as {quoted(example)}; --lists would take their items"
        if is_text and not feature.width:
            yield f"{name} has no word of two or more letters or digits"
        elif not (result.is_like or is_text or feature.options.categories) and isinstance(feature, CategoricalFeature):
            yield from _vocabulary_notes(feature, training.rows)
            if result.has_default_features and _takes_most_columns_as_numbers(feature, result.model.width):
                advice = Advice("if it is an amount or a time, see {numeric}, {bins} or {time}")
                yield f"{name} takes {feature.width / result.model.width:.0%} of the columns, one a value; {advice}"


def _takes_most_columns_as_numbers(feature: CategoricalFeature, width: int) -> bool:
    if feature.width < _ENOUGH_ROWS or 2 * feature.width <= width:
        return False
    some = feature.index.values.take(slice(None, None, len(feature.index) // 50)).cells()
    return 10 * sum(isinstance(read_value(*cell), Number | Time) for cell in some) >= 9 * len(some)


def _example_of_lists(feature: CategoricalFeature) -> str:
    """A value with the usual separator, if most of the first ones have it."""
    some = feature.index.values.take(slice(100)).tolist()
    lists = [value for value in some if "|" in value]
    return lists[0] if 2 * len(lists) > len(some) else ""


def _vocabulary_notes(feature: CategoricalFeature, rows: int) -> Iterator[str]:
    name = quoted(feature.name)
    some = feature.index.values.take(slice(100)).tolist()
    if feature.kind == "one_hot" and (example := _example_of_lists(feature)):
        yield f"{name} has values such as {quoted(example)}; see --multi-hot"
    if feature.kind == "multi_hot" and some and all(re.search(r"[^\d\s]:-?\d*\.?\d+$", value[-40:]) for value in some):
        yield f"{name} has items such as {quoted(some[0])}; see --weighted"
    if feature.kind == "multi_hot" and (pieces := [value for value in some if value.startswith(("['", '["'))]):
        yield f"{name} has items such as {quoted(pieces[0])}; without --item-separator, a printed list is recognised"
    if feature.name == "unnamed_1" and feature.width == rows and all(map(str.isdigit, some)):
        yield f"{name} looks like the index that pandas writes; --ignore unnamed_1 leaves it out"
    elif rows >= _ENOUGH_ROWS and feature.width > 0.9 * rows:
        advice = Advice("if it is an id or a measurement, see {ignore}, {keep}, {hash} or {bins}")
        yield f"{name} is nearly all distinct ({feature.width:,} values in {rows:,} rows); {advice}"
    if words := _stray_words(feature):
        advice = Advice("see {missing}, and look for a row of totals, units or names")
        yield f"{name} holds numbers, and also {listed(words)}; {advice}"
    if len(feature.index) <= _SMALL_VOCABULARY and (alike := _look_alikes(feature.index.values)):
        more = f", and {counted(len(alike) - 3, 'more group')}" if len(alike) > 3 else ""
        groups = "; ".join(" and ".join(map(quoted, group[:4])) for group in alike[:3])
        yield f"{name} has look-alike values, kept apart: {groups}{more}"


def _stray_words(feature: CategoricalFeature) -> list[str]:
    """One or two values that are not numbers, among more that are. Words sort before or after the digits."""
    values = feature.index.values
    size = len(feature.index)
    ends = [values[at] for at in range(min(size, 20))] + [values[at] for at in range(max(size - 20, 20), size)]
    words = [value for value in ends if value and not is_number(value)]
    return words if len(words) <= 2 < sum(map(is_number, ends)) else []


def _look_alikes(values: Texts) -> list[list[str]]:
    """Values that differ only in case, width, inner spacing, a last full stop or the spelling of a number."""
    keys = number_keys(values, break_ties=False)
    assert keys is not None
    numbers = keys.data.tobytes()
    groups = dict[str | bytes, list[str]]()
    for value, start, end in zip(values.tolist(), keys.starts.tolist(), keys.ends.tolist(), strict=True):
        composed = unicodedata.normalize("NFKC", value) if len(value) <= MAX_COMBINING_MARKS else value
        plain = " ".join(composed.casefold().split()).rstrip(".")
        groups.setdefault(numbers[start:end] or plain, []).append(value)
    return [group for group in groups.values() if len(group) > 1]
