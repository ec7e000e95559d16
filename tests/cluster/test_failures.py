"""Bad input, bad set-ups and interruptions on a cluster."""

# ruff: noqa: F811 (the imported fixtures)
import os
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import dask
import pytest

import fastsparse
from fastsparse.cluster import rounds, work
from fastsparse.cluster.executor import DaskExecutor
from fastsparse.cluster.ranges import InputFile, ranges_of
from fastsparse.read.source import Source
from fastsparse.store.shards import ShardFolder

from ..clusters import BLOCK, check, client, s3_port, submitted, wait_until  # noqa: F401
from ..sharding import (
    PLAIN,
    RICH,
    assert_same_dataset,
    assert_sound_folder,
    parts_of,
    sales_csv,
    stamps,
)

# Errors


@pytest.mark.slow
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
        patch.setattr(work.PackedWork.__init__, "__defaults__", ("0.0",))
        fastsparse.build(source, PLAIN, out, client=client)
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(fastsparse.SpecError, match="`cluster` extra"):
        fastsparse.build(source, PLAIN, out, client=client)


@pytest.mark.parametrize("ending, message", [("\n", "it changed while"), ("\n\n", "one of another size")])
def test_an_input_that_changes_between_the_passes(client, source, out, monkeypatch, ending, message):
    learn = DaskExecutor.fit

    def learn_then_change(self):
        learn(self)
        source.write_text(sales_csv().replace("shop1,", "shop2,").rstrip() + ending, newline="")

    monkeypatch.setattr(DaskExecutor, "fit", learn_then_change)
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
@pytest.mark.slow
@pytest.mark.posix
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


@pytest.mark.slow
def test_a_changed_input_or_spec_starts_afresh(client, source, out, check, monkeypatch):
    def stop(*args):
        raise KeyboardInterrupt

    for spec, text in [(PLAIN, sales_csv().replace("shop1,", "shop2,")), (PLAIN | {"min_frequency": 5}, None)]:
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr("fastsparse.engine.driver.finish_folders", stop)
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

    def share_then_cancel(self, work):
        (future := share(self, work)).cancel()
        return future

    monkeypatch.setattr(rounds.Rounds, "share", share_then_cancel)
    with pytest.raises(fastsparse.FastsparseError, match="the cluster failed; run the build again"):
        fastsparse.build(source, PLAIN, out, client=client)


def test_many_ranges_cost_each_task_nothing():
    ranges = ranges_of([InputFile(0, Source("/day"), 1 << 40)], None)
    assert len(ranges) == 4096 and ranges[-1].stop == 1 << 40
    folder = ShardFolder("/out", "0" * 16, ())
    folder.finished = {
        name for span in ranges for name in (folder.note(span.number), folder.part_namer(span.number)(0))
    }
    assert folder.share_of(7).finished == {folder.note(7), folder.part_namer(7)(0)}


# Last, since a new worker takes a while to start.
@pytest.mark.parametrize("stage", ["tally", "encode"])
@pytest.mark.slow
@pytest.mark.posix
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
