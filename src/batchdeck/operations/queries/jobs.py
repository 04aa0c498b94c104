"""Looking at jobs: their list, definitions and slots."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from batchdeck.diagnosis.memos import Memo, memo_json, memo_on_job
from batchdeck.diagnosis.triggers import TriggerState, trigger_state
from batchdeck.model.cron import cron_in_words
from batchdeck.model.definitions import Job, JobFile
from batchdeck.model.errors import InvalidInput, NotFound
from batchdeck.model.filters import JOB_FILTER
from batchdeck.model.intervals import Interval, interval_until
from batchdeck.model.jobs import JobRecord, JobState
from batchdeck.model.periods import range_of
from batchdeck.model.records import record
from batchdeck.model.slots import Slot
from batchdeck.model.text import count, non_empty
from batchdeck.model.times import Period, iso
from batchdeck.operations.context import Context
from batchdeck.operations.finding import checked_terms, job_named
from batchdeck.operations.queries.rows import InstanceRow, rows_of
from batchdeck.operations.sources import as_shown
from batchdeck.scheduling.dependencies import stretches_needed
from batchdeck.scheduling.jobs import next_slot
from batchdeck.store import jobs, recent_instances
from batchdeck.store.filters import job_conditions
from batchdeck.store.jobs import Version
from batchdeck.store.transactions import Tx


@record
class JobRow:
    job: JobRecord
    definition: Job
    rhythm: str  # in words; empty if only a trigger starts it
    old_slots: int  # how many of an earlier schedule come first
    trigger: TriggerState | None
    next_at: int | None
    recent: Sequence[InstanceRow]  # the last five, newest first
    memo: Memo | None

    @property
    def delay(self) -> str:
        """Return the words for what comes before its schedule applies, if anything does."""
        if not self.old_slots:
            return ""
        return f"after {count(self.old_slots, 'more slot')} of the old schedule"

    @property
    def schedule(self) -> str:
        return ", ".join(non_empty(self.rhythm, self.delay))

    @property
    def starts(self) -> str:
        """Return its schedule and its trigger in words, with how many triggered instances wait."""
        if not self.trigger:
            return self.schedule
        waiting = f"{self.trigger.waiting:,} waiting" if self.trigger.waiting else ""
        return "; ".join(non_empty(self.schedule, self.trigger.words, waiting))

    def to_json(self) -> dict[str, Any]:
        job, schedule = self.job, self.definition.schedule
        return {
            "name": job.name,
            "state": job.state,
            "cycle": job.cycle,
            "next_at": iso(self.next_at, job.zone) if self.next_at else None,
            "schedule": self.schedule or None,
            "trigger": self.trigger.to_json() if self.trigger else None,
            "cron": schedule.rhythm.cron if schedule else None,
            "timezone": job.zone,
            "project": job.project,
            "workflow": job.workflow,
            "owner": job.owner,
            "version": job.version,
            "removed": job.removed,
            "memo": memo_json(self.memo, job.zone),
            "recent": [row.instance.status for row in self.recent],
        }


def _row(tx: Tx, job: JobRecord, *, explain: bool = False) -> JobRow:
    recent = rows_of(tx, recent_instances.results(tx.db, job.id, tx.now, 5), explain=explain)
    return JobRow(
        job=job,
        definition=tx.definition(job),
        rhythm=_rhythm_in_words(tx, job),
        old_slots=_count_old_slots(tx, job),
        trigger=trigger_state(tx, job),
        next_at=next_slot(tx, job),
        recent=recent,
        memo=memo_on_job(tx, job),
    )


def _rhythm_in_words(tx: Tx, job: JobRecord) -> str:
    schedule = tx.schedule_of(job)
    if not schedule:
        return "" if tx.definition(job).trigger else "on request"
    words = cron_in_words(schedule.rhythm.cron)
    if schedule.rhythm.calendar:
        words += f", {schedule.rhythm.calendar.name}"
    if schedule.rhythm.moves_firings:
        words += f", or {schedule.rhythm.on_holiday} a holiday"
    if job.zone != tx.settings.timezone:
        words += f" ({job.zone})"
    return words


def _count_old_slots(tx: Tx, job: JobRecord) -> int:
    schedule = tx.schedule_of(job)
    if not schedule or job.state == JobState.STOPPED:
        return 0
    return sum(schedule.covers(slot.at) for slot in job.timetable.left_of_earlier_eras(tx.now))


def matching_jobs(context: Context, text: str = "") -> list[JobRecord]:
    """Return the jobs by name. This is cheap for thousands; `job_rows` fills in those on screen."""
    with context.reading() as tx:
        ids = jobs.ids_matching(tx.db, *job_conditions(checked_terms(tx, text, JOB_FILTER), tx.actor))
        if any(key not in tx.catalog.jobs for key in ids):
            for job in jobs.matching(tx.db):
                tx.catalog.jobs[job.id] = tx.catalog.jobs[job.name] = job
        return [tx.job(key) for key in ids]


def job_rows(context: Context, names: Sequence[str], *, explain: bool = False) -> list[JobRow]:
    with context.reading() as tx:
        return [_row(tx, job_named(tx, name), explain=explain) for name in names]


@record
class JobDetails:
    row: JobRow
    file: JobFile
    versions: Sequence[Version]

    def to_json(self) -> dict[str, Any]:
        zone = self.row.job.zone
        return self.row.to_json() | {
            "path": self.file.path,
            "text": self.file.text,
            "definition": self.file.job.to_json(),
            "inherited": [value.to_json() for value in self.file.inherited],
            "versions": [
                {"version": version.version, "at": iso(version.at, zone), "user": version.requested_by}
                for version in self.versions
            ],
        }


def show_job(context: Context, name: str, version: int | None = None) -> JobDetails:
    with context.reading() as tx:
        job = job_named(tx, name)
        if version is not None and not 1 <= version <= job.version:
            raise NotFound(f"{name} has versions 1 to {job.version}.")
        file = as_shown(jobs.file_of(tx.db, job.id, version or job.version))
        return JobDetails(_row(tx, job), file, jobs.versions_of(tx.db, job.id))


@record
class SlotRow:
    job: JobRecord
    slot: Slot
    interval: Interval
    dry_run: bool
    params: dict[str, str]
    upstream: Sequence[tuple[JobRecord, int]]
    hidden: int  # needed slots in other projects

    def to_json(self) -> dict[str, Any]:
        return {
            "scheduled_at": iso(self.slot.at, self.job.zone_at(self.slot.at)),
            "biz_date": self.slot.biz_date.isoformat(),
            **self.interval.to_json(),
            "dry_run": self.dry_run,
            "params": self.params,
            "upstream": [
                {"job": job.name, "scheduled_at": iso(at, job.zone_at(at))} for job, at in self.upstream
            ],
        }


def slots_of(context: Context, name: str, period: Period, most: int | None) -> list[SlotRow]:
    """Return the job's slots by the schedule in force on each date, with its present parameters."""
    with context.reading() as tx:
        job = job_named(tx, name)
        schedule = tx.schedule_of(job)
        if not schedule:
            raise InvalidInput(f"{name} has no schedule, so it has no slots.")
        wanted = range_of(job, period, tx.now)
        first = max(wanted.first, schedule.start or 0)
        last = min(wanted.last, schedule.end or wanted.last)
        slots = replace(wanted, first=first, last=last).slots_of(job)
        return [_slot_row(tx, job, slot) for slot in islice(slots, most)]


def _slot_row(tx: Tx, job: JobRecord, slot: Slot) -> SlotRow:
    definition = tx.definition(job)
    needed: dict[tuple[int, int], JobRecord] = {}
    for dependency in definition.depends_on:
        upstream = tx.job(dependency.job)
        schedule = tx.schedule_of(upstream)
        if not schedule:
            continue
        for other in chain.from_iterable(stretches_needed(tx, job, dependency, slot)):
            if schedule.covers(other.at):
                needed[upstream.id, other.at] = upstream
    seen = [(upstream, at) for (_, at), upstream in needed.items() if tx.actor.sees(upstream.project)]
    zone = job.zone_at(slot.at)
    return SlotRow(
        job=job,
        slot=slot,
        interval=interval_until(slot.at, job.timetable, zone),
        dry_run=definition.is_dry_run(off_day=slot.off_day),
        params=definition.params_for(slot.at, slot.day, zone),
        upstream=seen,
        hidden=len(needed) - len(seen),
    )
