"""What `interactions` tells its user at the end."""

import os
from collections.abc import Iterator

from ...errors import counted, listed, printable, quoted, without_secrets
from ...spec.joins import key_text
from ..summary import input_lines, where_lines
from .catalogue import SIDES
from .run import PairResult


def summarise_pairs(result: PairResult, seconds: float) -> str:
    users, items = (len(side.ids) for side in result.catalogue.sides)
    lines = []
    for matrix in result.matrices:
        size = f"{counted(users, 'user')} x {counted(items, 'item')}, {matrix.entries:,} non-zeros"
        parts = f" in {counted(len(matrix.parts), 'part')}" if matrix.parts else ""
        density = f"density {100 * matrix.entries / (users * items):.3g}%"
        lines.append(f"{without_secrets(matrix.location or 'matrix')}: {size}, {result.dtype}{parts}, {density}")
    lines += where_lines(result.report, result.job.model.spec, result.counts.events)
    lines += _event_lines(result)
    for word, features in zip(SIDES, result.job.features, strict=True):
        if features:
            width = counted(sum(feature.width for feature in features), "column")
            lines.append(f"{word} features: {listed([feature.name for feature in features], 10)}, {width}")
    for feature, unknown in result.counts.unknown.items():
        if unknown:
            lines.append(f"{quoted(feature.name)}: {counted(unknown, 'value')} that training did not see")
    for join, unmatched in zip(result.catalogue.model.spec.join, result.counts.unmatched, strict=True):
        if unmatched:
            lines.append(f"join: no match in {os.path.basename(join.file)} for {unmatched:,} of the {key_text(join)}")
    lines += [f"unused: {listed(result.job.unused)}"] if result.job.unused else []
    return "\n".join([*map(printable, lines + input_lines(result.report)), f"took {seconds:.2f} s"])


def _event_lines(result: PairResult) -> Iterator[str]:
    counts = result.counts
    roles = result.job.roles
    repeats = counts.events - counts.unknown_events - counts.later_events - counts.pairs
    how = f" by {roles.duplicates}" if roles.duplicates else ""
    merged = f"{counted(repeats, 'repeat')} merged{how}" if repeats else "no repeats"
    yield f"events: {counts.events:,} in {counted(counts.pairs, 'pair')}, {merged}"
    if counts.unknown_events:
        yield f"--like: dropped {counted(counts.unknown_events, 'event')} with a new user or item; --grow adds them"
    if result.job.options.grow:
        yield f"--grow: added {counted(counts.new_ids[0], 'user')} and {counted(counts.new_ids[1], 'item')}"
    if limits := [f"--min-{word} {roles[f'min_{word}']}" for word in SIDES if f"min_{word}" in roles]:
        users, items = (counted(number, word) for number, word in zip(counts.dropped_ids, SIDES, strict=True))
        yield f"{' '.join(limits)}: dropped {users}, {items} and {counted(counts.dropped_pairs, 'pair')}"
    if counts.later_events:
        yield f"--holdout-after: dropped {counted(counts.later_events, 'later event')} of pairs that are in training"
    if counts.zeros:
        yield f"zeros: {counted(counts.zeros, 'pair')} with the value 0, not stored"
