"""Depending on one node of a job: what follows when that node passes, and which outputs it hands on."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from batchdeck.model.flow import Flow
from batchdeck.model.instances import Instance
from batchdeck.model.needs import has_passed
from batchdeck.model.nodes import NodeState, NodeStatus
from batchdeck.model.parts import is_part, written_name
from batchdeck.scheduling import staleness
from batchdeck.scheduling.dependencies import sources_read
from batchdeck.store import needs, nodes
from batchdeck.store.transactions import Tx


def after_nodes_changed(tx: Tx, instance: Instance, changed: Iterable[NodeState]) -> None:
    """Wake those that wait for these nodes, and mark those that had read an earlier result of them."""
    awaited = tx.awaited_nodes()
    if not awaited or not (instance.standing or instance.backfill_id):
        return
    passed = []
    for state in changed:
        if state.name in awaited and has_passed(state):
            needs.wake_dependants_of_node(tx.db, instance, state.name)
        if not state.is_reported and has_passed(state):
            passed.append(state)
        elif state.is_reported and state.name in awaited:
            staleness.mark(tx, _readers_before(tx, instance, state))
    staleness.mark(tx, readers_outdated_by(tx, instance, passed))


def _readers_of_node(tx: Tx, instance: Instance, name: str) -> list[Instance]:
    return staleness.having_read(tx, needs.started_dependants_of_node(tx.db, instance, name))


def _readers_before(tx: Tx, instance: Instance, part: NodeState) -> list[Instance]:
    """Return those that began before a reported part was made, whatever its checks will say.

    Its row also changes as it passes or is described anew, so the times must tell.
    """
    if part.status != NodeStatus.SUCCESS or not instance.standing:
        return []
    readers = _readers_of_node(tx, instance, part.name)
    made_at = part.ended_at or 0
    return [reader for reader in readers if not reader.run.stale and (reader.run.started_at or 0) < made_at]


def newly_passed(flow: Flow) -> list[NodeState]:
    """Return the nodes that have passed in this flow, and are not stored so yet."""
    return [flow.states[name] for name in sorted(flow.changed) if has_passed(flow.states[name])]


def readers_outdated_by(tx: Tx, instance: Instance, passed: Sequence[NodeState]) -> list[Instance]:
    """Return the dependants of single nodes that have read an earlier result of these."""
    renewed = {state.name for state in passed if _has_a_new_result(state)}
    if not renewed or not instance.standing:
        return []
    readers = {}
    for name in _awaited_at_or_after(tx, instance, renewed):
        for reader in _readers_of_node(tx, instance, name):
            if not reader.run.stale:
                readers[reader.id] = reader
    return list(readers.values())


def _has_a_new_result(passed: NodeState) -> bool:
    """Of the nodes that have passed, a failed one was ignored, and a skipped one has declined."""
    return passed.has_succeeded_by_a_try or passed.status in (NodeStatus.FAILED, NodeStatus.SKIPPED)


def _awaited_at_or_after(tx: Tx, instance: Instance, renewed: set[str]) -> Iterator[str]:
    """Yield the awaited nodes among these, and those after them that a rerun has kept."""
    graph = tx.written_graph_of(instance)
    for name in tx.awaited_nodes():
        is_after = not renewed.isdisjoint(graph.nodes_before(name))
        if name in renewed or (is_after and has_passed(tx.node_state(instance, name))):
            yield name


def _needed_nodes(tx: Tx, instance: Instance, source: Instance) -> set[str]:
    """Return the nodes of an upstream instance that it depends on, or none if it needs the whole."""
    if source.job_id in {read.job_id for read in sources_read(tx, instance)}:
        return set()
    upstream = tx.job(source.job_id).name
    dependencies = tx.definition(instance).depends_on
    named = {dependency.node for dependency in dependencies if dependency.job == upstream}
    return set() if "" in named else named


def has_delivered(tx: Tx, instance: Instance, source: Instance) -> bool:
    """Say whether an upstream instance, or all that this one needs of it, has succeeded."""
    if source.successful:
        return True
    needed = _needed_nodes(tx, instance, source)
    return bool(needed) and all(has_passed(tx.node_state(source, name)) for name in needed)


def nodes_read(tx: Tx, instance: Instance, source: Instance) -> list[NodeState]:
    """Return the upstream's nodes whose outputs it gets. A single item gives its own in its node's name."""
    states = nodes.outputs_of(tx.db, source.id)
    needed = _needed_nodes(tx, instance, source)
    if not needed:
        return states
    names = tx.definition(instance).nodes_read_of(tx.definition(source))
    read = {state.name: state for state in states if state.name in names}
    times_named = Counter(map(written_name, needed))
    for item in filter(is_part, needed):
        whole = written_name(item)
        if times_named[whole] == 1:
            read[whole] = replace(tx.node_state(source, item), name=whole)
    return list(read.values())
