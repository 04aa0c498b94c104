"""Finds the handler of each type that `NodeType` lists."""

from functools import cache
from importlib import import_module

from batchdeck.model.node_types import NodeType
from batchdeck.nodes.base.handler import NodeHandler


@cache
def handler_of(node_type: NodeType) -> NodeHandler:
    handler: NodeHandler = import_module(f"batchdeck.nodes.{node_type.value}").HANDLER
    return handler
