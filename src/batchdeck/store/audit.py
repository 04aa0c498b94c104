"""Who did what."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from sqlalchemy import (
    ColumnElement,
    CompoundSelect,
    Connection,
    FromClause,
    Select,
    case,
    exists,
    false,
    func,
    or_,
    select,
    text,
    true,
)

from batchdeck.model.instances import Status
from batchdeck.model.people import Actor, Role
from batchdeck.model.records import record
from batchdeck.store.rows import chunks, insert_one, select_as, update_by_id, values_of
from batchdeck.store.tables import IS_OPEN, audit, audit_targets, deploys, instances, jobs, journal, runs

_target = audit_targets.c
_ADD_TARGET = text(
    "INSERT INTO audit_targets (audit_id, job_id, instance_id) VALUES (:entry, :job, :instance) "
    "ON CONFLICT DO NOTHING"
)


@record
class Entry:
    id: int
    at: int
    requested_by: str
    action: str
    command: str
    summary: str
    note: str | None
    refused: bool
    role: Role | None = None  # that its request took; None if it was no request, or Batchdeck 0.1.0 stored it
    undoes: int | None = None  # the id of the entry that it takes back
    undone: bool = False


def add(db: Connection, entry: Entry, targets: Iterable[tuple[int, int]] = ()) -> int:
    """Store an entry, and return its id. Each of its targets is a job id, with an instance id or 0."""
    key = insert_one(db, audit, values_of(entry))
    add_targets(db, key, targets)
    return key


def add_targets(db: Connection, entry_id: int, targets: Iterable[tuple[int, int]]) -> None:
    if rows := [{"entry": entry_id, "job": job, "instance": instance} for job, instance in set(targets)]:
        db.execute(_ADD_TARGET, rows)


def get(db: Connection, entry_id: int) -> Entry | None:
    row = db.execute(select_as(Entry, audit).where(audit.c.id == entry_id)).first()
    return Entry(*row) if row else None


def last_request_of(
    db: Connection, name: str, upgraded_at: int | None, before: int | None = None
) -> Entry | None:
    """Return the person's newest request that was applied, is no undo, and was not undone."""
    is_from_first_format = (audit.c.at <= (upgraded_at or 0)) & (audit.c.refused == false())
    query = select_as(Entry, audit).where(
        audit.c.requested_by == name,
        audit.c.role.is_not(None) | is_from_first_format,
        audit.c.undoes.is_(None),
        audit.c.undone == false(),
    )
    if before is not None:
        query = query.where(audit.c.id < before)
    row = db.execute(query.order_by(audit.c.id.desc()).limit(1)).first()
    return Entry(*row) if row else None


def mark_undone(db: Connection, entry_id: int) -> None:
    """Note that an entry was taken back. If it is an undo, then what it took back counts again, and so on."""
    entry, undone = get(db, entry_id), True
    while entry:
        db.execute(update_by_id(audit), {"key": entry.id, "undone": undone})
        entry = get(db, entry.undoes) if entry.undoes else None
        undone = not undone


def ids_of_instances(entry_id: int) -> CompoundSelect[Any]:
    """Return the query for the instances that an entry names, or that it changed along with those."""
    named = select(_target.instance_id).where(_target.audit_id == entry_id)
    return named.union(select(journal.c.instance_id).where(journal.c.audit_id == entry_id))


def deploy_id_of(db: Connection, entry: Entry) -> int | None:
    """Return the deploy that an entry is about, which is its person's last one up to then."""
    is_theirs = deploys.c.requested_by == entry.requested_by
    key: int | None = db.scalar(select(func.max(deploys.c.id)).where(is_theirs, deploys.c.at <= entry.at))
    return key


def job_ids_of(db: Connection, entry_id: int) -> list[int]:
    """Return the jobs that an entry names as a whole."""
    return list(
        db.scalars(select(_target.job_id).where(_target.audit_id == entry_id, _target.instance_id == 0))
    )


def is_taken_back(targets: FromClause) -> ColumnElement[bool]:
    """Return the condition that an undo which still counts has put back this row of `audit_targets`."""
    undo, put_back = audit.alias(), audit_targets.alias()
    taking_back = exists().where(
        undo.c.undoes == targets.c.audit_id,
        undo.c.undone == false(),
        put_back.c.audit_id == undo.c.id,
        put_back.c.job_id == targets.c.job_id,
        put_back.c.instance_id == targets.c.instance_id,
    )
    return taking_back.correlate(targets)


