"""The vectorizers give what scikit-learn's do: the same arrays, attributes, warnings and errors."""

import pickle
import random
import sqlite3
import subprocess
import sys
import warnings
from collections import defaultdict

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import sklearn
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction import text as reference

import fastsparse.sklearn
from fastsparse.sklearn import CountVectorizer, TfidfVectorizer, documents, term_counts, term_lists, tfidf

from ..support import needs_fast_encoder

pytestmark = needs_fast_encoder
NAMES = ["CountVectorizer", "TfidfVectorizer"]
WORDS = """
    the The and of a I ab abc ab_c AB 12 3 x_ internationalisation internationalization İstanbul ISPARTA ıslak İ İİ
    ΟΔΟΣ ΟΔΟΣ. Σ ΑΣ'Α ΑΣ\u0301 σοφός Straße STRASSE ẞß 中文 汉字文本 字 e\u0301cole école ǅungla Ⱥȿ 𝐀𝐁 𐐀𐐁 ½² ٣٤
    😀 a😀b 👩\u200d👧 \ud800 ab\udfffcd \ud83d\ude00 ＡＢ
""".split()
GAPS = [" ", " ", " ", "", ", ", "\n", "\0", "-", "\xa0", "'"]
PLAIN = ["The cat sat on the mat", "", "Le café, the CAT and the dog", "dog eat dog", "a b", "on the mat sat the cat"]


@pytest.fixture(params=["small", "engine", "threads"])
def path(request, monkeypatch):
    monkeypatch.setattr(documents, "SMALL_SIZE", 10**9 if request.param == "small" else -1)
    if request.param == "threads":
        monkeypatch.setattr(documents, "BATCH_SIZE", 40)
        monkeypatch.setattr(documents, "PORTION_SIZE", 150)
        monkeypatch.setattr(tfidf, "_ENTRIES_IN_A_BATCH", 8)
        monkeypatch.setattr(term_lists, "_TERMS_IN_A_PIECE", 7)
        monkeypatch.setattr("fastsparse.sklearn.threads.openmp_threads", lambda: 3)


def both(name, **parameters):
    return getattr(fastsparse.sklearn, name)(**parameters), getattr(reference, name)(**parameters)


def described(value):
    """In a form that is equal only if types, orders and bits are."""
    if hasattr(value, "indptr"):
        arrays = value.indptr, value.indices, value.data
        return type(value), value.shape, *map(described, arrays), bool(value.has_sorted_indices)
    if isinstance(value, np.ndarray):
        return value.dtype, value.tobytes()
    if isinstance(value, dict):
        return type(value), [(key, type(key), column, type(column)) for key, column in value.items()]
    if isinstance(value, sklearn.base.BaseEstimator):
        return {name: described(own) for name, own in vars(value).items()}
    return value


def outcome(method, given):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = described(method(given))
        except Exception as error:
            result = type(error), str(error)
    return result, [str(each.message) for each in caught]


def assert_agree(ours, theirs, train, test=None, form=list, methods=("fit_transform", "transform")):
    for method in methods:
        given = test if method == "transform" and test is not None else train
        assert outcome(getattr(ours, method), form(given)) == outcome(getattr(theirs, method), given)
        assert described(ours) == described(theirs)


def random_documents(draw):
    words = draw.sample(WORDS, draw.randint(2, len(WORDS)))
    lengths = draw.choices([0, 1, 2, 5, 30], k=draw.randint(1, 12))
    return ["".join(draw.choice(words) + draw.choice(GAPS) for _ in range(length)) for length in lengths]


def random_parameters(draw, name):
    choices = {
        "ngram_range": [(1, 2), (1, 2), (2, 2), (1, 3), (3, 5), (2, 7)],
        "stop_words": ["english", ["the", "οδος", "中文", "The", "\ud800", ""], []],
        "lowercase": [False],
        "min_df": [2, 0.2, 0.0],
        "max_df": [3, 0.6],
        "max_features": [1, 5, 20, 1000],
        "binary": [True],
        "dtype": [np.float32, np.float64, np.int8, np.uint16, bool, int],
    }
    if draw.random() < 0.2:
        choices["vocabulary"] = [["the", "straße", "ab abc", "AB", "\ud800"], {"οδος": 1, "中文": 0}]
    if name == "TfidfVectorizer":
        choices |= {"norm": ["l1", None], "use_idf": [False], "smooth_idf": [False], "sublinear_tf": [True]}
    return {
        key: draw.choice(values) for key, values in choices.items() if draw.random() < 0.25 + 0.4 * ("ngram" in key)
    }


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    "seeds", [range(15), pytest.param(range(15, 400), marks=pytest.mark.slow)], ids=["few", "many"]
)
def test_random_text_and_settings(path, name, seeds):
    for seed in seeds:
        draw = random.Random(seed)
        pair = both(name, **random_parameters(draw, name))
        methods = draw.choice(["fit", "fit_transform", "fit_transform"]), "transform"
        assert_agree(*pair, random_documents(draw), random_documents(draw), draw.choice([list, iter]), methods)


