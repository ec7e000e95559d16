"""What the client sends to the workers, and what it gets back."""

import pickle
import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from typing import NamedTuple

from .. import __version__
from ..engine.assembler import AssemblerType
from ..engine.filtering import Where
from ..engine.model_files import read_model
from ..engine.pairs.partitioning import EventRun
from ..engine.results import ReadingReport, WrittenMatrix
from ..engine.selectors import AnyRowSelector
from ..errors import Advice, FastsparseError, Place
from ..model.learner import AnyLateLearner, AnyLearner, LateLearner
from ..model.model import Model
from ..read.input import ReadRequest
from ..spec.build_options import BuildOptions
from ..spec.sections import Words
from ..store.archive import Archive


class Setting(NamedTuple):
    """What stays the same through all rounds, apart from what the selectors learn."""

    options: BuildOptions
    selectors: Sequence[AnyRowSelector]
    assembler: AssemblerType
    first_request: ReadRequest  # for the first file
    request: ReadRequest  # for the others
    has_label: bool
    supplied: frozenset[str]  # see `Model.supplying`
    wheres: Sequence[Where]


class Work(NamedTuple):
    """What the tasks of a round share."""

    setting: Setting
    model: Model
    learners: list[AnyLearner]

    def tallied(self) -> Sequence[AnyLearner]:
        """No other learner can start until the selectors know which rows are for training."""
        waiting = [selector for selector in self.setting.selectors if not selector.fitted]
        return waiting[:1] or self.learners


def late_learners(learners: Iterable[AnyLearner]) -> dict[str, AnyLateLearner]:
    """Those that are fitted while the ranges are written, by a name that is the same in every run."""
    late = (learner for learner in learners if isinstance(learner, LateLearner) and not learner.fitted)
    return {f"{type(learner).__name__} {learner.columns[0]}": learner for learner in late}


class PackedWork:
    """Work that travels packed, and that each worker process unpacks once for all its threads."""

    def __init__(self, unpack: Callable[[], Work], version: str = __version__) -> None:
        self._unpack = unpack
        self._version = version
        self._lock = threading.Lock()
        self._work: Work | None = None

    @classmethod
    def of(cls, work: Work) -> "PackedWork":
        return cls(partial(pickle.loads, pickle.dumps(work)))

    @classmethod
    def of_stored(cls, work: Work, location: str) -> "PackedWork":
        """Workers read the model from its file, so no vocabulary passes through the scheduler."""
        chosen = set(work.learners)
        is_chosen = [learner in chosen for learner in work.model.learners()]
        return cls(partial(_read_work, work.setting, location, is_chosen))

    def __reduce__(self) -> tuple:
        return PackedWork, (self._unpack, self._version)

    def open(self) -> Work:
        if self._version != __version__:
            raise FastsparseError(
                f"a worker has fastsparse {__version__} and this is {self._version}", Advice("they must match")
            )
        with self._lock:
            if self._work is None:
                self._work = self._unpack()
                for learner in self._work.learners:
                    if learner.fitted:
                        learner.prepare()
            return self._work


def _read_work(setting: Setting, location: str, chosen: Sequence[bool]) -> Work:
    model = read_model(Archive(location)).supplying(setting.supplied)
    return Work(setting, model, [each for each, wanted in zip(model.learners(), chosen, strict=True) if wanted])


@dataclass
class RangeResult:
    """What a task tells the client. An error is a value, since it counts only if the range started where it should."""

    start: int = 0  # in the file
    end: int = 0
    lines: int = 0  # with the header, in a file's first range
    scanned: int = 0  # rows
    selected: list[int] = field(default_factory=list)  # the rows of each output
    report: ReadingReport = field(default_factory=ReadingReport)
    error: FastsparseError | None = None
    # After encoding some rows:
    matrices: list[WrittenMatrix] = field(default_factory=list)  # for each output
    needs: list[list[int]] = field(default_factory=list)  # for each output, see `Scan.needs`
    late_tallies: Words = field(default_factory=dict)  # as JSON, by the names of `late_learners`
    unknown_counts: list[list[dict[str, int]]] = field(default_factory=list)  # see `tasks.count_unknown`
    # For a user x item matrix:
    event_runs: list[EventRun] = field(default_factory=list)
    places: list[Place] = field(default_factory=list)

    def to_json(self) -> Words:
        matrices = [asdict(matrix) | {"location": None} for matrix in self.matrices]  # a URI may hold a password
        return vars(self) | {"report": vars(self.report), "matrices": matrices}

    @classmethod
    def from_json(cls, stored: Words) -> "RangeResult":
        result = cls(**stored)
        result.report = ReadingReport.from_json(stored["report"])
        result.matrices = [WrittenMatrix(**matrix) for matrix in stored["matrices"]]
        return result
