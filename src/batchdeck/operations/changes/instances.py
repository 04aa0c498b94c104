"""The operations that move instances between statuses."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from batchdeck.diagnosis.wording import describe
from batchdeck.model.blockers import blockers
from batchdeck.model.definitions import Job
from batchdeck.model.errors import Forbidden
from batchdeck.model.flow import Flow
from batchdeck.model.instances import UNDER_WAY, UNSTARTED, BlockerKind, Instance, Kind, Reason, Status
from batchdeck.model.jobs import JobRecord
from batchdeck.model.nodes import NodeReason, NodeStatus
from batchdeck.model.people import Role
from batchdeck.model.policies import Overlap
from batchdeck.model.refs import slot_ref
from batchdeck.model.slots import Slot
from batchdeck.model.text import first_few
from batchdeck.operations.changes.foresight import foresee_statuses, foresee_stopping, take_slots, with_status
from batchdeck.operations.changes.holds import gets_past
from batchdeck.operations.changes.sliced import SlicedRequest
from batchdeck.operations.finding import Targets, future_slot_named
from batchdeck.operations.narrowing import by_status, note_left_out
from batchdeck.operations.request import Change, Plan, Subject, flag, instance_change, subjects
from batchdeck.scheduling import guards, runs
from batchdeck.scheduling.facts import StoredFacts
from batchdeck.scheduling.generation import draft, make_scheduled
from batchdeck.scheduling.giving_up import past_catchup
from batchdeck.scheduling.supposing import Supposition
from batchdeck.scheduling.transitions import move
from batchdeck.store import instances, stranded
from batchdeck.store.transactions import Tx

_INSTEAD = {
    Status.WAITING: "see `why`, or use release, freeze or stop",
    Status.RUNNING: "wait for it, or use pause or stop",
    Status.PAUSED: "use resume or stop",
    Status.ABNORMAL: "use retry, continue, succeed or stop",
    Status.FROZEN: "use unfreeze",
    Status.FAILED: "use rerun or succeed",
    Status.CANCELED: "use rerun or succeed",
}


def wrong_status(instance: Instance, action: str, accepted: Sequence[Status | str]) -> str:
    """Say that the action is not for this status, and what to use instead."""
    *others, last = map(str, accepted)
    wanted = f"{', '.join(others)} or {last}" if others else last
    instead = _INSTEAD.get(instance.status, "use rerun to run it again")
    return f"it is {instance.status}, and {action} is for one that is {wanted}; {instead}"


@dataclass(frozen=True)
class InstanceRequest(SlicedRequest[Subject]):
    """A request that looks at each of its targets in turn, and either refuses it or proposes a change."""

    targets: Targets

    accepts: ClassVar[tuple[Status, ...]]
    reaches_future: ClassVar[bool] = False  # whether a filter selects instances that are not due yet
    outlasts_status: ClassVar[bool] = False  # whether its change stays the same if the instance moves on

    def arguments(self) -> list[str]:
        return self.targets.arguments()

    def objection(self, instance: Instance, definition: Job) -> str | None:
        """Say why the request does not apply, if so. It asks no database, so a screen may call it."""
        if instance.status not in self.accepts:
            return wrong_status(instance, self.action, self.accepts)
        if instance.run.ending == Status.CANCELED:
            return "it is already stopping"
        if instance.run.ending:
            return "it is already forced to succeed"
        return None

    def prepare(self, tx: Tx, plan: Plan[Subject]) -> None:
        left_out = []
        for instance in self.targets.resolve(tx, plan, future=self.reaches_future):
            reason = self.objection(instance, tx.definition(instance))
            if not reason:
                self.propose(tx, plan, instance)
            elif self.is_beside_the_point(instance) and self.targets.is_workflow:
                left_out.append(instance)
            else:
                plan.refuse(tx, instance, reason)
        note_left_out(tx, plan, left_out, by_status)

    def still_fits(self, tx: Tx, subject: Subject, planned_status: Status) -> bool:
        instance = self.instance_of(subject)
        if self.objection(instance, tx.definition(instance)):
            return False
        return instance.status == planned_status or self.outlasts_status

    def is_beside_the_point(self, instance: Instance) -> bool:
        """Say whether a request for its whole workflow passes it over, where another would refuse it."""
        return instance.finished or instance.status not in self.accepts

    @abstractmethod
    def propose(self, tx: Tx, plan: Plan[Subject], instance: Instance) -> None:
        """Add the change for an instance that has met no objection, or refuse it after all."""


def _foresee_as_planned(tx: Tx, plan: Plan[Instance]) -> None:
    """Add the effects of the statuses that the plan's changes lead to."""
    foresee_statuses(tx, plan, [(change.subject, Status(str(change.after))) for change in plan.changes])


