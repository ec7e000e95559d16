"""Dictionaries from cells to codes, shared by any number of threads."""

import os
import threading
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..errors import Advice, InputError
from ..kernels import look_up, table
from ..kernels.runtime.descriptors import Descriptor, Field
from .cells import Cells, Coded, Floats, Integers, Texts
from .csr import count_codes, translate_codes
from .origins import EXACT
from .scratch import Scratch

MAX_VALUES = 2**30
# Secret, so that no input can be crafted to collide. Codes are provisional, so results do not depend on it.
SEED = int.from_bytes(os.urandom(8), "little", signed=True)
_STEP = 1 << 16
_MISSES_WORTH_A_CALL = 1024
_SAMPLED_WORDS = 1 << 12  # of the slots, whose order is random
_ROWS_WORTH_IDS = 1 << 11  # in a batch
_LARGE_ARENA = 1 << 22
_FEW_IDS = 1 << 10
# A cell that is not plain text is stored with one more byte: this plus its origin. UTF-8 has no such bytes.
_ORIGIN_MARK = table.INTEGER_MARK - EXACT
_WORK = Scratch()


def _capacity(slots: int) -> int:
    """Small tables are kept emptier: there a collision costs more than the cache lines do."""
    return slots // (8 if slots <= 1 << 10 else 4 if slots <= 1 << 14 else 2)


