"""One input that is not open yet, and how it is opened by what it holds."""

import copy
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain, islice
from typing import IO, Any

from ..columns.names import Names
from ..errors import Advice, InputError
from ..files.changes import Identity, identity
from ..files.locations import FileReference, absolute, is_uri, open_raw
from .bytes import ByteSource
from .input import Input, ReadRequest
from .listing import STDIN
from .partitions import Partition, PartitionedInput, without_keys
from .text.opening import open_text
from .typed.objects import is_named_row


class Source:
    """A location, an open file, or a table, records or batches in memory."""

    can_be_divided = True  # into ranges of its bytes, perhaps
    partition: Partition | None = None

    def __init__(self, given: Any) -> None:
        self._given = given
        self.location = given if isinstance(given, str) else None

    @property
    def name(self) -> str:
        """Of a location or an open file, for messages."""
        if self.location == STDIN:
            return "standard input"
        return self._given if self.location else str(getattr(self._given, "name", "the stream"))

    @property
    def files(self) -> list[FileReference]:
        """Those that it reads, as far as that can be told."""
        if self.location not in (None, STDIN):
            return [str(self.location)]
        if not self.location and not self._is_open_file:
            return []
        try:
            return [(sys.stdin if self.location else self._given).fileno()]
        except (AttributeError, OSError, ValueError):
            return []

    @property
    def path_values(self) -> dict[str, str]:
        """Those of its partition, which a link can change while the file stays the same."""
        return self.partition.values if self.partition else {}

    @property
    def _is_open_file(self) -> bool:
        return hasattr(self._given, "readinto") or hasattr(self._given, "readline")

    def identity(self) -> Identity | None:
        """None for anything but the location of a file."""
        return None if self.location is None else identity(self.location)

    def size(self) -> int | None:
        """What its batches will report to the progress bar, if that is known."""
        return os.path.getsize(self.location) if self.location and os.path.isfile(self.location) else None

    def is_file(self) -> bool:
        """Whether it can be opened at any time, as a pipe cannot."""
        return (
            self.location is not None
            and self.location != STDIN
            and (is_uri(self.location) or os.path.isfile(self.location))
        )

    def is_generator(self) -> bool:
        """Whether drawing from it runs the caller's Python, which may be bound to its thread, as sqlite3 is."""
        return isinstance(self._given, Iterator) and not self._is_open_file and not self._is_arrow_stream

    @property
    def _is_arrow_stream(self) -> bool:
        return hasattr(self._given, "read_next_batch")

    def can_be_read_again(self) -> bool:
        if self.location is not None:
            return self.identity() is not None
        return not (isinstance(self._given, Iterator) or self._is_arrow_stream or hasattr(self._given, "read"))

    def for_workers(self) -> "Source":
        """As a process in another working folder finds it. It keeps its name."""
        other = copy.copy(self)
        other.location = self.location and absolute(self.location)
        return other

    def open(self, request: ReadRequest) -> Input:
        if self.partition is None:
            return self._open(request)
        own = self._open(request._replace(expected=without_keys(request.expected, self.partition.values)))
        return PartitionedInput(own, self.partition)

    def _open(self, request: ReadRequest) -> Input:
        if self.location is None and not self._is_open_file:
            return self._open_objects(request)
        data = self._bytes()
        try:
            data.unpack(request.reading.encoding)
            if data.format == "text":
                return open_text(data, request)
            from .typed.arrow_file import ArrowFileInput
            from .typed.parquet import ParquetInput

            if data.format == "parquet":
                return ParquetInput(data, self.location if data.is_plain else None, request)
            return ArrowFileInput(data, request)
        except Exception:
            data.close()
            raise

    def _open_objects(self, request: ReadRequest) -> Input:
        from .records.generators import GeneratorInput, records_of_rows
        from .typed.frames import TableInput

        if request.joined and _differ_in_keys(self._given):  # a table could not tell None from an absent key
            return GeneratorInput(iter(self._given), request, known=len(self._given))
        if not self.is_generator():
            return TableInput(self._given, request)
        head = list(islice(self._given, 1))
        items = chain(head, self._given)
        if head and isinstance(head[0], Mapping):
            return GeneratorInput(items, request)
        if head and (is_named_row(head[0]) or isinstance(head[0], tuple)):
            records = GeneratorInput(records_of_rows(items, _names_in_row(head[0], self._given, request)), request)
            records.index_columns = ["Index"] if type(head[0]).__name__ == "Pandas" else []  # from `itertuples`
            return records
        return TableInput(items, request)

    def _bytes(self) -> ByteSource:
        raw = self._raw()
        try:
            return ByteSource(raw, self.name, owned=self.location is not None)
        except Exception:
            if self.location is not None:
                raw.close()
            raise

    def _raw(self) -> IO[bytes]:
        if self.location == STDIN:
            if sys.stdin is None:
                raise InputError("standard input is closed")
            return open(sys.stdin.fileno(), "rb", closefd=False)
        if self.location is not None:
            return open_raw(self.location)
        if not hasattr(self._given, "readinto"):
            raise InputError("an open file must be in binary mode")
        return self._given


def _differ_in_keys(given: object) -> bool:
    """Whether it is a list of records, and not all have the same keys."""
    if not isinstance(given, list | tuple) or not all(isinstance(record, Mapping) for record in given):
        return False
    return any(record.keys() != given[0].keys() for record in given)


def _names_in_row(row: Any, stream: object, request: ReadRequest) -> Sequence[str]:
    """Those of a named tuple, or of a database's row or cursor. In training, --columns comes first."""
    own = row.keys() if is_named_row(row) else getattr(row, "_fields", None)
    own = own or [column[0] for column in getattr(stream, "description", None) or ()]
    given = request.reading.columns
    if not (names := (given or own) if request.inherited is None else (own or given)):
        raise InputError("these rows have no names for their values", advice=Advice("pass {columns}"))
    return Names(list(map(str, names)), "the rows", is_text=False).names
