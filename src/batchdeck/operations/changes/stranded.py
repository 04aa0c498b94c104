"""A person's word on tries whose host cannot be asked."""

from collections.abc import Sequence
from functools import partial

from batchdeck.model.definitions import Job
from batchdeck.model.flow import Flow
from batchdeck.model.instances import UNDER_WAY, Instance
from batchdeck.model.nodes import NodeReason, NodeStatus, Result, Try
from batchdeck.model.records import record
from batchdeck.model.text import first_few
from batchdeck.operations.changes.foresight import foresee_statuses
from batchdeck.operations.changes.instance_request import InstanceRequest, wrong_status
from batchdeck.operations.request import Change, Plan, subjects
from batchdeck.scheduling import runs
from batchdeck.scheduling.foreseen import (
    foreseen_advance,
    foreseen_status,
    status_after_abort,
    subjobs_stopped_by_abort,
)
from batchdeck.scheduling.presence import is_watched
from batchdeck.scheduling.tries import store_results
from batchdeck.store import stranded
from batchdeck.store.transactions import Tx

_LOST = Result(reason=NodeReason.LOST)


@record
class Abandon(InstanceRequest[Instance]):
    """Call stranded tries lost, so that their nodes' retries and failure policies apply."""

    action = "abandon"
    risky = True
    accepts = UNDER_WAY
    ends_work = True

    def objection(self, instance: Instance, definition: Job) -> str | None:
        if instance.status not in self.accepts:  # one that is stopping may wait for just such a try
            return wrong_status(instance, self.action, self.accepts)
        return None

    def propose(self, tx: Tx, plan: Plan[Instance], instance: Instance) -> None:
        unwatched = _unwatched(tx, instance)
        if not unwatched:
            plan.refuse(tx, instance, _why_not(tx, instance))
            return
        status = foreseen_status(tx, instance, partial(_lose, tx, unwatched))
        key = (instance.id, *(attempt.id for attempt in unwatched))
        plan.change(tx, instance, status, _what_follows(tx, instance, unwatched), key=key)

    def foresee(self, tx: Tx, plan: Plan[Instance]) -> None:
        moves = []
        stopped = []
        for instance in subjects(plan.changes):
            status, flow = foreseen_advance(tx, instance, partial(_lose, tx, _unwatched(tx, instance)))
            if flow.aborted and not instance.run.ending:
                status = status_after_abort(status)
            if flow.aborted and not instance.run.is_stopping:
                stopped += subjobs_stopped_by_abort(tx, instance)
            moves.append((instance, status))
        foresee_statuses(tx, plan, moves, stopped_subjobs=stopped)
        if plan.changes:
            plan.notes.append(
                "Such a try may still be running, or have done its work. Make sure that its host is down. "
                "If that host comes back, it ends the try, and its result does not count."
            )

    def carry_out(self, tx: Tx, changes: Sequence[Change[Instance]]) -> None:
        for instance in subjects(changes):
            store_results(tx, instance, [(attempt, _LOST) for attempt in _unwatched(tx, instance)])
            runs.advance(tx, instance)


def _unwatched(tx: Tx, instance: Instance) -> list[Try]:
    found = stranded.of_instance(tx.db, instance.id)
    return [attempt for attempt in found if not is_watched(attempt, tx.now)]


def _why_not(tx: Tx, instance: Instance) -> str:
    watched = stranded.of_instance(tx.db, instance.id)
    if watched:
        return f"{watched[0].stranded_on} still watches its try, and will report its end; wait, or use stop"
    return "none of its tries is stranded on another host; use stop"


def _lose(tx: Tx, tries: Sequence[Try], flow: Flow) -> None:
    for attempt in tries:
        result = Result(reason=attempt.stop_reason or NodeReason.LOST)
        flow.finish(attempt.node, result, tx.now, may_retry=True)


def _what_follows(tx: Tx, instance: Instance, tries: Sequence[Try]) -> str:
    stored = runs.flow_of(tx, instance)
    flow = Flow(stored.graph, stored.states.values(), is_ending=stored.is_ending)
    _lose(tx, tries, flow)
    names = [attempt.node for attempt in tries]
    detail = f"gives up {first_few(names)} on {tries[0].stranded_on}"
    retried = [name for name in names if flow.states[name].status == NodeStatus.RETRYING]
    if retried:
        detail += f"; `retries` runs {first_few(retried)} again"
    return detail
