"""What runs the stages of `interactions`: this machine, or a cluster."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import ExitStack, closing
from itertools import islice
from typing import TypeVar

from ...core.parallel import default_threads, parallel_map, thread_pool
from ...core.scratch import release_scratch
from ...errors import Place
from ...files.atomic import work_folder
from ...read.sources import total_size
from ...scan.spill import Spill
from ...store.shards import MANIFEST, ShardFolder
from ..progress import Progress
from ..results import ReadingReport, WrittenMatrix
from ..scanning import Scan
from ..writing import Writer
from .assembly import PairAssembly
from .job import PairJob
from .partitioning import EventRun, Partitioner, UserRanges, in_runs
from .shelf import Shelf, SpillShelf

Shared = TypeVar("Shared")
Share = TypeVar("Share")
Outcome = TypeVar("Outcome")


class PairExecutor(ABC):
    threads = 1  # on this machine
    lanes = 1  # into which to divide a stage whose results are large

    def __init__(self, job: PairJob, folders: Sequence[ShardFolder], progress: Progress) -> None:
        self.job = job
        self.folders = folders
        self.progress = progress
        self.resources = ExitStack()

    @abstractmethod
    def count(self) -> tuple[int, ReadingReport]:
        """Reads the input and, if it has rows, fits the job's learners. Returns the number of rows."""

    @abstractmethod
    def partition(self, ranges: UserRanges) -> list[EventRun]: ...

    @abstractmethod
    def places_of(self, user: int, item: int) -> list[Place]:
        """Of a pair's first two events. Call it before `forget_input`."""

    @abstractmethod
    def forget_input(self) -> None: ...

    @abstractmethod
    def map(
        self, function: Callable[[Shared, Share, Shelf], Outcome], shared: Shared, shares: Sequence[Share]
    ) -> list[Outcome]:
        """One stage. What the function puts on the shelf stays until `forget_all_but_last`."""

    @abstractmethod
    def forget_all_but_last(self) -> None:
        """Frees what earlier stages than the last have put on shelves."""

    @abstractmethod
    def write_parts(self, assembly: PairAssembly, folder: ShardFolder) -> WrittenMatrix: ...


class LocalPairExecutor(PairExecutor):
    def __init__(self, job: PairJob, folders: Sequence[ShardFolder], progress: Progress) -> None:
        super().__init__(job, folders, progress)
        target = folders[0].path(MANIFEST) if folders else job.options.output
        self._spill_folder = job.options.spill_dir or (target and work_folder(target))
        self._shelves: list[Spill] = []
        self._spare: Spill | None = None  # that an earlier stage is done with
        self._scanned = self._new_spill()

    def _new_spill(self) -> Spill:
        return self.resources.enter_context(closing(Spill(self._spill_folder)))

    def count(self) -> tuple[int, ReadingReport]:
        job = self.job
        threads = job.options.threads or default_threads()
        self.progress.begin("reading", total_size(job.inputs.sources))
        self._scan = scan = Scan(job.model, job.learners.present(), True, self._scanned, threads, job.wheres)
        with thread_pool(threads):  # its own, so that the scratch of reading goes with it
            self._rows = scan.run(scan.lanes(job.inputs.first, job.inputs.sources, job.read_request), self.progress)
        release_scratch()
        self.threads = self.lanes = threads if job.options.block_size else scan.threads
        self.resources.enter_context(thread_pool(self.threads))
        self.progress.begin("sorting", None)
        with self._rows.placing_errors():
            scan.fit(job.learners.present(), self._rows)
        return self._rows.count, scan.report

    def partition(self, ranges: UserRanges) -> list[EventRun]:
        with self._rows.placing_errors():
            self._partitioner = Partitioner(self._scan, self.job.learners, ranges)
        return self.map(Partitioner.run_of, self._partitioner, in_runs(self._rows, ranges))

    def places_of(self, user: int, item: int) -> list[Place]:
        return list(islice(self._partitioner.places_of(user, item, self._rows), 2))

    def forget_input(self) -> None:
        self._give_back(self._scanned)
        del self._scan, self._rows, self._partitioner

    def map(
        self, function: Callable[[Shared, Share, Shelf], Outcome], shared: Shared, shares: Sequence[Share]
    ) -> list[Outcome]:
        spill = self._spare or self._new_spill()
        outcomes = parallel_map(lambda share: function(shared, share, SpillShelf(spill)), shares, self.threads)
        if not spill.is_empty:
            self._shelves.append(spill)
        self._spare = spill if spill.is_empty else None
        return outcomes

    def forget_all_but_last(self) -> None:
        while len(self._shelves) > 1:
            self._give_back(self._shelves.pop(0))

    def _give_back(self, spill: Spill) -> None:
        if self._spare:
            self._spare.close()
        spill.empty()
        self._spare = spill

    def write_parts(self, assembly: PairAssembly, folder: ShardFolder) -> WrittenMatrix:
        return Writer(self.job.options, self.threads, self.progress).to_parts(assembly, folder, folder.part_namer())
