"""The tutorial's functions, the presets, and the main job on real downloads."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from sklearn.preprocessing import MultiLabelBinarizer, OneHotEncoder

from bench import tutorial, workloads
from fastsparse import InputError, SpecError, build, load
from fastsparse.movielens import fit_encoders, gen_res, load_dataset, save_dataset

from .support import RATINGS_FLAGS, assert_same_matrix, decoded

HEADER = "score::m::t::g::u::sex::age::job\n"
ROWS = '5::10::"Moss: Return (1991)::War|Drama|War::7::F::18::2\n3::9::Lake (1984) ::Drama::12::M::1::10\n'


@pytest.fixture
def ratings(tmp_path):
    return workloads.generate(tmp_path / "ratings.dat", 40)


def assert_as_the_tutorial(path, encoders, ours=None):
    X, labels = gen_res(path, ours or encoders)
    expected, expected_labels = tutorial.gen_res(path, encoders)
    assert X.dtype == np.float64 and labels.tolist() == expected_labels
    assert_same_matrix(X, expected)


def test_gen_res_equals_the_tutorial(ratings, write):
    assert_as_the_tutorial(ratings, fit_encoders(ratings))
    assert_same_matrix(gen_res(ratings, fit_encoders(ratings))[0], build(ratings, preset="movielens").X)
    odd = write(HEADER + ROWS, "odd.dat")
    assert_as_the_tutorial(odd, fit_encoders(odd))


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", [int, str])
@pytest.mark.parametrize(
    "parameters",
    [
        {"handle_unknown": "ignore"},
        {"handle_unknown": "ignore", "drop": "first", "sparse_output": False},
        {"handle_unknown": "infrequent_if_exist", "max_categories": 3},
    ],
)
def test_gen_res_honours_the_given_encoders(ratings, kind, parameters):
    encoders = fit_encoders(ratings)
    for key in set(encoders) - {"movie_type", "user_gentle"}:
        seen = [[kind(value)] for value in encoders[key].categories_[0][1:]]
        encoders[key] = OneHotEncoder(**parameters).fit(seen)
    assert_as_the_tutorial(ratings, encoders)


def test_forms_of_movie_type(ratings):
    encoders = fit_encoders(ratings)
    genres = encoders["movie_type"] = encoders["movie_type"][::-1]
    forms = [{genre: genres.index(genre) for genre in sorted(genres)}, MultiLabelBinarizer(classes=genres).fit([])]
    for form in [*forms, OneHotEncoder(categories=[genres]).fit([genres[:1]])]:
        assert_as_the_tutorial(ratings, encoders, encoders | {"movie_type": form})


def test_gen_res_errors(write):
    encoders = fit_encoders(write(HEADER + ROWS, "a.dat"))
    for old, new, cause in [
        ("::12::", "::13::", "line 3: column 'user_id': '13' was not seen"),
        ("::Drama::", "::Opera::", "line 3: column 'genres': 'Opera' was not seen"),
        ("3::9", "4::9", "row 2: the rating '4' is not among"),
    ]:
        with pytest.raises(InputError, match=cause):
            gen_res(write(HEADER + ROWS.replace(old, new), "b.dat"), encoders)
    with pytest.raises(SpecError, match="lacks the key"):
        gen_res("a.dat", {})
    with pytest.raises(SpecError, match="must be a OneHotEncoder fitted on one column"):
        gen_res("a.dat", encoders | {"user_id": OneHotEncoder()})
    with pytest.raises(SpecError, match="two categories that both read 'F'"):
        gen_res("a.dat", encoders | {"user_gentle": OneHotEncoder().fit([["F"], ["F "]])})


def test_save_and_load_dataset(ratings, tmp_path, write):
    X, labels = gen_res(ratings, fit_encoders(ratings))
    x_path, y_path = tmp_path / "x.npz", tmp_path / "y.txt"
    save_dataset(x_path, y_path, X, labels)
    assert y_path.read_text().splitlines() == [",".join(map(str, row)) for row in labels.tolist()]
    assert_same_matrix(scipy.sparse.load_npz(x_path), X)
    scipy.sparse.save_npz(x_path, X[:2])
    loaded, y, one_hot = load_dataset(x_path, write("0.0,0.0,1.0,0.0,0.0\r\n1,0,0,0,0\r\n\r\n"))
    assert y.tolist() == [3, 1] and one_hot.tolist() == [[0, 0, 1, 0, 0], [1, 0, 0, 0, 0]]
    assert_same_matrix(loaded, X[:2])
    for text, cause in [("0,1\n1,1\n", "row 2: '1,1' is not 2 numbers"), ("0,1\nx\n", "row 2"), ("0,1\n", "1 labels")]:
        with pytest.raises(InputError, match=cause):
            load_dataset(x_path, write(text))
    for wrong, cause in [(labels[1:], "a row for each"), (labels * 2, "one 1")]:
        with pytest.raises(InputError, match=cause):
            save_dataset(x_path, y_path, X, wrong)


def test_ml_1m_preset_gives_the_tutorial_layout(write):
    write(
        b"9::Le Caf\xe9 (1984)::(no genres listed)\n10::Moss: Return (1991)::War|Drama|War\n11::X (2000)::Noir\n",
        "movies.dat",
    )
    write("7::F::18::2::48067\n12::M::1::10::70072-1\n", "users.dat")
    data = build(write("7::10::5::978300760\n12::9::3::978302109\n", "ratings.dat"), preset="ml-1m")
    merged = build(
        write(HEADER + ROWS.replace('"', "").replace("::Drama::", "::(no genres listed)::")), preset="movielens"
    )
    assert decoded(data) == decoded(merged) and data.feature_names == merged.feature_names
    assert decoded(data)[0][:4] == ["movie_id=10", "year=1991", "genres=Drama", "genres=War"]
    assert decoded(data)[1][:3] == ["movie_id=9", "year=1984", "user_id=12"] and data.y.tolist() == [5, 3]


def test_criteo_preset(tmp_path, write):
    lines = workloads.generate(tmp_path / "clicks.tsv", 300).read_text().splitlines(keepends=True)[1:]
    data = build(write("".join(lines), "train.txt"), preset="criteo")
    test = build(write("".join(line.partition("\t")[2] for line in lines), "test.txt"), like=data)
    assert data.X.nnz == 39 * 300 and test.y is None and data.classes.tolist() == [0, 1]
    assert_same_matrix(test.X, data.X)


def test_avazu_preset(write):
    names = "id,click,hour,C1,banner_pos,site_id,site_domain,site_category,app_id,app_domain,app_category,device_id,"
    names += "device_ip,device_model,device_type,device_conn_type,C14,C15,C16,C17,C18,C19,C20,C21\n"
    data = build(write(names + ("10000169349117863715,0,14102123" + ",1" * 21 + "\n") * 10), preset="avazu")
    assert decoded(data)[0][:2] == ["hour_of_day=23", "weekday=1"] and data.kept["id"][0] == "10000169349117863715"


def read_dat(path, names):
    return pd.read_csv(path, sep="::", engine="python", names=names, dtype=str, quoting=3, keep_default_na=False)


def merged_download(real_data, name):
    """In the tutorial's layout, with made-up facts about the users."""
    if name == "movietweetings":
        ratings = read_dat(real_data / name / "ratings.dat", ["user_id", "movie_id", "rating", "time"])
        movies = read_dat(real_data / name / "movies.dat", ["movie_id", "title", "genres"])
    else:
        ratings, movies = (pd.read_csv(real_data / name / f"{each}.csv", dtype=str) for each in ("ratings", "movies"))
        ratings, movies = (
            each.rename(columns={"userId": "user_id", "movieId": "movie_id"}) for each in (ratings, movies)
        )
    frame = ratings.merge(movies, on="movie_id", how="left")
    user = frame.user_id.astype(int)
    frame = frame.assign(
        gender=np.where(user % 3, "M", "F"), age=(user % 7 * 9).astype(str), occupation=(user % 21).astype(str)
    )
    return frame[["rating", "movie_id", "title", "genres", "user_id", "gender", "age", "occupation"]]


