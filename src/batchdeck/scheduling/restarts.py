"""Taking from a rerun that waits the results that it had kept, as their data or their code is outdated."""

from batchdeck.model.instances import UNSTARTED, Instance
from batchdeck.model.nodes import NodeState, NodeStatus
from batchdeck.model.parts import is_part
from batchdeck.store import instances, nodes
from batchdeck.store.transactions import Tx


def restarts_on_new_data(reader: Instance) -> bool:
    """Say whether it runs all its nodes if its upstream is made again, where another becomes stale."""
    return reader.run.may_restart and reader.status in UNSTARTED


def restart_on_new_data(tx: Tx, reader: Instance) -> None:
    start_from_first(tx, reader)
    instances.update(tx.db, [reader], stale=False)


def start_from_first(tx: Tx, unstarted: Instance) -> None:
    """Drop the results that it took over. An operator's skips and pauses stay, as do owed teardowns."""
    from batchdeck.model.reruns import FROM_FIRST, Choice, kept_nodes  # slow to import

    states = nodes.states(tx.db, unstarted.id)
    chosen = {state.name: state for state in states if _is_chosen(state)}
    skipped = tuple(name for name, state in chosen.items() if state.is_skipped_by_operator)
    choice = Choice(FROM_FIRST, skip=skipped)
    kept, _ = kept_nodes(choice, tx.written_graph_of(unstarted), states, has_ended=True, from_first=None)
    by_name = {state.name: state for state in kept} | chosen
    nodes.clear(tx.db, [unstarted.id])
    nodes.save(tx.db, ((unstarted.id, state) for state in by_name.values()))
    instances.update(tx.db, [unstarted], flow_revision=tx.state.revision)


def _is_chosen(state: NodeState) -> bool:
    return (state.is_skipped_by_operator or state.status == NodeStatus.PAUSED) and not is_part(state.name)
