"""The lanes of reruns with relatives, and the places that those reruns hold."""

from collections.abc import Callable, Collection
from functools import cache
from typing import Any

from sqlalchemy import Connection, Select, and_, bindparam, func, literal_column, or_, select, true

from batchdeck.model.blockers import NEXT_IN_LINE
from batchdeck.model.instances import BlockerKind, Instance, Status
from batchdeck.model.lanes import LANE_LENGTH, Busy, Head, lane_of
from batchdeck.store.instances import ALL, among, fetch
from batchdeck.store.tables import IS_OPEN, Number, batches, instances, tries

_LENGTH = literal_column(str(LANE_LENGTH), Number)
_member = instances.c
_IN_BATCH = _member.batch_id == bindparam("batch")
_IS_WAITING = among(_member.status, [Status.WAITING])

_IS_IN_A_LANE = (
    select(batches.c.id)
    .where(batches.c.id == _member.batch_id, batches.c.with_relatives == true())
    .correlate(instances)
    .exists()
)
TAKES_SHARED_PLACES = and_(~_member.expedited, or_(_member.in_share, _IS_IN_A_LANE))


def _ranks_of_heads() -> Select[Any]:
    """Return a query that hops from lane to lane, as each may have thousands of members in line."""
    first_in_line = select(func.min(_member.rank)).where(
        _IN_BATCH, _IS_WAITING, among(_member.waiting_for, [BlockerKind.TURN])
    )
    first = select(first_in_line.scalar_subquery().label("rank")).cte("heads", recursive=True)
    in_next_lane = first_in_line.where(_member.rank >= (first.c.rank // _LENGTH + 1) * _LENGTH)
    hops = first.union_all(select(in_next_lane.scalar_subquery()).where(first.c.rank.is_not(None)))
    return select(hops.c.rank)


def _overtaken_day(head: Any) -> Select[Any]:
    return (
        select(_member.day)
        .where(_IN_BATCH, _IS_WAITING, among(_member.waiting_for, [BlockerKind.UPSTREAM]))
        .where(_member.rank >= head.rank // _LENGTH * _LENGTH, _member.rank < head.rank)
        .order_by(_member.rank.desc())
        .limit(1)
    )


def _overtaken_day_in_any_rerun(head: Any) -> Select[Any]:
    return (
        select(_member.day)
        .where(_member.job_id == head.job_id, IS_OPEN, _member.slot < head.slot)
        .where(_IS_WAITING, among(_member.waiting_for, [BlockerKind.UPSTREAM]))
        # The sum keeps a planner on the job's index.
        .where((_member.batch_id + 0).in_(bindparam("batches", expanding=True)))
        .order_by(_member.slot.desc())
        .limit(1)
    )


@cache
def _heads_with(overtaken_day: Callable[[Any], Select[Any]]) -> Any:
    head = instances.alias("head").c
    query = select(head.slot, head.rank, head.day, head.batch_id, overtaken_day(head).scalar_subquery())
    return query.where(head.batch_id == bindparam("batch"), head.rank.in_(_ranks_of_heads()))


_unfinished_member = select(_member.id).where(
    _member.batch_id == batches.c.id, among(_member.status, [Status.WAITING, Status.RUNNING])
)
_OPEN_RERUNS = select(batches.c.id, batches.c.parallel).where(
    batches.c.with_relatives == true(), ~batches.c.storing, _unfinished_member.exists()
)
_RANKS_AND_DAYS = select(_member.rank, _member.day).where(_IN_BATCH)
_BUSY = _RANKS_AND_DAYS.where(among(_member.status, [Status.RUNNING])).union_all(
    _RANKS_AND_DAYS.where(_IS_WAITING, among(_member.waiting_for, NEXT_IN_LINE))
)
_AHEAD = (
    ALL.where(_IN_BATCH, _member.rank >= bindparam("first"), _member.rank < bindparam("rank"))
    .where(or_(_IS_WAITING, among(_member.status, [Status.RUNNING])))
    .order_by(_member.rank.desc())
    .limit(bindparam("most"))
)
_holder = select(_member.id).where(_member.id == tries.c.instance_id, TAKES_SHARED_PLACES)
_PLACES_HELD = select(func.count()).where(
    tries.c.ended_at.is_(None),
    ~tries.c.gave_up_place,
    tries.c.resource_group == bindparam("group"),
    _holder.exists(),
)


def open_reruns(db: Connection) -> dict[int, int | None]:
    """Return, by batch, the `parallel` of each rerun with relatives that has members which wait or run."""
    return dict(db.execute(_OPEN_RERUNS).all())


def heads(db: Connection, batch_ids: Collection[int]) -> list[Head]:
    query = _heads_with(_overtaken_day_in_any_rerun if len(batch_ids) > 1 else _overtaken_day)
    found: list[Head] = []
    for batch_id in batch_ids:
        rows = db.execute(query, {"batch": batch_id, "batches": list(batch_ids)})
        found += map(Head._make, rows)
    return found


def busy(db: Connection, batch_id: int) -> list[Busy]:
    return [Busy(*row) for row in db.execute(_BUSY, {"batch": batch_id})]


def ahead_of(db: Connection, member: Instance, most: int) -> list[Instance]:
    """Return the earlier members of its lane that wait or run, nearest first."""
    run = member.run
    first = lane_of(run.rank) * LANE_LENGTH
    return fetch(db, _AHEAD, batch=run.batch_id, first=first, rank=run.rank, most=most)


def places_held(db: Connection, group: str) -> int:
    """Return how many of the group's places all reruns with relatives hold between them."""
    return int(db.scalar(_PLACES_HELD, {"group": group}) or 0)
