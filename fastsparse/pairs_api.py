"""`fastsparse.interactions`, and the function behind it that the command line calls too."""

import os
import time
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from .engine.arguments import file_of, inputs_of, options_from
from .engine.pairs.catalogue import Catalogue
from .engine.pairs.executor import LocalPairExecutor
from .engine.pairs.job import PairRequest
from .engine.pairs.run import PairResult, run_pairs
from .engine.progress import Progress
from .engine.results import WrittenMatrix
from .errors import InputError, SpecError
from .read.sources import Data
from .spec import Spec
from .spec.build_options import PairOptions
from .spec.sections import Words

if TYPE_CHECKING:
    from distributed import Client

    from .dataset.dataset import Dataset
    from .dataset.interactions import Interactions

_Path = str | os.PathLike[str]


def run(
    source: Data,
    spec: Spec,
    spec_file: _Path | None,
    like: "Interactions | _Path | None",
    options: PairOptions,
    progress: Progress,
) -> PairResult:
    catalogue, like_files = (None, ()) if like is None else _catalogue_and_files(like)
    sources, also_read = inputs_of(source, spec, spec_file, catalogue.model if catalogue else None, like_files, options)
    request = PairRequest(sources, spec, catalogue, options, also_read)
    if options.scheduler is None:
        return run_pairs(request, LocalPairExecutor, progress)
    from .cluster.pairs import DaskPairExecutor

    return run_pairs(request, DaskPairExecutor, progress)


def _catalogue_and_files(like: "Dataset | _Path") -> tuple[Catalogue, Sequence[str]]:
    from .dataset.dataset import load
    from .dataset.interactions import Interactions

    if isinstance(like, str | os.PathLike):
        path, like = like, load(like, mmap=True)
        if not isinstance(like, Interactions):
            raise InputError("is no user x item matrix, so it has no ids for --like", os.fsdecode(path))
    if not isinstance(like, Interactions):
        raise SpecError("`like` must be what `interactions` gave, or its path")
    return like.catalogue, [*like.files, *(os.path.dirname(file) for file in like.files[1:2])]


def interactions(
    source: Data,
    spec: Spec | Words | _Path | None = None,
    output: _Path | None = None,
    *,
    like: "Interactions | _Path | None" = None,
    preset: str | None = None,
    client: "Client | None" = None,
    mmap: bool = False,
    **words: Any,
) -> Any:
    """Makes a matrix with a row for each `user` and a column for each `item`, and returns it as an Interactions.

    The arguments are those of `build`. Any other keyword is a flag of the command, such as `value` or `min_user`.
    With `holdout_last`, `holdout_after` or `holdout` it returns a tuple: for training, and then each held out.
    """
    from .dataset.dataset import open_dataset
    from .dataset.interactions import Interactions
    from .engine.pairs.summary import summarise_pairs
    from .store.parts import Part

    started = time.perf_counter()
    options = options_from(PairOptions, words, output, client, mmap)
    result = run(source, Spec.combined(spec, preset, words, for_pairs=True), file_of(spec), like, options, Progress())
    summary = partial(str, summarise_pairs(result, time.perf_counter() - started))
    catalogue = result.catalogue

    def dataset_of(matrix: WrittenMatrix) -> "Dataset":
        if matrix.location is not None:
            return open_dataset(matrix.location, mmap, None, summary)
        part = Part(matrix.arrays, (matrix.rows, len(catalogue.sides[1].ids)))
        return Interactions([part], matrix.about(), lambda: catalogue, summarise=summary)

    datasets = tuple(map(dataset_of, result.matrices))
    return datasets if options.holdout_count else datasets[0]
