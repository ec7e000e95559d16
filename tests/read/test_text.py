"""Known hard cases, real files, the reading flags, the row rules and the limits."""

import csv
import gzip
import json

import pytest

import fastsparse
from fastsparse.errors import InputError, SpecError

from ..support import cells_of, decoded

MOVIES = {"columns": "id,title,genres", "one_hot": "title"}
ADULT = "age,workclass,fnlwgt,education,education-num,marital-status,occupation,relationship,race,sex"
ADULT += ",capital-gain,capital-loss,hours-per-week,native-country,Y"


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("block_size", [None, 1, 2, 11])
def test_long_separator(read, line_end, block_size):
    text = "7::31::4\n7::52::2\n8::31::5".replace("\n", line_end)
    X = read(text, columns="u,m,r", one_hot="u,m", block_size=block_size).X
    assert X.shape == (3, 4) and X.indices.tolist() == [0, 2, 0, 3, 1, 2]


def test_colons_in_values(read):
    text = "1::Moss: The Return (1991)::Drama|War\n2::4:15 to Nowhere (1960)::Drama\n3::::War\n"
    assert cells_of(read(text, **MOVIES, multi_hot="genres")) == [
        ["Moss: The Return (1991)", "Drama", "War"], ["4:15 to Nowhere (1960)", "Drama"], ["", "War"],
    ]  # fmt: skip


@pytest.mark.parametrize("encoding", ["latin-1", "cp1252", "utf-16", "utf-16-be", "utf-32", "utf-8-sig"])
def test_encodings(read, encoding):
    data = "1::Le Café Gris (1984)::Comedy\r\n".encode(encoding)
    for content in (data, gzip.compress(data)):
        assert cells_of(read(content, **MOVIES, encoding=encoding)) == [["Le Café Gris (1984)"]]


@pytest.mark.parametrize("line", [1, 2, 9000])
def test_text_that_is_not_utf8(read, line):
    with pytest.raises(InputError, match=rf"data.csv, line {line}: the byte 0xe9 after '1::Le Caf' .*--encoding"):
        read(b"2::Moss::War\n" * (line - 1) + b"1::Le Caf\xe9 Gris (1984)::Comedy\n", **MOVIES)


@pytest.mark.parametrize(
    ("content", "words", "message"),
    [
        ("a,b\nx,y\n".encode("utf-16"), {}, "line 1: the byte 0xff at the start of the line .*utf-16"),
        ("a,b\nx,y\n".encode("utf-16-le"), {}, "line 1: .*NUL bytes.*--encoding"),
        (b"a,b\nx,y\nx,\x81\n", {"encoding": "cp1252"}, "line 3: the text is not cp1252"),
        ('a\tb\n1\t"open\n2\tplain\n3\tmore\n', {}, "line 2: .*never closes.*--quote"),
        ('a;"b\n1;x\n', {}, "line 1: .*never closes"),
        ('"a,b\n1,x\n', {}, "line 1: .*never closes"),
        ('a,b\n1,"open\n2,"shut"\n', {}, "line 2: .*text follows its closing quote.*--quote"),
        ('a\tb\n1\t"open\n2\tplain\n3\t12"\n', {}, "line 2: .*each look like a row.*--quote none"),
        ('a::b::c\n1::"Big::x\n2::12"::y\n', {}, "line 2: .*each look like a row"),
        ("a,b\n1,x\n\n2\n3,y\n", {}, "line 4: 1 field where 2 are expected .*--bad-rows pad"),
        ('a,b\n1,"x\ny"\n2,p,q\n3,z\n', {}, "line 4: 3 fields where 2 are expected"),
        ("a,b\n1,x\n2,p,q\n3,z\n", {"bad_rows": "pad"}, "line 3: 3 fields"),
        ("a,b\r1,x\r2,y\r3\r", {}, "line 4: 1 field"),
        ("junk\n\nTitle\n\na,b\n1,x\n2,y\n3\n", {"skip_rows": 3}, "line 8: 1 field"),
        ("a,b,\n" + "1,x,\n" * 200 + "2,y,z\n", {}, "line 202: there is a value after the last named column"),
        ("a,b\n1,x\na,b\n2,y\n", {}, "line 3: the header comes again"),
        ("\ufeffa,b\n1,x\n" * 2, {}, "line 3: the header comes again"),
        ("\ufeffa,b\n1,x\na,b\n2,y\n", {}, "line 3: the header comes again"),
        ("", {}, "there are no rows"),
        ("a,b", {}, "there are no rows"),
        ("a,b\n\n,\n", {"blank_lines": "skip"}, "there are no rows"),
        ("a,b\n1,x\n", {"skip_rows": 9}, "there are no rows"),
        ("a,b\n1\n", {"bad_rows": "skip"}, "there are no rows"),
    ],
)
@pytest.mark.parametrize("reader", ["auto", "pyarrow"])
def test_refusals(read, content, words, message, reader):
    with pytest.raises(InputError, match=message):
        read(content, reader=reader, **words)


