"""Set-ups and their teardowns: where a teardown goes, when it is owed, and what a rerun must repeat."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace

from batchdeck.model.definitions import Node, NodeGraph
from batchdeck.model.graphs import reachable
from batchdeck.model.nodes import NODE_SUCCESSFUL, NodeReason, NodeState, NodeStatus
from batchdeck.model.parts import part_name
from batchdeck.model.records import record

_NEVER_BEGUN = (NodeReason.WHEN, NodeReason.NOT_STARTED, NodeReason.BAD_LIST)


def with_teardowns_in_place(nodes: Sequence[Node]) -> tuple[Node, ...]:
    """Return the nodes with each teardown after its set-ups.

    One that has no `after` also goes after all that follows them, and so after the teardowns within.
    """
    written = NodeGraph(tuple(nodes))
    placed = dict(written.by_name)
    for teardown in written.teardowns:
        after = tuple(dict.fromkeys([*teardown.after, *teardown.teardown_of]))
        placed[teardown.name] = replace(teardown, after=after)

    graph = NodeGraph(tuple(placed.values()))
    unplaced = [teardown for teardown in written.teardowns if not teardown.after]
    innermost_first = sorted(unplaced, key=lambda teardown: -len(graph.ancestors(teardown.name)))
    for teardown in innermost_first:
        last_users = _last_users(NodeGraph(tuple(placed.values())), teardown)
        placed[teardown.name] = replace(teardown, after=(*last_users, *teardown.teardown_of))
    return tuple(placed.values())


def _last_users(graph: NodeGraph, teardown: Node) -> list[str]:
    """Return the last of the nodes that follow the teardown's set-ups, and can end before it."""
    following = _below(graph, teardown.teardown_of)
    users = following.difference(teardown.teardown_of)
    for other in graph.teardowns:
        is_within = other.name != teardown.name and following.issuperset(other.teardown_of)
        if not is_within:
            users -= {other.name, *graph.descendants(other.name)}
    users -= graph.descendants(teardown.name)
    return [name for name in graph.by_name if name in users and users.isdisjoint(graph.children[name])]


def _below(graph: NodeGraph, names: Collection[str]) -> set[str]:
    return reachable(list(names), graph.children.__getitem__)


def has_started(state: NodeState) -> bool:
    """Say whether a node may have done some of its work."""
    never_began = state.tries <= 1 and state.reason in _NEVER_BEGUN
    return state.started_at is not None and not never_began


def _was_wanted(teardown: NodeState) -> bool:
    """Say whether a teardown's own state shows that it has work left, whatever its set-ups say now."""
    if teardown.status in (*NODE_SUCCESSFUL, NodeStatus.SKIPPED):
        return False
    if teardown.reason == NodeReason.TORN_DOWN:
        return False
    is_given_up = teardown.status == NodeStatus.CANCELED
    return is_given_up or teardown.tries > 0 or teardown.reason == NodeReason.STILL_OWED


def is_owed(teardown: Node, states: Mapping[str, NodeState]) -> bool:
    """Say whether there is anything to tear down, as one of its set-ups has started in this run or before."""
    if teardown.name in states and _was_wanted(states[teardown.name]):
        return True
    return any(_has_set_up(states[name], states) for name in teardown.teardown_of if name in states)


def _has_set_up(set_up: NodeState, states: Mapping[str, NodeState]) -> bool:
    if set_up.stands_for_items and set_up.parts:  # its items may all wait for a place
        items = (part_name(set_up.name, key) for key in set_up.parts)
        return any(has_started(states[item]) for item in items if item in states)
    return has_started(set_up)


def failed_teardowns(states: Iterable[NodeState], graph: NodeGraph) -> list[str]:
    """Return the nodes that may have left something set up: failed teardowns, and subjobs that have one."""
    names = graph.teardown_names
    failed = (state for state in states if state.status == NodeStatus.FAILED and not state.ignored)
    return [
        state.name for state in failed if state.name in names or state.reason == NodeReason.SUBJOB_TEARDOWN
    ]


def scope_of(graph: NodeGraph, teardown: Node) -> set[str]:
    """Return the teardown's set-ups, and the nodes that lie between them and it."""
    between = _below(graph, teardown.teardown_of) & graph.ancestors(teardown.name)
    return between.union(teardown.teardown_of)


def pairs_around(graph: NodeGraph, running: Collection[str], owed: Collection[str]) -> set[str]:
    """Return the set-ups and teardowns that must run afresh so that these nodes can run.

    While a teardown is `owed`, its set-up still stands, which is enough for the teardowns within.
    """
    scopes = {teardown.name: scope_of(graph, teardown) for teardown in graph.teardowns}
    for name in owed:
        scopes[name] -= graph.teardown_names
    pairs: set[str] = set()
    while True:
        needed = pairs.union(running)
        reached = [name for name, scope in scopes.items() if not scope.isdisjoint(needed)]
        if not reached:
            return pairs
        for name in reached:
            pairs |= {name, *graph.by_name[name].teardown_of}
            del scopes[name]


