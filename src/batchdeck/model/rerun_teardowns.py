"""What a rerun does about teardowns that are owed or skipped, and how its plan says so."""

from collections.abc import Collection, Mapping, Sequence

from batchdeck.model.definitions import Node, NodeGraph
from batchdeck.model.nodes import NodeState
from batchdeck.model.parts import is_part, written_name
from batchdeck.model.policies import OnNodeFailure
from batchdeck.model.rerun_starts import Start
from batchdeck.model.teardowns import (
    overtaken,
    put_first,
)
from batchdeck.model.text import first_few, non_empty


def needless_teardowns(graph: NodeGraph, skipped: Collection[str], owed: Sequence[Node]) -> list[str]:
    """Return the teardowns that have nothing to do, as all their set-ups are skipped."""
    return [
        teardown.name
        for teardown in graph.teardowns
        if teardown not in owed and teardown.name not in skipped and set(teardown.teardown_of) <= set(skipped)
    ]


def without_those_given_up(start: Start, owed: Sequence[Node]) -> list[Node]:
    """Return the teardowns that stay owed.

    With `--skip drop`, while its set-up `create` runs again, `drop` is not run first for the last run's
    `create`. It still follows the new one, so it leaves the skipped nodes.
    """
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


def tear_down_first(start: Start, graph: NodeGraph, before: Mapping[str, NodeState]) -> None:
    """Begin with the owed teardowns whose set-ups run again.

    What the last run set up is still there, or half gone, so nothing may be set up over it.
    """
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


def _skipped_only_at_first(start: Start, owed: Sequence[Node]) -> list[str]:
    """Return the skipped parts of the teardowns that run first, and again in full after the new set-up."""
    twice = {teardown.name for teardown in owed if any(map(start.runs, teardown.teardown_of))}
    return [name for name in start.skipped if is_part(name) and written_name(name) in twice]


def skips_in_words(start: Start, owed: Sequence[Node]) -> list[str]:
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


def what_may_stay(start: Start, graph: NodeGraph, owed: Sequence[Node]) -> list[str]:
    """Return phrases on what was set up, and the new run will not tear down."""
    given_up = [teardown.name for teardown in owed if teardown.name in start.skipped]
    at_first = _skipped_only_at_first(start, owed)
    parts = [name for name in start.skipped if is_part(name) and name not in at_first]
    given_up += [name for name in parts if written_name(name) in graph.teardown_names]
    if not given_up:
        return []
    return [f"without {first_few(given_up)}, what was set up may stay"]


def pairs_in_words(start: Start, graph: NodeGraph) -> list[str]:
    """Return a phrase on the set-ups and teardowns that are repeated, if any are."""
    pairs = start.pairs.difference(start.skipped)
    if not pairs:
        return []
    set_ups = first_few(sorted(pairs - graph.teardown_names))
    teardowns = first_few(sorted(pairs & graph.teardown_names))
    parts = non_empty(set_ups and f"the set-up {set_ups}", teardowns and f"the teardown {teardowns}")
    return [f"repeats {' and '.join(parts)}"]
