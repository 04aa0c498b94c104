"""The jobs whose instances are not yet in line with the latest deploy."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from sqlalchemy import Connection, bindparam, exists, false, literal, null, select, true

from batchdeck.model.instances import AFTER_OTHERS, AT_ONCE, Instance
from batchdeck.model.records import record
from batchdeck.store.instances import OF_JOB, by_ids
from batchdeck.store.rows import select_as
from batchdeck.store.tables import IS_OPEN, instances, rollouts


@record
class Rollout:
    """What a deploy still has to do to the instances of one job."""

    job_id: int
    at: int  # the deploy's moment, which divides the past from the future
    removes: bool
    restores: bool
    reschedules: bool
    revises: bool  # its unstarted instances take the latest version and new needs
    is_open: bool = False  # what concerns the job as a whole is done
    reached: int = 0  # the instances up to this id are in line
    revived_to: int | None = None  # a slot, once a restored job has proved too large to open in one step


@cache
def _all() -> Any:
    return select_as(Rollout, rollouts)


_OF_JOB = rollouts.c.job_id == bindparam("job")


@cache
def _find() -> Any:
    return _all().where(_OF_JOB)


@cache
def _first() -> Any:
    return _all().order_by(rollouts.c.job_id).limit(1)


@cache
def _update() -> Any:
    return rollouts.update().where(_OF_JOB)


@cache
def _delete() -> Any:
    return rollouts.delete().where(_OF_JOB)


# The sums keep a planner from walking through all instances in the order of their ids.
@cache
def _next_instances() -> Any:
    return (
        select(instances.c.id)
        .where(OF_JOB, IS_OPEN, instances.c.id + 0 > bindparam("after"))
        .order_by(instances.c.id + 0)
        .limit(bindparam("most"))
    )


@cache
def _wake_after_others() -> Any:
    return instances.update().where(instances.c.id == bindparam("key")).values(look_at=AFTER_OTHERS)


@cache
def _let_others_go_first() -> Any:
    return (
        instances.update()
        .where(OF_JOB, instances.c.slot.between(bindparam("first"), bindparam("last")))
        .where(instances.c.look_at + 0 == AT_ONCE)
        .values(look_at=AFTER_OTHERS)
    )


def find(db: Connection, job_id: int) -> Rollout | None:
    row = db.execute(_find(), {"job": job_id}).first()
    return Rollout(*row) if row else None


def first(db: Connection) -> Rollout | None:
    row = db.execute(_first()).first()
    return Rollout(*row) if row else None


def job_ids(db: Connection) -> set[int]:
    return set(db.scalars(select(rollouts.c.job_id)))


def next_instances(db: Connection, rollout: Rollout, most: int) -> list[Instance]:
    """Return the job's next unfinished instances that the rollout has not reached."""
    arguments = {"job": rollout.job_id, "after": rollout.reached, "most": most}
    return by_ids(db, db.scalars(_next_instances(), arguments).all())


def wake_after_others(db: Connection, ids: Sequence[int]) -> None:
    if ids:
        db.execute(_wake_after_others(), [{"key": key} for key in ids])


def let_others_go_first(db: Connection, job_id: int, first: int, last: int) -> None:
    """Put the job's instances of these slots behind whatever else the engine has to look at."""
    db.execute(_let_others_go_first(), {"job": job_id, "first": first, "last": last})


def mark_open(db: Connection, job_id: int) -> None:
    db.execute(_update(), {"job": job_id, "is_open": True})


def mark_revived(db: Connection, job_id: int, slot: int) -> None:
    db.execute(_update(), {"job": job_id, "revived_to": slot})


def mark_reached(db: Connection, job_id: int, instance_id: int) -> None:
    db.execute(_update(), {"job": job_id, "reached": instance_id})


def delete(db: Connection, job_id: int) -> None:
    db.execute(_delete(), {"job": job_id})


def add_for_lost_groups(db: Connection, groups: Sequence[str], now: int) -> None:
    """Add one for each further job that has unfinished instances outside these resource groups."""
    stranded = select(instances.c.job_id).where(IS_OPEN, instances.c.resource_group.not_in(groups))
    job_id = stranded.distinct().subquery().c.job_id
    values = select(job_id, literal(now), false(), false(), false(), false(), true(), literal(0), null())
    values = values.where(~exists().where(rollouts.c.job_id == job_id))
    db.execute(rollouts.insert().from_select(_all().selected_columns.keys(), values))
