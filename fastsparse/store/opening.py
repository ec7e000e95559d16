"""Opens a file or a folder of shards as parts, reading headers only."""

import functools
import os
from typing import NamedTuple
from weakref import WeakSet, ref

from ..errors import InputError
from ..files.locations import inside, is_uri, reading_errors
from .archive import Archive
from .format import WEIGHTS, About, check_about, check_archive_version, read_about
from .parts import StoredPart, check_layout
from .shards import MANIFEST, is_folder, read_manifest

_OPEN_SHARDS = 128  # of all folders together: there may be thousands, and on macOS a process may open 256 files
_shard_caches: "WeakSet[functools._lru_cache_wrapper[Archive]]" = WeakSet()  # one for each loaded folder


class StoredMatrix(NamedTuple):
    parts: list[StoredPart]
    about: About
    encoding: Archive | None  # the file that holds it
    files: list[str]


def open_stored(location: str, mapped: bool) -> StoredMatrix:
    return _open_folder(location, mapped) if is_folder(location) else _open_file(location, mapped)


def _open_file(location: str, mapped: bool) -> StoredMatrix:
    archive = Archive(location)
    check_archive_version(archive)
    is_ours = "format_version" in archive
    about = read_about(archive) if is_ours and "about" in archive else About()
    shape, entries = check_layout(archive, list(about.get("kept", {}).values()))
    part = StoredPart(lambda: archive, shape, entries if is_ours else None, mapped)
    return StoredMatrix([part], about, archive if is_ours and "spec" in archive else None, [location])


def _open_folder(folder: str, mapped: bool) -> StoredMatrix:
    manifest = read_manifest(folder)
    folder = folder if is_uri(folder) else os.path.abspath(folder)  # parts are opened later, perhaps after a chdir
    files = [inside(folder, name) for name in (MANIFEST, manifest["encoding"])]
    with reading_errors(files[0], "is damaged"):
        about = check_about(manifest["about"])
        width = manifest["shape"][1]
        sizes = [((part["rows"], width), part["entries"]) for part in manifest["parts"]]
        if not sizes or not all(type(n) is int and n >= 0 for shape, entries in sizes for n in (*shape, entries)):
            raise ValueError("its sizes are not counts")
    files += [inside(folder, part["file"]) for part in manifest["parts"]]
    encoding = Archive(files[1])
    kept = list(about["kept"].values())
    present = dict[str, bool]()

    @functools.lru_cache(_OPEN_SHARDS)
    def shard(number: int) -> Archive:
        _close_other_folders_if_full(own())
        archive = Archive(files[2 + number])
        check_archive_version(archive)
        if check_layout(archive, kept) != sizes[number]:
            raise InputError("does not have the size that the manifest gives", archive.location)
        for member, what in [("y", "a label"), (WEIGHTS, "weights")]:
            if present.setdefault(member, member in archive) != (member in archive):
                raise InputError(f"differs from the other parts in having {what}", archive.location)
        return archive

    own = ref(shard)  # a strong one would keep the files open until the collector runs
    _shard_caches.add(shard)
    parts = [StoredPart(functools.partial(shard, at), *size, mapped) for at, size in enumerate(sizes)]
    return StoredMatrix(parts, about, encoding, files)


def _close_other_folders_if_full(own: object) -> None:
    caches = list(_shard_caches)
    if sum(cache.cache_info().currsize for cache in caches) >= _OPEN_SHARDS:
        for cache in caches:
            if cache is not own:
                cache.cache_clear()
