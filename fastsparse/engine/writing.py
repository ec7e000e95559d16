"""Writes assembled matrices: to memory, to one file, or to parts of a folder."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing

from ..core import csr
from ..core.parallel import parallel_map
from ..files.atomic import AtomicFile, work_folder, writing_errors
from ..scan.spill import Spill
from ..spec.build_options import BuildOptions
from ..store.format import About, matrix_members
from ..store.npz_sink import NpzSink, WholeMembers
from ..store.shards import PartEntry, ShardFolder
from .assembler import Assembly
from .model_files import add_encoding
from .progress import Progress
from .results import WrittenMatrix

DEFAULT_SHARD_ROWS = 10_000_000
_MOST_OPEN_PARTS = 4  # a compressed one holds memory, and one for an object store takes local disk


class Writer:
    def __init__(self, options: BuildOptions, threads: int, progress: Progress) -> None:
        self._options = options
        self._threads = threads
        self._progress = progress

    def to_memory(self, assembly: Assembly) -> WrittenMatrix:
        matrix = self._begin(assembly, None)
        sink = csr.MemorySink(assembly.sizes)
        assembly.write(sink, self._progress)
        matrix.arrays = sink.arrays
        return matrix

    def to_file(self, assembly: Assembly, output: AtomicFile, encoding: WholeMembers) -> WrittenMatrix:
        """It leaves the file to be committed."""
        matrix = self._begin(assembly, output.location)
        self._write_npz(assembly, output, {**matrix_members(assembly.shape, matrix.about()), **encoding})
        return matrix

    def to_parts(self, assembly: Assembly, folder: ShardFolder, name_of: Callable[[int], str]) -> WrittenMatrix:
        """Writes those parts that the folder lacks."""
        matrix = self._begin(assembly, folder.location)
        rows = assembly.shape[0]
        most_rows = min(self._options.shard_rows or DEFAULT_SHARD_ROWS, csr.INT32_LIMIT)
        starts = range(0, rows, most_rows)
        parts = [part for start in starts for part in _halved(assembly, start, min(start + most_rows, rows))]
        for number, part in enumerate(parts):
            matrix.parts.append(PartEntry(file=name_of(number), rows=part.shape[0], entries=part.entries))
        # Several at a time, since a file system may let only one thread write to a file.
        pairs = list(zip(parts, matrix.parts, strict=True))
        parallel_map(
            lambda pair: self._write_part(pair[0], folder, pair[1]), pairs, min(self._threads, _MOST_OPEN_PARTS)
        )
        return matrix

    def _begin(self, assembly: Assembly, location: str | None) -> WrittenMatrix:
        self._progress.begin("writing", assembly.nbytes)
        return assembly.described(location)

    def _write_part(self, part: Assembly, folder: ShardFolder, entry: PartEntry) -> None:
        if folder.has_part(entry):
            self._progress.advance(part.shape[0], part.nbytes)
            return
        with AtomicFile(folder.path(entry["file"]), sweep=False) as output:
            self._write_npz(part, output, matrix_members(part.shape, About(kept=part.kept)))
            output.commit()

    def _write_npz(self, assembly: Assembly, output: AtomicFile, members: WholeMembers) -> None:
        spill_folder = self._options.spill_dir or work_folder(output.location)
        with writing_errors(output.location), closing(Spill(spill_folder)) as spill:
            sink = NpzSink(output.file, assembly.sizes, members, spill if self._options.compress else None)
            assembly.write(sink, self._progress)
            sink.finish(self._threads)


def _halved(whole: Assembly, start: int, stop: int) -> Iterator[Assembly]:
    """These rows, in halves of halves until int32 can count the entries of each."""
    part = whole.between(start, stop)
    if part.entries <= csr.INT32_LIMIT or stop - start == 1:
        yield part
    else:
        yield from _halved(whole, start, (start + stop) // 2)
        yield from _halved(whole, (start + stop) // 2, stop)


def finish_folders(
    folders: Sequence[ShardFolder], matrices: Sequence[WrittenMatrix], width: int, encoding: Callable[[], WholeMembers]
) -> None:
    """Makes the written parts the folders' content. Nothing is removed until every manifest is in place."""
    outputs = list(zip(folders, matrices, strict=True))
    for folder, matrix in outputs:
        folder.check(matrix.parts)
        add_encoding(encoding, folder)
    for folder, matrix in outputs:
        folder.write_manifest(matrix.parts, width, matrix.about())
    for folder, matrix in outputs:
        folder.keep_only(matrix.parts)
