"""A run from its start to its end: the status that its nodes give it, and being stopped."""

from collections.abc import Collection, Sequence
from itertools import chain
from statistics import median

from batchdeck.model import closing
from batchdeck.model.definitions import Node
from batchdeck.model.flow import Flow
from batchdeck.model.instances import (
    FINISHED,
    UNDER_WAY,
    UNSTARTED,
    WITH_FAILED_NODES,
    BlockerKind,
    Instance,
    InstanceChanges,
    Reason,
    Status,
)
from batchdeck.model.node_types import NodeType
from batchdeck.model.nodes import (
    NodeReason,
    NodeState,
    NodeStatus,
    Result,
    failed_in_order,
    node_with_the_error,
)
from batchdeck.model.passed_parts import judged_anew
from batchdeck.model.times import has_come, soonest
from batchdeck.scheduling import holds, node_needs, places
from batchdeck.scheduling.for_each import start_items
from batchdeck.scheduling.subjobs import follow_child, follow_children, start_child
from batchdeck.scheduling.teardowns import leaves_its_slot_alone
from batchdeck.scheduling.transitions import move
from batchdeck.store import history, instances, nodes, recent_instances
from batchdeck.store.transactions import CachedFlow, Tx

OUT_OF_TIME = "it has run past its max_runtime; use rerun once it has ended"  # why a request is refused


def params_of(tx: Tx, instance: Instance) -> dict[str, str]:
    """Return the parameters that its run has, or would have if it started now."""
    if instance.run.params is not None:
        return instance.run.params
    job = tx.definition(instance)
    return job.params_for(instance.slot, instance.slot_date, tx.zone_of(instance), instance.run.overrides)


def usual_duration(tx: Tx, job_id: int) -> int | None:
    durations = recent_instances.last_durations(tx.db, job_id)
    if not durations:
        durations = history.durations_before_reruns(tx.db, job_id, tx.now)
    return round(median(durations)) if durations else None


def usual_durations_of_nodes(tx: Tx, job_id: int) -> dict[str, int]:
    by_node = recent_instances.last_durations_of_nodes(tx.db, job_id)
    return {name: round(median(durations)) for name, durations in by_node.items()}


def flow_of(tx: Tx, instance: Instance) -> Flow:
    """Return the flow of the instance's run. It is read again only if its nodes or their states changed."""
    is_ending = instance.run.ending is not None
    cached = tx.cached_flow(instance)
    if cached and cached.is_ending == is_ending:
        return cached
    revision = instance.run.flow_revision
    states = nodes.states(tx.db, instance.id) if revision else []
    flow = Flow(tx.written_graph_of(instance), states, is_ending=is_ending)
    tx.flows[instance.id] = CachedFlow(revision, flow)
    return flow


def start(tx: Tx, instance: Instance) -> None:
    """Begin the run of an instance that has no blocker, and fix its parameters. A dry run ends at once."""
    params = params_of(tx, instance)
    changes = InstanceChanges(started_at=tx.now, seen_due=True, params=params)
    if instance.dry_run:
        move(tx, [instance], Status.SUCCESS, stand=True, **changes)
        return
    changes["usual"] = usual_duration(tx, instance.job_id)
    stays_superseded = instance.is_rerun_of_a_slot and leaves_its_slot_alone(
        tx, instance, tx.node_states(instance)
    )
    move(tx, [instance], Status.RUNNING, stand=not stays_superseded, **changes)
    if instance.parent_id and instance.watch.spared:
        _allow_for_hold(tx, instances.get(tx.db, instance.parent_id))
    advance(tx, instance)


def _allow_for_hold(tx: Tx, delayed: Instance) -> None:
    """Give a run that goes on after a hold, and those above it, their usual time again from now."""
    usual = usual_duration(tx, delayed.job_id) or 0
    instances.update(tx.db, [delayed], usual=(delayed.took(tx.now) or 0) + usual)
    if delayed.parent_id:
        _allow_for_hold(tx, instances.get(tx.db, delayed.parent_id))


