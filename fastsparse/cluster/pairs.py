"""`interactions` on a cluster. Workers hand events and pairs on through hidden files in the output folder."""

import os
import pickle
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from itertools import chain, islice, pairwise
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..engine.pairs.assembly import PairAssembly
from ..engine.pairs.executor import Outcome, PairExecutor, Share, Shared
from ..engine.pairs.partitioning import EventLearners, EventRun, Partitioner, UserRanges, in_runs
from ..engine.pairs.shelf import Shelf, Shelved
from ..engine.progress import Progress
from ..engine.results import ReadingReport, WrittenMatrix
from ..engine.row_assembler import RowAssembler
from ..engine.writing import Writer
from ..errors import FastsparseError, Place
from ..files.atomic import AtomicFile, writing_errors
from ..files.locations import absolute, filesystem, inside, is_uri, list_folder, open_raw, reading_errors, remove
from ..files.positional import read_into, write_at
from ..spec.build_options import BuildOptions
from ..store.shards import SHELF_PREFIX, ShardFolder
from .ranges import InputRange, input_files, ranges_of
from .rounds import Rounds, connected
from .tasks import ScannedRange, scan_range
from .work import PackedWork, RangeResult, Setting, Work

if TYPE_CHECKING:
    from distributed import Future

_ENTRIES_A_WRITER = 1 << 25


class _InFile(NamedTuple):
    location: str
    offset: int
    dtype: np.dtype

    def read_into(self, out: np.ndarray, start: int = 0) -> np.ndarray:
        first = self.offset + start * self.dtype.itemsize
        with reading_errors(self.location):
            if not len(out):
                return out
            if is_uri(self.location):
                remote, path = filesystem(self.location)
                out[:] = np.frombuffer(remote.cat_file(path, start=first, end=first + out.nbytes), self.dtype)
            else:
                with open_raw(self.location) as file:
                    read_into(file, out.view(np.uint8), first)
        return out


class _FileShelf:
    """One task's. Its name is new each time, since a task may run twice."""

    def __init__(self, output: AtomicFile) -> None:
        self._output = output
        self.size = 0

    def put(self, array: np.ndarray) -> Shelved:
        with writing_errors(self._output.location):
            write_at(self._output.file, np.ascontiguousarray(array), self.size)
        self.size += array.nbytes
        return _InFile(self._output.location, self.size - array.nbytes, array.dtype)


@contextmanager
def _shelf_at(prefix: str) -> Iterator[Shelf]:
    with AtomicFile(prefix + os.urandom(8).hex(), sweep=False) as output:
        yield (shelf := _FileShelf(output))
        if shelf.size:
            output.commit()


# What runs on the workers


def _partitioner(scanned: ScannedRange, ranges: UserRanges) -> Partitioner:
    return Partitioner(scanned.scan, EventLearners.among(scanned.work.learners), ranges)


def _partition(packed: PackedWork, input_range: InputRange, ranges: UserRanges, prefix: str) -> RangeResult:
    def deal(scanned: ScannedRange, result: RangeResult) -> None:
        partitioner = _partitioner(scanned, ranges)
        with _shelf_at(prefix) as shelf:
            result.event_runs = [partitioner.run_of(views, shelf) for views in in_runs(scanned.rows, ranges)]

    return scan_range(packed, input_range, deal)


def _find(packed: PackedWork, input_range: InputRange, ranges: UserRanges, pair: tuple[int, int]) -> RangeResult:
    def look(scanned: ScannedRange, result: RangeResult) -> None:
        result.places = list(islice(_partitioner(scanned, ranges).places_of(*pair, scanned.rows), 2))

    return scan_range(packed, input_range, look)


def _apply(
    function: Callable[[Shared, Share, Shelf], Outcome], shared: Shared, packed: bytes, prefix: str
) -> list[Outcome]:
    with _shelf_at(prefix) as shelf:
        return [function(shared, share, shelf) for share in pickle.loads(packed)]


