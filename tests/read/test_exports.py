"""Text as other programs write it. The constants are what PostgreSQL 15, MariaDB 10, Spark 4 and R 4 wrote."""

import csv

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.sparse
from sklearn.datasets import dump_svmlight_file

from fastsparse import InputError, SpecError, build

from ..support import as_csv, assert_same_matrix, cells_of, decoded

POSTGRES = (
    '1\ta\\tb\t1.5\t{sea,"b c",NULL}\t2020-09-11 09:18:26+00\n'
    "2\t\\N\t\\N\t\\N\t\\N\n"
    "3\tup\\ndown\t2\t{}\t2020-09-11 10:00:00.5+00\n"
    '4\t\\\\N\t3\t{"q\\\\"r","NULL"}\t\\N\n'
    '5\tC:\\\\new "x\t4\t{hill}\t\\N\n'
    '6\t"open\t4\t{hill}\t\\N\n'
)
MARIADB = {
    "none": '1\ta\\\tb\n2\t\\N\n3\tup\\\ndown\n4\t\\\\N\n5\tC:\\\\new "x\n6\t"open\n',
    '"': '1,"a\tb"\n2,\\N\n3,"up\\\ndown"\n4,"\\\\N"\n5,"C:\\\\new \\"x"\n6,"\\"open"\n',
}
STORED = ["a\tb", "", "up\ndown", "\\N", 'C:\\new "x', '"open']
SPARK = {
    '12" single': '"12\\" single"',
    'say "hi", ok': '"say \\"hi\\", ok"',
    '"q"': '"\\"q\\""',
    '12"': '"12\\""',
    'a\\"b': '"a\\\\\\"b"',
    'a",b': '"a\\",b"',
}
SPARK_BACKSLASHES = {"C:\\new": "C:\\new", "C:\\new, old": '"C:\\\\new, old"', "end\\": "end\\", "a,b\\": '"a,b\\\\"'}


def test_the_text_of_postgresql(read):
    words = {"columns": "id,v,n,tags,at", "escape": "\\", "quote": "none"}
    assert cells_of(read(POSTGRES, one_hot="v", **words)) == [[value] for value in STORED]
    data = read(POSTGRES, multi_hot="tags", time="h=at:hour", one_hot="h", missing="\\N", **words)
    assert decoded(data)[:4] == [
        ["tags=b c", "tags=sea", "h=9"],
        ["h=<missing>"],
        ["h=10"],
        ["tags=NULL", 'tags=q"r', "h=<missing>"],
    ]


def test_stray_quotes_in_a_databases_text_swallow_no_rows(advised, write):
    data = advised("--quote none", write('1\t"a\n2\tb"\n'), "--columns", "id,v", "--escape", "\\")
    assert cells_of(data) == [["1", '"a'], ["2", 'b"']]


@pytest.mark.parametrize("quote", MARIADB)
def test_the_text_of_mariadb(read, quote):
    data = read(MARIADB[quote], columns="id,v", one_hot="v", escape="\\", quote=quote)
    assert cells_of(data) == [[value] for value in STORED]


@pytest.mark.parametrize("value", SPARK)
def test_sparks_quotes_are_refused_and_the_advice_reads_them(advised, write, value):
    written = {value: SPARK[value], **SPARK_BACKSLASHES}
    path = write("id,v,y\n" + "".join(f"{at},{text},1\n" for at, text in enumerate(written.values())))
    assert cells_of(advised("--escape '\\\"'", path, "--one-hot", "v")) == [[each] for each in written]


def test_backslashes_as_pandas_and_duckdb_write_them(tmp_path):
    frame = pd.DataFrame({"id": 1, "v": [*SPARK, *SPARK_BACKSLASHES]})
    frame.to_csv(tmp_path / "pandas.csv", index=False, escapechar="\\", doublequote=False)
    frame.to_csv(tmp_path / "bare.csv", index=False, escapechar="\\", quoting=csv.QUOTE_NONE)
    frame.to_parquet(tmp_path / "frame.parquet")
    duckdb.sql(f"copy (from '{tmp_path}/frame.parquet') to '{tmp_path}/duck.csv' (escape '\\')")
    bare = {"escape": "\\", "quote": "none"}  # without quoting, pandas 2 does not escape a quote
    for name, words in {"pandas.csv": {"escape": "\\"}, "bare.csv": bare, "duck.csv": {"escape": '\\"'}}.items():
        assert cells_of(build(tmp_path / name, one_hot="v", **words)) == [[value] for value in frame.v]
    with pytest.raises(SpecError, match="one ASCII character"):
        build(frame, escape="\\\\")