def _foresee_running_again(tx: Tx, plan: Plan[Instance]) -> None:
    """Add the first overlap that a job's policy would have prevented, and all other effects."""
    for instance in subjects(plan.changes):
        under_way = instances.under_way(tx.db, instance.job_id)
        running = [other for other in under_way if other.status == Status.RUNNING]
        if running and tx.definition(instance).overlap != Overlap.ALLOW:
            plan.effect(tx, "runs beside", running)
            break
    _foresee_as_planned(tx, plan)


@dataclass(frozen=True)
class Stop(InstanceRequest[Instance]):
    action = "stop"
    role = Role.DEVELOPER
    risky = True
    accepts = (Status.WAITING, *UNDER_WAY)
    outlasts_status = True

    def objection(self, instance: Instance, definition: Job) -> str | None:
        if instance.run.ending == Status.FORCED_SUCCESS:
            return None
        return super().objection(instance, definition)

    def propose(self, tx: Tx, plan: Plan[Instance], instance: Instance) -> None:
        lack = tx.actor.lacks(Role.OPERATOR)
        if lack and not tx.actor.started_test(instance):
            raise Forbidden(f"stop is refused for anything but your own tests: {lack}.")
        running = []
        if instance.status in UNDER_WAY:
            running = runs.flow_of(tx, instance).named(NodeStatus.RUNNING)
        detail = f"ends {first_few(running)}" if running else ""
        left_behind = stranded.of_instance(tx.db, instance.id) if running else []
        if left_behind:
            detail += f", once {left_behind[0].stranded_on} hears of it; if that host is down, use abandon"
        # It stays the same change if the instance starts meanwhile.
        plan.change(tx, instance, Status.CANCELED, detail, key=(instance.id, instance.run.number))

    def foresee(self, tx: Tx, plan: Plan[Instance]) -> None:
        foresee_stopping(tx, plan, subjects(plan.changes))

    def carry_out(self, tx: Tx, changes: Sequence[Change[Instance]]) -> None:
        runs.stop(tx, subjects(changes))


@dataclass(frozen=True)
class Retry(InstanceRequest[Instance]):
    resume: bool = False
    force: bool = False

    action = "retry"
    accepts = (Status.ABNORMAL,)

    def arguments(self) -> list[str]:
        return super().arguments() + flag("--resume", self.resume) + flag("--force", self.force)

    def propose(self, tx: Tx, plan: Plan[Instance], instance: Instance) -> None:
        flow = runs.flow_of(tx, instance)
        holds = guards.against_retry(tx, instance, [flow.states[name] for name in flow.suspended])
        if not gets_past(tx, plan, instance, holds, force=self.force):
            return
        tries = sum(flow.states[name].tries for name in flow.suspended)
        detail = f"runs {first_few(flow.suspended)} again"
        status = runs.foreseen_status(tx, instance, self._retry_suspended)
        plan.change(tx, instance, status, detail, key=(instance.id, instance.run.number, tries))

    def _retry_suspended(self, flow: Flow) -> None:
        for name in flow.suspended:
            flow.retry(name, resume=self.resume)

    def foresee(self, tx: Tx, plan: Plan[Instance]) -> None:
        _foresee_running_again(tx, plan)

    def carry_out(self, tx: Tx, changes: Sequence[Change[Instance]]) -> None:
        if self.force:
            instances.update(tx.db, subjects(changes), forced=True)
        for instance in subjects(changes):
            self._retry_suspended(runs.flow_of(tx, instance))
            runs.advance(tx, instance)


@dataclass(frozen=True)
class GoingOn(InstanceRequest[Instance]):
    """A request that lets a halted run start more nodes, which a freeze of its job forbids."""

    force: bool = False

    def arguments(self) -> list[str]:
        return super().arguments() + flag("--force", self.force)

    def passes_freeze(self, tx: Tx, plan: Plan[Instance], instance: Instance) -> bool:
        return gets_past(tx, plan, instance, guards.against_going_on(tx, instance), force=self.force)


