"""Columns that a pattern extracts."""

import pytest

from fastsparse import SpecError, build

from ..support import decoded


@pytest.mark.parametrize(
    "pattern, value",
    [(r"(\d+)-(\d+)", "12"), (r"\d+-", "12-"), (r"(?:a|b)(?P<n>\()", "("), (r"[(](\d)", "1"), (r"(z)?3", "<missing>")],
)
def test_extract_takes_the_first_group(write, pattern, value):
    assert decoded(build(write("text\nb(12-34\n"), extract=f"x=text:{pattern}", one_hot="x")) == [[f"x={value}"]]


def test_bad_pattern(write):
    with pytest.raises(SpecError, match="not a regular expression that RE2 takes"):
        build(write("text\na\n"), extract="x=text:(?<=a)(b)")
