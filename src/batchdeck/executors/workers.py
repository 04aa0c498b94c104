"""Which resource groups need workers, and which workers are there."""

from batchdeck.executors.registry import EXECUTOR_KINDS
from batchdeck.scheduling.presence import SILENT_AFTER
from batchdeck.store import remote
from batchdeck.store.transactions import Tx


def workers_by_group(tx: Tx) -> dict[str, list[str]]:
    """Return the names of the workers that have been heard from lately."""
    names: dict[str, list[str]] = {}
    for worker in remote.workers_seen_since(tx.db, tx.now - SILENT_AFTER):
        names.setdefault(worker.resource_group, []).append(worker.name)
    return names


def uses_workers(tx: Tx, group: str) -> bool:
    return EXECUTOR_KINDS[tx.group(group).executor].uses_workers


def lacks_workers(tx: Tx, group: str) -> bool:
    """Say whether the group's tries wait because no worker is there to take them."""
    return uses_workers(tx, group) and group not in workers_by_group(tx)
