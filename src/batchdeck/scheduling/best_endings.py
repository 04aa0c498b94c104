"""How well a run can still end. A plan asks, as only a real success fires a trigger."""

from collections.abc import Sequence
from dataclasses import replace

from batchdeck.model.definitions import Node
from batchdeck.model.instances import Instance, Status
from batchdeck.model.nodes import NODE_IDLE, NodeState, NodeStatus, parts_in
from batchdeck.scheduling.dry_subjobs import will_call_a_dry_job
from batchdeck.scheduling.resumed_children import child_to_go_on_with, states_to_go_on_from
from batchdeck.store.transactions import Tx


def at_its_best(tx: Tx, instance: Instance, states: Sequence[NodeState]) -> Instance:
    """Return the instance as it ends if, from these states on, every node succeeds.

    A success with anything forced is given as `forced_success`, which is the same to a trigger.
    """
    endings = {_ending_by(state) for state in states}
    endings |= {_best_of_child(tx, child) for child in _awaited_children(tx, instance, states)}
    if will_call_a_dry_job(tx, _callers_without_a_child(tx, instance, states)):
        endings.add(Status.FORCED_SUCCESS)
    for status in (Status.FAILURE_IGNORED, Status.FORCED_SUCCESS):
        if status in endings:
            return replace(instance, status=status, reason=None)
    return replace(instance, status=Status.SUCCESS, reason=None)


def _ending_by(state: NodeState) -> Status:
    if state.ignores_failure:
        return Status.FAILURE_IGNORED
    if state.passes_undone:
        return Status.FORCED_SUCCESS
    return Status.SUCCESS


def _callers_without_a_child(tx: Tx, parent: Instance, states: Sequence[NodeState]) -> list[Node]:
    """Return the subjob nodes that have yet to make their children."""
    begun = {state.name for state in states if state.status not in NODE_IDLE or state.latest_child_id}
    return [node for node in tx.latest_definition(parent).graph.subjob_nodes if node.name not in begun]


def _awaited_children(tx: Tx, parent: Instance, states: Sequence[NodeState]) -> list[Instance]:
    """Return the children whose results its nodes have yet to take."""
    unfinished = [state for state in states if state.status in (*NODE_IDLE, NodeStatus.RUNNING)]
    callers = {state.name: state for state in unfinished if state.latest_child_id}
    if not callers:
        return []
    graph = tx.latest_definition(parent).graph.with_parts(parts_in(states))
    nodes = [node for node in graph.subjob_nodes if node.name in callers]
    return list(filter(None, (child_to_go_on_with(tx, node, callers[node.name]) for node in nodes)))


def _best_of_child(tx: Tx, child: Instance) -> Status:
    if child.status in (Status.FAILURE_IGNORED, Status.FORCED_SUCCESS):
        return child.status
    is_dry = child.dry_run
    if child.finished and not child.successful:  # it goes on with the latest version
        is_dry = tx.latest_definition(child).dry_run
    if is_dry:
        return Status.FORCED_SUCCESS
    return at_its_best(tx, child, states_to_go_on_from(tx, child)).status
