"""The files that a folder or a pattern stands for: sorted, each once, and without what their writers left beside."""

import os
import posixpath
import re
from collections.abc import Iterator, Sequence

from ..errors import Advice, InputError, quoted
from ..files.locations import filesystem, is_uri, list_folder, reading_errors, sibling_uri
from .litter import is_data, is_writers_own, refuse_tables_with_logs

STDIN = "-"
_ARCHIVE_IN_URI = re.compile(r"(.*?\.(?:zip|tgz|tar(?:\.\w+)?))/([^?]+)(\?.*)?", re.IGNORECASE)


def with_slashes(path: str) -> str:
    """A key by which files, and so rows, come in the same order on every system."""
    return path.replace(os.sep, "/")


def fixed_part(location: str) -> str:
    """The folders of a pattern that come before its first wildcard."""
    wildcard = (
        None
        if os.path.exists(location)
        else re.search(r"[*?[]", location.partition("?")[0] if is_uri(location) else location)
    )
    return location[: with_slashes(location).rfind("/", 0, wildcard.start()) + 1] if wildcard else location


def archive_and_member(location: str) -> tuple[str, str] | None:
    """For a location that goes on within a file, as `ml.zip/ratings.csv` does."""
    if is_uri(location):
        if not (match := _ARCHIVE_IN_URI.fullmatch(location)):
            return None
        archive = match[1] + (match[3] or "")
        with reading_errors(location):
            remote, path = filesystem(archive)
            return (archive, match[2]) if remote.isfile(path) else None
    archive = location
    while not os.path.exists(archive) and os.path.dirname(archive) != archive:
        archive = os.path.dirname(archive)
    is_within = archive != location and os.path.isfile(archive)
    return (archive, with_slashes(location[len(archive) + 1 :])) if is_within else None


def files_at(location: str) -> list[str]:
    if is_uri(location):
        return _remote_files(location)
    if location == STDIN or (os.path.exists(location) and not os.path.isdir(location)):
        return [location]
    _refuse_within_table(os.path.abspath(fixed_part(location)))
    if os.path.isdir(location):
        if not (found := _files_under(location)):
            raise InputError("the folder holds no data files", location)
        return found
    import glob

    matches = sorted(glob.glob(location, recursive=True), key=with_slashes)
    for folder in {os.path.dirname(os.path.abspath(match)) for match in matches}:
        _refuse_within_table(folder)
    start = len(fixed_part(location))
    matches = [match for match in matches if not is_writers_own(with_slashes(match[start:]))]
    found = [file for match in matches for file in (_files_under(match) if os.path.isdir(match) else [match])]
    if not found:
        cause = "no file matches this pattern" if glob.has_magic(location) else "there is no such file"
        raise _within_pattern_error(location) or InputError(cause, location)
    return list(dict.fromkeys(found))


def _within_pattern_error(location: str) -> InputError | None:
    """For a location such as `day*.zip/a.csv`."""
    match = _ARCHIVE_IN_URI.fullmatch(with_slashes(location))
    if not match or not re.search(r"[*?[]", match[1]):
        return None
    advice = Advice("give {0} with {member} {1}", quoted(match[1] + (match[3] or ""), 300), quoted(match[2], 300))
    return InputError("a pattern cannot go on into the archives that it matches", location, advice=advice)


def _refuse_table(folder: str, names: Sequence[str]) -> None:
    refuse_tables_with_logs(names, folder)
    if "metadata" in names:
        refuse_tables_with_logs(
            (f"metadata/{name}" for name in list_folder(posixpath.join(folder, "metadata"))), folder
        )


def _refuse_within_table(folder: str) -> None:
    """The log may lie above: of a partition, of Iceberg's `data`, or of the log's own folder as a shell names it."""
    while re.fullmatch(r".*=.*|data|_delta_log", posixpath.basename(with_slashes(folder).rstrip("/"))):
        _refuse_table_at(folder)
        folder = posixpath.dirname(with_slashes(folder).rstrip("/"))
    _refuse_table_at(folder)


def _refuse_table_at(folder: str) -> None:
    is_folder = filesystem(folder)[0].isdir if is_uri(folder) else os.path.isdir
    path = filesystem(folder)[1] if is_uri(folder) else folder
    _refuse_table(folder, [name for name in ("_delta_log", ".hoodie", "metadata") if is_folder(f"{path}/{name}")])


def _files_under(top: str) -> list[str]:
    """Follows links, but enters no folder twice. A link waits, since its target's own path may name a partition."""
    seen = set()
    links = [top]

    def walk(folder: str) -> Iterator[str]:
        if (real := os.path.realpath(folder)) in seen:
            return
        seen.add(real)
        with reading_errors(folder), os.scandir(folder) as listing:
            entries = sorted(listing, key=lambda entry: entry.name)
        _refuse_table(folder, [entry.name for entry in entries])
        for entry in entries:
            if not entry.is_dir():
                yield from [entry.path] if is_data(entry.name) else []
            elif is_data(f"{entry.name}/"):
                links.extend([entry.path] * entry.is_symlink())
                yield from () if entry.is_symlink() else walk(entry.path)

    return sorted((file for link in links for file in walk(link)), key=with_slashes)


def _remote_files(uri: str) -> list[str]:
    with reading_errors(uri):
        remote, path = filesystem(uri)
        if remote.isdir(path):
            base = path.rstrip("/") + "/"
            found = remote.find(path)
            refuse_tables_with_logs(found, uri)
            found = [each for each in found if is_data(each.removeprefix(base))]
        elif remote.isfile(path):
            return [uri]
        else:
            base = path[: path.rfind("/", 0, len(re.split(r"[*?[]", path)[0])) + 1]
            matches = [each for each in remote.glob(path) if not is_writers_own(each.removeprefix(base))]
            folders = [each for each in matches if "." not in posixpath.basename(each) and remote.isdir(each)]
            below = [file for each in folders for file in remote.find(each) if is_data(file.removeprefix(each))]
            found = list({*matches, *below} - set(folders))
        if found and "?" not in uri:
            _refuse_within_table(sibling_uri(uri, path, base))
    if not found:
        raise _within_pattern_error(uri) or InputError("there is no such file", uri)
    return [sibling_uri(uri, path, each) for each in sorted(found)]


def links_among(files: Sequence[str]) -> set[str]:
    """The paths that lead to a file which another of them names too, such as `latest.csv`."""
    by_node: dict[tuple[int, int], list[str]] = {}
    for file in dict.fromkeys(files) if len(files) > 1 else ():
        if file != STDIN and not is_uri(file) and os.path.isfile(file):
            about = os.stat(file)
            by_node.setdefault((about.st_dev, about.st_ino), []).append(file)
    links = set()
    for paths in (paths for paths in by_node.values() if len(paths) > 1):
        targets = set()
        for path in sorted(paths, key=lambda path: os.path.realpath(path) != os.path.abspath(path)):
            if os.path.realpath(path) in targets:
                links.add(path)
            targets.add(os.path.realpath(path))
    return links
