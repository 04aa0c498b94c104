"""Starting a backfill now, later or as a task, and changing those that exist."""

from collections.abc import Sequence
from functools import partial

from batchdeck.model.backfills import BackfillSpec
from batchdeck.model.errors import InvalidInput
from batchdeck.model.jobs import JobRecord
from batchdeck.model.text import first_few
from batchdeck.model.times import Period
from batchdeck.operations.changes.backfills import StartBackfill, StopBackfills
from batchdeck.operations.changes.planned import PlanBackfill, PlannedRequest, RerunPlanned
from batchdeck.operations.changes.tasks import AddTask, RemoveTasks, RunTask, SavePlanned
from batchdeck.operations.context import Context
from batchdeck.operations.queries.backfills import BackfillRow
from batchdeck.operations.queries.planned import PlannedRow
from batchdeck.operations.queries.tasks import TaskRow
from batchdeck.operations.queries.trees import Branch, job_tree
from batchdeck.operations.request import Request
from batchdeck.tui.dialogs.params import ParamsFields
from batchdeck.tui.dialogs.plans import PlanDialog, open_plan, verb_of
from batchdeck.tui.kit.fields import Choice, Entry, Toggle
from batchdeck.tui.kit.spans import Span, styled
from batchdeck.tui.kit.tick_tree import Tick, TickTree
from batchdeck.tui.services import ChangeServices

_WHEN = {"now": "", "later": "tomorrow 02:00", "task": "cron, or by hand"}  # with what "At" suggests


def open_backfill(services: ChangeServices, job: JobRecord, slots: str = "") -> None:
    services.open(BackfillDialog(services, job.name, slots))


class BackfillDialog(PlanDialog):
    nothing = "No instance selected."

    def __init__(self, services: ChangeServices, job: str, slots: str) -> None:
        self._job = job
        self._period = Entry("Period", "b", "FROM..TO", slots or "-3d..yesterday")
        self._dates = Choice("Dates", "a", ["business", "slots", "last N"], "slots" if slots else "business")
        self._when = Choice("Start", "w", list(_WHEN))
        self._at = Entry("At", "T")
        self._title = Entry("Name", "e", "optional")
        self._parallel = Entry("Parallel", "l", "date by date")
        self._reverse = Toggle("Reverse", "r", "newest first")
        self._missing = Toggle("Missing", "i", "only those")
        self._upstream = Toggle("Ignore", "u", "upstream")
        self._files = Toggle("Ignore", "f", "files")
        self._force = Toggle("Force", "F", "guards, freezes")
        self._params = ParamsFields(services, job, wide=False)
        self._depth = Entry("Depth", "h", "links downstream")
        self._tree = TickTree("Downstream jobs", "d", ticked=False)
        fields = [
            *(self._period, self._dates, self._title, self._parallel, self._reverse, self._missing),
            *(self._upstream, self._files, self._params.entry, self._force, self._when, self._at),
            *self._params.pickers,
            *(self._depth, self._tree),
        ]
        super().__init__(services, "Backfill", job, self._backfill, fields)
        services.background.run(partial(_downstream, services.context, job), self._tree.offer)

    def _backfill(self) -> Request:
        when = self._when.value
        self._at.shown, self._at.placeholder = when != "now", _WHEN[when]
        spec = self._spec()
        if when == "task":
            if not spec.name:
                raise InvalidInput("A task needs a name.")
            return AddTask(spec.name, spec, self._at.text or None)
        if when == "later":
            return PlanBackfill(spec, self._at.text or _WHEN[when])
        if spec.last:
            raise InvalidInput("The last N dates are for a backfill that starts later, or for a task.")
        return StartBackfill(spec)

    def _spec(self) -> BackfillSpec:
        dates, text = self._dates.value, self._period.text
        if not text:
            raise InvalidInput("Give the period as FROM or FROM..TO, such as 2026-03-01..2026-03-07.")
        offered = [str(key) for key in self._tree.leaves()]
        jobs = tuple(name for name in offered if self._tree.is_ticked(name))
        return BackfillSpec(
            self._job,
            period={"business": Period(biz=text), "slots": Period(slots=text)}.get(dates),
            last=self._period.number if dates == "last N" else None,
            name=self._title.text or None,
            params=self._params.values,
            downstream=bool(jobs or self._depth.number),
            depth=self._depth.number,
            jobs=jobs if len(jobs) < len(offered) else (),
            ignore_upstream=self._upstream.on,
            ignore_files=self._files.on,
            missing=self._missing.on,
            parallel=self._parallel.number,
            reverse=self._reverse.on,
            force=self._force.on,
        )


def _downstream(context: Context, job: str) -> list[Tick]:
    """Return the jobs downstream. They are indented by distance, but each is ticked on its own."""
    ticks = []
    waiting: list[tuple[int, Branch[JobRecord]]] = [(-1, job_tree(context, job, up=0).downstream)]
    while waiting:
        depth, branch = waiting.pop()
        if depth >= 0:
            ticks.append(_job_tick(branch.subject, depth))
        waiting += [(depth + 1, child) for child in reversed(branch.children) if not child.repeated]
    if len(ticks) > 1:
        return [Tick(None, styled(f"All {len(ticks):,}", "bold"), ticks)]
    return ticks


def _job_tick(job: JobRecord, depth: int) -> Tick:
    line = [Span(job.name), Span(f"  {job.cycle}", "faint")]
    if depth:
        line.insert(0, Span("  " * (min(depth, 8) - 1) + "╰ ", "edge"))
    return Tick(job.name, line)


def stop_backfills(services: ChangeServices, rows: Sequence[BackfillRow]) -> None:
    names = tuple(row.name for row in rows)
    open_plan(services, "Stop", f"backfill {first_few(names)}", lambda: StopBackfills(names))


def change_planned(kind: type[PlannedRequest], services: ChangeServices, rows: Sequence[PlannedRow]) -> None:
    names = [row.firing.name for row in rows]
    ids = tuple(row.firing.id for row in rows)
    open_plan(services, verb_of(kind).capitalize(), f"planned backfill {first_few(names)}", lambda: kind(ids))


def rerun_planned(services: ChangeServices, rows: Sequence[PlannedRow]) -> None:
    names = [row.firing.name for row in rows]
    ids = tuple(row.firing.id for row in rows)
    force = Toggle("Force", "F", "guards, freezes")
    what = f"planned backfill {first_few(names)}"
    open_plan(services, "Rerun", what, lambda: RerunPlanned(ids, force.on), [force])


def save_as_task(services: ChangeServices, row: PlannedRow) -> None:
    firing = row.firing
    name = Entry("Name", "e", text=firing.name)
    open_plan(services, "Save", f"{firing.name} as a task", lambda: SavePlanned(firing.id, name.text), [name])


def run_task(services: ChangeServices, row: TaskRow) -> None:
    open_plan(services, "Run", f"task {row.task.name}", lambda: RunTask(row.task.name))


def remove_tasks(services: ChangeServices, rows: Sequence[TaskRow]) -> None:
    names = tuple(row.task.name for row in rows)
    open_plan(services, "Remove", f"task {first_few(names)}", lambda: RemoveTasks(names))
