"""The operations that move instances between statuses."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

from batchdeck.diagnosis.causes import held_back_by, released_by
from batchdeck.model.definitions import Job
from batchdeck.model.errors import Forbidden
from batchdeck.model.instances import UNDER_WAY, Instance, Reason, Status
from batchdeck.model.nodes import NodeReason, NodeStatus
from batchdeck.model.people import Role
from batchdeck.model.policies import Overlap
from batchdeck.model.refs import slot_ref
from batchdeck.model.text import first_few
from batchdeck.operations.finding import Targets, future_slot_named
from batchdeck.operations.request import Change, Plan, Request, flag
from batchdeck.scheduling import runs
from batchdeck.scheduling.facts import StoredFacts
from batchdeck.scheduling.generation import make_scheduled
from batchdeck.scheduling.transitions import move
from batchdeck.store import instances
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
    *others, last = map(str, accepted)
    wanted = f"{', '.join(others)} or {last}" if others else last
    instead = _INSTEAD.get(instance.status, "use rerun to run it again")
    return f"it is {instance.status}, and {action} is for one that is {wanted}; {instead}"


@dataclass(frozen=True)
class InstanceRequest(Request):
    targets: Targets

    accepts: ClassVar[tuple[Status, ...]]
    reaches_future: ClassVar[bool] = False  # whether a filter selects instances that are not due yet

    def arguments(self) -> list[str]:
        return self.targets.arguments()

    def objection(self, instance: Instance, definition: Job) -> str | None:
        """Why it does not apply, from the row alone. It asks no database, so a screen may call it."""
        if instance.status not in self.accepts:
            return wrong_status(instance, self.action, self.accepts)
        if instance.run.ending:
            return "it is already " + (
                "stopping" if instance.run.ending == Status.CANCELED else "forced to succeed"
            )
        return None

    def prepare(self, tx: Tx, plan: Plan) -> None:
        for instance in self.targets.resolve(tx, plan, future=self.reaches_future):
            if reason := self.objection(instance, tx.definition(instance)):
                plan.refuse(tx, instance, reason)
            else:
                self.propose(tx, plan, instance)

    @abstractmethod
    def propose(self, tx: Tx, plan: Plan, instance: Instance) -> None: ...


def subjects(changes: Sequence[Change]) -> list[Instance]:
    return [change.subject for change in changes if isinstance(change.subject, Instance)]


def _foresee_blocking(tx: Tx, plan: Plan, status: Status) -> None:
    ended = [replace(one, status=status) for one in subjects(plan.changes)]
    plan.effect(tx, "blocks", held_back_by(tx, ended))
    plan.effect(tx, "releases", released_by(tx, subjects(plan.changes), successfully=False))


def _foresee_overlap(tx: Tx, plan: Plan) -> None:
    for one in subjects(plan.changes):
        others = [o for o in instances.under_way(tx.db, one.job_id) if o.status == Status.RUNNING]
        if others and tx.definition(one).overlap != Overlap.ALLOW:
            plan.effect(tx, "runs beside", others)
            break
    plan.effect(tx, "on success, releases", released_by(tx, subjects(plan.changes)))


@dataclass(frozen=True)
class Stop(InstanceRequest):
    action = "stop"
    role = Role.DEVELOPER
    risky = True
    accepts = (Status.WAITING, *UNDER_WAY)

    def objection(self, instance: Instance, definition: Job) -> str | None:
        return (
            None if instance.run.ending == Status.FORCED_SUCCESS else super().objection(instance, definition)
        )

    def propose(self, tx: Tx, plan: Plan, instance: Instance) -> None:
        if not tx.actor.started_test(instance) and (lack := tx.actor.lacks(Role.OPERATOR)):
            raise Forbidden(f"stop is refused for anything but your own tests: {lack}.")
        running = runs.flow_of(tx, instance).named(NodeStatus.RUNNING) if instance.status in UNDER_WAY else []
        # It stays the same change if the instance starts meanwhile.
        plan.change(
            tx,
            instance,
            Status.CANCELED,
            f"ends {first_few(running)}" if running else "",
            key=(instance.id, instance.run.number),
        )

    def foresee(self, tx: Tx, plan: Plan) -> None:
        _foresee_blocking(tx, plan, Status.CANCELED)

    def carry_out(self, tx: Tx, changes: Sequence[Change]) -> None:
        runs.stop(tx, subjects(changes))


@dataclass(frozen=True)
class Retry(InstanceRequest):
    resume: bool = False

    action = "retry"
    accepts = (Status.ABNORMAL,)

    def arguments(self) -> list[str]:
        return super().arguments() + flag("--resume", self.resume)

    def propose(self, tx: Tx, plan: Plan, instance: Instance) -> None:
        flow = runs.flow_of(tx, instance)
        tries = sum(flow.states[name].tries for name in flow.suspended)
        plan.change(
            tx,
            instance,
            Status.RUNNING,
            f"runs {first_few(flow.suspended)} again",
            key=(instance.id, instance.run.number, tries),
        )

    def foresee(self, tx: Tx, plan: Plan) -> None:
        _foresee_overlap(tx, plan)

    def carry_out(self, tx: Tx, changes: Sequence[Change]) -> None:
        for instance in subjects(changes):
            flow = runs.flow_of(tx, instance)
            for name in flow.suspended:
                flow.retry(name, resume=self.resume)
            runs.advance(tx, instance)


@dataclass(frozen=True)
class Continue(InstanceRequest):
    action = "continue"
    accepts = (Status.ABNORMAL,)

    def propose(self, tx: Tx, plan: Plan, instance: Instance) -> None:
        detail = (
            f"goes on past {first_few(runs.flow_of(tx, instance).suspended)}; it will end failure_ignored"
        )
        plan.change(tx, instance, Status.RUNNING, detail, key=(instance.id, instance.run.number, detail))

    def foresee(self, tx: Tx, plan: Plan) -> None:
        _foresee_overlap(tx, plan)

    def carry_out(self, tx: Tx, changes: Sequence[Change]) -> None:
        for instance in subjects(changes):
            flow = runs.flow_of(tx, instance)
            for name in flow.suspended:
                flow.put(name, NodeStatus.FAILED, ignored=True)
            runs.advance(tx, instance)


@dataclass(frozen=True)
class Succeed(InstanceRequest):
    force: bool = False

    action = "succeed"
    risky = True
    accepts = (Status.ABNORMAL, Status.FAILED, Status.CANCELED)

    def arguments(self) -> list[str]:
        return super().arguments() + flag("--force", self.force)

    def objection(self, instance: Instance, definition: Job) -> str | None:
        if instance.status in (Status.WAITING, Status.FROZEN):
            return (
                None if self.force else f"it is {instance.status} and has not run; --force succeeds it anyway"
            )
        return super().objection(instance, definition)

    def propose(self, tx: Tx, plan: Plan, instance: Instance) -> None:
        busy = instance.status == Status.ABNORMAL and runs.flow_of(tx, instance).is_running
        plan.change(tx, instance, Status.FORCED_SUCCESS, "once its running nodes end" if busy else "")

    def foresee(self, tx: Tx, plan: Plan) -> None:
        plan.effect(tx, "releases", released_by(tx, subjects(plan.changes)))

    def carry_out(self, tx: Tx, changes: Sequence[Change]) -> None:
        idle = [one for one in subjects(changes) if one.status != Status.ABNORMAL]
        abnormal = [one for one in subjects(changes) if one.status == Status.ABNORMAL]
        move(tx, idle, Status.FORCED_SUCCESS, stand=True, stale=False)
        for instance in abnormal:
            instances.update(tx.db, [instance], ending=Status.FORCED_SUCCESS)
            runs.flow_of(tx, instance).close(NodeStatus.SKIPPED, NodeReason.OPERATOR)
            runs.advance(tx, instance)


@dataclass(frozen=True)
class Pause(InstanceRequest):
    action = "pause"
    accepts = (Status.RUNNING,)

    def propose(self, tx: Tx, plan: Plan, instance: Instance) -> None:
        plan.change(tx, instance, Status.PAUSED, "running nodes finish; no new one starts")

    def foresee(self, tx: Tx, plan: Plan) -> None:
        plan.effect(tx, "blocks", held_back_by(tx, subjects(plan.changes)))

    def carry_out(self, tx: Tx, changes: Sequence[Change]) -> None:
        runs.pause_or_resume(tx, subjects(changes), Status.PAUSED)


@dataclass(frozen=True)
class Resume(InstanceRequest):
    action = "resume"
    accepts = (Status.PAUSED,)

    def propose(self, tx: Tx, plan: Plan, instance: Instance) -> None:
        plan.change(tx, instance, Status.RUNNING)

    def foresee(self, tx: Tx, plan: Plan) -> None:
        _foresee_overlap(tx, plan)

    def carry_out(self, tx: Tx, changes: Sequence[Change]) -> None:
        runs.pause_or_resume(tx, subjects(changes), Status.RUNNING)


@dataclass(frozen=True)
class Freeze(InstanceRequest):
    action = "freeze"
    accepts = (Status.WAITING,)
    reaches_future = True
    needs_engine = False

    def prepare(self, tx: Tx, plan: Plan) -> None:
        super().prepare(tx, plan)
        for refusal in [one for one in plan.refused if one.unknown]:
            if found := future_slot_named(tx, refusal.name):
                job, slot = found
                plan.refused.remove(refusal)
                key, name = (job.id, slot.at), slot_ref(job, slot.at)
                plan.changes.append(
                    Change(key, name, None, Status.FROZEN, job=job, slot=slot.at, subject=slot)
                )

    def propose(self, tx: Tx, plan: Plan, instance: Instance) -> None:
        plan.change(tx, instance, Status.FROZEN)

    def foresee(self, tx: Tx, plan: Plan) -> None:
        _foresee_blocking(tx, plan, Status.FROZEN)

    def carry_out(self, tx: Tx, changes: Sequence[Change]) -> None:
        for change in changes:
            if (
                change.id is None
                and change.job
                and (made := make_scheduled(tx, change.job, [change.subject]))
            ):
                change.id, change.subject = made[0].id, made[0]
        move(tx, [one for one in subjects(changes) if one.status == Status.WAITING], Status.FROZEN)


@dataclass(frozen=True)
class Unfreeze(InstanceRequest):
    run: bool = False

    action = "unfreeze"
    accepts = (Status.FROZEN,)
    reaches_future = True

    def arguments(self) -> list[str]:
        return super().arguments() + flag("--run", self.run)

    def propose(self, tx: Tx, plan: Plan, instance: Instance) -> None:
        facts = StoredFacts(tx, instance)
        would_start = instance.is_due(tx.now) and not facts.unmet_upstream() and not instance.dry_run
        if would_start and not self.run:
            plan.change(
                tx,
                instance,
                Status.FAILED,
                "it is due, and nothing starts by surprise; --run lets it start",
            )
        else:
            plan.change(tx, instance, Status.WAITING, "it is due, and starts" if would_start else "")

    def foresee(self, tx: Tx, plan: Plan) -> None:
        failing = [change.subject for change in plan.changes if change.after == Status.FAILED]
        plan.effect(tx, "blocks", held_back_by(tx, failing))
        thawing = [change.subject for change in plan.changes if change.after == Status.WAITING]
        plan.effect(tx, "on success, releases", released_by(tx, thawing))

    def carry_out(self, tx: Tx, changes: Sequence[Change]) -> None:
        move(
            tx,
            [c.subject for c in changes if c.after == Status.FAILED],
            Status.FAILED,
            reason=Reason.UNFROZEN,
        )
        thawed = [change.subject for change in changes if change.after == Status.WAITING]
        move(tx, thawed, Status.WAITING)
        instances.update(tx.db, [one for one in thawed if one.is_due(tx.now)], seen_due=True)
