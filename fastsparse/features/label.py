"""The label: all numbers, or all text."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..core.cells import Cells, Floats, Texts, first
from ..core.dictionary import Dictionary
from ..core.numbers import explain_marks, parse_floats
from ..core.ordering import sort_categories
from ..core.vocabulary import Counts, Index
from ..errors import CellError, InputError, listed, quoted
from ..scan.plan import Plan
from ..scan.rows import Mapped, Rows, Slab
from .base import Learner, State, store_texts, stored_array, stored_texts

MAX_NUMERIC_CLASSES = 10_000  # beyond this a label is taken to be continuous


class First(NamedTuple):
    """The first label, which decides the kind of all."""

    is_text: bool
    value: str
    place: InputError

    def clash(self, value: str, decimal: str) -> str:
        place = f"{self.place.unit} {self.place.line}"
        advice = explain_marks(self.value if self.is_text else value, decimal)
        advice = advice or "mend it, or pass --label-type text to take every label as a class name"
        kinds = ("a number", "a word") if self.is_text else ("a word", "a number")
        earlier = f"the first label, {quoted(self.value)} ({place}), is {kinds[1]}"
        return f"{quoted(value)} is {kinds[0]}, but {earlier}; {advice}"


class Tally(NamedTuple):
    classes: Any  # Counts of text, distinct numbers, or None for too many numbers
    dtype: np.dtype


class Tap:
    """Streams a float for each label: the number, or the provisional code of the text."""

    def __init__(self, label: "Label", plan: Plan) -> None:
        self._label, self._plan, self._decimal = label, plan, plan.columns[label.name].decimal
        self.words, self.typed = Dictionary(), False
        self.first = label.first
        self.stream = plan.derive(label.name, self._read)

    def _read(self, cells: Cells) -> np.ndarray:
        def text(index: int) -> str:
            return cells.take([index]).texts()[0]

        label, numbers = self._label, parse_floats(cells, self._decimal)
        if (index := first(np.isnan(numbers))) is not None:
            advice = "; pass --ignore with its name if this file has no labels" if label.fitted else ""
            raise CellError(index, f"the label is missing{advice}")
        words = np.isinf(numbers)
        if isinstance(cells, Floats) and not label.declared_text and (index := first(words)) is not None:
            raise CellError(index, "the label is infinite")
        if self.first is None:
            assert self._plan.first_row is not None
            guessed = bool(words[0]) and not label.declared_text and not label.fitted
            if guessed and (marks := explain_marks(text(0), self._decimal)):
                raise CellError(0, f"{quoted(text(0))} is not a number; {marks}; or pass --label-type text")
            self.first = First(bool(words[0]) or label.declared_text, text(0), self._plan.first_row)
        is_text = label.index is not None if label.fitted else self.first.is_text
        if label.fitted and not is_text:
            if (index := first(words)) is not None:
                raise CellError(index, f"{quoted(text(index))} is a word, but the training labels were numbers")
        elif not label.fitted and not label.declared_text:
            if (index := first(words != is_text)) is not None:
                raise CellError(index, self.first.clash(text(index), self._decimal))
        if is_text:
            return self._codes(cells.texts())
        for index in [] if isinstance(cells, Floats) else np.flatnonzero(np.abs(numbers) >= 2**53).tolist():
            if text(index).lstrip("+-").isdigit():
                raise CellError(index, f"{quoted(text(index))} has too many digits for y; pass --label-type text")
        return numbers

    def _codes(self, texts: Texts) -> np.ndarray:
        self.typed |= texts.typed
        if self._label.index is not None:
            if (index := first(self._label.index.find(texts) < 0)) is not None:
                raise CellError(index, self._label.unseen(texts[index]))
        return self.words.add(texts).astype(np.float64)

    def values(self) -> Texts:
        values = self.words.values()
        values.typed = self.typed
        return values


class Label(Learner):
    def __init__(self, name: str, declared_text: bool) -> None:
        self.name, self.columns, self.declared_text = name, (name,), declared_text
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
        return Tally(distinct, self._dtype_for(taps, rows))

    def merge(self, earlier: Tally, later: Tally) -> Tally:
        classes: Any
        if isinstance(earlier.classes, Counts):
            classes = earlier.classes.merged(later.classes)
        else:
            classes = (
                None if earlier.classes is None or later.classes is None else _union(earlier.classes, later.classes)
            )
            classes = classes if classes is not None and len(classes) <= MAX_NUMERIC_CLASSES else None
        return Tally(classes, np.promote_types(earlier.dtype, later.dtype))

    def learn(self, tally: Tally) -> None:
        if isinstance(tally.classes, Counts):
            self.index = Index(tally.classes.values)
        elif tally.classes is not None:
            self.numbers = tally.classes.astype(tally.dtype)
        self.dtype, self.fitted = tally.dtype, True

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

    def writer(self, taps: Tap, rows: Rows) -> tuple[np.dtype, Any]:
        """The type of `y` for these rows, and a function from a slab to its part."""
        if self.index is None:
            dtype = self._dtype_for(taps, rows)
            with_dtype = Mapped(rows.plan, taps.stream, lambda values: _cast(values, dtype))
            return dtype, with_dtype.per_row
        classes = self.index.find(taps.values())
        codes = Mapped(rows.plan, taps.stream, lambda values: values.astype(np.intp))

        def y(slab: Slab) -> np.ndarray:
            found = classes[words := codes.per_row(slab)]
            if (row := first(found < 0)) is not None:
                raise slab.error(row, f"column {quoted(self.name)}: {self.unseen(taps.values()[words[row]])}")
            return found

        return self.dtype, y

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
