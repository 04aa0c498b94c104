"""Looking at backfills and their progress."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from typing import Any

from batchdeck.model.backfills import Batch, PlannedStatus
from batchdeck.model.instances import SUCCESSFUL, Status
from batchdeck.model.jobs import JobRecord
from batchdeck.model.records import record
from batchdeck.model.times import iso
from batchdeck.model.words import by_word
from batchdeck.operations.context import Context
from batchdeck.operations.finding import backfill_named, visible_backfills, visible_planned
from batchdeck.operations.queries.lacking import command_for_lacking
from batchdeck.store import backfills, decisions, listing
from batchdeck.store.transactions import Tx


@record
class BackfillRow:
    batch: Batch
    job: JobRecord
    grid: dict[tuple[date, str], Counter[Status]]  # by business date and job, the statuses of its instances
    stopped: int = 0  # how many of the canceled ones a stop has canceled
    stored_percent: int = 100
    refusal: str | None = None  # of some of its slots, when it fired as a planned backfill

    @property
    def name(self) -> str:
        return self.batch.name or ""

    @property
    def counts(self) -> Counter[Status]:
        total: Counter[Status] = Counter()
        for cell in self.grid.values():
            total.update(cell)
        return total

    @property
    def done(self) -> int:
        counts = self.counts
        return sum(counts[status] for status in SUCCESSFUL)

    @property
    def dates(self) -> list[date]:
        return sorted({day for day, _ in self.grid})

    @property
    def status(self) -> str:
        counts = self.counts
        if self.batch.storing:
            return "storing"
        if self.done == counts.total():
            return "partial" if self.refusal else "success"
        if counts[Status.RUNNING]:
            return "running"
        if self.batch.stopped:
            return "stopped"
        if counts[Status.FAILED] or counts[Status.ABNORMAL] or counts[Status.CANCELED] > self.stopped:
            return "failed"
        if self.stopped:
            return "stopped"
        return "running" if self.done else "waiting"

    def to_json(self, *, whole: bool = False) -> dict[str, Any]:
        batch, dates = self.batch, self.dates
        summary = {
            "id": batch.id,
            "name": self.name,
            "status": self.status,
            "job": self.job.name,
            "biz_from": dates[0].isoformat() if dates else None,
            "biz_to": dates[-1].isoformat() if dates else None,
            "done": self.done,
            "total": self.counts.total(),
            "stored_percent": self.stored_percent,
            "refusal": self.refusal,
            "counts": dict(self.counts),
            "by": batch.requested_by,
            "created_at": iso(batch.created_at, self.job.zone),
        }
        if not whole:
            return summary
        cells = [
            {"biz_date": str(day), "job": job, "counts": by_word(counts)}
            for (day, job), counts in sorted(self.grid.items())
        ]
        return summary | {"command": batch.command, "progress": cells}


def _refusals(tx: Tx) -> dict[int, str | None]:
    """Return what was refused of the backfills that had been planned, by their ids."""
    found = visible_planned(tx, [PlannedStatus.PARTIAL, PlannedStatus.DISMISSED])
    return {firing.backfill_id: firing.error for firing in found if firing.backfill_id}


def _row(tx: Tx, batch: Batch, refusals: Mapping[int, str | None]) -> BackfillRow:
    grid: dict[tuple[date, str], Counter[Status]] = {}
    jobs_with_canceled = set()
    for tally in listing.of_backfill(tx.db, batch.id):
        job = tx.job(tally.job_id)
        if tx.actor.sees(job.project):
            biz_date = date.fromordinal(tally.day - 1)
            cell = grid.setdefault((biz_date, job.name), Counter())
            cell[tally.status] += tally.number
            if tally.status == Status.CANCELED:
                jobs_with_canceled.add(job.id)
    stopped = 0
    if jobs_with_canceled and not batch.stopped:
        stopped = backfills.count_stopped(tx.db, batch.id, jobs_with_canceled)
    if not tx.actor.sees_commands_of(batch.requested_by):
        batch = replace(batch, command="")
    job = tx.job(batch.job_id or 0)
    return BackfillRow(batch, job, grid, stopped, _stored_percent(tx, batch), refusals.get(batch.id))


def _stored_percent(tx: Tx, batch: Batch) -> int:
    if batch.storing and (decision := decisions.find_open(tx.db)):
        return decision.percent
    return 100


def list_backfills(context: Context, most: int | None = 200) -> list[BackfillRow]:
    """Return the backfills that the actor may see, newest first."""
    with context.reading() as tx:
        refusals = _refusals(tx)
        return [_row(tx, batch, refusals) for batch in visible_backfills(tx)[:most]]


def show_backfill(context: Context, name: str) -> BackfillRow:
    with context.reading() as tx:
        return _row(tx, backfill_named(tx, name), _refusals(tx))


def remedy_for(context: Context, row: BackfillRow) -> str | None:
    """Return the command that runs just what a partial backfill still lacks, if there is one."""
    with context.reading() as tx:
        if not row.refusal or not tx.actor.sees_commands_of(row.batch.requested_by):
            return None
        firings = visible_planned(tx, [PlannedStatus.PARTIAL, PlannedStatus.DISMISSED])
        firing = next((firing for firing in firings if firing.backfill_id == row.batch.id), None)
        return command_for_lacking(tx, row.batch, firing.spec) if firing else None
