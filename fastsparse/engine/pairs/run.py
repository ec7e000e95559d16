"""One user x item matrix from end to end: count, partition, merge, find the core, split, add features, write."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from ...core.scratch import release_scratch
from ...core.values.index import Index
from ...errors import Advice, InputError, Place, counted, quoted
from ...files.changes import Watch
from ...files.outputs import Outputs
from ...model.features.feature import AnyFeature
from ...store.format import encoding_members
from ..checks import no_rows_error
from ..driver import guarded
from ..holdout import refuse_empty_sides
from ..progress import Progress
from ..results import ReadingReport, WrittenMatrix
from ..writing import Writer, finish_folders
from .assembly import PairAssembly
from .catalogue import Catalogue, Side
from .executor import PairExecutor
from .job import PairJob, PairRequest
from .learners import Ids
from .merging import Merging, Pairs, merge_range
from .partitioning import UserRanges
from .selecting import Core, Selection, Split, degrees_in, select_pairs
from .side_features import side_matrix


@dataclass
class PairCounts:
    """What became of the events, for the summary. Lists have the users and then the items."""

    events: int = 0
    unknown_events: int = 0  # with an id that --like lacks
    later_events: int = 0  # dropped by --holdout-after
    pairs: int = 0  # before any filter
    dropped_pairs: int = 0
    dropped_ids: Sequence[int] = (0, 0)
    new_ids: Sequence[int] = (0, 0)
    zeros: int = 0
    unknown: Mapping[AnyFeature, int] = field(default_factory=dict)  # the ids' values that training did not see
    unmatched: Sequence[int] = ()  # for each join, the ids that it lacks


class PairResult(NamedTuple):
    job: PairJob
    catalogue: Catalogue
    matrices: list[WrittenMatrix]
    dtype: np.dtype
    counts: PairCounts
    report: ReadingReport


def run_pairs(request: PairRequest, executor_type: type[PairExecutor], progress: Progress) -> PairResult:
    with guarded(request.sources, request.spec, request.options, request.also_read) as (spec, outputs, watch):
        job = PairJob(request._replace(spec=spec))
        try:
            executor = executor_type(job, job.folders() if job.options.shards else [], progress)
            with executor.resources:
                return _PairRun(executor, outputs, watch).result()
        except Exception:  # but not on Ctrl-C, when a thread may still be waiting on the input
            job.inputs.first.close()
            raise
        finally:
            release_scratch()


class _PairRun:
    def __init__(self, executor: PairExecutor, outputs: Outputs, watch: Watch) -> None:
        self._executor = executor
        self._job = executor.job
        self._outputs = outputs
        self._watch = watch
        self._counts = PairCounts()

    def result(self) -> PairResult:
        job = self._job
        self._counts.events, report = self._executor.count()
        if not self._counts.events:
            raise no_rows_error(job.inputs, report, job.wheres)
        merged = self._merge()
        stay = self._core(merged)
        # An earlier id keeps its place even when all its pairs are dropped.
        ids = [job.learners.users, job.learners.items]
        have_places = [own | (np.arange(len(own)) < each.earlier_count) for own, each in zip(stay, ids, strict=True)]
        chosen = self._select(merged, stay, have_places[1])
        catalogue = self._catalogue(ids, have_places)
        needed = np.result_type(*{pairs.values.dtype for output in chosen for pairs in output})
        dtype = np.dtype(job.model.spec.dtype or needed)
        width = len(catalogue.sides[1].ids)
        matrices = self._write([PairAssembly.of(output, have_places[0], width, dtype) for output in chosen], catalogue)
        return PairResult(job, catalogue, matrices, dtype, self._counts, report)

    def _merge(self) -> list[Pairs]:
        executor = self._executor
        job = self._job
        learners = job.learners
        ranges = UserRanges.of(learners.users, learners.items, job.options.block_size)
        runs = executor.partition(ranges)
        self._watch.refuse_changes()
        refuses_repeats = bool(job.roles.value) and job.roles.duplicates is None
        if not refuses_repeats:
            executor.forget_input()
        cutoffs = np.array(job.split.cutoffs, np.int64)
        merging = Merging(ranges, runs, job.roles.duplicates, cutoffs, job.options.splits_by_time)
        merged = executor.map(merge_range, merging, range(ranges.range_count))
        if refuses_repeats:
            for repeated in filter(None, (pairs.repeated for pairs in merged)):
                raise self._repeat_error(*repeated)
            executor.forget_input()
        executor.forget_all_but_last()
        self._counts.unknown_events = sum(run.dropped for run in runs)
        self._counts.later_events = sum(pairs.later_events for pairs in merged)
        self._counts.pairs = sum(pairs.size for pairs in merged)
        if not self._counts.pairs:
            advice = Advice("check their spelling, or pass {grow} to add them")
            raise InputError("no event has both a user and an item that --like knows", advice=advice)
        return merged

    def _repeat_error(self, user: int, item: int) -> InputError:
        users, items, _, _ = self._job.learners
        earlier, later = [*self._executor.places_of(user, item), Place(), Place()][:2]
        pair = f"{users.name} {quoted(users.index.values[user])} and {items.name} {quoted(items.index.values[item])}"
        where = f"{earlier.unit} {earlier.line}" + ("" if earlier.source == later.source else f" of {earlier.source}")
        advice = Advice("pass {duplicates} sum, mean, max or last to say what its entry is")
        return later.error(f"the pair of {pair} comes again, after {where}", advice)

    def _core(self, merged: Sequence[Pairs]) -> tuple[np.ndarray, np.ndarray]:
        """Which users and items keep their pairs. Each round drops users, and then the items that this leaves short."""
        users, items, _, _ = self._job.learners
        roles = self._job.roles
        core = Core(users.events > 0, items.events > 0, roles.min_user or 1)
        present = [int(own.sum()) for own in core[:2]]
        step = -(-len(merged) // self._executor.lanes)
        lanes = [merged[start : start + step] for start in range(0, len(merged), step)]
        is_settled = not (roles.min_user or roles.min_item)
        while not is_settled:
            user_stays, degrees = zip(*self._executor.map(degrees_in, core, lanes), strict=True)
            item_stays = core.item_stays & (np.sum(degrees, axis=0) >= (roles.min_item or 1))
            is_settled = bool((item_stays == core.item_stays).all())
            core = Core(np.concatenate(user_stays), item_stays, core.min_user)
        if not core.user_stays.any():
            cause = f"--min-user and --min-item leave none of the {counted(self._counts.pairs, 'pair')}"
            raise InputError(cause, advice=Advice("lower them"))
        self._counts.dropped_ids = [before - int(own.sum()) for before, own in zip(present, core[:2], strict=True)]
        return core.user_stays, core.item_stays

    def _select(self, merged: list[Pairs], stay: Sequence[np.ndarray], has_column: np.ndarray) -> list[Sequence[Pairs]]:
        """The pairs of each output."""
        split = self._job.split
        if split == Split() and not any(self._counts.dropped_ids) and not any(pairs.zeros for pairs in merged):
            return [merged]
        columns = np.where(stay[1], np.cumsum(has_column) - 1, -1).astype(np.int32)
        by_range = self._executor.map(select_pairs, Selection(stay[0], columns, split), merged)
        self._executor.forget_all_but_last()
        chosen: list[Sequence[Pairs]] = list(zip(*by_range, strict=True))
        sizes = [sum(pairs.size + pairs.zeros for pairs in output) for output in chosen]
        refuse_empty_sides("the split", sizes, "pair")
        self._counts.zeros = sum(pairs.zeros for output in chosen for pairs in output)
        self._counts.dropped_pairs = self._counts.pairs - sum(sizes)
        return chosen

    def _catalogue(self, learners: Sequence[Ids], have_places: Sequence[np.ndarray]) -> Catalogue:
        job = self._job
        sides = []
        unmatched = np.zeros(len(job.model.side_tables), np.int64)
        for name, features, learner, chosen in zip(job.id_names, job.features, learners, have_places, strict=True):
            index = learner.index
            if not chosen.all():
                index = Index(index.values.take(chosen), earlier_sizes=index.earlier_sizes)
            ids = index.values
            matrix = side_matrix(job.model, name, features, ids, self._executor.threads) if features else None
            if matrix:
                unmatched += np.array(matrix.unmatched, np.int64)
                self._counts.unknown = {**self._counts.unknown, **dict(zip(features, matrix.unknown, strict=True))}
            sides.append(Side(name, index, matrix.arrays if matrix else {}))
        self._counts.unmatched = unmatched.tolist()
        if job.like:
            self._counts.new_ids = [
                len(side.ids) - each.earlier_count for side, each in zip(sides, learners, strict=True)
            ]
        return Catalogue(job.model.supplying(frozenset()), job.inherited_roles, job.last_by, sides)

    def _write(self, assemblies: Sequence[PairAssembly], catalogue: Catalogue) -> list[WrittenMatrix]:
        executor = self._executor
        writer = Writer(self._job.options, executor.threads, executor.progress)
        if not self._job.options.output:
            return list(map(writer.to_memory, assemblies))
        members = encoding_members(catalogue.stored(), None)
        if executor.folders:
            matrices = list(map(executor.write_parts, assemblies, executor.folders))
            finish_folders(executor.folders, matrices, assemblies[0].shape[1], lambda: members)
        else:
            matrices = [writer.to_file(*each, members) for each in zip(assemblies, self._outputs.files, strict=True)]
        self._outputs.commit()
        return matrices
