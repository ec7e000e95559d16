"""Cuts a file of delimited text into blocks of whole rows."""

import codecs
import os
import re
from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from ..core.parallel import scratch
from ..errors import InputError, counted, listed
from ..kernels import lines
from ..names import Names
from .block import Block, Parser, encoding_error
from .bytes import ByteSource
from .dialect import MAX_ROW_BYTES, QUOTE_ADVICE
from .dropped import digests
from .input import Input, Part, Request
from .layout import Layout, Recogniser, skip_lines
from .sample import MAX_TITLE_ROWS, Sample

_SAMPLE_BYTES, _SAMPLE_LINES = 1 << 16, 40
_BLOCK_ROWS, _SMALLEST_BLOCK, _LARGEST_BLOCK = 16_000, 2 << 20, 16 << 20


class TextInput(Input):
    _limit: int | None = None
    _end = 0

    def __init__(self, data: ByteSource, request: Request) -> None:
        self.data, self.reading, self.line = data, request.reading, 1
        head, notes = self._sample(), [] if data.format == "text" else [data.format]
        head, left = head.removeprefix(codecs.BOM_UTF8), self.reading.skip_rows or 0
        skipped: list[bytes] = []
        while left and head:
            own = head.splitlines()[:left]
            skipped = (skipped + own)[-MAX_TITLE_ROWS:]
            head, left = self._sample_after(head, len(own)), left - len(own)
        first_skipped = self.line - len(skipped)
        notes += [f"{counted(self.line - 1, 'line')} skipped"] if self.line > 1 else []
        separator = self.reading.separator
        if hint := re.match(rb'"?sep=([\t -~]{1,2}?)"?[,;\t]*[\r\n]', head, re.IGNORECASE):
            head, separator = self._sample_after(head, 1), separator or hint[1].decode()
            notes.append("a sep= line")
        self._check_text(head)
        whole_lines = head if head.endswith(b"\n") else head + b"\n"
        layout = Recogniser(whole_lines, data.name, self.line, request).layout(separator)
        self.dialect, self.names = layout.dialect, Names(layout.names, data.name)
        self.reordered = layout.reordered
        self.dropped = layout.dropped
        if skipped and not layout.has_header:
            self.dropped = self._check_skipped(skipped, first_skipped, whole_lines, layout, request)
        self.recognised = ", ".join([*notes, layout.description])
        data.put_back(head[skip_lines(head, layout.data_line) :])
        self.line += layout.data_line
        row_bytes = len(head) // max(head.count(b"\n"), head.count(b"\r"), 1)
        self.block_size = request.block_size or min(max(_BLOCK_ROWS * row_bytes, _SMALLEST_BLOCK), _LARGEST_BLOCK)

    def _check_skipped(
        self, skipped: list[bytes], first_line: int, below: bytes, layout: Layout, request: Request
    ) -> frozenset[int]:
        """Refuses an inherited --skip-rows that may drop a row. Returns the digests of the dropped cells."""
        columns = request.reading.columns or layout.names
        separator = layout.dialect.separator if layout.names else self.reading.separator or ","
        cells: list[str] = []
        for number, line in enumerate(skipped, first_line):
            if not (own := Sample(line + b"\n", separator, self.reading).rows(1)):
                continue
            cells += own[0]
            widths = (
                (len(layout.names), layout.dialect.width) if layout.names else range(len(columns) - 1, len(columns) + 1)
            )
            inherited = request.inherited
            if inherited and inherited.skip_rows and len(own[0]) in widths:
                if inherited.may_be_data(Sample(line + b"\n" + below, separator, self.reading), 0, columns):
                    count = self.reading.skip_rows
                    cause = f"training had --skip-rows {count}, but here {listed(own[0], 8)} may be data"
                    advice = f"pass --skip-rows 0 if this file starts with its rows, or --skip-rows {count} to drop it"
                    raise InputError(f"{cause}; {advice}", self.data.name, number)
        return digests(cells)

    def _sample(self) -> bytes:
        """The next whole lines: enough to recognise the file by."""
        head = b""
        while True:
            more = bytearray(max(_SAMPLE_BYTES, min(len(head), _LARGEST_BLOCK)))
            size = self.data.fill(more)
            head += more[:size]
            end = max(head.rfind(b"\n"), head.rfind(b"\r", 0, -1)) + 1
            if size < len(more):
                return head
            if len(head) - end > MAX_ROW_BYTES or len(head) > 2 * MAX_ROW_BYTES:
                raise self._too_long(self.line + len(head[:end].splitlines()))
            rows = head[:end].lstrip(b' \t\r\n,;|:"')  # blank and bare lines show nothing
            if rows and (max(rows.count(b"\n"), rows.count(b"\r")) > _SAMPLE_LINES or len(head) >= _LARGEST_BLOCK):
                self.data.put_back(head[end:])
                return head[:end]

    def _sample_after(self, head: bytes, count: int) -> bytes:
        self.data.put_back(head[skip_lines(head, count) :])
        self.line += count
        return self._sample()

    def _check_text(self, head: bytes) -> None:
        first = head[: skip_lines(head, 1)]
        if head[257:262] == b"ustar" and b"\0" in head[:257]:
            raise InputError("this is a tar archive; unpack it first", self.data.name)
        try:
            first.decode()
        except UnicodeDecodeError as error:
            raise InputError(encoding_error(first, error.start, self.reading), self.data.name, self.line) from None
        if re.match(rb'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:', head) and not self.reading.columns and not self.reading.header:
            raise InputError("this is JSON; convert it to CSV or Parquet first", self.data.name)
        if first.count(b"\0") * 4 > len(first):
            cause = "the line is full of NUL bytes; if it is text, name its encoding, such as --encoding utf-16-le"
            raise InputError(cause, self.data.name, self.line)

    def _too_long(self, line: int) -> InputError:
        cause = f"the row is longer than {MAX_ROW_BYTES >> 20} MiB, which is the limit; a quote may never close"
        return InputError(f"{cause}: {QUOTE_ADVICE}", self.data.name, line)

    def parts(self, positions: Sequence[int], has_label: bool) -> Iterator[Part]:
        parser = Parser(self.data.name, self.dialect, self.reading, positions)
        try:
            for block in self.blocks(has_label):
                yield partial(parser.parse, block)
        finally:
            self.close()

    def restrict(self, start: int, stop: int, exact_start: int | None, first_line: int | None) -> tuple[int, int]:
        if not self.data.is_plain:
            return super().restrict(start, stop, exact_start, first_line)
        raw = self.data.raw
        first, size = raw.tell(), raw.seek(0, os.SEEK_END)
        start, self._end = (self._row_start(position, first, size) for position in (start, stop))
        start = start if exact_start is None else exact_start
        self._end = max(self._end, start)
        self._limit = None if self._end == size else self._end - start
        self.line = first_line or self.line
        raw.seek(start)
        return start, self.line

    def _row_start(self, position: int, first: int, size: int) -> int:
        """A line start after the position that has data after it, or the end. It may lie inside quotes."""
        if position <= first:
            return first
        self.data.raw.seek(position)
        head = self._sample()
        skipped = skip_lines(head, 1)
        position, head = position + skipped, head[skipped:]
        while position < size and not self.dialect.data_end(np.frombuffer(head and head + b"\n", np.uint8)):
            position, head = position + len(head), self._sample()
            if not head:
                return size
        return min(position + self._likely_row(head), size)

    def _likely_row(self, head: bytes) -> int:
        """The first of some line starts from which whole rows follow. Ranges that start wrong are redone one by one."""
        data, found, start = np.frombuffer(head, np.uint8), np.zeros(1, np.int64), 0
        for line in head.splitlines(keepends=True)[: 5 * _SAMPLE_LINES]:
            if end := self.dialect.cut(data[start:], found):
                rows = data[start : start + end]
                tidied = self.dialect.tidy_sample(rows, bad_rows="error")
                if len(tidied.lines) and not tidied.fault:
                    return start
            start += len(line)
        return 0

    def reached(self) -> tuple[int, int]:
        return (self._end, self.line) if self.data.is_plain else super().reached()

    def blocks(self, has_label: bool) -> Iterator[Block]:
        """Each block lies in the scratch of the thread that draws it."""
        dialect, carried, reported, found = self.dialect, b"", 0, np.zeros(1, np.int64)
        limit = self._limit
        on_bare = lines.SKIP if has_label and self.reading.blank_lines != "missing" else lines.KEEP
        while True:
            size = len(carried) + max(self.block_size, min(len(carried), _LARGEST_BLOCK))
            buffer = scratch("block", size + 2)
            buffer[0], data = lines.LF, buffer[1:]  # pyarrow would strip a byte-order mark from the start
            data[: len(carried)] = np.frombuffer(carried, np.uint8)
            wanted = size - len(carried) if limit is None else min(size - len(carried), limit)
            got = self.data.fill(data[len(carried) : len(carried) + wanted])
            size, at_end = len(carried) + got, got < wanted
            limit = limit and limit - got
            whole_size = size
            if (at_end or limit == 0) and size and data[size - 1] != lines.LF:
                data[size], size = lines.LF, size + 1
            end = dialect.cut(data[:size], found)
            if at_end and end < size:
                end, found[0] = size, lines.QUOTED | lines.UNTIDY
            # Without a label, whether bare lines are rows depends on data following them.
            data_end = end if has_label or limit == 0 else dialect.data_end(data[:end])
            ends = (data_end, end) if at_end else (data_end,)
            carried = data[ends[-1] : size].tobytes()
            if data_end < end and at_end:
                trailing = buffer[data_end : end + 1].copy()
            if data_end:
                block = self._block(buffer[: data_end + 1], found, on_bare, self.data.progress() - reported)
                reported += block.size
                yield block
            if at_end:
                if data_end < end:
                    yield self._block(trailing, np.array([lines.UNTIDY]), dialect.on_doubtful_line, 0)
                return
            if limit == 0:
                self._end -= max(whole_size - end, 0)  # a row goes on beyond the range, so it belongs to the next
                return
            if len(carried) > MAX_ROW_BYTES:
                raise self._too_long(self.line)

    def _block(self, buffer: np.ndarray, found: np.ndarray, on_bare: int, size: int) -> Block:
        count = self.dialect.survey(buffer[1:], found)
        self.line += count
        return Block(buffer, self.line - count, count, int(found[0]), on_bare, size)

    def close(self) -> None:
        self.data.close()
