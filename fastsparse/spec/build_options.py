"""Everything about a build that is not its spec: where it goes, how it is split, and what it runs on."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Self

from ..errors import SpecError, flag
from ..files.locations import location_of
from .checks import fraction, whole
from .sections import Words

if TYPE_CHECKING:
    from distributed import Client


@dataclass
class BuildOptions:
    output: str | None = None
    compress: bool = False
    shards: bool = False
    shard_rows: int | None = None
    holdout: float | None = None
    holdout_output: str | None = None
    holdout_by: str | None = None
    holdout_time: str | None = None
    seed: int | None = None
    threads: int | None = None
    scheduler: "str | Client | None" = None  # an address, or a Dask client
    spill_dir: str | None = None
    block_size: int | None = None

    @classmethod
    def taken_from(cls, words: Words) -> Self:
        """Removes the words that are options of a build, and leaves those of a spec."""
        return cls(**{field.name: words.pop(field.name) for field in fields(cls) if field.name in words})

    def __post_init__(self) -> None:
        for name in ("output", "holdout_output", "spill_dir"):
            if getattr(self, name) is not None:
                setattr(self, name, location_of(getattr(self, name)))
        checks = {
            "shard_rows": whole(1),
            "holdout": fraction,
            "holdout_last": whole(1, 2**31 - 1),
            "seed": whole(0),
            "threads": whole(1, 1024),
            "block_size": whole(1, 1 << 30),
        }
        for name, check in checks.items():
            try:
                if getattr(self, name, None) is not None:
                    setattr(self, name, check(getattr(self, name)))
            except ValueError as error:
                raise SpecError(f"{flag(name)} must be {error}, not {getattr(self, name)!r}") from None
        self.shards = self.shards or self.shard_rows is not None or self.scheduler is not None
        self._check_split()
        self._check_running()

    def _check_needs(self, names: Sequence[str], needed: str) -> None:
        for name in names:
            if getattr(self, name) is not None and getattr(self, name) is not False and getattr(self, needed) is None:
                raise SpecError(f"{flag(name)} needs {flag(needed)}")

    def _check_split(self) -> None:
        self._check_needs(["holdout_output", "holdout_by", "holdout_time", "seed"], "holdout")
        if self.holdout and (self.output is None) != (self.holdout_output is None):
            raise SpecError("--holdout needs both --output and --holdout-output")
        if self.holdout_time and (self.holdout_by or self.seed is not None):
            raise SpecError("--holdout-time leaves nothing to chance, so it takes neither --holdout-by nor --seed")

    def _check_running(self) -> None:
        self._check_needs(["compress", "shards"], "output")
        if self.scheduler is not None and self.threads:
            raise SpecError("--threads does nothing with --scheduler: the workers' own threads do the work")
        if self.scheduler == "":
            raise SpecError("--scheduler needs an address, such as tcp://127.0.0.1:8786")
        if self.output in ("", "-") or self.holdout_output in ("", "-"):
            raise SpecError("the output must be a file: an .npz cannot be written to a pipe")

    @property
    def outputs(self) -> list[str | None]:
        return [self.output, self.holdout_output] if self.holdout else [self.output]


@dataclass
class PairOptions(BuildOptions):
    """Those of `interactions`, whose splits are of pairs."""

    holdout_last: int | None = None
    holdout_after: object = None  # a time or a number, as text or typed
    grow: bool = False

    @property
    def _splits(self) -> list[str]:
        return [flag(name) for name in ("holdout", "holdout_last", "holdout_after") if getattr(self, name) is not None]

    @property
    def splits_by_time(self) -> bool:
        return bool(self._splits) and not self.holdout

    def _check_split(self) -> None:
        if len(self._splits) > 1:
            raise SpecError(f"{' and '.join(self._splits)} are different splits, so give only one")
        if self.holdout_by:
            raise SpecError("--holdout-by does nothing in interactions, where all outputs have all users")
        if self.holdout_output and not self._splits:
            raise SpecError("--holdout-output needs --holdout-last, --holdout-after or --holdout")
        if self._splits and (self.output is None) != (self.holdout_output is None):
            raise SpecError(f"{self._splits[0]} needs both --output and --holdout-output")
        self._check_needs(["holdout_last", "holdout_after"], "holdout_time")
        self._check_needs(["seed"], "holdout")

    @property
    def outputs(self) -> list[str | None]:
        return [self.output, self.holdout_output] if self._splits else [self.output]
