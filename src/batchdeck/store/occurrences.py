"""The runs in which one error occurred."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, select

from batchdeck.model.instances import Status
from batchdeck.model.records import record
from batchdeck.store.tables import REALLY_SUCCEEDED, instances, jobs, runs, tries


@record
class Occurrence:
    instance_id: int
    run: int
    at: int  # when it last failed with the error in that run
    # Of the instance, as it is now.
    job_id: int
    slot: int
    status: Status
    parent_id: int | None
    present_run: int


_OF_INSTANCE = (
    instances.c.job_id,
    instances.c.slot,
    instances.c.status,
    instances.c.parent_id,
    instances.c.run,
)


def newest(
    db: Connection, signature: str, most: int, *, projects: Sequence[str] = (), job_id: int | None = None
) -> list[Occurrence]:
    """Return the occurrences outside tests, newest first: everywhere, in these projects or of this job.

    Tries show what a retry got past. Runs show the error of a subjob, for which its parent has no try.
    """
    of_tries = select(tries.c.instance_id, tries.c.run, tries.c.ended_at, *_OF_INSTANCE)
    of_earlier_runs = select(runs.c.instance_id, runs.c.run, runs.c.ended_at, *_OF_INSTANCE)
    of_present_runs = select(instances.c.id, instances.c.run, instances.c.ended_at, *_OF_INSTANCE)
    queries: list[Select[*tuple[Any, ...]]] = [
        of_present_runs.where(instances.c.signature == signature).order_by(instances.c.id.desc()),
        of_earlier_runs.where(runs.c.instance_id == instances.c.id, runs.c.signature == signature).order_by(
            runs.c.instance_id.desc()
        ),
        of_tries.where(tries.c.instance_id == instances.c.id, tries.c.signature == signature).order_by(
            tries.c.id.desc()
        ),
    ]
    conditions: list[ColumnElement[bool]] = [instances.c.private_to.is_(None)]
    # The sums keep a planner to the index of signatures.
    if projects:
        conditions.append((instances.c.job_id + 0).in_(select(jobs.c.id).where(jobs.c.project.in_(projects))))
    if job_id:
        own_ids = select(instances.c.id).where(instances.c.job_id == job_id).correlate(None)
        # Asked of the id, this passes over other jobs' instances without reading them.
        queries = [query.where((query.selected_columns[0] + 0).in_(own_ids)) for query in queries]
    by_run: dict[tuple[int, int], Occurrence] = {}
    for query in queries:
        for row in db.execute(query.where(*conditions).limit(most)):
            occurrence = Occurrence(*row)
            if occurrence.at is not None:
                by_run.setdefault((occurrence.instance_id, occurrence.run), occurrence)
    return sorted(by_run.values(), key=lambda occurrence: -occurrence.at)[:most]


def last_success_slot(db: Connection, job_id: int) -> int | None:
    query = select(instances.c.slot).where(instances.c.job_id == job_id, REALLY_SUCCEEDED)
    slot: int | None = db.scalar(query.order_by(instances.c.slot.desc()).limit(1))
    return slot


def next_success_id(db: Connection, occurrence: Occurrence) -> int | None:
    """Return the first instance, of its slot or a later one, that began after it and really succeeded."""
    query = select(instances.c.id).where(
        instances.c.job_id == occurrence.job_id,
        instances.c.slot >= occurrence.slot,
        instances.c.started_at >= occurrence.at,
        instances.c.private_to.is_(None),
        REALLY_SUCCEEDED,
    )
    success_id: int | None = db.scalar(query.order_by(instances.c.slot).limit(1))
    return success_id
