"""Reading the audit."""

from dataclasses import dataclass, replace
from typing import Any

from batchdeck.model.times import iso
from batchdeck.operations.context import Context
from batchdeck.operations.finding import instance_named, job_named
from batchdeck.store import audit
from batchdeck.store.audit import Entry
from batchdeck.store.transactions import Tx


@dataclass(frozen=True)
class AuditRow:
    entry: Entry
    zone: str

    def to_json(self) -> dict[str, Any]:
        entry = self.entry
        return {
            "id": entry.id,
            "at": iso(entry.at, self.zone),
            "user": entry.requested_by,
            "action": entry.action,
            "targets": entry.summary,
            "note": entry.note,
            "command": entry.command,
            "refused": entry.refused,
        }


def audit_rows(tx: Tx, **limits: Any) -> list[AuditRow]:
    return [
        AuditRow(
            one if tx.actor.sees_commands_of(one.requested_by) else replace(one, command=""),
            tx.settings.timezone,
        )
        for one in audit.entries(tx.db, tx.actor, **limits)
    ]


def audit_trail(context: Context, about: str | None = None, most: int | None = None) -> list[AuditRow]:
    """Newest first; `about` is a REF or a job."""
    with context.reading() as tx:
        if about is None:
            return audit_rows(tx, most=most)
        if "@" in about or (about.lstrip("#").isdigit() and not tx.find_job(about)):
            return audit_rows(tx, instance_id=instance_named(tx, about).id, most=most)
        return audit_rows(tx, job_id=job_named(tx, about).id, most=most)
