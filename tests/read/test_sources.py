"""Files, folders, patterns, pipes and archives."""

import bz2
import gzip
import io
import lzma
import os
import subprocess
import sys
import threading
import zipfile

import pyarrow as pa
import pytest

import fastsparse
from fastsparse.errors import InputError
from fastsparse.read.bytes import ByteSource

from ..support import cells_of

ROWS = [[f"u{n % 97}", str(n * n % 1009)] for n in range(12_000)]
TEXT = ("user,item\n" + "".join(f"{user},{item}\n" for user, item in ROWS)).encode()


def zipped(data, names=("export/data.csv",)):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name in ("export/", "__MACOSX/._data.csv", *names):
            archive.writestr(name, data if name in names else b"")
    return packed.getvalue()


STREAMS = {
    "gzip": gzip.compress,
    "bz2": bz2.compress,
    "xz": lzma.compress,
    "zstd": lambda data: pa.compress(data, "zstd", asbytes=True),
    "lz4": lambda data: pa.compress(data, "lz4", asbytes=True),
}
ARCHIVES = STREAMS | {"zip": zipped}


@pytest.mark.parametrize("kind", ARCHIVES)
def test_archives_are_known_by_content(read, kind):
    data = read(ARCHIVES[kind](TEXT), "download", block_size=10_000)
    assert cells_of(data) == ROWS and f"input: {kind}, separator ','" in data.summary


@pytest.mark.parametrize("kind", ARCHIVES)
def test_truncated_and_damaged_archives(read, kind):
    packed = ARCHIVES[kind](TEXT)
    damaged = [packed[:size] for size in (12, len(packed) // 2, len(packed) - 5, len(packed) - 1)]
    if kind not in ("zstd", "lz4"):  # whose checksums are optional
        damaged.append(packed[:200] + bytes([packed[200] ^ 1]) + packed[201:])
    for content in damaged:
        with pytest.raises(InputError, match=f"the {kind} data is damaged or cut short"):
            read(content)


@pytest.mark.parametrize("kind", STREAMS)
def test_archives_of_several_streams(read, kind):
    first, second = STREAMS[kind](TEXT[:-14]), STREAMS[kind](TEXT[-14:])
    assert cells_of(read(first + second)) == ROWS
    with pytest.raises(InputError, match="damaged or cut short"):
        read(STREAMS[kind](TEXT) + b"?" + second[1:])


def test_files_are_matched_by_name(write, tmp_path):
    paths = [
        write("", "parts/0.csv"),
        write("a,b\n1,x", "parts/1.csv"),
        write(gzip.compress(b"B;extra;A\r\ny;?;2\r\n"), "parts/2.csv.gz"),
        write("a,b\n", "parts/3.csv"),
        write("Title\na\tb\n3\tz\n", "parts/more [x]/4.csv"),
    ]
    for litter in ("_SUCCESS", ".1.csv.crc", "_temporary/5.csv", "earlier.npz"):
        write("no,data\n", f"parts/{litter}")
    folder, patterns = tmp_path / "parts", [f"{tmp_path}/parts/?.csv*", tmp_path / "parts/more [x]"]
    for source in (paths, folder, patterns, f"{folder}/**/[0-4].csv*", (path for path in paths)):
        assert cells_of(fastsparse.build(source)) == [["1", "x"], ["2", "y"], ["3", "z"]]


@pytest.mark.posix
def test_a_folder_follows_links_once(write, tmp_path):
    write("a\nx\n", "parts/1.csv"), write("a\ny\n", "elsewhere/2.csv")
    (tmp_path / "parts/linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "parts/loop").symlink_to(tmp_path / "parts")
    assert cells_of(fastsparse.build(tmp_path / "parts")) == [["x"], ["y"]]


@pytest.mark.parametrize(
    ("second", "message"),
    [("a,c\n2,y\n", "2.csv: there is no column 'b'"), ("a,b\n2,y\n3\n", "2.csv, line 3: 1 field")],
)
def test_an_error_names_its_file(write, second, message):
    with pytest.raises(InputError, match=message):
        fastsparse.build([write("a,b\n1,x\n", "1.csv"), write(second, "2.csv")])


def test_sources_that_are_not_there(write, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "stdin", None)
    causes = {
        "no input was given": [],
        "no such file": tmp_path / "a.csv",
        "no file matches": tmp_path / "*.csv",
        "holds no data files": tmp_path,
        "binary mode": io.StringIO("a\nx\n"),
        "standard input is closed": "-",
    }
    for message, source in causes.items():
        with pytest.raises(InputError, match=message):
            fastsparse.build(source)


def through_a_pipe(data):
    def feed():
        with open(writing, "wb") as pipe:
            pipe.write(data)

    reading, writing = os.pipe()
    threading.Thread(target=feed, daemon=True).start()
    with open(reading, "rb") as pipe:
        return fastsparse.build(pipe if sys.platform == "win32" else f"/dev/fd/{reading}")


@pytest.mark.parametrize("pack", [bytes, *STREAMS.values()], ids=["plain", *STREAMS])
def test_pipes(pack):
    assert cells_of(through_a_pipe(pack(TEXT))) == ROWS


def test_a_zip_through_a_pipe():
    assert cells_of(through_a_pipe(zipped(TEXT))) == ROWS


def test_standard_input(write, tmp_path):
    command = [sys.executable, "-m", "fastsparse", "build", "-", write("item,user\n1,u\n"), "-o", tmp_path / "o.npz"]
    subprocess.run(command, input=TEXT, check=True)
    assert cells_of(fastsparse.load(tmp_path / "o.npz")) == [*ROWS, ["u", "1"]]


def test_an_open_file_is_read_from_where_it_stands_and_left_open():
    (file := io.BytesIO(b"junk\n" + TEXT)).readline()
    assert cells_of(fastsparse.build(file)) == ROWS and not file.closed


def test_a_short_file_is_read_while_something_holds_the_buffers(write, monkeypatch):
    """Dask's profiler keeps the frames that it samples, and with them their views of our buffers."""
    fill, held = ByteSource.fill, []
    monkeypatch.setattr(ByteSource, "fill", lambda self, buffer: held.append(buffer) or fill(self, buffer))
    assert cells_of(fastsparse.build(write("user,item\na,b\n"))) == [["a", "b"]]
    assert held
