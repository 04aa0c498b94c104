"""The text of alerts. A reader should be able to act on one without opening anything."""

from collections.abc import Sequence
from datetime import date
from typing import NamedTuple

from batchdeck.diagnosis.causes import held_back_by, root_causes
from batchdeck.diagnosis.forecasts import outlook
from batchdeck.diagnosis.wording import headline, log_tail, name_of, names_of
from batchdeck.model.alerts import Alert, AlertRule, Event
from batchdeck.model.instances import Instance
from batchdeck.model.text import count, printable
from batchdeck.model.times import format_duration, stamp
from batchdeck.operations.queries.remedies import remedies
from batchdeck.scheduling.alerts import deadline_of
from batchdeck.scheduling.presence import location_of
from batchdeck.store import instances
from batchdeck.store.transactions import Tx

_DIGEST_LINES = 40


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


def digest_for(tx: Tx, many: Sequence[Alert]) -> Message:
    title = f"{count(len(many), 'alert')} from rule {many[0].rule}"
    about = {
        one.id: one for one in instances.by_ids(tx.db, (a.instance_id or 0 for a in many[:_DIGEST_LINES]))
    }
    lines = []
    for alert in many[:_DIGEST_LINES]:
        one = about.get(alert.instance_id or 0)
        lines.append(
            f"- {name_of(tx, one)} {alert.event}: {headline(tx, one)}" if one else f"- {alert.event}"
        )
    if len(many) > _DIGEST_LINES:
        lines.append(f"... and {len(many) - _DIGEST_LINES:,} more.")
    if first := next(iter(about.values()), None):
        lines += ["", f"The first, {name_of(tx, first)}:", *_situation(tx, first)]
    return _message(tx, title, [*lines, "", "See them all with: batchdeck triage"])


def _message(tx: Tx, title: str, lines: Sequence[str]) -> Message:
    """The body repeats the title, which some services drop."""
    return Message(title, printable("\n".join([f"{title}.", *lines, f"Home: {location_of(tx)}"])))


def _what_happened(tx: Tx, alert: Alert, rule: AlertRule | None, instance: Instance) -> str:
    if alert.event == Event.UNFINISHED and rule:
        deadline = deadline_of(tx, instance, rule.by or 0)
        return f"is unfinished at {stamp(deadline, tx.job(instance.job_id).zone)}"
    if alert.event == Event.OVERRUN and rule:
        return f"has overrun {format_duration(rule.after or 0)}"
    words = {
        "success": "succeeded",
        "canceled": "was canceled",
        "slow": "is slow",
        "confirm": "needs confirmation",
    }
    return words.get(alert.event.value, alert.event.value)


def _situation(tx: Tx, instance: Instance) -> list[str]:
    causes = root_causes(tx, instance)
    lines = []
    for cause in causes[:3]:
        lines.append(f"Root cause: {name_of(tx, cause)} is {cause.status}: {headline(tx, cause)}")
        lines += [f"  | {line}" for line in log_tail(tx, cause, 8)]
        lines += [f"  $ {remedy.command()}" for remedy in remedies(tx, cause)[:2]]
    if held := held_back_by(tx, [instance]):
        lines.append(f"Blocks {count(len(held), 'instance')}: {names_of(tx, held)}")
    runbooks = (tx.definition(tx.job(one.job_id)).runbook for one in (instance, *causes[:3]))
    return lines + [f"Runbook: {runbook}" for runbook in dict.fromkeys(runbooks) if runbook]


def _about_baseline(tx: Tx, alert: Alert) -> Message:
    title = f"Baseline {alert.rule} is {alert.event.value.replace('_', ' ')} for {alert.subject}"
    lines = []
    for baseline in tx.settings.baselines:
        if baseline.name == alert.rule:
            found = outlook(tx, baseline, date.fromisoformat(alert.subject))
            lines.append(f"State: {alert.event}. Deadline: {stamp(found.deadline, found.zone)} {found.zone}.")
            if not found.forecast:
                continue
            if found.forecast.predicted_at:
                lines.append(
                    f"Predicted finish: {stamp(found.forecast.predicted_at, found.zone)} at the earliest."
                )
            path = [leg.step for leg in found.forecast.critical_path]
            lines.append("Critical path: " + " -> ".join(step.job for step in path))
            if first := next((step.instance for step in path if step.instance), None):
                lines += _situation(tx, first)
    return _message(tx, title, lines)
