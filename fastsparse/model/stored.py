"""A model as words and arrays, and back. docs/file-format.md describes them."""

from collections.abc import Sequence

import numpy as np

from ..columns.joined import KeyParts, SideTable
from ..core.cells import Lists, Texts
from ..core.json_arrays import json_array
from ..core.values.spelling import Spelling
from ..spec import Section, Spec
from ..spec.joins import key_names
from ..spec.options import OPTIONS
from ..spec.sections import Words
from .model import Model, TrainingInput, join_reading
from .state import State, prefixed, section_of, store_texts, stored_array, stored_json, stored_pointers, stored_texts
from .versions import upgraded


def _defaults(model: Model) -> Words:
    return model.spec.defaults() | ({} if model.spec.dtype else {"dtype": model.default_dtype})


def stored_spec(model: Model) -> Words:
    """The spec's words and the defaults that it relies on. The choice of reader must leave no trace."""
    return {word: value for word, value in model.spec.to_dict().items() if word != "reader"} | _defaults(model)


def stored_state(model: Model) -> State:
    state: State = {}
    for at, learner in enumerate(model.learners()):
        state |= prefixed(f"{at}/", learner.state())
    if earlier := [width for feature in model.features for width in feature.earlier_widths]:
        state["growth/widths"] = np.array(earlier, np.int64)
    dropped = model.training_input.dropped
    facts = {
        "defaulted": list(_defaults(model)),
        "by_version_1": model.training_input.by_version_1,
        "dropped": None if dropped is None else sorted(dropped),
        "spellings": {name: spelling.to_json() for name, spelling in model.spellings().items()},
    }
    return state | stored_side_tables(model) | {"training/json": json_array(facts)}


def stored_side_tables(model: Model) -> State:
    state: State = {}
    for at, table in enumerate(model.side_tables):
        own = store_texts(table.keys.values, "keys") | store_texts(Texts.of(table.columns), "names")
        own["exact_names"] = np.array([table.exact_names])
        own["json"] = json_array({"reading": table.reading.to_dict(), "has_item_rows": table.has_item_rows})
        for number, cells in enumerate(table.columns.values()):
            own |= store_texts((cells.items if isinstance(cells, Lists) else cells).texts(), str(number))
            if isinstance(cells, Lists):
                own[f"{number}_items"] = np.diff(cells.pointers)
                own |= {} if cells.unsplit is None else {f"{number}_unsplit": cells.unsplit}
                own |= {} if cells.values is None else store_texts(cells.values.texts(), f"{number}_values")
        for number, index in enumerate(table.parts.indexes) if table.parts else ():
            own |= store_texts(index.values, f"part{number}")
        own |= {"part_codes": np.concatenate(table.parts.codes)} if table.parts else {}
        state |= prefixed(f"join{at}/", own)
    return state


def restored_model(words: Words, state: State, version: int) -> Model:
    """It raises KeyError, TypeError or ValueError for words or arrays that are not sound."""
    words, state = upgraded(words, state, version)
    facts = stored_json(state, "training/json")
    dropped = None if facts["dropped"] is None else frozenset(facts["dropped"])
    training_input = TrainingInput(dropped, bool(facts["by_version_1"]))
    spec = _as_given(words, facts["defaulted"])
    joins = enumerate(spec.join)
    tables = [_restored_table(section_of(state, f"join{at}/"), spec, join, training_input) for at, join in joins]
    model = Model(spec, tables, training_input)
    if model.dtype != words["dtype"]:
        model = Model(model.spec.updated(dtype=words["dtype"]), tables, training_input)
    restore_learners(model, state)
    return model


def restore_learners(model: Model, state: State) -> None:
    """Fits a model to the stored state of one with the same spec."""
    by_owner: dict[str, State] = {}
    for name, array in state.items():
        owner, _, own_name = name.partition("/")
        by_owner.setdefault(owner, {})[own_name] = array
    for at, learner in enumerate(model.learners()):
        learner.restore(by_owner.get(str(at), {}))
    if "growth/widths" in state:
        all_widths = stored_array(state, "growth/widths", "i").reshape(len(model.features), -1).tolist()
        for feature, widths in zip(model.features, all_widths, strict=True):
            if [0, *widths, feature.width] != sorted([0, *widths, feature.width]):
                raise ValueError("a feature's earlier widths do not rise")
            feature.earlier_widths = widths
    spellings = stored_json(state, "training/json")["spellings"]
    model.settle_spellings({name: Spelling.from_json(each) for name, each in spellings.items()})


def _as_given(words: Words, defaulted: Sequence[str]) -> Spec:
    """The spec as its user wrote it, and with each default of that time which is no longer the default."""
    resolved = Spec(**words)
    same = {word for word in defaulted if word == "dtype" or resolved[word] == OPTIONS[word].default}
    return Spec(**{word: value for word, value in resolved.items() if word not in same})


def _restored_table(state: State, spec: Spec, join: Section, training_input: TrainingInput) -> SideTable:
    keys = stored_texts(state, "keys")
    columns: dict[str, Texts | Lists] = {}
    for number, name in enumerate(stored_texts(state, "names").tolist()):
        cells = columns[name] = stored_texts(state, str(number))
        if f"{number}_items" in state:
            unsplit = (
                stored_array(state, f"{number}_unsplit", "b", len(cells)) if f"{number}_unsplit" in state else None
            )
            pointers = stored_pointers(stored_array(state, f"{number}_items", "i"), len(cells))
            values = stored_texts(state, f"{number}_values") if f"{number}_values_bytes" in state else None
            if values is not None and len(values) != len(cells):
                raise ValueError("a joined map has more or fewer values than names")
            columns[name] = Lists(pointers, cells, unsplit, values)
        if len(columns[name]) != len(keys) + 1:
            raise ValueError("a joined column has the wrong length")
    exact_names = bool(stored_array(state, "exact_names", "b", 1)[0])
    parts = None
    if (count := len(key_names(join))) > 1:
        codes = stored_array(state, "part_codes", "i", count * len(keys)).reshape(count, -1)
        parts = KeyParts([stored_texts(state, f"part{number}") for number in range(count)], list(codes))
    facts = stored_json(state, "json") if "json" in state else {}
    reading = Spec(**facts["reading"]) if facts else join_reading(spec, join)
    exact_keys = training_input.by_version_1
    return SideTable(keys, columns, exact_names, reading, bool(facts and facts["has_item_rows"]), exact_keys, parts)