def test_columns_above_a_header_with_other_names(advised, write, read):
    path = write("userId,movieId\n1,7\n2,8\n")
    assert decoded(advised("--header", path, "--columns", "user,item"))[0] == ["user=1", "item=7"]
    data = advised("--no-header", path, "--columns", "user,item")
    assert cells_of(data)[0] == ["userId", "movieId"]
    with pytest.raises(InputError, match="--no-header"):  # which was true of that file alone
        build(path, like=data)
    assert len(build(path, like=data, no_header=True)) == 3
    with pytest.raises(SpecError, match="--no-header needs --columns"):
        build(path, no_header=True)


def test_a_header_with_an_id_in_place_of_the_label(advised, write, tmp_path):
    build(write("1,x,z\n0,u,v\n"), output=tmp_path / "a.npz", columns="y,a,b", label="y")
    arguments = write("Id,a,b\n9,x,z\n", "test.csv"), "--like", tmp_path / "a.npz"
    assert advised("--header", *arguments).y.tolist() == [9]
    assert build(arguments[0], like=arguments[2], header=True, ignore="y").y is None


@pytest.mark.parametrize("text", ["1 1 2\n1 2 4\n", "  1   1  2 \r\n  1  2    4\r\n\r\n  \r\n", "1 1 2\n1  2 4"])
def test_fields_between_spaces(read, text):
    rows = [["1", "1", "2"], ["1", "2", "4"]]
    assert cells_of(read(text, columns="user,item,stars")) == rows
    assert cells_of(read("user item  stars\n" + text)) == rows
    assert cells_of(read("user item  stars\n" + text, one_hot="item")) == [["1"], ["2"]]
    with pytest.raises(InputError, match="may be data; name the columns with --columns"):
        read(text)


def test_spaces_within_values_part_nothing(read):
    towns = [["New York"], ["Los Angeles"]]
    for words in ({}, {"one_hot": "town name"}):
        assert cells_of(read("town name\nNew York\nLos Angeles\n", **words)) == towns
    assert cells_of(read("phone\n555 1234\n555 9876\n")) == [["555 1234"], ["555 9876"]]
    trained = read("1,New York\n0,Los Angeles\n", columns="y,town", label="y")
    assert cells_of(read("New York\nLos Angeles\n", like=trained)) == towns
    assert cells_of(read("1  2\n", columns="a,b,c", separator=" ")) == [["1", "", "2"]]


def test_a_header_that_comes_again_between_spaces(read):
    with pytest.raises(InputError, match="line 3: the header comes again"):
        read("user  item\n1     2\nuser  item\n", one_hot="user")


def test_libsvm_is_named_and_refused(tmp_path, read):
    X = scipy.sparse.random(9, 30, 0.2, random_state=0)
    for words in ({}, {"comment": "made for a test"}, {"query_id": np.arange(9)}):
        dump_svmlight_file(X, np.arange(9) % 2, str(tmp_path / "a.txt"), **words)
        with pytest.raises(InputError, match="this is libsvm or libffm text"):
            build(tmp_path / "a.txt")
    with pytest.raises(InputError, match="libffm"):
        read("1 0:3:1 1:7:1\n0 0:2:1 1:9:1\n")
    assert cells_of(read("1 3:1\n0 2:1.5\n", separator=" ", columns="a,b")) == [["1", "3:1"], ["0", "2:1.5"]]
    assert len(read("1 10:30\n2 11:45:00\n", columns="day,time")) == 2


@pytest.mark.parametrize(
    "text, flags",
    [
        ('# made by "hand\nuser,item\n1,7\n2,8\n', []),
        ("# one\n# two\nuser,item\n1,7\n2,8\n", []),
        ("user,item\n1,7\n# a note\n2,8\n", []),
        ("user,item\n1,7\n# a note, too\n2,8\n", ["--numeric", "item", "--one-hot", "user"]),
        ("# Nodes: 2 Edges: 2\n1\t7\n2\t8\n", ["--columns", "user,item"]),
        ("# a, b\n1,7\n2,8\n", ["--columns", "user,item"]),
        ("# x\n" * 30_000 + "user,item\n1,7\n2,8\n", ["--one-hot", "user,item"]),
    ],
    ids=range(7),
)
def test_an_error_that_a_comment_causes_names_the_flag(advised, write, read, cli, tmp_path, text, flags):
    if cli("build", write(text), "-o", tmp_path / "a.npz", *flags)[0] == 0:  # it passed for a title
        data = read(text)
    else:
        data = advised("--comment '#'", write(text), *flags)
    assert len(data) == 2 and {"user=1", "user=2"} < set(data.feature_names)


def test_comments_are_counted_and_a_quoted_line_is_none(read):
    data = read('%top\na,b\n1,"x\n%y"\n%,\n2,%\n', comment="%")
    assert cells_of(data) == [["1", "x\n%y"], ["2", "%"]]
    assert "1 comment at the top" in data.summary and "skipped 1 comment" in data.summary


