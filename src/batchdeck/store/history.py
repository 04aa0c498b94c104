"""What happened to instances: their events and their earlier runs."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from sqlalchemy import Connection, bindparam, or_, select

from batchdeck.model.instances import BlockerKind, Instance, Kind, Status
from batchdeck.model.records import record
from batchdeck.store import prepared
from batchdeck.store.instances import ALL, IS_REAL, among, fetch
from batchdeck.store.rows import chunks, insert_all, select_as
from batchdeck.store.tables import IS_A_FAILURE, Number, events, instances, runs, tries

TRY_HAS_FAILED = or_(tries.c.exit_code != 0, tries.c.error.is_not(None))


@cache
def _durations_before_reruns() -> Any:
    recent = (
        select(instances.c.id, instances.c.private_to, instances.c.slot)
        .where(instances.c.job_id == bindparam("job"), instances.c.slot <= bindparam("now"))
        .order_by(instances.c.slot.desc())
        .limit(200)  # so that a job which has never succeeded costs little
        .subquery()
    )
    return (
        select(runs.c.ended_at - runs.c.started_at)
        .where(runs.c.instance_id == recent.c.id, runs.c.status == Status.SUCCESS)
        .where(recent.c.private_to.is_(None))  # neither a test nor the subjob of one
        .where(runs.c.ended_at > runs.c.started_at)  # a dry run takes no time
        .order_by(recent.c.slot.desc(), runs.c.run.desc())
        .limit(10)
    )


@record
class Event:
    instance_id: int
    run: int
    at: int
    status: Status
    waiting_for: BlockerKind | None


@record
class RunRecord:
    run: int
    status: Status
    version: int
    started_at: int | None
    ended_at: int | None
    params: dict[str, str] | None
    error: str | None
    signature: str | None

    @classmethod
    def of(cls, instance: Instance) -> "RunRecord":
        return cls(
            instance.run.number,
            instance.status,
            instance.version,
            instance.run.started_at,
            instance.run.ended_at,
            instance.run.params,
            instance.error,
            instance.signature,
        )


def add_events(db: Connection, changed: Sequence[Instance], now: int) -> None:
    rows = [
        {
            "instance_id": instance.id,
            "run": instance.run.number,
            "at": now,
            "status": instance.status,
            "waiting_for": instance.waiting_for,
        }
        for instance in changed
    ]
    insert_all(db, events, rows)


def events_of(db: Connection, instance_id: int) -> list[Event]:
    query = select_as(Event, events).where(events.c.instance_id == instance_id).order_by(events.c.id)
    return [Event(*row) for row in db.execute(query)]


def failures_since(db: Connection, since: int) -> list[Event]:
    """Return the events in which an instance failed or turned abnormal."""
    query = select_as(Event, events).where(events.c.at >= since, IS_A_FAILURE)
    in_order = query.order_by(events.c.id + 0)  # the sum keeps a planner from reading every event in order
    return [Event(*row) for row in db.execute(in_order)]


def archive_runs(db: Connection, finished: Sequence[Instance]) -> None:
    insert_all(
        db, runs, [{"instance_id": instance.id, **vars(RunRecord.of(instance))} for instance in finished]
    )


@cache
def _first_executions() -> Any:
    """Select the reruns of slots and events whose earlier runs were all canceled before they started."""
    got_further = or_(runs.c.started_at.is_not(None), runs.c.status != Status.CANCELED)
    earlier = select(runs.c.run).where(runs.c.instance_id == instances.c.id, got_further)
    is_automatic = among(instances.c.kind, (Kind.SCHEDULED, Kind.TRIGGERED))
    return ALL.where(is_automatic, instances.c.run > 1, IS_REAL, ~earlier.exists())


def is_first_execution(db: Connection, rerun: Instance) -> bool:
    return bool(fetch(db, _first_executions().where(instances.c.id == rerun.id)))


def due_first_executions(db: Connection, statuses: Sequence[Status], now: int) -> list[Instance]:
    return fetch(db, _first_executions().where(among(instances.c.status, statuses), instances.c.slot <= now))


def last_errors(db: Connection, ids: Sequence[int]) -> dict[int, str]:
    """Return the error of each instance's latest failed try, in whichever run, if that try has one."""
    latest: dict[int, str | None] = {}
    for part in chunks(ids):
        query = select(tries.c.instance_id, tries.c.error).where(
            tries.c.instance_id.in_(part), TRY_HAS_FAILED
        )
        latest.update(db.execute(query.order_by(tries.c.id)).all())
    return {instance_id: error for instance_id, error in latest.items() if error}


def durations_before_reruns(db: Connection, job_id: int, now: int) -> list[int]:
    """Return how long the last successes took that reruns of the job's recent instances have replaced."""
    return prepared.column(db, _durations_before_reruns(), {"job": job_id, "now": now})


def withdraw_runs(db: Connection, unstarted: Sequence[Instance]) -> None:
    """Forget each instance's present run, and take the one before it out of the archive."""
    if rows := [{"key": instance.id, "number": instance.run.number} for instance in unstarted]:
        key, number = bindparam("key", type_=Number), bindparam("number", type_=Number)
        db.execute(events.delete().where(events.c.instance_id == key, events.c.run == number), rows)
        db.execute(runs.delete().where(runs.c.instance_id == key, runs.c.run == number - 1), rows)


def runs_of(db: Connection, instance: Instance) -> list[RunRecord]:
    """Return the instance's runs, oldest first and ending with the present one."""
    query = select_as(RunRecord, runs).where(runs.c.instance_id == instance.id).order_by(runs.c.run)
    return [*(RunRecord(*row) for row in db.execute(query)), RunRecord.of(instance)]
