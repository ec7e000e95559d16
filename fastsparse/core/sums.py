"""The mean and the deviation of numbers, exactly, and so the same however the rows were divided."""

import math
from collections.abc import Iterable
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from ..kernels import sums as kernels

_UNIT = 2**1075  # a float is its mantissa times 2 to its stored exponent, over this


class Sums(NamedTuple):
    """In multiples of the unit, and of its square."""

    size: int
    total: int
    squares: int

    @classmethod
    def of(cls, batches: Iterable[tuple[np.ndarray, np.ndarray | None]]) -> "Sums":
        """From finite numbers or NaN, which is left out. Each comes with its count, or None for once each."""
        table = np.zeros((kernels.EXPONENTS, kernels.FIELDS), np.int64)
        size = 0
        for numbers, counts in batches:
            present = ~np.isnan(numbers)
            size += int(present.sum() if counts is None else counts[present].sum())
            own_counts = np.empty(0, np.int64) if counts is None else counts
            kernels.add_exactly(np.ascontiguousarray(numbers).view(np.int64), own_counts, table.ravel())
        total = 0
        squares = 0
        for exponent in np.flatnonzero(table[:-1].any(axis=1)).tolist():
            total += _joined(table[exponent, : kernels.SUM_LIMBS]) << exponent
            squares += _joined(table[exponent, kernels.SUM_LIMBS :]) << 2 * exponent
        return cls(size, total, squares)

    def merged(self, other: "Sums") -> "Sums":
        return Sums(self.size + other.size, self.total + other.total, self.squares + other.squares)

    def mean(self) -> float:
        return float(Fraction(self.total, _UNIT * max(self.size, 1)))

    def deviation(self) -> float:
        """That of the numbers themselves, and not an estimate for others like them."""
        return float(Fraction(math.isqrt(self.size * self.squares - self.total**2), _UNIT * max(self.size, 1)))


def _joined(limbs: np.ndarray) -> int:
    return sum(limb << kernels.LIMB_BITS * at for at, limb in enumerate(limbs.tolist()))
