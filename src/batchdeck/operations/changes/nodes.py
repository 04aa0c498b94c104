"""Operations on the nodes of one or more instances."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from batchdeck.model.definitions import NodeGraph
from batchdeck.model.errors import suggestion
from batchdeck.model.flow import Flow
from batchdeck.model.instances import UNDER_WAY, Instance
from batchdeck.model.nodes import NodeReason, NodeState, NodeStatus
from batchdeck.model.policies import OnNodeFailure
from batchdeck.model.text import first_few
from batchdeck.operations.finding import Targets
from batchdeck.operations.request import Change, Plan, Request, flag
from batchdeck.scheduling import runs
from batchdeck.store import instances
from batchdeck.store.transactions import Tx


@dataclass(frozen=True)
class NodeRequest(Request):
    targets: Targets
    nodes: tuple[str, ...]

    accepts: ClassVar[tuple[NodeStatus, ...]]
    becomes: ClassVar[NodeStatus]
    means: ClassVar[str]  # for its descendants

    def arguments(self) -> list[str]:
        return [*self.targets.arguments(), ",".join(self.nodes)]

    def objection(self, instance: Instance, graph: NodeGraph, state: NodeState) -> str | None:
        """Asks no database, so a screen may call it."""
        if instance.finished or instance.run.ending:
            return (
                f"the instance is {'ending' if instance.run.ending else instance.status}; use rerun, "
                "with --only or --skip"
            )
        if instance.dry_run:
            return "it is a dry run, which runs no nodes"
        if self.accepts == (NodeStatus.FAILED,):
            policy = graph.by_name[state.name].on_failure
            if state.status != NodeStatus.FAILED or state.ignored or policy != OnNodeFailure.SUSPEND:
                return f"{state.name} is {state.status}, not suspended; use rerun once the instance has ended"
        if state.status not in self.accepts:
            return (
                f"{state.name} is {state.status}, and {self.action} is for one that is "
                f"{' or '.join(map(str, self.accepts))}"
            )
        return None

    def prepare(self, tx: Tx, plan: Plan) -> None:
        for instance in self.targets.resolve(tx, plan):
            flow = runs.flow_of(tx, instance)
            for name in dict.fromkeys(self.nodes):
                if name not in flow.states:
                    plan.refuse(tx, instance, f'it has no node "{name}"{suggestion(name, flow.states)}')
                elif reason := self.objection(instance, flow.graph, state := flow.states[name]):
                    plan.refuse(tx, instance, reason)
                else:
                    below = sorted(flow.graph.descendants(name))
                    detail = f"{self.means} {first_few(below)}" if below else ""
                    key = (instance.id, instance.run.number, name, state.status, state.tries)
                    plan.change(tx, instance, self.becomes.value, detail, key=key, subject=(instance, name))
                    plan.changes[-1].before = state.status
                    plan.changes[-1].name += f" node {name}"

    def carry_out(self, tx: Tx, changes: Sequence[Change]) -> None:
        for instance, name in (change.subject for change in changes):
            self.alter(runs.flow_of(tx, instance), name, tx.now)
        for instance in {change.id: change.subject[0] for change in changes}.values():
            if instance.status in UNDER_WAY:
                runs.advance(tx, instance)
            else:
                instances.update(
                    tx.db, [instance], **runs.save_nodes(tx, instance, runs.flow_of(tx, instance))
                )

    @abstractmethod
    def alter(self, flow: Flow, name: str, now: int) -> None: ...


@dataclass(frozen=True)
class RetryNode(NodeRequest):
    resume: bool = False

    action = "node retry"
    accepts = (NodeStatus.FAILED,)
    becomes = NodeStatus.WAITING
    means = "then come"

    def arguments(self) -> list[str]:
        return super().arguments() + flag("--resume", self.resume)

    def alter(self, flow: Flow, name: str, now: int) -> None:
        flow.retry(name, resume=self.resume)


@dataclass(frozen=True)
class SucceedNode(NodeRequest):
    action = "node succeed"
    risky = True
    accepts = (NodeStatus.FAILED,)
    becomes = NodeStatus.FORCED_SUCCESS
    means = "releases"

    def alter(self, flow: Flow, name: str, now: int) -> None:
        flow.put(name, self.becomes, reason=NodeReason.OPERATOR)


@dataclass(frozen=True)
class SkipNode(NodeRequest):
    action = "node skip"
    accepts = (NodeStatus.WAITING, NodeStatus.PAUSED)
    becomes = NodeStatus.SKIPPED
    means = "does not hold back"

    def objection(self, instance: Instance, graph: NodeGraph, state: NodeState) -> str | None:
        if len(graph.nodes) == 1:
            return "it is the job's only node; use stop, or succeed --force"
        return super().objection(instance, graph, state)

    def alter(self, flow: Flow, name: str, now: int) -> None:
        flow.put(name, self.becomes, reason=NodeReason.OPERATOR)


@dataclass(frozen=True)
class PauseNode(NodeRequest):
    action = "node pause"
    accepts = (NodeStatus.WAITING,)
    becomes = NodeStatus.PAUSED
    means = "blocks"

    def alter(self, flow: Flow, name: str, now: int) -> None:
        flow.put(name, self.becomes)


@dataclass(frozen=True)
class ResumeNode(NodeRequest):
    action = "node resume"
    accepts = (NodeStatus.PAUSED,)
    becomes = NodeStatus.WAITING
    means = "releases"

    def alter(self, flow: Flow, name: str, now: int) -> None:
        flow.put(name, self.becomes)
