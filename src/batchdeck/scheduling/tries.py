"""Making tries, and recording how they ended."""

from collections.abc import Sequence
from dataclasses import replace

from batchdeck.model import reported_parts
from batchdeck.model.instances import Instance
from batchdeck.model.nodes import NodeReason, Result, Try
from batchdeck.scheduling import timers
from batchdeck.scheduling.learning import learn_datasets
from batchdeck.scheduling.node_errors import with_signature
from batchdeck.scheduling.places import group_of_node
from batchdeck.scheduling.reported_parts import start_reporting
from batchdeck.scheduling.runs import finish_node, flow_of
from batchdeck.store import instances, nodes
from batchdeck.store.transactions import Tx


def make_tries(tx: Tx, instance: Instance, names: Sequence[str], executor: str, origin: str) -> list[Try]:
    """Start these nodes in the run's flow, and store a try for each."""
    flow = flow_of(tx, instance)
    fresh = []
    for name in names:
        node = flow.graph.by_name[name]
        reported_to = None
        if node.reports_parts:
            start_reporting(tx, instance, flow, node)
            reported_to = 0
        else:
            flow.start(name, tx.now)
        fresh.append(
            Try(
                id=0,
                instance_id=instance.id,
                run=instance.run.number,
                node=name,
                number=flow.states[name].tries,
                resource_group=group_of_node(tx, instance, name),
                repair=instance.run.repair,
                executor=executor,
                origin=origin,
                started_at=tx.now,
                timeout=node.timeout,
                reported_to=reported_to,
            )
        )
    nodes.add_tries(tx.db, fresh)
    return fresh


def record(tx: Tx, instance_id: int, ended: Sequence[tuple[Try, Result]]) -> None:
    """Store the results of some tries of one instance, and advance it."""
    instance = instances.get(tx.db, instance_id)
    store_results(tx, instance, ended)
    timers.advance(tx, instance)
    for attempt, _ in ended:
        if attempt.reported_to is not None:
            learn_datasets(tx, instance, attempt)


def store_results(tx: Tx, instance: Instance, ended: Sequence[tuple[Try, Result]]) -> None:
    """End these tries, and give their results to the run's flow. The caller then advances the instance."""
    for attempt, result in ended:
        if _ended_by_stop(attempt, result):
            result = replace(result, reason=attempt.stop_reason)
        if attempt.reported_to is not None:
            result = reported_parts.judged(result, flow_of(tx, instance).parts_of(attempt.node))
        result = with_signature(result, tx.job(instance.job_id).name)
        ended_at = min(result.ended_at or tx.now, tx.now)
        nodes.update_try(
            tx.db,
            attempt,
            ended_at=ended_at,
            exit_code=result.exit_code,
            reason=result.reason,
            error=result.error,
            signature=result.signature,
        )
        finish_node(tx, instance, attempt.node, replace(result, ended_at=ended_at))


def _ended_by_stop(attempt: Try, result: Result) -> bool:
    """Say whether a request to stop is why the try ended.

    A try that had succeeded before any signal was sent did its work, whatever was asked meanwhile.
    """
    if not attempt.stop_reason or result.reason == NodeReason.WHEN:
        return False
    was_signaled = bool(attempt.signaled_at) and not result.unsignaled
    return was_signaled or result.exit_code != 0
