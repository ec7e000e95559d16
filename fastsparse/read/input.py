"""What every kind of input provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import NamedTuple

from ..columns.names import LooseNames, Names, lies_within, loose
from ..core.nesting import Shape
from ..errors import Advice, Place, counted, listed, quoted
from ..scan.batch import Presence, ReadBatch
from ..spec import Section
from .text.dropped import Inherited

# A share of the input that one thread can parse on its own.
ReadTask = Callable[[], Iterable[ReadBatch]]


class Position(NamedTuple):
    """A place between two rows of a file."""

    offset: int = 0
    line: int = 0


class Misfit(NamedTuple):
    """Why --columns cannot rename a header."""

    cause: str
    advice: Advice | None = None


class Chosen(NamedTuple):
    """The columns that were chosen from the first input, or from the first records of a stream."""

    names: Names
    parents: Sequence[str] | None  # whose fields were all to be taken, or None for all fields
    shape: Shape | None = None  # of those records
    singles: Collection[str] = ()  # those whose kind of feature was chosen for single values
    has_all_records: bool = False  # whether they were read ahead, so that only a table can bring a new field

    def check(self, columns: Mapping[str, bool], place: Place) -> None:
        """Refuses a column that would have been chosen too. `columns` says of each whether it holds lists."""
        for name, is_list in columns.items():
            if self.parents is not None and not lies_within(name, self.parents):
                continue
            if not (self.names.resembles(name) or self.names.within(name)) or (is_list and name in self.singles):
                first = "the first input" if self.shape is None else "the first records of a stream"
                cause = f"the {'list' if is_list else 'field'} {quoted(name)} first comes here"
                what = "the features" if self.parents is None else "each field in place of its parent"
                advice = Advice(
                    "name {0}, as with {one_hot}{1}", what, "" if self.shape is None else ", or give a file"
                )
                raise place.error(f"{cause}, after the features were chosen from {first}", advice)


class Late(NamedTuple):
    """Why a field must not come after the first records, which lack it."""

    cause: str
    advice: Advice


class ReadRequest(NamedTuple):
    """How to read, and what the spec expects to find, which helps to recognise the header."""

    reading: Section
    expected: Sequence[str] = ()
    optional: Sequence[str] = ()  # columns that a file without a header may lack
    block_size: int | None = None
    by_name: bool = False  # whether a header that --columns would rename keeps its names, if they are the right ones
    inherited: Inherited | None = None  # under --like
    shape: Shape | None = None  # of all the records, where the first ones would not do
    chosen: Chosen | None = None  # beside which no record may have another field
    late: Mapping[str, Late] | None = None  # fields that no record may have
    joined: Sequence[str] = ()  # under --like, the joined columns, which any record may bring itself
    maps: LooseNames = LooseNames()  # the columns whose dicts or structs are cells, and not the parents of columns

    def rename(self, own: Sequence[str]) -> list[str] | Misfit:
        """What `--header --columns` makes of a header, or why it cannot."""
        columns = list(self.reading.columns or ())
        optional = set(map(loose, self.optional))
        fewer = [name for name in columns if loose(name) not in optional]
        lacking = set(map(loose, columns)) - set(map(loose, own))
        if self.by_name and (not lacking or (lacking <= optional and len(own) != len(columns))):
            return list(own)
        if len(own) not in (len(columns), len(fewer)):
            fields = counted(len(own), "field")
            return Misfit(f"the header has {fields}, but --columns names {len(columns)}: {listed(columns)}")
        names = columns if len(own) == len(columns) else fewer
        if self.by_name and is_reordered(own, names):
            cause = f"the header {listed(own)} has some of the names {listed(names)} in other places"
            return Misfit(cause, Advice("give {columns} in this file's order, or pass {by_position}"))
        return names


def is_reordered(own: Sequence[str], names: Sequence[str]) -> bool:
    """Whether renaming by position gives a column the name that another had."""
    places = {loose(name): at for at, name in enumerate(names)}
    return any(places.get(loose(name), at) != at for at, name in enumerate(own))


class Input(ABC):
    """An opened input whose columns are known. An empty file has none."""

    names: Names
    list_columns: Sequence[str] = ()
    index_columns: Sequence[str] = ()  # those that hold a frame's index, and so are no features unless named
    dropped: frozenset[int] = frozenset()  # digests of the cells that --skip-rows or --header dropped
    recognised = ""  # for the summary
    excluded = False  # see `restrict`
    reordered = False  # see `is_reordered`
    has_records = False  # whose fields may come and go, so that its first rows need not show all of its columns
    shape: Shape  # if it has records: of the first ones
    assumed: Mapping[str, Presence] = MappingProxyType({})  # columns that `admit` added, and that no row has shown yet

    def admit(self, needed: Sequence[str], optional: Sequence[str] = ()) -> None:  # noqa: B027
        """Adds those of these columns that it does not list unasked, yet may have. Earlier positions become void."""

    def add_fields_to(self, shape: Shape, names: Sequence[str] | None) -> None:  # noqa: B027
        """If it has records, reads them in place of `tasks`. With `names`, only to learn what those hold."""

    def watch(self, request: ReadRequest, names: Sequence[str]) -> None:  # noqa: B027
        """Makes `tasks` refuse the fields that would have changed how these names are read."""

    @abstractmethod
    def tasks(self, positions: Sequence[int], has_label: bool) -> Iterator[ReadTask]:
        """Tasks that read the rows of these columns, in order. Run each that is drawn. The last closes the input."""

    def restrict(self, start: int, stop: int, exact_start: int | None, first_line: int | None) -> Position:
        """Limits `tasks` to about these bytes of the file, and returns where they start.

        An input that cannot be divided belongs whole to the range that starts at 0, and is `excluded` from the others.
        """
        self.excluded = start > 0
        return Position()

    def reached(self) -> Position:
        """Where the restricted tasks ended."""
        return Position()

    @abstractmethod
    def close(self) -> None: ...
