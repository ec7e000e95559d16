"""What every kind of feature provides. docs/architecture.md walks through adding one."""

import copy
from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Self

import numpy as np

from ...columns.base import Column, RecordCell
from ...core.csr import ColumnMap
from ...errors import Advice, CellError, quoted
from ...scan.rows import BatchView, RowSet
from ...spec import Section, Spec
from ..learner import Inputs, Learner, Tally

MISSING = "<missing>"
INFREQUENT = "<infrequent>"
UNKNOWN_ADVICE = Advice("{unknown} ignore would let it through")

# Gives a view's codes and the map from code to columns, or None and a map that has an entry for each row.
Encoder = Callable[[BatchView], tuple[np.ndarray | None, ColumnMap]]
Entry = tuple[int, float]  # a column, counted from the feature's first, and its value


class Feature(Learner[Inputs, Tally]):
    """A run of columns of the matrix. `width` says how many, once it is fitted."""

    width = 0
    largest_value: float = 1  # of an entry; infinite if entries are not counts, which makes the matrix float64
    reads_spelling = False  # whether it reads a cell's text for its own sake; see `Column.respelled`

    def __init__(self, kind: str, columns: tuple[str, ...], options: Section, spec: Spec) -> None:
        self.kind = kind
        self.columns = columns
        self.name = ",".join(columns)
        self.options = options
        self.single_precision = spec.dtype == "float32"

    @abstractmethod
    def encoder(self, inputs: Inputs, rows: RowSet) -> Encoder:
        """For the fitted feature. `rows` are all that were scanned."""

    @abstractmethod
    def column_names(self, columns: np.ndarray) -> list[str]:
        """What each of these columns stands for."""

    def encode_record(self, cells: Sequence[RecordCell], columns: Mapping[str, Column]) -> list[Entry]:
        """The entries, in order, for one record's clean cells. Without it, a record goes through a scan of its own."""
        raise NotImplementedError

    def encodes_records(self) -> bool:
        return type(self).encode_record is not Feature.encode_record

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
        changed.single_precision = other.single_precision
        return changed


AnyFeature = Feature[Any, Any]


def unknown_error(index: int, value: str) -> CellError:
    what = quoted(value) if value else "a missing value"
    return CellError(index, f"{what} was not seen in training", UNKNOWN_ADVICE)
