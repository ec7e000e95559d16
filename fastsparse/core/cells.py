"""Columns of cells, in the shapes in which readers find them."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from ..errors import CellError
from ..kernels import text
from ..kernels.native import address
from ..kernels.table import NO_INTEGER
from .origins import EXACT, TEXT, Cell
from .parallel import scratch

MAX_COMBINING_MARKS = 256  # in a row; putting them in Unicode's order takes a time that follows their square


def as_bytes(value: str) -> np.ndarray:
    return np.frombuffer(value.encode(), np.uint8)


def first(mask: np.ndarray) -> int | None:
    """The position of the first true element."""
    return int(mask.argmax()) if mask.any() else None


def pointers_of(lengths: np.ndarray) -> np.ndarray:
    pointers = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=pointers[1:])
    return pointers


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
        places = np.arange(len(self))
        places[index] = np.arange(len(self), len(self) + len(others))
        return Texts.joined([self, others]).take(places)

    def tolist(self) -> list[str]:
        data, offsets = self.packed()
        raw, bounds = data.tobytes(), offsets.tolist()
        return [raw[start:end].decode() for start, end in zip(bounds, bounds[1:], strict=False)]

    def take(self, index: Any) -> "Texts":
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

    def describe(self, table_number: int = 0) -> tuple[int, ...]:
        """The row of fields through which a kernel finds these cells."""
        stride = self.starts.strides[0] // 8
        if stride <= 0 or self.ends.strides != self.starts.strides or self.starts.dtype != np.int64:
            self.starts, self.ends, stride = self.starts.astype(np.int64), self.ends.astype(np.int64), 1
        places = address(self.data), len(self.data), address(self.starts), address(self.ends)
        return *places, stride, self.gap, table_number


class Integers:
    """Whole numbers from a typed table, with NO_INTEGER for a missing one."""

    def __init__(self, values: np.ndarray) -> None:
        self.values = np.ascontiguousarray(values, np.int64)

    def __len__(self) -> int:
        return len(self.values)

    def take(self, index: Any) -> "Integers":
        return Integers(self.values[index])

    def blanked(self, where: np.ndarray) -> "Integers":
        return Integers(np.where(where, NO_INTEGER, self.values))

    def texts(self) -> Texts:
        data, offsets = np.empty(20 * len(self), np.uint8), np.empty(len(self) + 1, np.int64)
        return Texts.between(data[: text.spell_integers(self.values, data, offsets)], offsets).with_origin(EXACT)

    def describe(self, table_number: int = 0) -> tuple[int, ...]:
        return 0, 0, address(self.values), address(self.values), 0, 0, table_number


class Floats:
    """Fractions from a typed table, with NaN for a missing one."""

    def __init__(self, values: np.ndarray) -> None:
        self.values = values

    def __len__(self) -> int:
        return len(self.values)

    def take(self, index: Any) -> "Floats":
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

    def take(self, index: Any) -> "Coded":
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

    def take(self, index: Any) -> "Timestamps":
        return Timestamps(self.ticks.take(index), self.per_second, self.zoned, lambda: self.texts().take(index))


class Lists:
    """Cell i is the items from `pointers[i]` up to `pointers[i + 1]`."""

    ONLY_MULTI_HOT = "it holds lists, which only --multi-hot can encode"

    def __init__(self, pointers: np.ndarray, items: "Cells") -> None:
        self.pointers, self.items = pointers, items

    def __len__(self) -> int:
        return len(self.pointers) - 1

    def take(self, index: Any) -> "Lists":
        pointers, chosen = take_ragged(self.pointers, index)
        return Lists(pointers, self.items.take(chosen))

    def texts(self) -> Texts:
        raise CellError(0, self.ONLY_MULTI_HOT)

    def error_in_item(self, error: CellError) -> CellError:
        """An item's error as that of its cell."""
        return CellError(int(self.pointers.searchsorted(error.index, "right")) - 1, str(error))


Cells = Texts | Integers | Floats | Coded | Timestamps | Lists


