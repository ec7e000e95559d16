"""Compares cells with the value of a --where or a --positive."""

import operator
import re
from decimal import Decimal

import numpy as np

from ..core.cells import Cells, Texts, Timestamps, first
from ..core.dictionary import Dictionary
from ..core.gaps import are_gap_words
from ..core.numbers import finite_floats, parse_floats
from ..core.origins import TEXT
from ..core.values.index import Index
from ..core.values.missing import MissingWords
from ..errors import Advice, CellError, SpecError, flag, quoted
from ..kernels.table import NO_INTEGER
from ..spec import Section
from ..spec.conditions import Criterion
from .moments import Moment, Moments

_ORDERS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_PLAIN_NUMBER = re.compile(r"[+-]?(0|[1-9][0-9]*)([.,][0-9]*)?")  # `007` and `1e3` may well be ids


class Comparison:
    """`word` is the option that asks for it. `missing` cleans the column's cells, and so the value too."""

    def __init__(self, word: str, criterion: Criterion, missing: MissingWords, time_options: Section) -> None:
        self.criterion = criterion
        self._word = word
        self._missing = missing
        self._time_options = time_options
        self._moment: Moment | None = None
        if not criterion.is_of_order:
            self._category = Index(Texts.of_cells([missing.cleaned_one((criterion.value, TEXT))]), is_sample=True)
            self._number = None if criterion.is_quoted else _plain_number(criterion.value)
            return
        self._number = self._number_in(criterion.value)
        # In a format such as %d%m%Y, digits are a time, whose order is not that of the number.
        if self._number is None or "%" in time_options.time_format:
            self._moment = Moment.or_none(criterion.value, time_options)
        if self._number is None and self._moment is None:
            cause = f"{flag(word)}: {criterion.operator} takes a number or a time, not {quoted(criterion.value)}"
            raise SpecError(cause, Advice("to compare a category, write {0}", quoted(f"={criterion}")))

    @property
    def is_of_numbers(self) -> bool:
        return self._number is not None and self._moment is None

    def _number_in(self, written: str) -> Decimal | None:
        """As the column's cells spell numbers, or else with a decimal point."""
        as_cell = self._missing.as_numbers(Texts.of([written], self._missing.text_origin)).texts()
        for cells in (as_cell, Texts.of([written])):
            if np.isfinite(parse_floats(cells)[0]):
                return Decimal(cells[0].replace(",", "."))
        return None

    def holds(self, cells: Cells) -> np.ndarray:
        """For clean cells. A missing one is a category like any other, but has no place in an order."""
        if self._moment:
            return self._holds_for_times(cells, self._moment)
        if self.criterion.is_of_order:
            return self._holds_for_numbers(self._missing.as_numbers(cells))
        texts = cells.texts()
        are_equal = self._category.find(texts) >= 0 if self._category.values[0] else texts.lengths() == 0
        if self._number is not None:
            are_equal[self._spelled_otherwise(texts, are_equal)] = True
        return are_equal if self.criterion.operator == "=" else ~are_equal

    def _spelled_otherwise(self, texts: Texts, are_equal: np.ndarray) -> np.ndarray:
        """The rows that have a whole value with more zeros, as `0.00` is 0. With a fraction, it may be a version."""
        assert self._number is not None
        numbers = self._missing.as_numbers(texts)
        rows = np.flatnonzero((parse_floats(numbers) == float(self._number)) & ~are_equal)
        if not len(rows):
            return rows
        spellings = Dictionary()
        codes = spellings.add(numbers.take(rows))
        is_same = np.array([_plain_number(text) == self._number for text in spellings.values().tolist()])[codes]
        if self._number != int(self._number) and (index := first(is_same)) is not None:
            value = self.criterion.value
            cause = f"{quoted(texts[rows[index]])} is the number {value} of {flag(self._word)}, in another spelling"
            advice = Advice('spell it as the input does, or write "{0}" in quotes if the two differ', value)
            raise CellError(rows[index], cause, advice)
        return rows[is_same]

    def _holds_for_numbers(self, cells: Cells) -> np.ndarray:
        assert self._number is not None
        compare = _ORDERS[self.criterion.operator]
        numbers = finite_floats(cells)
        bound = float(self._number)
        holds = compare(numbers, bound)
        if abs(bound) >= 2**53 and len(ties := np.flatnonzero(numbers == bound)):  # long ids that round to one float
            exact = (Decimal(text.replace(",", ".")) for text in cells.take(ties).texts().tolist())
            holds[ties] = [compare(number, self._number) for number in exact]
        return holds

    def _holds_for_times(self, cells: Cells, bound: Moment) -> np.ndarray:
        if isinstance(cells, Timestamps):
            present = np.flatnonzero(cells.ticks.values != NO_INTEGER)
        else:
            present = np.flatnonzero(~np.isnan(parse_floats(cells)) & ~are_gap_words(cells))
        holds = np.zeros(len(cells), bool)
        if not len(present):
            return holds
        times = cells if len(present) == len(cells) else cells.take(present)
        moments = Moments(self._time_options)
        try:
            holds[present] = _ORDERS[self.criterion.operator](moments.keys(times), bound.key)
        except CellError as error:
            raise error.at(present[error.index]) from None
        if "numbers" in moments.kinds:
            index = int(np.argmax(np.isfinite(parse_floats(cells))))
            cause = f"{quoted(cells.take([index]).texts()[0])} is a number, and {flag(self._word)} has a time"
            raise CellError(index, cause, Moment.advice_for("numbers"))
        return holds


def _plain_number(text: str) -> Decimal | None:
    return Decimal(text.replace(",", ".")) if _PLAIN_NUMBER.fullmatch(text) else None
