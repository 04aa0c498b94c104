"""Which parameters and outputs an item was made from, so that the items of one node never mix two sets."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from batchdeck.model.definitions import Node
from batchdeck.model.nodes import NodeReason, NodeState
from batchdeck.model.outputs import Inputs, Output


class Given(NamedTuple):
    """What a run gets from outside its own nodes."""

    params: Mapping[str, str]
    upstream: Sequence[Output]


def unread_list(node: Node) -> str | None:
    """Return the variable that holds a for-each node's list, unless its items name that too."""
    if isinstance(node.for_each, str) and node.for_each not in f"{node.config} {node.when}":
        return node.for_each
    return None


def digest_of_inputs(node: Node, inputs: Inputs, params: Mapping[str, str]) -> str | None:
    """Return what stands for the values that the node's items get. A new list alone changes no item.

    A teardown has none, as a new set-up is the only reason to repeat one of its items.
    """
    if node.teardown_of:
        return None
    left_out = unread_list(node)
    values = {name: value for name, value in {**params, **inputs.variables}.items() if name != left_out}
    return hashlib.sha256(json.dumps(values, sort_keys=True).encode()).hexdigest()[:16]


def may_be_outdated(item: NodeState) -> bool:
    """Say whether it came to a result of its own which lets the run go on. A person's word stands."""
    has_result = item.has_succeeded_by_a_try or item.ignored or item.reason == NodeReason.WHEN
    return has_result and item.made_from is not None


def is_outdated(item: NodeState, digest: str | None) -> bool:
    return digest is not None and may_be_outdated(item) and item.made_from != digest
