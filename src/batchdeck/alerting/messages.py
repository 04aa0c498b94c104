"""The text of alerts. A reader should be able to act on one without opening anything."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from batchdeck.diagnosis.causes import held_back_by, root_causes
from batchdeck.diagnosis.forecasts import outlook
from batchdeck.diagnosis.wording import headline, log_tail, name_of, names_of
from batchdeck.model.alerts import Alert, AlertRule, Event
from batchdeck.model.forecast import Promise
from batchdeck.model.instances import Instance
from batchdeck.model.settings import Baseline
from batchdeck.model.text import count, printable
from batchdeck.model.times import format_duration, stamp
from batchdeck.operations.queries.remedies import remedies
from batchdeck.scheduling.alerts import deadline_of
from batchdeck.scheduling.presence import location_of
from batchdeck.store import instances
from batchdeck.store.transactions import Tx

_DIGEST_LINES = 40
_EVENT_WORDS: dict[Event | Promise, str] = {
    Event.SUCCESS: "succeeded",
    Event.CANCELED: "was canceled",
    Event.SLOW: "is slow",
    Event.CONFIRM: "needs confirmation",
}


class Message(NamedTuple):
    title: str
    body: str


def message_for(tx: Tx, alert: Alert, rule: AlertRule | None) -> Message:
    instance = instances.find(tx.db, alert.instance_id) if alert.instance_id else None
    if instance is None:
        return _about_baseline(tx, alert)
    title = f"{name_of(tx, instance)} {_what_happened(tx, alert, rule, instance)}"
    if alert.repeat:
        title += f" (reminder {alert.repeat})"
    facts = f"Instance {instance.id}, business date {instance.biz_date}, now {instance.status}."
    return _message(tx, title, [facts, *_situation(tx, instance)])


def digest_for(tx: Tx, alerts: Sequence[Alert]) -> Message:
    """Return one message that lists the alerts, and explains the first."""
    title = f"{count(len(alerts), 'alert')} from rule {alerts[0].rule}"
    listed = alerts[:_DIGEST_LINES]
    found = instances.by_ids(tx.db, (alert.instance_id or 0 for alert in listed))
    by_id = {instance.id: instance for instance in found}
    lines = []
    for alert in listed:
        instance = by_id.get(alert.instance_id or 0)
        if instance:
            lines.append(f"- {name_of(tx, instance)} {alert.event}: {headline(tx, instance)}")
        else:
            lines.append(f"- {alert.event}")
    if len(alerts) > len(listed):
        lines.append(f"... and {len(alerts) - len(listed):,} more.")
    if found:
        lines += ["", f"The first, {name_of(tx, found[0])}:", *_situation(tx, found[0])]
    return _message(tx, title, [*lines, "", "See them all with: batchdeck triage"])


def _message(tx: Tx, title: str, lines: Sequence[str]) -> Message:
    """Put a message together. The body repeats the title, which some services drop."""
    return Message(title, printable("\n".join([f"{title}.", *lines, f"Home: {location_of(tx)}"])))


def _what_happened(tx: Tx, alert: Alert, rule: AlertRule | None, instance: Instance) -> str:
    if alert.event == Event.UNFINISHED and rule:
        deadline = deadline_of(tx, instance, rule.by or 0)
        return f"is unfinished at {stamp(deadline, tx.job(instance.job_id).zone)}"
    if alert.event == Event.OVERRUN and rule:
        return f"has overrun {format_duration(rule.after or 0)}"
    return _EVENT_WORDS.get(alert.event, alert.event.value)


def _situation(tx: Tx, instance: Instance) -> list[str]:
    """Return lines on the root causes, what to do about them, and what they block."""
    causes = root_causes(tx, instance)[:3]
    lines = []
    for cause in causes:
        lines.append(f"Root cause: {name_of(tx, cause)} is {cause.status}: {headline(tx, cause)}")
        lines += [f"  | {line}" for line in log_tail(tx, cause, 8)]
        lines += [f"  $ {remedy.command()}" for remedy in remedies(tx, cause)[:2]]
    held = held_back_by(tx, [instance])
    if held:
        lines.append(f"Blocks {count(len(held), 'instance')}: {names_of(tx, held)}")
    runbooks = (tx.latest_definition(involved).runbook for involved in (instance, *causes))
    return lines + [f"Runbook: {runbook}" for runbook in dict.fromkeys(runbooks) if runbook]


def _about_baseline(tx: Tx, alert: Alert) -> Message:
    title = f"Baseline {alert.rule} is {alert.event.value.replace('_', ' ')} for {alert.subject}"
    lines = []
    for baseline in tx.settings.baselines:
        if baseline.name == alert.rule:
            lines += _forecast_lines(tx, baseline, alert)
    return _message(tx, title, lines)


def _forecast_lines(tx: Tx, baseline: Baseline, alert: Alert) -> list[str]:
    expected = outlook(tx, baseline, date.fromisoformat(alert.subject))
    zone = expected.zone
    lines = [f"State: {alert.event}. Deadline: {stamp(expected.deadline, zone)} {zone}."]
    forecast = expected.forecast
    if not forecast:
        return lines
    if forecast.predicted_at:
        lines.append(f"Predicted finish: {stamp(forecast.predicted_at, zone)} at the earliest.")
    path = [leg.step for leg in forecast.critical_path]
    lines.append("Critical path: " + " -> ".join(step.job for step in path))
    first = next((step.instance for step in path if step.instance), None)
    if first:
        lines += _situation(tx, first)
    return lines
