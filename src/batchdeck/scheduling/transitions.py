"""The one place where an instance's status changes, and with it all that must follow."""

from collections.abc import Sequence
from typing import Any

from batchdeck.model.blockers import NEXT_IN_LINE, BlockerKind
from batchdeck.model.instances import (
    AT_ONCE,
    FINISHED,
    MOVES,
    SLOT_KINDS,
    SUCCESSFUL,
    UNDER_WAY,
    Instance,
    Status,
)
from batchdeck.scheduling import alerts, staleness
from batchdeck.store import agenda, backfills, history, instances, needs
from batchdeck.store.transactions import Tx


def move(tx: Tx, moving: Sequence[Instance], status: Status, *, stand: bool = False, **values: Any) -> None:
    """`stand` makes each the one that answers for its slot. `values` are further columns to set."""
    for one in moving:
        if status not in MOVES[one.status]:
            raise AssertionError(f"instance {one.id} cannot go from {one.status} to {status}")
    finishing = status in FINISHED
    freeing = {one.job_id for one in moving if _may_free_another(tx, one, status)}
    rising = [one for one in moving if stand and one.kind in SLOT_KINDS and not one.standing]
    instances.step_down_for(tx.db, rising)
    instances.update(tx.db, list({(one.job_id, one.slot): one for one in rising}.values()), standing=True)
    columns = {
        "status": status,
        "reason": None,
        "waiting_for": None,
        "queued": False,
        "look_at": AT_ONCE if status == Status.WAITING else None,
        "ended_at": tx.now if finishing else None,
    }
    columns |= {"ending": None} if finishing else {}
    columns |= {} if status in (Status.PAUSED, Status.CANCELED) else {"acked": False}  # new trouble is unseen
    instances.update(tx.db, moving, **columns | values)
    history.add_events(tx.db, moving, tx.now)

    answering = [one for one in moving if one.standing or one.backfill_id]
    needs.wake_dependants(tx.db, rising if status in UNDER_WAY else answering, succeeded=status in SUCCESSFUL)
    agenda.wake_successors(
        tx.db, [one for one in answering if tx.definition(tx.job(one.job_id)).depends_on_past]
    )
    agenda.wake(tx.db, {one.parent_id for one in moving if one.parent_id and finishing})
    _tell_batches(tx, moving)
    for job_id in freeing:
        wake_next_in_line(tx, job_id)
    if finishing:
        staleness.after_finishing(tx, moving)
    alerts.after_move(tx, moving)


def relabel(tx: Tx, instance: Instance, blocker: BlockerKind | None, **values: Any) -> None:
    """Records what a waiting instance now waits for."""
    before = instance.waiting_for
    instances.update(tx.db, [instance], waiting_for=blocker, **values)
    if blocker == before:
        return
    history.add_events(tx.db, [instance], tx.now)
    _tell_batches(tx, [instance])
    if before in NEXT_IN_LINE and blocker not in NEXT_IN_LINE:
        wake_next_in_line(tx, instance.job_id)
    alerts.after_move(tx, [instance])


def _may_free_another(tx: Tx, one: Instance, status: Status) -> bool:
    if one.waiting_for not in NEXT_IN_LINE:
        return one.status in UNDER_WAY
    # It leaves the line, so others move up, unless it starts and no one may run beside it.
    job = tx.definition(one)
    runs_alone = job.max_active == 1 or (one.is_first_scheduled_run and job.overlap != "allow")
    return not (status == Status.RUNNING and runs_alone)


def wake_next_in_line(tx: Tx, job_id: int) -> None:
    """Only as many as could start, so a long catch-up costs the same for each instance."""
    agenda.wake(tx.db, agenda.next_past_overlap(tx.db, job_id, tx.definition(tx.job(job_id)).max_active))


def _tell_batches(tx: Tx, members: Sequence[Instance]) -> None:
    backfills.touch(tx.db, {key for one in members for key in (one.batch_id, one.backfill_id) if key})
