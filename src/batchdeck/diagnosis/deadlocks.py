"""Runs that wait for each other's locks through their subjobs.

A deploy that could bring that about is refused. But it cannot see a run that starts while it is being stored.
"""

from batchdeck.model.blockers import OverlapRule, blockers
from batchdeck.model.graphs import reachable
from batchdeck.model.instances import UNDER_WAY, BlockerKind, Instance, Status
from batchdeck.scheduling.facts import StoredFacts
from batchdeck.scheduling.locks import holders_of, locks_of
from batchdeck.scheduling.runs import running_children
from batchdeck.store import instances, locks
from batchdeck.store.transactions import Tx


def deadlocked_holders(tx: Tx) -> list[Instance]:
    awaited = locks.awaited(tx.db)
    if not awaited:
        return []
    return [holder for holder in holders_of(tx, awaited) if deadlock_of(tx, holder)]


def deadlock_of(tx: Tx, holder: Instance) -> list[Instance]:
    """Return the others in a circle of waits that leads back to this holder of a lock, if there is one."""
    if holder.status not in UNDER_WAY or not locks_of(tx, holder):
        return []
    waits_for: dict[int, list[int]] = {}

    def awaited_ids(key: int) -> list[int]:
        if key not in waits_for:
            waits_for[key] = [other.id for other in _awaited_by(tx, instances.get(tx.db, key))]
        return waits_for[key]

    if not tx.written_graph_of(holder).subjob_nodes:
        return []
    below = reachable(awaited_ids(holder.id), awaited_ids)
    if holder.id not in below:
        return []
    in_circle = [key for key in below - {holder.id} if holder.id in reachable([key], awaited_ids)]
    return instances.by_ids(tx.db, sorted(in_circle))


def _awaited_by(tx: Tx, instance: Instance) -> list[Instance]:
    """Return the instances of which each must go on before this one can end."""
    if instance.status in UNDER_WAY:
        return list(running_children(tx, instance))
    if instance.status != Status.WAITING:
        return []
    awaited: list[Instance] = []
    for blocker in blockers(StoredFacts(tx, instance)):
        any_one_will_do = blocker.rule == OverlapRule.MAX_ACTIVE and len(blocker.others) > 1
        if blocker.kind in (BlockerKind.LOCK, BlockerKind.OVERLAP) and not any_one_will_do:
            awaited += blocker.others
    return awaited
