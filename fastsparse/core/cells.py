"""Columns of cells, in the shapes in which readers find them."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from ..errors import Advice, CellError, quoted
from ..kernels import text
from ..kernels.runtime.descriptors import Field
from ..kernels.table import NO_INTEGER
from .origins import EXACT, TEXT, Cell

RowIndex = np.ndarray | slice | list[int]  # what numpy takes to choose some cells


def as_bytes(value: str) -> np.ndarray:
    return np.frombuffer(value.encode(), np.uint8)


def first(mask: np.ndarray) -> int | None:
    """The position of the first true element."""
    return int(mask.argmax()) if mask.any() else None


def pointers_of(lengths: np.ndarray) -> np.ndarray:
    pointers = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=pointers[1:])
    return pointers


def _places_with(count: int, index: np.ndarray) -> np.ndarray:
    """The positions of `count` cells, where those at `index` give way to others that follow them all."""
    places = np.arange(count)
    places[index] = np.arange(count, count + len(index))
    return places


def fit_one_width(longest: int, size: int, count: int) -> bool:
    """Whether texts of `size` bytes in all waste little in a numpy array, where each takes the room of the longest."""
    return longest * count <= max(8 * (size + count), 1 << 18)


class Texts:
    """Cell i is the UTF-8 in `data[starts[i] + gap : ends[i]]`. An empty cell is a missing one.

    `origins` has one of `core.origins` for each cell, or is None if all are TEXT.
    """

    __slots__ = ("data", "ends", "gap", "origins", "span", "starts")

    def __init__(
        self, data: np.ndarray, starts: np.ndarray, ends: np.ndarray, gap: int = 0, origins: np.ndarray | None = None
    ) -> None:
        self.data = data
        self.starts = starts
        self.ends = ends
        self.gap = gap
        self.origins = origins
        self.span: np.ndarray | None = None  # bytes within which the cells lie, in order and apart

    @classmethod
    def between(cls, data: np.ndarray, offsets: np.ndarray, origins: np.ndarray | None = None) -> "Texts":
        texts = cls(data, offsets[:-1], offsets[1:], origins=origins)
        texts.span = data[offsets[0] : offsets[-1]]
        return texts

    @classmethod
    def of(cls, values: Iterable[str], origin: int = TEXT) -> "Texts":
        encoded = [value.encode() for value in values]
        lengths = np.fromiter(map(len, encoded), np.int64, len(encoded))
        origins = None if origin == TEXT else np.full(len(encoded), origin, np.uint8)
        return cls.between(np.frombuffer(b"".join(encoded), np.uint8), pointers_of(lengths), origins)

    @classmethod
    def of_cells(cls, cells: Sequence[Cell]) -> "Texts":
        origins = np.array([origin for _, origin in cells], np.uint8)
        return cls.of(text for text, _ in cells).with_origins(origins if origins.any() else None)

    @classmethod
    def joined(cls, parts: Sequence["Texts"]) -> "Texts":
        data, lengths = map(np.concatenate, zip(*(part.end_to_end() for part in parts), strict=True))
        all_text = all(part.origins is None for part in parts)
        origins = None if all_text else np.concatenate([part.all_origins() for part in parts])
        return cls.between(data, pointers_of(lengths), origins)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, index: int) -> str:
        return self.data[self.starts[index] + self.gap : self.ends[index]].tobytes().decode()

    def __reduce__(self) -> tuple:
        return Texts.between, (*self.packed(), self.origins)

    def cell(self, index: int) -> Cell:
        return self[index], TEXT if self.origins is None else int(self.origins[index])

    def cells(self) -> list[Cell]:
        return list(zip(self.tolist(), self.all_origins().tolist(), strict=True))

    def all_origins(self) -> np.ndarray:
        return np.zeros(len(self), np.uint8) if self.origins is None else self.origins

    def has_origin(self, origin: int) -> bool:
        return self.origins is not None and bool((self.origins == origin).any())

    def with_origins(self, origins: np.ndarray | None) -> "Texts":
        texts = Texts(self.data, self.starts, self.ends, self.gap, origins)
        texts.span = self.span
        return texts

    def with_origin(self, origin: int) -> "Texts":
        return self.with_origins(np.full(len(self), origin, np.uint8))

    def without_origins(self) -> "Texts":
        return self if self.origins is None else self.with_origins(None)

    def replaced(self, index: np.ndarray, others: "Texts") -> "Texts":
        """The cells with `others` in place of those at `index`."""
        return Texts.joined([self, others]).take(_places_with(len(self), index))

    def tolist(self) -> list[str]:
        data, offsets = self.packed()
        raw = data.tobytes()
        bounds = offsets.tolist()
        return [raw[start:end].decode() for start, end in zip(bounds, bounds[1:], strict=False)]

    def take(self, index: RowIndex) -> "Texts":
        origins = None if self.origins is None else self.origins[index]
        return Texts(self.data, self.starts[index], self.ends[index], self.gap, origins)

    def texts(self) -> "Texts":
        return self

    def lengths(self) -> np.ndarray:
        return self.ends - self.starts - self.gap if self.gap else self.ends - self.starts

    def bare(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Bytes, starts and ends as kernels take them."""
        starts = self.starts + self.gap if self.gap else np.ascontiguousarray(self.starts)
        return self.data, starts, np.ascontiguousarray(self.ends)

    def packed(self, joint: int = -1) -> tuple[np.ndarray, np.ndarray]:
        """A copy of the cells end to end, and their offsets."""
        data = np.empty(int(self.lengths().sum()) + len(self) * (joint >= 0), np.uint8)
        offsets = np.empty(len(self) + 1, np.int64)
        text.pack(*self.bare(), joint, data, offsets)
        return data, offsets

    def end_to_end(self) -> tuple[np.ndarray, np.ndarray]:
        """The cells' bytes, copied only if they do not lie end to end already, and their lengths."""
        lengths = self.lengths()
        return self.span if self.span is not None and len(self.span) == lengths.sum() else self.packed()[0], lengths

    def blanked(self, where: np.ndarray) -> "Texts":
        shorter = Texts(self.data, self.starts, self.ends - self.lengths() * where, self.gap, self.origins)
        shorter.span = self.span
        return shorter

    def fields(self, table_number: int = 0) -> tuple[Field, ...]:
        """The descriptor row through which a kernel finds these cells; see `kernels.table`."""
        starts = self.starts
        ends = self.ends
        stride = starts.strides[0] // 8
        if stride <= 0 or ends.strides != starts.strides or starts.dtype != np.int64:
            starts = starts.astype(np.int64)
            ends = ends.astype(np.int64)
            stride = 1
        return self.data, len(self.data), starts, ends, stride, self.gap, table_number


