"""Which nodes a rerun runs, and which results it takes over from the run before."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto

from batchdeck.model.definitions import NodeGraph
from batchdeck.model.instances import Instance, Kind
from batchdeck.model.nodes import NODE_SUCCESSFUL, NodeReason, NodeState, NodeStatus
from batchdeck.model.policies import OnNodeFailure, RerunPolicy
from batchdeck.model.text import first_few, non_empty

FROM_FAILED, FROM_FIRST = "failed", "first"


@dataclass(frozen=True)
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


def rerun_guard(policy: RerunPolicy, *, has_run: bool, succeeded: bool) -> str | None:
    """Say why a job's `rerun:` forbids running a slot again without --force, if it does."""
    if policy == RerunPolicy.NEVER and has_run:
        return "its job says `rerun: never`; --force overrides that"
    if policy == RerunPolicy.IF_FAILED and succeeded:
        return "it succeeded, and its job says `rerun: if_failed`; --force overrides that"
    return None


def ignores_wait(instance: Instance, choice: WaitChoice) -> bool:
    """Say whether the next run may start without its file. A backfill's --ignore-files lasts."""
    if choice == WaitChoice.AWAIT_IF_UNSEEN:
        return instance.run.ignore_file and instance.kind == Kind.BACKFILL
    return choice == WaitChoice.IGNORE


def why_from_first(
    instance: Instance, ran: NodeGraph, latest: NodeGraph, *, upstream_reruns: bool
) -> str | None:
    causes = {
        "upstream reruns": upstream_reruns,
        "it is stale": instance.run.stale,
        "it had succeeded": instance.successful,
        "its nodes have changed": ran.by_name.keys() != latest.by_name.keys(),
    }
    return next((cause for cause, holds in causes.items() if holds), None)


def kept_nodes(
    choice: Choice, graph: NodeGraph, states: Sequence[NodeState], *, has_ended: bool, from_first: str | None
) -> tuple[list[NodeState], str]:
    """The states that the new run starts with, and that in words. Every other node runs."""
    before = {state.name: state for state in states if state.name in graph.by_name}
    skipped = [name for name in choice.skip if name in graph.by_name]
    starts_over = not choice.only and (choice.start == FROM_FIRST or (has_ended and from_first is not None))
    if choice.only:
        kept = _kept_beside(choice.only, graph, before)
        skipped = [name for name in graph.by_name if name not in choice.only and name not in kept]
        still_failed = [name for name, state in kept.items() if state.status not in NODE_SUCCESSFUL]
        words = non_empty(
            f"only {first_few(choice.only)}",
            still_failed and f"{first_few(still_failed)} will not have succeeded",
        )
    elif starts_over:
        kept, words = {}, [": ".join(non_empty("from first", choice.start != FROM_FIRST and from_first))]
    elif not has_ended:
        kept, words = dict(before), ["starts regardless of time and upstream"]
    else:
        again = {choice.start, *graph.descendants(choice.start)} if choice.start != FROM_FAILED else set()
        kept = {n: state for n, state in before.items() if state.status in NODE_SUCCESSFUL and n not in again}
        running = [name for name in graph.by_name if name not in skipped and name not in kept]
        words = [f"runs {first_few(running)}"]
    if choice.resume and not starts_over:
        resumed = {
            n: NodeState(n, committed=s.committed) for n, s in before.items() if s.committed and n not in kept
        }
        kept |= resumed
        words += non_empty(resumed and "resumes at the failed statement")
    kept |= {name: NodeState(name, NodeStatus.SKIPPED, reason=NodeReason.OPERATOR) for name in skipped}
    return list(kept.values()), "; ".join(non_empty(*words, skipped and f"skips {first_few(skipped)}"))


def _kept_beside(only: Sequence[str], graph: NodeGraph, before: dict[str, NodeState]) -> dict[str, NodeState]:
    """Successes stand. So does a failure that is not in these nodes' way: running others mends nothing."""
    in_the_way = {*only, *(ancestor for name in only for ancestor in graph.ancestors(name))}
    kept = {n: state for n, state in before.items() if state.status in NODE_SUCCESSFUL and n not in only}
    for name, state in before.items():
        if state.status != NodeStatus.FAILED or state.ignored or name in in_the_way:
            continue
        # As a failure it would suspend or abort the new run before the chosen nodes had their turn.
        is_inert = graph.by_name[name].on_failure == OnNodeFailure.FAIL
        kept[name] = state if is_inert else replace(state, status=NodeStatus.CANCELED)
        for below in graph.descendants(name) - kept.keys():
            kept[below] = NodeState(below, NodeStatus.UPSTREAM_FAILED)
    return kept
