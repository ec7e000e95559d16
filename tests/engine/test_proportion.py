"""Memory and the size of an output follow the input, and what would take too long is refused."""

import gc
import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pyarrow as pa
import pytest

from fastsparse import InputError, build, load
from fastsparse.core.cleaning import MAX_COMBINING_MARKS
from fastsparse.scan import recorder

from ..storage_support import rewritten
from ..support import assert_same_matrix


def marked(count):
    return "a" + "\u0301" * count + "\u0316" * count


@pytest.mark.parametrize("cell", [marked(20_000), "a" + "\u0f73" * 20_000], ids=["marks", "decomposing"])
@pytest.mark.parametrize("words", [{"one_hot": "c"}, {"multi_hot": "c"}, {"hash": "c"}, {"one_hot": "k", "keep": "c"}])
def test_too_many_combining_marks(read, cell, words):
    with pytest.raises(InputError, match="line 4: column 'c': it has more than 256 combining marks in a row"):
        read(f"c,k\nx,k\n\n{cell},k\n", **words)


def test_combining_marks_wherever_text_comes_in(read, write):
    encoding = read(f"c,k\n{marked(MAX_COMBINING_MARKS // 2)},k\n", one_hot="c").encoding
    side = write(f"c,v\nx,{marked(20_000)}\n", "side.csv")
    for attempt in (
        lambda: encoding.transform({"c": marked(20_000)}),
        lambda: read(f"c,{marked(20_000)}\nx,k\n"),
        lambda: build({"c": ["x"]}, join=f"{side}:c"),
    ):
        with pytest.raises(InputError, match="more than 256 combining marks"):
            attempt()


@pytest.mark.parametrize("words", [{}, {"compress": True}, {"shard_rows": 7000}, {"mmap": True}])
@pytest.mark.parametrize("longest", [1000, 100_000])
def test_one_long_kept_cell_does_not_widen_the_others(cli, write, tmp_path, words, longest):
    notes = [f"n{number}" for number in range(20_000)]
    notes[5:8] = "é" * (longest // 2), "", "😀"
    path, output = write("c,note\n" + "".join(f"a,{note}\n" for note in notes)), tmp_path / "out"
    assert build(path, keep="note", output=output, block_size=30_000, **words).kept["note"].tolist() == notes
    assert build(path, keep="note").kept["note"].tolist() == notes
    assert sum(map(os.path.getsize, load(output).files)) < 5 * path.stat().st_size
    assert "kept: note=😀" in cli("inspect", output, "--row", 7)[1] and cli("inspect", output)[0] == 0
    assert len(build(write("c,note\na,short\n"), like=output).kept["note"].tobytes()) == 4 * len("short")


def test_damaged_long_text_is_refused(tmp_path):
    build({"c": [1] * 1000, "note": ["x" * 1000] + ["y"] * 999}, keep="note", output=tmp_path / "a.npz")
    for name, array in (("bytes", np.full(1999, 255, np.uint8)), ("offsets", np.arange(1001) * 2)):
        with pytest.raises(InputError, match="a kept column holds something other than text"):
            load(rewritten(tmp_path / "a.npz", tmp_path / "bad.npz", **{f"keep_note.{name}": array}))


def test_one_long_class_does_not_widen_the_others(tmp_path):
    labels = ["x" * 50_000, *(f"class {number}" for number in range(300))]
    assert len(build({"y": labels, "c": [1] * 301}, label="y", output=tmp_path / "a.npz").classes) == 301
    assert os.path.getsize(tmp_path / "a.npz") < 200_000


TAGS = "|".join(f"t{number}" for number in range(3000))


@pytest.mark.parametrize("form", ["text", "floats", "dictionary"])
@pytest.mark.slow
def test_short_cells_that_stand_for_long_ones_are_filled_in_pieces(write, tmp_path, monkeypatch, form):
    monkeypatch.setattr(recorder, "EXPANDED_BYTES", 1 << 18)
    monkeypatch.setattr("fastsparse.scan.spill.MEMORY_BUDGET", 0)
    side = write(f"k,tags\n1,{TAGS}\n", "side.csv")
    rows, join = 6000, {"join": f"{side}:k"}
    source, words = {
        "text": (write("k\n" + "1\n" * rows), join),
        "floats": ({"k": np.ones(rows)}, join),
        "dictionary": (pa.table({"tags": pa.DictionaryArray.from_arrays([0] * rows, [TAGS])}), {}),
    }[form]
    one_row = build({"tags": [TAGS]}, multi_hot="tags").X
    tracemalloc.start()
    data = build(source, output=tmp_path / "a.npz", multi_hot="tags", threads=1, **words)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert data.entries == rows * 3000 and peak < 2 * data.entries
    assert_same_matrix(next(data.batches(1))[0], one_row)


@pytest.mark.slow
def test_a_holdout_works_out_where_codes_lie_once_for_each_batch(monkeypatch):
    """Doing it for each column made the time follow the square of their number."""
    sizes, cumsum = [], np.cumsum
    monkeypatch.setattr(
        np, "cumsum", lambda values, *more, **words: sizes.append(len(values)) or cumsum(values, *more, **words)
    )
    build({f"c{number}": [1, 2, 3, 4] for number in range(1000)}, holdout=0.5)
    assert sum(sizes) < 50 * 1000


@pytest.mark.parametrize("setting", ["NUMBA_DISABLE_JIT=1", "NUMBA_OPT=0", "NUMBA_DEBUGINFO=1"])
@pytest.mark.slow
def test_kernels_compile_whatever_numba_is_set_to(tmp_path, setting):
    code = "from fastsparse.core.cells import Texts; print(Texts.of(['a', 'b']).tolist())"
    environment = os.environ | dict([setting.split("=")]) | {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert subprocess.check_output([sys.executable, "-c", code], env=environment, text=True) == "['a', 'b']\n"


def test_a_build_frees_its_scan_without_waiting_for_the_garbage_collector():
    gc.collect()
    gc.disable()
    try:
        before = sum(type(each) is recorder.Recorder for each in gc.get_objects())
        build({"y": [0, 1], "a": ["x", "z"]}, label="y")
        assert sum(type(each) is recorder.Recorder for each in gc.get_objects()) == before
    finally:
        gc.enable()
