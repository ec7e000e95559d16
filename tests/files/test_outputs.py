"""No command loses a file, or lets a secret into what it writes or says."""

import os
import pickle

import fsspec
import numpy as np
import pytest
import scipy.sparse
from fsspec.implementations.memory import MemoryFileSystem

import fastsparse
from fastsparse import InputError, OutputError, SpecError, build, load
from fastsparse.dataset import dataset
from fastsparse.engine import scanning
from fastsparse.movielens import save_dataset

from ..sharding import PLAIN, RICH, parts_of
from ..storage_support import numbered
from ..support import assert_same_matrix

TEXT = "y,c\n1,a\n0,b\n"


@pytest.fixture
def memory():
    system = fsspec.filesystem("memory")
    yield system
    system.store.clear()
    system.pseudo_dirs[:] = [""]


@pytest.mark.parametrize("spelling", ["file://{}", "file://localhost{}", "file:{}", "local://{}", "FILE://{}"])
def test_a_file_uri_is_a_local_path(cli, write, tmp_path, spelling):
    path = write(TEXT, "a b.csv")
    spelling = spelling.replace("localhost", "localhost/" if path.drive else "localhost")
    for source, output in [(path, spelling.format(path)), (spelling.format(path), path), (path, path.as_uri())]:
        status, _, error = cli("build", source, "-o", output)
        assert status == 2 and "is also an input" in error and path.read_text() == TEXT
    for name, flags in (("a.npz", ()), ("parts", ("--shards",))):
        assert cli("build", path.as_uri(), "-o", spelling.format(tmp_path / name), *flags)[0] == 0
        assert load(tmp_path / name).shape == load(spelling.format(tmp_path / name)).shape == (2, 4)


def test_a_remote_file_of_another_kind_stays(cli, write, memory):
    memory.pipe("precious.csv", TEXT.encode())
    memory.pipe("rows.npz", TEXT.encode())
    for source, output in [(write(TEXT), "memory://precious.csv"), ("memory://rows.npz", "memory:///rows.npz")]:
        assert cli("build", source, "-o", output)[0] == 2 and memory.cat(output) == TEXT.encode()
    for _ in range(2):
        assert build(write(TEXT), output="memory://out").shape == (2, 4)


def test_an_upload_that_fails_leaves_the_earlier_file(write, memory, monkeypatch):
    build(write(TEXT), output="memory://a.npz")
    before = memory.cat("a.npz")

    def put_half(self, local, remote):
        self.pipe(remote, b"half")
        raise OSError("the connection broke")

    monkeypatch.setattr(MemoryFileSystem, "put_file", put_half)
    with pytest.raises(OutputError, match="the connection broke"):
        build(write(TEXT), output="memory://a.npz")
    assert memory.cat("a.npz") == before and memory.find("/") == ["/a.npz"]


@pytest.mark.parametrize("content", [TEXT, "1\n2\n", "1::2::5\n", "PAR1"])
def test_no_writer_replaces_a_file_of_another_kind(cli, write, tmp_path, content):
    data, other = build(write(TEXT), output=tmp_path / "a.npz", label="y"), write(content, "source.csv")
    status, _, error = cli("export", tmp_path / "a.npz", "--to", "libsvm", "-o", other)
    assert status == 2 and "exists and is not libsvm or libffm text; remove it" in error
    for save in (
        lambda: data.encoding.save(other),
        lambda: save_dataset(other, tmp_path / "y.txt", data.X, data.y_one_hot),
        lambda: save_dataset(tmp_path / "x.npz", other, data.X, data.y_one_hot),
    ):
        with pytest.raises(SpecError, match="exists and is not"):
            save()
    assert other.read_text() == content and sorted(os.listdir(tmp_path)) == ["a.npz", "data.csv", "source.csv"]


def test_every_writer_replaces_its_own_kind(cli, tmp_path):
    data = numbered(5000, tmp_path / "a.npz")
    for to in ("libsvm", "libffm", "lightgbm", "libsvm"):
        assert cli("export", tmp_path / "a.npz", "--to", to, "--positive-from", 9, "-o", tmp_path / "train.txt")[0] == 0
        data.encoding.save(tmp_path / "encoding")
        save_dataset(tmp_path / "x", tmp_path / "y", data.X[:2], np.eye(2))


def test_nothing_that_a_command_draws_on_is_replaced(write, tmp_path):
    data, folder = build(write(TEXT), output=tmp_path / "a.npz"), build(write(TEXT), output=tmp_path / "f", shards=True)
    with pytest.raises(SpecError, match="a.npz exists and is not a saved encoding"):
        data.encoding.save(tmp_path / "a.npz")
    for like, output in [(data, tmp_path / "a.npz"), (tmp_path / "f", folder.files[-1])]:
        with pytest.raises(SpecError, match="is also an input"):
            build(write(TEXT), like=like, output=output)
    with write(TEXT, "rows.npz").open("rb") as file, pytest.raises(SpecError, match="is also an input"):
        build(file, output=tmp_path / "rows.npz")


