"""Hand-tuned pipelines from a raw file to a CSR .npz: the baseline of every speed ratio.

usage: python bench/rivals.py polars|arrow|duckdb|sklearn|criteo-polars|criteo-arrow INPUT OUT.npz [THREADS]

The input's name says what it is: `ratings`, `clicks`, or one of the shapes. Each pipeline may use what it knows of
the generated data, such as which columns are small integers, and checks nothing. All give fastsparse's matrix.
`codes-polars` and `codes-arrow` give its codes instead, in an .npy or Parquet file, or with - in memory alone.
"""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

WHO, PATH, OUT = sys.argv[1:4]
THREADS = int(sys.argv[4]) if len(sys.argv) > 4 else os.cpu_count()
os.environ.update(POLARS_MAX_THREADS=str(THREADS), OMP_NUM_THREADS=str(THREADS), OPENBLAS_NUM_THREADS="1")

import numpy as np  # noqa: E402

NAME = os.path.basename(PATH)
FILES = sorted(os.path.join(PATH, name) for name in os.listdir(PATH)) if os.path.isdir(PATH) else [PATH]
RATINGS, PARQUET = NAME.startswith("ratings"), NAME.endswith(".parquet")
JSON = NAME.endswith(".jsonl")  # of ratings
SEPARATOR = {".dat": "::", ".tsv": "\t"}.get(os.path.splitext(NAME)[1], ",")
QUOTE = '"' if SEPARATOR == "," else ""
LABEL = "rating" if RATINGS else "label"
COUNTS = [f"I{number}" for number in range(1, 14)]
if RATINGS:
    FEATURES = ["movie_id", "year", "genres", "user_id", "gender", "age", "occupation"]
elif NAME.startswith("clicks"):
    FEATURES = [f"C{number}" for number in range(1, 27)]
else:
    with open(FILES[0]) as file:
        FEATURES = file.readline().strip().split(SEPARATOR)[1:]
TEXT = ["gender", "genres"] if RATINGS else FEATURES
AS_CODES = WHO.startswith("codes")
MIN_FREQUENCY = 10 if WHO.startswith("criteo") or AS_CODES else 0
BINNED = COUNTS if WHO.startswith("criteo") else []
POOL = ThreadPoolExecutor(THREADS)


class WithoutPandas:
    """Or pyarrow spends a quarter of a second on importing it."""

    @staticmethod
    def find_spec(name, *_):
        if name == "pandas":
            raise ImportError(name)


def small_ints(values):
    seen = np.zeros(int(values.max()) + 1, bool)
    seen[values] = True
    return values, (np.cumsum(seen) - 1).astype(np.int32), int(seen.sum())


def genre_table(codes, cells):
    """One padded row of genre numbers for each distinct cell."""
    names = {genre: at for at, genre in enumerate(sorted({g for cell in cells if cell for g in cell.split("|")}))}
    rows = [sorted(names[genre] for genre in cell.split("|")) if cell else [] for cell in cells]
    table = np.full((len(rows), max(map(len, rows))), -(1 << 30), np.int32)
    for line, row in zip(table, rows, strict=True):
        line[: len(row)] = row
    return codes, table, len(names)


def log_bins(values, missing):
    """`values` are integers, with `missing` for a gap."""
    low, high = int(values.min()), int(values.max(initial=0, where=values != missing))
    width = high.bit_length() + 2
    table = np.concatenate([np.zeros(-low), np.frexp(np.arange(high + 1))[1] + 1]).astype(np.int32)
    table[0] = width if low == missing else table[0]
    return values - low, table, width + (low == missing)


def ranked(codes, size, frequent, order, missing):
    """`frequent[order]` are codes in category order. Any other code that occurs is infrequent."""
    width = len(frequent) + (missing is not None)
    table = np.full(size, width, np.int32)
    table[frequent[order]] = np.arange(len(frequent))
    if missing is not None:
        table[missing] = width - 1
    return codes, table, width


def as_codes(features):
    """Column by column for Parquet, and else row by row."""
    tables = [(table + 1).astype(np.int32) for _, table, _ in features]
    if OUT.endswith(".parquet"):
        return list(POOL.map(lambda feature, table: table.take(feature[0]), features, tables))
    rows, step = len(features[0][0]), 1 << 13
    ids = np.empty((rows, len(features)), np.int32)

    def fill(start):
        columns = [table.take(own[0][start : start + step]) for own, table in zip(features, tables, strict=True)]
        ids[start : start + step] = np.array(columns).T

    list(POOL.map(fill, range(0, rows, step)))
    return ids


def save_codes(ids, y):
    if OUT.endswith(".parquet"):
        sys.meta_path[:] = [finder for finder in sys.meta_path if finder is not WithoutPandas]
        import polars as pl

        pl.DataFrame([*ids, y], [*FEATURES, LABEL], orient="col").write_parquet(
            OUT, compression="snappy", statistics=False
        )
    elif OUT != "-":
        np.save(OUT, ids)


