"""What batchdeck.yaml may say, and the settings that it makes."""

import re
from datetime import date
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from batchdeck.channels.sending import is_channel_url
from batchdeck.executors.registry import EXECUTOR_KINDS
from batchdeck.home.secrets import passwords_in
from batchdeck.jobfiles.channel_urls import holds_credential
from batchdeck.jobfiles.defaults_schema import DefaultsSpec
from batchdeck.model.alerts import AlertRule, Event, parse_quiet
from batchdeck.model.calendars import Calendar
from batchdeck.model.errors import InvalidInput
from batchdeck.model.filters import check_filter
from batchdeck.model.settings import Address, Baseline, ResourceGroup, Retention, Settings
from batchdeck.model.times import DAY, HOUR, LONGEST_DURATION, MINUTE, SECOND, parse_date, parse_time_of_day
from batchdeck.parsing.fields import (
    Duration,
    Filled,
    JobName,
    Name,
    PositiveDuration,
    Priority,
    Section,
    Text,
    Variables,
    Zone,
    checked_text,
    first_repeated,
    from_text,
    member_of,
    naming,
    one_of,
    one_or_more,
    parse_positive_duration,
    short_for,
    whole_number,
)
from batchdeck.parsing.problems import Mistake

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_STRING = {"type": "string"}


def _parse_weekday(text: str) -> int:
    for number, day in enumerate(_DAYS):
        if len(text) >= 3 and day.startswith(text.lower()):
            return number
    raise InvalidInput(f'"{text}" is not a day; write mon, tue, wed, thu, fri, sat or sun.')


def _parse_kept_for(text: str) -> int:
    """Return the length of a period of retention.

    What retention deletes is gone, so a period that could mean days or months is not read as less.
    """
    length = parse_positive_duration(text)
    amount = text.strip().lower()
    if re.fullmatch(r"[0-9.]+", amount):
        raise InvalidInput(f'"{text}" has no unit; write {amount}d for days, or {amount}s for seconds.')
    if re.fullmatch(r"[0-9.]+\s*m", amount):
        as_minutes = _without_minutes(length)
        as_months = length * 30 * DAY // MINUTE
        if as_months > LONGEST_DURATION:
            raise InvalidInput(f'"{text}" is in minutes, which could be read as months; write {as_minutes}.')
        raise InvalidInput(
            f'"{text}" could be months or minutes; write {_without_minutes(as_months)} for months, '
            f"or {as_minutes} for minutes."
        )
    return length


def _without_minutes(length: int) -> str:
    """Return a length exactly, in the largest other unit that goes into it."""
    for unit, size in (("d", DAY), ("h", HOUR), ("s", SECOND)):
        if length % size == 0:
            return f"{length // size}{unit}"
    return f"{length}ms"


def _parse_deadline(text: str) -> int:
    return parse_time_of_day(text, last_hour=47)  # it may fall on the next day


class AddressSpec(Section):
    url: Filled | None = None
    """A URL without a password."""
    secret: Filled | None = None
    """The name of the secret that holds the URL."""

    @model_validator(mode="after")
    def _has_url_or_secret(self) -> Self:
        if (self.url is None) == (self.secret is None):
            raise Mistake("write a URL, or {secret: NAME}.")
        return self

    def build(self) -> Address:
        return Address(self.url, self.secret)


def _without_password(address: AddressSpec) -> AddressSpec:
    if address.url and not re.match(r"[\w+]+://", address.url):
        raise Mistake("this is not a URL; write one like postgresql+psycopg://USER@HOST/NAME.")
    if address.url and passwords_in(address.url):
        raise Mistake("this URL holds a password; put the URL in secrets.env and write {secret: NAME} here.")
    return address


def _deliverable(address: AddressSpec) -> AddressSpec:
    if address.url and not is_channel_url(address.url):
        raise Mistake("Apprise cannot send to this URL; write one like json://HOST/PATH or mailto://....")
    if address.url and holds_credential(address.url):
        raise Mistake(
            "this URL holds a credential; put the URL in secrets.env and write {secret: NAME} here."
        )
    return address


