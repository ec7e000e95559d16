"""What `Dataset.batches` yields."""

from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..errors import Advice, InputError, SpecError, listed, quoted
from ..spec.checks import whole, words
from ..store.format import WEIGHTS
from ..store.parts import RowRange, stacked
from ..store.texts import joined_kept
from .batches import Drawn, WorkerRows, in_batches, in_order, shuffled
from .codes import MatrixCoder
from .row_arrays import RowArrays

if TYPE_CHECKING:
    from .dataset import Dataset


def checked_number(what: str, given: int, low: int, high: int = 2**62) -> int:
    try:
        return whole(low, high)(given)
    except ValueError as error:
        raise SpecError(f"{what} must be {error}, not {given!r}") from None


class Feeder:
    """Makes batches of `(X, y)`, and after those of the weights, the groups and the kept columns that are asked for."""

    def __init__(
        self, data: "Dataset", size: int, codes: bool, weights: bool, groups: bool, kept: bool | str | Sequence[str]
    ) -> None:
        self._data = data
        self.size = checked_number("the batch size", size, 1)
        self._coder = MatrixCoder(data.encoding, data.about, data.source) if codes else None
        members = data.about.get("kept", {})
        self._kept = {name: _member_of(name, members, data.source) for name in _names_of(kept, members)}
        self._has_kept = kept is not False
        # The member for each array that follows X, or None where the data has none.
        self._members = ["y" if data.has_label else None]
        self._members += [WEIGHTS if data.has_weights else None] if weights else []
        numbers = list(filter(None, self._members)) + (self._coder.members if self._coder else [])
        self._members += [members.get(data.about.get("group", ""))] if groups else []
        texts = [member for member in members.values() if member in (*self._members, *self._kept.values())]
        self._arrays = RowArrays(numbers, texts, data.source, not self._coder or self._coder.coder.needs_data)

    def batches(self, rows: WorkerRows, random: "np.random.Generator | None") -> Iterator[tuple[Any, ...]]:
        """Shuffled, if `random` is given."""
        if random is None:
            blocks: Iterator[Drawn] = map(Drawn.whole, in_order(rows, self._arrays))
        else:  # codes come straight from the window, and scipy copies rows faster in bulk than batch by batch
            blocks = shuffled(rows, self._arrays, random, copied=self.size if self._coder else rows.count)
        return map(self._batch, in_batches(blocks, rows.batch_sizes(self.size)))

    def _batch(self, pieces: Sequence[Drawn]) -> tuple[Any, ...]:
        def array(member: str) -> np.ndarray:
            return joined_kept([piece.of(piece.block.array(member)) for piece in pieces])

        if self._coder:
            X: Any = self._coder.of_batch(pieces)
        else:
            X = stacked([RowRange(block, rows[0], rows[-1] + 1) for block, rows in pieces]).matrix()
        kept = [{name: array(member) for name, member in self._kept.items()}] if self._has_kept else []
        return X, *(member and array(member) for member in self._members), *kept


def _names_of(kept: bool | str | Sequence[str], members: Mapping[str, str]) -> Sequence[str]:
    if isinstance(kept, bool):
        return list(members) if kept else []
    try:
        return words(kept)
    except ValueError as error:
        raise SpecError(f"`kept` must be True, or {error}") from None


def _member_of(name: str, members: Mapping[str, str], source: str | None) -> str:
    if name not in members:
        advice = Advice("it has {0}; {keep} stores more", listed(list(members)) or "none")
        raise InputError(f"there is no kept column {quoted(name)}", source, advice=advice)
    return members[name]
