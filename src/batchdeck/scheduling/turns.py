"""Handing out turns within a backfill or a rerun of many."""

from batchdeck.model.backfills import Batch, rank_of
from batchdeck.store import backfills
from batchdeck.store.transactions import Tx

_BEFORE_ALL = -(1 << 40)
_MOST_WOKEN = 1000


def hand_out_turns(tx: Tx) -> bool:
    """Give turns in each batch that has changed, and say whether any had.

    Call it when every member's blocker is up to date.
    """
    changed = backfills.changed(tx.db)
    for batch in changed:
        backfills.update_batch(tx.db, batch.id, changed=False)
        if batch.storing:
            continue
        if batch.parallel:
            _open_next_ranks(tx, batch, batch.parallel)
        elif batch.name and not batch.stopped:
            _open_next_date(tx, batch)
    return bool(changed)


def _open_next_ranks(tx: Tx, batch: Batch, parallel: int) -> None:
    """Give turns to further ranks until `parallel` of them are busy."""
    busy = backfills.busy_ranks(tx.db, batch.id)
    backfills.let_join(tx.db, batch.id, busy)
    rank, woken = _BEFORE_ALL, 0
    for _ in range(parallel - len(busy)):
        if woken >= _MOST_WOKEN:  # the rest follow once the engine has looked at these
            backfills.touch(tx.db, [batch.id])
            return
        following = backfills.next_in_turn(tx.db, batch.id, rank)
        if following is None:
            return
        rank = following
        woken += backfills.grant_turn(tx.db, batch.id, rank)


def _open_next_date(tx: Tx, batch: Batch) -> None:
    """Give the next date its turn once the open date has succeeded.

    It goes by the backfill's dates, not its ranks: a member that a rerun has taken over still counts.
    """
    reached = batch.open_day
    while reached is None or backfills.day_has_succeeded(tx.db, batch.id, reached):
        following = backfills.next_day(tx.db, batch.id, reached, reverse=batch.reverse)
        if following is None:
            break
        reached = following
        backfills.grant_turn(tx.db, batch.id, rank_of(reached, reverse=batch.reverse))
    if reached != batch.open_day:
        backfills.update_batch(tx.db, batch.id, open_day=reached)
