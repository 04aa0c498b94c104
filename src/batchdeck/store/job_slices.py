"""A job's instances and dependants by ranges, so that a change of its state can take a range at a time."""

from sqlalchemy import Connection, bindparam, func, select

from batchdeck.model.instances import UNSTARTED, Instance
from batchdeck.store.agenda import WAKE
from batchdeck.store.instances import ALL, OF_JOB, among, fetch
from batchdeck.store.needs import WORTH_WAKING
from batchdeck.store.tables import IS_OPEN, instances, needs

_NOT_STARTED = ALL.where(OF_JOB, IS_OPEN, among(instances.c.status, UNSTARTED))
_SLOTS = _NOT_STARTED.with_only_columns(instances.c.slot)
_slot = instances.c.slot + 0  # the sum keeps a planner on the index of the open instances
_NOT_STARTED_BETWEEN = _NOT_STARTED.where(_slot >= bindparam("first"), _slot < bindparam("end"))

_NEEDS_JOB = needs.c.upstream_id == bindparam("job")
_COUNT_BY_DAY = (
    select(needs.c.day, func.count()).where(_NEEDS_JOB).group_by(needs.c.day).order_by(needs.c.day)
)
_NEEDING_DAYS = select(needs.c.instance_id).where(
    _NEEDS_JOB, needs.c.day >= bindparam("first_day"), needs.c.day < bindparam("end_day")
)
_WAKE_BETWEEN = WAKE.where(instances.c.id.in_(_NEEDING_DAYS), WORTH_WAKING)


def unstarted_slots(db: Connection, job_id: int) -> list[int]:
    """Return the slot of each of the job's instances that has not started, oldest first."""
    return sorted(db.scalars(_SLOTS, {"job": job_id}))


def not_started_between(db: Connection, job_id: int, first: int, end: int) -> list[Instance]:
    return fetch(db, _NOT_STARTED_BETWEEN, job=job_id, first=first, end=end)


def needs_by_day(db: Connection, job_id: int) -> list[tuple[int, int]]:
    """Return each date of the job that is needed, with the number of its needs, oldest first."""
    return [(day, number) for day, number in db.execute(_COUNT_BY_DAY, {"job": job_id})]


def wake_dependants_between(db: Connection, job_id: int, first_day: int, end_day: int) -> None:
    db.execute(_WAKE_BETWEEN, {"job": job_id, "first_day": first_day, "end_day": end_day})
