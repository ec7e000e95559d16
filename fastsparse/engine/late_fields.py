"""Fields that the first records, or the first of several inputs, do not show, and that would change the binding."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..errors import Advice, InputError
from ..read.input import Chosen, Input, Late, ReadRequest
from ..read.sources import Source, all_fields

GIVE_A_FILE = Advice("give files of JSON Lines or a list of records, and no other kind of input")
GIVE_LABELS = Advice("give every record a label")


class OpenedInputs(NamedTuple):
    sources: Sequence[Source]  # without the empty files at the start
    first: Input
    first_request: ReadRequest  # by which `first` was opened, and by which a worker must open it again

    @classmethod
    def of(cls, sources: Sequence[Source], request: ReadRequest) -> "OpenedInputs":
        for at, source in enumerate(sources):
            first = source.open(request)
            if first.names.names:
                return cls(sources[at:], first, request)
            first.close()
        raise InputError("there are no rows", first.names.source)

    @property
    def can_read_ahead(self) -> bool:
        return self.first.has_records and all(source.can_be_read_again() for source in self.sources)

    def with_all_fields(self, names: Sequence[str] | None) -> "OpenedInputs":
        """Opens the first input again, knowing all that these names hold in any record. None stands for every field."""
        if names == [] or not self.can_read_ahead:
            return self
        self.first.close()
        shape = all_fields(self.sources, self.first_request, self.first.shape if names else None, names)
        return OpenedInputs.of(self.sources, self.first_request._replace(shape=shape))

    def chosen(self, names: Sequence[str], takes_all: bool) -> Chosen | None:
        """What later rows must not add to, where `with_all_fields` could not look at them."""
        first = self.first
        is_stream = first.has_records and not self.can_read_ahead
        if is_stream and takes_all:
            singles = {name for name, is_list in first.shape.columns().items() if not is_list}
            return Chosen(first.names, None, first.shape, singles)
        parents = [name for name in names if first.names.find(name) is None and first.names.within(name)]
        if not parents:
            return None
        return Chosen(first.names, parents, first.shape if is_stream else None, has_all_records=self.can_read_ahead)


def possible_parents(first: Input, names: Sequence[str]) -> list[str]:
    """Those of the names that have had no value in the first records, and so may stand for fields yet to come."""
    if not first.has_records:
        return []
    first.admit([], names)
    own = [name if (at := first.names.find(name)) is None else first.names.names[at] for name in names]
    of_path = set(first.names.names).difference(first.shape.columns())
    return [name for name in own if name not in of_path and not first.shape.has_values(name)]


def absent_from(first: Input, names: Iterable[str]) -> list[str]:
    return [name for name in names if not first.names.resembles(name) and not first.names.within(name)]


def must_not_come(names: Iterable[str], role: str, advice: Advice) -> dict[str, Late]:
    return dict.fromkeys(names, Late(f"after the first records were found to lack that {role}", advice))
