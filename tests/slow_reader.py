"""The row rules of docs/reading.md, a character at a time. It shares no code with the readers that it checks."""

import re
import unicodedata
from collections import Counter
from typing import NamedTuple

CONTROLS = dict(zip("btnvfr0Z", "\b\t\n\v\f\r\0\x1a", strict=True))
LINE_END = re.compile(r"\r\n|\r|\n")


class Refused(Exception):
    """Its argument is the line."""


class Row(NamedTuple):
    line: int
    fields: list[str]
    text: str
    is_bare: bool
    is_blank: bool


class SlowReader:
    def __init__(self, text, separator, quote='"', escape=None, comment=None):
        self.text = text if text.endswith("\n") else text + "\n"
        self.in_runs = separator == "spaces"
        self.separator, self.quote, self.comment = " " if self.in_runs else separator, quote, comment
        self.inner_escape = escape and escape[0]
        self.escape = None if escape == '\\"' else escape

    def line_at(self, at):
        return 1 + len(LINE_END.findall(self.text[:at]))

    def ends_field(self, at):
        return at >= len(self.text) or self.text[at] in "\r\n" or self.text.startswith(self.separator, at)

    def after_padding(self, at):
        while not self.ends_field(at) and self.text[at] in " \t":
            at += 1
        return at

    def after_run(self, at):
        while self.in_runs and at < len(self.text) and self.text[at] in " \t":
            at += 1
        return at

    def unquoted(self, at):
        value, start = "", at
        while not self.ends_field(at):
            is_escaped = self.text[at] == self.escape
            at += is_escaped
            value, at = value + (CONTROLS.get(self.text[at], self.text[at]) if is_escaped else self.text[at]), at + 1
        return "" if self.escape and self.text[start:at] == "\\N" else value, at

    def field(self, start):
        """Its value, and where it ends."""
        text, start = self.text, self.after_padding(start)
        if start == len(text) or text[start] != self.quote:
            return self.unquoted(start)
        value, at = "", start + 1
        while at < len(text) and (text[at] != self.quote or text[at + 1] == self.quote):
            if text[at] == self.quote:
                value, at = value + self.quote, at + 2
            elif text[at] != self.inner_escape:
                value, at = value + text[at], at + 1
            elif self.escape or text[at + 1] in (self.quote, self.inner_escape):
                value, at = value + CONTROLS.get(text[at + 1], text[at + 1]), at + 2
            else:
                value, at = value + text[at : at + 2], at + 2
        if at < len(text):
            if self.ends_field(end := self.after_padding(at + 1)):
                return value, end
            as_typed, end = self.unquoted(start)
            if end > at and (self.inner_escape or text[at - 1] != "\\"):
                return as_typed, end
        raise Refused(self.line_at(start))

    def rows(self, empty_quotes_are_bare):
        at, empty = 0, ["", 2 * self.quote] if self.quote and empty_quotes_are_bare else [""]
        while at < len(self.text):
            while self.text[at] == "\ufeff":
                at += 1
            if self.text[at] == self.comment:
                at = LINE_END.search(self.text, at).end()
                continue
            start, fields, spellings = at, [], []
            at = self.after_run(at)
            while True:
                value, end = self.field(at)
                fields.append(value)
                spellings.append(self.text[at:end].strip(" \t"))
                end = self.after_run(end)
                if end == len(self.text) or self.text[end] in "\r\n":
                    break
                at = end if self.in_runs else end + len(self.separator)
            at = end + (2 if self.text.startswith("\r\n", end) else 1)
            yield Row(
                self.line_at(start), fields, self.text[start:end], set(spellings) <= set(empty), spellings == [""]
            )

    def width(self, columns):
        """More than `columns` if the first rows end with a separator."""
        top = []
        try:
            top += (row.fields for row in self.rows(columns > 1) if not row.is_bare)
        except Refused:
            pass
        usual = max(counts := Counter(map(len, reversed(top[:100]))), key=counts.get, default=0)
        spare = "".join(cell for fields in top[:100] for cell in fields[columns:])
        return usual if usual > columns and not spare.strip() else columns

    def table(self, columns, bad_rows="error", blank_lines="skip", doubt_quotes=False):
        """The clean cells of a file without header or label."""
        width, table, bare = self.width(columns), [], []
        rows = self.rows(columns > 1)
        for row in rows:
            if row.is_blank and (width > 1 or blank_lines == "skip"):
                continue
            if row.is_blank and blank_lines is None:
                is_last = all(other.is_bare for other in self.until_refused(rows))
                if table or not is_last:
                    raise Refused(bare[0] if bare and is_last else row.line)
            if row.is_bare:
                bare.append(row.line)
                continue
            table, bare = table + [[""] * columns] * len(bare), []
            lines = LINE_END.split(row.text)
            if doubt_quotes and len(lines) > 1 and width > 1:
                if {len(line.split(self.separator)) for line in lines if line} == {width}:
                    raise Refused(row.line)
            is_long = len(row.fields) > width or any(row.fields[columns:])
            if is_long or len(row.fields) < width:
                if bad_rows == "skip":
                    continue
                if is_long or bad_rows == "error":
                    raise Refused(row.line)
            table.append([unicodedata.normalize("NFC", cell.strip()) for cell in (row.fields + [""] * width)[:columns]])
        if all(row.is_bare for row in self.rows(columns > 1)):
            return []
        if bare and blank_lines is None:
            raise Refused(bare[0])
        return table + [[""] * columns] * len(bare) * (blank_lines == "missing")

    def until_refused(self, rows):
        try:
            yield from rows
        except Refused:
            yield Row(0, [], "", False, False)