@pytest.mark.parametrize("read_at_once", [0, 1 << 22])
def test_a_built_matrix_can_be_saved_over_its_own_file(tmp_path, monkeypatch, read_at_once):
    monkeypatch.setattr(dataset, "READ_AT_ONCE", read_at_once)
    data, expected = numbered(5000, tmp_path / "a.npz"), numbered(5000)
    scipy.sparse.save_npz(tmp_path / "a.npz", data.X)
    assert_same_matrix(scipy.sparse.load_npz(tmp_path / "a.npz"), expected.X)
    assert data.y.tolist() == expected.y.tolist() and data.feature_names == expected.feature_names


def test_a_build_maps_its_file_on_request(tmp_path):
    assert not numbered(50, tmp_path / "a.npz", mmap=True).X.data.flags.writeable
    with pytest.raises(SpecError, match="`mmap` does nothing without an output"):
        numbered(50, mmap=True)


@pytest.fixture
def disk_events(monkeypatch):
    """Syncs, renames and removals in their order, each with the file's inode."""
    events = []

    def noting(name, inode_of):
        call = getattr(os, name)
        monkeypatch.setattr(os, name, lambda *given: events.append((name, inode_of(given[0]))) or call(*given))

    noting("fsync", lambda descriptor: os.fstat(descriptor).st_ino)
    for name in ("replace", "unlink"):
        noting(name, lambda path: os.stat(path).st_ino)
    return events


def test_both_files_are_on_the_disk_before_either_replaces_another(source, tmp_path, disk_events):
    paths = tmp_path / "a.npz", tmp_path / "b.npz"
    build(source, PLAIN, paths[0], holdout=0.5, holdout_output=paths[1])
    assert [name for name, _ in disk_events] == ["replace"] * 2
    disk_events.clear()
    build(source, PLAIN, paths[0], holdout=0.5, holdout_output=paths[1])
    assert disk_events == [(name, path.stat().st_ino) for name in ("fsync", "replace") for path in paths]


@pytest.mark.posix
def test_new_parts_are_on_the_disk_before_old_ones_go(source, out, disk_events):
    build(source, PLAIN, out, shard_rows=300)
    assert "fsync" not in dict(disk_events)
    disk_events.clear()
    build(source, RICH, out, shard_rows=300)
    switch = disk_events.index(("replace", (out / "manifest.json").stat().st_ino))
    assert {path.stat().st_ino for path in out.iterdir()} <= {
        inode for name, inode in disk_events[:switch] if name == "fsync"
    }
    assert disk_events[switch + 1] == ("fsync", out.stat().st_ino)


DAMAGE = {
    "empty": lambda content: b"",
    "cut short": lambda content: content[:-30],
    "zeros": lambda content: content[:500] + bytes(64) + content[564:],
}


@pytest.mark.parametrize("compress", [False, True])
@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
def test_resuming_writes_a_damaged_file_again(source, out, damage, compress):
    build(source, RICH, out, shard_rows=250, compress=compress)
    sound = {path: path.read_bytes() for path in out.iterdir()}
    for path in (parts_of(out)[1], *out.glob("encoding*")):
        path.write_bytes(damage(sound[path]))
    build(source, RICH, out, shard_rows=250, compress=compress)
    assert {path: path.read_bytes() for path in out.iterdir()} == sound


@pytest.mark.parametrize("remote", [False, True])
def test_a_second_build_into_a_folder_is_refused(source, out, monkeypatch, memory, remote):
    output, refusals = "memory://folder" if remote else out, []

    def second_build():
        with pytest.raises(OutputError, match="another build is writing to it") as refusal:
            build(source, RICH, output, shards=True)
        refusals.append(refusal)

    def meanwhile(self, stage, total_bytes):
        second_build()

    with monkeypatch.context() as patch:
        patch.setattr(scanning.Progress, "begin", meanwhile)
        first = build(source, PLAIN, output, shards=True)
    assert_same_matrix(first.X, build(source, PLAIN).X)
    assert len(refusals) == 3
    assert_same_matrix(build(source, RICH, output, shards=True).X, build(source, RICH).X)


class Vault(MemoryFileSystem):
    """Like sftp and ftp, it takes the host and the user out of a path, and it needs them."""

    protocol = "vault"
    store, pseudo_dirs = {}, [""]

    def __init__(self, login=None, **options):
        super().__init__(**options)
        if login != ("host", "me", "SECRET"):
            raise PermissionError(f"refused: {login}")

    @classmethod
    def _strip_protocol(cls, path):
        return fsspec.utils.infer_storage_options(path)["path"].rstrip("/")

    @staticmethod
    def _get_kwargs_from_urls(path):
        found = fsspec.utils.infer_storage_options(path)
        return {"login": (found.get("host"), found.get("username"), found.get("password"))}


@pytest.fixture
def vault():
    fsspec.register_implementation("vault", Vault, clobber=True)
    system = Vault(("host", "me", "SECRET"))
    system.pipe({"/side.csv": b"c,v\na,1\nb,2\n", "/logs/a.csv": TEXT.encode(), "/logs/b.csv": TEXT.encode()})
    yield "vault://me:SECRET@host"
    Vault.store.clear()


