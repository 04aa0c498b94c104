"""Deciding about an instance that has not started: miss it, cancel it, queue it, or start it."""

from collections.abc import Callable

from batchdeck.model.blockers import NEXT_IN_LINE, Blocker, blockers, is_held_by_job_pause
from batchdeck.model.instances import (
    AFTER_OTHERS,
    AT_ONCE,
    BlockerKind,
    Instance,
    InstanceChanges,
    Reason,
    Status,
)
from batchdeck.model.jobs import JobRecord, JobState
from batchdeck.model.needs import cancel_reason, last_awaited
from batchdeck.model.policies import Catchup, Overlap
from batchdeck.model.schedules import Schedule
from batchdeck.model.times import MINUTE, SECOND
from batchdeck.scheduling import guards, holds, places, runs, skipping
from batchdeck.scheduling.facts import StoredFacts
from batchdeck.scheduling.part_needs import lack_in_words, slots_lacking_a_part
from batchdeck.scheduling.transitions import move, relabel
from batchdeck.scheduling.versions import take_latest_version
from batchdeck.store import agenda, backfills, instances, needs
from batchdeck.store.transactions import Tx

_LATE = 5 * MINUTE


def is_missed(job: JobRecord, schedule: Schedule, instance: Instance, catchup: Catchup, now: int) -> bool:
    """Say whether catch-up gives up this overdue instance."""
    if instance.dry_run or catchup == Catchup.ALL:
        return False
    if catchup == Catchup.NONE:
        return now - instance.slot > _LATE
    newer = job.timetable.next_real(instance.slot)
    return newer is not None and newer.at <= now and schedule.covers(newer.at)


def decide(
    tx: Tx,
    instance: Instance,
    *,
    has_place: bool,
    last_look: Callable[[Tx, Instance], bool],
    alone: bool = False,
) -> Blocker | None:
    """Freeze a waiting instance, cancel it, start it, or return what it now waits for.

    Without `has_place`, an instance that needs resources joins their queue. With `alone`, the engine runs
    this instance and no other, as for `run --wait`, so it lets no other instance of the job go first.
    `last_look` is asked once nothing else holds it back. Until that agrees, it keeps its place in every line.
    """
    if guards.is_held_by_freeze(tx, instance):
        move(tx, [instance], Status.FROZEN)
        return None
    facts = StoredFacts(tx, instance, group_is_full=not has_place, alone=alone)
    reason = reason_to_cancel(tx, facts) if is_due_and_not_paused(facts) else None
    if reason:
        move(tx, [instance], Status.CANCELED, reason=reason, seen_due=True)
        return None
    blocker = next(blockers(facts), None)
    if blocker is None:
        _start_if_allowed(tx, facts, last_look, has_place=has_place)
        return None
    _keep_waiting(tx, facts, blocker)
    may_skip = facts.definition.overlap == Overlap.SKIP and instance.is_first_scheduled_run
    if blocker.kind == BlockerKind.OVERLAP and may_skip:
        skipping.skip_older_slots(tx, instance.job_id)
    return blocker


def _start_if_allowed(
    tx: Tx, facts: StoredFacts, last_look: Callable[[Tx, Instance], bool], *, has_place: bool
) -> None:
    """Make the checks that come only once it has no blocker, and start it if it passes them."""
    instance = facts.instance
    if guards.is_canceled_at_start(tx, instance):
        move(tx, [instance], Status.CANCELED, reason=Reason.GUARDED, seen_due=True)
    elif lacking := slots_lacking_a_part(tx, facts):
        error = lack_in_words(tx, lacking[0])
        move(tx, [instance], Status.FAILED, reason=Reason.PART_NOT_PASSED, error=error, seen_due=True)
    elif last_look(tx, instance):
        runs.start(tx, instance)
    elif instance.status == Status.WAITING and not has_place:
        instances.update(tx.db, [instance], look_at=tx.now + SECOND)  # in case this engine ends first


def is_due_and_not_paused(facts: StoredFacts) -> bool:
    return facts.instance.is_due(facts.now) and not is_held_by_job_pause(facts)


