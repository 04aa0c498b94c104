"""Starting a for-each node, which needs the values that its list is made from."""

from batchdeck.model.definitions import Node
from batchdeck.model.errors import InvalidInput
from batchdeck.model.flow import Flow
from batchdeck.model.instances import Instance
from batchdeck.model.item_inputs import digest_of_inputs
from batchdeck.model.item_lists import items_of, names_in_list
from batchdeck.model.nodes import NodeReason
from batchdeck.scheduling import guards
from batchdeck.scheduling.inputs import inputs_of
from batchdeck.scheduling.node_errors import refuse_node
from batchdeck.store.transactions import Tx


def start_items(tx: Tx, instance: Instance, flow: Flow, node: Node) -> None:
    """Give the node its items, or fail it with what is wrong with its list. Only the flow changes."""
    try:
        items = _items(tx, instance, flow, node)
    except InvalidInput as mistake:
        refuse_node(tx, instance, flow, node, NodeReason.BAD_LIST, f"for_each: {mistake}")
    else:
        made_from = digest_of_inputs(
            node, inputs_of(tx, instance, flow, node.name), instance.run.params or {}
        )
        flow.start_items(node.name, items, tx.now, made_from, _guarded_items(tx, instance, flow, node))


def _guarded_items(tx: Tx, instance: Instance, flow: Flow, node: Node) -> list[str]:
    if node.name not in flow.graph.parts:
        return []
    return list(guards.against_outdated_items(tx, instance, flow.graph, flow.parts_of(node.name)))


def _items(tx: Tx, instance: Instance, flow: Flow, node: Node) -> list[str]:
    assert node.for_each is not None
    state = flow.states[node.name]
    if state.reason == NodeReason.SAME_LIST:
        return state.parts or []
    if state.reason == NodeReason.STILL_OWED and state.parts is not None:
        return state.parts  # what was set up, whatever the list says now
    outputs = inputs_of(tx, instance, flow, node.name).values_for(names_in_list(node.for_each))
    return items_of(node.for_each, (instance.run.params or {}) | outputs)
