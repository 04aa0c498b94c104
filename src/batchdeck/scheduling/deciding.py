"""Deciding about an instance that has not started: miss it, cancel it, queue it, or start it."""

from batchdeck.model.blockers import Blocker, blockers
from batchdeck.model.definitions import Schedule
from batchdeck.model.instances import BlockerKind, Instance, Reason, Status
from batchdeck.model.jobs import JobRecord, JobState
from batchdeck.model.needs import cancel_reason, last_awaited
from batchdeck.model.policies import Catchup, Overlap
from batchdeck.model.times import MINUTE
from batchdeck.scheduling import runs
from batchdeck.scheduling.facts import StoredFacts
from batchdeck.scheduling.transitions import move, relabel
from batchdeck.store import agenda, backfills, instances, needs
from batchdeck.store.transactions import Tx

_LATE = 5 * MINUTE


def is_missed(job: JobRecord, schedule: Schedule, instance: Instance, catchup: Catchup, now: int) -> bool:
    """Whether catch-up gives up this overdue instance."""
    if instance.off_day or instance.dry_run or catchup == Catchup.ALL:
        return False
    if catchup == Catchup.NONE:
        return now - instance.slot > _LATE
    newer = job.timetable.next_real(instance.slot)
    return newer is not None and newer.at <= now and schedule.covers(newer.at)


def decide(tx: Tx, instance: Instance, *, has_place: bool, alone: bool = False) -> Blocker | None:
    """Without `has_place`, one that needs resources joins their queue. Returns what it now waits for."""
    facts = StoredFacts(tx, instance, group_is_full=not has_place, alone=alone)
    is_up = instance.is_due(tx.now) and not (instance.is_first_scheduled_run and facts.job_paused())
    if is_up and (reason := _reason_to_cancel(tx, facts)):
        move(tx, [instance], Status.CANCELED, reason=reason, seen_due=True)
        return None
    blocker = next(blockers(facts), None)
    if blocker is None:
        runs.start(tx, instance)
        return None
    awaited = last_awaited(blocker.slots) if blocker.kind == BlockerKind.UPSTREAM else None
    relabel(
        tx,
        instance,
        blocker.kind,
        queued=blocker.kind == BlockerKind.RESOURCES,
        look_at=None if instance.is_due(tx.now) else instance.slot,
        seen_due=instance.watch.seen_due or is_up,
        awaited_job=awaited.need.upstream_id if awaited else None,
        awaited_slot=awaited.at if awaited else None,
    )
    if (
        blocker.kind == BlockerKind.PAST
    ):  # it may have passed over slots, and must hear from the one it reached
        needs.add(tx.db, ((instance.id, slot.need) for slot in blocker.slots if slot.need not in facts.needs))
    if (
        blocker.kind == BlockerKind.OVERLAP
        and facts.definition.overlap == Overlap.SKIP
        and instance.is_first_scheduled_run
    ):
        older = agenda.overlapped_first_runs(tx.db, instance.job_id)[:-1]
        move(tx, older, Status.CANCELED, reason=Reason.SKIPPED)
    return blocker


def reconsider(tx: Tx, instance: Instance) -> None:
    """An instance that its upstream canceled comes back when the cause is gone, as far as its job allows."""
    state = tx.job(instance.job_id).state if instance.is_first_scheduled_run else None
    given_up = (
        instance.run.number == 1
        and instance.backfill_id
        and backfills.batch(tx.db, instance.backfill_id).stopped
    )
    if given_up or cancel_reason(StoredFacts(tx, instance).unmet_upstream()):
        instances.update(tx.db, [instance], look_at=None)
        return
    move(tx, [instance], Status.WAITING)
    runs.take_latest_version(tx, [instance])
    if state == JobState.STOPPED:
        move(tx, [instance], Status.CANCELED, reason=Reason.JOB_STOPPED)
    elif state == JobState.FROZEN:
        move(tx, [instance], Status.FROZEN)


def _reason_to_cancel(tx: Tx, facts: StoredFacts) -> Reason | None:
    instance, schedule = facts.instance, facts.definition.schedule
    # An engine marks each instance as it falls due. One without the mark fell due unseen: it is overdue.
    overdue = instance.is_first_scheduled_run and not instance.watch.seen_due
    if overdue and schedule and is_missed(facts.job, schedule, instance, schedule.catchup, tx.now):
        return Reason.MISSED
    return cancel_reason(facts.unmet_upstream())


def label_only(tx: Tx, most: int) -> None:
    """With no engine running, keeps `waiting_for` true for the instances that an operation touched."""
    for repair in (False, True):
        for instance in instances.by_ids(tx.db, agenda.due(tx.db, tx.now, most, repair=repair)):
            if instance.status == Status.WAITING:
                blocker = next(blockers(StoredFacts(tx, instance)), None)
                if (code := blocker.kind if blocker else None) != instance.waiting_for:
                    relabel(tx, instance, code)
