"""The work that a copied or restored store has left to do. The home that it came from may have done it."""

from collections import defaultdict
from dataclasses import replace

from batchdeck.model.backfills import PlannedStatus
from batchdeck.model.instances import Instance
from batchdeck.model.nodes import NodeReason, NodeStatus, Result, Try
from batchdeck.model.parts import written_name
from batchdeck.scheduling import generation, planned, rollouts, tries
from batchdeck.store import agenda, backfills, instances, jobs, nodes
from batchdeck.store.transactions import Tx


def lay_out_leftovers(tx: Tx) -> None:
    """End what was running, and store all that has fallen due, where a person can see it and hold it back."""
    _lose_running_nodes(tx)
    _make_overdue_instances(tx)
    _plan_overdue_firings(tx)
    agenda.wake_due(tx.db, tx.now)


def _lose_running_nodes(tx: Tx) -> None:
    """Fail them with no retry, as they may have gone on to succeed in the other home."""
    under_way = instances.all_under_way(tx.db)
    for instance in under_way:
        _use_up_retries(tx, instance)
    lost: dict[int, list[tuple[Try, Result]]] = defaultdict(list)
    for attempt in nodes.open_tries(tx.db):
        lost[attempt.instance_id].append((attempt, Result(reason=NodeReason.LOST)))
    instance_ids = lost.keys() | {instance.id for instance in under_way}
    for instance_id in sorted(instance_ids, reverse=True):  # a child ends before its parent looks at it
        tries.record(tx, instance_id, lost[instance_id])


def _use_up_retries(tx: Tx, instance: Instance) -> None:
    """Leave none to its running nodes, not even to one that only waits for its subjob."""
    written = tx.written_graph_of(instance).by_name
    for state in nodes.states(tx.db, instance.id):
        if state.status == NodeStatus.RUNNING:
            retries = written[written_name(state.name)].retries
            nodes.save(tx.db, [(instance.id, replace(state, failures=retries))])


def _make_overdue_instances(tx: Tx) -> None:
    for job_id in jobs.to_generate(tx.db, tx.now, None):
        if rollouts.open_job(tx, tx.job(job_id)):
            generation.generate_all(tx, tx.job(job_id))


def _plan_overdue_firings(tx: Tx) -> None:
    """Leave each as a pending planned backfill, as only those can be paused."""
    for firing in backfills.all_planned(tx.db, [PlannedStatus.SUBMITTING]):
        backfills.update_planned(tx.db, firing.id, status=PlannedStatus.PENDING)
    while planned.plan_firings(tx):
        pass
