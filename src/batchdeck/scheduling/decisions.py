"""How a decision begins and ends. `operations/slices.py` carries out what lies between."""

from dataclasses import replace

from batchdeck.model.decisions import SLICE_SIZE, Decision, Reach, Work
from batchdeck.model.instances import PARKED, Instance
from batchdeck.model.records import record
from batchdeck.store import decisions, instances
from batchdeck.store.database import Store
from batchdeck.store.transactions import Tx

_UNPARKED_AT_ONCE = 500


@record
class Ground:
    """What work that was planned outside the lock relies on, beside what its slices check again."""

    catalog_revision: int
    newest_ids: tuple[int | None, ...]


def slice_size_on(store: Store) -> int:
    """Return how many instances a slice may change. On PostgreSQL each takes about three times as long."""
    return SLICE_SIZE if store.is_sqlite else SLICE_SIZE // 2


def ground_of(tx: Tx) -> Ground:
    return Ground(tx.state.catalog_revision, decisions.newest_ids(tx.db))


def begin(tx: Tx, work: Work, *, action: str, by: str, audit_id: int) -> Decision:
    """Store the decision. The caller has made sure that no other is open."""
    batch_id, reach = None, work.reach
    if work.batch:
        from batchdeck.store import backfills  # slow to import, and every command needs this module

        batch_id = backfills.add_batch(tx.db, replace(work.batch, storing=True))
        if work.batch.name:
            reach = replace(reach, backfill_id=batch_id)
    decision = Decision(0, action, by, tx.now, audit_id, batch_id, work.options, total=len(work.slices))
    return replace(decision, id=decisions.add(tx.db, decision, reach, work.slices))


def wind_up(tx: Tx, decision: Decision) -> None:
    """Unpark some instances of a decision that has no slice left, and end it with the last of them."""
    if decisions.unpark(tx.db, _UNPARKED_AT_ONCE) == _UNPARKED_AT_ONCE:
        return
    decisions.end(tx.db, decision.id, tx.now)
    if decision.batch_id:
        from batchdeck.store import backfills

        backfills.update_batch(tx.db, decision.batch_id, storing=False, changed=True)


def open_reach(tx: Tx) -> Reach | None:
    """Return what the open decision is about, if there is one."""
    decision = decisions.find_open(tx.db)
    return decisions.reach_of(tx.db, decision.id) if decision else None


def jobs_gaining_instances(tx: Tx) -> frozenset[int]:
    """Return the ids of the jobs of the backfill that is being stored, if there is one."""
    reach = open_reach(tx)
    if reach and reach.backfill_id:
        return reach.job_ids
    return frozenset()


class OpenDecision:
    """What an engine knows of the decision that is being stored. It reads the large reach only once."""

    def __init__(self) -> None:
        self._decision: Decision | None = None
        self._reach = Reach(frozenset())

    @property
    def id(self) -> int | None:
        return self._decision.id if self._decision else None

    def refresh(self, tx: Tx) -> None:
        found = decisions.find_open(tx.db)
        if found and found.id != self.id:
            self._reach = decisions.reach_of(tx.db, found.id)
        self._decision = found

    def parks(self, tx: Tx, instance: Instance) -> bool:
        """Park an instance that has not started if the decision has it, and say whether it did."""
        if not self._decision or not self._decision.has_slices_left or not self._reach.includes(instance):
            return False
        if not self._reach.holds_up_starts:
            return False
        instances.update(tx.db, [instance], look_at=PARKED, queued=False)
        return True
