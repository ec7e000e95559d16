"""Finds the values of some top-level keys in a block of JSON Lines."""

import json
import math
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ...core.cells import Texts
from ...core.nesting import MAX_DEPTH
from ...core.scratch import Scratch
from ...errors import InputError, Place
from ...kernels import json_lines as kernels
from ...kernels.fields import LF
from ...scan.batch import Lines
from ..text.block import TextBlock
from ..text.dialect import Dialect
from .json_forms import bad_line_error

_MOST_VALUES = 1 << 20  # at a time, however few of the keys each record has
_RECENT_KEYS = 1 << 10
_COUNTED = {kernels.BLANK: "blank line", kernels.COMMENTS: "comment", kernels.SKIPPED: "bad JSON"}
_SPANS = Scratch()


class KeyValues(NamedTuple):
    """What some records have under one key, as `kernels.json_lines` describes it. It lies in this thread's scratch."""

    text: np.ndarray
    kinds: np.ndarray
    spans: np.ndarray  # undefined where there is no value
    all_kinds: int

    def texts(self, rows: np.ndarray | slice) -> Texts:
        """A string without its quotes."""
        return Texts(self.text, self.spans[rows, kernels.START], self.spans[rows, kernels.END])

    def object_rows(self) -> np.ndarray | None:
        """The rows that hold objects, or None if any holds an array."""
        rows = np.flatnonzero(self.kinds == kernels.NESTED)
        return None if (self.text[self.spans[rows, kernels.START]] != kernels.OBJECT).any() else rows

    def as_lines(self, rows: np.ndarray) -> bytes:
        """Each value as it is written, with LF after it."""
        quotes = (self.kinds[rows] & (kernels.STRING | kernels.ESCAPED)) > 0
        values = Texts(self.text, self.spans[rows, kernels.START] - quotes, self.spans[rows, kernels.END] + quotes)
        return values.packed(joint=LF)[0].tobytes()

    def objects(self, rows: np.ndarray) -> list[object]:
        return json.loads(b"[%s]" % self.as_lines(rows)[:-1].replace(b"\n", b","), parse_int=_integer)


def _integer(digits: str) -> object:
    from decimal import Decimal

    return int(digits) if len(digits) < 1000 else Decimal(digits)  # `int` has a limit


class SplitRecords(NamedTuple):
    values: dict[str, KeyValues]
    lines: Lines
    has_other_keys: bool
    skipped: Counter[str]
    fault: InputError | None = None  # in the line after them


class JsonSplitter:
    def __init__(self, keys: Iterable[str]) -> None:
        self._keys = list(dict.fromkeys(keys))
        encoded = [key.encode(errors="surrogatepass") for key in self._keys]
        self._packed = np.frombuffer(b"".join(encoded), np.uint8)
        self._offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
        self._slots = np.full(4 << len(encoded).bit_length(), -1, np.int64)
        self._longest_escaped = 6 * max(map(len, encoded), default=0) + 2
        kernels.place_keys(self._packed, self._offsets, self._slots)

    def within(self, values: KeyValues, rows: np.ndarray) -> SplitRecords:
        """For the objects at these rows, which are records themselves, and then for an empty one."""
        lines = values.as_lines(rows) + b"{}\n"
        text = np.frombuffer(lines + bytes(kernels.PADDING), np.uint8)
        state = np.zeros(kernels.STATE_FIELDS, np.int64)
        state[kernels.COMMENT] = -1
        spans = np.empty((len(rows) + 1, len(self._keys), kernels.SPAN_FIELDS), np.int64)
        return self._split_some(text, len(lines), spans, state)

    def split(self, block: TextBlock, source: str, dialect: Dialect) -> Iterator[SplitRecords]:
        """Each is valid until the next is drawn."""
        size = block.rows.end
        text = block.buffer[1:]
        if len(text) < size + kernels.PADDING:
            text = np.concatenate([block.text, np.zeros(kernels.PADDING, np.uint8)])
        state = np.zeros(kernels.STATE_FIELDS, np.int64)
        state[kernels.LINE] = block.first_line
        state[kernels.COMMENT] = dialect.comment
        state[kernels.SKIPS_BAD] = dialect.bad_rows == "skip"
        most_rows = min(block.rows.line_count, max(_MOST_VALUES // max(len(self._keys), 1), 1))
        shape = most_rows, len(self._keys), kernels.SPAN_FIELDS
        while state[kernels.POSITION] < size and not state[kernels.IS_BAD]:
            records = self._split_some(text, size, _SPANS.get(math.prod(shape), np.int64).reshape(shape), state)
            if state[kernels.IS_BAD]:
                line = text[state[kernels.POSITION] : size].tobytes().splitlines()[0]
                records = records._replace(fault=bad_line_error(line, Place(source, int(state[kernels.LINE]))))
            yield records

    def _split_some(self, text: np.ndarray, size: int, spans: np.ndarray, state: np.ndarray) -> SplitRecords:
        most_rows, count, _ = spans.shape
        kinds = np.zeros((count, most_rows), np.uint8)
        lines = np.empty(most_rows, np.int64)
        rooms = np.empty(self._longest_escaped, np.uint8), np.empty(MAX_DEPTH, np.uint8)
        recent = np.zeros(_RECENT_KEYS * kernels.RECENT_FIELDS, np.int64)
        keys = self._packed, self._offsets, self._slots
        rows = kernels.split_records(text, size, *keys, *rooms, recent, kinds, spans, lines, state)

        all_kinds = np.bitwise_or.reduce(kinds[:, :rows], axis=1).tolist()
        values = {
            key: KeyValues(text, kinds[at, :rows], spans[:rows, at], all_kinds[at]) for at, key in enumerate(self._keys)
        }
        skipped = +Counter({name: int(state[field]) for field, name in _COUNTED.items()})
        state[list(_COUNTED)] = 0
        has_no_breaks = rows and lines[rows - 1] - lines[0] == rows - 1
        row_lines = range(int(lines[0]), int(lines[0]) + rows) if has_no_breaks else lines[:rows]
        return SplitRecords(values, row_lines, bool(state[kernels.OTHER_KEYS]), skipped)
