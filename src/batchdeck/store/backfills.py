"""Batches and their members, backfill tasks, and planned backfills."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from datetime import date
from functools import cache
from typing import Any, TypedDict, Unpack

from sqlalchemy import ColumnElement, Connection, Select, bindparam, exists, false, func, or_, select

from batchdeck.model.backfills import BackfillSpec, Batch, Planned, PlannedStatus, Task
from batchdeck.model.blockers import NEXT_IN_LINE
from batchdeck.model.instances import (
    STOPPED_ON_PURPOSE,
    SUCCESSFUL,
    UNFINISHED,
    BlockerKind,
    Instance,
    Status,
)
from batchdeck.store.agenda import IS_WAITING, WAKE
from batchdeck.store.instances import ALL, WAS_CANCELED_BY_UPSTREAM, among, fetch, unindexed
from batchdeck.store.rows import chunks, insert_one, select_as, update_by_id, values_of
from batchdeck.store.tables import BATCH_CHANGED, batches, instances, planned, tasks


@cache
def _batches() -> Any:
    return select_as(Batch, batches)


@cache
def _by_id() -> Any:
    return _batches().where(batches.c.id == bindparam("key"))


@cache
def _changed() -> Any:
    return _batches().where(BATCH_CHANGED)


_MEMBER = instances.c.batch_id == bindparam("batch")


def _ranks_waiting_for(label: BlockerKind) -> Select[Any]:
    """Return the ranks with such a member. It hops from rank to rank, as one may have 1,440 of them."""
    lowest = select(func.min(instances.c.rank)).where(
        _MEMBER, IS_WAITING, among(instances.c.waiting_for, [label])
    )
    hops = select(lowest.scalar_subquery().label("rank")).cte(f"ranks_{label}", recursive=True)
    following = lowest.where(instances.c.rank > hops.c.rank).scalar_subquery()
    hops = hops.union_all(select(following).where(hops.c.rank.is_not(None)))
    return select(hops.c.rank).where(hops.c.rank.is_not(None))


@cache
def _busy_ranks() -> Any:
    return (
        select(instances.c.rank)
        .where(_MEMBER, among(instances.c.status, [Status.RUNNING]))
        .union(*map(_ranks_waiting_for, NEXT_IN_LINE))
    )


@cache
def _next_in_turn() -> Any:
    return select(func.min(instances.c.rank)).where(
        _MEMBER,
        IS_WAITING,
        among(instances.c.waiting_for, [BlockerKind.TURN]),
        instances.c.rank > bindparam("after"),
    )


@cache
def _later_day() -> Any:
    return select(func.min(instances.c.day)).where(
        instances.c.backfill_id == bindparam("batch"), instances.c.day > bindparam("after")
    )


@cache
def _earlier_day() -> Any:
    return select(func.max(instances.c.day)).where(
        instances.c.backfill_id == bindparam("batch"), instances.c.day < bindparam("after")
    )


@cache
def _grant() -> Any:
    return WAKE.where(_MEMBER, instances.c.rank == bindparam("of")).values(has_turn=True)


@cache
def _join() -> Any:
    return _grant().where(IS_WAITING, among(instances.c.waiting_for, [BlockerKind.TURN]))


@cache
def _day_is_incomplete() -> Any:
    return select(
        exists().where(
            instances.c.backfill_id == bindparam("batch"),
            instances.c.day == bindparam("on"),
            ~among(instances.c.status, SUCCESSFUL),
        )
    )


@cache
def _was_planned() -> Any:
    return select(exists().where(planned.c.backfill_id == bindparam("batch")))


@cache
def _touch() -> Any:
    return update_by_id(batches).where(batches.c.changed == false()).values(changed=True)


def add_batch(db: Connection, batch: Batch) -> int:
    return insert_one(db, batches, values_of(batch) | {"changed": True})


def batch(db: Connection, batch_id: int) -> Batch:
    return Batch(*db.execute(_by_id(), {"key": batch_id}).one())


def existing(db: Connection, batch_ids: Sequence[int]) -> set[int]:
    query = select(batches.c.id)
    return {key for part in chunks(batch_ids) for key in db.scalars(query.where(batches.c.id.in_(part)))}


def is_named(name: str) -> ColumnElement[bool]:
    """Return the condition that a batch has this name, or this id."""
    conditions = [batches.c.name == name]
    if name.isdecimal() and len(name) < 18:  # a longer number may not fit the column
        conditions.append(batches.c.id == int(name))
    return or_(*conditions)


def named(db: Connection, name: str) -> Batch | None:
    """Return the backfill with this name, or else with this id."""
    found = [Batch(*row) for row in db.execute(_batches().where(is_named(name)))]
    by_name = [candidate for candidate in found if candidate.name == name]
    by_id = [candidate for candidate in found if candidate.name]  # a batch without a name is a rerun
    return next(iter(by_name or by_id), None)


def all_backfills(db: Connection) -> list[Batch]:
    query = _batches().where(batches.c.name.is_not(None)).order_by(batches.c.id.desc())
    return [Batch(*row) for row in db.execute(query)]


def with_dates_to_come(db: Connection) -> list[Batch]:
    """Return the backfills that go date by date, and have members that still lack their turn."""
    lacks_turn = exists().where(
        instances.c.batch_id == batches.c.id, IS_WAITING, instances.c.has_turn == false()
    )
    query = _batches().where(batches.c.name.is_not(None), batches.c.parallel.is_(None), lacks_turn)
    return [Batch(*row) for row in db.execute(query)]


def members(db: Connection, backfill_id: int) -> list[Instance]:
    return fetch(
        db, ALL.where(instances.c.backfill_id == backfill_id).order_by(instances.c.day, instances.c.id)
    )


def waiting_members(db: Connection, backfill_id: int, most: int) -> list[Instance]:
    """Return the first of those that wait, and that no rerun has taken over."""
    query = ALL.where(_MEMBER, IS_WAITING).order_by(instances.c.rank, instances.c.id).limit(most)
    return fetch(db, query, batch=backfill_id)


def unfinished_repairs(db: Connection) -> list[Instance]:
    """Return the members of backfills and the reruns that are under way, or may yet start."""
    is_rerun = or_(instances.c.run > 1, instances.c.ignore_upstream)  # --force starts a first run too
    query = ALL.where(or_(is_rerun, instances.c.backfill_id.is_not(None)))
    unfinished = fetch(db, query.where(among(instances.c.status, UNFINISHED)))
    canceled = query.where(among(instances.c.status, [Status.CANCELED]), WAS_CANCELED_BY_UPSTREAM)
    return unfinished + fetch(db, canceled)


def count_stopped(db: Connection, backfill_id: int, job_ids: Iterable[int]) -> int:
    """Return how many of its instances of these jobs were canceled by a stop."""
    query = (
        select(instances.c.job_id, func.count())
        .where(instances.c.backfill_id == backfill_id)
        .where(among(unindexed(instances.c.status), [Status.CANCELED]))
        .where(among(instances.c.reason, STOPPED_ON_PURPOSE))
        .group_by(instances.c.job_id)
    )
    wanted = set(job_ids)
    return sum(number for job_id, number in db.execute(query) if job_id in wanted)


def member_ids(db: Connection, backfill_id: int) -> dict[tuple[int, int], int]:
    """Return the ids of its instances, by job id and slot."""
    query = select(instances.c.job_id, instances.c.slot, instances.c.id)
    rows = db.execute(query.where(instances.c.backfill_id == backfill_id))
    return {(job_id, slot): key for job_id, slot, key in rows}


class BatchChanges(TypedDict, total=False):
    changed: bool
    open_day: int | None
    stopped: bool
    storing: bool


def update_batch(db: Connection, batch_id: int, **changes: Unpack[BatchChanges]) -> None:
    db.execute(update_by_id(batches), {"key": batch_id, **changes})


def touch(db: Connection, batch_ids: Iterable[int]) -> None:
    if keys := [{"key": key} for key in batch_ids]:
        db.execute(_touch(), keys)


def changed(db: Connection) -> list[Batch]:
    return [Batch(*row) for row in db.execute(_changed())]


def busy_ranks(db: Connection, batch_id: int) -> set[int]:
    """Return the ranks with a member that runs, or is next in line to."""
    return set(db.scalars(_busy_ranks(), {"batch": batch_id}))


def next_in_turn(db: Connection, batch_id: int, after: int) -> int | None:
    """Return the lowest further rank with a member whose first blocker is its turn."""
    rank: int | None = db.scalar(_next_in_turn(), {"batch": batch_id, "after": after})
    return rank


def next_day(db: Connection, backfill_id: int, after: int | None, *, reverse: bool) -> int | None:
    """Return the backfill's date that follows this one in its order, or its first."""
    query, start = (_earlier_day(), date.max) if reverse else (_later_day(), date.min)
    day: int | None = db.scalar(query, {"batch": backfill_id, "after": after or start.toordinal()})
    return day


