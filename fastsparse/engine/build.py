"""What a build is asked to do, and what that means for the inputs at hand."""

import json
import os
from collections.abc import Mapping, Sequence
from functools import partial
from typing import NamedTuple

from .. import __version__
from ..core.values.spelling import Spelling
from ..errors import Advice, SpecError, flag
from ..files.locations import list_folder
from ..model.learner import AnyLearner, AnyRowLearner
from ..model.model import Model
from ..model.stored import stored_side_tables, stored_spec, stored_state
from ..read.sources import Source
from ..spec import Spec
from ..spec.build_options import BuildOptions
from ..spec.options import PAIR_OPTIONS
from ..store.format import FORMAT_VERSION
from ..store.shards import ShardFolder, fingerprint
from .assembler import AssemblerType
from .binding import bind, bind_fitted
from .filtering import wheres_of
from .holdout import DatedHoldout, Draw, GroupHoldout, RandomHoldout, TimeHoldout
from .row_assembler import RowAssembler
from .sampling import NegativeSampler
from .selectors import AnyRowSelector
from .side_tables import all_key_names, explaining_keys, with_keys_as_in


class BuildRequest(NamedTuple):
    sources: Sequence[Source]
    spec: Spec  # beside `like`, only the changes to it
    like: Model | None
    options: BuildOptions
    also_read: Sequence[str] = ()  # more files and folders that no output may replace, such as the spec's
    optional_label: bool = False  # whether the input may lack the spec's label and kept columns
    allow_empty: bool = False
    lists_all_unknown: bool = False  # and not only the commonest values that training did not see


class Build:
    """A request bound to its inputs, with the first of them open. `spellings` are those that an earlier try learnt."""

    def __init__(self, request: BuildRequest, spellings: Mapping[str, Spelling] | None) -> None:
        self.options = options = request.options
        self.is_like = request.like is not None
        self.has_default_features = not self.is_like and (not request.spec.features or request.spec.rest == "one_hot")
        self.allow_empty = request.allow_empty
        for word in request.spec.only(PAIR_OPTIONS):
            raise SpecError(f"{flag(word)} does nothing in build", Advice("it belongs to `interactions`"))
        spec = request.spec
        if options.seed is not None and not (spec.sample_negatives or (options.holdout and not options.holdout_time)):
            raise SpecError("--seed needs something to draw: --holdout without --holdout-time, or --sample-negatives")
        chosen_by = [
            *filter(None, [options.holdout_by, options.holdout_time]),
            *(each.column for each in spec.conditions()),
        ]
        if request.like is None:
            spec.check_options_apply(splits_by_time=bool(options.holdout_time))
            with explaining_keys(all_key_names(spec)):
                bound = bind(spec, request.sources, chosen_by, options.block_size, request.optional_label)
        else:
            spec.check_times_apply(splits_by_time=bool(options.holdout_time))
            changes = with_keys_as_in(spec, request.like.spec)
            bound = bind_fitted(request.like, changes, request.sources, chosen_by, options.block_size)
        self.model, self.inputs, self.read_request, unused = bound
        if options.grow:
            self.model = self.model.growing()
        if spellings is not None:
            self.model.settle_spellings(spellings)
        self.learners = self._learners()
        self.has_label = self.model.label in self.learners
        if spec.sample_negatives and not self.has_label:
            raise SpecError("--sample-negatives needs the label, which this input lacks")
        self.wheres = wheres_of(self.model, spec.where, {})
        self.selectors = selectors_for(options, self.model)
        for speller in self.model.spellers.values() if self.selectors else ():
            speller.await_selection()
        self.assembler: AssemblerType = partial(RowAssembler, lists_all_unknown=request.lists_all_unknown)
        self.unused = self._unused_by_fitted() if unused is None else unused

    def _learners(self) -> list[AnyLearner]:
        """All of the model's learners, but for a fitted label or kept column that is ignored or absent."""
        model = self.model

        def is_wanted(learner: AnyRowLearner) -> bool:
            if not learner.fitted:
                return True
            is_present = all(self.inputs.first.names.find(name) is not None for name in model.inputs_of([learner]))
            return is_present and learner.name not in model.spec.ignore

        spellers = [speller for speller in model.spellers.values() if not speller.fitted]
        return [*model.features, *filter(is_wanted, model.row_learners()), *spellers]

    def _unused_by_fitted(self) -> list[str]:
        names = self.inputs.first.names
        read = self.model.inputs_of([*self.learners, *self.selectors])
        read += (name for where in self.wheres for name in self.model.column(where.condition.column).read_inputs)
        used = {names.find(name) for name in [*read, *self.model.spec.ignore]}
        return [name for at, name in enumerate(names.names) if at not in used]

    def folders(self, *layout: object) -> list[ShardFolder]:
        """The output folders, with a fingerprint of all that their parts depend on. Call it before fitting."""
        options = self.options
        # A pipe or a table is never the same twice.
        inputs = [(source.identity() or os.urandom(16), source.path_values) for source in self.inputs.sources]
        spec = json.dumps(stored_spec(self.model), sort_keys=True)
        state = stored_state(self.model) if self.is_like else stored_side_tables(self.model)
        shapes = [(name, array.dtype, array.shape) for name, array in state.items()]
        split = options.holdout, options.holdout_after, options.holdout_by, options.holdout_time, options.seed
        settings = options.compress, options.shard_rows, options.grow, *split
        layout += FORMAT_VERSION, self.model.spellings()
        run = fingerprint(
            __version__, inputs, spec, settings, layout, shapes, *(array.data for array in state.values())
        )
        locations = enumerate(filter(None, options.outputs))
        return [ShardFolder(location, fingerprint(run, at), list_folder(location)) for at, location in locations]


def selectors_for(options: BuildOptions, model: Model) -> list[AnyRowSelector]:
    selectors = [_holdout_for(options, model)] if options.holdout_count else []
    if model.label and (share := model.spec.sample_negatives):
        selectors.append(NegativeSampler(share, options.seed or 0, model.label))
    return selectors


def _holdout_for(options: BuildOptions, model: Model) -> AnyRowSelector:
    if not options.holdout_time:
        draw = Draw(options.holdout, options.seed or 0)
        return GroupHoldout(draw, options.holdout_by) if options.holdout_by else RandomHoldout(draw)
    time_options = model.time_options_of(options.holdout_time)
    if options.holdout_after:
        return DatedHoldout(options.holdout_time, time_options, options.holdout_after)
    return TimeHoldout(options.holdout, options.holdout_time, time_options)