def assemble(features):
    """features: (codes, table from code to column, width). Cache-sized steps on threads."""
    if AS_CODES:
        return as_codes(features)
    rows, step = len(features[0][0]), 1 << 14 if len(features) < 100 else 1 << 11
    offsets = np.cumsum([0] + [feature[2] for feature in features])
    tables = [(f[1] + o).astype(np.int32).reshape(len(f[1]), -1) for f, o in zip(features, offsets, strict=False)]
    ends = np.cumsum([table.shape[1] for table in tables])
    if RATINGS:
        indptr = np.zeros(rows + 1, np.int32)
        np.cumsum(((tables[2] >= 0).sum(1) + 6).astype(np.int32).take(features[2][0]), out=indptr[1:])
    else:
        indptr = np.arange(rows + 1, dtype=np.int32) * len(features)
    indices, data = np.empty(indptr[-1], np.int32), np.empty(indptr[-1], np.float32)

    def fill(start):
        stop = min(start + step, rows)
        span = slice(indptr[start], indptr[stop])
        block = np.empty((stop - start, ends[-1]), np.int32) if RATINGS else indices[span].reshape(-1, ends[-1])
        for (codes, _, _), table, end in zip(features, tables, ends, strict=True):
            block[:, end - table.shape[1] : end] = table.take(codes[start:stop], axis=0)
        if RATINGS:
            np.compress((block >= 0).ravel(), block.ravel(), out=indices[span])
        data[span] = 1

    list(POOL.map(fill, range(0, rows, step)))
    return indices, indptr, data, (rows, offsets[-1])


def tag_matrix(lengths, codes, ranks):
    """Sorting row and column as one integer orders and groups them at once."""
    keys = np.repeat(np.arange(len(lengths)) << 32, lengths) | ranks.take(codes)
    keys.sort()
    keys = keys[np.concatenate([[True], keys[1:] != keys[:-1]])]
    indptr = keys.searchsorted(np.arange(len(lengths) + 1) << 32).astype(np.int32)
    return keys.astype(np.int32), indptr, np.ones(len(keys), np.float32), (len(lengths), int(ranks.max()) + 1)


def with_polars():
    import polars as pl

    types = {name: pl.Categorical(pl.Categories(name)) for name in TEXT if name != "tags"} | {LABEL: pl.Int8}
    if RATINGS:
        types |= {"movie_id": pl.Int32, "user_id": pl.Int32, "age": pl.Int8, "occupation": pl.Int8}
    counts = BINNED
    types |= dict.fromkeys(counts, pl.Int32)
    if PARQUET:
        lazy = pl.scan_parquet(FILES).cast(types)
    elif JSON:
        lazy = pl.scan_ndjson(FILES, schema=types | dict.fromkeys(["title", *TEXT], pl.String)).cast(types)
    else:
        lazy = pl.scan_csv(FILES, separator=SEPARATOR, quote_char=QUOTE or None, schema_overrides=types)
    if RATINGS:
        lazy = lazy.with_columns(year=pl.col("title").str.slice(-5, 4).cast(pl.Int16))
    if FEATURES == ["tags"]:
        lazy = lazy.with_columns(pl.col("tags").str.split("|").cast(pl.List(pl.Categorical)))
    frame = lazy.select([LABEL, *counts, *FEATURES]).collect(engine="streaming")

    def feature(name):
        column = frame[name].explode() if name == "tags" else frame[name]
        if name in counts:
            return log_bins(column.fill_null(-9).to_numpy(), -9)
        if name not in TEXT:
            return small_ints(column.to_numpy())
        distinct = column.drop_nulls().unique()
        ids = distinct.to_physical().to_numpy()
        null = int(ids.max()) + 1
        codes = column.to_physical().fill_null(null).to_numpy()
        if name == "genres":
            cells = dict(zip(ids.tolist(), distinct.cast(pl.String), strict=True))
            return genre_table(codes, [cells.get(code) for code in range(null)])
        kept = distinct.filter(np.bincount(codes)[ids] >= MIN_FREQUENCY) if MIN_FREQUENCY else distinct
        order = kept.cast(pl.String).arg_sort().to_numpy()
        codes, table, width = ranked(
            codes, null + 1, kept.to_physical().to_numpy(), order, null if column.null_count() else None
        )
        return codes, table[:null] if name == "tags" else table, width + (len(kept) < len(distinct))

    if FEATURES == ["tags"]:
        return tag_matrix(frame["tags"].list.len().to_numpy(), *feature("tags")[:2]), frame[LABEL].to_numpy()
    return assemble(list(POOL.map(feature, counts + FEATURES))), frame[LABEL].to_numpy()


