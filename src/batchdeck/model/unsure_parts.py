"""The fewest and the most parts that a node's next try may make again. Only that try reads the project."""

from collections.abc import Iterator, Sequence

from batchdeck.model import reported_parts
from batchdeck.model.nodes import NodeState, NodeStatus
from batchdeck.model.parts import part_name


def with_fewest_repeated(states: Sequence[NodeState]) -> list[NodeState]:
    """Return the states of a run if none of the former followers still follows where its rerun starts."""
    by_name = {state.name: state for state in states}
    for whole in _about_to_report(states):
        for key in reported_parts.onward_of(whole)["followers"]:
            name = part_name(whole.name, key)
            if name in by_name and by_name[name].status == NodeStatus.WAITING:
                by_name[name] = reported_parts.as_before(whole, by_name[name], key)
    return list(by_name.values())


def with_most_repeated(states: Sequence[NodeState]) -> list[NodeState]:
    """Return the states of a run if its tries take on every kept part that they may."""
    by_name = {state.name: state for state in states}
    for whole in _about_to_report(states):
        names = (part_name(whole.name, key) for key in whole.parts or ())
        parts = [by_name[name] for name in names if name in by_name]
        if _may_repeat_kept_parts(whole, parts):
            succeeded = [part for part in parts if part.status == NodeStatus.SUCCESS]
            by_name |= {part.name: reported_parts.waiting_again(part) for part in succeeded}
    return list(by_name.values())


def _about_to_report(states: Sequence[NodeState]) -> Iterator[NodeState]:
    for state in states:
        if state.parts and state.details is not None and state.status == NodeStatus.WAITING:
            yield state


def _may_repeat_kept_parts(whole: NodeState, parts: Sequence[NodeState]) -> bool:
    """Any may follow the start of a `--from` by now, or be the harmless one that a hook runs with."""
    if reported_parts.onward_of(whole)["starts"]:
        return True
    left = reported_parts.to_run(whole, parts)
    return not left or any(reported_parts.need_others([part]) for part in left)
