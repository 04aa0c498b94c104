"""Starting, pausing, freezing and stopping jobs."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import ClassVar

from batchdeck.model.decisions import Reach, Work
from batchdeck.model.graphs import reachable
from batchdeck.model.instances import Instance, Reason, Status
from batchdeck.model.jobs import JobRecord, JobState
from batchdeck.model.policies import Catchup
from batchdeck.model.records import record
from batchdeck.model.text import count, elsewhere, first_few, non_empty
from batchdeck.model.times import near
from batchdeck.operations.changes.catch_up import blocked_among
from batchdeck.operations.changes.forced_plans import notes_on_forced_plans
from batchdeck.operations.changes.foresight import foresee_letting_go
from batchdeck.operations.finding import JobTargets
from batchdeck.operations.request import Change, Plan, Refusal, Request, flag, subjects
from batchdeck.scheduling import job_slices
from batchdeck.scheduling.backfills import dependants_by_job
from batchdeck.scheduling.families import waiting_reruns_below
from batchdeck.scheduling.giving_up import given_up, past_catchup
from batchdeck.scheduling.jobs import (
    catch_up,
    change_state,
    next_slot,
    split_overdue,
    state_reached,
    supposing_state,
    thawing_with_job,
    ungenerated_overdue,
    unstarted_events,
    unstarted_first_runs,
)
from batchdeck.scheduling.supposing import SupposedTx, Supposition
from batchdeck.store import instances, job_lines
from batchdeck.store.transactions import Tx

_WAY_OUT = {
    JobState.ACTIVE: "it is already scheduling",
    JobState.PAUSED: "use job resume",
    JobState.FROZEN: "use job unfreeze",
    JobState.STOPPED: "use job start",
}


def _waiting(tx: Tx, job: JobRecord) -> list[Instance]:
    return [instance for instance in unstarted_first_runs(tx, job) if instance.status == Status.WAITING]


def _waiting_events(tx: Tx, job: JobRecord) -> list[Instance]:
    return [instance for instance in unstarted_events(tx, job) if instance.status == Status.WAITING]


def _with_events(tx: Tx, job: JobRecord, of_slots: str, of_events: str, events: int) -> str:
    """Join what a request does to a job's slots and to its events, as far as the job has either."""
    definition = tx.definition(job)
    if not definition.trigger and not events:
        return of_slots
    if not definition.schedule:
        return of_events
    return f"{of_slots}; {of_events}"


def _names_in_reach(tx: Tx, jobs: Sequence[JobRecord]) -> list[str]:
    return [job.name for job in jobs if tx.actor.sees(job.project)]


def _count_of_hidden(tx: Tx, jobs: Sequence[JobRecord]) -> list[str]:
    """Return the words that stand for the jobs in other projects, as the last item of a list of names."""
    hidden = len(jobs) - len(_names_in_reach(tx, jobs))
    return non_empty(elsewhere(hidden, "job"))


@record
class JobRequest(Request[JobRecord]):
    targets: JobTargets

    accepts: ClassVar[tuple[JobState, ...]]
    becomes: ClassVar[JobState]
    is_divisible = True

    def arguments(self) -> list[str]:
        return self.targets.arguments()

    def objection(self, job: JobRecord) -> str | None:
        """Say why the request does not apply, if so. It asks no database, so a screen may call it."""
        if job.removed:
            return "it is stopped because its file is gone; bring the file back and deploy"
        if job.state == self.becomes:
            return f"it is already {job.state}"
        if job.state not in self.accepts:
            return f"it is {job.state}; {_WAY_OUT[job.state]}"
        return None

    def chosen(self, tx: Tx, plan: Plan[JobRecord]) -> list[JobRecord]:
        return self.targets.resolve(tx, plan)

    def prepare(self, tx: Tx, plan: Plan[JobRecord]) -> None:
        for job in self.chosen(tx, plan):
            if reason := self.objection(job):
                plan.refused.append(Refusal(job.name, reason, job.id))
            else:
                plan.changes.append(
                    Change(
                        subject=job,
                        key=(job.id, job.state),
                        name=job.name,
                        before=job.state,
                        after=state_reached(job, self.becomes),
                        detail=self.detail(tx, job),
                        id=job.id,
                        job=job,
                    )
                )

    def detail(self, tx: Tx, job: JobRecord) -> str:
        return ""

    def carry_out(self, tx: Tx, changes: Sequence[Change[JobRecord]]) -> None:
        tx.catalog_changed()
        for change in changes:
            job = tx.job(change.subject.id)
            change_state(tx, job, state_reached(job, self.becomes))

    def size(self, tx: Tx, changes: Sequence[Change[JobRecord]]) -> int:
        return job_slices.size_of(tx, subjects(changes))

    def divide(self, tx: Tx, changes: Sequence[Change[JobRecord]], size: int) -> Work:
        return job_slices.work_of(tx, subjects(changes), self.becomes, None, size)

    def would_overtake(self, tx: Tx, plan: Plan[JobRecord], reach: Reach) -> bool:
        named = [*(change.id for change in plan.changes), *(refusal.id for refusal in plan.refused)]
        return not reach.job_ids.isdisjoint(named)

    def foresee(self, tx: Tx, plan: Plan[JobRecord]) -> None:
        supposition = Supposition.of_all([self.suppose(tx, job) for job in subjects(plan.changes)])
        foresee_letting_go(tx, plan, supposition)

    def suppose(self, tx: Tx, job: JobRecord) -> Supposition:
        return supposing_state(tx, job, state_reached(job, self.becomes))


