"""Under --like, gives a record the joined columns that it lacks, where other records bring their own."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np

from ..columns.joined import SideTable
from ..core.cells import Cells, Lists
from ..errors import Advice, CellError, quoted
from ..model.model import Model
from ..read.input import ReadTask
from ..scan.batch import Batch, Presence, ReadBatch
from ..spec import Spec
from .results import ReadingReport


class JoinFiller:
    """For batches of the columns `names`, which must be read with the columns `keys` after them."""

    def __init__(self, model: Model, names: Sequence[str], report: ReadingReport) -> None:
        self._report = report
        self._names = names
        # In the order of the joins, since one's column may be the key of the next.
        own = [name for table in model.side_tables for name in table.columns if name in model.supplied]
        read = model.supplied.intersection(names)
        self._columns = {name: model.supplying(read - {name}).column(name) for name in own if name in read}
        self._misread = {
            name for table in model.side_tables if _reads_otherwise(model.spec, table) for name in table.columns
        }
        inputs = (key for column in self._columns.values() for key in column.read_inputs)
        self.keys = [key for key in dict.fromkeys(inputs) if key not in names]

    def tasks(self, tasks: Iterator[ReadTask], assumed: Mapping[str, Presence]) -> Iterator[ReadTask]:
        return (partial(self._read, task, assumed) for task in tasks) if self._columns else tasks

    def _read(self, task: ReadTask, assumed: Mapping[str, Presence]) -> Iterator[ReadBatch]:
        for read in task():
            batch = read.batch
            if batch.rows:
                cells = dict(zip([*self._names, *self.keys], batch.columns, strict=True))
                for name, column in self._columns.items():
                    if read.lacking and len(rows := read.lacking.get(name, np.arange(0))):
                        cells[name] = _replaced(cells[name], rows, self._joined(name, cells, rows, batch))
                        keys = set(column.read_inputs).intersection(self.keys)  # which only such records need
                        self._report.note_found({key: assumed.get(key, Presence.FOUND) for key in keys})
                batch = Batch(batch.source, [cells[name] for name in self._names], batch.lines, batch.unit)
            yield read._replace(batch=batch)

    def _joined(self, name: str, cells: dict[str, Cells], rows: np.ndarray, batch: Batch) -> Cells:
        column = self._columns[name]
        if name in self._misread:
            cause = (
                f"it lacks {quoted(name)}, whose joined table has other number marks or missing words than this input"
            )
            raise batch.place(rows[0]).error(cause, Advice("give that field in every record, or in none"))
        try:
            keys = {key: cells[key].take(rows) for key in column.read_inputs}
            return column.as_written.read(column.gathered(keys.__getitem__))
        except CellError as error:
            raise error.in_column(column.input).placed(batch.place(rows[error.index])) from None


def _reads_otherwise(spec: Spec, table: SideTable) -> bool:
    """Whether the input's flags would change the table's cells, once those stand among the input's."""
    own = table.reading
    return (spec.decimal, spec.thousands) != (own.decimal, own.thousands) or not set(spec.missing) <= set(own.missing)


def _replaced(cells: Cells, rows: np.ndarray, others: Cells) -> Cells:
    if not isinstance(cells, Lists) and not isinstance(others, Lists):
        return cells.texts().replaced(rows, others.texts())
    return Lists.of_cells(cells).replaced(rows, Lists.of_cells(others))
