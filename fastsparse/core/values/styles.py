"""The ways in which programs write numbers and times. Each style can be inferred from examples."""

import re
from collections.abc import Collection, Iterator
from datetime import datetime, timedelta
from typing import NamedTuple

from ..origins import Cell
from .written import MIDNIGHT, NUMBER, TIME, Number, Time, read_offset, read_value

_NO_LIMIT = 10_000  # beyond the magnitude of any number that `read_value` reads


class NumberStyle(NamedTuple):
    """The defaults write numbers as typed tables are spelled: `4`, `0.25`, `1e-05`."""

    point: str = "."
    plus: bool = False
    signed_zero: bool = False
    whole_width: int = 1  # the fewest digits before the point
    fraction_width: int = 0  # and after it
    smallest_plain: int = -4  # magnitudes beyond these two take an exponent
    largest_plain: int = _NO_LIMIT
    letter: str = "e"
    exponent_plus: bool = True
    exponent_width: int = 2
    mantissa_width: int = 0  # the fewest digits after the point, before an exponent
    fixed_scale: bool = False  # as of a decimal column: `fraction_width` places, with an exponent or without

    def write(self, number: Number) -> str:
        negative = number.negative and (self.signed_zero or bool(number.digits))
        sign = "-" if negative else "+" if self.plus else ""
        magnitude = -self.fraction_width if self.fixed_scale and not number.digits else number.magnitude
        if self.smallest_plain <= magnitude <= self.largest_plain:
            return sign + self._plain(number)
        return sign + self._with_exponent(number.digits or "0", magnitude)

    def _plain(self, number: Number) -> str:
        places = number.magnitude + 1 if number.digits else 0  # before the point
        whole = number.digits[: max(places, 0)].ljust(places, "0")
        fraction = "0" * -places + number.digits[max(places, 0) :]
        return self._joined(whole.zfill(self.whole_width), fraction, self.fraction_width) or "0"

    def _with_exponent(self, digits: str, magnitude: int) -> str:
        width = self.fraction_width + magnitude if self.fixed_scale else self.mantissa_width
        sign = "-" if magnitude < 0 else "+" if self.exponent_plus else ""
        exponent = str(abs(magnitude)).zfill(self.exponent_width)
        return self._joined(digits[0], digits[1:], width) + self.letter + sign + exponent

    def _joined(self, whole: str, fraction: str, width: int) -> str:
        fraction = fraction.ljust(width, "0")
        return whole + self.point + fraction if fraction else whole

    @classmethod
    def of(cls, cells: Collection[Cell]) -> "NumberStyle | None":
        """A style that writes each of these numbers as it is written, if there is one."""
        matches = [match for text, _ in cells if (match := NUMBER.fullmatch(text))]
        return next((style for style in _number_styles(matches) if _reproduces(style, cells)), None)


PLAIN_DIGITS = NumberStyle(smallest_plain=-400)  # for typed decimals


def _number_styles(matches: list[re.Match[str]]) -> Iterator[NumberStyle]:
    plain = [match for match in matches if not match["exponent"]]
    scientific = [match for match in matches if match["exponent"]]
    exponents = [int(match["exponent"]) for match in scientific]
    small = [exponent for exponent in exponents if exponent < 0]
    large = [exponent for exponent in exponents if exponent >= 0]
    plain_magnitudes = [_magnitude(match) for match in plain]
    default = NumberStyle()
    style = NumberStyle(
        point=max((match["point"] or "" for match in matches), default="") or default.point,
        plus=any(match["sign"] == "+" for match in matches),
        signed_zero=any(match["sign"] == "-" and _is_zero(match) for match in matches),
        whole_width=_width([match["whole"] for match in plain], padded_at=0, default=1),
        fraction_width=_width([match["fraction"] or "" for match in plain], padded_at=-1, default=0),
        smallest_plain=max(small) + 1 if small else min([default.smallest_plain, *plain_magnitudes]),
        largest_plain=min(large) - 1 if large else default.largest_plain,
        letter=scientific[0]["letter"] if scientific else default.letter,
        exponent_plus=all(match["exponent"][0] in "+-" for match in scientific),
        exponent_width=_width([match["exponent"].lstrip("+-") for match in scientific], padded_at=0, default=2),
        mantissa_width=_width([match["fraction"] or "" for match in scientific], padded_at=-1, default=0),
    )
    yield style
    if scientific:
        scale = len(scientific[0]["fraction"] or "") - exponents[0]
        yield style._replace(fixed_scale=True, fraction_width=max(scale, 0))


