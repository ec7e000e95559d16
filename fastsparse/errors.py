"""The exceptions that fastsparse raises, and how their messages show what users wrote."""

from collections.abc import Sequence


class FastsparseError(ValueError):
    """The root of every error that is the user's to mend."""


class SpecError(FastsparseError):
    """The spec or the flags make no sense, whatever the data."""


class InputError(FastsparseError):
    """The data cannot be encoded as asked. `source` and `line` say where, when that is known."""

    def __init__(self, cause: str, source: str | None = None, line: int | None = None, unit: str = "line") -> None:
        super().__init__(cause, source, line, unit)
        self.cause, self.source, self.line, self.unit = cause, source, line, unit

    def __str__(self) -> str:
        place = [printable(self.source)] if self.source else []
        place += [f"{self.unit} {self.line}"] if self.line is not None else []
        return f"{', '.join(place)}: {self.cause}" if place else self.cause


class OutputError(FastsparseError):
    """The result could not be written. Any earlier file is as it was."""


class CellError(FastsparseError):
    """A bad cell at an index of those just given. The scan turns it into an InputError with file and line."""

    def __init__(self, index: int, cause: str) -> None:
        super().__init__(cause)
        self.index = int(index)


def printable(text: str) -> str:
    """Text with control characters spelled out, so that it cannot act on a terminal."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


def quoted(text: str, limit: int = 60) -> str:
    """A user's value for a message."""
    return repr(text[:limit]) + ("..." if len(text) > limit else "")


def listed(names: Sequence[str], limit: int = 50) -> str:
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(quoted(name) for name in names[:limit]) + more


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
