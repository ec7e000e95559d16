"""What every kind of input provides."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from ..errors import counted, listed
from ..names import Names, loose
from ..scan.batch import Batch
from ..spec import Section
from .dropped import Inherited

# A share of the input that one thread can parse on its own.
Part = Callable[[], Iterable[Batch]]


class Request(NamedTuple):
    """How to read, and what the spec expects to find, which helps to recognise the header."""

    reading: Section
    expected: Sequence[str] = ()
    optional: Sequence[str] = ()  # columns that a file without a header may lack
    block_size: int | None = None
    by_name: bool = False  # whether a header that --columns would rename keeps its names, if they are the right ones
    inherited: Inherited | None = None  # under --like

    def rename(self, own: Sequence[str]) -> list[str] | str:
        """What `--header --columns` makes of a header, or why it cannot."""
        columns, optional = list(self.reading.columns), set(map(loose, self.optional))
        fewer = [name for name in columns if loose(name) not in optional]
        lacking = set(map(loose, columns)) - set(map(loose, own))
        if self.by_name and (not lacking or (lacking <= optional and len(own) != len(columns))):
            return list(own)
        if len(own) not in (len(columns), len(fewer)):
            return f"the header has {counted(len(own), 'field')}, but --columns names {len(columns)}: {listed(columns)}"
        names = columns if len(own) == len(columns) else fewer
        if self.by_name and is_reordered(own, names):
            cause = f"the header {listed(own)} has some of the names {listed(names)} in other places"
            return f"{cause}; give --columns in this file's order, or pass --by-position"
        return names


def is_reordered(own: Sequence[str], names: Sequence[str]) -> bool:
    """Whether renaming by position gives a column the name that another had."""
    places = {loose(name): at for at, name in enumerate(names)}
    return any(places.get(loose(name), at) != at for at, name in enumerate(own))


class Input:
    """An opened input whose columns are known. An empty file has none."""

    names: Names
    request: Request  # set on the first input of a build, for workers to open it in the same way
    list_columns: Sequence[str] = ()
    index_columns: Sequence[str] = ()  # those that hold a frame's index, and so are no features unless named
    dropped: frozenset[int] = frozenset()  # digests of the cells that --skip-rows or --header dropped
    recognised = ""  # for the summary
    excluded = False
    reordered = False  # see `is_reordered`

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