def grant_turn(db: Connection, batch_id: int, rank: int) -> int:
    """Wake the members of this rank with their turn, and return how many they are."""
    return db.execute(_grant(), {"batch": batch_id, "of": rank}).rowcount


def let_join(db: Connection, batch_id: int, ranks: Iterable[int]) -> None:
    """Wake the members of these busy ranks that still wait for their turn."""
    for rank in ranks:
        db.execute(_join(), {"batch": batch_id, "of": rank})


def day_has_succeeded(db: Connection, backfill_id: int, day: int) -> bool:
    return not db.scalar(_day_is_incomplete(), {"batch": backfill_id, "on": day})


def unsuccessful_on(db: Connection, backfill_id: int, day: int) -> list[Instance]:
    return fetch(
        db,
        ALL.where(
            instances.c.backfill_id == backfill_id,
            instances.c.day == day,
            ~among(instances.c.status, SUCCESSFUL),
        ),
    )


def running_members(db: Connection, batch_id: int) -> list[Instance]:
    return fetch(db, ALL.where(_MEMBER, among(instances.c.status, [Status.RUNNING])), batch=batch_id)


def _with_spec(row: Any, kind: type[Any]) -> Any:
    return replace(kind(*row), spec=BackfillSpec.from_json(row.spec))


def add_task(db: Connection, task: Task) -> int:
    return insert_one(db, tasks, values_of(task) | {"spec": task.spec.to_json()})


