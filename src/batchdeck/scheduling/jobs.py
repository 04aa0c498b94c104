"""A job's coming and overdue slots, and what a change of its state does to its instances."""

from collections.abc import Sequence
from dataclasses import replace

from batchdeck.model.instances import Instance, Kind, Reason, Status
from batchdeck.model.jobs import JobRecord, JobState
from batchdeck.model.policies import Catchup
from batchdeck.scheduling.deciding import is_missed
from batchdeck.scheduling.generation import generate, generate_all, ungenerated
from batchdeck.scheduling.sources import fire_if_ready
from batchdeck.scheduling.supposing import SupposedTx, Supposition
from batchdeck.scheduling.transitions import move
from batchdeck.store import agenda, file_watches, instances, needs
from batchdeck.store.jobs import JobChanges
from batchdeck.store.transactions import Tx


def unstarted_first_runs(tx: Tx, job: JobRecord) -> list[Instance]:
    found = instances.unstarted_first_runs(tx.db, job.id, Kind.SCHEDULED)
    return sorted(found, key=lambda instance: instance.slot)


def unstarted_events(tx: Tx, job: JobRecord) -> list[Instance]:
    """Return the triggered instances that have yet to have their first run."""
    return instances.unstarted_first_runs(tx.db, job.id, Kind.TRIGGERED)


def thaws_with_job(frozen: Instance, now: int) -> bool:
    """Say whether its job's freeze ends for it too. No later run would make up for an event."""
    return frozen.is_first_triggered_run or not frozen.is_due(now)


def thawing_with_job(tx: Tx, unstarted: Sequence[Instance]) -> list[Instance]:
    """Return those that `job unfreeze` lets go on. What a person froze singly stays frozen."""
    frozen = [instance for instance in unstarted if instance.status == Status.FROZEN]
    ready = [instance for instance in frozen if thaws_with_job(instance, tx.now)]
    return [instance for instance in ready if not instance.is_frozen_singly]


def state_reached(job: JobRecord, wanted: JobState) -> JobState:
    """Return the state that a request leaves the job in. A pause outlasts a freeze on top of it."""
    if (job.state, wanted) == (JobState.FROZEN, JobState.ACTIVE) and job.paused_before_freeze:
        return JobState.PAUSED
    return wanted


def drop(tx: Tx, future: Sequence[Instance]) -> None:
    from batchdeck.store import retention  # slow to import, and `why` does without

    needs.wake_dependants(tx.db, future)
    retention.delete_instances(tx.db, [instance.id for instance in future])


def change_state(tx: Tx, job: JobRecord, state: JobState) -> JobRecord:
    """Put the job in this state, and return its new record. The caller has called `catalog_changed`."""
    if state == job.state:
        return job
    before = job.state
    job = enter_state(tx, job, state)
    if _moves_instances(before, state):
        follow_state(tx, job, before, instances.not_started(tx.db, job.id))
    agenda.wake_job(tx.db, job.id)
    needs.wake_dependants_of_job(tx.db, job.id)
    return job


def enter_state(tx: Tx, job: JobRecord, state: JobState) -> JobRecord:
    """Write the job's new record, and return it. Its instances have yet to follow."""
    generate_all(tx, job)  # slots that passed while no engine ran belong to the old state
    wanted = in_state(job, state, tx.now)
    if JobState.STOPPED not in (job.state, state):
        return tx.update_job(job, state=state, paused_before_freeze=wanted.paused_before_freeze)
    changes = JobChanges(state=state, stops=wanted.stops, stopped_while_frozen=wanted.stopped_while_frozen)
    if state == JobState.STOPPED:
        changes["generate_at"] = None
        return tx.update_job(job, **changes)
    # The slots that passed during the stop get no instances, nor do the files that came.
    changes["generated_to"] = tx.now
    job = tx.update_job(job, **changes)
    generate(tx, job)
    file_watches.pass_over_older(tx.db, job.id, tx.state.revision, tx.now)
    fire_if_ready(tx, [job.id])
    return job


def follow_state(tx: Tx, job: JobRecord, before: JobState, unstarted: Sequence[Instance]) -> None:
    """Bring these instances into line with the state that their job has just entered."""
    if not _moves_instances(before, job.state):
        return
    if job.state == JobState.STOPPED:
        _drop_or_cancel(tx, unstarted)
    elif job.state == JobState.FROZEN:
        move(tx, [instance for instance in unstarted if instance.status == Status.WAITING], Status.FROZEN)
    else:
        move(tx, thawing_with_job(tx, unstarted), Status.WAITING)


def _moves_instances(before: JobState, after: JobState) -> bool:
    if before == JobState.STOPPED:
        return False
    return after == JobState.STOPPED or JobState.FROZEN in (before, after)


def _drop_or_cancel(tx: Tx, unstarted: Sequence[Instance]) -> None:
    """Drop a stopped job's future slots, and cancel the slots and events that are due but waiting."""
    first_runs = [instance for instance in unstarted if instance.is_first_scheduled_run]
    first_runs.sort(key=lambda instance: instance.slot)
    drop(tx, [instance for instance in first_runs if instance.slot > tx.now])
    due = [instance for instance in first_runs if instance.slot <= tx.now]
    due += [instance for instance in unstarted if instance.is_first_triggered_run]
    waiting = [instance for instance in due if instance.status == Status.WAITING]
    move(tx, waiting, Status.CANCELED, reason=Reason.JOB_STOPPED)


