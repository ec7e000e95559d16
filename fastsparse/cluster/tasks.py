"""What runs on the workers. Any task may run twice, and then does the same."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import reduce
from itertools import takewhile
from typing import Any

from ..assembly import encoders_of
from ..core.vocabulary import Counts
from ..errors import FastsparseError, InputError
from ..features.label import First
from ..locations import identity
from ..pipeline import Progress, Scan
from ..read.input import Input
from ..read.sources import open_input
from ..run import divided, new_scan
from ..scan.rows import Rows
from ..scan.spill import Spill
from ..store.shards import ShardFolder, load_json, write_json
from ..writing import to_parts
from .beside import Beside, with_own_beside
from .ranges import File, Range
from .work import Parcel, Receipt, Work

_PEEK_BYTES = 1 << 16


@contextmanager
def _opened(work: Work, file: File, block_size: int | None = None) -> Iterator[tuple[Scan, Input]]:
    setting = work.setting
    try:
        found = identity(file.location)
        if found is None or found.size != file.size:
            raise InputError("a worker sees no such file, or one of another size; all must share one copy", file.name)
        request = setting.request if file.number else setting.first_request
        with (
            closing(open_input(file.location, request._replace(block_size=block_size or request.block_size))) as source,
            closing(Spill(setting.job.spill_dir or tempfile.gettempdir())) as spill,
        ):
            scan = new_scan(work.model, work.learners, setting.holdout, spill, threads=1)
            scan.has_label = setting.has_label  # it decides what a bare line is, even in a round without the label
            yield scan, source
    except InputError as error:
        raise InputError(error.cause, error.source and file.name, error.line, error.unit) from None


def _scan(
    get_work: Callable[[], Work], span: Range, use: Callable[[Work, Scan, list[Rows], Receipt], Any]
) -> tuple[Receipt, Any]:
    """Scans a range, and gives its rows for each output to `use`, unless there are none."""
    receipt = Receipt()
    try:
        work = get_work()
        with _opened(work, span.file) as (scan, source):
            receipt.start, first_line = source.restrict(span.start, span.stop, span.exact_start, span.first_line)
            rows = scan.run(scan.parts(source, [], work.setting.request), Progress(), span.first_row)
            receipt.end, next_line = source.reached()
            receipt.lines = next_line - (first_line if span.start else 1)
            holdout = work.setting.holdout
            selections = divided(scan, rows, holdout if holdout and holdout.fitted and rows.count else None)
            receipt.rows, receipt.report = [selection.count for selection in selections], scan.report
            if span.start:
                receipt.report.recognised.clear()  # a file counts once
            with rows.placing_errors():
                return receipt, use(work, scan, selections, receipt) if rows.count else None
    except FastsparseError as error:
        receipt.error = error
        return receipt, None


def deliver(parcel: Parcel) -> Parcel:
    return parcel


def first_label(parcel: Parcel, files: Sequence[File]) -> First | None:
    """The label of the first row, which all ranges must agree with."""
    work = parcel.open()
    for file in files:
        with _opened(work, file, _PEEK_BYTES) as (scan, source):
            parts = takewhile(lambda _: not scan.plan.first_row, scan.parts(source, [], work.setting.request))
            with suppress(InputError):  # the round that reads every column reports the earliest error
                if not scan.run(parts, Progress()).count:
                    continue
            return scan.taps[work.learners[0]].first
    return None


def measure(parcel: Parcel, span: Range) -> Receipt:
    return _scan(parcel.open, span, lambda *_: None)[0]


def tally(parcel: Parcel, span: Range) -> tuple[Receipt, list[Any] | None]:
    def count(work: Work, scan: Scan, selections: list[Rows], receipt: Receipt) -> list[Any]:
        return [learner.tally(scan.taps[learner], selections[0]) for learner in work.tallied()]

    return _scan(parcel.open, span, count)


def pick(counted: tuple[Any, list[Any]], lane: slice) -> tuple[None, list[Any]]:
    return None, counted[1][lane]


def merge(parcel: Parcel, lane: slice, *counted: tuple[Any, list[Any]]) -> tuple[None, list[Any]]:
    """Merges consecutive tallies of the learners in `lane`."""
    merged = []
    for learner, first, *rest in zip(parcel.open().tallied()[lane], *(each for _, each in counted), strict=True):
        at_once = isinstance(first, Counts) and rest  # one sort, where pairs would take many
        merged.append(first.merged(*rest) if at_once else reduce(learner.merge, rest, first))
    return None, merged


def _finished_earlier(note: str, folders: Sequence[ShardFolder]) -> Receipt | None:
    """The receipt of an earlier run, if its note and all its parts are whole."""
    if note not in folders[0].finished:
        return None
    try:
        receipt = Receipt.from_json(load_json(folders[0].path(note)))
    except (InputError, KeyError, TypeError, ValueError):
        return None
    outputs = zip(folders, receipt.results, strict=False)
    return receipt if all(folder.has_part(part) for folder, result in outputs for part in result.parts) else None


def encode(parcel: Parcel, span: Range, folders: Sequence[ShardFolder], types: Sequence[Beside] = ()) -> Receipt:
    """Writes a range's parts, then a note that lets a rerun skip it. `types` has each output's least general ones."""

    def own_work() -> Work:
        work = parcel.open()
        model = with_own_beside(work.model)
        copies = dict(zip(work.model.learners(), model.learners(), strict=True))
        return work._replace(model=model, learners=[copies[learner] for learner in work.learners])

    def write(work: Work, scan: Scan, selections: list[Rows], receipt: Receipt) -> None:
        encoders = encoders_of(scan)
        for at, (folder, rows) in enumerate(zip(folders, selections, strict=True)):
            if types:
                types[at].impose(work.model)
            receipt.beside.append(beside := Beside.of(scan, rows))
            name_of = folder.part_namer(span.number, span.exact_start, beside.dtypes())
            receipt.results.append(to_parts(folder, name_of, scan, rows, encoders, work.setting.job, Progress()))

    note = folders[0].note(span.number, span.exact_start, [each.dtypes() for each in types])
    if done := _finished_earlier(note, folders):
        return done
    receipt = _scan(own_work, span, write)[0]
    if not receipt.error:
        write_json(folders[0].path(note), receipt.to_json())
    return receipt
