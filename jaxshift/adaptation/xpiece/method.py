"""X-Piece and its random control as adaptation methods. Each draws its cuts once, so all epochs see the same."""

import dataclasses

from jaxshift import option_checks
from jaxshift.adaptation.method import Method
from jaxshift.adaptation.task import Task
from jaxshift.adaptation.xpiece import solving
from jaxshift.adaptation.xpiece.counts import Counts
from jaxshift.adaptation.xpiece.options import SolverOptions
from jaxshift.adaptation.xpiece.table import Table
from jaxshift.adaptation.xpiece.table_file import load_table
from jaxshift.adaptation.xpiece.word_pieces import WordPieces
from jaxshift.corpus.corpus import Corpus


def _word_pieces(task: Task) -> WordPieces:
    assert task.start
    return WordPieces(task.start.cutter.tokenizer, task.start.name)


@dataclasses.dataclass(frozen=True, kw_only=True)
class XPiece(SolverOptions, Method):
    """Takes `SolverOptions`, or a `table` that `retokenize` stored."""

    table: str | None = None

    @property
    def needs_target(self) -> bool:
        return self.table is None

    @property
    def needs_distant_labels(self) -> bool:
        return self.needs_target

    def check(self, task: Task) -> None:
        pieces = _word_pieces(task)
        if self.table is not None:
            stored = load_table(self.table, pieces, task.types, task.options.label_map)
            task.trainer.add_input(f"{self.name}.table", self.table, stored.solver["sha256"])

    def _table(self, task: Task, source: Counts, pieces: WordPieces) -> Table:
        if self.table is not None:
            return load_table(self.table, pieces, task.types, task.options.label_map)
        table = solving.unsolved_table(source, pieces, task.types)
        target, candidates = Counts.of(task.distant, pieces, task.types), solving.candidate_ids(table, pieces)
        # A GPU sums in no fixed order, and hosts that differ in the last digit could draw different cuts.
        return solving.filled(
            table, *task.remember(self.name, lambda: solving.solve_table(source, target, candidates, self))
        )

    def change_data(self, task: Task) -> Corpus:
        pieces = _word_pieces(task)
        source = Counts.of(task.source, pieces, task.types)
        table = self._table(task, source, pieces)
        for warning in solving.solver_warnings(table):
            task.warn(warning)
        task.report(self.name, table.solver | {"changed": table.change_rate(source.units)})
        return table.recut(task.source, pieces, seed=task.options.seed)


@dataclasses.dataclass(frozen=True, kw_only=True)
class RandomCuts(XPiece):
    """Changes as many units as X-Piece would with the same options, or a share `rate` of those that have a choice."""

    name = "random"
    rate: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.rate is not None:
            option_checks.share(self, "rate")

    @property
    def needs_target(self) -> bool:
        return self.table is None and self.rate is None

    def _table(self, task: Task, source: Counts, pieces: WordPieces) -> Table:
        if self.rate is not None:
            return solving.unsolved_table(source, pieces, task.types).at_random(self.rate)
        table = super()._table(task, source, pieces)
        return table.at_random(table.change_rate(source.units, among_choices=True))
