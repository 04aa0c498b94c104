"""The requests that end a run, halt it or let it go on."""

from collections.abc import Sequence

from batchdeck.model import closing
from batchdeck.model.definitions import Job
from batchdeck.model.errors import Forbidden
from batchdeck.model.flow import Flow
from batchdeck.model.instances import UNDER_WAY, UNSTARTED, Instance, Status
from batchdeck.model.nodes import NodeState, NodeStatus
from batchdeck.model.people import Role
from batchdeck.model.policies import Overlap
from batchdeck.model.records import record
from batchdeck.model.teardowns import is_owed
from batchdeck.model.text import first_few, non_empty
from batchdeck.operations.changes.foresight import foresee_statuses, foresee_stopping, take_slots, with_status
from batchdeck.operations.changes.instance_request import InstanceRequest
from batchdeck.operations.changes.later_reruns import spare_later_reruns
from batchdeck.operations.changes.vetoes import gets_past
from batchdeck.operations.request import Change, Plan, flag, subjects
from batchdeck.scheduling import guards, runs
from batchdeck.scheduling.foreseen import foreseen_status, status_after_stop
from batchdeck.scheduling.node_needs import newly_passed, readers_outdated_by
from batchdeck.scheduling.staleness import with_all_below
from batchdeck.scheduling.supposing import Supposition
from batchdeck.scheduling.teardowns import is_part_of_a_teardown, teardowns_passed_over, unfinished_teardowns
from batchdeck.scheduling.transitions import move
from batchdeck.store import instances, remote, stranded
from batchdeck.store.transactions import Tx


def _planned_moves(plan: Plan[Instance]) -> list[tuple[Instance, Status]]:
    return [(change.subject, Status(str(change.after))) for change in plan.changes]


def _foresee_as_planned(tx: Tx, plan: Plan[Instance]) -> None:
    """Add the effects of the statuses that the plan's changes lead to."""
    foresee_statuses(tx, plan, _planned_moves(plan))


def _foresee_running_again(tx: Tx, plan: Plan[Instance]) -> None:
    _foresee_overlap(tx, plan)
    _foresee_as_planned(tx, plan)


def _foresee_overlap(tx: Tx, plan: Plan[Instance]) -> None:
    """Add the first overlap that a job's policy would have prevented."""
    for instance in subjects(plan.changes):
        under_way = instances.under_way(tx.db, instance.job_id)
        running = [other for other in under_way if other.status == Status.RUNNING]
        if running and tx.definition(instance).overlap != Overlap.ALLOW:
            plan.effect(tx, "runs beside", running)
            break


@record
class Stop(InstanceRequest[Instance]):
    force: bool = False

    action = "stop"
    role = Role.DEVELOPER
    risky = True
    accepts = (Status.WAITING, *UNDER_WAY)
    outlasts_status = True
    ends_work = True

    def arguments(self) -> list[str]:
        return super().arguments() + flag("--force", self.force)

    def objection(self, instance: Instance, definition: Job) -> str | None:
        if instance.run.ending == Status.FORCED_SUCCESS:
            return None
        if instance.run.is_stopping and definition.graph.may_tear_down:
            return None if self.force else "it is already stopping; --force also ends a teardown"
        return super().objection(instance, definition)

    def prepare(self, tx: Tx, plan: Plan[Instance]) -> None:
        super().prepare(tx, plan)
        spare_later_reruns(tx, plan, self.targets)

    def propose(self, tx: Tx, plan: Plan[Instance], instance: Instance) -> None:
        lack = tx.actor.lacks(Role.OPERATOR)
        if lack and not tx.actor.started_test(instance):
            raise Forbidden(f"stop is refused for anything but your own tests: {lack}.")
        if not self.force and is_part_of_a_teardown(tx, instance):
            plan.refuse(tx, instance, "it does the teardown of its parent, which only --force ends")
            return
        detail = self._in_words(tx, instance) if instance.status in UNDER_WAY else ""
        status = status_after_stop(tx, instance)
        # It stays the same change if the instance starts meanwhile.
        plan.change(tx, instance, status, detail, key=(instance.id, instance.run.number))

    def _in_words(self, tx: Tx, instance: Instance) -> str:
        flow = runs.flow_of(tx, instance)
        teardowns = flow.graph.teardown_names
        running = [name for name in flow.named(NodeStatus.RUNNING) if name not in teardowns]
        ends = f"ends {first_few(running)}" if running else ""
        left_behind = stranded.of_instance(tx.db, instance.id) if running else []
        if left_behind:
            ends += f", once {left_behind[0].stranded_on} hears of it; if that host is down, use abandon"
        return "; ".join(non_empty(ends, *self._fates_of_teardowns(tx, instance, flow)))

    def _fates_of_teardowns(self, tx: Tx, instance: Instance, flow: Flow) -> list[str]:
        owed = closing.owed_teardowns(flow)
        if self.force or not owed:
            return [closing.fate_of_teardowns(owed, given_up=self.force)]
        unclaimed = {name: NodeState(name) for name in remote.unclaimed_first_tries(tx.db, instance.id)}
        certain = [name for name in owed if is_owed(flow.graph.by_name[name], flow.states | unclaimed)]
        fates = [closing.fate_of_teardowns(certain, given_up=False)]
        doubtful = [name for name in owed if name not in certain]
        if doubtful:
            fates.append(f"skips the teardown {first_few(doubtful)}, unless a worker takes its set-up first")
        return fates

    def foresee(self, tx: Tx, plan: Plan[Instance]) -> None:
        foresee_stopping(tx, plan, subjects(plan.changes), force=self.force)

    def carry_out(self, tx: Tx, changes: Sequence[Change[Instance]]) -> None:
        runs.stop(tx, subjects(changes), force=self.force)


