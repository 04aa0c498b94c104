"""A job's newest instances: its last results, and how long they took."""

from sqlalchemy import Connection, bindparam, or_, select

from batchdeck.model.instances import SLOT_KINDS, UNDER_WAY, Instance
from batchdeck.model.nodes import NodeStatus
from batchdeck.store import prepared
from batchdeck.store.instances import (
    ALL,
    IS_NO_TEST,
    IS_REAL,
    IS_STANDING,
    IS_TRIGGERED,
    OF_JOB,
    among,
    fetch,
    unindexed,
)
from batchdeck.store.tables import REALLY_SUCCEEDED, instances, nodes

_DURATIONS = (
    select(instances.c.ended_at - instances.c.started_at)
    .where(OF_JOB, REALLY_SUCCEEDED, IS_NO_TEST)
    .where(or_(instances.c.run == 1, instances.c.ended_at > instances.c.started_at))  # else it only skipped
    .order_by(instances.c.slot.desc())
    .limit(10)
)
_RECENT = (
    ALL.where(OF_JOB, instances.c.slot <= bindparam("until"), IS_REAL)
    .order_by(instances.c.slot.desc(), instances.c.id.desc())
    .limit(bindparam("most"))
)
_RECENT_OF_SLOTS = (
    _RECENT.where(IS_STANDING | IS_TRIGGERED | among(instances.c.kind, SLOT_KINDS))
    .order_by(None)
    .order_by(instances.c.slot.desc(), instances.c.standing.desc(), instances.c.id.desc())
)
_RECENT_RESULTS = _RECENT.where(IS_STANDING | ~among(instances.c.kind, SLOT_KINDS), IS_NO_TEST)
_LAST_FINISHED = _RECENT.where(instances.c.ended_at.is_not(None), IS_NO_TEST)
_LAST_BEGUN = _RECENT.where(
    instances.c.ended_at.is_not(None) | among(instances.c.status, UNDER_WAY), IS_NO_TEST
)


def results(db: Connection, job_id: int, until: int, most: int) -> list[Instance]:
    """Return the job's results, newest first: what is real, due, no test, and not superseded in its slot."""
    return fetch(db, _RECENT_RESULTS, job=job_id, until=until, most=most)


def newest(db: Connection, job_id: int, until: int, *, standing: bool) -> Instance | None:
    """Return the newest real instance that is due, of any kind.

    With `standing`, it is the one that stands for the newest slot or, if none does yet, that slot's backfill.
    A triggered instance that is newer goes before both.
    """
    query = _RECENT_OF_SLOTS if standing else _RECENT
    return next(iter(fetch(db, query, job=job_id, until=until, most=1)), None)


def last_finished(db: Connection, job_id: int, most: int) -> list[Instance]:
    """Return the real instances that have ended, tests aside, newest slot first."""
    return fetch(db, _LAST_FINISHED, job=job_id, until=1 << 62, most=most)


def last_begun(db: Connection, job_id: int, most: int) -> list[Instance]:
    """Return what `last_finished` does, and the instances that are under way."""
    return fetch(db, _LAST_BEGUN, job=job_id, until=1 << 62, most=most)


def last_durations(db: Connection, job_id: int) -> list[int]:
    return prepared.column(db, _DURATIONS, {"job": job_id})


def last_durations_of_nodes(db: Connection, job_id: int) -> dict[str, list[int]]:
    """Return how long each node and part took in the instances that `last_durations` measures."""
    took = nodes.c.ended_at - nodes.c.started_at
    query = select(nodes.c.name, took).where(
        nodes.c.instance_id.in_(_DURATIONS.with_only_columns(instances.c.id)),
        among(unindexed(nodes.c.status), [NodeStatus.SUCCESS]),
        took.is_not(None),
    )
    found: dict[str, list[int]] = {}
    for name, duration in db.execute(query, {"job": job_id}):
        found.setdefault(name, []).append(duration)
    return found
