"""The rules of a node whose one try reports its parts: which a try is to run, and what they make of it.

Only the node counts in its run. Its retries and its `on_failure` apply once its try has ended.
"""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import replace

from batchdeck.model.definitions import Node
from batchdeck.model.nodes import (
    NODE_SUCCESSFUL,
    NodeReason,
    NodeState,
    NodeStatus,
    Onward,
    PartDetails,
    Result,
)
from batchdeck.model.part_assignments import Assignment
from batchdeck.model.part_reports import PartReport
from batchdeck.model.parts import written_name
from batchdeck.model.text import first_few

_OPEN = (NodeStatus.WAITING, NodeStatus.RUNNING)
_BY_PARTS = (NodeReason.PARTS, NodeReason.UNREPORTED)


def is_done(part: NodeState) -> bool:
    return part.status in NODE_SUCCESSFUL or part.status == NodeStatus.SKIPPED


def waiting_again(part: NodeState) -> NodeState:
    return NodeState(part.name, details=part.details or {})


def made_from(node: Node, inputs_digest: str | None) -> str:
    """Return what stands for the node's own keys, and after a slash for the outputs that it gets."""
    return f"{hashlib.sha256(node.work.encode()).hexdigest()[:16]}/{inputs_digest or ''}"


def has_changed(node: Node, whole: NodeState) -> bool:
    """Say whether its parts were made by other keys than the node has now."""
    return whole.made_from is not None and not whole.made_from.startswith(made_from(node, None))


def _chosen(whole: NodeState) -> set[str]:
    return set((whole.details or {}).get("chosen", ()))


def _of_this_run(whole: NodeState, parts: Sequence[NodeState]) -> list[NodeState]:
    """Return the parts that the run may repeat, which `--only` and `--skip` narrow."""
    chosen = _chosen(whole)
    if chosen:
        return [part for part in parts if part.name in chosen]
    return [part for part in parts if part.reason != NodeReason.OPERATOR]


def onward_of(whole: NodeState) -> Onward:
    return (whole.details or {}).get("onward") or Onward(starts=[], followers={})


def without_onward(whole: NodeState) -> PartDetails:
    """Return its details once a try has listed what follows, which a retry must then not repeat."""
    details = (whole.details or PartDetails()).copy()
    details.pop("onward", None)
    return details


def without_choice(whole: NodeState) -> PartDetails:
    """Return the details with which it takes in the parts that an `--only` had left out."""
    details = (whole.details or PartDetails()).copy()
    details.pop("chosen", None)
    return details


def need_others(parts: Sequence[NodeState]) -> bool:
    """Say whether there are parts, but none that can run alone."""
    return bool(parts) and all((part.details or {}).get("needs_others") for part in parts)


def has_harmless(parts: Iterable[NodeState]) -> bool:
    """Say whether one has succeeded that may run again, for the sake of those that need others."""
    return any(
        part.status == NodeStatus.SUCCESS and (part.details or {}).get("is_harmless") for part in parts
    )


def left_without_company(whole: NodeState, parts: Sequence[NodeState]) -> list[str]:
    """Return the parts that are left, if a plain rerun would have nothing to run them with."""
    left = [part for part in parts if not is_done(part)]
    if whole.has_all_parts and need_others(left) and not has_harmless(parts):
        return [part.name for part in left]
    return []


def with_more_chosen(whole: NodeState, names: Iterable[str]) -> PartDetails:
    """Return its details once its try has taken on these parts too, which a retry must then not leave out."""
    if not _chosen(whole):
        return whole.details or {}
    return PartDetails(chosen=sorted(_chosen(whole).union(names)))


def to_run(whole: NodeState, parts: Sequence[NodeState]) -> list[NodeState]:
    """Return the known parts that the next try runs. There are none if the last one failed after them all."""
    return [part for part in _of_this_run(whole, parts) if not is_done(part)]


def assignment(whole: NodeState, parts: Sequence[NodeState]) -> Assignment:
    """Return what to tell a try that has just begun."""
    done, wanted = {}, {}
    skipped = []
    for key, part in zip(whole.parts or (), parts, strict=True):
        selector = (part.details or {}).get("selector", "")
        if part.status == NodeStatus.WAITING:
            wanted[key] = selector
        else:
            done[key] = selector
        if part.reason == NodeReason.OPERATOR:
            skipped.append(key)
    onward = onward_of(whole)
    return Assignment(
        done, wanted, bool(_chosen(whole)), skipped, onward["starts"], list(onward["followers"])
    )


