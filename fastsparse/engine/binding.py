"""Binds a spec or a fitted model to its inputs: opens the first, finds the columns, and loads the side tables."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from typing import NamedTuple

from ..columns.extracted import check_pattern
from ..columns.names import LooseNames, Names
from ..errors import Advice, SpecError, flag, listed, quoted
from ..model.model import Model, TrainingInput
from ..read.input import ReadRequest
from ..read.sources import Source
from ..read.text.dropped import Inherited
from ..spec import Spec
from ..spec.checks import expand_ranges
from ..spec.joins import key_names, key_text
from ..spec.kinds import KINDS, LIST_KINDS, kind_of
from ..spec.options import READING_OPTIONS, ROW_OPTIONS, TIME_OPTIONS
from .available import AvailableColumns
from .late_fields import GIVE_A_FILE, GIVE_LABELS, OpenedInputs, absent_from, must_not_come, possible_parents
from .side_tables import SideFile

_MAY_CHANGE_AFTER_FITTING = (
    *READING_OPTIONS,
    "unknown",
    "dtype",
    "join",
    "ignore",
    "keep",
    "weight",
    "group",
    *ROW_OPTIONS,
)


class Binding(NamedTuple):
    model: Model
    inputs: OpenedInputs
    read_request: ReadRequest  # for the scan
    unused: list[str] | None  # the columns that have no role; None where that depends on the learners in use


def _mentioned(spec: Spec) -> list[str]:
    return list(dict.fromkeys([*(name for entry in spec.features for name in entry[kind_of(entry)]), *_sources(spec)]))


def _sources(spec: Spec) -> list[str]:
    """The columns that something other than a feature reads."""
    names = [entry.column for entry in spec.extract + spec.time]
    names += [name for join in spec.join for name in key_names(join)]
    return [*names, *filter(None, [spec.label, spec.weight]), *spec.kept_names()]


def _taken_as_lists(spec: Spec, also_used: Sequence[str]) -> set[str]:
    """The columns of which nothing needs single values."""
    singles = {*_sources(spec), *also_used}
    for kind in KINDS.keys() - {*LIST_KINDS, "text"}:
        singles |= set(spec.columns_of(kind)) - set(spec.lists if KINDS[kind].takes_items else ())
    return set(_mentioned(spec)) - singles


def _maps_of(spec: Spec) -> LooseNames:
    """The columns whose objects are maps, where others' are nested fields."""
    return LooseNames(expand_ranges(tuple(spec.columns_of("weighted"))))


def _with_extracts_resolved(spec: Spec, tables: Sequence[Names]) -> Spec:
    """NAME=COL:REGEX is cut at its first colon, but a column may hold one too, as RecBole's `class:token_seq` does."""
    known = [*tables, Names(list({entry.name: None for entry in spec.extract + spec.time}), "")]
    entries = []
    for entry in spec.extract:
        pieces = f"{entry.column}:{entry.pattern}".split(":")
        cuts = range(entry.column.count(":") + 1, len(pieces))
        choices = [{"column": ":".join(pieces[:cut]), "pattern": ":".join(pieces[cut:])} for cut in cuts]
        found = (each for each in choices if each["pattern"] and any(own.resembles(each["column"]) for own in known))
        entries.append({**entry, **next(found, {})})
    return spec if entries == list(spec.extract) else Spec(**{**spec, "extract": entries})


