"""Reads times in a format of Python's `strptime`. A directive is honoured or refused, never ignored."""

import re
import time
from datetime import UTC, datetime, timedelta, tzinfo
from typing import NamedTuple

import numpy as np

from ..core.cells import Texts, as_bytes
from ..core.dictionary import Dictionary
from ..core.values.shapes import Shapes
from ..core.values.styles import NumberStyle, rewritten_in
from ..core.zones import DAY
from ..errors import Advice, SpecError, quoted

# What C's strptime has beyond Python's, in Python's terms.
_SHORTHANDS = {
    "F": "%Y-%m-%d",
    "T": "%H:%M:%S",
    "D": "%m/%d/%y",
    "R": "%H:%M",
    "r": "%I:%M:%S %p",
    "c": "%a %b %d %H:%M:%S %Y",
    "x": "%m/%d/%y",
    "X": "%H:%M:%S",
    "e": "%d",
    "k": "%H",
    "l": "%I",
    "h": "%b",
    "P": "%p",
    "n": " ",
    "t": " ",
    ":z": "%z",
}
_DIRECTIVE = re.compile(r"%[-_0^#EO]?(:z|.|$)", re.DOTALL)
_WEEKDAYS = "aAuw"
# The directives that give each field. A format may have one of each.
_FIELDS = {
    "year": "YyG",
    "month": "mbBjUWV",
    "day": "djUWV",
    "weekday": _WEEKDAYS,
    "hour": "HI",
    "half of the day": "p",
    "minute": "M",
    "second": "S",
    "fraction": "f",
    "zone": "zZ",
}
# A directive that means nothing, or something else, without one of these others.
_NEEDS = {"I": "p", "p": "I", "G": "V", "V": "G", "U": _WEEKDAYS, "W": _WEEKDAYS}
_WIDTHS = {"a": 3, "Z": 3, "Y": 4, "y": 2, "m": 2, "b": 3, "d": 2, "H": 2, "M": 2, "S": 2}
_MONTHS = np.frombuffer(b"JanFebMarAprMayJunJulAugSepOctNovDec", "S3")
_DAYS = np.frombuffer(b"ThuFriSatSunMonTueWed", "S3")  # from the first of 1970
_ZONES = np.frombuffer(b"UTCGMT", "S3")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class Parsed(NamedTuple):
    microseconds: np.ndarray  # since 1970: in UTC if the format has a zone, else on the clock that the text shows
    bad: np.ndarray


