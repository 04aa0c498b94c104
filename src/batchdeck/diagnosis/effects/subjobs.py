"""Carrying what a change does to a parent over to its subjobs, which triggered instances may need."""

from collections.abc import Sequence
from dataclasses import replace

from batchdeck.model.instances import UNDER_WAY, Instance, Status
from batchdeck.scheduling import runs
from batchdeck.scheduling.foreseen import status_after_stop
from batchdeck.scheduling.supposing import Supposition
from batchdeck.scheduling.teardowns import is_part_of_a_teardown
from batchdeck.store import instances
from batchdeck.store.transactions import Tx


def with_subjobs(tx: Tx, supposition: Supposition, to_run: Sequence[Instance]) -> Supposition:
    """Add the subjobs that are stopped with the supposition's instances, and these, which are to run.

    One that has ended waits again, as it stands for its repeat.
    """
    if not tx.followers():
        return supposition
    own_ids = {instance.id for instance in (*supposition.changed, *supposition.going_ahead)}
    stopped = [child for child in subjobs_stopped_with(tx, supposition.changed) if child.id not in own_ids]
    going_ahead = instances.by_ids(tx.db, {child.id for child in to_run if child.id} - own_ids)
    again = [replace(child, status=Status.WAITING, reason=None) for child in going_ahead if child.finished]
    return replace(
        supposition,
        changed=[*supposition.changed, *stopped, *again],
        going_ahead=[*supposition.going_ahead, *going_ahead],
    )


def subjobs_stopped_with(tx: Tx, changed: Sequence[Instance]) -> list[Instance]:
    """Return the subjobs of the runs that a request ends, at any depth, as that leaves them."""
    ending_ids = [each.id for each in changed if each.finished]
    stopped = []
    for parent in instances.by_ids(tx.db, ending_ids):
        if parent.status not in UNDER_WAY or not tx.written_graph_of(parent).subjob_nodes:
            continue
        children = [
            child for child in runs.running_children(tx, parent) if not is_part_of_a_teardown(tx, child)
        ]
        level = [replace(child, status=status_after_stop(tx, child)) for child in children]
        stopped += [*level, *subjobs_stopped_with(tx, level)]
    return stopped
