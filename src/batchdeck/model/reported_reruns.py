"""What a rerun takes over of the parts that a node's try has reported."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from batchdeck.model import reported_parts
from batchdeck.model.definitions import Node
from batchdeck.model.graphs import reachable
from batchdeck.model.nodes import EarlierResult, NodeReason, NodeState, NodeStatus, Onward, PartDetails
from batchdeck.model.parts import part_name
from batchdeck.model.text import first_few, non_empty

_Parts = Mapping[str, NodeState]


def with_only_skipped(whole: NodeState, parts: _Parts, skipped: Collection[str]) -> list[NodeState]:
    """Return the states of a node that runs afresh, if it must remember some parts to leave them out.

    It remembers what they check too, so that a plan can tell that those will not pass.
    """
    left_out = {key for key in whole.parts or () if part_name(whole.name, key) in skipped}
    if not left_out:
        return []
    checked = {
        name: reported_parts.waiting_again(part)
        for name, part in parts.items()
        if name not in skipped and left_out.intersection((part.details or {}).get("checks", ()))
    }
    keys = [key for key in whole.parts or () if key in left_out or part_name(whole.name, key) in checked]
    return [NodeState(whole.name, parts=keys, details={}), *checked.values()]


def building_on_last_run(
    node: Node,
    whole: NodeState,
    parts: _Parts,
    *,
    named: Collection[str],
    skipped: Collection[str],
    only_named: bool,
    digest: str | None,
) -> tuple[list[NodeState], list[str]]:
    """Return the first states of a node that builds on its last run, and that in phrases for the plan.

    `digest` is that of the outputs which it will get, if they are known.
    """
    change = _what_has_changed(node, whole, digest)
    if change:
        return with_only_skipped(whole, parts, skipped), [f"all of {node.name}, as {change}"]

    own = [name for name in named if name in parts]
    is_narrowed = bool(own) and only_named
    again, onward = _to_run_again(node, whole, parts, own, skipped, only=is_narrowed)
    running = [name for name in parts if name in again and name not in skipped]
    first_state = _first_state(whole, onward, chosen=running if is_narrowed else None)
    states = [part for name, part in parts.items() if name not in again]
    states += [reported_parts.waiting_again(parts[name]) for name in running]
    if again and not running and whole.has_all_parts:
        first_state = replace(first_state, status=NodeStatus.SKIPPED, reason=NodeReason.OPERATOR)
        return [first_state, *states], [f"no part of {node.name} is left, so it is skipped"]

    standing = [part for part in states if part.name not in skipped]
    leaves_some_out = len(running) < len(parts)
    is_just_as_named = is_narrowed and len(running) == len(own)
    words = []
    if parts and not again and whole.has_all_parts:
        words.append(_finishing_in_words(whole, standing))
    elif onward["followers"] or (leaves_some_out and not is_just_as_named):
        words.append(_running_in_words(whole, running, onward, is_narrowed=is_narrowed))
    if whole.has_all_parts and reported_parts.need_others([parts[name] for name in running]):
        words.append(_company_in_words(running, standing))
    if leaves_some_out and digest is None and not node.teardown_of:
        words.append(f"all of {node.name} if its inputs change")
    return [first_state, *states], words


def _to_run_again(
    node: Node, whole: NodeState, parts: _Parts, named: Sequence[str], skipped: Collection[str], *, only: bool
) -> tuple[set[str], Onward]:
    """Return the parts whose results do not stand, and what the try must settle about a `--from`."""
    if only:
        return _with_checks(node, parts, named) | _in_every_try(parts), Onward(starts=[], followers={})
    following = _following(node, parts, named)
    not_done = {name for name, part in parts.items() if not _stands(part)}
    return not_done | following, _onward(whole, parts, named, following.difference(skipped))


def _first_state(whole: NodeState, onward: Onward, chosen: list[str] | None) -> NodeState:
    """Return the node's own state, whose details tell its next try what a person has asked for."""
    details = PartDetails()
    if chosen is not None:
        details["chosen"] = chosen
    elif onward["starts"]:
        details["onward"] = onward
    return NodeState(
        whole.name,
        parts=whole.parts,
        details=details,
        made_from=whole.made_from,
        has_all_parts=whole.has_all_parts,
    )


