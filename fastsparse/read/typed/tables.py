"""What all typed inputs share: names, and Arrow arrays as batches."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import pyarrow as pa

from ...columns.names import LooseNames, Names
from ...core.arrow import from_arrow
from ...core.cells import Cells
from ...core.nesting import LeafPath
from ...errors import CellError, Place
from ...scan.batch import Batch, ReadBatch
from ..input import Chosen, Input, Misfit, ReadRequest, ReadTask, is_reordered
from .nested import cells_at, leaves_of

_FEWEST_ROWS = 1 << 11
_MOST_ROWS = 1 << 17


class Leaf(NamedTuple):
    """Where a column is in the table: in the table's own column `root`, or in a field of that."""

    root: str
    keys: tuple[str, ...] = ()

    @property
    def path(self) -> str:
        return ".".join([self.root, *self.keys])


class TypedInput(Input):
    """`leaves` runs beside `names`."""

    batch_cells = 1 << 20  # so that a batch's codes stay in cache
    chosen: Chosen | None = None

    def take_columns(
        self, source: str, roots: Sequence[str], paths: Iterable[Sequence[LeafPath]], request: ReadRequest
    ) -> None:
        """`paths` has the leaves of each of the table's own columns."""
        self.source = source
        self._block_size = request.block_size
        names = roots
        if request.reading.columns and request.reading.header:
            renamed = request.rename(roots)
            if isinstance(renamed, Misfit):
                raise Place(source).error(*renamed)
            names = renamed
            self.reordered = is_reordered(roots, renamed)
        tops = Names(names, source, is_text=False)
        self.roots = dict(zip(names, roots, strict=True))
        leaves: dict[str, Leaf] = {}
        lists = []
        for name, root, own in zip(names, roots, paths, strict=True):
            for keys, is_list in _with_maps_whole(name, own, request):
                whole = ".".join([name, *keys])
                if not keys or whole not in tops:  # a column that has that very name wins
                    leaves.setdefault(whole, Leaf(root, keys))
                    lists += [whole] if is_list else []
        self.names = Names(list(leaves), source, is_text=False)
        self.leaves = list(leaves.values())
        self.list_columns = lists

    def take_schema(self, source: str, schema: pa.Schema, request: ReadRequest) -> None:
        self.take_columns(source, schema.names, map(leaves_of, schema.types), request)
        index = _index_names(schema)
        self.index_columns = [name for name, root in self.roots.items() if root in index]

    def watch(self, request: ReadRequest, names: Sequence[str]) -> None:
        if request.chosen and request.chosen.parents:
            self.chosen = request.chosen
            self.chosen.check(dict.fromkeys(self.names.names, False), Place(self.source))

    def batch_rows(self, positions: Sequence[int]) -> int:
        if self._block_size:
            return max(self._block_size // (8 * len(positions)), 1)
        return min(max(self.batch_cells // len(positions), _FEWEST_ROWS), _MOST_ROWS)

    def batch(self, roots: Iterable[pa.Array], positions: Sequence[int], first: int, rows: int) -> Batch:
        """`roots` has, for each position, the table's own column that holds it."""
        converted = []
        for column, position in zip(roots, positions, strict=True):
            try:
                converted.append(self.cells_of(column, self.leaves[position]))
            except CellError as error:
                place = Place(self.source, first + error.index + 1, "row") if error.index else Place(self.source)
                raise error.in_column(self.names.names[position]).placed(place) from None
        return Batch(self.source, converted, range(first + 1, first + rows + 1), "row")

    def cells_of(self, root: pa.Array, leaf: Leaf) -> Cells:
        return cells_at(root, leaf.keys, from_arrow)

    def roots_in(self, names: Sequence[str], positions: Sequence[int]) -> list[int]:
        """Where a table with these names, such as a later one of a stream, has the root of each column."""
        roots = list(dict.fromkeys(self.leaves[position].root for position in positions))
        found = dict(zip(roots, Names(names, self.source, is_text=False).positions(roots), strict=True))
        return [found[self.leaves[position].root] for position in positions]

    def sliced(self, table: pa.Table | pa.RecordBatch, positions: Sequence[int], first: int) -> Iterator[ReadTask]:
        """Tasks for an Arrow table or record batch that has `first` rows before it."""
        step = self.batch_rows(positions)

        def read(batch: pa.RecordBatch, first: int) -> list[ReadBatch]:
            return [ReadBatch(self.batch(batch.columns, positions, first, len(batch)))]

        # Not `pa.table`, which in pyarrow 18 crashes on string views.
        whole = table if isinstance(table, pa.Table) else pa.Table.from_batches([table])
        chosen = whole.select(self.roots_in(table.schema.names, positions))
        lead = 0 if first else lead_rows(step)
        for batch in chosen[:lead].to_batches() + chosen[lead:].to_batches(step):
            yield partial(read, batch, first)
            first += len(batch)


def _with_maps_whole(name: str, paths: Sequence[LeafPath], request: ReadRequest) -> Iterator[LeafPath]:
    """A map is one column. Its fields are columns only where they are asked for."""
    expected = LooseNames(request.expected if request.maps else ())
    for path in paths:
        starts = (path.keys[:depth] for depth in range(len(path.keys) if request.maps else 0))
        whole = next((keys for keys in starts if ".".join([name, *keys]) in request.maps), None)
        if whole is not None:
            yield LeafPath(whole, False)
        if whole is None or ".".join([name, *path.keys]) in expected:
            yield path


def _index_names(schema: pa.Schema) -> list[str | dict]:
    return (schema.pandas_metadata or {}).get("index_columns", [])


def without_index(schema: pa.Schema) -> pa.Schema:
    """Without the column in which Arrow keeps a pandas index that has no name."""
    fields = [field for field in schema if not re.fullmatch(r"__index_level_\d+__", field.name)]
    return pa.schema(fields, schema.metadata)


def lead_rows(step: int) -> int:
    """The rows of the first batch, which runs alone and meets only new values."""
    return step // 6