def test_a_stray_quote_never_loses_rows(read):
    text = '1\t"open\n2\tplain\n3\tmore\n'
    with pytest.raises(InputError, match="line 1: .*--quote"):
        read(text, columns="k,v")
    assert cells_of(read(text, columns="k,v", quote="none")) == [["1", '"open'], ["2", "plain"], ["3", "more"]]


def test_a_value_that_opens_with_a_quote(read):
    assert cells_of(read('1::"Big" Lake (1999)::Drama\n', **MOVIES)) == [['"Big" Lake (1999)']]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("block_size", [None, 13, 64, 1000])
def test_line_breaks_in_quotes(read, line_end, block_size):
    data = read("k,note\n" + f'a,"up, and{line_end}down"\n' * 200, block_size=block_size)
    assert cells_of(data) == [["a", f"up, and{line_end}down"]] * 200
    assert "read 200 rows with line breaks inside quotes" in data.summary


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("site,tag\n" + "5,\n" * 30_000 + "5f,blue\n", ["site=5", "site=5f", "tag=blue", "tag=<missing>"]),
        ('id\n0042\n42\n"042"\n12e00003\n00012000\n', ["id=00012000", "id=0042", "id=042", "id=12e00003", "id=42"]),
        ("cc,k\nNA,1\n,1\nnull,1\nNO,1\n", ["cc=NA", "cc=NO", "cc=null", "cc=<missing>", "k=1"]),
    ],
    ids=["late type change", "ids that look like numbers", "Namibia"],
)
def test_nothing_is_inferred(read, text, names):
    assert read(text, block_size=4096).feature_names == names


def test_counts_with_gaps(read):
    data = read("0\t3\tab12cd34\n1\t\t\n0\t-2\t00000000\n0\t0\tab12cd34\n", columns="y,n,c", label="y")
    assert cells_of(data) == [["3", "ab12cd34"], ["", ""], ["-2", "00000000"], ["0", "ab12cd34"]]


def test_csv_spectrum(real_data):
    paths = sorted((real_data / "csv-spectrum" / "csvs").glob("*.csv"))
    assert len(paths) >= 11
    for path in paths:
        records = json.loads((path.parents[1] / "json" / f"{path.stem}.json").read_bytes())
        expected = [[f"{name}={value or '<missing>'}" for name, value in record.items()] for record in records]
        for reader in ("auto", "pyarrow"):
            assert decoded(fastsparse.build(path, reader=reader)) == expected, path.name


def test_adult(real_data):
    def rows(path):
        with open(path, newline="") as file:
            return [row[:-1] for row in csv.reader(file, skipinitialspace=True) if row]

    train_path, test_path = real_data / "adult" / "adult.data", real_data / "adult" / "adult.test"
    with pytest.raises(InputError, match="may be data; name the columns with --columns"):
        fastsparse.build(train_path)
    train = fastsparse.build(train_path, columns=ADULT, label="Y")
    assert cells_of(train) == rows(train_path) and list(train.classes) == ["<=50K", ">50K"]
    assert cells_of(fastsparse.build(test_path, label="Y")) == rows(test_path)[1:]
    with pytest.raises(InputError, match="line 2: .*'<=50K.'"):  # its labels end with a full stop
        fastsparse.build(test_path, like=train)
    assert len(fastsparse.build(test_path, like=train, ignore="Y")) == len(rows(test_path)) - 1


