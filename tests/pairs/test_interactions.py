"""`interactions` as people use it: the command, the ids, the features, the summary and the errors."""

import json
import pickle
import shlex

import numpy as np
import pandas as pd
import pytest
import scipy.sparse

import fastsparse
from fastsparse import Encoding, FastsparseError, InputError, SpecError, build, interactions, load

from ..test_training_guide import write_download

EVENTS = """who,film,stars,day
10,b,4,2024-01-03
9,a,5,2024-01-01
10,a,3.5,2024-01-02
9,c,0,2024-01-05
11,c,1,2024-01-04
"""
FILMS = "film,genres\nc,War\nz,Noir\nb,Drama|War\n"
PEOPLE = "who,age\n11,30\n10,20\n9,40\n"
ROLES = {"user": "who", "item": "film"}
BY_DAY = "--holdout-time day --holdout-output test.npz"


@pytest.fixture
def run(cli, write, tmp_path, monkeypatch):
    """Runs the command beside the three files. Returns its exit status and what it says."""
    monkeypatch.chdir(tmp_path)
    for name, content in {"events.csv": EVENTS, "films.csv": FILMS, "people.csv": PEOPLE}.items():
        write(content, name)

    def run(flags="", events=None, output="out.npz"):
        source = "events.csv" if events is None else write(events, "other.csv").name
        roles = "" if "--like" in flags or "--user" in flags else "--user who --item film"
        return cli("interactions", source, "-o", output, *shlex.split(f"{roles} {flags}"))[::2]

    return run


@pytest.fixture
def trained(run):
    flags = "--value stars --join films.csv:film --join people.csv:who --multi-hot genres --numeric age"
    status, summary = run(flags, output="trained.npz")
    assert status == 0, summary
    return summary


def named(matrix, names):
    return [[names[column] for column in row.indices] for row in matrix]


def assert_is_the_trained(data):
    assert data.X.toarray().tolist() == [[5, 0, 0], [3.5, 4, 0], [0, 0, 1]]
    assert (list(data.user_ids), list(data.item_ids)) == (["9", "10", "11"], ["a", "b", "c"])
    assert named(data.item_features, data.item_feature_names)[1:] == [["genres=Drama", "genres=War"], ["genres=War"]]
    assert data.user_features.toarray().tolist() == [[40], [20], [30]]


def test_the_matrix_its_ids_and_their_features(trained):
    assert_is_the_trained(load("trained.npz"))
    assert scipy.sparse.load_npz("trained.npz").nnz == 4
    for fact in ("3 users x 3 items, 4 non-zeros", "density 44.4%", "no repeats", "1 pair with the value 0"):
        assert fact in trained
    assert "no match in films.csv for 1 of the film" in trained


def test_it_survives_saving_and_pickling(trained):
    data = interactions("events.csv", like="trained.npz")
    data.save("saved.npz")
    for copy in (load("saved.npz", mmap=True), pickle.loads(pickle.dumps(data))):
        assert_is_the_trained(copy)
        assert_is_the_trained(pickle.loads(pickle.dumps(copy)))


def test_positions_of_ids(trained):
    data = load("trained.npz")
    assert (data.user_index(10), data.user_index("11"), data.item_index("c")) == (1, 2, 2)
    for ids in ([11, 9], np.array([11, 9]), pd.Series([11.0, 9.0]), iter(["11", 9]), data.user_ids[[2, 0]]):
        assert data.user_index(ids).tolist() == [2, 0]
    with pytest.raises(InputError, match="there is no item 'q'.*default=-1"):
        data.item_index(["a", "q"])
    assert data.item_index(["a", "q"], default=-1).tolist() == [0, -1]
    assert data.user_index(np.array(10)) == 1
    with pytest.raises(TypeError, match="integer"):
        data.item_index("q", default=0.5)


def test_ids_stay_as_typed(write):
    data = interactions(write("who,film\n007,0110912\n8,0110912\n"), **ROLES)
    assert (list(data.user_ids), list(data.item_ids)) == (["007", "8"], ["0110912"])
    assert data.user_features is None and data.item_feature_names is None


def test_like_drops_new_ids_and_grow_appends_them(trained, run):
    later = "who,film,stars\n1,a,1\n11,z,2\n11,b,3\n"
    assert "dropped 2 events with a new user or item" in run("--like trained.npz", later)[1]
    assert load("out.npz").X.toarray().tolist() == [[0, 0, 0], [0, 0, 0], [0, 3, 0]]
    assert "added 1 user and 1 item" in run("--like trained.npz --grow", later)[1]
    grown, earlier = load("out.npz"), load("trained.npz")
    assert (list(grown.user_ids), list(grown.item_ids)) == (["9", "10", "11", "1"], ["a", "b", "c", "z"])
    assert (grown.item_features[:3, : earlier.item_features.shape[1]] != earlier.item_features).nnz == 0
    assert grown.item_features.shape[0] == grown.user_features.shape[0] == 4


