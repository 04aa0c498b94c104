"""Adding and removing the notification rules of jobs."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from batchdeck.model.alerts import AlertRule, Event, parse_quiet, rule_in_words
from batchdeck.model.errors import InvalidInput
from batchdeck.model.records import record
from batchdeck.model.times import (
    parse_duration,
    parse_time_of_day,
)
from batchdeck.operations.finding import (
    JobTargets,
    check_channel,
    visible_notifications,
    visible_settings_rules,
)
from batchdeck.operations.request import Change, Plan, Refusal, Request, comma_flag, flag
from batchdeck.store import alerts
from batchdeck.store.alerts import Notification
from batchdeck.store.transactions import Tx


def parse_events(words: Iterable[str]) -> tuple[Event, ...]:
    events = []
    for word in words:
        try:
            events.append(Event(word.lower()))
        except ValueError:
            raise InvalidInput(f'"{word}" is not an event; choose from {", ".join(Event)}.') from None
    return tuple(events)


@record
class NewRule:
    job_id: int
    rule: AlertRule


@record
class AddNotification(Request[NewRule]):
    targets: JobTargets
    on: tuple[Event, ...]
    to: tuple[str, ...]
    by: str | None = None
    after: str | None = None
    repeat: int | None = None
    every: str | None = None
    quiet: str | None = None

    action = "notify add"
    needs_engine = False

    def arguments(self) -> list[str]:
        return [
            *self.targets.arguments(),
            *comma_flag("--on", self.on),
            *comma_flag("--to", self.to),
            *flag("--by", self.by),
            *flag("--after", self.after),
            *flag("--repeat", self.repeat),
            *flag("--every", self.every),
            *flag("--quiet", self.quiet),
        ]

    def _rule(self, tx: Tx) -> AlertRule:
        for name in self.to:
            check_channel(tx, name)
        rule = AlertRule(
            name="",
            on=self.on,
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

    def prepare(self, tx: Tx, plan: Plan[NewRule]) -> None:
        rule = self._rule(tx)
        for job in self.targets.resolve(tx, plan):
            if any(replace(other, name="") == rule for other in tx.notifications().get(job.id, ())):
                plan.refused.append(Refusal(job.name, "it already has this rule"))
            else:
                plan.changes.append(
                    Change(
                        subject=NewRule(job.id, rule),
                        key=job.id,
                        name=job.name,
                        after="notifies",
                        detail=rule_in_words(rule),
                        job=job,
                    )
                )

    def carry_out(self, tx: Tx, changes: Sequence[Change[NewRule]]) -> None:
        tx.catalog_changed()
        for change in changes:
            new = change.subject
            change.id = alerts.add_notification(tx.db, new.job_id, new.rule, tx.actor.name)


@record
class RemoveNotifications(Request[Notification]):
    names: tuple[str, ...]  # rule ids or names, or jobs

    action = "notify remove"
    needs_engine = False

    def arguments(self) -> list[str]:
        return list(self.names)

    def prepare(self, tx: Tx, plan: Plan[Notification]) -> None:
        stored = visible_notifications(tx)
        in_settings = {rule.name for rule in visible_settings_rules(tx)}
        chosen: dict[int, Notification] = {}
        for name in self.names:
            named = {
                notification.id: notification
                for notification in stored
                if name in (str(notification.id), notification.rule.name, tx.job(notification.job_id).name)
            }
            if named:
                chosen |= named
            elif name in in_settings:
                plan.refused.append(Refusal(name, "it is in the settings; remove it there and deploy"))
            else:
                plan.refused.append(Refusal(name, "no such rule; see `notify list`", unknown=True))
        for key, notification in chosen.items():
            job = tx.job(notification.job_id)
            plan.changes.append(
                Change(
                    subject=notification,
                    key=key,
                    name=job.name,
                    before="notifies",
                    after="removed",
                    detail=rule_in_words(notification.rule),
                    id=key,
                    job=job,
                )
            )

    def carry_out(self, tx: Tx, changes: Sequence[Change[Notification]]) -> None:
        tx.catalog_changed()
        for change in changes:
            alerts.remove_notification(tx.db, change.subject.id)
