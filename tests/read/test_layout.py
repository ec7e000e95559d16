"""What is recognised without flags, what is refused as ambiguous, and what the summary says of it."""

import pytest

from fastsparse import InputError, build

from ..support import cells_of, decoded

HEADER = ["movie id", "title", "genres", "rating"]
ROWS = [
    ["1", "Moss: The Return (1991)", "Drama|War", "5"],
    ["2", 'Fox, The; or 12" of Snow', "Drama", "3"],
    ["31", "Le Café Gris", "", "4"],
    ["1", "Moss: The Return (1991)", "Drama|War", "2"],
]


def table(separator, rows=(HEADER, *ROWS), joint="{}", quote_all=False, end="\n"):
    def spelled(cell):
        return '"' + cell.replace('"', '""') + '"' if quote_all or separator in cell else cell

    return "".join(joint.format(separator).join(map(spelled, row)) + end for row in rows)


VARIATIONS = {
    "clean": table,
    "byte-order mark": lambda s: "\ufeff" + table(s, quote_all=True),
    "CRLF": lambda s: table(s, end="\r\n"),
    "CR": lambda s: table(s, end="\r"),
    "CR CR LF": lambda s: table(s, end="\r\r\n"),
    "mixed line ends": lambda s: table(s).replace("\n", "\r\n", 2),
    "no final line end": lambda s: table(s)[:-1],
    "blank lines": lambda s: "\n \n" + table(s, end="\n\n") + "  \n",
    "bare separators": lambda s: f"{s * 3}\n" + table(s) + f"{s * 3}\n" * 2,
    "space after separators": lambda s: table(s, joint="{} "),
    "spaces around values": lambda s: table(s, joint="  {} ", end=" \n"),
    "trailing separator": lambda s: table(s, end=f"{s}\n"),
    "trailing separators and CRLF": lambda s: table(s, end=f"{s * 3}\r\n"),
    "trailing separator below the header": lambda s: table(s, [HEADER]) + table(s, ROWS, end=f"{s}\n"),
    "trailing separator in the header": lambda s: table(s, [HEADER], end=f"{s}\n") + table(s, ROWS),
    "all quoted": lambda s: table(s, quote_all=True),
    "all quoted and spaced": lambda s: table(s, quote_all=True, joint=" {} "),
    "other names": lambda s: table(s, [[" Movie_ID", "TITLE ", "Genres", "Rating"], *ROWS]),
    "sep line": lambda s: f"sep={s}\r\n" + table(s),
    "title": lambda s: "Ratings 2024\n" + table(s),
    "title that is a name": lambda s: "Rating\n" + table(s),
    "padded title": lambda s: f"Ratings{s * 3}\n{s * 3}\n" + table(s),
    "export details": lambda s: f"Exported{s}2024-05-01\nBy{s}admin\n\n" + table(s),
    "comments": lambda s: "# ratings, by user; draft\n# version 2\n" + table(s),
    "group names": lambda s: f"Film{s * 3}Opinion\n" + table(s),
}


@pytest.mark.parametrize("separator", [",", ";", "\t", "|", "::"])
@pytest.mark.parametrize("variation", VARIATIONS)
def test_variations_give_the_clean_result(read, separator, variation):
    text = VARIATIONS[variation](separator)
    words = {"blank_lines": "skip"} if variation == "bare separators" else {}  # without a label they may be rows
    assert cells_of(read(text, "export.txt", **words)) == ROWS
    named = read(text, "export.txt", label="rating", one_hot="genres,movie_id")
    assert cells_of(named) == [[row[2], row[0]] for row in ROWS] and named.y.tolist() == [5, 3, 4, 2]
    assert cells_of(read(text, "export.txt", label="rating")) == [row[:3] for row in ROWS]


