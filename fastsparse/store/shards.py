"""A folder of .npz parts with one encoding, and a manifest that makes them a whole.

Every name carries a fingerprint of the run. So a rerun knows its finished parts from stale ones, and an earlier
output stays whole until the new manifest replaces its own.
"""

import json
import os
import re
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, TypedDict

from ..core.json_arrays import Json
from ..core.lazy import lazy
from ..errors import Advice, InputError, OutputError, printable
from ..files.atomic import AtomicFile, sweep_partial_files, work_folder, writing_errors
from ..files.locations import absolute, inside, is_uri, list_folder, open_raw, reading_errors, remove
from ..files.positional import write_at
from ..system import system
from .format import FORMAT_VERSION, About, check_version, read_about, read_encoding

if TYPE_CHECKING:
    from .archive import Archive

MANIFEST = "manifest.json"
SHELF_PREFIX = ".shelf-"  # of what a cluster's workers hand on to each other
_OURS = re.compile(
    r"part-(?:(?P<range>\d+)-)?\d+-[0-9a-f]{16}\.npz"
    r"|\.done-(?P<noted>\d+)-[0-9a-f]{16}\.json"
    r"|encoding-[0-9a-f]{16}\.fastsparse"
    r"|\.shelf-\d+-[0-9a-f]{16}"
)


class PartEntry(TypedDict):
    file: str
    rows: int
    entries: int


Parts = Sequence[PartEntry]


class Manifest(TypedDict):
    format_version: int
    shape: list[int]
    encoding: str  # the name of its file
    about: About
    parts: Parts


def fingerprint(*facts: object) -> str:
    """A digest of buffers, and of the `repr` of anything else."""
    import hashlib

    digest = hashlib.sha256()
    for fact in facts:
        digest.update(fact if isinstance(fact, memoryview) else repr(fact).encode())
    return digest.hexdigest()[:16]


def write_json(location: str, value: Json) -> None:
    with AtomicFile(location, sweep=False) as output, writing_errors(location):
        write_at(output.file, json.dumps(value, indent=1).encode(), 0)
        output.commit()


def load_json(location: str) -> Json:
    with open_raw(location) as file, reading_errors(location, "is damaged"):
        return json.load(file)


