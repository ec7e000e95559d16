"""Builds on a real cluster of worker processes, and on an S3 server. Everything listens on loopback only."""

import gzip
import logging
import os
import signal
import socket
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import dask
import pyarrow.csv
import pyarrow.parquet
import pytest
from distributed import Client, LocalCluster

import fastsparse
from fastsparse.cluster import rounds, runner, work
from fastsparse.cluster.ranges import File, ranges_of
from fastsparse.core import csr
from fastsparse.store.shards import ShardFolder

from .sharding import (
    HEADER,
    PLAIN,
    RICH,
    assert_as_in_one_piece,
    assert_same_dataset,
    assert_sound_folder,
    manifest_of,
    parts_of,
    sales,
    sales_csv,
    stamps,
)
from .support import as_csv

BLOCK = 400  # a range is 16 blocks, which cuts the usual input into 6


def unused_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture(scope="module")
def s3_port(tmp_path_factory):
    """Points this process, and those that it starts, at an S3 server on loopback and nowhere else."""
    port, nothing = unused_port(), str(tmp_path_factory.mktemp("aws") / "none")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith(("AWS_", "FSSPEC_"))]:
            patch.delenv(name)
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
            patch.setenv(name, "dummy")
        for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE"):
            patch.setenv(name, nothing)
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{port}")
        patch.setenv("AWS_DEFAULT_REGION", "us-east-1")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("no_proxy", "127.0.0.1")
        yield port


@pytest.fixture(scope="module")
def s3(s3_port):
    import s3fs
    from moto.server import ThreadedMotoServer

    server = ThreadedMotoServer("127.0.0.1", s3_port, verbose=False)
    server.start()
    system = s3fs.S3FileSystem(use_listings_cache=False, skip_instance_cache=True)
    system.mkdir("bucket")
    yield system
    server.stop()


@pytest.fixture(scope="module")
def client(s3_port):
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=2,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture
def source(write):
    return write(sales_csv())


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def check(client, out):
    """Builds on the cluster, and compares all of the result with one machine's."""

    def check(source, spec=None, holdout=None, block_size=BLOCK, **words):
        return assert_as_in_one_piece(out, source, spec, holdout, client=client, block_size=block_size, **words)

    return check


@pytest.fixture
def submitted(monkeypatch):
    """Counts the tasks that are submitted, by function."""
    counts, submit = Counter(), rounds.Rounds.submit

    def counting(self, function, *args, **words):
        counts[getattr(function, "__name__", "")] += 1
        return submit(self, function, *args, **words)

    monkeypatch.setattr(rounds.Rounds, "submit", counting)
    return counts


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


# The same result


@pytest.mark.parametrize("words", [{}, {"compress": True, "shard_rows": 70}])
def test_every_kind_of_feature(check, source, out, words):
    check(source, RICH, **words)
    assert len(parts_of(out)) >= 5


def test_one_range_and_no_feature_flags(check, source, out):
    check(source, {"label": "stars", "ignore": "title"}, block_size=None)
    assert len(parts_of(out)) == 1


def test_quantiles_that_take_several_rounds(check, write, submitted):
    source = write("x\n" + "".join(f"{(row * 7919 % 20_011) / 7}\n" for row in range(20_000)))
    check(source, {"bins": "x"}, block_size=8000)
    assert submitted["tally"] > submitted["encode"] > 1


def test_joins_and_text_labels(check, source, write):
    side = write("shop,town\n" + "".join(f"shop{n},town{n % 4}\n" for n in range(0, 20, 2)), "shops.csv")
    built = check(source, {"label": "mood", "one_hot": "town,user", "join": f"{side}:shop"})
    assert built.about["unmatched"][0] > 100 and list(built.classes) == ["calm", "glad", "sad"]


@pytest.mark.parametrize("how", [{"seed": 3}, {"holdout_by": "user"}, {"holdout_time": "when"}])
def test_holdout(check, source, how):
    check(source, RICH, {"holdout": 0.3} | how, block_size=2 * BLOCK)


