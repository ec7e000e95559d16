"""Makes a row of the matrix from each scanned row: first it counts the entries, then it fills them in."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from ..core.csr import ColumnMap, CsrLayout, Sink, count_entries
from ..core.lazy import lazy
from ..core.parallel import parallel_map
from ..core.scratch import Scratch
from ..errors import quoted
from ..kernels import fill
from ..kernels.layout import AS_NUMBER
from ..kernels.runtime.descriptors import Descriptor, Field
from ..model.features.feature import UNKNOWN_ADVICE, AnyFeature, Encoder
from ..model.learner import RowArray, RowTexts
from ..model.weights import WEIGHT_TYPE
from ..scan.rows import BatchView, RowSet, SpilledBatch, StreamMap
from ..store.format import BYTES, OFFSETS, WEIGHTS, gap_member, kept_members
from . import drift
from .assembler import Assembler, Assembly
from .progress import Progress
from .results import WrittenMatrix
from .scanning import Scan

Encoded = tuple[np.ndarray | None, ColumnMap]  # what an Encoder gives
_CODES = Scratch()


class FeatureEncoder(NamedTuple):
    feature: AnyFeature
    offset: int
    encode: Encoder
    # Most features have one map for all batches, and take the codes of one input column as they were spilled.
    shared_map: ColumnMap | None = None
    input_column: int = 0

    @property
    def sets_one_column(self) -> bool:
        return self.shared_map is not None and self.shared_map.one_each

    @property
    def may_meet_unknown(self) -> bool:
        return self.shared_map is None or self.shared_map.unknown is not None


class FeatureDescriber:
    """Describes features to the kernels. Those with a shared map go all at once, since a wide file has thousands."""

    def __init__(self, encoders: Sequence[FeatureEncoder]) -> None:
        self._encoders = encoders
        self._unshared = [at for at, encoder in enumerate(encoders) if encoder.shared_map is None]
        shared = [at for at, encoder in enumerate(encoders) if encoder.shared_map is not None]
        self._shared = np.array(shared, np.intp)
        self._input_columns = np.array([encoders[at].input_column for at in shared], np.intp)

    @lazy
    def _template(self) -> Descriptor:
        """The shared maps, without codes."""
        blank = [0] * fill.FEATURE_FIELDS
        return Descriptor.of(
            [each.shared_map.fields(None, each.offset) if each.shared_map else blank for each in self._encoders]
        )

    def describe(self, view: BatchView) -> tuple[Descriptor, dict[AnyFeature, Encoded]]:
        """Also returns what it encoded on the way. The descriptor is valid until this thread's next call."""
        encoded = {}

        def fields_of(encoder: FeatureEncoder) -> tuple[Field, ...]:
            codes, column_map = encoded[encoder.feature] = encoder.encode(view)
            return column_map.fields(codes, encoder.offset)

        if not view.is_whole or not len(self._shared):
            return Descriptor.of(list(map(fields_of, self._encoders))), encoded
        descriptor = self._template.duplicate()
        self._point_at_codes(descriptor, view.batch)
        for at in self._unshared:
            descriptor.set_row(at, fields_of(self._encoders[at]))
        return descriptor, encoded

    def _point_at_codes(self, descriptor: Descriptor, batch: SpilledBatch) -> None:
        start = batch.code_starts[self._input_columns.min()]
        stop = batch.code_starts[self._input_columns.max() + 1]
        codes = batch.spill.get(batch.codes, start, stop, into=_CODES)
        descriptor.point(self._shared, fill.CODES, codes, batch.code_starts[self._input_columns] - start)
        descriptor[self._shared, fill.CODE_WIDTH] = batch.code_widths[self._input_columns]


