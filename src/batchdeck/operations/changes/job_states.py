"""Starting, pausing, freezing and stopping jobs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from batchdeck.diagnosis.causes import held_back_by
from batchdeck.model.graphs import reachable
from batchdeck.model.instances import Instance, Reason, Status
from batchdeck.model.jobs import JobRecord, JobState
from batchdeck.model.policies import Catchup
from batchdeck.model.text import count, elsewhere, first_few, non_empty
from batchdeck.model.times import near
from batchdeck.operations.finding import JobTargets
from batchdeck.operations.request import Change, Plan, Refusal, Request, flag
from batchdeck.scheduling.backfills import dependants_by_job
from batchdeck.scheduling.deciding import is_missed
from batchdeck.scheduling.jobs import change_state, next_slot, ungenerated_overdue, unstarted_first_runs
from batchdeck.scheduling.transitions import move
from batchdeck.store import instances
from batchdeck.store.transactions import Tx

_WAY_OUT = {
    JobState.ACTIVE: "it is already scheduling",
    JobState.PAUSED: "use job resume",
    JobState.FROZEN: "use job unfreeze",
    JobState.STOPPED: "use job start",
}


def _waiting(tx: Tx, job: JobRecord) -> list[Instance]:
    return [one for one in unstarted_first_runs(tx, job) if one.status == Status.WAITING]


@dataclass(frozen=True)
class JobRequest(Request):
    targets: JobTargets

    accepts: ClassVar[tuple[JobState, ...]]
    becomes: ClassVar[JobState]

    def arguments(self) -> list[str]:
        return self.targets.arguments()

    def objection(self, job: JobRecord) -> str | None:
        """Asks no database, so a screen may call it."""
        if job.removed:
            return "it is stopped because its file is gone; bring the file back and deploy"
        if job.state == self.becomes:
            return f"it is already {job.state}"
        return None if job.state in self.accepts else f"it is {job.state}; {_WAY_OUT[job.state]}"

    def chosen(self, tx: Tx, plan: Plan) -> list[JobRecord]:
        return self.targets.resolve(tx, plan)

    def prepare(self, tx: Tx, plan: Plan) -> None:
        for job in self.chosen(tx, plan):
            if reason := self.objection(job):
                plan.refused.append(Refusal(job.name, reason, job.id))
            else:
                key = (job.id, job.state)
                plan.changes.append(
                    Change(key, job.name, job.state, self.becomes.value, self.detail(tx, job), job.id, job)
                )

    def detail(self, tx: Tx, job: JobRecord) -> str:
        return ""

    def carry_out(self, tx: Tx, changes: Sequence[Change]) -> None:
        tx.catalog_changed()
        for change in changes:
            change_state(tx, tx.job(change.name), self.becomes)

    def foresee_blocking(self, tx: Tx, plan: Plan, status: Status) -> None:
        own = [
            replace(one, status=status)
            for change in plan.changes
            for one in _waiting(tx, tx.job(change.name))
        ]
        plan.effect(tx, "blocks", held_back_by(tx, own))


@dataclass(frozen=True)
class StartJobs(JobRequest):
    with_upstream: bool = False

    action = "job start"
    accepts = (JobState.STOPPED,)
    becomes = JobState.ACTIVE

    def arguments(self) -> list[str]:
        return super().arguments() + flag("--with-upstream", self.with_upstream)

    def chosen(self, tx: Tx, plan: Plan) -> list[JobRecord]:
        named = super().chosen(tx, plan)
        names = [job.name for job in named]
        above = reachable(names, lambda name: [one.job for one in tx.definition(tx.job(name)).depends_on])
        stopped = [job for job in map(tx.job, sorted(above - {*names})) if job.state == JobState.STOPPED]
        in_reach = [job for job in stopped if tx.actor.sees(job.project)]
        left = [job.name for job in in_reach if not self.with_upstream]
        left += non_empty(elsewhere(len(stopped) - len(in_reach), "job"))
        if left:
            plan.notes.append(
                f"Instances will be canceled while their upstream is stopped: {first_few(left)}."
                + (" Add --with-upstream to start it too." if not self.with_upstream else "")
            )
        if self.with_upstream and in_reach:
            return in_reach + [job for job in named if job.state == JobState.STOPPED]
        return named

    def detail(self, tx: Tx, job: JobRecord) -> str:
        slot = next_slot(tx, replace(job, state=JobState.ACTIVE))
        return f"next slot {near(slot, tx.now, job.zone)}" if slot else "it has no coming slot"


@dataclass(frozen=True)
class PauseJobs(JobRequest):
    action = "job pause"
    accepts = (JobState.ACTIVE,)
    becomes = JobState.PAUSED
    needs_engine = False

    def detail(self, tx: Tx, job: JobRecord) -> str:
        return f"holds {count(len(_waiting(tx, job)), 'waiting instance')} and each new one"

    def foresee(self, tx: Tx, plan: Plan) -> None:
        self.foresee_blocking(tx, plan, Status.WAITING)


@dataclass(frozen=True)
class ResumeJobs(JobRequest):
    catchup: Catchup | None = None  # default: the job's own

    action = "job resume"
    accepts = (JobState.PAUSED,)
    becomes = JobState.ACTIVE

    def arguments(self) -> list[str]:
        return super().arguments() + flag("--catchup", self.catchup)

    def _split(
        self, tx: Tx, job: JobRecord, overdue: list[Instance]
    ) -> tuple[list[Instance], list[Instance]]:
        """Those that run, and those that are missed."""
        schedule = tx.definition(job).schedule
        running, missed = [], []
        for one in overdue:
            if schedule and is_missed(job, schedule, one, self.catchup or schedule.catchup, tx.now):
                missed.append(one)
            else:
                running.append(one)
        return running, missed

    @staticmethod
    def _overdue(tx: Tx, job: JobRecord) -> list[Instance]:
        return [
            one
            for one in _waiting(tx, job)
            if one.slot <= tx.now and not one.watch.seen_due and not one.dry_run
        ]

    def detail(self, tx: Tx, job: JobRecord) -> str:
        running, missed = self._split(tx, job, self._overdue(tx, job) + ungenerated_overdue(tx, job))
        return (
            f"{len(running) + len(missed):,} overdue: {len(running):,} will run, "
            f"{len(missed):,} will be missed"
        )

    def carry_out(self, tx: Tx, changes: Sequence[Change]) -> None:
        super().carry_out(tx, changes)
        for job in (tx.job(change.name) for change in changes):
            running, missed = self._split(tx, job, self._overdue(tx, job))
            instances.update(tx.db, running, seen_due=True)
            move(tx, missed, Status.CANCELED, reason=Reason.MISSED)


@dataclass(frozen=True)
class StopJobs(JobRequest):
    action = "job stop"
    risky = True
    accepts = (JobState.ACTIVE, JobState.PAUSED, JobState.FROZEN)
    becomes = JobState.STOPPED
    needs_engine = False

    def detail(self, tx: Tx, job: JobRecord) -> str:
        due = sum(one.slot <= tx.now for one in _waiting(tx, job)) + len(ungenerated_overdue(tx, job))
        future = [one for one in unstarted_first_runs(tx, job) if one.slot > tx.now]
        frozen = sum(one.status == Status.FROZEN for one in future)
        freezes = f" ({frozen:,} frozen, which a later start does not freeze again)" if frozen else ""
        return f"cancels {due:,} due, drops {len(future):,} future{freezes}; running ones finish"

    def foresee(self, tx: Tx, plan: Plan) -> None:
        stopping, dependants = {change.name for change in plan.changes}, dependants_by_job(tx)
        below = [
            tx.job(name) for name in sorted({n for s in stopping for n in dependants.get(s, ())} - stopping)
        ]
        live = [job for job in below if job.state != JobState.STOPPED]
        names = [job.name for job in live if tx.actor.sees(job.project)]
        names += non_empty(elsewhere(len(live) - len(names), "job"))
        if names:
            plan.notes.append(
                f"Instances of {first_few(names, 8)} will be canceled (upstream_stopped) as they fall due."
            )
        self.foresee_blocking(tx, plan, Status.WAITING)


@dataclass(frozen=True)
class FreezeJobs(JobRequest):
    action = "job freeze"
    accepts = (JobState.ACTIVE, JobState.PAUSED)
    becomes = JobState.FROZEN
    needs_engine = False

    def detail(self, tx: Tx, job: JobRecord) -> str:
        return f"freezes {count(len(_waiting(tx, job)), 'waiting instance')} and each new one"

    def foresee(self, tx: Tx, plan: Plan) -> None:
        self.foresee_blocking(tx, plan, Status.FROZEN)


@dataclass(frozen=True)
class UnfreezeJobs(JobRequest):
    action = "job unfreeze"
    accepts = (JobState.FROZEN,)
    becomes = JobState.ACTIVE

    def detail(self, tx: Tx, job: JobRecord) -> str:
        frozen = [one for one in unstarted_first_runs(tx, job) if one.status == Status.FROZEN]
        due = sum(one.slot <= tx.now for one in frozen)
        return f"thaws {len(frozen) - due:,} not yet due" + (f"; {due:,} due stay frozen" if due else "")
