"""Bringing instances in line with a deploy that has taken effect, a few at a time.

Meanwhile, the engine brings in line whatever it is about to act on, so live work need not wait its turn.
Only a restored job with many instances holds up itself and its dependants, until all of those are back.
"""

from collections.abc import Sequence
from dataclasses import replace

from batchdeck.model.decisions import SLICE_SIZE
from batchdeck.model.instances import AT_ONCE, PARKED, UNDER_WAY, UNSTARTED, BlockerKind, Instance, Status
from batchdeck.model.jobs import JobRecord
from batchdeck.scheduling.deploys import replace_future
from batchdeck.scheduling.generation import generate
from batchdeck.scheduling.removals import canceled_by_removal, end_with_job, revive
from batchdeck.scheduling.rollbacks import reset_waiting_reruns
from batchdeck.scheduling.sources import fire_if_ready, followers_of
from batchdeck.scheduling.versions import take_latest_version
from batchdeck.store import instances, jobs, needs, rollouts
from batchdeck.store.rollouts import Rollout
from batchdeck.store.transactions import Tx

_WORK_OF_A_JOB = 5  # a step costs about as much as so many instances, even if it finds none


def roll_out(tx: Tx, most: int) -> bool:
    """Bring about so many instances in line, and say whether there is more to do."""
    while tx.is_rolling_out():
        rollout = rollouts.first(tx.db)
        if rollout is None:
            tx.catalog_changed()  # everyone can stop asking
        elif most > 0:
            most -= _advance(tx, rollout, most)
        else:
            return True
    return False


def _advance(tx: Tx, rollout: Rollout, most: int) -> int:
    """Revise or make at most so many instances of the job, and return how much work that was."""
    job = tx.job(rollout.job_id)
    if not _open(tx, rollout, most):
        return most + _WORK_OF_A_JOB
    unfinished = rollouts.next_instances(tx.db, rollout, most)
    _bring_in_line(tx, rollout, unfinished)
    room = most - len(unfinished)
    if not room:
        rollouts.mark_reached(tx.db, job.id, unfinished[-1].id)
        return most + _WORK_OF_A_JOB
    generated_to = tx.generated_to(job.id)
    slots = generate(tx, job, room)
    if slots and generated_to < rollout.at:  # the past slots of `--since` must not crowd out live work
        rollouts.let_others_go_first(tx.db, job.id, generated_to + 1, rollout.at)
    if slots < room:
        rollouts.delete(tx.db, job.id)
    else:
        jobs.update(tx.db, job.id, generate_at=None)  # it is this rollout that makes the rest
        if unfinished:
            rollouts.mark_reached(tx.db, job.id, unfinished[-1].id)
    return len(unfinished) + slots + _WORK_OF_A_JOB


def instance_in_line(tx: Tx, instance_id: int) -> Instance | None:
    """Return the instance as the latest deploy leaves it, ahead of its turn.

    None means that it is gone, or parked until a job that it must ask about is open.
    """
    instance = instances.find(tx.db, instance_id)
    if instance is None or not tx.is_rolling_out():
        return instance
    upstream = [tx.job(dependency.job) for dependency in tx.latest_definition(instance).depends_on]
    if not all(open_job(tx, job) for job in [*upstream, tx.job(instance.job_id)]):
        if instance.status in UNDER_WAY:
            return instance
        instances.update(tx.db, [instance], look_at=PARKED, queued=False)
        return None
    rollout = rollouts.find(tx.db, instance.job_id)
    if rollout is None or instance.id <= rollout.reached:
        return instance
    _bring_in_line(tx, rollout, instances.by_ids(tx.db, [instance_id]))
    return instances.find(tx.db, instance_id)


def open_job(tx: Tx, job: JobRecord) -> bool:
    """Do what the latest deploy must do to the job before its slots are generated or asked about.

    Say whether that is done. What is too much for one step is left to the job's rollout.
    """
    if not tx.is_rolling_out():
        return True
    rollout = rollouts.find(tx.db, job.id)
    if rollout is None or rollout.is_open:
        return True
    return rollout.revived_to is None and _open(tx, rollout, SLICE_SIZE)


def _as_of(tx: Tx, rollout: Rollout) -> Tx:
    """Return the transaction at the deploy's moment, so that it makes no difference when the work is done."""
    return replace(tx, now=rollout.at)


def _open(tx: Tx, rollout: Rollout, most: int) -> bool:
    """Do what concerns the job as a whole, reviving at most so many instances. Say whether it is done."""
    if rollout.is_open:
        return True
    job = tx.job(rollout.job_id)
    if rollout.restores:
        canceled = canceled_by_removal(tx, job, after=rollout.revived_to, most=most)
        waiting = revive(_as_of(tx, rollout), job, canceled)
        if len(canceled) == most:
            instances.update(tx.db, waiting, look_at=PARKED)
            rollouts.mark_revived(tx.db, job.id, canceled[-1].slot)
            return False
    if rollout.reschedules:
        replace_future(_as_of(tx, rollout), job)
    if rollout.removes or rollout.restores or rollout.reschedules:
        needs.wake_canceled_dependants(tx.db, job.id)  # the waiting ones have rollouts of their own
    rollouts.mark_open(tx.db, job.id)
    return True


def _bring_in_line(tx: Tx, rollout: Rollout, of_job: Sequence[Instance]) -> None:
    """Do to these instances what the deploy means for them. Doing so twice does no harm."""
    remaining = list(of_job)
    if rollout.removes:
        remaining = end_with_job(_as_of(tx, rollout), tx.job(rollout.job_id), remaining)
    unstarted = [instance for instance in remaining if instance.status in UNSTARTED]
    reset_waiting_reruns(tx, unstarted)
    if rollout.revises:
        take_latest_version(tx, unstarted)
        fire_if_ready(tx, followers_of(tx, unstarted))  # one that has become a dry run holds no trigger
    rollouts.wake_after_others(tx.db, [instance.id for instance in unstarted if _is_worth_waking(instance)])
    _leave_removed_groups(tx, [instance for instance in remaining if not instance.finished])


def _is_worth_waking(instance: Instance) -> bool:
    """Say whether it waits and is not awake. One that waits for its time is judged afresh then anyway."""
    if instance.waiting_for == BlockerKind.TIME or instance.watch.look_at == AT_ONCE:
        return False
    return instance.status == Status.WAITING


def _leave_removed_groups(tx: Tx, unfinished: Sequence[Instance]) -> None:
    """Move them out of the resource groups that the settings no longer have."""
    groups = tx.settings.resource_groups
    for instance in unfinished:
        if instance.resource_group not in groups:
            jobs_group = tx.latest_definition(instance).resource_group
            group = jobs_group if jobs_group in groups else "default"
            instances.update(tx.db, [instance], resource_group=group, own_group=False, look_at=AT_ONCE)