def all_tasks(db: Connection) -> list[Task]:
    return [_with_spec(row, Task) for row in db.execute(select_as(Task, tasks).order_by(tasks.c.name))]


class TaskChanges(TypedDict, total=False):
    next_at: int | None
    plan_at: int | None


def update_task(db: Connection, task_id: int, **changes: Unpack[TaskChanges]) -> None:
    db.execute(update_by_id(tasks), {"key": task_id, **changes})


def remove_task(db: Connection, task_id: int) -> None:
    db.execute(tasks.delete().where(tasks.c.id == task_id))


def add_planned(db: Connection, firing: Planned) -> int:
    return insert_one(db, planned, values_of(firing) | {"spec": firing.spec.to_json()})


def all_planned(db: Connection, statuses: Sequence[PlannedStatus] = ()) -> list[Planned]:
    query = select_as(Planned, planned).order_by(planned.c.at.desc(), planned.c.id.desc())
    if statuses:
        query = query.where(planned.c.status.in_(statuses))
    return [_with_spec(row, Planned) for row in db.execute(query)]


def find_planned(db: Connection, planned_id: int) -> Planned | None:
    row = db.execute(select_as(Planned, planned).where(planned.c.id == planned_id)).first()
    return _with_spec(row, Planned) if row else None


def was_planned(db: Connection, backfill_id: int) -> bool:
    return bool(db.scalar(_was_planned(), {"batch": backfill_id}))


class PlannedChanges(TypedDict, total=False):
    status: PlannedStatus
    backfill_id: int | None
    error: str | None


def update_planned(db: Connection, planned_id: int, **changes: Unpack[PlannedChanges]) -> None:
    db.execute(update_by_id(planned), {"key": planned_id, **changes})


def set_planned_spec(db: Connection, planned_id: int, spec: BackfillSpec) -> None:
    db.execute(update_by_id(planned), {"key": planned_id, "spec": spec.to_json()})


def remove_planned(db: Connection, planned_id: int) -> None:
    db.execute(planned.delete().where(planned.c.id == planned_id))
