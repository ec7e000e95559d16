"""The same build on a Dask cluster: workers scan ranges of the input, and rows never reach the client.

Each round of learning is a task per range whose tallies merge in a tree. A last round encodes the ranges. A range of
text starts at a guessed row start, which may lie inside quotes; the range before it finds out, and it is redone.
"""

import copy
import os
import pickle
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, dataclass, replace
from functools import partial
from itertools import takewhile
from operator import itemgetter
from typing import Any, NamedTuple

from .assembly import encoders_of
from .errors import FastsparseError, InputError, SpecError, printable
from .features.holdout import Holdout
from .job import Job
from .locations import identity, is_uri
from .model import Model
from .pipeline import Progress, Report, Scan
from .read.input import Request
from .read.sources import open_input
from .run import Build, Outcome, divided, new_scan
from .scan.rows import Rows
from .scan.spill import Spill
from .store.archive import Archive
from .store.format import read_model
from .store.shards import ShardFolder, fingerprint, load_json, write_json
from .writing import Result, save_encoding, to_parts

_SMALLEST_RANGE, _LARGEST_RANGE, _FEWEST_RANGES = 8 << 20, 256 << 20, 8
_BLOCKS_PER_RANGE = 16  # when the block size is given


@dataclass(frozen=True)
class Range:
    """About the bytes from `start` to `stop` of a file. The rest is known once the ranges before it are done."""

    number: int
    source: str
    start: int
    stop: int
    exact_start: int | None = None
    first_line: int | None = None
    first_row: int = 0


class Receipt(NamedTuple):
    """What a task tells the client."""

    start: int
    end: int
    next_line: int
    first_line: int
    rows: int
    report: Report
    error: FastsparseError | None = None
    results: list[Result] = []


class Work(NamedTuple):
    """What the tasks of a round share. `chosen` numbers the model's learners that take part."""

    model: Model
    holdout: Holdout | None
    chosen: list[int]
    request: Request
    job: Job
    has_label: bool

    def learners(self) -> list[Any]:
        everyone = self.model.learners()
        return [everyone[at] for at in self.chosen]


def _scan(work: Work, span: Range, use: Callable[[Scan, Rows], Any], first_only: bool = False) -> tuple[Receipt, Any]:
    """An error comes back as a value, since it counts only if the range started where it should."""
    receipt = Receipt(0, 0, 0, 0, 0, Report())
    try:
        with (
            closing(Spill(work.job.spill_dir or tempfile.gettempdir())) as spill,
            closing(open_input(span.source, work.request)) as source,
        ):
            scan = new_scan(work.model, work.learners(), work.holdout, spill, 1)
            scan.has_label = work.has_label
            start, first_line = source.restrict(span.start, span.stop, span.exact_start, span.first_line)
            receipt = receipt._replace(start=start, first_line=first_line)
            parts = scan.parts(source, [], work.request)
            rows = scan.run(
                takewhile(lambda _: not scan.plan.first_row, parts) if first_only else parts, Progress(), span.first_row
            )
            if span.start:
                scan.report.recognised.clear()
            end, next_line = source.reached()
            return Receipt(start, end, next_line, first_line, rows.count, scan.report), use(scan, rows)
    except FastsparseError as error:
        return receipt._replace(error=error), None


def first_label(work: Work, span: Range) -> tuple[Receipt, Any]:
    return _scan(work, span, lambda scan, rows: scan.taps[work.model.label].first, first_only=True)  # type: ignore[index]


def tally(work: Work, span: Range) -> tuple[Receipt, Any]:
    def use(scan: Scan, rows: Rows) -> list[Any]:
        if work.holdout and not work.holdout.fitted:
            return [work.holdout.tally(scan.taps[work.holdout], rows)]
        training = divided(scan, rows, work.holdout)[0]
        return [learner.tally(scan.taps[learner], training) for learner in work.learners()]

    return _scan(work, span, use)


def count_rows(work: Work, span: Range) -> tuple[Receipt, Any]:
    return _scan(work, span, lambda scan, rows: None)


def merge(work: Work, earlier: tuple[Any, list], later: tuple[Any, list]) -> tuple[None, list]:
    learners = [work.holdout] if work.holdout and not work.holdout.fitted else work.learners()
    return None, [each.merge(*pair) for each, *pair in zip(learners, earlier[1], later[1], strict=True)]