@record
class Repeats:
    """What teardowns and `run_if` change about a rerun."""

    pairs: set[str]  # the set-ups and teardowns that run afresh
    judged_again: set[str]  # the nodes with a `run_if`, whose last result says nothing of the new run
    still_declined: set[str]  # they chose not to run, between a set-up and a teardown that are not repeated


def repeats_for(
    graph: NodeGraph, unsuccessful: Collection[str], declined: Collection[str], owed: Collection[str]
) -> Repeats:
    """Return what follows from running these nodes again, some of which had only declined to run."""
    scopes = [scope_of(graph, teardown) | {teardown.name} for teardown in graph.teardowns]
    dormant = set().union(*scopes).intersection(declined)
    conditional = graph.outlasting_failure - graph.teardown_names
    running = set(unsuccessful) - dormant
    while True:
        pairs = pairs_around(graph, running, owed)
        below = _below(graph, running | pairs)
        judged_again = conditional & below
        woken = dormant & (pairs | below)
        if running >= judged_again | woken:
            return Repeats(pairs, judged_again, dormant - woken)
        running |= judged_again | woken


def left_up(graph: NodeGraph, states: Mapping[str, NodeState]) -> list[Node]:
    """Return the teardowns that an ended run owed, and did not bring to success."""
    unsuccessful = {name for name, state in states.items() if state.status not in NODE_SUCCESSFUL}
    return [node for node in graph.teardowns if node.name in unsuccessful and is_owed(node, states)]


def feeders_of(graph: NodeGraph, teardown: str, states: Mapping[str, NodeState]) -> set[str]:
    """Return the nodes whose outputs may tell a teardown what was set up."""
    earlier = graph.ancestors(teardown) - graph.teardown_names
    return {name for name in earlier if name in states and states[name].outputs}


def carry_over(
    graph: NodeGraph, teardown: Node, before: Mapping[str, NodeState], kept: dict[str, NodeState]
) -> None:
    """Keep a teardown owed in the new run, with its list and inputs, even if no set-up starts there."""
    own = kept.get(teardown.name, NodeState(teardown.name))
    if own.status == NodeStatus.WAITING:
        if teardown.for_each is not None:
            own = replace(own, parts=before[teardown.name].parts)
        kept[teardown.name] = replace(own, reason=NodeReason.STILL_OWED)
    for name in feeders_of(graph, teardown.name, before):
        kept[name] = replace(kept.get(name, NodeState(name)), outputs=before[name].outputs)


def set_up_again(graph: NodeGraph, kept: Iterable[NodeState]) -> list[NodeState]:
    """Return the first states of the teardowns whose set-ups run, in a run that starts with these states."""
    states = {state.name: state for state in kept}
    ended = {name for name, state in states.items() if state.status != NodeStatus.WAITING}
    return [
        states.get(teardown.name, NodeState(teardown.name))
        for teardown in graph.teardowns
        if not ended.issuperset(teardown.teardown_of)
    ]


def overtaken(graph: NodeGraph, kept: Iterable[NodeState]) -> list[str]:
    """Return the owed teardowns whose set-ups or feeders would run again, with the owed ones before those."""
    states = {state.name: state for state in kept}
    owed = {name for name, state in states.items() if state.reason == NodeReason.STILL_OWED}
    first = {state.name for state in set_up_again(graph, states.values())} & owed
    for name in owed:
        if any(states[feeder].status == NodeStatus.WAITING for feeder in feeders_of(graph, name, states)):
            first.add(name)
    first |= owed & {earlier for name in first for earlier in graph.ancestors(name)}
    return [teardown.name for teardown in graph.teardowns if teardown.name in first]


def put_first(
    graph: NodeGraph, name: str, before: Mapping[str, NodeState], kept: dict[str, NodeState]
) -> None:
    """Have an owed teardown begin the new run, with the outputs and the progress that it had in the last."""
    last = before[name]
    kept[name] = replace(kept[name], runs_first=True, parts=last.parts, earlier_child_id=last.latest_child_id)
    for part in graph.parts.get(name, ()):
        if part in before and before[part].status in NODE_SUCCESSFUL:
            kept[part] = before[part]
    for earlier in graph.ancestors(name):
        state = kept.get(earlier, NodeState(earlier))
        if state.status == NodeStatus.WAITING and earlier in before and before[earlier].outputs:
            kept[earlier] = replace(state, outputs=before[earlier].outputs)
