"""The label of --positive: 1 where a comparison holds, and else 0."""

import numpy as np

from ..columns.comparisons import Comparison
from ..core.cells import Cells, Texts, first
from ..core.gaps import are_gap_words
from ..core.numbers import parse_floats
from ..core.values.index import Index
from ..errors import Advice, CellError, InputError, Place, listed, quoted
from ..scan.recorder import Recorder
from ..spec import Section
from ..spec.conditions import Criterion
from .label import FirstLabel, Label, LabelInputs, LabelTally, unseen_label
from .state import State, store_texts, stored_texts

_MOST_WORDS = 100  # beyond these, a label's words are no classes, and a new one is no sign of a misspelling


class _BinaryInputs(LabelInputs):
    def __init__(self, label: "BinaryLabel", recorder: Recorder) -> None:
        super().__init__(label, recorder)
        self.first = FirstLabel(False, ("0", 0), Place())
        self._known = label.words
        self._comparison = Comparison("positive", label.criterion, recorder.columns[label.name].missing, Section({}))

    def _read(self, cells: Cells) -> np.ndarray:
        value = self._comparison.criterion.value
        numbers = parse_floats(cells)
        is_missing = np.isnan(numbers)
        if self._comparison.criterion.is_of_order or self._comparison.is_of_numbers:
            is_missing |= are_gap_words(cells)
        if value and (index := first(is_missing)) is not None:
            raise self.missing_error(index)
        if value and not self._comparison.criterion.is_of_order:
            self._check_words(cells, np.flatnonzero(np.isinf(numbers)))
        return self._comparison.holds(cells).astype(np.float64)

    def _check_words(self, cells: Cells, rows: np.ndarray) -> None:
        """`>50K.` is not `>50K`, and must not pass for a negative label."""
        words = cells.take(rows).texts()
        if self._comparison.is_of_numbers and len(rows):
            advice = Advice("name the positive word, or put the number in quotes if words are labels too")
            raise CellError(rows[0], f"{quoted(words[0])} is a word, and --positive has a number", advice)
        if self._known is not None and (index := first(self._known.find(words) < 0)) is not None:
            error = unseen_label(rows[index], words[index], self._known)
            raise CellError(
                error.index, error.cause, Advice("spell it as training did, or drop such rows with {where}")
            )
        if not self._label.fitted and len(self.spellings) <= _MOST_WORDS:
            self.spellings.add(words)


class BinaryLabel(Label):
    def __init__(self, name: str, criterion: Criterion) -> None:
        super().__init__(name, "number")
        self.criterion = criterion
        self.words: Index | None = None  # that training had, if they were few

    def attach(self, recorder: Recorder) -> LabelInputs:
        return _BinaryInputs(self, recorder)

    def learn(self, tally: LabelTally) -> None:
        if 0 < len(tally.spellings) <= _MOST_WORDS:
            self.words = Index(Texts.of_cells(sorted(dict(sorted(tally.spellings, reverse=True)).items())))
        super().learn(tally._replace(spellings=frozenset()))
        self._refuse_absent_word()

    def _refuse_absent_word(self) -> None:
        """A misspelt word would give every row the same label."""
        operator, value, _ = self.criterion
        classes = self.classes()
        if self.criterion.is_of_order or classes is None or classes.tolist() != [operator == "!="]:
            return
        if np.isinf(parse_floats(Texts.of([value]))[0]):
            advice = None if self.words is None else Advice("they have {0}", listed(self.words.values.tolist(), 10))
            raise InputError(f"no training row has the label {quoted(value)} that --positive names", advice=advice)

    def state(self) -> State:
        return super().state() | ({} if self.words is None else store_texts(self.words.values, "words"))

    def restore(self, state: State) -> None:
        super().restore(state)
        self.words = Index(stored_texts(state, "words")) if "words_bytes" in state else None
