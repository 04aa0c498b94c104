"""What a rerun takes over of the parts of a node, once it is known which written nodes run."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import field, replace

from batchdeck.model import reported_reruns
from batchdeck.model.definitions import NodeGraph
from batchdeck.model.errors import InvalidInput
from batchdeck.model.item_inputs import Given, digest_of_inputs, is_outdated, may_be_outdated
from batchdeck.model.item_lists import items_of, names_in_list
from batchdeck.model.node_inputs import NodeInputs
from batchdeck.model.nodes import NODE_SUCCESSFUL, NodeReason, NodeState, NodeStatus
from batchdeck.model.outputs import as_variables, outputs_of
from batchdeck.model.parts import part_name, written_name
from batchdeck.model.policies import OnNodeFailure
from batchdeck.model.records import mutable_record, record
from batchdeck.model.text import first_few, non_empty


@mutable_record
class KeptParts:
    states: dict[str, NodeState] = field(default_factory=dict)  # of parts, and of the nodes that list them
    words: list[str] = field(default_factory=list)  # phrases for the plan

    def add(self, states: Sequence[NodeState]) -> None:
        self.states |= {state.name: state for state in states}


@record
class PartRerun:
    """A rerun, as far as it bears on parts.

    A node that is `kept` keeps all its parts, and one that runs `afresh` none. Any other runs the parts that
    are `named`, and unless `only_named`, those that did not succeed. With `only_named`, the node of a named
    part keeps the list of the last run. A part that was made from other values runs too, unless
    it is `guarded`. A teardown that is `owed` keeps its list.
    """

    graph: NodeGraph  # with the parts of the last run
    before: Mapping[str, NodeState]
    kept: Mapping[str, NodeState]
    afresh: Collection[str]
    named: Collection[str]
    skipped: Collection[str]
    owed: Collection[str]
    only_named: bool
    given: Given | None
    guarded: Collection[str]

    def parts_before(self, whole: str) -> dict[str, NodeState]:
        return {name: self.before.get(name) or NodeState(name) for name in self.graph.parts[whole]}


def kept_parts(rerun: PartRerun) -> KeptParts:
    """Return the parts that the new run starts with."""
    found = KeptParts()
    for whole in rerun.graph.parts:
        parts = rerun.parts_before(whole)
        reports_parts = rerun.graph.by_name[whole].reports_parts
        if whole in rerun.kept:
            if rerun.kept[whole].parts:
                found.add([_left_as_it_ended(rerun.graph, part) for part in parts.values()])
        elif whole in rerun.afresh:
            if reports_parts:
                found.add(reported_reruns.with_only_skipped(rerun.before[whole], parts, rerun.skipped))
        elif reports_parts:
            _keep_reported_parts(found, rerun, whole, parts)
        else:
            _keep_items(found, rerun, whole, parts)
    return found


def _keep_reported_parts(
    found: KeptParts, rerun: PartRerun, whole: str, parts: Mapping[str, NodeState]
) -> None:
    states, words = reported_reruns.building_on_last_run(
        rerun.graph.by_name[whole],
        rerun.before[whole],
        parts,
        named=rerun.named,
        skipped=rerun.skipped,
        only_named=rerun.only_named,
        digest=_digest_now(rerun, whole),
    )
    found.add(states)
    found.words += words


def _keep_items(found: KeptParts, rerun: PartRerun, whole: str, items: Mapping[str, NodeState]) -> None:
    has_named_item = any(written_name(name) == whole for name in rerun.named)
    if rerun.before[whole].reason == NodeReason.BAD_OUTPUT and not has_named_item:
        return  # the outputs of its items were too large together, and would be so again
    keeps_list = rerun.only_named and has_named_item
    reason = NodeReason.SAME_LIST if keeps_list else None
    found.states[whole] = NodeState(whole, reason=reason, parts=rerun.before[whole].parts)
    digest = _digest_now(rerun, whole)
    running = []
    outdated = []
    for name, state in items.items():
        if is_outdated(state, digest) and name not in rerun.guarded:
            running.append(name)
            if name not in rerun.named and name not in rerun.skipped:
                outdated.append(name)
        elif name not in rerun.named and state.status in NODE_SUCCESSFUL:
            found.states[name] = state
        elif name not in rerun.named and keeps_list:
            found.states[name] = _left_as_it_ended(rerun.graph, state)
        else:
            running.append(name)
            if state.latest_child_id and state.status not in NODE_SUCCESSFUL:
                found.states[name] = NodeState(name, earlier_child_id=state.latest_child_id)
    found.words += _items_in_words(rerun, whole, running, outdated, keeps_list=keeps_list)
    standing = [found.states[name] for name in items if name in found.states and name not in rerun.skipped]
    if digest is None and any(may_be_outdated(item) for item in standing if item.name not in rerun.guarded):
        found.words.append(f"the other items of {whole} too if their inputs change")


def _items_in_words(
    rerun: PartRerun, whole: str, running: Collection[str], outdated: Sequence[str], *, keeps_list: bool
) -> list[str]:
    earlier = rerun.graph.parts[whole]
    listed = list(earlier) if whole in rerun.owed else _listed_now(rerun.graph, whole, rerun.kept)
    if keeps_list:
        words = _kept_list_in_words(whole, earlier, listed)
    else:
        words = _running_in_words(whole, earlier, listed, running, rerun.skipped)
        if listed is not None:
            outdated = sorted(set(outdated).intersection(listed))
    if outdated:
        words.append(f"repeats {first_few(outdated)}, whose inputs have changed")
    return words


def _digest_now(rerun: PartRerun, whole: str) -> str | None:
    """Return the digest of what the node's items will get, or None if the kept results do not settle it."""
    graph, kept, given = rerun.graph, rerun.kept, rerun.given
    if given is None:
        return None
    earlier = {}
    for name in graph.nodes_before(whole):
        if name in rerun.skipped:
            earlier[name] = NodeState(name)
        elif name in kept and kept[name].status != NodeStatus.WAITING:
            earlier[name] = kept[name]
        else:
            return None
    inputs = NodeInputs().of(whole, graph, earlier, given.upstream)
    return digest_of_inputs(graph.by_name[whole], inputs, given.params)


