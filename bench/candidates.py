"""Times one user against 1,000 candidates, and prints the median seconds and a digest of the rows for each case.

usage: python candidates.py shared|records RATINGS.tsv CLICKS.csv

It stands alone, so that it can run on another version of fastsparse. Each call has other candidates.
"""

import json
import statistics
import sys
import time
import zlib

import pyarrow as pa
from pyarrow import csv

import fastsparse

HOW, RATINGS, CLICKS = sys.argv[1:]
CANDIDATES = 1000
CALLS = 100
USER = ["user_id", "gender", "age", "occupation"]
FIELDS = [f"C{number}" for number in range(1, 27)]


def timed(table, user, item, **words):
    encoding = fastsparse.build(table, **words).encoding
    seconds = []
    digest = 0
    for start in range(0, CALLS * CANDIDATES, CANDIDATES):
        shared = table.select(user).slice(start, 1).to_pylist()[0]
        items = table.select(item).slice(start, CANDIDATES)
        data = shared | items.to_pydict() if HOW == "shared" else [shared | record for record in items.to_pylist()]
        started = time.perf_counter()
        X = encoding.transform(data)
        seconds.append(time.perf_counter() - started)
        digest = zlib.crc32(X.indices, zlib.crc32(X.indptr, digest))
    return statistics.median(seconds), digest


ratings = csv.read_csv(RATINGS, parse_options=csv.ParseOptions(delimiter="\t", quote_char=False))
clicks = csv.read_csv(CLICKS, convert_options=csv.ConvertOptions(column_types=dict.fromkeys(FIELDS, pa.string())))
cases = {
    "a film's id and genres": timed(
        ratings, USER, ["movie_id", "genres"], one_hot=[*USER, "movie_id"], multi_hot="genres"
    ),
    "and its year from the title": timed(ratings, USER, ["movie_id", "title", "genres"], preset="movielens"),
    "13 of 26 click columns": timed(clicks, FIELDS[:13], FIELDS[13:], one_hot=FIELDS),
}
print(json.dumps(cases))
