"""The one place where an instance's status changes, and with it all that must follow."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

from batchdeck.model.blockers import NEXT_IN_LINE
from batchdeck.model.instances import (
    AT_ONCE,
    FINISHED,
    MOVES,
    SLOT_KINDS,
    SUCCESSFUL,
    UNDER_WAY,
    WITH_FAILED_NODES,
    BlockerKind,
    Instance,
    InstanceChanges,
    Status,
    Watch,
)
from batchdeck.model.policies import Overlap
from batchdeck.model.sources import ON_DEMAND_KINDS
from batchdeck.scheduling import alerts, locks, sources, staleness
from batchdeck.store import agenda, backfills, history, instances, job_lines, needs, nodes
from batchdeck.store.transactions import Tx

_START = (Status.WAITING, Status.RUNNING)


def move(
    tx: Tx,
    moving: Sequence[Instance],
    status: Status,
    *,
    stand: bool = False,
    **changes: Unpack[InstanceChanges],
) -> None:
    """Give the instances this status and these changes, and set off all that follows from it.

    With `stand`, each also becomes the standing instance of its slot.
    """
    for instance in moving:
        if status not in MOVES[instance.status]:
            raise AssertionError(f"instance {instance.id} cannot go from {instance.status} to {status}")
    freed_jobs = {instance.job_id for instance in moving if _may_free_another(tx, instance, status)}
    starting = [instance for instance in moving if (instance.status, status) == _START]
    freed_locks = locks.before_move(tx, moving, status)
    newly_standing = _make_standing(tx, moving) if stand else []
    ends_to_keep = _ends_of_work(tx, moving) if status == Status.FORCED_SUCCESS else []
    instances.set_status(tx.db, moving, status, _changes_that_go_with(status, tx.now) | changes)
    instances.update_each(tx.db, ends_to_keep)
    history.add_events(tx.db, moving, tx.now)

    _wake_dependants(tx, moving, newly_standing, status)
    _tell_batches(tx, moving)
    _note_giving_way(tx, starting)
    for job_id in freed_jobs:
        wake_next_in_line(tx, job_id)
    locks.wake_next(tx, freed_locks)
    if status in FINISHED:
        agenda.wake(tx.db, {instance.parent_id for instance in moving if instance.parent_id})
        staleness.after_finishing(tx, moving)
    sources.after_move(tx, moving)
    alerts.after_move(tx, moving)


def move_back(tx: Tx, pairs: Sequence[tuple[Instance, Instance]], standing_again: Sequence[Instance]) -> None:
    """Put each instance, given as it is and as it was, back. That is no news, so it raises no alert."""
    moves = []
    for now, then in pairs:
        if (now.status, now.run.number) == (then.status, then.run.number):  # it keeps its place in every line
            then.waiting_for = now.waiting_for
            then.watch = replace(now.watch, seen_due=then.watch.seen_due)
        else:
            then.waiting_for = None
            then.watch = Watch(seen_due=then.watch.seen_due, spared=now.watch.spared)
            moves.append((now, then))
        if then.may_yet_start:
            then.watch.look_at = AT_ONCE
    restored = [then for _, then in pairs]
    instances.put_back(tx.db, restored)
    newly_standing = _make_standing(tx, standing_again)
    # The run before a withdrawn one already has its events.
    history.add_events(tx.db, [then for now, then in moves if then.run.number >= now.run.number], tx.now)

    moved = [then for _, then in moves]
    _wake_dependants(tx, [*moved, *newly_standing], newly_standing, Status.WAITING)
    _tell_batches(tx, [instance for pair in moves for instance in pair])
    for job_id in {instance.job_id for instance in moved}:
        wake_next_in_line(tx, job_id)
    agenda.wake(tx.db, {instance.parent_id for instance in moved if instance.parent_id and instance.finished})
    sources.after_move_back(tx, restored)


def relabel(
    tx: Tx, instance: Instance, blocker: BlockerKind | None, **changes: Unpack[InstanceChanges]
) -> None:
    """Record what a waiting instance now waits for."""
    before = instance.waiting_for
    changes["waiting_for"] = blocker
    instances.update(tx.db, [instance], **changes)
    locks.keep_in_line(tx, instance)
    if blocker == before:
        return
    history.add_events(tx.db, [instance], tx.now)
    _tell_batches(tx, [instance])
    if before in NEXT_IN_LINE and blocker not in NEXT_IN_LINE:
        wake_next_in_line(tx, instance.job_id)
    alerts.after_move(tx, [instance])


def _changes_that_go_with(status: Status, now: int) -> InstanceChanges:
    changes = InstanceChanges(reason=None, waiting_for=None, queued=False, look_at=None, ended_at=None)
    if status not in WITH_FAILED_NODES:
        changes |= {"error": None, "signature": None}
    if status == Status.WAITING:
        changes |= {"look_at": AT_ONCE, "own_freeze": None}
    if status in FINISHED:
        changes |= {"ended_at": now, "ending": None}
    if status not in (Status.PAUSED, Status.CANCELED):  # whatever comes of it, no one has seen it yet
        changes["acked"] = False
    return changes


def _ends_of_work(tx: Tx, forced: Sequence[Instance]) -> list[tuple[Instance, InstanceChanges]]:
    """Return when each run that had started stopped working, as waiting for a person is no part of it."""
    ends = []
    for instance in forced:
        if instance.run.started_at is None:
            continue
        ended_at = instance.run.ended_at
        if ended_at is None:
            node_ends = [state.ended_at for state in nodes.states(tx.db, instance.id) if state.ended_at]
            ended_at = max([instance.run.started_at, *node_ends])
        ends.append((instance, InstanceChanges(ended_at=ended_at)))
    return ends


def _make_standing(tx: Tx, moving: Sequence[Instance]) -> list[Instance]:
    """Let them count for their slots, in place of any other instance. Return those that did not before."""
    newcomers = [instance for instance in moving if instance.kind in SLOT_KINDS and not instance.standing]
    instances.step_down_for(tx.db, newcomers)
    last_of_each_slot = {(instance.job_id, instance.slot): instance for instance in newcomers}
    instances.update(tx.db, list(last_of_each_slot.values()), standing=True)
    return newcomers


def _wake_dependants(
    tx: Tx, moved: Sequence[Instance], newly_standing: Sequence[Instance], status: Status
) -> None:
    # Within its backfill, a member counts for its slot even while another instance stands.
    counting = [instance for instance in moved if instance.standing or instance.backfill_id]
    by_themselves = [instance for instance in moved if instance.kind in ON_DEMAND_KINDS]
    if status in UNDER_WAY:  # a start changes nothing for dependants, unless it displaces a result
        needs.wake_dependants(tx.db, newly_standing)
    else:
        needs.wake_dependants(tx.db, [*counting, *by_themselves], succeeded=status in SUCCESSFUL)
    in_a_chain = [instance for instance in counting if tx.latest_definition(instance).depends_on_past]
    job_lines.wake_successors(tx.db, in_a_chain)


def _may_free_another(tx: Tx, instance: Instance, status: Status) -> bool:
    """Say whether this move may let in an instance that waits for its job's `overlap` or `max_active`."""
    if instance.is_first_triggered_run:
        return True  # the next one's turn may have come
    if instance.waiting_for not in NEXT_IN_LINE:
        return instance.status in UNDER_WAY
    if status != Status.RUNNING:
        return True  # it leaves the line without running, so the others move up
    job = tx.definition(instance)
    if instance.is_first_scheduled_run and job.overlap != Overlap.ALLOW:
        return False  # no one may run beside it
    return job.max_active > 1


def wake_next_in_line(tx: Tx, job_id: int) -> None:
    """Wake only as many as could start, so that a long catch-up costs the same for each instance."""
    job = tx.definition(tx.job(job_id))
    first_event = job_lines.first_event(tx.db, job_id)
    if first_event is None:
        agenda.wake(tx.db, job_lines.next_past_overlap(tx.db, job_id, job.max_active))
        return
    # One more, as the triggered one may be among the oldest, and yet give way.
    agenda.wake(tx.db, {first_event.id, *job_lines.next_past_overlap(tx.db, job_id, job.max_active + 1)})


def _note_giving_way(tx: Tx, starting: Sequence[Instance]) -> None:
    """Give the next turn to each job's first triggered instance, as another run has just had one."""
    for instance in starting:
        if instance.is_first_triggered_run or not tx.latest_definition(instance).trigger:
            continue
        first_event = job_lines.first_event(tx.db, instance.job_id)
        if first_event:
            instances.update(tx.db, [first_event], gave_way=True)


def _tell_batches(tx: Tx, members: Sequence[Instance]) -> None:
    backfills.touch(tx.db, {key for member in members for key in member.batch_ids})
