"""Remedies for a triggered instance whose file has changed, or has fired again."""

from collections.abc import Iterator
from dataclasses import replace

from batchdeck.model.instances import UNDER_WAY, Instance, Reason, Status
from batchdeck.model.nodes import NodeReason
from batchdeck.model.refs import ref_of
from batchdeck.model.reruns import FROM_FIRST
from batchdeck.operations.changes.adjustments import Ack
from batchdeck.operations.changes.instances import Resume, Retry, Stop, Succeed
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.finding import Targets
from batchdeck.operations.queries.advice import Remedy
from batchdeck.operations.queries.remedies.accepted import forced_rerun, is_allowed
from batchdeck.scheduling.families import topmost
from batchdeck.scheduling.file_heirs import heir_of, is_done_with_file, owner_of_file
from batchdeck.scheduling.subjobs import teardowns_to_run_first
from batchdeck.store import nodes
from batchdeck.store.transactions import Tx

_HALTED = (Status.FAILED, Status.CANCELED, Status.ABNORMAL, Status.PAUSED)


def could_run_again(cause: Instance) -> bool:
    return cause.status in _HALTED or (cause.finished and cause.run.stale)


def heir_in_the_way(tx: Tx, cause: Instance, targets: Targets) -> int | None:
    heir_id = heir_of(tx, cause)
    if heir_id is None or not is_done_with_file(tx, cause):
        return heir_id
    if cause.finished and not is_allowed(tx, Rerun(targets)):  # after a deploy, it may start from first
        return heir_id
    return None


def for_one_with_an_heir(tx: Tx, cause: Instance, targets: Targets, heir_id: int) -> Iterator[Remedy]:
    yield Remedy(_leaving_it(cause, targets), f"instance {heir_id} stands for its file now")
    if cause.finished and (owed := tuple(teardowns_to_run_first(tx, cause))):
        yield Remedy(Rerun(targets, only=owed), "to tear down what was set up, and no more")
    yield Remedy(Succeed(targets))
    yield from _going_on_regardless(tx, cause, targets)


def _going_on_regardless(tx: Tx, cause: Instance, targets: Targets) -> Iterator[Remedy]:
    """Yield the way on for a run that has got part way, and so may have taken its file away unseen."""
    has_done_work = any(state.holds_work for state in nodes.states(tx.db, cause.id))
    if cause.successful or not (has_done_work or cause.parent_id):
        return
    request: Rerun | Resume | Retry = Retry(targets)
    if cause.finished:
        request = Rerun(targets)
    elif cause.status == Status.PAUSED:
        request = Resume(targets)
    if is_allowed(tx, request):
        return
    caution = "only if no node that it runs reads the file, which is now a newer one"
    if isinstance(request, Rerun):
        yield Remedy(forced_rerun(tx, cause, request), caution)
    else:
        yield Remedy(replace(request, force=True), caution)


def has_met_a_changed_file(tx: Tx, cause: Instance) -> bool:
    if cause.reason == Reason.FILE_CHANGED:
        return True
    states = nodes.states(tx.db, cause.id) if owner_of_file(tx, cause) else []
    return any(state.reason == NodeReason.FILE_CHANGED for state in states)


def for_changed_file(tx: Tx, cause: Instance, targets: Targets) -> Iterator[Remedy]:
    """Yield what helps while the new contents have not fired."""
    owner = topmost(tx, cause)
    if owner.finished and tx.actor.sees(tx.job(owner.job_id).project):
        whole = Rerun(Targets((ref_of(tx.job(owner.job_id), owner),)), start=FROM_FIRST)
        yield Remedy(whole, "loads the new contents, which then do not fire")
    yield Remedy(_leaving_it(cause, targets), "to leave the new contents to a new instance")


def _leaving_it(cause: Instance, targets: Targets) -> Stop | Ack:
    """A halted run must end. After an `ack` it would keep its locks, and never tear down."""
    if cause.status in UNDER_WAY:
        return Stop(targets)
    return Ack(targets)