def _width(runs: list[str], padded_at: int, default: int) -> int:
    """The least number of digits that these runs were padded to. Only a zero at the padded end proves padding."""
    shortest = min(map(len, runs), default=default)
    is_padded = any(run and run[padded_at] == "0" for run in runs)
    return shortest if is_padded else min(shortest, default)


def _is_zero(match: re.Match[str]) -> bool:
    return not (match["whole"] + (match["fraction"] or "")).strip("0")


def _magnitude(match: re.Match[str]) -> int:
    fraction = match["fraction"] or ""
    return 0 if _is_zero(match) else len((match["whole"] + fraction).lstrip("0")) - 1 - len(fraction)


class TimeStyle(NamedTuple):
    """The defaults write times as typed tables are spelled: `2024-02-29 10:00:00.5`, with `Z` or `+0100` if zoned."""

    separator: str = " "
    bare_dates: bool = False  # midnight is written as the date alone
    bare_minutes: bool = False  # zero seconds are left out
    bare_seconds: bool = True  # a zero fraction is left out
    point: str = "."
    fraction_width: int = 0
    fraction_step: int = 1  # 3 if a fraction has just three, six or nine digits
    utc: str = "Z"  # or empty, if UTC is written as any other offset
    offset_separator: str = ""
    bare_hours: bool = False  # an offset's zero minutes are left out

    def write(self, time: Time) -> str:
        if self.bare_dates and time.date and time == Time(time.date, MIDNIGHT, "", None):
            return time.date
        clock = time.clock
        if time.fraction or not self.bare_seconds:
            width = max(self.fraction_width, len(time.fraction) + -len(time.fraction) % self.fraction_step)
            clock += self.point + time.fraction.ljust(width, "0")
        elif self.bare_minutes:
            clock = clock.removesuffix(":00")
        zone = "" if time.offset is None else self.write_offset(time.offset)
        return (time.date and time.date + self.separator) + clock + zone

    def write_offset(self, offset: int) -> str:
        if offset == 0 and self.utc:
            return self.utc
        parts = [abs(offset) // 3600, abs(offset) // 60 % 60, abs(offset) % 60]
        while parts[-1] == 0 and len(parts) > (1 if self.bare_hours else 2):
            parts.pop()
        return ("-" if offset < 0 else "+") + self.offset_separator.join(f"{part:02}" for part in parts)

    @classmethod
    def of(cls, cells: Collection[Cell]) -> "TimeStyle | None":
        """A style that writes each of these times as it is written, if there is one."""
        matches = [match for text, _ in cells if (match := TIME.fullmatch(text))]
        clocks = [match for match in matches if match["minutes"]]
        fractions = [match["fraction"] for match in clocks if match["fraction"]]
        offsets = [match["zone"] for match in clocks if match["zone"] not in (None, "Z")]
        style = cls(
            separator=max((match["separator"] for match in clocks), default="") or " ",
            bare_dates=len(clocks) < len(matches),
            bare_minutes=any(not match["seconds"] for match in clocks),
            bare_seconds=not clocks or len(fractions) < len(clocks),
            point=max((match["point"] or "" for match in clocks), default="") or ".",
            fraction_width=_width(fractions, padded_at=-1, default=1),
            utc="" if any(read_offset(zone) == 0 for zone in offsets) else "Z",
            offset_separator=":" if any(":" in zone for zone in offsets) else "",
            bare_hours=any(len(zone) == 3 for zone in offsets),
        )
        return next((each for each in (style, style._replace(fraction_step=3)) if _reproduces(each, cells)), None)


def rewritten_in(style: NumberStyle | TimeStyle, cell: Cell) -> str | None:
    """None if the cell is not a value of the style's kind."""
    value = read_value(*cell)
    if isinstance(style, NumberStyle):
        return style.write(value) if isinstance(value, Number) else None
    return style.write(value) if isinstance(value, Time) else None


def _reproduces(style: NumberStyle | TimeStyle, cells: Collection[Cell]) -> bool:
    return all(rewritten_in(style, cell) == cell[0] for cell in cells)


def at_offset(time: Time, offset: int) -> Time:
    """The same instant on another clock. A time that is not in the calendar stays as it is."""
    if time.offset is None or time.offset == offset:
        return time
    try:
        moved = datetime.fromisoformat(f"{time.date} {time.clock}") + timedelta(seconds=offset - time.offset)
    except (ValueError, OverflowError):
        return time
    return Time(moved.date().isoformat(), moved.time().isoformat(), time.fraction, offset)
