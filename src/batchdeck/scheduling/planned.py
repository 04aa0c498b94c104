"""Tasks make planned backfills the night before, and planned backfills are submitted at their time."""

from dataclasses import replace

from batchdeck.model.backfills import BackfillSpec, Planned, PlannedStatus, Task
from batchdeck.model.cron import parse_cron
from batchdeck.model.definitions import Rhythm
from batchdeck.model.errors import BatchdeckError, InvalidInput
from batchdeck.model.slots import Timetable
from batchdeck.model.text import count
from batchdeck.model.times import ONE_DAY, Period, at_wall_clock, local
from batchdeck.scheduling.alerts import after_failed_firing
from batchdeck.scheduling.backfills import command_of, free_name, outline, submit
from batchdeck.store import audit, backfills
from batchdeck.store.transactions import Tx

_PLANNED_AT = 23 * 60


def next_firing(cron: str, zone: str, after: int) -> tuple[int | None, int | None]:
    """Return when the cron next fires, and when the planned backfill for that firing is made."""
    slot = Timetable.of(Rhythm(cron, zone)).next_real(after)
    if slot is None:
        return None, None
    return slot.at, at_wall_clock(slot.day - ONE_DAY, _PLANNED_AT, zone)


def with_dates(spec: BackfillSpec, fires_at: int, zone: str) -> BackfillSpec:
    """Return the request with its `--last N` turned into the business dates of this firing."""
    if not spec.last:
        return spec
    day = local(fires_at, zone).date()
    return replace(spec, last=None, period=Period(biz=f"{day - spec.last * ONE_DAY}..{day - ONE_DAY}"))


def plan_firings(tx: Tx) -> None:
    for task in backfills.all_tasks(tx.db):
        if task.cron and task.next_at and task.plan_at is not None and task.plan_at <= tx.now:
            _plan(tx, task, task.cron, task.next_at)


def _plan(tx: Tx, task: Task, cron: str, at: int) -> None:
    zone = tx.job(task.job_id).zone
    firing = Planned(
        id=0,
        name=f"{task.name}-{local(at, zone):%Y%m%d}",
        job_id=task.job_id,
        spec=with_dates(task.spec, at, zone),
        cycle=parse_cron(cron).cycle.value,
        at=at,
        status=PlannedStatus.PENDING,
        requested_by=task.requested_by,
        task=task.name,
    )
    backfills.add_planned(tx.db, firing)
    next_at, plan_at = next_firing(cron, zone, at)
    backfills.update_task(tx.db, task.id, next_at=next_at, plan_at=plan_at)


def submit_next(tx: Tx) -> None:
    """Take the next due firing one step on: to `submitting`, and from there to its backfill.

    The backfill and the status `submitted` commit together, so a crash can neither lose nor double it.
    """
    firings = backfills.all_planned(tx.db, [PlannedStatus.PENDING, PlannedStatus.SUBMITTING])
    due = [firing for firing in reversed(firings) if firing.at <= tx.now]
    submitting = [firing for firing in due if firing.status == PlannedStatus.SUBMITTING]
    if submitting:
        _submit(tx, submitting[0])
    elif due:
        backfills.update_planned(tx.db, due[0].id, status=PlannedStatus.SUBMITTING)


def _submit(tx: Tx, firing: Planned) -> None:
    spec = firing.spec
    try:
        if tx.job(firing.job_id).removed:
            raise InvalidInput(f"The file of {spec.job} is gone; deploy it again.")
        found = outline(tx, spec)
        if found.guarded and not found.members:
            raise InvalidInput(f"Every slot was refused: {found.guarded[0][1]}.")
    except BatchdeckError as error:
        backfills.update_planned(tx.db, firing.id, status=PlannedStatus.FAILED, error=str(error))
        after_failed_firing(tx, firing)
        return
    name = free_name(tx, firing.name, numbered=False)
    command = command_of(tx, spec)
    made = submit(tx, spec, found.members, name, firing.requested_by) if found.members else []
    backfill_id = made[0].backfill_id if made else None
    backfills.update_planned(
        tx.db, firing.id, status=PlannedStatus.SUBMITTED, backfill_id=backfill_id, error=None
    )
    summary = f"planned backfill {firing.id}: {count(len(made), 'instance')}"
    if found.guarded:
        summary += f"; {len(found.guarded):,} refused, as {found.guarded[0][1]}"
    entry = audit.Entry(0, tx.now, firing.requested_by, "backfill submit", command, summary, None, False)
    audit.add(tx.db, entry, {(instance.job_id, 0) for instance in made})
