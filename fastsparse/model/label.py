"""The label: all numbers, or all text."""

import weakref
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ..core.cells import Cells, Floats, Integers, Texts, first
from ..core.dictionary import Dictionary
from ..core.json_arrays import Json
from ..core.numbers import explain_marks, first_long_integer, parse_floats
from ..core.ordering import sort_categories
from ..core.origins import FIRST_TYPED, Cell
from ..core.values.index import Index
from ..core.values.keys import loose_key
from ..core.values.written import padding_of
from ..core.vocabulary import Counts
from ..errors import Advice, CellError, InputError, Place, listed, quoted
from ..scan.recorder import Recorder
from ..scan.rows import BatchView, CodeError, RowSet, row_values
from .features.categories import with_each_value_once
from .learner import RowArray, RowLearner
from .state import State, store_texts, stored_array, stored_texts

MAX_NUMERIC_CLASSES = 10_000  # beyond this a label is taken to be continuous
_SPELLINGS_OF_A_CLASS = 8

# What numeric labels can need of the type of `y`.
_NEEDS: dict[np.dtype, int] = {np.dtype(np.int32): 0, np.dtype(np.int64): 1, np.dtype(np.float64): 3}
_DTYPES = {needs: dtype for dtype, needs in _NEEDS.items()}


class FirstLabel(NamedTuple):
    """The first label of the input, which decides the kind of all."""

    is_text: bool
    cell: Cell
    place: Place

    def clash(self, index: int, cell: Cell) -> CellError:
        own, other = ("a word", "a number") if self.is_text else ("a number", "a word")
        earlier = f"the first label, {quoted(self.cell[0])} ({self.place.unit} {self.place.line}), is {own}"
        advice = explain_marks(self.cell if self.is_text else cell)
        advice = advice or Advice("mend it, or pass {label_type} text to take every label as a class name")
        return CellError(index, f"{quoted(cell[0])} is {other}, but {earlier}", advice)


class LabelTally(NamedTuple):
    words: Counts | None = None  # the classes of a text label
    numbers: np.ndarray | None = None  # those of a numeric one, unless they are too many
    needs: int = 0
    spellings: frozenset[Cell] = frozenset()  # of the numbers that came as text

    def merged(self, other: "LabelTally") -> "LabelTally":
        if self.words and other.words:
            return LabelTally(words=self.words.merged(other.words))
        if self.numbers is None or other.numbers is None:
            return LabelTally(needs=self.needs | other.needs)
        numbers = _union(self.numbers, other.numbers)
        if len(numbers) > MAX_NUMERIC_CLASSES:
            return LabelTally(needs=self.needs | other.needs)
        return LabelTally(None, numbers, self.needs | other.needs, self.spellings | other.spellings)