class Integers:
    """Whole numbers from a typed table, with NO_INTEGER for a missing one."""

    def __init__(self, values: np.ndarray) -> None:
        self.values = np.ascontiguousarray(values, np.int64)

    def __len__(self) -> int:
        return len(self.values)

    def take(self, index: RowIndex) -> "Integers":
        return Integers(self.values[index])

    def blanked(self, where: np.ndarray) -> "Integers":
        return Integers(np.where(where, NO_INTEGER, self.values))

    def texts(self) -> Texts:
        data = np.empty(20 * len(self), np.uint8)
        offsets = np.empty(len(self) + 1, np.int64)
        return Texts.between(data[: text.spell_integers(self.values, data, offsets)], offsets).with_origin(EXACT)

    def fields(self, table_number: int = 0) -> tuple[Field, ...]:
        return None, 0, self.values, self.values, 0, 0, table_number


class Floats:
    """Fractions from a typed table, with NaN for a missing one."""

    def __init__(self, values: np.ndarray) -> None:
        self.values = values

    def __len__(self) -> int:
        return len(self.values)

    def take(self, index: RowIndex) -> "Floats":
        return Floats(self.values[index])

    def blanked(self, where: np.ndarray) -> "Floats":
        return Floats(np.where(where, np.nan, self.values))

    def compact(self) -> Integers | Texts:
        """The same cells in a shape that a dictionary takes."""
        missing = np.isnan(self.values)
        present = np.where(missing, 0, self.values)
        if _are_integers(present):
            whole = present.astype(np.int64)
            whole[missing] = NO_INTEGER
            return Integers(whole)
        from .arrow import spell_floats

        return spell_floats(self.values)

    def texts(self) -> Texts:
        return self.compact().texts()


