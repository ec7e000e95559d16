"""A user x item matrix with its ids and their features."""

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import overload

import numpy as np

from ..core.cells import Cells, first
from ..core.cleaning import clean
from ..core.csr import Matrix, matrix_of
from ..core.lazy import lazy
from ..core.values.scalars import spell_all
from ..encoding import Encoding
from ..engine.pairs.catalogue import SIDES, Catalogue
from ..errors import Advice, CellError, InputError, quoted
from ..store.format import About, encoding_members
from ..store.npz_sink import WholeMembers
from ..store.parts import CSR, Part
from .dataset import Dataset, Origin

_USERS, _ITEMS = range(2)
Id = str | int | np.integer


class Interactions(Dataset):
    """What `interactions` returns. Row i of `X` is `user_ids[i]`, and column j is `item_ids[j]`."""

    def __init__(
        self,
        parts: Sequence[Part],
        about: About,
        catalogue: Callable[[], Catalogue],
        files: Sequence[str] = (),
        origin: Origin | None = None,
        summarise: Callable[[], str] = str,
    ) -> None:
        super().__init__(parts, about, lambda: None, files, origin, summarise)
        self._catalogue = catalogue

    def __repr__(self) -> str:
        return f"<fastsparse.Interactions: {self.shape[0]:,} users x {self.shape[1]:,} items>"

    def _pickled_whole(self) -> tuple:
        arrays = {name: getattr(self.X, name) for name in CSR}
        return _rebuilt, (arrays, self.shape, dict(self.about), self.catalogue, self.files, self.summary)

    def _encoding_members(self) -> WholeMembers:
        return encoding_members(self.catalogue.stored(), None)

    @lazy
    def catalogue(self) -> Catalogue:
        catalogue = self._catalogue()
        if tuple(len(side.ids) for side in catalogue.sides) != self.shape:
            raise InputError("is damaged: its ids do not fit the matrix", self.source)
        return catalogue

    @lazy
    def user_ids(self) -> np.ndarray:
        """Python strings, spelled as the input had them."""
        return np.array(self.catalogue.sides[_USERS].ids.tolist(), object)

    @lazy
    def item_ids(self) -> np.ndarray:
        return np.array(self.catalogue.sides[_ITEMS].ids.tolist(), object)

    @lazy
    def user_features(self) -> "Matrix | None":
        """CSR, with row i for `user_ids[i]`. None if no feature is the users'."""
        return self._features(_USERS)

    @lazy
    def item_features(self) -> "Matrix | None":
        return self._features(_ITEMS)

    @lazy
    def user_feature_names(self) -> list[str] | None:
        return self._names(_USERS)

    @lazy
    def item_feature_names(self) -> list[str] | None:
        return self._names(_ITEMS)

    def _features(self, side: int) -> "Matrix | None":
        if not (arrays := self.catalogue.sides[side].features):
            return None
        shape = self.shape[side], self.catalogue.model_of(side).width
        try:
            matrix = matrix_of({name: np.array(arrays[name]) for name in CSR}, shape)
            matrix.check_format(full_check=True)
        except (KeyError, ValueError):
            raise InputError(f"is damaged: its {SIDES[side]} features do not fit the ids", self.source) from None
        return matrix

    def _names(self, side: int) -> list[str] | None:
        return Encoding(self.catalogue.model_of(side)).feature_names if self.catalogue.sides[side].features else None

    @overload
    def user_index(self, ids: Id, default: int | None = None) -> int: ...  # type: ignore[overload-overlap]
    @overload
    def user_index(self, ids: Iterable[Id], default: int | None = None) -> np.ndarray: ...
    def user_index(self, ids: Id | Iterable[Id], default: int | None = None) -> int | np.ndarray:
        """The row of an id, or an array of those of several. An unknown one is an error, unless it has a `default`."""
        return self._positions(_USERS, ids, default)

    @overload
    def item_index(self, ids: Id, default: int | None = None) -> int: ...  # type: ignore[overload-overlap]
    @overload
    def item_index(self, ids: Iterable[Id], default: int | None = None) -> np.ndarray: ...
    def item_index(self, ids: Id | Iterable[Id], default: int | None = None) -> int | np.ndarray:
        """Likewise, the columns."""
        return self._positions(_ITEMS, ids, default)

    def _positions(self, side: int, ids: Id | Iterable[Id], default: int | None) -> int | np.ndarray:
        is_one = isinstance(ids, str | bytes) or not np.iterable(ids)
        try:
            cells = clean(spell_all([ids[()] if isinstance(ids, np.ndarray) else ids]) if is_one else _cells_of(ids))
            found = self.catalogue.sides[side].finder.find(cells)
        except CellError as error:
            raise InputError(error.cause, advice=error.advice) from None
        if (at := first(found < 0)) is not None:
            if default is None:
                advice = Advice("pass default=-1 to mark those that are unknown")
                raise InputError(f"there is no {SIDES[side]} {quoted(cells[at])}", advice=advice)
            found = np.where(found < 0, np.int64(operator.index(default)), found)
        return int(found[0]) if is_one else found


def _cells_of(ids: object) -> Cells:
    from ..read.typed.values import cells_of_values

    return cells_of_values(ids if hasattr(ids, "__len__") else list(ids))  # type: ignore[call-overload]


def _rebuilt(
    arrays: Mapping[str, np.ndarray],
    shape: tuple[int, int],
    about: About,
    catalogue: Catalogue,
    files: Sequence[str],
    summary: str,
) -> Interactions:
    return Interactions([Part(arrays, shape)], about, lambda: catalogue, files, None, partial(str, summary))
