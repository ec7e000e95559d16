"""What `interactions` is asked to do, and what that means for the inputs at hand."""

import json
import os
from collections.abc import Sequence
from typing import NamedTuple

from ... import __version__
from ...errors import Advice, InputError, SpecError, flag
from ...files.locations import list_folder
from ...model.features.feature import AnyFeature
from ...model.stored import stored_side_tables, stored_spec, stored_state
from ...read.sources import Source
from ...spec import Section, Spec
from ...spec.build_options import PairOptions
from ...spec.options import FEATURE_OPTIONS, PAIR_OPTIONS, TIME_OPTIONS
from ...store.format import FORMAT_VERSION
from ...store.shards import ShardFolder, fingerprint
from ..binding import bind, bind_named
from ..filtering import wheres_of
from ..holdout import Draw
from ..side_tables import with_keys_as_in
from ..time_inputs import EventTimes
from .catalogue import SIDES, Catalogue
from .learners import EventValues, Ids
from .partitioning import EventLearners
from .selecting import Split
from .side_features import features_by_side, side_matrix

_INHERITED = ("user", "item", "value", "duplicates")


class PairRequest(NamedTuple):
    sources: Sequence[Source]
    spec: Spec  # beside `like`, only the changes to it
    like: Catalogue | None
    options: PairOptions
    also_read: Sequence[str] = ()


class PairJob:
    """A request bound to its inputs, with the first of them open. `roles` has the words of PAIR_OPTIONS."""

    def __init__(self, request: PairRequest) -> None:
        self.options = options = request.options
        self.like = like = request.like
        self.roles = roles = Section({**(like.roles if like else {}), **request.spec.only(PAIR_OPTIONS)})
        spec = Spec(**{word: value for word, value in request.spec.items() if word not in PAIR_OPTIONS})
        _check(spec, roles, options, is_like=like is not None)
        self.time_column = options.holdout_time or (like.last_by if like and "duplicates" not in request.spec else None)
        self.last_by = self.time_column if roles.duplicates == "last" else None
        of_event = list(filter(None, [roles.user, roles.item, roles.value, self.time_column]))
        used = list(dict.fromkeys([*of_event, *(each.column for each in spec.conditions())]))
        self._time_words = spec.only(TIME_OPTIONS) if like else {}
        if like is None:
            bound = bind(spec, request.sources, used, options.block_size, False, of_event)
        else:
            spec = Spec(**{word: value for word, value in spec.items() if word not in TIME_OPTIONS})
            bound = bind_named(
                like.model, with_keys_as_in(spec, like.model.spec), request.sources, options.block_size, used
            )
        self.model, self.inputs, self.read_request, self.unused = bound
        if options.grow:
            self.model = self.model.growing(counts_anew=True)  # the rows of their scan are all the ids
        self.wheres = wheres_of(self.model, spec.where, self._time_words)
        self.id_names = [side.name for side in like.sides] if like else [roles[word] for word in SIDES]
        try:
            self.features = features_by_side(self.model, self.id_names)
            for word in spec.only(FEATURE_OPTIONS) if not self.model.features else ():
                raise SpecError(f"{flag(word)} does nothing without features of users or items")
            if like and spec.join:
                self._refuse_lost_features(like, features_by_side(bound.model, self.id_names))
            self.learners = self._learners()
        except Exception:
            self.inputs.first.close()
            raise

    def _refuse_lost_features(self, like: Catalogue, frozen: Sequence[Sequence[AnyFeature]]) -> None:
        """A table of the new items alone would leave all the earlier ones without their features."""
        for at, side in enumerate(like.sides):
            if self.features[at]:
                pairs = (like.model, like.model_of(at).features), (self.model, frozen[at])
                before, after = (side_matrix(model, side.name, own, side.ids, 1).unmatched for model, own in pairs)
                for join, earlier, now in zip(self.model.spec.join, before, after, strict=True):
                    if now > earlier:
                        cause = f"it takes the place of training's table, and lacks {now:,} of the earlier {SIDES[at]}s"
                        raise InputError(cause, join.file, advice=Advice("join a table that has those too"))

    def _learners(self) -> EventLearners:
        options = self.options
        earlier = [side.finder for side in self.like.sides] if self.like else [None, None]
        users, items = (Ids(self.roles[word], ids, options.grow) for word, ids in zip(SIDES, earlier, strict=True))
        times = None
        if self.time_column:
            time_options = Section({**self.model.time_options_of(self.time_column), **self._time_words})
            times = EventTimes(self.time_column, time_options, options.holdout_after)
        values = EventValues(self.roles.value, may_round=bool(self.model.spec.dtype)) if self.roles.value else None
        return EventLearners(users, items, values, times)

    @property
    def inherited_roles(self) -> Section:
        return Section(self.roles.only(_INHERITED))

    @property
    def split(self) -> Split:
        options = self.options
        times = self.learners.times
        draw = Draw(options.holdout, options.seed or 0) if options.holdout else None
        return Split(options.holdout_last, times.cutoffs if times else (), draw)

    def folders(self) -> list[ShardFolder]:
        """The output folders, with a fingerprint of all that their parts depend on. Call it before fitting."""
        options = self.options
        inputs = [(source.identity() or os.urandom(16), source.path_values) for source in self.inputs.sources]
        spec = json.dumps([stored_spec(self.model), self.roles.to_dict(), self._time_words], sort_keys=True)
        state = self.like.stored().state if self.like else {}
        state |= stored_state(self.model) if self.like else stored_side_tables(self.model)
        settings = options.compress, options.shard_rows, options.grow, self.time_column, self.split
        arrays = (array.data for array in state.values())
        run = fingerprint(__version__, FORMAT_VERSION, "pairs", inputs, spec, settings, *arrays)
        locations = enumerate(filter(None, options.outputs))
        return [ShardFolder(location, fingerprint(run, at), list_folder(location)) for at, location in locations]


def _check(spec: Spec, roles: Section, options: PairOptions, is_like: bool) -> None:
    if not roles.user or not roles.item:
        raise SpecError(
            "interactions needs --user and --item", Advice("name their columns, or pass {preset} or {like}")
        )
    if roles.user == roles.item:
        raise SpecError("--user and --item name the same column")
    for word in spec.only(["label", "label_type", "positive", "sample_negatives", "weight", "group", "keep"]):
        raise SpecError(f"{flag(word)} does nothing in interactions", Advice("the entries come from {value}"))
    if spec.dtype not in (None, "float32", "float64"):
        raise SpecError("in interactions, --dtype is float32 or float64")
    if options.holdout_time and not (options.splits_by_time or roles.duplicates == "last"):
        advice = Advice("split by it with {holdout_last} or {holdout_after}; {holdout} draws pairs at random")
        raise SpecError("--holdout-time does nothing here", advice)
    if not is_like:
        spec.check_options_apply(splits_by_time=bool(options.holdout_time))
