"""What every kind of feature provides."""

import json
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from ..core.cells import Texts, pointers_of
from ..core.csr import Table
from ..core.origins import LAST
from ..errors import CellError, quoted
from ..scan.columns import Column
from ..scan.plan import Plan, Ragged
from ..scan.rows import Rows, Slab
from ..spec import Section, Spec

MISSING, INFREQUENT = "<missing>", "<infrequent>"
UNKNOWN_ADVICE = "--unknown ignore would let it through"

# Gives a slab's codes with the table from code to columns, or None with a table that has an entry for each row.
Encoder = Callable[[Slab], tuple[np.ndarray | None, Table]]
State = dict[str, np.ndarray]


class RowArray(NamedTuple):
    """An array beside the matrix, with an element for each row."""

    dtype: np.dtype
    of_slab: Callable[[Slab], np.ndarray]


class RowTexts(NamedTuple):
    """Texts beside the matrix that are stored end to end, since one length for all would waste too much."""

    of_slab: Callable[[Slab], Ragged]


class Learner:
    """Learns from the training rows in rounds: `tally` here or on many machines, `merge`, then `learn`.

    A learner holds nothing of any one scan. That lives in the taps, which `attach` returns and the rest are given.
    Once `fitted` it no longer changes.
    """

    fitted = False
    columns: tuple[str, ...]

    def attach(self, plan: Plan) -> Any:
        raise NotImplementedError

    def tally(self, taps: Any, rows: Rows) -> Any:
        raise NotImplementedError

    def merge(self, earlier: Any, later: Any) -> Any:
        return earlier.merged(later)

    def learn(self, tally: Any) -> None:
        raise NotImplementedError

    def state(self) -> State:
        """What was learnt, as arrays to store."""
        return {}

    def restore(self, state: Mapping[str, np.ndarray]) -> None:
        """Takes a stored state back. It raises KeyError or ValueError for one that is not sound."""
        self.fitted = True


class Feature(Learner):
    """A run of columns of the matrix."""

    width = 0
    reads_spelling = False  # whether it depends on how a value is spelled, with no vocabulary to match it in
    largest_value: float = 1  # of an entry; infinite if entries are not counts

    def __init__(self, kind: str, columns: tuple[str, ...], options: Section, spec: Spec) -> None:
        self.kind, self.columns, self.options, self.name = kind, columns, options, ",".join(columns)
        self.single_precision = spec.dtype == "float32"

    def adopt(self, other: "Feature") -> None:
        """Takes over the options that may change after fitting."""
        self.options, self.single_precision = other.options, other.single_precision

    def encoder(self, taps: Any, plan: Plan) -> Encoder:
        raise NotImplementedError

    def encode_one(self, cells: list[Any], columns: Mapping[str, Column]) -> list[tuple[int, float]]:
        """The (column, value) entries, in order, for one record's clean cells."""
        raise NotImplementedError

    def values(self, columns: np.ndarray) -> list[str]:
        """What each of these columns stands for."""
        raise NotImplementedError

    def refuses_unknown(self) -> bool:
        return self.options.unknown == "error"


def unknown_error(index: int, value: str) -> CellError:
    what = quoted(value) if value else "a missing value"
    return CellError(index, f"{what} was not seen in training; {UNKNOWN_ADVICE}")


def store_texts(texts: Texts, name: str = "values") -> State:
    data, lengths = texts.end_to_end()
    lengths = lengths.astype(np.min_scalar_type(lengths.max(initial=0)))
    origins = texts.all_origins()
    origins = origins if origins.min(initial=LAST) < origins.max(initial=0) else origins[:1]
    return {f"{name}_bytes": data, f"{name}_lengths": lengths, f"{name}_origins": origins}


def stored_array(state: Mapping[str, np.ndarray], name: str, kinds: str, size: int | None = None) -> np.ndarray:
    array = state[name]
    if array.ndim != 1 or array.dtype.kind not in kinds or size not in (None, len(array)):
        raise ValueError(f"{name} has the wrong type or size")
    return array


def stored_pointers(lengths: np.ndarray, total: int) -> np.ndarray:
    if lengths.max(initial=0) > total or lengths.min(initial=0) < 0 or (pointers := pointers_of(lengths))[-1] != total:
        raise ValueError("lengths do not add up")
    return pointers


def stored_texts(state: Mapping[str, np.ndarray], name: str = "values") -> Texts:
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


def store_json(value: Any) -> np.ndarray:
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def stored_json(state: Mapping[str, np.ndarray], name: str) -> Any:
    return json.loads(stored_array(state, name, "u").tobytes())


def section_of(state: Mapping[str, np.ndarray], prefix: str) -> State:
    return {name.removeprefix(prefix): state[name] for name in state if name.startswith(prefix)}