def _are_integers(values: np.ndarray) -> bool:
    """Whether these floats are whole numbers that say all that the floats do."""
    largest = float(np.abs(values).max(initial=0))
    if not largest < 2**53 or (values != np.rint(values)).any() or np.signbit(values[values == 0]).any():
        return False
    if values.itemsize < 8:
        return largest <= 2 ** (np.finfo(values.dtype).nmant + 1)
    return largest <= 2**24 or bool((values.astype(np.float32) != values).any())  # else they may be rounded float32


class Coded:
    """Cells given as indices into fewer values, not all of which need occur."""

    def __init__(self, index: np.ndarray, values: Texts) -> None:
        self.index = index
        self.values = values

    def __len__(self) -> int:
        return len(self.index)

    def take(self, index: RowIndex) -> "Coded":
        return Coded(self.index[index], self.values)

    def compact(self) -> "Coded":
        """The same cells, with only the values that occur."""
        used = np.zeros(len(self.values), bool)
        used[self.index] = True
        return self if used.all() else Coded((np.cumsum(used) - 1)[self.index], self.values.take(used))

    def texts(self) -> Texts:
        return self.values.take(self.index)


class Timestamps:
    """Times from a typed table, as ticks since 1970. They are spelled only if their text is wanted."""

    def __init__(self, ticks: Integers, per_second: int, zoned: bool, spell: Callable[[], Texts]) -> None:
        self.ticks = ticks
        self.per_second = per_second
        self.zoned = zoned  # so that ticks count in UTC, and not on some unknown clock
        self.texts = spell

    def __len__(self) -> int:
        return len(self.ticks)

    def take(self, index: RowIndex) -> "Timestamps":
        return Timestamps(self.ticks.take(index), self.per_second, self.zoned, lambda: self.texts().take(index))


