"""Splits an input into columns that hold what scikit-learn would see, without making an object of each cell."""

import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np
import pyarrow as pa

from .rounding import Rounded, beside_exact, is_lossy, may_be_rounded

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl

# What scikit-learn takes as X.
Table: TypeAlias = "pd.DataFrame | pl.DataFrame | pa.Table | np.ndarray | Sequence[Sequence]"

# Up to this many rows, a column is not worth the calls that would reduce it to its distinct values.
FEW_ROWS = 500

_TEXT_TYPES = {pa.string().id, pa.large_string().id, pa.string_view().id}


class ArrowText(NamedTuple):
    """Strings, and the object that stands for a null among them."""

    array: pa.ChunkedArray
    null: Any


class Indexed(NamedTuple):
    """Cells as codes below `size`. `values_of` turns the codes in use into their values."""

    codes: np.ndarray
    size: int
    values_of: Callable[[np.ndarray], np.ndarray]


class Boxed(NamedTuple):
    """Numbers that count as Python objects, as they do beside text in an Arrow or polars table."""

    numbers: np.ndarray


GivenColumn = np.ndarray | ArrowText | Indexed | Boxed | Rounded


def split_columns(X: Table) -> tuple[list[GivenColumn], int] | None:
    """The columns and the number of rows. None leaves the input to scikit-learn, to convert or to refuse."""
    if type(X) is np.ndarray:
        return _from_array(X)
    if type(X) is list:
        return _from_rows(X)
    if isinstance(X, pa.Table | pa.RecordBatch):
        return _from_arrow(X)
    if _is_frame(X, "pandas"):
        return _from_pandas(X)
    if _is_frame(X, "polars"):
        return _from_polars(X)
    return None


def column_names(X: Any) -> list[Any] | None:
    """The names in an input that `split_columns` took."""
    if type(X) in (np.ndarray, list):
        return None
    if isinstance(X, pa.Table | pa.RecordBatch):
        return X.schema.names
    return X.columns if isinstance(X.columns, list) else X.columns.tolist()


def _is_frame(X: Table, library: str) -> bool:
    return isinstance(X, getattr(sys.modules.get(library), "DataFrame", ()))


def _acceptable(values: np.ndarray) -> bool:
    kind = values.dtype.kind
    return kind in "biuOUSMm" or (kind == "f" and not np.count_nonzero(np.isinf(values)))


def _from_array(X: np.ndarray) -> tuple[list[GivenColumn], int] | None:
    return (list(X.T), len(X)) if X.ndim == 2 and X.size and _acceptable(X) else None


def _from_rows(rows: list[Any]) -> tuple[list[GivenColumn], int] | None:
    has_text = bool(rows) and isinstance(rows[0], list | tuple) and str in map(type, rows[0])
    try:
        array = np.array(rows, object if has_text else None)
    except ValueError:
        return None
    split = _from_array(np.array(rows, object) if array.dtype.kind == "U" else array)
    if split and may_be_rounded(array):
        for number, given in enumerate(np.array(rows, object).T):
            if any(map(is_lossy, given)):
                exact = np.array([cell.item() if isinstance(cell, np.generic) else cell for cell in given], object)
                split[0][number] = Rounded(array[:, number], exact)
    return split


def _is_text(kind: pa.DataType) -> bool:
    return (kind.value_type if isinstance(kind, pa.DictionaryType) else kind).id in _TEXT_TYPES


def _is_number(kind: pa.DataType) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_boolean(kind)


def _arrow_text(array: pa.Array | pa.ChunkedArray, null: Any) -> GivenColumn:
    if len(array) <= FEW_ROWS:
        return np.array([null if cell is None else cell for cell in array.to_pylist()], object)
    return ArrowText(array if isinstance(array, pa.ChunkedArray) else pa.chunked_array([array]), null)


def _from_arrow(table: pa.Table | pa.RecordBatch) -> tuple[list[GivenColumn], int] | None:
    """scikit-learn stacks such a table into one array, so its columns take a common type."""
    if not all(table.shape):
        return None
    columns: list[Any] = []
    for array in table.columns:
        if _is_text(array.type):
            columns.append(_arrow_text(array, None))
        elif _is_number(array.type):
            columns.append(array.to_numpy(zero_copy_only=False))
        else:
            return None
    dtypes = {getattr(column, "dtype", np.dtype(object)) for column in columns}
    if np.dtype(object) in dtypes:
        return [_boxed(_with_integers(*pair)) for pair in zip(columns, table.columns, strict=True)], len(table)
    common = np.result_type(*dtypes)
    columns = [column.astype(common, copy=False) for column in columns]
    if not all(map(_acceptable, columns)):
        return None
    return [_with_integers(*pair) for pair in zip(columns, table.columns, strict=True)], len(table)


