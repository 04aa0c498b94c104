"""Alert rules, and when an alert may be sent."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from batchdeck.model.errors import InvalidInput
from batchdeck.model.json_fields import lists_as_tuples
from batchdeck.model.messages import Receipt
from batchdeck.model.promises import Promise
from batchdeck.model.records import record
from batchdeck.model.times import (
    MINUTE,
    ONE_DAY,
    SECOND,
    at_wall_clock,
    format_duration,
    format_time_of_day,
    local,
    parse_time_of_day,
)
from batchdeck.model.words import Word


class Event(Word):
    FAILED = "failed"
    SUCCESS = "success"
    RECOVERED = "recovered"
    CANCELED = "canceled"
    SLOW = "slow"
    CONFIRM = "confirm"
    UNFINISHED = "unfinished"
    OVERRUN = "overrun"
    TAKEOVER = "takeover"  # the engine has moved to another host
    HOLD_ENDING = "hold_ending"


class Delivery(Word):
    PENDING = "pending"
    SENT = "sent"
    DIGESTED = "digested"  # sent as a line of a digest
    COUNTED = "counted"  # held back as a repeat, and counted in a later message
    DROPPED = "dropped"
    GIVEN_UP = "given_up"  # it could not be delivered, and a person should know


GOOD_NEWS = (Event.SUCCESS, Event.RECOVERED)  # never repeated, and never too late to send
UPS_AND_DOWNS = (Event.FAILED, Event.RECOVERED)  # these share a series

DIGEST_ABOVE = 10  # more alerts than this within the window, for one rule and channel, are a storm
DIGEST_WINDOW = MINUTE
_GATHER = SECOND  # a storm shows itself within this time, before its first alerts go out one by one
_MINUTES_A_DAY = 24 * 60
_MOST_ATTEMPTS = 20  # about three hours, to outlast an outage
_MOST_ATTEMPTS_ONCE_HEARD = 5  # about a minute, as the channel works and only some recipients do not


@record
class AlertRule:
    name: str
    on: tuple[Event, ...]
    to: tuple[str, ...]
    where: str = ""
    by: int | None = None  # minutes past midnight, for `unfinished`
    after: int | None = None  # for `overrun`
    repeat_times: int = 0
    repeat_every: int = 0
    quiet: tuple[int, ...] = ()  # from and until, in minutes past midnight

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "AlertRule":
        return replace(cls(**lists_as_tuples(data)), on=tuple(map(Event, data["on"])))

    def flaw(self) -> str | None:
        """Return what is wrong with the rule, if anything is."""
        if not self.on or not self.to:
            return "a rule needs at least one event and one channel."
        pairs = ((Event.UNFINISHED, "by", self.by, '"07:00"'), (Event.OVERRUN, "after", self.after, "2h"))
        for event, key, value, example in pairs:
            if (event in self.on) != (value is not None):
                return f"the event {event} and `{key}` (such as {example}) go together; give both or neither."
        return None

    def earliest_send(self, now: int, zone: str) -> int:
        """Return now, or the end of the quiet hours that now is in."""
        if not self.quiet:
            return now
        begin, end = self.quiet
        clock = local(now, zone)
        minutes = clock.hour * 60 + clock.minute
        since_begin = (minutes - begin) % _MINUTES_A_DAY
        length = (end - begin) % _MINUTES_A_DAY
        if since_begin >= length:
            return now
        day = clock.date()
        if minutes >= end:
            day += ONE_DAY
        return at_wall_clock(day, end, zone)


@record(slots=True)
class Alert:
    """One event for one channel: a row of the outbox."""

    id: int
    rule: str
    event: Event | Promise
    subject: str  # what it is about; with the rule, event, channel and repeat, it is raised once
    channel: str
    repeat: int
    instance_id: int | None
    run: int | None
    raised_at: int
    state: Delivery
    due_at: int | None
    deferred: bool  # by quiet hours, or as a repeat; it is dropped if the trouble has ended by then
    attempts: int = 0
    sent_at: int | None = None
    error: str | None = None
    reached: Sequence[str] | None = None  # the recipients that have it, while others do not
    # What `model/summaries.py` goes by.
    series: str | None = None  # shared within a job and kind: by failures and recoveries, or by one event
    signature: str | None = None  # equal for the same error; None until it has been compared
    summary: int = 0  # 1 for the first summary after the news, 2 for the next
    failures: int = 0  # how many held-back failures, or repeats of its other event, it tells of
    # What `model/outages.py` goes by.
    outage: str | None = None  # the signature of the error that it tells of, or that its recovery ends
    shared_key: str | None = None  # of the one message that told of it and of others in its outage
    text_id: int | None = None  # of the text that was sent, which the alerts of one message share

    @property
    def own_key(self) -> str:
        return f"{self.id}/{self.subject}"

    @property
    def message_key(self) -> str:
        """Return the name of the message that told of it."""
        return self.shared_key or self.own_key

    @property
    def recipients_reached(self) -> frozenset[str]:
        return frozenset(self.reached or ())

    @property
    def is_held(self) -> bool:
        """Say whether it is a summary that has not been attempted, and so can still take in more."""
        return self.state == Delivery.PENDING and self.summary > 0 and not self.attempts

    def is_reminder_of(self, first: "Alert") -> bool:
        same_way = (self.rule, self.channel) == (first.rule, first.channel)
        return self.repeat > 0 and same_way and (self.event, self.subject) == (first.event, first.subject)


def parcels_of(due: list[Alert], recent: Sequence[Alert], now: int, *, hurry: bool) -> list[list[Alert]]:
    """Return the messages to send now for one rule and channel: each is one alert, or a digest of several.

    `recent` is what they have sent within the digest window. A few alerts go out one by one, once it is
    clear that no storm follows. A storm goes out as one digest, when it has died down or gone on for long,
    and at most once in a window. `hurry` waits for nothing. An age below 0 means that the clock stepped
    back, and is no reason to wait.
    """
    age_of_oldest = now - min(alert.raised_at for alert in due)
    age_of_newest = now - max(alert.raised_at for alert in due)
    if len(due) + len(recent) <= DIGEST_ABOVE:
        storm_may_follow = 0 <= age_of_oldest < _GATHER
        if storm_may_follow and not hurry:
            return []
        return [[alert] for alert in due]
    storm_goes_on = 0 <= age_of_newest < 2 * _GATHER and age_of_oldest < DIGEST_WINDOW // 4
    just_digested = any(alert.state == Delivery.DIGESTED for alert in recent)
    if (storm_goes_on or just_digested) and not hurry:
        return []
    return [due]


def after_attempt(alert: Alert, receipt: Receipt, now: int, *, in_digest: bool) -> Alert:
    """Return the alert as one more attempt leaves it: sent, to be tried again, or given up."""
    alert = replace(alert, attempts=alert.attempts + 1, error=receipt.failure)
    if not receipt.failure:
        state = Delivery.DIGESTED if in_digest else Delivery.SENT
        return replace(alert, state=state, due_at=None, sent_at=now, reached=None)
    most_attempts = _MOST_ATTEMPTS
    if receipt.reached:
        most_attempts = _MOST_ATTEMPTS_ONCE_HEARD
        alert = replace(alert, reached=sorted(receipt.reached), sent_at=alert.sent_at or now)
    if alert.attempts >= most_attempts:
        return replace(alert, state=Delivery.GIVEN_UP, due_at=None)
    return replace(alert, due_at=now + _back_off(alert.attempts))


def _back_off(attempts: int) -> int:
    """Return how long to wait after so many failed deliveries."""
    doublings = min(attempts - 1, 10)
    return min((5 * SECOND) << doublings, 15 * MINUTE)


def parse_quiet(text: str) -> tuple[int, ...]:
    ends = re.split(r"\s*[-–]\s*", text)
    if len(ends) != 2:
        raise InvalidInput('write quiet hours like "23:00-07:00".')
    return tuple(map(parse_time_of_day, ends))


def rule_in_words(rule: AlertRule) -> str:
    events = ", ".join(_event_in_words(rule, event) for event in rule.on)
    parts = [f"on {events} to {', '.join(rule.to)}"]
    if rule.repeat_times:
        parts.append(f"repeats {rule.repeat_times} times, every {format_duration(rule.repeat_every)}")
    if rule.quiet:
        parts.append(f"quiet {'-'.join(map(format_time_of_day, rule.quiet))}")
    return "; ".join(parts)


def _event_in_words(rule: AlertRule, event: Event) -> str:
    if event == Event.UNFINISHED:
        return f"{event} by {format_time_of_day(rule.by or 0)}"
    if event == Event.OVERRUN:
        return f"{event} after {format_duration(rule.after or 0)}"
    return event.value
