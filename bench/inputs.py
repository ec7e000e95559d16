"""Makes each benchmark input once, by its name: `ratings-20000000.tsv`, or with a variant, `ratings-1000-crlf.tsv`."""

import os
import shutil
from pathlib import Path

import pyarrow as pa

from . import shapes, workloads

FOLDER = Path(os.environ.get("FASTSPARSE_BENCH_DATA", Path(__file__).parent / "data"))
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


def _make(path: Path) -> None:
    if path.suffix == ".gz":
        from isal import igzip

        with input_file(path.stem).open("rb") as plain:
            path.parent.mkdir(exist_ok=True)
            with igzip.open(path, "wb") as packed:
                shutil.copyfileobj(plain, packed)
        return
    kind, rows, variant = (*path.stem.split("-"), "")[:3]
    tables = shapes.tables(kind, int(rows)) if kind in shapes.SHAPES else getattr(workloads, kind)(int(rows))
    if variant == "sorted":
        tables = iter(pa.concat_tables(tables).sort_by("user_id").to_batches(workloads.STEP))
        tables = (pa.table(batch) for batch in tables)
    if variant == "files":
        path.mkdir()
        table, size = pa.concat_tables(tables), int(rows) // 1000
        for number in range(1000):
            workloads.write(path / f"{number:04}{path.suffix}", iter([table.slice(number * size, size)]))
    elif variant == "joined":
        path.mkdir()
        for name, side in zip(["movies", "users"], workloads.movies_and_users(int(rows)), strict=True):
            workloads.write(path / f"{name}{path.suffix}", iter([side]))
        workloads.write(path / f"ratings{path.suffix}", (t.select(["rating", "movie_id", "user_id"]) for t in tables))
    else:
        workloads.write(path, tables, quote_all=variant == "quoted")
    if variant in _REWRITES:
        path.write_bytes(path.read_bytes().replace(*_REWRITES[variant]))
