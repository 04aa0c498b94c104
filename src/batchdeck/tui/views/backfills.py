"""View 5: backfills with their progress by date and job, planned backfills, and tasks."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar

from batchdeck.model.backfills import dates_in_words
from batchdeck.model.filters import WORD, Vocabulary, quoted
from batchdeck.model.instances import Status
from batchdeck.model.words import by_word
from batchdeck.operations.queries.backfills import BackfillRow, list_backfills
from batchdeck.operations.queries.planned import PLANNED_FILTER, PlannedRow, list_planned
from batchdeck.operations.queries.tasks import TaskRow, list_tasks
from batchdeck.tui.frame.cells import guide
from batchdeck.tui.frame.list_pane import ListPane
from batchdeck.tui.frame.pane import Aside
from batchdeck.tui.kit.columns import Column
from batchdeck.tui.kit.figures import badge, day_cell, progress, shell, tally
from batchdeck.tui.kit.spans import Line, Span, fit, joined, styled, width_of, wrapped
from batchdeck.tui.kit.table import Row

_HOW_TO_START = "Press b on a job or an instance"


@dataclass(frozen=True)
class GridLine:
    """One job of a backfill, or with no job the line of dates."""

    backfill: BackfillRow
    job: str | None


def _dates(row: BackfillRow) -> str:
    dates = row.dates
    return "" if not dates else str(dates[0]) + (f"..{dates[-1]:%m-%d}" if len(dates) > 1 else "")


def _grid_line(line: GridLine, names: int, width: int) -> Line:
    """If the dates do not all fit, it shows those around the first that is not done."""
    row, dates = line.backfill, line.backfill.dates
    names = min(names, width // 3)
    step = 6 if len(dates) * 6 <= width - names else 3
    room = max((width - names - 1) // step, 1)
    undone = [day for (day, _), cell in row.grid.items() if cell.total() > cell[Status.SUCCESS]]
    first = max(min(dates.index(min(undone)) - 2 if undone else 0, len(dates) - room), 0)
    shown = dates[first : first + room]
    if line.job is None:
        days = (Span(f"{day:%m-%d} " if step == 6 else f"{day:%d} ", "quiet") for day in shown)
        more = Span("›" if first + room < len(dates) else "", "key")
        return [*fit(styled(f"{shown[0]:%b %Y}", "faint"), names), *days, more]
    cells = (day_cell(by_word(row.grid.get((day, line.job), {})), numbered=step == 6) for day in shown)
    return [
        *fit(styled(line.job), names - 1),
        Span(" "),
        *(span for cell in cells for span in fit(cell, step)),
    ]


class BackfillsPane(ListPane[BackfillRow]):
    name = "backfills"
    vocabulary: ClassVar[Vocabulary] = {
        **dict.fromkeys(("name", "job", "project", "by", "time"), ()),
        "status": ("waiting", "running", "success", "failed", "stopped"),
    }
    empty = f"No backfill yet.\n{_HOW_TO_START} to start one."
    opens_rows = True

    def columns(self) -> Sequence[Column]:
        return (
            Column("name", lambda row: row.name, order=lambda row: row.name),
            Column("status", lambda row: badge(row.status), order=lambda row: row.status),
            Column("progress", lambda row: progress(row.counts, 12 if self.width < 110 else 28)),
            Column("done", lambda row: f"{row.done:,}/{row.counts.total():,}", "quiet", right=True),
            Column("biz dates", _dates, "quiet"),
            Column("job", lambda row: row.job.name, "quiet", lambda row: row.job.name, needs=100),
            Column("by", lambda row: row.batch.requested_by, "quiet", needs=125),
            Column(
                "made",
                lambda row: self.when(row.batch.created_at),
                "quiet",
                lambda row: row.batch.id,
                needs=140,
            ),
        )

    def items(self) -> Sequence[BackfillRow]:
        return list_backfills(self.context)

    def key_of(self, item: BackfillRow) -> Hashable:
        return item.batch.id

    def fields(self, item: BackfillRow) -> Mapping[str, Any]:
        return item.to_json() | {
            WORD: f"{item.name} {item.job.name}",
            "project": item.job.project,
            "time": item.batch.created_at,
        }

    def inside(self, item: BackfillRow) -> list[Row]:
        jobs = sorted({job for _, job in item.grid}, key=lambda job: (job != item.job.name, job))
        names = max((width_of(styled(job)) for job in jobs), default=0) + 2
        lines = [GridLine(item, job) for job in [None, *jobs]] if jobs else []
        return [
            Row(
                (item.batch.id, line.job),
                line if line.job else item,
                item.batch.id,
                prefix=guide(line is lines[-1]) if line.job else styled("│ ", "edge"),
                line=partial(_grid_line, line, max(names, 10)),
            )
            for line in lines
        ]

    def enter(self, subject: BackfillRow | GridLine) -> None:
        if isinstance(subject, GridLine):
            self.deck.home_page.show_instances(
                f"backfill:{quoted(subject.backfill.name)} job:{quoted(subject.job or '')}"
            )
        else:
            self.deck.page.perform("instances")

    def do_problems(self) -> None:
        self.bar.toggle("status:failed")

    def describe(self, subject: BackfillRow | GridLine, width: int, height: int) -> Aside:
        row = subject.backfill if isinstance(subject, GridLine) else subject
        title = joined([styled(row.name, "bold"), styled(f"by {row.batch.requested_by}", "quiet")], " · ")
        command = shell(row.batch.command)
        # On one line it ends in an ellipsis; wrapped and cut off, it would look complete.
        lines = wrapped(command, width, 2) if height > 2 else [command]
        return Aside(title, [tally(by_word(row.counts), words=True), *lines])


class PlannedPane(ListPane[PlannedRow]):
    name = "planned"
    vocabulary = PLANNED_FILTER
    empty = f"No backfill is planned.\n{_HOW_TO_START}, and choose to start later."

    def columns(self) -> Sequence[Column]:
        return (
            Column("name", lambda row: row.firing.name, order=lambda row: row.firing.name),
            Column("status", lambda row: badge(row.firing.status), order=lambda row: row.firing.status),
            Column("time", lambda row: self.when(row.firing.at), "quiet", lambda row: row.firing.at),
            Column("cycle", lambda row: row.firing.cycle, "quiet", lambda row: row.firing.cycle, needs=90),
            Column("biz dates", lambda row: dates_in_words(row.firing.spec), "quiet"),
            Column("job", lambda row: row.job.name, "quiet", lambda row: row.job.name, needs=110),
            Column(
                "by",
                lambda row: row.firing.requested_by,
                "quiet",
                lambda row: row.firing.requested_by,
                needs=120,
            ),
            Column("project", lambda row: row.job.project, "quiet", lambda row: row.job.project, needs=135),
            Column("task", lambda row: row.firing.task or "", "quiet", needs=145),
            Column("id", lambda row: str(row.firing.id), "faint", lambda row: row.firing.id, needs=150),
        )

    def items(self) -> Sequence[PlannedRow]:
        return list_planned(self.context)

    def key_of(self, item: PlannedRow) -> Hashable:
        return item.firing.id

    def fields(self, item: PlannedRow) -> Mapping[str, Any]:
        firing = item.firing
        mine = ["mine"] if firing.requested_by == self.deck.pulse.actor.name else []
        return item.to_json() | {WORD: f"{firing.name} {firing.id}", "time": firing.at, "is": mine}

    def enter(self, subject: PlannedRow) -> None:
        self.deck.page.perform("instances")

    def describe(self, subject: PlannedRow, width: int, height: int) -> Aside:
        firing = subject.firing
        origin = f"from the task {firing.task}" if firing.task else f"by {firing.requested_by}"
        outcome = f"Submitted as the backfill {subject.backfill}." if subject.backfill else ""
        lines = [styled(firing.error, "bad")] if firing.error else ([styled(outcome)] if outcome else [])
        lines.append([Span(f"{subject.job.name} "), Span(" ".join(firing.spec.options()), "code")])
        title = joined([styled(f"{firing.name} #{firing.id}", "bold"), styled(origin, "quiet")], " · ")
        return Aside(title, [part for line in lines for part in wrapped(line, width)])


class TasksPane(ListPane[TaskRow]):
    name = "tasks"
    vocabulary: ClassVar[Vocabulary] = dict.fromkeys(("name", "job", "project", "by"), ())
    empty = f"No task is saved.\n{_HOW_TO_START}, and choose to start it as a task."

    def columns(self) -> Sequence[Column]:
        return (
            Column("name", lambda row: row.task.name, order=lambda row: row.task.name),
            Column("job", lambda row: row.job.name, "quiet", lambda row: row.job.name),
            Column("fires", lambda row: row.task.cron or "by hand", "quiet"),
            Column("next", lambda row: self.when(row.fires_at), "quiet", lambda row: row.fires_at or 0),
            Column("biz dates", lambda row: dates_in_words(row.task.spec), "quiet"),
            Column("by", lambda row: row.task.requested_by, "quiet", needs=110),
        )

    def items(self) -> Sequence[TaskRow]:
        return list_tasks(self.context)

    def key_of(self, item: TaskRow) -> Hashable:
        return item.task.id

    def fields(self, item: TaskRow) -> Mapping[str, Any]:
        return item.to_json() | {WORD: f"{item.task.name} {item.job.name}", "project": item.job.project}

    def enter(self, subject: TaskRow) -> None:
        self.deck.page.perform("actions")

    def describe(self, subject: TaskRow, width: int, height: int) -> Aside:
        line = [Span(f"{subject.job.name} "), Span(" ".join(subject.task.spec.options()), "code")]
        return Aside(styled(subject.task.name, "bold"), wrapped(line, width))


TABS = {"Backfills": BackfillsPane, "Planned": PlannedPane, "Tasks": TasksPane}