def bind(
    spec: Spec,
    sources: Sequence[Source],
    also_used: Sequence[str],
    block_size: int | None,
    optional_label: bool,
    roles: Sequence[str] = (),
) -> Binding:
    """For training. With `optional_label`, a label or kept column that the input lacks is dropped.

    `roles` are the columns of an event. With them, only joined columns are features by default, and there may be none.
    """
    defaults_from_joins = bool(roles)
    made = [entry.name for entry in spec.extract + spec.time]
    with ExitStack() as opened:
        sides = [opened.enter_context(closing(SideFile(spec, join, sources))) for join in spec.join]
        spec = Spec(**{**spec, "join": [side.join for side in sides]}) if sides else spec

        def from_input(names: Sequence[str]) -> list[str]:
            own = (name for name in expand_ranges(tuple(names)) if name not in made)
            return [
                name for name in own if not any(side.names.resembles(name) or side.names.within(name) for side in sides)
            ]

        expected = from_input([*_mentioned(spec), *spec.ignore, *also_used])
        optional = [spec.label] if optional_label and spec.label else []
        inputs = OpenedInputs.of(sources, ReadRequest(spec, expected, optional, block_size, maps=_maps_of(spec)))
        try:
            takes_all = (bool(spec.rest) or not spec.features) and not defaults_from_joins
            takes_all |= any(".." in name for name in expected)
            spread = from_input([*(name for entry in spec.features for name in entry[kind_of(entry)]), *spec.keep])
            inputs = inputs.with_all_fields(None if takes_all else possible_parents(inputs.first, spread))
            spec = _with_extracts_resolved(spec, [inputs.first.names, *(side.names for side in sides)])
            for entry in spec.extract:
                check_pattern(entry.pattern)
            # Every row has a label, so the first ones must.
            certain = [spec.label, spec.weight, *(spec.kept_names() if optional_label else ())]
            named = [name for name in from_input([*_mentioned(spec), *spec.ignore, *also_used]) if ".." not in name]
            inputs.first.admit([name for name in named if name not in certain], named)
            late = must_not_come(absent_from(inputs.first, from_input(optional)), "label", GIVE_LABELS)
            if optional_label and inputs.first.has_records:
                late |= must_not_come(absent_from(inputs.first, from_input(spec.keep)), "kept column", GIVE_A_FILE)
            columns = AvailableColumns(inputs.first, sides, made)
            no_defaults = [*inputs.first.names.names, *roles] if defaults_from_joins else []
            spec = columns.spelled_out(columns.without_absent(spec) if optional_label else spec, no_defaults)
            if inputs.first.reordered:
                spec = spec.updated(by_position=True)  # so that --like does the same
            used = list(dict.fromkeys([*_mentioned(spec), *also_used]))
            model = Model(
                spec,
                columns.load_side_tables(used, _taken_as_lists(spec, also_used)),
                TrainingInput(inputs.first.dropped),
            )
            request = _request_for(model, block_size, None, also_used)
            request = request._replace(chosen=inputs.chosen(spread, takes_all), late=late)
            return Binding(model, inputs, request, columns.other_than([*used, *spec.ignore]))
        except Exception:
            inputs.first.close()
            raise


def bind_named(
    model: Model, changes: Spec, sources: Sequence[Source], block_size: int | None, names: Sequence[str]
) -> Binding:
    """For --like where only the named columns are read. Any joined column that the input has too is unused."""
    model = _changed(model, changes, sources).supplying(frozenset())
    inputs = OpenedInputs.of(sources, _request_for(model, block_size, changes, names))
    model = model.supplying(model.joined_among(inputs.first.names))
    return Binding(model, inputs, _request_for(model, block_size, changes, names), sorted(model.supplied - set(names)))


