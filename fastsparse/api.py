"""`fastsparse.build`."""

import os
import time
from collections.abc import Mapping
from dataclasses import fields
from functools import partial
from typing import Any

from .dataset import Dataset, load
from .encoding import Encoding
from .errors import SpecError
from .job import Job
from .locations import location_of
from .pipeline import Progress
from .run import run, run_here
from .spec import Spec
from .store.parts import Part
from .store.shards import files_of
from .summary import summarise


def build(
    source: Any,
    spec: Spec | Mapping[str, Any] | str | os.PathLike[str] | None = None,
    output: str | os.PathLike[str] | None = None,
    *,
    like: Encoding | Dataset | str | os.PathLike[str] | None = None,
    preset: str | None = None,
    client: Any = None,
    mmap: bool = False,
    **words: Any,
) -> Any:
    """Encodes files, tables, records or a stream of record batches as a Dataset.

    `spec` is a Spec, its words as a dict, or a TOML file. `like` applies an earlier encoding instead of learning one.
    With `output` the matrix streams to that file and the Dataset is what `load(output, mmap)` gives. `client` is a
    Dask client. Any other keyword is a flag of the command, such as `one_hot`, `threads` or `compress`.

    With `holdout` it returns a pair: the training and the held-out Dataset.
    """
    started = time.perf_counter()
    settings = {field.name: words.pop(field.name) for field in fields(Job) if field.name in words}
    job = Job(output, **settings | ({} if client is None else {"scheduler": client}))  # type: ignore[arg-type]
    if mmap and output is None:
        raise SpecError("`mmap` does nothing without an output")
    recipes = [spec, *(like.files if isinstance(like, Dataset) else ())]
    recipes += files_of(location_of(like)) if isinstance(like, str | os.PathLike) else []
    encoding = Encoding.load(like) if isinstance(like, str | os.PathLike) else like
    encoding = encoding.encoding if isinstance(encoding, Dataset) else encoding
    if like is not None and not isinstance(encoding, Encoding):
        raise SpecError("`like` must be an Encoding, a Dataset that has one, or the path of either")
    spec = Spec.combined(spec, preset, words)
    runner: Any = run_here
    if job.scheduler is not None:
        from .cluster import run_on_cluster as runner
    outcome = run(source, spec, encoding.model if encoding else None, job, Progress(), runner, recipes=recipes)
    fitted, datasets = Encoding(outcome.model), []
    for result in outcome.results:
        if result.location is None:
            datasets.append(Dataset([Part(result.arrays, (result.rows, fitted.width))], result.about(), lambda: fitted))
        else:
            datasets.append(load(result.location, mmap))
            datasets[-1].encoding = fitted
        datasets[-1].summarise = partial(summarise, outcome, like is not None, time.perf_counter() - started)
    return tuple(datasets) if job.holdout else datasets[0]
