"""The text of alerts. A reader should be able to act on one without opening anything."""

from collections.abc import Sequence
from datetime import date

from batchdeck.alerting.closing import with_keys
from batchdeck.alerting.outages import job_names_of, told_of_outage
from batchdeck.alerting.situations import outage_lines, situation_lines
from batchdeck.diagnosis.alerts import about_in_words
from batchdeck.diagnosis.forecasts import outlook
from batchdeck.diagnosis.headlines import headline
from batchdeck.diagnosis.holds import count_kept
from batchdeck.diagnosis.names import name_of
from batchdeck.diagnosis.triggers import cause_in_words
from batchdeck.model.alerts import GOOD_NEWS, UPS_AND_DOWNS, Alert, AlertRule, Event
from batchdeck.model.instances import Instance
from batchdeck.model.messages import Line, Message, Part, Tone
from batchdeck.model.outages import OUTAGE_WINDOW
from batchdeck.model.promises import Promise
from batchdeck.model.settings import Baseline
from batchdeck.model.text import count
from batchdeck.model.times import format_duration, stamp
from batchdeck.operations.changes.holds import AddHold
from batchdeck.operations.changes.planned import commands_to_settle
from batchdeck.scheduling.alerts import all_rules, deadline_of, failed_firing
from batchdeck.scheduling.hold_alerts import ending_hold
from batchdeck.scheduling.presence import location_of
from batchdeck.store import instances, stranded
from batchdeck.store.alerts import failing_in_outage_of, failing_in_series_of
from batchdeck.store.transactions import Tx

_DIGEST_LINES = 40
_EVENT_WORDS: dict[Event | Promise, str] = {
    Event.SUCCESS: "succeeded",
    Event.CANCELED: "was canceled",
    Event.SLOW: "is slow",
    Event.CONFIRM: "needs confirmation",
}


def message_for(tx: Tx, alert: Alert, rule: AlertRule | None) -> Message:
    if isinstance(alert.event, Promise):
        return _about_baseline(tx, alert)
    if alert.event == Event.TAKEOVER:
        return _about_takeover(tx, alert)
    if alert.event == Event.HOLD_ENDING:
        return _about_hold(tx, alert)
    if alert.instance_id is None:
        return _about_firing(tx, alert)
    instance = instances.get(tx.db, alert.instance_id)
    title = title_for(tx, alert, rule, instance)
    lines = [Line(f"Instance {instance.id}, business date {instance.biz_date}, now {instance.status}.")]
    if instance.triggered_by:
        lines.append(Line(f"Triggered: {cause_in_words(tx, instance)}", Part.CAUSE))
    if instance.parent_id:
        lines.append(Line(f"It is a subjob of instance {instance.parent_id}."))
    lines += situation_lines(tx, instance, _summed_up(tx, [alert]))
    return with_keys(tx, _message(tx, title, lines, [alert]), [alert])


def title_for(tx: Tx, alert: Alert, rule: AlertRule | None, instance: Instance) -> str:
    title = f"{name_of(tx, instance)} {_what_happened(tx, alert, rule, instance)}{_held_back([alert])}"
    if alert.repeat:
        title += f" (reminder {alert.repeat})"
    return title


def rule_of(tx: Tx, alert: Alert) -> AlertRule | None:
    """Return the rule that raised the alert, if it still exists. A baseline's alert has none."""
    if isinstance(alert.event, Promise):
        return None
    return next((rule for rule in all_rules(tx) if rule.name == alert.rule), None)


def _summed_up(tx: Tx, about: Sequence[Alert]) -> list[Instance]:
    """Return the other failed instances that these speak for. A summary is stored with only its latest."""
    summaries = [alert for alert in about if alert.event == Event.FAILED and alert.failures]
    ids = {key for summary in summaries for key in failing_in_series_of(tx.db, summary)}
    return instances.by_ids(tx.db, ids - {alert.instance_id or 0 for alert in about})


