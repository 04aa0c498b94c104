"""The data that a job reads and writes, and the jobs on the far side of it."""

from collections.abc import Sequence
from functools import cache, partial

from batchdeck.model.jobs import JobRecord
from batchdeck.model.text import first_few
from batchdeck.operations.queries.jobs import matching_jobs
from batchdeck.operations.queries.lineage import Dataset, Lineage, lineage
from batchdeck.tui.frame.table_pane import Answer, TableState
from batchdeck.tui.kit.columns import Column
from batchdeck.tui.kit.rows import Row
from batchdeck.tui.kit.spans import Line, styled
from batchdeck.tui.pages.branches import Side, TreeItem, grow
from batchdeck.tui.pages.tree_pane import CENTRE, Shape, TreePane, searched
from batchdeck.tui.services import PaneServices


def _what(subject: Dataset | JobRecord) -> str:
    if isinstance(subject, JobRecord):
        return f"job in {subject.workflow}"
    if subject.readers:
        return f"data, read by {first_few(subject.readers, 2)}"
    return "data that no job reads"


class LineagePane(TreePane):
    name = "lineage"

    def __init__(self, services: PaneServices, job: str) -> None:
        super().__init__(services)
        self._job = job

    def columns(self) -> Sequence[Column]:
        return self.name_column("job or data set"), Column("what", _what, "quiet", most=200)

    def fetch(self, state: TableState) -> Answer[Shape]:
        jobs = {job.name: job for job in matching_jobs(self.context)}
        shape = Shape()

        @cache
        def lineage_of(job: str) -> Lineage:
            return lineage(self.context, job)

        def children_of(side: Side, item: TreeItem) -> list[TreeItem]:
            if isinstance(item.subject, Dataset):
                names = item.subject.writers if side is Side.UP else item.subject.readers
                return [TreeItem(name, jobs[name]) for name in names if name in jobs]
            uses = lineage_of(str(item.identity))
            datasets = uses.reads if side is Side.UP else uses.writes
            return [TreeItem(("data", dataset.name), dataset) for dataset in datasets]

        def is_open(item: TreeItem) -> bool:
            at_first = item.identity == self._job or isinstance(item.subject, Dataset)
            return state.opened.get(item.key, at_first)

        def side_rows(side: Side) -> list[Row]:
            centre = TreeItem(self._job, jobs[self._job])
            grow([centre], partial(children_of, side), is_open, side)
            centre.children = searched(centre.children, state.filter)
            return shape.side_rows(centre, side)

        rows = [*side_rows(Side.UP), Row(CENTRE, jobs[self._job]), *side_rows(Side.DOWN)]
        return self.answer_with(rows, shape, CENTRE)

    def summary(self, width: int) -> Line:
        if len(self.table.rows) == 1 and not self.bar.text:
            return styled("it names no inputs or outputs", "quiet")
        return [*styled("read", "up"), *styled("  written", "down")]
