"""`fastsparse.build`, and the function behind it that the command line calls too."""

import os
import time
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from .engine.arguments import file_of, inputs_of, options_from
from .engine.build import BuildRequest
from .engine.driver import run_build
from .engine.local import LocalExecutor
from .engine.progress import Progress
from .engine.results import BuildResult, WrittenMatrix
from .errors import SpecError
from .model.model import Model
from .read.sources import Data
from .spec import Spec
from .spec.build_options import BuildOptions
from .spec.sections import Words

if TYPE_CHECKING:
    from distributed import Client

    # A command that needs neither starts sooner without them.
    from .dataset.dataset import Dataset
    from .encoding import Encoding

_Path = str | os.PathLike[str]


def run(
    source: Data,
    spec: Spec,
    spec_file: _Path | None,
    like: "Encoding | Dataset | _Path | None",
    options: BuildOptions,
    progress: Progress,
) -> BuildResult:
    """Runs a build, here or on the cluster that the options name."""
    model, like_files = (None, ()) if like is None else _model_and_files(like)
    sources, also_read = inputs_of(source, spec, spec_file, model, like_files, options)
    request = BuildRequest(sources, spec, model, options, also_read)
    if options.scheduler is None:
        return run_build(request, LocalExecutor, progress)
    from .cluster.executor import DaskExecutor

    return run_build(request, DaskExecutor, progress)


def _model_and_files(like: "Encoding | Dataset | _Path") -> tuple[Model, Sequence[str]]:
    from .dataset.dataset import Dataset
    from .encoding import Encoding

    if isinstance(like, str | os.PathLike):
        like = Encoding.load(like)
    encoding = like.encoding if isinstance(like, Dataset) else like
    if not isinstance(encoding, Encoding):
        raise SpecError("`like` must be an Encoding, a Dataset that has one, or the path of either")
    return encoding.model, like.files


def build(
    source: Data,
    spec: Spec | Words | _Path | None = None,
    output: _Path | None = None,
    *,
    like: "Encoding | Dataset | _Path | None" = None,
    preset: str | None = None,
    client: "Client | None" = None,
    mmap: bool = False,
    **words: Any,
) -> Any:
    """Encodes files, tables, records or a stream of record batches as a Dataset.

    `spec` is a Spec, its words as a dict, or a TOML file. `like` applies an earlier encoding instead of learning one.
    With `output` the matrix streams to that file and the Dataset is what `load(output, mmap)` gives. `client` is a
    Dask client. Any other keyword is a flag of the command, such as `one_hot`, `threads` or `compress`.

    With `holdout` or `holdout_after` it returns a tuple: the training Dataset, and then each held-out one.
    """
    from .dataset.dataset import Dataset, open_dataset
    from .encoding import Encoding
    from .engine.summary import summarise
    from .store.parts import Part

    started = time.perf_counter()
    options = options_from(BuildOptions, words, output, client, mmap)
    result = run(source, Spec.combined(spec, preset, words), file_of(spec), like, options, Progress())
    encoding = Encoding(result.model)
    summary = partial(summarise, result, time.perf_counter() - started)

    def dataset_of(matrix: WrittenMatrix) -> Dataset:
        if matrix.location is not None:
            return open_dataset(matrix.location, mmap, encoding, summary)
        part = Part(matrix.arrays, (matrix.rows, encoding.width))
        return Dataset([part], matrix.about(), lambda: encoding, summarise=summary)

    datasets = tuple(map(dataset_of, result.matrices))
    return datasets if options.holdout_count else datasets[0]
