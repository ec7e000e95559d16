"""Folders as Spark, Hive and table formats lay them out, and Arrow's datasets."""

import glob

import duckdb
import fsspec
import polars as pl
import pyarrow as pa
import pyarrow.dataset as ds
import pytest

from fastsparse import InputError, SpecError, build

from ..support import cells_of, decoded

COUNTRIES = ["de", "a/b=c %é:+", None, "NULL"]
TABLE = pa.table({"user": range(8), "country": COUNTRIES * 2, "_day": [1] * 4 + [2] * 4})
ROWS = sorted(decoded(build(TABLE)))
KEYS = ["country", "_day"]
WRITERS = {
    "pyarrow": lambda out: ds.write_dataset(
        TABLE, out, format="parquet", partitioning=KEYS, partitioning_flavor="hive"
    ),
    "pandas": lambda out: TABLE.to_pandas().to_parquet(out, partition_cols=KEYS),
    "polars": lambda out: pl.from_arrow(TABLE).write_parquet(out, partition_by=KEYS),
    "duckdb": lambda out: duckdb.sql(
        f"""copy (from "TABLE") to '{out}' (format parquet, partition_by (country, _day))"""
    ),
    "duckdb csv": lambda out: duckdb.sql(f"""copy (from "TABLE") to '{out}' (partition_by (country, _day))"""),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_the_folders_of_real_writers(out, writer):
    WRITERS[writer](out)
    for source in (out, f"{out}/*/*/*", f"{out}/country=*", sorted(glob.glob(f"{out}/*/*/*"))):
        data = build(source)
        assert sorted(decoded(data)) == ROWS
    assert sorted(cells_of(build(out, one_hot="country"))) == sorted([each or ""] for each in COUNTRIES * 2)
    assert sorted(build(out, label="_day", keep="country", one_hot="user").y) == [1] * 4 + [2] * 4
    assert sorted(decoded(build(TABLE, like=data))) == ROWS


def test_json_in_partitions_as_spark_names_them(write, out):
    write('{"a": 1}\n{"a": 2}\n', "out/v=a%2Fb%3Dc %25é%3A+/part-0.json")
    write('{"b": 3}\n{"b": 4}\n', "out/v=__HIVE_DEFAULT_PARTITION__/part-0.json")
    assert sorted(cells_of(build(out, one_hot="v,a"))) == [["", ""], ["", ""], ["a/b=c %é:+", "1"], ["a/b=c %é:+", "2"]]


def test_folders_above_the_input_are_columns_only_if_named(write, tmp_path):
    path = write("a\nx\n", "lr=0.1/country=de/part.csv")
    assert decoded(build(path)) == decoded(build(path.parent)) == [["a=x"]]
    data = build(tmp_path / "lr=0.1")
    assert decoded(data) == decoded(build(path, like=data)) == decoded(build(path, one_hot="a,country"))
    assert decoded(data) == [["a=x", "country=de"]] and "in partitions" in data.summary


def test_a_file_outside_the_partitions_has_missing_values(write, out):
    write("a\nx\n", "out/all.csv"), write("a,day\ny,own\n", "out/day=1/part.csv"), write("a\nz\n", "out/day=2/part.csv")
    assert cells_of(build(out)) == [["x", ""], ["y", "own"], ["z", "2"]]


def test_a_partition_that_is_not_utf8(write, out):
    write("a\nx\n", "out/v=%ff/part.csv")
    with pytest.raises(InputError, match="the path's value for 'v' is not UTF-8"):
        build(out)


def test_an_object_store(tmp_path):
    store = fsspec.filesystem("memory")
    base = f"memory://{tmp_path.name}"
    for name in ("day=1/a.csv", "day=2/a.csv", "_temporary/0/a.csv"):
        store.pipe(f"{base}/{name}", b"a\nx\n")
    for source in (base, f"{base}/*", f"{base}/**/*.csv"):
        assert cells_of(build(source)) == [["x", "1"], ["x", "2"]]
    store.pipe(f"{base}/_delta_log/0.json", b"{}")
    for source in (base, f"{base}/day=1", f"{base}/*/*.csv"):
        with pytest.raises(InputError, match="in Delta format"):
            build(source)


def test_what_spark_leaves_is_not_read_twice(write, out):
    write("a\nx\n", "out/part-0.csv"), write("a\nx\n", "out/_temporary/0/part-0.csv"), write("", "out/_SUCCESS")
    for source in (out, f"{out}/*", f"{out}/**", f"{out}/**/*.csv", sorted(out.iterdir()), out.rglob("*.csv")):
        assert cells_of(build(source)) == [["x"]]
    assert len(build(out / "_temporary")) == 1
    write("a\ny\n", "out/_own.csv")
    assert len(build(f"{out}/*.csv")) == 2


@pytest.mark.posix
def test_a_link_beside_its_target_is_not_read_twice(write, out):
    path = write("a\nx\n", "out/day=1/part.csv")
    (out / "a_latest.csv").symlink_to(path)
    (out / "current").symlink_to(path.parent)
    for source in (out, f"{out}/*", f"{out}/**/*.csv"):
        assert cells_of(build(source)) == [["x", "1"]]
    assert len(build(sorted(out.iterdir()))) == 1 and len(build([path, path])) == 2


def test_a_delta_table_is_refused_and_the_advice_reads_it(out):
    deltalake = pytest.importorskip("deltalake", exc_type=ImportError)
    for values in (["old", "older"], ["new", "newer"]):
        deltalake.write_deltalake(out, pa.table({"v": values, "p": ["a", "b"]}), mode="overwrite", partition_by=["p"])
    for source in (out, out.parent, out / "p=a", f"{out}/*/*.parquet", sorted(out.iterdir())):
        with pytest.raises(InputError, match=r"in Delta format.*deltalake.DeltaTable\(path\).to_pyarrow_dataset\(\)"):
            build(source)
    assert sorted(cells_of(build(deltalake.DeltaTable(out).to_pyarrow_dataset()))) == [["new", "a"], ["newer", "b"]]


@pytest.mark.parametrize("kind, log", [("Hudi", ".hoodie/hoodie.properties"), ("Iceberg", "metadata/v1.metadata.json")])
def test_other_tables_with_a_log(write, out, kind, log):
    write("a\nx\n", "out/data/part.csv"), write("", f"out/{log}")
    for source in (out, out / "data"):
        with pytest.raises(InputError, match=f"in {kind} format"):
            build(source)


def test_arrow_datasets(out):
    WRITERS["pyarrow"](out)
    dataset = ds.dataset(out, partitioning="hive", ignore_prefixes=["."])
    for source in (dataset, dataset.scanner(), ds.dataset(TABLE), ds.dataset([dataset])):
        assert sorted(decoded(build(source, block_size=8))) == ROWS
    assert sorted(cells_of(build(dataset.filter(ds.field("user") > 5), one_hot="user"))) == [["6"], ["7"]]
    with pytest.raises(SpecError, match="also an input"):
        build(dataset, output=dataset.files[0])
