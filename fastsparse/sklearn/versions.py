"""What depends on the installed version of scikit-learn."""

import re

import sklearn

VERSION = tuple(map(int, re.findall(r"\d+", sklearn.__version__)[:2]))
# Raise it once the tests pass with the next version.
IS_KNOWN = VERSION <= (1, 10)
# The policies that put an unknown value in the infrequent column, if there is one.
INTO_INFREQUENT = ("infrequent_if_exist", "warn") if VERSION >= (1, 8) else ("infrequent_if_exist",)


def unknown_warning(columns: list[int], policy: str, with_infrequent: list[int]) -> str:
    """`with_infrequent` are those of the columns that have an infrequent category."""
    into_infrequent = columns if policy != "ignore" and VERSION >= (1, 8) else []
    if VERSION >= (1, 10):
        into_infrequent = [column for column in into_infrequent if column in with_infrequent]
    into_zeros = [column for column in columns if column not in into_infrequent]
    found = f"Found unknown categories in columns {columns} during transform."
    if into_infrequent and into_zeros:
        some = f"The unknown categories in columns {into_infrequent} will be encoded as the infrequent category."
        others = f"Those in columns {into_zeros} will be encoded as all zeros"
        return f"{found} {some} {others}, because these columns have no infrequent category."
    outcome = "all zeros" if into_zeros else "the infrequent category."
    return f"{found} These unknown categories will be encoded as {outcome}"
