"""Counts the entries of scanned rows, then fills the arrays of their matrix."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np

from .core import csr
from .core.parallel import parallel_map
from .errors import quoted
from .features.base import UNKNOWN_ADVICE, Encoder, RowArray, RowTexts
from .kernels import fill
from .kernels.native import address
from .pipeline import Progress, Scan
from .scan.rows import Mapped, Rows, Slab
from .store.format import kept_members
from .store.parts import BYTES, OFFSETS
from .store.sinks import Sink


class Pieces:
    """Describes some features of a slab to the kernels.

    Most features are one table for all slabs, with codes that lie in the slab as they are. Those are described all
    at once, since a wide file has thousands.
    """

    def __init__(self, encoders: Sequence[Encoder], offsets: Sequence[int], shared: Sequence[bool]) -> None:
        self._encoders, self._offsets = encoders, offsets
        self._shared, self._others = np.flatnonzero(shared), np.flatnonzero(np.logical_not(shared)).tolist()
        self._template = np.zeros((len(encoders), fill.PIECE_FIELDS), np.int64)
        mapped: Any = encoders
        self._columns = np.array([mapped[at].stream.column for at in self._shared], np.intp)
        for at in self._shared.tolist():
            self._template[at] = mapped[at].shared.describe(None, offsets[at])

    def describe(self, slab: Slab) -> tuple[np.ndarray, dict[int, Any]]:
        """The pieces, and the codes and tables that they point into, by feature."""
        pieces, held = self._template.copy(), dict[int, Any]()
        if slab.whole and len(self._shared):
            places = slab.chunk.places
            start, stop = places[self._columns.min()], places[self._columns.max() + 1]
            packed = slab.plan.spill.get(slab.chunk.packed, start, stop, reuse="packed")
            pieces[self._shared, fill.CODES] = places[self._columns] + (address(packed) - start)
            pieces[self._shared, fill.CODE_WIDTH] = slab.chunk.widths[self._columns]
        for at in self._others if slab.whole else range(len(pieces)):
            codes, table = held[at] = self._encoders[at](slab)
            pieces[at] = table.describe(codes, self._offsets[at])
        return pieces, held


class Assembly:
    """The matrix of some rows. Making it counts the entries; `write` fills them in."""

    def __init__(self, scan: Scan, rows: Rows, encoders: Sequence[Encoder], whole: "Assembly | None" = None) -> None:
        """A part of a `whole` takes its types for the label and the kept columns."""
        model, self.threads, self._rows, self._encoders = scan.model, scan.threads, rows, encoders
        self._model, self.shape = model, (rows.count, model.offsets[-1])
        direct = {stream for slab in rows.slabs for stream in slab.chunk.direct}
        self._is_shared = [
            bool(rows.count) and isinstance(each, Mapped) and each.stream not in direct for each in encoders
        ]
        self._pieces = Pieces(encoders, model.offsets, self._is_shared)
        self.slab_entries, self.unknown = self._count()
        self.entries = sum(self.slab_entries)
        self.kept = kept_members([kept.name for kept in model.kept if kept in scan.taps])
        beside: dict[str, Any] = {"y": model.label} if scan.has_label else {}
        beside |= {self.kept[kept.name]: kept for kept in model.kept if kept in scan.taps}
        self._beside: dict[str, RowArray | RowTexts] = (
            whole._beside
            if whole
            else {name: learner.writer(scan.taps[learner], rows) for name, learner in beside.items()}
        )
        index = csr.index_dtype(self.entries, *self.shape)
        self.arrays = {
            "indices": (index, self.entries),
            "indptr": (index, rows.count + 1),
            "data": (model.dtype, self.entries),
        }
        self._text_starts: dict[str, list[int]] = {}  # where each slab's bytes start
        for name, writer in self._beside.items():
            if isinstance(writer, RowArray):
                self.arrays[name] = writer.dtype, rows.count
                continue
            sizes = (len(writer.of_slab(slab).items) for slab in rows.slabs)
            self._text_starts[name] = list(accumulate(sizes, initial=0))
            self.arrays[name + BYTES] = np.dtype(np.uint8), self._text_starts[name][-1]
            self.arrays[name + OFFSETS] = np.dtype(np.int64), rows.count + 1

    def _count(self) -> tuple[list[int], list[int]]:
        """The entries of each slab, and the unknown values of each feature."""
        mapped: Any = self._encoders
        tables = [each.shared if shared else None for each, shared in zip(mapped, self._is_shared, strict=True)]
        uneven = [at for at, table in enumerate(tables) if table is None or not table.full]
        doubtful = [at for at, table in enumerate(tables) if table is None or table.unknown is not None]
        pieces = Pieces(
            [self._encoders[at] for at in uneven], [0] * len(uneven), [self._is_shared[at] for at in uneven]
        )
        place = {at: number for number, at in enumerate(uneven)}

        def count(slab: Slab) -> tuple[int, list[int]]:
            entries, held = slab.rows * (len(tables) - len(uneven)), dict[int, Any]()
            if uneven:
                described, held = pieces.describe(slab)
                entries += csr.row_lengths(described, slab.rows)[1]
            encoded = (held.get(place.get(at, -1)) or self._encoders[at](slab) for at in doubtful)
            return entries, self._unknown_in(slab, dict(zip(doubtful, encoded, strict=True)))

        counted = parallel_map(count, self._rows.slabs, self.threads if uneven or doubtful else 1)
        unknown = np.zeros(len(tables), np.int64)
        unknown[doubtful] = np.sum([counts for _, counts in counted], axis=0)
        return [entries for entries, _ in counted], unknown.tolist()

    def _unknown_in(self, slab: Slab, encoded: dict[int, Any]) -> list[int]:
        counts, refused = list[Any](), []
        for at, (codes, table) in encoded.items():
            unknown = (
                table.unknown if table.unknown is None or codes is None else table.unknown.take(codes, mode="clip")
            )
            counts.append(
                0 if unknown is None else np.count_nonzero(unknown) if unknown.dtype == bool else int(unknown.sum())
            )
            if counts[-1] and self._model.features[at].refuses_unknown():
                refused.append((int(unknown.nonzero()[0][0]), self._model.features[at].name))
        if refused:  # the scan reports those that it can see; a cross or a held-out row shows only now
            row, name = min(refused)
            raise slab.error(row, f"{quoted(name)} has a value that training did not see; {UNKNOWN_ADVICE}")
        return counts

    def nbytes(self) -> int:
        return sum(dtype.itemsize * size for dtype, size in self.arrays.values())

    def write(self, sink: Sink, progress: Progress) -> None:
        slabs, total = self._rows.slabs, self.nbytes()
        first_rows = np.cumsum([0] + [slab.rows for slab in slabs]).tolist()
        first_entries = np.cumsum([0, *self.slab_entries]).tolist()

        def write(number: int) -> None:
            slab, row, entry, entries = (
                slabs[number],
                first_rows[number],
                first_entries[number],
                self.slab_entries[number],
            )
            described, _held = self._pieces.describe(slab)
            indices, data = sink.buffer("indices", entry, entries), sink.buffer("data", entry, entries)
            lengths, _ = csr.row_lengths(described, slab.rows)
            ends = csr.fill_rows(described, lengths, indices, data)
            sink.put("indices", entry, indices)
            sink.put("data", entry, data)
            sink.put(
                "indptr", row + 1, np.add(ends, entry, out=sink.buffer("indptr", row + 1, slab.rows), casting="unsafe")
            )
            for name, writer in self._beside.items():
                if isinstance(writer, RowArray):
                    sink.put(name, row, writer.of_slab(slab))
                    continue
                texts, start = writer.of_slab(slab), self._text_starts[name][number]
                sink.put(name + BYTES, start, texts.items)
                sink.put(name + OFFSETS, row + 1, texts.pointers[1:] + start)
            progress.advance(slab.rows, total * slab.rows // self.shape[0])

        sink.put("indptr", 0, np.zeros(1, self.arrays["indptr"][0]))
        for name in self._text_starts:
            sink.put(name + OFFSETS, 0, np.zeros(1, np.int64))
        parallel_map(write, range(len(slabs)), self.threads)


def encoders_of(scan: Scan) -> list[Encoder]:
    def prepare(feature: Any) -> Encoder:
        encoder = feature.encoder(scan.taps[feature], scan.plan)
        if isinstance(encoder, Mapped) and scan.plan.memo(encoder.stream) is not None:
            _ = encoder.shared  # made here, on threads, rather than by the first slab
        return encoder

    return parallel_map(prepare, scan.model.features, scan.threads)
