"""What a run that has not started keeps of its nodes' states, when it takes another version of its job."""

from collections.abc import Sequence
from dataclasses import replace

from batchdeck.model.definitions import NodeGraph
from batchdeck.model.nodes import NODE_IDLE, NODE_NOT_NEEDED, NodeState, NodeStatus
from batchdeck.model.parts import is_part, written_name

CHOSEN = (NodeStatus.SKIPPED, NodeStatus.PAUSED)  # by an operator, as the run has not started


def outline_of(graph: NodeGraph) -> dict[str, tuple[bool, bool]]:
    """Return the written nodes, each with the kind of parts that it may have."""
    return {node.name: (node.may_have_parts, node.reports_parts) for node in graph.written.nodes}


def _links_of(graph: NodeGraph) -> dict[str, tuple[object, ...]]:
    """Return what decides whether each node is needed, given how the others have ended."""
    return {node.name: (node.after, node.teardown_of, node.run_if) for node in graph.written.nodes}


def keeps_every_state(old: NodeGraph, new: NodeGraph) -> bool:
    return outline_of(old) == outline_of(new) and _links_of(old) == _links_of(new)


def states_carried_over(states: Sequence[NodeState], old: NodeGraph, new: NodeGraph) -> list[NodeState]:
    """Return the states that still mean something.

    The skips and pauses of nodes that are gone must not return with the node. A node that has yet to run
    loses its parts, unless it still has parts of that kind. One that was not needed, such as the teardown
    of a skipped set-up, is judged again if the links have changed.
    """
    if _links_of(old) != _links_of(new):
        states = [state for state in states if state.reason not in NODE_NOT_NEEDED]
    before, after = outline_of(old), outline_of(new)
    to_run = [state.name for state in states if state.parts is not None and state.status in NODE_IDLE]
    losing_parts = {name for name in to_run if name in before and before[name] != after.get(name)}
    carried = []
    for state in states:
        whole = written_name(state.name)
        if state.status in CHOSEN and whole not in after:
            continue
        if whole not in losing_parts:
            carried.append(state)
        elif not is_part(state.name):
            carried.append(replace(state, parts=None, details=None, made_from=None, has_all_parts=False))
    return carried