@dataclass(frozen=True)
class Continue(GoingOn):
    action = "continue"
    accepts = (Status.ABNORMAL,)

    def propose(self, tx: Tx, plan: Plan[Instance], instance: Instance) -> None:
        if not self.passes_freeze(tx, plan, instance):
            return
        suspended = runs.flow_of(tx, instance).suspended
        detail = f"goes on past {first_few(suspended)}; it will end failure_ignored"
        status = runs.foreseen_status(tx, instance, self._ignore_failures)
        plan.change(tx, instance, status, detail, key=(instance.id, instance.run.number, detail))

    @staticmethod
    def _ignore_failures(flow: Flow) -> None:
        for name in flow.suspended:
            flow.put(name, NodeStatus.FAILED, ignored=True)

    def foresee(self, tx: Tx, plan: Plan[Instance]) -> None:
        _foresee_running_again(tx, plan)

    def carry_out(self, tx: Tx, changes: Sequence[Change[Instance]]) -> None:
        for instance in subjects(changes):
            self._ignore_failures(runs.flow_of(tx, instance))
            runs.advance(tx, instance)


@dataclass(frozen=True)
class Succeed(InstanceRequest[Instance]):
    force: bool = False

    action = "succeed"
    risky = True
    accepts = (Status.ABNORMAL, Status.FAILED, Status.CANCELED)

    def arguments(self) -> list[str]:
        return super().arguments() + flag("--force", self.force)

    def objection(self, instance: Instance, definition: Job) -> str | None:
        if instance.status not in UNSTARTED:
            return super().objection(instance, definition)
        if self.force:
            return None
        return f"it is {instance.status} and has not run; --force succeeds it anyway"

    def is_beside_the_point(self, instance: Instance) -> bool:
        return instance.successful

    def propose(self, tx: Tx, plan: Plan[Instance], instance: Instance) -> None:
        busy = instance.status == Status.ABNORMAL and runs.flow_of(tx, instance).is_running
        plan.change(tx, instance, Status.FORCED_SUCCESS, "once its running nodes end" if busy else "")

    def foresee(self, tx: Tx, plan: Plan[Instance]) -> None:
        succeeded = take_slots(tx, plan, subjects(plan.changes), Status.FORCED_SUCCESS)
        plan.add_effects(tx, Supposition(changed=succeeded))

    def carry_out(self, tx: Tx, changes: Sequence[Change[Instance]]) -> None:
        idle = [instance for instance in subjects(changes) if instance.status != Status.ABNORMAL]
        abnormal = [instance for instance in subjects(changes) if instance.status == Status.ABNORMAL]
        move(tx, idle, Status.FORCED_SUCCESS, stand=True, stale=False)
        for instance in abnormal:
            instances.update(tx.db, [instance], ending=Status.FORCED_SUCCESS)
            runs.flow_of(tx, instance).close(NodeStatus.SKIPPED, NodeReason.OPERATOR)
            runs.advance(tx, instance)


@dataclass(frozen=True)
class Pause(InstanceRequest[Instance]):
    action = "pause"
    accepts = (Status.RUNNING,)

    def propose(self, tx: Tx, plan: Plan[Instance], instance: Instance) -> None:
        status = runs.foreseen_status(tx, with_status(instance, Status.PAUSED))
        plan.change(tx, instance, status, "running nodes finish; no new one starts")

    def foresee(self, tx: Tx, plan: Plan[Instance]) -> None:
        _foresee_as_planned(tx, plan)

    def carry_out(self, tx: Tx, changes: Sequence[Change[Instance]]) -> None:
        runs.pause_or_resume(tx, subjects(changes), Status.PAUSED)


@dataclass(frozen=True)
class Resume(GoingOn):
    action = "resume"
    accepts = (Status.PAUSED,)

    def propose(self, tx: Tx, plan: Plan[Instance], instance: Instance) -> None:
        if self.passes_freeze(tx, plan, instance):
            plan.change(tx, instance, runs.foreseen_status(tx, with_status(instance, Status.RUNNING)))

    def foresee(self, tx: Tx, plan: Plan[Instance]) -> None:
        _foresee_running_again(tx, plan)

    def carry_out(self, tx: Tx, changes: Sequence[Change[Instance]]) -> None:
        runs.pause_or_resume(tx, subjects(changes), Status.RUNNING)