def test_ranges_that_are_all_training_or_all_held_out(check, write):
    rows = [[*row[:6], number, *row[7:]] for number, row in enumerate(sales())]
    rows[-3][0], rows[-2][2] = 2.5, "guest"  # held-out rows alone need more general types
    check(write(as_csv(HEADER, rows)), RICH, {"holdout": 0.45, "holdout_time": "when"})


def test_several_files_of_several_formats(check, write, tmp_path):
    rows = sales(900)
    files = [
        write("", "0.csv"),
        write(as_csv(HEADER, []), "1.csv"),
        write(as_csv(HEADER[::-1], [row[::-1] for row in rows[:300]], "\r\n"), "2.csv"),
        write("", "3.csv"),
        write(gzip.compress(as_csv(HEADER, rows[300:]).encode()), "4.csv.gz"),
        tmp_path / "5.parquet",
    ]
    pyarrow.parquet.write_table(pyarrow.csv.read_csv(write(sales_csv(seed=1))), files[-1], row_group_size=130)
    check([*files, files[2]], RICH)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("label", [{"label": "y"}, {}])
def test_blank_and_bare_lines(check, write, line_end, label):
    lines = ["y,k"]
    for row in range(60):
        lines += [f"{row % 2},k{row % 7}", *[","] * (40 if row == 20 else row % 3 == 0), *[""] * (row % 5 == 0)]
    check(write(line_end.join(lines + [","] * 70)), {"one_hot": "k"} | label, block_size=5)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("block_size", [5, 6])
def test_quoted_line_breaks_at_the_edges(check, write, submitted, line_end, block_size):
    """Notes that read as rows mislead any guess at a row's start. One is longer than several ranges."""
    notes = ["up, and\ndown", "0,a,b\n1,c,d\n0,e,f", 'say ""hi""\n\n', "1,x,y\n" * 50 + "0,x,y", "\n", "plain"]
    rows = [f'{row % 2},k{row % 5},"{notes[row % 6 if row % 12 != 9 else 1]}"' for row in range(22)]
    built = check(write("\n".join(["y,k,note", *rows, ""]).replace("\n", line_end)), {"label": "y"}, None, block_size)
    assert len(built) == 22 and submitted["tally"] > submitted["encode"]


def test_ordinary_quoted_line_breaks_need_no_second_try(check, write, submitted):
    check(write("k,note\n" + 'a,"one\ntwo\nthree\nfour"\n' * 200), {"header": True}, block_size=37)
    assert submitted["tally"] == submitted["encode"] > 5


def test_parts_are_halved_until_int32_fits(client, source, out):
    def set_limit(limit):
        from fastsparse.core import csr

        csr.INT32_LIMIT = limit

    client.run(set_limit, 500)
    try:
        fastsparse.build(source, RICH, out, client=client, block_size=2 * BLOCK)
    finally:
        client.run(set_limit, csr.INT32_LIMIT)
    assert max(part["entries"] for part in manifest_of(out)["parts"]) <= 500
    assert_sound_folder(out, fastsparse.build(source, RICH))


# No counting pass


@pytest.mark.parametrize("labelled", [True, False])
def test_like_does_not_count(check, source, write, submitted, labelled):
    rows = [row[not labelled :] for row in [HEADER, *sales(700, seed=1)]]
    built = check(write(as_csv(rows[0], rows[1:]), "later.csv"), like=fastsparse.build(source, RICH))
    assert any(built.about["unknown"]) and (built.y is not None) == labelled
    assert submitted["tally"] == 0 and submitted["encode"] == len(built.parts)


@pytest.mark.parametrize("beside", [{}, {"label": "stars", "keep": "when,title"}])
def test_hashed_features_do_not_count(check, source, submitted, beside):
    built = check(source, {"hash": "user,shop", "hash_cross": "user,mood"} | beside)
    assert submitted["tally"] == 0 and submitted["encode"] == len(built.parts)


@pytest.mark.parametrize("like", [False, True])
def test_a_late_value_changes_the_type_of_every_part(check, source, write, like):
    rows, spec = sales(), {"hash": "shop", "label": "stars", "keep": "user,price,when"}
    rows[500][0], rows[300][2], rows[10][5], rows[599][5], rows[400][6] = 0.5, "007", "1.50", "free", ""
    words = {"like": fastsparse.build(source, spec)} if like else {"spec": spec}
    built = check(write(as_csv(HEADER, rows), "late.csv"), **words)
    assert (built.y[500], built.kept["user"][300], built.kept["price"][10]) == (0.5, "007", "1.50")