@pytest.mark.parametrize("lowercase", [True, False])
def test_every_ascii_character_at_every_offset(lowercase):
    texts = [" " * offset + "".join(f"{code}x{chr(code)}Y " for code in range(128)) for offset in range(64)]
    assert_agree(*both("CountVectorizer", lowercase=lowercase), texts)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("parameters", [{}, {"ngram_range": (1, 2), "stop_words": "english", "max_features": 900}])
@pytest.mark.parametrize(("file", "column"), [("movies.csv", "title"), ("tags.csv", "tag")])
def test_movielens(real_data, name, parameters, file, column):
    texts = pd.read_csv(real_data / "ml-latest-small" / file)[column].tolist()
    assert_agree(*both(name, **parameters), texts, texts[::-3], pd.Series)


FORMS = {
    "tuple": tuple,
    "generator": lambda texts: (text for text in texts),
    "numpy U": np.array,
    "numpy objects": lambda texts: np.array(texts, object),
    "numpy scalars": lambda texts: list(np.array(texts)),
    "pandas objects": lambda texts: pd.Series(texts, dtype=object),
    "pandas Arrow": lambda texts: pd.Series(texts, dtype="string[pyarrow]"),
    "pandas categories": lambda texts: pd.Series(texts, dtype="category"),
    "polars": pl.Series,
    "Arrow slice": lambda texts: pa.array(["not this", *texts, "nor this"])[1:-1],
    "Arrow views": lambda texts: pa.array(texts, pa.string_view()),
    "Arrow chunks": lambda texts: pa.chunked_array([texts[:2], [], texts[2:]], pa.large_string()),
    "Arrow dictionary": lambda texts: pa.array(texts).dictionary_encode(),
    "some bytes": lambda texts: [*texts[:-1], texts[-1].encode()],
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("parameters", [{"ngram_range": (1, 2)}, {"analyzer": "char"}], ids=["served", "not served"])
def test_every_form_of_input(path, form, parameters):
    assert_agree(*both("CountVectorizer", **parameters), PLAIN * 2, PLAIN[::-1], FORMS[form])


class Shouting(str):
    def lower(self):
        return self.upper()


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    "last", [np.nan, None, 7, b"\xff", "café au internationalisation".encode(), Shouting("the end"), ["a list"]]
)
def test_a_document_that_is_no_plain_string_late_in_an_iterator(path, name, last):
    ours, theirs = (each.fit(PLAIN) for each in both(name, ngram_range=(2, 3)))
    assert_agree(ours, theirs, [*PLAIN, last], form=iter, methods=("transform", "fit_transform"))


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("given", [[], [""], ["a", "?"], ["one", "two"], "one string", 7, None], ids=repr)
def test_inputs_without_terms(path, name, given):
    ours, theirs = (each.fit(PLAIN) for each in both(name, ngram_range=(2, 2)))
    assert_agree(ours, theirs, given, form=lambda same: same, methods=("transform", "fit_transform"))


@pytest.mark.parametrize("given", [pd.Series(["ab", None], dtype="string[pyarrow]"), pl.Series(["ab", None])])
def test_a_null_is_refused_in_scikit_learns_words(path, given):
    assert_agree(*both("CountVectorizer"), given, form=lambda same: same)


def test_arrow_strings_that_are_not_utf8_are_refused(path):
    with pytest.raises(ValueError, match="(?i)utf-?8"):
        CountVectorizer().fit(pa.array([b"ab \xaa\xaa\xaa"]).view(pa.string()))


def test_an_iterator_is_drawn_on_the_callers_thread(path):
    database = sqlite3.connect(":memory:")
    rows = database.execute("values " + ",".join(["(?)"] * 18), PLAIN * 3)
    assert_agree(*both("CountVectorizer"), PLAIN * 3, None, lambda _: (row[0] for row in rows), ["fit_transform"])
    database.close()


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    "parameters",
    [
        {"token_pattern": r"\w+"},
        {"tokenizer": str.split},
        {"preprocessor": str.upper},
        {"strip_accents": "unicode"},
        {"ngram_range": (0, 2)},
        {"ngram_range": (2, 1)},
        {"ngram_range": [1, 2]},
        {"ngram_range": (1.0, 2.0)},
        {"dtype": None},
        {"dtype": np.float16},
        {"dtype": "nothing"},
    ],
    ids=lambda parameters: next(iter(parameters)),
)
def test_settings_that_the_engine_does_not_serve(path, name, parameters):
    assert_agree(*both(name, **parameters), PLAIN, form=iter)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    ("method", "replacement"),
    [
        ("build_analyzer", lambda self: str.split),
        ("build_tokenizer", lambda self: str.split),
        ("build_preprocessor", lambda self: str.upper),
        ("decode", lambda self, document: document[::-1]),
        ("_word_ngrams", lambda self, words, stop_words=None: words[1:]),
        ("_limit_features", lambda self, counts, *limits: counts * 2),
    ],
)
def test_a_replaced_method_is_called(path, name, method, replacement):
    assert_agree(*(type("Own", (type(each),), {method: replacement})() for each in both(name)), PLAIN)
    ours, theirs = both(name)
    for each in (ours, theirs):
        setattr(each, method, replacement.__get__(theirs))
    assert_agree(ours, theirs, PLAIN)


