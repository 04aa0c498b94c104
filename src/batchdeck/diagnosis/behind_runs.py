"""What waits for an unfinished instance other than by a need: its parent, and those that it keeps out."""

from collections.abc import Iterator, Sequence

from batchdeck.model.blockers import blockers
from batchdeck.model.instances import UNDER_WAY, BlockerKind, Instance
from batchdeck.scheduling.facts import StoredFacts
from batchdeck.scheduling.locks import ids_kept_out_by
from batchdeck.store import instances, job_lines
from batchdeck.store.transactions import Tx


def links_behind(tx: Tx, causes: Sequence[Instance]) -> Iterator[tuple[int, int]]:
    """Yield the id of each of these instances, and of the runs above it, with one that waits for its end."""
    queue = [cause for cause in causes if not cause.finished]
    seen = {cause.id for cause in queue}
    for current in queue:  # grows
        for key in (
            *ids_kept_out_by(tx, current),
            *_ids_overlapping(tx, current),
            *_later_events(tx, current),
        ):
            yield current.id, key
        parent = instances.find(tx.db, current.parent_id) if current.parent_id else None
        if parent and parent.status in UNDER_WAY:
            yield current.id, parent.id
            if parent.id not in seen:
                seen.add(parent.id)
                queue.append(parent)


def _later_events(tx: Tx, cause: Instance) -> list[int]:
    """Return the triggered instances whose turn comes after it, or after one that may not start beside it."""
    if not tx.latest_definition(cause).trigger:
        return []
    first = job_lines.first_event(tx.db, cause.job_id)
    if first and (first.id == cause.id or _overlaps(tx, first, cause)):
        return job_lines.events_awaiting_turn(tx.db, cause.job_id, after=first.id)
    return []


def _ids_overlapping(tx: Tx, run: Instance) -> list[int]:
    """Return the instances of its job that may not start beside it.

    There may be thousands, so the engine's rule is asked about one of each sort that it tells apart.
    """
    if run.status not in UNDER_WAY:
        return []
    sorts: dict[tuple[bool, bool, int | None], list[Instance]] = {}
    for waiting in instances.not_started(tx.db, run.job_id):
        if waiting.waiting_for == BlockerKind.OVERLAP:
            sort = (waiting.shares_slot_with(run), waiting.runs_alone, waiting.run.batch_id)
            sorts.setdefault(sort, []).append(waiting)
    return [waiting.id for alike in sorts.values() if _overlaps(tx, alike[0], run) for waiting in alike]


def _overlaps(tx: Tx, waiting: Instance, run: Instance) -> bool:
    found = (blocker for blocker in blockers(StoredFacts(tx, waiting)) if blocker.kind == BlockerKind.OVERLAP)
    return any(other.id == run.id for blocker in found for other in blocker.others)
