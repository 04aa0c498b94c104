"""Making instances: scheduled ones ahead of time, and others on request."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TypedDict, Unpack

from batchdeck.model.instances import (
    AT_ONCE,
    MOST_MADE_AT_ONCE,
    SLOT_KINDS,
    BlockerKind,
    Instance,
    Kind,
    Run,
    Status,
)
from batchdeck.model.jobs import JobRecord, JobState
from batchdeck.model.needs import Need
from batchdeck.model.slots import Slot, Timetable
from batchdeck.model.times import DAY
from batchdeck.model.triggers import TriggeredBy
from batchdeck.scheduling.dependencies import needs_of
from batchdeck.store import history, instances, jobs, needs
from batchdeck.store.transactions import Tx

SLOTS_AHEAD = 48


class DraftDetails(TypedDict, total=False):
    status: Status
    waiting_for: BlockerKind | None
    standing: bool
    name: str | None
    requested_by: str | None
    private_to: str | None
    backfill_id: int
    parent_id: int
    repeats: int | None
    triggered_by: TriggeredBy
    run: Run


def draft(tx: Tx, job: JobRecord, slot: Slot, kind: Kind, **details: Unpack[DraftDetails]) -> Instance:
    """Return an instance that is not stored yet."""
    definition = tx.definition(job)
    instance = Instance(
        id=0,
        job_id=job.id,
        kind=kind,
        slot=slot.at,
        day=slot.day.toordinal(),
        version=job.version,
        priority=job.priority,
        resource_group=definition.resource_group,
        created_at=tx.now,
        off_day=slot.off_day,
        dry_run=definition.is_dry_run(off_day=slot.off_day),
        **details,
    )
    if instance.status == Status.WAITING and not instance.waiting_for:
        _set_first_look(tx, job, instance)
    return instance


def _set_first_look(tx: Tx, job: JobRecord, instance: Instance) -> None:
    """Have the engine look at a due instance at once. Label any other, which it first sees at its slot."""
    if instance.is_due(tx.now):
        instance.watch.look_at = AT_ONCE
        return
    instance.watch.look_at = instance.slot
    if instance.kind == Kind.SCHEDULED and job.state == JobState.PAUSED:
        instance.waiting_for = BlockerKind.JOB_PAUSED
    else:
        instance.waiting_for = BlockerKind.TIME


def make(tx: Tx, drafts: Sequence[tuple[Slot, Instance]]) -> list[Instance]:
    """Store the drafts with their needs, and return them."""
    fresh = [instance for _, instance in drafts]
    instances.add(tx.db, fresh)
    needs.add(tx.db, _needs_of_drafts(tx, drafts))
    history.add_events(tx.db, [instance for instance in fresh if instance.watch.look_at is None], tx.now)
    needs.wake_dependants(tx.db, [instance for instance in fresh if instance.status == Status.FROZEN])
    return fresh


def _needs_of_drafts(tx: Tx, drafts: Sequence[tuple[Slot, Instance]]) -> Iterator[tuple[int, Need]]:
    for slot, instance in drafts:
        if instance.kind in SLOT_KINDS:
            for need in needs_of(tx, tx.job(instance.job_id), slot, instance.kind):
                yield instance.id, need


def make_scheduled(tx: Tx, job: JobRecord, slots: Sequence[Slot]) -> list[Instance]:
    """Make a scheduled instance for each slot that lacks one. One frozen far ahead may exist already."""
    return make(tx, _scheduled_drafts(tx, job, slots))


def ungenerated(tx: Tx, job: JobRecord) -> list[Instance]:
    """Return drafts of the instances that `generate` would make now."""
    schedule = tx.schedule_of(job)
    if job.state == JobState.STOPPED or not schedule:
        return []
    first = max(tx.generated_to(job.id) + 1, job.first_slot, schedule.start or 0)
    last = horizon(job.timetable, tx.now)
    slots = islice(job.timetable.between(first, min(last, schedule.end or last)), MOST_MADE_AT_ONCE)
    return [instance for _, instance in _scheduled_drafts(tx, job, list(slots))]


def _scheduled_drafts(tx: Tx, job: JobRecord, slots: Sequence[Slot]) -> list[tuple[Slot, Instance]]:
    if not slots:
        return []
    existing = instances.in_range(tx.db, job.id, min(slots).at, max(slots).at)
    has_scheduled = {instance.slot for instance in existing if instance.kind == Kind.SCHEDULED}
    has_standing = {instance.slot for instance in existing if instance.standing}
    status = first_status(job)
    lacking = {slot.at: slot for slot in slots if slot.at not in has_scheduled}
    drafts = []
    for slot in lacking.values():
        instance = draft(tx, job, slot, Kind.SCHEDULED, status=status, standing=slot.at not in has_standing)
        drafts.append((slot, instance))
    return drafts


def first_status(job: JobRecord) -> Status:
    """Return the status in which the job's schedule or trigger makes an instance."""
    if job.state == JobState.FROZEN:
        return Status.FROZEN
    return Status.WAITING


def horizon(timetable: Timetable, now: int) -> int:
    """Return the moment 24 hours or 48 slots ahead, whichever is sooner."""
    ahead = list(islice(timetable.between(now + 1, now + DAY), SLOTS_AHEAD))
    if len(ahead) == SLOTS_AHEAD:
        return ahead[-1].at
    return now + DAY


def generate(tx: Tx, job: JobRecord, most: int = MOST_MADE_AT_ONCE) -> int:
    """Make the job's instances up to its horizon, and note when to come back.

    Return how many slots that took, counting those that had an instance. If fewer than `most`, none is left.
    """
    schedule = tx.schedule_of(job)
    if job.state == JobState.STOPPED or not schedule:
        jobs.update(tx.db, job.id, generate_at=None)
        return 0
    reached = max(jobs.generated_to(tx.db, job.id), job.first_slot - 1)
    limit = horizon(job.timetable, tx.now)
    slots: list[Slot] = []
    again_at = None
    for slot in job.timetable.after(max(reached, (schedule.start or 0) - 1)):
        if not schedule.covers(slot.at):
            break
        if slot.at > limit:
            again_at = _when_within_horizon(job.timetable, slot, tx.now)
            break
        if len(slots) == most:
            again_at = tx.now
            break
        slots.append(slot)
        reached = max(reached, slot.at)
    make_scheduled(tx, job, slots)
    jobs.update(tx.db, job.id, generated_to=reached, generate_at=again_at)
    return len(slots)


def _when_within_horizon(timetable: Timetable, slot: Slot, now: int) -> int:
    """Return when the horizon may next reach this slot: a day before it, or once another slot has passed."""
    if slot.at - DAY > now:
        return slot.at - DAY
    return next(timetable.after(now)).at


def generate_all(tx: Tx, job: JobRecord) -> None:
    """Make the job's instances up to its horizon, however far behind it is."""
    while generate(tx, job):
        pass
