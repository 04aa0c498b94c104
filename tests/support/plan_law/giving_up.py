"""What the engine cancels, instead of starting it, of the instances that a request lets go."""

from dataclasses import replace

from batchdeck.model.instances import Reason, Status
from batchdeck.scheduling import guards
from batchdeck.scheduling.deciding import decide, reason_to_cancel
from batchdeck.scheduling.facts import StoredFacts
from batchdeck.scheduling.generation import generate_all
from batchdeck.scheduling.transitions import move
from batchdeck.store import instances, job_lines, jobs
from support.plan_law.states import all_instances, assert_same, ids_said

_LETS_GO = ("job resume", "confirm", "release", "unfreeze", "undo")
_VERBS = ("misses", "skips", "cancels as guarded", "cancels for their upstream")


def check(tx, done, going_ahead, known_before):
    """Cancel what the engine would, compare that with the plan, and return the ids."""
    waiting = [instance for instance in _let_go(tx, done, going_ahead) if instance.status == "waiting"]
    missed = [instance for instance in waiting if _reason_when_due(tx, instance) == Reason.MISSED]
    move(tx, missed, Status.CANCELED, reason=Reason.MISSED)
    waiting = [instance for instance in waiting if instance.status == "waiting"]

    reasons = {instance.id: _reason_of_its_own(tx, instance) for instance in waiting}
    rivals = [*waiting, *_rivals_after_deploy(tx, done)]
    for job_id in {instance.job_id for instance in waiting if tx.definition(instance).overlap == "skip"}:
        first_runs = [other.id for other in rivals if other.job_id == job_id and other.is_first_scheduled_run]
        skipped = set(_skipped_by_the_engine(tx, job_id, first_runs))
        if done.request.action == "deploy":  # any other would have been skipped without it
            skipped &= reasons.keys() | ids_said(done, "releases")
        reasons |= dict.fromkeys(skipped, Reason.SKIPPED)
    canceled = {instance.id for instance in missed}
    for key, reason in reasons.items():
        if reason:
            move(tx, [instances.get(tx.db, key)], Status.CANCELED, reason=reason)
            canceled.add(key)
    said = {key for verb in _VERBS for key in ids_said(done, verb)}
    assert_same("the engine gives up", said, canceled & known_before)
    return canceled


def _let_go(tx, done, going_ahead):
    resumes_engine = any(change.name == "engine" and change.before == "paused" for change in done.changes)
    if done.request.action in _LETS_GO and not resumes_engine:
        return instances.by_ids(tx.db, sorted(going_ahead))
    if done.request.action == "deploy":
        named = {
            key for verb in ("misses", "skips", "lets start", "puts in line") for key in ids_said(done, verb)
        }
        return instances.by_ids(tx.db, sorted(named))
    if done.request.action != "engine resume" and not resumes_engine:
        return []
    for job in jobs.matching(tx.db):
        generate_all(tx, job)
    due = [instance for instance in all_instances(tx).values() if instance.slot <= tx.now]
    return [instance for instance in due if not tx.state.is_paused(instance.resource_group)]


def _rivals_after_deploy(tx, done):
    """Return all that is due, as it is in the same line as what a deploy lets start."""
    if done.request.action != "deploy":
        return []
    return instances.due_waiting(tx.db, tx.now)


def _reason_when_due(tx, instance):
    is_paused = instance.is_first_scheduled_run and tx.job(instance.job_id).state == "paused"
    if is_paused or not instance.is_due(tx.now):
        return None
    return reason_to_cancel(tx, StoredFacts(tx, instance))


def _reason_of_its_own(tx, instance):
    reason = _reason_when_due(tx, instance)
    if not reason and not instance.run.forced and guards.against_start(tx, instance):
        return Reason.GUARDED
    return reason


def _skipped_by_the_engine(tx, job_id, first_runs):
    """Let an engine that is not paused judge the job's first runs, and take back all that it does."""
    if not first_runs:
        return []
    in_line = [*job_lines.overlapped_first_runs(tx.db, job_id), job_lines.next_first_run(tx.db, job_id)]
    keys = {*first_runs, *(instance.id for instance in in_line if instance)}
    state, savepoint = tx.state, tx.db.begin_nested()
    tx.state = replace(state, paused=[])
    oldest_first = sorted(instances.by_ids(tx.db, sorted(keys)), key=lambda instance: instance.slot)
    if event := job_lines.first_event(tx.db, job_id):  # it gets in line, where it may have the next turn
        decide(tx, event, has_place=False, last_look=lambda *_: False)
    for has_place in (False, True):  # a pass looks at all that is due before it hands out places
        for listed in oldest_first:
            instance = instances.get(tx.db, listed.id)
            if instance.status == "waiting":
                decide(tx, instance, has_place=has_place, last_look=lambda *_: True)
    skipped = [other.id for other in instances.by_ids(tx.db, sorted(keys)) if other.reason == Reason.SKIPPED]
    savepoint.rollback()
    tx.state = state
    tx.flows.clear()
    return skipped
