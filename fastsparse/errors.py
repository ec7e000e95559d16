"""The exceptions that fastsparse raises, and how their messages show what users wrote."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple, SupportsInt

# A password may hold any mark, even a space, so it runs to the last `@`. Digits and a slash are a port.
_PASSWORD = re.compile(r"(://[^\s/:]*:)(?!\d+/|\s).*@")
_QUERY = re.compile(r"(://[^\s?]*\?)[^\s=]*=\S*")  # where signed URLs have their tokens
_HIDDEN = "***"
_OPTION = re.compile(r"(?<!\{)\{([a-z][a-z_]*)\}")


class Advice:
    """What a user can do about an error. `{skip_rows}` in the template names that option, and `{0}` the first value."""

    def __init__(self, template: str, *values: object) -> None:
        self.template = template
        self.values = values

    @property
    def options(self) -> frozenset[str]:
        """The options that it names, so that a caller to whom they do not apply can give other advice."""
        own = _OPTION.findall(self.template)
        return frozenset(own).union(*(value.options for value in self.values if isinstance(value, Advice)))

    def renamed(self, templates: Mapping[str, str]) -> "Advice":
        """With other words in place of some options."""
        template = _OPTION.sub(lambda option: templates.get(option[1], option[0]), self.template)
        return Advice(
            template, *(each.renamed(templates) if isinstance(each, Advice) else each for each in self.values)
        )

    def __str__(self) -> str:
        return self.template.format(*self.values, **{word: flag(word) for word in _OPTION.findall(self.template)})


class FastsparseError(ValueError):
    """The root of every error that is the user's to mend. No message shows the secret in a URI."""

    def __init__(self, cause: str = "", advice: Advice | None = None) -> None:
        self.cause = without_secrets(cause)
        self.advice = advice
        super().__init__(self.cause)

    def __str__(self) -> str:
        return f"{self.cause}; {without_secrets(str(self.advice))}" if self.advice else self.cause


class SpecError(FastsparseError):
    """The spec or the flags make no sense, whatever the data."""


class InputError(FastsparseError):
    """The data cannot be encoded as asked. `source` and `line` say where, when that is known."""

    def __init__(
        self,
        cause: str,
        source: str | None = None,
        line: int | None = None,
        unit: str = "line",
        advice: Advice | None = None,
    ) -> None:
        super().__init__(cause, advice)
        self.source = source and without_secrets(source)
        self.line = line
        self.unit = unit

    @property
    def place(self) -> "Place":
        return Place(self.source, self.line, self.unit)

    def __str__(self) -> str:
        parts = [printable(self.source)] if self.source else []
        parts += [f"{self.unit} {self.line}"] if self.line is not None else []
        return f"{', '.join(parts)}: {super().__str__()}" if parts else super().__str__()


class Place(NamedTuple):
    """Where a row is in the input: a line of text, a row of a table, or a record."""

    source: str | None = None
    line: int | None = None
    unit: str = "line"

    def error(self, cause: str, advice: Advice | None = None) -> InputError:
        return InputError(cause, self.source, self.line, self.unit, advice)


class OutputError(FastsparseError):
    """The result could not be written. Any earlier file is as it was."""


class CellError(FastsparseError):
    """A bad cell, at an index among those just given. Whoever knows where they came from makes it an InputError."""

    def __init__(self, index: SupportsInt, cause: str, advice: Advice | None = None) -> None:
        super().__init__(cause, advice)
        self.index = int(index)

    def at(self, index: SupportsInt) -> "CellError":
        """The same error, for a caller that numbers the cells otherwise."""
        return CellError(index, self.cause, self.advice)

    def in_column(self, name: str) -> "CellError":
        return CellError(self.index, f"column {quoted(name)}: {self.cause}", self.advice)

    def placed(self, place: Place) -> InputError:
        return place.error(self.cause, self.advice)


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


def flag(word: str) -> str:
    return "--" + word.replace("_", "-")
