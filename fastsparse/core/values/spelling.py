"""How a column spells its values, for whatever reads their text and keeps no vocabulary: a hash, a pattern."""

from typing import NamedTuple, TypeVar

import numpy as np

from ...errors import Advice, CellError, quoted
from .. import origins
from ..cells import Cells, Coded, Integers, Texts, first
from ..json_arrays import Json
from ..numbers import are_floats, parse_floats
from ..origins import Cell
from .precision import Precision
from .samples import Samples
from .shapes import Shapes
from .styles import NumberStyle, TimeStyle, at_offset
from .written import GAP, Number, Time, Value, padding_of, read_value

_CASINGS = (str.lower, str.capitalize, str.upper)
_OTHER_ZONE = "is not in the time zone that the column had, whose clock decides its spelling"
Style = TypeVar("Style", NumberStyle, TimeStyle)


class Spelling(NamedTuple):
    """How training spelled a column. It rewrites other spellings of a value into that one, and leaves the rest.

    A style is None where training had several, so that a typed value could have been spelled in any of them.
    """

    numbers: NumberStyle | None = NumberStyle()
    times: TimeStyle | None = TimeStyle()
    offsets: tuple[int | None, ...] = ()  # those that its times had; None stands for a time without one
    constants: tuple[tuple[str, str | None], ...] = ()  # the spelling of each one that it had
    has_words: bool = False
    has_typed_times: bool = False
    only_typed_numbers: bool = False
    precision: Precision = Precision()
    beyond_float: bool = False
    only_typed_values: bool = False  # no text was a number, a boolean or a time

    @classmethod
    def of(cls, samples: Samples) -> "Spelling":
        """Typed cells take the spelling of any text beside them; see `keeps`."""
        if samples.are_ids:
            return cls(numbers=None, times=None, has_words=True)
        values = {shape: read_value(*shape) for shape in sorted(samples.shapes)}
        numbers = [shape for shape, value in values.items() if isinstance(value, Number)]
        times = {shape: value.offset for shape, value in values.items() if isinstance(value, Time)}
        offsets = {times[shape] for shape in _text_among(list(times)) or times}
        return cls(
            numbers=NumberStyle.of(_text_among(numbers) or numbers) or _fallback(numbers, NumberStyle()),
            times=TimeStyle.of(_text_among(list(times)) or times) or _fallback(list(times), TimeStyle()),
            offsets=tuple(sorted(offsets, key=str)),
            constants=_constant_spellings(values),
            has_words=samples.has_words,
            has_typed_times=any(origin == origins.MOMENT for _, origin in samples.shapes),
            only_typed_numbers=bool(numbers) and not _text_among(numbers),
            precision=samples.text_precision
            if _mixes_precisions(samples)
            else samples.text_precision.merged(samples.typed_precision),
            beyond_float=samples.beyond_float,
            only_typed_values=bool(values) and not _text_among(list(values)),
        )

    @property
    def _keeps_text(self) -> bool:
        """As in `Index`: among words, text that looks like a value matches only typed values."""
        return self.has_words and not self.only_typed_values

    def keeps(self, samples: Samples) -> bool:
        """Whether the sampled cells are in this spelling already."""
        try:
            return not _mixes_precisions(samples) and all(self._rewrite(shape) == shape[0] for shape in samples.shapes)
        except CellError:
            return False

    def applied(self, cells: Cells) -> Cells:
        if isinstance(cells, Coded):
            cells = cells.compact()
            try:
                return Coded(cells.index, self.applied(cells.values).texts())
            except CellError as error:
                raise error.at(np.argmax(cells.index == error.index)) from None
        if isinstance(cells, Integers) and self._keeps_integers():
            return cells
        texts = cells.texts()
        if texts.origins is None and self._keeps_text:
            return texts
        if self.beyond_float:
            _refuse_floats(texts)
        texts = self.precision.respelled(texts)
        shapes = Shapes(texts)
        if self.has_typed_times and not self.has_words and shapes.has_words():
            index = int(np.argmax(shapes.judged(lambda shape: read_value(*shape) is None, for_words=True)))
            raise CellError(
                index, f"{quoted(texts[index])} is text, and the column had typed times", Advice("give it as one")
            )
        try:
            return shapes.rewritten(self._rewrite)
        except CellError as error:
            raise CellError(error.index, f"{quoted(texts[error.index])} {error.cause}", error.advice) from None

    def applied_to_one(self, cell: Cell) -> str:
        text, origin = cell
        if origin < origins.FIRST_TYPED and self._keeps_text:
            return text
        if origin == origins.EXACT and text.isdigit() and self._keeps_integers():
            return text
        if (
            (origin == origins.FLOAT and self.beyond_float)
            or self.precision.may_respell(len(text))
            or self.has_typed_times
        ):
            return self.applied(Texts.of([text], origin)).texts()[0]
        try:
            return self._rewrite(cell)
        except CellError as error:
            raise CellError(0, f"{quoted(text)} {error.cause}", error.advice) from None

    def _keeps_integers(self) -> bool:
        style = self.numbers
        is_plain = style is not None and style.whole_width <= 1 and not style.fraction_width and not style.plus
        has_plain_gaps = dict(self.constants).get(GAP, "") == ""
        return is_plain and style is not None and style.largest_plain > 19 and has_plain_gaps

    def _rewrite(self, cell: Cell) -> str:
        text, origin = cell
        value = read_value(text, origin)
        is_typed = origin >= origins.FIRST_TYPED
        if value is None or not (is_typed or self._may_rewrite_text(text, value)):
            return text
        if origin == origins.MOMENT and self.has_words and not self.offsets and not self.has_typed_times:
            raise CellError(0, "is typed, and the column had other text, which may spell it", Advice("give it as text"))
        written = self._written(value, text)
        if written is None and is_typed:
            raise CellError(
                0, "is typed, and the column spelled such values in several ways", Advice("give it as text")
            )
        return text if written is None else written

    def _may_rewrite_text(self, text: str, value: Value) -> bool:
        """As in `Index`: text insists on its padding, and among words on all of its spelling."""
        if self._keeps_text:
            return False
        if not isinstance(value, Number) or self.numbers is None or self.only_typed_numbers:
            return True
        padding = padding_of(text)
        if padding.leading or text.startswith("+") or self.numbers.whole_width > 1 or self.numbers.plus:
            return False
        return not padding.trailing or self.numbers.fraction_width > 1

    def _written(self, value: Value, text: str) -> str | None:
        if isinstance(value, Number):
            return self.numbers and self.numbers.write(value)
        if isinstance(value, str):
            unseen = "" if value == GAP else value
            return text if value == GAP and self.has_words else dict(self.constants).get(value, unseen)
        is_in_utc = text.endswith("Z") and self.times is not None and not self.times.utc
        if is_in_utc and len(self.offsets) > 1:  # the column's own zone may have been ahead of UTC at that time
            raise CellError(0, _OTHER_ZONE, Advice("give it in that zone"))
        if self.offsets and value.offset not in self.offsets:
            if value.offset == 0 and None in self.offsets:
                value = value._replace(offset=None)
            elif value.offset is not None and len(self.offsets) == 1 and self.offsets[0] is not None:
                value = at_offset(value, self.offsets[0])
            else:
                raise CellError(0, _OTHER_ZONE, Advice("give it in that zone"))
        return self.times and self.times.write(value)

    @classmethod
    def from_json(cls, stored: Json) -> "Spelling":
        parsed: Json = {
            "numbers": stored["numbers"] and _checked(NumberStyle(**stored["numbers"]), NumberStyle()),
            "times": stored["times"] and _checked(TimeStyle(**stored["times"]), TimeStyle()),
            "offsets": tuple(stored["offsets"]),
            "constants": tuple(dict(stored["constants"]).items()),
            "precision": Precision(**stored["precision"]),
        }
        return cls(**stored | parsed)

    def to_json(self) -> Json:
        nested = {"numbers": self.numbers, "times": self.times, "precision": self.precision}
        return self._asdict() | {name: part and part._asdict() for name, part in nested.items()}


