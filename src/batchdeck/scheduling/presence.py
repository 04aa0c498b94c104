"""Whether an engine is there, and where."""

import socket

from batchdeck.home.locks import ENGINE_LOCK, is_held
from batchdeck.model.times import SECOND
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
    # The lock of an engine on another host cannot be seen from here, so its heartbeat has to tell.
    is_elsewhere = not tx.store.is_sqlite and tx.state.host != location_of(tx)
    return is_elsewhere and tx.now - (tx.state.heartbeat_at or 0) < SILENT_AFTER


def location_of(tx: Tx) -> str:
    """Return where an engine of this home runs. Its local tries can be adopted only there."""
    return f"{this_host()}:{tx.home.root}"