def outage_message_for(tx: Tx, alerts: Sequence[Alert]) -> Message:
    """Return one message that names every job which one error has failed, or which has recovered from it."""
    names = job_names_of(tx, alerts)
    title = _outage_title(tx, alerts, len(names))
    lines = [Line(f"Jobs: {', '.join(names)}", Part.CAUSE)]
    failing = _failing_in_outage(tx, alerts)
    if failing:
        title += f": {failing[0].error}"
        if len(failing) > len(names):
            jobs = count(len({instance.job_id for instance in failing}), "job")
            lines.append(Line(f"In all, {count(len(failing), 'instance')} of {jobs} have this error."))
        lines += outage_lines(tx, failing)
    return with_keys(tx, _message(tx, title, lines, alerts), alerts)


def _failing_in_outage(tx: Tx, alerts: Sequence[Alert]) -> list[Instance]:
    """Return the instances that have the outage's error. A recovery has none."""
    first = alerts[0]
    if first.event != Event.FAILED:
        return []
    involved = instances.by_ids(tx.db, {alert.instance_id or 0 for alert in alerts})
    involved += _summed_up(tx, alerts)
    # A job's second slot is held for its summary, but is part of this.
    open_ids = failing_in_outage_of(tx.db, first, since=tx.now - OUTAGE_WINDOW)
    involved += instances.by_ids(tx.db, set(open_ids) - {instance.id for instance in involved})
    return [instance for instance in involved if instance.signature == first.outage]


def _outage_title(tx: Tx, alerts: Sequence[Alert], jobs: int) -> str:
    first = alerts[0]
    is_summary = first.event == Event.FAILED and all(alert.summary for alert in alerts)
    if is_summary:
        title = f"{count(jobs, 'job')} kept failing"
    elif told_of_outage(tx, first):
        title = f"{count(jobs, 'more job')} {first.event}"
    else:
        title = f"{count(jobs, 'job')} {first.event}"
    title += _held_back(alerts)
    if first.repeat:
        title += f" (reminder {first.repeat})"
    return title


def digest_for(tx: Tx, alerts: Sequence[Alert]) -> Message:
    """Return one message that lists the alerts, and explains the first."""
    title = f"{count(len(alerts), 'alert')} from rule {alerts[0].rule}{_held_back(alerts)}"
    listed = alerts[:_DIGEST_LINES]
    found = instances.by_ids(tx.db, (alert.instance_id or 0 for alert in listed))
    by_id = {instance.id: instance for instance in found}
    lines = []
    for alert in listed:
        instance = by_id.get(alert.instance_id or 0)
        text = f"{about_in_words(tx, alert, instance)} {alert.event}{_held_back([alert])}"
        if instance:
            text += f": {headline(tx, instance)}"
        lines.append(Line(f"- {text}", Part.DETAIL))
    if len(alerts) > len(listed):
        others = ", ".join(job_names_of(tx, alerts[_DIGEST_LINES:]))
        lines.append(Line(f"... and {len(alerts) - len(listed):,} more: {others}", Part.CAUSE))
    if found:
        lines += [Line(""), Line(f"The first, {name_of(tx, found[0])}:"), *situation_lines(tx, found[0])]
    return _message(tx, title, [*lines, Line(""), Line("See them all with: batchdeck triage")], alerts)


def _message(tx: Tx, title: str, lines: Sequence[Line], about: Sequence[Alert]) -> Message:
    """Put a message together. The body repeats the title, which some services drop."""
    heading = Line(f"{title}.", Part.HEADING)
    return Message(title, (heading, *lines, Line(f"Home: {location_of(tx)}")), _tone_of(about))


def _tone_of(alerts: Sequence[Alert]) -> Tone:
    """Return the tone of the worst."""
    events = {alert.event for alert in alerts}
    if events & {Event.FAILED, Event.UNFINISHED, Promise.BREACHED}:
        return Tone.FAILURE
    if events.issubset(GOOD_NEWS):
        return Tone.SUCCESS
    return Tone.WARNING


