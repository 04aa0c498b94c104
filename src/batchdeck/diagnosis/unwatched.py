"""Waits that no engine is watching, whose stored blocker may blame a target that is there."""

from batchdeck.model.instances import BlockerKind, Instance
from batchdeck.scheduling.presence import engine_is_running
from batchdeck.store.transactions import Tx
from batchdeck.waits.targets import target_of


def lacks_only_a_look(tx: Tx, instance: Instance) -> bool:
    """Say whether it waits for a target that is not known to be missing, with no engine to look at it."""
    if instance.waiting_for != BlockerKind.WAIT_FOR or engine_is_running(tx):
        return False
    target = target_of(tx.definition(instance), instance, tx.zone_of(instance))
    if not target.kind.is_local(target.config):
        return instance.run.wait_since is None  # no engine has ever looked
    return target.is_known_to_be_there(tx.home)
