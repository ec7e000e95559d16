"""The members that fastsparse adds to scipy's .npz layout. docs/file-format.md describes them."""

import json
import re
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ..core.cells import fit_one_width
from ..errors import InputError, SpecError
from ..features.base import store_json
from ..model import Model
from .versions import FORMAT_VERSION, upgraded

if TYPE_CHECKING:
    from .archive import Archive

# A growing vocabulary will number its columns through this member. To ignore it would misplace them.
COLUMN_MAP = "column_map"
_VOCABULARY_TYPES = ("|b1", "|u1", "<u2", "<u4", "<u8", "<i4", "<i8", "<f8")


def kept_members(names: list[str]) -> dict[str, str]:
    """The member that holds each kept column."""
    return {
        name: f"keep_{name}" if re.fullmatch(r"[^\W\d][\w-]{0,99}", name) else f"keep_{at}"
        for at, name in enumerate(names)
    }


def matrix_members(shape: tuple[int, int], about: Mapping[str, Any]) -> dict[str, np.ndarray]:
    return {
        "format": np.array(b"csr"),
        "shape": np.array(shape, np.int64),
        "format_version": np.array(FORMAT_VERSION, np.int64),
        "about": store_json(about),
    }


def encoding_members(model: Model) -> dict[str, np.ndarray]:
    """The arrays of all features share one member, since a zip of thousands is slow to open."""
    index, blobs, size = {}, [np.empty(0, np.uint8)], 0
    for name, array in model.state().items():
        index[name] = [array.dtype.str, size, len(array)]
        blobs += [np.ascontiguousarray(array).view(np.uint8), np.zeros(-array.nbytes % 8, np.uint8)]
        size += array.nbytes + len(blobs[-1])
    members = {
        "format_version": np.array(FORMAT_VERSION, np.int64),
        "spec": store_json(model.stored_spec()),
        "vocabulary_index": store_json(index),
        "vocabulary": np.concatenate(blobs),
    }
    classes = model.label.classes() if model.label else None
    if classes is not None and (classes.dtype != object or _fit_array(classes)):
        members["classes"] = classes.astype(str) if classes.dtype == object else classes
    return members


def _fit_array(texts: np.ndarray) -> bool:
    lengths = list(map(len, texts))
    return len(texts) * max(lengths) < 1 << 24 and fit_one_width(max(lengths), sum(lengths), len(texts))


def check_version(version: Any, source: str) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"has format version {version}, and this fastsparse reads up to {FORMAT_VERSION}; upgrade it", source
        )


def check_archive_version(archive: "Archive") -> None:
    """Comes before any other look at a file, since a later version may have changed anything."""
    if "format_version" in archive:
        with archive.errors():
            check_version(archive.read("format_version").item(), archive.location)


def check_about(about: Any) -> dict[str, Any]:
    counts = [about.get(word, []) for word in ("unknown", "unmatched")]
    sound = all(type(each) is list and all(type(count) is int for count in each) for each in counts)
    if not sound or not all(type(member) is str for member in about["kept"].values()):
        raise ValueError("what it says about the matrix is not sound")
    return about


def read_json(archive: "Archive", name: str) -> Any:
    with archive.errors():
        return json.loads(archive.read(name).tobytes())


def _stored_array(blob: np.ndarray, dtype: str, offset: int, count: int) -> np.ndarray:
    if dtype not in _VOCABULARY_TYPES or count < 0 or offset % 8:
        raise ValueError("its vocabulary index is not sound")
    return np.frombuffer(blob, np.dtype(dtype), count, offset)


def read_model(archive: "Archive") -> Model:
    if "format_version" not in archive:
        raise InputError("holds no encoding: fastsparse did not write it", archive.location)
    check_archive_version(archive)
    if "spec" not in archive:
        raise InputError("is one part of a folder of shards; give the folder", archive.location)
    if COLUMN_MAP in archive:
        raise InputError("has a vocabulary that grew, which this fastsparse cannot read; upgrade it", archive.location)
    with archive.errors():
        spec, index, blob = (
            read_json(archive, "spec"),
            read_json(archive, "vocabulary_index"),
            archive.read("vocabulary"),
        )
        try:
            state = {name: _stored_array(blob, *place) for name, place in index.items()}
            return Model.restored(*upgraded(spec, state, archive.read("format_version").item()))
        except (SpecError, KeyError, TypeError) as error:
            raise ValueError(f"its encoding is not sound ({error})") from None
