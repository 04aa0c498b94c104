"""Finding and deleting what has outlived its retention."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, bindparam, exists, false, literal_column, or_, select

from batchdeck.model.backfills import PlannedStatus
from batchdeck.model.instances import Kind, Status
from batchdeck.store import tables
from batchdeck.store.awaited import is_needed_by_unfinished
from batchdeck.store.instances import IS_STANDING, OF_JOB, among
from batchdeck.store.rows import chunks
from batchdeck.store.tables import instances

_other = instances.alias("other").c
_OPEN_BACKFILLS = select(_other.backfill_id).where(_other.backfill_id.is_not(None), _other.ended_at.is_(None))
_ENDED_BEFORE: Any = bindparam("ended_before")
_IS_KEPT = or_(_other.ended_at.is_(None), _other.ended_at >= _ENDED_BEFORE)
# A slot's instances go together, so that an older failure never outlives the run that repaired it.
_HAS_KEPT_TWIN = exists().where(
    _other.job_id == instances.c.job_id, _other.slot == instances.c.slot, _IS_KEPT
)
# Its alert holds the only count of the failures before it.
_HAS_UNSENT_SUMMARY = exists().where(
    tables.alerts.c.instance_id == instances.c.id,
    tables.alerts.c.failures > 0,
    tables.alerts.c.due_at.is_not(None),
)
# No later run makes up for a failed event, so it stays until it is dealt with. Its subjobs have its slot.
_IS_OF_AN_OPEN_FAILURE = exists().where(
    _other.slot == instances.c.slot,
    _other.status != literal_column("'success'"),  # lets the index of unsettled instances be used
    among(_other.status, [Status.FAILED]),
    among(_other.kind, [Kind.TRIGGERED]),
    or_(_other.acked == false(), _other.acked_until.is_not(None)),
    or_(_other.id == instances.c.id, instances.c.parent_id.is_not(None)),
)
_EXPIRED = (
    select(instances.c.id)
    .where(OF_JOB, instances.c.slot < bindparam("slot_before"), instances.c.ended_at < _ENDED_BEFORE)
    .where(~(IS_STANDING & _HAS_KEPT_TWIN), ~is_needed_by_unfinished(), ~_HAS_UNSENT_SUMMARY)
    .where(~_IS_OF_AN_OPEN_FAILURE)
    .where(~exists().where(_other.id == instances.c.parent_id, _IS_KEPT))
    .where(or_(instances.c.backfill_id.is_(None), instances.c.backfill_id.not_in(_OPEN_BACKFILLS)))
    .order_by(instances.c.slot, instances.c.standing)
    .limit(bindparam("most"))
)


def expired(db: Connection, job_id: int, ended_before: int, slot_before: int, most: int) -> list[int]:
    limits = {"ended_before": ended_before, "slot_before": min(slot_before, ended_before), "most": most}
    return list(db.scalars(_EXPIRED, {"job": job_id, **limits}))


def delete_instances(db: Connection, ids: Sequence[int]) -> list[int]:
    """Delete them, and return the ids of their tries, whose log files are the caller's to delete."""
    try_ids: list[int] = []
    for part in chunks(ids):
        theirs = select(tables.tries.c.id).where(tables.tries.c.instance_id.in_(part))
        try_ids += db.scalars(theirs)
        db.execute(tables.log_chunks.delete().where(tables.log_chunks.c.try_id.in_(theirs)))
        for table in (tables.needs, tables.nodes, tables.tries, tables.runs, tables.events, tables.alerts):
            db.execute(table.delete().where(table.c.instance_id.in_(part)))
        db.execute(tables.run_inputs.delete().where(tables.run_inputs.c.instance_id.in_(part)))
        db.execute(tables.journal.delete().where(tables.journal.c.instance_id.in_(part)))
        db.execute(instances.delete().where(instances.c.id.in_(part)))
    return try_ids


def delete_leftovers(db: Connection, before: int, audit_before: int) -> None:
    audit, batches, planned, alerts = tables.audit, tables.batches, tables.planned, tables.alerts
    old_entries = select(audit.c.id).where(audit.c.at < audit_before)
    db.execute(tables.audit_targets.delete().where(tables.audit_targets.c.audit_id.in_(old_entries)))
    db.execute(tables.journal.delete().where(tables.journal.c.audit_id.in_(old_entries)))
    db.execute(audit.delete().where(audit.c.at < audit_before))
    db.execute(tables.exports.delete().where(tables.exports.c.at < audit_before))
    db.execute(tables.event_keys.delete().where(tables.event_keys.c.at < min(before, audit_before)))
    in_use = exists().where(instances.c.backfill_id == batches.c.id) | exists().where(
        instances.c.batch_id == batches.c.id
    )
    db.execute(batches.delete().where(batches.c.created_at < before, ~in_use, ~batches.c.storing))
    db.execute(tables.decisions.delete().where(tables.decisions.c.ended_at < before))
    is_settled = planned.c.status.in_([PlannedStatus.SUBMITTED, PlannedStatus.DISMISSED])
    db.execute(planned.delete().where(planned.c.at < before, is_settled))
    db.execute(alerts.delete().where(alerts.c.raised_at < before, alerts.c.instance_id.is_(None)))
    texts_in_use = select(alerts.c.text_id).where(alerts.c.text_id.is_not(None))
    unused_texts = select(tables.alert_texts.c.id).except_(texts_in_use)
    db.execute(tables.alert_texts.delete().where(tables.alert_texts.c.id.in_(unused_texts)))
    db.execute(tables.holds.delete().where(tables.holds.c.ends_at < before))
    db.execute(tables.standbys.delete().where(tables.standbys.c.heartbeat_at < before))
    db.execute(tables.workers.delete().where(tables.workers.c.heartbeat_at < before))