@pytest.mark.parametrize(
    ("text", "words", "expected"),
    [
        ("a b\n1,5 x\n", {"separator": " "}, [["1,5", "x"]]),
        ("a\tb\n1\tx\n", {"separator": "\\t"}, [["1", "x"]]),
        ("a\x01b\n1\x01x\n", {"separator": "\\x01"}, [["1", "x"]]),
        ("a,b\nx,y\n", {"columns": "c1..c2"}, [["a", "b"], ["x", "y"]]),
        ("a,b\na,b\n", {"header": True}, [["a", "b"]]),
        ("a,a\nx,y\n", {"header": True, "columns": "p,q"}, [["x", "y"]]),
        ("Title\n\na,b,c\nx,y,z\n", {"header": True, "columns": "p,q,r"}, [["x", "y", "z"]]),
        ("a,b,\nx,y,\n", {"header": True, "columns": "p,q,r"}, [["x", "y", ""]]),
        ("genres\nA|B\nC|D\n", {"header": True}, [["A|B"], ["C|D"]]),
        ("a,b\n'x,''y',\"z\n", {"quote": "'"}, [["x,'y", '"z']]),
        ('a\tb\n1\t"x\ny\tz"\n', {"quote": '"'}, [["1", "x\ny\tz"]]),
        ('a,b\nx\\,y,"p\\"q"\n', {"escape": "\\"}, [["x,y", 'p"q']]),
        ('a,b\nx,"p""q"\n', {"escape": '"'}, [["x", 'p"q']]),
        (b'"odd \xe9\r\n\rp,q\na,b\n1,x\n', {"skip_rows": 3}, [["1", "x"]]),
        ("a,b\nNA, ? \nna,x\n", {"missing": "NA,?"}, [["", ""], ["na", "x"]]),
        ("1,5;x\n2,5;y\n", {"columns": "a,b", "decimal": ","}, [["1,5", "x"], ["2,5", "y"]]),
        ("a\n1,5\n2,5\n", {"decimal": ",", "one_hot": "a"}, [["1,5"], ["2,5"]]),
        ("a,b\n1\n2,x\n3,y,z\na,b\n", {"bad_rows": "skip"}, [["2", "x"]]),
        ("a,b,c\n1\n2,x\n3,y,z\n", {"bad_rows": "pad"}, [["1", "", ""], ["2", "x", ""], ["3", "y", "z"]]),
    ],
)
def test_reading_flags(cli, write, tmp_path, text, words, expected):
    flags = [f"--{word.replace('_', '-')}" + ("" if value is True else f"={value}") for word, value in words.items()]
    assert cli("build", write(text), "-o", tmp_path / "out.npz", *flags)[0] == 0
    assert cells_of(fastsparse.load(tmp_path / "out.npz")) == expected


def test_decimal_commas(read):
    data = read("x;y\n1,5;0,25\n-2;3\n", decimal=",", numeric="x", label="y")
    assert data.X.data.tolist() == [1.5, -2] and data.y.tolist() == [0.25, 3]


def test_skipping_very_many_lines_of_an_archive(read, monkeypatch):
    monkeypatch.setattr("fastsparse.read.text.top._SAMPLE_BYTES", 100)
    assert cells_of(read(gzip.compress(b"-\n" * 100_000 + b"a,b\n1,x\n"), skip_rows=100_000)) == [["1", "x"]]


def test_the_quote_cannot_separate(read):
    with pytest.raises(SpecError, match="--separator must not contain"):
        read("a,b\n1,x\n", separator='"')


@pytest.mark.parametrize("block_size", [None, 1, 6])
def test_bare_and_blank_lines(read, block_size):
    text = 'a,y\n,\nx,1\n\n \n"",""\n , \nz,2\n,\n\n,\n'
    labelled, plain = (
        read(text, label="y", block_size=block_size),
        read(text, block_size=block_size, blank_lines="skip"),
    )
    assert cells_of(labelled) == [["x"], ["z"]]
    assert cells_of(plain) == [["", ""], ["x", "1"], ["", ""], ["", ""], ["z", "2"]]
    assert "skipped 3 blank lines\ninput: skipped 5 lines of bare separators" in labelled.summary
    assert "skipped 3 blank lines\ninput: skipped 2 lines of bare separators" in plain.summary


def test_one_column_tells_an_empty_value_from_a_blank_line(read):
    assert cells_of(read('a\nx\n\n""\ny\n""\n', blank_lines="skip")) == [["x"], [""], ["y"], [""]]


def test_a_table_far_below_blank_lines(read):
    assert cells_of(read("\n" * 200_000 + "a,b\n1,x\n")) == [["1", "x"]]


