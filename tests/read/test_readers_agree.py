"""Both readers give the same rows or the same error, however the input is cut, and a slow parser agrees.

With NUMBA_BOUNDSCHECK=1 this also shows that no kernel leaves its buffers. FASTSPARSE_FUZZ_SEEDS makes it longer.
"""

import csv
import io
import os
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

import fastsparse
from fastsparse.errors import InputError
from fastsparse.read.text.block import Parser

from ..slow_reader import Refused, SlowReader
from ..support import as_csv, cells_of

SEPARATORS = [",", "\t", "::", ";", " ", "§", "→", "aba", ":::", "<|>", ", ", "\x1f", "\x01"]
PIECES = ["a", "b", "ab", "7", ":", ",", ";", " ", "\t", "é", "¢", "←", "\x1f", "'", "\\", '"', "\n", "\r\n", "\r"]
PIECES += ["\ufeff", "N", "#", "x" * 13, "y" * 61]
SEEDS = range(int(os.environ.get("FASTSPARSE_FUZZ_SEEDS", 4)))


def outcome(data, **words):
    try:
        return cells_of(fastsparse.build(io.BytesIO(data), **words))
    except InputError as error:
        return error.line, error.cause


def agreed(data, columns, block_sizes, **words):
    """The outcome that every way of reading gives."""
    words |= {"columns": [f"col{at}" for at in range(columns)], "skip_rows": 0} if columns else {}
    expected = outcome(data, threads=1, **words)
    for at, block_size in enumerate([None, *block_sizes]):
        for reader in ("auto", "pyarrow") if block_size else ("pyarrow",):
            way = {"reader": reader, "block_size": block_size, "threads": 1 + 2 * (at % 2)}
            assert outcome(data, **way, **words) == expected, (data, columns, words, way)
    return expected


def check(
    text, columns, separator, block_sizes, quote=None, escape=None, bad_rows="error", blank_lines="skip", comment=None
):
    words = {"separator": separator, "quote": quote, "escape": escape, "bad_rows": bad_rows, "blank_lines": blank_lines}
    found = agreed(text.encode(), columns, block_sizes, comment=comment, **words)
    slow = SlowReader(text, separator, {None: '"', "none": None}.get(quote, quote), escape, comment)
    try:
        expected = slow.table(columns, bad_rows, blank_lines, doubt_quotes=not quote and separator in ("\t", "::"))
    except Refused as refusal:
        assert found[0] == refusal.args[0], (text, columns, separator, quote, escape, bad_rows)
    else:
        assert found == (expected or (None, "there are no rows")), (text, columns, separator, quote, escape, bad_rows)
    return found


def random_text(random, columns, separator):
    """A table that is plain, or well quoted, or neither, and then perhaps damaged."""
    pieces = random.choice([PIECES[:4] + PIECES[-2:], PIECES[:4] + list(separator), PIECES])
    quoting, line_ends = random.choice([0, 0, 0.3, 1]), random.choice([["\n"], ["\r\n"], ["\n", "\r\n", "\r", "\n\n"]])
    trailing, text = random.choice(["", "", "", separator]), ""
    for _ in range(random.randint(1, 12)):
        cells = ["".join(random.choices(pieces, k=random.randint(0, 3))) for _ in range(columns)]
        cells = ['"' + cell.replace('"', '""') + '"' if random.random() < quoting else cell for cell in cells]
        text += separator.join(cells) + trailing + random.choice(line_ends)
    for _ in range(random.choice([0, 0, 1, 3])):
        at = random.randint(0, len(text))
        text = text[:at] + random.choice([separator, "", '"', *PIECES]) + text[at + random.randint(0, 2) :]
    return text.rstrip("\r\n") if random.random() < 0.3 else text


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_fuzzed_text(seed):
    chance = random.Random(seed)
    for _ in range(60):
        columns, separator = chance.randint(1, 4), chance.choice(SEPARATORS[:3] * 3 + SEPARATORS)
        sizes = [chance.randint(1, 9), chance.randint(10, 130)]
        check(
            random_text(chance, columns, separator), columns, separator, sizes,
            quote=chance.choice([None, None, '"', "'", "none"]), escape=chance.choice([None, None, "\\", '\\"']),
            bad_rows=chance.choice(["error", "skip", "pad"]), blank_lines=chance.choice([None, "skip", "missing"]),
        )  # fmt: skip


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_fuzzed_text_with_comments_or_runs_of_spaces(seed):
    chance = random.Random(seed)
    for _ in range(30):
        columns, separator = chance.randint(2, 4), chance.choice([",", "\t", "spaces", "spaces"])
        text = random_text(chance, columns, chance.choice([" ", "  "]) if separator == "spaces" else separator)
        lines = text.splitlines(keepends=True)
        for _ in range(chance.randint(0, 3)):
            lines.insert(chance.randint(0, len(lines)), "#" + "".join(chance.choices(PIECES[:-9], k=4)) + "\n")
        sizes = [chance.randint(1, 9), chance.randint(10, 130)]
        words = {"bad_rows": chance.choice(["error", "skip", "pad"]), "escape": chance.choice([None, None, "\\"])}
        check("".join(lines), columns, separator, sizes, quote='"', comment="#", **words)


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
def test_fuzzed_bytes_without_flags(seed):
    chance = random.Random(seed)
    for _ in range(40):
        columns, separator = chance.randint(1, 4), chance.choice(SEPARATORS[:4])
        header = separator.join(["kind", "town", "size", "note"][:columns]) + "\n"
        parts = [chance.choice(["", "", "Title\n\n", "\ufeff"]), header, random_text(chance, columns, separator)]
        data = bytearray("".join(parts * chance.choice([1, 1, 1, 2])).encode())
        for _ in range(chance.choice([0, 0, 1, 2])):
            data[chance.randrange(len(data))] = chance.choice([0, 0xFF, 0xC3, 0x80, 34, 10, 13])
        sizes = [chance.randint(1, 9), chance.randint(10, 130)]
        agreed(bytes(data), 0, sizes, bad_rows=chance.choice(["error", "skip", "pad"]))


