"""Remedies for a run that is under way and gets no further."""

from collections.abc import Iterator

from batchdeck.diagnosis.deadlocks import deadlock_of
from batchdeck.executors.workers import lacks_workers
from batchdeck.model.instances import BlockerKind, Instance
from batchdeck.model.nodes import NodeStatus
from batchdeck.operations.changes.adjustments import Expedite
from batchdeck.operations.changes.engine import ResumeEngine
from batchdeck.operations.changes.instances import Stop
from batchdeck.operations.changes.nodes import ResumeNode
from batchdeck.operations.finding import Targets
from batchdeck.operations.queries.advice import Advice, Remedy, StartWorker
from batchdeck.operations.queries.remedies.accepted import forced_if_needed
from batchdeck.operations.queries.remedies.waiting import lifting
from batchdeck.scheduling.holds import holds_on
from batchdeck.scheduling.places import queues_of
from batchdeck.scheduling.runs import flow_of, running_children
from batchdeck.scheduling.teardowns import is_part_of_a_teardown
from batchdeck.store import hangs, nodes
from batchdeck.store.transactions import Tx


def while_running(tx: Tx, cause: Instance, targets: Targets) -> Iterator[Advice]:
    for state in nodes.states(tx.db, cause.id):
        if state.status == NodeStatus.PAUSED:
            yield forced_if_needed(tx, ResumeNode(targets, (state.name,)))
    paused = [group for group in queues_of(cause) if tx.state.is_paused(group)]
    if cause.watch.queued and paused:
        yield Remedy(ResumeEngine(tx.state.paused_alone(paused[0])))
    if cause.waiting_for == BlockerKind.HOLD:
        yield lifting(holds_on(tx, cause))
    in_use = {attempt.resource_group for attempt in nodes.tries_of(tx.db, cause.id) if not attempt.ended_at}
    for group in sorted(in_use or queues_of(cause)):
        if lacks_workers(tx, group):
            yield StartWorker(group)
    may_hang = cause.is_slow(tx.now) or hangs.kinds_held_up(tx.db, cause, tx.now)
    if may_hang and not deadlock_of(tx, cause):  # which has this advice already
        yield Remedy(Stop(targets))
    if (may_hang or cause.run.ending) and _is_tearing_down(tx, cause):
        yield Remedy(Stop(targets, force=True), "if the teardown hangs; what was set up may stay")
    if cause.watch.queued and not paused and not cause.run.expedited:
        yield Remedy(Expedite(targets))


def ending_deadlock(tx: Tx, holder: Instance, targets: Targets) -> Remedy:
    if _is_tearing_down(tx, holder):
        return Remedy(Stop(targets, force=True), "ends the deadlock; what was set up may stay")
    return Remedy(Stop(targets), "one stop ends the deadlock; rerun it afterwards")


def _is_tearing_down(tx: Tx, instance: Instance) -> bool:
    """Say whether it runs a teardown, or is one. A plain stop does not end that."""
    graph = tx.written_graph_of(instance)
    if graph.may_tear_down:
        flow = flow_of(tx, instance)
        if graph.teardown_names.intersection(flow.named(NodeStatus.RUNNING, NodeStatus.RETRYING)):
            return True
        if any(_is_tearing_down(tx, child) for child in running_children(tx, instance)):
            return True
    return is_part_of_a_teardown(tx, instance)