@pytest.mark.parametrize("name", NAMES)
def test_the_engine_serves_a_large_input_without_scikit_learns_analyzer(monkeypatch, name):
    ours, theirs = both(name, ngram_range=(1, 2), stop_words="english", min_df=2)
    expected = described(theirs.fit_transform(PLAIN * 100)), described(theirs.transform(PLAIN * 100))
    monkeypatch.setattr(reference, "_analyze", lambda *_, **__: pytest.fail("a document was analyzed in Python"))
    assert (described(ours.fit_transform(PLAIN * 100)), described(ours.transform(PLAIN * 100))) == expected


@pytest.mark.parametrize("name", NAMES)
def test_edits_of_the_fitted_attributes_take_effect(path, name):
    pair = both(name)
    assert_agree(*pair, PLAIN)
    for each in pair:
        each.vocabulary_["le café"] = each.vocabulary_.pop("cat")
        each.vocabulary_["dog"] = each.vocabulary_["the"]
        each.ngram_range = (1, 2)
        each.idf_ = np.arange(len(each.vocabulary_), dtype=float)
    assert_agree(*pair, PLAIN, methods=["transform"])
    for each in pair:
        each.vocabulary_ = defaultdict(int, each.vocabulary_)
    assert_agree(*pair, PLAIN, methods=["transform"])


@pytest.mark.parametrize("column", [-1, 99])
def test_a_column_outside_the_matrix_is_refused(path, column):
    vectorizer = TfidfVectorizer().fit(PLAIN)
    vectorizer.vocabulary_["cat"] = column
    with pytest.raises(ValueError, match=f"has 10 terms, so it cannot give one of them the column {column}"):
        vectorizer.transform(PLAIN)


def test_an_idf_that_is_not_finite_is_refused():
    vectorizer = TfidfVectorizer().fit(PLAIN)
    vectorizer.idf_[0] = np.nan
    with pytest.raises(ValueError, match="Input contains NaN"):
        vectorizer.transform(PLAIN)


@pytest.mark.parametrize("longest", [1, 2, 6])
def test_long_documents_and_words(longest):
    word = "é" * 20_000
    texts = [f"{word}a {word}b {word}a", "ab cd " * 3_000, "ΑΣ" + "\u0301" * 20_000, "ab " * 300]
    assert_agree(*both("CountVectorizer", ngram_range=(1, longest)), texts)


@pytest.mark.parametrize("longest", [1, 2])
def test_indices_of_64_bits(monkeypatch, longest):
    monkeypatch.setattr(term_counts, "index_dtype", lambda *sizes: np.dtype(np.int64))
    ours, theirs = (each.fit_transform(PLAIN * 100) for each in both("TfidfVectorizer", ngram_range=(1, longest)))
    assert np.array_equal(ours.toarray(), theirs.toarray())


@pytest.mark.skipif("sparse_interface" not in sklearn.get_config(), reason="this scikit-learn has no such setting")
@pytest.mark.parametrize("name", NAMES)
def test_sparse_arrays(path, name):
    with sklearn.config_context(sparse_interface="sparray"):
        assert_agree(*both(name), PLAIN)
        assert_agree(*both(name, min_df=2), PLAIN)


@pytest.mark.parametrize("name", NAMES)
def test_pickles_clones_and_column_transformers(name):
    ours, theirs = (each.fit(PLAIN) for each in both(name, ngram_range=(1, 2)))
    expected = described(theirs.transform(PLAIN))
    assert described(pickle.loads(pickle.dumps(ours)).transform(PLAIN)) == expected
    assert described(clone(ours).fit(PLAIN).transform(PLAIN)) == expected
    assert isinstance(ours, type(theirs)) and isinstance(ours, CountVectorizer) and repr(ours) == repr(theirs)
    assert str(ours.get_metadata_routing()) == str(theirs.get_metadata_routing())
    frame = pd.DataFrame({"text": PLAIN * 100})
    results = [make_column_transformer((each, "text")).fit_transform(frame) for each in (ours, theirs)]
    assert described(results[0]) == described(results[1])


NEWER = """
import sys, sklearn
sklearn.__version__ = "1.99.dev0"
from fastsparse.sklearn import TfidfVectorizer
print(TfidfVectorizer().fit(["bb aa"]).vocabulary_, "fastsparse.sklearn.fast_text" in sys.modules)
"""


@pytest.mark.slow
def test_a_newer_version_runs_its_own_code():
    assert subprocess.check_output([sys.executable, "-c", NEWER], text=True) == "{'bb': 1, 'aa': 0} False\n"
