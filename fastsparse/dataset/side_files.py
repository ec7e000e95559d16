"""Weights and groups for the text formats, and the files beside the text in which LightGBM looks for them."""

import numpy as np

from ..errors import Advice, InputError, SpecError, printable, quoted
from ..files.outputs import NUMBER_LINES, Outputs, is_file
from ..files.positional import write_at
from ..store.format import WEIGHTS
from ..store.texts import joined_kept, kept_rows
from .batches import placed_ranges, ranges_in
from .dataset import Dataset
from .text_lines import number_lines

WEIGHT_SUFFIX = ".weight"
GROUP_SUFFIX = ".query"


def group_starts(data: Dataset) -> np.ndarray:
    """The first row of each group. Every learner takes a group's rows to be consecutive."""
    name = data.about["group"]
    starts = [np.empty(0, np.int64)]
    firsts = []
    last = None
    for (part, start, stop), first_row in placed_ranges(data.parts):
        groups = kept_rows(part, data.about["kept"][name], start, stop, data.source)
        groups = np.nan_to_num(groups, nan=np.inf) if groups.dtype.kind == "f" else groups  # gaps are one group
        own = np.flatnonzero(np.append(last is None or groups[0] != last, groups[1:] != groups[:-1]))
        starts.append(first_row + own)
        firsts.append(groups[own])
        last = groups[-1]
    if firsts:
        distinct, counts = np.unique(joined_kept(firsts), return_counts=True)
        if (counts > 1).any():
            group = distinct[counts.argmax()]
            cause = f"the rows of the group {quoted('' if group == np.inf else str(group))} are not consecutive"
            advice = Advice("sort the input by {0} and build it again, or pass {no_groups}", quoted(name))
            raise InputError(cause, data.source, advice=advice)
    return np.concatenate(starts)


def write_weights(data: Dataset, output: str, outputs: Outputs) -> None:
    file = outputs.file(output + WEIGHT_SUFFIX, NUMBER_LINES).file
    size = 0
    for part, start, stop in ranges_in(data.parts):
        text = number_lines(part.slice(WEIGHTS, start, stop))
        write_at(file, text, size)
        size += len(text)


def write_group_sizes(starts: np.ndarray, rows: int, output: str, outputs: Outputs) -> None:
    write_at(outputs.file(output + GROUP_SUFFIX, NUMBER_LINES).file, number_lines(np.diff(starts, append=rows)), 0)


def refuse_stale(location: str) -> None:
    """LightGBM would take it unasked."""
    if is_file(location):
        cause = f"LightGBM would read {printable(location)} with the output, though it does not come from this matrix"
        raise SpecError(cause, Advice("move it, or choose another name"))
