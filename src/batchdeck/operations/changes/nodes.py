"""Operations on the nodes of one or more instances."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar

from batchdeck.diagnosis.names import name_of, names_of
from batchdeck.model.blockers import NEXT_IN_LINE
from batchdeck.model.closing import fate_of_teardowns
from batchdeck.model.definitions import NodeGraph
from batchdeck.model.errors import suggestion
from batchdeck.model.flow import Flow
from batchdeck.model.instances import UNDER_WAY, Instance, Status
from batchdeck.model.nodes import NodeReason, NodeState, NodeStatus
from batchdeck.model.parts import is_part, written_name
from batchdeck.model.policies import OnNodeFailure
from batchdeck.model.records import record
from batchdeck.model.text import first_few, non_empty
from batchdeck.operations.changes.foresight import foresee_statuses
from batchdeck.operations.changes.sliced import SlicedRequest
from batchdeck.operations.changes.vetoes import gets_past
from batchdeck.operations.finding import Targets
from batchdeck.operations.request import Change, Plan, flag, instance_change, subjects
from batchdeck.scheduling import guards, runs
from batchdeck.scheduling.foreseen import foreseen_advance
from batchdeck.scheduling.node_needs import newly_passed, readers_outdated_by
from batchdeck.scheduling.staleness import is_outdated_by_skipping, with_all_below
from batchdeck.scheduling.teardowns import teardowns_passed_over
from batchdeck.store import agenda, instances
from batchdeck.store.transactions import Tx


def _is_suspended(graph: NodeGraph, state: NodeState) -> bool:
    policy = graph.by_name[written_name(state.name)].on_failure
    return state.status == NodeStatus.FAILED and not state.ignored and policy == OnNodeFailure.SUSPEND


@record
class NodeOfInstance:
    instance: Instance
    name: str


@record
class NodeRequest(SlicedRequest[NodeOfInstance]):
    targets: Targets
    nodes: tuple[str, ...]

    accepts: ClassVar[tuple[NodeStatus, ...]]
    becomes: ClassVar[NodeStatus]
    effect_on_descendants: ClassVar[str]

    def arguments(self) -> list[str]:
        return [*self.targets.arguments(), ",".join(self.nodes)]

    def objection(self, instance: Instance, graph: NodeGraph, state: NodeState) -> str | None:
        """Say why the request does not apply, if so. It asks no database, so a screen may call it."""
        if instance.finished or instance.run.ending:
            status = "ending" if instance.run.ending else instance.status
            return f"the instance is {status}; use rerun, with --only or --skip"
        if instance.dry_run:
            return "it is a dry run, which runs no nodes"
        if state.is_reported:
            whole = written_name(state.name)
            return f"{state.name} runs within {whole}; name that, or use rerun with --only or --skip"
        if state.stands_for_items:
            return None
        if self.accepts == (NodeStatus.FAILED,) and not _is_suspended(graph, state):
            return f"{state.name} is {state.status}, not suspended; use rerun once the instance has ended"
        if state.status not in self.accepts:
            wanted = " or ".join(map(str, self.accepts))
            return f"{state.name} is {state.status}, and {self.action} is for one that is {wanted}"
        return None

    def prepare(self, tx: Tx, plan: Plan[NodeOfInstance]) -> None:
        for instance in self.targets.resolve(tx, plan):
            flow = runs.flow_of(tx, instance)
            for name in self._names_in(tx, plan, instance, flow):
                state = flow.states.get(name)
                if state is None:
                    plan.refuse(tx, instance, f'it has no node "{name}"{suggestion(name, flow.states)}')
                elif reason := self.objection(instance, flow.graph, state):
                    plan.refuse(tx, instance, reason)
                elif runs.is_out_of_time(tx, instance):
                    plan.refuse(tx, instance, runs.OUT_OF_TIME)
                elif flow.aborted and state.status == NodeStatus.FAILED:
                    plan.refuse(tx, instance, "the run is aborted; use rerun once it has ended")
                elif self.passes_vetoes(tx, plan, instance, state):
                    plan.changes.append(self._change(tx, instance, flow.graph, state))

    def _names_in(self, tx: Tx, plan: Plan[NodeOfInstance], instance: Instance, flow: Flow) -> list[str]:
        """Return the named nodes. A for-each node that is running stands for the items that this is for."""
        names = []
        for name in self.nodes:
            state = flow.states.get(name)
            if state is None or not state.stands_for_items or self.objection(instance, flow.graph, state):
                names.append(name)
                continue
            items = (flow.states[part] for part in flow.graph.parts[name])
            fitting = [item.name for item in items if not self.objection(instance, flow.graph, item)]
            if not fitting:
                plan.refuse(tx, instance, f"{name} is running, and has no item that {self.action} is for")
            names += fitting
        return list(dict.fromkeys(names))

    def passes_vetoes(self, tx: Tx, plan: Plan[NodeOfInstance], instance: Instance, state: NodeState) -> bool:
        """Say whether guards and freezes allow it. Only a request that lets a node run meets any."""
        return True

    def _change(
        self, tx: Tx, instance: Instance, graph: NodeGraph, state: NodeState
    ) -> Change[NodeOfInstance]:
        descendants = sorted(graph.descendants(state.name))
        detail = ""
        if descendants:
            detail = f"{self.effect_on_descendants} {first_few(descendants)}"
        if self.becomes in (NodeStatus.FORCED_SUCCESS, NodeStatus.SKIPPED):
            given_up = fate_of_teardowns(teardowns_passed_over(tx, instance, [state]), given_up=True)
            detail = "; ".join(non_empty(detail, given_up))
        key = (instance.id, instance.run.number, state.name, state.status, state.tries)
        subject = NodeOfInstance(instance, state.name)
        change = instance_change(tx, instance, self.becomes, detail, subject=subject, key=key)
        change.before = state.status
        change.name += f" node {state.name}"
        return change

    def foresee(self, tx: Tx, plan: Plan[NodeOfInstance]) -> None:
        by_instance: dict[int, list[NodeOfInstance]] = {}
        for node in subjects(plan.changes):
            by_instance.setdefault(node.instance.id, []).append(node)
        moves = []
        outdated = []
        states: dict[int, list[NodeState]] = {}
        for altered in by_instance.values():
            instance = altered[0].instance
            if tx.awaited_nodes() or tx.followers():
                stored = runs.flow_of(tx, instance)
                flow = Flow(stored.graph, stored.states.values())
                self._alter_each(altered, flow)
                states[instance.id] = list(flow.states.values())
            status = instance.status
            if status in UNDER_WAY:
                status, advanced = foreseen_advance(tx, instance, partial(self._alter_each, altered))
                outdated += readers_outdated_by(tx, instance, newly_passed(advanced))
            if status != instance.status:
                plan.notes.append(f"{name_of(tx, instance)} goes from {instance.status} to {status}.")
            if self.becomes == NodeStatus.PAUSED and status in (Status.WAITING, Status.RUNNING):
                moves.append((instance, Status.PAUSED))  # to its dependants, that is the same
            elif instance.status in UNDER_WAY:
                moves.append((instance, status))
        foresee_statuses(tx, plan, moves, states, with_all_below(tx, outdated))

    def _alter_each(self, altered: Sequence[NodeOfInstance], flow: Flow) -> None:
        for node in altered:
            self.alter(flow, node.name)

    def carry_out(self, tx: Tx, changes: Sequence[Change[NodeOfInstance]]) -> None:
        altered = {}
        for node in subjects(changes):
            self.alter(runs.flow_of(tx, node.instance), node.name)
            altered[node.instance.id] = node.instance
        for instance in altered.values():
            if instance.status in UNDER_WAY:
                runs.advance(tx, instance)
            else:
                flow = runs.flow_of(tx, instance)
                instances.update(tx.db, [instance], **runs.save_nodes(tx, instance, flow))
        # One in a queue may now begin with another node, in another group.
        agenda.wake(tx.db, {key for key, instance in altered.items() if instance.waiting_for in NEXT_IN_LINE})

    def instance_of(self, subject: NodeOfInstance) -> Instance:
        return subject.instance

    def details_of(self, subject: NodeOfInstance) -> Any:
        return subject.name

    def subject_from(self, instance: Instance, details: Any) -> NodeOfInstance:
        return NodeOfInstance(instance, details)

    def outcome_from(self, word: str) -> NodeStatus:
        return NodeStatus(word)

    def still_fits(self, tx: Tx, subject: NodeOfInstance, planned_status: Status) -> bool:
        flow = runs.flow_of(tx, subject.instance)
        state = flow.states.get(subject.name)
        if state is None or state.stands_for_items:  # a list was read since the plan
            return False
        return not self.objection(subject.instance, flow.graph, state)

    @abstractmethod
    def alter(self, flow: Flow, name: str) -> None:
        """Change the node in the flow. The caller stores the flow."""


@record
class RetryNode(NodeRequest):
    resume: bool = False
    force: bool = False

    action = "node retry"
    accepts = (NodeStatus.FAILED,)
    becomes = NodeStatus.WAITING
    effect_on_descendants = "then come"

    def arguments(self) -> list[str]:
        return super().arguments() + flag("--resume", self.resume) + flag("--force", self.force)

    def passes_vetoes(self, tx: Tx, plan: Plan[NodeOfInstance], instance: Instance, state: NodeState) -> bool:
        return gets_past(tx, plan, instance, guards.against_retry(tx, instance, [state]), force=self.force)

    def foresee(self, tx: Tx, plan: Plan[NodeOfInstance]) -> None:
        super().foresee(tx, plan)
        retried = {(node.instance.id, node.name) for node in subjects(plan.changes)}
        for change in plan.changes:
            instance = change.subject.instance
            suspended = runs.flow_of(tx, instance).suspended
            if left := [name for name in suspended if (instance.id, name) not in retried]:
                wait = f"starts after you deal with {first_few(left)}"
                change.detail = "; ".join(non_empty(wait, change.detail))

    def carry_out(self, tx: Tx, changes: Sequence[Change[NodeOfInstance]]) -> None:
        if self.force:
            instances.update(tx.db, [node.instance for node in subjects(changes)], forced=True)
        super().carry_out(tx, changes)

    def alter(self, flow: Flow, name: str) -> None:
        flow.retry(name, resume=self.resume)


@record
class ReleasingNode(NodeRequest):
    """A request that lets a run go on from a node that halts it, which a freeze of its job forbids."""

    force: bool = False

    def arguments(self) -> list[str]:
        return super().arguments() + flag("--force", self.force)

    def passes_vetoes(self, tx: Tx, plan: Plan[NodeOfInstance], instance: Instance, state: NodeState) -> bool:
        if state.status == NodeStatus.WAITING:  # it halts nothing
            return True
        skipping = state.name if self.becomes == NodeStatus.SKIPPED else None
        vetoes = guards.against_going_on(tx, instance, skipping=skipping)
        return gets_past(tx, plan, instance, vetoes, force=self.force)


@record
class SucceedNode(ReleasingNode):
    action = "node succeed"
    risky = True
    accepts = (NodeStatus.FAILED,)
    becomes = NodeStatus.FORCED_SUCCESS
    effect_on_descendants = "releases"

    def alter(self, flow: Flow, name: str) -> None:
        flow.put(name, self.becomes, reason=NodeReason.OPERATOR)


def _outdated_by_skips(tx: Tx, changes: Sequence[Change[NodeOfInstance]]) -> list[Instance]:
    outdating = (node for node in subjects(changes) if is_outdated_by_skipping(tx, node.instance, node.name))
    return list({node.instance.id: node.instance for node in outdating}.values())


@record
class SkipNode(ReleasingNode):
    action = "node skip"
    accepts = (NodeStatus.WAITING, NodeStatus.PAUSED)
    becomes = NodeStatus.SKIPPED
    effect_on_descendants = "does not hold back"

    def objection(self, instance: Instance, graph: NodeGraph, state: NodeState) -> str | None:
        has_items = state.parts is not None and state.details is None
        if len(graph.written.nodes) == 1 and not has_items and not is_part(state.name):
            return "it is the job's only node; use stop, or succeed --force"
        if graph.by_name[written_name(state.name)].teardown_of:
            return f"{state.name} is a teardown, which only stop --force gives up"
        return super().objection(instance, graph, state)

    def foresee(self, tx: Tx, plan: Plan[NodeOfInstance]) -> None:
        super().foresee(tx, plan)
        if outdated := _outdated_by_skips(tx, plan.changes):
            plan.notes.append(f"{names_of(tx, outdated)} will be stale, as later nodes find older results.")

    def carry_out(self, tx: Tx, changes: Sequence[Change[NodeOfInstance]]) -> None:
        instances.update(tx.db, _outdated_by_skips(tx, changes), stale=True)
        super().carry_out(tx, changes)

    def alter(self, flow: Flow, name: str) -> None:
        flow.put(name, self.becomes, reason=NodeReason.OPERATOR)


@record
class PauseNode(NodeRequest):
    action = "node pause"
    accepts = (NodeStatus.WAITING,)
    becomes = NodeStatus.PAUSED
    effect_on_descendants = "blocks"

    def alter(self, flow: Flow, name: str) -> None:
        flow.put(name, self.becomes)


@record
class ResumeNode(ReleasingNode):
    action = "node resume"
    accepts = (NodeStatus.PAUSED,)
    becomes = NodeStatus.WAITING
    effect_on_descendants = "releases"

    def alter(self, flow: Flow, name: str) -> None:
        flow.put(name, self.becomes)
