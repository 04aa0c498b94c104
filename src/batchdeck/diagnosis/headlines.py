"""How an instance stands, in one line, for `why`, the tables and alerts alike."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from batchdeck.diagnosis.blockers import describe, describe_briefly, first_blocker, holds_in_words
from batchdeck.diagnosis.deadlocks import deadlock_of
from batchdeck.diagnosis.locks import awaited_locks_in_words
from batchdeck.diagnosis.memos import memo_on_node, memos_on_instances, with_note
from batchdeck.diagnosis.names import names_of
from batchdeck.diagnosis.node_states import failed_nodes, readable_states
from batchdeck.diagnosis.sources import triggers_held_by
from batchdeck.diagnosis.unwatched import lacks_only_a_look
from batchdeck.diagnosis.waits import awaited, describe_timeout
from batchdeck.executors.workers import lacks_workers, uses_workers, workers_by_group
from batchdeck.model import closing
from batchdeck.model.blockers import Blocker
from batchdeck.model.guards import fired_again
from batchdeck.model.instances import (
    UNDER_WAY,
    WITH_FAILED_NODES,
    BlockerKind,
    Instance,
    Kind,
    Reason,
    Status,
)
from batchdeck.model.nodes import NODE_SUCCESSFUL, NodeReason, NodeState, NodeStatus, node_with_the_error
from batchdeck.model.parts import is_part, written_name
from batchdeck.model.text import count, first_few, non_empty
from batchdeck.model.times import format_duration
from batchdeck.scheduling.deciding import is_given_up_by_catchup
from batchdeck.scheduling.dry_subjobs import nodes_with_dry_subjob
from batchdeck.scheduling.facts import StoredFacts
from batchdeck.scheduling.file_heirs import heirs_of
from batchdeck.scheduling.holds import holds_on, holds_since
from batchdeck.scheduling.places import group_of_node
from batchdeck.scheduling.presence import engine_is_silent, is_watched
from batchdeck.scheduling.runs import flow_of, nodes_that_may_start
from batchdeck.scheduling.teardowns import is_superseded_debtor, unfinished_teardowns
from batchdeck.store import hangs, nodes, remote, stranded
from batchdeck.store.transactions import Tx

_STOPS_BY_A_PARENT = {
    NodeReason.TIMEOUT: "the timeout of its parent's node stopped it",
    NodeReason.MAX_RUNTIME: "its parent's max_runtime stopped it",
    NodeReason.ABORTED: "a failure in its parent stopped it",
}

_REASONS = {
    Reason.STOPPED: "an operator stopped it",
    Reason.MISSED: "missed, by its catch-up setting",
    Reason.SKIPPED: "skipped for a newer slot",
    Reason.JOB_STOPPED: "its job was stopped",
    Reason.UPSTREAM_FAILED: "its upstream failed",
    Reason.UPSTREAM_STOPPED: "its upstream job was stopped",
    Reason.UNFROZEN: "unfrozen when already due; it never ran",
    Reason.FILE_GONE: "its file had gone when it was to start; it never ran",
    Reason.FILE_CHANGED: "its file has changed, and the rerun would have loaded it in part or twice",
    Reason.GUARDED: "a `rerun:` guard kept it from doing its work an extra time",
}


def heirs_to_name(tx: Tx, found: Iterable[Instance]) -> dict[int, int]:
    """Return the heirs of those that someone might otherwise rerun or retry, by id."""
    return heirs_of(
        tx, (instance for instance in found if instance.status in (Status.FAILED, Status.ABNORMAL))
    )


def headline(
    tx: Tx,
    instance: Instance,
    *,
    brief: bool = False,
    skipped: Sequence[str] | None = None,
    heirs: Mapping[int, int] | None = None,
) -> str:
    """Return what there is to say about it, in one line. That is nothing for a plain success.

    A list passes the names of the `skipped` nodes and the `heirs`, having fetched them for all its rows.
    """
    if instance.status == Status.WAITING:
        reason = _while_waiting(tx, instance, brief=brief)
        return f"{reason}; dry run" if instance.dry_run else reason
    if instance.status == Status.RUNNING:
        progress = _stranded_tries(tx, instance) or _while_running(tx, instance)
        trouble = _deadlock(tx, instance) or _hang(tx, instance)
        return "; ".join(non_empty(trouble, awaited_locks_in_words(tx, instance), progress))
    if skipped is None:
        skipped = nodes.skipped_in(tx.db, [instance.id]).get(instance.id, [])
    parts = non_empty(_how_it_stands(tx, instance, brief=brief), _skips(tx, instance, skipped))
    if heirs is None:
        heirs = heirs_to_name(tx, [instance])
    if instance.id in heirs:
        parts.insert(0, fired_again(heirs[instance.id]))  # first, as a cell cuts the end
    if is_superseded_debtor(tx, instance):
        parts.insert(0, f"still owes the teardown {first_few(unfinished_teardowns(tx, instance), 2)}")
    if instance.status == Status.ABNORMAL:
        parts += non_empty(_retries_held_back(tx, instance))
    if instance.status in UNDER_WAY:
        parts += non_empty(
            _deadlock(tx, instance), awaited_locks_in_words(tx, instance), _stranded_tries(tx, instance)
        )
    if instance.run.ending == Status.FORCED_SUCCESS:
        parts.append("will succeed once its nodes end")
    if instance.status != Status.PAUSED:
        parts += non_empty(triggers_held_by(tx, instance))
    if instance.run.stale:
        parts.append("stale: its upstream has changed")
    if instance.dry_run:
        parts.append("dry run")
    if instance.is_slow(tx.now):
        parts.append(_slowness(instance))
    return "; ".join(parts)


def _while_waiting(tx: Tx, instance: Instance, *, brief: bool) -> str:
    blocker = first_blocker(tx, instance)
    if blocker is None:
        if is_given_up_by_catchup(StoredFacts(tx, instance)):
            return "overdue; will be missed"
        return "ready to start"
    if blocker.kind == BlockerKind.WAIT_FOR and lacks_only_a_look(tx, instance):
        target = awaited(tx, instance)[0]
        if engine_is_silent(tx):
            return f"the engine is silent, and does not look at its {target.kind.noun} {target.words}"
        return f"no engine is running to look at its {target.kind.noun} {target.words}"
    if brief:
        return describe_briefly(tx, instance, blocker)
    return describe(tx, instance, blocker)


def _stranded_tries(tx: Tx, instance: Instance) -> str:
    left_behind = stranded.of_instance(tx.db, instance.id)
    if not left_behind:
        return ""
    first = left_behind[0]
    text = f"{first_few([attempt.node for attempt in left_behind], 2)}: stranded on {first.stranded_on}"
    if is_watched(first, tx.now):
        return f"{text}, the engine's old host, which will report its end"
    return f"{text}, the engine's old host; not retried until that host reports its end, or you abandon it"


def _deadlock(tx: Tx, instance: Instance) -> str:
    circle = deadlock_of(tx, instance)
    if not circle:
        return ""
    runs = [other for other in circle if other.status in UNDER_WAY]
    return f"deadlock: it and {names_of(tx, runs or circle)} wait for each other"


def _hang(tx: Tx, instance: Instance) -> str:
    held_up = hangs.kinds_held_up(tx.db, instance, tx.now)
    parts = []
    if held_up[Kind.SCHEDULED]:
        parts.append(count(held_up[Kind.SCHEDULED], "overdue slot"))
    if held_up[Kind.TRIGGERED]:
        parts.append("the events that wait")
    return f"holds up {' and '.join(parts)}" if parts else ""


def _retries_held_back(tx: Tx, instance: Instance) -> str:
    flow = flow_of(tx, instance)
    if not flow.queued_retries or not flow.suspended:
        return ""
    return (
        f"{first_few(flow.queued_retries, 2)} will start after you deal with {first_few(flow.suspended, 2)}"
    )


def _slowness(instance: Instance) -> str:
    return f"slow: usually {format_duration(instance.run.usual or 0)}"


def _skips(tx: Tx, instance: Instance, skipped: Sequence[str]) -> str:
    if not skipped:
        return ""
    with_skipped_parts = {written_name(name) for name in skipped if is_part(name)}  # which say more
    skipped = [name for name in skipped if name not in with_skipped_parts]
    if tx.written_graph_of(instance).by_name.keys() <= set(skipped):
        return "every node was skipped"
    return f"skipped {first_few(skipped, 2)}"


def _failures(tx: Tx, instance: Instance, *, brief: bool) -> str:
    """Return how its nodes failed. In brief the error comes as early as it can, since a cell cuts the end."""
    failed = failed_nodes(tx, instance)
    telling = node_with_the_error(failed)
    if not failed and instance.status == Status.FAILURE_IGNORED:
        return _failures_in_subjobs(tx, instance)
    if not failed and instance.reason:
        return ""
    if not failed and any(node.for_each is not None for node in tx.written_graph_of(instance).nodes):
        return "not every item has run"
    if not failed:  # a rerun with --only has left some canceled
        canceled = _canceled_nodes(tx, instance)
        return f"not done: {first_few(canceled, 2)}" if canceled else ""
    if telling is None:
        counting = [state for state in failed if state.ignored == failed[0].ignored]  # the ignored come last
        return first_few([f"{state.name}: {state.verdict}" for state in counting], 2)
    parts = []
    if not brief or len(tx.written_graph_of(instance).nodes) > 1 or is_part(telling.name):
        parts.append(telling.name)
    if not brief or telling.reason in (NodeReason.TIMEOUT, NodeReason.LOST):
        parts.append(telling.verdict)
    text = ": ".join(non_empty(*parts, telling.error))
    others = [state.name for state in failed if state.name != telling.name]
    if others:
        text += f"; {first_few(others, 2)} failed too"
    return text


def _failures_in_subjobs(tx: Tx, instance: Instance) -> str:
    states = nodes.states(tx.db, instance.id)
    callers = [state for state in states if state.child_id and state.ignores_failure]
    return first_few([f"{state.name}: {state.verdict}" for state in callers], 2)


def _how_it_stands(tx: Tx, instance: Instance, *, brief: bool) -> str:
    if instance.reason == Reason.WAIT_TIMEOUT:
        return describe_timeout(tx, instance)
    if instance.reason == Reason.PART_NOT_PASSED:
        return instance.error or ""
    if instance.reason == Reason.MAX_RUNTIME:
        return "; ".join(non_empty(_out_of_time(tx, instance), _failures(tx, instance, brief=brief)))
    if instance.reason == Reason.STOPPED:
        return "; ".join(non_empty(_who_stopped(tx, instance), _teardowns_given_up(tx, instance)))
    if instance.reason:
        return _REASONS[instance.reason]
    if instance.status == Status.FORCED_SUCCESS:
        return _teardowns_given_up(tx, instance)
    if instance.status == Status.SUCCESS:
        callers = nodes_with_dry_subjob(tx, instance)
        return first_few([f"{state.name}: {state.verdict}" for state in callers], 2)
    if instance.status in WITH_FAILED_NODES:
        return _failures(tx, instance, brief=brief)
    if instance.status in (Status.FROZEN, Status.PAUSED):
        memo = memos_on_instances(tx, [instance]).get(instance.id)
        return memo.words if memo else "held by an operator"
    return ""


def _who_stopped(tx: Tx, instance: Instance) -> str:
    if instance.parent_id:
        for state in nodes.states(tx.db, instance.parent_id):
            if state.child_id == instance.id and state.reason in _STOPS_BY_A_PARENT:
                return _STOPS_BY_A_PARENT[state.reason]
    return _REASONS[Reason.STOPPED]


def _while_running(tx: Tx, instance: Instance) -> str:
    if not instance.run.ending:
        return _progress(tx, instance)
    parts = ["will end"]  # the status says "stopping"
    if instance.run.ending == Status.FAILED:
        parts.insert(0, _out_of_time(tx, instance))
    elif instance.run.ending == Status.FORCED_SUCCESS:
        parts = ["will succeed"]
    if tx.written_graph_of(instance).teardowns:
        owed = closing.owed_teardowns(flow_of(tx, instance))
        if owed:
            parts[-1] += f" after the teardown {first_few(owed, 2)}"
            return "; ".join(non_empty(*parts, _progress(tx, instance)))
    if instance.run.ending != Status.FORCED_SUCCESS:
        parts[-1] += " once its nodes have stopped"
    return "; ".join(non_empty(*parts))


def _out_of_time(tx: Tx, instance: Instance) -> str:
    max_runtime = tx.definition(instance).max_runtime or 0
    text = f"ran past its max_runtime of {format_duration(max_runtime)}"
    states = nodes.states(tx.db, instance.id)
    cut_short = [state.name for state in states if state.reason == NodeReason.MAX_RUNTIME and state.tries]
    if cut_short:
        text += f" at {first_few(sorted(cut_short), 2)}"
    started_at = instance.run.started_at or 0
    holds = holds_since(tx, instance, started_at)
    names = [hold.name for hold in holds if hold.starts_at <= started_at + max_runtime]
    if names:
        text += f", with the hold {first_few(names, 2)} on it"
    return text


def _canceled_nodes(tx: Tx, instance: Instance) -> list[str]:
    states = nodes.states(tx.db, instance.id)
    return sorted(state.name for state in states if state.status == NodeStatus.CANCELED)


def _teardowns_given_up(tx: Tx, instance: Instance) -> str:
    given_up = unfinished_teardowns(tx, instance)
    return f"gave up the teardown {first_few(given_up, 2)}" if given_up else ""


def _progress(tx: Tx, instance: Instance) -> str:
    states = readable_states(tx, instance, nodes.states(tx.db, instance.id))
    running = [
        state.name for state in states if state.status == NodeStatus.RUNNING and not state.stands_for_items
    ]
    with_running_parts = {written_name(name) for name in running if is_part(name)}
    running = [name for name in running if name not in with_running_parts]
    if running:
        return "; ".join([_at_nodes(tx, instance, running), *_progress_of_items(states)])
    for state in states:
        if state.status == NodeStatus.RETRYING and state.due_at:
            text = f"{state.name}: {state.verdict}; next try in {format_duration(state.due_at - tx.now)}"
            return "; ".join(non_empty(text, state.error))
    holds = holds_on(tx, instance)
    if holds and (instance.waiting_for == BlockerKind.HOLD or _is_queued_in_vain(tx, instance)):
        return holds_in_words(tx, instance, holds)
    if instance.waiting_for == BlockerKind.HOLD:  # no engine has seen the hold end
        return "ready to go on"
    if instance.watch.queued:
        return describe(tx, instance, Blocker(BlockerKind.RESOURCES))
    paused = [
        with_note(f"node {state.name} is paused", memo_on_node(tx, instance.id, state.name))
        for state in states
        if state.status == NodeStatus.PAUSED
    ]
    return first_few(paused, 1)


def _progress_of_items(states: Sequence[NodeState]) -> list[str]:
    wholes = [state for state in states if state.status == NodeStatus.RUNNING and state.parts]
    return [f"{whole.name}: {items_in_words(whole, states)}" for whole in wholes]


def items_in_words(whole: NodeState, states: Iterable[NodeState]) -> str:
    """Say how far the parts of a node are. `states` may hold those of other nodes too."""
    noun = "item" if whole.details is None else "part"
    total = len(whole.parts or ())
    if not total:
        return f"no {noun}s"
    prefix = f"{whole.name}["
    statuses = Counter(state.status for state in states if state.name.startswith(prefix))
    succeeded = sum(statuses[status] for status in NODE_SUCCESSFUL)
    text = f"{succeeded:,} of {count(total, noun)} succeeded"
    if statuses[NodeStatus.FAILED]:  # first, as a narrow screen cuts the end off
        text = f"{statuses[NodeStatus.FAILED]:,} of {count(total, noun)} failed, {succeeded:,} succeeded"
    if statuses[NodeStatus.SKIPPED]:
        text += f", {statuses[NodeStatus.SKIPPED]:,} skipped"
    return text


def _is_queued_in_vain(tx: Tx, instance: Instance) -> bool:
    """Say whether a hold has begun since it joined the queue, and keeps back all that it has ready."""
    return instance.watch.queued and not nodes_that_may_start(tx, instance, flow_of(tx, instance).ready)


def _at_nodes(tx: Tx, instance: Instance, running: Sequence[str]) -> str:
    groups = sorted({group_of_node(tx, instance, name) for name in running})
    group = max(groups, key=lambda name: (lacks_workers(tx, name), uses_workers(tx, name)))
    if lacks_workers(tx, group):
        holder = remote.holder_of(tx.db, instance.id)
        if holder:
            return f"at {first_few(running, 2)}; its worker {holder} is silent or takes no more tries"
        return f"waits for a worker: group {group} has none"
    if instance.is_slow(tx.now):
        return _slowness(instance)
    text = f"at {first_few(running, 2)}"
    if uses_workers(tx, group):
        workers = workers_by_group(tx)[group]
        text += f"; group {group} has {count(len(workers), 'worker')}"
    return text
