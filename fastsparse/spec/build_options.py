"""Everything about a build that is not its spec: where it goes, how it is split, and what it runs on."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Any, ClassVar, Self

from ..errors import Advice, SpecError, flag
from ..files.locations import location_of
from .checks import Given, fraction, whole
from .sections import Words

if TYPE_CHECKING:
    from distributed import Client

_MOST_HOLDOUTS = 100
_CHECKS: Mapping[str, Callable[[Given], float]] = {
    "shard_rows": whole(1),
    "holdout": fraction,
    "holdout_last": whole(1, 2**31 - 1),
    "seed": whole(0),
    "threads": whole(1, 1024),
    "block_size": whole(1, 1 << 30),
}


@dataclass
class BuildOptions:
    """The holdouts and their outputs may each be given as one value or as several."""

    _SPLITS: ClassVar[Sequence[str]] = ("holdout", "holdout_after")
    output: str | None = None
    compress: bool = False
    shards: bool = False
    shard_rows: int | None = None
    holdout: Sequence[float] = ()
    holdout_after: Sequence[object] = ()  # times or numbers, as text or typed
    holdout_output: Sequence[str] = ()
    holdout_by: str | None = None
    holdout_time: str | None = None
    seed: int | None = None
    grow: bool = False
    threads: int | None = None
    scheduler: "str | Client | None" = None  # an address, or a Dask client
    spill_dir: str | None = None
    block_size: int | None = None

    @classmethod
    def taken_from(cls, words: Words) -> Self:
        """Removes the words that are options of a build, and leaves those of a spec."""
        return cls(**{field.name: words.pop(field.name) for field in fields(cls) if field.name in words})

    def __post_init__(self) -> None:
        for name in ("output", "spill_dir"):
            if getattr(self, name) is not None:
                setattr(self, name, location_of(getattr(self, name)))
        self.holdout_output = tuple(map(location_of, _several(self.holdout_output)))
        for name in self._SPLITS:
            setattr(self, name, tuple(_checked(name, each) for each in _several(getattr(self, name))))
        for name in ("shard_rows", "seed", "threads", "block_size"):
            if getattr(self, name) is not None:
                setattr(self, name, _checked(name, getattr(self, name)))
        self.shards = self.shards or self.shard_rows is not None or self.scheduler is not None
        self._check_outputs()
        self._check_split()
        self._check_running()

    def _is_given(self, name: str) -> bool:
        return getattr(self, name) not in (None, False, ()) or type(getattr(self, name)) is int

    def _check_needs(self, names: Sequence[str], *needed: str) -> None:
        for name in filter(self._is_given, names):
            if not any(map(self._is_given, needed)):
                raise SpecError(f"{flag(name)} needs {' or '.join(map(flag, needed))}")

    def _check_outputs(self) -> None:
        splits = [flag(name) for name in self._SPLITS if getattr(self, name)]
        if len(splits) > 1:
            raise SpecError(f"{' and '.join(splits)} are different splits, so give only one")
        self._check_needs(["holdout_output"], *self._SPLITS)
        self._check_needs([name for name in self._SPLITS if name != "holdout"], "holdout_time")
        if splits and (self.output is None) != (not self.holdout_output):
            raise SpecError(f"{splits[0]} needs both --output and --holdout-output")
        if self.holdout_output and len(self.holdout_output) != self.holdout_count:
            raise SpecError(f"each {splits[0]} needs a --holdout-output of its own")
        if sum(self.holdout) >= 1:
            raise SpecError("the shares of --holdout leave nothing for training", Advice("each is of all the rows"))

    def _check_split(self) -> None:
        self._check_needs(["holdout_by"], "holdout")
        self._check_needs(["holdout_time"], *self._SPLITS)
        if self.holdout_time and self.holdout_by:
            raise SpecError("--holdout-time leaves nothing to chance, so it takes no --holdout-by")

    def _check_running(self) -> None:
        self._check_needs(["compress", "shards"], "output")
        if self.scheduler is not None and self.threads:
            raise SpecError("--threads does nothing with --scheduler: the workers' own threads do the work")
        if self.scheduler == "":
            raise SpecError("--scheduler needs an address, such as tcp://127.0.0.1:8786")
        if {"", "-"}.intersection(self.outputs):
            raise SpecError("the output must be a file: an .npz cannot be written to a pipe")

    @property
    def holdout_count(self) -> int:
        return sum(len(getattr(self, name)) for name in self._SPLITS)

    @property
    def outputs(self) -> list[str | None]:
        """None stands for memory."""
        return [self.output, *self.holdout_output] if self.holdout_output else [self.output] * (1 + self.holdout_count)


@dataclass
class PairOptions(BuildOptions):
    """Those of `interactions`, whose splits are of pairs."""

    _SPLITS = ("holdout", "holdout_last", "holdout_after")
    holdout_last: Sequence[int] = ()

    @property
    def splits_by_time(self) -> bool:
        return bool(self.holdout_last or self.holdout_after)

    def _check_split(self) -> None:
        if self.holdout_by:
            raise SpecError("--holdout-by does nothing in interactions, where all outputs have all users")
        self._check_needs(["seed"], "holdout")


def _several(given: Any) -> Sequence:
    several = () if given is None else given if isinstance(given, list | tuple) else [given]
    if len(several) > _MOST_HOLDOUTS:
        raise SpecError(f"there are more than {_MOST_HOLDOUTS} holdouts, which is the limit")
    return several


def _checked(name: str, given: Any) -> Any:
    try:
        return _CHECKS[name](given) if name in _CHECKS else given
    except ValueError as error:
        raise SpecError(f"{flag(name)} must be {error}, not {given!r}") from None