def as_before(whole: NodeState, part: NodeState, key: str) -> NodeState:
    """Return a former follower with the result that it had before the rerun."""
    earlier = onward_of(whole)["followers"][key]
    return replace(
        part,
        status=NodeStatus(earlier["status"]),
        tries=earlier["tries"],
        started_at=earlier["started_at"],
        ended_at=earlier["ended_at"],
        error=earlier["error"],
    )


def after_report(part: NodeState, report: PartReport, now: int) -> NodeState:
    """Return the part as the report leaves it. Only running it again replaces what it came to."""
    part = replace(part, details=_details_after(part.details or {}, report))
    if report.is_afresh:
        return replace(waiting_again(part), tries=part.tries)
    if report.status in (NodeStatus.WAITING, part.status):
        return part
    if report.status in (NodeStatus.SKIPPED, NodeStatus.UPSTREAM_FAILED):
        if part.status not in _OPEN:
            return part
        return NodeState(
            part.name, report.status, part.tries, error=report.error or None, details=part.details
        )

    started_at = report.started_at
    if part.status == NodeStatus.RUNNING:
        started_at = started_at or part.started_at
    started_at = min(started_at or report.ended_at or now, now)  # a worker's clock may be ahead
    tries = part.tries + (part.status != NodeStatus.RUNNING)
    fresh = NodeState(part.name, report.status, tries, started_at=started_at, details=part.details)
    if report.status == NodeStatus.RUNNING:
        return fresh
    ended_at = max(min(report.ended_at or now, now), started_at)
    if report.status == NodeStatus.FAILED:
        return replace(fresh, ended_at=ended_at, error=report.error or f"{part.name} failed.")
    return replace(fresh, ended_at=ended_at, error=report.error or None)


def _details_after(earlier: PartDetails, report: PartReport) -> PartDetails:
    details = PartDetails()
    for name in ("after", "checks", "reads", "writes"):
        if getattr(report, name):
            details[name] = list(getattr(report, name))
    if report.selector:
        details["selector"] = report.selector
    if report.needs_others:
        details["needs_others"] = True
    if report.is_harmless:
        details["is_harmless"] = True
    if report.is_in_every_try:
        details["is_in_every_try"] = True
    return details or earlier


def judged(result: Result, parts: Sequence[NodeState]) -> Result:
    """Return the result of a try in the light of its parts. It succeeds only if every one is done."""
    if result.reason not in (None, NodeReason.BAD_OUTPUT):  # such as a stop or a timeout, which says more
        return result
    failed = [part for part in parts if part.status == NodeStatus.FAILED]
    if failed:
        first = min(failed, key=lambda part: (part.ended_at or 0, part.name))
        return replace(result, reason=NodeReason.PARTS, error=first.error)
    undone = [part.name for part in parts if not is_done(part)]
    if undone and not result.is_failure:
        error = f"No success was reported for {first_few(undone)}."
        return replace(result, reason=NodeReason.UNREPORTED, error=error)
    return result


def cut_off(parts: Iterable[NodeState], result: Result, ended_at: int) -> list[NodeState]:
    """Return the parts that had not ended with their try, as they are from now on."""
    reason = result.reason
    if reason in (None, NodeReason.PARTS):
        reason = NodeReason.UNREPORTED
    status = NodeStatus.CANCELED
    if reason == NodeReason.WHEN:
        status = NodeStatus.SKIPPED
    ended = []
    for part in parts:
        if part.status == NodeStatus.RUNNING:
            part = replace(part, ended_at=max(ended_at, part.started_at or 0))
        if part.status in _OPEN:
            ended.append(replace(part, status=status, reason=reason))
    return ended


def is_retry_in_vain(whole: NodeState, parts: Sequence[NodeState], failure: Result) -> bool:
    """Say whether the try failed only by parts that its run leaves out, or that have none to run with."""
    left = to_run(whole, parts)
    if whole.has_all_parts and need_others(left):
        return not has_harmless(parts)
    return failure.reason in _BY_PARTS and not failure.exit_code and not left


def left_failing(kept: Iterable[NodeState]) -> list[str]:
    """Return the parts that a run with these first states leaves out, though they have not succeeded."""
    states = list(kept)
    narrowed = {state.name for state in states if state.status == NodeStatus.WAITING and _chosen(state)}
    parts = [state for state in states if state.is_reported and written_name(state.name) in narrowed]
    return [part.name for part in parts if part.status != NodeStatus.WAITING and not is_done(part)]
