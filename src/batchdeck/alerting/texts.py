"""Reading an alert afterwards: what each channel was sent, or would be."""

from dataclasses import dataclass
from typing import Any

from batchdeck.alerting.messages import message_for, rule_of, title_for
from batchdeck.delivery import without_secrets
from batchdeck.model.alerts import Alert, Delivery
from batchdeck.model.errors import NotFound
from batchdeck.model.times import stamp
from batchdeck.operations.context import Context
from batchdeck.operations.queries.alerts import AlertRow, alert_rows
from batchdeck.store import alerts, instances
from batchdeck.store.transactions import Tx

_ONLY_THE_TITLE = "The rest may tell of what is not yours to see; `why` explains the instance."
_WHY_NOT_SENT = {
    Delivery.PENDING: "Not sent yet.",
    Delivery.COUNTED: "Never sent itself: a later message counted it.",
    Delivery.DROPPED: "Never sent: it was dropped.",
    Delivery.GIVEN_UP: "Never sent: it was given up.",
}


@dataclass(frozen=True)
class AlertText:
    row: AlertRow
    text: str
    is_as_sent: bool  # otherwise it was written just now
    is_whole: bool

    @property
    def remark(self) -> str:
        """Return what a reader should know of the text."""
        alert = self.row.alert
        if alert.sent_at is None:
            sentences = [_WHY_NOT_SENT.get(alert.state, "Not sent.")]
        elif alert.state == Delivery.DIGESTED or alert.shared_key:
            sentences = [f"Sent {stamp(alert.sent_at, self.row.zone)}, in one message with other alerts."]
        else:
            sentences = [f"Sent {stamp(alert.sent_at, self.row.zone)}."]
        if not self.is_whole:
            sentences.append(_ONLY_THE_TITLE)
        elif not self.is_as_sent:
            sentences.append("This is how it would read now, on its own.")
        return " ".join(sentences)

    def to_json(self) -> dict[str, Any]:
        return self.row.to_json() | {"text": self.text, "as_sent": self.is_as_sent, "whole": self.is_whole}


def texts_of(context: Context, alert_id: int) -> list[AlertText]:
    """Return the alert's text, and then those of the same event for its rule's other channels."""
    with context.reading() as tx:
        found = alerts.on_each_channel(tx.db, alert_id, tx.actor.projects)
        if not found:
            raise NotFound(f"There is no alert {alert_id}; `batchdeck alerts` lists them.")
        return [_text_of(tx, row) for row in alert_rows(tx, found)]


def _text_of(tx: Tx, row: AlertRow) -> AlertText:
    alert = row.alert
    if _may_tell_too_much(tx, alert):
        title = title_for(tx, alert, rule_of(tx, alert), instances.get(tx.db, alert.instance_id or 0))
        return AlertText(row, f"{title}.", is_as_sent=False, is_whole=False)
    sent = alerts.text_sent(tx.db, alert)
    text = sent or message_for(tx, alert, rule_of(tx, alert)).body(lambda _: True)
    # What was sent is masked again, since a value may have become a secret afterwards.
    return AlertText(row, without_secrets(tx.home, text), is_as_sent=bool(sent), is_whole=True)


def _may_tell_too_much(tx: Tx, alert: Alert) -> bool:
    """Say whether its text may hold what the actor must not see: logs, or jobs of another project."""
    instance = instances.find(tx.db, alert.instance_id or 0)
    return bool(tx.actor.projects) or (instance is not None and not tx.actor.reads_logs_of(instance))
