"""Backfill tasks: saved requests, fired by hand or by a cron expression."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from batchdeck.model.backfills import BackfillSpec, PlannedStatus, Task, dates_in_words
from batchdeck.model.cron import parse_cron
from batchdeck.model.errors import InvalidInput, NotFound
from batchdeck.model.text import first_few
from batchdeck.model.times import stamp
from batchdeck.operations.changes.backfills import StartBackfill, within_reach
from batchdeck.operations.changes.planned import pinned
from batchdeck.operations.finding import task_named, visible_planned
from batchdeck.operations.request import Change, Plan, Refusal, Request, flag
from batchdeck.scheduling.backfills import free_name
from batchdeck.scheduling.planned import next_firing, plan_firings, with_dates
from batchdeck.store import backfills
from batchdeck.store.transactions import Tx


def _propose_task(tx: Tx, plan: Plan, name: str, spec: BackfillSpec, cron: str | None) -> None:
    spec, job = pinned(tx, replace(spec, name=name)), tx.job(spec.job)
    if any(task.name == name for task in backfills.all_tasks(tx.db)):
        raise InvalidInput(f'A backfill task named "{name}" exists; remove it first, or choose another name.')
    if cron and not parse_cron(cron).cycle.by_date:
        raise InvalidInput(f'"{cron}" fires several times a day; a task fires daily, weekly or monthly.')
    next_at, plan_at = next_firing(cron, job.zone, tx.now) if cron else (None, None)
    task = Task(0, name, job.id, replace(spec, name=None), cron, next_at, plan_at, tx.actor.name)
    fires = f"first fires {stamp(next_at, job.zone)}" if next_at else "fired by `backfill task run`"
    plan.changes.append(
        Change(name, name, None, "saved", f"dates {dates_in_words(spec)}; {fires}", job=job, subject=task)
    )


@dataclass(frozen=True)
class AddTask(Request):
    name: str
    spec: BackfillSpec
    cron: str | None = None

    action = "backfill task add"

    def arguments(self) -> list[str]:
        return [self.name, self.spec.job, *self.spec.options(), *flag("--cron", self.cron)]

    def prepare(self, tx: Tx, plan: Plan) -> None:
        _propose_task(tx, plan, self.name, self.spec, self.cron)

    def carry_out(self, tx: Tx, changes: Sequence[Change]) -> None:
        changes[0].id = backfills.add_task(tx.db, changes[0].subject)
        plan_firings(tx)  # it may already be past 23:00 on the day before


@dataclass(frozen=True)
class SavePlanned(Request):
    id: int
    name: str

    action = "backfill planned save"
    needs_engine = False

    def arguments(self) -> list[str]:
        return [str(self.id), self.name]

    def prepare(self, tx: Tx, plan: Plan) -> None:
        firing = next((one for one in visible_planned(tx) if one.id == self.id), None)
        if firing is None:
            raise NotFound(f"There is no planned backfill {self.id}.")
        if firing.task:
            plan.refused.append(
                Refusal(firing.name, f"it already comes from the task {firing.task}", self.id)
            )
        else:
            _propose_task(tx, plan, self.name, firing.spec, None)

    def carry_out(self, tx: Tx, changes: Sequence[Change]) -> None:
        changes[0].id = backfills.add_task(tx.db, changes[0].subject)


@dataclass(frozen=True)
class RemoveTasks(Request):
    names: tuple[str, ...]

    action = "backfill task remove"
    risky = True
    needs_engine = False

    def arguments(self) -> list[str]:
        return list(self.names)

    def prepare(self, tx: Tx, plan: Plan) -> None:
        unsubmitted = backfills.all_planned(tx.db, [PlannedStatus.PENDING, PlannedStatus.PAUSED])
        for task in (task_named(tx, name) for name in dict.fromkeys(self.names)):
            own = [firing for firing in unsubmitted if firing.task == task.name]
            detail = f"drops its planned backfill {first_few([firing.name for firing in own])}" if own else ""
            plan.changes.append(
                Change(
                    task.id, task.name, "saved", "removed", detail, task.id, tx.job(task.job_id), subject=own
                )
            )

    def carry_out(self, tx: Tx, changes: Sequence[Change]) -> None:
        for change in changes:
            backfills.remove_task(tx.db, change.id or 0)
            for firing in change.subject:
                backfills.remove_planned(tx.db, firing.id)


@dataclass(frozen=True)
class RunTask(StartBackfill):
    """Its `spec` only names the task: build one with `RunTask.named`."""

    action = "backfill task run"

    @classmethod
    def named(cls, name: str) -> "RunTask":
        return cls(BackfillSpec("", name=name))

    def arguments(self) -> list[str]:
        return [self.spec.name or ""]

    def request_spec(self, tx: Tx) -> BackfillSpec:
        task = task_named(tx, self.spec.name or "")
        return within_reach(tx, with_dates(task.spec, tx.now, tx.job(task.job_id).zone))

    def name_in(self, tx: Tx) -> str:
        return free_name(tx, self.spec.name or "", numbered=True)
