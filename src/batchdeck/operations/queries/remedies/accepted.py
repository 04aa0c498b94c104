"""Advice holds only requests that would be accepted."""

from dataclasses import replace

from batchdeck.model.errors import InvalidInput
from batchdeck.model.instances import Instance
from batchdeck.model.people import Actor
from batchdeck.operations.changes.freezes import Unfreeze
from batchdeck.operations.changes.instances import Continue, Resume, Retry
from batchdeck.operations.changes.nodes import ResumeNode
from batchdeck.operations.changes.reruns import Rerun
from batchdeck.operations.queries.advice import Remedy
from batchdeck.operations.request import Plan, Request
from batchdeck.scheduling.waits import has_seen_targets
from batchdeck.store.transactions import Tx


def is_allowed(tx: Tx, request: Request) -> bool:
    plan = plan_of(tx, request)
    return bool(plan.changes) and not plan.refused


def plan_of(tx: Tx, request: Request) -> Plan:
    """Ask the request itself."""
    if isinstance(request, Rerun):  # to prepare it would walk all its downstream
        request = replace(request, downstream=False, leave_out=())
    plan = Plan(request)
    try:
        request.prepare(replace(tx, actor=Actor(tx.actor.name)), plan)
    except InvalidInput:  # how a request is refused as a whole, such as a backfill of a date yet to come
        return Plan(request)
    return plan


def forced_if_needed(tx: Tx, request: Retry | Unfreeze | Continue | Resume | ResumeNode) -> Remedy:
    if is_allowed(tx, request):
        return Remedy(request)
    return Remedy(replace(request, force=True), "passes a freeze or a `rerun:` guard")


def forced_rerun(tx: Tx, cause: Instance, rerun: Rerun) -> Rerun:
    """Return it with --force, but still waiting for what its `wait_for` has not seen."""
    must_wait = bool(tx.latest_definition(cause).wait_for) and not has_seen_targets(tx, cause)
    return replace(rerun, force=True, wait_for_files=must_wait)
