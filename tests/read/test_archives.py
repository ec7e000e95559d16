"""Files within zip and tar archives, and compressions that cannot be read."""

import gzip
import io
import struct
import tarfile
import zipfile
import zlib

import fsspec
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from fastsparse import InputError, SpecError, build, load
from fastsparse.read import archives

from ..support import assert_same_matrix, cells_of, decoded


def zipped(files, method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", method) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def tarred(files, mode="w"):
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode=mode) as archive:
        for name, content in files.items():
            entry = tarfile.TarInfo(f"./{name}")
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))
    return packed.getvalue()


def as_parquet(**columns):
    pq.write_table(pa.table(columns), file := io.BytesIO())
    return file.getvalue()


PACKERS = {
    "zip": zipped,
    "stored.zip": lambda files: zipped(files, zipfile.ZIP_STORED),
    "bzip2.zip": lambda files: zipped(files, zipfile.ZIP_BZIP2),
    "tar": tarred,
    "tar.gz": lambda files: tarred(files, "w:gz"),
    "tar.zst": lambda files: pa.compress(tarred(files), "zstd", asbytes=True),
}
FILES = {
    "dump/README.txt": b"Read me",
    "dump/parts/day=2/b.csv.gz": gzip.compress(b"id\n2\n"),
    "dump/parts/day=1/a.parquet": as_parquet(id=[1]),
    "dump/parts/day=3/c.jsonl": b'{"id": 3}\n{"id": 1}\n',
    "dump/parts/_SUCCESS": b"",
    "dump/side.csv": b"id,colour\n1,red\n2,blue\n",
    "dump/test.csv": b"id\n2\n",
}


@pytest.fixture(params=PACKERS)
def pack(request, write):
    return lambda files: write(PACKERS[request.param](files), f"a.{request.param}")


def test_choosing_members(pack):
    path = pack(FILES)
    rows = [["1", "1"], ["2", "2"], ["3", "3"], ["1", "3"]]
    for inside in ("dump/parts", "parts/", "parts/day=*", "*/day=?/*"):
        assert cells_of(build(f"{path}/{inside}")) == cells_of(build(path, member=inside)) == rows
    data = build(path / "test.csv", join=f"{path}/side.csv:id")
    assert decoded(data) == [["id=2", "colour=blue"]]
    beside = {"file": "{input_folder}/side.csv", "key": "id"}
    for join in (beside, {"file": path, "member": "side.csv", "key": "id"}):
        assert decoded(build(path, member="test.csv", join=join)) == decoded(data)
    with pytest.raises(SpecError, match="also an input"):
        build(path / "test.csv", output=path)


def test_several_files_ask_for_a_choice(pack, advised, cli):
    path = pack({"a.csv": b"v\nx\n", "b.csv": b"v\ny\n", "README": b"Read me"})
    assert cells_of(advised("--member '*'", path)) == [["x"], ["y"]]
    with pytest.raises(InputError, match="no file in the archive matches 'c.csv'; it holds 'a.csv', 'b.csv'"):
        build(path, member="c.csv")
    with pytest.raises(InputError, match="the archive holds '1/a.csv', '2/a.csv'"):
        build(pack({"1/a.csv": b"v\nx\n", "2/a.csv": b"v\ny\n"}), member="a.csv")
    with pytest.raises(InputError, match="holds no data files"):
        build(pack({"README": b"", "LICENSE": b""}))


def test_the_one_data_file_needs_no_choice(pack):
    for content in (b"id\n1\n", as_parquet(id=[1]), gzip.compress(as_parquet(id=[1])), zipped({"a": b"id\n1\n"})):
        assert cells_of(build(pack({"README.md": b"Read me", "data": content}))) == [["1"]]