AnyAddress = Annotated[AddressSpec, short_for("url", AddressSpec)]
SafeAddress = Annotated[AnyAddress, AfterValidator(_without_password)]
KeptFor = Annotated[int, *from_text(_parse_kept_for, {"type": "string", "examples": ["90d", "12h"]})]
Weekday = Annotated[int, *from_text(_parse_weekday, _STRING)]
Day = Annotated[date, *from_text(parse_date, _STRING)]
Days = Annotated[list[Day], one_or_more(Day)]
Channel = Annotated[Text, naming("channel")]
Channels = Annotated[list[Channel], one_or_more(Channel)]
EventName = Annotated[Event, *member_of(Event)]


Places = Annotated[int, *whole_number(1, 100_000)]


class GroupSpec(Section):
    slots: Places = ResourceGroup.places
    """How many of its nodes run at once."""
    executor: Annotated[str, *one_of(*EXECUTOR_KINDS)] = ResourceGroup.executor
    """What runs its nodes: this host, or Celery workers."""


class CelerySpec(Section):
    broker: SafeAddress
    """The URL of the broker through which workers get their tries."""
    lease: PositiveDuration = Settings.lease
    """How long the tries of a worker run on while it cannot reach the database."""

    @field_validator("lease")
    @classmethod
    def _outlasts_a_heartbeat(cls, lease: int) -> int:
        if lease < 2 * SECOND:
            raise Mistake("so short a lease would end between two heartbeats; write 2s or more, such as 5m.")
        return lease


class CalendarSpec(Section):
    weekdays: Annotated[list[Weekday], one_or_more(Weekday)] = list(range(7))
    """The days of the week that are working days. Default: all."""
    excluded: Days = Field(default=[], alias="except")
    """Dates that are no working days, such as holidays."""
    also: Days = []
    """Dates that are working days, whatever their day of the week."""

    def build(self, name: str) -> Calendar:
        weekdays = tuple(sorted(set(self.weekdays)))
        return Calendar(name, weekdays, _in_order(self.excluded), _in_order(self.also))


def _in_order(days: list[date]) -> tuple[str, ...]:
    return tuple(day.isoformat() for day in sorted(set(days)))


class RetentionSpec(Section):
    instances: KeptFor = Retention.instances
    """How long an instance and its logs are kept after it ends."""
    full_logs: KeptFor = Retention.full_logs
    """After this, a log over 3 MB loses its middle."""
    audit: KeptFor = Retention.audit
    """How long audit entries are kept."""


class RepeatSpec(Section):
    times: Annotated[int, *whole_number(0, 1000)]
    """How many reminders follow the first alert, at most."""
    every: PositiveDuration
    """The time between two reminders."""


class RuleSpec(Section):
    name: Filled
    """What alerts and commands call the rule."""
    where: Annotated[str, *checked_text(check_filter)] = ""
    """A filter for the jobs that it watches. Default: every job."""
    on: Annotated[list[EventName], one_or_more(EventName)]
    """The events that raise an alert."""
    to: Channels
    """The channels that get the alert."""
    by: Annotated[int, *from_text(parse_time_of_day, _STRING)] | None = None
    """For `unfinished`: the time of day by which an instance must be done, like 06:30."""
    after: PositiveDuration | None = None
    """For `overrun`: how long an instance may run."""
    repeat: RepeatSpec | None = None
    """Reminders, while the problem lasts and no one acknowledges it."""
    quiet: Annotated[tuple[int, ...], *from_text(parse_quiet, _STRING)] = ()
    """Hours in which its alerts are held back, like 22:00-07:00."""

    @model_validator(mode="after")
    def _is_complete(self) -> Self:
        if flaw := self.build().flaw():
            raise Mistake(flaw, "on")
        return self

    def build(self) -> AlertRule:
        return AlertRule(
            name=self.name,
            on=tuple(self.on),
            to=tuple(self.to),
            where=self.where,
            by=self.by,
            after=self.after,
            repeat_times=self.repeat.times if self.repeat else 0,
            repeat_every=self.repeat.every if self.repeat else 0,
            quiet=self.quiet,
        )


