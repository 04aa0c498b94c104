"""The dates on which a guarded job has run, once clean-up has deleted the instances."""

from collections.abc import Iterable

from sqlalchemy import Connection, bindparam, select

from batchdeck.model.instances import Instance, Kind
from batchdeck.store.rows import insert_all
from batchdeck.store.tables import deleted_runs

_KINDS = select(deleted_runs.c.kind).where(
    deleted_runs.c.job_id == bindparam("job"), deleted_runs.c.day == bindparam("day")
)


def kinds_on(db: Connection, job_id: int, day: int) -> set[Kind]:
    return set(db.scalars(_KINDS, {"job": job_id, "day": day}))


def add(db: Connection, deleted: Iterable[Instance]) -> None:
    found = {(instance.job_id, instance.day, instance.kind) for instance in deleted}
    rows = [
        {"job_id": job_id, "day": day, "kind": kind}
        for job_id, day, kind in sorted(found)
        if kind not in kinds_on(db, job_id, day)
    ]
    insert_all(db, deleted_runs, rows)