def with_stored_model(rest: tuple, location: str) -> Work:
    return Work(read_model(Archive(location)), *rest)


def encode(work: Work, span: Range, folders: list[ShardFolder]) -> tuple[Receipt, None]:
    def write(scan: Scan, rows: Rows) -> list[Result]:
        encoders, results = encoders_of(scan), []
        for folder, selection in zip(folders, divided(scan, rows, work.holdout), strict=True):
            name_of = f"part-{span.number:06}-{{:06}}-{fingerprint(folder.run, span.exact_start)}.npz".format
            results.append(to_parts(folder, name_of, scan, selection, encoders, work.job, Progress()))
        return results

    note = f".done-{span.number}-{fingerprint(folders[0].run, span.exact_start)}.json"
    if note in folders[0].finished:
        done = load_json(folders[0].path(note))
        results = [Result(**result) for result in done["results"]]
        if all(
            part["file"] in folder.finished
            for folder, each in zip(folders, results, strict=True)
            for part in each.parts
        ):
            report = Report(Counter(done["recognised"]), Counter(done["skipped"]))
            return Receipt(*done["receipt"], report, None, results), None  # type: ignore[call-arg]
    receipt, results = _scan(work, span, write)
    if not receipt.error:
        done = {"receipt": receipt[:5], "results": list(map(asdict, results))}
        write_json(
            folders[0].path(note), done | {"recognised": receipt.report.recognised, "skipped": receipt.report.skipped}
        )
    return receipt._replace(results=results), None


class Cluster:
    def __init__(self, client: Any, ranges: list[Range], progress: Progress) -> None:
        self.client, self.ranges, self.progress = client, ranges, progress

    def submit(self, function: Callable[..., Any], *args: Any) -> Any:
        return self.client.submit(function, *args, pure=False)

    def each_range(self, stage: str, task: Callable[..., Any], work: Any) -> tuple[list[Any], list[Receipt]]:
        """Runs a task on every range, and checks each against the one before. `ranges` learns their true starts."""

        def start(span: Range) -> tuple[Any, Any]:
            future = self.submit(task, work, span)
            return future, self.submit(itemgetter(0), future)

        self.progress.begin(stage, sum(span.stop - span.start for span in self.ranges))
        running, receipts, rows, end, line = [start(span) for span in self.ranges], [], 0, 0, 0
        for at, span in enumerate(self.ranges):
            receipt, known = running[at][1].result(), replace(span, first_row=rows)
            if span.start:
                known = replace(known, first_line=line, exact_start=end if receipt.start != end else span.exact_start)
                if known.exact_start != span.exact_start or (receipt.error and span.first_line is None):
                    running[at] = start(known)
                    receipt = running[at][1].result()
            if receipt.error:
                self.client.cancel([future for pair in running for future in pair])
                raise receipt.error
            line = (line if span.start else receipt.first_line) + receipt.next_line - receipt.first_line
            self.ranges[at], rows, end = known, rows + receipt.rows, receipt.end
            receipts.append(receipt)
            self.progress.advance(receipt.rows, span.stop - span.start)
        return [future for future, _ in running], receipts

    def share(self, work: Work) -> Any:
        """Unlike scattered data, a task's result is made again if its worker dies."""
        return self.submit(pickle.loads, pickle.dumps(work))

    def merged_tallies(self, work: Work) -> list[Any]:
        shared = self.share(work)
        futures, receipts = self.each_range("counting", tally, shared)
        futures = [future for future, receipt in zip(futures, receipts, strict=True) if receipt.rows]
        if not futures:
            raise InputError("there are no rows")
        while len(futures) > 1:
            pairs = (futures[at : at + 2] for at in range(0, len(futures), 2))
            futures = [self.submit(merge, shared, *pair) if len(pair) == 2 else pair[0] for pair in pairs]
        return futures[0].result()[1]

    def learn(self, work: Work) -> None:
        """Fits the holdout and the chosen learners, in as many rounds as the slowest needs."""
        label, everyone = work.model.label, work.model.learners()
        if label and not label.fitted:
            peek = work._replace(
                chosen=[everyone.index(label)], holdout=None, request=work.request._replace(block_size=1 << 16)
            )
            for span in self.ranges:
                receipt, label.first = self.submit(first_label, peek, span).result()
                if label.first or receipt.error:
                    break
        while waiting := [at for at in work.chosen if not everyone[at].fitted]:
            learners = work._replace(chosen=waiting).learners()
            for learner, merged in zip(learners, self.merged_tallies(work._replace(chosen=waiting)), strict=True):
                learner.learn(merged)

    def prepare_holdout(self, work: Work) -> None:
        holdout = work.holdout
        while holdout and not holdout.fitted:
            holdout.learn(self.merged_tallies(work._replace(chosen=[]))[0])
        if holdout and not holdout.columns:  # its draws depend on row numbers
            self.each_range("measuring", count_rows, self.share(work._replace(chosen=work.chosen[:1])))