class _HashTable(NamedTuple):
    """The arrays of one table, as `kernels.table` describes them."""

    slots: np.ndarray
    offsets: np.ndarray
    arena: np.ndarray
    ids: np.ndarray = np.empty(0, np.int32)
    ids_tag: int = 0

    def fields(self, count: int, longest: int) -> tuple[Field, ...]:
        slots, offsets, arena, ids, ids_tag = self
        return (
            slots,
            len(slots) // 2,
            offsets,
            len(offsets) - 1,
            arena,
            len(arena),
            ids,
            len(ids),
            ids_tag,
            count,
            longest,
        )

    def grown(self, count: int, next_bytes: int, missed: int) -> "_HashTable":
        """With room for a value of `next_bytes`. `missed` cells of this batch were new, which hints at the pace."""
        slots, offsets, arena, ids, ids_tag = self
        used = int(offsets[count])
        if count + 1 == len(offsets):
            if count >= MAX_VALUES:
                cause = f"a column has more than {MAX_VALUES:,} distinct values"
                raise InputError(cause, advice=Advice("encode it with {hash}"))
            size = max(len(slots) * (4 if len(slots) <= 1 << 15 and missed > 4 * count else 1), 256)
            slots = np.zeros(2 * size, np.int64)
            table.rehash(self.slots, slots, SEED)
            offsets = _extended(offsets, count + 1, _capacity(size) + 1)
        expected = (used // max(count, 1) + 2) * len(offsets) + next_bytes
        # A large arena waits until it is full, so that its copy and the old slots are not in memory together.
        if used + next_bytes > len(arena) or (expected > 1.5 * len(arena) and len(arena) < _LARGE_ARENA):
            arena = _extended(arena, used, max(min(expected, 8 * used + 4096), 2 * used + next_bytes))
        return _HashTable(slots, offsets, arena, ids, ids_tag)

    def with_ids(self, count: int, ids_tag: int) -> "_HashTable":
        """With an array of ids, if nearly all values have a place in one that is smaller than the slots."""
        by_bits = np.zeros(65, np.int64)
        table.place_ids(self.slots[:_SAMPLED_WORDS], ids_tag, _EMPTY.ids, by_bits)
        bits = int(np.flatnonzero(by_bits).max(initial=0))
        if not count or 16 * by_bits[0] > by_bits.sum() or 1 << bits > max(2 * len(self.slots), _FEW_IDS):
            return self._replace(ids=_EMPTY.ids)
        ids = np.full(2 << bits, -1, np.int32)  # with room for ids that go on rising
        table.place_ids(self.slots, ids_tag, ids, by_bits)
        return self._replace(ids=ids, ids_tag=ids_tag)


_EMPTY = _HashTable(np.zeros(4, np.int64), np.zeros(1, np.int64), np.empty(0, np.uint8))
_EMPTY_FIELDS = np.asarray(Descriptor.of([_EMPTY.fields(0, 0)]))  # valid for ever, as `_EMPTY` never goes


class _Snapshot(NamedTuple):
    """All tables at one moment. An insert makes a new one, so a lookup never sees the one it holds change."""

    descriptor: Descriptor
    tables: list[_HashTable]


class Dictionaries:
    """Numbered tables that each give a distinct cell the next free code. Cells differ if their bytes or origins do."""

    def __init__(self, count: int) -> None:
        self._inserting: set[int] = set()  # the tables that some thread has taken
        self._changed = threading.Condition(threading.Lock())  # guards that, and the replacing of the snapshot
        self._has_origins = np.zeros(count, bool)
        self._snapshot = _Snapshot(Descriptor.of_numbers(_EMPTY_FIELDS.repeat(count, axis=0)), [_EMPTY] * count)

    def sizes(self) -> np.ndarray:
        return np.asarray(self._snapshot.descriptor)[:, table.COUNT]

    def values(self, number: int, first: int = 0) -> Texts:
        """The cells in the order of their codes, from the code `first` on. An integer is spelled out."""
        descriptor, tables = self._snapshot
        _, offsets, arena, *_ = tables[number]
        stored = Texts.between(arena, offsets[first : descriptor[number, table.COUNT] + 1])
        return _unmarked(stored) if self._has_origins[number] and len(arena) else stored

    def integers(self, number: int) -> np.ndarray:
        """`values` for a table that was given nothing but Integers."""
        keys, entries = self._snapshot.tables[number].slots.reshape(-1, 2).T
        used = np.flatnonzero(entries)
        values = np.empty(len(used), np.int64)
        values[entries[used] >> 32] = keys[used]
        return values

    def encode(self, columns: Descriptor, codes: np.ndarray, grow: bool = True) -> None:
        """Fills a row of `codes` for each described column. Without `grow`, an absent cell gets -1."""
        work, ahead = _WORK.get(2 * look_up.WORK_SIZE, np.int64).reshape(2, -1)
        misses = np.zeros(len(columns), np.int64)
        tables = self._snapshot.descriptor
        if look_up.look_up(columns, tables, codes.shape[1], SEED, work, ahead, codes, misses) and grow:
            self._insert(columns, work, codes, misses)

    def _insert(self, columns: Descriptor, work: np.ndarray, codes: np.ndarray, misses: np.ndarray) -> None:
        """A thread takes few tables at a time, so that others can insert into the rest."""
        numbers = np.asarray(columns)[:, table.TABLE].tolist()
        waiting = {column: missed for column, missed in enumerate(misses.tolist()) if missed}
        while waiting:
            taken = self._take_tables(waiting, numbers)
            try:
                self._insert_into(taken, {column: waiting.pop(column) for column in taken}, columns, work, codes)
            finally:
                with self._changed:
                    self._inserting.difference_update(taken.values())
                    self._changed.notify_all()

    def _take_tables(self, waiting: dict[int, int], numbers: list[int]) -> dict[int, int]:
        """Some of the waiting columns, each with the number of its table. It waits until one is free."""
        taken: dict[int, int] = {}
        budget = max(_MISSES_WORTH_A_CALL, sum(waiting.values()) // 16)
        with self._changed:
            while not taken:
                for column, missed in waiting.items():
                    if budget > 0 and numbers[column] not in self._inserting:
                        taken[column] = numbers[column]
                        budget -= missed
                if not taken:
                    self._changed.wait()
            self._inserting.update(taken.values())
        return taken

    def _insert_into(
        self, taken: dict[int, int], missed: dict[int, int], columns: Descriptor, work: np.ndarray, codes: np.ndarray
    ) -> None:
        descriptor = self._snapshot.descriptor.duplicate()
        tables = {number: self._snapshot.tables[number] for number in taken.values()}
        misses = np.zeros(len(columns), np.int64)
        misses[list(taken)] = 1
        while table.insert(columns, descriptor, codes.shape[1], SEED, work, codes, misses):
            for column in np.flatnonzero(misses).tolist():
                number = taken[column]
                count, longest = descriptor[number, table.COUNT :].tolist()
                tables[number] = tables[number].grown(count, int(misses[column]), missed[column])
                descriptor.set_row(number, tables[number].fields(count, longest))
        for column, number in taken.items() if codes.shape[1] >= _ROWS_WORTH_IDS else ():
            if tables[number].slots is not self._snapshot.tables[number].slots:
                count, longest = descriptor[number, table.COUNT :].tolist()
                tables[number] = tables[number].with_ids(
                    count, 0 if columns[column, table.STRIDE] else table.INTEGER_TAG
                )
                descriptor.set_row(number, tables[number].fields(count, longest))
        with self._changed:
            fields = np.array(self._snapshot.descriptor)
            all_tables = list(self._snapshot.tables)
            for number, own in tables.items():
                fields[number] = descriptor[number]
                all_tables[number] = own
            self._snapshot = _Snapshot(Descriptor.of_numbers(fields, all_tables), all_tables)

    def find(self, number: int, cells: Cells) -> np.ndarray:
        """The cells' codes in one table, with -1 for an absent one."""
        codes = np.empty(len(cells), np.int32)
        if isinstance(cells, Texts | Integers):  # serving comes here for each feature
            self.encode(Descriptor.of([self._marked(number, cells).fields(number)]), codes[None], grow=False)
        else:
            self.encode_cells([(number, cells)], codes[None], grow=False)
        return codes

    def encode_cells(self, columns: Sequence[tuple[int, Cells]], codes: np.ndarray, grow: bool = True) -> None:
        """`encode` for (table number, cells) pairs of any shape."""
        if all(isinstance(cells, Texts | Integers) for _, cells in columns):
            fields = [self._marked(number, cells).fields(number) for number, cells in columns]
            self.encode(Descriptor.of(fields), codes, grow)
            return
        for (number, cells), out in zip(columns, codes, strict=True):
            if isinstance(cells, Coded):
                self._encode_coded(number, cells, out, grow)
            else:
                plain = cells.compact() if isinstance(cells, Floats) else cells
                self.encode_cells([(number, plain if isinstance(plain, Integers) else plain.texts())], out[None], grow)

    def _encode_coded(self, number: int, cells: Coded, out: np.ndarray, grow: bool) -> None:
        """Looks up each value that occurs once."""
        used = np.flatnonzero(count_codes(cells.index, len(cells.values)))
        used = np.roll(used, -used.searchsorted(cells.index[0]))  # as in any column, the first cell comes first
        found = np.empty((1, len(used)), np.int32)
        self.encode_cells([(number, cells.values.take(used))], found, grow)
        translation = np.empty(len(cells.values), np.int32)
        translation[used] = found[0]
        translate_codes(cells.index, translation, out)

    def _marked(self, number: int, cells: Cells) -> Texts | Integers:
        if isinstance(cells, Integers):
            self._has_origins[number] = True
            return cells
        texts = cells.texts()
        if texts.origins is None:
            return texts
        self._has_origins[number] = True
        data, offsets = texts.packed(joint=_ORIGIN_MARK)
        data[offsets[1:] - 1] += texts.origins
        return Texts(data, offsets[:-1], offsets[1:] - (texts.origins == 0))


def _unmarked(stored: Texts) -> Texts:
    last_bytes = np.where(stored.lengths() > 0, stored.data.take(stored.ends - 1, mode="clip"), 0)
    origins = np.maximum(last_bytes, _ORIGIN_MARK).astype(np.uint8) - np.uint8(_ORIGIN_MARK)
    return Texts(stored.data, stored.starts, stored.ends - (origins > 0), origins=origins)


class Dictionary:
    """One table of `Dictionaries`."""

    def __init__(self) -> None:
        self._tables = Dictionaries(1)

    def __len__(self) -> int:
        return int(self._tables.sizes()[0])

    def add(self, cells: Cells) -> np.ndarray:
        """The cells' codes. From one thread, new Texts or Integers get theirs in order of first appearance."""
        codes = np.empty(len(cells), np.int32)
        if not isinstance(cells, Texts | Integers) or len(cells) <= _STEP:
            self._tables.encode_cells([(0, cells)], codes[None])
            return codes
        for start in range(0, len(cells), _STEP):  # in steps, so that repeats take the lock-free way
            self._tables.encode_cells(
                [(0, cells.take(slice(start, start + _STEP)))], codes[None, start : start + _STEP]
            )
        return codes

    def find(self, cells: Cells) -> np.ndarray:
        """The cells' codes, with -1 for an absent one."""
        return self._tables.find(0, cells)

    def values(self, first: int = 0) -> Texts:
        return self._tables.values(0, first)

    def integers(self) -> np.ndarray:
        return self._tables.integers(0)


def _extended(array: np.ndarray, used: int, size: int) -> np.ndarray:
    larger = np.empty(size, array.dtype)
    larger[:used] = array[:used]
    return larger
