"""Which nodes a rerun runs, and which results it takes over from the run before."""

from collections.abc import Collection, Mapping, Sequence
from enum import Enum, auto

from batchdeck.model.definitions import Node, NodeGraph
from batchdeck.model.instances import Instance, Kind
from batchdeck.model.item_inputs import Given
from batchdeck.model.new_versions import outline_of
from batchdeck.model.nodes import NodeReason, NodeState, NodeStatus, parts_in
from batchdeck.model.part_reruns import PartRerun, kept_parts
from batchdeck.model.parts import is_part, part_name, written_name
from batchdeck.model.records import record
from batchdeck.model.reported_parts import left_failing
from batchdeck.model.rerun_starts import Start, run_from, run_only
from batchdeck.model.rerun_teardowns import (
    needless_teardowns,
    pairs_in_words,
    skips_in_words,
    tear_down_first,
    what_may_stay,
    without_those_given_up,
)
from batchdeck.model.results import is_undone
from batchdeck.model.teardowns import (
    carry_over,
    left_up,
)
from batchdeck.model.text import first_few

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
    if outline_of(ran) != outline_of(latest):
        return "its nodes have changed"
    if rolled_back:
        return "what it ran was rolled back"
    return None


def kept_nodes(
    choice: Choice,
    graph: NodeGraph,
    states: Sequence[NodeState],
    *,
    has_ended: bool,
    from_first: str | None,
    given: Given | None = None,
    guarded: Collection[str] = (),
) -> tuple[list[NodeState], str]:
    """Return the states that the new run starts with, and that in words. Every other node runs.

    `states` are those of the last run, and `from_first` is the answer of `why_from_first`.
    `given` are its parameters and the outputs of other jobs, if those are known.
    `guarded` are the items that other inputs do not repeat.
    """
    with_parts = graph.with_parts(parts_in(states))
    before = {state.name: state for state in states if state.name in graph.by_name}
    with_parts_before = {state.name: state for state in states if state.name in with_parts.by_name}
    skipped = [name for name in choice.skip if name in with_parts.by_name]
    owed = left_up(graph, before)
    skipped += needless_teardowns(graph, skipped, owed)
    if has_ended or choice.only or choice.start == FROM_FIRST:
        start = _start_of(choice, graph, before, skipped, from_first)
    else:
        start = Start(dict(with_parts_before), skipped, ["starts regardless of time and upstream"])
    owed = without_those_given_up(start, owed)
    if with_parts.parts and (has_ended or choice.only):
        _keep_parts(start, choice, with_parts, with_parts_before, owed, given, guarded)

    if choice.resume and not start.is_from_first:
        _resume_statements(start, with_parts_before)
    start.words += pairs_in_words(start, graph)
    start.words += skips_in_words(start, owed)
    _keep_as_skipped(start, with_parts, with_parts_before)
    for teardown in owed:
        carry_over(graph, teardown, before, start.kept)
    tear_down_first(start, with_parts, with_parts_before)
    start.words += what_may_stay(start, graph, owed)
    return list(start.kept.values()), "; ".join(start.words)


def _start_of(
    choice: Choice, graph: NodeGraph, before: dict[str, NodeState], skipped: list[str], from_first: str | None
) -> Start:
    if choice.only:
        return run_only(choice.only, graph, before)
    if choice.start == FROM_FIRST:
        return Start({}, skipped, ["from first"], afresh=graph.by_name, is_from_first=True)
    if from_first:
        return Start({}, skipped, [f"from first: {from_first}"], afresh=graph.by_name, is_from_first=True)
    first = None if choice.start == FROM_FAILED else choice.start
    return run_from(first, graph, before, skipped)


def _keep_as_skipped(start: Start, graph: NodeGraph, before: Mapping[str, NodeState]) -> None:
    for name in start.skipped:
        whole = written_name(name)
        if is_part(name) and whole not in start.kept:  # a part is known only through its node's list
            start.kept[whole] = NodeState(whole, parts=before[whole].parts)
        start.kept[name] = _as_skipped(graph.by_name[name], before)


def _as_skipped(node: Node, states: Mapping[str, NodeState]) -> NodeState:
    before = states.get(node.name, NodeState(node.name))
    parts = (states.get(part_name(before.name, key)) for key in before.parts or ())
    has_undone_part = any(part and part.passes_undone for part in parts)
    has_work_left = is_undone(node, before) or has_undone_part
    return NodeState(
        before.name,
        NodeStatus.SKIPPED,
        reason=NodeReason.OPERATOR,
        details=before.details if is_part(before.name) else None,
        outputs=None if has_work_left else before.outputs,
        skipped_undone=has_work_left,
    )


def _keep_parts(
    start: Start,
    choice: Choice,
    graph: NodeGraph,
    before: Mapping[str, NodeState],
    owed: Sequence[Node],
    given: Given | None,
    guarded: Collection[str],
) -> None:
    named = {name for name in (*choice.only, choice.start) if is_part(name)}
    whole_skips = {name: NodeState(name) for name in start.skipped if not is_part(name)}
    rerun = PartRerun(
        graph,
        before,
        start.kept | whole_skips,
        afresh=start.afresh,
        named=named,
        skipped=start.skipped,
        owed=[teardown.name for teardown in owed],
        only_named=bool(choice.only),
        given=given,
        guarded=guarded,
    )
    parts = kept_parts(rerun)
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


def _cut_off_below(start: Start, graph: NodeGraph, failing: Collection[str]) -> None:
    """Let what follows a node that is bound to fail say so, as no operator chose to skip it."""
    below = {name for whole in failing for name in graph.descendants(whole)}
    for name in below.intersection(start.skipped) - graph.outlasting_failure:
        start.skipped.remove(name)
        start.kept[name] = NodeState(name, NodeStatus.UPSTREAM_FAILED)


def can_succeed(kept: Sequence[NodeState]) -> bool:
    """Say whether a run that starts with these states can succeed. `--only` may leave a failure standing."""
    ended_badly = [state for state in kept if state.status in (NodeStatus.FAILED, NodeStatus.CANCELED)]
    return all(state.ignored or state.is_reported for state in ended_badly) and not left_failing(kept)


def _resume_statements(start: Start, before: Mapping[str, NodeState]) -> None:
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
