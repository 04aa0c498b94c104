"""Saying that a request sets up again while another instance has yet to tear down."""

from collections.abc import Iterable

from batchdeck.model.instances import Instance
from batchdeck.model.text import first_few
from batchdeck.scheduling.teardowns import unfinished_teardowns
from batchdeck.store import instances
from batchdeck.store.transactions import Tx

_MOST_NAMED = 3


def notes_on_owed_teardowns(tx: Tx, starting: Iterable[Instance]) -> list[str]:
    """Name the other instances of their jobs and dates that still owe a teardown. These may be drafts."""
    by_job: dict[int, list[Instance]] = {}
    for instance in starting:
        if not instance.dry_run and tx.latest_definition(instance).graph.may_tear_down:
            by_job.setdefault(instance.job_id, []).append(instance)
    notes = []
    for job_id, own in by_job.items():
        own_ids = {instance.id for instance in own}
        days = {instance.day for instance in own}
        slots = [instance.slot for instance in own]
        for other in instances.ended_badly_near(tx.db, job_id, min(slots), max(slots)):
            if other.id in own_ids or other.day not in days:
                continue
            if owed := unfinished_teardowns(tx, other):
                name = f"instance {other.id} of {tx.job(job_id).name}"
                notes.append(f"This sets up beside {name}, which still owes the teardown {first_few(owed)}.")
    if len(notes) > _MOST_NAMED:
        notes[_MOST_NAMED:] = [f"Teardowns are owed by {len(notes) - _MOST_NAMED:,} more."]
    return notes
