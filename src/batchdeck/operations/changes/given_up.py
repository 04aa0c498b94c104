"""Dealing with alerts that could not be delivered."""

from collections.abc import Sequence
from typing import ClassVar

from batchdeck.diagnosis.alerts import about_in_words
from batchdeck.model.alerts import Alert, Delivery
from batchdeck.model.records import record
from batchdeck.operations.request import Change, Plan, Refusal, Request, subjects, with_names
from batchdeck.store import alerts, instances
from batchdeck.store.transactions import Tx


@record
class GivenUpRequest(Request[Alert]):
    names: tuple[str, ...] = ()  # channels or ids of alerts; none means all

    becomes: ClassVar[Delivery]

    def arguments(self) -> list[str]:
        return with_names(self.names)

    def prepare(self, tx: Tx, plan: Plan[Alert]) -> None:
        given_up = alerts.given_up(tx.db, tx.actor.projects)
        known = {name for alert in given_up for name in _names_of(alert)}
        for name in self.names:
            if name not in known:
                reason = "no alert with this id or channel was given up; see `alerts`"
                plan.refused.append(Refusal(name, reason, unknown=True))
        for alert in reversed(given_up):
            if not self.names or _names_of(alert).intersection(self.names):
                self._propose(tx, plan, alert)

    def _propose(self, tx: Tx, plan: Plan[Alert], alert: Alert) -> None:
        change = self._change(tx, alert)
        if self.becomes == Delivery.PENDING and alert.channel not in tx.settings.channels:
            reason = f"its channel {alert.channel} is gone; deploy one of that name, or use `notify dismiss`"
            plan.refused.append(Refusal(change.name, reason))
        else:
            plan.changes.append(change)

    def _change(self, tx: Tx, alert: Alert) -> Change[Alert]:
        instance = instances.find(tx.db, alert.instance_id or 0)
        return Change(
            subject=alert,
            key=alert.id,
            name=about_in_words(tx, alert, instance),
            before=alert.state,
            after=self.becomes,
            detail=f"{alert.event}, to {alert.channel}",
            id=alert.id,
            job=tx.job(instance.job_id) if instance else None,
        )


def _names_of(alert: Alert) -> set[str]:
    return {alert.channel, str(alert.id)}


@record
class ResendAlerts(GivenUpRequest):
    action = "notify resend"
    becomes = Delivery.PENDING

    def carry_out(self, tx: Tx, changes: Sequence[Change[Alert]]) -> None:
        alerts.update(tx.db, subjects(changes), state=self.becomes, due_at=tx.now, attempts=0, deferred=False)


@record
class DismissAlerts(GivenUpRequest):
    action = "notify dismiss"
    becomes = Delivery.DROPPED
    needs_engine = False

    def carry_out(self, tx: Tx, changes: Sequence[Change[Alert]]) -> None:
        alerts.update(tx.db, subjects(changes), state=self.becomes)
