"""Planned backfills: single future firings."""

from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

from batchdeck.model.backfills import GONE_WRONG, ONCE, BackfillSpec, Planned, PlannedStatus, dates_in_words
from batchdeck.model.errors import BatchdeckError, InvalidInput
from batchdeck.model.guards import notes_on_force
from batchdeck.model.periods import pinned_for
from batchdeck.model.records import record
from batchdeck.model.text import first_few
from batchdeck.model.times import earliest, local, parse_point, stamp
from batchdeck.operations.changes.backfills import StartBackfill, memos_on_freezes, within_reach
from batchdeck.operations.changes.foresight import notes_on_limits
from batchdeck.operations.changes.gaps import notes_on_upstream
from batchdeck.operations.finding import visible_planned
from batchdeck.operations.request import Change, Plan, Refusal, Request, flag, subjects
from batchdeck.scheduling import guards
from batchdeck.scheduling.backfills import has_passed_slots, jobs_of, outline
from batchdeck.scheduling.planned import outline_of_firing, refusal_in_part, with_dates
from batchdeck.store import backfills
from batchdeck.store.transactions import Tx


def pinned(tx: Tx, spec: BackfillSpec) -> BackfillSpec:
    """Check the spec and pin its dates, so that "yesterday" does not drift between now and the firing."""
    spec = within_reach(tx, spec)
    job = jobs_of(tx, spec)[0]
    if (spec.period is None) == (spec.last is None):
        raise InvalidInput("Give the dates as --biz, --slots or --last N.")
    if spec.period is None:
        return spec
    return replace(spec, period=pinned_for(job, spec.period, tx.now))


def notes_on_vetoes(tx: Tx, spec: BackfillSpec) -> list[str]:
    """Say which guards and freezes a backfill that fires later would meet as things stand."""
    vetoes = [veto for job in jobs_of(tx, spec) for veto in guards.against_any_slot(tx, job)]
    if spec.force or not vetoes:
        return notes_on_force(vetoes)
    names = list(dict.fromkeys(veto.name for veto in vetoes))
    return [f"When it fires, slots may be refused by {first_few(names, 8)}; --force overrides that."]


@record
class PlanBackfill(Request[Planned]):
    spec: BackfillSpec
    at: str

    action = "backfill start"

    def arguments(self) -> list[str]:
        return [*StartBackfill(self.spec).arguments(), "--at", self.at]

    def prepare(self, tx: Tx, plan: Plan[Planned]) -> None:
        spec = pinned(tx, self.spec)
        job = tx.job(spec.job)
        at = earliest(parse_point(self.at, job.zone, tx.now), job.zone)
        name = spec.name or f"{job.name}-{local(at, job.zone):%Y%m%d}"
        firing = Planned(
            id=0,
            name=name,
            job_id=job.id,
            spec=with_dates(spec, at, job.zone),
            cycle=ONCE,
            at=at,
            status=PlannedStatus.PENDING,
            requested_by=tx.actor.name,
        )
        detail = (
            f"business dates {dates_in_words(firing.spec)}, submitted at {stamp(at, job.zone)} {job.zone}"
        )
        plan.changes.append(
            Change(subject=firing, key=name, name=name, after=firing.status, detail=detail, job=job)
        )
        plan.notes += notes_on_vetoes(tx, spec)
        if at < tx.now:
            plan.notes.append("That time has passed, so it is submitted at once.")

    def foresee(self, tx: Tx, plan: Plan[Planned]) -> None:
        [firing] = subjects(plan.changes)
        spec = firing.spec
        plan.notes += notes_on_limits(tx, jobs_of(tx, spec), spec.parallel)
        if has_passed_slots(tx, spec):
            plan.notes += notes_on_upstream(tx, outline(tx, spec).members)

    def carry_out(self, tx: Tx, changes: Sequence[Change[Planned]]) -> None:
        [change] = changes
        change.id = backfills.add_planned(tx.db, change.subject)


def _beyond_reach(tx: Tx, spec: BackfillSpec) -> str | None:
    if not tx.actor.projects:
        return None
    try:
        covered = jobs_of(tx, spec)
    except InvalidInput:
        return "it no longer fits its jobs, so it needs someone who sees every project"
    if not all(tx.actor.sees(job.project) for job in covered):
        return "it also covers jobs in other projects"
    return None


