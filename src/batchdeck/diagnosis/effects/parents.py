"""Carrying what a change does to a subjob's child over to the instances above it."""

from collections import deque
from collections.abc import Mapping
from dataclasses import replace

from batchdeck.model.flow import Flow
from batchdeck.model.instances import UNDER_WAY, Instance, Status
from batchdeck.scheduling import runs
from batchdeck.scheduling.foreseen import (
    foreseen_advance,
    status_after_abort,
    status_after_stop,
    subjobs_stopped_by_abort,
)
from batchdeck.scheduling.node_needs import newly_passed, readers_outdated_by
from batchdeck.scheduling.staleness import with_all_below
from batchdeck.scheduling.supposing import SupposedTx, Supposition
from batchdeck.store import instances
from batchdeck.store.transactions import Tx

_WAITS_FOR_A_PERSON = (Status.FROZEN, Status.PAUSED, Status.ABNORMAL)


def with_parents(tx: Tx, supposition: Supposition) -> Supposition:
    """Add the parents that end, are held or go ahead with the supposition's instances, at any height.

    A parent that aborts stops its other subjobs. All subjobs that are stopped join the changed instances.
    """
    own = {instance.id: instance for instance in (*supposition.going_ahead, *supposition.changed)}
    supposed = dict(own)
    flows: dict[int, Flow] = {}  # of the parents, once they have followed their children
    stopped = {child.id: child for child in supposition.stopped_subjobs}
    afterwards = SupposedTx(tx, supposition)
    queue = deque(instance for instance in own.values() if instance.parent_id)
    while queue:
        child = queue.popleft()
        if not child.parent_id or child.parent_id in own:
            continue
        parent = instances.find(tx.db, child.parent_id)
        if parent is None:  # clean-up has deleted it
            continue
        if not _waits_for(tx, parent, child):
            continue
        next_status, flows[parent.id] = foreseen_advance(afterwards, parent)
        if flows[parent.id].aborted and not runs.flow_of(tx, parent).aborted:
            stopped |= {other.id: other for other in subjobs_stopped_by_abort(afterwards, parent)}
            next_status = status_after_abort(next_status)
        if status := _status_with(afterwards, parent, next_status, supposed):
            supposed[parent.id] = replace(parent, status=status)
            afterwards.put([supposed[parent.id]])
            queue.append(supposed[parent.id])
    subjobs = [child for child in stopped.values() if child.id not in own]
    # One that is stopping cannot succeed anyway, so a further stop is no news to its dependants.
    cut_short = [child for child in subjobs if not child.run.is_stopping]
    supposed |= {child.id: replace(child, status=status_after_stop(tx, child)) for child in cut_short}
    added = [instance for instance in supposed.values() if instance.id not in own]
    running = [instance for instance in added if instance.status == Status.RUNNING]
    others = [instance for instance in added if instance.status != Status.RUNNING]
    return replace(
        _with_passed_nodes(tx, supposition, flows),
        changed=[*supposition.changed, *others],
        going_ahead=[*supposition.going_ahead, *running],
        stopped_subjobs=subjobs,
    )


def _with_passed_nodes(tx: Tx, supposition: Supposition, flows: Mapping[int, Flow]) -> Supposition:
    """Add the parents' nodes that pass with their children, as other jobs may depend on one of them."""
    if not tx.awaited_nodes():
        return supposition
    nodes = dict(supposition.nodes)
    outdated = []
    for parent in instances.by_ids(tx.db, sorted(flows)):
        flow = flows[parent.id]
        if passed := newly_passed(flow):
            nodes[parent.id] = list(flow.states.values())
            outdated += readers_outdated_by(tx, parent, passed)
    own_ids = {instance.id for instance in (*supposition.changed, *supposition.going_ahead)}
    stale = [instance for instance in with_all_below(tx, outdated) if instance.id not in own_ids]
    return replace(supposition, nodes=nodes, made_stale=[*supposition.made_stale, *stale])


def _waits_for(tx: Tx, parent: Instance, child: Instance) -> bool:
    if parent.status not in UNDER_WAY or parent.run.ending:
        return False
    return child.id in runs.awaited_child_ids(tx, parent)


def _status_with(
    tx: SupposedTx, parent: Instance, status: Status, supposed: Mapping[int, Instance]
) -> Status | None:
    """Return how the parent then stands for its dependants, or None if that is no news to them."""
    children = [supposed[key] for key in runs.awaited_child_ids(tx, parent) if key in supposed]
    if status != parent.status:
        return status
    if status != Status.RUNNING:
        return None
    if any(child.status in _WAITS_FOR_A_PERSON for child in children):
        return Status.PAUSED  # to its dependants, that is the same
    if any(child.finished and not child.successful for child in children):
        return None
    return Status.RUNNING
