"""Fields within fields. `style.colour` names the `colour` of `style`, and `items.id` the `id` of each of `items`."""

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from ..errors import Advice, CellError, quoted
from .values.scalars import is_list_value

MAX_DEPTH = 200


class LeafPath(NamedTuple):
    """The keys that lead to values which have no fields of their own."""

    keys: tuple[str, ...]
    is_list: bool

    def within(self, key: str) -> "LeafPath":
        return LeafPath((key, *self.keys), self.is_list)


class Shape:
    """All that some Python values have held between them. What the `maps` hold counts as single values."""

    def __init__(self, values: Iterable[object] = (), maps: Container[str] = (), name: str = "") -> None:
        self._maps = maps
        self._prefix = name and name + "."
        self.is_map = bool(maps) and name in maps
        self.types: set[type] = set()  # of the single values, apart from gaps
        self.fields: dict[str, Shape] | None = None
        self.items: Shape | None = None
        for value in values:
            self.add(value)

    def add(self, value: object, depth: int = 0) -> None:
        if value is None or type(value) in self.types:
            return
        if self.is_map:
            self.types.add(type(value))
        elif depth < MAX_DEPTH and isinstance(value, Mapping):
            fields = self.fields = self.fields or {}
            for key, own in value.items():
                (fields.get(key) or fields.setdefault(str(key), Shape((), self._maps, f"{self._prefix}{key}"))).add(
                    own, depth + 1
                )
        elif depth < MAX_DEPTH and is_list_value(value):
            self.items = self.items or Shape((), self._maps, self._prefix[:-1])
            for item in value:
                self.items.add(item, depth + 1)
        elif not _is_gap(value):
            self.types.add(type(value))

    def leaves(self) -> list[LeafPath]:
        """In order of appearance. What has only been null or an empty list is a leaf too, but no empty object."""
        found = [leaf.within(key) for key, shape in (self.fields or {}).items() for leaf in shape.leaves()]
        if self.items:
            found += [leaf._replace(is_list=True) for leaf in self.items.leaves()]
        if self.types or (self.fields is None and self.items is None):
            found.insert(0, LeafPath((), False))
        return found

    def columns(self) -> dict[str, bool]:
        """For records: the name of each leaf, and whether it ever holds a list."""
        columns: dict[str, bool] = {}
        for keys, is_list in self.leaves():
            if keys:
                columns[".".join(keys)] = columns.get(".".join(keys), False) or is_list
        return columns

    def _at(self, name: str) -> Iterator["Shape"]:
        if self.items:
            yield from self.items._at(name)
        fields = self.fields or {}
        if name in fields:
            yield fields[name]
        for key, rest in splits_of(name):
            yield from fields[key]._at(rest) if key in fields else ()

    def _has_singles(self) -> bool:
        return bool(self.types or (self.items and self.items._has_singles()))

    def has_values(self, name: str) -> bool:
        """Whether the name has held single values or lists of them, and so does not just stand for its fields."""
        return any(shape._has_singles() for shape in self._at(name))

    def empty_columns(self) -> list[str]:
        """Those that have only been null or an empty list."""
        return [name for name in self.columns() if not self.has_values(name)]


def _is_gap(value: object) -> bool:
    return (isinstance(value, float) and value != value) or type(value).__name__ in ("NAType", "NaTType")


def splits_of(name: str) -> Iterator[tuple[str, str]]:
    """Each way to read a name as a key and a name within it, since a key may hold dots itself."""
    return ((name[:at], name[at + 1 :]) for at, character in enumerate(name) if character == ".")


def keys_for(name: str) -> list[str]:
    """The top-level keys that may hold a column."""
    return [name, *(key for key, _ in splits_of(name))]


def value_at(value: object, name: str) -> object:
    """None where the field is absent. The lists on the way give one list."""
    if isinstance(value, dict | Mapping):
        found = value.get(name)
        for key, rest in splits_of(name) if found is None else ():
            if (found := value_at(value.get(key), rest)) is not None:
                break
        if found is None and not isinstance(next(iter(value), ""), str):
            return value_at({str(key): own for key, own in value.items()}, name)
        return found
    if not is_list_value(value):
        return None
    each = (value_at(item, name) for item in value)
    return [item for found in each for item in (found if is_list_value(found) else [found])]


def values_at(records: Sequence[object], name: str, needs_objects: bool) -> list[object]:
    """With `needs_objects`, a single value where the way leads through an object is an error, and not a gap."""
    values = [value_at(record, name) for record in records]
    for row, value in enumerate(values) if needs_objects else ():
        is_whole = value is not None and not (type(value) is list and any(item is None for item in value))
        if not is_whole and (single := _single_on_the_way(records[row], name)) is not None:
            what = f"the text {quoted(single)}" if isinstance(single, str) else f"a {type(single).__name__} value"
            advice = Advice("make it an object (a dict), or pass {allow_absent} if the field is missing there")
            raise CellError(row, f"its parent is {what}, which has no fields", advice)
    return values


def _single_on_the_way(value: object, name: str) -> object:
    if isinstance(value, Mapping):
        if name in value:
            return None
        found = (_single_on_the_way(value.get(key), rest) for key, rest in splits_of(name))
    elif is_list_value(value):
        found = (_single_on_the_way(item, name) for item in value)
    else:
        return None if _is_gap(value) or (isinstance(value, str) and not value.strip()) else value
    return next((single for single in found if single is not None), None)