@pytest.mark.parametrize(("bad_rows", "told"), [("skip", "dropped 2 rows"), ("pad", "padded 2 rows")])
def test_mended_rows_are_counted_and_keep_later_lines_true(read, bad_rows, told):
    text = 'y,a\n1,x\n2\n\n3,"p\nq"\n4\n5,z\n'
    assert told in read(text, label="y", bad_rows=bad_rows).summary
    for block_size in (None, 5):
        with pytest.raises(InputError, match="line 9: .*'six'"):
            read(text + "six,z\n", label="y", bad_rows=bad_rows, block_size=block_size)


ROWS = [["town=Alby", "size=big"], ["town=Brill", "size=small"]]


@pytest.fixture
def headerless(read):
    return read("1;Alby;big\n0;Brill;small\n", columns="y,town,size", label="y")


@pytest.mark.parametrize(
    ("text", "y"),
    [
        ("1;Alby;big\n0;Brill;small\n", [1, 0]),
        ("Alby;big\nBrill;small\n", None),
        ("Alby\tbig\nBrill\tsmall\n", None),
        ("y;town;size\n1;Alby;big\n0;Brill;small\n", [1, 0]),
        ("Size,Y,Town\nbig,1,Alby\nsmall,0,Brill\n", [1, 0]),
        ("Export\n\nsize;town\nbig;Alby\nsmall;Brill\n", None),
    ],
)
def test_like_a_headerless_file(read, headerless, text, y):
    data = read(text, like=headerless)
    assert decoded(data) == ROWS and (data.y is None if y is None else data.y.tolist() == y)


def test_like_with_a_header_that_has_other_columns(read, headerless):
    text = "id;town;size\n7;Alby;big\n8;Brill;small\n"
    with pytest.raises(InputError, match="line 1: .*holds only some of the names.*--header"):
        read(text, like=headerless)
    assert decoded(read(text, like=headerless, header=True)) == ROWS


def test_like_cannot_tell_padding_from_an_absent_label(read, headerless):
    with pytest.raises(InputError, match="may lack the label or need padding"):
        read("1;Alby\n0;Brill\n1;Alby;big\n", like=headerless, bad_rows="pad")


def test_like_without_the_last_column_but_with_a_trailing_separator(read):
    train = read("Alby,big,1\nBrill,small,0\n", columns="town,size,y", label="y")
    data = read("Alby,big,\nBrill,small,\n", like=train)
    assert decoded(data) == ROWS and data.y is None


def test_like_a_file_with_a_header(read):
    train = read("town,size,y\nAlby,big,1\nBrill,small,0\n?,big,1\n", label="y", missing="?", separator=",")
    assert decoded(read("id,SIZE,town\n1,big,Alby\n2,small,Brill\n", like=train)) == ROWS
    assert decoded(read("big;Alby\nsmall;Brill\n", like=train, columns="size,town", separator=";")) == ROWS
    assert cells_of(read("town,size\n?,big\n,\nAlby,big\n", like=train)) == [["", "big"], [""], ["Alby", "big"]]
    with pytest.raises(InputError, match="there is no column 'town'; the columns are 'Alby', 'big'.*--columns"):
        read("Alby,big\nBrill,small\n", like=train)


@pytest.mark.parametrize("top", ["", "a\n" + "x\n" * 40_000], ids=["first", "later"])
def test_the_limit_on_row_length(read, monkeypatch, top):
    for module in ("top", "cutter"):
        monkeypatch.setattr(f"fastsparse.read.text.{module}.MAX_ROW_BYTES", 1 << 17)
    with pytest.raises(InputError, match=f"line {top.count(chr(10)) + 1}: the row is longer than"):
        read(top + "y" * (1 << 20) + "\n", block_size=4096)
    assert cells_of(read((top or "a\n") + "y" * (1 << 17), block_size=4096))[-1] == ["y" * (1 << 17)]


@pytest.mark.parametrize("quote", ["", '"'])
def test_the_limit_on_columns(read, quote):
    def table(width):
        return ",".join(f"{quote}c{at}{quote}" for at in range(width)) + "\n" + "x," * (width - 1) + "y\n"

    assert decoded(read(table(100_000), one_hot="c99999")) == [["c99999=y"]]
    with pytest.raises(InputError, match="line 1: there are more than 100,000 columns"):
        read(table(100_001))
