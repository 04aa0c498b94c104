"""Locks in words."""

from collections.abc import Sequence

from batchdeck.model.instances import UNDER_WAY, Instance
from batchdeck.model.text import first_few
from batchdeck.scheduling.locks import locks_of
from batchdeck.store import locks
from batchdeck.store.transactions import Tx


def locks_in_words(names: Sequence[str]) -> str:
    noun = "lock" if len(names) == 1 else "locks"
    return f"the {noun} {first_few(names)}"


def contested(tx: Tx, instance: Instance, others: Sequence[Instance]) -> list[str]:
    """Return those of its locks that the others name too."""
    theirs = {lock for other in others for lock in locks_of(tx, other)}
    return [lock for lock in locks_of(tx, instance) if lock in theirs]


def awaited_locks_in_words(tx: Tx, holder: Instance) -> str:
    """Say which of the locks that it holds others are waiting for, if any."""
    if holder.status not in UNDER_WAY:
        return ""
    lengths = {lock: locks.length_of_line(tx.db, lock) for lock in locks_of(tx, holder)}
    awaited = [f"{lock} ({length:,} in line)" for lock, length in lengths.items() if length]
    return f"holds {locks_in_words(awaited)}" if awaited else ""