def bind_fitted(
    model: Model, changes: Spec, sources: Sequence[Source], also_used: Sequence[str], block_size: int | None
) -> Binding:
    """For --like. `changes` are the flags given beside it."""
    model = _changed(model, changes, sources).supplying(frozenset())
    inputs = OpenedInputs.of(sources, _request_for(model, block_size, changes, also_used))
    joined = inputs.first_request.joined
    wanted = [learner for learner in model.row_learners() if learner.name not in model.spec.ignore]
    inputs.first.admit([], model.inputs_of(wanted))
    kept = absent_from(inputs.first, model.inputs_of(learner for learner in wanted if learner is not model.label))
    supplied = model.joined_among(inputs.first.names)
    inputs = inputs.with_all_fields([*kept, *(name for name in joined if name not in supplied)])
    first = inputs.first
    model = model.supplying(model.joined_among(first.names))
    first.admit(model.inputs_of(model.features), model.inputs_of(model.row_learners()))
    late = must_not_come((name for name in joined if name not in model.supplied), "joined column", GIVE_A_FILE)
    for learner in wanted:
        is_label = learner is model.label
        if is_label or first.has_records:
            advice = Advice("{0}, or pass {ignore} {1}", GIVE_LABELS if is_label else GIVE_A_FILE, quoted(learner.name))
            absent = absent_from(first, model.inputs_of([learner]))
            late |= must_not_come(absent, "label" if is_label else "kept column", advice)
    return Binding(model, inputs, _request_for(model, block_size, changes, also_used)._replace(late=late), None)


def _changed(model: Model, changes: Spec, sources: Sequence[Source]) -> Model:
    """A fitted model with other reading options, another unknown policy or value type, or newer side tables."""
    if not changes and not model.spec.only(ROW_OPTIONS):
        return model
    spec = _changed_spec(model, changes)
    tables = list(model.side_tables)
    for at, join in enumerate(spec.join):
        if key_text(join) in map(key_text, changes.join):
            with closing(SideFile(spec, join, sources)) as side:
                wanted = list(tables[at].columns)
                lists_allowed = bool(wanted) and _taken_as_lists(spec, ()) >= set(wanted)
                tables[at] = side.load(wanted, tables[at].exact_names, lists_allowed)
    return model.under(spec, tables)


def _changed_spec(model: Model, changes: Spec) -> Spec:
    for word in changes:
        if word not in _MAY_CHANGE_AFTER_FITTING and (word not in TIME_OPTIONS or model.spec.time):
            name = flag(kind_of(changes.features[0]) if word == "features" else word)
            raise SpecError(f"{name} cannot be combined with --like, which freezes the features, label and vocabulary")
    for name in set(changes.ignore) & set(model.columns(model.features)):
        raise SpecError(f"--ignore cannot drop {quoted(name)} under --like, which freezes the features")
    words = dict(model.spec.inherited())
    if "unknown" in changes:  # it overrides each feature's own
        words["features"] = [{word: own[word] for word in own if word != "unknown"} for own in model.spec.features]
    if "columns" in changes or changes.no_header:
        words["header"] = None
    spec = Spec(**words).updated(**changes)
    if len(spec.join) > len(model.spec.join):
        keys = listed(list(map(key_text, model.spec.join))) or "none"
        raise SpecError(f"--join can only replace a join of the training run, whose keys are: {keys}")
    return Spec(**{**spec, "keep": list(dict.fromkeys(spec.keep)) or None})


def _request_for(
    model: Model, block_size: int | None, like_flags: Spec | None, also_used: Sequence[str] = ()
) -> ReadRequest:
    """How to read a model's inputs. `like_flags` are those given beside --like, or None in training."""
    others = [own for name in also_used for own in model.column(name).read_inputs]
    needed = list(dict.fromkeys([*model.inputs_of(model.features), *others]))
    label = model.inputs_of([model.label] if model.label else [])
    label = [name for name in label if name not in needed]
    maps = _maps_of(model.spec)
    if like_flags is None:
        return ReadRequest(model.spec, [*needed, *label], [], block_size, maps=maps)
    reading = model.spec if like_flags.no_header else Spec(**{**model.spec, "no_header": None})  # true of one file
    keeps_header = not like_flags.header and not like_flags.by_position
    inherited = Inherited("skip_rows" not in like_flags, keeps_header, model.training_input.dropped)
    joined = [name for table in model.side_tables for name in table.columns]
    by_name = not model.spec.by_position
    return ReadRequest(reading, [*needed, *label], label, block_size, by_name, inherited, joined=joined, maps=maps)
