"""What a deploy's plan says of the slots that a replaced schedule has left overdue."""

from collections.abc import Iterator

from batchdeck.model.definitions import Job
from batchdeck.model.instances import Instance, Status
from batchdeck.model.jobs import JobRecord
from batchdeck.model.slots import Timetable
from batchdeck.model.text import count, first_few
from batchdeck.model.times import iso
from batchdeck.operations.changes.instances import Succeed
from batchdeck.operations.finding import Targets
from batchdeck.scheduling.deploys import next_timetable
from batchdeck.scheduling.jobs import ungenerated_overdue, unstarted_first_runs
from batchdeck.store.transactions import Tx


def notes_on_overdue_slots(tx: Tx, job: JobRecord, new: Job) -> Iterator[str]:
    """Count what is left of a change to many slots a day. Unlike `stop`, `succeed` blocks no dependant."""
    timetable = next_timetable(tx, job, new)
    if timetable == job.timetable:
        return
    overdue = _overdue_since_last_change(tx, job)
    if not overdue:
        return
    period = f"{iso(overdue[0].slot, job.zone)}..{iso(overdue[-1].slot, job.zone)}"
    where = f"job:{new.name} kind:scheduled status:waiting time:{period}"
    note = (
        f"{new.name} has {count(len(overdue), 'overdue slot')} of its old schedule, still waiting. To be rid "
        f"of that work and block nothing, run `{Succeed(Targets(where=where), force=True).command()}`."
    )
    if dates := _dates_with_no_other_slot(timetable, overdue):
        note += f" The job then has no run on {first_few(dates)}."
    yield note


def _overdue_since_last_change(tx: Tx, job: JobRecord) -> list[Instance]:
    """Return, oldest first, the due and waiting slots of a change to many slots a day."""
    eras = job.timetable.eras
    if len(eras) < 2 or not job.cycle or job.cycle.by_date:
        return []
    return [
        instance
        for instance in (*unstarted_first_runs(tx, job), *ungenerated_overdue(tx, job))
        if instance.status == Status.WAITING and not instance.dry_run
        if eras[-1].moment <= instance.slot <= tx.now
    ]


def _dates_with_no_other_slot(timetable: Timetable, overdue: list[Instance]) -> list[str]:
    moments = {instance.slot for instance in overdue}
    dates = sorted({instance.slot_date for instance in overdue})
    return [str(day) for day in dates if all(slot.at in moments for slot in timetable.on(day))]
