"""Runs a build on this machine. The input is read once, and every later stage works on the spilled rows."""

from contextlib import closing

from ..core.parallel import default_threads, thread_pool
from ..files.atomic import work_folder
from ..model.speller import Speller
from ..read.sources import total_size
from ..scan.rows import RowSet
from ..scan.spill import Spill
from ..store.shards import MANIFEST
from .executor import Executor
from .model_files import model_members
from .results import Census
from .scanning import Scan
from .writing import Writer


class LocalExecutor(Executor):
    _scan: Scan
    _rows: RowSet
    _selections: list[RowSet]

    def scan(self) -> None:
        build = self.build
        options = build.options
        self.folders = build.folders() if options.shards else []
        target = self.folders[0].path(MANIFEST) if self.folders else options.output
        spill = self.resources.enter_context(closing(Spill(options.spill_dir or (target and work_folder(target)))))
        threads = options.threads or default_threads()
        self.resources.enter_context(thread_pool(threads))
        self._scan = Scan(
            build.model, [*build.learners, *build.selectors], build.has_label, spill, threads, build.wheres
        )

        self.progress.begin("reading", total_size(build.inputs.sources))
        lanes = self._scan.lanes(build.inputs.first, build.inputs.sources, build.read_request)
        self._rows = self._scan.run(lanes, self.progress)
        self.watch.refuse_changes()
        self.census = Census(self._scan.report, self._rows.count)

    def select_rows(self) -> None:
        self.progress.begin("sorting", None)
        self._selections = [self._rows]
        for selector in self.build.selectors:
            self._scan.fit([selector], self._selections[0])
            self._selections = self._scan.select([selector], self._selections)
        selected = [selection.count for selection in self._selections]
        self.census = self.census._replace(selected=selected, unmatched=self._scan.unmatched(self._selections[0]))
        # Spellers come first, since they may find that the input must be read again.
        spellers = [learner for learner in self.build.learners if isinstance(learner, Speller)]
        self._scan.fit(spellers, self._selections[0])

    def fit(self) -> None:
        with self._rows.placing_errors():
            self._scan.fit(self.build.learners, self._selections[0])

    def write(self) -> None:
        options = self.build.options
        writer = Writer(options, self._scan.threads, self.progress)
        with self._rows.placing_errors():
            assembler = self.build.assembler(self._scan, self._rows)
            encoding = model_members(self.build.model) if self.files else {}
            for at, rows in enumerate(self._selections):
                assembly = assembler.assemble(rows, self._scan.needs(rows))
                if self.folders:
                    matrix = writer.to_parts(assembly, self.folders[at], self.folders[at].part_namer())
                elif self.files:
                    matrix = writer.to_file(assembly, self.files[at], encoding)
                else:
                    matrix = writer.to_memory(assembly)
                self.matrices.append(matrix)
