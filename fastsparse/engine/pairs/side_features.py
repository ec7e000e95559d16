"""The features of users and of items: a scan whose rows are the ids, so that row i is that of id i."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from ...columns.names import Names, loose
from ...core.cells import Texts
from ...core.csr import MemorySink
from ...errors import Advice, SpecError, listed, quoted
from ...model.features.feature import AnyFeature
from ...model.learner import AnyLearner
from ...model.model import Model
from ...read.input import Input, ReadRequest, ReadTask
from ...scan.batch import Batch, ReadBatch
from ...scan.rows import RowSet
from ...scan.spill import Spill
from ..checks import refuse_idle_joins
from ..progress import Progress
from ..results import Census
from ..row_assembler import RowAssembler
from ..scanning import Scan

_BATCH_IDS = 1 << 17


class SideMatrix(NamedTuple):
    """CSR arrays with a row for each id."""

    arrays: dict[str, np.ndarray]
    unknown: list[int]  # for each feature, the values that training did not see
    unmatched: list[int]  # for each join, the ids that it lacks


class _IdsInput(Input):
    def __init__(self, name: str, ids: Texts) -> None:
        self.names = Names([name], f"the ids of {name}", is_text=False)
        self._ids = ids

    def tasks(self, positions: Sequence[int], has_label: bool) -> Iterator[ReadTask]:
        def read(rows: range) -> list[ReadBatch]:
            cells = self._ids.take(slice(rows.start, rows.stop))
            return [ReadBatch(Batch(self.names.source, [cells], rows, "position"))]

        count = len(self._ids)
        return (partial(read, range(at, min(at + _BATCH_IDS, count))) for at in range(0, count, _BATCH_IDS))

    def close(self) -> None:
        """It holds nothing open."""


def features_by_side(model: Model, id_names: Sequence[str]) -> list[list[AnyFeature]]:
    """Those of the users, and those of the items."""
    by_ids = model.supplying(frozenset(id_names))
    sides: list[list[AnyFeature]] = [[] for _ in id_names]
    keys = [{loose(name)} for name in id_names]
    for feature in model.features:
        inputs = by_ids.inputs_of([feature])
        if set(map(loose, inputs)) not in keys:
            cause = f"the feature {quoted(feature.name)} depends on {listed(inputs)}, and not on the user or item alone"
            advice = Advice("make each feature from one table that {join} finds by one of {0}", listed(id_names))
            raise SpecError(cause, advice)
        sides[keys.index(set(map(loose, inputs)))].append(feature)
    return sides


def side_model(model: Model, name: str, features: Sequence[AnyFeature]) -> Model:
    return model.supplying(frozenset([name])).with_features(features)


def side_matrix(whole: Model, name: str, features: Sequence[AnyFeature], ids: Texts, threads: int) -> SideMatrix:
    """Fits the features to these ids, unless they are fitted already."""
    model = side_model(whole, name, features)

    def scanned(learners: Sequence[AnyLearner]) -> tuple[Scan, RowSet]:
        scan = Scan(model, learners, False, Spill(None), threads)
        return scan, scan.run([scan.tasks(_IdsInput(name, ids), ReadRequest(model.spec))], Progress())

    own_inputs = set(model.inputs_of(features))
    spellers = [
        each for each in model.spellers.values() if not each.fitted and set(model.inputs_of([each])) <= own_inputs
    ]
    if spellers:
        scan, rows = scanned(spellers)
        scan.fit(spellers, rows)
    is_training = not all(feature.fitted or feature.is_growing for feature in features)
    scan, rows = scanned(features)
    unmatched = scan.unmatched(rows)
    if is_training:
        refuse_idle_joins(model, Census(scan.report, rows.count, [rows.count], unmatched))
    with rows.placing_errors():
        scan.fit(features, rows)
        assembly = RowAssembler(scan, rows).assemble(rows, [])
    sink = MemorySink(assembly.sizes)
    assembly.write(sink, Progress())
    return SideMatrix(sink.arrays, assembly.described(None).unknown, unmatched)
