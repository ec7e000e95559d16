"""A folder of .npz parts with one encoding, and a manifest that makes them a whole.

Every name carries a fingerprint of the run. So a rerun knows its finished parts from stale ones, and an earlier
output stays whole until the new manifest replaces its own.
"""

import json
import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from ..errors import InputError
from ..locations import is_uri, list_folder, open_raw, reading_errors, remove
from ..scan.spill import write_at
from .atomic import AtomicFile, writing_errors
from .format import FORMAT_VERSION, check_version

MANIFEST = "manifest.json"
_OURS = re.compile(
    r"(part[-0-9]+-[0-9a-f]{16}\.npz|encoding-[0-9a-f]{16}\.fastsparse|\.done[-0-9]+-[0-9a-f]{16}\.json)"
)


def fingerprint(*facts: Any) -> str:
    import hashlib

    digest = hashlib.sha256()
    for fact in facts:
        digest.update(fact if isinstance(fact, memoryview) else repr(fact).encode())
    return digest.hexdigest()[:16]


def write_json(location: str, value: Any) -> None:
    with AtomicFile(location) as output, writing_errors(location):
        write_at(output.file, json.dumps(value, indent=1).encode(), 0)
        output.commit()


def load_json(location: str) -> Any:
    with open_raw(location) as file, reading_errors(location, "is damaged"):
        return json.load(file)


class ShardFolder:
    def __init__(self, location: str, run: str) -> None:
        self.location, self.run = location, run
        self.encoding = f"encoding-{run}.fastsparse"
        self.finished = set(list_folder(location))

    def path(self, name: str) -> str:
        return os.path.join(self.location, name)

    def finish(self, parts: Sequence[Mapping[str, Any]], width: int, about: Mapping[str, Any]) -> None:
        """Writes the manifest, then removes what other runs left."""
        shape = [sum(part["rows"] for part in parts), width]
        manifest = {"format_version": FORMAT_VERSION, "shape": shape, "encoding": self.encoding, "about": about}
        write_json(self.path(MANIFEST), manifest | {"parts": list(parts)})
        with writing_errors(self.location):
            for name in set(list_folder(self.location)) - {self.encoding, *(part["file"] for part in parts)}:
                if _OURS.fullmatch(name):
                    remove(self.path(name))


def prepare_folder(location: str) -> None:
    """Makes the folder, and proves that it can be written."""
    with writing_errors(location):
        if not is_uri(location) and not os.path.isdir(location):
            os.mkdir(location)
    with AtomicFile(os.path.join(location, MANIFEST)):
        pass


def is_folder(location: str) -> bool:
    return bool(list_folder(location)) if is_uri(location) else os.path.isdir(location)


def read_manifest(folder: str) -> dict[str, Any]:
    if MANIFEST not in list_folder(folder):
        raise InputError(f"has no {MANIFEST}, so it is not a finished build; run the build again to finish it", folder)
    location = os.path.join(folder, MANIFEST)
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
