"""Opens text as delimited rows or as JSON Lines, whichever it holds."""

from ...columns.names import loose
from ...errors import InputError, Place
from ..bytes import ByteSource
from ..input import Input, ReadRequest
from ..records.json_forms import document_error, parsed_line, refuse_comment_above, starts_as_json
from .delimited import TextInput
from .top import Top

_PEEKED_BYTES = 1 << 12


def open_text(data: ByteSource, request: ReadRequest) -> Input:
    reading = request.reading
    top = _top_of(data)
    was_training_skip = request.inherited is not None and request.inherited.skip_rows
    if not (was_training_skip and _is_json(top, request)):
        top.skip_rows(reading.skip_rows or 0)
    if reading.comment not in (None, "none"):
        top.drop_comments(str(reading.comment).encode())
    if not _is_json(top, request):
        if not reading.comment and not reading.columns and not reading.header:
            refuse_comment_above(top.text, Place(data.name, top.line))
        return TextInput(top, request)
    from ..records.json_lines import JsonInput

    return JsonInput(top, request)


def _top_of(data: ByteSource) -> Top:
    room = memoryview(bytearray(_PEEKED_BYTES))
    start = bytes(room[: data.fill(room)])
    data.put_back(start)
    try:
        return Top(data)
    except InputError as error:
        if error.line == 1 and starts_as_json(start):  # too long for a row
            raise document_error(data.name) from None
        raise


def _is_json(top: Top, request: ReadRequest) -> bool:
    """Delimited text may start with a column of JSON. Then --columns names other things than its keys."""
    if not starts_as_json(top.text):
        return False
    if not request.reading.columns:
        return True
    record = parsed_line(top.text.lstrip().splitlines()[0]) or {}
    return not set(map(loose, record)).isdisjoint(map(loose, request.reading.columns))
