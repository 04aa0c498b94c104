"""The first half of the law: the plan's changes are made, and no others."""

import re
from dataclasses import replace

from batchdeck.model.instances import RELEASED_FROM_NONE
from batchdeck.operations.changes.deploys import Deploy
from batchdeck.operations.changes.job_states import JobRequest
from batchdeck.operations.changes.nodes import NodeRequest
from support.plan_law.states import assert_same, ids_said

# What shows that a request which keeps an instance's status has done its work.
_IS_DONE = {
    "freeze": lambda request, instance: instance.is_frozen_singly,
    "confirm": lambda request, instance: instance.run.confirmed,
    "release": lambda request, instance: instance.run.released != RELEASED_FROM_NONE or request.ignore_files,
    "expedite": lambda request, instance: instance.run.expedited,
    "priority": lambda request, instance: instance.priority == request.priority,
    "move": lambda request, instance: instance.resource_group == request.group,
    "ack": lambda request, instance: instance.acked and not instance.run.stale,
    "rerun": lambda request, instance: instance.run.started_at is None,
}
# The numbers that a change to a job gives, and the moves of its instances that each one counts.
_COUNTED = {
    r"freezes (\d+)": lambda old, new: old and new and (old.status, new.status) == ("waiting", "frozen"),
    r"thaws (\d+)": lambda old, new: _was_thawed(old, new) and new.kind != "triggered",
    r"(\d+) triggered (?:go on|wait)": lambda old, new: _goes_on(old, new),
    r"drops (\d+)": lambda old, new: new is None,
    r"cancels (\d+)": lambda old, new: _was_canceled(old, new, "job_stopped"),
    r"(\d+) will be missed": lambda old, new: _was_canceled(old, new, "missed"),
}


def check(shown, done, before, after):
    request = done.request
    touched = {
        key for key in before.instances.keys() | after.instances.keys() if _differs(key, before, after)
    }
    touched -= _check_firings(done, before, after)
    if request.action == "cleanup":
        _check_cleanup(shown, touched, after)
    elif isinstance(request, Deploy):
        _check_deploy(done, before, after, touched)
    elif request.action == "undo":
        _check_undo(done, before, after, touched)
    elif isinstance(request, JobRequest):
        _check_jobs(done, before, after, touched)
    else:
        assert before.jobs == after.jobs, "it changed a job"
        _check_instances(done, before, after, touched)


def _check_firings(done, before, after):
    """Compare the `after` triggers that it fired with its notes, and return the instances that they made."""
    new = [instance for key, instance in after.instances.items() if key not in before.instances]
    made = [instance for instance in new if "after" in (instance.triggered_by or {})]
    notes = " ".join(note for note in done.notes if note.startswith("This fires the trigger of"))
    said = {job.name for job in after.jobs.values()}.intersection(re.findall(r"\w+", notes))
    assert_same("it fires", said, {after.jobs[instance.job_id].name for instance in made})
    return {instance.id for instance in made}


def _differs(key, before, after):
    old, new = before.instances.get(key), after.instances.get(key)
    if old and new and new.run.stale and not old.run.stale:  # the mark, which ends an `ack`, is an effect
        return (old.status, old.standing) != (new.status, new.standing)
    return before.facts_of(key) != after.facts_of(key)


def _check_cleanup(shown, touched, after):
    assert touched.isdisjoint(after.instances), "it changed an instance that it kept"
    said = int(shown.notes[0].split()[0].replace(",", ""))
    assert said == len(touched), f"it deleted {len(touched)} instances, and said {said}"


def _check_instances(done, before, after, touched):
    named = {change.instance_id for change in done.changes if change.instance_id}
    others = touched - named
    started_subjobs = {key for key in others if _is_started_by(after.instances[key], named)}
    superseded = {key for key in others & before.instances.keys() if _stepped_down(key, before, after)}
    assert_same("it supersedes", ids_said(done, "supersedes"), superseded)
    stopped_at_once = ids_said(done, "also stops") & touched  # the others are stopped as their parent aborts
    assert_same("it changes", stopped_at_once, others - started_subjobs - superseded)
    for change in done.changes:
        if isinstance(done.request, NodeRequest):
            _check_node(done, change, before, after)
        elif change.instance_id:
            _check_instance(done.request, change, after.instances[change.id])