class ShardFolder:
    """An output of the run with the fingerprint `run`. `finished` names the files that were there before."""

    def __init__(self, location: str, run: str, finished: Iterable[str]) -> None:
        self.location = location
        self.run = run
        self.finished = set(finished)
        self._has_encoding = False
        self.encoding = f"encoding-{run}.fastsparse"

    def path(self, name: str) -> str:
        return inside(self.location, name)

    def part_namer(self, range_number: int | None = None, *facts: object) -> Callable[[int], str]:
        """Names the parts of the whole input, or those of one range of it, which also depend on `facts`."""
        prefix = "part" if range_number is None else f"part-{range_number:06}"
        return f"{prefix}-{{:06}}-{fingerprint(self.run, *facts)}.npz".format

    def note(self, range_number: int, *facts: object) -> str:
        """The name of the file that says that a range is done."""
        return f".done-{range_number}-{fingerprint(self.run, *facts)}.json"

    @lazy
    def _by_range(self) -> dict[int, list[str]]:
        names = dict[int, list[str]]()
        for match in filter(None, map(_OURS.fullmatch, self.finished)):
            if number := match["range"] or match["noted"]:
                names.setdefault(int(number), []).append(match[0])
        return names

    def share_of(self, range_number: int) -> "ShardFolder":
        """The folder as one range's task needs to know it."""
        return ShardFolder(absolute(self.location), self.run, self._by_range.get(range_number, ()))

    def _verified(self, name: str) -> "Archive":
        from .archive import Archive  # only a rerun reads, so most builds start without it

        archive = Archive(self.path(name))
        archive.verify()
        return archive

    def has_part(self, part: PartEntry) -> bool:
        """Whether an earlier run left the part whole. A power cut can leave one empty under its name."""
        if part["file"] not in self.finished:
            return False
        from .parts import check_layout

        try:
            archive = self._verified(part["file"])
            kept = read_about(archive)["kept"]
            (rows, _), entries = check_layout(archive, list(kept.values()))
        except InputError:
            return False
        return (rows, entries) == (part["rows"], part["entries"])

    def has_encoding(self) -> bool:
        if not self._has_encoding and self.encoding in self.finished:
            with suppress(InputError):
                read_encoding(self._verified(self.encoding))
                self._has_encoding = True
        return self._has_encoding

    def note_encoding(self) -> None:
        """Says that this run has written it."""
        self._has_encoding = True

    def check(self, parts: Parts) -> None:
        self.finished = set(list_folder(self.location))
        if not all(part["file"] in self.finished for part in parts):
            causes = "either workers do not share this folder, or another build is using it"
            raise OutputError(f"parts that were written to {printable(self.location)} are not there: {causes}")

    def write_manifest(self, parts: Parts, width: int, about: About) -> None:
        shape = [sum(part["rows"] for part in parts), width]
        manifest = Manifest(
            format_version=FORMAT_VERSION, shape=shape, encoding=self.encoding, about=about, parts=parts
        )
        replaces = MANIFEST in self.finished and not is_uri(self.location)
        with writing_errors(self.location):
            if replaces:  # the old parts are about to go, so the new ones must outlast a power cut
                for path in [*(self.path(part["file"]) for part in parts), self.path(self.encoding), self.location]:
                    system.sync(path)
            write_json(self.path(MANIFEST), manifest)
            if replaces:
                system.sync(self.location)

    def keep_only(self, parts: Parts) -> None:
        """Removes what other runs and killed workers left, and nothing that fastsparse did not write."""
        if is_uri(self.location) and read_manifest(self.location)["encoding"] != self.encoding:
            cause = "a build on another machine wrote to it at the same time"
            raise OutputError(f"cannot write {printable(self.location)}: {cause}", Advice("run this one again"))
        others = self.finished - {self.encoding, *(part["file"] for part in parts)}
        with writing_errors(self.location):
            remove(self.location, filter(_OURS.fullmatch, others))
            sweep_partial_files(work_folder(self.path(MANIFEST)))


def prepare_folder(location: str) -> None:
    """Proves that the folder can be written without harm."""
    manifest = inside(location, MANIFEST)
    if MANIFEST in list_folder(location):
        with open_raw(manifest) as file, reading_errors(manifest):
            if not re.search(rb'"encoding": "encoding-[0-9a-f]{16}\.fastsparse"|\A\0*\Z', file.read(1 << 10)):
                cause = f"cannot write {printable(location)}: fastsparse did not write its {MANIFEST}"
                raise OutputError(cause, Advice("move that, or choose another folder"))
    with AtomicFile(manifest):
        pass


def files_of(location: str) -> list[str]:
    """A stored file, or a folder of shards with all that fastsparse wrote in it."""
    names = [name for name in list_folder(location) if name == MANIFEST or _OURS.fullmatch(name)]
    return [location, *(inside(location, name) for name in names)]


def is_folder(location: str) -> bool:
    return bool(list_folder(location)) if is_uri(location) else os.path.isdir(location)


def read_manifest(folder: str) -> Manifest:
    if MANIFEST not in list_folder(folder):
        raise InputError(
            f"has no {MANIFEST}, so it is not a finished build",
            folder,
            advice=Advice("run the build again to finish it"),
        )
    location = inside(folder, MANIFEST)
    manifest = load_json(location)
    with reading_errors(location, "is damaged"):
        check_version(manifest["format_version"], folder)
        names = [manifest["encoding"], *(part["file"] for part in manifest["parts"])]
        if (
            not all(map(_OURS.fullmatch, names))
            or sum(part["rows"] for part in manifest["parts"]) != manifest["shape"][0]
        ):
            raise ValueError("its parts are not those of one build")
    return manifest
