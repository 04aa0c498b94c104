"""Who holds a lock, and who is in line for it.

No row says that a lock is held. It follows from the statuses, so no crash or undo can leave one behind.
"""

from collections.abc import Collection
from functools import cache
from typing import Any

from sqlalchemy import Connection, bindparam, exists, func, literal_column, or_, select, true

from batchdeck.model.instances import UNDER_WAY, BlockerKind, Instance, Status
from batchdeck.store.instances import ALL, among, fetch, lists_name, unindexed
from batchdeck.store.tables import (
    IS_IN_A_LOCK_LINE,
    IS_OPEN,
    IS_QUEUED_BY_NODE,
    LOCK_LINE_ORDER,
    facets,
    instances,
)

IS_A_LOCK = facets.c.facet == literal_column("'lock'")

_LOCKS: Any = bindparam("locks", expanding=True)


@cache
def _possible_holders() -> Any:
    names_one = exists().where(
        IS_A_LOCK,
        facets.c.value.in_(_LOCKS),
        facets.c.job_id == instances.c.job_id,
        facets.c.version == instances.c.version,
    )
    parent = instances.alias("parent").c
    runs_by_itself = exists().where(parent.id == instances.c.parent_id, ~among(parent.status, UNDER_WAY))
    return ALL.where(among(instances.c.status, UNDER_WAY), or_(names_one, runs_by_itself))


_NAMES_A_LOCK = exists().where(
    IS_A_LOCK, facets.c.job_id == instances.c.job_id, facets.c.version == instances.c.version
)


@cache
def _queued_by_node() -> Any:
    return select(instances.c.id).where(IS_QUEUED_BY_NODE, _NAMES_A_LOCK)


@cache
def _waiting() -> Any:
    has_had_a_lock = instances.c.job_id.in_(select(facets.c.job_id).where(IS_A_LOCK))  # for the index
    is_waiting = among(unindexed(instances.c.status), [Status.WAITING])
    query = ALL.where(IS_OPEN, has_had_a_lock, is_waiting, _NAMES_A_LOCK)
    return query.order_by(instances.c.slot, instances.c.id)


@cache
def _in_line() -> Any:
    return ALL.where(IS_IN_A_LOCK_LINE, lists_name(instances.c.lock_line, bindparam("lock")))


@cache
def _first() -> Any:
    return _in_line().order_by(*LOCK_LINE_ORDER).limit(1)


@cache
def _longest_waiting() -> Any:
    return _in_line().order_by(instances.c.lock_since, instances.c.id).limit(1)


@cache
def _sharing() -> Any:
    may_share = or_(instances.c.goes_first == true(), instances.c.parent_id.is_not(None))
    return _in_line().with_only_columns(instances.c.id).where(may_share)


@cache
def _shut_out() -> Any:
    return _in_line().where(among(instances.c.waiting_for, [BlockerKind.LOCK]))


@cache
def _length() -> Any:
    return _in_line().with_only_columns(func.count(instances.c.id))


@cache
def _lines() -> Any:
    return select(instances.c.lock_line).where(IS_IN_A_LOCK_LINE).distinct()


def possible_holders(db: Connection, locks: Collection[str]) -> list[Instance]:
    """Return those under way that name any of these locks or run without their parent, oldest first."""
    return sorted(fetch(db, _possible_holders(), locks=list(locks)), key=lambda instance: instance.id)


def contenders(db: Connection, now: int) -> list[Instance]:
    """Return the due, waiting instances that name a lock, even those that are in no line yet."""
    return [instance for instance in fetch(db, _waiting()) if instance.is_due(now)]


def first_in_line(db: Connection, lock: str) -> Instance | None:
    return next(iter(fetch(db, _first(), lock=lock)), None)


def longest_waiting(db: Connection, lock: str) -> Instance | None:
    return next(iter(fetch(db, _longest_waiting(), lock=lock)), None)


def ids_that_may_share(db: Connection, lock: str) -> list[int]:
    """Return those in line that go first or are subjobs, which may not need the lock to be free."""
    return list(db.scalars(_sharing(), {"lock": lock}))


def ids_queued_by_node(db: Connection) -> list[int]:
    """Return the instances that name a lock, and wait for a place in the group of one of their nodes."""
    return list(db.scalars(_queued_by_node()))


def shut_out(db: Connection, lock: str) -> list[Instance]:
    """Return those in line whose first blocker is a lock."""
    return fetch(db, _shut_out(), lock=lock)


def length_of_line(db: Connection, lock: str) -> int:
    return db.scalar(_length(), {"lock": lock}) or 0


def awaited(db: Connection) -> set[str]:
    """Return the locks that have a line."""
    return {lock for line in db.scalars(_lines()) for lock in line.split()}