@dataclass(frozen=True)
class FutureSlot:
    """A slot whose instance has not been made yet."""

    job: JobRecord
    slot: Slot


@dataclass(frozen=True)
class Freeze(InstanceRequest[Instance | FutureSlot]):
    action = "freeze"
    accepts = (Status.WAITING,)
    reaches_future = True
    needs_engine = False

    def prepare(self, tx: Tx, plan: Plan[Instance | FutureSlot]) -> None:
        super().prepare(tx, plan)
        # A REF that names no instance may still name a slot.
        not_found = [refusal for refusal in plan.refused if refusal.unknown]
        for refusal in not_found:
            if found := future_slot_named(tx, refusal.name):
                job, slot = found
                plan.refused.remove(refusal)
                plan.changes.append(
                    Change(
                        subject=FutureSlot(job, slot),
                        key=(job.id, slot.at),
                        name=slot_ref(job, slot.at),
                        after=Status.FROZEN,
                        job=job,
                        slot=slot.at,
                    )
                )

    def propose(self, tx: Tx, plan: Plan[Instance | FutureSlot], instance: Instance) -> None:
        plan.changes.append(instance_change(tx, instance, Status.FROZEN, subject=instance))

    def foresee(self, tx: Tx, plan: Plan[Instance | FutureSlot]) -> None:
        frozen = []
        for subject in subjects(plan.changes):
            if isinstance(subject, Instance):
                frozen.append(with_status(subject, Status.FROZEN))
            else:
                frozen.append(
                    draft(tx, subject.job, subject.slot, Kind.SCHEDULED, status=Status.FROZEN, standing=True)
                )
        plan.add_effects(tx, Supposition(changed=frozen))

    def carry_out(self, tx: Tx, changes: Sequence[Change[Instance | FutureSlot]]) -> None:
        chosen = []
        for change in changes:
            if isinstance(change.subject, Instance):
                chosen.append(change.subject)
                continue
            for made in make_scheduled(tx, change.subject.job, [change.subject.slot]):
                change.id = made.id
                chosen.append(made)
        move(tx, [instance for instance in chosen if instance.status == Status.WAITING], Status.FROZEN)


@dataclass(frozen=True)
class Unfreeze(InstanceRequest[Instance]):
    run: bool = False
    force: bool = False

    action = "unfreeze"
    accepts = (Status.FROZEN,)
    reaches_future = True

    def arguments(self) -> list[str]:
        return super().arguments() + flag("--run", self.run) + flag("--force", self.force)

    def propose(self, tx: Tx, plan: Plan[Instance], instance: Instance) -> None:
        found = list(blockers(StoredFacts(tx, instance)))
        # Any other blocker may clear at any moment, so it is no guard against a surprise.
        is_held = any(blocker.kind in (BlockerKind.TIME, BlockerKind.UPSTREAM) for blocker in found)
        may_start_now = not is_held and not instance.dry_run
        if may_start_now and not self.run:
            detail = "it is due, and nothing starts by surprise; --run lets it start"
            plan.change(tx, instance, Status.FAILED, detail)
            return
        if not gets_past(tx, plan, instance, guards.against_thaw(tx, instance), force=self.force):
            return
        if not may_start_now:
            plan.change(tx, instance, Status.WAITING)
        elif found:
            plan.change(tx, instance, Status.WAITING, f"it is due; {describe(tx, instance, found[0])}")
        else:
            plan.change(tx, instance, Status.WAITING, "it is due, and starts")

    def foresee(self, tx: Tx, plan: Plan[Instance]) -> None:
        moves = [(self._thawed(change.subject), Status(str(change.after))) for change in plan.changes]
        foresee_statuses(tx, plan, moves)

    def _thawed(self, instance: Instance) -> Instance:
        run = replace(instance.run, forced=instance.run.forced or self.force)
        return replace(past_catchup(instance), run=run)

    def carry_out(self, tx: Tx, changes: Sequence[Change[Instance]]) -> None:
        failed = [change.subject for change in changes if change.after == Status.FAILED]
        move(tx, failed, Status.FAILED, reason=Reason.UNFROZEN)
        thawed = [change.subject for change in changes if change.after == Status.WAITING]
        move(tx, thawed, Status.WAITING)
        if self.force:
            instances.update(tx.db, thawed, forced=True)
        instances.update(tx.db, [instance for instance in thawed if instance.is_due(tx.now)], seen_due=True)