class RowAssembler(Assembler):
    def __init__(self, scan: Scan, rows: RowSet, lists_all_unknown: bool = False) -> None:
        self.scan = scan
        self._lists_all_unknown = lists_all_unknown
        per_row = {stream for view in rows.views for stream in view.batch.results}

        def prepare(at: int) -> FeatureEncoder:
            feature = scan.model.features[at]
            encode = feature.encoder(scan.attached[feature].inputs, rows)
            if rows.count and isinstance(encode, StreamMap) and encode.stream not in per_row:
                return FeatureEncoder(feature, offsets[at], encode, encode.of_memo, encode.stream.column)
            return FeatureEncoder(feature, offsets[at], encode)

        offsets = scan.model.offsets
        self._encoders = parallel_map(prepare, range(len(scan.model.features)), scan.threads)
        self.all_features = FeatureDescriber(self._encoders)
        uneven = [encoder for encoder in self._encoders if not encoder.sets_one_column]
        self._uneven_features = FeatureDescriber(uneven) if uneven else None
        self._even_count = len(self._encoders) - len(uneven)
        self._doubtful = [encoder for encoder in self._encoders if encoder.may_meet_unknown]

    def assemble(self, rows: RowSet, needs: Sequence[int]) -> "RowAssembly":
        scan = self.scan
        members: dict[object, str] = {scan.model.label: "y", scan.model.weight: WEIGHTS}
        kept = kept_members([learner.name for learner in scan.row_learners if learner not in members])
        writers = {}
        for learner, own_needs in zip(scan.row_learners, needs, strict=True):
            name = members.get(learner) or kept[learner.name]
            writers[name] = learner.writer(scan.attached[learner].inputs, rows, own_needs)
        if factors := rows.weight_factors:
            given = writers.get(WEIGHTS)
            weigh = (lambda view: factors(view) * given.of_view(view)) if isinstance(given, RowArray) else factors
            writers[WEIGHTS] = RowArray(WEIGHT_TYPE, weigh)
        return RowAssembly(self, rows, writers, kept)

    def gap_writer(self, feature: int) -> RowArray:
        encode = self._encoders[feature].encode

        def of_view(view: BatchView) -> np.ndarray:
            gaps = _unknown_by_row(*encode(view))
            return gaps if len(gaps) else np.zeros(view.rows, bool)

        return RowArray(np.dtype(bool), of_view)

    def unknown_values(self, rows: RowSet, totals: Sequence[int]) -> list[dict[str, int]]:
        """For each feature, which has that many unknown cells in these rows."""

        def listed(at: int) -> dict[str, int]:
            least = 1 if self._lists_all_unknown else drift.least_listed(totals[at])
            feature = self.scan.model.features[at]
            if not totals[at]:
                return {}
            found = feature.unknown_values(self.scan.attached[feature].inputs, rows)
            return {feature.unknown_name: totals[at]} if found is None else drift.listed_values(*found, least)

        return parallel_map(listed, range(len(totals)), self.scan.threads if any(totals) else 1)

    def count(self, rows: RowSet) -> tuple[list[int], list[int]]:
        """The entries of each view, and the unknown values of each feature."""
        has_work = self._uneven_features or self._doubtful
        counted = parallel_map(self._count_view, rows.views, self.scan.threads if has_work else 1)
        totals = [sum(counts) for counts in zip(*(unknown for _, unknown in counted), strict=True)]
        unknown = {encoder.feature: total for encoder, total in zip(self._doubtful, totals, strict=False)}
        return [entries for entries, _ in counted], [unknown.get(encoder.feature, 0) for encoder in self._encoders]

    def _count_view(self, view: BatchView) -> tuple[int, list[int]]:
        entries = view.rows * self._even_count
        encoded: dict[AnyFeature, Encoded] = {}
        if self._uneven_features:
            descriptor, encoded = self._uneven_features.describe(view)
            entries += count_entries(descriptor, view.rows)
        counts = []
        refused = []
        for encoder in self._doubtful:
            unknown = _unknown_by_row(*(encoded.get(encoder.feature) or encoder.encode(view)))
            counts.append(int(np.count_nonzero(unknown) if unknown.dtype == bool else unknown.sum()))
            if counts[-1] and encoder.feature.refuses_unknown():
                refused.append((int(unknown.nonzero()[0][0]), encoder.feature.name))
        if refused:  # the scan reports those that it can see; a cross or a held-out row shows only now
            row, name = min(refused)
            raise view.place(row).error(f"{quoted(name)} has a value that training did not see", UNKNOWN_ADVICE)
        return entries, counts


