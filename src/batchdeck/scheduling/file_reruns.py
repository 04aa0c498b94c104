"""Which reruns may stand for the new contents of their file: those that load all of it."""

from collections.abc import Mapping, Sequence

from batchdeck.model.instances import Instance
from batchdeck.model.nodes import NODE_IDLE, NodeReason, NodeState
from batchdeck.model.triggers import TriggeredBy, names_of_file
from batchdeck.scheduling.resumed_children import kept_by_child
from batchdeck.store import instances, nodes, triggers
from batchdeck.store.transactions import Tx


def may_take_over(tx: Tx, instance: Instance, kept: Sequence[NodeState]) -> bool:
    """Say whether a rerun that starts with these states does all that a new instance would."""
    return instance.parent_id is None and _runs_everything(tx, kept)


def _runs_everything(tx: Tx, kept: Sequence[NodeState]) -> bool:
    for state in kept:
        if state.status not in NODE_IDLE or state.committed or state.reason == NodeReason.SAME_LIST:
            return False
    children = instances.by_ids(tx.db, [state.earlier_child_id for state in kept if state.earlier_child_id])
    for child in children:
        starts_again = child.finished and not child.successful
        if not starts_again or not _runs_everything(tx, kept_by_child(tx, child)):
            return False
    return True


def left_to_reruns(tx: Tx, job_id: int, causes: Mapping[str, TriggeredBy]) -> set[str]:
    """Return those of these files that a waiting rerun will take over as it starts."""
    by_any_name = {name: file for file, cause in causes.items() for name in names_of_file(cause)}
    left = set()
    for rerun in triggers.unstarted_reruns(tx.db, job_id):
        files = {by_any_name[name] for name in names_of_file(rerun.triggered_by or {}) & by_any_name.keys()}
        if files and may_take_over(tx, rerun, nodes.states(tx.db, rerun.id)):
            left |= files
    return left
