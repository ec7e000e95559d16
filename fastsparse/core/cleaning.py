"""Turns the text of cells into categories: trimmed, and in Unicode NFC."""

import unicodedata
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from ..errors import CellError
from ..kernels import text
from ..kernels.runtime.descriptors import Descriptor
from .cells import Cells, Texts, as_bytes

MAX_COMBINING_MARKS = 256  # in a row; putting them in Unicode's order takes a time that follows their square


def clean_text(value: str, missing: Sequence[str] = (), normalises: bool = True) -> str:
    """The category of one cell. `clean` does the same to many."""
    value = value.strip()
    if not normalises:
        return "" if value in missing else value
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


def clean(cells: Cells, missing: Sequence[str] = (), normalises: bool = True) -> Texts:
    """The cells trimmed and in Unicode NFC, with the words for a missing value emptied."""
    raw = cells.texts()
    cleaned = raw if raw.span is not None and text.is_bare(raw.span) else _trimmed(raw, normalises)
    if not missing:
        return cleaned
    data, starts, ends = cleaned.bare()
    ends = ends.copy()
    for word in missing:
        text.blank_word(data, starts, ends, as_bytes(word))
    blanked = Texts(data, starts, ends, origins=raw.origins)
    blanked.span = cleaned.span
    return blanked


def _trimmed(raw: Texts, normalises: bool) -> Texts:
    starts = np.empty(len(raw), np.int64)
    ends = np.empty(len(raw), np.int64)
    beyond_ascii = text.trim(Descriptor.of([raw.fields()]), len(raw), starts, ends)
    cleaned = Texts(raw.data, starts, ends, origins=raw.origins)
    if not normalises or not beyond_ascii:
        return cleaned
    if not unicodedata.is_normalized("NFC", str(cleaned.packed(joint=10)[0].data, "utf-8")):
        for index in np.flatnonzero(cleaned.lengths() > 2 * MAX_COMBINING_MARKS).tolist():
            if _has_too_many_marks(cleaned[index]):
                raise CellError(index, _TOO_MANY_MARKS)
        # One call for all: the byte 0xFF, which no UTF-8 holds, marks where each cell ends.
        joined = unicodedata.normalize("NFC", str(cleaned.packed(joint=0xFF)[0].data, "utf-8", "surrogateescape"))
        data = np.frombuffer(joined.encode("utf-8", "surrogateescape"), np.uint8)
        ends = np.flatnonzero(data == 0xFF)
        cleaned = Texts(data, np.concatenate([[0], ends[:-1] + 1]), ends, origins=raw.origins)
    return cleaned
