"""Columns of cells, in the shapes in which readers find them."""

import unicodedata
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from ..errors import CellError
from ..kernels import text
from ..kernels.native import address
from ..kernels.table import NO_INTEGER
from .parallel import scratch


def as_bytes(value: str) -> np.ndarray:
    return np.frombuffer(value.encode(), np.uint8)


def first(mask: np.ndarray) -> int | None:
    """The position of the first true element."""
    return int(mask.argmax()) if mask.any() else None


def pointers_of(lengths: np.ndarray) -> np.ndarray:
    pointers = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=pointers[1:])
    return pointers


class Texts:
    """Cell i is the UTF-8 in `data[starts[i] + gap : ends[i]]`. An empty cell is a missing one.

    `typed` says that the cells spell the numbers or booleans of a typed table, so that the spelling is ours.
    """

    __slots__ = ("data", "ends", "gap", "span", "starts", "typed")

    def __init__(self, data: np.ndarray, starts: np.ndarray, ends: np.ndarray, gap: int = 0, typed: bool = False):
        self.data, self.starts, self.ends, self.gap, self.typed = data, starts, ends, gap, typed
        self.span: np.ndarray | None = None  # bytes within which the cells lie, in order and apart

    @classmethod
    def between(cls, data: np.ndarray, offsets: np.ndarray, typed: bool = False) -> "Texts":
        texts = cls(data, offsets[:-1], offsets[1:], typed=typed)
        texts.span = data[offsets[0] : offsets[-1]]
        return texts

    @classmethod
    def of(cls, values: Iterable[str], typed: bool = False) -> "Texts":
        encoded = [value.encode() for value in values]
        lengths = np.fromiter(map(len, encoded), np.int64, len(encoded))
        return cls.between(np.frombuffer(b"".join(encoded), np.uint8), pointers_of(lengths), typed)

    @classmethod
    def joined(cls, parts: Sequence["Texts"]) -> "Texts":
        data, lengths = map(np.concatenate, zip(*(part.end_to_end() for part in parts), strict=True))
        return cls.between(data, pointers_of(lengths), any(part.typed for part in parts))

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, index: int) -> str:
        return self.data[self.starts[index] + self.gap : self.ends[index]].tobytes().decode()

    def __reduce__(self) -> tuple:
        return Texts.between, (*self.packed(), self.typed)

    def tolist(self) -> list[str]:
        data, offsets = self.packed()
        raw, bounds = data.tobytes(), offsets.tolist()
        return [raw[start:end].decode() for start, end in zip(bounds, bounds[1:], strict=False)]

    def take(self, index: Any) -> "Texts":
        return Texts(self.data, self.starts[index], self.ends[index], self.gap, self.typed)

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
        shorter = Texts(self.data, self.starts, self.ends - self.lengths() * where, self.gap, self.typed)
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

    typed = True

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
        return Texts.between(data[: text.spell_integers(self.values, data, offsets)], offsets, typed=True)

    def describe(self, table_number: int = 0) -> tuple[int, ...]:
        return 0, 0, address(self.values), address(self.values), 0, 0, table_number


class Floats:
    """Fractions from a typed table, with NaN for a missing one."""

    typed = True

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
        if (missing | ((self.values == np.rint(self.values)) & (np.abs(self.values) < 2.0**53))).all():
            whole = np.where(missing, 0, self.values).astype(np.int64)
            whole[missing] = NO_INTEGER
            return Integers(whole)
        from .arrow import spell_floats

        return spell_floats(self.values)

    def texts(self) -> Texts:
        return self.compact().texts()


class Coded:
    """Cells given as indices into fewer values, not all of which need occur."""

    def __init__(self, index: np.ndarray, values: Texts) -> None:
        self.index, self.values, self.typed = index, values, values.typed

    def __len__(self) -> int:
        return len(self.index)

    def take(self, index: Any) -> "Coded":
        return Coded(self.index[index], self.values)

    def texts(self) -> Texts:
        return self.values.take(self.index)


class Timestamps:
    """Times from a typed table, as seconds since 1970. They are spelled only if their text is wanted."""

    typed = False

    def __init__(self, seconds: Integers, zoned: bool, spell: Callable[[], Texts]) -> None:
        self.seconds, self.zoned, self.texts = seconds, zoned, spell

    def __len__(self) -> int:
        return len(self.seconds)

    def take(self, index: Any) -> "Timestamps":
        return Timestamps(self.seconds.take(index), self.zoned, lambda: self.texts().take(index))


class Lists:
    """Cell i is the items from `pointers[i]` up to `pointers[i + 1]`."""

    ONLY_MULTI_HOT = "it holds lists, which only --multi-hot can encode"

    def __init__(self, pointers: np.ndarray, items: "Cells") -> None:
        self.pointers, self.items = pointers, items
        self.typed: bool = items.typed

    def __len__(self) -> int:
        return len(self.pointers) - 1

    def take(self, index: Any) -> "Lists":
        pointers, chosen = take_ragged(self.pointers, index)
        return Lists(pointers, self.items.take(chosen))

    def texts(self) -> Texts:
        raise CellError(0, self.ONLY_MULTI_HOT)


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
        return str(int(value))
    return np.format_float_positional(value) if isinstance(value, np.floating) and abs(value) >= 1e-4 else str(value)


def clean_text(value: str, missing: Sequence[str] = ()) -> str:
    """The category of one cell. `clean` does the same to many."""
    value = unicodedata.normalize("NFC", value.strip())
    return "" if value in missing else value


def clean(cells: Cells, missing: Sequence[str] = ()) -> Texts:
    """The cells trimmed and in Unicode NFC, with the words for a missing value emptied."""
    raw = cells.texts()
    if not missing and raw.span is not None and text.is_bare(raw.span):
        return raw
    starts, ends = np.empty(len(raw), np.int64), np.empty(len(raw), np.int64)
    beyond_ascii = text.trim(np.array(raw.describe(), np.int64), len(raw), starts, ends)
    cleaned = Texts(raw.data, starts, ends, typed=raw.typed)
    if beyond_ascii and not unicodedata.is_normalized("NFC", str(cleaned.packed(joint=10)[0].data, "utf-8")):
        # One call for all: the byte 0xFF, which no UTF-8 holds, marks where each cell ends.
        joined = unicodedata.normalize("NFC", str(cleaned.packed(joint=0xFF)[0].data, "utf-8", "surrogateescape"))
        data = np.frombuffer(joined.encode("utf-8", "surrogateescape"), np.uint8)
        ends = np.flatnonzero(data == 0xFF)
        cleaned = Texts(data, np.concatenate([[0], ends[:-1] + 1]), ends, typed=raw.typed)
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
    return Lists(pointers, Texts(cells.data, starts[:found], ends[:found], typed=cells.typed))
