"""Makes each benchmark input once, by its name: `ratings-20000000.tsv`, or with a variant, `ratings-1000-crlf.tsv`."""

import os
import shutil
import tarfile
import zipfile
from itertools import chain
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from . import shapes, workloads

FOLDER = Path(os.environ.get("FASTSPARSE_BENCH_DATA", Path(__file__).parent / "data"))
_FILE_COUNTS = {"files": 1000, "gzips": 20}
_REWRITES = {"crlf": (b"\n", b"\r\n"), "spaced": (b",", b", ")}


def input_file(name: str) -> Path:
    path = FOLDER / name
    if not path.exists():
        unfinished = FOLDER / "unfinished" / name
        shutil.rmtree(unfinished.parent, ignore_errors=True)
        unfinished.parent.mkdir(parents=True)
        _make(unfinished)
        unfinished.rename(path)
        os.sync()  # or writing it out competes with the first timings
    return path


def _gzip(plain: Path, packed: Path) -> None:
    from isal import igzip

    with plain.open("rb") as source, igzip.open(packed, "wb") as target:
        shutil.copyfileobj(source, target)


def _tar(plain: Path, packed: Path) -> None:
    with tarfile.open(packed, "w") as archive:
        archive.add(plain, plain.name)


def _zip(plain: Path, packed: Path) -> None:
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.write(plain, plain.name)


def _write_by_occupation(path: Path, table: pa.Table, as_partitions: bool) -> None:
    """One file or a folder of partitions, with the same rows in the same order."""
    values = sorted(pc.unique(table["occupation"]).to_pylist(), key=lambda value: f"{value}/")
    groups = [table.filter(pc.field("occupation") == value) for value in values]
    steps = [[pa.table(batch) for batch in group.combine_chunks().to_batches(workloads.STEP)] for group in groups]
    if not as_partitions:
        workloads.write(path, chain.from_iterable(steps))
    for value, own in zip(values, steps, strict=True) if as_partitions else ():
        (folder := path / f"occupation={value}").mkdir(parents=True)
        workloads.write(folder / f"part-0{path.suffix}", (each.drop_columns("occupation") for each in own))


def _make(path: Path) -> None:
    if pack := {".gz": _gzip, ".tar": _tar, ".zip": _zip}.get(path.suffix):
        plain = input_file(path.stem)
        path.parent.mkdir(exist_ok=True)
        pack(plain, path)
        return
    kind, rows, variant = (*path.stem.split("-"), "")[:3]
    seed = int(variant == "later")
    tables = shapes.tables(kind, int(rows)) if kind in shapes.SHAPES else getattr(workloads, kind)(int(rows), seed)
    if variant == "sorted":
        tables = iter(pa.concat_tables(tables).sort_by("user_id").to_batches(workloads.STEP))
        tables = (pa.table(batch) for batch in tables)
    if variant == "heavy":
        tables = map(workloads.with_heavy_ids, tables)
    if variant in ("grouped", "partitions"):
        _write_by_occupation(path, pa.concat_tables(tables), as_partitions=variant == "partitions")
    elif variant in _FILE_COUNTS:
        path.mkdir()
        table = pa.concat_tables(tables)
        size = len(table) // _FILE_COUNTS[variant]
        for number in range(_FILE_COUNTS[variant]):
            part = path / f"{number:04}{path.suffix}"
            workloads.write(part, iter([table.slice(number * size, size)]))
            if variant == "gzips":
                _gzip(part, Path(f"{part}.gz"))
                part.unlink()
    elif variant == "joined":
        path.mkdir()
        for name, side in zip(["movies", "users"], workloads.movies_and_users(int(rows)), strict=True):
            workloads.write(path / f"{name}{path.suffix}", iter([side]))
        workloads.write(path / f"ratings{path.suffix}", (t.select(["rating", "movie_id", "user_id"]) for t in tables))
    else:
        workloads.write(path, tables, quote_all=variant == "quoted")
    if variant in _REWRITES:
        path.write_bytes(path.read_bytes().replace(*_REWRITES[variant]))
