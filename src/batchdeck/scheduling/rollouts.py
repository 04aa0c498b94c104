"""Bringing instances in line with a deploy that has taken effect, a few at a time.

Meanwhile, the engine brings in line whatever it is about to act on, so live work need not wait its turn.
"""

from collections.abc import Sequence
from dataclasses import replace

from batchdeck.model.instances import AT_ONCE, UNSTARTED, BlockerKind, Instance, Status
from batchdeck.model.jobs import JobRecord
from batchdeck.scheduling.deploys import replace_future
from batchdeck.scheduling.generation import generate
from batchdeck.scheduling.removals import drop_choices_on_lost_nodes, end_with_job, revive
from batchdeck.scheduling.rollbacks import reset_waiting_reruns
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
    _open(tx, rollout)
    unfinished = rollouts.next_instances(tx.db, rollout, most)
    _bring_in_line(tx, rollout, unfinished)
    room = most - len(unfinished)
    if not room:
        rollouts.mark_reached(tx.db, job.id, unfinished[-1].id)
        return most + _WORK_OF_A_JOB
    generated_to = tx.generated_to(job.id)
    made = generate(tx, job, room)
    if made and generated_to < rollout.at:  # the past slots of `--since` must not crowd out live work
        rollouts.let_others_go_first(tx.db, job.id, generated_to + 1, rollout.at)
    if made < room:
        rollouts.delete(tx.db, job.id)
    else:
        jobs.update(tx.db, job.id, generate_at=None)  # it is this rollout that makes the rest
        if unfinished:
            rollouts.mark_reached(tx.db, job.id, unfinished[-1].id)
    return len(unfinished) + made + _WORK_OF_A_JOB


def instance_in_line(tx: Tx, instance_id: int) -> Instance | None:
    """Return the instance as the latest deploy leaves it, ahead of its turn. None means that it is gone."""
    instance = instances.find(tx.db, instance_id)
    if instance is None or not tx.is_rolling_out():
        return instance
    for dependency in tx.latest_definition(instance).depends_on:
        open_job(tx, tx.job(dependency.job))
    rollout = rollouts.find(tx.db, instance.job_id)
    if rollout is None or instance.id <= rollout.reached:
        return instance
    _open(tx, rollout)
    _bring_in_line(tx, rollout, instances.by_ids(tx.db, [instance_id]))
    return instances.find(tx.db, instance_id)


def open_job(tx: Tx, job: JobRecord) -> None:
    """Do what the latest deploy must do to the job before its slots are generated or asked about."""
    if tx.is_rolling_out() and (rollout := rollouts.find(tx.db, job.id)):
        _open(tx, rollout)


def _as_of(tx: Tx, rollout: Rollout) -> Tx:
    """Return the transaction at the deploy's moment, so that it makes no difference when the work is done."""
    return replace(tx, now=rollout.at)


def _open(tx: Tx, rollout: Rollout) -> None:
    if rollout.is_open:
        return
    job = tx.job(rollout.job_id)
    if rollout.restores:
        revive(_as_of(tx, rollout), job)
    if rollout.reschedules:
        replace_future(_as_of(tx, rollout), job)
    if rollout.removes or rollout.restores or rollout.reschedules:
        needs.wake_canceled_dependants(tx.db, job.id)  # the waiting ones have rollouts of their own
    rollouts.mark_open(tx.db, job.id)


def _bring_in_line(tx: Tx, rollout: Rollout, of_job: Sequence[Instance]) -> None:
    """Do to these instances what the deploy means for them. Doing so twice does no harm."""
    remaining = list(of_job)
    if rollout.removes:
        remaining = end_with_job(_as_of(tx, rollout), tx.job(rollout.job_id), remaining)
    unstarted = [instance for instance in remaining if instance.status in UNSTARTED]
    reset_waiting_reruns(tx, unstarted)
    if rollout.revises:
        take_latest_version(tx, unstarted)
        drop_choices_on_lost_nodes(tx, unstarted)
    rollouts.wake_after_others(tx.db, [instance.id for instance in unstarted if _is_worth_waking(instance)])
    _leave_removed_groups(tx, [instance for instance in remaining if not instance.finished])


def _is_worth_waking(instance: Instance) -> bool:
    """Say no to one that waits for its time, and looks at everything then, or that is awake already."""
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