class Lists:
    """Cell i is the items from `pointers[i]` up to `pointers[i + 1]`.

    `unsplit` marks each item that came as a whole cell and not in a list, and so may hold several, as `a|b` does.
    Maps have `values` beside their items, which are the names. An item that came from no map has an empty one.
    """

    def __init__(
        self, pointers: np.ndarray, items: "Cells", unsplit: np.ndarray | None = None, values: "Cells | None" = None
    ) -> None:
        self.pointers = pointers
        self.items = items
        self.unsplit = unsplit
        self.values = values

    @classmethod
    def of_singles(cls, cells: Texts) -> "Lists":
        return cls(np.arange(len(cells) + 1), cells, np.ones(len(cells), bool))

    @classmethod
    def of_cells(cls, cells: "Cells") -> "Lists":
        return cells if isinstance(cells, Lists) else cls.of_singles(cells.texts())

    @classmethod
    def of_maps(cls, pointers: np.ndarray, names: "Cells", values: "Cells") -> "Lists":
        """An entry without a value is left out. A NaN is a value here, and is spelled so as not to pass for none."""
        if isinstance(values, Floats):
            if len(gaps := np.flatnonzero(np.isnan(values.values))):
                values = values.texts().replaced(gaps, Texts.of(["nan"] * len(gaps)))
            return cls(pointers, names, values=values)
        values = values if isinstance(values, Integers) else values.texts()
        present = values.values != NO_INTEGER if isinstance(values, Integers) else values.lengths() > 0
        if present.all():
            return cls(pointers, names, values=values)
        kept = np.flatnonzero(present)
        return cls(pointers_of(present)[pointers], names.take(kept), values=values.take(kept))

    @classmethod
    def joined(cls, parts: Sequence["Lists"]) -> "Lists":
        pointers = pointers_of(np.concatenate([np.diff(part.pointers) for part in parts]))
        marks = [np.zeros(len(part.items), bool) if part.unsplit is None else part.unsplit for part in parts]
        unsplit = np.concatenate(marks)
        items = Texts.joined([part.items.texts() for part in parts])
        has_maps = any(part.values is not None for part in parts)
        values = Texts.joined([part._all_values() for part in parts]) if has_maps else None
        return cls(pointers, items, unsplit if unsplit.any() else None, values)

    def _all_values(self) -> Texts:
        return Texts.of([""]).take(np.zeros(len(self.items), np.intp)) if self.values is None else self.values.texts()

    def __len__(self) -> int:
        return len(self.pointers) - 1

    def take(self, index: RowIndex) -> "Lists":
        pointers, chosen = take_ragged(self.pointers, index)
        unsplit = None if self.unsplit is None else self.unsplit[chosen]
        return Lists(
            pointers, self.items.take(chosen), unsplit, None if self.values is None else self.values.take(chosen)
        )

    def with_items(self, items: "Cells") -> "Lists":
        return Lists(self.pointers, items, self.unsplit, self.values)

    def grouped(self, pointers: np.ndarray) -> "Lists":
        """Each run of cells between these pointers as one cell."""
        return Lists(self.pointers[pointers], self.items, self.unsplit, self.values)

    def replaced(self, index: np.ndarray, others: "Lists") -> "Lists":
        return Lists.joined([self, others]).take(_places_with(len(self), index))

    def texts(self) -> Texts:
        raise self.refusal()

    def refusal(self) -> CellError:
        """For code that needs single values."""
        return self.map_error() or self.error(self.first_list())

    def map_error(self) -> CellError | None:
        """For code that takes lists without values."""
        if self.values is None or (item := first(self.values.texts().lengths() > 0)) is None:
            return None
        field = quoted("." + self.items.take([item]).texts()[0])
        advice = Advice("name one after a dot, such as {0}, or give a map of numbers to {weighted}", field)
        return self.error_in_item(CellError(item, "it holds an object with fields of its own", advice))

    def first_list(self) -> int:
        """The first cell that is certainly one, for a message."""
        item = 0 if self.unsplit is None else int(self.unsplit.argmin())
        return int(self.pointers.searchsorted(item, "right")) - 1 if self.pointers[-1] else 0

    @staticmethod
    def error(index: int = 0) -> CellError:
        advice = Advice("encode it with {multi_hot}, or name it in {lists} to hash or cross its items")
        return CellError(index, "it holds lists", advice)

    def error_in_item(self, error: CellError) -> CellError:
        """An item's error as that of its cell."""
        return error.at(self.pointers.searchsorted(error.index, "right") - 1)


Cells = Texts | Integers | Floats | Coded | Timestamps | Lists


def take_ragged(pointers: np.ndarray, index: RowIndex) -> tuple[np.ndarray, np.ndarray]:
    """The pointers of the chosen rows, and the positions of their items."""
    starts = pointers[:-1][index]
    lengths = pointers[1:][index] - starts
    taken = pointers_of(lengths)
    places = np.repeat(starts - taken[:-1], lengths)
    places += np.arange(len(places))
    return taken, places


def spell_float(value: float | np.floating) -> str:
    """The shortest text that reads back as the value; a whole one is an integer."""
    if value != value:
        return ""
    if float(value).is_integer():
        is_exact = abs(float(value)) <= (2**53 if isinstance(value, float) else 2**11)
        return str(int(value)) if is_exact else np.format_float_positional(value, trim="-")
    is_positional = isinstance(value, np.floating) and bool(np.greater_equal(np.abs(value), 1e-4))
    return np.format_float_positional(value) if is_positional else str(value)
