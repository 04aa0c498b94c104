"""Warnings: what is allowed, but probably not what was meant."""

import os
from collections.abc import Iterator, Mapping
from datetime import timedelta
from functools import lru_cache
from itertools import islice

from batchdeck.home.paths import Home
from batchdeck.home.secrets import passwords_in, stored_secrets
from batchdeck.model.cron import Cycle, parse_cron
from batchdeck.model.definitions import Dependency, Job, Rhythm
from batchdeck.model.matching import needed_slots
from batchdeck.model.policies import Match
from batchdeck.model.settings import Settings
from batchdeck.model.slots import Timetable
from batchdeck.model.times import local, stamp
from batchdeck.parsing.documents import Document
from batchdeck.parsing.problems import Problem


def settings_warnings(settings: Settings, document: Document) -> Iterator[Problem]:
    for name, address in settings.channels.items():
        if address.url and passwords_in(address.url):
            message = "warning: this password is stored, and goes into backups; write {secret: NAME} instead."
            yield document.problem(["channels", name], message)


def warnings_for(
    home: Home, jobs: Mapping[str, Job], documents: Mapping[str, Document], now: int
) -> Iterator[Problem]:
    secrets = stored_secrets(home).keys() | os.environ.keys()
    for name, job in jobs.items():
        document = documents[name]
        for secret in job.secrets:
            if secret not in secrets:
                message = (
                    f"warning: the secret {secret} is not in secrets.env; "
                    "the engine's environment must have it."
                )
                yield document.problem(["secrets"], message)
        if not job.schedule:
            continue
        if parse_cron(job.schedule.rhythm.cron).either_day:
            message = "both day of month and day of week are restricted, so it fires when either one matches."
            yield document.problem(
                ["schedule", "cron"], f"warning: {message} For a first Monday, write MON#1."
            )
        for place, dependency in enumerate(job.depends_on):
            if upstream := jobs[dependency.job].schedule:
                rule = Dependency("", dependency.match, dependency.offset)
                if advice := _advise(rule, job.schedule.rhythm, upstream.rhythm, now):
                    yield document.problem(["depends_on", place], "warning: " + advice.format(dependency.job))


@lru_cache(maxsize=1024)
def _advise(dependency: Dependency, own: Rhythm, upstream: Rhythm, now: int) -> str | None:
    goes_by_one_date = dependency.match == Match.AUTO and dependency.offset
    if goes_by_one_date and own.cycle in (Cycle.WEEK, Cycle.MONTH) and upstream.cycle == Cycle.DAY:
        return "this waits for one day of {}; write `match: window` to wait for every day since its last run."
    mine, theirs = Timetable.of(own), Timetable.of(upstream)
    coming = (local(now, own.zone).date() + timedelta(days) for days in range(400))
    for slot in islice((slot for day in coming if own.is_real(day) for slot in mine.on(day)[:1]), 14):
        needed = needed_slots(dependency, slot, mine, theirs)
        if needed and all(other.off_day for other in needed):
            return (
                f"the slot {stamp(slot.at, own.zone)} needs only dry runs of {{}}, so it waits for no real "
                "work; write `match: latest` to wait for the last real run."
            )
    return None
