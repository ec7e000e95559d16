"""What a build finds out and what it makes."""

import threading
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np

from ..core.csr import Matrix, matrix_of
from ..model.model import Model
from ..scan.batch import Presence
from ..spec.sections import Words
from ..store.format import About
from ..store.shards import PartEntry
from . import drift

_NOTING = threading.Lock()


@dataclass
class ReadingReport:
    """What reading met, for the summary."""

    recognised: Counter[str] = field(default_factory=Counter)
    skipped: Counter[str] = field(default_factory=Counter)
    dropped: Counter[str] = field(default_factory=Counter)  # the rows that fail --where, by condition
    gap_words: Counter[str] = field(default_factory=Counter)  # by column, such as NA among numbers
    columns_found: dict[str, Presence] = field(default_factory=dict)
    unmatched_keys: dict[str, str] = field(default_factory=dict)  # for a join's key column, a value that it lacks

    def add(self, other: "ReadingReport") -> None:
        self.recognised += other.recognised
        self.skipped += other.skipped
        self.dropped += other.dropped
        self.gap_words += other.gap_words
        self.note_found(other.columns_found)
        self.unmatched_keys = other.unmatched_keys | self.unmatched_keys

    def note_found(self, found: Mapping[str, Presence]) -> None:
        """From any thread."""
        with _NOTING:
            self.columns_found |= {name: max(own, self.columns_found.get(name, own)) for name, own in found.items()}

    @classmethod
    def from_json(cls, stored: Words) -> "ReadingReport":
        """From what `vars` gave."""
        return cls(**{name: type(blank)(stored[name]) for name, blank in vars(cls()).items()})


class Census(NamedTuple):
    """What an executor has counted so far. A list is empty until its numbers are known."""

    report: ReadingReport
    scanned: int | None = None  # the rows of the input
    selected: Sequence[int] = ()  # the rows of each output
    unmatched: Sequence[int] = ()  # for each join, the training rows whose key it lacks


@dataclass
class WrittenMatrix:
    """One matrix that a build made. `unknown` has a count for each feature and `unmatched` one for each join."""

    location: str | None
    rows: int
    entries: int
    unknown: list[int]
    unmatched: list[int]
    kept: dict[str, str]  # the member for each kept column
    has_label: bool
    is_of_pairs: bool = False
    group: str | None = None
    unknown_values: list[dict[str, int]] = field(default_factory=list)  # for each feature, as `drift` lists them
    unseen_gaps: list[int] = field(default_factory=list)  # see `About`
    parts: list[PartEntry] = field(default_factory=list)  # if it is a folder
    arrays: dict[str, np.ndarray] = field(default_factory=dict)  # if it is in memory

    def about(self) -> About:
        about = About(unknown=self.unknown, unmatched=self.unmatched, kept=self.kept)
        if self.is_of_pairs:
            about["interactions"] = True
        if self.group:
            about["group"] = self.group
        if self.unseen_gaps:
            about["unseen_gaps"] = self.unseen_gaps
        if any(self.unknown):
            about["commonest_unknown"] = list(map(drift.commonest, self.unknown_values, self.unknown))
        return about

    @classmethod
    def stacked(cls, location: str | None, shares: Sequence["WrittenMatrix"]) -> "WrittenMatrix":
        """The matrix of consecutive shares of the rows."""
        return replace(
            shares[0],
            location=location,
            rows=sum(share.rows for share in shares),
            entries=sum(share.entries for share in shares),
            unknown=[sum(counts) for counts in zip(*(share.unknown for share in shares), strict=True)],
            unmatched=[sum(counts) for counts in zip(*(share.unmatched for share in shares), strict=True)],
            unknown_values=list(map(drift.added_up, zip(*(share.unknown_values for share in shares), strict=True))),
            unseen_gaps=sorted({at for share in shares for at in share.unseen_gaps}),
            parts=[part for share in shares for part in share.parts],
        )


class BuildResult(NamedTuple):
    model: Model
    matrices: list[WrittenMatrix]  # the training matrix, then any held-out ones
    report: ReadingReport
    unused: list[str]  # the input's columns that have no role
    is_like: bool
    has_default_features: bool
    has_grown: bool
    has_weight_column: bool
    unsampled: int  # the rows that --sample-negatives left out

    def first_matrix(self) -> Matrix:
        """Of a build in memory."""
        return matrix_of(self.matrices[0].arrays, (self.matrices[0].rows, self.model.width))
