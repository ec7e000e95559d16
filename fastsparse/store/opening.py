"""Opens a file or a folder of shards as parts, reading headers only."""

import functools
import os
from collections.abc import Callable
from typing import Any, NamedTuple

from ..errors import InputError
from ..locations import is_uri, reading_errors
from ..model import Model
from .archive import Archive
from .format import check_about, check_archive_version, read_json, read_model
from .parts import StoredPart, check_layout
from .shards import MANIFEST, is_folder, read_manifest

_OPEN_SHARDS = 128  # there may be thousands, and a process may open few files


class Stored(NamedTuple):
    parts: list[StoredPart]
    about: dict[str, Any]
    model: Callable[[], Model | None]
    files: list[str]


def open_stored(location: str, mapped: bool) -> Stored:
    return _open_folder(location, mapped) if is_folder(location) else _open_file(location, mapped)


def _open_file(location: str, mapped: bool) -> Stored:
    archive = Archive(location)
    check_archive_version(archive)
    with archive.errors():
        about = check_about(read_json(archive, "about")) if "about" in archive and "format_version" in archive else {}
    shape, entries = check_layout(archive, list(about.get("kept", {}).values()))

    def model() -> Model | None:
        whole = "spec" in archive and "format_version" in archive
        return _model_for(archive, shape[1], about) if whole else None

    part = StoredPart(lambda: archive, shape, entries if "format_version" in archive else None, mapped)
    return Stored([part], about, model, [location])


def _open_folder(folder: str, mapped: bool) -> Stored:
    manifest = read_manifest(folder)
    folder = folder if is_uri(folder) else os.path.abspath(folder)  # parts are opened later, perhaps after a chdir
    files = [os.path.join(folder, name) for name in (MANIFEST, manifest["encoding"])]
    with reading_errors(files[0], "is damaged"):
        about, width = check_about(manifest["about"]), manifest["shape"][1]
        sizes = [((part["rows"], width), part["entries"]) for part in manifest["parts"]]
        if not sizes or not all(type(n) is int and n >= 0 for shape, entries in sizes for n in (*shape, entries)):
            raise ValueError("its sizes are not counts")
    files += [os.path.join(folder, part["file"]) for part in manifest["parts"]]
    encoding, kept, labelled = Archive(files[1]), list(about["kept"].values()), dict[str, bool]()

    @functools.lru_cache(_OPEN_SHARDS)
    def shard(number: int) -> Archive:
        archive = Archive(files[2 + number])
        check_archive_version(archive)
        if check_layout(archive, kept) != sizes[number]:
            raise InputError("does not have the size that the manifest gives", archive.location)
        if labelled.setdefault("y", "y" in archive) != ("y" in archive):
            raise InputError("differs from the other parts in having a label", archive.location)
        return archive

    parts = [StoredPart(functools.partial(shard, at), *size, mapped) for at, size in enumerate(sizes)]
    return Stored(parts, about, lambda: _model_for(encoding, width, about), files)


def _model_for(archive: Archive, width: int, about: dict[str, Any]) -> Model:
    model = read_model(archive)
    counts = len(about.get("unknown", ())), len(about.get("unmatched", ()))
    if model.offsets[-1] != width or counts != (len(model.features), len(model.spec.join)):
        raise InputError("is damaged: its encoding does not fit the matrix", archive.location)
    return model
