"""Planned backfills: single future firings."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import ClassVar

from batchdeck.model.backfills import ONCE, BackfillSpec, Planned, PlannedStatus, dates_in_words
from batchdeck.model.errors import InvalidInput
from batchdeck.model.times import earliest, local, parse_point, stamp
from batchdeck.operations.changes.backfills import StartBackfill, within_reach
from batchdeck.operations.finding import visible_planned
from batchdeck.operations.request import Change, Plan, Refusal, Request
from batchdeck.scheduling.backfills import jobs_of
from batchdeck.scheduling.planned import with_dates
from batchdeck.store import backfills
from batchdeck.store.transactions import Tx


def pinned(tx: Tx, spec: BackfillSpec) -> BackfillSpec:
    """With its dates pinned, so that "yesterday" does not drift between now and the firing."""
    spec = within_reach(tx, spec)
    zone = jobs_of(tx, spec)[0].zone
    if (spec.period is None) == (spec.last is None):
        raise InvalidInput("Give the dates as --biz, --slots or --last N.")
    return replace(spec, period=spec.period.pinned(zone, tx.now)) if spec.period else spec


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
