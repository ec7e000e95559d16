"""What the client sends to the workers, and what it gets back."""

import pickle
import threading
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import Any, NamedTuple

from .. import __version__
from ..core.cells import Texts
from ..errors import FastsparseError
from ..features.base import Learner
from ..features.categories import Categorical
from ..features.holdout import Holdout
from ..job import Job
from ..model import Model
from ..pipeline import Report
from ..read.input import Request
from ..store.archive import Archive
from ..store.format import read_model
from ..writing import Result
from .beside import Beside


class Setting(NamedTuple):
    """What stays the same through all rounds, but for what the holdout learns."""

    job: Job
    holdout: Holdout | None
    first_request: Request  # the first file was opened before the spec was spelled out
    request: Request
    has_label: bool
    supplied: frozenset[str]  # see `Model.supplying`


class Work(NamedTuple):
    """What the tasks of a round share."""

    setting: Setting
    model: Model
    learners: list[Learner]

    def tallied(self) -> list[Learner]:
        """Nothing else can learn until the holdout knows which rows are for training."""
        holdout = self.setting.holdout
        return [holdout] if holdout and not holdout.fitted else self.learners


class Parcel:
    """Work that travels packed, and that each worker process unpacks once for all its threads."""

    def __init__(self, unpack: Callable[[], Work], version: str = __version__) -> None:
        self._unpack, self._version, self._lock = unpack, version, threading.Lock()
        self._work: Work | None = None

    @classmethod
    def of(cls, work: Work) -> "Parcel":
        return cls(partial(pickle.loads, pickle.dumps(work)))

    @classmethod
    def of_stored(cls, work: Work, location: str) -> "Parcel":
        """Workers read the model from its file, so no vocabulary passes through the scheduler."""
        chosen = set(work.learners)
        return cls(partial(_read_work, work.setting, location, [each in chosen for each in work.model.learners()]))

    def __reduce__(self) -> tuple:
        return Parcel, (self._unpack, self._version)

    def open(self) -> Work:
        if self._version != __version__:
            raise FastsparseError(f"a worker has fastsparse {__version__} and this is {self._version}; they must match")
        with self._lock:
            if self._work is None:
                self._work = self._unpack()
                for learner in self._work.learners:
                    if isinstance(learner, Categorical) and learner.fitted:
                        learner.index.find(Texts.of([""]))  # or every thread would build the hash table for itself
            return self._work


def _read_work(setting: Setting, location: str, chosen: Sequence[bool]) -> Work:
    model = read_model(Archive(location)).supplying(setting.supplied)
    return Work(setting, model, [each for each, wanted in zip(model.learners(), chosen, strict=True) if wanted])


@dataclass
class Receipt:
    """What a task tells the client. An error is a value, since it counts only if the range started where it should."""

    start: int = 0
    end: int = 0
    lines: int = 0  # with the header, in a file's first range
    rows: list[int] = field(default_factory=list)  # for each output
    report: Report = field(default_factory=Report)
    results: list[Result] = field(default_factory=list)  # after encoding some rows: for each output
    beside: list[Beside] = field(default_factory=list)  # likewise
    error: FastsparseError | None = None

    def to_json(self) -> dict[str, Any]:
        results = [asdict(result) | {"location": None} for result in self.results]  # a URI may hold a password
        beside = [each.to_json() for each in self.beside]
        return vars(self) | {"report": vars(self.report), "results": results, "beside": beside}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Receipt":
        report = stored["report"]
        parsed: dict[str, Any] = {
            "report": Report(Counter(report["recognised"]), Counter(report["skipped"]), [], report["unmatched_keys"]),
            "results": [Result(**result) for result in stored["results"]],
            "beside": [Beside.from_json(each) for each in stored["beside"]],
        }
        return cls(**stored | parsed)
