"""Which nodes a rerun runs, and which results it takes over from the run before."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from batchdeck.model.definitions import Node, NodeGraph
from batchdeck.model.instances import Instance, Kind
from batchdeck.model.item_inputs import Given
from batchdeck.model.nodes import NODE_DECLINED, NODE_SUCCESSFUL, NodeReason, NodeState, NodeStatus, parts_in
from batchdeck.model.part_reruns import kept_parts
from batchdeck.model.parts import is_part, written_name
from batchdeck.model.policies import OnNodeFailure, RunIf
from batchdeck.model.records import record
from batchdeck.model.reported_parts import left_failing
from batchdeck.model.teardowns import (
    carry_over,
    feeders_of,
    is_owed,
    left_up,
    overtaken,
    pairs_around,
    put_first,
    repeats_for,
)
from batchdeck.model.text import first_few, non_empty

FROM_FAILED = "failed"
FROM_FIRST = "first"


@record
class Choice:
    """What the operator asked for, as it applies to one instance."""

    start: str = FROM_FAILED  # or FROM_FIRST, or a node
    only: tuple[str, ...] = ()
    skip: tuple[str, ...] = ()
    resume: bool = False


class WaitChoice(Enum):
    """What a rerun does about its job's `wait_for`."""

    AWAIT_IF_UNSEEN = auto()
    AWAIT = auto()
    IGNORE = auto()


def ignores_wait(instance: Instance, choice: WaitChoice) -> bool:
    """Say whether the next run may start without its file. A backfill's --ignore-files lasts."""
    if choice == WaitChoice.AWAIT_IF_UNSEEN:
        return instance.run.ignore_wait and instance.kind == Kind.BACKFILL
    return choice == WaitChoice.IGNORE


def why_from_first(
    instance: Instance,
    choice: Choice,
    ran: NodeGraph,
    latest: NodeGraph,
    *,
    upstream_reruns: bool,
    rolled_back: bool,
) -> str | None:
    """Say why a rerun cannot build on the last run's results, if it cannot."""
    if upstream_reruns:
        return "upstream reruns"
    if instance.run.stale:
        return "it is stale"
    if instance.successful and not is_part(choice.start):
        return "it had succeeded"
    if _outline(ran) != _outline(latest):
        return "its nodes have changed"
    if rolled_back:
        return "what it ran was rolled back"
    return None


def _outline(graph: NodeGraph) -> dict[str, tuple[bool, bool]]:
    return {node.name: (node.may_have_parts, node.reports_parts) for node in graph.written.nodes}


@dataclass
class _Start:
    """How a new run begins. Every node that is neither kept nor skipped runs."""

    kept: dict[str, NodeState]
    skipped: list[str]
    words: list[str]  # phrases for the plan
    afresh: Collection[str] = ()  # the nodes that take over nothing, not even a part that succeeded
    pairs: set[str] = field(default_factory=set)  # the set-ups and teardowns that it repeats

    def runs(self, name: str) -> bool:
        is_kept = name in self.kept and self.kept[name].status != NodeStatus.WAITING
        return not is_kept and name not in self.skipped


def kept_nodes(
    choice: Choice,
    graph: NodeGraph,
    states: Sequence[NodeState],
    *,
    has_ended: bool,
    from_first: str | None,
    given: Given | None = None,
) -> tuple[list[NodeState], str]:
    """Return the states that the new run starts with, and that in words. Every other node runs.

    `states` are those of the last run, and `from_first` is the answer of `why_from_first`.
    `given` are its parameters and the outputs of other jobs, if those are known.
    """
    with_parts = graph.with_parts(parts_in(states))
    before = {state.name: state for state in states if state.name in graph.by_name}
    with_parts_before = {state.name: state for state in states if state.name in with_parts.by_name}
    skipped = [name for name in choice.skip if name in with_parts.by_name]
    owed = left_up(graph, before)
    skipped += _needless_teardowns(graph, skipped, owed)
    may_resume = choice.resume
    if choice.only:
        start = _run_only(choice.only, graph, before)
    elif choice.start == FROM_FIRST:
        start = _Start({}, skipped, ["from first"], afresh=graph.by_name)
        may_resume = False
    elif not has_ended:
        start = _Start(dict(with_parts_before), skipped, ["starts regardless of time and upstream"])
    elif from_first:
        start = _Start({}, skipped, [f"from first: {from_first}"], afresh=graph.by_name)
        may_resume = False
    else:
        start = _run_from(choice.start, graph, before, skipped)
    owed = _without_those_given_up(start, owed)
    if with_parts.parts and (has_ended or choice.only):
        _keep_parts(start, choice, with_parts, with_parts_before, owed, given)

    waiting = [state for state in start.kept.values() if state.status == NodeStatus.WAITING]
    going_on = [state.name for state in waiting if state.earlier_child_id]
    if going_on:
        start.words.append(f"the subjob of {first_few(going_on)} keeps what it finished")
    if may_resume:
        _resume_statements(start, with_parts_before)
    if start.pairs.difference(start.skipped):
        start.words.append(_pairs_in_words(graph, start.pairs.difference(start.skipped)))
    start.words += _skips_in_words(start, owed)
    for name in start.skipped:
        whole = written_name(name)
        if is_part(name) and whole not in start.kept:  # a part is known only through its node's list
            start.kept[whole] = NodeState(whole, parts=before[whole].parts)
        start.kept[name] = _as_skipped(with_parts_before.get(name, NodeState(name)))
    for teardown in owed:
        carry_over(graph, teardown, before, start.kept)
    _tear_down_first(start, with_parts, with_parts_before)
    start.words += _what_may_stay(start, graph, owed)
    return list(start.kept.values()), "; ".join(start.words)


