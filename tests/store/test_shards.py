"""Folders of shards, built on one machine."""

import gc
import io
import os
import time
import zipfile

import pytest

import fastsparse
from fastsparse.core import csr
from fastsparse.core.parallel import parallel_map
from fastsparse.engine import writing
from fastsparse.store.archive import Archive

from ..sharding import (
    PLAIN,
    RICH,
    assert_as_in_one_piece,
    assert_same_dataset,
    assert_sound_folder,
    manifest_of,
    parts_of,
    sales_csv,
    stamps,
)


@pytest.fixture
def interrupt(monkeypatch):
    """Runs a build that stops after writing three parts."""

    def interrupt(*args, **words):
        written, to_file = [], writing.Writer._write_npz

        def failing(*args):
            if len(written) == 3:
                raise KeyboardInterrupt
            written.append(to_file(*args))

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(writing.Writer, "_write_npz", failing)
            fastsparse.build(*args, **words)

    return interrupt


@pytest.mark.parametrize("block_size", [None, 700])
@pytest.mark.parametrize("rows, sizes", [(None, [600]), (600, [600]), (599, [599, 1]), (170, [170, 170, 170, 90])])
def test_parts_stack_to_the_matrix(source, out, rows, sizes, block_size):
    assert_as_in_one_piece(out, source, RICH, shards=True, shard_rows=rows, block_size=block_size, threads=2)
    assert [part["rows"] for part in manifest_of(out)["parts"]] == sizes


@pytest.mark.parametrize("how", [{"seed": 3}, {"holdout_by": "user"}, {"holdout_time": "when"}])
def test_holdout(source, out, how):
    assert_as_in_one_piece(out, source, RICH, {"holdout": 0.3} | how, shard_rows=100, block_size=900)


def test_compressed_parts_with_text_labels(source, out):
    assert_as_in_one_piece(out, source, PLAIN | {"label": "mood"}, shard_rows=250, compress=True)
    for part in parts_of(out):
        with zipfile.ZipFile(part) as archive:
            assert archive.getinfo("indices.npy").compress_type == zipfile.ZIP_DEFLATED


def test_like_takes_a_folder(source, out, write, tmp_path):
    fastsparse.build(source, RICH, out, shard_rows=200)
    later = write(sales_csv(700, seed=1), "later.csv")
    built = assert_as_in_one_piece(tmp_path / "later", later, like=out, shard_rows=300)
    assert_same_dataset(built, fastsparse.build(later, like=fastsparse.build(source, RICH)))
    assert any(built.about["unknown"])


def test_parts_are_halved_until_int32_fits(source, out, monkeypatch):
    expected = fastsparse.build(source, RICH)
    monkeypatch.setattr(csr, "INT32_LIMIT", 1000)
    fastsparse.build(source, RICH, out, shards=True, block_size=2000)
    monkeypatch.undo()
    assert expected.X.nnz > 4000 and max(part["entries"] for part in manifest_of(out)["parts"]) <= 1000
    assert_sound_folder(out, expected)


def test_a_rerun_keeps_finished_parts(source, out, interrupt):
    interrupt(source, PLAIN, out, shard_rows=100)
    before = stamps(out)
    assert len(before) == 3
    with pytest.raises(fastsparse.InputError, match="not a finished build"):
        fastsparse.load(out)
    assert_as_in_one_piece(out, source, PLAIN, shard_rows=100, threads=1, block_size=999)
    assert before.items() < stamps(out).items()


@pytest.mark.parametrize("change", ["input", "spec", "side file", "like", "rows", "compress", "seed"])
def test_stale_parts_are_never_mixed_in(source, out, write, interrupt, tmp_path, change):
    side = write("shop,town\nshop1,Alby\nshop2,Brill\n", "shops.csv")
    spec, words = {"label": "stars", "one_hot": "user,town", "join": f"{side}:shop"}, {"shard_rows": 100}
    if change == "like":
        spec, words["like"] = None, fastsparse.build(source, spec)
    holdout = {"holdout": 0.2, "holdout_output": tmp_path / "held"} if change == "seed" else {}
    interrupt(source, spec, out, **words, **holdout)
    before = stamps(out)
    if change == "input":  # of the same size and time, as a copy that preserves times may leave it
        about = source.stat()
        source.write_bytes(source.read_bytes().replace(b"\n1,", b"\n2,"))
        os.utime(source, ns=(about.st_atime_ns, about.st_mtime_ns))
    elif change == "side file":
        side.write_text("shop,town\nshop2,Alby\nshop1,Brill\n")
    elif change == "like":
        words["like"] = fastsparse.build(write(sales_csv(90), "few.csv"), words["like"].encoding.model.spec)
    spec = spec | {"min_frequency": 4} if change == "spec" else spec
    words |= {"rows": {"shard_rows": 101}, "compress": {"compress": True}}.get(change, {})
    assert_as_in_one_piece(out, source, spec, holdout and {"holdout": 0.2, "seed": 1}, **words)
    assert not before.keys() & stamps(out).keys()