# Errors


@pytest.mark.parametrize(
    "bad, spec",
    [
        ("1,k", {"one_hot": "k"}),
        ("1,k,x", {"numeric": "note"}),
        ("word,k,1", {"hash": "k"}),
        (",k,1", {"one_hot": "k"}),
        ('1,"k,k"k,1', {"hash": "k"}),
        ("1,caf\udce9,1", {"one_hot": "k"}),
        ("1,new,1", None),
    ],
)
def test_errors_are_those_of_one_machine(client, write, out, monkeypatch, bad, spec):
    good = "y,k,note\n" + '1,"a\nb",2\n\n0,c,3\n' * 40
    write(good, "good.csv")
    write(f"{good}{bad}\n{good[9:]}{bad}\n".encode(errors="surrogateescape"), "bad.csv")
    monkeypatch.chdir(out.parent)
    words = {"label": "y"} | spec if spec else {"like": fastsparse.build("good.csv", label="y"), "unknown": "error"}
    errors = []
    for running in [{}, {"output": "out", "client": client, "block_size": 17}]:
        with pytest.raises(fastsparse.InputError) as caught:
            fastsparse.build(["good.csv", "bad.csv"], **words, **running)
        errors.append(str(caught.value))
    assert errors[0] == errors[1] and errors[1].startswith("bad.csv, line 162: ")
    assert not (out / "manifest.json").exists()


@pytest.mark.parametrize("spec", [{"one_hot": "k"}, {"hash": "k"}])
@pytest.mark.parametrize(
    "text, words, message",
    [
        ("y,k\n", {}, "there are no rows"),
        ("y,k\n", {"holdout_time": "y"}, "there are no rows"),
        ("y,k\n1,a\n1,b\n", {"holdout_time": "y"}, "0 training rows and 2 held-out"),
        ("y,k\n,a\n1,b\n", {}, "line 2: column 'y': the label is missing"),
    ],
)
def test_too_little_data(client, write, out, spec, text, words, message):
    words = words and words | {"holdout": 0.5, "holdout_output": out.with_name("held")}
    with pytest.raises(fastsparse.InputError, match=message):
        fastsparse.build(write(text), spec | {"label": "y"}, out, client=client, **words)


def test_what_cannot_go_to_a_cluster(client, source, out, monkeypatch):
    with pytest.raises(fastsparse.SpecError, match="needs files that every worker can read"):
        fastsparse.build([{"k": "a"}], output=out, client=client)
    with pytest.raises(fastsparse.SpecError, match="must be a Dask Client"):
        fastsparse.build(source, PLAIN, out, client=8786)
    with monkeypatch.context() as patch, pytest.raises(fastsparse.FastsparseError, match="this is 0.0; they must"):
        patch.setattr(work.Parcel.__init__, "__defaults__", ("0.0",))
        fastsparse.build(source, PLAIN, out, client=client)
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(fastsparse.SpecError, match="`cluster` extra"):
        fastsparse.build(source, PLAIN, out, client=client)


@pytest.mark.parametrize("ending, message", [("\n", "it changed while"), ("\n\n", "one of another size")])
def test_an_input_that_changes_between_the_passes(client, source, out, monkeypatch, ending, message):
    learn = runner.Runner.learn

    def learn_then_change(self):
        learn(self)
        source.write_text(sales_csv().replace("shop1,", "shop2,").rstrip() + ending)

    monkeypatch.setattr(runner.Runner, "learn", learn_then_change)
    with pytest.raises(fastsparse.InputError, match=message):
        fastsparse.build(source, PLAIN, out, client=client, block_size=BLOCK)
    assert not (out / "manifest.json").exists()


