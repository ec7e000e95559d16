"""One pass over some input, and the questions that can then be put to its rows."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple
from weakref import WeakSet

import numpy as np

from ..columns.joined import SideTable
from ..columns.names import Names
from ..core.cells import Cells
from ..core.gaps import are_gap_words
from ..core.parallel import parallel_map, parallel_map_of_lanes
from ..errors import Advice, CellError, InputError, Place, quoted
from ..model.learner import AnyLearner, Attached
from ..model.model import Model
from ..read.input import Input, ReadRequest, ReadTask
from ..read.sources import Source
from ..scan.batch import Batch, ExtendedBatch, Presence
from ..scan.recorder import Recorder
from ..scan.rows import RowSet, SpilledBatch
from ..scan.spill import Spill
from ..scan.streams import ArrayStream
from .filtering import RowFilter, Where
from .join_filler import JoinFiller
from .progress import Progress
from .results import ReadingReport
from .selectors import AnyRowSelector

_CELLS_WORTH_THREADS = 100_000
_TASKS_A_THREAD = 2  # drawn at a time from a generator


class _Recorded(NamedTuple):
    """What a task read. The counts are those of `ReadingReport`."""

    spilled: list[SpilledBatch]
    skipped: Counter[str]
    dropped: Counter[str]


class Scan:
    """It reads on behalf of `learners`. `has_label` says whether the build reads a label, in this scan or another.

    Its rows are those that pass `wheres`.
    """

    def __init__(
        self,
        model: Model,
        learners: Sequence[AnyLearner],
        has_label: bool,
        spill: Spill,
        threads: int,
        wheres: Sequence[Where] = (),
    ) -> None:
        self.model = model
        self.threads = threads  # one, once the input has proved small
        self.report = ReadingReport()
        self._has_label = has_label
        self._unfinished = WeakSet[Input]()
        self._recognised: dict[int, str] = {}  # by the input's number
        columns = model.columns(learners)
        self._input_names = model.inputs_of(learners)
        self._filter = RowFilter(model, wheres, self._input_names)
        self._read_names = [*self._input_names, *self._filter.extra]
        self._gathered = {column.input: column for column in columns.values() if column.gatherer}
        self._draws_on_this_thread = False
        keys = {name: model.column(name) for name in model.key_columns}
        measured = {name: model.column(name) for name in model.number_and_time_columns(learners)}
        recorded_names = [*self._input_names, *self._gathered]
        self.recorder = Recorder(columns | keys | measured, recorded_names, spill)
        self._gap_words = {name: self.recorder.numbers(name, are_gap_words) for name in measured}
        self.attached = {learner: Attached(learner, self.recorder) for learner in learners}
        self.row_learners = [learner for learner in model.row_learners() if learner in self.attached]
        self._unmatched = [
            self._watch_join(key, table) if keys[key].input in recorded_names else None
            for key, table in zip(model.key_columns, model.side_tables, strict=True)
        ]

    def _watch_join(self, key: str, table: SideTable) -> ArrayStream | None:
        """Streams whether the table lacks a row's key, unless the table goes unused."""
        if table.columns and self.model.supplied.issuperset(table.columns):
            return None
        examples = self.report.unmatched_keys

        def lacks(cells: Cells) -> np.ndarray:
            keys = cells.texts()
            lacking = table.keys.find(keys) < 0
            if not examples.get(key) and lacking.any():
                examples[key] = keys[int(np.argmax(lacking & (keys.lengths() > 0)))]
            return lacking

        return self.recorder.numbers(key, lacks)

    # Reading

    def lanes(self, first: Input, sources: Sequence[Source], request: ReadRequest) -> list[Iterator[ReadTask]]:
        """The tasks of each input. Files may be read side by side, but a pipe may have to wait for the one before."""
        others = sources[1:]
        self._draws_on_this_thread = any(source.is_generator() for source in sources)
        if self._draws_on_this_thread and not all(source.is_generator() for source in sources):
            self.threads = 1  # a task of text must run on the thread that drew it

        def opened_later(number: int, source: Source) -> Iterator[ReadTask]:
            yield from self.tasks(source.open(request), request, number)

        lanes = [self.tasks(first, request), *(opened_later(at, source) for at, source in enumerate(others, 1))]
        return lanes if all(source.is_file() for source in others) else [chain.from_iterable(lanes)]

    def tasks(self, opened: Input, request: ReadRequest, number: int = 0) -> Iterator[ReadTask]:
        """Those of the input with this number. Its columns are matched by name."""
        self._unfinished.add(opened)
        self._recognised[number] = opened.recognised if opened.names.names else "empty"
        if opened.names.names and not opened.excluded:
            self._refuse_more_columns(opened.names, is_like=request.inherited is not None)
            filler = JoinFiller(self.model, self._read_names if opened.has_records else [], self.report)
            names = [*self._read_names, *filler.keys]
            opened.admit(names)
            opened.watch(request, names)
            positions = opened.names.positions(names)
            own_names = zip(self._read_names, map(opened.names.names.__getitem__, positions), strict=False)
            self.report.note_found({name: opened.assumed.get(own, Presence.FOUND) for name, own in own_names})
            yield from filler.tasks(opened.tasks(positions, self._has_label), opened.assumed)
        else:
            opened.close()

    def _refuse_more_columns(self, names: Names, is_like: bool) -> None:
        """The first file decides whether the label and the joined columns are read. A later one must not differ."""
        model = self.model
        extra = None
        if model.label and not self._has_label and model.label.name not in model.spec.ignore:
            if all(names.find(name) is not None for name in model.inputs_of([model.label])):
                extra = f"the label {quoted(model.label.name)}"
        if not extra and is_like and (joined := model.joined_among(names) - model.supplied):
            extra = f"the joined column {quoted(min(joined))}"
        if extra:
            raise Place(names.source).error(f"this file has {extra} and the first has not", Advice("build them apart"))

    def run(self, lanes: Sequence[Iterator[ReadTask]], progress: Progress, first_row: int = 0) -> RowSet:
        try:
            recorded = self._record_all(lanes, progress)
        except Exception:  # but not on Ctrl-C, when a thread may still be waiting on an input
            for opened in list(self._unfinished):
                opened.close()
            raise
        self.report.recognised.update(self._recognised[number] for number in sorted(self._recognised))
        for each in recorded:
            self.report.skipped.update(each.skipped)
            self.report.dropped += each.dropped
        rows = RowSet.of_batches([batch for each in recorded for batch in each.spilled], first_row)
        self.report.gap_words += Counter({name: _rows_with(stream, rows) for name, stream in self._gap_words.items()})
        return rows

    def _record_all(self, lanes: Sequence[Iterator[ReadTask]], progress: Progress) -> list[_Recorded]:
        def record(task: ReadTask) -> _Recorded:
            spilled = []
            skipped = Counter[str]()
            dropped = Counter[str]()
            for read in task():
                try:
                    spilled += self.recorder.record(self._with_gathered(self._filter.passing(read.batch, dropped)))
                except InputError as error:
                    raise (read.explain(error) if read.explain else error) from None
                if read.found:
                    self.report.note_found(read.found)
                if read.fault:
                    raise read.fault
                if read.skipped:
                    skipped.update(read.skipped)
                progress.advance(read.batch.rows, read.nbytes)
            return _Recorded(spilled, skipped, dropped)

        recorded = []
        # The first row decides the label's kind, so nothing runs beside it. And a small input needs no threads.
        for number, lane in enumerate(lanes):
            for task in lane:
                recorded.append(record(task))
                cells = self.recorder.rows * len(self._input_names)
                if cells >= _CELLS_WORTH_THREADS or (cells and len(recorded) > 2):
                    return recorded + self._record_on_threads(record, lanes[number:])
        self.threads = 1
        return recorded

    def _record_on_threads(
        self, record: Callable[[ReadTask], _Recorded], lanes: Sequence[Iterator[ReadTask]]
    ) -> list[_Recorded]:
        if not self._draws_on_this_thread or self.threads == 1:
            return parallel_map_of_lanes(record, lanes, self.threads)
        tasks = chain.from_iterable(lanes)
        recorded = []
        while some := list(islice(tasks, _TASKS_A_THREAD * self.threads)):
            recorded += parallel_map(record, some, self.threads)
        return recorded

    def _with_gathered(self, batch: Batch) -> Batch:
        """Adds the columns that are made from several of the input's."""
        if not self._gathered or not batch.rows:
            return batch
        cells = dict(zip(self._input_names, batch.columns, strict=True))
        try:
            made = [column.gathered(cells.__getitem__) for column in self._gathered.values()]
        except CellError as error:
            raise error.placed(batch.place(error.index)) from None
        return ExtendedBatch(batch, [*range(len(cells)), *made])

    # After reading

    def select(self, selectors: Iterable[AnyRowSelector], selections: list[RowSet]) -> list[RowSet]:
        """Has fitted selectors divide the first of the selections, which holds the training rows."""
        for selector in selectors:
            training, *others = selector.select(self.attached[selector].inputs, selections[0], self.threads)
            selections = [training, *selections[1:], *others]
        return selections

    def fit(self, learners: Sequence[AnyLearner], rows: RowSet) -> None:
        def fit_one(learner: AnyLearner) -> None:
            while not learner.fitted:
                learner.learn(self.attached[learner].tally(rows))

        waiting = [learner for learner in learners if not learner.fitted]
        if waiting and rows.count:
            # Largest first, so that no thread is left alone with a long sort at the end.
            sizes = dict(zip(self._input_names, self.recorder.dictionaries.sizes().tolist(), strict=False))
            waiting.sort(key=lambda learner: -sum(sizes.get(name, 0) for name in learner.columns[:1]))
            parallel_map(fit_one, waiting, self.threads)

    def needs(self, rows: RowSet) -> list[int]:
        """What these rows need of the type of each of `row_learners`."""
        return [learner.needs(self.attached[learner].inputs, rows) for learner in self.row_learners]

    def unmatched(self, rows: RowSet) -> list[int]:
        """For each join, the rows whose key it lacks."""
        return [_rows_with(stream, rows) if stream else 0 for stream in self._unmatched]


def _rows_with(flags: ArrayStream, rows: RowSet) -> int:
    """The rows for which a stream is true."""
    if not any(own.any() for own in rows.distinct(flags)):
        return 0
    return sum(int(own.sum() if counts is None else counts[own].sum()) for own, counts in rows.counted(flags))
