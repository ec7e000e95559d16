"""Where a cell came from, which says how much its spelling means.

Text is as somebody wrote it, so `007` may differ from `7`. A value from a typed table has no spelling but the one
that we gave it. `core.values` decides what follows from that. The numbers are stored in files, so they never change.
"""

TEXT = 0
COMMA_TEXT = 1  # text from a file whose decimal mark is a comma
EXACT = 2  # an integer, a decimal or a boolean
FLOAT = 3  # it stands for every number that rounds to it
NEGATIVE_ZERO = 4  # spelled `0`, though some programs write it with its sign
MOMENT = 5  # a date, a time or a duration

FIRST_TYPED = EXACT
LAST = MOMENT

# One clean cell: its text and its origin.
Cell = tuple[str, int]


def of_text(decimal: str) -> int:
    """The origin of text whose numbers have this decimal mark."""
    return COMMA_TEXT if decimal == "," else TEXT


def decimal_mark(origin: int) -> str:
    return "," if origin == COMMA_TEXT else "."
