"""Keeping what a rollback took back from returning unnoticed: as a rerun's parameters, or in a deploy."""

from collections.abc import Mapping, Sequence
from dataclasses import fields

from batchdeck.model.definitions import Job
from batchdeck.model.instances import Instance
from batchdeck.model.jobs import JobRecord
from batchdeck.model.nodes import NodeState, NodeStatus
from batchdeck.model.parts import written_name
from batchdeck.scheduling.restarts import start_from_first
from batchdeck.store import instances, jobs, nodes
from batchdeck.store.transactions import Tx


def without_rolled_back_values(tx: Tx, instance: Instance, params: Mapping[str, str]) -> dict[str, str]:
    """Leave out the values that came from a rolled-back version, if the instance has such a version.

    Values that a person gave with `--param` stay.
    """
    rolled_back = tx.rolled_back(instance.job_id)
    kept = dict(params)
    if instance.version not in rolled_back:
        return kept
    given = {}
    if instance.run.number == 1:  # a rerun's overrides hold every value of the run before
        given = instance.run.overrides or {}
    for version in rolled_back:
        definition = tx.written_version(instance.job_id, version)
        declared = definition.params_for(instance.slot, instance.slot_date, tx.zone_of(instance))
        kept = {name: value for name, value in kept.items() if declared.get(name) != value}
    return kept | given


def has_rolled_back_results(
    tx: Tx, instance: Instance, states: Sequence[NodeState], *, keeps_params: bool = False
) -> bool:
    """Say whether a node succeeded with code or values that a rollback has since replaced.

    With `keeps_params`, the next run takes over even the rolled-back values.
    """
    if not tx.has_rollbacks():
        return False
    if _has_rolled_back_child(tx, states):
        return True
    succeeded = {written_name(state.name) for state in states if state.holds_work}
    if not succeeded or instance.version not in tx.rolled_back(instance.job_id):
        return False
    ran, latest = tx.definition(instance), tx.latest_definition(instance)
    if not keeps_params and _loses_a_value(tx, instance):
        return True
    if (ran.env, ran.workdir) != (latest.env, latest.workdir):
        return True
    work_before = {node.name: (node.work, node.env) for node in ran.nodes}
    work_now = {node.name: (node.work, node.env) for node in latest.nodes}
    return any(work_before.get(name) != work_now.get(name) for name in succeeded)


def _has_rolled_back_child(tx: Tx, states: Sequence[NodeState]) -> bool:
    """Ask the subjobs that succeeded. One that failed is asked when its parent goes on with it."""
    child_ids = [state.child_id for state in states if state.child_id and state.status == NodeStatus.SUCCESS]
    return any(
        has_rolled_back_results(tx, child, nodes.states(tx.db, child.id))
        for child in instances.by_ids(tx.db, child_ids)
    )


def _loses_a_value(tx: Tx, instance: Instance) -> bool:
    used = instance.run.params or instance.run.overrides or {}  # the latter until a rerun starts
    coming = tx.latest_definition(instance).params_for(
        instance.slot, instance.slot_date, tx.zone_of(instance)
    )
    coming |= without_rolled_back_values(tx, instance, used)
    return any(coming.get(name) != value for name, value in used.items())


def keeps_rolled_back_results(tx: Tx, unstarted: Instance) -> bool:
    """Say whether it is a rerun that was asked for before a rollback, and took over what that took back."""
    if unstarted.run.number == 1 or unstarted.version not in tx.rolled_back(unstarted.job_id):
        return False
    return has_rolled_back_results(tx, unstarted, nodes.states(tx.db, unstarted.id))


def reset_waiting_reruns(tx: Tx, unstarted: Sequence[Instance]) -> None:
    """Treat the reruns that were asked for before a rollback like those asked for after it."""
    for instance in unstarted:
        if keeps_rolled_back_results(tx, instance):
            start_from_first(tx, instance)
        if instance.run.number > 1 and instance.run.overrides:
            overrides = without_rolled_back_values(tx, instance, instance.run.overrides)
            instances.update(tx.db, [instance], overrides=overrides or None)


def version_brought_back(tx: Tx, job: JobRecord, new: Job) -> int | None:
    """Return the newest rolled-back version that this definition repeats, whole or in what it had changed."""
    if not tx.rolled_back(job.id):
        return None
    arriving = _code_of(new)
    if not job.removed:
        arriving = _pieces_of(new) - _pieces_of(tx.written_definition(job))
    for version, rollback_id in sorted(tx.rolled_back(job.id).items(), reverse=True):
        taken_back = tx.written_version(job.id, version)
        its_own = _code_of(taken_back)
        restored = jobs.version_made_by(tx.db, job.id, rollback_id)
        if restored:
            its_own = _pieces_of(taken_back) - _pieces_of(tx.written_version(job.id, restored))
        if taken_back == new or its_own & arriving:
            return version
    return None


def _pieces_of(job: Job) -> set[str]:
    """Return the job's code, and all else that it says, such as its schedule."""
    return _code_of(job) | {f"{field.name}={getattr(job, field.name)}" for field in fields(job)}


def _code_of(job: Job) -> set[str]:
    """Return what the job runs, and with which values, in pieces that can be compared."""
    pieces = {f"param {name}={value}" for name, value in job.params.items()}
    pieces |= {f"env {name}={value}" for name, value in job.env.items()}
    for node in job.nodes:
        pieces |= {f"env {name}={value}" for name, value in node.env.items()}
    return pieces | {node.work for node in job.nodes}
