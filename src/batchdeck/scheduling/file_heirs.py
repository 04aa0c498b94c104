"""The instance that stands for a file once it has fired again: the *heir* of those that it made before."""

from collections.abc import Iterable

from batchdeck.model.definitions import NodeGraph
from batchdeck.model.instances import Instance, Kind
from batchdeck.model.nodes import NODE_IDLE, NodeState
from batchdeck.model.parts import written_name
from batchdeck.scheduling.families import topmost
from batchdeck.scheduling.teardowns import is_part_of_a_teardown
from batchdeck.store import triggers
from batchdeck.store.transactions import Tx


def owner_of_file(tx: Tx, instance: Instance) -> Instance | None:
    """Return the instance that was made by the file which this one works on: itself, or one above it."""
    if instance.kind not in (Kind.TRIGGERED, Kind.SUBJOB):
        return None
    top = topmost(tx, instance)
    return top if "file" in (top.triggered_by or {}) else None


def heirs_of(tx: Tx, found: Iterable[Instance]) -> dict[int, int]:
    """For those whose file has fired again, return the id of its newest instance."""
    owners = {instance.id: owner for instance in found if (owner := owner_of_file(tx, instance))}
    heirs = triggers.heirs_to_files(tx.db, owners.values())
    return {key: heirs[owner.id] for key, owner in owners.items() if owner.id in heirs}


def heir_of(tx: Tx, instance: Instance) -> int | None:
    return heirs_of(tx, [instance]).get(instance.id)


def nodes_left(graph: NodeGraph, states: Iterable[NodeState]) -> list[str]:
    """Return the nodes that a run with these states has yet to start."""
    over = {state.name for state in states if state.status not in NODE_IDLE}
    return [name for name in graph.by_name if name not in over]


def may_load_file(tx: Tx, instance: Instance, names: Iterable[str]) -> bool:
    """Say whether any of these nodes is more than a teardown, which is owed whatever became of the file."""
    if set(map(written_name, names)) <= tx.written_graph_of(instance).teardown_names:
        return False
    return not is_part_of_a_teardown(tx, instance)
