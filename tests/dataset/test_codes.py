"""Codes say what the matrix says, from a file, in batches, from `transform` and in Parquet."""

import json
import pickle

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
import pytest
import scipy.sparse
from hypothesis import given, settings
from hypothesis import strategies as st

from fastsparse import FastsparseError, InputError, SpecError, build, load
from fastsparse.dataset import batches

from ..sharding import EVERY_KIND, HEADER, RICH, sales


def rows_of(codes):
    """Each row as a dict, by feature: its code, its codes with their weights, or its number."""
    rows = [
        dict(
            zip([*codes.id_names, *codes.number_names], [*ids, *(None if n != n else n for n in numbers)], strict=True)
        )
        for ids, numbers in zip(codes.ids.tolist(), codes.numbers.tolist(), strict=True)
    ]
    for name, (offsets, ids, weights) in codes.lists.items():
        assert len(offsets) == len(rows) and offsets.dtype == ids.dtype == np.int32 and weights.dtype == np.float32
        for row, start, end in zip(rows, offsets, [*offsets[1:], len(ids)], strict=False):
            row[name] = list(zip(ids[start:end].tolist(), weights[start:end].tolist(), strict=True))
    return rows


def rows_by_the_matrix(data, frame):
    """The same, from `X` and the ranges of `encoding.features`."""
    rows = [{} for _ in range(len(data))]
    ranges = data.encoding.features
    for name, kind in dict.fromkeys(each[:2] for each in ranges):
        block = scipy.sparse.hstack(
            [data.X[:, each.start : each.stop] for each in ranges if each[:2] == (name, kind)], "csr"
        )
        for at, (row, own) in enumerate(zip(rows, block, strict=True)):
            if kind == "numeric":
                row[name] = None if frame[name].iloc[at] == "" else own[0, 0]
            elif kind == "multi_hot" or (kind == "hash" and "," in name):
                row[name] = list(zip((own.indices + 1).tolist(), own.data.tolist(), strict=True))
            else:
                row[name] = int(own.indices.sum() + own.nnz)
    return rows


def frame_of(count, seed):
    frame = pd.DataFrame(sales(count, seed), columns=HEADER).astype(str)
    frame.loc[frame.index[5::9] if seed % 2 else [], "weight"] = ""
    return frame


