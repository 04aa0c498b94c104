"""Looking at jobs: their list, definitions, slots and history."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from itertools import islice
from statistics import median, quantiles
from typing import Any

from batchdeck.model.cron import cron_in_words
from batchdeck.model.definitions import Job, JobFile
from batchdeck.model.errors import InvalidInput, NotFound, suggestion
from batchdeck.model.expressions import evaluate_all
from batchdeck.model.filters import JOB_FILTER, parse_filter
from batchdeck.model.instances import MOST_MADE_AT_ONCE, Instance
from batchdeck.model.jobs import JobRecord
from batchdeck.model.matching import needed_slots
from batchdeck.model.slots import Slot, Timetable
from batchdeck.model.times import DAY, Period, at_wall_clock, iso, iso_or_none
from batchdeck.operations.context import Context
from batchdeck.operations.finding import job_named
from batchdeck.operations.queries.rows import InstanceRow, rows_of
from batchdeck.scheduling.jobs import next_slot
from batchdeck.store import instances, jobs, listing, nodes
from batchdeck.store.filters import job_conditions
from batchdeck.store.jobs import Version
from batchdeck.store.transactions import Tx


@dataclass(frozen=True)
class JobRow:
    job: JobRecord
    definition: Job
    schedule: str  # in words
    next_at: int | None
    recent: Sequence[InstanceRow]  # the last five, newest first

    def to_json(self) -> dict[str, Any]:
        job, schedule = self.job, self.definition.schedule
        return {
            "name": job.name,
            "state": job.state,
            "cycle": job.cycle,
            "next_at": iso(self.next_at, job.zone) if self.next_at else None,
            "schedule": self.schedule,
            "cron": schedule.rhythm.cron if schedule else None,
            "timezone": job.zone,
            "project": job.project,
            "workflow": job.workflow,
            "owner": job.owner,
            "version": job.version,
            "removed": job.removed,
            "recent": [row.instance.status for row in self.recent],
        }


def _row(tx: Tx, job: JobRecord, *, explain: bool = False) -> JobRow:
    definition = tx.definition(job)
    words = "on request"
    if rhythm := definition.schedule and definition.schedule.rhythm:
        words = cron_in_words(rhythm.cron) + (f", {rhythm.calendar.name}" if rhythm.calendar else "")
        if job.zone != tx.settings.timezone:
            words += f" ({job.zone})"
    recent = rows_of(tx, instances.recent(tx.db, job.id, tx.now, 5), explain=explain)
    return JobRow(job, definition, words, next_slot(tx, job), recent)


def matching_jobs(context: Context, text: str = "") -> list[JobRecord]:
    """By name. Cheap for thousands; `job_rows` fills in the ones on screen."""
    with context.reading() as tx:
        ids = jobs.ids_matching(tx.db, *job_conditions(parse_filter(text, JOB_FILTER), tx.actor))
        if any(key not in tx.catalog.jobs for key in ids):
            for job in jobs.matching(tx.db):
                tx.catalog.jobs[job.id] = tx.catalog.jobs[job.name] = job
        return [tx.job(key) for key in ids]


def job_rows(context: Context, names: Sequence[str], *, explain: bool = False) -> list[JobRow]:
    with context.reading() as tx:
        return [_row(tx, job_named(tx, name), explain=explain) for name in names]


def job_grid(
    context: Context, names: Sequence[str], first: date, last: date
) -> dict[tuple[str, date], Counter[str]]:
    """The statuses of each job's standing instances on each date. Dry runs count as "dry"."""
    grid: dict[tuple[str, date], Counter[str]] = {}
    with context.reading() as tx:
        ids = [job_named(tx, name).id for name in names]
        around = at_wall_clock(first, 0, "UTC") - DAY, at_wall_clock(last, 0, "UTC") + 2 * DAY
        for job_id, day, status, dry, number in listing.standing_by_day(tx.db, ids, *around):
            if first <= date.fromordinal(day) <= last:
                cell = grid.setdefault((tx.job(job_id).name, date.fromordinal(day)), Counter())
                cell["dry" if dry else status.value] += number
    return grid


@dataclass(frozen=True)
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
            "versions": [
                {"version": v.version, "at": iso(v.at, zone), "user": v.requested_by} for v in self.versions
            ],
        }