def finish_node(tx: Tx, instance: Instance, name: str, result: Result) -> None:
    """Apply the result of a node's process. The caller then advances the instance."""
    flow = flow_of(tx, instance)
    node = flow.graph.by_name[name]
    if node.type == NodeType.SUBJOB and result.exit_code == 0 and not result.reason:  # that was its `when`
        if flow.goes_on_with(node) and flow.states[name].reason != NodeReason.STOPPED:
            start_child(tx, instance, flow, node)
            return
        result = Result(reason=NodeReason.STOPPED)
    flow.finish(name, result, tx.now, may_retry=True)


def advance(tx: Tx, instance: Instance) -> None:
    """Do all that needs no process, then store the nodes and whatever status follows from them.

    It acts on no timer, so a request does only what its plan said. Those are for `timers.advance`.
    """
    flow = flow_of(tx, instance)
    follow_children(tx, instance, flow)
    if flow.aborted and flow.is_running:
        _abort(tx, instance, flow)
    status = status_from(instance, flow)
    if status in UNDER_WAY and status != instance.status:
        move(tx, [instance], status, **_error_of(flow, status))  # an alert rule may ask for its error
    _start_inline_nodes(tx, instance, flow)
    _store_progress(tx, instance, flow)


def deadline_of(tx: Tx, instance: Instance) -> int | None:
    """Return when `max_runtime` ends a run that is under way. Pauses and holds do not stop that clock."""
    max_runtime = tx.definition(instance).max_runtime
    if max_runtime is None or instance.run.started_at is None or instance.run.ending:
        return None
    return instance.run.started_at + max_runtime


def _is_past_deadline(tx: Tx, instance: Instance) -> bool:
    return has_come(deadline_of(tx, instance), tx.now)


def is_out_of_time(tx: Tx, instance: Instance, *, states: Sequence[NodeState] | None = None) -> bool:
    """Say whether the engine ends the run for its `max_runtime` as soon as it looks, given these states."""
    if instance.status not in UNDER_WAY or not _is_past_deadline(tx, instance):
        return False
    flow = flow_of(tx, instance)
    if states is not None:
        flow = Flow(flow.graph, states)
    return closing.has_work_left(flow)


def awaited_child_ids(tx: Tx, instance: Instance) -> list[int]:
    """Return the children of its running nodes. One may have just ended, and an undo may bring it back."""
    flow = flow_of(tx, instance)
    child_ids = [flow.states[name].child_id for name in flow.named(NodeStatus.RUNNING)]
    return list(filter(None, child_ids))


def running_children(tx: Tx, instance: Instance) -> list[Instance]:
    """Return the unfinished instances that its subjob nodes wait for."""
    children = instances.by_ids(tx.db, awaited_child_ids(tx, instance))
    return [child for child in children if not child.finished]


def _start_inline_nodes(tx: Tx, instance: Instance, flow: Flow) -> None:
    """Start the ready nodes that need no process, and those that they make ready in turn."""
    while node := next_inline_node(tx, instance, flow):
        if node.for_each is not None:
            start_items(tx, instance, flow, node)
            if flow.aborted:  # as its list was refused
                _abort(tx, instance, flow)
        elif node.type == NodeType.SUBJOB:
            flow.start(node.name, tx.now)
            start_child(tx, instance, flow, node)
            follow_child(tx, instance, flow, node)  # an earlier child may have been mended by itself
            if flow.states[node.name].status == NodeStatus.FAILED and flow.aborted:  # for a wrong value
                _abort(tx, instance, flow)
        else:
            flow.put(node.name, NodeStatus.SUCCESS, started_at=tx.now, ended_at=tx.now)


def next_inline_node(tx: Tx, instance: Instance, flow: Flow) -> Node | None:
    for name in nodes_that_may_start(tx, instance, flow.ready_inline):
        return flow.graph.by_name[name]
    return None


