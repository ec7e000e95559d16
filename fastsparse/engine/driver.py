"""One build from end to end: bind, scan, select rows, fit, assemble and write, commit."""

import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import partial

from ..core.scratch import release_scratch
from ..core.values.spelling import Spelling
from ..files.atomic import AtomicFile, writing_errors
from ..files.changes import Watch
from ..files.outputs import MATRIX, Outputs
from ..read.source import Source
from ..spec import Spec
from ..spec.build_options import BuildOptions
from ..store.shards import prepare_folder
from .build import Build, BuildRequest
from .checks import Rescan, check_stage
from .executor import Executor
from .model_files import model_members
from .progress import Progress
from .results import BuildResult
from .side_tables import side_files, with_joins_resolved
from .writing import finish_folders


def run_build(request: BuildRequest, executor_type: type[Executor], progress: Progress) -> BuildResult:
    with guarded(request.sources, request.spec, request.options, request.also_read) as (spec, outputs, watch):

        def attempt(spellings: Mapping[str, Spelling] | None) -> BuildResult:
            build = Build(request._replace(spec=spec), spellings)
            try:
                return _run_stages(executor_type(build, watch, outputs.files, progress), outputs)
            except Exception:  # but not on Ctrl-C, when a thread may still be waiting on the input
                build.inputs.first.close()
                raise

        try:
            try:
                return attempt(None)
            except Rescan as rescan:
                spellings = rescan.spellings
            return attempt(spellings)
        finally:
            if request.options.output:  # small builds in memory come in series, and reuse theirs
                release_scratch()


@contextmanager
def guarded(
    sources: Sequence[Source], spec: Spec, options: BuildOptions, also_read: Sequence[str]
) -> Iterator[tuple[Spec, Outputs, Watch]]:
    """Claims the outputs, none of which may be an input, and starts to watch the inputs for changes.

    Also gives the spec with the files of its joins told from their keys.
    """
    spec = with_joins_resolved(spec, sources)
    read = [(source.name, file) for source in sources for file in source.files]
    read += [named for join in spec.join for named in side_files(join, sources)]
    with Outputs([*(file for _, file in read), *also_read]) as outputs:
        _claim_outputs(options, outputs)
        yield spec, outputs, Watch(read)


def _run_stages(executor: Executor, outputs: Outputs) -> BuildResult:
    build = executor.build
    with executor.resources:
        for stage in (executor.scan, executor.select_rows, executor.fit, executor.write):
            stage()
            check_stage(build, executor.census)
        if executor.folders:
            finish_folders(executor.folders, executor.matrices, build.model.width, partial(model_members, build.model))
        outputs.commit()
    census = executor.census
    return BuildResult(
        build.model,
        executor.matrices,
        census.report,
        build.unused,
        build.is_like,
        build.has_default_features,
        has_grown=build.options.grow,
        has_weight_column=build.model.weight in build.learners,
        unsampled=(census.scanned or 0) - sum(census.selected),
    )


def _claim_outputs(options: BuildOptions, outputs: Outputs) -> None:
    """So that a build which could not be written fails before it reads anything."""
    for location in filter(None, options.outputs):
        if options.shards:
            outputs.folder(location)
            prepare_folder(location)
        else:
            outputs.file(location, MATRIX)
    if options.spill_dir and options.scheduler is None:  # or it is a folder of the workers
        with writing_errors(options.spill_dir), AtomicFile(os.path.join(options.spill_dir, "spill")):
            pass
