"""Writes the parts of a Dataset to one file."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing

import numpy as np

from ..core.cells import Texts
from ..core.csr import CsrLayout
from ..core.parallel import default_threads, parallel_map
from ..files.atomic import AtomicFile, work_folder, writing_errors
from ..scan.spill import Spill
from ..store.format import BYTES, OFFSETS, About, matrix_members
from ..store.npz_sink import NpzSink, WholeMembers
from ..store.parts import Part, RowRange, common_type, stacked
from .batches import placed_ranges
from .row_arrays import RowArrays


def write_dataset(
    output: AtomicFile,
    parts: Sequence[Part],
    about: About,
    kept: Mapping[str, np.ndarray],
    encoding: WholeMembers,
    compress: bool,
) -> None:
    """`kept` has the kept columns by their members."""
    dtype = np.result_type(*{part.dtype("data") for part in parts})
    layout = CsrLayout([part.shape[0] for part in parts], [part.entries for part in parts], parts[0].shape[1], dtype)
    sizes = dict(layout.sizes)
    beside = RowArrays.all_of(parts[0], about, None).numbers
    sizes |= {name: (common_type(parts, name), layout.shape[0]) for name in beside}
    if "y" in beside:  # another program's labels may be booleans or unsigned
        sizes["y"] = np.result_type(np.int8, sizes["y"][0]), layout.shape[0]
    members = {**matrix_members(layout.shape, {**about, "kept": about.get("kept", {})}), **_kept_members(kept)}
    whole = {**members, **encoding}

    def write(task: tuple[RowRange, int, int]) -> None:
        row_range, first_row, first_entry = task
        block = stacked([row_range], beside)
        sink.put("indptr", first_row + 1, block.array("indptr")[1:].astype(np.int64) + first_entry)
        for name in ("indices", "data"):
            sink.put(name, first_entry, block.array(name))
        for name in beside:
            sink.put(name, first_row, block.array(name))

    with writing_errors(output.location), closing(Spill(work_folder(output.location))) as spill:
        sink = NpzSink(output.file, sizes, whole, spill if compress else None)
        layout.begin(sink)
        parallel_map(write, _with_entries_before(parts), default_threads())
        sink.finish(default_threads())


def _with_entries_before(parts: Sequence[Part]) -> Iterator[tuple[RowRange, int, int]]:
    """Each with the rows and the entries before it."""
    entries = 0
    for row_range, rows in placed_ranges(parts):
        yield row_range, rows, entries
        pointers = row_range.part.slice("indptr", row_range.start, row_range.stop + 1)
        entries += int(pointers[-1]) - int(pointers[0])


def _kept_members(kept: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    members = {}
    for member, values in kept.items():
        if values.dtype == object:
            members[member + BYTES], members[member + OFFSETS] = Texts.of(values).packed()
        else:
            members[member] = values
    return members