def _keep_waiting(tx: Tx, facts: StoredFacts, blocker: Blocker) -> None:
    """Record what the instance waits for, and what is to wake it."""
    instance = facts.instance
    changes = InstanceChanges(
        queued=blocker.kind == BlockerKind.RESOURCES,
        look_at=None if instance.is_due(tx.now) else instance.slot,
        seen_due=instance.watch.seen_due or is_due_and_not_paused(facts),
        awaited_job=None,
        awaited_slot=None,
    )
    if blocker.kind == BlockerKind.UPSTREAM and (awaited := last_awaited(blocker.slots)):
        changes["awaited_job"] = awaited.need.upstream_id
        changes["awaited_slot"] = awaited.at
    if blocker.kind == BlockerKind.RESOURCES:
        changes["queued_in"] = places.as_queued_in(instance, places.groups_awaited(tx, instance))
    if blocker.kind == BlockerKind.HOLD:
        changes["spared"] = True
        holds.excuse_delay(tx, instance)
    relabel(tx, instance, blocker.kind, **changes)
    if facts.definition.depends_on_past and instance.is_due(tx.now) and not instance.dry_run:
        # It may have passed over slots. The one that it reached must wake it, and shows as blocking it.
        reached = [slot.need for slot in facts.unmet_past() if slot.need not in facts.needs]
        needs.add(tx.db, ((instance.id, need) for need in reached))


def reconsider(tx: Tx, instance: Instance) -> None:
    """Bring back an instance that its upstream canceled, if the cause is gone, as far as its job allows."""
    if was_stopped_with_backfill(tx, instance) or cancel_reason(StoredFacts(tx, instance).unmet_upstream()):
        instances.update(tx.db, [instance], look_at=None)
        return
    move(tx, [instance], Status.WAITING)
    take_latest_version(tx, [instance])
    if not instance.is_first_scheduled_run:
        return
    state = tx.job(instance.job_id).state
    if state == JobState.STOPPED:
        move(tx, [instance], Status.CANCELED, reason=Reason.JOB_STOPPED)
    elif state == JobState.FROZEN:
        move(tx, [instance], Status.FROZEN)


def was_stopped_with_backfill(tx: Tx, instance: Instance) -> bool:
    if instance.run.number > 1 or not instance.backfill_id:
        return False
    return backfills.batch(tx.db, instance.backfill_id).stopped


def reason_to_cancel(tx: Tx, facts: StoredFacts) -> Reason | None:
    """Say why the engine cancels this due instance when it next looks at it, if it does."""
    if is_given_up_by_catchup(facts):
        return Reason.MISSED
    return cancel_reason(facts.unmet_upstream())


def is_given_up_by_catchup(facts: StoredFacts) -> bool:
    instance, schedule = facts.instance, facts.definition.schedule
    if not schedule or not instance.is_overdue(facts.now):
        return False
    is_late = is_missed(facts.job, schedule, instance, schedule.catchup, facts.now)
    return is_late and not facts.was_held_at_its_slot()


def label_only(tx: Tx, most: int) -> None:
    """Keep `waiting_for` true for the instances that an operation touched, while no engine runs."""
    for repair in (False, True):
        for instance in instances.by_ids(tx.db, agenda.due(tx.db, tx.now, most, repair=repair)):
            if instance.status == Status.WAITING:
                kind = _label_without_engine(tx, instance)
                if kind != instance.waiting_for:
                    # Its timer has rung, and must not become a future one again if the clock steps back.
                    look_at = AFTER_OTHERS if instance.watch.look_at == AFTER_OTHERS else AT_ONCE
                    relabel(tx, instance, kind, look_at=look_at)


def _label_without_engine(tx: Tx, instance: Instance) -> BlockerKind | None:
    if blocker := next(blockers(StoredFacts(tx, instance)), None):
        return blocker.kind
    if instance.run.batch_id and instance.waiting_for in NEXT_IN_LINE:
        return BlockerKind.RESOURCES  # with no label, it would lose its turn to another of its batch
    return None
