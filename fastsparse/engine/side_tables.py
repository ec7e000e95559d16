"""Finds and opens the side file of a join."""

import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

from ..columns.joined import SideTable
from ..columns.names import LooseNames, Names, loose, no_such_column
from ..errors import Advice, InputError, quoted
from ..files.locations import FileReference
from ..model.model import OWN_READING_OPTIONS, join_reading
from ..read.input import ReadRequest
from ..read.listing import STDIN, archive_and_member
from ..read.sources import Source, all_fields, list_sources
from ..scan.batch import Batch
from ..spec import Section, Spec
from ..spec.joins import GivenTable, key_names, key_text
from .side_rows import SideRows

INPUT_FOLDER = "{input_folder}"
OTHER_KEY_NAME = Advice(
    "the two files name the key differently, give the joined file's name for it as `side_key` in a {spec} file: {0}",
    'join = [{ file = "...", key = "film", side_key = "id" }]',
)
_JOIN_FLAGS = {"columns": "{join_columns}", "separator": "{join_separator}"}


def _join_path(file: str, sources: Sequence[Source]) -> str:
    if not file.startswith(INPUT_FOLDER):
        return file
    if sources[0].location in (None, STDIN):
        raise InputError(
            f"{quoted(file)} lies beside the input, which is not a file", advice=Advice("name it with {join}")
        )
    return (os.path.dirname(sources[0].name) or ".") + file.removeprefix(INPUT_FOLDER)


def _side_sources(join: Section, sources: Sequence[Source]) -> list[Source]:
    given = join.file.table if isinstance(join.file, GivenTable) else _join_path(join.file, sources)
    return list_sources(given, join.member)


def side_files(join: Section, sources: Sequence[Source]) -> list[tuple[str, FileReference]]:
    """What a join reads, by name, without looking into archives."""
    if isinstance(join.file, GivenTable):
        return []
    path = _join_path(join.file, sources)
    within = archive_and_member(path)
    return [(side.name, file) for side in list_sources(within[0] if within else path) for file in side.files]


def with_joins_resolved(spec: Spec, sources: Sequence[Source]) -> Spec:
    """FILE:KEY is cut at its last colon, but a key may hold one too, as RecBole's `item_id:token` does."""
    joins = [_resolved(join, sources) for join in spec.join]
    return spec if joins == list(spec.join) else Spec(**{**spec, "join": joins})


def _resolved(join: Section, sources: Sequence[Source]) -> Section:
    choices = [join]
    while ":" in os.path.basename(choices[-1].file) and isinstance(join.key, str):
        file, _, start = choices[-1].file.rpartition(":")
        choices.append(Section({**join, "file": file, "key": f"{start}:{choices[-1].key}"}))
    for choice in choices if len(choices) > 1 else ():
        try:
            _side_sources(choice, sources)
        except InputError:
            continue
        return choice
    return join


def with_keys_as_in(changes: Spec, trained: Spec) -> Spec:
    """A join that replaces one of training's may name the columns of its key in another order."""
    joins = [_with_key_as_in(join, trained) for join in changes.join]
    return changes if joins == list(changes.join) else Spec(**{**changes, "join": joins})


def _with_key_as_in(join: Section, trained: Spec) -> Section:
    if key_text(join) in map(key_text, trained.join):
        return join
    given = list(map(loose, _parts_of(join.key)))
    for old in trained.join:
        wanted = list(map(loose, key_names(old)))
        if sorted(wanted) == sorted(given):
            words = {**join, "key": old.key}
            if len(given) > 1 and len(own := _parts_of(join.get("side_key", ()))) == len(given):
                words["side_key"] = tuple(own[given.index(name)] for name in wanted)
            return Section(words)
    return join


def all_key_names(spec: Spec) -> list[str]:
    return [name for join in spec.join for name in _parts_of(join.key)]