def _listed_now(graph: NodeGraph, whole: str, kept: Mapping[str, NodeState]) -> list[str] | None:
    """Return the parts that the node's list gives now, or None if the kept results do not settle that."""
    for_each = graph.by_name[whole].for_each
    values = as_variables(outputs_of(kept.values()))
    if for_each is None or not names_in_list(for_each) <= values.keys():
        return None
    try:
        return [part_name(whole, item) for item in items_of(for_each, values)]
    except InvalidInput:  # the node will fail with it, once it reads the list
        return None


def _kept_list_in_words(whole: str, earlier: Collection[str], listed: list[str] | None) -> list[str]:
    if listed is None or set(listed) == set(earlier):
        return []
    words = f"{whole} keeps its earlier list"
    added = [name for name in listed if name not in earlier]
    if added:
        words += f", without {first_few(added)}"
    return [words]


def _running_in_words(
    whole: str,
    earlier: Collection[str],
    listed: list[str] | None,
    again: Collection[str],
    skipped: Collection[str],
) -> list[str]:
    """Say which parts of a node run, unless all do, and which have left its list."""
    present = list(earlier) if listed is None else listed
    standing = set(earlier).difference(again)
    running = [name for name in present if name not in standing and name not in skipped]
    words = []
    if listed is None and standing:
        words.append(f"of {whole} only " + " and ".join(non_empty(first_few(running), "any new items")))
    elif standing or set(present) != set(earlier):
        words.append(f"of {whole} only {first_few(running)}" if running else f"no item of {whole}")
    dropped = sorted(set(earlier).difference(present))
    if dropped:
        words.append(f"drops {first_few(dropped)}, no longer listed")
    return words


def _left_as_it_ended(graph: NodeGraph, state: NodeState) -> NodeState:
    """Return the state of a part that does not run now."""
    if state.status in (*NODE_SUCCESSFUL, NodeStatus.SKIPPED) or state.ignored or state.is_reported:
        return state
    if state.status == NodeStatus.FAILED and graph.by_name[state.name].on_failure == OnNodeFailure.FAIL:
        return state
    # As a failure it would suspend or abort the new run before the chosen parts had their turn.
    return replace(state, status=NodeStatus.CANCELED)
