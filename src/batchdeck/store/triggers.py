"""Questions about triggered instances."""

import json
import os
from collections.abc import Iterable, Mapping

from sqlalchemy import Connection, Text, cast, false, func, or_, select, union_all

from batchdeck.model.instances import Instance, Status
from batchdeck.model.triggers import TriggeredBy, names_of_file
from batchdeck.store.instances import ALL, IS_TRIGGERED, OF_JOB, among, fetch, is_unacked
from batchdeck.store.tables import IS_OPEN, IS_UNSETTLED, IS_WAITING_EVENT, instances, jobs

_IS_FROZEN_EVENT = (
    among(instances.c.status, [Status.FROZEN]) & IS_OPEN & IS_TRIGGERED & (instances.c.run == 1)
)
# Each is asked by itself, so that an index serves it.
_UNSTARTED = (IS_WAITING_EVENT, _IS_FROZEN_EVENT)
_COUNTS = select(*(select(func.count()).where(OF_JOB, part).scalar_subquery() for part in _UNSTARTED))
_CAUSES = select(instances.c.id, instances.c.triggered_by)


def count_waiting(db: Connection, job_id: int) -> int:
    """Return how many of the job's triggered instances have yet to have their first run."""
    return sum(db.execute(_COUNTS, {"job": job_id}).one())


def files_waiting(db: Connection, job_id: int) -> set[str]:
    """Return the files' names of the job's instances that have yet to have their first run."""
    query = union_all(*(select(instances.c.triggered_by).where(OF_JOB, part) for part in _UNSTARTED))
    return {name for cause in db.scalars(query, {"job": job_id}) for name in names_of_file(cause)}


def unstarted_reruns(db: Connection, job_id: int) -> list[Instance]:
    query = ALL.where(OF_JOB, IS_TRIGGERED, IS_OPEN, instances.c.run > 1, instances.c.started_at.is_(None))
    return fetch(db, query, job=job_id)


def heirs_to_files(db: Connection, made_by_files: Iterable[Instance]) -> dict[int, int]:
    """For those whose file has fired again, return the id of its newest instance."""
    causes_by_job: dict[int, dict[int, TriggeredBy]] = {}
    for instance in made_by_files:
        causes_by_job.setdefault(instance.job_id, {})[instance.id] = instance.triggered_by or {}
    heirs: dict[int, int] = {}
    for job_id, causes in causes_by_job.items():
        heirs |= _heirs_in_job(db, job_id, causes)
    return heirs


def _heirs_in_job(db: Connection, job_id: int, causes: Mapping[int, TriggeredBy]) -> dict[int, int]:
    # A deploy may have respelled the folder, so only what follows that can narrow the search.
    base_names = [os.path.basename(cause["file"]) for cause in causes.values()]
    shared = os.path.commonprefix(base_names)  # noqa: RUF071 (by characters, as these are no paths)
    later = _CAUSES.where(
        OF_JOB,
        IS_TRIGGERED,
        instances.c.dry_run == false(),
        instances.c.id > min(causes),
        cast(instances.c.triggered_by, Text).contains(json.dumps(shared)[1:-1], autoescape=True),
    )
    rows = db.execute(later.order_by(instances.c.id), {"job": job_id})
    newest: dict[str, int] = {name: key for key, cause in rows for name in names_of_file(cause)}
    last = {key: max(newest.get(name, key) for name in names_of_file(cause)) for key, cause in causes.items()}
    return {key: heir for key, heir in last.items() if heir > key}


def jobs_with_waiting(db: Connection, at_least: int) -> list[int]:
    """Ask job by job. To count them all at once, SQLite would go through every instance that waits."""
    of_job = instances.c.job_id == jobs.c.id
    waiting, frozen = (select(func.count()).where(of_job, part).scalar_subquery() for part in _UNSTARTED)
    return list(db.scalars(select(jobs.c.id).where(waiting + frozen >= at_least).order_by(jobs.c.id)))


def has_open_failure(db: Connection, job_id: int, now: int) -> bool:
    """Say whether a triggered instance of the job has failed and is not marked as seen, or is being rerun."""
    is_broken = among(instances.c.status, (Status.FAILED, Status.ABNORMAL)) & is_unacked(now)
    is_rerun = IS_OPEN & (instances.c.run > 1)
    found = select(instances.c.id).where(OF_JOB, IS_TRIGGERED, IS_UNSETTLED, or_(is_broken, is_rerun))
    return db.scalar(found.limit(1), {"job": job_id}) is not None