def test_a_second_file_after_a_large_one_in_a_tar(write, monkeypatch):
    monkeypatch.setattr(archives, "_SMALL_MEMBER", 0)
    with pytest.raises(InputError, match="the archive holds 'a.csv', 'b.csv'"):
        build(write(tarred({"a.csv": b"v\n" + b"x\n" * 100_000, "b.csv": b"v\ny\n"}, "w:gz")))


def test_errors_name_the_member_and_line(pack):
    with pytest.raises(InputError, match=r"/dump/a.csv, line 3: 1 field"):
        build(pack({"dump/a.csv": b"a,b\n1,2\n3\n", "b.csv": b""}), member="a.csv")


def test_a_cut_archive_never_loses_files_silently(pack, write):
    whole = pack({f"{number}.csv": b"v\n" + b"%d\n" % number * 400 for number in range(3)}).read_bytes()
    for size in range(600, len(whole), 512) if len(whole) > 2000 else range(20, len(whole), 40):
        try:
            assert len(build(write(whole[:size], "cut"), member="*")) == 1200
        except InputError as error:
            assert "damaged or cut short" in str(error)


def test_a_damaged_header_in_a_tar_is_not_its_end(write):
    whole = bytearray(tarred({"a.csv": b"v\nx\n", "b.csv": b"v\ny\n"}))
    whole[1024 + 3] ^= 1
    with pytest.raises(InputError, match="does not end as a tar does"):
        build(write(bytes(whole)), member="*")


def test_a_flipped_bit_in_a_stored_member(write):
    whole = zipped({"a.csv": b"v\nx\n", "b.csv": b"v\ny\n"}, zipfile.ZIP_STORED)
    with pytest.raises(InputError, match="damaged.*CRC"):
        build(write(whole.replace(b"v\ny\n", b"v\nz\n")), member="*")


def test_an_archive_in_an_object_store(tmp_path):
    fsspec.filesystem("memory").pipe(uri := f"memory://{tmp_path.name}/a.zip", zipped(FILES))
    assert decoded(build(f"{uri}/test.csv", join=f"{uri}/side.csv:id")) == [["id=2", "colour=blue"]]


def test_paths_that_lead_into_no_archive(write):
    with pytest.raises(InputError, match="no zip or tar archive, so it has no 'b.csv' within"):
        build(write("a\nx\n") / "b.csv")
    with pytest.raises(InputError, match="in Delta format"):
        build(write(zipped({"t/_delta_log/0.json": "", "t/a.csv": "", "t/b.csv": ""})), member="t")


def test_the_movielens_downloads(real_data, write, cli, tmp_path):
    folder = real_data / "ml-latest-small"
    path = write(zipped({f"{folder.name}/{file.name}": file.read_bytes() for file in folder.iterdir()}), "ml.zip")
    assert cli("build", path, "--preset", "ml-latest", "-o", tmp_path / "out.npz")[0] == 0
    expected = build(folder / "ratings.csv", preset="ml-latest")
    assert_same_matrix(load(tmp_path / "out.npz").X, expected.X)
    assert_same_matrix(build(path, like=expected).X, expected.X)


def test_the_layout_of_ml_1m(write):
    files = {
        "ml-1m/": b"",
        "ml-1m/movies.dat": "1::Café (1995)::Comedy|Drama\n".encode("latin-1"),
        "ml-1m/ratings.dat": b"1::1::5::978300760\n",
        "ml-1m/README": b"SUMMARY",
        "ml-1m/users.dat": b"1::F::1::10::48067\n",
    }
    expected = ["movie_id=1", "year=1995", "genres=Comedy", "genres=Drama", "user_id=1", "gender=F", "age=1"]
    assert decoded(build(write(zipped(files), "ml-1m.zip"), preset="ml-1m"))[0][:-1] == expected
    # A zip of the ratings alone still has its side tables beside it.
    write(files["ml-1m/movies.dat"], "movies.dat"), write(files["ml-1m/users.dat"], "users.dat")
    assert len(build(write(zipped({"r.dat": files["ml-1m/ratings.dat"]}), "r.zip"), preset="ml-1m")) == 1