def test_a_stream_never_resumes(out, interrupt):
    interrupt(io.BytesIO(sales_csv().encode()), PLAIN, out, shard_rows=100)
    other = sales_csv(seed=1).encode()
    fastsparse.build(io.BytesIO(other), PLAIN, out, shard_rows=100)
    assert_sound_folder(out, fastsparse.build(io.BytesIO(other), PLAIN))


def test_an_earlier_folder_stays_whole_until_the_new_one_is(source, out, write, interrupt):
    fastsparse.build(source, PLAIN, out, shard_rows=100)
    interrupt(source, RICH, out, shard_rows=100)
    with pytest.raises(fastsparse.InputError, match="line 602"):
        fastsparse.build(write(sales_csv() + "1,2\n", "bad.csv"), RICH, out, shard_rows=100)
    assert_same_dataset(fastsparse.load(out), fastsparse.build(source, PLAIN))
    assert_as_in_one_piece(out, source, RICH, shard_rows=100)


def test_foreign_files_stay(source, out, write):
    names = ["notes.txt", "part-000000.npz", "part-000001-mine.npz", "encoding.fastsparse", ".done", "old/part-0.npz"]
    foreign = [write("mine", f"out/{name}") for name in names]
    fastsparse.build(source, RICH, out, shard_rows=100)
    fastsparse.build(source, PLAIN, out, shard_rows=250)
    assert [path.read_text() for path in foreign] == ["mine"] * len(names)
    assert len(list(out.iterdir())) == len(names) + 3 + 2


def test_a_foreign_manifest_is_not_overwritten(source, out, write, cli):
    manifest = write('{"name": "my app"}', "out/manifest.json")
    status, _, error = cli("build", source, "-o", out, "--shards")
    assert status == 1 and "fastsparse did not write its manifest.json" in error
    assert manifest.read_text() == '{"name": "my app"}'


def test_an_output_inside_the_input_folder_is_not_input(write, tmp_path):
    folder = write(sales_csv(), "days/1.csv").parent
    for _ in range(2):
        assert_as_in_one_piece(folder / "out", folder, PLAIN, shards=True)


def test_the_command(source, out, cli):
    status, _, summary = cli("build", source, "-o", out, "--label", "stars", "--one-hot=user,shop", "--shard-rows=250")
    assert status == 0 and "600 x " in summary and "in 3 parts" in summary
    assert_sound_folder(out, fastsparse.build(source, PLAIN))


@pytest.mark.parametrize(
    "flags, status, message",
    [
        (["--shard-rows", "0"], 2, "--shard-rows must be a whole number from 1"),
        (["--shards", "-o", "no/such/folder"], 1, "cannot write no/such/folder"),
        (["--shards", "-o", "taken"], 1, "cannot write taken"),
        (["--shards", "--holdout", "0.5", "--holdout-output", "out/"], 2, "also an input, or another output"),
        (["--scheduler", ""], 2, "--scheduler needs an address"),
        (["--scheduler", "tcp://127.0.0.1:1", "--threads", "2"], 2, "--threads does nothing with --scheduler"),
    ],
)
def test_refusals(source, write, cli, monkeypatch, flags, status, message):
    taken = write("mine", "taken")
    monkeypatch.chdir(taken.parent)
    result = cli("build", source, "-o", "out", *flags)
    assert result[0] == status and message in result[2]
    assert taken.read_text() == "mine"


def test_shards_need_an_output(source):
    with pytest.raises(fastsparse.SpecError, match="--shards needs --output"):
        fastsparse.build(source, PLAIN, shards=True)


@pytest.mark.parametrize("old, new", [("part-000001", "../part-000001"), ('"rows": 100', '"rows": 99'), ("{", "")])
def test_a_damaged_manifest(source, out, old, new):
    fastsparse.build(source, PLAIN, out, shard_rows=100)
    manifest = out / "manifest.json"
    manifest.write_text(manifest.read_text().replace(old, new, 1))
    with pytest.raises(fastsparse.InputError, match="manifest.json: is damaged"):
        fastsparse.load(out)
    assert_as_in_one_piece(out, source, PLAIN, shard_rows=100)


def test_threads_open_parts_at_once_while_the_collector_switches_between_them(source, out):
    def switch(phase, about):
        time.sleep(1e-6)

    def size_at_depth(depth):
        return size_at_depth(depth - 1) if depth else Archive(part).member("indices").nbytes

    fastsparse.build(source, PLAIN, out, shards=True)
    part, thresholds = str(parts_of(out)[0]), gc.get_threshold()
    gc.callbacks.append(switch)
    gc.set_threshold(5, 10**6, 10**6)
    try:
        assert len(set(parallel_map(size_at_depth, range(60), 4))) == 1
    finally:
        gc.set_threshold(*thresholds)
        gc.callbacks.remove(switch)
