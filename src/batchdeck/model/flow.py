"""How the nodes of one run follow each other. A change costs its own edges, not the whole graph."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from typing import Unpack

from batchdeck.model import reported_parts
from batchdeck.model.clearing import Clearing
from batchdeck.model.definitions import Node, NodeGraph
from batchdeck.model.first_teardowns import FirstTeardowns
from batchdeck.model.for_each import ItemQueue, ending_of, gathered_outputs
from batchdeck.model.instances import Status
from batchdeck.model.item_inputs import is_outdated
from batchdeck.model.node_inputs import NodeInputs
from batchdeck.model.nodes import (
    NODE_CUT_SHORT,
    NODE_FAILING,
    NODE_IDLE,
    NODE_IN_DOUBT,
    NodeChanges,
    NodeReason,
    NodeState,
    NodeStatus,
    Result,
    parts_in,
)
from batchdeck.model.outputs import Inputs, Output
from batchdeck.model.parts import is_part, written_name
from batchdeck.model.policies import OnNodeFailure
from batchdeck.model.results import ending_of_try, is_ignored, is_retried, is_undone
from batchdeck.model.times import soonest

_UNSUCCESSFUL = (NodeStatus.FAILED, NodeStatus.CANCELED, NodeStatus.UPSTREAM_FAILED)


class Flow:
    """The states of one run's nodes, and which of them may start.

    A node is *ready* once no parent holds it back (see `Clearing`) and it waits for nothing else.
    The flow writes nothing: its caller stores the `changed` nodes.

    A rerun may begin with teardowns that the last run owed. Nothing else starts until those have ended.

    A for-each node is running for as long as its items are. Its `ItemQueue` says when those are ready.
    The parts that a try reports have states too, but are never `named` and decide nothing: their node does.
    """

    def __init__(self, graph: NodeGraph, states: Iterable[NodeState], *, is_ending: bool = False) -> None:
        self.is_ending = is_ending  # it has been closed, so only teardowns still start
        stored = {state.name: state for state in states}
        self.graph = graph = graph.with_parts(parts_in(stored.values()))
        self.states = {name: stored.get(name) or NodeState(name) for name in graph.by_name}
        self.changed: set[str] = set()
        self.dropped: set[str] = set()  # parts of an earlier list, which its caller deletes
        self.ready: dict[str, None] = {}  # in order of arrival; each needs a process
        self.ready_inline: dict[str, None] = {}  # joins, subjobs and for-each nodes
        self._has_outputs = any(state.outputs for state in self.states.values())
        self._inputs = NodeInputs()
        self._by_status: dict[NodeStatus, set[str]] = {status: set() for status in NodeStatus}
        self._clearing = Clearing(graph, self.states)
        for state in self.states.values():
            self._index(state)
        self._queues: dict[str, ItemQueue] = {}  # of the for-each nodes that are running
        self._first = FirstTeardowns(graph, self.states, self._store, self._has_ended_badly)
        self._propagate(list(graph.roots))
        for name in graph.parts:
            if self.states[name].stands_for_items:
                self._open_queue(name)

    def named(self, *statuses: NodeStatus) -> list[str]:
        return sorted(name for status in statuses for name in self._by_status[status])

    def parts_of(self, name: str) -> list[NodeState]:
        return [self.states[part] for part in self.graph.parts.get(name, ())]

    @property
    def is_running(self) -> bool:
        return bool(self._by_status[NodeStatus.RUNNING])

    @property
    def suspended(self) -> list[str]:
        if self.is_ending:
            return []
        return self._failed_under(OnNodeFailure.SUSPEND)

    @property
    def queued_retries(self) -> list[str]:
        """Return the nodes that an operator has retried, and that have not started again."""
        ready = (self.states[name] for name in (*self.ready, *self.ready_inline))
        return [state.name for state in ready if state.status == NodeStatus.WAITING and state.tries]

    @property
    def aborted(self) -> bool:
        return bool(self._failed_under(OnNodeFailure.ABORT))

    @property
    def has_failure(self) -> bool:
        return bool(self._by_status[NodeStatus.FAILED])

    @property
    def has_failure_in_subjob(self) -> bool:
        """Say whether the child of a node that succeeded has gone on past a failure."""
        return any(self.states[name].ignores_failure for name in self._by_status[NodeStatus.SUCCESS])

    @property
    def next_due(self) -> int | None:
        """Return the moment of the next retry or subjob timeout."""
        timed = [*self._by_status[NodeStatus.RETRYING], *(node.name for node in self.graph.subjob_nodes)]
        return soonest(*(self.states[name].due_at for name in timed))

    def goes_on_with(self, node: Node) -> bool:
        """Say whether the node may do more, now that the run may have been closed or aborted."""
        if self.is_ending:
            return bool(node.teardown_of)
        return node.outlasts_failure or not self.aborted

    def outcome(self) -> Status:
        """Return the status that the nodes give their instance."""
        if self.suspended and not self.aborted:
            return Status.ABNORMAL
        if self.is_running or any(self._by_status[status] for status in NODE_IDLE):
            return Status.RUNNING
        failed = [self.states[name] for name in self._by_status[NodeStatus.FAILED]]
        if any(not state.ignored for state in failed) or self._by_status[NodeStatus.CANCELED]:
            return Status.FAILED
        if failed or self.has_failure_in_subjob:
            return Status.FAILURE_IGNORED
        return Status.SUCCESS

    def inputs_of(self, name: str, upstream: Iterable[Output]) -> Inputs:
        """Return the outputs of other jobs and of all nodes before this one. The next call may change it."""
        if not self._has_outputs:
            return Inputs(upstream)
        return self._inputs.of(name, self.graph, self.states, upstream)

    def put(self, name: str, status: NodeStatus, **changes: Unpack[NodeChanges]) -> None:
        """Give a node this status, and make ready whatever that frees."""
        self._store(name, status, **changes)
        if is_part(name):
            self._follow_items(written_name(name))
        else:
            self._propagate([name])

    def start(self, name: str, now: int, **changes: Unpack[NodeChanges]) -> None:
        """Begin the node's next try."""
        state = self.states[name]
        fresh = NodeChanges(
            tries=state.tries + 1,
            started_at=state.started_at or now,
            ended_at=None,
            exit_code=None,
            reason=None,
            due_at=None,
            child_id=None,
            earlier_child_id=state.latest_child_id,
        )
        if is_part(name):
            fresh["made_from"] = self.states[written_name(name)].made_from
        fresh.update(changes)
        self.put(name, NodeStatus.RUNNING, **fresh)

    def start_items(
        self, name: str, items: Sequence[str], now: int, made_from: str | None, guarded: Collection[str] = ()
    ) -> None:
        """Begin a for-each node. A listed item that a rerun has kept stays, if up to date or `guarded`."""
        self.start(name, now, made_from=made_from)
        self.list_parts(name, items)
        for item in self.parts_of(name):
            if item.status == NodeStatus.UPSTREAM_FAILED:  # an earlier list was refused
                self._store(item.name, NodeStatus.WAITING)
            elif is_outdated(item, made_from) and item.name not in guarded:
                self._store(item.name, NodeStatus.WAITING)
                self.states[item.name] = NodeState(item.name)
        self._open_queue(name)

    def list_parts(self, name: str, keys: Sequence[str]) -> None:
        """Give a running node just these parts. Those that it had keep their states."""
        earlier = self.graph.parts.get(name, {})
        self._store(name, NodeStatus.RUNNING, parts=list(keys))
        self.graph = self.graph.with_parts(parts_in(self.states[node] for node in self.graph.written.by_name))
        present = self.graph.parts[name]
        for part in earlier.keys() - present.keys():
            self._by_status[self.states.pop(part).status].discard(part)
            self.changed.discard(part)
            self.dropped.add(part)
        for part in present:
            if part not in self.states:
                self.states[part] = NodeState(part)
                self._index(self.states[part])

    def put_reported(self, part: NodeState) -> None:
        """Replace the state of a part that a try reports."""
        if part != self.states[part.name]:
            self.states[part.name] = part
            self.changed.add(part.name)

    def finish(self, name: str, result: Result, now: int, *, may_retry: bool) -> None:
        """Take the result of a try, and apply the node's retries and failure policy."""
        node, state = self.graph.by_name[name], self.states[name]
        ended_at = result.ended_at or now
        ending = ending_of_try(state, result, ended_at, is_set_up=self._is_set_up(name))
        if ending["outputs"]:
            self._has_outputs = True
        if node.reports_parts:
            for part in reported_parts.cut_off(self.parts_of(name), result, ended_at):
                self.put_reported(part)
            may_retry &= not reported_parts.is_retry_in_vain(state, self.parts_of(name), result)
            ending["has_all_parts"] = state.has_all_parts or (result.exit_code == 0 and not result.reason)

        if result.reason == NodeReason.WHEN:
            self.put(name, NodeStatus.SKIPPED, **ending)
        elif result.reason in NODE_CUT_SHORT:
            self.put(name, NodeStatus.CANCELED, **ending)
        elif result.reason == NodeReason.SUBJOB_FORCED:
            self.put(name, NodeStatus.FORCED_SUCCESS, **ending)
        elif result.reason in (None, *NODE_IN_DOUBT) and not result.exit_code:
            self.put(name, NodeStatus.SUCCESS, **ending)
        elif may_retry and self._gets_another_try(node, result):
            ending["due_at"] = ended_at + node.delay_before_retry(state.failures)
            ending["failures"] = state.failures + 1
            self.put(name, NodeStatus.RETRYING, **ending)
        else:
            ending["ignored"] = is_ignored(node, result)
            self.put(name, NodeStatus.FAILED, **ending)
            if not ending["ignored"]:
                self._spread_failure(node)

    def retry(self, name: str, *, resume: bool) -> None:
        """Run a failed node again at an operator's word, with its automatic retries afresh."""
        committed = self.states[name].committed if resume else None
        changes = NodeChanges(failures=0, committed=committed)
        if self.graph.by_name[name].reports_parts:
            changes["details"] = reported_parts.without_choice(self.states[name])
        self.put(name, NodeStatus.WAITING, **changes)

    def wake_retries(self, now: int) -> None:
        """Make ready the nodes whose retry delay is over."""
        for name in self.named(NodeStatus.RETRYING):
            due_at = self.states[name].due_at
            if due_at is not None and due_at <= now:
                self.put(name, NodeStatus.RETRYING, due_at=None)

    def close(self, status: NodeStatus, reason: NodeReason) -> None:
        """Give up every node that is not running and has not ended, except the teardowns."""
        self.is_ending = True
        teardowns = self.graph.teardown_names
        for name in teardowns & self._by_status[NodeStatus.PAUSED]:
            self._store(name, NodeStatus.WAITING)
        self._give_up(status, reason, sparing=teardowns)

    def _give_up(self, status: NodeStatus, reason: NodeReason, *, sparing: set[str]) -> None:
        for name in self.named(*NODE_IDLE):
            if name not in sparing:
                self._store(name, status, reason=reason, due_at=None)
        for name in self._queues.keys() - sparing:
            self._store(name, NodeStatus.RUNNING, reason=reason)
        for name in list(self._queues):
            self._follow_items(name)
        if sparing:
            self._propagate(list(self.graph.written.by_name))

    def _is_set_up(self, name: str) -> bool:
        return any(written_name(name) in teardown.teardown_of for teardown in self.graph.written.teardowns)

    def _open_queue(self, name: str) -> None:
        self._queues[name] = ItemQueue(self.graph.by_name[name], self.parts_of(name))
        self._follow_items(name)

    def _follow_items(self, name: str) -> None:
        """Make the next items of a running for-each node ready, and end it once they have all ended."""
        queue = self._queues.get(name)
        if queue is None:
            return
        for item in queue.let_go():
            self._make_ready(self.graph.by_name[item])
        is_given_up = self.states[name].reason is not None or self.is_ending
        if name in self.graph.outlasting_failure and self.aborted:
            is_given_up = True
        if queue.is_over(given_up=is_given_up):
            self._end_for_each(name)

    def _end_for_each(self, name: str) -> None:
        del self._queues[name]
        items = self.parts_of(name)
        status, changes = ending_of(self.states[name], items)
        if changes["reason"] != NodeReason.BAD_OUTPUT and not changes["outputs"] and self._is_set_up(name):
            changes["outputs"] = gathered_outputs(items) or None  # its teardown must know what was made
        if changes["outputs"]:
            self._has_outputs = True
        ended = replace(self.states[name], status=status, **changes)
        self.put(name, status, **changes)
        if changes["reason"] == NodeReason.BAD_OUTPUT:
            self._spread_failure(self.graph.by_name[name])
        elif not ended.lets_children_run:
            self._fail_descendants(name)

    def _give_up_parts(self, whole: NodeState) -> None:
        """End the parts that a rerun had left to run, as their node has ended without starting them."""
        status, reason = whole.status, whole.reason
        if status == NodeStatus.FAILED:
            status, reason = NodeStatus.UPSTREAM_FAILED, None
        for part in self.graph.parts[whole.name]:
            if self.states[part].status in NODE_IDLE:
                self._store(part, status, reason=reason, due_at=None)

    def _gets_another_try(self, node: Node, failure: Result) -> bool:
        has_retries_left = self.states[node.name].failures < node.retries
        return has_retries_left and is_retried(node, failure) and self.goes_on_with(node)

    def _failed_under(self, policy: OnNodeFailure) -> list[str]:
        return [
            name
            for name in self.named(NodeStatus.FAILED)
            if self.graph.by_name[name].on_failure == policy
            and not self.states[name].ignored
            and self.states[name].reason != NodeReason.ITEMS
        ]

    def _spread_failure(self, node: Node) -> None:
        if node.on_failure == OnNodeFailure.ABORT:
            self._fail_descendants(node.name)
            self._give_up(NodeStatus.CANCELED, NodeReason.ABORTED, sparing=self.graph.outlasting_failure)
        elif node.on_failure == OnNodeFailure.SUSPEND:
            return
        elif not is_part(node.name):  # its siblings go on
            self._fail_descendants(node.name)

    def _fail_descendants(self, failed: str) -> None:
        below = self.graph.descendants(failed) - self.graph.outlasting_failure
        for name in below:
            if self.states[name].status in NODE_IDLE:
                self._store(name, NodeStatus.UPSTREAM_FAILED)
        if self.graph.outlasting_failure:
            self._propagate(sorted(below))

    def _index(self, state: NodeState) -> None:
        if not self.graph.by_name[state.name].is_reported:
            self._by_status[state.status].add(state.name)

    def _store(self, name: str, status: NodeStatus, **changes: Unpack[NodeChanges]) -> None:
        if self._clearing.is_cleared(name):  # so later nodes may have got its outputs
            self._inputs.forget()
        if status not in NODE_FAILING:
            changes["error"] = changes["signature"] = None
        state = self.states[name]
        if status == NodeStatus.SKIPPED and changes.get("reason") == NodeReason.OPERATOR:
            state = replace(state, skipped_undone=is_undone(self.graph.by_name[name], state))
        self._by_status[state.status].discard(name)
        self.states[name] = replace(state, status=status, **changes)
        self._index(self.states[name])
        self.ready.pop(name, None)
        self.ready_inline.pop(name, None)
        self.changed.add(name)
        if is_part(name) and written_name(name) in self._queues:
            self._queues[written_name(name)].note(self.states[name])
        elif name in self.graph.parts and status not in (*NODE_IDLE, NodeStatus.RUNNING):
            self._give_up_parts(self.states[name])

    def _propagate(self, names: list[str]) -> None:
        """Make ready or clear these nodes and what follows them.

        A node that was skipped or kept from an earlier run clears only once its own parents
        have, so the order of what lies on both sides of it holds.
        """
        if self._first.left:
            for teardown in self._first.follow(self.graph):
                self._make_ready(teardown)
            if self._first.left:
                return
            self._forget_earlier_outputs()
            names = list(self.graph.roots)
        for name in names:  # grows as nodes clear
            if not self._clearing.has_its_turn(name):
                continue
            node = self.graph.by_name[name]
            if self.states[name].status == NodeStatus.WAITING:
                self._end_unless_wanted(node)
            if self.states[name].is_due:
                self._make_ready(node)
            elif self.states[name].lets_children_run:
                names.extend(self._clearing.clear(name))
            elif self.graph.outlasting_failure and self._has_ended_badly(node):
                names.extend(self._clearing.clear(name, cuts_off=True))

    def _end_unless_wanted(self, node: Node) -> None:
        ending = self._clearing.ending_without_a_try(node)
        if ending:
            status, changes = ending
            self._store(node.name, status, **changes)

    def _forget_earlier_outputs(self) -> None:
        """Drop the outputs that only the first teardowns needed. A resumed script keeps its own."""
        self._inputs.forget()
        for name in self.named(*NODE_IDLE):
            state = self.states[name]
            if state.outputs and not state.committed:
                self._store(name, state.status, outputs=None)

    def _has_ended_badly(self, node: Node) -> bool:
        """Say whether a node will not succeed in this run. A suspended one still may."""
        status = self.states[node.name].status
        if status == NodeStatus.FAILED and node.on_failure == OnNodeFailure.SUSPEND:
            return self.is_ending or self.aborted
        return status in _UNSUCCESSFUL

    def _make_ready(self, node: Node) -> None:
        if node.needs_process and node.for_each is None:
            self.ready[node.name] = None
        else:
            self.ready_inline[node.name] = None
