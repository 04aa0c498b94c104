"""A run from its start to its end: its nodes, its subjobs, and being stopped."""

from collections.abc import Sequence
from statistics import median

from batchdeck.model.definitions import Job, Node
from batchdeck.model.expressions import evaluate_all
from batchdeck.model.flow import Flow
from batchdeck.model.instances import (
    FINISHED,
    SLOT_KINDS,
    UNDER_WAY,
    Instance,
    InstanceChanges,
    Kind,
    Reason,
    Run,
    Status,
)
from batchdeck.model.needs import Link
from batchdeck.model.node_types import NodeType
from batchdeck.model.nodes import NodeChanges, NodeReason, NodeStatus, Result
from batchdeck.model.slots import Slot
from batchdeck.scheduling.dependencies import work_out_again
from batchdeck.scheduling.generation import draft, make
from batchdeck.scheduling.transitions import move
from batchdeck.store import instances, nodes
from batchdeck.store.transactions import CachedFlow, Tx


def params_of(definition: Job, instance: Instance) -> dict[str, str]:
    """Those that its run has, or would have if it started now."""
    if instance.run.params is not None:
        return instance.run.params
    declared = evaluate_all(definition.params, instance.slot, instance.slot_date, definition.zone)
    return declared | (instance.run.overrides or {})


def usual_duration(tx: Tx, job_id: int) -> int | None:
    durations = instances.last_durations(tx.db, job_id)
    return round(median(durations)) if durations else None


def has_seen_target(tx: Tx, instance: Instance) -> bool:
    """Say whether it has seen the target that its job's latest version waits for."""
    if not instance.run.file_seen:
        return False
    seen, wanted = tx.definition(instance).wait_for, tx.definition(tx.job(instance.job_id)).wait_for
    return seen is not None and wanted is not None and seen.config == wanted.config


def take_latest_version(
    tx: Tx, unstarted: Sequence[Instance], *, keeping: Sequence[Link] = (Link.ORDER,)
) -> None:
    changes: list[tuple[Instance, InstanceChanges]] = []
    for one in unstarted:
        job = tx.job(one.job_id)
        definition = tx.definition(job)
        keeps_group = one.own_group and one.resource_group in tx.settings.resource_groups
        values: InstanceChanges = {
            "version": job.version,
            "priority": one.priority if one.own_priority else job.priority,
            "resource_group": one.resource_group if keeps_group else definition.resource_group,
            "dry_run": one.off_day or definition.dry_run,
            "file_seen": has_seen_target(tx, one),
        }
        if instances.differs(one, values):
            changes.append((one, values))
    instances.update_each(tx.db, changes)
    work_out_again(tx, [one for one in unstarted if one.kind in SLOT_KINDS], keeping=keeping)


def flow_of(tx: Tx, instance: Instance) -> Flow:
    cached = tx.flows.get(instance.id)
    if (
        cached is None
        or cached.revision != instance.run.flow_revision
        or cached.flow.graph is not tx.graph_of(instance)
    ):
        states = nodes.states(tx.db, instance.id) if instance.run.flow_revision else []
        cached = tx.flows[instance.id] = CachedFlow(
            instance.run.flow_revision, Flow(tx.graph_of(instance), states)
        )
    return cached.flow


def start(tx: Tx, instance: Instance) -> None:
    params = params_of(tx.definition(instance), instance)
    changes = InstanceChanges(started_at=tx.now, seen_due=True, params=params)
    if instance.dry_run:
        move(tx, [instance], Status.SUCCESS, stand=True, **changes)
        return
    changes["usual"] = usual_duration(tx, instance.job_id)
    move(tx, [instance], Status.RUNNING, stand=True, **changes)
    advance(tx, instance)


def finish_node(tx: Tx, instance: Instance, name: str, result: Result) -> None:
    flow = flow_of(tx, instance)
    node = flow.graph.by_name[name]
    if node.type == NodeType.SUBJOB and result.exit_code == 0 and not result.reason:  # that was its `when`
        if not instance.run.ending and not flow.aborted:
            flow.put(name, NodeStatus.RUNNING, **_make_child(tx, instance, node))
            return
        result = Result(reason=NodeReason.STOPPED)
    flow.finish(name, result, tx.now, may_retry=not instance.run.ending)


