"""Labels."""

import numpy as np
import pytest

from fastsparse import FastsparseError, InputError, build, load
from fastsparse.model import label

from ..support import labelled


@pytest.mark.parametrize(
    "labels, y, dtype, classes",
    [
        (["5", "1", " 5.0"], [5, 1, 5], np.int32, [1, 5]),
        (["0.5", "-1e1"], [0.5, -10], np.float64, [-10, 0.5]),
        (["4000000000", "1"], [4_000_000_000, 1], np.int64, [1, 4_000_000_000]),
        (["yes", "no", "yes "], [1, 0, 1], np.int32, ["no", "yes"]),
    ],
)
@pytest.mark.parametrize("memo", [1, 1000])
def test_labels(write, tmp_path, monkeypatch, memo, labels, y, dtype, classes):
    monkeypatch.setattr("fastsparse.scan.memo.MEMO_CELLS", memo)
    build(labelled(write, labels), label="y", output=tmp_path / "a.npz", block_size=4)
    data = load(tmp_path / "a.npz")
    assert data.y.tolist() == y and data.y.dtype == dtype and data.feature_names == ["x=a"]
    assert data.classes.tolist() == classes == np.load(tmp_path / "a.npz")["classes"].tolist()
    assert data.y_one_hot.tolist() == np.eye(2)[np.unique(y, return_inverse=True)[1]].tolist()


@pytest.mark.parametrize("block_size", [1, None])
@pytest.mark.parametrize(
    "labels, cause",
    [
        (
            ["1", "2", "oops", ""],
            "line 4: column 'y': 'oops' is a word, but the first label, '1' .line 2.*--label-type",
        ),
        (["oops", "1"], "line 3: column 'y': '1' is a number, but the first label, 'oops' .line 2., is a word"),
        (["1", "", "oops"], "line 3: column 'y': the label is missing"),
        (["1", "NaN"], "line 3: .*'NaN' is a word"),
        (["1", "2,5"], "line 3: .*decimal comma"),
        (["2,5", "3,5"], "line 2: .*decimal comma"),
        (["1", "12345678901234567890"], "line 3: .*too many digits"),
    ],
)
def test_bad_labels(write, labels, cause, block_size):
    with pytest.raises(InputError, match=cause):
        build(labelled(write, labels), label="y", block_size=block_size, threads=3)


def test_a_label_declared_to_be_text(write):
    data = build(labelled(write, ["10", "9", "x", "9"]), label="y", label_type="text")
    assert data.classes.tolist() == ["10", "9", "x"] and data.y.tolist() == [0, 1, 2, 1]


def test_the_column_that_the_label_comes_from_is_no_feature(write):
    data = build(write("x,review\na,3 stars\nb,5 stars\n"), extract=r"y=review:(\d)", label="y")
    assert data.feature_names == ["x=a", "x=b"] and data.y.tolist() == [3, 5]


def test_continuous_label(write, monkeypatch):
    monkeypatch.setattr(label, "MAX_NUMERIC_CLASSES", 2)
    data = build(labelled(write, [0.1, 0.2, 0.3]), label="y")
    assert data.classes is None and data.y.tolist() == [0.1, 0.2, 0.3]
    with pytest.raises(FastsparseError, match="continuous"):
        _ = data.y_one_hot


def test_labels_under_like(write):
    numbers, words = build(labelled(write, [1, 2]), label="y"), build(labelled(write, ["no", "yes"]), label="y")
    later = build(labelled(write, [2, 2.5]), like=numbers)
    assert later.y.tolist() == [2, 2.5] and later.classes.tolist() == [1, 2]
    with pytest.raises(FastsparseError, match="2.5 of row 1 is not among the training classes"):
        _ = later.y_one_hot
    assert build(labelled(write, ["yes"]), like=words).y_one_hot.tolist() == [[0, 1]]
    for like, labels, cause in [
        (words, ["yes", "yes."], "line 3: .*'yes.' is not among the training classes, 'no', 'yes'"),
        (numbers, ["1", "one"], "line 3: .*training labels were numbers"),
        (numbers, ["", ""], "line 2: .*--ignore"),
    ]:
        with pytest.raises(InputError, match=cause):
            build(labelled(write, labels), like=like)
    assert build(labelled(write, ["", ""]), like=numbers, ignore="y").y is None
    unlabelled = build(write("x\na\n"), like=numbers)
    with pytest.raises(FastsparseError, match="no label"):
        _ = unlabelled.y_one_hot
    with pytest.raises(InputError, match="b.csv: this file has the label 'y' and the first has not"):
        build([write("x\na\n"), labelled(write, [1], "b.csv")], like=numbers)