@settings(max_examples=settings.default.max_examples // 3)
@given(
    features=st.lists(st.sampled_from([*EVERY_KIND, {"hash": "mood"}]), min_size=1, unique_by=id),
    seeds=st.tuples(st.integers(0, 3), st.integers(0, 3)),
    later=st.sampled_from([{}, {"grow": True}, {"unknown": "ignore"}]),
    storing=st.sampled_from([{}, {"compress": True}, {"shard_rows": 6}]),
)
def test_codes_decode_to_the_values_of_the_matrix(tmp_path_factory, features, seeds, later, storing):
    folder = tmp_path_factory.mktemp("codes")
    trained = build(frame_of(30, seeds[0]), RICH | {"features": features})
    frame = frame_of(45, seeds[1])
    data = build(frame, output=folder / "data", like=trained, **later, **storing)
    expected = rows_by_the_matrix(data, frame)
    codes = load(folder / "data", mmap=True).codes()
    assert rows_of(codes) == expected and codes.ids.dtype == np.int32
    for name, size in codes.sizes.items():
        assert size == 1 + sum(each.stop - each.start for each in data.encoding.features if each.name == name)
    assert [row for part, _ in data.batches(7, codes=True) for row in rows_of(part)] == expected
    data[::-1].save(folder / "slice.npz")
    assert rows_of(pickle.loads(pickle.dumps(load(folder / "slice.npz"))).codes()) == expected[::-1]
    records = frame.to_dict("records")
    for source, count in [(frame, 45), (records, 45), (records[:7], 7), ([], 0)]:
        assert rows_of(data.encoding.transform(source, codes=True)) == expected[:count]


def test_names_sizes_and_categories():
    frame = {"age": [30, 50, None], "town": ["b", "a", ""], "tags": ["x|y", "", "y"]}
    data = build(
        frame,
        features=[
            {"numeric": "age"},
            {"bins": "age", "bin_edges": [40]},
            {"one_hot": "age,town"},
            {"multi_hot": "tags"},
            {"hash": "town"},
        ],
    )
    codes = data.codes()
    assert codes.id_names == ["age", "age (2)", "town", "town (2)"] and codes.number_names == ["age"]
    assert codes.sizes == {"age": 4, "age (2)": 4, "town": 4, "tags": 3, "town (2)": 2**20 + 1}
    assert [data.encoding.categories("Town")[code - 1] for code in codes.ids[:, 2]] == ["b", "a", "<missing>"]
    assert data.encoding.categories("age") == ["[-inf, 40)", "[40, inf)", "<missing>"]
    with pytest.raises(FastsparseError, match="is hashed"):
        data.encoding.categories("town (2)")
    with pytest.raises(InputError, match="there is no column 'twon'.*did you mean 'town'"):
        data.encoding.categories("twon")


def test_matrices_beyond_int32():
    frame = {"a": ["x", "y"], "b": ["p", "q"], "c": ["u", "v"]}
    words = {"hash": [["a"], ["b"]], "hash_width": 2**31 - 1, "one_hot": "c"}
    data = build(frame | {"c": ["w", "u"]}, like=build(frame, **words), grow=True)
    assert data.X.indices.dtype == np.int64 and data.codes().ids[:, 2].tolist() == [3, 1]
    served = data.encoding.transform({"a": "x", "b": "p", "c": ["w", "u"]})
    assert served.indices.tolist() == [*data.X[0].indices, *data.X[0].indices[:2], data.X[1].indices[2]]
    with pytest.raises(FastsparseError, match="too many columns for codes.*--hash-width"):
        build(frame, hash="a", hash_width=2**31).codes()


def test_there_are_no_codes_without_an_encoding(tmp_path):
    scipy.sparse.save_npz(tmp_path / "a.npz", scipy.sparse.identity(3, format="csr"))
    with pytest.raises(InputError, match="no codes without the encoding"):
        load(tmp_path / "a.npz").codes()


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    frame = frame_of(601, 1).assign(row=range(601), cost=np.arange(601) / 2)
    frame["query"] = ["q" * (90_000 if at == 3 else 1) + str(at // 5) for at in range(601)]
    words = {"keep": "row", "weight": "cost", "group": "query", "positive": ">3", "shard_rows": 250}
    return build(frame, RICH, tmp_path_factory.mktemp("stored") / "parts", **words)


@pytest.mark.parametrize("size", [1, 60, 1000])
@pytest.mark.parametrize("seed", [None, 4])
def test_batches_carry_all_of_each_row_in_the_same_order_for_codes(stored, monkeypatch, size, seed):
    monkeypatch.setattr(batches, "RUN_COST", 20)  # so that there are several windows
    expected = rows_of(stored.codes())
    asked = {"seed": seed, "weights": True, "groups": True, "kept": "row"}
    both = zip(stored.batches(size, **asked), stored.batches(size, codes=True, **asked), strict=True)
    seen = []
    for (X, *beside), (codes, y, weights, groups, kept) in both:
        rows = kept["row"]
        np.testing.assert_equal(beside, [y, weights, groups, kept])
        np.testing.assert_equal([y, weights, groups], [stored.y[rows], rows / 2, stored.groups[rows]])
        assert rows_of(codes) == [expected[row] for row in rows] and not (X != stored.X[rows]).nnz
        seen += rows.tolist()
    assert sorted(seen) == list(range(601)) and (seen == sorted(seen)) == (seed is None)


@pytest.mark.parametrize("workers, size", [(2, 100), (3, 7), (7, 85), (700, 2)])
def test_workers_share_the_rows_and_take_equal_steps(stored, workers, size):
    shares = [
        [kept["row"].tolist() for *_, kept in stored.batches(size, seed=at, kept=["row"], worker=at, workers=workers)]
        for at in range(workers)
    ]
    assert sorted(row for share in shares for batch in share for row in batch) == list(range(601))
    if workers < 601:
        assert len(set(map(len, shares))) == 1 and all(min(share[0]) < 300 < max(share[0]) for share in shares)


def test_what_batches_cannot_give(stored):
    assert next(build({"a": ["x"]}).batches(1, weights=True, groups=True, kept=True))[1:] == (None, None, None, {})
    with pytest.raises(InputError, match="no kept column 'rows'; it has 'user'"):
        stored.batches(1, kept="rows")
    for words, cause in [
        ({"worker": 2, "workers": 2}, "`worker` must be"),
        ({"workers": 0}, "`workers`"),
        ({"kept": 3}, "`kept`"),
    ]:
        with pytest.raises(SpecError, match=cause):
            stored.batches(1, **words)


@pytest.mark.slow
@pytest.mark.parametrize("workers, ranks, how", [(0, 1, None), (2, 1, "fork"), (3, 2, "fork"), (2, 1, "spawn")])
@pytest.mark.posix
@pytest.mark.filterwarnings("ignore:This DataLoader will create", "ignore:.*use of fork")
def test_torch_gets_each_row_once_an_epoch(stored, torch, workers, ranks, how):
    def loader(rank):
        dataset = stored.torch_batches(32, True, codes=how != "spawn", kept="row", rank=rank, ranks=ranks)
        running = {"num_workers": workers, "multiprocessing_context": how, "persistent_workers": ranks > 1}
        return torch.utils.data.DataLoader(dataset, batch_size=None, **running)

    loaders = list(map(loader, range(ranks)))
    epochs = [[batch for each in loaders for batch in each] for _ in range(2)]
    first, second = ([row for batch in epoch for row in batch["kept"]["row"].tolist()] for epoch in epochs)
    assert sorted(first) == sorted(second) == list(range(601)) and first != second
    batch = epochs[0][0]
    rows = batch["kept"]["row"].numpy()
    assert batch["weights"].tolist() == (rows / 2).tolist() and batch["groups"] == stored.groups[rows].tolist()
    if how == "spawn":
        assert batch["X"].values().tolist() == stored.X[rows].data.tolist()
    else:
        offsets, ids, weights = batch["lists"]["tags"]
        assert torch.nn.EmbeddingBag(10, 2, mode="sum")(ids, offsets, weights).shape == (32, 2)
        assert batch["ids"].tolist() == stored.codes().ids[rows].tolist()


def test_torch_takes_its_rank_from_the_process_group(stored, torch, monkeypatch):
    dataset = stored.torch_batches(1000)
    with monkeypatch.context() as patch:
        for name, answer in [("is_initialized", True), ("get_rank", 1), ("get_world_size", 4)]:
            patch.setattr(torch.distributed, name, lambda answer=answer: answer)
        sent = pickle.dumps(dataset)
        assert len(next(iter(dataset))["y"]) == 150
    assert len(next(iter(pickle.loads(sent)))["y"]) == 150
    with pytest.raises(SpecError, match="`ranks` must be"):
        stored.torch_batches(1, rank=1)


def test_parquet_has_a_column_for_each_feature(stored, cli, tmp_path, write):
    command = ["export", stored.files[0].removesuffix("manifest.json"), "--to", "parquet", "-o"]
    for _ in range(2):
        assert cli(*command, tmp_path / "a.parquet")[0] == 0
    table = pq.read_table(tmp_path / "a.parquet")
    assert json.loads(table.schema.metadata[b"fastsparse.sizes"]) == stored.codes().sizes
    for found, row in zip(
        table.to_pandas().replace({np.nan: None}).to_dict("records"), rows_of(stored.codes()), strict=True
    ):
        found["tags"] = [(code, 1) for code in found["tags"]]
        found["user,title"] = list(zip(found["user,title"], found["user,title weights"], strict=True))
        assert {name: found[name] for name in row} == row
    beside = {"stars": stored.y, "weight (2)": stored.weights, "query": stored.groups, "user (2)": stored.kept["user"]}
    assert all(table[name].to_pylist() == values.tolist() for name, values in beside.items())
    pd.DataFrame({"raw": [1]}).to_parquet(tmp_path / "raw.parquet")
    assert "is not a Parquet file of codes" in cli(*command, tmp_path / "raw.parquet")[2]
    assert "is for the text formats" in cli(*command, tmp_path / "b.parquet", "--one-based")[2]
    stored[:0].save(tmp_path / "none.npz")
    assert cli("export", tmp_path / "none.npz", *command[2:], tmp_path / "b.parquet")[0] == 0
    assert pq.read_table(tmp_path / "b.parquet").schema.names == table.schema.names
