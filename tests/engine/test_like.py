"""Later files under --like: which header they have, and what they may lack."""

import pickle

import pandas as pd
import pytest

from fastsparse import InputError, SpecError, build
from fastsparse.core.values import index
from fastsparse.movielens import fit_encoders, gen_res

from ..support import as_csv, assert_same_matrix, decoded

RENAMED = {"header": True, "columns": "y,a,b", "label": "y"}


def test_like_matches_by_name_although_training_went_by_position(write):
    data = build(write("p,q,r\n1,x,z\n"), RENAMED)
    for text in ["b,a,y\nz,x,1\n", "B,A\nz,x\n", "p,q,r\n1,x,z\n", "id,y,b,a\n7,1,z,x\n"]:
        for source in (write(text), pd.read_csv(write(text))):
            assert decoded(build(source, like=data)) == [["a=x", "b=z"]]
    with pytest.raises(InputError, match="in other places.*--by-position"):
        build(write("b,a,other\nz,x,1\n"), like=data)
    assert decoded(build(write("y,b,a\n1,x,z\n"), like=data, by_position=True)) == [["a=x", "b=z"]]


def test_like_goes_by_position_if_training_overruled_the_same_names(write):
    path = write("y,b,a\n1,x,z\n")
    data = build(path, RENAMED)
    assert decoded(build(path, like=data)) == decoded(data) == [["a=x", "b=z"]]
    assert_same_matrix(data.encoding.transform([{"b": "z", "a": "x"}] * 50)[:1], data.X)


def test_a_header_with_another_name_for_the_label(write):
    data, later = build(write("x,z,u,1\n"), columns="a,b,c,y", label="y"), write("a,b,c,Target\nx,z,u,1\n", "b.csv")
    with pytest.raises(InputError, match="it lacks 'y'; pass --header"):
        build(later, like=data)
    assert build(later, like=data, header=True).y.tolist() == [1]


def test_the_first_row_is_not_lost_to_a_header_that_is_not_there(write):
    row = "5::10::Moss (1991)::War::7::F::18::2\n"
    encoders = fit_encoders(write("r::user_id::t::g::movie_id::s::a::o\n" + row, "a.dat"))
    assert gen_res(write("r::user_id::t::g::movie_id::s::a::o\n" + row, "a.dat"), encoders)[0].nnz == 7
    for call in (lambda path: gen_res(path, encoders), lambda path: build(path, preset="movielens")):
        with pytest.raises(InputError, match="line 1: a header is expected, but .* looks like data"):
            call(write(row * 2, "b.dat"))


def test_a_trailing_separator_is_not_taken_for_the_label(write):
    data, later = build(write("1,2,3\n"), columns="y,a,b", label="y"), write("2,3,\n" * 10, "b.csv")
    with pytest.raises(InputError, match="may lack the label and have a trailing separator"):
        build(later, like=data)
    assert decoded(build(later, like=data, columns="a,b"))[0] == ["a=2", "b=3"]
    assert build(later, like=data, by_position=True).y[0] == 2


def test_the_training_file_is_not_replaced_by_a_build_like_it(write, tmp_path):
    trained = tmp_path / "train.npz"
    build(write("a\nx\ny\n"), output=trained)
    before = trained.read_bytes()
    with pytest.raises(SpecError, match="also an input"):
        build(write("a\nx\n"), like=trained, output=trained)
    assert trained.read_bytes() == before


def test_like_keeps_a_column_that_training_lacked(write, tmp_path):
    data = build(write("a,w\nx,1\n"), keep="w")
    later = build(write("id,a,w\n07,x,2\n"), like=data, keep="id,w", output=tmp_path / "a.npz")
    assert {name: column.tolist() for name, column in later.kept.items()} == {"w": [2], "id": ["07"]}


@pytest.mark.parametrize("kind", ["one_hot", "multi_hot"])
def test_a_large_vocabulary_is_looked_up_in_the_scans_own_table(write, monkeypatch, kind):
    values = [f"v{number}" for number in range(40)] + ["é", "7", "2.5", ""]
    trained = build(write(as_csv(["k", "c"], [["k", value] for value in values])), **{kind: "c"})
    later = values[::-2] + [" v3 ", "v4 ", "e\u0301", "7.0", "new", "v1", ""]
    sources = [
        write(as_csv(["k", "c"], [["k", value] for value in later])),
        pd.DataFrame({"c": [*later, 7, 2.5, None]}),
    ]
    expected = [build(source, like=trained).X for source in sources]
    monkeypatch.setattr(index, "_LARGE", 8)
    for source, matrix in zip(sources, expected, strict=True):
        afresh = pickle.loads(pickle.dumps(trained.encoding))
        with monkeypatch.context() as patch:
            patch.delattr(index.Index, "find")
            assert_same_matrix(build(source, like=afresh, threads=2).X, matrix)
