"""What a new version means for a job's record, and a changed schedule for its future instances."""

from collections.abc import Iterable
from datetime import date

from batchdeck.model.definitions import Job
from batchdeck.model.instances import UNSTARTED, Instance, InstanceChanges, Kind, OwnFreeze, Reason, Status
from batchdeck.model.jobs import JobRecord, JobState
from batchdeck.model.slots import Slot, Timetable
from batchdeck.model.times import DAY, at_wall_clock
from batchdeck.scheduling.generation import make_scheduled
from batchdeck.scheduling.jobs import drop
from batchdeck.scheduling.transitions import move
from batchdeck.store import instances, jobs
from batchdeck.store.transactions import ENGINE, Tx

_END_OF_TIME = 1 << 62


def first_slot_of(job: Job, since: date | None, now: int) -> int:
    """Return the moment from which a new job has instances."""
    if since:
        return at_wall_clock(since, 0, job.zone)
    return now + 1


def next_timetable(tx: Tx, job: JobRecord | None, definition: Job) -> Timetable:
    """Return the timetable that the job has once this definition is deployed."""
    rhythm = definition.schedule.rhythm if definition.schedule else None
    if job is None:
        return Timetable().changed_to(rhythm, tx.now)
    soon = _scheduled_between(tx, job, tx.now, tx.now + 2 * DAY)
    return job.timetable.changed_to(rhythm, tx.now, _handled_dates(soon))


def columns_for(tx: Tx, job: JobRecord | None, definition: Job, since: date | None) -> jobs.JobChanges:
    """Return what a job's record takes from its next version. For a new job, `job` is None."""
    rhythm = definition.schedule.rhythm if definition.schedule else None
    columns = jobs.JobChanges(
        project=definition.project,
        workflow=definition.workflow,
        owner=definition.owner,
        zone=definition.zone,
        priority=definition.priority,
        version=job.version + 1 if job else 1,
        cycle=rhythm.cycle if rhythm else None,
        timetable=next_timetable(tx, job, definition),
    )
    if not job or not job.timetable.eras:  # it has never had a schedule
        first_slot = first_slot_of(definition, since, tx.now)
        columns |= {"first_slot": first_slot, "generated_to": first_slot - 1}
    if job:
        return columns
    if definition.autostart:
        return columns | {"state": JobState.ACTIVE, "stops": []}
    return columns | {"state": JobState.STOPPED, "stops": [[0, None]]}


def _scheduled_between(tx: Tx, job: JobRecord, first: int, last: int) -> list[Instance]:
    found = instances.in_range(tx.db, job.id, first, last)
    return [instance for instance in found if instance.kind == Kind.SCHEDULED]


def _was_handled_early(future: Instance) -> bool:
    """Say whether an operator has run or ended this instance ahead of its time."""
    if future.run.number > 1:
        return True
    return future.status not in UNSTARTED and future.reason != Reason.JOB_STOPPED


def _handled_dates(future: Iterable[Instance]) -> set[date]:
    """Return the dates that a new schedule must not do a second time, if it goes by dates.

    `next_timetable` lets the old schedule keep those that come next. A date further ahead cannot hold
    the new schedule back for so long, so `replace_future` freezes its new slots.
    """
    return {instance.slot_date for instance in future if _was_handled_early(instance)}


def _obsolete_future(tx: Tx, job: JobRecord) -> list[Instance]:
    future = _scheduled_between(tx, job, tx.now + 1, _END_OF_TIME)
    return [instance for instance in future if not _is_on_schedule(tx, job, instance)]


def future_to_drop(tx: Tx, job: JobRecord) -> list[Instance]:
    """Return the future instances that the job's schedule no longer has, unless they were handled early."""
    return [instance for instance in _obsolete_future(tx, job) if not _was_handled_early(instance)]


def replace_future(tx: Tx, job: JobRecord) -> None:
    """Drop the future instances that the new schedule does not have. A freeze carries over by date."""
    to_freeze = slots_to_freeze(tx, job)
    freezes = _freezes_by_date(tx, job) if to_freeze else {}
    drop(tx, future_to_drop(tx, job))
    made = make_scheduled(tx, job, to_freeze)
    move(tx, [instance for instance in made if instance.status == Status.WAITING], Status.FROZEN)
    instances.update_each(tx.db, [(new, InstanceChanges(own_freeze=freezes[new.slot_date])) for new in made])


def _is_on_schedule(tx: Tx, job: JobRecord, instance: Instance) -> bool:
    schedule = tx.schedule_of(job)
    if not schedule or not schedule.covers(instance.slot):
        return False
    that_day = job.timetable.on(instance.slot_date)
    return any(slot.at == instance.slot and slot.off_day == instance.off_day for slot in that_day)


def _freezes_by_date(tx: Tx, job: JobRecord) -> dict[date, OwnFreeze | None]:
    """Return the freeze that each date's new slots take over. None stands for that of the job."""
    obsolete = _obsolete_future(tx, job)
    frozen = [instance for instance in obsolete if instance.status == Status.FROZEN]
    freezes: dict[date, OwnFreeze | None] = dict.fromkeys(instance.slot_date for instance in frozen)
    if job.cycle and job.cycle.by_date:
        freezes |= dict.fromkeys(_handled_dates(obsolete), OwnFreeze(note=None, by=ENGINE.name, at=tx.now))
    return freezes | {instance.slot_date: instance.own_freeze for instance in frozen if instance.own_freeze}


def slots_to_freeze(tx: Tx, job: JobRecord) -> list[Slot]:
    """Return the slots that a new schedule adds to dates which were frozen, or handled early."""
    schedule = tx.schedule_of(job)
    if not schedule or job.state == JobState.STOPPED:
        return []
    dates = _freezes_by_date(tx, job)
    if not dates:
        return []
    future = _scheduled_between(tx, job, tx.now + 1, _END_OF_TIME)
    taken = {instance.slot for instance in future} - {instance.slot for instance in future_to_drop(tx, job)}
    slots = [slot for day in sorted(dates) for slot in job.timetable.on(day)]
    return [slot for slot in slots if slot.at > tx.now and schedule.covers(slot.at) and slot.at not in taken]
