"""What the plan of a rerun says about the subjobs below a member, and the runs above it."""

from collections.abc import Sequence

from batchdeck.diagnosis.locks import locks_in_words
from batchdeck.model.instances import Instance
from batchdeck.model.nodes import NodeState, NodeStatus, parts_in
from batchdeck.model.parts import written_name
from batchdeck.model.text import first_few
from batchdeck.scheduling import guards
from batchdeck.scheduling.holds import holds_on_rerun, is_through_parent
from batchdeck.scheduling.locks import locks_above
from batchdeck.scheduling.resumed_children import child_to_go_on_with, rerun_of_child
from batchdeck.scheduling.set_ups_above import torn_down_above
from batchdeck.store.transactions import Tx

_MOST_PHRASES = 3


def subjobs_in_words(tx: Tx, parent: Instance, kept: Sequence[NodeState]) -> list[str]:
    """Return the phrases for what becomes of the children that it has had."""
    return _guarded_items_in_words(tx, parent, kept) + _going_on_in_words(tx, parent, kept)


def parents_in_words(tx: Tx, instance: Instance) -> list[str]:
    """Return the phrases for what a subjob that is rerun by itself has, or lacks, of the runs above it."""
    phrases = []
    inherited = set(locks_above(tx, instance)).difference(tx.latest_definition(instance).lock)
    if inherited:
        phrases.append(f"takes {locks_in_words(sorted(inherited))} of its parent")
    held_by = [hold.name for hold in holds_on_rerun(tx, instance) if is_through_parent(tx, hold, instance)]
    if held_by:
        phrases.append(f"waits for the hold {first_few(held_by)} on its parent")
    torn_down = torn_down_above(tx, instance)
    if torn_down:
        lacking = "a set-up"
        if tx.job(torn_down.by.job_id).project == tx.job(instance.job_id).project:
            lacking = f"the set-up {first_few(torn_down.set_ups)}"
        parent_id = torn_down.by.id
        phrases.append(f"lacks {lacking}, which its parent tore down (`rerun {parent_id}` sets up again)")
    return phrases


def _guarded_items_in_words(tx: Tx, parent: Instance, kept: Sequence[NodeState]) -> list[str]:
    graph = tx.latest_definition(parent).graph.with_parts(parts_in(kept))
    to_start = {state.name for state in kept if state.status == NodeStatus.WAITING}
    items = [state for state in kept if written_name(state.name) in to_start]
    by_item = guards.against_outdated_items(tx, parent, graph, items)
    if not by_item:
        return []
    names = list(dict.fromkeys(veto.name for vetoes in by_item.values() for veto in vetoes))
    return [f"{first_few(names)} keeps {first_few(list(by_item))} even if the inputs differ"]


def _going_on_in_words(tx: Tx, parent: Instance, kept: Sequence[NodeState]) -> list[str]:
    """Return a phrase for each way in which its nodes go on with their children."""
    waiting = [state for state in kept if state.status == NodeStatus.WAITING and state.earlier_child_id]
    if not waiting:
        return []
    graph = tx.latest_definition(parent).graph.with_parts(parts_in(kept))
    subjob_nodes = {node.name: node for node in graph.subjob_nodes}
    callers_by_fate: dict[str, list[str]] = {}
    for state in waiting:
        node = subjob_nodes.get(state.name)
        child = node and child_to_go_on_with(tx, node, state)
        if child:
            callers_by_fate.setdefault(_fate_of(tx, parent, child), []).append(state.name)
    phrases = [f"the subjob of {first_few(callers)} {fate}" for fate, callers in callers_by_fate.items()]
    if len(phrases) > _MOST_PHRASES:
        phrases[_MOST_PHRASES:] = ["other subjobs go on too"]
    return phrases


def _fate_of(tx: Tx, parent: Instance, child: Instance) -> str:
    if child.successful:
        return "has ended, and does not run again"
    if not child.finished:
        return "is waited for"
    if tx.job(child.job_id).project != tx.job(parent.job_id).project:
        return "is rerun"  # whoever sees the parent reads this, so it names no node
    kept, words = rerun_of_child(tx, child)
    return f"is rerun ({'; '.join([words, *subjobs_in_words(tx, child, kept)])})"
