"""Planned backfills: single future firings."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, ClassVar

from batchdeck.model.backfills import BackfillSpec, Planned, PlannedStatus
from batchdeck.model.errors import InvalidInput, NotFound, suggestion
from batchdeck.model.filters import WORD, Vocabulary, matches, parse_filter
from batchdeck.model.jobs import JobRecord
from batchdeck.model.times import earliest, iso, local, parse_point, stamp
from batchdeck.operations.changes.backfills import StartBackfill, within_reach
from batchdeck.operations.context import Context
from batchdeck.operations.request import Change, Plan, Refusal, Request
from batchdeck.scheduling.backfills import jobs_of
from batchdeck.scheduling.planned import with_dates
from batchdeck.store import backfills
from batchdeck.store.transactions import Tx

ONCE = "once"
PLANNED_FILTER: Vocabulary = {
    **dict.fromkeys(("id", "name", "job", "task", "project", "by", "time"), ()),
    "is": ("mine",),
    "cycle": (ONCE, "day", "week", "month"),
    "status": tuple(PlannedStatus),
}


def pinned(tx: Tx, spec: BackfillSpec) -> BackfillSpec:
    """With its dates pinned, so that "yesterday" does not drift between now and the firing."""
    spec = within_reach(tx, spec)
    zone = jobs_of(tx, spec)[0].zone
    if (spec.period is None) == (spec.last is None):
        raise InvalidInput("Give the dates as --biz, --slots or --last N.")
    return replace(spec, period=spec.period.pinned(zone, tx.now)) if spec.period else spec


def dates_in_words(spec: BackfillSpec) -> str:
    return spec.period.words()[1] if spec.period else f"last {spec.last}"


@dataclass(frozen=True)
class PlanBackfill(Request):
    spec: BackfillSpec
    at: str

    action = "backfill start"

    def arguments(self) -> list[str]:
        return [*StartBackfill(self.spec).arguments(), "--at", self.at]

    def prepare(self, tx: Tx, plan: Plan) -> None:
        spec, job = pinned(tx, self.spec), tx.job(self.spec.job)
        at = earliest(parse_point(self.at, job.zone, tx.now), job.zone)
        name = spec.name or f"{job.name}-{local(at, job.zone):%Y%m%d}"
        firing = Planned(
            0, name, job.id, with_dates(spec, at, job.zone), ONCE, at, PlannedStatus.PENDING, tx.actor.name
        )
        detail = (
            f"business dates {dates_in_words(firing.spec)}, submitted at {stamp(at, job.zone)} {job.zone}"
        )
        plan.changes.append(Change(name, name, None, firing.status, detail, job=job, subject=firing))
        if at < tx.now:
            plan.notes.append("That time has passed, so it is submitted at once.")

    def carry_out(self, tx: Tx, changes: Sequence[Change]) -> None:
        changes[0].id = backfills.add_planned(tx.db, changes[0].subject)


@dataclass(frozen=True)
class PlannedRow:
    firing: Planned
    job: JobRecord
    backfill: str | None  # the one that it made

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
        }


def visible_planned(tx: Tx) -> list[Planned]:
    return [one for one in backfills.all_planned(tx.db) if tx.actor.sees(tx.job(one.job_id).project)]


def planned_ids(context: Context, names: Sequence[str]) -> tuple[int, ...]:
    """Each is an id, or the name of the newest that has it."""
    with context.reading() as tx:
        known = {firing.name: firing.id for firing in reversed(visible_planned(tx))}
    for name in names:
        if not name.isdecimal() and name not in known:
            raise NotFound(f'There is no planned backfill named "{name}"{suggestion(name, known)}')
    return tuple(int(name) if name.isdecimal() else known[name] for name in names)


def list_planned(context: Context, text: str = "") -> list[PlannedRow]:
    """A bare word matches part of the name, or the id."""
    terms = parse_filter(text, PLANNED_FILTER)
    with context.reading() as tx:
        names = {batch.id: batch.name for batch in backfills.all_backfills(tx.db)}
        rows = []
        for firing in visible_planned(tx):
            row = PlannedRow(firing, tx.job(firing.job_id), names.get(firing.backfill_id or 0))
            is_named = any(term.key == WORD and str(firing.id) in term.values for term in terms)
            word = f"{firing.name} {firing.id}" if is_named else firing.name
            fields = row.to_json() | {
                WORD: word,
                "time": firing.at,
                "is": (["mine"] if firing.requested_by == tx.actor.name else []),
            }
            if matches(terms, fields, row.job.zone, tx.now):
                rows.append(row)
        return rows


def _beyond_reach(tx: Tx, spec: BackfillSpec) -> str | None:
    with suppress(InvalidInput):  # its submission will say what is wrong with it
        if tx.actor.projects and not all(tx.actor.sees(job.project) for job in jobs_of(tx, spec)):
            return "it also covers jobs in other projects"
    return None


@dataclass(frozen=True)
class PlannedRequest(Request):
    ids: tuple[int, ...]

    accepts: ClassVar[PlannedStatus]
    becomes: ClassVar[PlannedStatus]

    def arguments(self) -> list[str]:
        return list(map(str, self.ids))

    def objection(self, firing: Planned) -> str | None:
        """Asks no database, so a screen may call it."""
        return None if firing.status == self.accepts else f"it is {firing.status}, not {self.accepts}"

    def prepare(self, tx: Tx, plan: Plan) -> None:
        known = {firing.id: firing for firing in visible_planned(tx)}
        for key in dict.fromkeys(self.ids):
            if (firing := known.get(key)) is None:
                plan.refused.append(
                    Refusal(str(key), f"There is no planned backfill {key}.", key, unknown=True)
                )
            elif reason := self.objection(firing) or _beyond_reach(tx, firing.spec):
                plan.refused.append(Refusal(firing.name, reason, key))
            else:
                at_once = (
                    "submitted at once"
                    if self.becomes == PlannedStatus.PENDING and firing.at <= tx.now
                    else ""
                )
                job = tx.job(firing.job_id)
                plan.changes.append(
                    Change(
                        (key, firing.status),
                        firing.name,
                        firing.status,
                        self.becomes.value,
                        at_once,
                        key,
                        job,
                    )
                )

    def carry_out(self, tx: Tx, changes: Sequence[Change]) -> None:
        for change in changes:
            backfills.update_planned(tx.db, change.id or 0, status=self.becomes, error=None)


@dataclass(frozen=True)
class PausePlanned(PlannedRequest):
    action = "backfill planned pause"
    accepts, becomes = PlannedStatus.PENDING, PlannedStatus.PAUSED
    needs_engine = False


@dataclass(frozen=True)
class ResumePlanned(PlannedRequest):
    action = "backfill planned resume"
    accepts, becomes = PlannedStatus.PAUSED, PlannedStatus.PENDING


@dataclass(frozen=True)
class RerunPlanned(PlannedRequest):
    action = "backfill planned rerun"
    accepts, becomes = PlannedStatus.FAILED, PlannedStatus.PENDING
