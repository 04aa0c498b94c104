"""Which written nodes a rerun runs: from those that failed, from a named one, or only some."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import field, replace

from batchdeck.model.definitions import NodeGraph
from batchdeck.model.nodes import NODE_DECLINED, NODE_SUCCESSFUL, NodeReason, NodeState, NodeStatus
from batchdeck.model.parts import is_part, written_name
from batchdeck.model.policies import OnNodeFailure, RunIf
from batchdeck.model.records import mutable_record
from batchdeck.model.teardowns import (
    feeders_of,
    is_owed,
    left_up,
    pairs_around,
    repeats_for,
)
from batchdeck.model.text import first_few


@mutable_record
class Start:
    """How a new run begins. Every node that is neither kept nor skipped runs."""

    kept: dict[str, NodeState]
    skipped: list[str]
    words: list[str]  # phrases for the plan
    afresh: Collection[str] = ()  # the nodes that take over nothing, not even a part that succeeded
    pairs: set[str] = field(default_factory=set)  # the set-ups and teardowns that it repeats
    is_from_first: bool = False  # so not even a SQL node resumes

    def runs(self, name: str) -> bool:
        is_kept = name in self.kept and self.kept[name].status != NodeStatus.WAITING
        return not is_kept and name not in self.skipped


def run_from(
    first: str | None, graph: NodeGraph, before: Mapping[str, NodeState], skipped: list[str]
) -> Start:
    """Run what did not succeed. If a `first` node is given, also run it and all below it."""
    again: set[str] = set()
    if first:
        again = {written_name(first), *graph.descendants(first)}
    kept = _successes(before, excluding=again)
    declined = {name for name, state in before.items() if state.reason in NODE_DECLINED} - again
    owed = [teardown.name for teardown in left_up(graph, before)]
    repeats = repeats_for(graph, graph.by_name.keys() - kept.keys() - set(skipped), declined, owed)
    again |= repeats.pairs | repeats.judged_again
    kept = _successes(before, excluding=again) | {name: before[name] for name in repeats.still_declined}
    running = [name for name in graph.by_name if name not in skipped and name not in kept]
    kept |= _going_on_with_children(before, set(running) - again)
    if first and is_part(first) and written_name(first) not in repeats.pairs:
        again.remove(written_name(first))  # its other parts stand
    return Start(kept, skipped, _running_in_words(graph, running), afresh=again, pairs=repeats.pairs)


def _running_in_words(graph: NodeGraph, running: Sequence[str]) -> list[str]:
    on_failure = [name for name in running if graph.by_name[name].run_if == RunIf.FAILURE]
    others = [name for name in running if name not in on_failure]
    words = [f"runs {first_few(others) or 'no node'}"]
    if on_failure:
        words.append(f"{first_few(on_failure)} only after a failure")
    return words


def run_only(named: Sequence[str], graph: NodeGraph, before: Mapping[str, NodeState]) -> Start:
    """Run just these nodes, with the set-ups and teardowns that they need."""
    only = [written_name(name) for name in named]
    owed = [teardown.name for teardown in left_up(graph, before)]
    pairs = pairs_around(graph, only, owed)
    # A teardown cannot stay owed while what it reads is made anew.
    overtaken_here = {name for name in owed if not feeders_of(graph, name, before).isdisjoint(only)}
    kept = _kept_beside(only, pairs | overtaken_here, graph, before)
    skipped = [name for name in graph.by_name if name not in (*only, *pairs) and name not in kept]
    words = [f"only {first_few(named)}"]
    on_failure = [name for name in named if graph.by_name[written_name(name)].run_if == RunIf.FAILURE]
    if on_failure:
        words.append(f"{first_few(on_failure)} only after a failure")
    still_owed = [name for name in owed if name in skipped and before[name].reason != NodeReason.OPERATOR]
    if still_owed:
        skipped = [name for name in skipped if name not in still_owed]
        words.append(f"also the teardown {first_few(still_owed)}, which is still owed")
    in_vain = [name for name in only if name in graph.teardown_names and name not in pairs]
    in_vain = [name for name in in_vain if not is_owed(graph.by_name[name], before)]
    if in_vain:
        words.append(f"{first_few(in_vain)} is skipped, as nothing was set up")
    still_failed = [name for name, state in kept.items() if state.status not in NODE_SUCCESSFUL]
    if still_failed:
        words.append(f"{first_few(still_failed)} will not have succeeded")
    below_another = {below for name in only for below in graph.descendants(name)}
    kept |= _going_on_with_children(before, set(only) - below_another - pairs)
    succeeded = {name for name in named if name in before and before[name].status in NODE_SUCCESSFUL}
    afresh = below_another.intersection(named) | succeeded | pairs  # a named part stands for itself alone
    return Start(kept, skipped, words, afresh=afresh, pairs=pairs)


def _going_on_with_children(before: Mapping[str, NodeState], names: Collection[str]) -> dict[str, NodeState]:
    """Return a state for each of these subjob nodes that did not succeed, which remembers its child."""
    return {
        name: NodeState(name, earlier_child_id=state.latest_child_id)
        for name, state in before.items()
        if name in names and state.latest_child_id and state.status not in NODE_SUCCESSFUL
    }


def _kept_beside(
    only: Sequence[str], pairs: set[str], graph: NodeGraph, before: Mapping[str, NodeState]
) -> dict[str, NodeState]:
    """Return the results that stand while only these nodes run.

    Successes stand. So does a failure that is not in these nodes' way: running others mends nothing.
    An ignored failure is in no node's way, and nothing is in that of a teardown or a node with a `run_if`.
    """
    running = pairs.union(only)
    ordinary = set(only) - graph.outlasting_failure
    in_the_way = set(running)
    for name in ordinary:
        in_the_way |= graph.ancestors(name)
    kept = _successes(before, excluding=running)
    kept |= {name: state for name, state in before.items() if state.ignored and name not in running}
    owed = {teardown.name for teardown in left_up(graph, before)}
    for name, state in before.items():
        is_undone = state.status == NodeStatus.CANCELED and name not in in_the_way
        if is_undone and (not ordinary or name in graph.teardown_names):
            kept[name] = state
        if state.status != NodeStatus.FAILED or state.ignored or name in in_the_way:
            continue
        if graph.by_name[name].on_failure == OnNodeFailure.FAIL:
            kept[name] = state
        else:  # as a failure it would suspend or abort the new run before the chosen nodes had their turn
            kept[name] = replace(state, status=NodeStatus.CANCELED)
        for below in graph.descendants(name) - kept.keys() - running - owed:
            kept[below] = NodeState(below, NodeStatus.UPSTREAM_FAILED)
    return kept


def _successes(states: Mapping[str, NodeState], *, excluding: Collection[str]) -> dict[str, NodeState]:
    return {
        name: state
        for name, state in states.items()
        if state.status in NODE_SUCCESSFUL and name not in excluding
    }
