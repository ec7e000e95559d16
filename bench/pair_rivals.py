"""Hand-tuned pipelines from a log of events to a user x item matrix, with repeated pairs summed.

usage: python pair_rivals.py polars|arrow|duckdb|pandas FILE.csv OUT.npz [HELD.npz]

FILE has the columns user, item, rating and time. Its ids are whole numbers if its name starts with "events".
With HELD.npz it keeps the 5-core, and holds each user's latest pair out. `pandas` is what people usually write.
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import scipy.sparse as sp

WHO, PATH, *OUTPUTS = sys.argv[1:]
HAS_NUMBERS = os.path.basename(PATH).startswith("events")
IDS = ["user", "item"]
OTHERS = ["rating", "time"][: len(OUTPUTS)]
CORE = 5
POOL = ThreadPoolExecutor(2)


def ranks_of_small_numbers(values):
    seen = np.zeros(int(values.max()) + 1, bool)
    seen[values] = True
    return (np.cumsum(seen, dtype=np.int32) - 1).take(values)


def with_polars():
    import polars as pl

    types = {name: pl.Int32 if HAS_NUMBERS else pl.Categorical(pl.Categories(name)) for name in IDS}
    lazy = pl.scan_csv(PATH, quote_char=None, schema_overrides=types | {"rating": pl.Float32, "time": pl.Int64})
    frame = lazy.select(*IDS, *OTHERS).collect(engine="streaming")

    def ranks(name):
        if HAS_NUMBERS:
            return ranks_of_small_numbers(frame[name].to_numpy())
        distinct = frame[name].unique()
        codes = distinct.to_physical().to_numpy()
        table = np.empty(int(codes.max()) + 1, np.int32)
        table[codes[distinct.cast(pl.String).arg_sort().to_numpy()]] = np.arange(len(codes))
        return table.take(frame[name].to_physical().to_numpy())

    return *POOL.map(ranks, IDS), *(frame[name].to_numpy() for name in OTHERS)


def columns_of_table(table):
    import pyarrow.compute as pc

    def ranks(name):
        if HAS_NUMBERS:
            return ranks_of_small_numbers(table[name].to_numpy())
        coded = table[name].dictionary_encode().combine_chunks()
        rank = np.empty(len(coded.dictionary), np.int32)
        rank[pc.sort_indices(coded.dictionary).to_numpy()] = np.arange(len(rank))
        return rank.take(coded.indices.to_numpy())

    return *POOL.map(ranks, IDS), *(table[name].to_numpy() for name in OTHERS)


def with_arrow():
    import pyarrow as pa
    from pyarrow import csv

    types = dict.fromkeys(IDS, pa.int32() if HAS_NUMBERS else pa.string())
    types |= {"rating": pa.float32(), "time": pa.int64()}
    options = csv.ConvertOptions(column_types=types, include_columns=IDS + OTHERS, check_utf8=False)
    return columns_of_table(
        csv.read_csv(PATH, parse_options=csv.ParseOptions(quote_char=False), convert_options=options)
    )


def with_duckdb():
    import duckdb

    types = dict.fromkeys(IDS, "INTEGER" if HAS_NUMBERS else "VARCHAR") | {"rating": "FLOAT", "time": "BIGINT"}
    events = duckdb.read_csv(PATH, header=True, auto_detect=False, quotechar="", columns=types)
    return columns_of_table(events.select(*IDS, *OTHERS).to_arrow_table())


def with_pandas():
    import pandas as pd

    frame = pd.read_csv(PATH).astype({"rating": np.float32})
    codes = [frame[name].astype("category").cat.codes.to_numpy() for name in IDS]
    return *codes, *(frame[name].to_numpy() for name in OTHERS)


def core_of(X):
    """Which users and items stay. Products with a matrix of ones count their pairs."""
    ones = sp.csr_matrix((np.ones(X.nnz, np.float32), X.indices, X.indptr), X.shape)
    item_stays = np.ones(X.shape[1], bool)
    while True:
        user_stays = ones @ item_stays.astype(np.float32) >= CORE
        still = item_stays & (user_stays.astype(np.float32) @ ones >= CORE)
        if (still == item_stays).all():
            return user_stays, item_stays
        item_stays = still


def split_core(X, users, items, times):
    """A user's latest pair is that of its latest event, so the pairs need no times."""
    user_stays, item_stays = core_of(X)
    cutting = POOL.submit(lambda: X if user_stays.all() and item_stays.all() else X[user_stays][:, item_stays])
    stamps = times << 27 | np.arange(len(times))
    stamps *= item_stays.take(items)
    latest = np.zeros(X.shape[0], np.int64)
    np.maximum.at(latest, users, stamps)
    columns = (np.cumsum(item_stays, dtype=np.int32) - 1)[items[latest[user_stays] & (2**27 - 1)]]
    core = cutting.result()
    is_held = core.indices == np.repeat(columns, np.diff(core.indptr))
    steps = np.arange(core.shape[0] + 1, dtype=np.int32)
    held = sp.csr_matrix((core.data[is_held], columns, steps), core.shape)
    return sp.csr_matrix((core.data[~is_held], core.indices[~is_held], core.indptr - steps), core.shape), held


def main():
    users, items, ratings, *times = globals()[f"with_{WHO}"]()
    X = sp.csr_matrix((ratings, (users, items)))
    for path, matrix in zip(OUTPUTS, split_core(X, users, items, *times) if times else [X], strict=True):
        sp.save_npz(path, matrix, compressed=False)
    os._exit(0)


main()
