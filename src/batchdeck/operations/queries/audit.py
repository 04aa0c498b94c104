"""Reading the audit."""

import re
from dataclasses import dataclass, replace
from typing import Any

from batchdeck.model.times import iso
from batchdeck.operations.context import Context
from batchdeck.operations.finding import instance_named, job_named
from batchdeck.store import audit
from batchdeck.store.audit import Entry
from batchdeck.store.transactions import Tx

_KEY_FILE = re.compile(r"--key .*?(?= --project |$)", re.DOTALL)


@dataclass(frozen=True)
class AuditRow:
    entry: Entry
    zone: str

    @property
    def action_in_words(self) -> str:
        return f"{self.entry.action} (refused)" if self.entry.refused else self.entry.action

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


def audit_rows(
    tx: Tx,
    *,
    instance_id: int | None = None,
    job_id: int | None = None,
    since: int = 0,
    most: int | None = None,
) -> list[AuditRow]:
    """Return the entries that the actor may see, newest first."""
    entries = audit.entries(tx.db, tx.actor, instance_id=instance_id, job_id=job_id, since=since, most=most)
    rows = []
    for entry in entries:
        if not tx.actor.sees_commands_of(entry.requested_by):
            entry = replace(entry, command="")
        if tx.actor.at_gate and entry.action == "user add":  # the host's paths are not their business
            entry = replace(entry, command=_KEY_FILE.sub("--key FILE", entry.command))
        rows.append(AuditRow(entry, tx.settings.timezone))
    return rows


def audit_trail(context: Context, about: str | None = None, most: int | None = None) -> list[AuditRow]:
    """Return the entries about a REF or a job, or all of them, newest first."""
    with context.reading() as tx:
        if about is None:
            return audit_rows(tx, most=most)
        if "@" in about or (about.lstrip("#").isdigit() and not tx.find_job(about)):
            return audit_rows(tx, instance_id=instance_named(tx, about).id, most=most)
        return audit_rows(tx, job_id=job_named(tx, about).id, most=most)
