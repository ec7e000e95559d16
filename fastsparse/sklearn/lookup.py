"""Finds values among one feature's categories, in a time that does not follow their number."""

from collections.abc import Hashable
from functools import cached_property
from itertools import repeat
from typing import Any

import numpy as np

from .internals import positions_among
from .missing import is_nan, na_as_nan
from .rounding import is_lossy

# Comparing this many bytes of categories with a copy on every call costs about a microsecond.
WATCHED_BYTES = 1 << 14

# For each kind of values, the kinds of categories that scikit-learn matches them with as Python would.
_HASHED = {"O": "OUSbiuf", "U": "OU", "S": "S"}


def lock_if_large(categories: np.ndarray) -> None:
    """An edit in place must either be noticed or be refused, and a large array takes too long to check."""
    if categories.nbytes > WATCHED_BYTES:
        categories.flags.writeable = False


class Lookup:
    def __init__(self, categories: np.ndarray) -> None:
        self._source = categories
        # An object array's bytes are addresses, which the copy keeps from being used again.
        self.categories = categories.copy() if categories.flags.writeable else categories
        self._bytes = categories.tobytes() if categories.flags.writeable else None

    def describes(self, categories: np.ndarray) -> bool:
        if categories is not self._source:
            return False
        return not categories.flags.writeable if self._bytes is None else categories.tobytes() == self._bytes

    def find(self, values: np.ndarray, strict: bool = False) -> np.ndarray:
        """Each value's position, or -1. `strict` says that the caller will refuse any such value."""
        given = values.dtype
        known = self.categories.dtype
        if known.kind in _HASHED.get(given.kind, ""):
            return self._find_objects(values.tolist())
        if given.kind in "iuf" and (known.kind == "O" and self._has_exact_integers or self._compares_roundly(values)):
            return self._find_objects(values.tolist())
        if (given.kind in "biuf" and known.kind in "biuf") or (given == known and given.kind in "Mm"):
            return self._find_numbers(values)
        return self._ask_scikit_learn(na_as_nan(values), strict)

    def _compares_roundly(self, values: np.ndarray) -> bool:
        """Whether numpy would compare these with the categories as floats that merge large integers."""
        kinds = {values.dtype.kind, self.categories.dtype.kind}
        return len(kinds) > 1 and kinds <= set("iuf") and bool(np.any((values >= 2**53) | (values <= -(2**53))))

    @cached_property
    def _has_exact_integers(self) -> bool:
        """Whether the categories are objects only because floats would have merged them."""
        return set(map(type, self._positions)) <= {int, float} and any(map(is_lossy, self._positions))

    @cached_property
    def _positions(self) -> dict[Hashable, int]:
        return dict(zip(self.categories.tolist(), range(len(self.categories)), strict=True))

    @cached_property
    def _nan_position(self) -> int:
        return next((position for value, position in reversed(self._positions.items()) if is_nan(value)), -1)

    def _find_objects(self, values: list[Any]) -> np.ndarray:
        found = list(map(self._positions.get, values, repeat(-1)))
        if -1 in found and self._nan_position >= 0:  # a NaN does not equal another
            nan = self._nan_position
            found = [nan if at < 0 and is_nan(value) else at for at, value in zip(found, values, strict=True)]
        return np.array(found, np.intp)

    @cached_property
    def _sorted(self) -> tuple[np.ndarray, np.ndarray]:
        order = self.categories.argsort(kind="stable")
        return self.categories[order], order

    def _find_numbers(self, values: np.ndarray) -> np.ndarray:
        ascending, order = self._sorted
        keys = values
        if values.dtype != ascending.dtype:  # else numpy would convert the categories
            with np.errstate(all="ignore"):
                keys = values.astype(ascending.dtype)
        places = ascending.searchsorted(keys)
        nearest = ascending.take(places, mode="clip")
        found = order.take(places, mode="clip")
        absent = nearest != values
        if np.count_nonzero(absent):
            if values.dtype.kind == "f":
                absent &= ~(np.isnan(values) & np.isnan(nearest))
            found[absent] = -1
        return found

    def _ask_scikit_learn(self, values: np.ndarray, strict: bool) -> np.ndarray:
        """For types that do not go together, such as numbers and text. Most such pairs are errors."""
        try:
            return positions_among(self.categories, values, "error" if strict else "ignore")
        except ValueError as error:
            if not str(error).startswith("Found unknown categories"):
                raise
            return np.full(len(values), -1)  # the caller refuses them, and asks which they are