@pytest.mark.parametrize(
    ("name", "text", "words", "first_row"),
    [
        ("a.csv", "0,1,2\n0,1,x\n1,1,y\n", {}, ["0=0", "1=1", "2=x"]),
        ("a.csv", "town,2019,2020\nAlby,3,4\n", {}, ["town=Alby", "2019=3", "2020=4"]),
        ("a.csv", ",a,b\n0,x,y\n1,z,y\n", {}, ["unnamed_1=0", "a=x", "b=y"]),
        ("a.csv", ",a\nr1,x\nr2,z\n", {}, ["unnamed_1=r1", "a=x"]),
        ("a.csv", ",,n,m\np,q,1,x\nr,s,2,y\n", {"ignore": "m"}, ["unnamed_1=p", "unnamed_2=q", "n=1"]),
        ("a.csv", "tag,n\ntag,1\nx,2\n", {}, ["tag=tag", "n=1"]),
        ("a.csv", "tag,kind\ntag,x\n", {"one_hot": "tag"}, ["tag=tag"]),
        ("a.csv", '"two\nlines",b\n1,x\n', {}, ["two\nlines=1", "b=x"]),
        ("a.csv", "a,A\nx,y\n", {"one_hot": "A"}, ["A=y"]),
        ("a.csv", "genres\nA|B\nC|D\n", {"multi_hot": "genres"}, ["genres=A", "genres=B"]),
        ("a.csv", "genres\nA|B\nC\nD\n", {}, ["genres=A|B"]),
        ("a.csv", 'title\n"Fox, The"\nMoss\n', {}, ["title=Fox, The"]),
        ("a.tsv", "title\nFox, The\nMoss\n", {}, ["title=Fox, The"]),
        ("a.csv", "price, net;n\n1,5;2\n2,5;3\n", {"one_hot": "n"}, ["n=2"]),
        ("a.csv", "1,A|B\n2,C|D\n", {"columns": "a,b"}, ["a=1", "b=A|B"]),
        ("a.csv", "1,std::map\n2,std::set\n", {"columns": "a,b"}, ["a=1", "b=std::map"]),
        ("a.dat", "1::Fox, The\n2::Hen, A\n", {"columns": "a,b"}, ["a=1", "b=Fox, The"]),
        ("a.txt", "1\tp,q,r\n2\ts,t,u\n", {"columns": "a,b"}, ["a=1", "b=p,q,r"]),
        ("a.csv", "a,b,x\na,c,y\n", {"columns": "a,b,c"}, ["a=a", "b=b", "c=x"]),
        ("a.csv", "a,b,x\n", {"columns": "a,b,c", "skip_rows": 0}, ["a=a", "b=b", "c=x"]),
        ("a.csv", "# by,me\na,b\nx,y\n", {"one_hot": "a,b"}, ["a=x", "b=y"]),
    ],
)
def test_unusual_but_clear(read, name, text, words, first_row):
    assert decoded(read(text, name, **words))[0] == first_row


@pytest.mark.parametrize(
    ("text", "words", "message"),
    [
        ("7,31,4\n7,52,2\n", {}, "line 1: the first row, '7', '31', '4', .*--columns, or pass --header"),
        ("NA,big\n3,small\n4,big\n", {}, "line 1: .*may be data"),
        ("red,big\nblue,small\nred,small\n", {}, "line 1: .*may be data"),
        ("1,5;x\n2,5;y\n", {"columns": "a,b"}, "the separator could be ',', ';'.*--separator"),
        ("Title\nred,big\nblue,small\n", {}, "line 1: this line has 1 value .*--skip-rows 1"),
        ("a;b;c\n1,2,3\n4,5,6\n", {}, "line 1: this line has 1 value"),
        ("1,x\n2,y\nid,tag\n3,z\n", {"one_hot": "tag"}, "line 3: the header is here.*--skip-rows 2"),
        ("1,x\n2,y\nid,tag\n3,z\n", {"columns": "id,tag"}, "line 3: the header is here"),
        ("apple\nname\npear\n", {"one_hot": "name"}, "line 2: the header is here"),
        ("|1x3 Cross validator\n1, x\n2, y\n", {"columns": "a,b"}, "line 1: .*--skip-rows 1 if it is a title"),
        ("a,b,c\n1,2,3\n", {"header": True, "columns": "p,q"}, "the header has 3 fields, but --columns names 2"),
        ("a,b,a\n1,2,3\n", {}, "'a' occurs twice in 'a', 'b', 'a'"),
        ("a,b\n1,2\n", {"one_hot": "c"}, "there is no column 'c'; the columns are 'a', 'b'"),
        ("a~b\n1~2\n", {"one_hot": "a"}, "the columns are 'a~b' .*--separator"),
        ("a b,A_B\n1,2\n", {"one_hot": "ab"}, "'ab' could be any of 'a b', 'A_B'"),
    ],
)
def test_ambiguous_files_are_refused(read, text, words, message):
    with pytest.raises(InputError, match=message):
        read(text, **words)


