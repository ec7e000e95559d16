"""Brings an encoding of an earlier format version up to today's. docs/file-format.md says what differs."""

import numpy as np

from ..core import origins
from ..core.json_arrays import json_array
from ..spec.sections import Words
from .state import State

# Version 1 did not store defaults. These were its own, and never change.
_VERSION_1_DEFAULTS = {
    "header": False,
    "by_position": False,
    "encoding": "utf-8",
    "escape": "none",
    "missing": [],
    "decimal": ".",
    "bad_rows": "error",
    "unknown": "infrequent",
    "item_separator": "|",
    "hash_width": 2**20,
    "log_scale": False,
    "bin_strategy": "quantile",
    "bin_count": 5,
    "time_format": "iso",
    "time_zone": "UTC",
    "label_type": "auto",
}


def upgraded(words: Words, state: State, version: int) -> tuple[Words, State]:
    return _from_version_1(words, state) if version < 2 else (words, state)


def _from_version_1(words: Words, old: State) -> tuple[Words, State]:
    has_numeric = any("numeric" in feature for feature in words["features"])
    defaults = _VERSION_1_DEFAULTS | {"dtype": "float64" if has_numeric else "float32"}
    if not any("multi_hot" in feature for feature in words["features"]):
        del defaults["item_separator"]  # which is no longer the default, and so would stand in the spec for nothing
    resolved = defaults | dict(words)
    text_origins = {
        f"join{at}": origins.of_text(join.get("decimal", resolved["decimal"]))
        for at, join in enumerate(words.get("join", ()))
    }
    state = {}
    for name, array in old.items():
        if name.endswith("_typed"):
            origin = origins.EXACT if array.any() else text_origins.get(name.partition("/")[0], origins.TEXT)
            state[name.removesuffix("_typed") + "_origins"] = np.array([origin], np.uint8)
            continue
        state[name] = array
        if name.endswith("gaps"):  # numbers were taken as they came
            state[name.removesuffix("gaps") + "precision"] = np.array([True, True, False, False, False])
    state |= {f"{owner}/exact_names": np.array([True]) for owner in text_origins}
    facts = {
        "defaulted": [word for word in defaults if word not in words],
        "by_version_1": True,
        "dropped": None,
        "spellings": {},
    }
    state["training/json"] = json_array(facts)
    return resolved, state
