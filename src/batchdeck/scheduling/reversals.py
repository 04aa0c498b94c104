"""Whether a change to an instance can still be taken back, now that the engine may have moved it on.

What has run stays. So a change that let something run is taken back only as long as that has not started.
"""

from dataclasses import replace

from batchdeck.model.instances import UNDER_WAY, UNSTARTED, Instance, Reason, Status
from batchdeck.model.journal import ChangedInstance
from batchdeck.model.nodes import NODE_IDLE, NODE_NOT_NEEDED, NODE_SUCCESSFUL, NodeState, NodeStatus
from batchdeck.model.parts import written_name
from batchdeck.model.reversals import Reversal, changed_nodes, nodes_in_words, with_earlier_values
from batchdeck.scheduling import runs
from batchdeck.scheduling.foreseen import foreseen_status
from batchdeck.scheduling.locks import rival_holders
from batchdeck.scheduling.turns import has_had_its_date
from batchdeck.store import instances, nodes
from batchdeck.store.transactions import Tx


class Irreversible(Exception):
    """Its text says why, and what to use instead."""


def reversal_of(tx: Tx, current: Instance, change: ChangedInstance, since: int) -> Reversal:
    """Return how to take back a change that was made at that moment, or raise `Irreversible`."""
    before, after = change.before.instance, change.after.instance
    if current.run.number != after.run.number:
        raise Irreversible("it has been rerun since")
    is_moved = (before.status, before.run.ending) != (after.status, after.run.ending)
    is_newly_forced = after.run.forced and not before.run.forced
    if before.run.number != after.run.number:
        reversal = _of_a_rerun(current, change)
    elif is_moved and not {before.status, after.status}.isdisjoint(UNDER_WAY):
        reversal = _of_a_flow(tx, current, change, since)
    elif is_moved:
        reversal = _of_a_move(current, change)
    elif changed_nodes(change) and not is_newly_forced:
        reversal = _of_a_flow(tx, current, change, since)
    else:
        reversal = _of_a_setting(tx, current, change)
    if has_had_its_date(tx, reversal.restored):  # that turn is given once, perhaps while a rerun had it
        reversal.restored.run = replace(reversal.restored.run, has_turn=True)
    _check_parent(tx, reversal)
    reversal.reminders = change.before.reminders
    return reversal


def reversal_of_making(tx: Tx, current: Instance) -> Reversal | None:
    """Return how to cancel an instance that a request made, or None if it has ended without running."""
    if current.has_run:
        raise Irreversible(_what_became_of(current))
    if current.finished:
        return None
    reversal = Reversal.to_status(current, Status.CANCELED)
    reversal.restored.reason = Reason.STOPPED
    reversal.restored.run = replace(current.run, ended_at=tx.now)
    return reversal


def _what_became_of(current: Instance) -> str:
    if current.status in UNDER_WAY:
        return f"it has started since, and is {current.status}; use stop"
    if current.run.started_at is not None:
        return f"it has run since, and ended as {current.status}; what has run stays"
    return f"it has become {current.status} since"


def _check_still(current: Instance, after: Instance) -> None:
    """Check that it is where the request left it. The engine may freeze or cancel one that waits."""
    if after.status in UNSTARTED and current.run.started_at is None and not current.successful:
        return
    if current.status != after.status:
        raise Irreversible(_what_became_of(current))


def _of_a_rerun(current: Instance, change: ChangedInstance) -> Reversal:
    _check_still(current, change.after.instance)
    restored = replace(change.before.instance, standing=current.standing)
    return Reversal(current, restored, restored.status, change.before.nodes, change.before.needs)


def _of_a_move(current: Instance, change: ChangedInstance) -> Reversal:
    """Take back a change of status during which no node could run."""
    before = change.before.instance
    _check_still(current, change.after.instance)
    if current.finished and not before.finished and not change.after.instance.finished:
        raise Irreversible(_what_became_of(current))
    restored = with_earlier_values(current, change)
    restored.reason = before.reason
    restored.run.ended_at = before.run.ended_at
    return Reversal(current, restored, before.status, needs=change.before.needs)


def _of_a_setting(tx: Tx, current: Instance, change: ChangedInstance) -> Reversal:
    """Take back what left the status alone, such as a priority, a release or an `ack`."""
    before, after = change.before.instance, change.after.instance
    if (current.acked, current.run.stale) != (after.acked, after.run.stale) and before.acked != after.acked:
        raise Irreversible(f"it is {current.status}, and has changed since it was marked")
    if _waivers(before) != _waivers(after):
        _check_still(current, after)
    restored = with_earlier_values(current, change)
    if _place_in_line(restored) != _place_in_line(current):
        if current.finished:
            raise Irreversible(_what_became_of(current))
        if restored.resource_group not in tx.settings.resource_groups:
            raise Irreversible(f"the group {restored.resource_group} no longer exists; use move")
    return Reversal(current, restored, current.status, change.before.nodes, change.before.needs)


def _waivers(instance: Instance) -> tuple[object, ...]:
    """Return what lets it pass a blocker, which matters only until it starts."""
    run = instance.run
    return run.confirmed, run.released, run.ignore_wait, run.forced, instance.watch.seen_due


