"""--text against scikit-learn's vectorizers."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer, TfidfVectorizer

from fastsparse import Encoding, InputError, SpecError, build
from fastsparse.model.features import feature
from fastsparse.scan import memo

from ..support import as_csv, assert_same_matrix

PIECES = [
    "İs",
    "ıI",
    "ΟΔΟΣ",
    "Σα",
    "Straße",
    "ẞẞ",
    "漢字",
    "e\u0301a",
    "éa",
    "😀",
    "007",
    "7",
    "10",
    "a_b",
    "the",
    "THE",
]
documents = st.lists(st.lists(st.sampled_from([*PIECES, " ", " ", " ", ", ", "|", "\n"]), max_size=12).map("".join))


def zipf_documents(rows, seed=0):
    random = np.random.default_rng(seed)
    return [" ".join(f"w{word}" for word in random.zipf(1.5, random.integers(0, 9))) for _ in range(rows)]


def assert_close(actual, expected):
    assert actual.shape == expected.shape and actual.nnz == expected.nnz
    np.testing.assert_allclose(actual.toarray(), expected.toarray(), rtol=1e-14)


@given(documents, documents, st.integers(1, 3), st.booleans(), st.sampled_from([40, None]))
def test_words_equal_scikit_learns(write, tmp_path, texts, later, ngrams, tf_idf, block_size):
    theirs = (TfidfVectorizer if tf_idf else CountVectorizer)(ngram_range=(1, ngrams))
    assume(any(map(theirs.build_analyzer(), texts)))
    path = write(as_csv(["y", "t"], [(0, text) for text in texts]))
    data = build(path, label="y", text="t", ngrams=ngrams, tf_idf=tf_idf, block_size=block_size)
    assert_close(data.X, theirs.fit_transform(texts))
    assert data.encoding.categories("t") == theirs.get_feature_names_out().tolist()
    data.encoding.save(tmp_path / "encoding.npz")
    encoding = Encoding.load(tmp_path / "encoding.npz")
    later = [*later, "new words"]
    for served in ([{"t": text} for text in later], pd.DataFrame({"t": later})):
        assert_close(encoding.transform(served), theirs.transform(later))
    assert_close(encoding.transform([{"t": text} for text in later * 21]), theirs.transform(later * 21))


def test_words_that_are_all_numbers_sort_and_match_as_text():
    data = build({"t": ["99 100", "10"]}, text="t")
    assert data.encoding.categories("t") == ["10", "100", "99"]
    assert data.X.toarray().tolist() == [[0, 1, 1], [1, 0, 0]]
    assert data.encoding.transform({"t": "099 99"}).toarray().tolist() == [[0, 0, 1]]
    assert build({"t": ["099"]}, like=data, grow=True).encoding.categories("t") == ["10", "100", "99", "099"]


@pytest.mark.parametrize("has_memo", [True, False])
def test_limits_count_rows_and_tf_idf_weighs_the_infrequent_column(write, monkeypatch, has_memo):
    monkeypatch.setattr(memo, "MEMO_CELLS", memo.MEMO_CELLS * has_memo)
    texts = zipf_documents(400)
    path = write(as_csv(["y", "t"], [(0, text) for text in texts]))
    counts = CountVectorizer().fit_transform(texts).toarray()
    is_rare = (counts > 0).sum(axis=0) < 4
    expected = np.column_stack([counts[:, ~is_rare], counts[:, is_rare].sum(axis=1)])
    words = {"label": "y", "text": "t", "min_frequency": 4, "block_size": 500}
    assert_same_matrix(build(path, **words).X, expected)
    assert_close(build(path, **words, tf_idf=True).X, TfidfTransformer().fit_transform(expected))


def test_tf_idf_is_learnt_from_the_training_rows_alone():
    texts = np.array(zipf_documents(300))
    train, test = build({"t": texts, "row": range(300)}, text="t", keep="row", tf_idf=True, holdout=0.3)
    theirs = TfidfVectorizer()
    assert_close(train.X, theirs.fit_transform(texts[train.kept["row"]]))
    assert_close(test.X, theirs.transform(texts[test.kept["row"]]))


@pytest.mark.parametrize("tf_idf", [False, True])
def test_growing_keeps_the_old_rows_and_ends_with_all_words(tf_idf):
    first, second = zipf_documents(100), zipf_documents(100, seed=1)
    old = build({"t": first}, text="t", tf_idf=tf_idf)
    grown = build({"t": second}, like=old, grow=True).encoding
    assert sorted(grown.categories("t")) == CountVectorizer().fit(first + second).get_feature_names_out().tolist()
    again = grown.transform(pd.DataFrame({"t": first}))
    assert_same_matrix(again[:, : old.X.shape[1]], old.X)
    assert again.nnz == old.X.nnz


def test_codes_hold_the_counts():
    bags = build({"t": ["bb aa bb", "", "aa"]}, text="t").codes().lists["t"]
    assert [own.tolist() for own in bags] == [[0, 2, 2], [1, 2, 1], [1, 2, 1]]


def test_no_run_of_words_spans_two_items_of_a_list_or_two_joined_rows(write):
    expected = ["aa", "aa bb", "bb", "cc"]
    listed = build({"t": [["aa bb", "cc"]]}, text="t", ngrams=2)
    assert listed.encoding.categories("t") == expected
    assert listed.encoding.transform([{"t": ["bb", "aa", "bb"]}]).toarray().tolist() == [[1, 0, 2, 0]]
    tags = write("film,t\n1,aa|bb\n1,cc\n", "tags.csv")
    assert build({"film": [1]}, join=f"{tags}:film", text="t", ngrams=2).encoding.categories("t") == expected


def test_a_column_gives_its_words_as_written_and_its_category_normalised(write):
    titles = write("film,t\n1,cafe\u0301 noir\n", "titles.csv")
    for source, words in [({"t": ["cafe\u0301 noir"]}, {}), ({"film": [1]}, {"join": f"{titles}:film"})]:
        assert build(source, text="t", one_hot="t", **words).feature_names == ["t=cafe", "t=noir", "t=café noir"]


def test_titles_are_candidates_beside_one_user():
    encoding = build({"u": ["a", "b"], "t": ["aa", "bb"]}, one_hot="u", text="t").encoding
    assert encoding.transform({"u": "b", "t": ["aa aa", "bb"]}).toarray().tolist() == [[0, 1, 2, 0], [0, 1, 0, 1]]


def test_an_unknown_word_can_be_refused(write):
    data = build({"t": ["aa bb"]}, text="t", unknown="error")
    with pytest.raises(InputError, match="line 3.*'zz' was not seen"):
        build(write("t,y\naa,1\nbb zz,1\n"), like=data)


def test_a_count_that_float32_would_round_is_refused(monkeypatch):
    monkeypatch.setattr(feature, "MOST_REPEATS", 3)
    with pytest.raises(InputError, match="more often than float32.*float64"):
        build({"t": ["aa aa aa aa"]}, text="t")
    assert build({"t": ["aa aa aa aa"]}, text="t", dtype="float64").X.data.tolist() == [4]


@pytest.mark.parametrize(
    "words, cause",
    [
        ({"one_hot": "t", "ngrams": 2}, "does nothing without --text"),
        ({"one_hot": "t", "tf_idf": True}, "does nothing without --text"),
        ({"text": "t", "dtype": "int8"}, "cannot hold"),
        ({"text": "t", "tf_idf": True, "dtype": "int64"}, "cannot hold"),
    ],
)
def test_bad_options(words, cause):
    with pytest.raises(SpecError, match=cause):
        build({"t": ["aa"]}, **words)


def test_the_summary_says_when_there_are_no_words(cli, write, tmp_path):
    status, _, message = cli("build", write("t,y\na b,1\n"), "--text", "t", "--tf-idf", "-o", tmp_path / "out.npz")
    assert status == 0 and "has no word of two or more" in message


@pytest.mark.parametrize("file, column", [("movies.csv", "title"), ("tags.csv", "tag")])
def test_movielens_titles_and_tags(real_data, file, column):
    path = real_data / "ml-latest-small" / file
    texts = pd.read_csv(path, keep_default_na=False)[column]
    assert_same_matrix(build(path, text=column, ngrams=2).X, CountVectorizer(ngram_range=(1, 2)).fit_transform(texts))
    assert abs(build(path, text=column, tf_idf=True).X - TfidfVectorizer().fit_transform(texts)).max() < 1e-15