def _unknown_by_row(codes: np.ndarray | None, column_map: ColumnMap) -> np.ndarray:
    if column_map.unknown is None:
        return np.empty(0, bool)
    return column_map.unknown if codes is None else column_map.unknown.take(codes, mode="clip")


class RowAssembly(Assembly):
    """`writers` make the arrays beside the matrix, by name."""

    def __init__(
        self, assembler: RowAssembler, rows: RowSet, writers: Mapping[str, RowArray | RowTexts], kept: dict[str, str]
    ) -> None:
        self._assembler = assembler
        self._rows = rows
        self._given_writers = writers
        self.kept = kept
        model = assembler.scan.model
        entries, self._unknown = assembler.count(rows)
        self._unseen_gaps = [
            at for at, own in enumerate(model.features) if self._unknown[at] and own.code_form == AS_NUMBER
        ]
        self._writers = {**writers, **{gap_member(at): assembler.gap_writer(at) for at in self._unseen_gaps}}
        self._layout = CsrLayout([view.rows for view in rows.views], entries, model.width, model.dtype)
        self.shape = self._layout.shape
        self.entries = self._layout.entries

        sizes = dict(self._layout.sizes)
        self._text_starts: dict[str, list[int]] = {}  # where each view's bytes start
        for name, writer in self._writers.items():
            if isinstance(writer, RowArray):
                sizes[name] = writer.dtype, rows.count
            else:
                self._text_starts[name] = list(
                    accumulate((len(writer.of_view(v).items) for v in rows.views), initial=0)
                )
                sizes[name + BYTES] = np.dtype(np.uint8), self._text_starts[name][-1]
                sizes[name + OFFSETS] = np.dtype(np.int64), rows.count + 1
        self.sizes = sizes

    def described(self, location: str | None) -> WrittenMatrix:
        scan = self._assembler.scan
        return WrittenMatrix(
            location,
            self.shape[0],
            self.entries,
            self._unknown,
            scan.unmatched(self._rows),
            self.kept,
            has_label="y" in self._writers,
            group=scan.model.spec.group if scan.model.spec.group in self.kept else None,
            unknown_values=self._assembler.unknown_values(self._rows, self._unknown),
            unseen_gaps=self._unseen_gaps,
        )

    def between(self, start: int, stop: int) -> "RowAssembly":
        if stop - start == self.shape[0]:
            return self
        return RowAssembly(self._assembler, self._rows.between(start, stop), self._given_writers, self.kept)

    def write(self, sink: Sink, progress: Progress) -> None:
        def write_view(number: int) -> None:
            view = self._rows.views[number]
            features = self._assembler.all_features.describe(view)[0]
            self._layout.fill(sink, number, features, self._assembler.scan.model.layout)
            self._write_beside(sink, number, view)
            progress.advance(view.rows, self.nbytes * view.rows // self.shape[0])

        self._layout.begin(sink)
        for name in self._text_starts:
            sink.put(name + OFFSETS, 0, np.zeros(1, np.int64))
        parallel_map(write_view, range(len(self._rows.views)), self._assembler.scan.threads)

    def _write_beside(self, sink: Sink, number: int, view: BatchView) -> None:
        first_row = self._layout.first_rows[number]
        for name, writer in self._writers.items():
            if isinstance(writer, RowArray):
                sink.put(name, first_row, writer.of_view(view))
            else:
                texts = writer.of_view(view)
                start = self._text_starts[name][number]
                sink.put(name + BYTES, start, texts.items)
                sink.put(name + OFFSETS, first_row + 1, texts.pointers[1:] + start)
