"""Remedies for a triggered instance whose file has changed, or has fired again."""

from collections.abc import Iterator

from batchdeck.model.instances import UNDER_WAY, Instance, Reason, Status
from batchdeck.model.nodes import NODE_SUCCESSFUL, NodeReason, NodeStatus
from batchdeck.model.refs import ref_of
from batchdeck.model.reruns import FROM_FIRST
from batchdeck.operations.changes.adjustments import Ack
from batchdeck.operations.changes.instances import Resume, Retry, Stop, Succeed
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.finding import Targets
from batchdeck.operations.queries.advice import Remedy
from batchdeck.operations.queries.remedies.accepted import forced_rerun
from batchdeck.scheduling.families import topmost
from batchdeck.scheduling.file_heirs import may_load_file, owner_of_file
from batchdeck.scheduling.resumed_children import kept_by_child
from batchdeck.scheduling.subjobs import teardowns_to_run_first
from batchdeck.store import nodes
from batchdeck.store.transactions import Tx

_HALTED = (Status.FAILED, Status.CANCELED, Status.ABNORMAL, Status.PAUSED)
_DONE = (*NODE_SUCCESSFUL, NodeStatus.SKIPPED)
_MAY_LOAD_TWICE = "finishes this delivery, but loads the newer file twice if a node left to run reads it"


def could_run_again(cause: Instance) -> bool:
    return cause.status in _HALTED or (cause.finished and cause.run.stale)


def for_one_with_an_heir(tx: Tx, cause: Instance, targets: Targets, heir_id: int) -> Iterator[Remedy]:
    yield Remedy(_leaving_it(cause, targets), f"if instance {heir_id} loads a correction of its file")
    if cause.finished and (owed := tuple(teardowns_to_run_first(tx, cause))):
        yield Remedy(Rerun(targets, only=owed), "to tear down what was set up, and no more")
    yield Remedy(Succeed(targets))
    yield from _going_on_regardless(tx, cause, targets)


def _going_on_regardless(tx: Tx, cause: Instance, targets: Targets) -> Iterator[Remedy]:
    """Yield the way on for a run that has got part way. Only a person knows that it is done with its file."""
    states = nodes.states(tx.db, cause.id)
    graph = tx.latest_definition(cause).graph
    done = {state.name for state in states if state.status in _DONE} | graph.teardown_names
    left = tuple(name for name in graph.by_name if name not in done)
    has_done_work = any(state.holds_work for state in states if state.name not in graph.teardown_names)
    if cause.successful or not (has_done_work or cause.parent_id) or not may_load_file(tx, cause, left):
        return
    if cause.finished:
        rerun = Rerun(targets)
        if has_done_work and not any(state.holds_work for state in kept_by_child(tx, cause)):
            rerun = Rerun(targets, only=left)  # a plain one would start from first, and load again
        yield Remedy(forced_rerun(tx, cause, rerun), _MAY_LOAD_TWICE)
    elif cause.status == Status.PAUSED:
        yield Remedy(Resume(targets, force=True), _MAY_LOAD_TWICE)
    else:
        yield Remedy(Retry(targets, force=True), _MAY_LOAD_TWICE)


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
    yield from _going_on_regardless(tx, cause, targets)


def _leaving_it(cause: Instance, targets: Targets) -> Stop | Ack:
    """A halted run must end. After an `ack` it would keep its locks, and never tear down."""
    if cause.status in UNDER_WAY:
        return Stop(targets)
    return Ack(targets)
