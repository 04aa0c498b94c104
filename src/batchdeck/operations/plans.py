"""Planning a request, and applying what was shown."""

from collections.abc import Sequence

from batchdeck.model.errors import Forbidden, NotFound
from batchdeck.model.text import first_few
from batchdeck.operations.context import MOST_COMMAND_CHARACTERS, Context, add_to_audit
from batchdeck.operations.reminders import find_holds, remind_of_holds
from batchdeck.operations.request import Change, Plan, Refusal, Request, Subject
from batchdeck.scheduling.deciding import label_only
from batchdeck.scheduling.presence import engine_is_running
from batchdeck.store import audit
from batchdeck.store.transactions import Tx

_LABELLED_WITHOUT_ENGINE = 1000
_MOST_LOOKED_UP_IN_AUDIT = 50


def plan(context: Context, request: Request[Subject]) -> Plan[Subject]:
    """Return what the request would do. Nothing is written, except a refusal to the audit."""
    # At the gate, a job of another project is refused as not found.
    refusals = (Forbidden, NotFound) if context.at_gate else (Forbidden,)
    with context.auditing_refusal(request.action, request.command(), refusals), context.reading() as tx:
        shown = _prepare(tx, request)
        request.foresee(tx, shown)
        remind_of_holds(tx, shown)
    return shown


def apply(context: Context, shown: Plan[Subject], note: str | None = None) -> Plan[Subject]:
    """Plan again under the lock, and apply the changes that were shown and still hold."""
    request = shown.request
    with context.auditing_refusal(request.action, request.command()), context.writing() as tx:
        fresh = _prepare(tx, request)
        changes = _still_holding(shown, fresh)
        refused = shown.refused + _refuse_overtaken(tx, shown, fresh, changes)
        if changes:
            request.carry_out(tx, changes)
            _audit(tx, request, changes, note)
            if not fresh.engine_running:
                label_only(tx, _LABELLED_WITHOUT_ENGINE)
    unknown = [refusal.name for refusal in refused if refusal.unknown]
    if context.at_gate and unknown:
        reason = f"not found, or out of reach: {first_few(unknown)}"
        context.audit_refusal(request.action, request.command(), reason)
    done = Plan(
        request,
        changes,
        refused,
        shown.effects,
        shown.notes,
        applied=bool(changes),
        engine_running=fresh.engine_running,
    )
    request.afterwards(context, done)
    return done


def _prepare(tx: Tx, request: Request[Subject]) -> Plan[Subject]:
    if lack := tx.actor.lacks(request.required_role()):
        raise Forbidden(f"{request.action} is refused: {lack}.")
    prepared = Plan(request, engine_running=engine_is_running(tx))
    request.prepare(tx, prepared)
    find_holds(tx, prepared.changes)
    return prepared


def _still_holding(shown: Plan[Subject], fresh: Plan[Subject]) -> list[Change[Subject]]:
    """Return the fresh changes that were also shown. For a `whole` request, that is all or none."""
    agreed = {change.identity for change in shown.changes}
    holding = [change for change in fresh.changes if change.identity in agreed]
    is_same_plan = len(holding) == len(agreed) == len(fresh.changes)
    if shown.request.all_or_nothing and not is_same_plan:
        return []
    return holding


def _refuse_overtaken(tx: Tx, shown: Plan, fresh: Plan, holding: Sequence[Change]) -> list[Refusal]:
    """Return a refusal for each change that was shown but no longer holds."""
    still_holding = {change.identity for change in holding}
    overtaken = [change for change in shown.changes if change.identity not in still_holding]
    fresh_reasons = {refusal.id or refusal.name: refusal.reason for refusal in fresh.refused}
    refusals = []
    for position, change in enumerate(overtaken):
        reason = "it changed after the plan was shown"
        if change.instance_id and position < _MOST_LOOKED_UP_IN_AUDIT:
            for entry in audit.entries(tx.db, tx.actor, instance_id=change.instance_id, most=1):
                reason += f" (last: {entry.action} by {entry.requested_by})"
        advice = fresh_reasons.get(change.id or change.name, "plan again")
        refusals.append(Refusal(change.name, f"{reason}; {advice}", change.id))
    return refusals


def _audit(tx: Tx, request: Request, changes: Sequence[Change], note: str | None) -> None:
    command = request.command()[:MOST_COMMAND_CHARACTERS]
    summary = first_few([change.name for change in changes])
    touched = ((change.job.id, change.instance_id or 0) for change in changes if change.job)
    add_to_audit(tx, request.action, command, summary, note or None, touched)