def _held_back(alerts: Sequence[Alert]) -> str:
    """Return the end of a title that counts the events which had no message of their own."""
    failures = sum(alert.failures for alert in alerts if alert.event in UPS_AND_DOWNS)
    if failures and all(alert.event in GOOD_NEWS for alert in alerts):
        return f" after {count(failures, 'more failure')}"
    if failures:
        return f" ({count(failures, 'more failure')})"
    repeats = sum(alert.failures for alert in alerts)
    if repeats > len(alerts):
        return f" ({count(repeats, 'time')} since the last message)"
    return ""


def _what_happened(tx: Tx, alert: Alert, rule: AlertRule | None, instance: Instance) -> str:
    if alert.event == Event.UNFINISHED and rule:
        deadline = deadline_of(tx, instance, rule.by or 0)
        return f"is unfinished at {stamp(deadline, tx.job(instance.job_id).zone)}"
    if alert.event == Event.OVERRUN and rule:
        return f"has overrun {format_duration(rule.after or 0)}"
    if alert.event == Event.FAILED and alert.summary:
        return "keeps failing"
    return _EVENT_WORDS.get(alert.event, alert.event.value)


def _about_firing(tx: Tx, alert: Alert) -> Message:
    firing = failed_firing(tx, alert)
    if firing is None:  # someone has dealt with it meanwhile
        return _message(tx, "A planned backfill went wrong, and has been dealt with", [], [alert])
    lines = [Line(f"Root cause: {firing.cause}", Part.CAUSE)]
    lines += [Line(f"  $ {command}", Part.COMMAND) for command in commands_to_settle(firing)]
    return _message(tx, firing.mishap, lines, [alert])


def _about_takeover(tx: Tx, alert: Alert) -> Message:
    _, _, what_happened = alert.subject.partition("/")
    lines = [Line(what_happened, Part.CAUSE)]
    left_behind = stranded.open_tries(tx.db)
    if left_behind:
        tries = count(len(left_behind), "try")
        lines.append(Line(f"Stranded on the old host, and not retried until it reports their end: {tries}."))
        lines.append(Line("  $ batchdeck triage", Part.COMMAND))
    return _message(tx, "Another host has taken over the engine", lines, [alert])


def _about_hold(tx: Tx, alert: Alert) -> Message:
    cover = ending_hold(tx, alert)
    if cover is None or cover.hold.ends_at is None:
        return _message(tx, f"The {about_in_words(tx, alert, None)} has ended, or was extended", [], [alert])
    hold, zone = cover.hold, tx.settings.timezone
    kept = count(count_kept(tx, cover), "instance")
    lines = [
        Line(f"{hold.requested_by} added it. It holds {kept}, which will then go on.", Part.CAUSE),
        Line("To extend it:"),
        Line(f"  $ {AddHold(hold.name, None, '+1h').command()}", Part.COMMAND),
    ]
    title = f"The hold {hold.name} ends at {stamp(cover.hold.ends_at, zone)} {zone}"
    return _message(tx, title, lines, [alert])


def _about_baseline(tx: Tx, alert: Alert) -> Message:
    title = f"Baseline {alert.rule} is {alert.event.value.replace('_', ' ')} for {alert.subject}"
    lines = []
    for baseline in tx.settings.baselines:
        if baseline.name == alert.rule:
            lines += _forecast_lines(tx, baseline, alert)
    return _message(tx, title, lines, [alert])


def _forecast_lines(tx: Tx, baseline: Baseline, alert: Alert) -> list[Line]:
    expected = outlook(tx, baseline, date.fromisoformat(alert.subject))
    zone = expected.zone
    lines = [Line(f"State: {alert.event}. Deadline: {stamp(expected.deadline, zone)} {zone}.")]
    forecast = expected.forecast
    if not forecast:
        return lines
    if expected.dry_job:
        lines.append(Line(f"{expected.dry_job} does no work on this date, because of `dry_run: true`."))
    if forecast.predicted_at:
        lines.append(Line(f"Predicted finish: {stamp(forecast.predicted_at, zone)} at the earliest."))
    path = [leg.step for leg in forecast.critical_path]
    lines.append(Line("Critical path: " + " -> ".join(step.job for step in path)))
    first = next((step.instance for step in path if step.instance), None)
    if first:
        lines += situation_lines(tx, first)
    return lines
