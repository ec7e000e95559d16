"""The client's side of a build: which rounds it takes, and what becomes of their results."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import reduce
from typing import Any

from ..features.base import Learner
from ..locations import absolute
from ..model import Model
from ..pipeline import Progress, Scan, learners_for
from ..run import Build, Outcome
from ..scan.spill import Spill
from ..store.archive import Archive
from ..store.format import read_model
from ..store.shards import ShardFolder
from ..writing import Result, add_encoding, finish_folders
from . import tasks
from .beside import Beside, is_beside
from .ranges import File, Range, files_of, ranges_of
from .rounds import Rounds, connected
from .work import Parcel, Receipt, Setting, Work


class Runner:
    def __init__(self, build: Build, rounds: Rounds, files: list[File], folders: list[ShardFolder]) -> None:
        self.build, self.rounds, self.files, self.folders = build, rounds, files, folders
        self.model, self.learners = build.model, build.learners
        job = replace(build.job, scheduler=None, spill_dir=build.job.spill_dir and absolute(build.job.spill_dir))
        has_label = self.model.label in self.learners
        self.setting = Setting(job, build.holdout, build.first.request, build.request, has_label, self.model.supplied)
        blank = Model(self.model.spec, self.model.side_tables, self.model.training_input)
        blank.settle_spellings(self.model.spellings())
        self.blank = blank.supplying(self.model.supplied)

    def _share(self, learners: list[Learner]) -> Any:
        """These learners go with a blank model, which leaves the vocabularies of the others at home."""
        return self.rounds.share(Parcel.of(Work(self.setting, self.blank, learners)))

    def _refuse_no_rows(self, receipts: Sequence[Receipt]) -> None:
        outputs = range(len(self.folders))
        self.build.refuse_no_rows([sum(sum(receipt.rows[at : at + 1]) for receipt in receipts) for at in outputs])

    def prepare_holdout(self) -> None:
        holdout = self.build.holdout
        while holdout and not holdout.fitted:
            _, tallies = self.rounds.tallies(self._share([]), 1)
            if not tallies:
                self.build.refuse_no_rows([0])
            holdout.learn(tallies[0])
        if holdout and not holdout.columns:  # its draws depend on row numbers
            self.rounds.receipts("measuring", self._share([self.blank.features[0]]), tasks.measure, lambda _: ())

    def learn(self) -> None:
        """Fits all that the matrix depends on, in as many rounds as the slowest feature needs."""
        folder, label = self.folders[0], self.model.label
        if not self.build.is_like and folder.has_encoding():
            self.model = read_model(Archive(folder.path(folder.encoding)))
            self.learners = learners_for(self.model, self.build.first)
            return
        if label and not label.fitted:
            label.first = self.rounds.submit(tasks.first_label, self._share([label]), self.files).result()
        while not all(map(is_beside, waiting := [learner for learner in self.learners if not learner.fitted])):
            receipts, tallies = self.rounds.tallies(self._share(waiting), len(waiting))
            self._refuse_no_rows(receipts)
            for learner, tally in zip(waiting, tallies, strict=True):
                learner.learn(tally)
            self.build.check_spellings()

    def _share_for_encoding(self) -> Any:
        work, folder = Work(self.setting, self.model, self.learners), self.folders[0]
        if not all(learner.fitted for learner in self.learners):
            return self.rounds.share(Parcel.of(work))
        add_encoding(self.model, folder)
        return self.rounds.share(Parcel.of_stored(work, absolute(folder.path(folder.encoding))))

    def encode(self) -> list[Receipt]:
        parcel = self._share_for_encoding()

        def folders_of(span: Range) -> list[ShardFolder]:
            return [folder.share_of(span.number) for folder in self.folders]

        receipts = self.rounds.receipts("encoding", parcel, tasks.encode, lambda span: (folders_of(span),))
        self._refuse_no_rows(receipts)
        types = self._settle_types([receipt for receipt in receipts if receipt.results])
        unsuited = [span for span in self.rounds.ranges if not _suits(receipts[span.number], types)]
        again = {
            span.number: self.rounds.submit(tasks.encode, parcel, span, folders_of(span), types, turn=turn)
            for turn, span in enumerate(unsuited)
        }
        for number, future in again.items():
            receipts[number] = future.result()
            if error := receipts[number].error:
                raise error
        return receipts

    def _settle_types(self, receipts: Sequence[Receipt]) -> list[Beside]:
        """For each output, the types of its label and kept columns. Held-out rows take at least those of training."""

        def merged(earlier: Beside, later: Beside) -> Beside:
            return earlier.merged(later, self.model)

        training, *held = (reduce(merged, each) for each in zip(*(receipt.beside for receipt in receipts), strict=True))
        training.teach(self.model)
        self.build.check_spellings()
        return [each.without_classes() for each in [training, *(merged(training, other) for other in held)]]


def _suits(receipt: Receipt, types: Sequence[Beside]) -> bool:
    outputs = zip(receipt.rows, receipt.beside, types, strict=False)  # a range without rows has no types
    return all(own.suits(whole) for rows, own, whole in outputs if rows)


def run_on_cluster(build: Build, progress: Progress, cleanup: ExitStack) -> Outcome:
    report = build.report(Scan(build.model, build.learners, Spill(None), 1))
    build.first.close()
    files = files_of(build.sources)
    ranges = ranges_of(files, build.job.block_size)
    folders = build.folders([(span.start, span.stop) for span in ranges])
    client = cleanup.enter_context(connected(build.job.scheduler))
    runner = Runner(build, cleanup.enter_context(closing(Rounds(client, ranges, progress))), files, folders)
    runner.prepare_holdout()
    runner.learn()
    receipts = runner.encode()
    build.watch.refuse_changes()
    for receipt in receipts:
        report.add(receipt.report)
    shares = zip(*(receipt.results for receipt in receipts if receipt.results), strict=True)
    results = [Result.stacked(output, each) for output, each in zip(build.job.outputs, shares, strict=True)]
    build.refuse_idle_joins(results[0].unmatched, results[0].rows, report)
    finish_folders(folders, results, runner.model)
    return Outcome(runner.model, results, report)
