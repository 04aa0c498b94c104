"""Marking results that were computed from data which has since been made again."""

from collections.abc import Sequence

from batchdeck.model.instances import Instance, Status
from batchdeck.store import instances, needs
from batchdeck.store.transactions import Tx

_MAKES_DATA = (Status.SUCCESS, Status.FAILURE_IGNORED)


def after_finishing(tx: Tx, finished: Sequence[Instance]) -> None:
    """Mark those that read stale data, and those that had already read what these have now made again."""
    for instance in finished:
        if not instance.standing or instance.dry_run or instance.run.started_at is None:
            continue
        # A rerun is the operator's answer to the mark, so only a first run inherits it.
        if (
            instance.run.number == 1
            and not instance.run.stale
            and needs.has_stale_upstream(tx.db, instance.id)
        ):
            instances.update(tx.db, [instance], stale=True)
        if instance.status in _MAKES_DATA:
            _mark(tx, [other for other in needs.started_dependants(tx.db, instance) if not other.run.stale])


def would_be_marked(tx: Tx, ending: Sequence[Instance]) -> list[Instance]:
    """Return what becomes stale if these instances end as given. Their own slots are left out."""
    standing = [instance for instance in ending if instance.standing]
    passed = {(instance.job_id, instance.slot) for instance in standing}
    marked: list[Instance] = []
    frontier = [instance for instance in standing if instance.status in _MAKES_DATA and not instance.dry_run]
    while frontier:
        readers = needs.started_dependants_of_many(tx.db, frontier)
        if marked:  # further down, only finished instances are marked
            readers = [reader for reader in readers if reader.finished]
        unmarked = [reader for reader in readers if not reader.run.stale]
        frontier = [reader for reader in unmarked if (reader.job_id, reader.slot) not in passed]
        passed.update((reader.job_id, reader.slot) for reader in frontier)
        marked += frontier
    return marked


def _mark(tx: Tx, frontier: list[Instance]) -> None:
    """Mark these instances as stale, and every finished instance downstream of them."""
    while frontier:
        instances.update(tx.db, frontier, stale=True, acked=False)
        below = (other for instance in frontier for other in needs.started_dependants(tx.db, instance))
        frontier = list(
            {other.id: other for other in below if other.finished and not other.run.stale}.values()
        )
