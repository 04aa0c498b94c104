"""The children whose work a subjob node would do again."""

from collections.abc import Iterable, Sequence

from batchdeck.model.definitions import Node, NodeGraph
from batchdeck.model.instances import Instance
from batchdeck.model.item_lists import ITEM
from batchdeck.model.nodes import NodeState
from batchdeck.scheduling.families import caller_of
from batchdeck.store import instances
from batchdeck.store.transactions import Tx


def repeated_by_node(
    tx: Tx, parents: Iterable[Instance], graph: NodeGraph, node: Node, states: Sequence[NodeState]
) -> list[Instance]:
    """Return the children of these parents that no node has any longer, but for those of other items.

    A child does not know its node, which may have had another name. So any of the same job counts.
    """
    if node.name in graph.parts:
        return []  # each of its items answers for itself
    job = tx.job(node.config["job"])
    calling = {other.name for other in graph.subjob_nodes if other.config["job"] == node.config["job"]}
    in_use = {state.latest_child_id for state in states if state.name in calling}
    left = [child for child in _children_of(tx, parents, job.id) if child.id not in in_use]
    if ITEM in (node.config.get("params") or {}):
        return left  # their parameters do not say which item they were for
    return _of_item(left, graph.key_of(node.name))


def repeated_by_child(
    tx: Tx, parents: Iterable[Instance], parent: Instance, child: Instance
) -> list[Instance]:
    """Return the same for the node of this child. If it has none any longer, all others of its item count."""
    states = tx.node_states(parent)
    graph = tx.graph_of(parent)
    node = caller_of(child, graph, states)
    if node:
        return repeated_by_node(tx, parents, graph, node, states)
    others = [other for other in _children_of(tx, parents, child.job_id) if other.id != child.id]
    return _of_item(others, _item_of(child))


def _children_of(tx: Tx, parents: Iterable[Instance], job_id: int) -> list[Instance]:
    children = [child for parent in parents for child in instances.children(tx.db, parent.id)]
    return [child for child in children if child.job_id == job_id]


def _of_item(children: list[Instance], item: str | None) -> list[Instance]:
    if item is None:
        return children
    return [child for child in children if _item_of(child) in (item, None)]


def _item_of(child: Instance) -> str | None:
    return (child.run.overrides or {}).get(ITEM)
