"""Reads times for an encoding that was trained under format version 1, whose columns hold what Arrow made of them."""

from datetime import datetime

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from ..core.arrow import fixed_width, nulls, to_arrow
from ..core.cells import Texts
from ..spec import Section
from .time_formats import Parsed
from .times import TimeReader, part_of

_END_OF_2037 = 2_145_916_799
_MONTHS_AFTER_SHORT_ONES = (3, 5, 7, 10, 12)


class ArrowFormat:
    """C's strptime, which ignores the directives that it cannot honour."""

    def __init__(self, given: str) -> None:
        self._given = given
        self.zoned = "%z" in given

    def advice(self) -> None:
        return None

    def parse(self, texts: Texts) -> Parsed:
        times = pc.strptime(to_arrow(texts), self._given, "s", error_is_null=True)
        unread = nulls(times)
        bad = np.zeros(len(texts), bool) if unread is None else unread
        seconds = np.where(bad, 0, fixed_width(times, np.int64))
        # Arrow rolls 30 February over into March, so Python checks the days that may have been.
        is_early = (part_of(seconds, "day") <= 3) & np.isin(part_of(seconds, "month"), _MONTHS_AFTER_SHORT_ONES)
        for at in np.flatnonzero(is_early & ~bad).tolist():
            bad[at] = self._is_beyond_its_month(texts[at])
        return Parsed(seconds * 10**6, bad)

    def _is_beyond_its_month(self, text: str) -> bool:
        try:
            datetime.strptime(text, self._given)
        except ValueError:
            return True
        return False


class Version1TimeReader(TimeReader):
    """Arrow's rules for zones end in 2037."""

    def __init__(self, options: Section) -> None:
        super().__init__(Section(options.only(["time_zone"])))
        self.format = options.time_format
        self.pattern = ArrowFormat(self.format) if "%" in self.format else None
        self._zone_name = options.time_zone

    def check_gives(self, part: str) -> None:
        return None

    def _on_clock(self, instants: np.ndarray) -> np.ndarray:
        ticks = pa.py_buffer(np.ascontiguousarray(instants))
        times = pa.Array.from_buffers(pa.timestamp("s", self._zone_name), len(instants), [None, ticks])
        try:
            return fixed_width(pc.local_timestamp(times), np.int64)
        except pa.ArrowInvalid:  # Arrow has no rules of its own, and on Windows may find none
            ruled = np.minimum(instants, _END_OF_2037)
            return super()._on_clock(ruled) + (instants - ruled)
