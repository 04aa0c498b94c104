"""The runs above a subjob, and the subjobs below a run."""

from collections.abc import Iterable

from batchdeck.model.definitions import Node, NodeGraph
from batchdeck.model.instances import Instance, Status
from batchdeck.model.jobs import JobRecord
from batchdeck.model.node_types import NodeType
from batchdeck.model.nodes import NodeState, NodeStatus
from batchdeck.store import instances
from batchdeck.store.transactions import Tx


def ancestors_of(tx: Tx, instance: Instance) -> list[Instance]:
    """Return the parent of a subjob, then its parent, and so on."""
    parent = instances.parent_of(tx.db, instance)
    if parent is None:
        return []
    return [parent, *ancestors_of(tx, parent)]


def runs_above_own_rerun(tx: Tx, instance: Instance) -> list[Instance]:
    """Return the ancestors of a subjob that is rerun by itself, and none if its parent's node runs it."""
    if instance.run.number == 1:
        return []
    above = ancestors_of(tx, instance)
    states = tx.node_states(above[0]) if above else []
    if any(state.status == NodeStatus.RUNNING and state.child_id == instance.id for state in states):
        return []
    return above


def waiting_reruns_below(tx: Tx, job: JobRecord) -> list[Instance]:
    """Return the children of the job's runs, at any depth, whose own rerun has yet to start."""
    return [
        child
        for name in _subjobs_of(tx, job)
        for child in instances.not_started(tx.db, tx.job(name).id)
        if child.status == Status.WAITING
        and any(parent.job_id == job.id for parent in runs_above_own_rerun(tx, child))
    ]


def _subjobs_of(tx: Tx, job: JobRecord) -> set[str]:
    names = set(tx.definition(job).subjobs)
    return names.union(*(_subjobs_of(tx, tx.job(name)) for name in names))


def caller_of(child: Instance, graph: NodeGraph, states: Iterable[NodeState]) -> Node | None:
    """Return the parent's node that has this child, unless a rerun or a deploy has parted them."""
    for state in states:
        if state.latest_child_id == child.id and state.name in graph.by_name:
            node = graph.by_name[state.name]
            return node if node.type == NodeType.SUBJOB else None
    return None


def topmost(tx: Tx, instance: Instance) -> Instance:
    """Return the instance at the top of its chain of subjobs, which may be itself."""
    return [instance, *ancestors_of(tx, instance)][-1]


def with_subjobs(tx: Tx, instance: Instance) -> list[Instance]:
    """Return the instance and its unfinished subjobs, at any depth."""
    family = [instance]
    for member in family:  # it grows as the loop goes
        if tx.written_graph_of(member).subjob_nodes:
            family += [child for child in instances.children(tx.db, member.id) if not child.finished]
    return family