@record
class StartJobs(JobRequest):
    with_upstream: bool = False

    action = "job start"
    accepts = (JobState.STOPPED,)
    becomes = JobState.ACTIVE

    def arguments(self) -> list[str]:
        return super().arguments() + flag("--with-upstream", self.with_upstream)

    def chosen(self, tx: Tx, plan: Plan[JobRecord]) -> list[JobRecord]:
        named = super().chosen(tx, plan)
        stopped = self.stopped_upstream(tx, named)
        self._note_left_stopped(tx, plan, stopped)
        in_reach = [job for job in stopped if tx.actor.sees(job.project)]
        if self.with_upstream and in_reach:
            return in_reach + [job for job in named if job.state == JobState.STOPPED]
        return named

    @staticmethod
    def stopped_upstream(tx: Tx, named: Sequence[JobRecord]) -> list[JobRecord]:
        def upstream_of(name: str) -> list[str]:
            return [dependency.job for dependency in tx.definition(tx.job(name)).depends_on]

        names = [job.name for job in named]
        upstream = [tx.job(name) for name in sorted(reachable(names, upstream_of) - set(names))]
        return [job for job in upstream if job.state == JobState.STOPPED]

    def _note_left_stopped(self, tx: Tx, plan: Plan[JobRecord], stopped: Sequence[JobRecord]) -> None:
        left = _count_of_hidden(tx, stopped)
        advice = ""
        if not self.with_upstream:
            left = _names_in_reach(tx, stopped) + left
            advice = " Add --with-upstream to start it too."
        if left:
            plan.notes.append(
                f"Instances will be canceled while their upstream is stopped: {first_few(left)}.{advice}"
            )

    def detail(self, tx: Tx, job: JobRecord) -> str:
        slot = next_slot(tx, replace(job, state=JobState.ACTIVE))
        detail = "it has no coming slot"
        if slot:
            detail = f"next slot {near(slot, tx.now, job.zone)}"
        detail = _with_events(tx, job, detail, "its trigger fires from now on", 0)
        if job.is_frozen:
            detail += "; this lifts its freeze"
        return detail


@record
class PauseJobs(JobRequest):
    action = "job pause"
    accepts = (JobState.ACTIVE,)
    becomes = JobState.PAUSED
    needs_engine = False

    def detail(self, tx: Tx, job: JobRecord) -> str:
        waiting = len(_waiting(tx, job)) + job_lines.count_waiting_events(tx.db, job.id)
        return f"holds {count(waiting, 'waiting instance')} and each new one, but no rerun or run by hand"


@record
class ResumeJobs(JobRequest):
    catchup: Catchup | None = None  # default: the job's own

    action = "job resume"
    accepts = (JobState.PAUSED,)
    becomes = JobState.ACTIVE

    def arguments(self) -> list[str]:
        return super().arguments() + flag("--catchup", self.catchup)

    def _split(self, tx: Tx, job: JobRecord) -> tuple[list[Instance], list[Instance]]:
        return split_overdue(tx, job, [*_waiting(tx, job), *ungenerated_overdue(tx, job)], self.catchup)

    def suppose(self, tx: Tx, job: JobRecord) -> Supposition:
        of_slots = self._suppose_slots(tx, job)
        return replace(of_slots, going_ahead=[*of_slots.going_ahead, *_waiting_events(tx, job)])

    def _suppose_slots(self, tx: Tx, job: JobRecord) -> Supposition:
        _, missed = self._split(tx, job)
        waiting = [*_waiting(tx, job), *ungenerated_overdue(tx, job)]
        resumed = super().suppose(tx, job)
        canceled = [replace(instance, status=Status.CANCELED, reason=Reason.MISSED) for instance in missed]
        due = [past_catchup(instance) for instance in waiting if instance.is_due(tx.now)]
        return replace(resumed, going_ahead=due).with_canceled(canceled)

    def prepare(self, tx: Tx, plan: Plan[JobRecord]) -> None:
        """Judge the jobs together, as what one of them misses may block another's slots."""
        super().prepare(tx, plan)
        splits = [self._split(tx, job) for job in subjects(plan.changes)]
        supposition = Supposition.of_all([self._suppose_slots(tx, job) for job in subjects(plan.changes)])
        supposed = SupposedTx(tx, supposition)
        canceled = given_up(supposed, supposition.going_ahead)
        all_missed = [instance for _, missed in splits for instance in missed]
        blocked = blocked_among(supposed, supposition.going_ahead, [*all_missed, *canceled])
        fates = {(instance.job_id, instance.slot): "blocked" for instance in blocked}
        for instance in canceled:
            is_skipped = instance.reason == Reason.SKIPPED
            fates[instance.job_id, instance.slot] = "skipped" if is_skipped else "canceled"
        for change, (kept, missed) in zip(plan.changes, splits, strict=True):
            numbers = Counter(fates.get((instance.job_id, instance.slot)) for instance in kept)
            parts = [f"{numbers[None]:,} will run", f"{len(missed):,} will be missed"]
            for fate in ("skipped", "canceled", "blocked"):
                if numbers[fate]:
                    parts.append(f"{numbers[fate]:,} {fate}")
            of_slots = f"{len(kept) + len(missed):,} overdue: {', '.join(parts)}"
            events = job_lines.count_waiting_events(tx.db, change.subject.id)
            change.detail = _with_events(tx, change.subject, of_slots, f"{events:,} triggered go on", events)

    def carry_out(self, tx: Tx, changes: Sequence[Change[JobRecord]]) -> None:
        super().carry_out(tx, changes)
        for change in changes:
            job = tx.job(change.subject.id)  # in its new state
            catch_up(tx, job, _waiting(tx, job), self.catchup)

    def divide(self, tx: Tx, changes: Sequence[Change[JobRecord]], size: int) -> Work:
        return job_slices.work_of(tx, subjects(changes), self.becomes, self.catchup, size)


