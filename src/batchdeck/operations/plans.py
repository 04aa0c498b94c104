"""Planning a request, and applying what was shown."""

from collections.abc import Hashable, Iterable, Sequence

from batchdeck.model.errors import Forbidden, NotFound
from batchdeck.model.text import first_few
from batchdeck.operations.context import Context
from batchdeck.operations.request import Change, Plan, Refusal, Request
from batchdeck.scheduling.deciding import label_only
from batchdeck.scheduling.presence import engine_is_running
from batchdeck.store import audit
from batchdeck.store.transactions import Tx

_LABELLED_WITHOUT_ENGINE = 1000


def plan(context: Context, request: Request) -> Plan:
    # At the gate, a job of another project is refused as not found.
    refusals = (Forbidden, NotFound) if context.at_gate else (Forbidden,)
    with context.auditing_refusal(request.action, request.command(), refusals), context.reading() as tx:
        shown = _prepare(tx, request)
        request.foresee(tx, shown)
    return shown


def apply(context: Context, shown: Plan, note: str | None = None) -> Plan:
    """Plans again under the lock, and applies the changes that were shown and still hold."""
    request = shown.request
    with context.auditing_refusal(request.action, request.command()), context.writing() as tx:
        fresh = _prepare(tx, request)
        agreed = {change.key for change in shown.changes}
        holding = [change for change in fresh.changes if change.key in agreed]
        if request.whole and not len(holding) == len(agreed) == len(fresh.changes):
            holding = []
        refused = shown.refused + list(_overtaken(tx, shown, fresh, {change.key for change in holding}))
        if holding:
            request.carry_out(tx, holding)
            _audit(tx, request, holding, note)
            if not fresh.engine_running:
                label_only(tx, _LABELLED_WITHOUT_ENGINE)
    if context.at_gate and (unknown := [one.name for one in refused if one.unknown]):
        context.audit_refusal(
            request.action, request.command(), f"not found, or out of reach: {first_few(unknown)}"
        )
    done = Plan(request, holding, refused, shown.effects, shown.notes, bool(holding), fresh.engine_running)
    request.afterwards(context, done)
    return done


def _prepare(tx: Tx, request: Request) -> Plan:
    if lack := tx.actor.lacks(request.required_role()):
        raise Forbidden(f"{request.action} is refused: {lack}.")
    prepared = Plan(request, engine_running=engine_is_running(tx))
    request.prepare(tx, prepared)
    return prepared


def _overtaken(tx: Tx, shown: Plan, fresh: Plan, holding: set[Hashable]) -> Iterable[Refusal]:
    reasons = {refusal.id or refusal.name: refusal.reason for refusal in fresh.refused}
    for place, change in enumerate(change for change in shown.changes if change.key not in holding):
        reason = "it changed after the plan was shown"
        is_instance = change.id and change.slot
        latest = (
            audit.entries(tx.db, tx.actor, instance_id=change.id, most=1)
            if is_instance and place < 50
            else ()
        )
        reason += "".join(f" (last: {entry.action} by {entry.requested_by})" for entry in latest)
        yield Refusal(
            change.name, f"{reason}; {reasons.get(change.id or change.name, 'plan again')}", change.id
        )


def _audit(tx: Tx, request: Request, changes: Sequence[Change], note: str | None) -> None:
    summary = first_few([change.name for change in changes])
    command = request.command()
    entry = audit.Entry(
        0, tx.now, tx.actor.name, request.action, command[:4000], summary, note or None, False
    )
    audit.add(tx.db, entry, ((c.job.id, (c.id or 0) if c.slot else 0) for c in changes if c.job))