def take_ragged(pointers: np.ndarray, index: Any) -> tuple[np.ndarray, np.ndarray]:
    """The pointers of the chosen rows, and the positions of their items."""
    starts, lengths = pointers[:-1][index], np.diff(pointers)[index]
    taken = pointers_of(lengths)
    return taken, np.repeat(starts - taken[:-1], lengths) + np.arange(taken[-1])


def spell_float(value: Any) -> str:
    """The shortest text that reads back as the value; a whole one is an integer."""
    if value != value:
        return ""
    if float(value).is_integer():
        is_exact = abs(value) <= (2**53 if isinstance(value, float) else 2**11)
        return str(int(value)) if is_exact else np.format_float_positional(value, trim="-")
    return np.format_float_positional(value) if isinstance(value, np.floating) and abs(value) >= 1e-4 else str(value)


def clean_text(value: str, missing: Sequence[str] = ()) -> str:
    """The category of one cell. `clean` does the same to many."""
    value = value.strip()
    if len(value) > MAX_COMBINING_MARKS and _has_too_many_marks(value):
        raise CellError(0, _TOO_MANY_MARKS)
    value = unicodedata.normalize("NFC", value)
    return "" if value in missing else value


_TOO_MANY_MARKS = f"it has more than {MAX_COMBINING_MARKS} combining marks in a row, which is the limit"


def _has_too_many_marks(value: str) -> bool:
    """The limit holds only for text that needs normalising, since checking for that is quick."""
    if unicodedata.is_normalized("NFC", value):
        return False
    runs = groupby(value, lambda character: unicodedata.combining(unicodedata.normalize("NFD", character)[0]) > 0)
    return any(is_mark and len(list(run)) > MAX_COMBINING_MARKS for is_mark, run in runs)


def clean(cells: Cells, missing: Sequence[str] = ()) -> Texts:
    """The cells trimmed and in Unicode NFC, with the words for a missing value emptied."""
    raw = cells.texts()
    if not missing and raw.span is not None and text.is_bare(raw.span):
        return raw
    starts, ends = np.empty(len(raw), np.int64), np.empty(len(raw), np.int64)
    beyond_ascii = text.trim(np.array(raw.describe(), np.int64), len(raw), starts, ends)
    cleaned = Texts(raw.data, starts, ends, origins=raw.origins)
    if beyond_ascii and not unicodedata.is_normalized("NFC", str(cleaned.packed(joint=10)[0].data, "utf-8")):
        for index in np.flatnonzero(cleaned.lengths() > 2 * MAX_COMBINING_MARKS).tolist():
            if _has_too_many_marks(cleaned[index]):
                raise CellError(index, _TOO_MANY_MARKS)
        # One call for all: the byte 0xFF, which no UTF-8 holds, marks where each cell ends.
        joined = unicodedata.normalize("NFC", str(cleaned.packed(joint=0xFF)[0].data, "utf-8", "surrogateescape"))
        data = np.frombuffer(joined.encode("utf-8", "surrogateescape"), np.uint8)
        ends = np.flatnonzero(data == 0xFF)
        cleaned = Texts(data, np.concatenate([[0], ends[:-1] + 1]), ends, origins=raw.origins)
    for word in missing:
        text.blank_word(cleaned.data, cleaned.starts, ends := cleaned.ends.copy(), as_bytes(word))
        cleaned.ends = ends
    return cleaned


def split_items(cells: Texts, separator: str) -> Lists:
    """The items' positions lie in this thread's scratch."""
    joint = as_bytes(separator)
    room = len(cells) + int(cells.lengths().sum()) // len(joint)
    pointers, (starts, ends) = np.empty(len(cells) + 1, np.int64), scratch("items", 2 * room, np.int64).reshape(2, -1)
    found = text.split_items(*cells.bare(), joint, pointers, starts, ends)
    origins = None if cells.origins is None else np.repeat(cells.origins, np.diff(pointers))
    return Lists(pointers, Texts(cells.data, starts[:found], ends[:found], origins=origins))
