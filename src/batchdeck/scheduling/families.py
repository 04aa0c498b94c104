"""The runs above a subjob, and the subjobs below a run."""

from batchdeck.model.instances import Instance
from batchdeck.store import instances
from batchdeck.store.transactions import Tx


def ancestors_of(tx: Tx, instance: Instance) -> list[Instance]:
    """Return the parent of a subjob, then its parent, and so on."""
    parent = instances.parent_of(tx.db, instance)
    if parent is None:
        return []
    return [parent, *ancestors_of(tx, parent)]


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
