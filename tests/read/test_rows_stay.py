"""No row vanishes, appears or shifts without a refusal."""

import os
import random

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fastsparse import InputError, build
from fastsparse.engine import scanning

from ..support import cells_of

EVERY_WAY = pytest.mark.parametrize("way", [{}, {"block_size": 3}, {"reader": "pyarrow"}], ids=str)


@EVERY_WAY
@pytest.mark.parametrize("values, line", [(["a", None, "b"], 3), ([None, "a"], 2), (["a", "b", None], 4)])
def test_a_blank_line_in_a_file_of_one_column(read, values, line, way):
    text = pl.DataFrame({"t": values}).write_csv()
    with pytest.raises(InputError, match=f"line {line}: the line is blank.*--blank-lines missing.*--blank-lines skip"):
        read(text, **way)
    assert cells_of(read(text, blank_lines="missing", **way)) == [[value or ""] for value in values]
    assert cells_of(read(text, blank_lines="skip", **way)) == [[value] for value in values if value]


@EVERY_WAY
def test_bare_rows_at_the_end_of_a_file_without_a_label(read, way):
    text = pl.DataFrame({"town": ["x", None, None], "size": [1, None, None]}).write_csv() + "\n"
    with pytest.raises(InputError, match="line 3: from here on there are only bare separators.*--blank-lines"):
        read(text, **way)
    assert cells_of(read(text, blank_lines="missing", **way)) == [["x", "1"], ["", ""], ["", ""]]
    assert cells_of(read(text, blank_lines="skip", **way)) == [["x", "1"]]
    assert cells_of(read(text, label="size", **way)) == [["x"]]
    with pytest.raises(InputError, match="line 3: .*the label is missing"):
        read(text, label="size", blank_lines="missing", **way)


@pytest.mark.parametrize("rows", ["1,a\n2,b\n", "p,a\nq,b\n", "p,a\n"])
def test_an_inherited_skip_does_not_drop_a_row(read, rows):
    trained = read("Who,What\n" + rows, columns="user,item", skip_rows=1)
    with pytest.raises(InputError, match="line 1: training had --skip-rows 1, but .* may be data; pass --skip-rows 0"):
        read(rows, like=trained)
    assert cells_of(read(rows, like=trained, skip_rows=0)) == cells_of(trained)
    for header in ("Who,What\n", "user,item\n", "A title\n"):
        assert cells_of(read(header + rows, like=trained)) == cells_of(trained)
    assert cells_of(read("other,names\n" + rows, like=trained, skip_rows=1)) == cells_of(trained)


def test_an_inherited_header_does_not_drop_a_row(read):
    rows = "p,a\nq,b\n"
    trained = read("Who,What\n" + rows, columns="user,item", header=True)
    with pytest.raises(InputError, match="line 1: the training file had a header, but 'p', 'a' may be data"):
        read(rows, like=trained)
    assert cells_of(read(rows, like=trained, columns="user,item")) == cells_of(trained)
    assert cells_of(read("other,names\n" + rows, like=trained, header=True)) == cells_of(trained)
    assert cells_of(read("who,what\n" + rows, like=trained)) == cells_of(trained)


@pytest.mark.parametrize("count", [1, 2, 9, 10, 200])
def test_a_trailing_separator_never_stands_in_for_the_label(read, count):
    trained = read("1,5,a\n0,6,b\n", columns="y,n,t", label="y")
    with pytest.raises(InputError, match="may lack the label and have a trailing separator"):
        read("5,a,\n" * count, like=trained)
    assert cells_of(read("5,a,\n" * count, like=trained, columns="n,t")) == [["5", "a"]] * count
    assert read("1,5,\n" * count, like=trained, by_position=True).y.tolist() == [1] * count


@EVERY_WAY
@pytest.mark.parametrize("row", ["A,1\n", '"A",1\n', '"A,\nB",1\n'])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_joined_files_that_each_have_a_byte_order_mark(read, row, encoding, way):
    one = row.encode(encoding if encoding == "utf-16" else "utf-8-sig")
    empty = one[: 2 if encoding == "utf-16" else 3]
    found = cells_of(read(one * 30 + empty + one + empty, columns="c,n", encoding=encoding, **way))
    assert found == cells_of(read(row, columns="c,n")) * 31


ROWS = "".join(f"Alby,{number},x\n" for number in range(120))