@record
class Retry(InstanceRequest[Instance]):
    resume: bool = False
    force: bool = False

    action = "retry"
    accepts = (Status.ABNORMAL,)

    def arguments(self) -> list[str]:
        return super().arguments() + flag("--resume", self.resume) + flag("--force", self.force)

    def propose(self, tx: Tx, plan: Plan[Instance], instance: Instance) -> None:
        flow = runs.flow_of(tx, instance)
        vetoes = guards.against_retry(tx, instance, [flow.states[name] for name in flow.suspended])
        if not gets_past(tx, plan, instance, vetoes, force=self.force):
            return
        tries = sum(flow.states[name].tries for name in flow.suspended)
        detail = f"runs {first_few(flow.suspended)} again"
        status = foreseen_status(tx, instance, self._retry_suspended)
        plan.change(tx, instance, status, detail, key=(instance.id, instance.run.number, tries))

    def _retry_suspended(self, flow: Flow) -> None:
        for name in flow.suspended:
            flow.retry(name, resume=self.resume)

    def foresee(self, tx: Tx, plan: Plan[Instance]) -> None:
        _foresee_overlap(tx, plan)
        states = {}
        if tx.awaited_nodes():
            states = {instance.id: self._first_states(tx, instance) for instance in subjects(plan.changes)}
        foresee_statuses(tx, plan, _planned_moves(plan), states)

    def _first_states(self, tx: Tx, instance: Instance) -> list[NodeState]:
        stored = runs.flow_of(tx, instance)
        flow = Flow(stored.graph, stored.states.values())
        self._retry_suspended(flow)
        return list(flow.states.values())

    def carry_out(self, tx: Tx, changes: Sequence[Change[Instance]]) -> None:
        if self.force:
            instances.update(tx.db, subjects(changes), forced=True)
        for instance in subjects(changes):
            self._retry_suspended(runs.flow_of(tx, instance))
            runs.advance(tx, instance)


@record
class GoingOn(InstanceRequest[Instance]):
    """A request that lets a halted run start more nodes, which a freeze of its job forbids."""

    force: bool = False

    def arguments(self) -> list[str]:
        return super().arguments() + flag("--force", self.force)

    def passes_freeze(self, tx: Tx, plan: Plan[Instance], instance: Instance) -> bool:
        return gets_past(tx, plan, instance, guards.against_going_on(tx, instance), force=self.force)