def show_job(context: Context, name: str, version: int | None = None) -> JobDetails:
    with context.reading() as tx:
        job = job_named(tx, name)
        if version is not None and not 1 <= version <= job.version:
            raise NotFound(f"{name} has versions 1 to {job.version}.")
        file = jobs.file_of(tx.db, job.id, version or job.version)
        return JobDetails(_row(tx, job), file, jobs.versions_of(tx.db, job.id))


@dataclass(frozen=True)
class SlotRow:
    job: JobRecord
    slot: Slot
    dry_run: bool
    params: dict[str, str]
    upstream: Sequence[tuple[JobRecord, int]]
    hidden: int  # needed slots in other projects

    def to_json(self) -> dict[str, Any]:
        return {
            "scheduled_at": iso(self.slot.at, self.job.zone),
            "biz_date": self.slot.biz_date.isoformat(),
            "dry_run": self.dry_run,
            "params": self.params,
            "upstream": [{"job": job.name, "scheduled_at": iso(at, job.zone)} for job, at in self.upstream],
        }


def slots_of(context: Context, name: str, period: Period, most: int | None) -> list[SlotRow]:
    """By the present definitions alone, whenever they were deployed."""
    with context.reading() as tx:
        job = job_named(tx, name)
        definition = tx.definition(job)
        if not (schedule := definition.schedule):
            raise InvalidInput(f"{name} has no schedule, so it has no slots.")
        first, last = period.bounds(job.zone, tx.now)
        own = Timetable.of(schedule.rhythm)
        rows = []
        for slot in islice(
            own.between(max(first, schedule.start or 0), min(last, schedule.end or last)), most
        ):
            needed = {
                (upstream.id, other.at): upstream
                for dependency in definition.depends_on
                if (theirs := tx.definition(upstream := tx.job(dependency.job)).schedule)
                for other in needed_slots(dependency, slot, own, Timetable.of(theirs.rhythm))
                if theirs.covers(other.at)
            }
            seen = [(upstream, at) for (_, at), upstream in needed.items() if tx.actor.sees(upstream.project)]
            params = evaluate_all(definition.params, slot.at, slot.day, job.zone)
            rows.append(
                SlotRow(job, slot, slot.off_day or definition.dry_run, params, seen, len(needed) - len(seen))
            )
        return rows


@dataclass(frozen=True)
class PastRun:
    instance: Instance
    status: str
    took: int | None


@dataclass(frozen=True)
class History:
    job: JobRecord
    node: str | None
    runs: Sequence[PastRun]  # oldest first
    median: int | None  # of the successful ones
    p95: int | None
    has_more: bool

    def to_json(self) -> dict[str, Any]:
        def seconds(length: int | None) -> float | None:
            return None if length is None else length / 1000

        return {
            "job": self.job.name,
            "node": self.node,
            "median_seconds": seconds(self.median),
            "p95_seconds": seconds(self.p95),
            "runs": [
                {
                    "id": run.instance.id,
                    "scheduled_at": iso(run.instance.slot, self.job.zone),
                    "started_at": iso_or_none(run.instance.run.started_at, self.job.zone),
                    "status": run.status,
                    "seconds": seconds(run.took),
                }
                for run in self.runs
            ],
        }


def history_of(context: Context, name: str, node: str | None = None, most: int = 200) -> History:
    with context.reading() as tx:
        job = job_named(tx, name)
        newest = instances.last_finished(tx.db, job.id, (most or MOST_MADE_AT_ONCE) + 1)
        found = newest[: most or None][::-1]
        runs = [PastRun(one, one.status.value, one.took(tx.now)) for one in found]
        if node:
            states = nodes.states_of_many(tx.db, [one.id for one in found], node)
            runs = [
                PastRun(
                    one,
                    state.status.value,
                    state.ended_at - state.started_at if state.started_at and state.ended_at else None,
                )
                for one in found
                for state in states.get(one.id, ())
            ]
            if not runs and node not in (known := tx.definition(job).graph.by_name):
                raise NotFound(f'{name} has no node "{node}"{suggestion(node, known)}')
    good = [run.took for run in runs if run.status == "success" and run.took is not None]
    p95 = quantiles(good, n=20, method="inclusive")[-1] if len(good) > 1 else max(good, default=None)
    return History(
        job,
        node,
        runs,
        round(median(good)) if good else None,
        None if p95 is None else round(p95),
        len(newest) > len(found),
    )
