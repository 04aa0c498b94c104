"""The status that `runs.advance` or `runs.stop` would give a run. Plans ask this, so nothing is stored."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from batchdeck.model.flow import Flow
from batchdeck.model.instances import UNDER_WAY, Instance, Status
from batchdeck.model.node_types import NodeType
from batchdeck.model.nodes import NodeState, NodeStatus
from batchdeck.scheduling.for_each import start_items
from batchdeck.scheduling.runs import flow_of, next_inline_node, status_from
from batchdeck.scheduling.subjobs import follow_children, foresee_abort, foresee_child
from batchdeck.scheduling.teardowns import has_failed_teardown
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
