"""Alert rules, and when an alert may be sent."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from batchdeck.model.definitions import tuples
from batchdeck.model.errors import InvalidInput
from batchdeck.model.forecast import Promise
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


class Delivery(Word):
    PENDING = "pending"
    SENT = "sent"
    DIGESTED = "digested"  # sent as a line of a digest
    DROPPED = "dropped"


DIGEST_ABOVE = 10
DIGEST_WINDOW = MINUTE


@dataclass(frozen=True)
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
        return replace(cls(**tuples(data)), on=tuple(map(Event, data["on"])))

    def flaw(self) -> str | None:
        if not self.on or not self.to:
            return "a rule needs at least one event and one channel."
        for event, key, value in ((Event.UNFINISHED, "by", self.by), (Event.OVERRUN, "after", self.after)):
            if (event in self.on) != (value is not None):
                example = '"07:00"' if key == "by" else "2h"
                return f"the event {event} and `{key}` (such as {example}) go together; give both or neither."
        return None

    def earliest_send(self, now: int, zone: str) -> int:
        """Now, or the end of the quiet hours that now is in."""
        if not self.quiet:
            return now
        begin, end = self.quiet
        clock = local(now, zone)
        minutes = clock.hour * 60 + clock.minute
        if (minutes - begin) % 1440 >= (end - begin) % 1440:
            return now
        return at_wall_clock(clock.date() if minutes < end else clock.date() + ONE_DAY, end, zone)


@dataclass(frozen=True, slots=True)
class Alert:
    """One message for one channel: a row of the outbox."""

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


def back_off(attempts: int) -> int:
    """How long to wait after so many failed deliveries."""
    return min(5 * SECOND << min(attempts - 1, 10), 15 * MINUTE)


def parse_quiet(text: str) -> tuple[int, ...]:
    ends = re.split(r"\s*[-–]\s*", text)
    if len(ends) != 2:
        raise InvalidInput('write quiet hours like "23:00-07:00".')
    return tuple(map(parse_time_of_day, ends))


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