@pytest.mark.parametrize("path, rows", [("/logs/a.csv", 2), ("/logs", 4), ("/logs/", 4), ("/logs/*.csv", 4)])
def test_an_input_keeps_its_host_and_user(vault, path, rows):
    assert len(build(vault + path)) == rows


def test_a_password_is_in_no_output(cli, vault, write, tmp_path):
    flags = ["--join", f"{vault}/side.csv:c", "--one-hot", "v"]
    said = [cli("build", write(TEXT), "-o", output, *flags) for output in (tmp_path / "a.npz", f"{vault}/a.npz")]
    said += [cli(*command) for command in (["spec", tmp_path / "a.npz"], ["inspect", f"{vault}/a.npz"])]
    said += [
        cli("build", "x", "--print-spec", *flags),
        cli("export", tmp_path / "a.npz", "--to", "libsvm", "-o", f"{vault}/b"),
    ]
    assert (
        {status for status, _, _ in said} == {0} and "SECRET" not in str(said) and "me:***@host/side.csv" in str(said)
    )
    data = build(write(TEXT), join=f"{vault}/side.csv:c")
    stored = [(tmp_path / "a.npz").read_bytes(), pickle.dumps(data.encoding), pickle.dumps(data)]
    assert not any(b"SECRET" in each for each in stored)
    assert "SECRET" not in repr(fastsparse.Spec(join=f"{vault}/side.csv:c"))


@pytest.mark.parametrize(
    "flags",
    [
        ["--join", "vault://me:SECRET@host/absent.csv:c"],
        ["--join", "vault://me:SECRET@host/side.csv:absent"],
        ["--join", "vault://me:SECRET@host/side.csv"],
        ["--join", "vault://other:SECRET@host/side.csv:c"],
        ["--join", "unknown://me:a/b@SECRET@host/side.csv:c"],
        ["--join", "vault://me:SECRET@host/absent.csv?token=SECRET:c"],
        ["--like", "vault://me:SECRET@host/side.csv"],
        ["--spec", "vault://me:SECRET@host/side.csv"],
        ["--holdout", "0.5", "--holdout-output", "vault://me:SECRET@host/side.csv"],
    ],
)
def test_a_password_is_in_no_error(cli, vault, write, tmp_path, flags):
    status, _, error = cli("build", write(TEXT), "-o", tmp_path / "a.npz", *flags)
    assert status and "SECRET" not in error


@pytest.mark.parametrize("how", ["in memory", "read", "unread", "mapped", "shards"])
def test_a_dataset_pickles(source, tmp_path, monkeypatch, how):
    monkeypatch.setattr(dataset, "READ_AT_ONCE", 1 << 22 if how == "read" else 0)
    expected = data = build(source, RICH)
    if how != "in memory":
        build(source, RICH, tmp_path / "a", shards=how == "shards")
        data = load(tmp_path / "a", mmap=how == "mapped")
    copy = pickle.loads(pickle.dumps(data))
    assert_same_matrix(copy.X, expected.X)
    assert copy.y.tolist() == expected.y.tolist() and copy.kept["title"].tolist() == expected.kept["title"].tolist()
    assert copy.encoding.features == expected.encoding.features and copy.summary == data.summary


def test_a_pickled_dataset_never_turns_into_another(source, tmp_path):
    read, mapped = (pickle.dumps(build(source, PLAIN, tmp_path / "a.npz", mmap=mmap)) for mmap in (False, True))
    build(source, RICH, tmp_path / "a.npz")
    assert_same_matrix(pickle.loads(read).X, build(source, PLAIN).X)
    with pytest.raises(InputError, match="has changed since this Dataset was pickled"):
        pickle.loads(mapped)


def test_no_writer_replaces_an_npz_of_another_kind(write, tmp_path):
    arrays, built, saved = (tmp_path / f"{name}.npz" for name in ("arrays", "built", "saved"))
    np.savez(arrays, weights=np.arange(5))
    data = build(write(TEXT), output=built, label="y")
    data.encoding.save(saved)
    writers = {
        (arrays, built): data.encoding.save,
        (arrays, saved): lambda path: build(write(TEXT), output=path),
        (arrays, built, saved): lambda path: save_dataset(path, tmp_path / "y.txt", data.X, data.y_one_hot),
        (built,): lambda path: build(write(TEXT), output=path, like=fastsparse.Encoding.load(path)),
    }
    for paths, writer in writers.items():
        for path in paths:
            before = path.read_bytes()
            with pytest.raises(SpecError, match="choose another name"):
                writer(path)
            assert path.read_bytes() == before


@pytest.mark.parametrize("join", ["memory://me:SECRET@host/side.csv", "memory://me:a SECRET@host/side.csv:id"])
def test_a_password_stays_hidden_without_a_key_or_with_a_space(cli, write, join):
    said = "".join(cli("build", write(TEXT), "--print-spec", "--join", join)[1:])
    assert "me:***@host" in said and "SECRET" not in said
