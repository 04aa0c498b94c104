"""Marking results that were computed from data which has since been made again."""

from collections.abc import Sequence

from batchdeck.model.instances import Instance, Status
from batchdeck.store import instances, needs
from batchdeck.store.transactions import Tx


def after_finishing(tx: Tx, finished: Sequence[Instance]) -> None:
    for one in finished:
        if not one.standing or one.dry_run or one.run.started_at is None:
            continue
        # A rerun is the operator's answer to the mark, so only a first run inherits it.
        if one.run.number == 1 and not one.run.stale and needs.has_stale_upstream(tx.db, one.id):
            instances.update(tx.db, [one], stale=True)
        if one.status in (Status.SUCCESS, Status.FAILURE_IGNORED):
            _mark(tx, [other for other in needs.started_dependants(tx.db, one) if not other.run.stale])


def _mark(tx: Tx, frontier: list[Instance]) -> None:
    while frontier:
        instances.update(tx.db, frontier, stale=True, acked=False)
        below = (other for one in frontier for other in needs.started_dependants(tx.db, one))
        frontier = list({one.id: one for one in below if one.finished and not one.run.stale}.values())
