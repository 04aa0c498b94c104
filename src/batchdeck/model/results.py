"""What the result of a try means for its node: what is kept of it, and which policies cover a failure."""

from batchdeck.model.definitions import Node, RetryCause
from batchdeck.model.nodes import NodeChanges, NodeReason, NodeState, NodeStatus, Result
from batchdeck.model.policies import OnNodeFailure, RunIf


def ending_of_try(state: NodeState, result: Result, ended_at: int, *, is_set_up: bool) -> NodeChanges:
    """Return what the node keeps of the result, whichever status follows."""
    ending = NodeChanges(
        exit_code=result.exit_code,
        reason=result.reason,
        ended_at=ended_at,
        due_at=None,
        outputs=result.outputs or None,
        committed=None,
        error=result.error,
        signature=result.signature,
    )
    if result.never_started and state.tries == 1:  # so it owes no teardown
        ending["started_at"] = None
    if state.committed and not result.outputs:  # a resumed script passes over the query that gave them
        ending["outputs"] = state.outputs
    if result.exit_code != 0:
        ending["committed"] = result.committed or state.committed
    if (result.reason or result.exit_code) and is_set_up:
        # Its teardown must hear of all that any try may have made.
        ending["outputs"] = {**(state.outputs or {}), **result.outputs_so_far, **result.outputs} or None
    return ending


def is_retried(node: Node, failure: Result) -> bool:
    """Say whether the node's `retry_on` takes in this failure."""
    if not node.retry_on:
        return True
    if failure.reason == NodeReason.TIMEOUT:
        return RetryCause.TIMEOUT in node.retry_on
    return RetryCause.ERROR in node.retry_on or failure.exit_code in node.retry_on


def is_ignored(node: Node, failure: Result) -> bool:
    """Say whether `on_failure: ignore` covers this failure. Only a teardown may excuse a teardown."""
    if failure.reason == NodeReason.SUBJOB_TEARDOWN and not node.teardown_of:
        return False
    return node.on_failure == OnNodeFailure.IGNORE


def is_undone(node: Node, state: NodeState) -> bool:
    """Say whether the node has work left, so that an operator who skips it gets no real success."""
    if state.status == NodeStatus.FAILED or state.ignores_failure or state.passes_undone:
        return True
    if state.status in (NodeStatus.SUCCESS, NodeStatus.SKIPPED):
        return False
    return node.run_if != RunIf.FAILURE  # a success has no use for such a node
