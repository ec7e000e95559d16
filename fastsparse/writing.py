"""Writes assembled matrices: to memory, to one file, or to parts of a folder."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, field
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

    def about(self) -> dict[str, Any]:
        return {"unknown": self.unknown, "unmatched": self.unmatched, "kept": self.kept}

    def add(self, other: "Result") -> None:
        self.rows, self.entries, self.parts = (
            self.rows + other.rows,
            self.entries + other.entries,
            self.parts + other.parts,
        )
        self.unknown = [sum(pair) for pair in zip(self.unknown, other.unknown, strict=True)]
        self.unmatched = [sum(pair) for pair in zip(self.unmatched, other.unmatched, strict=True)]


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


def save_encoding(model: Model, location: str) -> None:
    with AtomicFile(location) as output, writing_errors(location):
        sink = NpzSink(output.file, {}, encoding_members(model), Spill(None))
        sink.finish(1)
        output.commit()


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
    result, step = Result.of(folder.location, whole, scan, rows), job.shard_rows or DEFAULT_SHARD_ROWS
    progress.begin("writing", whole.nbytes())
    waiting = [(start, min(start + step, rows.count)) for start in reversed(range(0, rows.count, step))]
    while waiting:
        start, stop = waiting.pop()
        part = whole if stop - start == rows.count else Assembly(scan, rows.between(start, stop), encoders, whole)
        if part.entries > csr.INT32_LIMIT and stop - start > 1:
            waiting += [((start + stop) // 2, stop), (start, (start + stop) // 2)]
            continue
        name = name_of(len(result.parts))
        result.parts.append({"file": name, "rows": stop - start, "entries": part.entries})
        if name in folder.finished:
            progress.advance(stop - start, part.nbytes())
            continue
        with AtomicFile(folder.path(name)) as output:
            to_file(output, part, matrix_members(part.shape, {"kept": part.kept}), job, progress)
            output.commit()
    return result
