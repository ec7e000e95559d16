"""A cluster gives what one machine gives, on a mounted folder and on S3."""

# ruff: noqa: F811 (the imported fixtures)
import gzip
import os

import pyarrow.csv
import pyarrow.parquet
import pytest

import fastsparse
from fastsparse import interactions
from fastsparse.core import csr

from ..clusters import BLOCK, check, client, s3, s3_port, submitted  # noqa: F401
from ..pairs import oracle as pair_oracle
from ..pairs.test_oracle import ROLES, made_up
from ..sharding import (
    HEADER,
    PLAIN,
    RICH,
    assert_same_dataset,
    assert_sound_folder,
    manifest_of,
    parts_of,
    sales,
    sales_csv,
)
from ..support import as_csv


@pytest.mark.parametrize("words", [{}, {"compress": True, "shard_rows": 70}])
def test_every_kind_of_feature(check, source, out, words):
    check(source, RICH, **words)
    assert len(parts_of(out)) >= 5


def test_words_and_lists_with_values(check, write):
    rows = [(f"u{n % 7}", f"aa w{n % 13} x{n * n % 211}", f"k{n % 5}:{n % 3}|k{n % 11}:0.5") for n in range(900)]
    features = [{"text": "t"}, {"weighted": "w"}, {"cross": "u,w"}, {"hash": "u,w"}, {"hash_cross": "u,w"}]
    spec = {"features": features, "ngrams": 2, "tf_idf": True, "min_frequency": 8}
    check(write(as_csv(["u", "t", "w"], rows)), spec, {"holdout": 0.2})


def test_one_range_and_no_feature_flags(check, source, out):
    check(source, {"label": "stars", "ignore": "title"}, block_size=None)
    assert len(parts_of(out)) == 1


def test_quantiles_that_take_several_rounds(check, write, submitted):
    source = write("x\n" + "".join(f"{(row * 7919 % 20_011) / 7}\n" for row in range(20_000)))
    check(source, {"bins": "x"}, block_size=8000)
    assert submitted["tally"] > submitted["encode"] > 1


def test_joins_and_text_labels(check, source, write):
    side = write("shop,town\n" + "".join(f"shop{n},town{n % 4}\n" for n in range(0, 20, 2)), "shops.csv")
    built = check(source, {"label": "mood", "one_hot": "town,user", "join": f"{side}:shop"})
    assert built.about["unmatched"][0] > 100 and list(built.classes) == ["calm", "glad", "sad"]


@pytest.mark.slow
@pytest.mark.parametrize("how", [{"seed": 3}, {"holdout_by": "user"}, {"holdout_time": "when"}])
def test_holdout(check, source, how):
    check(source, RICH, {"holdout": 0.3} | how, block_size=2 * BLOCK)


def test_ranges_that_are_all_training_or_all_held_out(check, write):
    rows = [[*row[:6], number, *row[7:]] for number, row in enumerate(sales())]
    rows[-3][0], rows[-2][2] = 2.5, "guest"  # held-out rows alone need more general types
    check(write(as_csv(HEADER, rows)), RICH, {"holdout": 0.45, "holdout_time": "when"})


@pytest.mark.slow
def test_several_files_of_several_formats(check, write, tmp_path):
    rows = sales(900)
    files = [
        write("", "0.csv"),
        write(as_csv(HEADER, []), "1.csv"),
        write(as_csv(HEADER[::-1], [row[::-1] for row in rows[:300]], "\r\n"), "2.csv"),
        write("", "3.csv"),
        write(gzip.compress(as_csv(HEADER, rows[300:]).encode()), "4.csv.gz"),
        tmp_path / "5.parquet",
    ]
    pyarrow.parquet.write_table(pyarrow.csv.read_csv(write(sales_csv(seed=1))), files[-1], row_group_size=130)
    check([*files, files[2]], RICH)


@pytest.mark.slow
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("label", [{"label": "y"}, {"blank_lines": "skip"}, {"blank_lines": "missing"}])
def test_blank_and_bare_lines(check, write, line_end, label):
    lines = ["y,k"]
    for row in range(60):
        lines += [f"{row % 2},k{row % 7}", *[","] * (40 if row == 20 else row % 3 == 0), *[""] * (row % 5 == 0)]
    check(write(line_end.join(lines + [","] * 70)), {"one_hot": "k"} | label, block_size=5)


