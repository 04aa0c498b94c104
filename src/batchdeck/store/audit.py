"""Who did what."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, exists, or_, select, text

from batchdeck.model.people import Actor
from batchdeck.store.rows import insert_one, select_as, values_of
from batchdeck.store.tables import audit, audit_targets, jobs

_target = audit_targets.c
_ADD_TARGET = text(
    "INSERT INTO audit_targets (audit_id, job_id, instance_id) VALUES (:entry, :job, :instance) "
    "ON CONFLICT DO NOTHING"
)


@dataclass(frozen=True)
class Entry:
    id: int
    at: int
    requested_by: str
    action: str
    command: str
    summary: str
    note: str | None
    refused: bool


def add(db: Connection, entry: Entry, targets: Iterable[tuple[int, int]] = ()) -> int:
    """Store an entry, and return its id. Each of its targets is a job id, with an instance id or 0."""
    key = insert_one(db, audit, values_of(entry))
    add_targets(db, key, targets)
    return key


def add_targets(db: Connection, entry_id: int, targets: Iterable[tuple[int, int]]) -> None:
    if rows := [{"entry": entry_id, "job": job, "instance": instance} for job, instance in set(targets)]:
        db.execute(_ADD_TARGET, rows)


def newest_id(db: Connection) -> int:
    return db.scalar(select(audit.c.id).order_by(audit.c.id.desc()).limit(1)) or 0


def entries(
    db: Connection,
    actor: Actor,
    *,
    instance_id: int | None = None,
    job_id: int | None = None,
    since: int = 0,
    most: int | None = None,
) -> Sequence[Entry]:
    """Return entries, newest first.

    Someone who is limited to projects sees their own entries, and those wholly inside the projects.
    """
    query = select_as(Entry, audit).where(audit.c.at >= since)
    if instance_id or job_id:
        about = _target.job_id == job_id
        if instance_id:
            about = _target.instance_id == instance_id
        query = query.where(audit.c.id.in_(select(_target.audit_id).where(about)))
    if actor.projects:
        targeted = exists().where(_target.audit_id == audit.c.id)
        outside = targeted.where(_target.job_id == jobs.c.id, jobs.c.project.not_in(actor.projects))
        query = query.where(or_(audit.c.requested_by == actor.name, targeted & ~outside))
    return [Entry(*row) for row in db.execute(query.order_by(audit.c.id.desc()).limit(most))]