class TimeFormat:
    def __init__(self, given: str) -> None:
        self.given = given
        self._format = _DIRECTIVE.sub(lambda match: _SHORTHANDS.get(match[1], f"%{match[1]}"), given)
        self._tokens: list[str] = re.findall(r"%.?|[^%]", self._format, re.DOTALL)
        self._directives = [token[1:] for token in self._tokens if token[0] == "%" and token != "%%"]
        self.zoned = self._has("zZ")
        self._check()

    def _has(self, directives: str) -> bool:
        return any(directive in self._directives for directive in directives)

    def _check(self) -> None:
        for directive in self._directives:
            if not directive or not any(directive in own for own in _FIELDS.values()):
                advice = Advice("for seconds since 1970, give epoch") if directive == "s" else None
                raise self._error(f"{quoted('%' + directive)} is not a directive of Python's strptime", advice)
            if directive in _NEEDS and not self._has(_NEEDS[directive]):
                raise self._error(f"%{directive} needs %{_NEEDS[directive][0]} beside it")
        for field, own in _FIELDS.items():
            if sum(directive in own for directive in self._directives) > 1:
                raise self._error(f"it gives the {field} twice")
        if self._has("V") and not self._has(_WEEKDAYS):
            raise self._error("%V needs %u beside it")
        if self._has(_WEEKDAYS) and not self._gives_date():
            raise self._error("a weekday needs a whole date beside it")

    def _gives_date(self) -> bool:
        return all(self._has(_FIELDS[field]) for field in ("year", "month", "day"))

    def check_gives(self, part: str) -> None:
        """Python would take a missing date to be 1 January 1900."""
        if part in ("year", "month", "day") and not self._has(_FIELDS[part]):
            raise self._error(f"it has no {part} for --time to take")
        if part == "weekday" and not self._gives_date():
            raise self._error("it needs a year, a month and a day for --time to take the weekday")

    def check_converts_to(self, zone: tzinfo) -> None:
        """A zone's offset depends on the date, for which Python would take one in 1900."""
        if self.zoned and not self._gives_date() and zone.utcoffset(None) is None:
            cause = "it has a zone but no whole date, which the offset of --time-zone depends on"
            raise self._error(cause, Advice("give a fixed zone, such as {time_zone} UTC or Etc/GMT-1"))

    def _error(self, cause: str, advice: Advice | None = None) -> SpecError:
        return SpecError(f"--time-format {quoted(self.given)} cannot be used: {cause}", advice)

    def advice(self) -> Advice | None:
        if self._has("Z"):
            return Advice("%Z reads only UTC and GMT, since other names of zones are ambiguous; see %z and {time_zone}")
        return None

    def parse(self, texts: Texts) -> Parsed:
        """For cells that are not empty. Those with every field at its full width are read all at once."""
        texts = self._padded(texts)
        microseconds = np.zeros(len(texts), np.int64)
        bad = np.ones(len(texts), bool)
        lengths = texts.lengths()
        for widths in self._layouts():
            rows = np.flatnonzero((lengths == sum(widths)) & bad)
            if len(rows):
                microseconds[rows], bad[rows] = self._parse_fixed(texts.take(rows), widths)
        left = np.flatnonzero(bad)
        distinct = Dictionary()
        codes = distinct.add(texts.take(left))
        found = [self._parse_one(text) for text in distinct.values().tolist()]
        microseconds[left] = np.array([each or 0 for each in found], np.int64)[codes]
        bad[left] = np.array([each is None for each in found], bool)[codes]
        return Parsed(microseconds, bad)

    def _padded(self, texts: Texts) -> Texts:
        """A time of digits alone passes for a number, so programs drop its leading zero or add `.0`."""
        if len(self._directives) < len(self._tokens) or not set(self._directives) <= set("YymdHMS"):
            return texts
        width = sum(_WIDTHS[directive] for directive in self._directives)
        if (texts.lengths() == width).all():
            return texts
        has_leading_zeros = self._directives[0] != "Y"
        style = NumberStyle(whole_width=width) if has_leading_zeros else NumberStyle()
        return Shapes(texts).rewritten(lambda cell: rewritten_in(style, cell) or cell[0])

    def _layouts(self) -> list[list[int]]:
        """The widths of the tokens, for each way in which they can have fixed ones."""
        if not set(self._directives) <= {*_WIDTHS, "f", "z"} or "%%" in self._tokens:
            return []
        fractions = (6, 3) if self._has("f") else (0,)
        zones = (5, 6) if self._has("z") else (0,)
        choices = [_WIDTHS | {"f": fraction, "z": zone} for fraction in fractions for zone in zones]
        return [
            [own[token[1]] if token[0] == "%" else len(token.encode()) for token in self._tokens] for own in choices
        ]

    def _parse_fixed(self, texts: Texts, widths: list[int]) -> Parsed:
        by_position = np.ascontiguousarray(texts.packed()[0].reshape(len(texts), -1).T)
        fields: dict[str, np.ndarray | int] = {"Y": 1900, "m": 1, "d": 1, "H": 0, "M": 0, "S": 0, "f": 0, "z": 0}
        bad = np.zeros(len(texts), bool)
        for token, own in zip(self._tokens, np.split(by_position, np.cumsum(widths)[:-1]), strict=True):
            if token[0] != "%":
                bad |= (own != as_bytes(token)[:, None]).any(axis=0)
            elif token == "%b":
                fields["m"] = _positions(own, _MONTHS) + 1
            elif token == "%a":
                fields["a"] = _positions(own, _DAYS)
            elif token == "%Z":
                bad |= _positions(own, _ZONES) < 0
            elif token == "%z":
                fields["z"] = _offsets(own, bad)
            elif token == "%y":
                fields["Y"] = (_numbers(own, bad) + 31) % 100 + 1969
            else:
                fields[token[1]] = _numbers(own, bad) * (10 ** (6 - len(own)) if token == "%f" else 1)
        year, month, day, hour, minute, second, fraction, offset = (
            np.broadcast_to(fields[name], len(texts)).astype(np.int64) for name in "YmdHMSfz"
        )
        months = (year - 1970) * 12 + month - 1
        first_day, next_first_day = ((months + step).view("M8[M]").astype("M8[D]").view(np.int64) for step in (0, 1))
        bad |= (year < 1) | (month < 1) | (month > 12) | (day < 1) | (day > next_first_day - first_day)
        bad |= (hour > 23) | (minute > 59) | (second > 59)
        if "a" in fields:
            bad |= (first_day + day - 1) % 7 != fields["a"]
        seconds = (first_day + day - 1) * DAY + hour * 3600 + minute * 60 + second - offset
        return Parsed(seconds * 10**6 + fraction, bad)

    def _parse_one(self, text: str) -> int | None:
        for zone in ("UTC", "GMT") if self._has("Z") else ("",):
            pattern = "".join(zone if token == "%Z" else token for token in self._tokens)
            try:
                found = datetime.strptime(text, pattern)
            except ValueError:
                continue
            if self._has(_WEEKDAYS + "j") and not _agrees(found, time.strptime(text, pattern)):
                return None
            return (found.replace(tzinfo=found.tzinfo or UTC) - _EPOCH) // timedelta(microseconds=1)
        return None


def _agrees(found: datetime, as_written: time.struct_time) -> bool:
    """Python lets a wrong weekday pass, and day 366 of a shorter year."""
    return (found.weekday(), found.timetuple().tm_yday) == (as_written.tm_wday, as_written.tm_yday)


def _positions(by_position: np.ndarray, words: np.ndarray) -> np.ndarray:
    """Of each cell among words of three letters, or -1."""
    cells = np.ascontiguousarray(np.pad(by_position, ((0, 1), (0, 0))).T).view(np.uint32).ravel()
    found = np.full(len(cells), -1)
    for at, word in enumerate(words.astype("S4").view(np.uint32)):
        found[cells == word] = at
    return found


def _numbers(by_position: np.ndarray, bad: np.ndarray) -> np.ndarray:
    """The number that each cell's bytes spell. Cells with anything but digits are marked in `bad`."""
    numbers = np.zeros(by_position.shape[1], np.int32)
    for digits in by_position - np.uint8(ord("0")):
        bad |= digits > 9
        numbers = numbers * 10 + digits
    return numbers


def _offsets(by_position: np.ndarray, bad: np.ndarray) -> np.ndarray:
    """The seconds of `+0130` or `+01:30`."""
    hours = _numbers(by_position[1:3], bad)
    minutes = _numbers(by_position[-2:], bad)
    is_behind = by_position[0] == ord("-")
    bad |= ~(is_behind | (by_position[0] == ord("+"))) | (hours > 23) | (minutes > 59)
    bad |= (by_position[3:-2] != ord(":")).any(axis=0)
    return np.where(is_behind, -1, 1) * (hours * 3600 + minutes * 60)