def _ranges(sources: list[Any], block_size: int | None) -> list[Range]:
    sizes = [identity(source) if isinstance(source, str) else None for source in sources]
    if None in sizes:
        raise SpecError("--scheduler needs files that every worker can read, not a pipe or a table in memory")
    total = sum(size for size, _ in filter(None, sizes))
    step = min(max(-(-total // _FEWEST_RANGES), _SMALLEST_RANGE), _LARGEST_RANGE)
    step, ranges = block_size * _BLOCKS_PER_RANGE if block_size else step, list[Range]()
    for source, (size, _) in zip(sources, filter(None, sizes), strict=True):
        for start in range(0, max(size, 1), step):
            ranges.append(Range(len(ranges), _absolute(source), start, min(start + step, size)))
    return ranges


def _absolute(location: str) -> str:
    return location if is_uri(location) else os.path.abspath(location)


@contextmanager
def _connected(scheduler: Any) -> Iterator[Any]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise SpecError("--scheduler needs Dask: install fastsparse with its `cluster` extra") from None
    try:
        client = Client(scheduler, timeout=10, set_as_default=False) if isinstance(scheduler, str) else scheduler
    except (OSError, ValueError) as error:
        raise FastsparseError(f"cannot reach the scheduler {printable(scheduler)}: {error}") from None
    try:
        yield client
    except (KilledWorker, CancelledError, OSError) as error:
        raise FastsparseError(f"the cluster failed; run the build again to go on from here: {error}") from None
    finally:
        if client is not scheduler:
            client.close()


def run_on_cluster(build: Build, progress: Progress, cleanup: ExitStack) -> Outcome:
    job, model = replace(build.job, scheduler=None), copy.copy(build.model)
    ranges = _ranges(build.sources, job.block_size)
    unused = build.report(Scan(model, build.learners, Spill(None), 1)).unused
    build.first.close()
    folders = build.folders([(span.start, span.stop) for span in ranges])
    for folder in folders:
        folder.location = _absolute(folder.location)
    chosen = [at for at, learner in enumerate(model.learners()) if learner in build.learners]
    # Every part needs the same type of each kept column, and new data may need a wider one than training did.
    model.kept = [kept.unfitted() for kept in model.kept]
    work = Work(model, build.holdout, chosen, build.request, job, model.label in build.learners)
    cluster = Cluster(cleanup.enter_context(_connected(build.job.scheduler)), ranges, progress)
    cluster.prepare_holdout(work)
    stored = folders[0].path(folders[0].encoding)
    if folders[0].encoding in folders[0].finished:
        model = read_model(Archive(stored))
    else:
        cluster.learn(work)
    for folder in folders:
        if folder.encoding not in folder.finished:
            save_encoding(model, folder.path(folder.encoding))
    shared = cluster.submit(with_stored_model, work[1:], stored)
    _, receipts = cluster.each_range("encoding", partial(encode, folders=folders), shared)
    results, report = receipts[0].results, Report(unused=unused)
    for receipt in receipts:
        report.add(receipt.report)
        for result, more in zip(results, receipt.results if receipt is not receipts[0] else [], strict=False):
            result.add(more)
    build.refuse_no_rows([result.rows for result in results])
    for folder, result, output in zip(folders, results, job.outputs, strict=True):
        folder.finish(result.parts, model.offsets[-1], result.about())
        result.location = output
    return Outcome(model, results, report)