def advance(tx: Tx, instance: Instance) -> None:
    """Does all that needs no process, then stores the nodes and whatever status follows from them."""
    flow = flow_of(tx, instance)
    flow.wake_retries(tx.now)
    _follow_subjobs(tx, instance, flow)
    if flow.aborted and flow.is_running:
        _stop_running_nodes(tx, instance, flow, NodeReason.ABORTED)
    if (status := _status_from(instance, flow)) in UNDER_WAY and status != instance.status:
        move(tx, [instance], status)
    while flow.ready_inline and _may_start_nodes(instance):
        node = flow.graph.by_name[next(iter(flow.ready_inline))]
        if node.type == NodeType.SUBJOB:
            flow.start(node.name, tx.now, **_make_child(tx, instance, node))
        else:
            flow.put(node.name, NodeStatus.SUCCESS, started_at=tx.now, ended_at=tx.now)

    status, values = _status_from(instance, flow), save_nodes(tx, instance, flow)
    if status != Status.RUNNING:
        del tx.flows[instance.id]
    if status in FINISHED:
        values["reason"] = Reason.STOPPED if status == Status.CANCELED else None
        move(tx, [instance], status, stand=status == Status.FORCED_SUCCESS, **values)
        return
    values |= {"queued": bool(flow.ready) and _may_start_nodes(instance), "look_at": flow.next_due}
    if instances.differs(instance, values):
        instances.update(tx.db, [instance], **values)


def save_nodes(tx: Tx, instance: Instance, flow: Flow) -> InstanceChanges:
    """Returns the columns that the caller must set on the instance."""
    if not flow.changed:
        return {}
    nodes.save(tx.db, ((instance.id, flow.states[name]) for name in flow.changed))
    flow.changed.clear()
    tx.flows[instance.id].revision = tx.state.revision
    return {"flow_revision": tx.state.revision}


def pause_or_resume(tx: Tx, under_way: Sequence[Instance], status: Status) -> None:
    move(tx, under_way, status)
    for instance in under_way:
        advance(tx, instance)


def stop(tx: Tx, stopping: Sequence[Instance]) -> None:
    under_way = [one.id for one in stopping if one.status in UNDER_WAY]
    unstarted = [one for one in stopping if one.status in (Status.WAITING, Status.FROZEN)]
    move(tx, unstarted, Status.CANCELED, reason=Reason.STOPPED)
    for instance in (instances.get(tx.db, key) for key in under_way):  # stopping a parent reaches its child
        if not instance.finished:
            instances.update(tx.db, [instance], ending=Status.CANCELED)
            flow = flow_of(tx, instance)
            flow.close(NodeStatus.CANCELED, NodeReason.STOPPED)
            _stop_running_nodes(tx, instance, flow, NodeReason.STOPPED)
            advance(tx, instance)


def _may_start_nodes(instance: Instance) -> bool:
    return instance.status == Status.RUNNING and not instance.run.ending


def _status_from(instance: Instance, flow: Flow) -> Status:
    if instance.run.ending and not flow.is_running:
        return instance.run.ending
    if instance.run.ending:
        return Status.RUNNING if instance.run.ending == Status.CANCELED else instance.status
    outcome = flow.outcome()
    return Status.PAUSED if outcome == Status.RUNNING and instance.status == Status.PAUSED else outcome


def _stop_running_nodes(tx: Tx, instance: Instance, flow: Flow, reason: NodeReason) -> None:
    nodes.ask_to_stop(tx.db, instance.id, reason)
    tx.asked_to_stop = True
    for node in flow.graph.subjob_nodes:
        state = flow.states[node.name]
        if state.status == NodeStatus.RUNNING and state.child_id and state.reason != reason:
            flow.put(node.name, NodeStatus.RUNNING, reason=reason, due_at=None)
            stop(tx, instances.by_ids(tx.db, [state.child_id]))
    _follow_subjobs(tx, instance, flow)


def _make_child(tx: Tx, parent: Instance, node: Node) -> NodeChanges:
    """Returns the fields that tie the node to its child."""
    slot = Slot(parent.slot, parent.slot_date, 0, off_day=False)
    run = Run(
        overrides=parent.run.params,
        ignore_time=True,
        repair=parent.run.repair,
        expedited=parent.run.expedited,
    )
    child = draft(
        tx,
        tx.job(node.config["job"]),
        slot,
        Kind.SUBJOB,
        parent_id=parent.id,
        requested_by=parent.requested_by,
        private_to=parent.private_to,
        run=run,
    )
    make(tx, [(slot, child)])
    return {"child_id": child.id, "due_at": node.timeout and tx.now + node.timeout}


def _follow_subjobs(tx: Tx, instance: Instance, flow: Flow) -> None:
    for node in flow.graph.subjob_nodes:
        state = flow.states[node.name]
        if state.status != NodeStatus.RUNNING or not state.child_id:
            continue
        child = instances.get(tx.db, state.child_id)
        if not child.finished and state.due_at is not None and state.due_at <= tx.now:
            flow.put(node.name, NodeStatus.RUNNING, reason=NodeReason.TIMEOUT, due_at=None)
            stop(tx, [child])
            child = instances.get(tx.db, child.id)
        if child.finished:
            reason = None if child.successful else flow.states[node.name].reason or NodeReason.SUBJOB
            flow.finish(node.name, Result(reason=reason), tx.now, may_retry=not instance.run.ending)
