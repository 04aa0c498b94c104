"""Carrying what a change does to a parent over to its subjobs, which triggered instances may need."""

from collections.abc import Sequence
from dataclasses import replace

from batchdeck.model.instances import Instance, Status
from batchdeck.scheduling.supposing import Supposition
from batchdeck.store import instances
from batchdeck.store.transactions import Tx


def with_subjobs(tx: Tx, supposition: Supposition, to_run: Sequence[Instance]) -> Supposition:
    """Add these subjobs, which are to run. One that has ended waits again, as it stands for its repeat."""
    if not tx.followers():
        return supposition
    own_ids = {instance.id for instance in (*supposition.changed, *supposition.going_ahead)}
    going_ahead = instances.by_ids(tx.db, {child.id for child in to_run if child.id} - own_ids)
    again = [replace(child, status=Status.WAITING, reason=None) for child in going_ahead if child.finished]
    return replace(
        supposition,
        changed=[*supposition.changed, *again],
        going_ahead=[*supposition.going_ahead, *going_ahead],
    )