def _running_in_words(whole: NodeState, running: Sequence[str], onward: Onward, *, is_narrowed: bool) -> str:
    """Say which parts run, in words that stay true if the project is edited before the try reads it."""
    unsure = {part_name(whole.name, key) for key in onward["followers"]}
    left = first_few([name for name in running if name not in unsure])
    if left:
        left += " (if still selected)"
    following = ""
    if onward["starts"]:
        starts = [part_name(whole.name, key) for key in onward["starts"]]
        following = f"all that now follows {first_few(starts)}"
    former = [name for name in running if name in unsure]
    if former:
        following += f" (at the last try also {first_few(former)})"
    if not whole.has_all_parts:
        unheard = "the parts that it had not reached"
    elif is_narrowed:
        unheard = "any new checks"
    else:
        unheard = "any new parts"
    return f"of {whole.name} only " + ", plus ".join(non_empty(left, following, unheard))


def _finishing_in_words(whole: NodeState, standing: Sequence[NodeState]) -> str:
    """Say what a try does when the last one failed after all its parts."""
    words = f"of {whole.name} only its hooks, plus any new parts"
    if reported_parts.has_harmless(standing):
        return f"{words}; a harmless part may run again with them"
    return f"{words}; a hook cannot run alone, so it may take --from first"


def _company_in_words(running: Sequence[str], standing: Sequence[NodeState]) -> str:
    alone = f"{first_few(running)} cannot run alone"
    if reported_parts.has_harmless(standing):
        return f"{alone}, so a harmless part may run again with it"
    return f"{alone}, and no part was harmless to repeat: --skip it, or repeat every part with --from first"


def _onward(whole: NodeState, parts: _Parts, named: Collection[str], following: Collection[str]) -> Onward:
    """Return what the try must settle. That includes an earlier `--from` whose try never got so far."""
    earlier = reported_parts.onward_of(whole)
    onward = Onward(starts=[], followers={})
    for key in whole.parts or ():
        name = part_name(whole.name, key)
        part = parts[name]
        if name in named or key in earlier["starts"]:
            onward["starts"].append(key)
        elif key in earlier["followers"]:
            onward["followers"][key] = earlier["followers"][key]
        elif name in following and _stands(part):
            onward["followers"][key] = EarlierResult(
                status=part.status.value,
                tries=part.tries,
                started_at=part.started_at,
                ended_at=part.ended_at,
                error=part.error,
            )
    return onward


def _what_has_changed(node: Node, whole: NodeState, digest: str | None) -> str | None:
    if reported_parts.has_changed(node, whole):
        return "it has changed"
    if digest and whole.made_from not in (None, reported_parts.made_from(node, digest)):
        return "its inputs have changed"
    return None


def _stands(part: NodeState) -> bool:
    """Say whether its try reported it as done. One that a person or a `when` skipped does not count."""
    return reported_parts.is_done(part) and part.reason is None


def _in_every_try(parts: _Parts) -> set[str]:
    return {name for name, part in parts.items() if (part.details or {}).get("is_in_every_try")}


def _with_checks(node: Node, parts: _Parts, names: Collection[str]) -> set[str]:
    """Return these parts and their checks, whose earlier results say nothing of what is made anew."""
    keys = [key for name in names for key in (parts[name].details or {}).get("checks", ())]
    return {*names, *(part_name(node.name, key) for key in keys)} & parts.keys()


def _following(node: Node, parts: _Parts, names: Collection[str]) -> set[str]:
    """Return these parts and all that followed them at the last try, with their checks."""
    followers: dict[str, list[str]] = {}
    for name, part in parts.items():
        for key in (part.details or {}).get("after", ()):
            followers.setdefault(part_name(node.name, key), []).append(name)
    return _with_checks(node, parts, {*names, *reachable(names, lambda name: followers.get(name, ()))})