@given(
    st.integers(1, 4).flatmap(
        lambda width: st.lists(st.lists(st.text('ab:,\t "\n\r\\é§'), min_size=width, max_size=width), max_size=8)
    ),
    st.sampled_from(SEPARATORS[:8]),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.integers(1, 80),
)
def test_any_table_comes_back_from_its_quoted_text(rows, separator, line_end, block_size):
    rows = [["k", *row] for row in rows or [[]]]
    text = line_end.join(separator.join('"' + cell.replace('"', '""') + '"' for cell in row) for row in rows)
    found = check(text, len(rows[0]), separator, [block_size], quote='"')
    assert found == [[cell.strip() for cell in row] for row in rows]


@given(st.lists(st.sampled_from([*PIECES, "::", '""']), max_size=30), st.sampled_from(SEPARATORS), st.integers(1, 3))
def test_any_text(pieces, separator, columns):
    check("".join(pieces), columns, separator, [1, 7], bad_rows="pad")


@pytest.mark.parametrize("separator", [",", "::"])
@pytest.mark.parametrize("rows", [["1,2", "3,4,5,6"], ["1,2,3,4", "5,6"]])
def test_a_short_and_a_long_row_do_not_cancel_out(separator, rows):
    text = "\n".join(["a,b,c"] * 30 + rows + ["d,e,f\n"]).replace(",", separator)
    assert check(text, 3, separator, [64])[0] == 31
    assert len(check(text, 3, separator, [64], bad_rows="skip")) == 31


@pytest.mark.parametrize("size", [1, 7, 8, 9, 11, 12, 15, 16, 17, 31, 32, 33, 61, 62, 63, 64, 65, 126])
def test_a_value_that_ends_with_the_buffer(size):
    text = f"k,{'v' * size}\nk,{'v' * (size - 1)}w"
    found = check(text, 2, ",", [size + 3, len(text), len(text) + 1])
    assert found == [["k", "v" * size], ["k", "v" * (size - 1) + "w"]]


def test_long_values_that_differ_in_one_byte():
    values = ["m" * at + "X" + "m" * (size - at - 1) for size in (12, 16, 17, 32, 33, 49, 200) for at in range(size)]
    assert agreed("\n".join(values * 2).encode(), 1, [4096]) == [[value] for value in values * 2]


@pytest.mark.parametrize(
    ("text", "separator", "escape", "expected"),
    [
        ('a,"up\r\ndown"\r\n' * 3, ",", None, [["a", "up\r\ndown"]] * 3),
        ('a\\,b,"c\\"d"\ne\\\nf,\\\\\n', ",", "\\", [["a,b", 'c"d'], ["e\nf", "\\"]]),
        ('a,"b\\\\c"\nd,"e\\"f"\n', ",", "\\", [["a", "b\\c"], ["d", 'e"f']]),
        ("1:::2\r\n::3\r\n4::\r\n", "::", None, [["1", ":2"], ["", "3"], ["4", ""]]),
        ('1:::"2\n3::"4::5"\n', "::", None, [["1", ':"2'], ["3", "4::5"]]),
        ("xababay\nabaabb\n", "aba", None, [["x", "bay"], ["", "abb"]]),
        ("←→⇒\né→\n", "→", None, [["←", "⇒"], ["é", ""]]),
        ("a,b\n\ufeffc,d\n", ",", None, [["a", "b"], ["c", "d"]]),
        ('a,\ufeffb\n\ufeff"c\n",d\n', ",", None, [["a", "\ufeffb"], ["c", "d"]]),
    ],
)
def test_a_block_edge_at_every_byte(text, separator, escape, expected):
    assert check(text, 2, separator, range(1, len(text.encode()) + 1), escape=escape) == expected


@pytest.mark.parametrize("separator", ["::", ":::", "aba", "→→"])
def test_separators_across_the_edge_of_a_vector(separator):
    for size in range(56, 66):
        text = f"{'x' * size}{separator * 2}{separator[0]}z\n" * 3
        assert check(text, 3, separator, []) == [["x" * size, "", separator[0] + "z"]] * 3


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_strict_quotes_need_no_pyarrow(quoting, line_end, monkeypatch):
    cells = ["plain", "a,b", 'say "hi"', '"', "up\ndown", "", "é,", '","' * 30]
    rows = [[f"k{at}", cells[at % 8], cells[at // 8]] for at in range(64)]
    text = io.StringIO()
    csv.writer(text, lineterminator=line_end, quoting=quoting).writerows([["key", "one", "two"], *rows])
    monkeypatch.delattr(Parser, "_read")
    for block_size in (None, 300, 1000):
        assert outcome(text.getvalue().encode(), block_size=block_size) == rows


@pytest.mark.parametrize("threads", [1, 4])
def test_chunks_of_a_file_that_start_inside_quotes(write, threads):
    """Each value looks like whole rows, so a thread's first guess at where its rows start is often wrong."""
    rows = [[f"k{at}", "x,y\n" * (at % 23) + "z"] for at in range(200)]
    path = write(as_csv(["key", "note"], rows) + "one,too,many\n")
    for block_size in (16, 61, 200, 1000):
        words = {"block_size": block_size, "threads": threads}
        assert cells_of(fastsparse.build(path, bad_rows="skip", **words)) == rows
        with pytest.raises(InputError) as error:
            fastsparse.build(path, **words)
        assert error.value.line == path.read_text().count("\n")