@contextmanager
def explaining_keys(keys: Sequence[str]) -> Iterator[None]:
    """A key that one of the two files lacks may have another name there."""
    try:
        yield
    except InputError as error:
        if error.cause not in map(no_such_column, keys) or "side_key" in str(error.advice):
            raise
        raise error.place.error(error.cause, Advice("{0}. If {1}", error.advice, OTHER_KEY_NAME)) from None


@contextmanager
def _explained() -> Iterator[None]:
    """The flags that a reading error suggests would go to the main file."""
    try:
        yield
    except InputError as error:
        if not error.advice or not (own := error.advice.options.intersection(OWN_READING_OPTIONS)):
            raise
        advice = error.advice.renamed(_JOIN_FLAGS)
        if not own <= _JOIN_FLAGS.keys():
            example = 'join = [{ file = "...", key = "id", header = true }]'
            advice = Advice("{0}. A joined file takes other such options from a {spec} file: {1}", advice, example)
        raise error.place.error(error.cause, advice) from None


class SideFile:
    """An opened side file. `join` is the spec's entry, with a key of several columns as a tuple."""

    def __init__(self, spec: Spec, join: Section, sources: Sequence[Source]) -> None:
        reading = join_reading(spec, join)
        self._reading = reading
        self._text_columns = spec.columns_of("text")
        prefix = join.get("prefix", "")
        maps = LooseNames(name.removeprefix(prefix) for name in spec.columns_of("weighted"))
        own_key = join.get("side_key", join.key)
        with ExitStack() as opened, _explained():
            files = _side_sources(join, sources)
            request = ReadRequest(reading, _parts_of(own_key), maps=maps)
            first = opened.enter_context(closing(files[0].open(request)))
            if first.has_records and all(file.can_be_read_again() for file in files):
                request = request._replace(shape=all_fields(files, request))
                first = opened.enter_context(closing(files[0].open(request)))
            self._keys = (
                [own_key] if isinstance(own_key, str) and first.names.resembles(own_key) else _parts_of(own_key)
            )
            with explaining_keys(self._keys):
                key_positions = first.names.positions(self._keys)
            self.join = Section({**join, "key": _parts_of(join.key)}) if len(self._keys) > 1 else join
            if len(key_names(self.join)) != len(self._keys):
                raise InputError("`key` and `side_key` name different numbers of columns", first.names.source)
            opened.pop_all()
        self._first = first
        self._others = files[1:]
        self._request = request
        own_names = enumerate(first.names.names)
        self._own_names = {prefix + name: name for at, name in own_names if at not in key_positions}
        self.names = Names(list(self._own_names), first.names.source, first.names.is_text)
        self.list_columns = [prefix + name for name in first.list_columns]

    def load(self, wanted: Sequence[str], exact_names: bool, lists_allowed: bool) -> SideTable:
        """With `lists_allowed`, a key may have many rows."""
        own_names = [self._own_names[self.names.names[at]] for at in self.names.positions(wanted)]
        texts = LooseNames(self._text_columns)
        as_written = [own for name, own in zip(wanted, own_names, strict=True) if name in texts]
        rows = SideRows(self.names.source, self._keys, own_names, self._reading, as_written)
        for batch in self._batches([*self._keys, *own_names]):
            rows.add(batch)
        return rows.table(wanted, exact_names, lists_allowed)

    def _batches(self, names: Sequence[str]) -> Iterator[Batch]:
        for source in [None, *self._others]:
            with _explained(), closing(source.open(self._request) if source else self._first) as opened:
                opened.admit(names)
                for task in opened.tasks(opened.names.positions(names), has_label=True) if opened.names.names else ():
                    for read in task():
                        if read.batch.rows:
                            yield read.batch
                        if read.fault:
                            raise read.fault

    def close(self) -> None:
        self._first.close()


def _parts_of(key: str | Sequence[str]) -> tuple[str, ...]:
    return tuple(part.strip() for part in key.split(",")) if isinstance(key, str) else tuple(key)
