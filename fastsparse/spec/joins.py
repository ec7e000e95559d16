"""What the entry of a join may hold beyond plain words."""

from typing import Self

from .sections import Section


class GivenTable(str):
    """A table in memory as a join's `file`. As text it is its description, which is all that gets stored."""

    table: object

    @classmethod
    def of(cls, table: object) -> Self:
        given = cls(f"<{type(table).__name__}>")
        given.table = table
        return given


def key_names(join: Section) -> tuple[str, ...]:
    """The columns of the input that make up its key."""
    return (join.key,) if isinstance(join.key, str) else join.key


def key_text(join: Section) -> str:
    """As a flag gives it."""
    return ",".join(key_names(join))
