"""Tells JSON Lines from other text, and names the forms that only look like it."""

import codecs
import json
import re

from ...core.nesting import MAX_DEPTH
from ...errors import Advice, InputError, Place, quoted
from ..text.dialect import with_comment_advice

_OBJECT = rb'\s*\{\s*(?:"(?:[^"\\\r\n]|\\.)*"\s*:|\}\s*[\r\n]\s*\{)'
_ARRAY = rb'\s*\[\s*(?:\{\s*["}]|\[|"(?:[^"\\\r\n]|\\.)*"\s*,\s*["\d].*\]\s*[\r\n])'
_PYTHON_DICT = rb"\s*\[?\{\s*u?'[^'\r\n]*'\s*:"
_TO_LINES = Advice("write one object a line, as `jq -c '.[]'` or pandas' to_json(orient=\"records\", lines=True) does")


def starts_as_json(text: bytes) -> bool:
    text = text.removeprefix(codecs.BOM_UTF8)
    return text.lstrip().startswith((b"{", b"[")) and any(
        re.match(form, text) for form in (_OBJECT, _ARRAY, _PYTHON_DICT)
    )


def document_error(source: str) -> InputError:
    return InputError("this is one JSON document, not JSON Lines", source, advice=_TO_LINES)


def parsed_line(line: bytes) -> dict | None:
    try:
        record = json.loads(line.decode("utf-8-sig"))
    except (ValueError, RecursionError):
        return None
    return record if isinstance(record, dict) else None


def refuse_other_form(text: bytes, place: Place) -> None:
    """For the start of a file. Only here does --bad-rows skip not apply, since every line would be dropped."""
    text = text.removeprefix(codecs.BOM_UTF8).lstrip()
    first_line = b"".join(text.splitlines()[:1])
    if re.match(_PYTHON_DICT, text):
        raise bad_line_error(first_line, place)
    if text.startswith(b"["):
        raise place.error("this is a JSON array, not JSON Lines", _TO_LINES)
    if first_line.rstrip().endswith((b"{", b"[", b",")) and not first_line.rstrip().endswith(b"},"):
        advice = Advice("put each object on one line, as `jq -c .` does")
        raise place.error("this JSON is spread over lines, and JSON Lines has an object on each", advice)


def refuse_comment_above(text: bytes, place: Place) -> None:
    """Or the comment would be taken for the header of delimited text."""
    comments = re.match(rb"(#|//)[^\r\n]*+\s++(?:\1[^\r\n]*+\s++)*+", text)
    if comments and re.match(_OBJECT, text[comments.end() :]):
        advice = Advice("pass {comment} '{0}'", chr(text[0]))
        raise place.error("this is a comment above JSON Lines, which has none", advice)


def bad_line_error(line: bytes, place: Place) -> InputError:
    text = line.decode(errors="replace").lstrip("\ufeff")
    if re.match(_PYTHON_DICT, line):
        advice = Advice("in Python, give map(ast.literal_eval, open(path)) as the input")
        return place.error("this is a Python literal, not JSON", advice)
    advice = Advice("{bad_rows} skip drops such lines")
    try:
        is_object = isinstance(json.loads(text, parse_int=str), dict)
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at').lower()} at character {error.pos + 1}"
        near = f", near {quoted(text[max(error.pos - 20, 0) : error.pos + 20])}"
        return place.error(f"this is not JSON: {cause}{near}", with_comment_advice(advice, line))
    except RecursionError:
        is_object = True
    if is_object:
        return place.error(f"this is nested more than {MAX_DEPTH} deep, which is the limit", advice)
    return place.error(f"{quoted(text)} is not a JSON object", advice)