def _write(packed: bytes, options: BuildOptions, folder: ShardFolder, number: int, first_row: int) -> WrittenMatrix:
    return Writer(options, 1, Progress()).to_parts(pickle.loads(packed), folder, folder.part_namer(number, first_row))


class DaskPairExecutor(PairExecutor):
    _stages = 0

    def count(self) -> tuple[int, ReadingReport]:
        job = self.job
        job.inputs.first.close()
        self._folder = absolute(self.folders[0].location)
        self.resources.callback(self._remove_shelves, spared=None)
        client = self.resources.enter_context(connected(job.options.scheduler))
        ranges = ranges_of(input_files(job.inputs.sources), job.options.block_size)
        self._rounds = self.resources.enter_context(closing(Rounds(client, ranges, self.progress)))
        spill_dir = job.options.spill_dir and absolute(job.options.spill_dir)
        self._options = replace(job.options, scheduler=None, spill_dir=spill_dir)
        self.lanes = 2 * max(sum(client.nthreads().values()), 1)

        learners = job.learners.present()
        results, tallies = self._rounds.tallies(self._share_work(), len(learners))
        for learner, tally in zip(learners, tallies, strict=False):
            learner.learn(tally)
        report = ReadingReport()
        for result in results:
            report.add(result.report)
        return sum(result.scanned for result in results), report

    def _share_work(self) -> "Future[PackedWork]":
        job = self.job
        requests = job.inputs.first_request, job.read_request
        setting = Setting(self._options, [], RowAssembler, *requests, True, job.model.supplied, job.wheres)
        return self._rounds.share(PackedWork.of(Work(setting, job.model.columns_only(), job.learners.present())))

    def _next_prefix(self) -> str:
        self._stages += 1
        return inside(self._folder, f"{SHELF_PREFIX}{self._stages}-")

    def partition(self, ranges: UserRanges) -> list[EventRun]:
        self._ranges = ranges
        self._work = self._share_work()
        prefix = self._next_prefix()
        results = self._rounds.run("partitioning", _partition, self._work, lambda _: (ranges, prefix))
        return [run for result in results for run in result.event_runs]

    def places_of(self, user: int, item: int) -> list[Place]:
        results = self._rounds.run("searching", _find, self._work, lambda _: (self._ranges, (user, item)))
        return [place for result in results for place in result.places][:2]

    def forget_input(self) -> None:
        self._work.release()

    def map(
        self, function: Callable[[Shared, Share, Shelf], Outcome], shared: Shared, shares: Sequence[Share]
    ) -> list[Outcome]:
        """Arguments travel packed, or Dask would look through them for tasks."""
        self.progress.begin("sorting", None)
        prefix = self._next_prefix()
        sent = self._rounds.submit(pickle.loads, pickle.dumps(shared))
        step = -(-len(shares) // self.lanes)
        groups = (pickle.dumps(shares[start : start + step]) for start in range(0, len(shares), step))
        futures = [self._rounds.submit(_apply, function, sent, each, prefix, turn=at) for at, each in enumerate(groups)]
        return list(chain.from_iterable(future.result() for future in futures))

    def forget_all_but_last(self) -> None:
        self._remove_shelves(spared=f"{SHELF_PREFIX}{self._stages}-")

    def _remove_shelves(self, spared: str | None) -> None:
        with suppress(FastsparseError, OSError):  # the next build into the folder removes what is left
            names = [name for name in list_folder(self._folder) if name.startswith(SHELF_PREFIX)]
            remove(self._folder, (name for name in names if not spared or not name.startswith(spared)))

    def write_parts(self, assembly: PairAssembly, folder: ShardFolder) -> WrittenMatrix:
        self.progress.begin("writing", None)
        rows = assembly.shape[0]
        count = min(assembly.entries // _ENTRIES_A_WRITER + 1, rows)
        futures = []
        for at, (start, stop) in enumerate(pairwise(rows * number // count for number in range(count + 1))):
            packed = pickle.dumps(assembly.between(start, stop))
            futures.append(self._rounds.submit(_write, packed, self._options, folder.share_of(at), at, start, turn=at))
        return WrittenMatrix.stacked(folder.location, [future.result() for future in futures])
