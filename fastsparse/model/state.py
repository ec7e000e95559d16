"""What a learner stores: named arrays. The readers raise KeyError or ValueError for arrays that are not sound."""

import json

import numpy as np

from ..core.cells import Texts, pointers_of
from ..core.json_arrays import Json
from ..core.origins import LAST
from ..core.values.index import Index

State = dict[str, np.ndarray]


def store_texts(texts: Texts, name: str = "values") -> State:
    data, lengths = texts.end_to_end()
    lengths = lengths.astype(np.min_scalar_type(lengths.max(initial=0)))
    origins = texts.all_origins()
    origins = origins if origins.min(initial=LAST) < origins.max(initial=0) else origins[:1]
    return {f"{name}_bytes": data, f"{name}_lengths": lengths, f"{name}_origins": origins}


def stored_array(state: State, name: str, kinds: str, size: int | None = None) -> np.ndarray:
    array = state[name]
    if array.ndim != 1 or array.dtype.kind not in kinds or size not in (None, len(array)):
        raise ValueError(f"{name} has the wrong type or size")
    return array


def stored_pointers(lengths: np.ndarray, total: int) -> np.ndarray:
    if lengths.max(initial=0) > total or lengths.min(initial=0) < 0 or (pointers := pointers_of(lengths))[-1] != total:
        raise ValueError("lengths do not add up")
    return pointers


def stored_texts(state: State, name: str = "values") -> Texts:
    data = np.ascontiguousarray(stored_array(state, f"{name}_bytes", "u"), np.uint8)
    offsets = stored_pointers(stored_array(state, f"{name}_lengths", "u"), len(data))
    origins = stored_array(state, f"{name}_origins", "u")
    if origins.max(initial=0) > LAST:
        raise ValueError(f"{name} has an unknown origin")
    origins = np.broadcast_to(origins, len(offsets) - 1).astype(np.uint8)
    texts = Texts.between(data, offsets, origins if origins.any() else None)
    if data.max(initial=0) > 127:
        str(texts.packed(joint=10)[0].data, "utf-8")
    return texts


def store_index(index: Index, name: str = "values") -> State:
    sizes = {f"{name}_earlier": np.array(index.earlier_sizes, np.int64)} if index.earlier_sizes else {}
    return store_texts(index.values, name) | sizes


def stored_index(state: State, name: str = "values", exact_text: bool = False) -> Index:
    sizes = stored_array(state, f"{name}_earlier", "i").tolist() if f"{name}_earlier" in state else ()
    return Index(stored_texts(state, name), exact_text, earlier_sizes=sizes)


def stored_json(state: State, name: str) -> Json:
    return json.loads(stored_array(state, name, "u").tobytes())


def prefixed(prefix: str, state: State) -> State:
    """For a state within another. `section_of` takes it out again."""
    return {prefix + name: array for name, array in state.items()}


def section_of(state: State, prefix: str) -> State:
    return {name.removeprefix(prefix): state[name] for name in state if name.startswith(prefix)}
