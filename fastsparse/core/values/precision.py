"""Numbers that were float32.

Typed tables and most files give such a number as 0.1. Python's own floats, and pandas when it writes a column that
Arrow holds, give it as 0.10000000149011612.
"""

from typing import NamedTuple

import numpy as np

from ...errors import Advice, CellError
from ...kernels import shapes as kernels
from ..cells import Cells, Floats, Integers, Texts, first, spell_float
from ..numbers import EXACT_POWERS, are_floats, parse_floats
from ..origins import FIRST_TYPED

_EXACT_INTEGERS = 2.0**24  # a float32 holds every whole number up to here
_SHORT_DIGITS = 9  # no float32's shortest decimal has more
_LARGEST = float(np.finfo(np.float32).max)


class Precision(NamedTuple):
    """What some numbers show of their column's type. A number is short if it is a float32's shortest decimal."""

    not_short: bool = False  # some number is not short
    not_single: bool = False  # some number is not exactly a float32
    widened: bool = False  # some number is exactly a float32, in a way that is hardly chance
    full: bool = False  # some short number needs seven digits or more
    full_whole: bool = False  # and is a whole number that no float32 equals

    @classmethod
    def of(cls, numbers: np.ndarray) -> "Precision":
        sizes = np.abs(numbers)
        largest = np.fmax.reduce(sizes, initial=1)
        scale = 10.0 ** (6 - len(str(int(min(largest, 1e6)))))
        if largest < 1e6 and not (np.abs(np.rint(sizes * scale) / scale - sizes) > 0).any():
            return cls(not_single=bool((np.abs(sizes.astype(np.float32) - sizes) > 0).any()))  # six digits are short
        telling = np.flatnonzero(((sizes != np.rint(sizes)) | (sizes > _EXACT_INTEGERS)) & (sizes <= _LARGEST))
        if not len(telling):
            return cls()
        sizes = sizes[telling]
        shortest, digits = _shortest(sizes)
        short = shortest == sizes
        single = _are_singles(sizes)
        whole = sizes == np.rint(sizes)
        full = short & (digits > 6)
        return cls(
            not_short=not short.all(),
            not_single=not single.all(),
            widened=bool(_look_widened(sizes[single & ~short]).any()),
            full=bool(full.any()),
            full_whole=bool((full & whole & ~single).any()),
        )

    def merged(self, other: "Precision") -> "Precision":
        merged = Precision(*(mine or theirs for mine, theirs in zip(self, other, strict=True)))
        return DOUBLE if merged.is_double() else merged

    def is_double(self) -> bool:
        """Whether the column was certainly not float32, so that further numbers can show nothing."""
        return self.not_short and self.not_single

    def is_single(self) -> bool:
        return not self.is_double() and (self.not_single or self.widened)

    def is_doubtful(self) -> bool:
        """Whether all numbers are exactly float32 but may be so by chance, and one is not short, as 2234567.25."""
        return self.not_short and not self.not_single and not self.widened

    def aligned(self, numbers: np.ndarray, cells: Cells) -> np.ndarray:
        """The cells' numbers, with those that may be float32 in the form that this column had them in."""
        if self.is_double():
            return numbers
        if self.is_doubtful():
            _refuse_shortened(numbers, cells)
        if self.is_single():
            sizes = np.abs(numbers)
            chosen = np.flatnonzero((sizes > 0) & (sizes <= _LARGEST))
        else:  # training had only numbers such as 2 and 0.5, which are the same in either form
            chosen = (numbers != np.rint(numbers)).nonzero()[0]
            if not len(chosen):
                return numbers
            sizes = np.abs(numbers)
            chosen = chosen[_look_widened(sizes[chosen])]
        if not len(chosen):
            return numbers
        chosen = chosen[_may_be_floats(cells, sizes)[chosen]]
        if self.widened:
            chosen = chosen[_shortest(sizes[chosen])[0] == sizes[chosen]]
            new = sizes[chosen].astype(np.float32)
        else:
            chosen = chosen[_are_singles(sizes[chosen])]
            new, digits = _shortest(sizes[chosen])
            is_meant = self._are_meant_short(sizes[chosen], digits)
            chosen = chosen[is_meant]
            new = new[is_meant]
        aligned = numbers.copy()
        aligned[chosen] = np.copysign(new, numbers[chosen])
        return aligned

    def may_respell(self, length: int) -> bool:
        """Whether `respelled` can change a text of this length."""
        return self.is_single() or self.is_doubtful() or (length > _SHORT_DIGITS + 1 and not self.is_double())

    def respelled(self, cells: Texts) -> Texts:
        """`aligned`, as text."""
        if not self.may_respell(int(cells.lengths().max(initial=0))):
            return cells
        from ..arrow import spell_floats

        numbers = parse_floats(cells)
        aligned = self.aligned(numbers, cells)
        changed = np.flatnonzero((aligned != numbers) & np.isfinite(numbers))
        return cells.replaced(changed, spell_floats(aligned[changed])) if len(changed) else cells

    def _are_meant_short(self, singles: np.ndarray, short_digits: np.ndarray) -> np.ndarray:
        """1234567.125 and 2^31 are float32, but as likely meant as they are, unless the column had such numbers."""
        is_integer = (singles == np.rint(singles)) & (singles < 2.0**53)
        is_unnatural = _have_more_digits(singles, _SHORT_DIGITS + 3)
        return (short_digits <= 6) | np.where(is_integer, self.full_whole, self.full | is_unnatural)


