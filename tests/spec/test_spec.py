"""Specs from flags, TOML and Python, and those that are refused."""

import pytest

from bench import workloads
from fastsparse import InputError, Spec, SpecError, build, load
from fastsparse.spec.spec import preset_names

from ..support import RATINGS_FLAGS, YEAR, assert_same_matrix


def test_a_range_skips_the_label():
    table = {"a": [1], "C1": [2], "C2": [3], "z": [4]}
    assert build(table, label="c1", one_hot="a..z").feature_names == ["a=1", "C2=3", "z=4"]
    assert build(table, label="C1", one_hot="C1..C2").feature_names == ["C2=3"]
    assert "'z' encodes the label" in build(table, label="z", one_hot="z").summary


def test_missing_words_add_to_those_of_a_preset(cli):
    assert (
        '"(no genres listed)",\n    "NA"'
        in cli("build", "-", "--preset", "ml-latest", "--missing", "NA", "--print-spec")[1]
    )


def test_more_specs_that_would_do_nothing_or_harm():
    data = build({"a": ["é"]})
    for words, cause in [
        ({"like": data, "ignore": "a"}, "--ignore cannot drop 'a'"),
        ({"bins": "a", "bin_edges": [1], "bin_strategy": "log"}, "--bin-strategy does nothing"),
        ({"extract": r"x=a:(\C)"}, "cut characters in two"),
        ({"spec": {"self": 1}}, "self is not a key"),
    ]:
        with pytest.raises(SpecError, match=cause):
            build({"a": ["é"]}, **words)


def test_flags_toml_and_python_are_one_spec(cli, write, tmp_path):
    path = workloads.generate(tmp_path / "ratings.dat", 500)
    features = [{"one_hot": "movie_id,year"}, {"multi_hot": "genres"}, {"one_hot": "user_id,gender,age,occupation"}]
    spec = Spec(label="rating", extract=YEAR, features=features)
    assert Spec.load(write(cli("build", path, *RATINGS_FLAGS, "--print-spec")[1], "a.toml")) == spec
    status, out, summary = cli("build", path, "-o", tmp_path / "a.npz", *RATINGS_FLAGS)
    data = load(tmp_path / "a.npz")
    assert (status, out) == (0, "") and f"500 x {data.shape[1]:,}, {data.X.nnz:,} non-zeros" in summary
    assert "gender one-hot 2 columns" in " ".join(summary.split())
    assert Spec.load(write(cli("spec", tmp_path / "a.npz")[1], "b.toml")) == spec
    assert cli("build", path, "-o", tmp_path / "b.npz", "--spec", tmp_path / "b.toml", "--quiet") == (0, "", "")
    for other in (load(tmp_path / "b.npz"), build(path, spec), build(path, tmp_path / "a.toml")):
        assert_same_matrix(other.X, data.X)


@pytest.mark.parametrize("name", preset_names())
def test_presets_print_as_themselves(cli, write, name):
    assert Spec.load(write(cli("spec", "--preset", name)[1], "a.toml")) == Spec.preset(name)


def test_odd_text_in_a_printed_spec_stays_text(write):
    spec = Spec(one_hot=["a\x1b[2J\x9b\u202e", 'q"\\'])
    assert spec.to_toml().replace("\n", "").isprintable() and Spec.load(write(spec.to_toml(), "a.toml")) == spec


def test_columns_ranges_and_order(write):
    path = write("y,C9,C10,a,b,c,1..3\n1,p,p,p,p,p,p\n")

    def names(**words):
        return [feature.name for feature in build(path, **words).encoding.features]

    assert names(multi_hot="b..c", one_hot="C9..C10, 1..3") == ["b", "c", "C9", "C10", "1..3"]
    assert names(label="Y", keep="a", ignore="C9..C10") == ["b", "c", "1..3"]
    assert names(one_hot="a..c", cross="a,b", ignore="b") == ["a", "c"]
    assert "unused: 'y', 'C9', 'C10', 'b', 'c'" in build(path, one_hot="a", ignore="1..3").summary


def test_a_spec_is_frozen_and_extends():
    spec = Spec(one_hot="a", min_frequency=2)
    assert spec.updated(hash="b", min_frequency=3) == Spec(one_hot="a", hash="b", min_frequency=3)
    with pytest.raises(AttributeError, match="cannot be changed"):
        spec.label = "y"


@pytest.mark.parametrize(
    "words, cause",
    [
        ({"lable": "a"}, "lable is not a key here; did you mean label"),
        (
            {"features": [{"one_hot": "a"}, {"hash": "a", "zzz": 1}]},
            r"features\[2\].zzz is not a key here; the keys are",
        ),
        ({"features": [{"one_hot": "a", "min_frequency": 0}]}, r"features\[1\].min_frequency must be a whole number"),
        ({"features": ["a"]}, r"features\[1\] must have exactly one of"),
        ({"one_hot": []}, "names no column"),
        ({"one_hot": "a,"}, "must be a list of names"),
        ({"one_hot": "a,a"}, "a column twice"),
        ({"cross": "a,a"}, "a column twice"),
        ({"extract": "year"}, "--extract takes NAME=COL:REGEX"),
        ({"extract": [3]}, "must be a table"),
        ({"extract": "a=b:."}, "that name is taken"),
        ({"extract": "n=b:.", "one_hot": "N"}, "as it was defined"),
        ({"extract": ["m=n:.", "n=m:."], "one_hot": "n"}, "in terms of itself"),
        ({"join": {"key": "a"}}, r"join\[1\].file is required"),
        ({"time": "h=a:century"}, r"time\[1\].part must be one of"),
        ({"label": ""}, "text that is not empty"),
        ({"bins": "a", "bin_edges": [2, 1]}, "in rising order"),
        ({"bins": "a", "bin_edges": [1], "bin_count": 3}, "--bin-count does nothing"),
        ({"hash": "a", "hash_width": 2**32}, "from 1 to 2,147,483,648"),
        ({"hash": "a,b", "dtype": "bool"}, "cannot hold"),
        ({"numeric": "a", "log_scale": "yes"}, "true or false"),
        ({"separator": "\n"}, "without a line break"),
        ({"quote": "''"}, "one ASCII character"),
        ({"encoding": "klingon"}, "the name of a text encoding"),
        ({"dtype": "float16"}, "must be one of"),
        ({"hash_width": 8}, "--hash-width does nothing without --hash"),
        ({"time_zone": "UTC"}, "does nothing without --time"),
        ({"label_type": "text"}, "does nothing without --label"),
        ({"preset": "netflix"}, "there is no preset 'netflix'"),
        ({"spec": 3}, "a spec is a Spec"),
        ({"spec": "absent.toml"}, "absent.toml: No such file"),
        ({"like": 3}, "`like` must be"),
        ({"threads": 0}, "--threads must be"),
        ({"compress": True}, "--compress needs --output"),
    ],
)
def test_bad_specs(words, cause):
    with pytest.raises(SpecError, match=cause):
        build({"a": [1], "b": [2]}, **words)


@pytest.mark.parametrize(
    "words, cause", [({"one_hot": "b..a"}, "runs backwards"), ({"ignore": "a,b"}, "is left to encode")]
)
def test_specs_that_do_not_fit_the_input(words, cause):
    with pytest.raises(InputError, match=cause):
        build({"a": [1], "b": [2]}, **words)