@record
class PlannedRequest(Request[Planned]):
    ids: tuple[int, ...]

    accepts: ClassVar[tuple[PlannedStatus, ...]]
    becomes: ClassVar[PlannedStatus]

    def arguments(self) -> list[str]:
        return list(map(str, self.ids))

    def objection(self, firing: Planned) -> str | None:
        """Say why the request does not apply, if so. It asks no database, so a screen may call it."""
        if firing.status not in self.accepts:
            return f"it is {firing.status}, not {' or '.join(map(str, self.accepts))}"
        return None

    def prepare(self, tx: Tx, plan: Plan[Planned]) -> None:
        known = {firing.id: firing for firing in visible_planned(tx)}
        for planned_id in dict.fromkeys(self.ids):
            firing = known.get(planned_id)
            if firing is None:
                message = f"There is no planned backfill {planned_id}."
                plan.refused.append(Refusal(str(planned_id), message, planned_id, unknown=True))
            elif reason := self.objection(firing) or _beyond_reach(tx, firing.spec):
                plan.refused.append(Refusal(firing.name, reason, planned_id))
            else:
                self.propose(tx, plan, firing)

    def propose(self, tx: Tx, plan: Plan[Planned], firing: Planned) -> None:
        plan.changes.append(self._change(tx, firing))

    def _change(self, tx: Tx, firing: Planned) -> Change[Planned]:
        fires_at_once = self.becomes == PlannedStatus.PENDING and firing.at <= tx.now
        return Change(
            subject=firing,
            key=(firing.id, firing.status),
            name=firing.name,
            before=firing.status,
            after=self.becomes,
            detail="submitted at once" if fires_at_once else "",
            id=firing.id,
            job=tx.job(firing.job_id),
        )

    def carry_out(self, tx: Tx, changes: Sequence[Change[Planned]]) -> None:
        for change in changes:
            backfills.update_planned(tx.db, change.subject.id, status=self.becomes)


@record
class PausePlanned(PlannedRequest):
    action = "backfill planned pause"
    accepts = (PlannedStatus.PENDING,)
    becomes = PlannedStatus.PAUSED
    needs_engine = False


@record
class ResumePlanned(PlannedRequest):
    action = "backfill planned resume"
    accepts = (PlannedStatus.PAUSED,)
    becomes = PlannedStatus.PENDING


@record
class RerunPlanned(PlannedRequest):
    force: bool = False

    action = "backfill planned rerun"
    accepts = (PlannedStatus.FAILED,)
    becomes = PlannedStatus.PENDING

    def arguments(self) -> list[str]:
        return super().arguments() + flag("--force", self.force)

    def propose(self, tx: Tx, plan: Plan[Planned], firing: Planned) -> None:
        if self.force:
            firing = replace(firing, spec=replace(firing.spec, force=True))
        try:
            found = outline_of_firing(tx, firing)
        except BatchdeckError as error:
            plan.refused.append(Refusal(firing.name, f"it would fail again. {error}".rstrip("."), firing.id))
            return
        change = self._change(tx, firing)
        for member in found.members:
            change.memos.update(memos_on_freezes(tx, member))
        plan.changes.append(change)
        plan.notes += notes_on_force(veto for member in found.members for veto in member.vetoes)
        if found.guarded:
            plan.notes.append(f"{firing.name} will lack {refusal_in_part(found)}; --force overrides that.")

    def carry_out(self, tx: Tx, changes: Sequence[Change[Planned]]) -> None:
        for firing in subjects(changes):
            backfills.set_planned_spec(tx.db, firing.id, firing.spec)
            backfills.update_planned(tx.db, firing.id, status=self.becomes, error=None)


@record
class DismissPlanned(PlannedRequest):
    action = "backfill planned dismiss"
    accepts = GONE_WRONG
    becomes = PlannedStatus.DISMISSED
    needs_engine = False


def commands_to_settle(firing: Planned) -> list[str]:
    """Return the ways to deal with one that has gone wrong. A partial one would repeat what it did run."""
    requests: list[PlannedRequest] = [DismissPlanned((firing.id,))]
    if firing.status == PlannedStatus.FAILED:
        requests.insert(0, RerunPlanned((firing.id,), force=firing.was_wholly_refused))
    return [request.command() for request in requests]