def _as_skipped(before: NodeState) -> NodeState:
    return NodeState(
        before.name,
        NodeStatus.SKIPPED,
        reason=NodeReason.OPERATOR,
        details=before.details if is_part(before.name) else None,
        skips_failure=before.status == NodeStatus.FAILED or before.is_forced,
    )


def _needless_teardowns(graph: NodeGraph, skipped: Collection[str], owed: Sequence[Node]) -> list[str]:
    """Return the teardowns that have nothing to do, as all their set-ups are skipped."""
    return [
        teardown.name
        for teardown in graph.teardowns
        if teardown not in owed and teardown.name not in skipped and set(teardown.teardown_of) <= set(skipped)
    ]


def _without_those_given_up(start: _Start, owed: Sequence[Node]) -> list[Node]:
    """Return the teardowns that stay owed. To skip one whose set-up runs gives up only the earlier set-up."""
    given_up = [
        teardown.name
        for teardown in owed
        if teardown.name in start.skipped and any(map(start.runs, teardown.teardown_of))
    ]
    for name in given_up:
        start.skipped.remove(name)
        start.kept.pop(name, None)
    if given_up:
        start.words.append(_not_run_first(given_up))
    return [teardown for teardown in owed if teardown.name not in given_up]


def _tear_down_first(start: _Start, graph: NodeGraph, before: Mapping[str, NodeState]) -> None:
    """Let no set-up start while its earlier one stands. A failed teardown may have left that half gone."""
    names = overtaken(graph.written, start.kept.values())
    for name in names:
        put_first(graph, name, before, start.kept)
    if not names:
        return
    words = f"first tears down what the last run set up, with {first_few(names)}"
    if all(graph.by_name[name].on_failure != OnNodeFailure.IGNORE for name in names):
        sets_up = any(start.runs(set_up) for name in names for set_up in graph.by_name[name].teardown_of)
        words += f", and {'sets up again' if sets_up else 'goes on'} only if that succeeds"
    start.words.insert(0, words)


def _skipped_only_at_first(start: _Start, owed: Sequence[Node]) -> list[str]:
    """Return the skipped parts of the teardowns that run first, and again in full after the new set-up."""
    twice = {teardown.name for teardown in owed if any(map(start.runs, teardown.teardown_of))}
    return [name for name in start.skipped if is_part(name) and written_name(name) in twice]


def _skips_in_words(start: _Start, owed: Sequence[Node]) -> list[str]:
    at_first = _skipped_only_at_first(start, owed)
    for_good = [name for name in start.skipped if name not in at_first]
    words = []
    if at_first:
        words.append(_not_run_first(at_first))
    if for_good:
        words.append(f"skips {first_few(for_good)}")
    return words


def _not_run_first(names: Sequence[str]) -> str:
    return f"does not run {first_few(names)} first, so what the last run set up may stay"


def _what_may_stay(start: _Start, graph: NodeGraph, owed: Sequence[Node]) -> list[str]:
    """Return phrases on what was set up, and the new run will not tear down."""
    given_up = [teardown.name for teardown in owed if teardown.name in start.skipped]
    at_first = _skipped_only_at_first(start, owed)
    parts = [name for name in start.skipped if is_part(name) and name not in at_first]
    given_up += [name for name in parts if written_name(name) in graph.teardown_names]
    if not given_up:
        return []
    return [f"without {first_few(given_up)}, what was set up may stay"]


def _pairs_in_words(graph: NodeGraph, pairs: set[str]) -> str:
    set_ups = first_few(sorted(pairs - graph.teardown_names))
    teardowns = first_few(sorted(pairs & graph.teardown_names))
    parts = non_empty(set_ups and f"the set-up {set_ups}", teardowns and f"the teardown {teardowns}")
    return f"repeats {' and '.join(parts)}"


