"""Finds the sources in what a user gave."""

import os
import sys
from collections.abc import Iterable, Sequence
from contextlib import closing
from itertools import chain, islice
from types import GeneratorType
from typing import IO, TYPE_CHECKING, TypeAlias

from ..core.nesting import Shape
from ..errors import InputError
from ..files.locations import location_of
from .input import ReadRequest
from .listing import archive_and_member, files_at, fixed_part, links_among, with_slashes
from .litter import is_writers_own
from .partitions import Partition, values_in
from .source import Source
from .typed.objects import holds_rows

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    import pyarrow as pa

# What a user can give as input. An iterable holds more of these, or records, rows or record batches.
Data: TypeAlias = (
    "str | os.PathLike[str] | IO[bytes] | pd.DataFrame | pl.DataFrame | pl.LazyFrame | pa.Table | Iterable"
)


def list_sources(given: Data, member: str | None = None) -> list[Source]:
    """Patterns, folders and archives are spelled out, in sorted order. `member` chooses among an archive's files."""
    sources = _sources_in(given, member)
    links = links_among([source.location for source in sources if source.location])
    sources = [source for source in sources if source.location not in links]
    _show_keys_that_vary(sources)
    return sources


def _sources_in(given: Data, member: str | None) -> list[Source]:
    if isinstance(given, str | os.PathLike):
        return _sources_at(location_of(given), member)
    if isinstance(given, list | tuple) and not holds_rows(given):
        items = [item for item in given if not _was_matched_by_accident(item)] or given
        if not items:
            raise InputError("no input was given")
        return [found for item in items for found in _sources_in(item, member)]
    if isinstance(given, GeneratorType | map):  # of paths, as Path.glob gives, or of records or batches
        head = list(islice(given, 1))
        if head and isinstance(head[0], str | os.PathLike):
            return _sources_in(sorted([*head, *given], key=_order_of_path), member)
        return [Source(chain(head, given))]
    if (datasets := sys.modules.get("pyarrow.dataset")) and isinstance(given, datasets.Dataset | datasets.Scanner):
        from .arrow_datasets import sources_of_dataset

        return sources_of_dataset(given)
    return [Source(given)]


def _was_matched_by_accident(item: object) -> bool:
    """A shell's `out/*` takes in Spark's `_temporary` and `_SUCCESS`."""
    names = with_slashes(os.path.normpath(item)).split("/") if isinstance(item, str | os.PathLike) else [""]
    return is_writers_own(names[-1]) or "_temporary" in names


def _order_of_path(path: str | os.PathLike[str]) -> list[str]:
    """Path objects sort by their parts, and on Windows would ignore case."""
    return [with_slashes(path)] if isinstance(path, str) else os.fspath(path).split(os.sep)


def _sources_at(location: str, member: str | None) -> list[Source]:
    within = archive_and_member(location)
    sources = [] if within else list(map(Source, files_at(location)))
    if within or member:
        from .members import members_of

        if within:
            sources = members_of(*within, is_required=True)
        elif member:
            opened = (members_of(each.name, member, False) if each.is_file() else [each] for each in sources)
            sources = list(chain.from_iterable(opened))
    _add_partitions(sources, location)
    return sources


def _add_partitions(sources: Sequence[Source], location: str) -> None:
    """A file that lacks a key of the others has a missing value there."""
    all_values = [values_in(source.name) for source in sources]
    if not any(all_values):
        return
    path, mark, query = fixed_part(location).partition("?")
    above = values_in(f"{path}/{mark}{query}")
    below = {key: "" for values in all_values for key in values if key not in above}
    for source, values in zip(sources, all_values, strict=True):
        source.partition = Partition(below | values, frozenset(below))


def _show_keys_that_vary(sources: Sequence[Source]) -> None:
    """A shell spells a pattern out, and then only this tells a partition from a folder that happens to hold `=`."""
    partitions = [source.partition for source in sources if source.partition]
    if not partitions or len(partitions) < len(sources):
        return
    shared = [key for key in partitions[0].values if all(key in each.values for each in partitions)]
    varying = {key for key in shared if len({each.values[key] for each in partitions}) > 1}
    for source, partition in zip(sources, partitions, strict=True):
        source.partition = partition._replace(shown=partition.shown | varying)


def named_locations(given: "Data | None") -> list[str]:
    """The locations as the user wrote them, so folders among them."""
    items = given if isinstance(given, list | tuple) and not holds_rows(given) else [given]
    return [location_of(item) for item in items if isinstance(item, str | os.PathLike)]


def all_fields(
    sources: Sequence[Source], request: ReadRequest, known: Shape | None = None, names: Sequence[str] | None = None
) -> Shape:
    """Reads those of the sources that hold records to their ends, since a field may come at any line.

    With `names`, it adds to what is `known` only what those hold, and stops once none can be a parent.
    """
    shape = known or Shape(maps=request.maps)
    for source in sources:
        if names and all(map(shape.has_values, names)):
            break
        with closing(source.open(request)) as opened:
            opened.add_fields_to(shape, names)
    return shape


def total_size(sources: Sequence[Source]) -> int | None:
    """The bytes to read, if that is known."""
    sizes = [source.size() for source in sources]
    return None if None in sizes else sum(filter(None, sizes))
