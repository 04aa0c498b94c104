"""Advice for a backfill whose members a guard cancels one after the other."""

from collections.abc import Iterator

from batchdeck.model.filters import quoted
from batchdeck.model.instances import Instance, Reason
from batchdeck.operations.changes.backfills import StopBackfills
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.finding import Targets
from batchdeck.operations.queries.advice import Remedy
from batchdeck.scheduling import guards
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
    the_rest = Targets(where=f"backfill:{quoted(name)} status:canceled,waiting")
    rerun = Rerun(the_rest, parallel=batch.parallel or 1, force=True)
    yield Remedy(rerun, "runs the rest, past the guard and any upstream outside it")