def _store_progress(tx: Tx, instance: Instance, flow: Flow) -> None:
    """Store the nodes that changed. Then end the instance, or note what it next wants of the engine."""
    status = status_from(instance, flow)
    changes = save_nodes(tx, instance, flow) | _error_of(flow, status)
    if status != Status.RUNNING:
        del tx.flows[instance.id]
    if status in FINISHED:
        changes["reason"] = _reason_for(instance, status)
        move(tx, [instance], status, stand=status == Status.FORCED_SUCCESS, **changes)
        return
    startable = nodes_that_may_start(tx, instance, flow.ready)
    changes["queued"] = bool(startable)
    if startable:
        groups = places.groups_of_nodes(tx, instance, flow.graph, startable)
        changes["queued_in"] = places.as_queued_in(instance, groups)
    changes["waiting_for"] = None
    if _is_held(tx, instance, flow):
        changes["waiting_for"] = BlockerKind.HOLD
        holds.excuse_delay(tx, instance)
    elif instance.waiting_for == BlockerKind.HOLD:
        _allow_for_hold(tx, instance)
    changes["look_at"] = flow.next_due
    deadline = deadline_of(tx, instance)
    if deadline and (deadline > tx.now or closing.has_work_left(flow)):
        changes["look_at"] = soonest(flow.next_due, deadline)
    if instances.differs(instance, changes):
        instances.update(tx.db, [instance], **changes)


def _is_held(tx: Tx, instance: Instance, flow: Flow) -> bool:
    """Say whether a hold is all that keeps one of its nodes from starting."""
    is_ready = any(not flow.graph.by_name[name].teardown_of for name in chain(flow.ready, flow.ready_inline))
    return is_ready and _is_going_on(instance) and bool(holds.holds_on(tx, instance))


def _reason_for(instance: Instance, status: Status) -> Reason | None:
    if status == Status.CANCELED:
        return Reason.STOPPED
    if status == Status.FAILED and instance.run.ending == Status.FAILED:
        return Reason.MAX_RUNTIME
    return None


def _error_of(flow: Flow, status: Status) -> InstanceChanges:
    """Return the error and signature that the nodes give an instance with this status."""
    failed = [flow.states[name] for name in flow.named(NodeStatus.FAILED)]
    reported = [part for whole in failed for part in flow.parts_of(whole.name) if part.is_reported]
    failed = failed_in_order([*failed, *reported])
    state = node_with_the_error(failed)
    if state is None or status not in WITH_FAILED_NODES:
        return InstanceChanges(error=None, signature=None)
    signatures = {other.signature for other in failed if other.signature and other.ignored == state.ignored}
    if len(signatures) <= 1:
        return InstanceChanges(error=state.error, signature=state.signature)
    from batchdeck.model.signatures import signature_of_all  # its patterns would slow every command's start

    # With a second cause it must not hide among those that one repair clears.
    return InstanceChanges(error=state.error, signature=signature_of_all(signatures))


def save_nodes(tx: Tx, instance: Instance, flow: Flow) -> InstanceChanges:
    """Store the nodes that changed, and return the changes that the caller must set on the instance."""
    if not flow.changed:
        return {}
    if flow.dropped:
        nodes.drop(tx.db, instance.id, list(flow.dropped))
        flow.dropped.clear()
    if any(flow.graph.by_name[name].reports_parts for name in flow.graph.parts):
        for part in list(judged_anew(flow.states)):
            flow.put_reported(part)
    nodes.save(tx.db, ((instance.id, flow.states[name]) for name in flow.changed))
    node_needs.after_nodes_changed(tx, instance, (flow.states[name] for name in flow.changed))
    flow.changed.clear()
    tx.flows[instance.id].revision = tx.state.revision
    return {"flow_revision": tx.state.revision}


def pause_or_resume(tx: Tx, under_way: Sequence[Instance], status: Status) -> None:
    move(tx, under_way, status)
    for instance in under_way:
        advance(tx, instance)


