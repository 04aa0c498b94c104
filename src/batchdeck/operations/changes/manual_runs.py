"""Running a job on request: a manual instance now, or a test of one business date."""

from collections.abc import Mapping, Sequence
from dataclasses import field
from datetime import date

from batchdeck.diagnosis.names import names_of
from batchdeck.diagnosis.sources import notes_on_triggers
from batchdeck.model.decisions import Reach
from batchdeck.model.filters import quoted
from batchdeck.model.guards import notes_on_force, refusal_for
from batchdeck.model.instances import Kind, Run, Status
from batchdeck.model.jobs import JobRecord
from batchdeck.model.params import check_declared
from batchdeck.model.people import Role
from batchdeck.model.records import record
from batchdeck.model.slots import Slot
from batchdeck.model.times import ONE_DAY, at_wall_clock, local, parse_date, parse_time_of_day, stamp
from batchdeck.operations.changes.owed_teardowns import notes_on_owed_teardowns
from batchdeck.operations.changes.undeployed import notes_on_undeployed_edits
from batchdeck.operations.finding import filter_branches, job_named
from batchdeck.operations.request import Change, Plan, Refusal, Request, flag
from batchdeck.scheduling import guards
from batchdeck.scheduling.dry_subjobs import will_call_a_dry_job
from batchdeck.scheduling.generation import DraftDetails, draft, make
from batchdeck.scheduling.inputs import upstream_without_outputs
from batchdeck.scheduling.params import check_values
from batchdeck.scheduling.supposing import Supposition
from batchdeck.store import listing
from batchdeck.store.transactions import Tx


@record
class RunJob(Request[Slot]):
    job: str
    params: Mapping[str, str] = field(default_factory=dict)
    biz: str | None = None
    force: bool = field(default=False, kw_only=True)

    action = "run"

    def arguments(self) -> list[str]:
        params = tuple(f"{name}={value}" for name, value in self.params.items())
        return [self.job, *flag("--biz", self.biz), *flag("--param", params), *flag("--force", self.force)]

    def required_role(self) -> Role:
        return Role.OPERATOR if self.force else self.role

    def would_overtake(self, tx: Tx, plan: Plan[Slot], reach: Reach) -> bool:
        return reach.covers_new_instances and super().would_overtake(tx, plan, reach)

    def prepare(self, tx: Tx, plan: Plan[Slot]) -> None:
        job = job_named(tx, self.job)
        definition = tx.definition(job)
        check_declared(job.name, definition.params, self.params)
        slot = self.slot(tx, job)
        check_values(tx, job, definition.params_for(slot.at, slot.day, job.zone_at(slot.at), self.params))
        when = stamp(slot.at, job.zone_at(slot.at))
        vetoes = guards.against_new(tx, job, slot, self.kind)
        if vetoes and not self.force:
            plan.refused.append(Refusal(job.name, refusal_for(vetoes)))
            return
        plan.notes += notes_on_force(vetoes)
        detail = f"a {self.kind} instance for {when}, business date {slot.biz_date}"
        if slot.off_day:
            detail += "; a dry run, as that is an off day"
        elif definition.dry_run:
            detail += "; a dry run, as its job says so"
        elif will_call_a_dry_job(tx, definition.graph.subjob_nodes):
            detail += "; a subjob of it is a dry run"
        change = Change(
            subject=slot,
            key=(job.id, slot.day),
            name=job.name,
            after=Status.WAITING,
            detail=detail,
            job=job,
            slot=slot.at,
        )
        plan.changes.append(change)

    def foresee(self, tx: Tx, plan: Plan[Slot]) -> None:
        plan.notes += notes_on_undeployed_edits(tx, tx.job(self.job))
        failed = filter_branches(
            tx, f"job:{quoted(self.job)} status:failed kind:scheduled,backfill is:problem"
        )
        found = [instance for _, instance in listing.page(tx.db, failed, 20)]
        if found:
            plan.notes.append(
                f"This does not repair {names_of(tx, found)}, which failed; only `rerun` does that."
            )
        self.note_surroundings(tx, plan)

    def note_surroundings(self, tx: Tx, plan: Plan[Slot]) -> None:
        if not plan.changes:
            return
        instance = draft(tx, tx.job(self.job), plan.changes[0].subject, self.kind)
        for name in upstream_without_outputs(tx, instance):
            plan.notes.append(f"{name} has not succeeded for that date, so its OUT_ values are not set.")
        plan.notes += notes_on_owed_teardowns(tx, [instance])
        plan.notes += notes_on_triggers(tx, Supposition(changed=[instance], going_ahead=[instance]))

    def carry_out(self, tx: Tx, changes: Sequence[Change[Slot]]) -> None:
        [change] = changes
        details = self.details(tx)
        details["requested_by"] = tx.actor.name
        is_manual = self.kind == Kind.MANUAL
        details["run"] = Run(overrides=dict(self.params) or None, ignore_time=is_manual, forced=self.force)
        instance = draft(tx, tx.job(self.job), change.subject, self.kind, **details)
        [made] = make(tx, [(change.subject, instance)])
        change.id = made.id
        change.name = f"{self.job} #{made.id}"

    @property
    def kind(self) -> Kind:
        return Kind.MANUAL

    def details(self, tx: Tx) -> DraftDetails:
        return {}

    def slot(self, tx: Tx, job: JobRecord) -> Slot:
        if self.biz is None:
            return Slot(tx.now, local(tx.now, job.zone_at(tx.now)).date(), 0, off_day=False)
        return self.first_slot(tx, job)._replace(off_day=False)

    def first_slot(self, tx: Tx, job: JobRecord) -> Slot:
        """Return the first slot of the day after the business date, or its midnight if it has none."""
        day: date = parse_date(self.biz or "", local(tx.now, job.zone).date()) + ONE_DAY
        if slots := job.timetable.on(day):
            return slots[0]
        return Slot(at_wall_clock(day, 0, job.zone), day, 0, off_day=False)


@record
class RunTest(RunJob):
    at: str | None = None
    name: str | None = None

    action = "test"
    role = Role.DEVELOPER

    def arguments(self) -> list[str]:
        return super().arguments() + flag("--at", self.at) + flag("--name", self.name)

    def foresee(self, tx: Tx, plan: Plan[Slot]) -> None:
        plan.notes += notes_on_undeployed_edits(tx, tx.job(self.job))
        plan.notes.append("A test runs the real job. It ignores upstream, and answers for no slot.")
        self.note_surroundings(tx, plan)

    @property
    def kind(self) -> Kind:
        return Kind.TEST

    def details(self, tx: Tx) -> DraftDetails:
        return {"name": self.name or None, "private_to": tx.actor.name}

    def slot(self, tx: Tx, job: JobRecord) -> Slot:
        first = self.first_slot(tx, job)
        if not self.at:
            return first
        minutes = parse_time_of_day(self.at)
        return first._replace(at=at_wall_clock(first.day, minutes, job.zone_on(first.day)), wall=minutes)
