"""The comparisons of --where and --positive as users write them. They are parsed, and never evaluated as code."""

import re
from numbers import Real
from typing import NamedTuple

from .checks import Given, text

_OPERATOR = r"\s*(<=|>=|!=|==|=|<|>)\s*"
_SECOND_CONDITION = re.compile(r"(\s(and|or)\s|&|\|).*[<>=]", re.IGNORECASE | re.DOTALL)


class Criterion(NamedTuple):
    """What a cell must be, such as `>=4`."""

    operator: str
    value: str
    is_quoted: bool = False  # which says that the value is a whole cell's text

    @classmethod
    def of(cls, written: str) -> "Criterion":
        """A bare value stands for `=`."""
        match = re.fullmatch(rf"{_OPERATOR}(.*)", written, re.DOTALL)
        operator, value = match.groups() if match else ("=", written)
        value = value.strip()
        is_quoted = len(value) > 1 and value[0] == value[-1] in "'\"" and value[0] not in value[1:-1]
        if is_quoted:
            value = value[1:-1]
        elif _SECOND_CONDITION.search(value):
            raise ValueError("one comparison at a time, with quotes around a value that looks like a second")
        return cls("=" if operator == "==" else operator, value, is_quoted)

    def __str__(self) -> str:
        return self.operator + (f'"{self.value}"' if self.is_quoted else self.value)

    @property
    def is_of_order(self) -> bool:
        return self.operator not in ("=", "!=")


class Condition(NamedTuple):
    """`rating>=4`. The first operator counts, so `income=>50K` has the value `>50K`."""

    column: str
    criterion: Criterion

    @classmethod
    def of(cls, written: str) -> "Condition":
        match = re.search(_OPERATOR, written)
        if not match or not written[: match.start()].strip():
            raise ValueError("a column, one of = != < <= > >=, and a value, in quotes for the shell")
        return cls(written[: match.start()].strip(), Criterion.of(written[match.start() :]))

    def __str__(self) -> str:
        return f"{self.column}{self.criterion}"


def conditions(value: Given) -> tuple[str, ...]:
    written = tuple(map(text, value if isinstance(value, list | tuple) else [value]))
    for each in written:
        Condition.of(each)
    return written


def criterion(value: Given) -> str:
    written = text(str(value) if isinstance(value, Real) else value)
    Criterion.of(written)
    return written
