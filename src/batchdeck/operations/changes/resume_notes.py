"""What the plan of `engine resume` says of the work that is not among the waiting instances."""

import shlex
from collections.abc import Iterator, Sequence

from batchdeck.diagnosis.names import names_of
from batchdeck.model.backfills import PlannedStatus
from batchdeck.model.instances import Instance, Status
from batchdeck.model.jobs import JobState
from batchdeck.model.text import count, first_few
from batchdeck.model.times import has_come
from batchdeck.operations.request import with_names
from batchdeck.scheduling.copies import is_paused_as_copy
from batchdeck.store import backfills, file_watches, instances
from batchdeck.store.transactions import Tx

_MOST_NAMED = 8


def notes_on_resuming(tx: Tx, unmade: Sequence[Instance]) -> Iterator[str]:
    """`unmade` are the drafts of the overdue slots that no engine has seen."""
    if unmade:
        yield (
            f"No list has {len(unmade):,} of the due instances yet: {names_of(tx, unmade)}. "
            "`batchdeck serve --until-idle` makes them, and starts nothing that is paused."
        )
    yield from _on_late_backfills(tx)
    yield from _on_late_tasks(tx)
    if is_paused_as_copy(tx):
        yield from _on_runs_under_way(tx)
        yield from _on_file_triggers(tx)


def _on_late_backfills(tx: Tx) -> Iterator[str]:
    pending = reversed(backfills.all_planned(tx.db, [PlannedStatus.PENDING]))
    late = [firing for firing in pending if firing.at <= tx.now]
    if late:
        names = first_few([firing.name for firing in late], _MOST_NAMED)
        ids = " ".join(str(firing.id) for firing in late)
        yield (
            f"{count(len(late), 'planned backfill')} will fire at once: {names}. "
            f"To hold back: `batchdeck backfill planned pause {ids}`."
        )


def _on_late_tasks(tx: Tx) -> Iterator[str]:
    for task in backfills.all_tasks(tx.db):
        if has_come(task.next_at, tx.now):
            yield (
                f"The task {task.name} will fire at once, for each time that it has missed. "
                f"To hold back: `batchdeck backfill task remove {shlex.join(with_names([task.name]))}`."
            )


def _on_runs_under_way(tx: Tx) -> Iterator[str]:
    under_way = instances.all_under_way(tx.db)
    going_on = [
        instance for instance in under_way if instance.status == Status.RUNNING or instance.run.ending
    ]
    if not going_on:
        return
    note = (
        f"{count(len(going_on), 'run')} will go on with nodes that the original may have run: "
        f"{names_of(tx, going_on)}."
    )
    pausable = [instance for instance in going_on if not instance.run.ending]
    if pausable:
        note += f" To hold back: `batchdeck pause {_ids_of(pausable)}`."
    yield (
        f"{note} To run no more, not even a teardown: `batchdeck stop {_ids_of(going_on)} --force`. "
        "Then `succeed` what succeeded in the original."
    )


def _ids_of(runs: Sequence[Instance]) -> str:
    return " ".join(str(instance.id) for instance in runs)


def _on_file_triggers(tx: Tx) -> Iterator[str]:
    watching = [tx.job(watch.job_id) for watch in file_watches.all_watches(tx.db)]
    names = sorted(job.name for job in watching if job.state == JobState.ACTIVE)
    if names:
        yield (
            f"{count(len(names), 'file trigger')} may fire again for files that the original has handled "
            f"since. To hold back: `batchdeck job pause {' '.join(names)}`."
        )