@pytest.mark.slow
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("block_size", [5, 6])
def test_quoted_line_breaks_at_the_edges(check, write, submitted, line_end, block_size):
    """Notes that read as rows mislead any guess at a row's start. One is longer than several ranges."""
    notes = ["up, and\ndown", "0,a,b\n1,c,d\n0,e,f", 'say ""hi""\n\n', "1,x,y\n" * 50 + "0,x,y", "\n", "plain"]
    rows = [f'{row % 2},k{row % 5},"{notes[row % 6 if row % 12 != 9 else 1]}"' for row in range(22)]
    built = check(write("\n".join(["y,k,note", *rows, ""]).replace("\n", line_end)), {"label": "y"}, None, block_size)
    assert len(built) == 22 and submitted["tally"] > submitted["encode"]


def test_ordinary_quoted_line_breaks_need_no_second_try(check, write, submitted):
    check(write("k,note\n" + 'a,"one\ntwo\nthree\nfour"\n' * 200), {"header": True}, block_size=37)
    assert submitted["tally"] == submitted["encode"] > 5


def test_parts_are_halved_until_int32_fits(client, source, out):
    def set_limit(limit):
        from fastsparse.core import csr

        csr.INT32_LIMIT = limit

    client.run(set_limit, 500)
    try:
        fastsparse.build(source, RICH, out, client=client, block_size=2 * BLOCK)
    finally:
        client.run(set_limit, csr.INT32_LIMIT)
    assert max(part["entries"] for part in manifest_of(out)["parts"]) <= 500
    assert_sound_folder(out, fastsparse.build(source, RICH))


# No counting pass


@pytest.mark.parametrize("labelled", [True, False])
def test_like_does_not_count(check, source, write, submitted, labelled):
    rows = [row[not labelled :] for row in [HEADER, *sales(700, seed=1)]]
    built = check(write(as_csv(rows[0], rows[1:]), "later.csv"), like=fastsparse.build(source, RICH))
    assert any(built.about["unknown"]) and (built.y is not None) == labelled
    assert submitted["tally"] == 0 and submitted["encode"] == len(built.parts)


@pytest.mark.parametrize("beside", [{}, {"label": "stars", "keep": "when,title"}])
def test_hashed_features_do_not_count(check, source, submitted, beside):
    built = check(source, {"hash": "user,shop", "hash_cross": "user,mood"} | beside)
    assert submitted["tally"] == 0 and submitted["encode"] == len(built.parts)


@pytest.mark.parametrize("like", [False, True])
def test_a_late_value_changes_the_type_of_every_part(check, source, write, like):
    rows, spec = sales(), {"hash": "shop", "label": "stars", "keep": "user,price,when"}
    rows[500][0], rows[300][2], rows[10][5], rows[599][5], rows[400][6] = 0.5, "007", "1.50", "free", ""
    words = {"like": fastsparse.build(source, spec)} if like else {"spec": spec}
    built = check(write(as_csv(HEADER, rows), "late.csv"), **words)
    assert (built.y[500], built.kept["user"][300], built.kept["price"][10]) == (0.5, "007", "1.50")


# Object stores


@pytest.mark.parametrize("where", ["here", "cluster"])
@pytest.mark.slow
def test_s3(client, s3, source, where):
    root = f"s3://bucket/{where}"
    running = {"client": client, "block_size": 3 * BLOCK} if where == "cluster" else {"shard_rows": 400}
    s3.pipe({f"{root}/in/a.csv": source.read_bytes(), f"{root}/out/notes.txt": b"mine"})
    expected = fastsparse.build(source, RICH)
    fastsparse.build(f"{root}/in", RICH, f"{root}/out", **running)
    assert_same_dataset(fastsparse.load(f"{root}/out"), expected)
    before = set(s3.ls(f"{root}/out"))
    fastsparse.build(f"{root}/in", RICH, f"{root}/out", **running)
    assert set(s3.ls(f"{root}/out")) == before

    source.write_text(sales_csv().replace("shop1,", "shopX,"))
    s3.pipe(f"{root}/in/a.csv", source.read_bytes())
    fastsparse.build(f"{root}/in/*.csv", None, f"{root}/later/", like=f"{root}/out", **running)
    assert_same_dataset(fastsparse.load(f"{root}/later"), fastsparse.build(source, like=expected))
    fastsparse.build(f"{root}/in", RICH, f"{root}/out", **running)
    assert_same_dataset(fastsparse.load(f"{root}/out"), fastsparse.build(source, RICH))
    after = set(s3.ls(f"{root}/out"))
    assert len(after) == len(before) and {os.path.basename(each) for each in after & before} == {
        "manifest.json",
        "notes.txt",
    }


