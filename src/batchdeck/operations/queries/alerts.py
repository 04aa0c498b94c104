"""Looking at channels, notification rules and the alerts that were raised."""

from collections.abc import Sequence
from typing import Any

from batchdeck.diagnosis.alerts import about_in_words
from batchdeck.model.alerts import Alert, AlertRule, Delivery, rule_in_words
from batchdeck.model.records import record
from batchdeck.model.times import iso, iso_or_none
from batchdeck.operations.context import Context
from batchdeck.operations.finding import visible_notifications, visible_settings_rules
from batchdeck.store import alerts, instances
from batchdeck.store.transactions import Tx


def channel_names(context: Context) -> list[str]:
    with context.reading() as tx:
        return list(tx.settings.channels)


@record
class RuleRow:
    id: int | None  # None: it is in the settings
    rule: AlertRule
    job: str | None

    @property
    def scope(self) -> str:
        return self.job or self.rule.where or "every job"

    def to_json(self) -> dict[str, Any]:
        rule = self.rule
        described = {"name": rule.name, "on": list(rule.on), "to": list(rule.to), "rule": rule_in_words(rule)}
        return {"id": self.id, "job": self.job, "where": rule.where or None} | described


def list_rules(context: Context) -> list[RuleRow]:
    """Return the rules of the settings, then those that `notify add` made."""
    with context.reading() as tx:
        rows = [RuleRow(None, rule, None) for rule in visible_settings_rules(tx)]
        for notification in visible_notifications(tx):
            rows.append(RuleRow(notification.id, notification.rule, tx.job(notification.job_id).name))
        return rows


@record
class AlertRow:
    alert: Alert
    about: str
    job: str | None
    zone: str

    @property
    def state(self) -> str:
        alert = self.alert
        if alert.state != Delivery.PENDING:
            return alert.state.value
        if alert.attempts:
            return "retrying"
        if alert.is_held:
            return "held"
        if alert.deferred:
            return "deferred"
        return alert.state.value

    def to_json(self) -> dict[str, Any]:
        alert = self.alert
        return {
            "id": alert.id,
            "at": iso(alert.raised_at, self.zone),
            "rule": alert.rule,
            "event": alert.event,
            "about": self.about,
            "job": self.job,
            "instance_id": alert.instance_id,
            "channel": alert.channel,
            "state": self.state,
            "repeat": alert.repeat,
            "failures": alert.failures,
            "attempts": alert.attempts,
            "sent_at": iso_or_none(alert.sent_at, self.zone),
            "error": alert.error,
        }


def list_alerts(context: Context, most: int | None = 200) -> list[AlertRow]:
    """Return the alerts that the actor may see, newest first."""
    with context.reading() as tx:
        return alert_rows(tx, alerts.newest(tx.db, tx.actor.projects, most))


def alert_rows(tx: Tx, found: Sequence[Alert]) -> list[AlertRow]:
    ids = {alert.instance_id for alert in found if alert.instance_id}
    by_id = {instance.id: instance for instance in instances.by_ids(tx.db, ids)}
    zone = tx.settings.timezone
    rows = []
    for alert in found:
        instance = by_id.get(alert.instance_id or 0)
        job = tx.job(instance.job_id).name if instance else None
        rows.append(AlertRow(alert, about_in_words(tx, alert, instance), job, zone))
    return rows