def split_overdue(
    tx: Tx, job: JobRecord, unstarted: Sequence[Instance], catchup: Catchup | None
) -> tuple[list[Instance], list[Instance]]:
    """Return the overdue instances that will run once the job resumes, and those that are missed."""
    schedule = tx.schedule_of(job)
    running, missed = [], []
    for instance in unstarted:
        if instance.status != Status.WAITING or instance.dry_run or not instance.is_overdue(tx.now):
            continue
        if schedule and is_missed(job, schedule, instance, catchup or schedule.catchup, tx.now):
            missed.append(instance)
        else:
            running.append(instance)
    return running, missed


def yet_to_run(tx: Tx, job: JobRecord, unstarted: Sequence[Instance]) -> list[Instance]:
    """Return the scheduled instances that are due and wait to do real work, unless `catchup` misses them."""
    due = [
        instance
        for instance in (*unstarted, *ungenerated_overdue(tx, job))
        if instance.kind == Kind.SCHEDULED and instance.status == Status.WAITING and instance.is_due(tx.now)
    ]
    _, missed = split_overdue(tx, job, due, None)
    missed_slots = {instance.slot for instance in missed}
    return [instance for instance in due if not instance.dry_run and instance.slot not in missed_slots]


def catch_up(tx: Tx, job: JobRecord, unstarted: Sequence[Instance], catchup: Catchup | None) -> None:
    """Let the overdue instances of a resumed job run, or give them up. The default is its own `catchup`."""
    running, missed = split_overdue(tx, job, unstarted, catchup)
    instances.update(tx.db, running, seen_due=True)
    move(tx, missed, Status.CANCELED, reason=Reason.MISSED)


def supposing_state(tx: Tx, job: JobRecord, state: JobState) -> Supposition:
    """Return what `change_state` would do, without doing it."""
    afterwards = in_state(job, state, tx.now)
    made = ungenerated(tx, job)
    if job.state == JobState.STOPPED:
        made = ungenerated(SupposedTx(tx, Supposition(jobs=[afterwards])), afterwards)
    changed, dropped = [], []
    is_resumed = job.state == JobState.PAUSED and state == JobState.ACTIVE  # which changes no status
    stored = [] if is_resumed else instances.not_started(tx.db, job.id)
    thawing = set()
    if job.state == JobState.FROZEN and state != JobState.STOPPED:
        thawing = {(instance.id, instance.slot) for instance in thawing_with_job(tx, [*stored, *made])}
    for instance in (*stored, *made):
        if (instance.id, instance.slot) in thawing:  # a draft has no id
            changed.append(replace(instance, status=Status.WAITING))
            continue
        if state in (JobState.STOPPED, JobState.PAUSED) and not instance.is_automatic:
            continue
        if state == JobState.STOPPED and instance.is_first_scheduled_run and instance.slot > tx.now:
            dropped.append(instance)
            continue
        moved = _under_state(instance, state)
        is_held = state == JobState.PAUSED and instance.status == Status.WAITING
        if moved.status != instance.status or is_held or not instance.id:
            changed.append(moved)
    generated_to = {job.id: made[-1].slot} if made else {}
    return Supposition(changed=changed, dropped=dropped, jobs=[afterwards], generated_to=generated_to)


def in_state(job: JobRecord, state: JobState, now: int) -> JobRecord:
    """Return the record that the job has once it is put in another state."""
    stops = job.stops
    if state == JobState.STOPPED:
        stops = [*stops, [now, None]]
    elif job.state == JobState.STOPPED:
        *earlier_stops, (stopped_since, _) = stops
        stops = [*earlier_stops, [stopped_since, now]]
    elif state == JobState.FROZEN:
        job = replace(job, paused_before_freeze=job.state == JobState.PAUSED)
    stays_frozen = state == JobState.STOPPED and job.is_frozen
    return replace(job, state=state, stops=stops, stopped_while_frozen=stays_frozen)


def _under_state(unstarted: Instance, after: JobState) -> Instance:
    if unstarted.status == Status.WAITING and after == JobState.STOPPED:
        return replace(unstarted, status=Status.CANCELED, reason=Reason.JOB_STOPPED)
    if after == JobState.FROZEN:
        return replace(unstarted, status=Status.FROZEN)
    return unstarted


def next_slot(tx: Tx, job: JobRecord) -> int | None:
    """Return the job's next real slot, if it is going to run one."""
    schedule = tx.schedule_of(job)
    if not schedule or job.state == JobState.STOPPED or (schedule.end or tx.now) < tx.now:
        return None
    slot = job.timetable.next_real(max(tx.now, job.first_slot - 1, (schedule.start or 0) - 1))
    return slot.at if slot and schedule.covers(slot.at) else None


def ungenerated_overdue(tx: Tx, job: JobRecord) -> list[Instance]:
    """Return drafts for the slots that have passed since an engine last made the job's instances."""
    return [instance for instance in ungenerated(tx, job) if instance.slot <= tx.now]