def _check_undo(done, before, after, touched):
    of_jobs = {change.id: change for change in done.changes if change.job and not change.instance_id}
    moved = {key for key, job in after.jobs.items() if job.state != before.jobs[key].state}
    assert_same("it changes the jobs", set(of_jobs), moved)
    assert all(after.jobs[key].state == change.after for key, change in of_jobs.items())
    stopped = {key for key, change in of_jobs.items() if "stopped" in (change.before, change.after)}
    named = {change.instance_id for change in done.changes if change.instance_id}
    for key in touched - named:
        instance = after.instances.get(key) or before.instances[key]
        is_displaced = (
            key in before.instances and key in after.instances and _stepped_down(key, before, after)
        )
        assert instance.job_id in stopped or is_displaced or _is_started_by(instance, named), (
            f"it changed {key}"
        )
    for change in done.changes:
        if change.instance_id and (change.job.id not in stopped or change.id in after.instances):
            _check_instance(done.request, change, after.instances[change.id])


def _is_started_by(instance, parent_ids):
    """A subjob is how its parent's node runs, so the parent's change speaks for it."""
    return instance.parent_id in parent_ids and instance.status == "waiting"


def _stepped_down(key, before, after):
    return before.instances[key].standing and not after.instances[key].standing


def _check_instance(request, change, instance):
    status = instance.run.ending or instance.status
    if change.before == change.after:
        status = instance.status
    assert status == change.after, f"{instance.id} is {status}, not {change.after}"
    assert (instance.job_id, instance.slot) == (change.job.id, change.slot), f"{instance.id} has another slot"
    if request.action in _IS_DONE:
        assert _IS_DONE[request.action](request, instance), f"nothing happened to {instance.id}"


def _check_node(done, change, before, after):
    status = after.nodes[change.id][change.subject.name]
    went_on = change.after == "waiting" and status in ("running", "success", "skipped")
    assert status == change.after or went_on, f"the node is {status}, not {change.after}"
    old, new = before.instances[change.id].status, after.instances[change.id].status
    is_said = any(f"goes from {old} to {new}" in note for note in done.notes)
    assert old == new or is_said, f"{change.id} went from {old} to {new}, which it did not say"


def _check_jobs(done, before, after, touched):
    moved = {key for key, job in after.jobs.items() if job.state != before.jobs[key].state}
    assert_same("it changes the jobs", {change.id for change in done.changes}, moved)
    pairs = [(before.instances.get(key), after.instances.get(key)) for key in touched]
    for old, new in pairs:
        assert (old or new).job_id in moved, f"it changed {(old or new).id}"
    for change in done.changes:
        assert after.jobs[change.id].state == change.after, f"{change.name} is not {change.after}"
        assert change.after != "paused" or "triggered go on" not in change.detail, "a pause holds its events"
        of_job = [(old, new) for old, new in pairs if (old or new).job_id == change.id]
        _check_counts(change, of_job + _resumed_events(change, before, after))


def _resumed_events(change, before, after):
    """Return the events that a pause has held. They go on with no change of status."""
    if (change.before, change.after) != ("paused", "active"):
        return []
    events = [
        old for old in before.instances.values() if old.job_id == change.id and old.is_first_triggered_run
    ]
    return [(old, after.instances[old.id]) for old in events if old.status == "waiting"]


def _check_counts(change, pairs):
    """Each number in the detail is right, and each change to an existing instance is in one of them."""
    uncounted = {old.id for old, _ in pairs if old}
    for pattern, counts in _COUNTED.items():
        said = sum(map(int, re.findall(pattern, change.detail)))
        counted = [old or new for old, new in pairs if counts(old, new)]
        assert len(counted) == said, f'"{change.detail}", but {pattern} is {len(counted)}'
        uncounted -= {instance.id for instance in counted}
    assert not uncounted, f"it changes {sorted(uncounted)}, which it did not say"


def _was_thawed(old, new):
    return old and new and (old.status, new.status) == ("frozen", "waiting")


def _goes_on(old, new):
    return old and new and new.kind == "triggered" and new.status == "waiting"


def _was_canceled(old, new, reason):
    return new and new.reason == reason and (old is None or old.reason != reason)


def _check_deploy(done, before, after, touched):
    named = {change.job.id for change in done.changes if change.job}
    changed = {key for key, job in after.jobs.items() if job != before.jobs.get(key)}
    named |= {
        key
        for key in changed - named
        if _has_only_its_priority_noted(done, before.jobs[key], after.jobs[key])
    }
    assert_same("it changes the jobs", named, changed)
    for key in touched:
        instance = before.instances.get(key) or after.instances[key]
        if key not in before.instances and instance.is_first_scheduled_run:
            continue  # a dependant's slot that the engine was about to make
        assert instance.job_id in named and not instance.run.started_at, f"it changed {key}"


def _has_only_its_priority_noted(done, old, new):
    """A baseline may change that of a job whose file is the same."""
    is_noted = f"{new.name} from {old.priority} to {new.priority}" in " ".join(done.notes)
    return is_noted and replace(old, priority=new.priority) == new
