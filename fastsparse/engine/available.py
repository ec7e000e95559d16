"""The columns that a spec can name in training, and what its ranges and defaults stand for among them."""

from collections.abc import Iterable, Sequence, Set
from itertools import groupby

from ..columns.joined import SideTable
from ..columns.names import Names
from ..errors import Advice, InputError, SpecError, listed, quoted
from ..read.input import Input
from ..spec import Spec
from ..spec.checks import expand_ranges
from ..spec.kinds import KINDS, LIST_KINDS, kind_of
from ..spec.sections import Words
from .side_tables import SideFile


class AvailableColumns:
    """Those of the first input, then those of the side files, then the `made` ones of --extract and --time."""

    def __init__(self, first: Input, sides: Sequence[SideFile], made: Sequence[str]) -> None:
        self._first = first
        self._sides = sides
        self._made = made
        given = list(dict.fromkeys([*first.names.names, *(name for side in sides for name in side.names.names)]))
        for at, name in enumerate(made):
            if name in given or name in made[:at]:
                cause = f"--extract or --time makes a column {quoted(name)}, but that name is taken"
                raise SpecError(cause, Advice("choose another"))
        has_fields = not all(side.names.is_text for side in sides)
        self._names = Names([*given, *made], first.names.source, first.names.is_text, has_fields)

    def _real(self, name: str) -> str:
        """The column's name as its file spells it."""
        return self._names.names[self._names.position(name)]

    def other_than(self, names: Iterable[str]) -> list[str]:
        taken = set(map(self._names.position, names))
        return [name for at, name in enumerate(self._names.names) if at not in taken]

    def without_absent(self, spec: Spec) -> Spec:
        """Drops a label, weight, group and kept columns that are not here."""
        keep = [name for name in expand_ranges(spec.keep) if self._names.find(name.partition("..")[0]) is not None]
        roles = spec.only(["label", "weight", "group"])
        absent = [word for word, name in roles.items() if self._names.find(name) is None]
        absent += ["label_type", "positive"] if "label" in absent else []
        return Spec(**{**spec, **dict.fromkeys(absent), "keep": keep or None})

    def spelled_out(self, spec: Spec, no_defaults: Sequence[str]) -> Spec:
        """The spec with each range as its columns, and with features for the rest if it has none or asks for it.

        Where `no_defaults` keeps some columns from being those, it may end without features.
        """
        leaks = set(map(self._real, _label_and_its_sources(spec)))
        keep = list(dict.fromkeys(self._expanded(spec.keep, leaks)))
        ignore = self._expanded(spec.ignore, leaks)
        ignored = set(map(self._real, ignore))
        declared = self._expanded(spec.lists, leaks)
        lists = self._typed_lists() | set(map(self._real, declared))
        features = []
        for entry in spec.features:
            kind = kind_of(entry)
            names = self._expanded(entry[kind], leaks)
            left = [name for name in names if self._real(name) not in ignored]
            if left and (len(left) == len(names) or not KINDS[kind].combines):
                features.append({**entry, kind: left})
        if spec.rest or not spec.features:
            named = [name for entry in features for name in entry[kind_of(entry)]]
            roles = [*leaks, *keep, *filter(None, [spec.weight, spec.group])]
            rest = self.other_than([*named, *roles, *ignore, *self._first.index_columns, *no_defaults])
            if spec.rest == "weighted":
                self._refuse_fields(rest)
            features += self._features_for(rest, spec.rest or "one_hot", lists)
        if not features and not no_defaults:
            raise InputError(f"no column of {listed(self._names.names)} is left to encode", self._names.source)
        spelled = {"features": features or None, "keep": keep or None, "ignore": ignore or None, "rest": None}
        spec = Spec(**{**spec, **spelled})
        self._refuse_idle_lists(spec, declared)
        return Spec(**{**spec, "lists": self._taken_by_item(spec, lists) or None})

    def _refuse_fields(self, rest: Sequence[str]) -> None:
        """An object has become its fields by now, and their numbers would pass for names."""
        for name in () if self._first.names.is_text and not self._first.has_records else rest:
            if "." in name:
                advice = Advice("name its object in {weighted}, or the field in another flag")
                raise SpecError(f"--rest weighted cannot take {quoted(name)}, which may be an entry of a map", advice)

    def _typed_lists(self) -> set[str]:
        return {*self._first.list_columns, *(name for side in self._sides for name in side.list_columns)}

    def _refuse_idle_lists(self, spec: Spec, declared: Sequence[str]) -> None:
        takers = [name for name, kind in KINDS.items() if kind.takes_items]
        taken = set(map(self._real, [*spec.columns_of(*takers), *spec.ignore]))
        for name in declared:
            if self._real(name) not in taken:
                raise SpecError(f"--lists {quoted(name)} does nothing unless --hash, --cross or --hash-cross names it")

    def _taken_by_item(self, spec: Spec, lists: Set[str]) -> list[str]:
        """The columns of lists, for the kinds that take single values too. A stored encoding goes by these alone."""
        lists = {*lists, *map(self._real, spec.columns_of(*LIST_KINDS))}
        entries = [
            each for each in spec.features if KINDS[kind_of(each)].takes_items and kind_of(each) not in LIST_KINDS
        ]
        names = [name for entry in entries for name in entry[kind_of(entry)]]
        # A separator that no list would use can only mean that the feature's own columns are lists.
        is_spare = (
            bool(spec.item_separator)
            and not spec.columns_of(*LIST_KINDS)
            and not any(self._real(name) in lists for name in names)
        )
        for entry in entries:
            own = set(map(self._real, entry[kind_of(entry)]))
            if (entry.item_separator and own.isdisjoint(lists)) or (is_spare and kind_of(entry) != "text"):
                lists |= own
        return list(dict.fromkeys(name for name in names if self._real(name) in lists))

    def _expanded(self, names: Iterable[str], leaks: set[str]) -> list[str]:
        """A range leaves out the `leaks`, which would give the label away."""
        expanded: list[str] = []
        for name in names:
            low, dots, high = name.partition("..")
            if self._names.find(name) is None and (fields := self._names.within(name)):
                expanded += (each for each in fields if each not in leaks)
            elif not dots or self._names.find(name) is not None:
                expanded.append(name)
            elif (numbered := expand_ranges((name,))) != (name,):
                expanded += (each for each in numbered if self._real(each) not in leaks)
            elif (start := self._names.position(low)) <= (stop := self._names.position(high)):
                expanded += (each for each in self._names.names[start : stop + 1] if each not in leaks)
            else:
                raise InputError(f"the range {quoted(name)} runs backwards", self._names.source)
        return expanded

    def _features_for(self, names: Sequence[str], kind: str, lists: Set[str]) -> list[Words]:
        runs = groupby(names, lambda name: "multi_hot" if name in lists and not KINDS[kind].takes_items else kind)
        return [{own: list(run)} for own, run in runs]

    def load_side_tables(self, used: Sequence[str], as_lists: Set[str]) -> list[SideTable]:
        """Each with those of the used columns that it holds. Nothing needs single values of those `as_lists`."""
        holders = {name: self._holder_of(name) for name in used}
        tables = []
        for side in self._sides:
            wanted = [name for name, holder in holders.items() if holder is side.names]
            exact_names = any(map(self._first.names.resembles, wanted))
            tables.append(side.load(wanted, exact_names, lists_allowed=bool(wanted) and as_lists >= set(wanted)))
        return tables

    def _holder_of(self, name: str) -> Names | None:
        """The names of the one file that has the column, or None for a made one."""
        real = self._real(name)
        if real in self._made and real != name:
            raise SpecError(f"write the column {quoted(name)} as {quoted(real)}, as it was defined")
        holders = [names for names in (self._first.names, *(side.names for side in self._sides)) if real in names]
        if len(holders) > 1:
            cause = f"the column {quoted(name)} is in each of {listed([holder.source for holder in holders])}"
            raise InputError(cause, advice=Advice("give the join a `prefix` in a {spec} file"))
        return holders[0] if holders else None


def _label_and_its_sources(spec: Spec) -> list[str]:
    parents = {entry.name: entry.column for entry in spec.extract + spec.time}
    names = [spec.label] if spec.label else []
    while names and names[-1] in parents:
        names.append(parents.pop(names[-1]))
    return names
