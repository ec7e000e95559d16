"""One build from end to end."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from typing import Any, NamedTuple

from . import __version__
from .assembly import Assembly, encoders_of
from .binding import bind, join_path, open_first, rebind
from .core.parallel import default_threads, release_scratch
from .core.values.spelling import Spelling
from .errors import InputError, quoted
from .features.base import Encoder, Learner
from .features.holdout import GroupHoldout, Holdout, TimeHoldout
from .features.speller import Speller
from .job import Job
from .locations import Watch, identity, list_folder
from .model import Model
from .pipeline import Progress, Report, Scan, learners_for, request_for
from .read.input import Input
from .read.sources import list_sources, total_size
from .scan.rows import Rows
from .scan.spill import Spill
from .spec import Spec
from .store.atomic import AtomicFile, work_folder, writing_errors
from .store.format import encoding_members, matrix_members
from .store.outputs import MATRIX, Outputs
from .store.shards import MANIFEST, ShardFolder, fingerprint, prepare_folder
from .store.versions import FORMAT_VERSION
from .writing import Result, finish_folders, to_file, to_memory, to_parts


class Outcome(NamedTuple):
    model: Model
    results: list[Result]  # the matrix, then the held-out one
    report: Report


class Rescan(Exception):
    """Typed cells were read in a spelling that turned out not to be their column's. These are the columns' own."""

    def __init__(self, spellings: Mapping[str, Spelling]) -> None:
        super().__init__()
        self.spellings = spellings


class Build:
    """A spec bound to its inputs, with the first of them open. `spellings` are those of a Rescan."""

    def __init__(
        self,
        sources: list[Any],
        spec: Spec,
        like: Model | None,
        job: Job,
        outputs: Outputs,
        watch: Watch,
        lenient: bool,
        spellings: Mapping[str, Spelling] | None,
    ) -> None:
        self.job = job
        self.sources = list(sources)
        self.is_like = like is not None
        self.outputs = outputs
        self.watch = watch
        self.model, self.first, self.unused = self._bind(spec, like, lenient)
        if spellings is not None:
            self.model.settle_spellings(spellings)
        self.holdout = self._holdout()
        self.learners = learners_for(self.model, self.first)
        self.request = request_for(self.model, job.block_size, spec if self.is_like else None)

    def _bind(self, spec: Spec, like: Model | None, lenient: bool) -> tuple[Model, Input, list[str] | None]:
        job = self.job
        if like is None:
            spec.check_options_apply(splits_by_time=bool(job.holdout_time))
            return bind(
                spec, self.sources, list(filter(None, [job.holdout_by, job.holdout_time])), job.block_size, lenient
            )
        model = rebind(like, spec, self.sources).supplying(frozenset())
        first = open_first(self.sources, request_for(model, job.block_size, spec))
        return model.supplying(model.joined_among(first.names)), first, None

    def _holdout(self) -> Holdout | None:
        job = self.job
        if job.holdout and job.holdout_time:
            return TimeHoldout(job.holdout, job.holdout_time, self.model.time_options_of(job.holdout_time))
        if job.holdout and job.holdout_by:
            return GroupHoldout(job.holdout, job.seed or 0, job.holdout_by)
        return Holdout(job.holdout, job.seed or 0) if job.holdout else None

    def report(self, scan: Scan) -> Report:
        """The scan's report, with the columns that go unused."""
        if self.unused is None:
            used = {self.first.names.find(name) for name in [*scan.inputs, *self.model.spec.ignore]}
            self.unused = [name for at, name in enumerate(self.first.names.names) if at not in used]
        scan.report.unused = self.unused
        return scan.report

    def folders(self, *layout: Any) -> list[ShardFolder]:
        """The output folders, with a fingerprint of all that their parts depend on. Call it before fitting."""
        job, model = self.job, self.model
        identities = (identity(each) if isinstance(each, str) else None for each in self.sources)
        inputs = [found or os.urandom(16) for found in identities]  # a pipe or a table is never the same twice
        state = model.state() if self.is_like else model.side_state()
        arrays = [(name, array.dtype, array.shape) for name, array in state.items()]
        settings = job.compress, job.shard_rows, job.holdout, job.holdout_by, job.holdout_time, job.seed
        layout += FORMAT_VERSION, model.spellings()
        facts = __version__, inputs, json.dumps(model.stored_spec(), sort_keys=True), settings, layout, arrays
        run = fingerprint(*facts, *(array.data for array in state.values()))
        outputs = enumerate(filter(None, job.outputs))
        return [ShardFolder(output, fingerprint(run, at), list_folder(output)) for at, output in outputs]

    def refuse_no_rows(self, counts: list[int]) -> None:
        if not sum(counts):
            raise InputError("there are no rows", self.first.names.source if len(self.sources) == 1 else None)
        if self.holdout:
            self.holdout.check_split(*counts)

    def refuse_idle_joins(self, unmatched: Sequence[int], rows: int, report: Report) -> None:
        """In training, a join that no row finds its key in has the wrong key or the wrong file."""
        for join, table, count in zip(self.model.spec.join, self.model.side_tables, unmatched, strict=True):
            if count == rows and not self.is_like:
                ours, theirs = quoted(report.unmatched_keys.get(join.key, "")), quoted(table.keys.values[0])
                cause = f"no row's {quoted(join.key)} is a key of this file"
                examples = f"the input has keys such as {ours}, and this file such as {theirs}"
                raise InputError(f"{cause}: {examples}; check the file and the key of --join", join.file)

    def check_spellings(self) -> None:
        """Call it once the spellers are fitted."""
        mixed = [speller.name for speller in self.model.spellers.values() if speller.needs_rescan]
        if mixed and not all(map(_can_be_read_again, self.sources)):
            cause = f"the column {quoted(mixed[0])} is spelled in one way in some inputs and typed in others"
            raise InputError(f"{cause}, which takes a second reading; give files or tables, not a pipe or a stream")
        if mixed:
            raise Rescan(self.model.spellings())


