"""Reading the audit."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from batchdeck.model.filters import quoted
from batchdeck.model.instances import FINISHED, UNDER_WAY, Status
from batchdeck.model.records import record
from batchdeck.model.times import iso
from batchdeck.operations.context import Context
from batchdeck.operations.finding import instance_named, job_named
from batchdeck.store import audit
from batchdeck.store.audit import Entry
from batchdeck.store.transactions import Tx

_KEY_FILE = re.compile(r"--key .*?(?= --project |$)", re.DOTALL)


@record
class AuditRow:
    entry: Entry
    zone: str
    progress: Counter[Status] | None = None  # of a rerun that has not ended
    is_partly_undone: bool = False

    @property
    def filter(self) -> str:
        return f"audit:{self.entry.id}"

    @property
    def unfinished_filter(self) -> str:
        """Return the filter for what a stop would reach."""
        return f"{self.filter} status:{','.join(map(str, (Status.WAITING, *UNDER_WAY)))}"

    @property
    def progress_in_words(self) -> str:
        if not self.progress:
            return ""
        canceled = self.progress[Status.CANCELED]
        done = sum(self.progress[status] for status in FINISHED) - canceled
        words = f"{done:,}/{self.progress.total():,}"
        if canceled:
            words += f", {canceled:,} canceled"
        return words

    @property
    def action_in_words(self) -> str:
        entry = self.entry
        if entry.refused:
            return f"{entry.action} (refused)"
        words = entry.action
        if entry.undoes:
            words += f" of #{entry.undoes}"
        if self.progress:
            words += f" {self.progress_in_words}"
        if self.is_partly_undone:
            words += " (partly undone)"
        elif entry.undone:
            words += " (undone)"
        return words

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
            "undoes": entry.undoes,
            "undone": entry.undone,
            "partly_undone": self.is_partly_undone,
            "progress": dict(self.progress) if self.progress else None,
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
    return rows_of_entries(tx, entries)


def rows_of_entries(tx: Tx, entries: Sequence[Entry]) -> list[AuditRow]:
    progress = {}
    if any(entry.action == "rerun" for entry in entries):
        progress = audit.progress_of_reruns(tx.db)
    partly_undone = audit.partly_undone(tx.db, [entry.id for entry in entries if entry.undone])
    rows = []
    for entry in entries:
        if not tx.actor.sees_commands_of(entry.requested_by):
            entry = replace(entry, command="")
        if tx.actor.at_gate and entry.action == "user add":  # the host's paths are not their business
            entry = replace(entry, command=_KEY_FILE.sub("--key FILE", entry.command))
        rows.append(AuditRow(entry, tx.settings.timezone, progress.get(entry.id), entry.id in partly_undone))
    return rows


def filter_for_targets(context: Context, row: AuditRow) -> str:
    """Return the filter for the instances that an entry changed or, if it is about jobs, for theirs."""
    with context.reading() as tx:
        jobs = [tx.job(job_id) for job_id in audit.job_ids_of(tx.db, row.entry.id)]
        names = sorted(quoted(job.name) for job in jobs if tx.actor.sees(job.project))
    if names:
        return f"job:{','.join(names)}"
    return row.filter


def audit_trail(context: Context, about: str | None = None, most: int | None = None) -> list[AuditRow]:
    """Return the entries about a REF or a job, or all of them, newest first."""
    with context.reading() as tx:
        if about is None:
            return audit_rows(tx, most=most)
        if "@" in about or (about.lstrip("#").isdigit() and not tx.find_job(about)):
            return audit_rows(tx, instance_id=instance_named(tx, about).id, most=most)
        return audit_rows(tx, job_id=job_named(tx, about).id, most=most)
