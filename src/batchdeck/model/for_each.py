"""The rules of a for-each node: which of its items start next, and what their ends make of it."""

import heapq
import json
from collections.abc import Iterable, Iterator, Sequence

from batchdeck.model.definitions import Node
from batchdeck.model.node_types import NodeType
from batchdeck.model.nodes import NODE_IDLE, NodeChanges, NodeReason, NodeState, NodeStatus
from batchdeck.model.outputs import ANY_KEY
from batchdeck.model.policies import OnNodeFailure
from batchdeck.model.teardowns import has_started

SUBJOBS_AT_ONCE = 100  # a subjob takes no place, so nothing else would keep 10,000 from starting in one pass
_MOST_MEGABYTES_GATHERED = 16


class ItemQueue:
    """The items of a for-each node that has started, which it lets go in the list's order."""

    def __init__(self, node: Node, items: Iterable[NodeState]) -> None:
        self._node = node
        self._positions: dict[str, int] = {}
        self._in_line: set[str] = set()
        self._line: list[tuple[int, str]] = []  # a heap, which may still hold those that have left the line
        self._let_go: set[str] = set()  # ready or running
        self._unfinished: set[str] = set()
        self._suspended: set[str] = set()
        for position, state in enumerate(items):
            self._positions[state.name] = position
            self.note(state)

    def note(self, state: NodeState) -> None:
        """Take in the new state of an item."""
        name = state.name
        for names in (self._in_line, self._let_go, self._unfinished, self._suspended):
            names.discard(name)
        if state.status == NodeStatus.RUNNING:
            self._let_go.add(name)
            self._unfinished.add(name)
        elif state.status in NODE_IDLE:
            self._unfinished.add(name)
        elif _has_failed(state) and self._node.on_failure == OnNodeFailure.SUSPEND:
            self._suspended.add(name)
        if state.is_due:
            self._in_line.add(name)
            heapq.heappush(self._line, (self._positions[name], name))

    def let_go(self) -> Iterator[str]:
        """Yield the items that become ready, as far as `parallel` allows."""
        limit = _most_at_once(self._node) or len(self._positions)
        while self._line and len(self._let_go) < limit:
            _, name = heapq.heappop(self._line)
            if name in self._in_line:
                self._in_line.remove(name)
                self._let_go.add(name)
                yield name

    def is_over(self, *, given_up: bool) -> bool:
        """Say whether every item has ended. A suspended one has not, unless the run has given the node up."""
        return not self._unfinished and (given_up or not self._suspended)


def _most_at_once(node: Node) -> int | None:
    if node.parallel is None and node.type == NodeType.SUBJOB:
        return SUBJOBS_AT_ONCE
    return node.parallel


def _has_failed(state: NodeState) -> bool:
    return state.status == NodeStatus.FAILED and not state.ignored


def ending_of(whole: NodeState, items: Sequence[NodeState]) -> tuple[NodeStatus, NodeChanges]:
    """Return how a for-each node ends, now that all its items have."""
    ended_at = max([whole.started_at or 0, *(item.ended_at or 0 for item in items)])
    changes = NodeChanges(ended_at=ended_at, reason=NodeReason.ITEMS, ignored=False, outputs=None)
    if any(map(_has_failed, items)):
        return NodeStatus.FAILED, changes
    if any(item.status == NodeStatus.CANCELED for item in items):
        changes["reason"] = whole.reason or NodeReason.ITEMS
        if not any(map(has_started, items)):  # so it owes no teardown
            changes["started_at"] = None
        return NodeStatus.CANCELED, changes
    if items and all(item.reason == NodeReason.WHEN for item in items):
        changes["reason"] = NodeReason.WHEN
        changes["outputs"] = gathered_outputs(items)
        return NodeStatus.SKIPPED, changes

    outputs = gathered_outputs(items)
    if sum(map(len, outputs.values())) > _MOST_MEGABYTES_GATHERED << 20:
        changes["reason"] = NodeReason.BAD_OUTPUT
        changes["error"] = (
            f"The outputs of its items are over {_MOST_MEGABYTES_GATHERED} MB together; "
            "write large results to files instead."
        )
        return NodeStatus.FAILED, changes
    changes["outputs"] = outputs or None
    if any(item.ignored for item in items):
        changes["ignored"] = True
        return NodeStatus.FAILED, changes
    changes["reason"] = None
    if any(item.ignores_failure for item in items):
        changes["reason"] = NodeReason.SUBJOB_IGNORED
    return NodeStatus.SUCCESS, changes


def gathered_outputs(items: Sequence[NodeState]) -> dict[str, str]:
    """Return a JSON array for each key, in the list's order, with null for an item that did not write it.

    If no item ran to its end, the keys are unknown. Whichever a later node reads then holds only nulls.
    """
    written = [item.outputs or {} for item in items]
    keys = dict.fromkeys(key for outputs in written for key in outputs)
    if not keys and not any(item.has_succeeded_by_a_try for item in items):
        keys = {ANY_KEY: None}
    return {key: json.dumps([outputs.get(key) for outputs in written], ensure_ascii=False) for key in keys}
