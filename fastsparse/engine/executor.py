"""What runs the stages of a build: this machine, or a cluster. `driver` has their order."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import ExitStack

from ..files.atomic import AtomicFile
from ..files.changes import Watch
from ..store.shards import ShardFolder
from .build import Build
from .progress import Progress
from .results import Census, ReadingReport, WrittenMatrix


class Executor(ABC):
    """A stage may leave work to a later one. By the end of `write`, every learner is fitted and the census is full.

    The driver checks `census` after each stage. A stage that has several rounds also checks between them.
    """

    def __init__(self, build: Build, watch: Watch, files: Sequence[AtomicFile], progress: Progress) -> None:
        self.build = build
        self.watch = watch  # to consult after the last read
        self.files = files  # one for each output, unless those are folders or go to memory
        self.progress = progress
        self.census = Census(ReadingReport())
        self.folders: list[ShardFolder] = []
        self.matrices: list[WrittenMatrix] = []  # after `write`
        self.resources = ExitStack()

    @abstractmethod
    def scan(self) -> None:
        """Makes the rows available to the later stages."""

    @abstractmethod
    def select_rows(self) -> None:
        """Fits the row selectors, and divides the rows among the outputs."""

    @abstractmethod
    def fit(self) -> None:
        """Fits the learners to the training rows."""

    @abstractmethod
    def write(self) -> None:
        """Assembles each output and writes it, short of making it visible."""
