"""What `build` and `interactions` both make of their arguments."""

import os
from collections.abc import Sequence
from typing import TypeVar

from ..errors import SpecError
from ..model.model import Model
from ..read.sources import Data, Source, list_sources, named_locations
from ..spec import Spec
from ..spec.build_options import BuildOptions
from ..spec.sections import Words

Options = TypeVar("Options", bound=BuildOptions)
_Path = str | os.PathLike[str]


def options_from(kind: type[Options], words: Words, output: _Path | None, client: object, mmap: bool) -> Options:
    """Takes them out of a call's keywords."""
    words |= {"output": output} | ({} if client is None else {"scheduler": client})
    if mmap and output is None:
        raise SpecError("`mmap` does nothing without an output")
    return kind.taken_from(words)


def file_of(spec: object) -> _Path | None:
    return spec if isinstance(spec, str | os.PathLike) else None


def inputs_of(
    source: Data,
    spec: Spec,
    spec_file: _Path | None,
    like: Model | None,
    like_files: Sequence[str],
    options: BuildOptions,
) -> tuple[list[Source], list[str]]:
    """The sources, and the other files and folders that no output may replace."""
    if options.grow and like is None:
        raise SpecError("--grow needs --like")
    sources = list_sources(source, spec.member or (like.spec.member if like else None))
    return sources, [*named_locations(source), *named_locations(spec_file), *like_files]
