"""Random frames, and the forms that pandas, polars and Arrow give them by default."""

from datetime import date, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pyarrow.feather
import pyarrow.parquet


def _times(rng, size, unit, step):
    return pd.Series(pd.Timestamp("2023-12-30") + pd.to_timedelta(rng.integers(0, 300, size) * step, unit))


def _decimals(rng, size, scale):
    return [
        Decimal(int(digits)).scaleb(-scale) for digits in rng.integers(-3, 30, size) * 10 ** rng.integers(0, 4, size)
    ]


def _magnitudes(rng, size):
    return rng.integers(1, 30, size) / 7 * 10.0 ** rng.integers(-9, 19, size)


COLUMNS = {
    "integers": lambda rng, size: rng.integers(-3, 30, size),
    "large ids": lambda rng, size: rng.integers(0, 20, size) + 10**12,
    "floats": lambda rng, size: rng.normal(size=size).round(1),
    "floats of any size": _magnitudes,
    "float32": lambda rng, size: rng.random(size).round(2).astype(np.float32),
    "float32 prices": lambda rng, size: rng.uniform(1e5, 4e6, size).astype(np.float32),
    "float32 of any size": lambda rng, size: _magnitudes(rng, size).astype(np.float32),
    "booleans": lambda rng, size: rng.random(size) < 0.5,
    "words": lambda rng, size: rng.choice(["Alby", "a, b", "é", "7", "007", "true", "x|y"], size),
    "dates": lambda rng, size: [date(2024, 1, 1) + timedelta(int(days)) for days in rng.integers(0, 40, size)],
    "midnights": lambda rng, size: _times(rng, size, "D", 1),
    "times": lambda rng, size: _times(rng, size, "min", 30),
    "milliseconds": lambda rng, size: _times(rng, size, "ms", 250),
    "nanoseconds": lambda rng, size: _times(rng, size, "ns", 125),
    "UTC": lambda rng, size: _times(rng, size, "h", 6).dt.tz_localize("UTC"),
    "Paris": lambda rng, size: _times(rng, size, "h", 22).dt.tz_localize("UTC").dt.tz_convert("Europe/Paris"),
    "London": lambda rng, size: _times(rng, size, "h", 22).dt.tz_localize("UTC").dt.tz_convert("Europe/London"),
    "times of day": lambda rng, size: [time(int(hour), 30) for hour in rng.integers(0, 24, size)],
    "decimals": lambda rng, size: _decimals(rng, size, 2),
    "small decimals": lambda rng, size: _decimals(rng, size, 8),
}
HOLDERS = {
    "as drawn": lambda column: column,
    "categorical": lambda column: column.astype("category") if column.dtype != object else column,
    "nullable": lambda column: column.convert_dtypes(convert_integer=column.dtype.kind == "i"),
    "Arrow-backed": lambda column: pd.Series(pd.arrays.ArrowExtensionArray(pa.array(column, from_pandas=True))),
}


def random_frame(rng, kinds, size):
    """Each column has gaps or none, and is held in one of pandas' ways."""
    columns = {}
    for kind in kinds:
        column = HOLDERS[rng.choice(list(HOLDERS))](pd.Series(COLUMNS[kind](rng, size)))
        gaps = (rng.random(size) < 0.15) & (rng.random() < 0.6)
        columns[kind] = column.mask(gaps) if gaps.any() else column
    return pd.DataFrame(columns).assign(other=rng.choice(["p", "q"], size))


def forms_of(frame, folder):
    """Every form of the frame, by name. Files go into the folder."""
    folder.mkdir()
    table = pa.Table.from_pandas(frame)
    polars = pl.from_arrow(table)
    writers = {
        "pandas.csv": frame.to_csv,
        "pandas.parquet": frame.to_parquet,
        "pandas.feather": frame.to_feather,
        "polars.csv": polars.write_csv,
        "polars.parquet": polars.write_parquet,
        "polars.feather": polars.write_ipc,
        "arrow.csv": lambda path: pyarrow.csv.write_csv(table, path),
        "arrow.parquet": lambda path: pyarrow.parquet.write_table(table, path),
        "arrow.feather": lambda path: pyarrow.feather.write_feather(table, path),
    }
    for name, write in writers.items():
        write(folder / name)
    in_memory = {"pandas": frame, "polars": polars, "arrow": table, "records": frame.to_dict("records")}
    return {name: folder / name for name in writers} | in_memory
