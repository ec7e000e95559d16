"""One build from end to end."""

import json
import os
from contextlib import ExitStack, closing
from typing import Any, NamedTuple

from . import __version__
from .assembly import Assembly, encoders_of
from .binding import bind, join_path, open_first, rebind
from .core.parallel import default_threads, release_scratch
from .errors import InputError
from .features.base import Encoder, Learner
from .features.holdout import GroupHoldout, Holdout, TimeHoldout, check_both_have_rows
from .job import Job
from .locations import identity, list_folder
from .model import Model
from .options import TIMES
from .pipeline import Progress, Report, Scan, learners_for, request_for
from .read.input import Input
from .read.sources import list_sources, total_size
from .scan.rows import Rows
from .scan.spill import Spill
from .spec import Section, Spec
from .store.atomic import AtomicFile, refuse_overwriting, refuse_replacing_other_kind, work_folder, writing_errors
from .store.format import encoding_members, matrix_members
from .store.shards import MANIFEST, ShardFolder, fingerprint, prepare_folder
from .writing import Result, finish_folders, to_file, to_memory, to_parts


class Outcome(NamedTuple):
    model: Model
    results: list[Result]  # the matrix, then the held-out one
    report: Report


class Build:
    """A spec bound to its inputs, with the first of them open and the outputs known to be writable."""

    def __init__(
        self, source: Any, spec: Spec, like: Model | None, job: Job, cleanup: ExitStack, lenient: bool
    ) -> None:
        self.job, self.sources, self.is_like = job, list_sources(source), like is not None
        sides = [path for join in spec.join for path in list_sources(join_path(join, self.sources))]
        named = source if isinstance(source, list | tuple) else [source]
        taken = [*self.sources, *sides, *(os.fspath(each) for each in named if isinstance(each, str | os.PathLike))]
        self.files = []
        for output in filter(None, job.outputs):
            refuse_overwriting(output, taken)
            taken.append(output)
            if job.shards:
                prepare_folder(output)
            else:
                refuse_replacing_other_kind(output)
                self.files.append(cleanup.enter_context(AtomicFile(output)))
        if job.spill_dir and job.scheduler is None:  # or it is a folder of the workers
            with writing_errors(job.spill_dir), AtomicFile(os.path.join(job.spill_dir, "spill")):
                pass
        self.model, self.first, self.unused = self._bind(spec, like, lenient)
        self.identities = [identity(each) if job.shards and isinstance(each, str) else None for each in self.sources]
        self.holdout = self._holdout()
        self.learners = learners_for(self.model, self.first)
        self.request = request_for(self.model, job.block_size, self.is_like)

    def _bind(self, spec: Spec, like: Model | None, lenient: bool) -> tuple[Model, Input, list[str] | None]:
        job = self.job
        if like is None:
            spec.check_options_apply(splits_by_time=bool(job.holdout_time))
            return bind(
                spec, self.sources, list(filter(None, [job.holdout_by, job.holdout_time])), job.block_size, lenient
            )
        model = rebind(like, spec, self.sources)
        return model, open_first(self.sources, request_for(model, job.block_size, True)), None

    def _holdout(self) -> Holdout | None:
        job = self.job
        if job.holdout and job.holdout_time:
            return TimeHoldout(job.holdout, job.holdout_time, Section(self.model.spec.only(TIMES)))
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
        inputs = [found or os.urandom(16) for found in self.identities]  # a pipe or a table is never the same twice
        state = model.state() if self.is_like else model.side_state()
        arrays = [(name, array.dtype, array.shape) for name, array in state.items()]
        settings = job.compress, job.shard_rows, job.holdout, job.holdout_by, job.holdout_time, job.seed
        facts = __version__, inputs, json.dumps(model.stored_spec(), sort_keys=True), settings, layout, arrays
        run = fingerprint(*facts, *(array.data for array in state.values()))
        outputs = enumerate(filter(None, job.outputs))
        return [ShardFolder(output, fingerprint(run, at), list_folder(output)) for at, output in outputs]

    def refuse_no_rows(self, counts: list[int]) -> None:
        if not sum(counts):
            raise InputError("there are no rows", self.first.names.source if len(self.sources) == 1 else None)
        if self.holdout:
            check_both_have_rows(*counts)


def refuse_overwriting_recipes(job: Job, *recipes: Any) -> None:
    """A spec and a `like` are inputs too, where they are given as paths."""
    paths = [os.fsdecode(each) for each in recipes if isinstance(each, str | os.PathLike)]
    for output in filter(None, job.outputs):
        refuse_overwriting(output, paths)


def new_scan(model: Model, learners: list[Learner], holdout: Holdout | None, spill: Spill, threads: int) -> Scan:
    scan = Scan(model, [*learners, *([holdout] if holdout else [])], spill, threads)
    late = [feature for feature in model.features if holdout or len(feature.columns) > 1]
    scan.plan.keep_lines = bool(holdout and model.label) or any(feature.refuses_unknown() for feature in late)
    return scan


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
    if not rows.count and not allow_empty:
        build.refuse_no_rows([0])
    progress.begin("sorting", None)
    scan.fit([holdout] if holdout else [], rows)
    selections = divided(scan, rows, holdout)
    if holdout:
        build.refuse_no_rows([selection.count for selection in selections])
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
    job, results = build.job, []
    members = encoding_members(build.model) if build.files else {}
    for at, selection in enumerate(selections):
        assembly = Assembly(scan, selection, encoders)
        results.append(result := Result.of(job.outputs[at], assembly, scan, selection))
        progress.begin("writing", assembly.nbytes())
        if build.files:
            to_file(build.files[at], assembly, matrix_members(assembly.shape, result.about()) | members, job, progress)
        else:
            result.arrays = to_memory(assembly, progress)
    for file in build.files:
        file.commit()
    return results


def run(
    source: Any,
    spec: Spec,
    like: Model | None,
    job: Job,
    progress: Progress,
    runner: Any = run_here,
    lenient: bool = False,
) -> Outcome:
    """With `lenient`, the input need not have the spec's label and kept columns."""
    with ExitStack() as cleanup:
        build = Build(source, spec, like, job, cleanup, lenient)
        try:
            return runner(build, progress, cleanup)
        except Exception:  # but not on Ctrl-C, when a thread may still be waiting on the input
            build.first.close()
            raise
        finally:
            if job.output:
                release_scratch()
