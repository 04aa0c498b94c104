"""Backfill tasks: saved requests, fired by hand or by a cron expression."""

from collections.abc import Sequence
from dataclasses import replace

from batchdeck.model.backfills import BackfillSpec, Planned, PlannedStatus, Task, dates_in_words
from batchdeck.model.cron import parse_cron
from batchdeck.model.errors import InvalidInput, NotFound
from batchdeck.model.records import record
from batchdeck.model.text import first_few
from batchdeck.model.times import stamp
from batchdeck.operations.changes.backfills import BackfillRequest, within_reach
from batchdeck.operations.changes.foresight import notes_on_limits
from batchdeck.operations.changes.planned import notes_on_vetoes, pinned
from batchdeck.operations.finding import task_named, visible_planned
from batchdeck.operations.request import Change, Plan, Refusal, Request, flag, subjects, with_names
from batchdeck.scheduling.backfills import free_name, jobs_of
from batchdeck.scheduling.planned import next_firing, plan_firings, with_dates
from batchdeck.store import backfills
from batchdeck.store.transactions import Tx


def _propose_task(tx: Tx, plan: Plan[Task], name: str, spec: BackfillSpec, cron: str | None) -> None:
    spec = pinned(tx, replace(spec, name=name))  # a task's name is checked as a backfill's is
    job = tx.job(spec.job)
    if any(task.name == name for task in backfills.all_tasks(tx.db)):
        raise InvalidInput(f'A backfill task named "{name}" exists; remove it first, or choose another name.')
    next_at = plan_at = None
    if cron:
        if not parse_cron(cron).cycle.by_date:
            raise InvalidInput(f'"{cron}" fires several times a day; a task fires daily, weekly or monthly.')
        next_at, plan_at = next_firing(cron, job.zone, tx.now)
    task = Task(0, name, job.id, replace(spec, name=None), cron, next_at, plan_at, tx.actor.name)
    fires = "fired by `backfill task run`"
    if next_at:
        fires = f"first fires {stamp(next_at, job.zone)}"
    detail = f"dates {dates_in_words(spec)}; {fires}"
    plan.changes.append(Change(subject=task, key=name, name=name, after="saved", detail=detail, job=job))
    plan.notes += notes_on_vetoes(tx, spec)
    plan.notes += notes_on_limits(tx, jobs_of(tx, spec), spec.parallel)


@record
class AddTask(Request[Task]):
    name: str
    spec: BackfillSpec
    cron: str | None = None

    action = "backfill task add"

    def arguments(self) -> list[str]:
        return with_names([self.name, self.spec.job], self.spec.options() + flag("--cron", self.cron))

    def prepare(self, tx: Tx, plan: Plan[Task]) -> None:
        _propose_task(tx, plan, self.name, self.spec, self.cron)

    def carry_out(self, tx: Tx, changes: Sequence[Change[Task]]) -> None:
        [change] = changes
        change.id = backfills.add_task(tx.db, change.subject)
        plan_firings(tx)  # it may already be past 23:00 on the day before


@record
class SavePlanned(Request[Task]):
    id: int
    name: str

    action = "backfill planned save"
    needs_engine = False

    def arguments(self) -> list[str]:
        return with_names([str(self.id), self.name])

    def prepare(self, tx: Tx, plan: Plan[Task]) -> None:
        firing = next((firing for firing in visible_planned(tx) if firing.id == self.id), None)
        if firing is None:
            raise NotFound(f"There is no planned backfill {self.id}.")
        if firing.task:
            plan.refused.append(
                Refusal(firing.name, f"it already comes from the task {firing.task}", self.id)
            )
        else:
            _propose_task(tx, plan, self.name, firing.spec, None)

    def carry_out(self, tx: Tx, changes: Sequence[Change[Task]]) -> None:
        [change] = changes
        change.id = backfills.add_task(tx.db, change.subject)


@record
class Removal:
    task: Task
    unsubmitted: list[Planned]  # its planned backfills, which go with it


@record
class RemoveTasks(Request[Removal]):
    names: tuple[str, ...]

    action = "backfill task remove"
    risky = True
    needs_engine = False

    def arguments(self) -> list[str]:
        return with_names(self.names)

    def prepare(self, tx: Tx, plan: Plan[Removal]) -> None:
        unsubmitted = backfills.all_planned(tx.db, [PlannedStatus.PENDING, PlannedStatus.PAUSED])
        for name in dict.fromkeys(self.names):
            task = task_named(tx, name)
            own = [firing for firing in unsubmitted if firing.task == task.name]
            detail = ""
            if own:
                detail = f"drops its planned backfill {first_few([firing.name for firing in own])}"
            plan.changes.append(
                Change(
                    subject=Removal(task, own),
                    key=task.id,
                    name=task.name,
                    before="saved",
                    after="removed",
                    detail=detail,
                    id=task.id,
                    job=tx.job(task.job_id),
                )
            )

    def carry_out(self, tx: Tx, changes: Sequence[Change[Removal]]) -> None:
        for removal in subjects(changes):
            backfills.remove_task(tx.db, removal.task.id)
            for firing in removal.unsubmitted:
                backfills.remove_planned(tx.db, firing.id)


@record
class RunTask(BackfillRequest):
    name: str

    action = "backfill task run"

    def arguments(self) -> list[str]:
        return with_names([self.name])

    def backfill_spec(self, tx: Tx) -> BackfillSpec:
        task = task_named(tx, self.name)
        zone = tx.job(task.job_id).zone
        return within_reach(tx, with_dates(task.spec, tx.now, zone))

    def backfill_name(self, tx: Tx) -> str:
        return free_name(tx, self.name, numbered=True)
