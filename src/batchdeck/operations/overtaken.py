"""Refusing the changes of a plan that something overtook after it was shown, and saying what."""

from collections.abc import Sequence
from dataclasses import replace

from batchdeck.model.decisions import Decision
from batchdeck.model.instances import UNFINISHED, Instance
from batchdeck.operations.request import Change, Plan, Refusal, Subject
from batchdeck.store import audit, decisions, instances
from batchdeck.store.transactions import Tx

_MOST_LOOKED_UP_IN_AUDIT = 50
_OVERTAKEN = "it changed after the plan was shown"


def still_holding(shown: Plan[Subject], fresh: Plan[Subject]) -> list[Change[Subject]]:
    """Return the fresh changes that were also shown. With `all_or_nothing`, that is all or none."""
    agreed = {change.identity for change in shown.changes}
    holding = [change for change in fresh.changes if change.identity in agreed]
    is_same_plan = len(holding) == len(agreed) == len(fresh.changes)
    if shown.request.all_or_nothing and not is_same_plan:
        return []
    return holding


def refuse_overtaken(tx: Tx, shown: Plan, fresh: Plan, holding: Sequence[Change]) -> list[Refusal]:
    """Return a refusal for each change that was shown but no longer holds."""
    identities = {change.identity for change in holding}
    overtaken = [change for change in shown.changes if change.identity not in identities]
    fresh_reasons = {refusal.id or refusal.name: refusal.reason for refusal in fresh.refused}
    ended = _ended_meanwhile(tx, overtaken)
    refusals = []
    for position, change in enumerate(overtaken):
        reason = ended.get(change.instance_id, _OVERTAKEN)
        if change.instance_id and position < _MOST_LOOKED_UP_IN_AUDIT:
            for entry in audit.entries(tx.db, tx.actor, instance_id=change.instance_id, most=1):
                if entry.id > shown.newest_audit_id:  # an older request is not what changed it
                    reason += f" (last: {entry.action} by {entry.requested_by})"
        if change.instance_id not in ended:
            advice = fresh_reasons.get(change.id or change.name, "plan again")
            reason += f"; {advice}"
        refusals.append(Refusal(change.name, reason, change.id))
    return refusals


def as_carried_out(tx: Tx, decided: Plan[Subject], decision: Decision) -> Plan[Subject]:
    """Turn the changes that their slices passed over into refusals."""
    passed_over = set(decisions.passed_over(tx.db, decision.id))
    ended = _ended_meanwhile(tx, [change for change in decided.changes if change.instance_id in passed_over])
    changes, refused = [], list(decided.refused)
    for change in decided.changes:
        if change.instance_id in passed_over:
            reason = ended.get(change.instance_id, f"{_OVERTAKEN}; plan again")
            refused.append(Refusal(change.name, reason, change.id))
        else:
            changes.append(change)
    decided.request.fill_in_ids(tx, decision, changes)
    return replace(decided, changes=changes, refused=refused, applied=bool(changes))


def _ended_meanwhile(tx: Tx, changes: Sequence[Change]) -> dict[int | None, str]:
    """Return, by id, how each instance has ended that was unfinished when its change was planned."""
    ids = [change.instance_id for change in changes if change.instance_id and change.before in UNFINISHED]
    found = instances.by_ids(tx.db, ids)
    return {instance.id: _how_it_ended(instance) for instance in found if instance.finished}


def _how_it_ended(instance: Instance) -> str:
    if instance.successful:
        return "it has succeeded meanwhile"
    return f"it has ended meanwhile, as {instance.status}"
