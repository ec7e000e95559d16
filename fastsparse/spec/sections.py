"""Checked, frozen words: a whole spec, or one entry of it."""

from collections.abc import Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from ..errors import without_secrets
from .options import OPTIONS

LIST_WORDS = ("features", "extract", "time", "join")  # each holds a Section for each entry


Words = dict[str, Any]  # as TOML, JSON or a caller's keywords have them


class Section(Mapping[str, Any]):
    """The mapping holds the words that were given. An attribute also falls back to its word's default."""

    # How to read
    separator: str | None
    columns: tuple[str, ...] | None
    header: bool
    no_header: bool
    by_position: bool
    encoding: str
    quote: str | None
    escape: str
    comment: str | None
    skip_rows: int | None
    missing: tuple[str, ...]
    decimal: str
    thousands: str | None
    bad_rows: str
    blank_lines: str | None
    member: str | None
    allow_absent: bool
    reader: str
    # Options of features
    min_frequency: float | None
    max_categories: int | None
    unknown: str
    categories: tuple[str, ...] | None
    item_separator: str | None
    ngrams: int
    tf_idf: bool
    hash_width: int
    log_scale: bool
    scale: str | None
    bin_strategy: str
    bin_count: int
    bin_edges: tuple[float, ...] | None
    # Times
    time_format: str
    time_zone: str
    # Other roles, and the type
    label: str | None
    label_type: str
    positive: str | None
    weight: str | None
    group: str | None
    keep: tuple[str, ...]
    ignore: tuple[str, ...]
    dtype: str | None
    rest: str | None
    lists: tuple[str, ...]
    # Choosing rows
    where: tuple[str, ...]
    sample_negatives: float | None
    # Of a user x item matrix
    user: str | None
    item: str | None
    value: str | None
    duplicates: str | None
    min_user: int | None
    min_item: int | None
    # Lists of entries
    features: tuple["Section", ...]
    extract: tuple["Section", ...]
    time: tuple["Section", ...]
    join: tuple["Section", ...]
    # What the entries of `extract`, `time` and `join` must have
    name: str
    column: str
    pattern: str
    part: str
    file: str
    key: str | tuple[str, ...]

    _given: Words

    def __init__(self, given: Mapping[str, Any]) -> None:
        self.__dict__["_given"] = dict(given)

    def __getitem__(self, word: str) -> Any:
        return self._given[word]

    def __iter__(self) -> Iterator[str]:
        return iter(self._given)

    def __len__(self) -> int:
        return len(self._given)

    if not TYPE_CHECKING:  # so that mypy knows only the attributes above

        def __getattr__(self, word):
            if word != "_given" and word in self._given:
                return self._given[word]
            if word in OPTIONS:
                return OPTIONS[word].default
            if word in LIST_WORDS:
                return ()
            raise AttributeError(word)

    def __setattr__(self, word: str, value: object) -> None:
        raise AttributeError("a spec cannot be changed; make another with `updated`")

    def __hash__(self) -> int:
        return hash(frozenset(self._given.items()))

    def __repr__(self) -> str:
        words = ", ".join(f"{word}={value!r}" for word, value in self.to_dict().items())
        return without_secrets(f"{type(self).__name__}({words})")

    def only(self, chosen: Iterable[str]) -> Words:
        return {word: self[word] for word in chosen if word in self}

    def to_dict(self) -> Words:
        """Plain lists and dicts, as TOML or JSON would hold them."""
        return {word: plain_value(value) for word, value in self.items()}


def plain_value(value: Any) -> Any:
    if isinstance(value, tuple):
        return [plain_value(item) for item in value]
    return value.to_dict() if isinstance(value, Section) else value