class LabelInputs:
    """Streams a float for each label: the number, or the provisional code of the text."""

    def __init__(self, label: "Label", recorder: Recorder) -> None:
        self._label = label
        self._recorder = weakref.proxy(recorder)  # or a cycle would keep its dictionaries after the build
        self.first = label.first
        self.words = Dictionary()
        self.spellings = Dictionary()
        self.stream = recorder.numbers(label.name, self._read)

    def _read(self, cells: Cells) -> np.ndarray:
        if self._label.type != "text" and self._label.index is None:
            cells = self._recorder.columns[self._label.name].missing.as_numbers(cells)
        numbers = parse_floats(cells)
        if (index := first(np.isnan(numbers))) is not None:
            raise self.missing_error(index)
        if self._is_text(cells, are_words=np.isinf(numbers)):
            return self._codes(cells.texts())
        if (index := first_long_integer(cells, numbers)) is not None:
            cause = f"{quoted(_cell(cells, index)[0])} has too many digits for y"
            raise CellError(index, cause, Advice("pass {label_type} text"))
        self._note_spellings(cells)
        return numbers

    def missing_error(self, index: int) -> CellError:
        advice = Advice("pass {ignore} with its name if this file has no labels") if self._label.fitted else None
        return CellError(index, "the label is missing", advice)

    def _is_text(self, cells: Cells, are_words: np.ndarray) -> bool:
        """The kind of all labels. It refuses a cell of the other kind."""
        label = self._label
        if isinstance(cells, Floats) and label.type != "text" and (index := first(are_words)) is not None:
            raise CellError(index, "the label is infinite")
        self.first = self.first or self._first_label(_cell(cells, 0), bool(are_words[0]))
        is_text = label.index is not None if label.fitted else self.first.is_text
        if label.fitted or label.type != "auto":
            if not is_text and (index := first(are_words)) is not None:
                cause = "the training labels were numbers" if label.fitted else "--label-type is number"
                raise CellError(index, f"{quoted(_cell(cells, index)[0])} is a word, but {cause}")
        elif (index := first(are_words != is_text)) is not None:
            raise self.first.clash(index, _cell(cells, index))
        return is_text

    def _first_label(self, cell: Cell, is_word: bool) -> FirstLabel:
        label = self._label
        if is_word and label.type == "auto" and not label.fitted and (marks := explain_marks(cell)):
            raise CellError(0, f"{quoted(cell[0])} is not a number", Advice("{0}; or pass {label_type} text", marks))
        is_text = is_word if label.type == "auto" else label.type == "text"
        return FirstLabel(is_text, cell, self._recorder.first_place or Place())

    def _codes(self, texts: Texts) -> np.ndarray:
        if self._label.index is not None:
            if (index := first(self._label.index.find(texts) < 0)) is not None:
                raise unseen_label(index, texts[index], self._label.index)
        return self.words.add(texts).astype(np.float64)

    def _note_spellings(self, cells: Cells) -> None:
        is_decided = self._label.fitted or self._label.type != "auto"
        is_continuous = len(self.spellings) > _SPELLINGS_OF_A_CLASS * MAX_NUMERIC_CLASSES
        if not (is_decided or is_continuous or isinstance(cells, Floats | Integers)):
            self.spellings.add(cells)


def _cell(cells: Cells, index: int) -> Cell:
    return cells.take([index]).texts().cell(0)


def unseen_label(index: int, value: str, classes: Index) -> CellError:
    known = listed(classes.values.tolist(), 10)
    return CellError(index, f"the label {quoted(value)} is not among the training classes, {known}")


