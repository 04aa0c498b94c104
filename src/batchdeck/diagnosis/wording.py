"""Blockers and troubles in words, for `why`, the tables and alerts alike. Other projects stay a count."""

from collections.abc import Sequence

from batchdeck.diagnosis.causes import ahead_in_batch
from batchdeck.executors.logs import log_of
from batchdeck.executors.workers import lacks_workers, uses_workers, workers_by_group
from batchdeck.logs import last_lines
from batchdeck.model.blockers import Blocker, blockers
from batchdeck.model.instances import BlockerKind, Instance, Reason, Status
from batchdeck.model.needs import NeededSlot, SlotState
from batchdeck.model.nodes import NodeState, NodeStatus
from batchdeck.model.refs import slot_ref
from batchdeck.model.text import count, elsewhere, first_few, non_empty, printable
from batchdeck.model.times import format_duration, near
from batchdeck.scheduling.facts import StoredFacts
from batchdeck.store import backfills, instances, nodes
from batchdeck.store.transactions import Tx
from batchdeck.waits.targets import Target, target_of

_REASONS = {
    Reason.STOPPED: "an operator stopped it",
    Reason.MISSED: "missed, by its catch-up setting",
    Reason.SKIPPED: "skipped for a newer slot",
    Reason.JOB_STOPPED: "its job was stopped",
    Reason.UPSTREAM_FAILED: "its upstream failed",
    Reason.UPSTREAM_STOPPED: "its upstream job was stopped",
    Reason.UNFROZEN: "unfrozen when already due; it never ran",
}


def name_of(tx: Tx, instance: Instance) -> str:
    job = tx.job(instance.job_id)
    return slot_ref(job, instance.slot) + (f" #{instance.id}" if not instance.standing else "")


def names_of(tx: Tx, others: Sequence[Instance]) -> str:
    seen = [one for one in others if tx.actor.sees(tx.job(one.job_id).project)]
    return _listed([name_of(tx, one) for one in seen[:3]], len(seen), len(others) - len(seen))


def _listed(first: list[str], seen: int, hidden: int) -> str:
    return " and ".join(non_empty(first_few(first, total=seen), elsewhere(hidden, "instance")))


def awaited(tx: Tx, instance: Instance) -> Target:
    return target_of(tx.definition(instance), instance)


def _target_with_finding(tx: Tx, instance: Instance) -> str:
    words = awaited(tx, instance).words
    if instance.run.file_finding:
        return f"{words}, which {instance.run.file_finding}"
    return words


def holders_of_places(tx: Tx, group: str) -> list[Instance]:
    holding = (attempt.instance_id for attempt in nodes.open_tries(tx.db) if attempt.resource_group == group)
    return instances.by_ids(tx.db, dict.fromkeys(holding))


def describe(tx: Tx, instance: Instance, blocker: Blocker) -> str:
    job, group = tx.job(instance.job_id), instance.resource_group
    match blocker.kind:
        case BlockerKind.ENGINE_PAUSED:
            return "the engine is paused"
        case BlockerKind.JOB_PAUSED:
            return "its job is paused"
        case BlockerKind.TIME:
            return (
                f"due {near(instance.slot, tx.now, job.zone)}, in {format_duration(instance.slot - tx.now)}"
            )
        case BlockerKind.UPSTREAM:
            return f"needs {_slots(tx, blocker.slots)}"
        case BlockerKind.PAST:
            return f"needs its own past, {_slots(tx, blocker.slots)}"
        case BlockerKind.TURN:
            batch = backfills.batch(tx.db, instance.run.batch_id or 0)
            where, ahead = f"backfill {batch.name}" if batch.name else "a rerun", ahead_in_batch(tx, instance)
            return ", ".join(
                non_empty(f"waits its turn in {where}", ahead and f"after {names_of(tx, ahead)}")
            )
        case BlockerKind.CONFIRM:
            return "waits for an operator to confirm it"
        case BlockerKind.FILE:
            return f"waits for the {awaited(tx, instance).kind.noun} {_target_with_finding(tx, instance)}"
        case BlockerKind.OVERLAP:
            return f"{blocker.rule} {names_of(tx, blocker.others)}"
    holders = names_of(tx, holders_of_places(tx, group))
    full = f"no free place in group {group} ({tx.group(group).places})"
    if tx.home.disk_is_full():
        full = "the disk is full, so nothing new starts"
    return f"{full}, held by {holders}" if holders else full


def _state_of(slot: NeededSlot) -> str:
    if slot.answer and slot.answer.reason and slot.state == SlotState.GIVEN_UP:
        return slot.answer.reason.value
    if slot.answer:
        return slot.answer.status.value
    return "job stopped" if slot.state == SlotState.STOPPED else "not due yet"


def _worst_first(slots: Sequence[NeededSlot]) -> list[NeededSlot]:
    return sorted(slots, key=lambda slot: (slot.state == SlotState.PENDING, slot.at))


def _slots(tx: Tx, slots: Sequence[NeededSlot]) -> str:
    seen = [slot for slot in _worst_first(slots) if tx.actor.sees(tx.job(slot.need.upstream_id).project)]
    first = [f"{slot_ref(tx.job(slot.need.upstream_id), slot.at)} ({_state_of(slot)})" for slot in seen[:3]]
    return _listed(first, len(seen), len(slots) - len(seen))


