"""What batchdeck.yaml may say, and the settings that it makes."""

import re
from datetime import date
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, field_validator, model_validator

from batchdeck.channels.sending import is_channel_url
from batchdeck.executors.registry import EXECUTOR_KINDS
from batchdeck.home.secrets import passwords_in
from batchdeck.jobfiles.channel_urls import holds_credential
from batchdeck.model.alerts import AlertRule, Event, parse_quiet
from batchdeck.model.definitions import Calendar
from batchdeck.model.errors import InvalidInput
from batchdeck.model.filters import check_filter
from batchdeck.model.settings import Address, Baseline, ResourceGroup, Retention, Settings
from batchdeck.model.times import MINUTE, SECOND, parse_date, parse_time_of_day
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
        minutes = length / MINUTE
        raise InvalidInput(
            f'"{text}" could be months or minutes; write {minutes * 30:g}d for months, '
            f"or {minutes * 60:g}s for minutes."
        )
    return length


def _parse_deadline(text: str) -> int:
    return parse_time_of_day(text, last_hour=47)  # it may fall on the next day


class AddressSpec(Section):
    url: Filled | None = None
    secret: Filled | None = None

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


class GroupSpec(Section):
    slots: Annotated[int, *whole_number(1, 100_000)] = ResourceGroup.places
    executor: Annotated[str, *one_of(*EXECUTOR_KINDS)] = ResourceGroup.executor


class CelerySpec(Section):
    broker: SafeAddress
    lease: PositiveDuration = Settings.lease

    @field_validator("lease")
    @classmethod
    def _outlasts_a_heartbeat(cls, lease: int) -> int:
        if lease < 2 * SECOND:
            raise Mistake("so short a lease would end between two heartbeats; write 2s or more, such as 5m.")
        return lease


class CalendarSpec(Section):
    weekdays: Annotated[list[Weekday], one_or_more(Weekday)] = list(range(7))
    excluded: Days = Field(default=[], alias="except")
    also: Days = []

    def build(self, name: str) -> Calendar:
        weekdays = tuple(sorted(set(self.weekdays)))
        return Calendar(name, weekdays, _in_order(self.excluded), _in_order(self.also))


def _in_order(days: list[date]) -> tuple[str, ...]:
    return tuple(day.isoformat() for day in sorted(set(days)))


class RetentionSpec(Section):
    instances: KeptFor = Retention.instances
    full_logs: KeptFor = Retention.full_logs
    audit: KeptFor = Retention.audit


class RepeatSpec(Section):
    times: Annotated[int, *whole_number(0, 1000)]
    every: PositiveDuration


class RuleSpec(Section):
    name: Filled
    where: Annotated[str, *checked_text(check_filter)] = ""
    on: Annotated[list[EventName], one_or_more(EventName)]
    to: Channels
    by: Annotated[int, *from_text(parse_time_of_day, _STRING)] | None = None
    after: PositiveDuration | None = None
    repeat: RepeatSpec | None = None
    quiet: Annotated[tuple[int, ...], *from_text(parse_quiet, _STRING)] = ()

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
    jobs: Annotated[list[JobName], one_or_more(JobName)] = Field(min_length=1)
    by: Annotated[int, *from_text(_parse_deadline, _STRING)]
    margin: Duration = 0
    priority: Priority | None = None
    to: Channels = []

    def build(self) -> Baseline:
        return Baseline(self.name, tuple(self.jobs), self.by, self.margin, self.priority, tuple(self.to))


class SettingsSpec(Section):
    timezone: Zone | None = None
    database: SafeAddress | None = None
    pass_env: Variables = []
    resource_groups: dict[Name, Annotated[GroupSpec, short_for("slots", GroupSpec)]] = {}
    celery: CelerySpec | None = None
    connections: dict[Name, SafeAddress] = {}
    calendars: dict[Name, CalendarSpec] = {}
    retention: RetentionSpec = RetentionSpec()
    export_dir: Filled = Settings.export_dir
    channels: dict[Name, Annotated[AnyAddress, AfterValidator(_deliverable)]] = {}
    alerts: Annotated[list[RuleSpec], one_or_more(RuleSpec)] = []
    baselines: Annotated[list[BaselineSpec], one_or_more(BaselineSpec)] = []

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
