"""Puts rows in order of time, for a split."""

from collections.abc import Set

import numpy as np

from ..core.cells import Cells, Timestamps, first
from ..core.numbers import parse_floats
from ..errors import Advice, CellError, InputError, quoted
from ..scan.recorder import Recorder
from ..spec import Section
from ..spec.options import EPOCH_UNITS


class Moments:
    """A number for each cell: its own, or its instant."""

    def __init__(self, options: Section) -> None:
        self._options = options
        self.kinds: set[str] = set()  # of the cells so far, where the format cannot make them comparable

    def of(self, cells: Cells) -> np.ndarray:
        time_format = self._options.time_format
        if ("%" in time_format and time_format != "%s") or isinstance(cells, Timestamps):
            moments = np.full(len(cells), np.inf)
        else:
            moments = parse_floats(cells) / EPOCH_UNITS.get(time_format, 1)
        is_time = np.isinf(moments)
        if time_format == "iso":
            self.kinds.update(["times"] * bool(is_time.any()) + ["numbers"] * bool(np.isfinite(moments).any()))
        if len(times := np.flatnonzero(is_time)) or len(self._options):
            from ..columns.times import TimeReader  # plain numbers need none of the libraries that this loads

            reader = TimeReader(self._options)  # which also checks the options
            try:
                if len(times):
                    moments[times] = reader.instants(cells if is_time.all() else cells.take(times))
            except CellError as error:
                raise error.at(times[error.index]) from None
        if (index := first(np.isnan(moments))) is not None:
            raise CellError(index, "the time is missing, so --holdout-time cannot place the row")
        return moments


class TimeInputs(Moments):
    def __init__(self, recorder: Recorder, name: str, options: Section) -> None:
        super().__init__(options)
        self.stream = recorder.numbers(name, self.of)


def refuse_mixed_kinds(name: str, kinds: Set[str]) -> None:
    if len(kinds) > 1:
        cause = "it holds both numbers and times, which --holdout-time cannot put in one order"
        raise InputError(
            f"column {quoted(name)}: {cause}", advice=Advice("say what the numbers are with {time_format}")
        )
