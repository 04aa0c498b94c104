"""What a deploy's plan says of the slots that a replaced schedule has left overdue."""

from collections.abc import Iterator
from datetime import date

from batchdeck.model.definitions import Job
from batchdeck.model.instances import Instance, Kind, Status
from batchdeck.model.jobs import JobRecord
from batchdeck.model.slots import Timetable
from batchdeck.model.text import count, first_few
from batchdeck.model.times import iso
from batchdeck.operations.changes.instances import Succeed
from batchdeck.operations.finding import Targets
from batchdeck.scheduling.deploys import next_timetable
from batchdeck.scheduling.jobs import ungenerated_overdue
from batchdeck.store import instances
from batchdeck.store.transactions import Tx


def notes_on_overdue_slots(tx: Tx, job: JobRecord, new: Job) -> Iterator[str]:
    """Count what is left of a change to many slots a day. Unlike `stop`, `succeed` blocks no dependant."""
    timetable = next_timetable(tx, job, new)
    has_many_slots_a_day = job.cycle and not job.cycle.by_date
    if timetable == job.timetable or len(job.timetable.eras) < 2 or not has_many_slots_a_day:
        return
    unstarted = _due_and_unstarted(tx, job)
    overdue = [instance for instance in unstarted if _is_left_over(job, instance)]
    if not overdue:
        return
    statuses = sorted({str(instance.status) for instance in overdue}, reverse=True)
    note = (
        f"{new.name} has {count(len(overdue), 'overdue slot')} of its old schedule, "
        f"still {' or '.join(statuses)}."
    )
    kept = _last_of_dates_with_no_run(tx, job, timetable, overdue, unstarted)
    needless = {instance.slot for instance in overdue} - set(kept.values())
    if needless:
        where = (
            f"job:{new.name} kind:scheduled status:{','.join(statuses)} {_times(job, needless, unstarted)}"
        )
        command = Succeed(Targets(where=where), force=True).command()
        note += f" To be rid of {len(needless):,} and block nothing, run `{command}`."
    if kept:
        dates = first_few([str(day) for day in kept])
        note += f" The last slot of {dates} stays, as the job has no other run then."
    yield note


def _due_and_unstarted(tx: Tx, job: JobRecord) -> list[Instance]:
    """Return its scheduled instances that are due and would run nodes, oldest first."""
    found = [
        instance
        for instance in (*instances.not_started(tx.db, job.id), *ungenerated_overdue(tx, job))
        if instance.kind == Kind.SCHEDULED and instance.slot <= tx.now and not instance.dry_run
    ]
    return sorted(found, key=lambda instance: instance.slot)


def _is_left_over(job: JobRecord, instance: Instance) -> bool:
    """Say whether it is there only because of the last change, and no one has asked for more of it."""
    is_untouched = instance.is_first_scheduled_run and not instance.is_frozen_singly
    return is_untouched and instance.slot >= job.timetable.eras[-1].moment


def _last_of_dates_with_no_run(
    tx: Tx, job: JobRecord, timetable: Timetable, overdue: list[Instance], unstarted: list[Instance]
) -> dict[date, int]:
    """Return the slots that must stay, or their dates would be green though the job never ran."""
    others = {instance.slot for instance in unstarted} - {instance.slot for instance in overdue}

    def has_other_run(day: date) -> bool:
        slots = [slot.at for slot in timetable.on(day) if not slot.off_day]
        if any(slot > tx.now or slot in others for slot in slots):
            return True
        standing = instances.answers(tx.db, job.id, min(slots, default=0), max(slots, default=0), None)
        return any(_has_really_run(instance) for instance in standing.values())

    last_slots = {instance.slot_date: instance.slot for instance in overdue}
    return {day: slot for day, slot in last_slots.items() if not has_other_run(day)}


def _has_really_run(instance: Instance) -> bool:
    return instance.status == Status.SUCCESS and not instance.dry_run


def _times(job: JobRecord, wanted: set[int], unstarted: list[Instance]) -> str:
    """Return the terms of a filter that takes just these slots of the unstarted ones."""
    first, last = min(wanted), max(wanted)
    terms = f"time:{iso(first, job.zone)}..{iso(last, job.zone)}"
    for instance in unstarted:
        if first < instance.slot < last and instance.slot not in wanted:
            terms += f" !time:{iso(instance.slot, job.zone)}"
    return terms
