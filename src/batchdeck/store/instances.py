"""Reading and writing instances by id, job and slot."""

from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Executable,
    bindparam,
    false,
    func,
    literal_column,
    or_,
    select,
    true,
)

from batchdeck.model.instances import PASSED_OVER, SLOT_KINDS, UNDER_WAY, Instance, Kind, Status
from batchdeck.store.rows import chunks, insert_numbered, select_as, update_by_id, values_of
from batchdeck.store.tables import IS_OPEN, REALLY_SUCCEEDED, instances

c = instances.c
ALL = select_as(Instance, instances)


def among(column: Any, words: Iterable[str]) -> ColumnElement[bool]:
    """IN over the program's own constants, written out so that the statement compiles once."""
    condition: ColumnElement[bool] = column.in_([literal_column(f"'{word}'") for word in words])
    return condition


def unindexed(column: Any) -> Any:
    """Keeps a planner from choosing this text column's index over a narrower one."""
    return column.concat(literal_column("''"))


OF_JOB = c.job_id == bindparam("job")
IS_STANDING = c.standing == true()
IS_REAL = c.dry_run == false()
_BY_ID = ALL.where(c.id == bindparam("key"))
_BY_IDS = ALL.where(c.id.in_(bindparam("keys", expanding=True)))
_IN_RANGE = ALL.where(
    OF_JOB, c.slot.between(bindparam("first"), bindparam("last")), among(c.kind, SLOT_KINDS)
)
_ANSWERS = _IN_RANGE.where(or_(IS_STANDING, c.backfill_id == bindparam("backfill")))
_UNDER_WAY = ALL.where(OF_JOB, IS_OPEN, among(c.status, UNDER_WAY))
_LAST_NOT_GIVEN_UP = (
    ALL.where(OF_JOB, c.slot < bindparam("before"), IS_STANDING, c.off_day == false())
    .where(or_(c.reason.is_(None), ~among(c.reason, PASSED_OVER)))
    .order_by(c.slot.desc())
    .limit(1)
)
_DURATIONS = (
    select(c.ended_at - c.started_at).where(OF_JOB, REALLY_SUCCEEDED).order_by(c.slot.desc()).limit(10)
)
_RECENT = (
    ALL.where(OF_JOB, c.slot <= bindparam("until"), IS_REAL)
    .order_by(c.slot.desc(), c.id.desc())
    .limit(bindparam("most"))
)
_RECENT_STANDING = _RECENT.where(IS_STANDING)
_RECENT_RESULTS = _RECENT.where(IS_STANDING | ~among(c.kind, SLOT_KINDS))
_LAST_FINISHED = _RECENT.where(c.ended_at.is_not(None))
_STEP_DOWN = (
    instances.update()
    .where(OF_JOB, c.slot == bindparam("at"), c.id != bindparam("key"), IS_STANDING)
    .values(standing=False, stale=False)
)


def fetch(db: Connection, query: Executable, **parameters: Any) -> list[Instance]:
    return [Instance(*row) for row in db.execute(query, parameters).all()]


def find(db: Connection, instance_id: int) -> Instance | None:
    return next(iter(fetch(db, _BY_ID, key=instance_id)), None)


def get(db: Connection, instance_id: int) -> Instance:
    return fetch(db, _BY_ID, key=instance_id)[0]


def by_ids(db: Connection, ids: Iterable[int]) -> list[Instance]:
    """In the order asked for; those that are gone are left out."""
    wanted = list(ids)
    found = {one.id: one for part in chunks(wanted) for one in fetch(db, _BY_IDS, keys=part)}
    return [found[key] for key in wanted if key in found]


def in_range(db: Connection, job_id: int, first: int, last: int) -> list[Instance]:
    """The scheduled and backfill instances of these slots, oldest first."""
    return sorted(
        fetch(db, _IN_RANGE, job=job_id, first=first, last=last), key=lambda one: (one.slot, one.id)
    )


def answers(
    db: Connection, job_id: int, first: int, last: int, backfill_id: int | None
) -> dict[int, Instance]:
    """By slot: the backfill's own instance, else the standing one."""
    found = fetch(db, _ANSWERS, job=job_id, first=first, last=last, backfill=backfill_id)
    found.sort(key=lambda one: backfill_id is not None and one.backfill_id == backfill_id)
    return {one.slot: one for one in found}


def under_way(db: Connection, job_id: int) -> list[Instance]:
    return fetch(db, _UNDER_WAY, job=job_id)


def not_started(db: Connection, job_id: int) -> list[Instance]:
    return fetch(db, ALL.where(OF_JOB, IS_OPEN, among(c.status, (Status.WAITING, Status.FROZEN))), job=job_id)


def due_first_runs(db: Connection, statuses: Sequence[str], now: int) -> list[Instance]:
    first_run = (c.kind == Kind.SCHEDULED, c.run == 1, IS_REAL)
    return fetch(db, ALL.where(among(c.status, statuses), c.slot <= now, *first_run))


def unfinished_outside(db: Connection, groups: Sequence[str]) -> list[Instance]:
    return fetch(db, ALL.where(IS_OPEN, c.resource_group.not_in(groups)))


def last_not_given_up(db: Connection, job_id: int, before: int) -> Instance | None:
    return next(iter(fetch(db, _LAST_NOT_GIVEN_UP, job=job_id, before=before)), None)


def recent(db: Connection, job_id: int, until: int, most: int, *, standing: bool = False) -> list[Instance]:
    """Real instances that are due and have not been superseded in their slot, newest first."""
    query = _RECENT_STANDING if standing else _RECENT_RESULTS
    return fetch(db, query, job=job_id, until=until, most=most)


def last_finished(db: Connection, job_id: int, most: int) -> list[Instance]:
    """Real ones, newest slot first."""
    return fetch(db, _LAST_FINISHED, job=job_id, until=1 << 62, most=most)


def last_durations(db: Connection, job_id: int) -> list[int]:
    return list(db.scalars(_DURATIONS, {"job": job_id}))


def children(db: Connection, parent_id: int) -> list[Instance]:
    return fetch(db, ALL.where(c.parent_id == parent_id))


def count_due_waiting(db: Connection, now: int) -> int:
    return int(db.scalar(select(func.count()).where(c.status == Status.WAITING, c.slot <= now, IS_REAL)) or 0)


def add(db: Connection, fresh: Sequence[Instance]) -> None:
    ids = insert_numbered(db, instances, [values_of(instance) for instance in fresh])
    for instance, key in zip(fresh, ids, strict=True):
        instance.id = key


def update(db: Connection, changed: Sequence[Instance], **values: Any) -> None:
    """Writes the values to the rows and to the objects."""
    update_each(db, [(instance, values) for instance in changed])


def update_each(db: Connection, changes: Sequence[tuple[Instance, dict[str, Any]]]) -> None:
    """Every entry must name the same columns."""
    if changes:
        db.execute(update_by_id(instances), [{"key": instance.id, **values} for instance, values in changes])
    for instance, values in changes:
        for name, value in values.items():
            setattr(instance, name, value)


def step_down_for(db: Connection, rising: Sequence[Instance]) -> None:
    if rising:
        db.execute(_STEP_DOWN, [{"job": one.job_id, "at": one.slot, "key": one.id} for one in rising])
