"""Subjobs that say `dry_run: true`, and so leave the work of the runs above them undone."""

from collections.abc import Iterable

from batchdeck.model.definitions import Node
from batchdeck.model.instances import Instance
from batchdeck.model.nodes import NodeState
from batchdeck.model.policies import RunIf
from batchdeck.store.transactions import Tx


def nodes_with_dry_subjob(tx: Tx, instance: Instance) -> list[NodeState]:
    """Return the nodes that have succeeded through a dry run, at any depth."""
    if not tx.written_graph_of(instance).subjob_nodes:
        return []
    return [state for state in tx.node_states(instance) if state.has_dry_subjob]


def will_call_a_dry_job(tx: Tx, callers: Iterable[Node]) -> bool:
    """Say whether one of these subjob nodes is bound to lead to a dry run, if nothing fails."""
    for node in callers:
        if node.when or node.run_if == RunIf.FAILURE:
            continue
        called = tx.definition(tx.job(node.config["job"]))
        if called.dry_run or will_call_a_dry_job(tx, called.graph.subjob_nodes):
            return True
    return False
