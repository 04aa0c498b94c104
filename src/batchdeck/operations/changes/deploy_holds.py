"""What a deploy's plan says of the jobs and instances that leave a hold, or enter one."""

from collections.abc import Iterable

from batchdeck.diagnosis.holds import visible_holds
from batchdeck.diagnosis.names import names_of
from batchdeck.model.instances import Instance, Status
from batchdeck.model.renames import NewNames
from batchdeck.model.text import count, first_few
from batchdeck.operations.request import Plan
from batchdeck.scheduling import holds
from batchdeck.scheduling.supposing import SupposedTx, Supposition
from batchdeck.store import holds as stored_holds
from batchdeck.store import instances
from batchdeck.store.holds import Cover
from batchdeck.store.transactions import Tx

_MOST_JOBS_NAMED = 8


def add_effects_on_holds(
    tx: Tx, plan: Plan, supposition: Supposition, supposed: SupposedTx, new_names: NewNames
) -> list[Instance]:
    """Name what leaves and enters each hold, and return the waiting instances that are freed."""
    if not holds.unended(tx):
        return []
    moved_ids: set[int] = set()
    for before, after in zip(holds.unended(tx), holds.unended(supposed), strict=True):
        old_ids, new_ids = before.job_ids(tx.db), after.job_ids(tx.db)
        moved_ids |= old_ids ^ new_ids
        leaving = _jobs_in_words(supposed, old_ids - new_ids, new_names)
        if leaving:
            plan.notes.append(f"The hold {before.hold.name} no longer matches {leaving}.")
            plan.notes += _notes_on_staying(tx, before, old_ids - new_ids)
        entering = _jobs_in_words(supposed, new_ids - old_ids, new_names)
        if entering and visible_holds(supposed, [after]):
            plan.notes.append(f"The hold {before.hold.name} now also matches {entering}.")

    freed, caught = [], []
    for instance in _concerned(tx, supposition, moved_ids):
        was_held = bool(holds.holds_on(tx, instance))
        is_held = bool(holds.holds_on(supposed, supposed.supposed(instance)))
        if was_held and not is_held:
            freed.append(instance)
        elif is_held and not was_held:
            caught.append(instance)
    plan.effect(tx, "frees", freed)
    plan.effect(tx, "puts on hold", caught)
    return freed


def _notes_on_staying(tx: Tx, cover: Cover, job_ids: set[int]) -> list[str]:
    staying = [run for run in stored_holds.running_under(tx.db, cover) if run.job_id in job_ids]
    if not staying:
        return []
    return [f"It goes on holding what has already started: {names_of(tx, staying)}."]


def _jobs_in_words(supposed: Tx, job_ids: Iterable[int], new_names: NewNames) -> str:
    """Return "2 jobs: a, b", of those that have a file and that the actor sees, or nothing."""
    found = [supposed.job(job_id) for job_id in job_ids]
    seen = [job for job in found if not job.removed and supposed.actor.sees(job.project)]
    names = sorted(new_names.get(job.name, job.name) for job in seen)
    if not names:
        return ""
    return f"{count(len(names), 'job')}: {first_few(names, _MOST_JOBS_NAMED)}"


def _concerned(tx: Tx, supposition: Supposition, moved_ids: set[int]) -> list[Instance]:
    """Return, as they are stored, the due and running instances whose holds may change."""
    found = list(instances.by_ids(tx.db, [other.id for other in supposition.revised if other.is_due(tx.now)]))
    if moved_ids:
        found += stored_holds.own_reruns(tx.db)  # the jobs above them may be among those
    for job_id in moved_ids:
        found += [other for other in instances.not_started(tx.db, job_id) if other.is_due(tx.now)]
        found += instances.under_way(tx.db, job_id)
    ending_ids = {other.id for other in (*supposition.changed, *supposition.dropped)}
    going_on = {
        other.id: other
        for other in found
        if other.status in (Status.WAITING, Status.RUNNING) and other.id not in ending_ids
    }
    return sorted(going_on.values(), key=lambda instance: (instance.slot, instance.id))
