"""A real cluster of worker processes and an S3 server, as fixtures. Everything listens on loopback only."""

import logging
import os
import socket
import time
from collections import Counter

import pytest
from distributed import Client, LocalCluster

from fastsparse.cluster import rounds

from .sharding import (
    assert_as_in_one_piece,
)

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
