"""What the store says about the teardowns of an instance, and of the runs above it."""

from collections.abc import Iterable, Iterator, Sequence

from batchdeck.model.instances import Instance, Status
from batchdeck.model.nodes import NODE_IDLE, NodeState, NodeStatus
from batchdeck.model.owed_teardowns import lost_teardowns
from batchdeck.model.parts import written_name
from batchdeck.model.teardowns import failed_teardowns, left_up
from batchdeck.store import instances, nodes
from batchdeck.store.transactions import Tx


def has_failed_teardown(tx: Tx, instance: Instance) -> bool:
    graph = tx.graph_of(instance)
    return graph.may_tear_down and bool(failed_teardowns(nodes.states(tx.db, instance.id), graph))


def unfinished_teardowns(tx: Tx, ended: Instance) -> list[str]:
    """Return the teardowns that it owed and did not finish, and those of its subjobs at any depth."""
    graph = tx.written_graph_of(ended)
    if not graph.may_tear_down:
        return []
    states = {state.name: state for state in nodes.states(tx.db, ended.id)}
    names = [teardown.name for teardown in left_up(graph, states)]
    return names + teardowns_owed_below(tx, ended, states.values())


def debtors_within(tx: Tx, ended: Instance) -> Iterator[tuple[Instance, list[str]]]:
    """Yield each of its failed subjobs, and then itself, with the teardowns of its own that it owes."""
    states = {state.name: state for state in nodes.states(tx.db, ended.id)}
    for _, child in _failed_children(tx, states.values()):
        yield from debtors_within(tx, child)
    if owed := left_up(tx.written_graph_of(ended), states):
        yield ended, [teardown.name for teardown in owed]


def is_superseded_debtor(tx: Tx, instance: Instance) -> bool:
    """Say whether it has failed and owes a teardown, while another instance stands for its slot."""
    is_superseded = instance.status == Status.FAILED and not instance.has_own_result
    return is_superseded and bool(unfinished_teardowns(tx, instance))


def leaves_its_slot_alone(tx: Tx, instance: Instance, states: Iterable[NodeState]) -> bool:
    """Say whether it is superseded, and only tears down in a run that starts so. That gives no result."""
    if instance.has_own_result:
        return False
    graph = tx.latest_definition(instance).graph
    ended = {state.name for state in states if state.status not in NODE_IDLE}
    running = graph.by_name.keys() - ended
    return bool(running) and running <= graph.teardown_names


def teardowns_owed_below(tx: Tx, parent: Instance, states: Iterable[NodeState]) -> list[str]:
    """Return the teardowns that the failed or stopped children of these nodes did not finish."""
    names = []
    for _, child in _failed_children(tx, states):
        job = tx.job(child.job_id)
        unfinished = unfinished_teardowns(tx, child)
        if job.project == tx.job(parent.job_id).project:  # whoever sees the parent reads these names
            names += [f"{name} of {job.name}" for name in unfinished]
        elif unfinished:
            names.append("of another project's job")
    return list(dict.fromkeys(names))


def teardowns_passed_over(tx: Tx, instance: Instance, states: Sequence[NodeState]) -> list[str]:
    """Return the teardowns that are given up if an operator lets the run go on past these nodes."""
    graph = tx.graph_of(instance)
    own = [name for name in failed_teardowns(states, graph) if name in graph.teardown_names]
    return own + teardowns_owed_below(tx, instance, states)


def removed_teardowns(tx: Tx, ended: Instance) -> list[str]:
    """Return the teardowns that it still owes, and that a deploy has since taken from its job."""
    ran, latest = tx.written_graph_of(ended), tx.latest_definition(ended).graph
    if not ran.teardowns or ended.version == tx.job(ended.job_id).version:
        return []
    return lost_teardowns(nodes.states(tx.db, ended.id), ran, latest)


def children_going_on(tx: Tx, kept: Sequence[NodeState]) -> Iterator[tuple[str, Instance]]:
    """Yield each subjob node that a rerun takes up again, with the unsuccessful child that goes on."""
    return _failed_children(tx, [state for state in kept if state.status == NodeStatus.WAITING])


def children_left_behind(
    tx: Tx, parent: Instance, states: Sequence[NodeState], kept: Sequence[NodeState]
) -> Iterator[tuple[str, Instance]]:
    """Yield each subjob node that a rerun starts afresh, with the unsuccessful child that it had."""
    written = tx.latest_definition(parent).graph.by_name
    settled = {state.name for state in kept if state.status != NodeStatus.WAITING or state.earlier_child_id}
    afresh = [state for state in states if written_name(state.name) in written and state.name not in settled]
    return _failed_children(tx, afresh)


def _failed_children(tx: Tx, states: Iterable[NodeState]) -> Iterator[tuple[str, Instance]]:
    for state in states:
        child = instances.find(tx.db, state.latest_child_id) if state.latest_child_id else None
        if child and child.finished and not child.successful:
            yield state.name, child


def is_part_of_a_teardown(tx: Tx, instance: Instance) -> bool:
    """Say whether it is the subjob of a teardown, at any depth."""
    parent = instances.parent_of(tx.db, instance)
    if parent is None:
        return False
    teardowns = tx.graph_of(parent).teardown_names
    if teardowns:
        callers = {state.name for state in nodes.states(tx.db, parent.id) if state.child_id == instance.id}
        if callers & teardowns:
            return True
    return is_part_of_a_teardown(tx, parent)
