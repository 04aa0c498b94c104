"""What `runs.advance` or `runs.stop` would do to a run and its subjobs. Plans ask this; nothing is stored."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace

from batchdeck.model.flow import Flow
from batchdeck.model.instances import UNDER_WAY, Instance, Status
from batchdeck.model.node_types import NodeType
from batchdeck.model.nodes import NodeState, NodeStatus
from batchdeck.scheduling.for_each import start_items
from batchdeck.scheduling.runs import flow_of, next_inline_node, running_children, status_from
from batchdeck.scheduling.subjobs import follow_children, foresee_abort, foresee_child
from batchdeck.scheduling.teardowns import has_failed_teardown
from batchdeck.store import instances
from batchdeck.store.transactions import Tx


def foreseen_status(
    tx: Tx,
    instance: Instance,
    alter: Callable[[Flow], None] | None = None,
    *,
    states: Sequence[NodeState] | None = None,
) -> Status:
    """Return the status that it would get, after this change to its nodes or with these states."""
    status, _ = foreseen_advance(tx, instance, alter, states=states)
    return status


def foreseen_advance(
    tx: Tx,
    instance: Instance,
    alter: Callable[[Flow], None] | None = None,
    *,
    states: Sequence[NodeState] | None = None,
) -> tuple[Status, Flow]:
    """Return that status, and its nodes as they will then be."""
    stored = flow_of(tx, instance)
    if states is None:
        states = list(stored.states.values())
    flow = Flow(stored.graph, states, is_ending=stored.is_ending)
    if alter:
        alter(flow)
    follow_children(tx, instance, flow)
    if flow.aborted and not instance.run.is_stopping:
        foresee_abort(tx, flow)
    advanced = replace(instance, status=status_from(instance, flow))
    while node := next_inline_node(tx, advanced, flow):
        if node.for_each is not None:
            start_items(tx, instance, flow, node)
        elif node.type == NodeType.SUBJOB:
            foresee_child(tx, instance, flow, node)
        else:
            flow.put(node.name, NodeStatus.SUCCESS)
    return status_from(advanced, flow), flow


def status_after_stop(tx: Tx, instance: Instance) -> Status:
    """Return how a stop ends the instance, if no teardown fails from now on."""
    if instance.run.ending == Status.FAILED:
        return Status.FAILED
    if instance.status in UNDER_WAY and has_failed_teardown(tx, instance):
        return Status.FAILED
    return Status.CANCELED


def status_after_abort(next_status: Status) -> Status:
    """Return how an aborted run stands for its dependants. One that still runs only winds up, and fails."""
    if next_status == Status.RUNNING:
        return Status.FAILED
    return next_status


def subjobs_stopped_with(tx: Tx, stopping: Sequence[Instance], *, force: bool = False) -> list[Instance]:
    """Return the subjobs that a stop of these instances reaches, at any depth."""
    found: dict[int, Instance] = {}
    queue = list(stopping)
    for parent in queue:  # grows
        if parent.status not in UNDER_WAY or not tx.written_graph_of(parent).subjob_nodes:
            continue
        if force:
            children = running_children(tx, parent)
        else:
            children = _children_to_stop(tx, parent, sparing=tx.graph_of(parent).teardown_names)
        queue += [child for child in children if child.id not in found]
        found |= {child.id: child for child in children}
    return list(found.values())


def subjobs_stopped_by_abort(tx: Tx, aborted: Instance) -> list[Instance]:
    """Return the subjobs that are stopped, at any depth, when a node with `on_failure: abort` fails."""
    children = _children_to_stop(tx, aborted, sparing=tx.graph_of(aborted).outlasting_failure)
    return [*children, *subjobs_stopped_with(tx, children)]


def _children_to_stop(tx: Tx, parent: Instance, *, sparing: Collection[str]) -> list[Instance]:
    flow = flow_of(tx, parent)
    child_ids = [flow.states[name].child_id for name in flow.named(NodeStatus.RUNNING) if name not in sparing]
    children = map(tx.supposed, instances.by_ids(tx.db, filter(None, child_ids)))
    return [child for child in children if not child.finished and not child.run.is_stopping]
