"""What runs on the workers. Any task may run twice, and then does the same."""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import takewhile
from operator import attrgetter
from typing import NamedTuple

from ..engine import drift
from ..engine.progress import Progress
from ..engine.scanning import Scan
from ..engine.writing import Writer
from ..errors import Advice, FastsparseError, InputError, Place
from ..model.label import FirstLabel
from ..model.learner import Mergeable, dtypes_for
from ..read.input import Input
from ..scan.rows import RowSet
from ..scan.spill import Spill
from ..store.shards import ShardFolder, load_json, write_json
from .ranges import InputFile, InputRange
from .work import PackedWork, RangeResult, Work, late_learners

_PEEK_BYTES = 1 << 16


class Tallied(NamedTuple):
    tallies: list[Mergeable]  # for each of `Work.tallied`, or of a lane of them
    result: RangeResult | None = None  # of a single range


class ScannedRange(NamedTuple):
    work: Work
    scan: Scan
    rows: RowSet
    selections: list[RowSet]  # for each output


@contextmanager
def _opened(work: Work, file: InputFile, block_size: int | None = None) -> Iterator[tuple[Scan, Input]]:
    setting = work.setting
    request = setting.request if file.number else setting.first_request
    request = request._replace(block_size=block_size or request.block_size)
    found = file.source.identity()
    if found is None or found.size != file.size:
        cause = "a worker sees no such file, or one of another size"
        raise Place(file.source.name).error(cause, Advice("all must share one copy"))
    with (
        closing(file.source.open(request)) as opened,
        closing(Spill(setting.options.spill_dir or tempfile.gettempdir())) as spill,
    ):
        learners = [*work.learners, *setting.selectors]
        yield Scan(work.model, learners, setting.has_label, spill, 1, setting.wheres), opened


def scan_range(
    packed: PackedWork, input_range: InputRange, use: Callable[[ScannedRange, RangeResult], None]
) -> RangeResult:
    """Scans a range and, if it has rows, calls `use` on them."""
    result = RangeResult()
    is_first = input_range.start == 0
    try:
        work = packed.open()
        with _opened(work, input_range.file) as (scan, opened):
            start = opened.restrict(
                input_range.start, input_range.stop, input_range.exact_start, input_range.first_line
            )
            result.start = start.offset
            rows = scan.run([scan.tasks(opened, work.setting.request)], Progress(), input_range.first_row)
            end = opened.reached()
            result.end = end.offset
            result.lines = end.line - (1 if is_first else start.line)
            result.scanned = rows.count
            result.report = scan.report
            if not is_first:
                result.report.recognised.clear()  # a file counts once
            if rows.count:
                selections = scan.select(takewhile(attrgetter("fitted"), work.setting.selectors), [rows])
                result.selected = [selection.count for selection in selections]
                with rows.placing_errors():
                    use(ScannedRange(work, scan, rows, selections), result)
    except FastsparseError as error:
        result.error = error
    return result


def deliver(packed: PackedWork) -> PackedWork:
    return packed


def first_label(packed: PackedWork, files: Sequence[InputFile]) -> FirstLabel | None:
    """The label of the first row, which all ranges must agree with."""
    work = packed.open()
    for file in files:
        with _opened(work, file, _PEEK_BYTES) as (scan, opened):
            all_tasks = scan.tasks(opened, work.setting.request)
            with suppress(InputError):  # the round that reads every column reports the earliest error
                if not scan.run([takewhile(lambda _: not scan.recorder.rows, all_tasks)], Progress()).count:
                    continue
            return scan.attached[work.learners[0]].inputs.first
    return None


def measure(packed: PackedWork, input_range: InputRange) -> RangeResult:
    return scan_range(packed, input_range, lambda *_: None)


def tally(packed: PackedWork, input_range: InputRange) -> Tallied:
    tallies = []

    def count(scanned: ScannedRange, result: RangeResult) -> None:
        for learner in scanned.work.tallied():
            tallies.append(scanned.scan.attached[learner].tally(scanned.selections[0]))

    return Tallied(tallies, scan_range(packed, input_range, count))


def pick(tallied: Tallied, lane: slice) -> Tallied:
    return Tallied(tallied.tallies[lane])


def merge(packed: PackedWork, lane: slice, *consecutive: Tallied) -> Tallied:
    """Merges the tallies of the learners in `lane`."""
    by_learner = zip(packed.open().tallied()[lane], *(each.tallies for each in consecutive), strict=True)
    return Tallied([learner.merge(tallies) for learner, *tallies in by_learner])


def encode(
    packed: PackedWork, input_range: InputRange, folders: Sequence[ShardFolder], least_needs: Sequence[list[int]] = ()
) -> RangeResult:
    """Writes a range's parts, then a note that lets a rerun skip it. `least_needs` are those of each whole output."""

    def write(scanned: ScannedRange, result: RangeResult) -> None:
        work, scan, rows, selections = scanned
        for key, learner in late_learners(work.learners).items():
            result.late_tallies[key] = learner.tally_to_json(scan.attached[learner].tally(selections[0]))
        assembler = work.setting.assembler(scan, rows)
        writer = Writer(work.setting.options, 1, Progress())
        for at, (folder, selection) in enumerate(zip(folders, selections, strict=True)):
            needs = least_needs[at] if least_needs else scan.needs(selection)
            name_of = folder.part_namer(
                input_range.number, input_range.exact_start, dtypes_for(scan.row_learners, needs)
            )
            result.needs.append(needs)
            result.matrices.append(writer.to_parts(assembler.assemble(selection, needs), folder, name_of))

    note = folders[0].note(input_range.number, input_range.exact_start, least_needs)
    if earlier := _finished_earlier(note, folders):
        return earlier
    result = scan_range(packed, input_range, write)
    if not result.error:
        write_json(folders[0].path(note), result.to_json())
    return result


def count_unknown(packed: PackedWork, input_range: InputRange, wanted: Sequence[Sequence[list[str]]]) -> RangeResult:
    """`wanted` has some unknown values for each output and each feature."""

    def count(scanned: ScannedRange, result: RangeResult) -> None:
        for rows, by_feature in zip(scanned.selections, wanted, strict=True):
            result.unknown_counts.append([])
            for feature, values in zip(scanned.work.model.features, by_feature, strict=True):
                found = feature.unknown_values(scanned.scan.attached[feature].inputs, rows) if values else None
                listed = drift.listed_values(*found, least=1) if found else {}
                result.unknown_counts[-1].append({value: listed.get(value, 0) for value in values})

    return scan_range(packed, input_range, count)


def _finished_earlier(note: str, folders: Sequence[ShardFolder]) -> RangeResult | None:
    """The result of an earlier run, if its note and all its parts are whole."""
    if note not in folders[0].finished:
        return None
    try:
        result = RangeResult.from_json(load_json(folders[0].path(note)))
    except (InputError, KeyError, TypeError, ValueError):
        return None
    outputs = zip(folders, result.matrices, strict=False)
    return result if all(folder.has_part(part) for folder, matrix in outputs for part in matrix.parts) else None