@pytest.mark.parametrize(
    "text",
    [
        '"town" "n"\n"1" "Alby" 1.5\n"2" "New Brill" NA\n',
        '"town","n"\n"1","Alby",1.5\n"2","New Brill",NA\n',
        "town\tn\n1\tAlby\t1.5\n2\tNew Brill\tNA\n",
    ],
)
@pytest.mark.parametrize("flags", [[], ["--one-hot", "town,n"]])
def test_the_row_names_of_r(advised, write, text, flags):
    data = advised("--skip-rows 1 --columns row_name,town,n", write(text, "r.txt"), *flags)
    assert [row[-2:] for row in decoded(data)] == [["town=Alby", "n=1.5"], ["town=New Brill", "n=NA"]]


def test_criteos_samples_build_as_its_logs_do(read):
    names = ["label", *(f"I{n}" for n in range(1, 14)), *(f"C{n}" for n in range(1, 27))]
    rows = [[at % 2, *[at % 5] * 13, *[f"{at % 3}a"] * 26] for at in range(60)]
    logs = read("".join("\t".join(map(str, row)) + "\n" for row in rows), "day_0", preset="criteo")
    with_ids = as_csv(["Id", "Label", *names[1:]], [[at, *row] for at, row in enumerate(rows)])
    for text in (as_csv(names, rows), with_ids, as_csv(names, rows).partition("\n")[2]):
        sample = read(text, preset="criteo")
        assert_same_matrix(sample.X, logs.X)
        assert sample.classes.tolist() == [0, 1]


@pytest.mark.parametrize(
    "text, flags, advice",
    [
        ("1,7\n2,8\n", ["--columns", "a,b", "--separator", "tab"], "so pass --separator ,"),
        ("1,7\n2,8\n", ["--columns", "a,b,c"], "give --columns 2 names"),
        ("1,7\n2,8\n", ["--columns", "a"], "give --columns 2 names"),
        ("a,b,c\n1,7\n2,8\n", [], "pass --skip-rows 1 --columns with 2 names"),
        ("a,b\n1\t7\n2\t8\n", ["--one-hot", "a,b"], "pass --separator tab --skip-rows 1 --columns a,b"),
    ],
)
def test_a_mismatch_in_every_row_is_not_blamed_on_the_rows(cli, write, read, tmp_path, text, flags, advice):
    status, _, message = cli("build", write(text), "-o", tmp_path / "a.npz", *flags)
    assert status == 1 and advice in message and "--bad-rows" not in message
    mended = read(text, columns="a,b", skip_rows=text.count("a"), separator="\t" if "\t" in text else ",")
    assert cells_of(mended) == [["1", "7"], ["2", "8"]]


def test_names_with_colons_as_recbole_has_them(write):
    items = write("item_id:token\tclass:token_seq\n7\tDrama War\n8\tComedy\n", "a.item")
    inter = write("user_id:token\titem_id:token\n1\t7\n2\t8\n", "a.inter")
    data = build(inter, join=f"{items}:item_id:token", extract=r"w=class:token_seq:^(?:\w+ )?(\w+)", one_hot="w")
    assert decoded(data) == [["w=War"], ["w=Comedy"]]
    newer = write("item_id:token\tclass:token_seq\n7\tComedy\n", "b.item")
    assert decoded(build(inter, like=data, join=f"{newer}:item_id:token")) == [["w=Comedy"], []]


@pytest.mark.parametrize("word", ["NA", "NaN", "NULL", "null", "\\N", "#N/A", "None"])
@pytest.mark.parametrize("memo", [1, 100])
def test_words_for_gaps_are_missing_numbers_and_times(read, monkeypatch, word, memo):
    monkeypatch.setattr("fastsparse.scan.memo.MEMO_CELLS", memo)
    text = "n,t,c\n1,2020-09-11,{1}\n{0},{0},x\n2,2021-01-02,x\n{0},2021-01-02,x\n"
    words = {"numeric": "n", "bins": "n", "time": "y=t:year", "one_hot": "y,c", "block_size": 16}
    data = read(text.format(word, word), **words)
    assert_same_matrix(data.X, read(text.format("", word), **words).X)
    assert f"c={word}" in data.feature_names
    assert "'n' is missing in 2 rows" in data.summary and "'t' is missing in 1 row" in data.summary
    assert_same_matrix(data.encoding.transform({"n": word, "t": word, "c": "x"}), data.X[1])


