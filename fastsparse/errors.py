"""The exceptions that fastsparse raises, and how their messages show what users wrote."""

import re
from collections.abc import Sequence

# A password may hold any mark, so it runs up to the last `@`. Digits and a slash after the colon are a port.
_PASSWORD = re.compile(r"(://[^\s/:]*:)(?!\d+/)\S*@")
_QUERY = re.compile(r"(://[^\s?]*\?)[^\s=]*=\S*")  # where signed URLs have their tokens
_HIDDEN = "***"


class FastsparseError(ValueError):
    """The root of every error that is the user's to mend. No message shows the secret in a URI."""

    def __init__(self, message: str = "", *details: object) -> None:
        super().__init__(without_secrets(message), *details)


class SpecError(FastsparseError):
    """The spec or the flags make no sense, whatever the data."""


class InputError(FastsparseError):
    """The data cannot be encoded as asked. `source` and `line` say where, when that is known."""

    def __init__(self, cause: str, source: str | None = None, line: int | None = None, unit: str = "line") -> None:
        self.cause = without_secrets(cause)
        self.source = source and without_secrets(source)
        self.line = line
        self.unit = unit
        super().__init__(self.cause, self.source, line, unit)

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


def without_secrets(text: str) -> str:
    """Text in which URIs have lost their passwords and queries."""
    if "://" not in text:
        return text
    return _QUERY.sub(rf"\1{_HIDDEN}", _PASSWORD.sub(rf"\1{_HIDDEN}@", text))


def printable(text: str) -> str:
    """Text with control characters spelled out, so that it cannot act on a terminal."""
    if text.isprintable():
        return text
    return "".join(character if character.isprintable() else repr(character)[1:-1] for character in text)


def quoted(text: str, limit: int = 60) -> str:
    """A user's value for a message."""
    text = without_secrets(text[: 100 * limit])  # before the cut, which could leave half a password
    return repr(text[:limit]) + ("..." if len(text) > limit else "")


def listed(names: Sequence[str], limit: int = 50) -> str:
    more = f" and {len(names) - limit:,} more" if len(names) > limit else ""
    return ", ".join(quoted(name) for name in names[:limit]) + more


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"
