"""What every kind of feature provides. docs/architecture.md walks through adding one."""

import copy
import math
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from types import MappingProxyType
from typing import Any, Self

import numpy as np

from ...columns.base import Column, RecordCell, as_cells
from ...core.cells import Cells, Texts
from ...core.csr import ColumnMap
from ...core.items import ListForm
from ...core.ragged import Ragged
from ...errors import Advice, CellError, InputError, quoted
from ...kernels.layout import AS_LIST
from ...scan.rows import BatchView, RowSet
from ...spec import Section, Spec
from ..learner import Inputs, Learner, Tally

MISSING = "<missing>"
INFREQUENT = "<infrequent>"
COMBINATION = "<combination>"
MOST_REPEATS = 2**24  # of an item in a cell, as far as float32 counts exactly
UNKNOWN_ADVICE = Advice("{unknown} ignore would let it through")
_WIDER = Advice("pass {dtype} float64")

# Gives a view's codes and the map from code to columns, or None and a map that has an entry for each row.
Encoder = Callable[[BatchView], tuple[np.ndarray | None, ColumnMap]]
Entry = tuple[int, float]  # a column, counted from the feature's first, and its value


class Feature(Learner[Inputs, Tally]):
    """Some columns of the matrix. `width` says how many, once it is fitted."""

    width = 0
    earlier_widths: Sequence[int] = ()  # before each run of --grow
    code_form = AS_LIST  # or AS_ID if it sets at most one column in a row, with the value 1
    unknown_name = "<unknown>"  # for what training did not see, unless `unknown_values` tells
    largest_value: float = 1  # of an entry; infinite if entries are not counts, which makes the matrix float64
    reads_spelling = False  # whether it reads a cell's text for its own sake; see `Column.respelled`
    reads_as_written = False  # see `Column.as_written`
    item_forms: Mapping[str, ListForm] = MappingProxyType({})  # where it reads the spelling of items, and not of cells
    crossed: Sequence["AnyFeature"] = ()  # the features whose columns it combines

    def __init__(self, kind: str, columns: tuple[str, ...], options: Section, spec: Spec) -> None:
        self.kind = kind
        self.columns = columns
        self.name = ",".join(columns)
        self.options = options
        self._given_dtype = spec.dtype

    @property
    def list_columns(self) -> Sequence[str]:
        """Those of its columns whose cells may hold several items."""
        return ()

    def readers(self, columns: Mapping[str, Column]) -> list[Column]:
        """What makes the clean cells of its columns."""
        return [columns[name].as_written if self.reads_as_written else columns[name] for name in self.columns]

    @abstractmethod
    def encoder(self, inputs: Inputs, rows: RowSet) -> Encoder:
        """For the fitted feature. `rows` are all that were scanned."""

    @abstractmethod
    def column_names(self, columns: np.ndarray) -> list[str]:
        """What each of these columns stands for."""

    def encode_cells(self, cells: Sequence[Cells], columns: Mapping[str, Column]) -> ColumnMap:
        """A map with an entry for each row, from its columns' clean cells. Without it, serving takes a scan."""
        raise NotImplementedError

    def encodes_directly(self) -> bool:
        return type(self).encode_cells is not Feature.encode_cells

    def encode_record(self, cells: Sequence[RecordCell], columns: Mapping[str, Column]) -> list[Entry]:
        """The entries, in order, for one record's clean cells."""
        return entries_in(self.encode_cells(list(map(as_cells, cells)), columns))

    def unknown_values(self, inputs: Inputs, rows: RowSet) -> tuple[Texts, np.ndarray] | None:
        """The distinct values in these rows that training did not see, and the rows with each, if it can tell."""
        return None

    def unknown_among(self, cells: Sequence[Cells], found: ColumnMap, columns: Mapping[str, Column]) -> list[str]:
        """Likewise for what `encode_cells` found, with a value once for each row that has it."""
        return [self.unknown_name] * (0 if found.unknown is None else int(found.unknown.sum()))

    def growing(self, counts_anew: bool) -> Self:
        """A copy for a run of --grow. A kind that can gain columns leaves it unfitted, to learn them after its own.

        With `counts_anew`, the rows to come include the earlier ones.
        """
        other = copy.copy(self)
        other.earlier_widths = (*self.earlier_widths, self.width)
        return other

    @property
    def is_growing(self) -> bool:
        return bool(self.earlier_widths) and not self.fitted

    def missing_column(self) -> int | None:
        """The column that only missing cells set, if there is one."""
        return None

    def count_missing(self, empty_rows: int, unknown: int) -> int | None:
        """The missing cells of a matrix without `missing_column`, if they can be told from these two counts."""
        return None

    def refuses_unknown(self) -> bool:
        return self.options.unknown == "error"

    def with_options_of(self, other: Self) -> Self:
        """What was learnt, under those options of `other` that may change after fitting."""
        changed = copy.copy(self)
        changed.options = other.options
        changed._given_dtype = other._given_dtype
        return changed

    @property
    def single_precision(self) -> bool:
        return self._given_dtype == "float32"

    def as_stored(self, values: np.ndarray, advice: Advice) -> np.ndarray:
        """Numbers as the matrix will hold them. `advice` is for one that no float holds."""
        with np.errstate(over="ignore"):
            stored = values.astype(np.float32) if self.single_precision else values
        if np.isinf(stored).any():
            cause = f"column {quoted(self.name)} gives a value that is too large for {stored.dtype}"
            raise InputError(cause, advice=advice if np.isinf(values).any() else _WIDER)
        return stored

    def added_up(self, columns: Ragged) -> Ragged:
        """Each row's distinct columns, with the total of their values. See `Ragged.merged`."""
        entries = columns.merged(adds_up=True)
        totals = entries.all_values()
        if self.largest_value == math.inf:
            totals[np.isnan(totals)] = np.inf  # as when two products overflow with opposite signs
            stored = self.as_stored(totals, Advice("give smaller weights"))
            return entries if stored is totals or stored.all() else entries.only(stored != 0)
        may_round = len(columns.items) > MOST_REPEATS and self._given_dtype in (None, "float32")
        if may_round and totals.max() > MOST_REPEATS:
            cause = f"a cell of {quoted(self.name)} repeats an item more often than float32 counts exactly"
            raise InputError(cause, advice=_WIDER)
        return entries


AnyFeature = Feature[Any, Any]


def entries_in(found: ColumnMap) -> list[Entry]:
    """Of a map for one row."""
    values = [1] * len(found.columns) if found.values is None else found.values.tolist()
    return [entry for entry in zip(found.columns.tolist(), values, strict=True) if entry[0] >= 0]


def unknown_error(index: int, value: str) -> CellError:
    what = quoted(value) if value else "a missing value"
    return CellError(index, f"{what} was not seen in training", UNKNOWN_ADVICE)