def stop(tx: Tx, stopping: Sequence[Instance], *, force: bool = False) -> None:
    """Cancel those that have not started, and let the others end once their processes and teardowns have.

    With `force`, the teardowns are ended too.
    """
    under_way = [instance.id for instance in stopping if instance.status in UNDER_WAY]
    unstarted = [instance for instance in stopping if instance.status in UNSTARTED]
    move(tx, unstarted, Status.CANCELED, reason=Reason.STOPPED)
    for instance_id in under_way:
        instance = instances.get(tx.db, instance_id)  # read afresh: stopping a parent reaches its child
        if instance.finished or (instance.run.is_stopping and not force):
            continue
        flow = flow_of(tx, instance)
        flow.close(NodeStatus.CANCELED, NodeReason.STOPPED)
        if not instance.run.is_stopping:
            instances.update(tx.db, [instance], ending=Status.CANCELED)
        sparing = flow.graph.teardown_names
        if force:
            sparing = set()
            closing.give_up_teardowns(flow)
            stop(tx, running_children(tx, instance), force=True)
        _stop_running_nodes(tx, instance, flow, NodeReason.STOPPED, sparing=sparing)
        advance(tx, instance)


def end_for_max_runtime(tx: Tx, instance: Instance) -> None:
    """Stop all but its teardowns. The caller then advances the instance."""
    flow = flow_of(tx, instance)
    flow.close(NodeStatus.CANCELED, NodeReason.MAX_RUNTIME)
    instances.update(tx.db, [instance], ending=Status.FAILED)
    _stop_running_nodes(tx, instance, flow, NodeReason.MAX_RUNTIME, sparing=flow.graph.teardown_names)


def succeed(tx: Tx, abnormal: Instance) -> None:
    """Start no more nodes but the teardowns, and let the run succeed once all have ended."""
    closing.succeed(flow_of(tx, abnormal))
    instances.update(tx.db, [abnormal], ending=Status.FORCED_SUCCESS)
    advance(tx, abnormal)


def nodes_that_may_start(tx: Tx, instance: Instance, ready: Collection[str]) -> Collection[str]:
    """Return those of a run's ready nodes that may start. Every node's start goes by this, and every retry.

    A teardown starts under a hold too, and in a run that is ending or past its `max_runtime`.
    """
    if not ready or instance.status != Status.RUNNING:
        return ()
    is_over = instance.run.ending or _is_past_deadline(tx, instance)
    if not is_over and not holds.holds_on(tx, instance):
        return ready
    return [node.name for node in tx.graph_of(instance).teardowns if node.name in ready]


def _is_going_on(instance: Instance) -> bool:
    return instance.status == Status.RUNNING and not instance.run.ending


def status_from(instance: Instance, flow: Flow) -> Status:
    """Return the status that follows from the nodes, and from an operator's pause or decision to end it."""
    ending = instance.run.ending
    if ending and closing.owed_teardowns(flow):
        return Status.RUNNING
    if ending and not flow.is_running:
        return closing.final_status(flow, ending)
    if instance.run.is_stopping:  # a stop lifts a pause or a suspension, while its processes end
        return Status.RUNNING
    if ending:
        return instance.status
    outcome = flow.outcome()
    if outcome == Status.RUNNING and instance.status == Status.PAUSED:
        return Status.PAUSED
    if outcome == Status.FAILED and closing.is_still_stopped(flow, instance.run.started_at or 0):
        return Status.CANCELED
    return outcome


def _stop_running_nodes(
    tx: Tx, instance: Instance, flow: Flow, reason: NodeReason, *, sparing: Collection[str]
) -> None:
    nodes.ask_to_stop(tx.db, instance.id, reason, sparing)
    tx.asked_to_stop = True
    for node in flow.graph.subjob_nodes:
        state = flow.states[node.name]
        if node.name in sparing:
            continue
        if state.status == NodeStatus.RUNNING and state.child_id and state.reason != reason:
            flow.put(node.name, NodeStatus.RUNNING, reason=reason, due_at=None)
            stop(tx, instances.by_ids(tx.db, [state.child_id]))
    follow_children(tx, instance, flow)


def _abort(tx: Tx, instance: Instance, flow: Flow) -> None:
    if not instance.run.is_stopping:
        _stop_running_nodes(tx, instance, flow, NodeReason.ABORTED, sparing=flow.graph.outlasting_failure)
