"""Advice for an instance that a guard canceled. What spares the guarded work comes first."""

from collections.abc import Iterator
from dataclasses import replace

from batchdeck.model.instances import Instance, Status
from batchdeck.operations.changes.instances import Succeed
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.finding import Targets
from batchdeck.operations.queries.advice import Remedy
from batchdeck.operations.queries.remedies.reruns import reruns_with_set_up, without_guarded
from batchdeck.scheduling.guards import guarded_nodes
from batchdeck.store import history
from batchdeck.store.transactions import Tx


def for_guarded_run(tx: Tx, canceled: Instance, targets: Targets) -> Iterator[Remedy]:
    started = [run for run in history.runs_of(tx.db, canceled) if run.started_at]
    guarded = guarded_nodes(tx, canceled)
    if guarded:
        yield without_guarded(targets, guarded)
    elif started and started[-1].status == Status.SUCCESS:
        yield Remedy(Succeed(targets), f"run {started[-1].run} succeeded")
    for remedy in reruns_with_set_up(tx, canceled, targets):
        if isinstance(remedy.request, Rerun) and remedy.request.force and not remedy.caveat:
            yield replace(remedy, caveat="passes the guard")
        else:
            yield remedy