@pytest.mark.slow
def test_parquet_and_one_file_on_s3(client, s3, source, tmp_path):
    pyarrow.parquet.write_table(pyarrow.csv.read_csv(source), tmp_path / "a.parquet", row_group_size=130)
    s3.put_file(str(tmp_path / "a.parquet"), "bucket/a.parquet")
    expected = fastsparse.build(source, PLAIN)
    for output, running in [("parts", {"client": client, "block_size": BLOCK}), ("one.npz", {})]:
        fastsparse.build("s3://bucket/a.parquet", PLAIN, f"s3://bucket/{output}", **running)
        built = fastsparse.load(f"s3://bucket/{output}")
        assert (expected.X != built.X).nnz == 0 and built.y.tolist() == expected.y.tolist()


@pytest.mark.slow
def test_s3_errors(client, s3, source, out, cli):
    s3.pipe("bucket/bad.csv", sales_csv().encode() + b"1,2\n")
    cluster = ["--scheduler", client.scheduler.address, "--block-size", 3 * BLOCK]
    for arguments, status, message in [
        (["s3://bucket/bad.csv", "-o", out], 1, "s3://bucket/bad.csv, line 602: 2 fields"),
        (["s3://bucket/absent.csv", "-o", out], 1, "there is no such file"),
        ([source, "-o", "s3://no-such-bucket/out"], 1, "cannot write s3://no-such-bucket/out"),
        ([source, "-o", "nosuch://bucket/out"], 2, "URIs need fsspec and its driver"),
    ]:
        result = cli("build", *arguments, "--one-hot", "user", *cluster)
        assert result[0] == status and message in result[2]


@pytest.mark.parametrize("features", [{"hash": "c"}, {"hash": "c", "one_hot": "c"}])
def test_a_typed_file_and_a_text_one_share_their_values(check, write, tmp_path, features):
    pyarrow.parquet.write_table(pyarrow.table({"c": range(300)}), tmp_path / "b.parquet", row_group_size=100)
    check([write("c\n" + "".join(f"{number}.0\n" for number in range(300))), tmp_path / "b.parquet"], features)
    data = fastsparse.load(tmp_path / "out")
    assert (data.X[:300] != data.X[300:]).nnz == 0 and (
        data.encoding.transform({"c": range(300)}) != data.X[:300]
    ).nnz == 0


def test_the_refusals_of_one_machine_hold_on_a_cluster(client, write, out):
    path, side = write("y,c\n" + "7,a\n" * 2000 + "007,b\n"), write("c,v\nx,1\n", "side.csv")
    for words, cause in [({"label": "y"}, "may be two classes"), ({"join": f"{side}:c"}, "keys such as 'a'")]:
        with pytest.raises(fastsparse.InputError, match=cause):
            fastsparse.build(path, words, out, client=client, hash="c", block_size=100)
    assert not (out / "manifest.json").exists()


def test_workers_take_the_columns_that_the_input_has_over_joined_ones(check, write):
    side = write("k,v\n1,a\n2,b\n", "side.csv")
    check(write("k,v\n" + "1,b\n3,a\n" * 50), like=fastsparse.build({"k": [1, 2]}, join=f"{side}:k", one_hot="v"))


@pytest.mark.slow
def test_a_cluster_writes_damaged_parts_again(client, source, out, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("fastsparse.store.shards.ShardFolder.keep_only", lambda *_: None)  # so that the notes stay
        expected = fastsparse.build(source, RICH, out, client=client, block_size=400).X
    for path in (*out.glob("part-000001*"), *out.glob(".done-2*"), *out.glob("encoding*")):
        path.write_bytes(b"")
    assert (fastsparse.build(source, RICH, out, client=client, block_size=400).X != expected).nnz == 0
    assert fastsparse.load(out).encoding.width == expected.shape[1]


@pytest.mark.slow
def test_interactions_through_a_bucket(client, s3, tmp_path):  # noqa: F811
    events = made_up(0)
    events.to_csv(tmp_path / "events.csv", index=False)
    words = {"min_user": 2, "holdout_last": 1, "holdout_time": "time"}
    outputs = {"output": "s3://bucket/pairs/train", "holdout_output": "s3://bucket/pairs/test"}
    found = interactions(tmp_path / "events.csv", **ROLES, **words, **outputs, client=client, block_size=60)
    pair_oracle.assert_as_expected(found, pair_oracle.interactions(events, **words))
    assert not [name for name in s3.find("bucket/pairs") if "/." in name]
