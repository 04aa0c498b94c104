"""Ending a run early, by a stop, a forced success or `max_runtime`, and the teardowns that outlast that."""

from collections.abc import Iterable, Sequence

from batchdeck.model.flow import Flow
from batchdeck.model.instances import Status
from batchdeck.model.nodes import NODE_IDLE, NodeReason, NodeStatus
from batchdeck.model.policies import RunIf
from batchdeck.model.teardowns import failed_teardowns, is_owed
from batchdeck.model.text import first_few

_UNFINISHED = (*NODE_IDLE, NodeStatus.RUNNING)


def owed_teardowns(flow: Flow) -> list[str]:
    """Return the teardowns that have not ended, and whose set-up has started."""
    return [
        node.name
        for node in flow.graph.written.teardowns
        if flow.states[node.name].status in _UNFINISHED and is_owed(node, flow.states)
    ]


def fate_of_teardowns(owed: Sequence[str], *, given_up: bool) -> str:
    """Say for a plan what becomes of these teardowns, if there are any."""
    if not owed:
        return ""
    if given_up:
        return f"gives up the teardown {first_few(owed)}, so what was set up may stay"
    return f"still runs the teardown {first_few(owed)}"


def final_status(flow: Flow, ending: Status) -> Status:
    """Return the status of a closed run in which nothing is left to do."""
    if failed_teardowns(flow.states.values(), flow.graph):
        return Status.FAILED
    if ending != Status.FAILED:
        return ending
    # Its last nodes may have ended before `max_runtime` could stop them, as while no engine ran.
    if flow.has_failure or _wanted(flow, flow.named(NodeStatus.CANCELED)):
        return flow.outcome()
    if flow.has_failure_in_subjob:
        return Status.FAILURE_IGNORED
    return Status.SUCCESS


def is_still_stopped(flow: Flow, started_at: int) -> bool:
    """Say whether all that a rerun of a teardown lacks are nodes that a stop canceled before it began."""
    if not flow.graph.teardowns or flow.has_failure:
        return False
    canceled = [flow.states[name] for name in flow.named(NodeStatus.CANCELED)]
    return all(
        state.reason == NodeReason.STOPPED and (state.ended_at or 0) <= started_at for state in canceled
    )


def has_work_left(flow: Flow) -> bool:
    """Say whether `max_runtime` has anything to cut short."""
    left = set(flow.named(*_UNFINISHED)) - flow.graph.teardown_names
    return bool(flow.suspended or _wanted(flow, left))


def _wanted(flow: Flow, names: Iterable[str]) -> list[str]:
    """Return these nodes without those that are for a failure, if there has been none."""
    return [name for name in names if flow.has_failure or flow.graph.by_name[name].run_if != RunIf.FAILURE]


def succeed(flow: Flow) -> None:
    """Skip all but the teardowns. The person has seen those that failed so far, and accepts that."""
    flow.close(NodeStatus.SKIPPED, NodeReason.OPERATOR)
    for name in failed_teardowns(flow.states.values(), flow.graph):
        flow.put(name, NodeStatus.FAILED, ignored=True)


def give_up_teardowns(flow: Flow) -> None:
    """Cancel the teardowns that are owed, and mark the running ones, whose processes the caller stops."""
    owed = owed_teardowns(flow)
    parts = [part for name in owed for part in flow.graph.parts.get(name, ())]
    for name in (*owed, *parts):
        if flow.states[name].status not in _UNFINISHED:
            continue
        status = NodeStatus.CANCELED
        if flow.states[name].status == NodeStatus.RUNNING:
            status = NodeStatus.RUNNING
        flow.put(name, status, reason=NodeReason.STOPPED, due_at=None)