def test_workers_that_write_to_another_folder(client, source, out, tmp_path, monkeypatch):
    monkeypatch.setattr(ShardFolder, "share_of", lambda self, span: ShardFolder(str(tmp_path), self.run, ()))
    with pytest.raises(fastsparse.OutputError, match="workers do not share this folder"):
        fastsparse.build(source, PLAIN, out, client=client)
    assert not (out / "manifest.json").exists()


# The command


def test_the_command(client, source, out, cli, monkeypatch):
    monkeypatch.chdir(out.parent)
    flags = ["--label", "stars", "--one-hot", "user,shop", "--scheduler", client.scheduler.address]
    status, _, summary = cli("build", source.name, "-o", "out", *flags, "--block-size", BLOCK, "--spill-dir", ".")
    assert status == 0 and summary.startswith("out: 600 x ")
    assert_sound_folder(out, fastsparse.build(source, PLAIN))


@pytest.mark.parametrize("address", ["tcp://127.0.0.1:{}", "carrier-pigeon://127.0.0.1:{}"])
def test_an_unreachable_scheduler(source, out, cli, address):
    with socket.socket() as closed, dask.config.set({"distributed.comm.timeouts.connect": "200ms"}):
        closed.bind(("127.0.0.1", 0))  # and never listens
        status, _, error = cli("build", source, "-o", out, "--scheduler", address.format(closed.getsockname()[1]))
    assert status == 1 and error.startswith("fastsparse: cannot reach the scheduler") and error.count("\n") == 1


# Interruptions


@pytest.mark.parametrize("spec", [PLAIN, {"label": "stars", "hash": "user,shop", "keep": "price"}])
def test_a_rerun_after_the_client_is_killed(client, source, out, write, check, submitted, spec):
    earlier = write(sales_csv(50), "earlier.csv")
    fastsparse.build(earlier, RICH, out, shards=True)
    flags = [f"--{word.replace('_', '-')}={value}" for word, value in spec.items()]
    command = ["build", source, "-o", out, "--scheduler", client.scheduler.address, "--block-size=40", *flags]
    with subprocess.Popen([sys.executable, "-m", "fastsparse", *command]) as process:
        wait_until(lambda: len(list(out.glob(".done-*"))) >= 3 or process.poll() is not None)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    wait_until(lambda: not any(client.run(lambda dask_worker: dask_worker.state.executing_count).values()))
    assert_same_dataset(fastsparse.load(out), fastsparse.build(earlier, RICH))
    done = {name: stamp for name, stamp in stamps(out).items() if name.count("-") == 3}
    check(source, spec, block_size=40)
    kept = done.items() & stamps(out).items()
    assert len(kept) >= 3 and len(kept) == len(done) < len(parts_of(out)) and submitted["tally"] == 0


def test_a_changed_input_or_spec_starts_afresh(client, source, out, check, monkeypatch):
    def stop(*args):
        raise KeyboardInterrupt

    for spec, text in [(PLAIN, sales_csv().replace("shop1,", "shop2,")), (PLAIN | {"min_frequency": 5}, None)]:
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(runner, "finish_folders", stop)
            fastsparse.build(source, RICH if text is None else PLAIN, out, client=client, block_size=BLOCK)
        stale = stamps(out)
        if text:
            with pytest.raises(fastsparse.InputError, match="not a finished build"):
                fastsparse.load(out)
            source.write_text(text)
        check(source, spec)
        assert stale and not stale.keys() & stamps(out).keys()


def test_a_cancelled_build_says_how_to_go_on(client, source, out, monkeypatch):
    share = rounds.Rounds.share

    def share_then_cancel(self, parcel):
        (future := share(self, parcel)).cancel()
        return future

    monkeypatch.setattr(rounds.Rounds, "share", share_then_cancel)
    with pytest.raises(fastsparse.FastsparseError, match="the cluster failed; run the build again"):
        fastsparse.build(source, PLAIN, out, client=client)


def test_many_ranges_cost_each_task_nothing():
    ranges = ranges_of([File(0, "day", "/day", 1 << 40)], None)
    assert len(ranges) == 4096 and ranges[-1].stop == 1 << 40
    folder = ShardFolder("/out", "0" * 16, ())
    folder.finished = {
        name for span in ranges for name in (folder.note(span.number), folder.part_namer(span.number)(0))
    }
    assert folder.share_of(7).finished == {folder.note(7), folder.part_namer(7)(0)}