@pytest.mark.parametrize("codec", ["lz4", "zstd"])
def test_skippable_frames(read, codec):
    frame = b"\x50\x2a\x4d\x18" + struct.pack("<I", 600) + bytes(600)
    assert cells_of(read(frame * 2 + pa.compress(b"a\nx\n", codec, asbytes=True))) == [["x"]]
    with pytest.raises(InputError, match="cut short"):
        read(frame[:-1])


def with_directory_field(offset, value):
    """A zip whose directory says something else of its file."""
    whole = bytearray(zipped({"a.csv": "a\nx\n"}))
    whole[whole.index(b"PK\x01\x02") + offset] = value
    return bytes(whole)


def packed_often():
    data = b"a\nx\n"
    for _ in range(9):
        data = gzip.compress(data)
    return data


@pytest.mark.parametrize(
    "content, name, message",
    [
        (b"(\xb5/\xfd\x00\xa8!\x00\x00a\nx\n", "a.zst", "zstd window is over 128 MiB.*zstd -dc --long=31"),
        (with_directory_field(10, 9), "a.zip", "compressed with Deflate64.*unzip -p"),
        (with_directory_field(8, 1), "a.zip", "is encrypted"),
        (with_directory_field(42, 1), "a.zip", "does not start where"),
        (zipped({"xl/workbook.xml": "", "xl/styles.xml": ""}), "a.xlsx", "Excel workbook"),
        (b"\0\0\0\xa6\0\0\0\xa5\xa6\x01\xf0mid,v", "part.csv.snappy", "Hadoop's own snappy"),
        (b"\0\0\0\xa6\0\0\0\x9f\xf10id,v,y", "part.csv.lz4", "Hadoop's own lz4"),
        (zlib.compress(b"a\nx\n"), "part.csv.deflate", "Hadoop's deflate"),
        (b"7z\xbc\xaf\x27\x1c\0\4", "a.7z", "a 7z archive"),
        (b"ORC\x11\0\0", "part.orc", "an ORC file"),
        (b"SQLite format 3\0", "a.db", "an SQLite database"),
        (packed_often(), "a.gz", "packed more than 8 times"),
    ],
    ids=range(12),
)
def test_what_cannot_be_read_is_refused_for_the_true_reason(read, content, name, message):
    with pytest.raises(InputError, match=message):
        read(content, name)


NOTES = dict.fromkeys(["README", "Readme.txt", "README.en.md", "LICENSE", "LICENSE.txt", "licence.md"], b"Read me")
LIKE_NOTES = ["Licensed_drivers.csv", "license.csv", "license_plates.txt", "licenses", "readme_scores.csv"]


def test_only_real_notes_are_left_out(write, tmp_path):
    files = NOTES | {name: f"v\n{name}\n".encode() for name in LIKE_NOTES}
    expected = [[name] for name in LIKE_NOTES]
    assert cells_of(build(write(zipped(files | {"license.txt": b"Read me"})), member="*")) == expected
    for name, content in files.items():
        write(content, f"folder/{name}")
    assert cells_of(build(tmp_path / "folder")) == expected
    (tmp_path / "folder/LICENSE.txt").unlink()  # on Windows it is the same file as the next
    write("v\nx\n", "folder/license.txt")
    assert ["x"] in cells_of(build(tmp_path / "folder"))


def test_a_pattern_of_archives_needs_member(write, tmp_path):
    for day in "12":
        write(zipped({"a.csv": f"v\nx{day}\n".encode(), "b.csv": b"v\ny\n"}), f"day{day}.zip")
    with pytest.raises(InputError, match=r"cannot go on into the archives.*; give .*day\*.zip' with --member 'a.csv'"):
        build(tmp_path / "day*.zip/a.csv")
    assert cells_of(build(tmp_path / "day*.zip", member="a.csv")) == [["x1"], ["x2"]]