def as_dat(frame):
    return "".join("::".join(row) + "\n" for row in [frame.columns, *frame.to_numpy()])


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:unknown class")
@pytest.mark.parametrize("name", ["movietweetings", "ml-latest-small"])
def test_real_downloads_equal_scikit_learn(real_data, name, write, tmp_path, cli):
    frame = merged_download(real_data, name)
    parts = {"train": frame[frame.index % 5 > 0], "test": frame[frame.index % 5 == 0]}
    assert (
        cli("build", write(as_dat(parts["train"]), "train.dat"), "-o", tmp_path / "train.npz", *RATINGS_FLAGS)[0] == 0
    )
    assert (
        cli(
            "build",
            write(as_dat(parts["test"]), "test.dat"),
            "-o",
            tmp_path / "test.npz",
            "--like",
            tmp_path / "train.npz",
        )[0]
        == 0
    )

    def blocks(part):
        year = part.title.str.strip().str.extract(r"\((\d{4})\)$")[0].astype(float)
        before = pd.DataFrame({"movie": part.movie_id.astype(int), "year": year})
        after = part[["user_id", "gender", "age", "occupation"]].astype({"user_id": int, "age": int, "occupation": int})
        return before, [set(genres.split("|")) - {""} for genres in part.genres], after

    encoders = [
        OneHotEncoder(handle_unknown="ignore"),
        MultiLabelBinarizer(sparse_output=True),
        OneHotEncoder(handle_unknown="ignore"),
    ]
    encoders = [encoder.fit(block) for encoder, block in zip(encoders, blocks(parts["train"]), strict=True)]
    for each, part in parts.items():
        expected = scipy.sparse.hstack([e.transform(block) for e, block in zip(encoders, blocks(part), strict=True)])
        assert_same_matrix(scipy.sparse.load_npz(tmp_path / f"{each}.npz"), expected)
        assert load(tmp_path / f"{each}.npz").y.tolist() == part.rating.astype(float).tolist()


def test_joins_of_real_downloads_equal_their_merged_files(real_data, write):
    words = {
        "extract": RATINGS_FLAGS[3],
        "features": [{"one_hot": "movie_id,year"}, {"multi_hot": "genres"}, {"one_hot": "user_id"}],
    }
    words |= {"label": "rating", "missing": ["(no genres listed)"]}
    joined = {"ml-latest-small": build(real_data / "ml-latest-small/ratings.csv", preset="ml-latest")}
    movies = {"file": "{input_folder}/movies.dat", "key": "movie_id", "columns": "movie_id,title,genres"}
    joined["movietweetings"] = build(
        real_data / "movietweetings/ratings.dat", words, columns="user_id,movie_id,rating,time", join=movies
    )
    for name, data in joined.items():
        assert_same_matrix(data.X, build(write(as_dat(merged_download(real_data, name)), "merged.dat"), words).X)