@record
class StopJobs(JobRequest):
    action = "job stop"
    risky = True
    accepts = (JobState.ACTIVE, JobState.PAUSED, JobState.FROZEN)
    becomes = JobState.STOPPED
    needs_engine = False

    def detail(self, tx: Tx, job: JobRecord) -> str:
        unstarted = [*_waiting(tx, job), *ungenerated_overdue(tx, job)]
        due = sum(instance.slot <= tx.now and instance.status == Status.WAITING for instance in unstarted)
        future = [instance for instance in unstarted_first_runs(tx, job) if instance.slot > tx.now]
        frozen = sum(instance.status == Status.FROZEN for instance in future)
        freezes = ""
        if frozen:
            freezes = f" ({frozen:,} frozen, which a later start does not freeze again)"
        of_slots = f"cancels {due:,} due, drops {len(future):,} future{freezes}"
        events = job_lines.count_waiting_events(tx.db, job.id)
        of_events = f"cancels {events:,} triggered, and takes no more events"
        return f"{_with_events(tx, job, of_slots, of_events, events)}; running ones finish"

    def foresee(self, tx: Tx, plan: Plan[JobRecord]) -> None:
        stopping = {job.name for job in subjects(plan.changes)}
        dependants = dependants_by_job(tx)
        downstream = {dependant for name in stopping for dependant in dependants.get(name, ())}
        others = [tx.job(name) for name in sorted(downstream - stopping)]
        live = [job for job in others if job.state != JobState.STOPPED]
        if live:
            names = _names_in_reach(tx, live) + _count_of_hidden(tx, live)
            plan.notes.append(
                f"Instances of {first_few(names, 8)} will be canceled (upstream_stopped) as they fall due."
            )
        super().foresee(tx, plan)


@record
class FreezeJobs(JobRequest):
    action = "job freeze"
    accepts = (JobState.ACTIVE, JobState.PAUSED)
    becomes = JobState.FROZEN
    needs_engine = False

    def detail(self, tx: Tx, job: JobRecord) -> str:
        unstarted = instances.not_started(tx.db, job.id)
        waiting = sum(instance.status == Status.WAITING for instance in unstarted)
        detail = f"freezes {count(waiting, 'waiting instance')} and each new one"
        below = sum(not child.run.forced for child in waiting_reruns_below(tx, job))
        if below:
            detail += f"; keeps {count(below, 'rerun')} of its subjobs from starting"
        return detail

    def foresee(self, tx: Tx, plan: Plan[JobRecord]) -> None:
        super().foresee(tx, plan)
        plan.notes += notes_on_forced_plans(tx, plan.changes)


@record
class UnfreezeJobs(JobRequest):
    action = "job unfreeze"
    accepts = (JobState.FROZEN,)
    becomes = JobState.ACTIVE

    def detail(self, tx: Tx, job: JobRecord) -> str:
        unstarted = [*instances.not_started(tx.db, job.id), *ungenerated_overdue(tx, job)]
        frozen = [instance for instance in unstarted if instance.status == Status.FROZEN]
        thawing = thawing_with_job(tx, frozen)
        singly = sum(instance.is_frozen_singly for instance in frozen)
        due = len(frozen) - len(thawing) - singly
        events = sum(instance.is_first_triggered_run for instance in thawing)
        stays_paused = state_reached(job, self.becomes) == JobState.PAUSED
        of_slots = f"thaws {len(thawing) - events:,} not yet due"
        of_events = f"{events:,} triggered {'wait' if stays_paused else 'go on'}"
        detail = _with_events(tx, job, of_slots, of_events, events)
        if due:
            detail += f"; {due:,} due stay frozen"
        if singly:
            detail += f"; {singly:,} frozen singly stay frozen"
        if stays_paused:
            detail += "; its earlier pause lasts until job resume"
        return detail
