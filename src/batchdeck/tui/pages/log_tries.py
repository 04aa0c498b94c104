"""Which try the log viewer shows, and how that try ended."""

from batchdeck.model.instances import Status
from batchdeck.model.nodes import NodeReason, NodeStatus, Try
from batchdeck.model.parts import written_name
from batchdeck.operations.queries.details import Logs, TryLog


def outcome_of(attempt: Try) -> NodeStatus:
    if attempt.ended_at is None:
        return NodeStatus.RUNNING
    if attempt.succeeded:
        return NodeStatus.SUCCESS
    if attempt.reason == NodeReason.WHEN:
        return NodeStatus.SKIPPED
    return NodeStatus.FAILED


def ending_in_words(attempt: Try) -> str:
    if attempt.reason:
        return str(attempt.reason)
    if attempt.exit_code:
        return f"exit {attempt.exit_code}"
    return outcome_of(attempt).value


def try_to_show(logs: Logs, node: str | None, try_id: int | None) -> TryLog | None:
    """Return the try that was chosen, or else one that failed, one that is running, or the last."""
    with_lines = (log for log in logs.of_node(node) if log.attempt.id == try_id and log.log.size())
    for try_log in (*with_lines, *logs.tries):
        if try_log.attempt.id == try_id:
            return try_log
    latest = logs.chosen(node)
    if node and not latest and logs.of_node(node):  # a reported part without lines; its node may say why
        latest = logs.chosen(written_name(node))
    if logs.row.instance.status != Status.SUCCESS:
        for outcome in (NodeStatus.FAILED, NodeStatus.RUNNING):
            for try_log in latest:
                if outcome_of(try_log.attempt) == outcome:
                    return try_log
    return latest[-1] if latest else None


def why_no_log(logs: Logs) -> str:
    state = logs.row.status_word
    if logs.row.why:
        state += f": {logs.row.why}"
    if logs.children:
        return f"It is {state}.\nIts subjobs have logs of their own; o lists them."
    return f"Nothing has run, so there is no log.\nIt is {state}."
