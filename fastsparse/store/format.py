"""The members that fastsparse adds to scipy's .npz layout. docs/file-format.md describes them."""

import json
import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict

import numpy as np

from ..core.cells import fit_one_width
from ..core.json_arrays import Json, json_array
from ..errors import Advice, InputError
from ..spec.sections import Words
from .npz_sink import WholeMembers

if TYPE_CHECKING:
    from .archive import Archive

_BYTES_WORTH_NO_COPY = 1 << 22
FORMAT_VERSION = 2
PAIRS_JSON = "interactions/json"  # the array that only the vocabulary of a user x item matrix has
BYTES = ".bytes"
OFFSETS = ".offsets"  # after the name of a kept column whose text is stored end to end
WEIGHTS = "weights"
GAPS = "gaps_"
_VOCABULARY_TYPES = ("|b1", "|u1", "<u2", "<u4", "<u8", "<i4", "<i8", "<f4", "<f8")


def kept_members(names: list[str]) -> dict[str, str]:
    """The member that holds each kept column."""
    return {
        name: f"keep_{name}" if re.fullmatch(r"[^\W\d][\w-]{0,99}", name) else f"keep_{at}"
        for at, name in enumerate(names)
    }


def gap_member(feature: int) -> str:
    """Marks the rows in which a numeric feature has a gap and no column for it. A part without any lacks it."""
    return f"{GAPS}{feature}"


class About(TypedDict, total=False):
    """What a file says about its matrix. Another program's file says nothing, and a shard only `kept`."""

    # A count is None in a slice of a matrix, which cannot tell.
    unknown: Sequence[int | None]  # for each feature, the values that training did not see
    unmatched: Sequence[int | None]  # for each join, the rows whose key it lacks
    kept: dict[str, str]  # the member for each kept column
    commonest_unknown: Sequence[Sequence[Sequence[Any]]]  # for each feature, some values with their counts
    unseen_gaps: Sequence[int]  # the features that have a `gap_member`
    group: str  # the kept column that has each row's group
    interactions: bool  # whether it is a user x item matrix


class StoredEncoding(NamedTuple):
    """An encoding as a file holds it. `model.stored` gives its words and arrays their meaning."""

    words: Words
    state: dict[str, np.ndarray]
    version: int = FORMAT_VERSION


def matrix_members(shape: tuple[int, int], about: About) -> dict[str, np.ndarray]:
    return {
        "format": np.array(b"csr"),
        "shape": np.array(shape, np.int64),
        "format_version": np.array(FORMAT_VERSION, np.int64),
        "about": json_array(about),
    }


def encoding_members(encoding: StoredEncoding, classes: np.ndarray | None) -> WholeMembers:
    """The arrays of all features share one member, since a zip of thousands is slow to open."""
    index = {}
    blobs = [np.empty(0, np.uint8)]
    size = 0
    for name, array in encoding.state.items():
        index[name] = [array.dtype.str, size, len(array)]
        blobs += [np.ascontiguousarray(array).view(np.uint8), np.zeros(-array.nbytes % 8, np.uint8)]
        size += array.nbytes + len(blobs[-1])
    members: dict[str, np.ndarray | list[np.ndarray]] = {
        "format_version": np.array(FORMAT_VERSION, np.int64),
        "spec": json_array(encoding.words),
        "vocabulary_index": json_array(index),
        "vocabulary": blobs if size > _BYTES_WORTH_NO_COPY else np.concatenate(blobs),
    }
    if classes is not None and (classes.dtype != object or _fit_array(classes)):
        members["classes"] = classes.astype(str) if classes.dtype == object else classes
    return members


def _fit_array(texts: np.ndarray) -> bool:
    lengths = list(map(len, texts))
    return len(texts) * max(lengths) < 1 << 24 and fit_one_width(max(lengths), sum(lengths), len(texts))


def check_version(version: int, source: str) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"has format version {version}, and this fastsparse reads up to {FORMAT_VERSION}",
            source,
            advice=Advice("upgrade it"),
        )


def check_archive_version(archive: "Archive") -> None:
    """Comes before any other look at a file, since a later version may have changed anything."""
    if "format_version" in archive:
        with archive.errors():
            check_version(archive.read("format_version").item(), archive.location)


def check_about(about: Json) -> About:
    counts = [about.get(word, []) for word in ("unknown", "unmatched")]
    sound = all(type(each) is list and set(map(type, each)) <= {int, type(None)} for each in counts)
    sound &= all(type(at) is int for at in about.get("unseen_gaps", []))
    sound &= "group" not in about or about["group"] in about["kept"]
    named = (pair for pairs in about.get("commonest_unknown", []) for pair in pairs)
    sound &= all(list(map(type, pair)) == [str, int] for pair in named)
    if not sound or not all(type(member) is str for member in about["kept"].values()):
        raise ValueError("what it says about the matrix is not sound")
    return about


def read_about(archive: "Archive") -> About:
    with archive.errors():
        return check_about(json.loads(archive.read("about").tobytes()))


def _stored_array(blob: np.ndarray, dtype: str, offset: int, count: int) -> np.ndarray:
    if dtype not in _VOCABULARY_TYPES or count < 0 or offset % 8:
        raise ValueError("its vocabulary index is not sound")
    return np.frombuffer(blob, np.dtype(dtype), count, offset)


def read_encoding(archive: "Archive") -> StoredEncoding:
    if "format_version" not in archive:
        raise InputError("holds no encoding: fastsparse did not write it", archive.location)
    check_archive_version(archive)
    if "spec" not in archive:
        raise InputError("is one part of a folder of shards", archive.location, advice=Advice("give the folder"))
    with archive.errors():
        words = json.loads(archive.read("spec").tobytes())
        index = json.loads(archive.read("vocabulary_index").tobytes())
        blob = archive.read("vocabulary")
        state = {name: _stored_array(blob, *place) for name, place in index.items()}
        return StoredEncoding(words, state, archive.read("format_version").item())