DOUBLE = Precision(not_short=True, not_single=True)


def _refuse_shortened(numbers: np.ndarray, cells: Cells) -> None:
    """2234567.2 is how the float32 2234567.25 is written, and as likely a number of its own."""
    sizes = np.abs(numbers)
    chosen = np.flatnonzero((sizes > 0) & (sizes <= _LARGEST) & ~_are_singles(sizes) & _may_be_floats(cells, sizes))
    chosen = chosen[_shortest(sizes[chosen])[0] == sizes[chosen]]
    singles = sizes[chosen].astype(np.float32)
    exact = singles.astype(np.float64)
    is_round = (singles.view(np.uint32) & 0xFFFF) == 0  # as 2^31 is
    is_natural = np.where(exact > _EXACT_INTEGERS, is_round, ~_have_more_digits(exact, _SHORT_DIGITS))
    if (at := first(is_natural)) is not None:
        index = int(chosen[at])
        meant = spell_float(float(np.copysign(exact[at], numbers[index])))
        cause = f"{spell_float(float(numbers[index]))} may be the float32 {meant}, as the column's numbers all could be"
        raise CellError(
            index, cause, Advice("convert it to float64 if so, or else train on rows that have such numbers")
        )


def _may_be_floats(cells: Cells, sizes: np.ndarray) -> np.ndarray:
    """All but typed integers and decimals, and text that is exactly a float32 in an integer's digits."""
    if isinstance(cells, Floats | Integers):
        return np.full(len(cells), isinstance(cells, Floats))
    texts = cells.texts()
    is_text = texts.all_origins() < FIRST_TYPED
    digits = np.floor(np.log10(np.clip(np.nan_to_num(sizes), 1, _LARGEST))) + 1
    is_integer = (sizes == np.rint(sizes)) & (texts.lengths() <= digits + 1) & _are_singles(sizes)
    return are_floats(texts) | (is_text & ~is_integer)


def _are_singles(sizes: np.ndarray) -> np.ndarray:
    return np.minimum(sizes, _LARGEST).astype(np.float32) == sizes


def _look_widened(sizes: np.ndarray) -> np.ndarray:
    """Whether each is a float32 that uses nearly all its bits, which 199/1024 and 2^31 do not."""
    found = _are_singles(sizes)
    if found.any():
        singles = sizes[found]
        last_bits = singles.astype(np.float32).view(np.uint32) & 0xFF
        found[found] = (last_bits > 0) & ((singles > _EXACT_INTEGERS) | _have_more_digits(singles, _SHORT_DIGITS))
    return found


def _have_more_digits(sizes: np.ndarray, digits: int) -> np.ndarray:
    scale = 10.0 ** (digits - 1 - np.floor(np.log10(sizes)))
    return np.rint(sizes * scale) / scale != sizes


def _shortest(sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The shortest decimal of the float32 nearest to each positive number, and its digits, counted from six."""
    shortest = np.empty(len(sizes))
    digits = np.empty(len(sizes), np.uint8)
    ordinary = np.clip(sizes, 1e-13, 1e22)
    kernels.shortest_singles(ordinary, EXACT_POWERS, shortest, digits)
    for at in np.flatnonzero(ordinary != sizes).tolist():
        text = np.format_float_scientific(np.float32(sizes[at]), trim="-")
        shortest[at] = float(text)
        digits[at] = len(text.partition("e")[0].replace(".", ""))
    return shortest, digits