def _place_in_line(instance: Instance) -> tuple[object, ...]:
    return instance.priority, instance.resource_group, instance.run.expedited


def _of_a_flow(tx: Tx, current: Instance, change: ChangedInstance, since: int) -> Reversal:
    """Take back what was done to a run under way, or to the nodes of any run."""
    before, after = change.before.instance, change.after.instance
    is_stopped = Status.CANCELED in (after.status, after.run.ending)
    if is_stopped and (before.status == Status.RUNNING or after.run.ending):
        raise Irreversible(f"it was stopped while it ran; `batchdeck rerun {current.id}` goes on from there")
    was_cut_short = current.run.ending == Status.FAILED or current.reason == Reason.MAX_RUNTIME
    if was_cut_short or runs.is_out_of_time(tx, current):
        raise Irreversible(runs.OUT_OF_TIME)
    if current.finished and current.status not in (after.status, after.run.ending):
        raise Irreversible(f"it has ended since, as {current.status}; what has run stays")
    if after.run.ending != before.run.ending:
        _check_not_torn_down(tx, current, since)

    restored = with_earlier_values(current, change)
    reversal = Reversal(current, restored, restored.status)
    if {before.status, after.status} == {Status.RUNNING, Status.PAUSED}:
        _check_still(current, after)
    else:
        pairs = changed_nodes(change)
        reversal.nodes = _nodes_without(tx, current, pairs, since)
        reversal.node_words = nodes_in_words(pairs)
        reversal.pauses_node = any(old.status == NodeStatus.PAUSED for old, _ in pairs)
    if before.finished:  # this brings back what an undo took back
        return reversal
    if current.finished:
        restored.status, restored.reason = before.status, None
        restored.run.ended_at = None
    if restored.status in UNDER_WAY and current.finished and rival_holders(tx, current):
        raise Irreversible(
            f"another instance has taken its lock; `batchdeck rerun {current.id}` gets in line"
        )
    if restored.status in UNDER_WAY:
        reversal.outcome = foreseen_status(tx, restored, states=reversal.nodes)
        reversal.is_out_of_time = runs.is_out_of_time(tx, restored, states=reversal.nodes)
    return reversal


def _nodes_without(
    tx: Tx, current: Instance, pairs: list[tuple[NodeState, NodeState]], since: int
) -> list[NodeState]:
    """Return its nodes with these as they were, provided that nothing has run on the strength of them."""
    graph = tx.graph_of(current)
    states = {state.name: state for state in nodes.states(tx.db, current.id)}
    changed_names = {old.name for old, _ in pairs}
    for old, new in pairs:
        if old.status == NodeStatus.RUNNING and not old.stands_for_items:
            raise Irreversible(f"its node {old.name} was ended; `batchdeck rerun {current.id}` runs it again")
        if new.status == NodeStatus.RUNNING or states.get(old.name, NodeState(old.name)) != new:
            raise Irreversible(f"its node {old.name} has moved on since; what has run stays")
        if old.name not in graph.by_name:
            raise Irreversible(f"a deploy has since removed its node {old.name}")
        whole = written_name(old.name)
        if whole not in changed_names and states[whole].status not in (*NODE_IDLE, NodeStatus.RUNNING):
            raise Irreversible(f"its node {whole} has ended since; what has run stays")
        for name in sorted(graph.descendants(old.name) - changed_names):
            if name in states and (states[name].started_at or 0) >= since:
                raise Irreversible(f"its node {name} has started since; what has run stays")
    # Whether a teardown or a `run_if` is needed follows from the other nodes, so it is judged again.
    standing = {name: state for name, state in states.items() if state.reason not in NODE_NOT_NEEDED}
    return list((standing | {old.name: old for old, _ in pairs}).values())


def _check_not_torn_down(tx: Tx, current: Instance, since: int) -> None:
    teardowns = tx.graph_of(current).teardown_names
    for state in nodes.states(tx.db, current.id):
        if state.name in teardowns and (state.started_at or 0) >= since:
            raise Irreversible(f"its teardown {state.name} has started since; use rerun once it has ended")


def _check_parent(tx: Tx, reversal: Reversal) -> None:
    """Check that the parent of a subjob has not yet acted on how it ended."""
    current = reversal.current
    if not (current.parent_id and current.finished and reversal.moves):
        return
    calling = [state for state in nodes.states(tx.db, current.parent_id) if state.child_id == current.id]
    parent = instances.find(tx.db, current.parent_id)
    if current.successful and any(state.status in NODE_SUCCESSFUL for state in calling):
        raise Irreversible(
            f"its parent #{current.parent_id} has gone on with its success; what has run stays"
        )
    is_awaited = any(state.status == NodeStatus.RUNNING for state in calling)
    was_stopped = current.status == Status.CANCELED and reversal.restored.run.number == current.run.number
    if was_stopped and reversal.revives and parent and (parent.run.ending or not is_awaited):
        raise Irreversible(f"its parent #{parent.id} no longer waits for it; rerun or retry the parent")
