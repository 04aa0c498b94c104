"""A job's coming and overdue slots, and what a change of its state does to its instances."""

from collections.abc import Sequence
from itertools import islice

from batchdeck.model.instances import MOST_MADE_AT_ONCE, Instance, Kind, Reason, Status
from batchdeck.model.jobs import JobRecord, JobState
from batchdeck.scheduling.generation import draft, generate, generate_all
from batchdeck.scheduling.transitions import move
from batchdeck.store import agenda, instances, jobs, needs, retention
from batchdeck.store.transactions import Tx


def unstarted_first_runs(tx: Tx, job: JobRecord) -> list[Instance]:
    found = (one for one in instances.not_started(tx.db, job.id) if one.is_first_scheduled_run)
    return sorted(found, key=lambda one: one.slot)


def drop(tx: Tx, future: Sequence[Instance]) -> None:
    needs.wake_dependants(tx.db, future)
    retention.delete_instances(tx.db, [one.id for one in future])


def change_state(tx: Tx, job: JobRecord, state: JobState) -> JobRecord:
    """The caller has announced the change with `catalog_changed`."""
    if state == job.state:
        return job
    generate_all(tx, job)  # slots that passed while no engine ran belong to the old state
    if job.state == JobState.STOPPED:
        stops = [*job.stops[:-1], [job.stops[-1][0], tx.now]]
        job = tx.update_job(job, state=state, stops=stops, generated_to=tx.now)
        generate(tx, job)
    elif state == JobState.STOPPED:
        unstarted = unstarted_first_runs(tx, job)
        drop(tx, [one for one in unstarted if one.slot > tx.now])
        due = [one for one in unstarted if one.slot <= tx.now and one.status == Status.WAITING]
        move(tx, due, Status.CANCELED, reason=Reason.JOB_STOPPED)
        job = tx.update_job(job, state=state, stops=[*job.stops, [tx.now, None]], generate_at=None)
    else:
        _freeze_or_thaw(tx, job, state)
        job = tx.update_job(job, state=state)
    agenda.wake_job(tx.db, job.id)
    needs.wake_dependants_of_job(tx.db, job.id)
    return job


def _freeze_or_thaw(tx: Tx, job: JobRecord, state: JobState) -> None:
    unstarted = unstarted_first_runs(tx, job)
    if state == JobState.FROZEN:
        move(tx, [one for one in unstarted if one.status == Status.WAITING], Status.FROZEN)
    elif job.state == JobState.FROZEN:
        move(
            tx,
            [one for one in unstarted if one.status == Status.FROZEN and one.slot > tx.now],
            Status.WAITING,
        )


def next_slot(tx: Tx, job: JobRecord) -> int | None:
    """The next real one."""
    schedule = tx.definition(job).schedule
    if not schedule or job.state == JobState.STOPPED or (schedule.end or tx.now) < tx.now:
        return None
    slot = job.timetable.next_real(max(tx.now, job.first_slot - 1, (schedule.start or 0) - 1))
    return slot.at if slot and schedule.covers(slot.at) else None


def ungenerated_overdue(tx: Tx, job: JobRecord) -> list[Instance]:
    """Drafts for the real slots that have passed since an engine last made the job's instances."""
    schedule = tx.definition(job).schedule
    if not schedule or job.state == JobState.STOPPED:
        return []
    first = max(jobs.generated_to(tx.db, job.id) + 1, schedule.start or 0)
    slots = islice(job.timetable.between(first, min(tx.now, schedule.end or tx.now)), MOST_MADE_AT_ONCE)
    return [draft(tx, job, slot, Kind.SCHEDULED) for slot in slots if not slot.off_day]
