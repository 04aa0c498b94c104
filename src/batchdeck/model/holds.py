"""A hold keeps the work that matches a filter from starting nodes, for a stretch of time."""

import re
from collections.abc import Iterable
from dataclasses import replace
from datetime import date

from batchdeck.model.errors import InvalidInput
from batchdeck.model.filters import JOB_KEYS, WORD, Term, check_filter, parse_filter
from batchdeck.model.people import Actor
from batchdeck.model.records import record
from batchdeck.model.times import (
    MINUTE,
    ONE_DAY,
    at_wall_clock,
    earliest,
    local,
    near,
    parse_duration,
    parse_point,
    parse_time_of_day,
)
from batchdeck.model.words import Word

UNTIL_LIFTED = "lifted"
NOTICE = 10 * MINUTE  # how long before its end a hold is alerted

_LONGEST_NAME = 60
# What these say of an instance stays true while it waits and runs. So do the keys of its job.
_LASTING_KEYS = ("kind", "biz", "time", "id", "by", "backfill", "name", "version")


class HoldState(Word):
    COMING = "coming"
    ACTIVE = "active"
    ENDED = "ended"
    LIFTED = "lifted"  # a person ended it, or called it off


@record
class Hold:
    id: int
    name: str
    filter: str
    projects: list[str]  # to which its maker was limited; empty for all
    starts_at: int
    ends_at: int | None  # None until it is lifted
    lifted: bool
    requested_by: str
    created_at: int  # words such as `today` in its filter keep the meaning that they had then
    deploy_id: int  # and so do the names of jobs

    def is_over(self, now: int) -> bool:
        return self.lifted or (self.ends_at is not None and self.ends_at <= now)

    def is_active(self, now: int) -> bool:
        return self.starts_at <= now and not self.is_over(now)

    def ends_soon(self, now: int) -> bool:
        return self.is_active(now) and self.ends_at is not None and self.ends_at - now <= NOTICE

    def state(self, now: int) -> HoldState:
        if self.lifted:
            return HoldState.LIFTED
        if self.is_over(now):
            return HoldState.ENDED
        return HoldState.ACTIVE if self.is_active(now) else HoldState.COMING

    def last_active_at(self, now: int) -> int | None:
        """Return now while it is active, then its end, and None if it has never been."""
        if self.is_active(now):
            return now
        if self.is_over(now) and self.ends_at is not None and self.starts_at < self.ends_at:
            return self.ends_at
        return None

    def as_lifted(self, now: int) -> "Hold":
        return replace(self, ends_at=now, lifted=True)

    def belongs_to(self, actor: Actor) -> bool:
        """Say whether it lies wholly within the actor's projects. Only then may they read its filter."""
        if not actor.projects:
            return True
        return bool(self.projects) and all(map(actor.sees, self.projects))

    def period_in_words(self, now: int, zone: str) -> str:
        words = "until it is lifted"
        if self.ends_at is not None:
            words = f"until {near(self.ends_at, now, zone)}"
        if self.starts_at > now:
            return f"from {near(self.starts_at, now, zone)} {words}"
        return words


def way_past(holds: Iterable[Hold], moment: int) -> tuple[int, Hold | None]:
    """Return when work that is ready at this moment can start, and the last of the holds that delays it.

    A hold with no end counts as lifted just as the work reaches it.
    """
    last = None
    for hold in sorted(holds, key=lambda hold: hold.starts_at):
        if hold.is_active(moment):
            if hold.ends_at is None:
                return moment, hold
            moment, last = hold.ends_at, hold
    return moment, last


def check_hold_name(name: str) -> None:
    if not re.fullmatch(r"\w[\w.-]*", name) or len(name) > _LONGEST_NAME:
        raise InvalidInput(
            f'"{name}" is not a name for a hold; use up to {_LONGEST_NAME} letters, digits, "_", "." and "-".'
        )


def is_about_jobs(term: Term) -> bool:
    return term.key in (WORD, *JOB_KEYS)


def suits_a_hold(term: Term) -> bool:
    return is_about_jobs(term) or term.key in _LASTING_KEYS


def check_hold_filter(text: str) -> None:
    """Refuse a filter that is empty, or that work would enter and leave by itself."""
    check_filter(text)
    terms = parse_filter(text)
    if not terms:
        raise InvalidInput("Say what to hold with --where FILTER. `engine pause` stops everything.")
    for term in terms:
        if not suits_a_hold(term):
            raise InvalidInput(
                f'A hold cannot go by "{term.key}:", which changes as work waits and runs. '
                "Select by job, data set, connection, kind or date."
            )


def parse_coming_moment(text: str, after: int, now: int, zone: str) -> int:
    """Return the moment that someone typed. `+2h` counts from `after`, and `06:00` is the next after that."""
    word = text.strip()
    if word.startswith("+"):
        return after + parse_duration(word[1:])
    if re.fullmatch(r"[0-9]{1,2}:[0-9]{2}", word):
        return _next_time_of_day(parse_time_of_day(word), after, zone)
    try:
        return earliest(parse_point(word, zone, now), zone)
    except InvalidInput:
        if re.search(r"[0-9][-/]", word):  # it is meant as a date, and the error says what is wrong with it
            raise
        raise InvalidInput(f'"{text}" is not a time; write it like 06:00, +2h or 2026-03-01T06:00.') from None


def _next_time_of_day(minutes: int, after: int, zone: str) -> int:
    day: date = local(after, zone).date()
    moment = at_wall_clock(day, minutes, zone)
    if moment > after:
        return moment
    return at_wall_clock(day + ONE_DAY, minutes, zone)
