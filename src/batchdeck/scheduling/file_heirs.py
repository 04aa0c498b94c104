"""The instance that stands for a file once it has fired again: the *heir* of those that it made before."""

from collections.abc import Collection, Iterable

from batchdeck.model.definitions import NodeGraph
from batchdeck.model.instances import Instance, Kind
from batchdeck.model.nodes import NODE_IDLE, NODE_SUCCESSFUL, NodeReason, NodeState, NodeStatus
from batchdeck.model.parts import written_name
from batchdeck.scheduling.families import topmost
from batchdeck.scheduling.resumed_children import child_to_go_on_with, states_to_go_on_from
from batchdeck.scheduling.teardowns import is_part_of_a_teardown
from batchdeck.store import instances, nodes, triggers
from batchdeck.store.transactions import Tx

_DONE = (*NODE_SUCCESSFUL, NodeStatus.SKIPPED)


def owner_of_file(tx: Tx, instance: Instance) -> Instance | None:
    """Return the instance that was made by the file which this one works on: itself, or one above it."""
    if instance.kind not in (Kind.TRIGGERED, Kind.SUBJOB):
        return None
    top = topmost(tx, instance)
    return top if "file" in (top.triggered_by or {}) else None


def heirs_of(tx: Tx, found: Iterable[Instance]) -> dict[int, int]:
    """For those whose file has fired again, return the id of its newest instance."""
    owners = {instance.id: owner for instance in found if (owner := owner_of_file(tx, instance))}
    heirs = triggers.heirs_to_files(tx.db, owners.values())
    return {key: heirs[owner.id] for key, owner in owners.items() if owner.id in heirs}


def heir_of(tx: Tx, instance: Instance) -> int | None:
    return heirs_of(tx, [instance]).get(instance.id)


def nodes_left(graph: NodeGraph, states: Iterable[NodeState]) -> list[str]:
    """Return the nodes that a run with these states has yet to start."""
    over = {state.name for state in states if state.status not in NODE_IDLE}
    return [name for name in graph.by_name if name not in over]


def may_load_file(tx: Tx, instance: Instance, names: Iterable[str], states: Collection[NodeState]) -> bool:
    """Say whether any of these nodes may read the file, in a run that has these states.

    A teardown does not count, as it is owed whatever became of the file.
    """
    work = set(map(written_name, names)) - tx.written_graph_of(instance).teardown_names
    if not work or is_part_of_a_teardown(tx, instance):
        return False
    return not _are_past_the_file(tx, instance, work, states)


def is_done_with_file(tx: Tx, instance: Instance) -> bool:
    """Say whether it has taken its file away, and all that it has left undone comes after that."""
    states = nodes.states(tx.db, instance.id)
    graph = tx.written_graph_of(instance)
    done = {state.name for state in states if state.status in _DONE}
    undone = graph.by_name.keys() - done - graph.teardown_names
    return bool(undone) and _are_past_the_file(tx, instance, undone, states)


def _are_past_the_file(tx: Tx, instance: Instance, names: set[str], states: Collection[NodeState]) -> bool:
    """Say whether each follows a node that took the file away. A later file is then none of their concern."""
    if _follow_takers(tx, instance, names, states):
        return True
    parent = instances.parent_of(tx.db, instance)
    if parent is None:
        return False
    above = nodes.states(tx.db, parent.id)
    callers = {written_name(state.name) for state in above if state.latest_child_id == instance.id}
    return bool(callers) and _are_past_the_file(tx, parent, callers, above)


def _follow_takers(tx: Tx, instance: Instance, names: set[str], states: Collection[NodeState]) -> bool:
    graph = tx.written_graph_of(instance)
    callers = {state.name for state in states if state.name in names and _goes_on_past_file(tx, graph, state)}
    takers = {written_name(state.name) for state in states if _took_file(tx, state)} - names
    return all(graph.nodes_before(name) & (takers | callers) for name in names - callers)


def _goes_on_past_file(tx: Tx, graph: NodeGraph, state: NodeState) -> bool:
    """Say whether this node takes up a child that has taken the file away, and will not read it again."""
    node = graph.by_name.get(state.name)
    child = node and child_to_go_on_with(tx, node, state)
    if not child:
        return False
    below = states_to_go_on_from(tx, child)
    its_graph = tx.latest_definition(child).graph
    left = set(map(written_name, nodes_left(its_graph, below))) - its_graph.teardown_names
    if left:
        return _follow_takers(tx, child, left, below)
    return any(_took_file(tx, one) for one in below)


def _took_file(tx: Tx, state: NodeState) -> bool:
    if state.status != NodeStatus.SUCCESS:
        return False
    if state.child_id:
        return any(_took_file(tx, below) for below in nodes.states(tx.db, state.child_id))
    return state.reason == NodeReason.TOOK_FILE
