"""Refusing what a guard or a freeze holds, or saying that --force passes it."""

from collections.abc import Sequence

from batchdeck.model.guards import Hold, notes_on_force, refusal_for
from batchdeck.model.instances import Instance
from batchdeck.operations.request import Plan
from batchdeck.store.transactions import Tx


def gets_past(tx: Tx, plan: Plan, instance: Instance, holds: Sequence[Hold], *, force: bool) -> bool:
    """Say whether the instance may run. If it takes --force, the plan gets a refusal or a note."""
    if holds and not force:
        plan.refuse(tx, instance, refusal_for(holds))
        return False
    plan.notes += [note for note in notes_on_force(holds) if note not in plan.notes]
    return True
