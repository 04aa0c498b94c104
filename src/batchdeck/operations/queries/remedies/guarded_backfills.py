"""Advice for a backfill whose members a guard cancels one after the other."""

from collections.abc import Iterator

from batchdeck.model.filters import quoted
from batchdeck.model.instances import Instance, Reason, Status
from batchdeck.operations.changes.backfills import StopBackfills
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.finding import Targets
from batchdeck.operations.queries.advice import Remedy
from batchdeck.scheduling import guards
from batchdeck.scheduling.reruns import facts_on_rerun
from batchdeck.store import backfills
from batchdeck.store.transactions import Tx

_MOST_LOOKED_AT = 100


def for_guarded_backfill(tx: Tx, cause: Instance) -> Iterator[Remedy]:
    """Yield what settles the whole backfill, where a repair of this member would only get to the next."""
    if cause.reason != Reason.GUARDED or not cause.backfill_id:
        return
    waiting = backfills.waiting_members(tx.db, cause.backfill_id, _MOST_LOOKED_AT)
    if not any(guards.is_canceled_at_start(tx, member) for member in waiting):
        return
    batch = backfills.batch(tx.db, cause.backfill_id)
    name = batch.name or str(batch.id)
    yield Remedy(StopBackfills((name,)), "the guard would cancel more of it")
    if _rest_lacks_outside_upstream(tx, batch.id):  # --force would pass over that too
        return
    the_rest = Targets(where=f"backfill:{quoted(name)} status:canceled,waiting")
    rerun = Rerun(the_rest, parallel=batch.parallel or 1, force=True)
    yield Remedy(rerun, "runs the rest, past the guard")


def _rest_lacks_outside_upstream(tx: Tx, backfill_id: int) -> bool:
    members = backfills.members(tx.db, backfill_id)
    rest = (member for member in members if member.status in (Status.CANCELED, Status.WAITING))
    unmet = (slot for member in rest for slot in facts_on_rerun(tx, member).unmet())
    return any(slot.answer is None or slot.answer.backfill_id != backfill_id for slot in unmet)
