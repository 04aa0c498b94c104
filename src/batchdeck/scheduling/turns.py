"""Handing out turns within a backfill or a rerun of many."""

import math

from batchdeck.model.backfills import Batch, rank_of
from batchdeck.model.fairness import places_for_reruns
from batchdeck.model.instances import Instance
from batchdeck.model.lanes import Busy, next_turns
from batchdeck.store import backfills, lanes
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
        if batch.storing or batch.with_relatives:
            continue
        if batch.parallel:
            _open_next_ranks(tx, batch, batch.parallel)
        elif batch.name:  # even if it is stopped, as an undo may have left members waiting
            _open_next_date(tx, batch)
    if any(batch.with_relatives for batch in changed):
        _open_lanes(tx)
    return bool(changed)


def is_in_a_lane(tx: Tx, instance: Instance) -> bool:
    """Say whether its present run is part of a rerun with relatives."""
    batch_id = instance.run.batch_id
    return batch_id is not None and backfills.batch(tx.db, batch_id).with_relatives


def has_had_its_date(tx: Tx, member: Instance) -> bool:
    """Say whether its run is part of a backfill that goes date by date, and has got to its date."""
    if not member.backfill_id or member.run.batch_id != member.backfill_id:
        return False
    batch = backfills.batch(tx.db, member.backfill_id)
    return batch.open_day is not None and member.run.rank <= rank_of(batch.open_day, reverse=batch.reverse)


def is_part_of_the_share(tx: Tx, instance: Instance) -> bool:
    """Say whether it is a member of a rerun with relatives, or a subjob of one at any depth."""
    return instance.run.in_share or is_in_a_lane(tx, instance)


def room_within_share(tx: Tx, instance: Instance, group: str, free: int) -> int:
    """Return how many of these free places it may take. Only reruns with relatives must leave some."""
    if instance.run.expedited or not is_part_of_the_share(tx, instance):
        return free
    left = places_for_reruns(tx.group(group).places) - lanes.places_held(tx.db, group)
    return max(min(free, left), 0)


def _open_lanes(tx: Tx) -> None:
    """Give a turn to the oldest member of each job that has none busy, in whichever rerun with relatives."""
    busy: list[Busy] = []
    room: dict[int, float] = {}  # by batch, how many more turns its `parallel` allows
    for batch_id, parallel in lanes.open_reruns(tx.db).items():
        its_busy = lanes.busy(tx.db, batch_id)
        busy += its_busy
        room[batch_id] = (parallel or math.inf) - len(its_busy)
    if not any(turns > 0 for turns in room.values()):
        return
    for head in next_turns(lanes.heads(tx.db, room.keys()), busy):
        if room[head.batch_id] > 0:
            room[head.batch_id] -= 1
            backfills.grant_turn(tx.db, head.batch_id, head.rank)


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