def _refuse_floats(cells: Texts) -> None:
    numbers = parse_floats(cells)
    is_exact = (numbers == np.rint(numbers)) & (np.abs(numbers) < 2.0**53)
    if (index := first(are_floats(cells) & np.isfinite(numbers) & ~is_exact)) is not None:
        cause = "is a float, and the column had numbers with more digits than a float holds"
        raise CellError(index, f"{quoted(cells[index])} {cause}", Advice("give it as text"))


def _checked(style: Style, default: Style) -> Style:
    if list(map(type, style)) != list(map(type, default)):
        raise ValueError("a column's spelling is not sound")
    return style


def _mixes_precisions(samples: Samples) -> bool:
    """Whether float32 came with few digits in the text and many in the typed cells, or the other way round."""
    text = samples.text_precision
    typed = samples.typed_precision
    return text.is_single() and typed.is_single() and text.widened != typed.widened


def _text_among(shapes: list[Cell]) -> list[Cell]:
    return [shape for shape in shapes if shape[1] < origins.FIRST_TYPED]


def _fallback(shapes: list[Cell], default: Style) -> Style | None:
    """Typed cells alone can all be rewritten in one style, but text must stay as it is."""
    return None if _text_among(shapes) else default


def _constant_spellings(values: dict[Cell, Value | None]) -> tuple[tuple[str, str | None], ...]:
    spellings: dict[str, str | None] = {}
    for constant in sorted({value for value in values.values() if isinstance(value, str)}):
        shapes = [shape for shape, value in values.items() if value == constant]
        texts = {text for text, _ in _text_among(shapes) or shapes}
        spellings[constant] = texts.pop() if len(texts) == 1 else None
    for seen, unseen in (("true", "false"), ("false", "true")):
        for casing in _CASINGS:
            if spellings.get(seen) == casing(seen):
                spellings.setdefault(unseen, casing(unseen))
    return tuple(spellings.items())
