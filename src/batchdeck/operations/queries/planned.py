"""Looking at planned backfills."""

from collections.abc import Sequence
from typing import Any

from batchdeck.diagnosis.memos import Memo, memo_json, memo_on_planned
from batchdeck.model.backfills import ONCE, Planned, PlannedStatus, dates_in_words
from batchdeck.model.errors import NotFound, suggestion
from batchdeck.model.filters import WORD, Term, Vocabulary, matches, parse_filter
from batchdeck.model.jobs import JobRecord
from batchdeck.model.records import record
from batchdeck.model.times import iso
from batchdeck.operations.context import Context
from batchdeck.operations.finding import visible_planned
from batchdeck.store import backfills
from batchdeck.store.transactions import Tx

PLANNED_FILTER: Vocabulary = {
    **dict.fromkeys(("id", "name", "job", "task", "project", "by", "time"), ()),
    "is": ("mine",),
    "cycle": (ONCE, "day", "week", "month"),
    "status": tuple(PlannedStatus),
}


@record
class PlannedRow:
    firing: Planned
    job: JobRecord
    backfill: str | None  # the one that it made
    memo: Memo | None

    def to_json(self) -> dict[str, Any]:
        firing = self.firing
        return {
            "id": firing.id,
            "name": firing.name,
            "status": firing.status,
            "job": self.job.name,
            "biz_dates": dates_in_words(firing.spec),
            "cycle": firing.cycle,
            "at": iso(firing.at, self.job.zone),
            "by": firing.requested_by,
            "project": self.job.project,
            "task": firing.task,
            "backfill": self.backfill,
            "error": firing.error,
            "memo": memo_json(self.memo, self.job.zone),
        }


def planned_ids(context: Context, names: Sequence[str]) -> tuple[int, ...]:
    """Return the ids for what was typed. Each word is an id, or a name, which means the newest."""
    with context.reading() as tx:
        known = {firing.name: firing.id for firing in reversed(visible_planned(tx))}
    for name in names:
        if not name.isdecimal() and name not in known:
            raise NotFound(f'There is no planned backfill named "{name}"{suggestion(name, known)}')
    return tuple(int(name) if name.isdecimal() else known[name] for name in names)


def list_planned(context: Context, text: str = "") -> list[PlannedRow]:
    """Return the planned backfills that match a filter."""
    terms = parse_filter(text, PLANNED_FILTER)
    with context.reading() as tx:
        names = {batch.id: batch.name for batch in backfills.all_backfills(tx.db)}
        rows = [
            PlannedRow(
                firing, tx.job(firing.job_id), names.get(firing.backfill_id or 0), memo_on_planned(tx, firing)
            )
            for firing in visible_planned(tx)
        ]
        return [row for row in rows if _matches(tx, row, terms)]


def _matches(tx: Tx, row: PlannedRow, terms: Sequence[Term]) -> bool:
    """Say whether the row passes the filter. A bare word matches part of the name, or the whole id."""
    firing = row.firing
    words = firing.name
    if any(term.key == WORD and str(firing.id) in term.values for term in terms):
        words += f" {firing.id}"
    marks = ["mine"] if firing.requested_by == tx.actor.name else []
    fields = row.to_json() | {WORD: words, "time": firing.at, "is": marks}
    return matches(terms, fields, row.job.zone, tx.now)
