"""Finding the audit entries that paused or froze something."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from sqlalchemy import Connection, and_, exists, false, or_

from batchdeck.store.audit import Entry, is_taken_back
from batchdeck.store.rows import chunks, select_as
from batchdeck.store.tables import audit, audit_targets, events, instances

COPY = "copy"  # the action of the entry with which a copied home pauses itself
CAME_UP_PAUSED = ("restore", COPY)

_target = audit_targets.c
_COUNTS = and_(audit.c.refused == false(), audit.c.undone == false())


@cache
def _newest_first() -> Any:
    return select_as(Entry, audit).where(_COUNTS).order_by(audit.c.id.desc())


@cache
def _targeted() -> Any:
    return (
        select_as(Entry, audit)
        .join(audit_targets, _target.audit_id == audit.c.id)
        .where(audit.c.refused == false(), or_(audit.c.undone == false(), ~is_taken_back(audit_targets)))
        .order_by(audit.c.id.desc())
    )


def on_job(db: Connection, job_id: int, actions: Sequence[str]) -> list[Entry]:
    """Return the entries of these actions on the job, newest first."""
    query = _targeted().where(_target.job_id == job_id, audit.c.action.in_(actions))
    return [Entry(*row) for row in db.execute(query)]


def on_instance(db: Connection, instance_id: int, action: str) -> list[Entry]:
    """Return the entries of this action on the instance, newest first."""
    query = _targeted().where(_target.instance_id == instance_id, audit.c.action == action)
    return [Entry(*row) for row in db.execute(query)]


def behind_status(db: Connection, instance_ids: Sequence[int], action: str) -> dict[int, Entry]:
    """Return each instance's latest entry of this action, unless it has had another status since."""
    has_moved_since = exists().where(
        events.c.instance_id == instances.c.id,
        events.c.at > audit.c.at,
        events.c.status != instances.c.status,
    )
    query = (
        _targeted()
        .join(instances, instances.c.id == _target.instance_id)
        .add_columns(instances.c.id)
        .where(audit.c.action == action, ~has_moved_since)
    )
    latest: dict[int, Entry] = {}
    for some_ids in chunks(instance_ids):
        for *entry, instance_id in db.execute(query.where(_target.instance_id.in_(some_ids))):
            latest.setdefault(instance_id, Entry(*entry))
    return latest


def behind_engine_pause(db: Connection, names: Sequence[str]) -> Entry | None:
    """Return the latest pause of the engine or a group by these names, or a later restore or copy."""
    is_pause = and_(audit.c.action == "engine pause", audit.c.summary.in_(names))
    came_up_paused = audit.c.action.in_(CAME_UP_PAUSED)
    row = db.execute(_newest_first().where(or_(is_pause, came_up_paused)).limit(1)).first()
    if row is None:
        return None
    return Entry(*row)
