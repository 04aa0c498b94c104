"""Handing out turns within a backfill or a rerun of many."""

from batchdeck.lifecycle.transactions import Tx
from batchdeck.model.backfills import Batch
from batchdeck.store import backfills

_BEFORE_ALL = -(1 << 40)


def hand_out_turns(tx: Tx) -> bool:
    """Call it when every member's blocker is up to date. Returns whether any batch had changed."""
    changed = backfills.changed(tx.db)
    for batch in changed:
        backfills.update_batch(tx.db, batch.id, changed=False)
        if batch.parallel:
            _fill_places(tx, batch, batch.parallel)
        elif batch.name and not batch.stopped:
            _open_next_date(tx, batch)
    return bool(changed)


def _fill_places(tx: Tx, batch: Batch, places: int) -> None:
    rank = _BEFORE_ALL
    for _ in range(places - len(backfills.busy_ranks(tx.db, batch.id))):
        following = backfills.next_rank(tx.db, batch.id, rank, only_waiting_for_turn=True)
        if following is None:
            return
        rank = following
        backfills.grant_turn(tx.db, batch.id, rank)


def _open_next_date(tx: Tx, batch: Batch) -> None:
    """A backfill's ranks are its dates' ordinals, negated when it runs in reverse."""
    reached = batch.open_rank
    while reached is None or backfills.day_has_succeeded(tx.db, batch.id, abs(reached)):
        following = backfills.next_rank(tx.db, batch.id, reached or _BEFORE_ALL, only_waiting_for_turn=False)
        if following is None:
            break
        backfills.grant_turn(tx.db, batch.id, following)
        reached = following
    if reached != batch.open_rank:
        backfills.update_batch(tx.db, batch.id, open_rank=reached)