def _keep_parts(
    start: _Start,
    choice: Choice,
    graph: NodeGraph,
    before: Mapping[str, NodeState],
    owed: Sequence[Node],
    given: Given | None,
) -> None:
    named = {name for name in (*choice.only, choice.start) if is_part(name)}
    whole_skips = {name: NodeState(name) for name in start.skipped if not is_part(name)}
    parts = kept_parts(
        graph,
        before,
        start.kept | whole_skips,
        afresh=start.afresh,
        named=named,
        skipped=start.skipped,
        owed=[teardown.name for teardown in owed],
        only_named=bool(choice.only),
        given=given,
    )
    start.kept |= parts.states
    start.words += parts.words
    in_full = sorted(start.pairs.intersection(map(written_name, named)))
    if in_full:
        start.words.append(f"all of {first_few(in_full)}, as a set-up and its teardown are repeated in full")
    left_out = [name for name, state in parts.states.items() if not can_succeed([state])]
    left_out += left_failing(parts.states.values())
    if named and left_out:
        start.words.append(f"{first_few(left_out)} will not have succeeded")
    if choice.only:
        failing = {written_name(name) for name in left_out}.intersection(map(written_name, named))
        _cut_off_below(start, graph, failing)


def _cut_off_below(start: _Start, graph: NodeGraph, failing: Collection[str]) -> None:
    """Let what follows a node that is bound to fail say so, as no operator chose to skip it."""
    below = {name for whole in failing for name in graph.descendants(whole)}
    for name in below.intersection(start.skipped) - graph.outlasting_failure:
        start.skipped.remove(name)
        start.kept[name] = NodeState(name, NodeStatus.UPSTREAM_FAILED)


def can_succeed(kept: Sequence[NodeState]) -> bool:
    """Say whether a run that starts with these states can succeed. `--only` may leave a failure standing."""
    ended_badly = [state for state in kept if state.status in (NodeStatus.FAILED, NodeStatus.CANCELED)]
    return all(state.ignored or state.is_reported for state in ended_badly) and not left_failing(kept)


def _run_from(first: str, graph: NodeGraph, before: Mapping[str, NodeState], skipped: list[str]) -> _Start:
    """Run what did not succeed. If `first` is a node, also run it and all below it."""
    again: set[str] = set()
    if first != FROM_FAILED:
        again = {written_name(first), *graph.descendants(first)}
    kept = _successes(before, excluding=again)
    declined = {name for name, state in before.items() if state.reason in NODE_DECLINED} - again
    owed = [teardown.name for teardown in left_up(graph, before)]
    repeats = repeats_for(graph, graph.by_name.keys() - kept.keys() - set(skipped), declined, owed)
    again |= repeats.pairs | repeats.judged_again
    kept = _successes(before, excluding=again) | {name: before[name] for name in repeats.still_declined}
    running = [name for name in graph.by_name if name not in skipped and name not in kept]
    kept |= _going_on_with_children(before, set(running) - again)
    if is_part(first) and written_name(first) not in repeats.pairs:
        again.remove(written_name(first))  # its other parts stand
    return _Start(kept, skipped, _running_in_words(graph, running), afresh=again, pairs=repeats.pairs)


def _running_in_words(graph: NodeGraph, running: Sequence[str]) -> list[str]:
    on_failure = [name for name in running if graph.by_name[name].run_if == RunIf.FAILURE]
    others = [name for name in running if name not in on_failure]
    words = [f"runs {first_few(others) or 'no node'}"]
    if on_failure:
        words.append(f"{first_few(on_failure)} only after a failure")
    return words


def _run_only(named: Sequence[str], graph: NodeGraph, before: Mapping[str, NodeState]) -> _Start:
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
    return _Start(kept, skipped, words, afresh=afresh, pairs=pairs)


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
    Nothing is in the way of a teardown, or of a node with a `run_if`.
    """
    running = pairs.union(only)
    ordinary = set(only) - graph.outlasting_failure
    in_the_way = set(running)
    for name in ordinary:
        in_the_way |= graph.ancestors(name)
    kept = _successes(before, excluding=running)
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


def _resume_statements(start: _Start, before: Mapping[str, NodeState]) -> None:
    """Let each SQL node that runs again pass over the statements that it had committed."""
    resumed = [state for state in before.values() if state.committed and state.name not in start.kept]
    resumed = [
        state for state in resumed if not is_part(state.name) or written_name(state.name) in start.kept
    ]
    resumed = [state for state in resumed if written_name(state.name) not in start.pairs]
    for state in resumed:
        start.kept[state.name] = NodeState(state.name, committed=state.committed, outputs=state.outputs)
    if resumed:
        start.words.append("resumes at the failed statement")
