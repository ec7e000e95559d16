"""Binds a spec to its inputs: spells out its columns, and loads its side tables."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager
from itertools import groupby
from typing import Any

import numpy as np

from .core.cells import Cells, Lists, Texts, pointers_of
from .core.cells import first as first_true
from .core.dictionary import Dictionary
from .core.values.index import first_of_equals
from .core.values.missing import MissingWords
from .errors import CellError, InputError, SpecError, listed, quoted
from .model import Model, TrainingInput, join_reading
from .names import Names
from .options import READING, expand_ranges, flag
from .read.input import Input, Request
from .read.sources import list_sources, open_input
from .scan.batch import Batch
from .scan.columns import InputColumn, SideTable, check_pattern
from .spec import Section, Spec, kind_of

INPUT_FOLDER = "{input_folder}"
_MAY_CHANGE_AFTER_FITTING = (*READING, "unknown", "dtype", "join", "ignore", "keep")


def join_path(join: Section, sources: Sequence[Any]) -> str:
    if not join.file.startswith(INPUT_FOLDER):
        return join.file
    if not isinstance(sources[0], str) or sources[0] == "-":
        raise InputError(f"{quoted(join.file)} lies beside the input, which is not a file; name it with --join")
    return (os.path.dirname(sources[0]) or ".") + join.file.removeprefix(INPUT_FOLDER)


@contextmanager
def _explained() -> Iterator[None]:
    """The flags that a reading error suggests would go to the main file."""
    try:
        yield
    except InputError as error:
        if not re.search("--(columns|header|separator|skip-rows)", error.cause):
            raise
        example = 'join = [{ file = "...", key = "id", columns = ["id", "name"] }]'
        cause = f"{error.cause}. A joined file takes such options from a --spec file: {example}"
        raise InputError(cause, error.source, error.line, error.unit) from None


class Side:
    """An opened side file."""

    def __init__(self, spec: Spec, join: Section, sources: Sequence[Any]) -> None:
        self.reading, self.key = join_reading(spec, join), join.get("side_key", join.key)
        self._cleaner = InputColumn("", MissingWords(self.reading.missing, self.reading.decimal), None)
        paths = list_sources(join_path(join, sources))
        with ExitStack() as opened, _explained():
            request = Request(self.reading, [self.key])
            self.inputs = [opened.enter_context(closing(open_input(path, request))) for path in paths]
            own = self.inputs[0].names
            key = own.position(self.key)
            opened.pop_all()
        self.own = {join.get("prefix", "") + name: name for at, name in enumerate(own.names) if at != key}
        self.names = Names(list(self.own), own.source)

    def load(self, wanted: Sequence[str], exact_names: bool) -> SideTable:
        names = [self.key, *(self.own[self.names.names[position]] for position in self.names.positions(wanted))]
        keys, parts = Dictionary(), [list[Any]() for _ in names]
        for source in self.inputs:
            for part in source.parts(source.names.positions(names), has_label=True):
                for batch in part():
                    if batch.rows:
                        self._add(batch, [self._clean(batch, at, name) for at, name in enumerate(names)], keys, parts)
                    if batch.fault:
                        raise batch.fault
        if not len(keys):
            raise InputError("the file to join has no rows", self.names.source)
        columns = {name: _with_empty_last(cells) for name, cells in zip(wanted, parts[1:], strict=True)}
        all_keys = Texts.joined(parts[0])
        self._refuse_equal_keys(all_keys)
        return SideTable(all_keys, columns, exact_names)

    def _clean(self, batch: Batch, column: int, name: str) -> Cells:
        try:
            return self._cleaner.read(batch.cells(column))
        except CellError as error:
            raise batch.error(error.index, f"column {quoted(name)}: {error}") from None

    def _refuse_equal_keys(self, keys: Texts) -> None:
        """A typed file and another can spell one key in two ways."""
        try:
            firsts = first_of_equals(keys)
        except CellError as error:
            raise InputError(f"column {quoted(self.key)}: {error}", self.names.source) from None
        if (repeat := first_true(firsts != np.arange(len(keys)))) is not None:
            both = f"{quoted(keys[firsts[repeat]])} and {quoted(keys[repeat])}"
            raise InputError(f"{both} are one key of {quoted(self.key)}; a join needs each once", self.names.source)

    def _add(self, batch: Any, columns: list[Any], keys: Dictionary, parts: list[list[Any]]) -> None:
        try:
            own = columns[0].texts()
        except CellError as error:
            raise batch.error(0, f"column {quoted(self.key)}: {error}") from None
        rows, known = np.flatnonzero(own.lengths()), len(keys)  # a row without a key matches nothing
        if (
            repeat := first_true(keys.add(own.take(rows).without_origins()) != np.arange(known, known + len(rows)))
        ) is not None:
            row = rows[repeat]
            raise batch.error(
                row, f"the key {quoted(own[row])} occurs twice in {quoted(self.key)}; a join needs each once"
            )
        for part, cells in zip(parts, columns, strict=True):
            cells = cells.take(rows)  # and a copy, since the batch's buffer is about to be reused
            items = Texts.joined([(cells.items if isinstance(cells, Lists) else cells).texts()])
            part.append(Lists(cells.pointers, items) if isinstance(cells, Lists) else items)

    def close(self) -> None:
        for source in self.inputs:
            source.close()


def _with_empty_last(parts: list[Any]) -> Texts | Lists:
    if len({isinstance(part, Lists) for part in parts}) > 1:
        raise InputError("a joined column holds lists in some of its files, and single values in others")
    if not isinstance(parts[0], Lists):
        return Texts.joined([*parts, Texts.of([""])])
    lengths = np.concatenate([*(np.diff(part.pointers) for part in parts), [0]])
    return Lists(pointers_of(lengths), Texts.joined([part.items for part in parts]))


def _mentioned(spec: Spec) -> list[str]:
    names = [name for entry in spec.features for name in entry[kind_of(entry)]]
    names += [entry.column for entry in spec.extract + spec.time] + [join.key for join in spec.join]
    return list(dict.fromkeys([*names, *([spec.label] if spec.label else []), *spec.keep]))


def open_first(sources: list[Any], request: Request) -> Input:
    """Opens the first input that is not an empty file, and drops those before it from `sources`."""
    while True:
        first = open_input(sources[0], request)
        if first.names.names:
            first.request = request
            return first
        first.close()
        if len(sources) == 1:
            raise InputError("there are no rows", first.names.source)
        del sources[0]


def bind(
    spec: Spec, sources: list[Any], also: Sequence[str], block_size: int | None, lenient: bool
) -> tuple[Model, Input, list[str]]:
    """The unfitted model, the opened first input, and the columns left unused.

    `also` names more columns in use. If `lenient`, a label or kept column that the input lacks is dropped.
    """
    made = [entry.name for entry in spec.extract + spec.time]
    for entry in spec.extract:
        check_pattern(entry.pattern)
    with ExitStack() as opened:
        sides = [opened.enter_context(closing(Side(spec, join, sources))) for join in spec.join]
        named = expand_ranges((*_mentioned(spec), *spec.ignore, *also))
        expected = [name for name in named if name not in made and all(side.names.find(name) is None for side in sides)]
        first = open_first(sources, Request(spec, expected, [spec.label] if lenient and spec.label else [], block_size))
        try:
            everything = _all_names(first, sides, made)
            spec = _without_absent(spec, everything) if lenient else spec
            spec = _spelled_out(spec, everything, made, {*first.list_columns, *_side_lists(sides)}, first.index_columns)
            spec = spec.updated(by_position=True) if first.reordered else spec  # so that --like does the same
            used = {name: _place(name, everything, first, sides, made) for name in [*_mentioned(spec), *also]}
            tables = []
            for side in sides:
                wanted = [name for name, place in used.items() if place is side]
                tables.append(side.load(wanted, exact_names=any(first.names.resembles(name) for name in wanted)))
            taken = {everything.position(name) for name in [*used, *spec.ignore]}
            unused = [name for at, name in enumerate(everything.names) if at not in taken]
            return Model(spec, tables, TrainingInput(first.dropped)), first, unused
        except Exception:
            first.close()
            raise


def _without_absent(spec: Spec, everything: Names) -> Spec:
    keep = [name for name in expand_ranges(spec.keep) if everything.find(name.partition("..")[0]) is not None]
    absent = {"label": None, "label_type": None} if spec.label and everything.find(spec.label) is None else {}
    return Spec(**{**spec, **absent, "keep": keep or None})


def _side_lists(sides: Sequence[Side]) -> list[str]:
    return [name for side in sides for name, own in side.own.items() if own in side.inputs[0].list_columns]


def _all_names(first: Input, sides: Sequence[Side], made: Sequence[str]) -> Names:
    given = list(dict.fromkeys([*first.names.names, *(name for side in sides for name in side.names.names)]))
    for at, name in enumerate(made):
        if name in given or name in made[:at]:
            raise SpecError(
                f"--extract or --time makes a column {quoted(name)}, but that name is taken; choose another"
            )
    return Names([*given, *made], first.names.source, first.names.is_text)


def _place(name: str, everything: Names, first: Input, sides: Sequence[Side], made: Sequence[str]) -> Any:
    """The input or side file that has the column, or None for a computed one."""
    real = everything.names[everything.position(name)]
    if real in made and real != name:
        raise SpecError(f"write the column {quoted(name)} as {quoted(real)}, as it was defined")
    files: list[Any] = [first, *sides]
    holders: list[Any] = [each for each in files if real in each.names]
    if len(holders) > 1:
        sources = listed([holder.names.source for holder in holders])
        raise InputError(
            f"the column {quoted(name)} is in each of {sources}; give the join a `prefix` in a --spec file"
        )
    return holders[0] if holders else None


def _spelled_out(spec: Spec, everything: Names, made: Sequence[str], lists: set[str], index: Sequence[str]) -> Spec:
    chain, parents = (
        [spec.label] if spec.label else [],
        {entry.name: entry.column for entry in spec.extract + spec.time},
    )
    while chain and chain[-1] in parents:
        chain.append(parents.pop(chain[-1]))
    leaks = {everything.names[everything.position(name)] for name in chain}  # the label, and what it is made from

    def expand(names: Iterable[str]) -> list[str]:
        expanded = []
        for name in names:
            low, dots, high = name.partition("..")
            if not dots or everything.find(name) is not None:
                expanded.append(name)
            elif (numbered := expand_ranges((name,))) != (name,):
                expanded += (each for each in numbered if everything.names[everything.position(each)] not in leaks)
            elif (start := everything.position(low)) <= (stop := everything.position(high)):
                expanded += (each for each in everything.names[start : stop + 1] if each not in leaks)
            else:
                raise InputError(f"the range {quoted(name)} runs backwards", everything.source)
        return expanded

    keep, ignore = list(dict.fromkeys(expand(spec.keep))), expand(spec.ignore)
    ignored = {everything.position(name) for name in ignore}
    features = [{**entry, kind_of(entry): expand(entry[kind_of(entry)])} for entry in spec.features]
    if features:  # an ignored column drops out of a range or a preset
        for entry in features:
            kind = kind_of(entry)
            left = [name for name in entry[kind] if everything.position(name) not in ignored]
            entry[kind] = left if len(left) == len(entry[kind]) or not kind.endswith("cross") else []
        features = [entry for entry in features if entry[kind_of(entry)]]
    else:
        left_out = ignored | {everything.position(name) for name in [*leaks, *keep, *index]}
        rest = [name for at, name in enumerate(everything.names) if at not in left_out]
        runs = groupby(rest, lambda name: "multi_hot" if name in lists else "one_hot")
        features = [{kind: list(names)} for kind, names in runs]
    if not features:
        raise InputError(f"no column of {listed(everything.names)} is left to encode", everything.source)
    words = {**spec, "features": features, "keep": keep or None, "ignore": ignore or None}
    return Spec(**words)


def rebind(model: Model, changes: Spec, sources: Sequence[Any]) -> Model:
    """A fitted model with other reading options, another unknown policy or value type, or newer side tables."""
    if not changes:
        return model
    for word in changes:
        if word not in _MAY_CHANGE_AFTER_FITTING:
            name = flag(kind_of(changes.features[0]) if word == "features" else word)
            raise SpecError(f"{name} cannot be combined with --like, which freezes the features, label and vocabulary")
    for name in set(changes.ignore) & set(model.columns(model.features)):
        raise SpecError(f"--ignore cannot drop {quoted(name)} under --like, which freezes the features")
    words = dict(model.spec)
    if "unknown" in changes:
        words["features"] = [
            {word: entry[word] for word in entry if word != "unknown"} for entry in model.spec.features
        ]
    if "columns" in changes:
        words["header"] = None
    spec = Spec(**words).updated(**changes)
    spec = Spec(**{**spec, "keep": list(dict.fromkeys(spec.keep)) or None})
    if len(spec.join) > len(model.spec.join):
        keys = listed([join.key for join in model.spec.join]) or "none"
        raise SpecError(f"--join can only replace a join of the training run, whose keys are: {keys}")
    tables = list(model.side_tables)
    for at, join in enumerate(spec.join):
        if any(newer.key == join.key for newer in changes.join):
            with closing(Side(spec, join, sources)) as side:
                tables[at] = side.load(list(tables[at].columns), tables[at].exact_names)
    return model.under(spec, tables)
