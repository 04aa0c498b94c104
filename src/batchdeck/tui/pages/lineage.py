"""The data that a job reads and writes, and the jobs on the far side of it."""

from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from batchdeck.model.jobs import JobRecord
from batchdeck.model.text import first_few
from batchdeck.operations.queries.jobs import matching_jobs
from batchdeck.operations.queries.lineage import Dataset, Lineage, lineage
from batchdeck.tui.frame.table_pane import Answer, TableState
from batchdeck.tui.kit.columns import Column
from batchdeck.tui.kit.spans import Line, styled
from batchdeck.tui.kit.table import Row
from batchdeck.tui.pages.branches import TreeItem, grow, prune, rows_of
from batchdeck.tui.pages.tree_pane import Shape, TreePane, name_of

if TYPE_CHECKING:
    from batchdeck.tui.app import Dashboard


def _what(subject: Dataset | JobRecord) -> str:
    if isinstance(subject, JobRecord):
        return f"job in {subject.workflow}"
    return f"data, read by {first_few(subject.readers, 2)}" if subject.readers else "data that no job reads"


class LineagePane(TreePane):
    name = "lineage"

    def __init__(self, deck: "Dashboard", job: str) -> None:
        super().__init__(deck)
        self._job = job

    def columns(self) -> Sequence[Column]:
        return self.name_column("job or data set"), Column("what", _what, "quiet", most=200)

    def fetch(self, state: TableState) -> Answer:
        jobs = {job.name: job for job in matching_jobs(self.context)}

        @cache
        def uses(job: str) -> Lineage:
            return lineage(self.context, job)

        def side_rows(side: str) -> list[Row]:
            def children_of(item: TreeItem) -> list[TreeItem]:
                if isinstance(subject := item.subject, Dataset):
                    names = subject.writers if side == "up" else subject.readers
                    return [TreeItem(name, jobs[name]) for name in names if name in jobs]
                found = uses(str(item.identity))
                return [
                    TreeItem(("data", one.name), one)
                    for one in (found.reads if side == "up" else found.writes)
                ]

            root = TreeItem(self._job, jobs[self._job])
            grow(
                [root],
                children_of,
                lambda one: state.opened.get(one.key, one is root or isinstance(one.subject, Dataset)),
                side,
            )
            root.key = "centre"
            root.children = prune(
                root.children, lambda one: state.filter.lower() in name_of(one.subject).lower()
            )
            shape.learn([root], upward=side == "up")
            return rows_of(root.children, "centre", upward=side == "up")

        shape = Shape()
        return self.answer_with(
            [*side_rows("up"), Row("centre", jobs[self._job]), *side_rows("down")], shape, "centre"
        )

    def summary(self, width: int) -> Line:
        if len(self.table.rows) == 1 and not self.bar.text:
            return styled("it names no inputs or outputs", "quiet")
        return [*styled("read", "up"), *styled("  written", "down")]