@record
class Continue(GoingOn):
    action = "continue"
    accepts = (Status.ABNORMAL,)

    def propose(self, tx: Tx, plan: Plan[Instance], instance: Instance) -> None:
        if not self.passes_freeze(tx, plan, instance):
            return
        flow = runs.flow_of(tx, instance)
        detail = f"goes on past {first_few(flow.suspended)}"
        if flow.queued_retries:
            detail += f", and lets {first_few(flow.queued_retries)} try again"
        given_up = teardowns_passed_over(tx, instance, [flow.states[name] for name in flow.suspended])
        if given_up:
            detail += f"; {closing.fate_of_teardowns(given_up, given_up=True)}"
        detail += "; at best it ends failure_ignored"
        status = foreseen_status(tx, instance, self._ignore_failures)
        plan.change(tx, instance, status, detail, key=(instance.id, instance.run.number, detail))

    @staticmethod
    def _ignore_failures(flow: Flow) -> None:
        for name in flow.suspended:
            flow.put(name, NodeStatus.FAILED, ignored=True)

    def foresee(self, tx: Tx, plan: Plan[Instance]) -> None:
        _foresee_overlap(tx, plan)
        states = {}
        outdated = []
        for instance in subjects(plan.changes):
            stored = runs.flow_of(tx, instance)
            flow = Flow(stored.graph, stored.states.values())
            self._ignore_failures(flow)
            states[instance.id] = list(flow.states.values())
            outdated += readers_outdated_by(tx, instance, newly_passed(flow))
        foresee_statuses(tx, plan, _planned_moves(plan), states, with_all_below(tx, outdated))

    def carry_out(self, tx: Tx, changes: Sequence[Change[Instance]]) -> None:
        for instance in subjects(changes):
            self._ignore_failures(runs.flow_of(tx, instance))
            runs.advance(tx, instance)


@record
class Succeed(InstanceRequest[Instance]):
    force: bool = False

    action = "succeed"
    risky = True
    accepts = (Status.ABNORMAL, Status.FAILED, Status.CANCELED)
    ends_work = True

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
        when = ""
        if instance.status == Status.ABNORMAL:
            flow = runs.flow_of(tx, instance)
            owed = closing.owed_teardowns(flow)
            if owed:
                when = f"once the teardown {first_few(owed)} has succeeded"
            elif flow.is_running:
                when = "once its running nodes end"
            ended = [flow.states[name] for name in flow.named(NodeStatus.FAILED)]
            given_up = teardowns_passed_over(tx, instance, ended)
        else:
            given_up = unfinished_teardowns(tx, instance)
        detail = "; ".join(non_empty(when, closing.fate_of_teardowns(given_up, given_up=True)))
        plan.change(tx, instance, Status.FORCED_SUCCESS, detail)

    def foresee(self, tx: Tx, plan: Plan[Instance]) -> None:
        succeeded = take_slots(tx, plan, subjects(plan.changes), Status.FORCED_SUCCESS)
        plan.add_effects(tx, Supposition(changed=succeeded))

    def carry_out(self, tx: Tx, changes: Sequence[Change[Instance]]) -> None:
        idle = [instance for instance in subjects(changes) if instance.status != Status.ABNORMAL]
        abnormal = [instance for instance in subjects(changes) if instance.status == Status.ABNORMAL]
        move(tx, idle, Status.FORCED_SUCCESS, stand=True, stale=False)
        for instance in abnormal:
            runs.succeed(tx, instance)


@record
class Pause(InstanceRequest[Instance]):
    action = "pause"
    accepts = (Status.RUNNING,)

    def propose(self, tx: Tx, plan: Plan[Instance], instance: Instance) -> None:
        status = foreseen_status(tx, with_status(instance, Status.PAUSED))
        plan.change(tx, instance, status, "running nodes finish; no new one starts")

    def foresee(self, tx: Tx, plan: Plan[Instance]) -> None:
        _foresee_as_planned(tx, plan)

    def carry_out(self, tx: Tx, changes: Sequence[Change[Instance]]) -> None:
        runs.pause_or_resume(tx, subjects(changes), Status.PAUSED)


@record
class Resume(GoingOn):
    action = "resume"
    accepts = (Status.PAUSED,)

    def propose(self, tx: Tx, plan: Plan[Instance], instance: Instance) -> None:
        if self.passes_freeze(tx, plan, instance):
            plan.change(tx, instance, foreseen_status(tx, with_status(instance, Status.RUNNING)))

    def foresee(self, tx: Tx, plan: Plan[Instance]) -> None:
        _foresee_running_again(tx, plan)

    def carry_out(self, tx: Tx, changes: Sequence[Change[Instance]]) -> None:
        runs.pause_or_resume(tx, subjects(changes), Status.RUNNING)
