"""View 5: backfills with their progress by date and job, planned backfills, and tasks."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import partial
from typing import Any, ClassVar

from batchdeck.model.backfills import dates_in_words
from batchdeck.model.filters import WORD, Vocabulary, quoted
from batchdeck.model.instances import Status
from batchdeck.model.words import by_word
from batchdeck.operations.queries.backfills import BackfillRow, list_backfills
from batchdeck.operations.queries.planned import PLANNED_FILTER, PlannedRow, list_planned
from batchdeck.operations.queries.tasks import TaskRow, list_tasks
from batchdeck.tui.frame.list_pane import ListPane
from batchdeck.tui.frame.pane import Aside
from batchdeck.tui.kit.columns import Column
from batchdeck.tui.kit.figures import dotted, guide, shell
from batchdeck.tui.kit.rows import Row
from batchdeck.tui.kit.scrolling import clamp
from batchdeck.tui.kit.spans import Line, Span, all_wrapped, fit, gap, styled, wrapped
from batchdeck.tui.statuses import badge, day_cell, progress, tally

_HOW_TO_START = "Press b on a job or an instance"


@dataclass(frozen=True)
class GridLine:
    """One job of a backfill, or with no job the line of dates."""

    backfill: BackfillRow
    job: str | None


def _done(row: BackfillRow) -> str:
    if row.batch.storing:
        return f"{row.stored_percent}% stored"
    return f"{row.done:,}/{row.counts.total():,}"


def _dates(row: BackfillRow) -> str:
    dates = row.dates
    if not dates or row.batch.storing:
        return ""
    if len(dates) == 1:
        return str(dates[0])
    return f"{dates[0]}..{dates[-1]:%m-%d}"


def _dates_that_fit(row: BackfillRow, room: int) -> Sequence[date]:
    """Return all the dates or, if there are too many, those around the first that is not done."""
    dates = row.dates
    undone = [day for (day, _), cell in row.grid.items() if cell.total() > cell[Status.SUCCESS]]
    first = 0
    if undone:
        first = clamp(dates.index(min(undone)) - 2, 0, len(dates) - room)
    return dates[first : first + room]


def _grid_line(line: GridLine, name_width: int, width: int) -> Line:
    row = line.backfill
    name_width = min(name_width, width // 3)
    roomy = len(row.dates) * 6 <= width - name_width
    step, date_format = (6, "%m-%d ") if roomy else (3, "%d ")
    shown = _dates_that_fit(row, max((width - name_width - 1) // step, 1))
    if line.job is None:
        spans = fit(styled(f"{shown[0]:%b %Y}", "faint"), name_width)
        spans += [Span(day.strftime(date_format), "quiet") for day in shown]
        if shown[-1] != row.dates[-1]:
            spans.append(Span("›", "key"))
        return spans
    spans = [*fit(styled(line.job), name_width - 1), gap()]
    for day in shown:
        counts = by_word(row.grid.get((day, line.job), {}))
        spans += fit(day_cell(counts, numbered=roomy), step)
    return spans


class BackfillsPane(ListPane[BackfillRow]):
    name = "backfills"
    vocabulary: ClassVar[Vocabulary] = {
        **dict.fromkeys(("name", "job", "project", "by", "time"), ()),
        "status": ("storing", "waiting", "running", "success", "partial", "failed", "stopped"),
    }
    empty = f"No backfill yet.\n{_HOW_TO_START} to start one."
    opens_rows = True

    def columns(self) -> Sequence[Column]:
        return (
            Column("name", lambda row: row.name, order=lambda row: row.name),
            Column("status", lambda row: badge(row.status), order=lambda row: row.status),
            Column("progress", lambda row: progress(row.counts, 28 if self.is_wide else 12)),
            Column("done", _done, "quiet", right=True),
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
        if not jobs:
            return []
        name_width = max(max(Span(job).width for job in jobs) + 2, 10)
        parent = item.batch.id
        draw_dates = partial(_grid_line, GridLine(item, None), name_width)
        rows = [Row((parent, None), item, parent, prefix=styled("│ ", "edge"), line=draw_dates)]
        for job in jobs:
            subject = GridLine(item, job)
            draw = partial(_grid_line, subject, name_width)
            rows.append(Row((parent, job), subject, parent, prefix=guide(last=job == jobs[-1]), line=draw))
        return rows

    def enter(self, subject: BackfillRow | GridLine) -> None:
        if isinstance(subject, GridLine):
            self.services.show_instances(
                f"backfill:{quoted(subject.backfill.name)} job:{quoted(subject.job or '')}"
            )
        else:
            self.services.perform("instances")

    def do_problems(self) -> None:
        self.bar.toggle("status:failed,partial")

    def describe(self, subject: BackfillRow | GridLine, width: int, height: int) -> Aside:
        row = subject.backfill if isinstance(subject, GridLine) else subject
        title = dotted(styled(row.name, "bold"), styled(f"by {row.batch.requested_by}", "quiet"))
        command = shell(row.batch.command)
        # On one line it ends in an ellipsis; wrapped and cut off, it would look complete.
        lines = wrapped(command, width, 2) if height > 2 else [command]
        if row.refusal:  # its own command would read as the remedy, and repeat what has run
            lines = [styled(row.refusal, "warn")]
        return Aside(title, [tally(by_word(row.counts), words=True), *lines])


def _status_and_note(row: PlannedRow) -> Line:
    if row.memo:
        return [*badge(row.firing.status.value), Span(f" {row.memo.words}", "warn")]
    return badge(row.firing.status.value)


class PlannedPane(ListPane[PlannedRow]):
    name = "planned"
    vocabulary = PLANNED_FILTER
    empty = f"No backfill is planned.\n{_HOW_TO_START}, and choose to start later."

    def columns(self) -> Sequence[Column]:
        return (
            Column("name", lambda row: row.firing.name, order=lambda row: row.firing.name),
            Column("status", _status_and_note, order=lambda row: row.firing.status),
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
        mine = []
        if firing.requested_by == self.services.pulse.actor.name:
            mine = ["mine"]
        return item.to_json() | {WORD: f"{firing.name} {firing.id}", "time": firing.at, "is": mine}

    def enter(self, subject: PlannedRow) -> None:
        self.services.perform("instances")

    def describe(self, subject: PlannedRow, width: int, height: int) -> Aside:
        firing = subject.firing
        origin = f"from the task {firing.task}" if firing.task else f"by {firing.requested_by}"
        title = dotted(styled(f"{firing.name} #{firing.id}", "bold"), styled(origin, "quiet"))
        lines = []
        if subject.memo:
            lines.append(styled(subject.memo.words, "warn"))
        if firing.error:
            lines.append(styled(firing.error, "bad"))
        elif subject.backfill:
            lines.append(styled(f"Submitted as the backfill {subject.backfill}."))
        lines.append([Span(f"{subject.job.name} "), Span(" ".join(firing.spec.options()), "code")])
        return Aside(title, all_wrapped(lines, width, most=height))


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
        self.services.perform("actions")

    def describe(self, subject: TaskRow, width: int, height: int) -> Aside:
        line = [Span(f"{subject.job.name} "), Span(" ".join(subject.task.spec.options()), "code")]
        return Aside(styled(subject.task.name, "bold"), wrapped(line, width))


TABS = {"Backfills": BackfillsPane, "Planned": PlannedPane, "Tasks": TasksPane}