def _briefly(tx: Tx, instance: Instance, blocker: Blocker) -> str:
    if blocker.kind == BlockerKind.FILE and instance.run.file_finding:
        target = awaited(tx, instance)
        return f"{target.kind.noun} {instance.run.file_finding}: {target.words}"
    if not blocker.slots:
        return describe(tx, instance, blocker)
    worst = _worst_first(blocker.slots)[0]
    upstream = tx.job(worst.need.upstream_id)
    name = "its previous slot" if blocker.kind == BlockerKind.PAST else upstream.name
    more = f" +{len(blocker.slots) - 1}" if len(blocker.slots) > 1 else ""
    return (
        f"needs {name} ({_state_of(worst)}){more}"
        if tx.actor.sees(upstream.project)
        else "needs another project"
    )


def first_blocker(tx: Tx, instance: Instance) -> Blocker | None:
    return next(blockers(StoredFacts(tx, instance)), None)


def failed_nodes(tx: Tx, instance: Instance) -> list[NodeState]:
    failed = (state for state in nodes.states(tx.db, instance.id) if state.status == NodeStatus.FAILED)
    return sorted(failed, key=lambda state: (state.ignored, state.ended_at or 0))


def headline(tx: Tx, instance: Instance, *, brief: bool = False, skipped: Sequence[str] | None = None) -> str:
    """Return what there is to say about it, in one line. That is nothing for a plain success.

    A list passes `skipped`, the names of its skipped nodes, having fetched them for all its rows.
    """
    if instance.status == Status.WAITING:
        blocker = first_blocker(tx, instance)
        return (_briefly if brief else describe)(tx, instance, blocker) if blocker else "ready to start"
    if instance.status == Status.RUNNING:
        return _while_running(tx, instance)
    if skipped is None:
        skipped = nodes.skipped_in(tx.db, [instance.id]).get(instance.id, [])
    said = non_empty(
        _how_it_stands(tx, instance),
        _skips(tx, instance, skipped),
        instance.run.ending == Status.FORCED_SUCCESS and "will succeed once its nodes end",
        instance.run.stale and "stale: its upstream ran again",
        instance.dry_run and "dry run",
        instance.is_slow(tx.now) and f"slow: usually {format_duration(instance.run.usual or 0)}",
    )
    return "; ".join(said)


def _skips(tx: Tx, instance: Instance, skipped: Sequence[str]) -> str:
    if not skipped:
        return ""
    if len(skipped) == len(tx.graph_of(instance).nodes):
        return "every node was skipped"
    return f"skipped {first_few(skipped, 2)}"


def _how_it_stands(tx: Tx, instance: Instance) -> str:
    if instance.reason == Reason.FILE_TIMEOUT:
        noun = awaited(tx, instance).kind.noun
        return f"its {noun} did not arrive in time: {_target_with_finding(tx, instance)}"
    if instance.reason:
        return _REASONS[instance.reason]
    if instance.status in (Status.FAILED, Status.ABNORMAL, Status.FAILURE_IGNORED):
        return first_few([f"{state.name}: {state.verdict}" for state in failed_nodes(tx, instance)], 2)
    return "held by an operator" if instance.status in (Status.FROZEN, Status.PAUSED) else ""


def _while_running(tx: Tx, instance: Instance) -> str:
    if instance.run.ending:
        return "stopping"
    states = nodes.states(tx.db, instance.id)
    running = [state.name for state in states if state.status == NodeStatus.RUNNING]
    retrying = [state for state in states if state.status == NodeStatus.RETRYING and state.due_at]
    group = instance.resource_group
    if running and lacks_workers(tx, group):
        return f"waits for a worker: group {group} has none"
    if running and instance.is_slow(tx.now):
        return f"slow: usually {format_duration(instance.run.usual or 0)}"
    if running and uses_workers(tx, group):
        workers = count(len(workers_by_group(tx)[group]), "worker")
        return f"at {first_few(running, 2)}; group {group} has {workers}"
    if running:
        return f"at {first_few(running, 2)}"
    if retrying:
        wait = format_duration((retrying[0].due_at or 0) - tx.now)
        return f"{retrying[0].name}: {retrying[0].verdict}; next try in {wait}"
    if instance.watch.queued:
        return describe(
            tx,
            instance,
            Blocker(BlockerKind.ENGINE_PAUSED if tx.state.is_paused(group) else BlockerKind.RESOURCES),
        )
    return first_few(
        [f"node {state.name} is paused" for state in states if state.status == NodeStatus.PAUSED], 1
    )


def log_tail(tx: Tx, instance: Instance, most: int) -> list[str]:
    """The last lines of the node that failed first, or else of the latest try."""
    if not tx.actor.reads_logs_of(instance):
        return []
    tries = [attempt for attempt in nodes.tries_of(tx.db, instance.id) if attempt.run == instance.run.number]
    failed = failed_nodes(tx, instance)
    if failed and failed[0].child_id and (child := instances.find(tx.db, failed[0].child_id)):
        return log_tail(tx, child, most) if tx.actor.sees(tx.job(child.job_id).project) else []
    relevant = [attempt for attempt in tries if not failed or attempt.node == failed[0].name]
    return (
        [printable(line) for line in last_lines(log_of(tx.home, tx.store, relevant[-1]), most)]
        if relevant
        else []
    )
