"""What an alert is about, in words."""

from batchdeck.diagnosis.names import name_of
from batchdeck.model.alerts import Alert, Event
from batchdeck.model.instances import Instance
from batchdeck.model.promises import Promise
from batchdeck.store.transactions import Tx


def about_in_words(tx: Tx, alert: Alert, instance: Instance | None) -> str:
    """Return the name of the alert's instance, or else of its baseline, planned backfill or engine."""
    if instance:
        return name_of(tx, instance)
    if isinstance(alert.event, Promise):
        return f"baseline {alert.rule} {alert.subject}"
    if alert.event == Event.TAKEOVER:
        return "the engine"
    return alert.subject.partition("/")[0]
