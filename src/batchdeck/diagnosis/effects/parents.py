"""Carrying what a change does to a subjob's child over to the instances above it."""

from collections import deque
from collections.abc import Mapping
from dataclasses import replace

from batchdeck.model.instances import UNDER_WAY, Instance, Status
from batchdeck.scheduling import runs
from batchdeck.scheduling.supposing import SupposedTx, Supposition
from batchdeck.store import instances
from batchdeck.store.transactions import Tx

_WAITS_FOR_A_PERSON = (Status.FROZEN, Status.PAUSED, Status.ABNORMAL)


def with_parents(tx: Tx, supposition: Supposition) -> Supposition:
    """Add the parents that end, are held or go ahead with the supposition's instances, at any height."""
    own = {instance.id: instance for instance in (*supposition.going_ahead, *supposition.changed)}
    supposed = dict(own)
    afterwards = SupposedTx(tx, supposition)
    queue = deque(instance for instance in own.values() if instance.parent_id)
    while queue:
        child = queue.popleft()
        if not child.parent_id or child.parent_id in own:
            continue
        parent = instances.find(tx.db, child.parent_id)
        if parent is None:  # clean-up has deleted it
            continue
        if _waits_for(tx, parent, child) and (status := _status_with(afterwards, parent, supposed)):
            supposed[parent.id] = replace(parent, status=status)
            afterwards.put([supposed[parent.id]])
            queue.append(supposed[parent.id])
    parents = [instance for instance in supposed.values() if instance.id not in own]
    running = [parent for parent in parents if parent.status == Status.RUNNING]
    others = [parent for parent in parents if parent.status != Status.RUNNING]
    return replace(
        supposition,
        changed=[*supposition.changed, *others],
        going_ahead=[*supposition.going_ahead, *running],
    )


def _waits_for(tx: Tx, parent: Instance, child: Instance) -> bool:
    if parent.status not in UNDER_WAY or parent.run.ending:
        return False
    return child.id in runs.awaited_child_ids(tx, parent)


def _status_with(tx: SupposedTx, parent: Instance, supposed: Mapping[int, Instance]) -> Status | None:
    """Return how the parent then stands for its dependants, or None if that is no news to them."""
    children = [supposed[key] for key in runs.awaited_child_ids(tx, parent) if key in supposed]
    status = runs.foreseen_status(tx, parent)
    if status != parent.status:
        return status
    if status != Status.RUNNING:
        return None
    if any(child.status in _WAITS_FOR_A_PERSON for child in children):
        return Status.PAUSED  # to its dependants, that is the same
    if any(child.finished and not child.successful for child in children):
        return None
    return Status.RUNNING
