"""Emitting an event, which makes one instance of each job whose trigger names it."""

from collections.abc import Mapping, Sequence
from dataclasses import field

from batchdeck.model.decisions import Reach
from batchdeck.model.errors import InvalidInput, NotFound, suggestion
from batchdeck.model.event_keys import KeyUse, check_key
from batchdeck.model.instances import Kind
from batchdeck.model.jobs import JobRecord, JobState
from batchdeck.model.people import Role
from batchdeck.model.records import record
from batchdeck.model.text import first_few
from batchdeck.model.times import local, near
from batchdeck.model.triggers import MOST_WAITING, TriggeredBy
from batchdeck.operations.request import Change, Plan, Refusal, Request, flag, with_names
from batchdeck.scheduling import guards, triggers
from batchdeck.scheduling.generation import draft, first_status
from batchdeck.scheduling.holds import holds_on
from batchdeck.scheduling.params import check_values
from batchdeck.store import event_keys, instances, jobs
from batchdeck.store.transactions import Tx

_LONGEST_QUOTE = 100


@record
class Emit(Request[JobRecord]):
    """Jobs outside the actor's projects do not hear it, and nothing that it says shows that they exist."""

    event: str
    key: str | None = None
    params: Mapping[str, str] = field(default_factory=dict)

    action = "emit"
    role = Role.EMITTER
    all_or_nothing = True

    def arguments(self) -> list[str]:
        params = tuple(f"{name}={value}" for name, value in self.params.items())
        return with_names([self.event], [*flag("--key", self.key), *flag("--param", params)])

    def would_overtake(self, tx: Tx, plan: Plan[JobRecord], reach: Reach) -> bool:
        return reach.covers_new_instances and super().would_overtake(tx, plan, reach)

    def prepare(self, tx: Tx, plan: Plan[JobRecord]) -> None:
        listeners = _listeners(tx, self.event)
        uses = self._uses_of_key(tx)
        plan.notes += [self._note_on_repeat(tx, use) for use in uses]
        # A key is used up for a whole project, so a job that is added later does not get old events.
        served_projects = {tx.job(use.job_id).project for use in uses}
        unserved = [job for job in listeners if job.project not in served_projects]
        takers = [job for job in unserved if job.takes_events]
        if not takers:
            if uses:
                return
            raise self._not_taken(tx, listeners)
        self._check_params(tx, listeners, takers)
        plan.refused += [_flood_refusal(job) for job in takers if not triggers.room_for(tx, job)]
        if plan.refused:
            return
        plan.changes += [self._change(tx, job) for job in takers]
        plan.notes += [f"{job.name} is stopped, and misses it." for job in unserved if job not in takers]
        plan.notes += [note for job in takers for note in _notes_on_subjobs(tx, job)]

    def summary(self, changes: Sequence[Change[JobRecord]]) -> str:
        event = f"{self.event}, key {self.key}" if self.key else self.event
        return f"{super().summary(changes)} (event {event})"

    def carry_out(self, tx: Tx, changes: Sequence[Change[JobRecord]]) -> None:
        cause = TriggeredBy(event=self.event)
        if self.key:
            cause["key"] = self.key
        for change in changes:
            job = change.subject
            made = triggers.fire(tx, job, cause, params=self._params_of(tx, job))
            if self.key:
                event_keys.add(tx.db, self.event, self.key, KeyUse(job.id, made.id, tx.now))
            change.id = made.id
            change.name = f"{job.name} #{made.id}"

    def _uses_of_key(self, tx: Tx) -> list[KeyUse]:
        if self.key is None:
            return []
        check_key(self.key)
        uses = event_keys.uses_of(tx.db, self.event, self.key)
        return [use for use in uses if tx.actor.sees(tx.job(use.job_id).project)]

    def _note_on_repeat(self, tx: Tx, use: KeyUse) -> str:
        earlier = f"instance {use.instance_id} of {tx.job(use.job_id).name}"
        details = near(use.at, tx.now, tx.settings.timezone)
        if instances.find(tx.db, use.instance_id) is None:
            details += "; since cleaned up"
        return f'The key "{self.key}" is a repeat: it already made {earlier} ({details}).'

    def _not_taken(self, tx: Tx, listeners: Sequence[JobRecord]) -> NotFound:
        from batchdeck.store.filters import job_conditions  # slow to import

        event = self.event[:_LONGEST_QUOTE]
        if listeners:
            names = first_few([job.name for job in listeners])
            return NotFound(f'The event "{event}" has only stopped jobs ({names}); `job start` starts one.')
        known = jobs.current_facets(tx.db, ["event"], *job_conditions((), tx.actor))
        advice = suggestion(event, [row.value for row in known])
        return NotFound(f'No deployed job takes the event "{event}"{advice}')

    def _check_params(self, tx: Tx, listeners: Sequence[JobRecord], takers: Sequence[JobRecord]) -> None:
        """Raise unless each value is declared by some job, and every job that is to run has what it needs."""
        declared = {name for job in listeners for name in tx.definition(job).params}
        for name in self.params:
            if name not in declared:
                advice = suggestion(name, declared)
                raise InvalidInput(f'No job of the event {self.event} declares a parameter "{name}"{advice}')
        for job in takers:
            zone = job.zone_at(tx.now)
            today = local(tx.now, zone).date()
            check_values(
                tx, job, tx.definition(job).params_for(tx.now, today, zone, self._params_of(tx, job))
            )

    def _params_of(self, tx: Tx, job: JobRecord) -> dict[str, str]:
        declared = tx.definition(job).params
        return {name: value for name, value in self.params.items() if name in declared}

    def _change(self, tx: Tx, job: JobRecord) -> Change[JobRecord]:
        return Change(
            subject=job,
            key=(job.id, *self._params_of(tx, job)),
            name=job.name,
            after=first_status(job),
            detail=_what_it_makes(tx, job),
            job=job,
            slot=tx.now,
        )


def _what_it_makes(tx: Tx, job: JobRecord) -> str:
    instance = draft(tx, job, triggers.slot_of_now(tx, job), Kind.TRIGGERED)
    what = "a triggered dry run" if instance.dry_run else "a triggered instance"
    delays = []
    if job.state != JobState.ACTIVE:
        delays.append(f"the job is {job.state}")
    if holds_on(tx, instance):
        delays.append("it is on hold")
    if tx.state.is_paused(instance.resource_group):
        delays.append("the engine is paused")
    if not delays:
        return what
    return f"{what}, which waits while {' and '.join(delays)}"


def _notes_on_subjobs(tx: Tx, job: JobRecord) -> list[str]:
    """Name the subjobs that a guard or a freeze will keep from running. The event is taken all the same."""
    notes = []
    for veto in guards.against_new(tx, job, triggers.slot_of_now(tx, job), Kind.TRIGGERED):
        if veto.is_subjob and tx.actor.sees(tx.job(veto.job).project):
            fate = "will be canceled" if veto.guard else "will wait"
            notes.append(f"{job.name} takes the event, but {veto.reason}. That subjob {fate}.")
    return list(dict.fromkeys(notes))


def _listeners(tx: Tx, event: str) -> list[JobRecord]:
    """Return the jobs in the actor's projects whose trigger names the event, the stopped ones too."""
    found = [tx.job(name) for name in jobs.with_facet(tx.db, "event", event)]
    return [job for job in found if tx.actor.sees(job.project)]


def _flood_refusal(job: JobRecord) -> Refusal:
    reason = f"{MOST_WAITING:,} of its instances wait already, so no job got the event; emit it again later"
    return Refusal(job.name, reason)