# Object stores


@pytest.mark.parametrize("where", ["here", "cluster"])
def test_s3(client, s3, source, where):
    root = f"s3://bucket/{where}"
    running = {"client": client, "block_size": 3 * BLOCK} if where == "cluster" else {"shard_rows": 400}
    s3.pipe({f"{root}/in/a.csv": source.read_bytes(), f"{root}/out/notes.txt": b"mine"})
    expected = fastsparse.build(source, RICH)
    fastsparse.build(f"{root}/in", RICH, f"{root}/out", **running)
    assert_same_dataset(fastsparse.load(f"{root}/out"), expected)
    before = set(s3.ls(f"{root}/out"))
    fastsparse.build(f"{root}/in", RICH, f"{root}/out", **running)
    assert set(s3.ls(f"{root}/out")) == before

    source.write_text(sales_csv().replace("shop1,", "shopX,"))
    s3.pipe(f"{root}/in/a.csv", source.read_bytes())
    fastsparse.build(f"{root}/in/*.csv", None, f"{root}/later/", like=f"{root}/out", **running)
    assert_same_dataset(fastsparse.load(f"{root}/later"), fastsparse.build(source, like=expected))
    fastsparse.build(f"{root}/in", RICH, f"{root}/out", **running)
    assert_same_dataset(fastsparse.load(f"{root}/out"), fastsparse.build(source, RICH))
    after = set(s3.ls(f"{root}/out"))
    assert len(after) == len(before) and {os.path.basename(each) for each in after & before} == {
        "manifest.json",
        "notes.txt",
    }


def test_parquet_and_one_file_on_s3(client, s3, source, tmp_path):
    pyarrow.parquet.write_table(pyarrow.csv.read_csv(source), tmp_path / "a.parquet", row_group_size=130)
    s3.put_file(str(tmp_path / "a.parquet"), "bucket/a.parquet")
    expected = fastsparse.build(source, PLAIN)
    for output, running in [("parts", {"client": client, "block_size": BLOCK}), ("one.npz", {})]:
        fastsparse.build("s3://bucket/a.parquet", PLAIN, f"s3://bucket/{output}", **running)
        built = fastsparse.load(f"s3://bucket/{output}")
        assert (expected.X != built.X).nnz == 0 and built.y.tolist() == expected.y.tolist()


def test_s3_errors(client, s3, source, out, cli):
    s3.pipe("bucket/bad.csv", sales_csv().encode() + b"1,2\n")
    cluster = ["--scheduler", client.scheduler.address, "--block-size", 3 * BLOCK]
    for arguments, status, message in [
        (["s3://bucket/bad.csv", "-o", out], 1, "s3://bucket/bad.csv, line 602: 2 fields"),
        (["s3://bucket/absent.csv", "-o", out], 1, "there is no such file"),
        ([source, "-o", "s3://no-such-bucket/out"], 1, "cannot write s3://no-such-bucket/out"),
        ([source, "-o", "nosuch://bucket/out"], 2, "URIs need fsspec and its driver"),
    ]:
        result = cli("build", *arguments, "--one-hot", "user", *cluster)
        assert result[0] == status and message in result[2]


# Last, since a new worker takes a while to start.
@pytest.mark.parametrize("stage", ["tally", "encode"])
def test_killing_a_worker(client, source, out, check, stage):
    client.wait_for_workers(2)
    victim, pid = min(client.run(os.getpid).items())

    def is_at_work(dask_scheduler):
        worker = dask_scheduler.workers[victim]
        return all(any(task.key.startswith(stage) for task in own) for own in (worker.processing, worker.has_what))

    def kill():
        wait_until(lambda: client.run_on_scheduler(is_at_work))
        os.kill(pid, signal.SIGKILL)
        return not (out / "manifest.json").exists()

    with ThreadPoolExecutor(1) as killer:
        was_mid_run = killer.submit(kill)
        check(source, PLAIN | {"multi_hot": "tags", "min_frequency": 3}, block_size=40)
    assert was_mid_run.result() and victim not in client.nthreads()
