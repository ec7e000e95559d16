"""Finds cells among known values."""

import re
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ...errors import Advice, CellError, listed, quoted
from .. import origins
from ..cells import Integers, Texts, first
from ..dictionary import Dictionary
from ..lazy import lazy
from ..numbers import are_floats, parse_floats
from ..origins import Cell
from ..parallel import parallel_map, pool_size
from .keys import exact_key, loose_key
from .precision import Precision
from .shapes import Shapes, masked
from .styles import NumberStyle
from .written import CONSTANTS, GAP, Number, Time, padding_of, read_value

ABSENT = -1
_SEVERAL = -2
_SMALL = 1 << 20  # up to this many values, single cells are looked up in Python's own dict
_LARGE = 1 << 16
_SAMPLED = 1 << 10
_EXACT_FLOATS = 2.0**53

# How much a cell insists on its spelling. Two spellings of a value match if theirs add up to no more than _PADDED.
_TYPED, _PLAIN, _PADDED, _WORD = range(4)


class Scanned(NamedTuple):
    """The distinct cells that a scan met, as they were before cleaning."""

    cells: Texts  # in the order of their codes
    find: Callable[[Texts], np.ndarray]  # gives the codes of some texts, or -1


class Index:
    """Finds clean cells among distinct values: by their text, or else by the one value that means the same.

    With `exact_text`, only typed cells are found by their meaning.
    With `is_sample`, the values do not show how many decimal places their column has.
    `earlier_sizes` are those that it had before each time that it grew.
    """

    def __init__(
        self, values: Texts, exact_text: bool = False, is_sample: bool = False, earlier_sizes: Sequence[int] = ()
    ) -> None:
        self.earlier_sizes = earlier_sizes
        self.last_learnt = values  # the very object, so that the scan which made it need not search for them
        self._is_sample = is_sample
        self.values = values
        self._exact_text = exact_text
        self._found_singly: dict[Cell, int] = {}

    def __len__(self) -> int:
        return len(self.values)

    def __reduce__(self) -> tuple:
        return Index, (self.values, self._exact_text, self._is_sample, self.earlier_sizes)

    def grown(self, new: Texts) -> "Index":
        """With values that it lacks after its own."""
        if not len(new):
            return self
        grown = Index(
            Texts.joined([self.values, new]), self._exact_text, earlier_sizes=(*self.earlier_sizes, len(self))
        )
        grown.last_learnt = new
        return grown

    @lazy
    def _by_text(self) -> Dictionary:
        by_text = Dictionary()
        by_text.add(self.values.without_origins())
        return by_text

    @lazy
    def _by_value(self) -> "_ValueIndex":
        return _ValueIndex(self.values, self._is_sample)

    @lazy
    def _searches_by_value(self) -> list["_ValueIndex"]:
        """New values must not undo a match, as a word would that of `1.0` with `1`. So earlier ones come first."""
        plain = [size for size in self.earlier_sizes if 0 < size <= self._by_value.first_word]
        earlier = (_ValueIndex(self.values.take(slice(size)), False) for size in sorted({*plain[:1], *plain[-1:]}))
        return [*earlier, self._by_value]

    @lazy
    def _positions(self) -> dict[str, int] | None:
        return {value: at for at, value in enumerate(self.values.tolist())} if len(self) <= _SMALL else None

    def find(self, cells: Texts) -> np.ndarray:
        """The position of each cell among the values, or ABSENT. A cell that could be several is a CellError."""
        return self._completed(self._by_text.find(cells.without_origins()), cells)

    def find_scanned(self, cells: Texts, scanned: Scanned) -> np.ndarray:
        """`find` for the clean forms of a dictionary's cells.

        If they are many, it looks the values up in that dictionary, and so spares a second table as large.
        """
        if "_by_text" in vars(self) or not _LARGE <= len(self) <= 8 * len(cells):
            return self.find(cells)
        found = self._positions_by_code(scanned.find, len(cells))
        is_changed = (cells.lengths() != scanned.cells.lengths()) | (cells.data is not scanned.cells.data)
        changed = np.flatnonzero(is_changed | (scanned.cells.all_origins() != origins.TEXT))
        if len(changed):
            others = Dictionary()
            codes = others.add(cells.take(changed).without_origins())
            found[changed] = self._positions_by_code(others.find, len(others))[codes]
        return self._completed(found, cells)

    def _positions_by_code(self, find: Callable[[Texts], np.ndarray], codes: int) -> np.ndarray:
        positions = np.full(codes + 1, ABSENT, np.int32)  # the last is for a value without a code

        def enter(start: int) -> None:
            some = self.values.take(slice(start, start + _LARGE)).without_origins()
            positions[find(some)] = np.arange(start, start + len(some))

        parallel_map(enter, range(0, len(self), _LARGE), pool_size())
        return positions[:-1]

    def _completed(self, found: np.ndarray, cells: Texts) -> np.ndarray:
        """Takes the positions by text, and adds those by value."""
        if cells.origins is not None:
            found[_are_rounded(cells)] = ABSENT
            self._refuse_doubtful_gaps(cells, found)
        lost = (found == ABSENT).nonzero()[0]
        if self._exact_text:
            lost = lost[cells.all_origins()[lost] >= origins.FIRST_TYPED]
        if len(lost) and len(self):
            try:
                found[lost] = self._find_by_value(cells.take(lost))
            except CellError as error:
                raise error.at(lost[error.index]) from None
        return found

    def _refuse_doubtful_gaps(self, cells: Texts, found: np.ndarray) -> None:
        if (cells.lengths()[found != ABSENT] == 0).any():
            self.refuse_typed_gaps(cells)

    def refuse_typed_gaps(self, cells: Texts) -> None:
        """For a column whose empty cells have a meaning: a typed gap may be one of those, or its word for NaN."""
        index = first((cells.lengths() == 0) & (cells.all_origins() >= origins.FIRST_TYPED))
        if index is not None and self._word_for_nan:
            cause = f"a typed cell is missing, and the column had {quoted(self._word_for_nan)} as a value of its own"
            raise CellError(index, cause, Advice("train with {missing} {0}, or give it as text", self._word_for_nan))

    @lazy
    def _word_for_nan(self) -> str | None:
        """Among other words, `NaN` is just one more."""
        words = [text for text, value in CONSTANTS.items() if text and value == GAP]
        index = first(self._by_text.find(Texts.of(words)) != ABSENT)
        return None if index is None or self._by_value.has_words else words[index]

    @lazy
    def _is_plainly_words(self) -> bool:
        """Then text matches only itself. It spares a look at all values, of which hex ids have thousands of shapes."""
        size = min([len(self), *self.earlier_sizes])
        some = self.values.take(slice(0, size, size // _SAMPLED + 1))
        return not _has_typed(self.values) and len(masked(some)[0]) < int(np.count_nonzero(some.lengths()))

    def _find_by_value(self, cells: Texts) -> np.ndarray:
        if self._is_plainly_words and not _has_typed(cells):
            return np.full(len(cells), ABSENT, np.int32)
        shapes = Shapes(cells)
        _refuse_unread_times(cells, self.values, lambda: self._by_value.has_times)
        found = np.full(len(cells), ABSENT, np.int32)
        for search in self._searches_by_value if len(shapes.rows) else ():
            search.find(shapes, found)
        return found

    def find_one(self, cell: Cell) -> int:
        """`find` for one cell. Values that are there, and those that plainly are not, take a microsecond or so."""
        text, origin = cell
        if self._positions is not None:
            found = self._positions.get(text, ABSENT)
            is_plain = origin <= origins.EXACT or (0 < len(text) < 16 and origin != origins.NEGATIVE_ZERO)
            if found != ABSENT and is_plain:
                return found
            if cell in self._found_singly:
                return self._found_singly[cell]
            if origin < origins.FIRST_TYPED and self._is_plainly_words:
                return ABSENT
            if origin <= origins.EXACT and all(search.surely_lacks(cell) for search in self._searches_by_value):
                return ABSENT
        found = int(self.find(Texts.of([text], origin))[0])
        if len(self._found_singly) < _SMALL and (found != ABSENT or not text):
            self._found_singly[cell] = found
        return found


def _has_typed(cells: Texts) -> bool:
    return cells.origins is not None and bool(cells.origins.max(initial=0) >= origins.FIRST_TYPED)


def _are_rounded(cells: Texts) -> np.ndarray:
    """Floats whose text says too much: it may equal one value's while the float stands for another."""
    rounded = cells.all_origins() == origins.NEGATIVE_ZERO
    long = np.flatnonzero((cells.all_origins() == origins.FLOAT) & (cells.lengths() >= 16))
    if len(long):
        sizes = np.abs(parse_floats(cells.take(long)))
        rounded[long] = (sizes >= _EXACT_FLOATS) & np.isfinite(sizes)
    return rounded


def _refuse_unread_times(cells: Texts, values: Texts, values_have_times: Callable[[], bool]) -> None:
    """A typed date may or may not be `01/03/2024`. `cells` are those that equal no value's text."""
    if values.has_origin(origins.MOMENT):
        if (index := _first_word_with_digit(cells)) is not None and _first_word_with_digit(values) is None:
            cause = "may be one of the typed times that the column had, in a spelling that cannot be read for certain"
            raise CellError(index, f"{quoted(cells[index])} {cause}", Advice("give it as a typed time or in ISO form"))
    elif cells.has_origin(origins.MOMENT) and not values_have_times():
        if (example := _first_word_with_digit(values)) is not None:
            index = int(np.argmax(cells.all_origins() == origins.MOMENT))
            cause = f"is typed, and the column had text such as {quoted(values[example])}, which may spell it"
            raise CellError(index, f"{quoted(cells[index])} {cause}", Advice("give it as text"))


def _first_word_with_digit(cells: Texts) -> int | None:
    for at in np.flatnonzero(cells.all_origins() < origins.FIRST_TYPED).tolist():
        if re.search("[0-9]", cells[at]) and read_value(*cells.cell(at)) is None:
            return at
    return None


class _KeyTable:
    """Some of the values, by a key that several of them may share."""

    def __init__(self, keys: Texts | Integers, chosen: np.ndarray) -> None:
        self._chosen = np.flatnonzero(chosen)
        self._keys = Dictionary()
        self._codes = self._keys.add(keys.take(self._chosen))
        self._positions = np.full(len(self._keys) + 1, ABSENT, np.int32)  # the last is for a key that is not there
        self._positions[self._codes] = self._chosen
        self._positions[:-1][np.bincount(self._codes) > 1] = _SEVERAL

    def find(self, keys: Texts | Integers) -> np.ndarray:
        return self._positions[self._keys.find(keys)]

    def sharing(self, key: Texts | Integers) -> np.ndarray:
        return self._chosen[self._codes == self._keys.find(key)[0]]


class _ValueIndex:
    """Finds cells by what they mean, from the strictest sense to the loosest. Its tables are made when needed."""

    def __init__(self, values: Texts, is_sample: bool) -> None:
        self._values = values
        self._is_sample = is_sample
        self._shapes = Shapes(values)
        self.has_words = self._shapes.has_words()
        self._has_typed_times = values.has_origin(origins.MOMENT)
        self._has_floats = values.has_origin(origins.FLOAT)
        self._has_typed = _has_typed(values)
        self.has_times = any(isinstance(read_value(*shape), Time) for shape in self._shapes.distinct)
        self._tables: dict[tuple[str, int], _KeyTable] = {}

    @lazy
    def first_word(self) -> int:
        """Its position, or the number of values."""
        index = first(self._shapes.judged(lambda shape: read_value(*shape) is None, for_words=True).view(bool))
        return len(self._values) if index is None else index

    @lazy
    def _has_fixed_scale(self) -> bool:
        """Whether all numbers have the same decimal places, so that zeros at the end tell none apart."""
        style = NumberStyle.of([shape for shape in self._shapes.distinct if isinstance(read_value(*shape), Number)])
        return style is not None and style.fraction_width > 1 and not self._is_sample

    def _insistence(self, shape: Cell) -> int:
        text, origin = shape
        value = read_value(text, origin)
        if value is None or (value == GAP and self.has_words):
            return _WORD
        if origin >= origins.FIRST_TYPED:
            return _TYPED
        padding = padding_of(text)
        # Among words, a number is likely a code that merely looks like one.
        if self.has_words or padding.leading or text.startswith("+"):
            return _PADDED
        return _PADDED if padding.trailing and not self._has_fixed_scale else _PLAIN

    @lazy
    def _keys(self) -> frozenset[str]:
        both = (self._shapes.rewritten(key).take(self._shapes.rows) for key in (exact_key, loose_key))
        return frozenset(text for keys in both for text in keys.tolist())

    @lazy
    def _may_match_as_floats(self) -> bool:
        return self._has_floats or self._precision.is_single() or self._precision.is_doubtful()

    def surely_lacks(self, cell: Cell) -> bool:
        """For a cell that is no float and equals no value's text."""
        if cell[1] < origins.FIRST_TYPED and self.has_words and not self._has_typed:
            return True
        if self._has_typed_times or self._may_match_as_floats:
            return False
        text = cell[0]
        if text.isdigit() and text[0] != "0" and len(text) < 30:  # it is its own key
            return text not in self._keys
        return exact_key(cell) not in self._keys and loose_key(cell) not in self._keys

    def find(self, shapes: Shapes, found: np.ndarray) -> None:
        """Fills `found` in for the cells that are still absent."""
        cells = shapes.cells
        insistence = shapes.judged(self._insistence, _WORD)
        if self.has_words and not self._has_typed and not (insistence == _TYPED).any():
            return
        if cells.origins is not None:
            insistence[_are_rounded(cells) & (cells.origins == origins.FLOAT)] = _WORD
        for key in (exact_key, loose_key):
            if (found[insistence < _WORD] == ABSENT).any():
                self._match(found, cells, shapes.rewritten(key), insistence, key.__name__)
        if (found == ABSENT).any() and (self._may_match_as_floats or are_floats(cells).any()):
            given = parse_floats(cells)
            numbers = self._precision.aligned(given, cells)
            insistence = _float_insistence(numbers, are_floats(cells) | (numbers != given))
            self._match(found, cells, Integers(numbers.view(np.int64)), insistence, "float")

    def _match(
        self, found: np.ndarray, cells: Texts, keys: Texts | Integers, insistence: np.ndarray, sense: str
    ) -> None:
        """Fills `found` in for the cells that are still absent, and have the key of a value that they may match."""
        for level in (_TYPED, _PLAIN, _PADDED):
            chosen = np.flatnonzero((insistence == level) & (found == ABSENT))
            if not len(chosen):
                continue
            table = self._table(sense, _PADDED - level)
            found[chosen] = table.find(keys.take(chosen))
            if (index := first(found == _SEVERAL)) is not None:
                rivals = self._values.take(table.sharing(keys.take([index]))).tolist()
                advice = Advice("give it as text, spelled as one of those")
                raise CellError(index, f"{quoted(cells[index])} could be any of {listed(rivals)}", advice)

    def _table(self, sense: str, most_insistent: int) -> _KeyTable:
        if (sense, most_insistent) not in self._tables:
            keys: Texts | Integers
            if sense == "float":
                keys = Integers(self._numbers.view(np.int64))
                insistence = _float_insistence(self._numbers, are_floats(self._values))
            else:
                keys = self._shapes.rewritten(exact_key if sense == exact_key.__name__ else loose_key)
                insistence = self._shapes.judged(self._insistence, _WORD)
            self._tables[sense, most_insistent] = _KeyTable(keys, insistence <= most_insistent)
        return self._tables[sense, most_insistent]

    @lazy
    def _numbers(self) -> np.ndarray:
        return parse_floats(self._values)

    @lazy
    def _precision(self) -> Precision:
        return Precision.of(self._numbers)


def _float_insistence(numbers: np.ndarray, floats: np.ndarray) -> np.ndarray:
    """Two numbers that round to one float match only if either is a float."""
    return np.where(np.isfinite(numbers), np.where(floats, _TYPED, _PADDED), _WORD)


def first_of_equals(values: Texts) -> np.ndarray:
    """For each of some distinct cells of one column, the position of the one that stands for its value.

    A typed cell gives way to text that spells it, and to an earlier typed cell that equals it.
    """
    firsts = np.arange(len(values))
    found_origins = values.all_origins().tobytes()
    if len(values) in (found_origins.count(origins.EXACT), found_origins.count(origins.FLOAT)):
        return firsts  # numbers of one type each have one spelling
    present = values.lengths() > 0
    is_typed = values.all_origins() >= origins.FIRST_TYPED
    typed = np.flatnonzero(is_typed & present)
    text = np.flatnonzero(~is_typed & present)
    if len(typed) and len(text):
        try:
            found = Index(values.take(text)).find(values.take(typed))
        except CellError as error:
            raise error.at(typed[error.index]) from None
        firsts[typed[found >= 0]] = text[found[found >= 0]]
        typed = typed[found < 0]
    kinds = values.all_origins()[typed]
    if len(typed) and (kinds.min() < kinds.max() or kinds[0] == origins.MOMENT):  # else each has one spelling
        codes = Dictionary().add(Shapes(values.take(typed)).rewritten(exact_key))
        firsts[typed] = typed[np.unique(codes, return_index=True)[1][codes]]
    return firsts
