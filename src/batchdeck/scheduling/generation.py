"""Making instances: scheduled ones ahead of time, and others on request."""

from collections.abc import Iterable, Sequence
from itertools import islice, takewhile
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
from batchdeck.model.slots import Slot, Timetable
from batchdeck.model.times import DAY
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
        dry_run=slot.off_day or definition.dry_run,
        **details,
    )
    if instance.status == Status.WAITING and not instance.waiting_for:
        is_held = kind == Kind.SCHEDULED and job.state == JobState.PAUSED
        due, label = instance.is_due(tx.now), BlockerKind.JOB_PAUSED if is_held else BlockerKind.TIME
        instance.watch.look_at, instance.waiting_for = (AT_ONCE, None) if due else (slot.at, label)
    return instance


def make(tx: Tx, drafts: Sequence[tuple[Slot, Instance]]) -> list[Instance]:
    fresh = [instance for _, instance in drafts]
    instances.add(tx.db, fresh)
    answering = ((slot, one) for slot, one in drafts if one.kind in SLOT_KINDS)
    for_each = ((one, needs_of(tx, tx.job(one.job_id), slot, one.kind)) for slot, one in answering)
    needs.add(tx.db, ((instance.id, need) for instance, its_needs in for_each for need in its_needs))
    history.add_events(tx.db, [one for one in fresh if one.watch.look_at is None], tx.now)
    needs.wake_dependants(tx.db, [one for one in fresh if one.status == Status.FROZEN])
    return fresh


def make_scheduled(tx: Tx, job: JobRecord, slots: Sequence[Slot]) -> list[Instance]:
    """Passes over slots that have their scheduled instance, such as one that was frozen far ahead."""
    if not slots:
        return []
    existing = instances.in_range(tx.db, job.id, min(slots).at, max(slots).at)
    scheduled = {one.slot for one in existing if one.kind == Kind.SCHEDULED}
    answered = {one.slot for one in existing if one.standing}
    status = Status.FROZEN if job.state == JobState.FROZEN else Status.WAITING
    wanted = {slot.at: slot for slot in slots if slot.at not in scheduled}.values()
    return make(
        tx,
        [
            (s, draft(tx, job, s, Kind.SCHEDULED, status=status, standing=s.at not in answered))
            for s in wanted
        ],
    )


def horizon(timetable: Timetable, now: int) -> int:
    """24 hours or 48 slots ahead, whichever is less."""
    ahead = list(islice(timetable.between(now + 1, now + DAY), SLOTS_AHEAD))
    return ahead[-1].at if len(ahead) == SLOTS_AHEAD else now + DAY


def generate(tx: Tx, job: JobRecord, most: int = MOST_MADE_AT_ONCE) -> int:
    """Makes the job's instances up to its horizon, and says when to come back. Returns how many it made."""
    schedule = tx.definition(job).schedule
    if job.state == JobState.STOPPED or not schedule:
        jobs.update(tx.db, job.id, generate_at=None)
        return 0
    reached = max(jobs.generated_to(tx.db, job.id), job.first_slot - 1)
    limit = horizon(job.timetable, tx.now)
    slots: list[Slot] = []
    again_at = None
    for slot in _within(job.timetable.after(max(reached, (schedule.start or 0) - 1)), schedule.end):
        if slot.at > limit:
            again_at = slot.at - DAY if slot.at - DAY > tx.now else next(job.timetable.after(tx.now)).at
            break
        if len(slots) == most:
            again_at = tx.now
            break
        slots.append(slot)
    made = make_scheduled(tx, job, slots)
    jobs.update(tx.db, job.id, generated_to=max([reached, *(s.at for s in slots)]), generate_at=again_at)
    return len(made)


def generate_all(tx: Tx, job: JobRecord) -> None:
    """However far behind the job is."""
    while generate(tx, job):
        pass


def _within(slots: Iterable[Slot], end: int | None) -> Iterable[Slot]:
    return takewhile(lambda slot: end is None or slot.at <= end, slots)