class BaselineSpec(Section):
    name: Filled
    """What alerts and commands call the baseline."""
    jobs: Annotated[list[JobName], one_or_more(JobName)] = Field(min_length=1)
    """The jobs that are promised. It also watches all that they depend on."""
    by: Annotated[int, *from_text(_parse_deadline, _STRING)]
    """The promised time of day, like 06:30. Hours from 24 to 47 fall on the next day."""
    margin: Duration = 0
    """It is at risk once its predicted finish is closer than this to the promise."""
    priority: Priority | None = None
    """Raises its jobs, and those that they depend on, to this priority."""
    to: Channels = []
    """The channels that hear when it is at risk or missed."""

    def build(self) -> Baseline:
        return Baseline(self.name, tuple(self.jobs), self.by, self.margin, self.priority, tuple(self.to))


class SettingsSpec(Section):
    """The settings of a Batchdeck home."""

    timezone: Zone | None = None
    """The zone of jobs that name none. Default: the machine's at the first deploy."""
    database: SafeAddress | None = None
    """A PostgreSQL URL. Default: SQLite, in the home."""
    defaults: DefaultsSpec | None = None
    """Values for every job, unless its file or a _defaults.yaml gives another."""
    pass_env: Variables = []
    """More variables of the engine that nodes inherit."""
    resource_groups: dict[Name, Annotated[GroupSpec, short_for("slots", GroupSpec, Places)]] = {}
    """Limits on how many nodes run at once, by name."""
    celery: CelerySpec | None = None
    """How to reach workers, for groups with `executor: celery`."""
    connections: dict[Name, SafeAddress] = {}
    """SQLAlchemy URLs for SQL and sync nodes, by name."""
    calendars: dict[Name, CalendarSpec] = {}
    """Working days, by name, for `schedule.calendar`."""
    retention: RetentionSpec = RetentionSpec()
    """How long history is kept."""
    export_dir: Filled = Settings.export_dir
    """The folder that exports are written to."""
    channels: dict[Name, Annotated[AnyAddress, AfterValidator(_deliverable)]] = {}
    """Apprise URLs that alerts are sent to, by name."""
    alerts: Annotated[list[RuleSpec], one_or_more(RuleSpec)] = []
    """Rules that say who hears of what."""
    baselines: Annotated[list[BaselineSpec], one_or_more(BaselineSpec)] = []
    """Promises that jobs are done by a time of day."""

    @field_validator("alerts", "baselines")
    @classmethod
    def _have_distinct_names(cls, entries: list[Any]) -> list[Any]:
        index = first_repeated(entry.name for entry in entries)
        if index is not None:
            raise Mistake(f'two are named "{entries[index].name}"; rename one.', index, "name")
        return entries

    @model_validator(mode="after")
    def _executors_have_a_broker(self) -> Self:
        for name, group in self.resource_groups.items():
            if EXECUTOR_KINDS[group.executor].needs_broker and not self.celery:
                message = (
                    f'the executor {group.executor} needs a broker; add celery: {{broker: "redis://HOST"}}.'
                )
                raise Mistake(message, "resource_groups", name, "executor")
        return self

    def build(self, default_zone: str) -> Settings:
        groups = {
            name: ResourceGroup(group.slots, group.executor) for name, group in self.resource_groups.items()
        }
        return Settings(
            timezone=self.timezone or default_zone,
            pass_env=tuple(self.pass_env),
            resource_groups={"default": ResourceGroup()} | groups,
            broker=self.celery.broker.build() if self.celery else None,
            lease=self.celery.lease if self.celery else Settings.lease,
            connections={name: address.build() for name, address in self.connections.items()},
            retention=Retention(**vars(self.retention)),
            export_dir=self.export_dir,
            channels={name: address.build() for name, address in self.channels.items()},
            alerts=tuple(rule.build() for rule in self.alerts),
            baselines=tuple(baseline.build() for baseline in self.baselines),
        )
