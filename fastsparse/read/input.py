"""What every kind of input provides."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from ..names import Names
from ..scan.batch import Batch
from ..spec import Section

# A share of the input that one thread can parse on its own.
Part = Callable[[], Iterable[Batch]]


class Request(NamedTuple):
    """How to read, and what the spec expects to find, which helps to recognise the header."""

    reading: Section
    expected: Sequence[str] = ()
    optional: Sequence[str] = ()  # columns that a file without a header may lack
    block_size: int | None = None


class Input:
    """An opened input whose columns are known. An empty file has none."""

    names: Names
    request: Request  # set on the first input of a build, for workers to open it in the same way
    list_columns: Sequence[str] = ()
    recognised = ""  # for the summary
    excluded = False

    def parts(self, positions: Sequence[int], has_label: bool) -> Iterator[Part]:
        """The rows of these columns. It closes the input at the end."""
        raise NotImplementedError

    def restrict(self, start: int, stop: int, exact_start: int | None, first_line: int | None) -> tuple[int, int]:
        """Limits `parts` to about these bytes of the file. Returns the position and line at which they start.

        An input that cannot be divided belongs whole to the range that starts at 0.
        """
        self.excluded = start > 0
        return 0, 0

    def reached(self) -> tuple[int, int]:
        """The position and line at which restricted parts ended."""
        return 0, 0

    def close(self) -> None:
        pass
