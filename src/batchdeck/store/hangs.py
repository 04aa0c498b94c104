"""Runs that go on while later slots or events of their job wait behind them."""

from collections import Counter

from sqlalchemy import ColumnElement, Connection, Select, and_, exists, func, or_, select

from batchdeck.model.instances import SLOW_MARGIN, BlockerKind, Instance, Kind, Status
from batchdeck.store.instances import IS_STANDING, among, lists_name
from batchdeck.store.locks import IS_A_LOCK
from batchdeck.store.tables import facets, instances

_later = instances.alias("later")
_child = instances.alias("child")


def _overdue_behind(now: int) -> Select[int]:
    """Return the due slots and the events of a run's job that wait for its end, result or place."""
    waits_for_its_end = among(_later.c.waiting_for, (BlockerKind.OVERLAP, BlockerKind.RESOURCES))
    waits_for_its_result = and_(among(_later.c.waiting_for, [BlockerKind.PAST]), IS_STANDING)
    query = select(_later.c.id).where(
        _later.c.job_id == instances.c.job_id,
        _later.c.ended_at.is_(None),
        among(_later.c.status, [Status.WAITING]),
        among(_later.c.kind, [Kind.SCHEDULED, Kind.TRIGGERED]),
        _later.c.run == 1,
        _later.c.slot <= now,
        or_(waits_for_its_end, waits_for_its_result),
    )
    return query.correlate(instances)


def _waiting_for_its_locks() -> Select[int]:
    """Return the instances, of any job, that wait for a lock which a run holds."""
    holds_it = exists().where(
        IS_A_LOCK,
        facets.c.job_id == instances.c.job_id,
        facets.c.version == instances.c.version,
        lists_name(_later.c.lock_line, facets.c.value),
    )
    query = select(_later.c.id).where(_later.c.lock_line.is_not(None), holds_it.correlate_except(facets))
    return query.correlate(instances)


def _takes_long(now: int) -> ColumnElement[bool]:
    is_late = now - instances.c.started_at > func.coalesce(instances.c.usual, 0) + SLOW_MARGIN
    has_held_subjob = exists().where(
        _child.c.parent_id == instances.c.id, among(_child.c.waiting_for, [BlockerKind.HOLD])
    )
    is_not_held = and_(instances.c.waiting_for.is_(None), ~has_held_subjob.correlate(instances))
    return and_(is_late, is_not_held)


def is_hung(now: int) -> ColumnElement[bool]:
    """Return the condition that a run holds up due work, and is a minute past its usual time, if any."""
    holds_up = or_(_overdue_behind(now).exists(), _waiting_for_its_locks().exists())
    return and_(instances.c.started_at.is_not(None), _takes_long(now), holds_up)


def kinds_held_up(db: Connection, instance: Instance, now: int) -> Counter[Kind]:
    """Count the due slots and the events that wait directly for a running instance, if it counts as hung."""
    if (instance.took(now) or 0) <= SLOW_MARGIN:  # a list is spared the query
        return Counter()
    behind = _overdue_behind(now).with_only_columns(_later.c.kind).correlate(None)
    return Counter(map(Kind, db.scalars(behind.where(instances.c.id == instance.id, _takes_long(now)))))
