"""The label: all numbers, or all text."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..core.cells import Cells, Floats, Integers, Texts, first
from ..core.dictionary import Dictionary
from ..core.numbers import explain_marks, parse_floats
from ..core.ordering import sort_categories
from ..core.origins import FIRST_TYPED, Cell
from ..core.values.index import Index
from ..core.values.keys import loose_key
from ..core.values.written import padding_of
from ..core.vocabulary import Counts
from ..errors import CellError, InputError, listed, quoted
from ..scan.plan import Plan
from ..scan.rows import CodeError, Mapped, Rows, Slab
from .base import Learner, RowArray, State, store_texts, stored_array, stored_texts
from .categories import settled_counts

MAX_NUMERIC_CLASSES = 10_000  # beyond this a label is taken to be continuous
_SPELLINGS_OF_A_CLASS = 8


class First(NamedTuple):
    """The first label, which decides the kind of all."""

    is_text: bool
    cell: Cell
    place: InputError

    def clash(self, cell: Cell) -> str:
        place = f"{self.place.unit} {self.place.line}"
        advice = explain_marks(self.cell if self.is_text else cell)
        advice = advice or "mend it, or pass --label-type text to take every label as a class name"
        kinds = ("a number", "a word") if self.is_text else ("a word", "a number")
        earlier = f"the first label, {quoted(self.cell[0])} ({place}), is {kinds[1]}"
        return f"{quoted(cell[0])} is {kinds[0]}, but {earlier}; {advice}"


class Tally(NamedTuple):
    classes: Any  # Counts of text, distinct numbers, or None for too many numbers
    dtype: np.dtype
    spellings: frozenset[Cell] = frozenset()  # of the numbers that came as text, while there are classes


class Tap:
    """Streams a float for each label: the number, or the provisional code of the text."""

    def __init__(self, label: "Label", plan: Plan) -> None:
        self._label = label
        self._plan = plan
        self.words = Dictionary()
        self.spellings = Dictionary()
        self.first = label.first
        self.stream = plan.derive(label.name, self._read)

    def _read(self, cells: Cells) -> np.ndarray:
        label = self._label
        numbers = parse_floats(cells)
        if (index := first(np.isnan(numbers))) is not None:
            advice = "; pass --ignore with its name if this file has no labels" if label.fitted else ""
            raise CellError(index, f"the label is missing{advice}")
        if self._is_text(cells, words=np.isinf(numbers)):
            return self._codes(cells.texts())
        for index in [] if isinstance(cells, Floats) else np.flatnonzero(np.abs(numbers) >= 2**53).tolist():
            if (text := _cell(cells, index)[0]).lstrip("+-").isdigit():
                raise CellError(index, f"{quoted(text)} has too many digits for y; pass --label-type text")
        has_classes = len(self.spellings) <= _SPELLINGS_OF_A_CLASS * MAX_NUMERIC_CLASSES
        if label.type == "auto" and not label.fitted and has_classes and not isinstance(cells, Floats | Integers):
            self.spellings.add(cells)
        return numbers

    def _is_text(self, cells: Cells, words: np.ndarray) -> bool:
        """The kind of all labels. It refuses a cell of the other kind."""
        label = self._label
        if isinstance(cells, Floats) and label.type != "text" and (index := first(words)) is not None:
            raise CellError(index, "the label is infinite")
        if self.first is None:
            assert self._plan.first_row is not None
            cell = _cell(cells, 0)
            if words[0] and label.type == "auto" and not label.fitted and (marks := explain_marks(cell)):
                raise CellError(0, f"{quoted(cell[0])} is not a number; {marks}; or pass --label-type text")
            is_text = bool(words[0]) if label.type == "auto" else label.type == "text"
            self.first = First(is_text, cell, self._plan.first_row)
        is_text = label.index is not None if label.fitted else self.first.is_text
        if label.fitted or label.type != "auto":
            if not is_text and (index := first(words)) is not None:
                cause = "the training labels were numbers" if label.fitted else "--label-type is number"
                raise CellError(index, f"{quoted(_cell(cells, index)[0])} is a word, but {cause}")
        elif (index := first(words != is_text)) is not None:
            raise CellError(index, self.first.clash(_cell(cells, index)))
        return is_text

    def _codes(self, texts: Texts) -> np.ndarray:
        if self._label.index is not None:
            if (index := first(self._label.index.find(texts) < 0)) is not None:
                raise CellError(index, self._label.unseen(texts[index]))
        return self.words.add(texts).astype(np.float64)

    def values(self) -> Texts:
        return self.words.values()


def _cell(cells: Cells, index: int) -> Cell:
    return cells.take([index]).texts().cell(0)


class Label(Learner):
    def __init__(self, name: str, type: str) -> None:
        self.name = name
        self.columns = (name,)
        self.type = type  # auto, text or number
        self.index: Index | None = None  # the classes of a text label
        self.numbers: np.ndarray | None = None  # those of a numeric one, unless it is continuous
        self.dtype: np.dtype = np.dtype(np.int32)
        self.first: First | None = None  # set where several scans must agree on it

    def classes(self) -> np.ndarray | None:
        return self.numbers if self.index is None else np.array(self.index.values.tolist(), object)

    def unseen(self, value: str) -> str:
        assert self.index is not None
        return f"the label {quoted(value)} is not among the training classes, {listed(self.index.values.tolist(), 10)}"

    def attach(self, plan: Plan) -> Tap:
        return Tap(self, plan)

    def tally(self, taps: Tap, rows: Rows) -> Tally:
        is_text = taps.first is not None and taps.first.is_text
        distinct: Any = np.empty(0)
        for values, _ in rows.occurrences(taps.stream, counted=False):
            distinct = _union(distinct, values)
            if len(distinct) > MAX_NUMERIC_CLASSES and not is_text:
                distinct = None
                break
        if is_text:
            distinct = Counts(sort_categories(taps.values().take(distinct.astype(np.intp)))[0], None, 0)
        spellings = frozenset(() if distinct is None else taps.spellings.values().cells())
        return Tally(distinct, self._dtype_for(taps, rows), spellings)

    def merge(self, earlier: Tally, later: Tally) -> Tally:
        classes: Any
        if isinstance(earlier.classes, Counts):
            classes = earlier.classes.merged(later.classes)
        else:
            classes = (
                None if earlier.classes is None or later.classes is None else _union(earlier.classes, later.classes)
            )
            classes = classes if classes is not None and len(classes) <= MAX_NUMERIC_CLASSES else None
        spellings = frozenset() if classes is None else earlier.spellings | later.spellings
        return Tally(classes, np.promote_types(earlier.dtype, later.dtype), spellings)

    def learn(self, tally: Tally) -> None:
        if isinstance(tally.classes, Counts):
            self.index = Index(settled_counts(tally.classes, self.name).values)
        elif tally.classes is not None:
            self._refuse_merging(tally.spellings)
            self.numbers = tally.classes.astype(tally.dtype)
        self.dtype, self.fitted = tally.dtype, True

    def _refuse_merging(self, spellings: frozenset[Cell]) -> None:
        """Codes such as 250.1 and 250.10 are one number, but may well be two classes."""
        texts = sorted(cell for cell in spellings if cell[1] < FIRST_TYPED)
        if not any(any(padding_of(text)) for text, _ in texts):
            return
        earlier: dict[str, str] = {}
        for text, origin in texts:
            other = earlier.setdefault(loose_key((text, origin)), text)
            if padding_of(other) != padding_of(text):
                cause = f"the labels {quoted(other)} and {quoted(text)} are one number, but may be two classes"
                advice = "pass --label-type text to keep them apart, or --label-type number to merge them"
                raise InputError(f"column {quoted(self.name)}: {cause}; {advice}")

    def _dtype_for(self, taps: Tap, rows: Rows) -> np.dtype:
        """The training labels' type, widened as far as these rows need."""
        dtype = self.dtype
        values: Any
        for values, _ in rows.occurrences(taps.stream, counted=False):
            largest = np.abs(values).max()
            if dtype == np.float64 or largest >= 2**53 or (values != np.rint(values)).any():
                return np.dtype(np.float64)
            dtype = np.dtype(np.int64) if largest >= 2**31 else dtype
        return dtype

    def writer(self, taps: Tap, rows: Rows) -> RowArray:
        """`y` for these rows."""
        if self.index is None:
            dtype = self._dtype_for(taps, rows)
            with_dtype = Mapped(rows.plan, taps.stream, lambda values: _cast(values, dtype))
            return RowArray(dtype, with_dtype.per_row)
        try:
            classes = self.index.find(taps.values())
        except CellError as error:
            raise CodeError(taps.stream, error.index, f"column {quoted(self.name)}: {error}") from None
        codes = Mapped(rows.plan, taps.stream, lambda values: values.astype(np.intp))

        def y(slab: Slab) -> np.ndarray:
            found = classes[words := codes.per_row(slab)]
            if (row := first(found < 0)) is not None:
                raise slab.error(row, f"column {quoted(self.name)}: {self.unseen(taps.values()[words[row]])}")
            return found

        return RowArray(self.dtype, y)

    def state(self) -> State:
        if self.index is not None:
            return store_texts(self.index.values)
        return {"numbers": np.empty(0, self.dtype) if self.numbers is None else self.numbers}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        if "numbers" in state:
            numbers = stored_array(state, "numbers", "if")
            self.numbers, self.dtype = numbers if len(numbers) else None, numbers.dtype
        else:
            self.index = Index(stored_texts(state))
        self.fitted = True


def _cast(values: np.ndarray, dtype: np.dtype) -> np.ndarray:
    with np.errstate(invalid="ignore"):  # values of other rows than those written may not fit
        return values.astype(dtype)


def _union(some: np.ndarray, more: Any) -> np.ndarray:
    """`np.union1d`, which imports numpy.ma: 10 ms of a small build."""
    both = np.sort(np.concatenate([some, more]))
    return np.delete(both, np.flatnonzero(both[1:] == both[:-1]))
