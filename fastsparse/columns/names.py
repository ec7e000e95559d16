"""Matches the column names of a spec with those of a file."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence

from ..core.nesting import splits_of
from ..errors import Advice, InputError, listed, quoted

_LONGEST_NORMALISED = 500  # any early cell may come here, and normalising many combining marks is slow


def loose(name: str) -> str:
    """What is left of a name without its case and spacing: `Movie ID` and `movie_id` agree."""
    composed = unicodedata.normalize("NFC", name) if len(name) <= _LONGEST_NORMALISED else name
    return re.sub(r"[\s_-]+", "", composed.casefold()) or name


def no_such_column(name: str) -> str:
    return f"there is no column {quoted(name)}"


def lies_within(name: str, parents: Iterable[str]) -> bool:
    """Whether the name is that of a field of one of these, as `style.colour` is of `style`."""
    return not {loose(key) for key, _ in splits_of(name)}.isdisjoint(map(loose, parents))


class LooseNames:
    """A set that holds every spelling of its names."""

    def __init__(self, names: Iterable[str] = ()) -> None:
        self._loose = frozenset(map(loose, names))

    def __bool__(self) -> bool:
        return bool(self._loose)

    def __contains__(self, name: object) -> bool:
        return bool(self._loose) and loose(str(name)) in self._loose


class Names:
    """The columns of one input."""

    def __init__(self, names: Sequence[str], source: str, is_text: bool = True, has_fields: bool = False) -> None:
        self._has_fields = has_fields or not is_text  # a dot in a CSV's header means nothing
        self.names = list(names)
        self.source = source
        self.is_text = is_text
        self._exact = {name: position for position, name in enumerate(names)}
        if len(self._exact) < len(names):
            twice = [name for name, count in Counter(names).items() if count > 1]
            advice = Advice("rename them with {header} {columns}, or give {columns} if there is no header")
            raise InputError(
                f"the column name {listed(twice)} occurs twice in {listed(self.names)}", source, advice=advice
            )
        self._within: dict[str, list[str]] | None = None
        self._loose: dict[str, list[int]] | None = None

    def __contains__(self, name: str) -> bool:
        return name in self._exact

    def resembles(self, name: str) -> bool:
        """Whether any column matches the name."""
        return bool(self._loosely(name))

    def within(self, name: str) -> list[str]:
        """The columns that are fields of this one, as `style.colour` is of `style`."""
        if self._within is None:
            self._within = {}
            for own in (own for own in self.names if "." in own and self._has_fields):
                for key, _ in splits_of(own):
                    self._within.setdefault(loose(key), []).append(own)
        return self._within.get(loose(name), []) if self._within else []

    def _loosely(self, name: str) -> list[int]:
        if self._loose is None:
            self._loose = {}
            for position, own in enumerate(self.names):
                self._loose.setdefault(loose(own), []).append(position)
        return self._loose.get(loose(name), [])

    def find(self, name: str) -> int | None:
        if name in self._exact:
            return self._exact[name]
        positions = self._loosely(name)
        if len(positions) > 1:
            raise InputError(
                f"{quoted(name)} could be any of {listed([self.names[p] for p in positions])}", self.source
            )
        return positions[0] if positions else None

    def position(self, name: str) -> int:
        position = self.find(name)
        if position is None:
            advice = Advice("the columns are {0}{1}", listed(self.names), self.hint(name))
            raise InputError(no_such_column(name), self.source, advice=advice)
        return position

    def hint(self, name: str) -> Advice:
        import difflib

        if fields := self.within(name):
            return Advice(" (name a field of it, such as {0})", quoted(fields[0]))
        if close := difflib.get_close_matches(name, self.names[:2000], 1, 0.75):
            return Advice(" (did you mean {0}?)", quoted(close[0]))
        if self.is_text and self.names and self.names[0].startswith(("#", "%")):
            return Advice(" (if that line is a comment, pass {comment} '{0}')", self.names[0][0])
        if self.is_text and len(self.names) == 1:
            return Advice(" (if that is several, give {separator})")
        return Advice(" (if those are values, name the columns with {columns})" if self.is_text else "")

    def positions(self, names: Sequence[str]) -> list[int]:
        """A column for each name. Two names never share one: the other may simply be missing."""
        taken: dict[int, str] = {}
        for name in names:
            position = self.position(name)
            if taken.setdefault(position, name) != name:
                both = f"{quoted(taken[position])} and {quoted(name)} both match {quoted(self.names[position])}"
                raise InputError(
                    both, self.source, advice=Advice("either a column is missing, or one is written in two ways")
                )
        return list(taken)
