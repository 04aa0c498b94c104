"""Finding the runs of a job that succeeded. Tests and their subjobs never count."""

from collections.abc import Iterator

from sqlalchemy import Connection, select

from batchdeck.model.instances import Instance, Status
from batchdeck.store.history import RunRecord
from batchdeck.store.instances import IS_NO_TEST, by_ids, get
from batchdeck.store.rows import select_as
from batchdeck.store.tables import REALLY_SUCCEEDED, instances, runs

_MOST = 20  # that may have started at one moment


def present_runs(db: Connection, job_id: int, started_by: int) -> list[Instance]:
    """Return the last few instances to start by that moment whose present run really succeeded."""
    conditions = [instances.c.job_id == job_id, REALLY_SUCCEEDED, instances.c.started_at <= started_by]
    # The latest slots give a bound, with which the index alone rules out nearly all the others.
    latest_slots = select(instances.c.started_at).where(*conditions, IS_NO_TEST)
    starts = list(db.scalars(latest_slots.order_by(instances.c.slot.desc()).limit(_MOST)))
    if not starts:
        return []
    query = select(instances.c.started_at, instances.c.slot, instances.c.id)
    query = query.where(*conditions, instances.c.started_at >= min(starts), IS_NO_TEST)
    # Asked for any order but that index's own, SQLite would read every row of the job.
    found = db.execute(query.order_by(instances.c.slot, instances.c.started_at)).all()
    return by_ids(db, [instance_id for _, _, instance_id in sorted(found, reverse=True)[:_MOST]])


def earlier_runs(db: Connection, job_id: int, first: int, last: int) -> Iterator[tuple[Instance, RunRecord]]:
    """Yield the successes that started in that time and were run again, newest first. Some may be dry."""
    query = select_as(RunRecord, runs).add_columns(runs.c.instance_id)
    query = query.where(runs.c.status == Status.SUCCESS, runs.c.started_at.between(first, last))
    # Reruns are few beside a job's instances, so the sum keeps the planner from starting at those.
    query = query.where(runs.c.instance_id == instances.c.id, instances.c.job_id + 0 == job_id, IS_NO_TEST)
    for *values, instance_id in db.execute(query.order_by(runs.c.started_at.desc(), runs.c.run.desc())).all():
        yield get(db, instance_id), RunRecord(*values)