def test_gaps_as_real_writers_spell_them(tmp_path):
    frame = pl.DataFrame({"id": [1, 2, 3], "n": [1.5, None, 2.5]})
    frame.write_csv(tmp_path / "polars.csv", null_value="NULL")
    frame.to_pandas().to_csv(tmp_path / "pandas.csv", na_rep="NA", index=False)
    duckdb.sql(f"copy (from read_csv('{tmp_path}/polars.csv', nullstr='NULL')) to '{tmp_path}/duck.csv' (null '\\N')")
    for path in tmp_path.iterdir():
        assert_same_matrix(build(path, numeric="n").X, build(frame, numeric="n").X)


TIMES = {
    "2020-09-11 09:18:26 UTC": 11,
    "2020-09-11 09:18:26.123456 UTC": 11,
    "2020/09/11": 0,
    "2020/9/11 9:18": 9,
    "2020.09.11 21:18:26": 21,
    "2020-09-11 9:18 PM": 21,
    "11 Sep 2020": 0,
    "Sept 11, 2020": 0,
    "Sept. 11, 2020": 0,
    "September 11th, 2020": 0,
    "11th of September 2020": 0,
    "11SEP2020": 0,
    "11SEP2020:09:18:26": 9,
    "11-SEP-2020 09:18:26": 9,
    "September 11, 2020": 0,
    "Sep 11, 2020, 12:18:26 AM": 0,
    "Fri, 11 Sep 2020 09:18:26 GMT": 11,
    "Fri Sep 11 09:18:26 +0000 2020": 11,
    "11/Sep/2020:09:18:26 -0100": 12,
    "2020-09-11T09:18:26": 9,
}
PARTS = {"time": [f"{part}=t:{part}" for part in ("year", "month", "day", "hour")], "one_hot": "year,month,day,hour"}


def test_times_that_have_one_meaning(read):
    expected = [["2020", "9", "11", str(hour)] for hour in TIMES.values()]
    for block_size in (None, 8):
        text = as_csv(["id", "t"], enumerate(TIMES))
        assert cells_of(read(text, time_zone="Europe/Paris", block_size=block_size, **PARTS)) == expected


@pytest.mark.parametrize("text", ["Sat, 11 Sep 2020", "31 Sep 2020", "2020/13/01", "11 Sep 20", "2020-09-11 09:18 PST"])
def test_times_that_have_none(read, text):
    with pytest.raises(InputError, match="line 3: .*is not a time"):
        read(as_csv(["id", "t"], [(1, "2020/09/11"), (2, text)]), **PARTS)


def test_a_date_of_digits_with_the_year_last_asks_for_a_format(read):
    with pytest.raises(InputError, match="--time-format that starts %d/%m/%Y or %m/%d/%Y"):
        read("t\n01/03/2024\n", **PARTS)
    assert cells_of(read("t\n01/03/2024\n", time_format="%d/%m/%Y", **PARTS)) == [["2024", "3", "1", "0"]]


@pytest.mark.parametrize(
    "cells, advice",
    [
        (["1,200.25", "12,34,567"], "--thousands ','"),
        (["1.200,25", "1.234.567"], "--thousands '.' --decimal ','"),
        (["1\u202f200.25", "1 234 567"], "--thousands ' '"),
        (["1’200.25", "1'234'567"], '--thousands "\'"'),
    ],
)
def test_thousands_marks(advised, write, cells, advice):
    path = write("n;y;k;c\n" + "".join(f"{cell};{cell};{cell};{cell}\n" for cell in [*cells, "-7"]))
    data = advised(advice, path, "--numeric", "n", "--label", "y", "--keep", "k", "--one-hot", "c")
    numbers = [1200.25, 1234567, -7]
    assert data.X[:, 0].toarray().ravel().tolist() == data.y.tolist() == data.kept["k"].tolist() == numbers
    assert f"c={cells[1]}" in data.feature_names
    assert_same_matrix(data.encoding.transform({"n": cells[0], "c": cells[0]}), data.X[0])


def test_a_thousands_mark_must_stand_between_whole_groups(read):
    with pytest.raises(InputError, match="line 3: .*'1,5' is not a finite number; it has a decimal comma"):
        read("n;c\n1,200;a\n1,5;b\n", numeric="n", thousands=",")
    with pytest.raises(SpecError, match="also the decimal mark; pass --decimal ','"):
        read("n\n1.200\n", numeric="n", thousands=".")


def test_amounts_that_take_most_columns_get_a_note(real_data):
    adult = build(real_data / "adult/adult.test").summary
    assert "'fnlwgt' takes 9" in adult and "see --numeric, --bins or --time" in adult
    assert "'timestamp' takes 89% of the columns" in build(real_data / "ml-latest-small/ratings.csv").summary
    assert " takes " not in build(real_data / "ml-latest-small/ratings.csv", one_hot="movieId").summary
