"""Which nodes of a run have had their turn, and whether the results before a node let it run."""

from collections.abc import Mapping

from batchdeck.model.definitions import Node, NodeGraph
from batchdeck.model.nodes import NODE_DECLINED, NodeChanges, NodeReason, NodeState, NodeStatus
from batchdeck.model.policies import RunIf
from batchdeck.model.teardowns import is_owed


class Clearing:
    """A node is *cleared* once it no longer holds its children back.

    Where a teardown or a `run_if` may wait for it, a failure clears too, and *cuts off* the others below.
    The `states` are those of a flow, which alone changes them.
    """

    def __init__(self, graph: NodeGraph, states: Mapping[str, NodeState]) -> None:
        self._graph = graph
        self._states = states
        self._cleared: set[str] = set()
        self._cut_off: set[str] = set()
        self._after_failure: set[str] = set()  # an ignored one counts too
        self._uncleared_parents = {node.name: len(node.after) for node in graph.nodes}

    def is_cleared(self, name: str) -> bool:
        return name in self._cleared

    def has_its_turn(self, name: str) -> bool:
        """Say whether all its parents are cleared, and it is not."""
        return not self._uncleared_parents[name] and name not in self._cleared

    def clear(self, name: str, *, cuts_off: bool = False) -> list[str]:
        """Mark a node as cleared, and return the children for which it was the last parent."""
        children = self._graph.children[name]
        self._cleared.add(name)
        if cuts_off or name in self._cut_off:
            self._cut_off.update(children)
        if name in self._after_failure or self._states[name].status == NodeStatus.FAILED:
            self._after_failure.update(children)
        freed = []
        for child in children:
            self._uncleared_parents[child] -= 1
            if not self._uncleared_parents[child]:
                freed.append(child)
        return freed

    def ending_without_a_try(self, node: Node) -> tuple[NodeStatus, NodeChanges] | None:
        """Return how a waiting node ends if the results before it say that it must not run."""
        if node.teardown_of:
            if not is_owed(node, self._states):
                return _skipped(NodeReason.NO_SET_UP)
        elif node.run_if == RunIf.FAILURE:
            if node.name not in self._after_failure:
                return _skipped(NodeReason.NO_FAILURE)
        elif node.run_if == RunIf.SUCCESS:
            if node.name in self._cut_off:
                return NodeStatus.UPSTREAM_FAILED, NodeChanges()
            if self._all_parents_declined(node):
                reason = self._states[node.after[0]].reason
                if reason not in NODE_DECLINED:  # that is a teardown which an earlier run owed
                    reason = NodeReason.NO_SET_UP
                return _skipped(reason)
        return None

    def _all_parents_declined(self, node: Node) -> bool:
        """Say whether every parent chose not to run, so that no branch that was taken leads here."""
        return bool(node.after) and all(map(self._has_declined, node.after))

    def _has_declined(self, name: str) -> bool:
        """Say whether a node is on no branch that was taken. A teardown makes no choice of its own."""
        node = self._graph.by_name[name]
        if node.teardown_of:
            return self._all_parents_declined(node)
        return self._states[name].reason in NODE_DECLINED


def _skipped(reason: NodeReason | None) -> tuple[NodeStatus, NodeChanges]:
    return NodeStatus.SKIPPED, NodeChanges(reason=reason)
