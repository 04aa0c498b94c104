"""What keeps the engine, or anyone else, from writing to the store."""

from batchdeck.home.locks import ENGINE_LOCK
from batchdeck.model.times import SECOND
from batchdeck.scheduling.presence import HEARTBEAT, engine_is_running, engine_is_unheard
from batchdeck.store.holders import holder_of
from batchdeck.store.transactions import Tx

_LATE_AFTER = HEARTBEAT + 2 * SECOND


def stall(tx: Tx) -> str | None:
    """Return a sentence on what holds up the home, if something does."""
    holder = tx.store.lock_holder()
    if holder and holder.is_stopped:
        return holder.words
    is_late = tx.now - (tx.state.heartbeat_at or 0) > _LATE_AFTER
    if not is_late or not (engine_is_running(tx) or engine_is_unheard(tx)):
        return None
    if holder:
        return f"The engine is held up: {holder.words}"
    engine = holder_of(tx.home.state / ENGINE_LOCK)
    if engine and engine.is_stopped:
        return f"The engine, {engine.name}, is stopped. `kill -CONT {engine.pid}` lets it go on."
    if tx.store.is_read_only():
        return "The store is read-only, so nothing starts or ends until it can be written again."
    return None