def partly_undone(db: Connection, entry_ids: Sequence[int]) -> set[int]:
    """Return those of these undone entries that have a target which was changed, and not put back."""
    query = select(_target.audit_id).distinct()
    query = query.where(
        journal.c.audit_id == _target.audit_id,
        journal.c.instance_id == _target.instance_id,
        journal.c.job_id == _target.job_id,
        ~is_taken_back(audit_targets),
    )
    return {key for part in chunks(entry_ids) for key in db.scalars(query.where(_target.audit_id.in_(part)))}


def _latest_rerun() -> Select[Any]:
    """Return the query for the id of the entry that asked for an instance's present run."""
    rerun, named = audit.alias(), audit_targets.alias()
    query = select(func.max(rerun.c.id)).where(
        named.c.audit_id == rerun.c.id,
        named.c.instance_id == instances.c.id,
        rerun.c.action == "rerun",
        ~is_taken_back(named),
    )
    return query.correlate(instances)


def latest_reruns(db: Connection, instance_ids: Sequence[int]) -> dict[int, int]:
    """Return, for each of these that was rerun, the id of the entry that asked for its present run."""
    query = select(instances.c.id, _latest_rerun().scalar_subquery())
    rows = (row for part in chunks(instance_ids) for row in db.execute(query.where(instances.c.id.in_(part))))
    return {instance_id: entry_id for instance_id, entry_id in rows if entry_id}


def progress_of_reruns(db: Connection) -> dict[int, Counter[Status]]:
    """Return, by the id of its entry, the statuses of the runs of each rerun that has not ended."""
    latest_rerun = _latest_rerun().scalar_subquery()
    open_reruns = select(latest_rerun).select_from(instances).where(IS_OPEN, instances.c.run > 1).distinct()
    entry_ids = [key for key in db.scalars(open_reruns) if key]
    # Once a member is rerun again, the run that this entry asked for is in the archive.
    archived_status = (
        select(runs.c.status)
        .where(runs.c.instance_id == instances.c.id, runs.c.ended_at >= audit.c.at)
        .order_by(runs.c.run)
        .limit(1)
        .correlate(instances, audit)
        .scalar_subquery()
    )
    own_status = func.coalesce(case((latest_rerun > audit.c.id, archived_status)), instances.c.status)
    members = select(_target.audit_id, own_status.label("status")).where(
        _target.audit_id == audit.c.id, _target.instance_id == instances.c.id, ~is_taken_back(audit_targets)
    )
    progress: dict[int, Counter[Status]] = {}
    for part in chunks(entry_ids):
        rows = members.where(_target.audit_id.in_(part)).subquery()
        counts = select(rows.c.audit_id, rows.c.status, func.count()).group_by(*rows.c)
        for entry_id, status, number in db.execute(counts):
            progress.setdefault(entry_id, Counter())[Status(status)] = number
    return progress


def reaches_into(db: Connection, entry_id: int, projects: Iterable[str]) -> bool:
    """Say whether any of the entry's targets is in one of these projects."""
    inside = exists().where(
        _target.audit_id == entry_id, _target.job_id == jobs.c.id, jobs.c.project.in_(list(projects))
    )
    return bool(db.scalar(select(inside)))


def newest_id(db: Connection) -> int:
    return db.scalar(select(audit.c.id).order_by(audit.c.id.desc()).limit(1)) or 0


def seen_by(actor: Actor) -> ColumnElement[bool]:
    """Someone who is limited to projects sees their own entries, and those wholly inside the projects."""
    if not actor.projects:
        return true()
    targeted = exists().where(_target.audit_id == audit.c.id)
    outside = targeted.where(_target.job_id == jobs.c.id, jobs.c.project.not_in(actor.projects))
    return or_(audit.c.requested_by == actor.name, targeted & ~outside)


def entries(
    db: Connection,
    actor: Actor,
    *,
    entry_id: int | None = None,
    instance_id: int | None = None,
    job_id: int | None = None,
    since: int = 0,
    most: int | None = None,
) -> Sequence[Entry]:
    """Return the entries that the actor may see, newest first."""
    query = select_as(Entry, audit).where(audit.c.at >= since, seen_by(actor))
    if entry_id is not None:
        query = query.where(audit.c.id == entry_id)
    if instance_id or job_id:
        about = _target.job_id == job_id
        if instance_id:
            about = _target.instance_id == instance_id
        query = query.where(audit.c.id.in_(select(_target.audit_id).where(about)))
    return [Entry(*row) for row in db.execute(query.order_by(audit.c.id.desc()).limit(most))]
