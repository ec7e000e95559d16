"""Writes assembled matrices: to memory, to one file, or to parts of a folder."""

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Any

import numpy as np

from .assembly import Assembly
from .core import csr
from .features.base import Encoder
from .job import Job
from .model import Model
from .pipeline import Progress, Scan
from .scan.rows import Rows
from .scan.spill import Spill
from .store.atomic import AtomicFile, work_folder, writing_errors
from .store.format import encoding_members, matrix_members
from .store.shards import ShardFolder
from .store.sinks import MemorySink, NpzSink

DEFAULT_SHARD_ROWS = 10_000_000


@dataclass
class Result:
    """One matrix that a build made. `unknown` has a count for each feature and `unmatched` one for each join."""

    location: str | None
    rows: int
    entries: int
    unknown: list[int]
    unmatched: list[int]
    kept: dict[str, str]  # the member for each kept column
    has_label: bool
    parts: list[dict[str, Any]] = field(default_factory=list)
    arrays: dict[str, np.ndarray] = field(default_factory=dict)  # if it is in memory

    @classmethod
    def of(cls, location: str | None, assembly: Assembly, scan: Scan, rows: Rows) -> "Result":
        unmatched = scan.unmatched(rows)
        return cls(location, rows.count, assembly.entries, assembly.unknown, unmatched, assembly.kept, scan.has_label)

    def matrix(self, width: int) -> Any:
        """Of a result in memory."""
        return csr.csr_matrix(self.arrays["data"], self.arrays["indices"], self.arrays["indptr"], (self.rows, width))

    def about(self) -> dict[str, Any]:
        return {"unknown": self.unknown, "unmatched": self.unmatched, "kept": self.kept}

    @classmethod
    def stacked(cls, location: str | None, shares: Sequence["Result"]) -> "Result":
        """The result of consecutive shares of the rows."""
        return replace(
            shares[0],
            location=location,
            rows=sum(share.rows for share in shares),
            entries=sum(share.entries for share in shares),
            unknown=[sum(counts) for counts in zip(*(share.unknown for share in shares), strict=True)],
            unmatched=[sum(counts) for counts in zip(*(share.unmatched for share in shares), strict=True)],
            parts=[part for share in shares for part in share.parts],
        )


def to_memory(assembly: Assembly, progress: Progress) -> dict[str, np.ndarray]:
    sink = MemorySink(assembly.arrays)
    assembly.write(sink, progress)
    return sink.arrays


def to_file(
    output: AtomicFile, assembly: Assembly, members: Mapping[str, np.ndarray], job: Job, progress: Progress
) -> None:
    with writing_errors(output.location), closing(Spill(job.spill_dir or work_folder(output.location))) as spill:
        sink = NpzSink(output.file, assembly.arrays, members, spill if job.compress else None)
        assembly.write(sink, progress)
        sink.finish(assembly.threads)


def write_encoding(model: Model, output: AtomicFile) -> None:
    with writing_errors(output.location):
        NpzSink(output.file, {}, encoding_members(model), Spill(None)).finish(1)


def add_encoding(model: Model, folder: ShardFolder) -> None:
    if not folder.has_encoding():
        with AtomicFile(folder.path(folder.encoding)) as output:
            write_encoding(model, output)
            output.commit()
        folder.note_encoding()


def _divide(whole: Assembly, scan: Scan, rows: Rows, encoders: Sequence[Encoder], most_rows: int) -> Iterator[Assembly]:
    """Consecutive parts, each halved until int32 can count its entries."""
    firsts = [0, *accumulate(slab.rows for slab in rows.slabs)]

    def between(start: int, stop: int) -> Iterator[Assembly]:
        low, high = bisect_right(firsts, start) - 1, bisect_left(firsts, stop)
        own = Rows(rows.plan, rows.slabs[low:high]).between(start - firsts[low], stop - firsts[low])
        part = whole if own.count == rows.count else Assembly(scan, own, encoders, whole)
        if part.entries <= csr.INT32_LIMIT or own.count == 1:
            yield part
        else:
            yield from between(start, (start + stop) // 2)
            yield from between((start + stop) // 2, stop)

    for start in range(0, rows.count, most_rows):
        yield from between(start, min(start + most_rows, rows.count))


def to_parts(
    folder: ShardFolder,
    name_of: Callable[[int], str],
    scan: Scan,
    rows: Rows,
    encoders: Sequence[Encoder],
    job: Job,
    progress: Progress,
) -> Result:
    """Writes those parts of the rows that the folder lacks."""
    whole = Assembly(scan, rows, encoders)
    result = Result.of(folder.location, whole, scan, rows)
    progress.begin("writing", whole.nbytes())
    most_rows = min(job.shard_rows or DEFAULT_SHARD_ROWS, csr.INT32_LIMIT)
    for number, part in enumerate(_divide(whole, scan, rows, encoders, most_rows)):
        name = name_of(number)
        result.parts.append({"file": name, "rows": part.shape[0], "entries": part.entries})
        if folder.has_part(result.parts[-1]):
            progress.advance(part.shape[0], part.nbytes())
            continue
        with AtomicFile(folder.path(name), sweep=False) as output:
            to_file(output, part, matrix_members(part.shape, {"kept": part.kept}), job, progress)
            output.commit()
    return result


def finish_folders(folders: Sequence[ShardFolder], results: Sequence[Result], model: Model) -> None:
    """Makes the written parts the folders' content. Nothing is removed until every manifest is in place."""
    outputs = list(zip(folders, results, strict=True))
    for folder, result in outputs:
        folder.check(result.parts)
        add_encoding(model, folder)
    for folder, result in outputs:
        folder.write_manifest(result.parts, model.offsets[-1], result.about())
    for folder, result in outputs:
        folder.keep_only(result.parts)
