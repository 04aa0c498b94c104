"""Notification rules, trying a channel, and the list of alerts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from batchdeck.delivery import deliver
from batchdeck.diagnosis.wording import name_of
from batchdeck.model.alerts import Alert, AlertRule, Delivery, Event, parse_quiet
from batchdeck.model.errors import InvalidInput, suggestion
from batchdeck.model.people import Role
from batchdeck.model.times import (
    format_duration,
    format_time_of_day,
    iso,
    iso_or_none,
    parse_duration,
    parse_time_of_day,
)
from batchdeck.operations.context import Context
from batchdeck.operations.finding import JobTargets
from batchdeck.operations.request import Change, Plan, Refusal, Request, flag
from batchdeck.store import alerts, instances
from batchdeck.store.transactions import Tx


def rule_in_words(rule: AlertRule) -> str:
    extras = {
        Event.UNFINISHED: f" by {format_time_of_day(rule.by or 0)}",
        Event.OVERRUN: f" after {format_duration(rule.after or 0)}",
    }
    words = (
        f"on {', '.join(event.value + extras.get(event, '') for event in rule.on)} to {', '.join(rule.to)}"
    )
    if rule.repeat_times:
        words += f"; repeats {rule.repeat_times} times, every {format_duration(rule.repeat_every)}"
    return words + (f"; quiet {'-'.join(map(format_time_of_day, rule.quiet))}" if rule.quiet else "")


def channel_names(context: Context) -> list[str]:
    with context.reading() as tx:
        return list(tx.settings.channels)


def _check_channel(tx: Tx, name: str) -> None:
    if name not in tx.settings.channels:
        advice = suggestion(name, tx.settings.channels)
        raise InvalidInput(
            f'There is no channel "{name}"{"; add it to `channels` and deploy." if advice == "." else advice}'
        )


@dataclass(frozen=True)
class AddNotification(Request):
    targets: JobTargets
    on: tuple[str, ...]
    to: tuple[str, ...]
    by: str | None = None
    after: str | None = None
    repeat: int | None = None
    every: str | None = None
    quiet: str | None = None

    action = "notify add"
    needs_engine = False

    def arguments(self) -> list[str]:
        options = [
            word
            for name in ("by", "after", "repeat", "every", "quiet")
            for word in flag(f"--{name}", getattr(self, name))
        ]
        return [*self.targets.arguments(), "--on", ",".join(self.on), "--to", ",".join(self.to), *options]

    def _rule(self, tx: Tx) -> AlertRule:
        for event in self.on:
            if event.lower() not in map(str, Event):
                raise InvalidInput(f'"{event}" is not an event; choose from {", ".join(Event)}.')
        for name in self.to:
            _check_channel(tx, name)
        rule = AlertRule(
            name="",
            on=tuple(Event(event.lower()) for event in self.on),
            to=self.to,
            by=parse_time_of_day(self.by) if self.by else None,
            after=parse_duration(self.after) if self.after else None,
            repeat_times=self.repeat or 0,
            repeat_every=parse_duration(self.every or "30m"),
            quiet=parse_quiet(self.quiet) if self.quiet else (),
        )
        if flaw := rule.flaw():
            raise InvalidInput(flaw.capitalize())
        return rule

    def prepare(self, tx: Tx, plan: Plan) -> None:
        rule = self._rule(tx)
        for job in self.targets.resolve(tx, plan):
            if any(replace(other, name="") == rule for other in tx.notifications().get(job.id, ())):
                plan.refused.append(Refusal(job.name, "it already has this rule"))
            else:
                plan.changes.append(
                    Change(job.id, job.name, None, "notifies", rule_in_words(rule), job=job, subject=rule)
                )

    def carry_out(self, tx: Tx, changes: Sequence[Change]) -> None:
        tx.catalog_changed()
        for change in changes:
            change.id = alerts.add_notification(tx.db, tx.job(change.name).id, change.subject, tx.actor.name)


@dataclass(frozen=True)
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


def _rules(tx: Tx) -> list[RuleRow]:
    """The settings' rules may name any project, so they are left out for someone limited to a few."""
    from_settings = [
        RuleRow(None, rule, None) for rule in tx.settings.alerts if not (tx.actor.projects and rule.where)
    ]
    own = [(one, tx.job(one.job_id)) for one in alerts.all_notifications(tx.db)]
    return from_settings + [
        RuleRow(one.id, one.rule, job.name) for one, job in own if tx.actor.sees(job.project)
    ]


def list_rules(context: Context) -> list[RuleRow]:
    with context.reading() as tx:
        return _rules(tx)


@dataclass(frozen=True)
class RemoveNotifications(Request):
    names: tuple[str, ...]  # rule ids or names, or jobs

    action = "notify remove"
    needs_engine = False

    def arguments(self) -> list[str]:
        return list(self.names)

    def prepare(self, tx: Tx, plan: Plan) -> None:
        rules = _rules(tx)
        chosen: dict[int, RuleRow] = {}
        for name in self.names:
            named = [row for row in rules if name in (str(row.id), row.rule.name, row.job)]
            chosen |= {row.id: row for row in named if row.id}
            if not any(row.id for row in named):
                reason = (
                    "it is in the settings; remove it there and deploy"
                    if named
                    else "no such rule; see `notify list`"
                )
                plan.refused.append(Refusal(name, reason, unknown=not named))
        for key, row in chosen.items():
            job = tx.job(row.job or "")
            plan.changes.append(
                Change(key, job.name, "notifies", "removed", rule_in_words(row.rule), key, job)
            )

    def carry_out(self, tx: Tx, changes: Sequence[Change]) -> None:
        tx.catalog_changed()
        for change in changes:
            alerts.remove_notification(tx.db, change.id or 0)


def try_channel(context: Context, name: str) -> str | None:
    """Sends a test message, and waits for it. Returns why it was not delivered, or None."""
    context.require(Role.OPERATOR, "notify test", f"batchdeck notify test {name}")
    with context.reading() as tx:
        _check_channel(tx, name)
        address = tx.settings.channels[name]
    return deliver(context.home, address, "Batchdeck test", f"{context.name} is testing the channel {name}.")


@dataclass(frozen=True)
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
        return "retrying" if alert.attempts else "deferred" if alert.deferred else alert.state.value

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
            "attempts": alert.attempts,
            "sent_at": iso_or_none(alert.sent_at, self.zone),
            "error": alert.error,
        }


def list_alerts(context: Context, most: int | None = 200) -> list[AlertRow]:
    """Newest first."""
    with context.reading() as tx:
        found = alerts.newest(tx.db, tx.actor.projects, most)
        about = {one.id: one for one in instances.by_ids(tx.db, {alert.instance_id or 0 for alert in found})}
        zone = tx.settings.timezone
        return [
            AlertRow(alert, name_of(tx, one), tx.job(one.job_id).name, zone)
            if (one := about.get(alert.instance_id or 0))
            else AlertRow(alert, f"baseline {alert.rule} {alert.subject}", None, zone)
            for alert in found
        ]