@pytest.mark.parametrize(
    ("text", "words", "told"),
    [
        ("sep=;\nTitle\n\na;b;\n1;x;\n", {}, "a sep= line, separator ';', a header, 1 title row skipped, a trailing"),
        ("-\n1\tx\n", {"skip_rows": 1, "columns": "a,b"}, r"input: 1 line skipped, separator '\t', no header"),
        ("1,x\n2,y\n", {}, "the header '1', 'x'"),
        ("tag,n\ntag,1\n", {}, "the header 'tag', 'n'"),
        ("a,b,c\n1,x,y\n", {"one_hot": "b"}, "unused: 'a', 'c'"),
        ("a\nRed\nred\nblue\n", {}, "note: 'a' has look-alike values, kept apart: 'Red' and 'red'"),
        ("a\n3\n3.0\n4\n", {}, "kept apart: '3' and '3.0'"),
        ("a\nNew York\nNew\xa0York\n", {}, r"'New York' and 'New\xa0York'"),
        ("id\n" + "".join(f"u{n}\n" for n in range(200)), {}, "'id' is nearly all distinct (200 values in 200 rows)"),
        ("id,n\n1,4\n2,5\n3,4\nTotal,13\n", {}, "'id' holds numbers, and also 'Total'"),
        ("n\n" + "".join(f"{n}\n" for n in range(5000)) + "#N/A\n", {}, "'n' holds numbers, and also '#N/A'"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_the_summary(read, text, words, told):
    assert told in read(text, **words).summary


def test_a_clean_file_gets_no_notes(read):
    assert "note" not in read("a,b,c\n" + "1,x,1\n2,y,2b\n3,,c\n,z,d\n" * 50).summary


def test_a_feature_that_is_mostly_unknown(read):
    summary = read("a,b\nRED,x\nBLUE,x\nred,y\n", like=read("a,b\nred,x\nblue,x\n")).summary
    assert "'a' is mostly unknown (2 in 3 rows)" in summary and "'b' is mostly" not in summary


@pytest.mark.posix
def test_control_characters_stay_text(cli, write, tmp_path):
    path = write("a\x1b[2J,b\x07\nX\x9b\u202e,1\nx\x9b\u202e,2\n", "\x1b[31m.csv")
    for flags, status in ([], 0), (["--one-hot", "c"], 1), (["--label", "b\x07", "--numeric", "a\x1b[2J"], 1):
        result = cli("build", path, "-o", tmp_path / "\x1b.npz", *flags)
        assert result[0] == status and r"a\x1b[2J" in result[2] and result[2].replace("\n", "").isprintable()


@pytest.mark.parametrize("rows", ["0\t1\n0\t2\n1\t2\n", "0 1 2\n3 4 5\n", "5,7\n8,9\n", "5\n8\n"])
def test_a_first_row_of_numbers_is_not_lost_as_a_header(write, advised, rows):
    path = write(f"# an edge list\n{rows}", "edges.txt")
    names = ["a", "b", "c"][: len(rows.split("\n")[0].replace(",", " ").split())]
    assert len(advised("--header", path, "--comment", "#")) == rows.count("\n") - 1
    assert len(build(path, comment="#", columns=names)) == rows.count("\n")
    with pytest.raises(InputError, match="may be data"):
        build(path, comment="#", one_hot="0")


def test_a_header_of_numbers_stands_where_it_is_plainly_one(read):
    assert (
        len(read("0,1,2,3\n0,1,5,6\n")) == len(read("0,1\n0,a\n")) == len(read("2019,2020\n3,4\n", one_hot="2020")) == 1
    )
