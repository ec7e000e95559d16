"""Scans the input once, then settles what there is to learn from the scanned rows."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

import numpy as np

from .core.cells import Cells
from .core.parallel import parallel_map
from .errors import InputError, quoted
from .features.base import Learner
from .model import Model
from .read.dropped import Inherited
from .read.input import Input, Part, Request
from .read.sources import open_input
from .scan.columns import SideTable
from .scan.plan import Chunk, Plan, Stream
from .scan.rows import Rows
from .scan.spill import Spill
from .spec import Spec

_CELLS_WORTH_THREADS = 100_000


class Progress:
    """Hears how far a build is. This one tells nobody."""

    def begin(self, stage: str, total_bytes: int | None) -> None:
        pass

    def advance(self, rows: int, nbytes: int) -> None:
        pass


@dataclass
class Report:
    """What reading met, for the summary."""

    recognised: Counter[str] = field(default_factory=Counter)
    skipped: Counter[str] = field(default_factory=Counter)
    unused: list[str] = field(default_factory=list)
    unmatched_keys: dict[str, str] = field(default_factory=dict)  # for a join's key column, a value that it lacks

    def add(self, other: "Report") -> None:
        self.recognised += other.recognised
        self.skipped += other.skipped
        self.unmatched_keys = other.unmatched_keys | self.unmatched_keys


class Scan:
    """One pass over some input, on behalf of some learners."""

    def __init__(self, model: Model, learners: Sequence[Learner], spill: Spill, threads: int) -> None:
        self.model, self.threads, self.report = model, threads, Report()
        columns = model.columns(learners)
        self.inputs = list(dict.fromkeys(column.input for column in columns.values()))
        keys = {join.key: model.column(join.key) for join in model.spec.join}
        self.plan = Plan(columns | keys, self.inputs, spill)
        self.taps = {learner: learner.attach(self.plan) for learner in learners}
        self.has_label = model.label in self.taps
        self._unmatched = [
            self._keys_lacking_in(table, join.key) if keys[join.key].input in self.inputs else None
            for join, table in zip(model.spec.join, model.side_tables, strict=True)
        ]

    def _keys_lacking_in(self, table: SideTable, key: str) -> Stream | None:
        if table.columns and self.model.supplied.issuperset(table.columns):
            return None
        examples = self.report.unmatched_keys

        def lacks(cells: Cells) -> np.ndarray:
            keys = cells.texts()
            lacking = table.keys.find(keys) < 0
            if not examples.get(key) and lacking.any():
                examples[key] = keys[int(np.argmax(lacking & (keys.lengths() > 0)))]
            return lacking

        return self.plan.derive(key, lacks)

    def positions(self, source: Input) -> list[int]:
        return source.names.positions(self.inputs)

    def parts(self, first: Input, others: Iterable[Any], request: Request) -> Iterator[Part]:
        """The parts of all inputs, whose columns are matched by name."""
        for source in chain([first], (open_input(other, request) for other in others)):
            try:
                self.report.recognised[source.recognised if source.names.names else "empty"] += 1
                if source.names.names and not source.excluded:
                    self.check_label(source)
                    if request.inherited:
                        self._check_joined(source)
                    yield from source.parts(self.positions(source), self.has_label)
                else:
                    source.close()
            except Exception:
                source.close()
                raise

    def check_label(self, source: Input) -> None:
        label = self.model.label
        if label and not self.has_label and label.name not in self.model.spec.ignore:
            if source.names.find(self.model.column(label.name).input) is not None:
                cause = f"this file has the label {quoted(label.name)} and the first has not; build them apart"
                raise InputError(cause, source.names.source)

    def _check_joined(self, source: Input) -> None:
        if more := self.model.joined_among(source.names) - self.model.supplied:
            cause = f"this file has the joined column {quoted(min(more))} and the first has not; build them apart"
            raise InputError(cause, source.names.source)

    def run(self, parts: Iterator[Part], progress: Progress, first_row: int = 0) -> Rows:
        def record(part: Part) -> list[tuple[list[Chunk], Counter[str]]]:
            recorded = []
            for batch in part():
                recorded.append((self.plan.record(batch), batch.skipped))
                progress.advance(batch.rows, batch.size)
            return recorded

        results, rows_read = [], 0
        # The first row decides the label's kind, so nothing runs beside it. And a small input needs no threads.
        for part in parts:
            results.append(record(part))
            rows_read += sum(chunk.rows for chunks, _ in results[-1] for chunk in chunks)
            if rows_read * len(self.inputs) >= _CELLS_WORTH_THREADS or (rows_read and len(results) > 2):
                results += parallel_map(record, parts, self.threads)
                break
        else:
            self.threads = 1
        chunks = []
        for own, skipped in chain.from_iterable(results):
            chunks += own
            self.report.skipped += skipped
        return Rows.of_chunks(self.plan, chunks, first_row)

    def fit(self, learners: Sequence[Learner], rows: Rows) -> None:
        def fit(learner: Learner) -> None:
            while not learner.fitted:
                learner.learn(learner.tally(self.taps[learner], rows))

        sizes = dict(zip(self.inputs, self.plan.dictionaries.sizes().tolist(), strict=True))
        # Largest first, so that no thread is left alone with a long sort at the end.
        waiting = sorted(
            (each for each in learners if not each.fitted), key=lambda each: -sizes.get(each.columns[0], 0)
        )
        parallel_map(fit, waiting, self.threads)

    def unmatched(self, rows: Rows) -> list[int]:
        """For each join, the rows whose key it lacks."""

        def count(stream: Any) -> int:
            parts: Any = rows.occurrences(stream, counted=False)
            if not any(lacking.any() for lacking, _ in parts):
                return 0
            parts = rows.occurrences(stream, counted=True)
            return sum(int(lacking.sum() if counts is None else counts[lacking].sum()) for lacking, counts in parts)

        return [count(stream) if stream else 0 for stream in self._unmatched]


def learners_for(model: Model, first: Input) -> list[Learner]:
    """All of the model's learners but a fitted label or kept column that the input lacks, or that is ignored."""

    def wanted(learner: Learner) -> bool:
        name = learner.columns[0]
        present = name not in model.spec.ignore and first.names.find(model.column(name).input) is not None
        return present or not learner.fitted

    beside = [*([model.label] if model.label else []), *model.kept]
    spellers = [speller for speller in model.spellers.values() if not speller.fitted]
    return [*model.features, *filter(wanted, beside), *spellers]


def request_for(model: Model, block_size: int | None, like_flags: Spec | None) -> Request:
    """`like_flags` are those given beside --like, or None in training."""
    is_like = like_flags is not None
    needed = {column.input: None for column in model.columns(model.features).values()}
    label = [name for name in ([model.column(model.label.name).input] if model.label else []) if name not in needed]
    by_name = is_like and not model.spec.by_position
    inherited = None
    if like_flags is not None:
        keeps_header = not like_flags.header and not like_flags.by_position
        inherited = Inherited("skip_rows" not in like_flags, keeps_header, model.training_input.dropped)
    return Request(model.spec, [*needed, *label], label if is_like else [], block_size, by_name, inherited)
