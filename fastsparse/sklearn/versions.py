"""What depends on the installed version of scikit-learn."""

import re

import sklearn

VERSION = tuple(map(int, re.findall(r"\d+", sklearn.__version__)[:2]))
# Raise it once the tests pass with the next version.
IS_KNOWN = VERSION <= (1, 9)
# The policies that put an unknown value in the infrequent column, if there is one.
INTO_INFREQUENT = ("infrequent_if_exist", "warn") if VERSION >= (1, 8) else ("infrequent_if_exist",)


def unknown_warning(columns: list[int], policy: str) -> str:
    outcome = "the infrequent category." if policy != "ignore" and VERSION >= (1, 8) else "all zeros"
    found = f"Found unknown categories in columns {columns} during transform."
    return f"{found} These unknown categories will be encoded as {outcome}"
