"""The client's side of a build. No rows are kept between stages, so each round of tasks reads the input again."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from ..engine import drift
from ..engine.checks import check_stage
from ..engine.executor import Executor
from ..engine.model_files import add_encoding, model_members
from ..engine.results import Census, ReadingReport, WrittenMatrix
from ..files.locations import absolute
from ..model.learner import AnyLateLearner, AnyLearner, can_wait, combined_needs, dtypes_for
from ..model.model import Model
from ..model.speller import Speller
from ..model.stored import restore_learners
from ..store.archive import Archive
from ..store.format import read_encoding
from ..store.shards import ShardFolder
from . import tasks
from .ranges import InputFile, InputRange, input_files, ranges_of
from .rounds import Rounds, connected
from .work import PackedWork, RangeResult, Setting, Work, late_learners

if TYPE_CHECKING:
    from distributed import Future


class DaskExecutor(Executor):
    _files: list[InputFile]
    _rounds: Rounds
    _setting: Setting
    _columns_only: Model

    def scan(self) -> None:
        """Cuts the input into ranges. The later stages read them."""
        build = self.build
        build.inputs.first.close()
        self._files = input_files(build.inputs.sources)
        ranges = ranges_of(self._files, build.options.block_size)
        self.folders = build.folders([(each.start, each.stop) for each in ranges])
        client = self.resources.enter_context(connected(build.options.scheduler))
        self._rounds = self.resources.enter_context(closing(Rounds(client, ranges, self.progress)))
        spill_dir = build.options.spill_dir and absolute(build.options.spill_dir)
        self._setting = Setting(
            replace(build.options, scheduler=None, spill_dir=spill_dir),
            build.selectors,
            build.assembler,
            build.inputs.first_request,
            build.read_request,
            build.has_label,
            build.model.supplied,
            build.wheres,
        )
        self._columns_only = build.model.columns_only()

    def select_rows(self) -> None:
        if any(selector.uses_row_numbers for selector in self.build.selectors):
            work = self._share([self._columns_only.features[0]])  # any one column will do to count rows
            self._rounds.run("measuring", tasks.measure, work, lambda _: ())
        for selector in self.build.selectors:
            while not selector.fitted:
                self._learn_round([selector], self._share([]))

    def fit(self) -> None:
        """Fits all that the matrix's columns depend on. What can wait goes to `write`, or joins a round."""
        build = self.build
        folder = self.folders[0]
        if (build.options.grow or not build.is_like) and folder.has_encoding():  # from a run that was interrupted later
            restore_learners(build.model, read_encoding(Archive(folder.path(folder.encoding))).state)
        label = build.model.label
        if label and not label.fitted:
            label.agree_with(self._rounds.submit(tasks.first_label, self._share([label]), self._files).result())
        while not all(map(can_wait, waiting := [learner for learner in build.learners if not learner.fitted])):
            self._learn_round(waiting, self._share(waiting))

    def _share(self, learners: list[AnyLearner]) -> "Future[PackedWork]":
        """Sends only these learners, and not the vocabularies of the others."""
        return self._rounds.share(PackedWork.of(Work(self._setting, self._columns_only, learners)))

    def _learn_round(self, learners: Sequence[AnyLearner], work: "Future[PackedWork]") -> None:
        results, tallies = self._rounds.tallies(work, len(learners))
        self._take_census(results)
        for learner, tally in zip(learners, tallies, strict=True):
            learner.learn(tally)
        check_stage(self.build, self.census)

    def _take_census(self, results: Sequence[RangeResult]) -> None:
        """It stops the build if there are no rows to go on with."""
        report = ReadingReport()
        for result in results:
            report.add(result.report)
        selected = []
        if all(selector.fitted for selector in self.build.selectors):
            selected = [sum(rows) for rows in zip(*(each.selected for each in results if each.scanned), strict=True)]
        self.census = Census(report, sum(result.scanned for result in results), selected)
        check_stage(self.build, self.census)

    def write(self) -> None:
        build = self.build
        # A fitted speller has nothing more to look at.
        learners = [each for each in build.learners if not (isinstance(each, Speller) and each.fitted)]
        work = self._share_for_encoding(Work(self._setting, build.model, learners))
        results = self._rounds.run("encoding", tasks.encode, work, lambda each: (self._folders_of(each),))
        self._take_census(results)
        self._fit_late(late_learners(learners), results)
        check_stage(build, self.census)
        self._unify_types(work, results)
        shares = list(zip(*(result.matrices for result in results if result.scanned), strict=True))
        self.matrices = list(map(WrittenMatrix.stacked, build.options.outputs, shares))
        self._settle_unknown_values(work, shares)
        self.watch.refuse_changes()
        self.census = self.census._replace(unmatched=self.matrices[0].unmatched)

    def _settle_unknown_values(self, work: "Future[PackedWork]", shares: Sequence[Sequence[WrittenMatrix]]) -> None:
        """Reads the input once more if a common unknown value was too rare in some range to be listed there."""
        features = range(len(self.build.model.features))
        wanted = [
            [
                drift.doubtful_values([own.unknown_values[at] for own in all_own], [own.unknown[at] for own in all_own])
                for at in features
            ]
            for all_own in shares
        ]
        if not any(map(any, wanted)):
            return
        results = self._rounds.run("counting", tasks.count_unknown, work, lambda _: (wanted,))
        for number, matrix in enumerate(self.matrices):
            for at in features:
                counts = [result.unknown_counts[number][at] for result in results if result.scanned]
                matrix.unknown_values[at] |= drift.added_up(counts)

    def _share_for_encoding(self, work: Work) -> "Future[PackedWork]":
        if late_learners(work.learners):
            return self._rounds.share(PackedWork.of(work))
        folder = self.folders[0]
        add_encoding(partial(model_members, work.model), folder)
        return self._rounds.share(PackedWork.of_stored(work, absolute(folder.path(folder.encoding))))

    def _folders_of(self, input_range: InputRange) -> list[ShardFolder]:
        return [folder.share_of(input_range.number) for folder in self.folders]

    def _fit_late(self, learners: Mapping[str, AnyLateLearner], results: Sequence[RangeResult]) -> None:
        for key, learner in learners.items():
            tallies = [learner.tally_from_json(result.late_tallies[key]) for result in results if result.scanned]
            learner.learn(learner.merge(tallies))

    def _unify_types(self, work: "Future[PackedWork]", results: list[RangeResult]) -> None:
        """Each range wrote its label and kept columns in the types that its own rows need.

        This writes those ranges again for which other rows need a more general type, which is rare.
        """
        learners = [learner for learner in self.build.model.row_learners() if learner in self.build.learners]
        by_output = zip(*(result.needs for result in results if result.scanned), strict=True)
        training, *others = [combined_needs(by_range) for by_range in by_output]
        needs = [training, *(combined_needs([training, other]) for other in others)]
        wanted = [dtypes_for(learners, each) for each in needs]

        def is_suited(result: RangeResult) -> bool:
            outputs = zip(result.selected, result.needs, wanted, strict=False)  # a range without rows has no needs
            return all(dtypes_for(learners, own) == dtypes for rows, own, dtypes in outputs if rows)

        unsuited = [each for each in self._rounds.ranges if not is_suited(results[each.number])]
        futures = [
            self._rounds.submit(tasks.encode, work, each, self._folders_of(each), needs, turn=turn)
            for turn, each in enumerate(unsuited)
        ]
        for each, future in zip(unsuited, futures, strict=True):
            results[each.number] = future.result()
            if error := results[each.number].error:
                raise error
