"""Stopping a job whose file has gone, in such a way that putting the file back undoes it."""

from collections.abc import Sequence

from batchdeck.model.instances import RELEASED_FROM_NONE, Instance, Kind, Reason, Status
from batchdeck.model.jobs import JobRecord, JobState
from batchdeck.model.nodes import NodeState, NodeStatus
from batchdeck.scheduling.jobs import change_state, unstarted_first_runs
from batchdeck.scheduling.transitions import move
from batchdeck.scheduling.versions import take_latest_version
from batchdeck.store import history, instances, nodes
from batchdeck.store.transactions import Tx


def choices_on(tx: Tx, instance: Instance) -> list[str]:
    """Return, in words, what operators have decided about an instance that has not started."""
    choices = []
    if instance.status == Status.FROZEN and tx.job(instance.job_id).state != JobState.FROZEN:
        choices.append("frozen")
    choices += [f"node {state.name} {state.status}" for state in decided_nodes(tx, instance)]
    if instance.own_priority:
        choices.append(f"priority {instance.priority}")
    if instance.own_group:
        choices.append(f"moved to {instance.resource_group}")
    if instance.run.confirmed:
        choices.append("confirmed")
    if instance.run.released != RELEASED_FROM_NONE:
        choices.append("released")
    if instance.run.expedited:
        choices.append("expedited")
    return choices


def decided_nodes(tx: Tx, instance: Instance) -> list[NodeState]:
    """Return the nodes that an operator has skipped or paused, of an instance that has not started."""
    if not instance.run.flow_revision:
        return []
    states = nodes.states(tx.db, instance.id)
    return [state for state in states if state.status in (NodeStatus.SKIPPED, NodeStatus.PAUSED)]


def drop_choices_on_lost_nodes(tx: Tx, unstarted: Sequence[Instance]) -> None:
    """Forget the skips and pauses of nodes that are gone, so that they do not return with the node."""
    for instance in unstarted:
        present = tx.latest_definition(instance).graph.by_name
        lost = {state.name for state in decided_nodes(tx, instance) if state.name not in present}
        if lost:
            kept = [state for state in nodes.states(tx.db, instance.id) if state.name not in lost]
            nodes.clear(tx.db, [instance.id])
            nodes.save(tx.db, ((instance.id, state) for state in kept))


def waiting_requests(tx: Tx, job: JobRecord) -> list[Instance]:
    """Return the job's waiting backfills, reruns, tests and manual runs. A subjob belongs to its parent."""
    return [
        instance
        for instance in instances.not_started(tx.db, job.id)
        if instance.status == Status.WAITING
        and not instance.is_first_scheduled_run
        and instance.kind != Kind.SUBJOB
    ]


def future_with_choices(tx: Tx, job: JobRecord) -> list[Instance]:
    future = [instance for instance in unstarted_first_runs(tx, job) if instance.slot > tx.now]
    return [instance for instance in future if choices_on(tx, instance)]


def remove_job(tx: Tx, job: JobRecord) -> None:
    """Stop the job. A stop deletes future instances, so those with operators' choices are canceled first."""
    move(tx, waiting_requests(tx, job), Status.CANCELED, reason=Reason.JOB_STOPPED)
    if job.state != JobState.STOPPED:
        move(tx, future_with_choices(tx, job), Status.CANCELED, reason=Reason.JOB_STOPPED)
    stopped = change_state(tx, job, JobState.STOPPED)
    tx.update_job(stopped, state_before_removal=job.state)


def coming_back(tx: Tx, job: JobRecord) -> dict[Status, list[Instance]]:
    """Return the instances that the job's removal canceled, by the status that each gets back."""
    by_status: dict[Status, list[Instance]] = {Status.WAITING: [], Status.FROZEN: []}
    removed_at = job.stops[-1][0]
    if job.state_before_removal == JobState.STOPPED or removed_at is None:
        return by_status
    for instance in instances.canceled_by_stop(tx.db, job.id, removed_at):
        if instance.kind != Kind.SCHEDULED:
            continue  # what was asked for then may not be wanted now
        earlier_events = history.events_of(tx.db, instance.id)[:-1]
        was_frozen = bool(earlier_events) and earlier_events[-1].status == Status.FROZEN
        if was_frozen:
            by_status[Status.FROZEN].append(instance)
        elif not job.was_stopped_at(instance.slot) or instance.slot > tx.now:
            by_status[Status.WAITING].append(instance)
    return by_status


def restore_job(tx: Tx, job: JobRecord) -> None:
    """Give the job the state that it had when its file went, and its waiting and frozen instances."""
    by_status = coming_back(tx, job)
    returned = tx.update_job(job, state_before_removal=None)
    change_state(tx, returned, job.state_before_removal or job.state)
    revived = [*by_status[Status.WAITING], *by_status[Status.FROZEN]]
    move(tx, revived, Status.WAITING)
    move(tx, by_status[Status.FROZEN], Status.FROZEN)
    take_latest_version(tx, revived)
