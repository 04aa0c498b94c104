"""`overlap: skip`, under which only the newest of a job's overlapped slots keeps waiting.

Slots that queue up because of a hold are *spared*: those that it held, those that waited for them
downstream, and those that wait while the job works all these off.
"""

from collections.abc import Sequence
from itertools import pairwise

from batchdeck.model.instances import Instance, Reason, Status
from batchdeck.scheduling.holds import covers, last_held_at
from batchdeck.scheduling.runs import usual_duration
from batchdeck.scheduling.supposing import identity_of
from batchdeck.scheduling.transitions import move
from batchdeck.store import instances, job_lines
from batchdeck.store.transactions import Tx


def skip_older_slots(tx: Tx, job_id: int) -> None:
    skipped, spared = skipped_and_spared(tx, job_lines.overlapped_first_runs(tx.db, job_id))
    instances.update(tx.db, spared, spared=True)
    move(tx, skipped, Status.CANCELED, reason=Reason.SKIPPED)


def skipped_and_spared(
    tx: Tx, overlapped: Sequence[Instance], starting: Sequence[Instance] = ()
) -> tuple[list[Instance], list[Instance]]:
    """Divide all but the newest of one job's slots, which are oldest first. What a person forced stays.

    A plan passes those that will be `starting` ahead of them.
    """
    candidates = [instance for instance in overlapped if not (instance.run.forced or instance.watch.spared)]
    if len(candidates) < 2:
        return [], []
    ahead = [*starting, *_runs_ahead(tx, candidates[0].job_id)]
    skipped, spared = [], []
    for instance, successor in pairwise(candidates):
        was_held = any(last_held_at(tx, other, instance.slot) for other in (instance, *ahead))
        was_delayed = was_held or _waited_for_held_upstream(tx, instance)
        interval = successor.slot - instance.slot
        if was_delayed or any(_is_catching_up(tx, run, interval) for run in ahead):
            spared.append(instance)
        else:
            skipped.append(instance)
    return skipped, spared


def _waited_for_held_upstream(tx: Tx, instance: Instance) -> bool:
    """Say whether a hold has delayed something upstream, at any distance, to beyond the instance's slot."""
    if not covers(tx).open and not covers(tx).over:
        return False
    seen = {identity_of(instance)}
    frontier = [instance]
    while frontier:
        found = {identity_of(other): other for other in tx.upstream_of(frontier)}
        upstream = [other for key, other in found.items() if key not in seen]
        seen |= found.keys()
        late = [other for other in upstream if (other.run.ended_at or tx.now) > instance.slot]
        if any(other.watch.spared or last_held_at(tx, other, instance.slot) for other in late):
            return True
        frontier = late
    return False


def _runs_ahead(tx: Tx, job_id: int) -> list[Instance]:
    """Return the job's runs under way or, between two runs, the one that is about to start."""
    under_way = instances.under_way(tx.db, job_id)
    if under_way:
        return under_way
    first = job_lines.next_first_run(tx.db, job_id)
    return [first] if first else []


def _is_catching_up(tx: Tx, run: Instance, interval: int) -> bool:
    """Say whether it works off a hold's queue. A job that is slower than its schedule would never be done."""
    if not run.watch.spared:
        return False
    return max(usual_duration(tx, run.job_id) or 0, run.took(tx.now) or 0) < interval
