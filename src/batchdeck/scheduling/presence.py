"""Whether an engine, and workers, are there."""

import socket

from batchdeck.home.locks import ENGINE_LOCK, is_held
from batchdeck.model.times import SECOND
from batchdeck.store import remote
from batchdeck.store.transactions import Tx

HEARTBEAT = 5 * SECOND
SILENT_AFTER = 6 * HEARTBEAT


def this_host() -> str:
    return socket.gethostname()


def engine_is_running(tx: Tx) -> bool:
    if tx.state.mode is None:
        return False
    if is_held(tx.home.state / ENGINE_LOCK):
        return True
    elsewhere = not tx.store.is_sqlite and tx.state.host != place_of(tx)
    return elsewhere and tx.now - (tx.state.heartbeat_at or 0) < SILENT_AFTER


def place_of(tx: Tx) -> str:
    """Where an engine of this home runs. Its local tries can be adopted only there."""
    return f"{this_host()}:{tx.home.root}"


def workers_by_group(tx: Tx) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for worker in remote.workers_seen_since(tx.db, tx.now - SILENT_AFTER):
        found.setdefault(worker.resource_group, []).append(worker.name)
    return found


def lacks_workers(tx: Tx, group: str) -> bool:
    return tx.group(group).executor == "celery" and group not in workers_by_group(tx)
