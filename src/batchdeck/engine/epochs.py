"""Beginning an epoch: who may become the engine, and what it takes over from the last one."""

import os
from typing import Literal

from batchdeck.executors.registry import EXECUTOR_KINDS
from batchdeck.model.errors import BatchdeckError
from batchdeck.model.times import format_duration
from batchdeck.scheduling.presence import HOW_TO_MOVE_ENGINE, engine_is_elsewhere, location_of
from batchdeck.scheduling.succession import raise_takeover_alerts, strand_tries
from batchdeck.store import state
from batchdeck.store.state import State
from batchdeck.store.transactions import Tx

Mode = Literal["serve", "dashboard", "run"]  # the command that the engine lives in


class EngineElsewhere(BatchdeckError):
    """The engine belongs to another host, and this one has no leave to take it."""


def refuse_engine_of_another_host(tx: Tx, *, succeeding: State | None) -> None:
    """Refuse to take the engine from another host, unless it is still just as a standby found it.

    The check is made under the write lock, so of two standbys only the first passes.
    """
    if not engine_is_elsewhere(tx):
        return
    if succeeding is None or sign_of_life(succeeding) != sign_of_life(tx.state):
        raise EngineElsewhere(f"This store's engine belongs to {tx.state.host}. {HOW_TO_MOVE_ENGINE}")


def sign_of_life(found: State) -> tuple[object, ...]:
    """Return what changes whenever an engine starts, beats, ends or is asked to."""
    return found.epoch, found.heartbeat_at, found.mode, found.stop_requested


def begin_epoch(tx: Tx, mode: Mode, *, by_order: bool) -> int:
    """Fence every earlier engine, and return the new epoch. `by_order` says that a person moves it."""
    left = tx.state.host if engine_is_elsewhere(tx) else None
    move = describe_move(tx, by_order=by_order)
    is_silent = tx.state.mode is not None and not by_order
    state.update(
        tx.db,
        tx.state,
        epoch=tx.state.epoch + 1,
        host=location_of(tx),
        pid=os.getpid(),
        mode=mode,
        heartbeat_at=tx.now,
        stop_requested=False,
        trouble=None,
        cleaned_up_at=tx.state.cleaned_up_at or tx.now,
    )
    if left:
        local = [name for name, kind in EXECUTOR_KINDS.items() if kind.runs_beside_engine]
        strand_tries(tx, left, local, is_silent=is_silent)
        raise_takeover_alerts(tx, f"It {move}.")
    return tx.state.epoch


def describe_move(tx: Tx, *, by_order: bool) -> str | None:
    """Return the words for the move that an epoch begun here would be, if it would be one."""
    if not engine_is_elsewhere(tx):
        return None
    return f"has moved from {tx.state.host} to {location_of(tx)}, as {_cause_of_move(tx, by_order=by_order)}"


def _cause_of_move(tx: Tx, *, by_order: bool) -> str:
    if by_order:
        return "someone ran `serve --takeover`"
    if tx.state.mode is None:
        return "the old engine had ended"
    silence = max(tx.now - (tx.state.heartbeat_at or 0), 0)
    return f"the old engine had been silent for {format_duration(silence)}"