def with_arrow():
    import pyarrow as pa
    import pyarrow.compute as pc

    sys.meta_path.insert(0, WithoutPandas)
    counts = BINNED
    types = {LABEL: pa.int8()} | dict.fromkeys(counts, pa.int32()) | dict.fromkeys(TEXT, pa.string())
    if RATINGS:
        types |= {"movie_id": pa.int32(), "user_id": pa.int32(), "age": pa.int8(), "occupation": pa.int8()}
        types |= {"title": pa.string()}
    if PARQUET:
        import pyarrow.parquet as pq

        table = pq.ParquetFile(PATH, read_dictionary=["title", *TEXT] if RATINGS else None).read(list(types))
    elif JSON:
        from pyarrow import json

        table = json.read_json(PATH, parse_options=json.ParseOptions(pa.schema(types), False, "ignore"))
    else:
        from pyarrow import csv

        options = {
            "read_options": csv.ReadOptions(block_size=16 << 20 if len(FEATURES) > 100 else 1 << 20),
            "parse_options": csv.ParseOptions(delimiter=SEPARATOR, quote_char=QUOTE or False),
            "convert_options": csv.ConvertOptions(column_types=types, include_columns=list(types), check_utf8=False),
        }
        table = pa.concat_tables(POOL.map(lambda path: csv.read_csv(path, **options), FILES))

    def years(titles):
        return pc.binary_slice(titles.cast(pa.binary()), -5, -1)

    def feature(name):
        if name in counts:
            return log_bins(table[name].fill_null(-9).to_numpy(), -9)
        if name == "year" and PARQUET:
            titles = table["title"].combine_chunks()
            years_of, ranks, width = small_ints(years(titles.dictionary).cast(pa.int16()).to_numpy())
            return titles.indices.to_numpy(), ranks[years_of], width
        column = years(table["title"]) if name == "year" else pc.list_flatten(lists) if name == "tags" else table[name]
        if pa.types.is_integer(column.type):
            return small_ints(column.to_numpy())
        coded = (column.fill_null("") if column.null_count else column).dictionary_encode().combine_chunks()
        codes, words = coded.indices.to_numpy(), coded.dictionary
        if name == "genres":
            return genre_table(codes, words.to_pylist())
        kept = np.flatnonzero(np.bincount(codes) >= MIN_FREQUENCY) if MIN_FREQUENCY else np.arange(len(words))
        order = pc.sort_indices(words.take(kept) if MIN_FREQUENCY else words).to_numpy()
        if len(words[kept[order[0]]].as_py()) == 0:
            order = np.roll(order, -1)
        return *ranked(codes, len(words), kept, order, None)[:2], len(kept) + (len(kept) < len(words))

    if FEATURES == ["tags"]:
        lists = pc.split_pattern(table["tags"], "|")
        return tag_matrix(pc.list_value_length(lists).to_numpy(), *feature("tags")[:2]), table[LABEL].to_numpy()
    return assemble(list(POOL.map(feature, counts + FEATURES))), table[LABEL].to_numpy()


def with_duckdb():
    import duckdb

    db = duckdb.connect(config={"threads": THREADS})
    db.execute("set enable_progress_bar=false")
    picks = ",".join("title[-5:-2]::smallint as year" if name == "year" else name for name in FEATURES)
    source = f"read_csv({FILES},delim='{SEPARATOR}',quote='{QUOTE}',header=true)"
    if JSON:
        types = dict.fromkeys([LABEL, "movie_id", "user_id", "age", "occupation"], "int")
        source = f"read_ndjson({FILES},columns={types | dict.fromkeys(['title', *TEXT], 'varchar')})"
    db.execute(f"create table t as select {LABEL},{picks} from {source}")
    for name in TEXT:
        db.execute(f"create type e_{name} as enum (select distinct coalesce({name},'~') from t order by 1)")
    picks = ",".join(f"enum_code(coalesce({c},'~')::e_{c}) as {c}" if c in TEXT else c for c in FEATURES)
    got = db.sql(f"select {LABEL},{picks} from t").fetchnumpy()
    genres = db.sql("select enum_range(null::e_genres)").fetchall()[0][0] if RATINGS else None
    return assemble([genre_table(got[c], genres) if c == "genres" else small_ints(got[c]) for c in FEATURES]), got[
        LABEL
    ]


def with_sklearn():
    import pandas as pd
    import scipy.sparse
    from sklearn.feature_extraction.text import CountVectorizer
    from sklearn.preprocessing import OneHotEncoder

    frame = pd.read_csv(PATH, sep=SEPARATOR, engine="python" if SEPARATOR == "::" else "pyarrow")
    one_hot = OneHotEncoder(dtype=np.float32).fit_transform
    if RATINGS:
        frame["year"] = frame.title.str[-5:-1]
        genres = CountVectorizer(token_pattern=r"[^|]+", lowercase=False, dtype=np.float32).fit_transform(frame.genres)
        X = scipy.sparse.hstack([one_hot(frame[FEATURES[:2]]), genres, one_hot(frame[FEATURES[3:]])], format="csr")
    else:
        X = one_hot(frame[FEATURES])
    X.sort_indices()
    return (X.indices, X.indptr, X.data, X.shape), frame[LABEL].to_numpy()


made, y = globals()["with_" + WHO.rpartition("-")[2]]()
if AS_CODES:
    save_codes(made, y)
else:
    indices, indptr, data, shape = made
    np.savez(OUT, indices=indices, indptr=indptr, data=data, shape=shape, format=b"csr", y=y)
os._exit(0)