def _can_be_read_again(source: Any) -> bool:
    if isinstance(source, str):
        return identity(source) is not None
    return not isinstance(source, Iterator) and not hasattr(source, "read_next_batch") and not hasattr(source, "read")


def new_scan(model: Model, learners: list[Learner], holdout: Holdout | None, spill: Spill, threads: int) -> Scan:
    return Scan(model, [*learners, *([holdout] if holdout else [])], spill, threads)


def divided(scan: Scan, rows: Rows, holdout: Holdout | None) -> list[Rows]:
    """The training rows and, with a holdout, the others."""
    return list(holdout.split(scan.taps[holdout], rows, scan.threads)) if holdout else [rows]


def run_here(build: Build, progress: Progress, cleanup: ExitStack, allow_empty: bool = False) -> Outcome:
    job, model, holdout = build.job, build.model, build.holdout
    folders = build.folders() if job.shards else []
    target = folders[0].path(MANIFEST) if folders else job.output
    spill = cleanup.enter_context(closing(Spill(job.spill_dir or (target and work_folder(target)))))
    scan = new_scan(model, build.learners, holdout, spill, job.threads or default_threads())
    progress.begin("reading", total_size(build.sources))
    rows = scan.run(scan.parts(build.first, build.sources[1:], build.request), progress)
    build.watch.refuse_changes()
    if not rows.count and not allow_empty:
        build.refuse_no_rows([0])
    progress.begin("sorting", None)
    scan.fit([learner for learner in build.learners if isinstance(learner, Speller)], rows)
    build.check_spellings()
    scan.fit([holdout] if holdout else [], rows)
    selections = divided(scan, rows, holdout)
    if holdout:
        build.refuse_no_rows([selection.count for selection in selections])
    build.refuse_idle_joins(scan.unmatched(selections[0]), selections[0].count, scan.report)
    with rows.placing_errors():
        scan.fit(build.learners, selections[0])
        encoders = encoders_of(scan)
        if folders:
            outputs = zip(folders, selections, strict=True)
            results = [to_parts(each, each.part_namer(), scan, own, encoders, job, progress) for each, own in outputs]
            finish_folders(folders, results, model)
        else:
            results = _write_whole(build, scan, selections, encoders, progress)
    return Outcome(model, results, build.report(scan))


def _write_whole(
    build: Build, scan: Scan, selections: list[Rows], encoders: list[Encoder], progress: Progress
) -> list[Result]:
    """Each matrix to its file, or to memory. No file takes its name until all are written."""
    job, files, results = build.job, build.outputs.files, []
    members = encoding_members(build.model) if files else {}
    for at, selection in enumerate(selections):
        assembly = Assembly(scan, selection, encoders)
        results.append(result := Result.of(job.outputs[at], assembly, scan, selection))
        progress.begin("writing", assembly.nbytes())
        if files:
            to_file(files[at], assembly, matrix_members(assembly.shape, result.about()) | members, job, progress)
        else:
            result.arrays = to_memory(assembly, progress)
    build.outputs.commit()
    return results


def run(
    source: Any,
    spec: Spec,
    like: Model | None,
    job: Job,
    progress: Progress,
    runner: Any = run_here,
    lenient: bool = False,
    recipes: Sequence[Any] = (),
) -> Outcome:
    """With `lenient`, the input need not have the spec's label and kept columns.

    `recipes` are the files that the spec and `like` came from, which are inputs too.
    """
    sources = list_sources(source)
    sides = [path for join in spec.join for path in list_sources(join_path(join, sources))]
    named = source if isinstance(source, list | tuple) and len(source) <= len(sources) else [source]
    with Outputs([*sources, *sides, *named, *recipes]) as outputs:
        _claim_outputs(job, outputs)
        watch = Watch([*sources, *sides])

        def attempt(spellings: Mapping[str, Spelling] | None) -> Outcome:
            build = Build(sources, spec, like, job, outputs, watch, lenient, spellings)
            try:
                with ExitStack() as cleanup:
                    return runner(build, progress, cleanup)
            except Exception:  # but not on Ctrl-C, when a thread may still be waiting on the input
                build.first.close()
                raise

        try:
            try:
                return attempt(None)
            except Rescan as rescan:
                spellings = rescan.spellings
            return attempt(spellings)
        finally:
            if job.output:
                release_scratch()


def _claim_outputs(job: Job, outputs: Outputs) -> None:
    """So that a build which could not be written fails before it reads anything."""
    for location in filter(None, job.outputs):
        if job.shards:
            outputs.folder(location)
            prepare_folder(location)
        else:
            outputs.file(location, MATRIX)
    if job.spill_dir and job.scheduler is None:  # or it is a folder of the workers
        with writing_errors(job.spill_dir), AtomicFile(os.path.join(job.spill_dir, "spill")):
            pass