def test_like_takes_other_names_for_the_ids(trained, run):
    status, message = run("--like trained.npz --user u --item f --value s", "u,f,s\n10,c,2\n")
    assert status == 0, message
    assert load("out.npz").X[1, 2] == 2 and load("out.npz").user_features[1, 0] == 20


def test_the_summary_counts_what_each_step_drops(run):
    events = EVENTS + "10,a,1,2024-01-02\n10,a,1,2024-02-01\n9,b,1,2024-02-02\n"
    summary = run(f"--min-user 2 --min-item 2 --holdout-after 2024-01-31 {BY_DAY}", events)[1]
    assert "events: 8 in 6 pairs, 1 repeat merged" in summary
    assert "--min-user 2 --min-item 2: dropped 1 user, 1 item and 2 pairs" in summary
    assert "dropped 1 later event of pairs that are in training" in summary
    assert load("out.npz").X.toarray().tolist() == [[1, 0], [2, 1]]
    assert load("test.npz").X.toarray().tolist() == [[0, 1], [0, 0]]


def test_a_random_split_takes_its_share_and_follows_its_seed():
    events = pd.DataFrame({"who": np.arange(10_000) // 100, "film": np.arange(10_000) % 100})
    held = [interactions(events, **ROLES, holdout=0.2, seed=seed)[1].X for seed in (0, 1)]
    assert all(1850 < each.nnz < 2150 for each in held) and (held[0] != held[1]).nnz > 2000


@pytest.mark.parametrize(("form", "preset"), [("csv", "ml-latest"), ("dat", "ml-1m")])
def test_presets(write, tmp_path, form, preset):
    write_download(write, "download", form)
    data = interactions(tmp_path / f"download/ratings.{form}", preset=preset, duplicates="last")
    assert data.shape == (40, 40)
    assert named(data.item_features, data.item_feature_names)[2] == ["year=1953", "genres=Drama", "genres=War"]
    assert (data.user_features is not None) == (preset == "ml-1m")


def test_inspect(trained, cli, tmp_path):
    assert "3 x 3" in (text := cli("inspect", "trained.npz")[1]) and "10 (2)" in text
    facts = json.loads(cli("inspect", "trained.npz", "--json")[1])
    assert facts["users"]["entries"] == {"min": 1, "median": 1, "max": 2}
    assert facts["items"]["commonest"][0] == {"id": "a", "count": 2}
    for choice in (["--user", "10"], ["--row", "1"]):
        entries = json.loads(cli("inspect", "trained.npz", *choice, "--json")[1])["entries"]
        assert [(entry["item"], entry["data"]) for entry in entries] == [("a", 3.5), ("b", 4)]
    assert "user 10, 2 items" in cli("inspect", "trained.npz", "--user", "10")[1]
    assert "no user '12'" in cli("inspect", "trained.npz", "--user", "12")[2]
    assert "no row 3" in cli("inspect", "trained.npz", "--row", "3")[2]
    assert cli("inspect", "trained.npz", "--plot", "plot.svg")[0] == 0
    assert "<svg" in (tmp_path / "plot.svg").read_text()


HEAD = "who,film,stars,day\n"
BAD_INPUTS = [
    (HEAD + "1,a,1,1\n,b,1,1\n", "", "other.csv, line 3: column 'who': the id is missing", None),
    (HEAD + "1,a,1,1\n2,NA,1,1\n", "--missing NA", "line 3: column 'film': the id is missing", None),
    (HEAD + "1,a,1,1\n2,a,,1\n", "--value stars", "line 3: column 'stars': the value is missing", ""),
    (HEAD + "1,a,1,1\n2,a,good,1\n", "--value stars", "line 3: column 'stars': 'good' is not a finite", None),
    (
        HEAD + "1,a,1,1\n2,a,1,1\n1,a,2,1\n",
        "--value stars",
        "line 4: the pair of who '1' and film 'a' comes again, after line 2",
        "--value stars --duplicates sum",
    ),
    (HEAD + "1,a,1e308,1\n1,a,1e308,1\n", "--value stars --duplicates sum", "more than a float holds", None),
    (HEAD + "1,a,1e-60,1\n", "--value stars --dtype float32", "too small for float32", "--value stars --dtype float64"),
    (HEAD + "1,a,1,1\n1,b,1,\n", f"--holdout-last 1 {BY_DAY}", "line 3: column 'day'", None),
    (
        HEAD + "1,a,1,1000000000\n1,b,1,1900000000\n",
        f"--holdout-after 2024-01-01 {BY_DAY}",
        "pass --time-format epoch",
        f"--holdout-after 2024-01-01 {BY_DAY} --time-format epoch",
    ),
    (EVENTS, f"--holdout-after 20240103 {BY_DAY}", "one such as 2024-03-01", f"--holdout-after 2024-01-03 {BY_DAY}"),
    (HEAD + "1,a,1,5e18\n", f"--holdout-last 1 {BY_DAY}", "line 2: column 'day': '5e18' is over 4e18", None),
    (
        HEAD + "1,a,1,1700000000000\n1,b,1,1900000000000\n",
        f"--holdout-after 2024-01-01 {BY_DAY} --time-format epoch",
        "milliseconds need --time-format epoch_ms",
        f"--holdout-after 2024-01-01 {BY_DAY} --time-format epoch_ms",
    ),
    (HEAD, "", "there are no rows", None),
    (EVENTS, "--min-user 3", "leave none of the 5 pairs", "--min-user 2"),
    (EVENTS, f"--holdout-last 2 {BY_DAY}", "5 training pairs and 0 held-out pairs", f"--holdout-last 1 {BY_DAY}"),
    (HEAD + "1,q,1,1\n", "--like trained.npz", "no event has both a user and an item", "--like trained.npz --grow"),
]


@pytest.mark.parametrize(("events", "flags", "cause", "cure"), BAD_INPUTS, ids=[case[2] for case in BAD_INPUTS])
def test_bad_input_is_named_and_loses_nothing(trained, run, write, tmp_path, events, flags, cause, cure):
    earlier = write("earlier", "out.npz")
    status, message = run(flags, events)
    assert status == 1 and cause in message, message
    assert earlier.read_text() == "earlier" and not list(tmp_path.glob(".*")) and not (tmp_path / "test.npz").exists()
    assert cure is None or run(cure, events)[0] == 0


BAD_REQUESTS = [
    ({"item": None}, "needs --user and --item"),
    ({"item": "who"}, "name the same column"),
    ({"item": "WHO"}, "both match"),
    ({"item": "flim"}, "no column 'flim'"),
    ({"label": "stars"}, "--label does nothing in interactions"),
    ({"dtype": "int8"}, "float32 or float64"),
    ({"grow": True}, "--grow needs --like"),
    ({"holdout_time": "day"}, "--holdout-time does nothing here"),
    ({"holdout_last": 1}, "--holdout-last needs --holdout-time"),
    ({"holdout_last": 1, "holdout": 0.5}, "different splits"),
    ({"holdout": 0.5, "holdout_by": "who"}, "--holdout-by does nothing"),
    ({"holdout_output": "test.npz"}, "--holdout-output needs"),
    ({"holdout": 0.5, "output": "out.npz"}, "needs both --output and --holdout-output"),
    ({"holdout_after": "soon", "holdout_time": "day"}, "takes a time such as"),
    ({"one_hot": "day"}, "depends on 'day', and not on the user or item alone"),
    ({"min_frequency": 2}, "does nothing without features"),
    ({"like": 3}, "`like` must be"),
    ({"mmap": True}, "does nothing without an output"),
    ({"preset": "criteo"}, "there is no preset"),
]


@pytest.mark.parametrize(("words", "cause"), BAD_REQUESTS, ids=[case[1] for case in BAD_REQUESTS])
def test_a_request_that_makes_no_sense(run, words, cause):
    with pytest.raises(FastsparseError, match=cause):
        interactions("events.csv", **ROLES | words)


def test_the_two_kinds_of_matrix_are_not_mixed_up(trained, cli):
    build("events.csv", output="rows.npz")
    with pytest.raises(InputError, match="no user x item matrix"):
        interactions("events.csv", like="rows.npz")
    for use in (Encoding.load, lambda path: build("events.csv", like=path)):
        with pytest.raises(FastsparseError, match="user x item matrix"):
            use("trained.npz")
    with pytest.raises(SpecError, match="interactions"):
        build("events.csv", user="who")
    assert cli("inspect", "rows.npz", "--user", "9")[0] == 2
    assert isinstance(load("trained.npz"), fastsparse.Interactions)


def test_an_input_is_never_overwritten(trained, run):
    for output in ("events.csv", "films.csv"):
        assert run("--join films.csv:film", output=output)[0] == 2
    assert run("--like trained.npz", output="trained.npz")[0] == 2


def test_a_rerun_into_a_folder_keeps_no_stale_part(run):
    for flags, row in [("--value stars", [3.5, 4, 0]), ("", [1, 1, 0]), ("--min-item 2", [1, 0])]:
        assert run(f"{flags} --shard-rows 1", output="folder")[0] == 0
        assert load("folder").X[1].toarray().tolist() == [row]


def shorten(name):
    def change(members, index):
        index[name][2] -= 1

    return change


DAMAGE = [
    (lambda members, index: members.update(shape=np.array([3, 4])), "its ids do not fit the matrix"),
    (lambda members, index: index.pop("item/ids_bytes"), "its ids are not sound"),
    (lambda members, index: index.pop("interactions/json"), "its ids are not sound"),
    (lambda members, index: index.pop("item/features_data"), "its item features do not fit"),
    (shorten("item/features_indptr"), "its item features do not fit"),
    (shorten("item/features_indices"), "its item features do not fit"),
]


@pytest.mark.parametrize(("change", "cause"), DAMAGE)
def test_a_damaged_file(trained, change, cause):
    with np.load("trained.npz") as file:
        members = dict(file)
    index = json.loads(members["vocabulary_index"].tobytes())
    change(members, index)
    np.savez("damaged.npz", **members | {"vocabulary_index": np.frombuffer(json.dumps(index).encode(), np.uint8)})
    with pytest.raises(InputError, match=cause):
        _ = load("damaged.npz").item_features


@pytest.mark.parametrize(("known", "respelled"), [("1", "1.0"), ("1.0", "1"), ("2024-01-01", "2024-01-01T00:00")])
def test_a_new_word_does_not_hide_an_earlier_id_in_another_spelling(write, known, respelled):
    earlier = interactions(write(f"who,film\n{known},a\n"), **ROLES)
    grown = interactions(write(f"who,film\n{respelled},a\nguest,b\n"), like=earlier, grow=True)
    assert grown.X.toarray().tolist() == [[1, 0], [0, 1]] and list(grown.user_ids) == [known, "guest"]


def test_like_inherits_the_time_that_last_goes_by(run):
    events = HEAD + "1,a,1,20\n1,a,2,10\n"
    assert run("--value stars --duplicates last --holdout-time day", events, "first.npz")[0] == 0
    for flags, entry in [("", 1), ("--duplicates last", 2)]:
        assert run(f"--like first.npz {flags}", events)[0] == 0
        assert load("out.npz").X[0, 0] == entry


def test_features_of_new_ids(trained, run, write):
    summary = run("--like trained.npz --grow", "who,film,stars,genres\n9,z,1,War\n")[1]
    assert "unused: 'genres'" in summary
    assert load("out.npz").item_feature_names[:-1] == load("trained.npz").item_feature_names
    assert load("out.npz").item_features[3].indices.tolist() == [len(load("trained.npz").item_feature_names)]
    later = "who,film,stars\n9,y,1\n"
    write("film,genres\ny,War\n", "new.csv")
    status, message = run("--like trained.npz --grow --join new.csv:film", later)
    assert status == 1 and "new.csv: it takes the place of training's table, and lacks 3 of the earlier" in message
    write(FILMS + "y,War\n", "new.csv")
    assert run("--like trained.npz --grow --join new.csv:film", later)[0] == 0
    assert named(load("out.npz").item_features, load("out.npz").item_feature_names)[2:] == [["genres=War"]] * 2


NOW = 1_700_000_000 * 10**9
RISING_TIMES = [
    ([NOW, NOW + 1, NOW + 2], {}),
    ([-NOW - 1, -NOW, -1], {}),
    (["-0.5", "0.25", "1.7e18"], {}),
    ([2**53 - 1, 2**53, 2**53 + 1], {}),
    (np.array([NOW, NOW + 1, NOW + 2], "M8[ns]"), {}),
    (["2024-01-01T00:00:00.0000001Z", "2024-01-01T00:00:00.000000101Z", "2024-01-01T00:00:00.000001Z"], {}),
    (["0001-01-01", "1970-01-01", "9999-12-31"], {}),
    ([1_700_000_000_001, 1_700_000_000_002, 1_700_000_000_003], {"time_format": "epoch_ms"}),
]


@pytest.mark.parametrize(("times", "words"), RISING_TIMES)
def test_times_that_differ_by_little(times, words):
    events = {"who": [1, 1, 1], "film": ["c", "b", "a"], "day": times[::-1]}
    for split, held in [({"holdout_last": 1}, [0, 0, 1]), ({"holdout_after": times[1]}, [0, 1, 1])]:
        _, test = interactions(events, **ROLES, holdout_time="day", **split, **words)
        assert test.X.toarray().tolist() == [held]


def test_a_value_is_rounded_only_on_request(write):
    path = write(f"u,i,v\na,x,1\na,y,{2**53 + 1}\n")
    with pytest.raises(InputError, match="line 3: column 'v'.*more digits.*--dtype float64"):
        interactions(path, user="u", item="i", value="v")
    assert interactions(path, user="u", item="i", value="v", dtype="float64").X.data.tolist() == [1, 2**53]
