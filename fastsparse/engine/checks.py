"""What makes a build stop between its stages, whoever runs them."""

from collections.abc import Mapping, Sequence

from ..columns.names import Names
from ..core.values.spelling import Spelling
from ..errors import Advice, InputError, Place, counted, listed, quoted
from ..model.model import Model
from ..scan.batch import Presence
from ..spec.joins import key_text
from .build import Build
from .filtering import Where
from .late_fields import OpenedInputs
from .results import Census, ReadingReport
from .sampling import SAY_WHICH_ARE_POSITIVE
from .side_tables import OTHER_KEY_NAME


class Rescan(Exception):
    """Some cells were read in a spelling that turned out not to be their column's. These are the columns' own."""

    def __init__(self, spellings: Mapping[str, Spelling]) -> None:
        super().__init__()
        self.spellings = spellings


def check_stage(build: Build, census: Census) -> None:
    if census.scanned == 0 and not build.allow_empty:
        raise no_rows_error(build.inputs, census.report, build.wheres)
    if not build.model.spec.allow_absent:
        found = census.report.columns_found
        absent = [name for name in found if found[name] in (Presence.ABSENT, Presence.PARENT_LACKS_IT)]
        _refuse_absent_fields(build, absent)
    _check_spellings(build)
    for selector in build.selectors if census.selected else ():
        selector.check_counts(census.selected, census.scanned or 0)
    if build.model.spec.sample_negatives and census.selected:
        _check_sample(build, census)
    if census.unmatched and not build.is_like:
        refuse_idle_joins(build.model, census)


def no_rows_error(inputs: OpenedInputs, report: ReadingReport, wheres: Sequence[Where]) -> InputError:
    place = Place(inputs.first.names.source if len(inputs.sources) == 1 else None)
    if not report.dropped:
        return place.error("there are no rows")
    conditions = listed([str(where.condition) for where in wheres])
    advice = Advice("a row must pass each, and = takes a value as the input spells it")
    return place.error(f"none of {counted(report.dropped.total(), 'row')} passes --where {conditions}", advice)


def _check_sample(build: Build, census: Census) -> None:
    label = build.model.label
    if not census.selected[0]:
        raise InputError("--sample-negatives leaves no training row", advice=Advice("keep a larger share"))
    classes = label.classes() if label and label.fitted and not build.model.spec.positive else None
    if classes is not None and sum(census.selected) == census.scanned and 0 not in classes.tolist():
        raise InputError("no row has the label 0, so --sample-negatives does nothing", advice=SAY_WHICH_ARE_POSITIVE)


def _refuse_absent_fields(build: Build, absent: Sequence[str]) -> None:
    """Any record may lack a field, but if all do, its name is more likely misspelt."""
    if not absent:
        return
    first = build.inputs.first
    shown = Names([name for name in first.names.names if name not in absent], first.names.source, is_text=False)
    template = "the first ones have {0}{1}; pass {allow_absent} if it is missing in all of them"
    advice = Advice(template, listed(shown.names), shown.hint(absent[0]))
    source = shown.source if len(build.inputs.sources) == 1 else None
    raise InputError(f"no record has a value in the column {quoted(absent[0])}", source, advice=advice)


def _check_spellings(build: Build) -> None:
    mixed = [speller.name for speller in build.model.spellers.values() if speller.needs_rescan]
    if not mixed:
        return
    if all(source.can_be_read_again() for source in build.inputs.sources):
        raise Rescan(build.model.spellings())
    cause = f"the column {quoted(mixed[0])} has typed or held-out cells in another spelling than the training text"
    advice = Advice("give files or tables, not a pipe or a stream")
    raise InputError(f"{cause}, which takes a second reading", advice=advice)


def refuse_idle_joins(model: Model, census: Census) -> None:
    """A join that matches no training row has the wrong key or the wrong file."""
    for (join, table), unmatched in zip(model.joins(), census.unmatched, strict=True):
        if unmatched == census.selected[0]:
            cause = f"no row's {quoted(key_text(join))} is a key of this file"
            if table.parts:
                theirs = [
                    index.values[codes[0]] for index, codes in zip(table.parts.indexes, table.parts.codes, strict=True)
                ]
                examples = f"it has keys such as {listed(theirs)}"
            else:
                ours = quoted(census.report.unmatched_keys.get(key_text(join), ""))
                examples = f"the input has keys such as {ours}, and this file such as {quoted(table.keys.values[0])}"
            advice = Advice("check the file and the key of {join}. If {0}", OTHER_KEY_NAME)
            raise Place(join.file).error(f"{cause}: {examples}", advice)
