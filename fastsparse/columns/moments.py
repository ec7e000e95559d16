"""Puts cells in order of time, for a split or a comparison."""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from ..core.cells import Cells, Texts, Timestamps, first
from ..core.numbers import parse_floats
from ..core.values.scalars import spell
from ..errors import Advice, CellError, SpecError, flag, quoted
from ..kernels.numbers import parse_integers
from ..spec import Section
from ..spec.options import EPOCH_UNITS, NANOSECONDS

if TYPE_CHECKING:
    from .times import Instants

_LONG = 2**53  # from here on a float64 does not hold every whole number
_KEY_OF_LONG = int(np.float64(_LONG).view(np.int64))
_LARGEST_NUMBER = 4 * 10**18
_MOST_SECONDS = 10**12
_FINE_SECONDS = 8 * 10**9  # 1716 to 2223, in which keys count nanoseconds


class Moments:
    """A number for each cell: its own, or its instant."""

    def __init__(self, options: Section) -> None:
        self._options = options
        self.kinds: set[str] = set()  # of the cells so far, where the format cannot make them comparable

    def floats(self, cells: Cells) -> np.ndarray:
        moments, times, instants = self._read(cells)
        if instants:
            moments[times] = instants.seconds + instants.nanoseconds / NANOSECONDS
        return moments

    def keys(self, cells: Cells) -> np.ndarray:
        """Integers in the same order, which also keep nanoseconds and long integers apart."""
        numbers, times, instants = self._read(cells)
        numbers[times] = 0
        if self._options.time_format == "iso":
            keys = _keys_of_numbers(numbers, cells)
        else:
            cause = f"is too large for a time in the format {quoted(self._options.time_format)}"
            _refuse(np.abs(numbers) > _MOST_SECONDS, cells, cause, Advice("milliseconds need {time_format} epoch_ms"))
            seconds = np.floor(numbers)
            microseconds = np.rint((numbers - seconds) * 1e6)  # all that a float64 holds of today's times
            keys = _keys_of_instants(seconds.astype(np.int64), microseconds.astype(np.int64) * 1000)
        if instants:
            keys[times] = _keys_of_instants(instants.seconds, instants.nanoseconds)
        return keys

    def _read(self, cells: Cells) -> tuple[np.ndarray, np.ndarray, "Instants | None"]:
        """The cells' numbers, the positions of those that are times instead, and their instants."""
        time_format = self._options.time_format
        if ("%" in time_format and time_format != "%s") or isinstance(cells, Timestamps):
            numbers = np.full(len(cells), np.inf)
        else:
            numbers = parse_floats(cells)
            if time_format in EPOCH_UNITS:
                numbers /= EPOCH_UNITS[time_format]
        if len(numbers) and not len(self._options) and np.isfinite(numbers).all():  # the usual case, in one pass
            self.kinds.add("numbers")
            return numbers, np.empty(0, np.intp), None
        is_time = np.isinf(numbers)
        is_missing = np.isnan(numbers)
        if time_format == "iso":
            self.kinds.update(["times"] * bool(is_time.any()) + ["numbers"] * bool(np.isfinite(numbers).any()))
        instants = None
        if len(times := np.flatnonzero(is_time)) or len(self._options):
            from .times import TimeReader  # plain numbers need none of the libraries that this loads

            reader = TimeReader(self._options)  # which also checks the options
            try:
                if len(times):
                    instants = reader.instants(cells if is_time.all() else cells.take(times))
                    is_missing[times] = instants.missing
            except CellError as error:
                raise error.at(times[error.index]) from None
        if (index := first(is_missing)) is not None:
            raise CellError(index, "the time is missing, so --holdout-time cannot place the row")
        return numbers, times, instants


class Moment(NamedTuple):
    """A time or a number that a flag gives, as one of `Moments.keys` and with its `kinds`."""

    key: int
    kinds: frozenset[str]

    @classmethod
    def or_none(cls, given: object, options: Section) -> "Moment | None":
        """In the column's format, or else in ISO form."""
        for tried in (options, Section(options.only(["time_zone"]))):
            moments = Moments(tried)
            try:
                key = int(moments.keys(Texts.of_cells([spell(given)]))[0])
            except CellError:
                continue
            if tried is options or "times" in moments.kinds:
                return cls(key, frozenset(moments.kinds if tried is options else ()))
        return None

    @classmethod
    def of(cls, given: object, options: Section, word: str) -> "Moment":
        if moment := cls.or_none(given, options):
            return moment
        raise SpecError(f"{flag(word)} takes a time such as 2024-03-01, or a number, not {quoted(str(given))}")

    @staticmethod
    def advice_for(kind: str) -> Advice:
        """If the cells are of this kind, and the moment is of the other."""
        if kind == "numbers":
            return Advice("if the numbers are seconds since 1970, pass {time_format} epoch")
        return Advice("give one such as 2024-03-01")


def _keys_of_numbers(numbers: np.ndarray, cells: Cells) -> np.ndarray:
    """The bits of a positive float rise with it. Above those of 2^53, there is a key for each whole number."""
    if numbers.min(initial=0) >= 0 and numbers.max(initial=0) < _LONG:
        return numbers.view(np.int64)
    sizes = np.abs(numbers)
    _refuse(sizes > _LARGEST_NUMBER, cells, "is over 4e18, the largest number that --holdout-time puts in order", None)
    keys = sizes.view(np.int64).copy()
    long = np.flatnonzero(sizes >= _LONG)
    wholes = np.empty(len(long), np.int64)
    parse_integers(*cells.take(long).texts().bare(), wholes)
    wholes = np.where(wholes == numbers[long], np.abs(wholes), sizes[long].astype(np.int64))  # or it was like 1.7e18
    keys[long] = _KEY_OF_LONG + (wholes - _LONG)
    return np.where(numbers < 0, -keys, keys)


def _keys_of_instants(seconds: np.ndarray, nanoseconds: np.ndarray) -> np.ndarray:
    fine = seconds.clip(-_FINE_SECONDS, _FINE_SECONDS)
    beyond = seconds.clip(-_MOST_SECONDS, _MOST_SECONDS) - fine
    return (
        fine * NANOSECONDS
        + beyond * 10**6
        + np.where(np.abs(seconds) < _FINE_SECONDS, nanoseconds, nanoseconds // 1000)
    )


def _refuse(is_bad: np.ndarray, cells: Cells, cause: str, advice: Advice | None) -> None:
    if (index := first(is_bad)) is not None:
        raise CellError(index, f"{quoted(cells.take([index]).texts()[0])} {cause}", advice)
