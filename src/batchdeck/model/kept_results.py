"""Whether a rerun builds on what an earlier run made, and so on the data which that run had read."""

from collections.abc import Sequence

from batchdeck.model.definitions import NodeGraph
from batchdeck.model.nodes import NodeState, NodeStatus
from batchdeck.model.parts import written_name


def builds_on_older_results(graph: NodeGraph, kept: Sequence[NodeState]) -> bool:
    """Say so of a run that starts with these states.

    What a teardown that runs first takes over is no result: it only clears away the last run.
    """
    clearing = {state.name for state in kept if state.runs_first}
    results = [state for state in kept if written_name(state.name) not in clearing]
    return any(state.holds_work for state in results) or _uses_a_skipped_result(graph, kept)


def _uses_a_skipped_result(graph: NodeGraph, kept: Sequence[NodeState]) -> bool:
    """Say whether anything will find what a skipped node had made. Nothing comes after a last `notify`."""
    ended = {state.name for state in kept if state.status != NodeStatus.WAITING}
    for state in kept:
        had_succeeded = state.is_skipped_by_operator and not state.skipped_undone
        if not had_succeeded or written_name(state.name) not in graph.by_name:
            continue
        if state.outputs or graph.descendants(state.name) - ended - graph.outlasting_failure:
            return True
    return False