@EVERY_WAY
@pytest.mark.parametrize(
    "again",
    [
        '"town name","größe","note"',
        "\ufefftown name,größe,note",
        '\ufeff"town name",größe,"note"',
        "Town_Name, GRÖßE , Note",
        " TOWNNAME,größe,note,",
    ],
)
def test_a_repeated_header_in_another_spelling(read, again, way):
    text = f"town name,größe,note\n{ROWS}{again}\n{ROWS}".replace("ß", "ss")
    with pytest.raises(InputError, match="line 122: the header comes again; --bad-rows skip"):
        read(text, **way)
    assert len(read(text, bad_rows="skip", **way)) == 240


@pytest.mark.parametrize("bad_rows", ["error", "skip"])
def test_a_repeated_header_in_another_order_is_always_refused(read, write, bad_rows):
    first, second = f"town,size,note\n{ROWS}", "note,town,size\nx,Alby,1\n"
    with pytest.raises(InputError, match="line 122: .*in another order; give the files one by one"):
        read(first + second, bad_rows=bad_rows)
    assert cells_of(build([write(first, "a.csv"), write(second, "b.csv")]))[-1] == ["Alby", "1", "x"]


def test_rows_that_only_resemble_the_header_are_data(read):
    rows = ["town,town,town", "town,size,notes", "town,size,", "towns,size,note", "town,size,x"]
    assert len(read(f"town,size,note\n{ROWS}" + "\n".join(rows))) == 125


@pytest.mark.parametrize("change", ["truncate", "rewrite"])
@pytest.mark.parametrize("opened", [False, True])
def test_an_input_that_changes_during_the_build(write, tmp_path, monkeypatch, change, opened):
    path = write("c,n\n" + "a,1\n" * 50_000)

    def meddle(self, rows, nbytes):
        with open(path, "r+b") as file:
            file.truncate(100_000) if change == "truncate" else file.write(b"c,n\nb")
        os.utime(path, ns=(1, 1))

    monkeypatch.setattr(scanning.Progress, "advance", meddle)
    with open(path, "rb") as file, pytest.raises(InputError, match="data.csv: it changed while it was being read"):
        build(file if opened else path, output=tmp_path / "a.npz", block_size=40_000)
    assert os.listdir(tmp_path) == ["data.csv"]


def test_a_flipped_bit_in_a_parquet_page_with_a_checksum(tmp_path):
    path, chance = tmp_path / "a.parquet", random.Random(0)
    table = pa.table({"c": [chance.randrange(10**6) for _ in range(2000)]})
    pq.write_table(table, path, write_page_checksum=True, compression="none", use_dictionary=False)
    sound = path.read_bytes()
    for _ in range(20):
        damaged = bytearray(sound)
        damaged[chance.randrange(200, 16_000)] ^= 1 << chance.randrange(8)
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="the parquet data is damaged"):
            build(path)


@pytest.mark.parametrize("again", ["town,size", '"town","size"', "\ufefftown,size"])
def test_appended_files_of_words_get_advice_that_adds_no_row(read, again):
    text = f"town,size\nA,big\nB,small\n{again}\nC,big\n"
    with pytest.raises(InputError, match="line 4: the header comes again; --bad-rows skip"):
        read(text)
    for header in ({}, {"header": True}):
        assert cells_of(read(text, bad_rows="skip", **header)) == [["A", "big"], ["B", "small"], ["C", "big"]]


@pytest.mark.parametrize("first_row, words", [("p", {"bad_rows": "pad"}), ('"p\nx",1', {})])
def test_an_inherited_skip_drops_no_short_row_and_no_half_of_one(read, first_row, words):
    trained = read("Title\np,1\nq,2\n", columns="u,v", skip_rows=1, **words)
    with pytest.raises(InputError, match="line 1: training had --skip-rows 1"):
        read(f"{first_row}\nq,2\np,1\n", "later.csv", like=trained)
    assert len(read(f"{first_row}\nq,2\np,1\n", "later.csv", like=trained, skip_rows=0)) == 3
    assert len(read("Title\nq,2\np,1\n", "later.csv", like=trained)) == 2


def test_a_skipped_header_that_comes_again_is_no_row(read):
    text = "user,item\n1,2\n3,4\nuser,item\n5,6\n"
    with pytest.raises(InputError, match="line 4.*the header comes again"):
        read(text, columns="a,b", skip_rows=1)
    assert len(read(text, columns="a,b", skip_rows=1, bad_rows="skip")) == 3
    assert len(read(text, columns="a,b", header=True)) == 4
    assert len(read("x,y\nz,y\nx,y\n", columns="a,b", skip_rows=1)) == 2