class Label(RowLearner[LabelInputs, LabelTally]):
    def __init__(self, name: str, type: str) -> None:
        self.name = name
        self.columns = (name,)
        self.type = type  # auto, text or number
        self.first: FirstLabel | None = None  # see `agree_with`
        self.index: Index | None = None  # the classes of a text label
        self._numbers: np.ndarray | None = None  # those of a numeric one, unless it is continuous
        self._training_needs = 0

    def agree_with(self, first_label: FirstLabel | None) -> None:
        """For scans that start in the middle of the input, and so cannot see its first label."""
        self.first = first_label

    @property
    def can_wait(self) -> bool:
        """Text labels are stored as positions among the classes, so those must be known first."""
        return self.index is None if self.fitted else self.first is not None and not self.first.is_text

    def classes(self) -> np.ndarray | None:
        return self._numbers if self.index is None else np.array(self.index.values.tolist(), object)

    def attach(self, recorder: Recorder) -> LabelInputs:
        return LabelInputs(self, recorder)

    def tally(self, inputs: LabelInputs, rows: RowSet) -> LabelTally:
        is_text = inputs.first is not None and inputs.first.is_text
        distinct = np.empty(0)
        for values in rows.distinct(inputs.stream):
            distinct = _union(distinct, values)
            if len(distinct) > MAX_NUMERIC_CLASSES and not is_text:
                return LabelTally(needs=self.needs(inputs, rows))
        if is_text:
            words, _ = sort_categories(inputs.words.values().take(distinct.astype(np.intp)))
            return LabelTally(words=Counts(words, None, 0))
        return LabelTally(None, distinct, _needs_of(distinct), frozenset(inputs.spellings.values().cells()))

    def learn(self, tally: LabelTally) -> None:
        if tally.words:
            self.index = Index(with_each_value_once(tally.words, self.name).values)
        elif tally.numbers is not None:
            self._refuse_merging(tally.spellings)
            self._numbers = tally.numbers.astype(self.dtype_for(tally.needs))
        self._training_needs = tally.needs
        self.fitted = True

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
                advice = Advice("pass {label_type} text to keep them apart, or {label_type} number to merge them")
                raise InputError(f"column {quoted(self.name)}: {cause}", advice=advice)

    def needs(self, inputs: LabelInputs, rows: RowSet) -> int:
        needs = self._training_needs
        for numbers in rows.distinct(inputs.stream) if self.index is None else ():
            if self.dtype_for(needs) == np.float64:
                break
            needs |= _needs_of(numbers)
        return needs

    def dtype_for(self, needs: int) -> np.dtype:
        return _DTYPES[needs]

    def writer(self, inputs: LabelInputs, rows: RowSet, needs: int) -> RowArray:
        dtype = self.dtype_for(needs)
        if self.index is None:
            return RowArray(dtype, row_values(inputs.stream, partial(_cast, dtype=dtype)))
        return RowArray(dtype, self._class_numbers(inputs, self.index))

    def _class_numbers(self, inputs: LabelInputs, classes: Index) -> Callable[[BatchView], np.ndarray]:
        words = inputs.words.values()
        try:
            numbers = classes.find(words)
        except CellError as error:
            raise CodeError(inputs.stream, error.in_column(self.name)) from None
        codes_of = row_values(inputs.stream, lambda values: values.astype(np.intp))

        def of_view(view: BatchView) -> np.ndarray:
            codes = codes_of(view)
            found = numbers[codes]
            if (row := first(found < 0)) is not None:  # only a held-out row can get this far
                raise unseen_label(row, words[codes[row]], classes).in_column(self.name).placed(view.place(row))
            return found

        return of_view

    def state(self) -> State:
        if self.index is not None:
            return store_texts(self.index.values)
        continuous = np.empty(0, self.dtype_for(self._training_needs))
        return {"numbers": continuous if self._numbers is None else self._numbers}

    def restore(self, state: State) -> None:
        if "numbers" in state:
            numbers = stored_array(state, "numbers", "if")
            self._numbers = numbers if len(numbers) else None
            self._training_needs = _NEEDS[numbers.dtype]
        else:
            self.index = Index(stored_texts(state))
        self.fitted = True

    def tally_to_json(self, tally: LabelTally) -> Json:
        return None if tally.numbers is None else tally.numbers.tolist(), tally.needs, sorted(tally.spellings)

    def tally_from_json(self, stored: Json) -> LabelTally:
        numbers, needs, spellings = stored
        numbers = None if numbers is None else np.array(numbers, np.float64)
        return LabelTally(None, numbers, needs, frozenset(map(tuple, spellings)))


def _needs_of(numbers: np.ndarray) -> int:
    largest = np.abs(numbers).max(initial=0)
    if largest >= 2**53 or (numbers != np.rint(numbers)).any():
        return _NEEDS[np.dtype(np.float64)]
    return _NEEDS[np.dtype(np.int64 if largest >= 2**31 else np.int32)]


def _cast(numbers: np.ndarray, dtype: np.dtype) -> np.ndarray:
    with np.errstate(invalid="ignore"):  # the memo also has the labels of other rows, which may not fit
        return numbers.astype(dtype)


def _union(some: np.ndarray, more: np.ndarray) -> np.ndarray:
    """`np.union1d`, which imports numpy.ma: 10 ms of a small build."""
    both = np.sort(np.concatenate([some, more]))
    return np.delete(both, np.flatnonzero(both[1:] == both[:-1]))