def _with_integers(column: GivenColumn, array: pa.Array | pa.ChunkedArray) -> GivenColumn:
    if pa.types.is_integer(array.type) and isinstance(column, np.ndarray) and may_be_rounded(column):
        return beside_exact(column, array.drop_null().to_numpy())
    return column


def _boxed(column: GivenColumn) -> GivenColumn:
    if isinstance(column, Rounded):
        return Rounded(column.floats.astype(object), column.exact.astype(object))
    return Boxed(column) if isinstance(column, np.ndarray) and column.dtype != object else column


def _from_polars(frame: Any) -> tuple[list[GivenColumn], int] | None:
    polars = sys.modules["polars"]
    if len(frame) > FEW_ROWS:
        kinds = {kind.base_type() for kind in frame.dtypes}
        text = kinds & {polars.String, polars.Categorical, polars.Enum}
        plain = {kind for kind in kinds if kind.is_integer() or kind.is_float() or kind is polars.Boolean}
        if text and kinds == text | plain and not any("128" in kind.__name__ for kind in plain):  # not in Arrow
            return _from_arrow(frame.to_arrow())
    array = np.asarray(frame)
    split = _from_array(array)
    for number, kind in enumerate(frame.dtypes if split and array.dtype.kind in "fO" else ()):
        if split and kind in (polars.Int64, polars.UInt64):
            series = frame.to_series(number)
            if array.dtype.kind == "f" or series.has_nulls():
                split[0][number] = beside_exact(array[:, number], series.drop_nulls().to_numpy())
    return split


def _from_pandas(frame: "pd.DataFrame") -> tuple[list[GivenColumn], int] | None:
    if not all(frame.shape):
        return None
    columns = [_pandas_column(series) for _, series in frame.items()]
    usable = all(_acceptable(column) for column in columns if isinstance(column, np.ndarray))
    return (columns, len(frame)) if usable else None


def _pandas_column(series: "pd.Series") -> GivenColumn:
    pandas = sys.modules["pandas"]
    dtype = series.dtype
    if isinstance(dtype, np.dtype):
        return series.values
    array = series.array
    if isinstance(array, pandas.arrays.ArrowExtensionArray | pandas.arrays.ArrowStringArray):
        arrow = array.__arrow_array__()
        if _is_text(arrow.type):
            return _arrow_text(arrow, np.nan)
    held = getattr(dtype, "categories", array).dtype
    if (
        held.kind in "iu"
        and getattr(held, "itemsize", 0) == 8
        and (not hasattr(dtype, "categories") or _has_large(dtype.categories.to_numpy()))
    ):
        plain = _plain(array)
        return beside_exact(plain, np.asarray(array.dropna(), f"{held.kind}8")) if may_be_rounded(plain) else plain
    # Only where the categories pass the check for infinity can that of the cells be skipped.
    if isinstance(dtype, pandas.CategoricalDtype) and len(array) > max(FEW_ROWS, len(dtype.categories)):
        if dtype.categories.dtype.kind in "biuO" or _acceptable(np.asarray(dtype.categories)):
            codes = np.add(array.codes, 1, dtype=np.int32)
            return Indexed(
                codes, len(dtype.categories) + 1, lambda used: _plain(array.from_codes(used - 1, dtype=dtype))
            )
    return _plain(array)


def _has_large(integers: np.ndarray) -> bool:
    return may_be_rounded(integers.astype(np.float64))


def _plain(array: Any) -> np.ndarray:
    """scikit-learn takes pandas' own types of numbers and booleans as floats, so that a gap is NaN."""
    pandas = sys.modules["pandas"]
    types = pandas.api.types
    is_number = types.is_float_dtype(array.dtype) or types.is_integer_dtype(array.dtype)
    is_number &= types.is_extension_array_dtype(array.dtype) and not isinstance(array.dtype, pandas.SparseDtype)
    return np.asarray(array.astype(np.float64) if is_number or types.is_bool_dtype(array.dtype) else array)
