"""The child that a subjob node takes up again, and the states with which that goes on."""

from collections.abc import Sequence

from batchdeck.model.definitions import Node
from batchdeck.model.instances import Instance
from batchdeck.model.nodes import NodeState
from batchdeck.store import instances, nodes
from batchdeck.store.transactions import Tx


def child_to_go_on_with(tx: Tx, node: Node, state: NodeState) -> Instance | None:
    """Return the child of an earlier try of this subjob node, unless the node now names another job."""
    if state.latest_child_id is None:
        return None
    child = instances.find(tx.db, state.latest_child_id)
    if child and child.job_id == tx.job(node.config["job"]).id:
        return tx.supposed(child)
    return None


def kept_by_child(tx: Tx, child: Instance) -> list[NodeState]:
    """Return the node states with which a failed child goes on, as a plain rerun of it would."""
    kept, _ = rerun_of_child(tx, child)
    return kept


def rerun_of_child(tx: Tx, child: Instance) -> tuple[list[NodeState], str]:
    """Return those states, and that in words."""
    # These are slow to import, and `emit` does without.
    from batchdeck.model.owed_teardowns import states_for_latest
    from batchdeck.model.reruns import Choice, kept_nodes, why_from_first
    from batchdeck.scheduling.rollbacks import has_rolled_back_results

    latest = tx.latest_definition(child).graph
    states = nodes.states(tx.db, child.id)
    rolled_back = has_rolled_back_results(tx, child, states)
    cause = why_from_first(
        child, Choice(), tx.written_graph_of(child), latest, upstream_reruns=False, rolled_back=rolled_back
    )
    states = states_for_latest(states, tx.written_graph_of(child), latest, child.run.params or {})
    return kept_nodes(Choice(), latest, states, has_ended=True, from_first=cause)


def states_to_go_on_from(tx: Tx, child: Instance) -> Sequence[NodeState]:
    """Return the states of a child's nodes once its parent has taken it up again."""
    if child.finished and not child.successful:
        return kept_by_child(tx, child)
    return tx.node_states(child)
