"""Stopping a job whose file has gone, in such a way that putting the file back undoes it."""

from collections.abc import Sequence
from dataclasses import replace

from batchdeck.model.instances import (
    RELEASED_FROM_NONE,
    UNSTARTED,
    Instance,
    InstanceChanges,
    Kind,
    Reason,
    Status,
)
from batchdeck.model.jobs import JobRecord, JobState
from batchdeck.model.new_versions import CHOSEN
from batchdeck.model.nodes import NODE_DECLINED, NodeState
from batchdeck.scheduling.jobs import drop, in_state, unstarted_first_runs
from batchdeck.scheduling.transitions import move
from batchdeck.scheduling.versions import take_latest_version
from batchdeck.store import history, instances, nodes
from batchdeck.store.transactions import Tx


def _state_with_file(job: JobRecord) -> JobState:
    return job.state_before_removal or job.state


def as_removed(job: JobRecord, now: int) -> JobRecord:
    """Return the record that the job has once its file has gone."""
    stopped = job
    if job.state != JobState.STOPPED:
        stopped = in_state(job, JobState.STOPPED, now)
    return replace(stopped, state_before_removal=job.state)


def as_restored(job: JobRecord, now: int) -> JobRecord:
    """Return the record that the job has once its file is back."""
    started = job
    if _state_with_file(job) != JobState.STOPPED:
        started = in_state(job, _state_with_file(job), now)
    return replace(started, state_before_removal=None)


def choices_on(tx: Tx, instance: Instance) -> list[str]:
    """Return, in words, what operators have decided about an instance that has not started."""
    choices = []
    is_job_frozen = _state_with_file(tx.job(instance.job_id)) == JobState.FROZEN
    if instance.is_frozen_singly or (instance.status == Status.FROZEN and not is_job_frozen):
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
    return [state for state in states if state.status in CHOSEN and state.reason not in NODE_DECLINED]


def _is_waiting_request(instance: Instance) -> bool:
    """Say whether it is a waiting backfill, rerun, test or manual run. A subjob belongs to its parent."""
    was_asked_for = not instance.is_first_scheduled_run and instance.kind != Kind.SUBJOB
    return was_asked_for and instance.status == Status.WAITING


def waiting_requests(tx: Tx, job: JobRecord) -> list[Instance]:
    return list(filter(_is_waiting_request, instances.not_started(tx.db, job.id)))


def future_with_choices(tx: Tx, job: JobRecord) -> list[Instance]:
    future = [instance for instance in unstarted_first_runs(tx, job) if instance.slot > tx.now]
    return [instance for instance in future if choices_on(tx, instance)]


def ended_by_removal(
    tx: Tx, job: JobRecord, of_job: Sequence[Instance]
) -> tuple[list[Instance], list[Instance]]:
    """Return those of the instances that the job's removal cancels, and those that it deletes.

    Like any stop, it deletes future instances. One with operators' choices is canceled, so as to keep them.
    """
    canceled = list(filter(_is_waiting_request, of_job))
    deleted: list[Instance] = []
    if _state_with_file(job) == JobState.STOPPED:
        return canceled, deleted
    for instance in of_job:
        if not instance.is_first_scheduled_run or instance.status not in UNSTARTED:
            continue
        if instance.slot > tx.now and not choices_on(tx, instance):
            deleted.append(instance)
        elif instance.slot > tx.now or instance.status == Status.WAITING:
            canceled.append(instance)
    return canceled, deleted


def end_with_job(tx: Tx, job: JobRecord, of_job: Sequence[Instance]) -> list[Instance]:
    """Cancel or delete these instances as the job's removal demands, and return those that still exist."""
    canceled, deleted = ended_by_removal(tx, job, of_job)
    move(tx, canceled, Status.CANCELED, reason=Reason.JOB_STOPPED)
    drop(tx, deleted)
    deleted_ids = {instance.id for instance in deleted}
    return [instance for instance in of_job if instance.id not in deleted_ids]


def canceled_by_removal(
    tx: Tx, job: JobRecord, *, after: int | None = None, most: int | None = None
) -> list[Instance]:
    """Return, oldest first, those that may come back. What was asked for then may not be wanted now."""
    removed_at = job.stops[-1][0]
    if _state_with_file(job) == JobState.STOPPED or removed_at is None:
        return []
    return instances.canceled_by_stop(tx.db, job.id, removed_at, after, most)


def coming_back(tx: Tx, job: JobRecord) -> dict[Status, list[Instance]]:
    """Return the instances that the job's removal canceled, by the status that each gets back."""
    return _by_status_to_get_back(tx, job, canceled_by_removal(tx, job))


def _by_status_to_get_back(
    tx: Tx, job: JobRecord, canceled: Sequence[Instance]
) -> dict[Status, list[Instance]]:
    by_status: dict[Status, list[Instance]] = {Status.WAITING: [], Status.FROZEN: []}
    for instance in canceled:
        earlier_events = history.events_of(tx.db, instance.id)[:-1]
        was_frozen = bool(earlier_events) and earlier_events[-1].status == Status.FROZEN
        if was_frozen:
            by_status[Status.FROZEN].append(instance)
        elif not job.was_stopped_at(instance.slot) or instance.slot > tx.now:
            by_status[Status.WAITING].append(instance)
    return by_status


def revive(tx: Tx, job: JobRecord, canceled: Sequence[Instance]) -> list[Instance]:
    """Let these wait or be frozen again, as they were when the job's file went. Return those that wait."""
    by_status = _by_status_to_get_back(tx, job, canceled)
    revived = [*by_status[Status.WAITING], *by_status[Status.FROZEN]]
    freezes = [(frozen, InstanceChanges(own_freeze=frozen.own_freeze)) for frozen in by_status[Status.FROZEN]]
    move(tx, revived, Status.WAITING)
    move(tx, by_status[Status.FROZEN], Status.FROZEN)
    instances.update_each(tx.db, freezes)
    take_latest_version(tx, revived)
    return by_status[Status.WAITING]
