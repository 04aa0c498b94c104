"""What a deploy stores before it takes effect. Nothing else reads it until then.

Its versions and facets lie among the real ones, but no job or instance points to them.
"""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from sqlalchemy import (
    Connection,
    Text,
    case,
    cast,
    exists,
    false,
    func,
    literal,
    or_,
    select,
    tuple_,
)

from batchdeck.model.definitions import JobFile
from batchdeck.model.jobs import JobRecord
from batchdeck.model.records import record
from batchdeck.store.jobs import source_columns
from batchdeck.store.rollouts import Rollout
from batchdeck.store.rows import insert_all, values_of
from batchdeck.store.tables import deploy_jobs, deploys, facets, jobs, rollouts, staged_jobs, versions

_staged = staged_jobs.c
_IS_ITS_JOB = _staged.id == jobs.c.id
_JOB_COLUMNS = [column.name for column in jobs.c]
# What requests other than a deploy can change of a job.
_STATE_AS_TEXT = (
    cast(jobs.c.state, Text)
    + cast(jobs.c.stops, Text)
    + cast(jobs.c.stopped_while_frozen, Text)
    + cast(jobs.c.paused_before_freeze, Text)
)
_ORDERS = ["at", "removes", "restores", "reschedules", "revises"]


@record
class StagedVersion:
    job_id: int
    version: int
    file: JobFile
    facets: set[tuple[str, str]]


@record
class StagedJob:
    """A job as the deploy leaves it. That holds while the job stays as it was, and until its next slot."""

    record: JobRecord
    generated_to: int | None  # None if the deploy leaves it alone
    next_slot: int | None
    rollout: Rollout


def next_job_id(db: Connection) -> int:
    """Return the first free id. Jobs are never deleted."""
    return (db.scalar(select(func.max(jobs.c.id))) or 0) + 1


def add_versions(db: Connection, staged: Sequence[StagedVersion], deploy_id: int) -> None:
    version_rows, facet_rows = [], []
    for version in staged:
        key = {"job_id": version.job_id, "version": version.version}
        file = version.file
        source = source_columns(file) | {"renamed_from": file.renamed_from}
        version_rows.append(key | source | {"definition": file.job.to_json(), "deploy_id": deploy_id})
        facet_rows += [key | {"facet": facet, "value": value} for facet, value in version.facets]
    insert_all(db, versions, version_rows)
    insert_all(db, facets, facet_rows)


def put_jobs(db: Connection, staged: Sequence[StagedJob]) -> None:
    """Store them, in place of what was staged for the same jobs."""
    are_these = _staged.id.in_([job.record.id for job in staged])
    db.execute(staged_jobs.delete().where(are_these))
    insert_all(db, staged_jobs, [_row(job) for job in staged])
    seen = select(_STATE_AS_TEXT).where(_IS_ITS_JOB).scalar_subquery()
    db.execute(staged_jobs.update().where(are_these).values(state_seen=seen))


def _row(staged: StagedJob) -> dict[str, Any]:
    job = staged.record
    row = values_of(job, without="timetable")
    row |= {"eras": [asdict(era) for era in job.timetable.eras], "folded_name": job.name.casefold()}
    row |= {"generated_to": staged.generated_to, "generate_at": staged.next_slot}
    return row | {name: getattr(staged.rollout, name) for name in _ORDERS}


def outdated(db: Connection, now: int, most: int) -> list[int]:
    """Return the ids of the staged jobs that have changed or reached a slot since, or lack instances."""
    has_changed = _staged.state_seen != _STATE_AS_TEXT
    is_outdated = or_(has_changed, _staged.generate_at <= now, jobs.c.generate_at <= now)
    query = select(_staged.id).outerjoin(jobs, _IS_ITS_JOB).where(is_outdated)
    return list(db.scalars(query.order_by(_staged.id).limit(most)))


def mark_rolled_back(db: Connection, *, after: int, by: int) -> None:
    """Record that the deploy takes back the versions that its jobs got after an earlier one. Both are ids.

    The keys of the jobs that it removes count again, when their files are deployed anew.
    """
    replaced = select(_staged.id).where(_IS_ITS_JOB, _staged.removes | (_staged.version != jobs.c.version))
    taken_back = versions.update().where(
        versions.c.job_id.in_(replaced),
        versions.c.deploy_id > after,
        versions.c.deploy_id < by,
        versions.c.rolled_back_by.is_(None),
    )
    db.execute(taken_back.values(rolled_back_by=by))
    removed = select(_staged.id, _staged.version).where(_staged.removes)
    with_key = versions.update().where(
        tuple_(versions.c.job_id, versions.c.version).in_(removed), versions.c.renamed_from.is_not(None)
    )
    db.execute(with_key.values(renamed_from=None))


def record_changes(db: Connection, deploy_id: int) -> None:
    """Record which version each job has before the switch and after it, where those differ."""
    old = case((jobs.c.state_before_removal.is_(None), jobs.c.version))
    new = case((_staged.state_before_removal.is_(None), _staged.version))
    changes = select(literal(deploy_id), _staged.id, old, new).select_from(staged_jobs)
    changes = changes.outerjoin(jobs, _IS_ITS_JOB).where(old.is_distinct_from(new))
    db.execute(deploy_jobs.insert().from_select(list(deploy_jobs.c), changes))


def switch(db: Connection) -> None:
    """Make the staged jobs the real ones, each with its rollout."""
    # Names are unique after every row, so for a swap each job first gets one that no file can have.
    stand_in = literal("(") + cast(jobs.c.id, Text) + ")"
    db.execute(jobs.update().where(_IS_ITS_JOB, jobs.c.name != _staged.name).values(name=stand_in))

    values: dict[str, Any] = {name: _staged[name] for name in _JOB_COLUMNS if name != "id"}
    values["generated_to"] = func.coalesce(_staged.generated_to, jobs.c.generated_to)
    db.execute(jobs.update().where(_IS_ITS_JOB).values(values))

    added = select(*(_staged[name] for name in _JOB_COLUMNS)).where(~exists().where(_IS_ITS_JOB))
    db.execute(jobs.insert().from_select(_JOB_COLUMNS, added))

    orders = select(_staged.id, *(_staged[name] for name in _ORDERS), false(), literal(0))
    db.execute(rollouts.insert().from_select(["job_id", *_ORDERS, "is_open", "reached"], orders))
    db.execute(staged_jobs.delete())


def discard(db: Connection, most: int) -> int:
    """Delete what was staged, up to so many versions, and return how many that were."""
    db.execute(staged_jobs.delete())
    latest = select(func.coalesce(func.max(deploys.c.id), 0)).scalar_subquery()
    unused = select(versions.c.job_id, versions.c.version).where(versions.c.deploy_id > latest)
    pairs = [tuple(key) for key in db.execute(unused.limit(most))]
    if pairs:
        for table in (facets, versions):
            of_these_jobs = table.c.job_id.in_([job_id for job_id, _ in pairs])
            of_these_versions = tuple_(table.c.job_id, table.c.version).in_(pairs)
            db.execute(table.delete().where(of_these_jobs, of_these_versions))
    return len(pairs)
