"""When a job runs, and how many of it at once."""

from collections.abc import Mapping

from batchdeck.jobfiles.importers.dataarts.events import OBS, set_trigger
from batchdeck.jobfiles.importers.dataarts.leftovers import OFF
from batchdeck.jobfiles.importers.dataarts.quartz import five_fields, moment_of, zone_of
from batchdeck.jobfiles.importers.dataarts.records import Record
from batchdeck.jobfiles.importers.dataarts.report import Report
from batchdeck.jobfiles.importers.drafts import JobDraft, ScheduleDraft
from batchdeck.model.errors import InvalidInput


def set_schedule(job: JobDraft, schedule: Record, buckets: Mapping[str, str], report: Report) -> Record:
    """Give the job its schedule or trigger, and return the `cron` object in force, which may be empty."""
    with report.catching():
        job.confirm = schedule.flag("requireManualConfirmBeforeExecute") or None
    kind = schedule.word("type").upper()
    if not kind and schedule.text("cron"):
        report.problems.append("its schedule has no type, so it is not known whether its cron is in force.")
    elif kind == "EVENT":
        set_trigger(job, schedule.record("event"), buckets, report)
    elif kind not in ("CRON", "EXECUTE_ONCE", ""):
        report.problems.append(f"{kind} schedules have no counterpart.")
    if kind != "EVENT":
        schedule.skip("event")
    if kind != "CRON":
        schedule.skip("cron")
        return Record({})
    cron = schedule.record("cron")
    with report.catching():
        job.schedule = _schedule_of(cron, report.notes)
    with report.catching():
        _set_overlap(job, cron)
    with report.catching():
        _refuse_calendar(cron)
    with report.catching():
        _refuse_file_wait(cron)
    return cron


def _schedule_of(cron: Record, notes: list[str]) -> ScheduleDraft:
    zone = cron.word("expressionTimeZone")
    start = cron.word("startTime")
    end = cron.word("endTime")
    schedule = ScheduleDraft(five_fields(cron.text("expression"), notes))
    schedule.start = moment_of(start)
    schedule.end = moment_of(end)
    if zone:
        schedule.timezone = zone_of(zone)
    else:
        notes.append("its schedule names no time zone, so it takes that of the settings.")
    return schedule


def _set_overlap(job: JobDraft, cron: Record) -> None:
    keeps_only_newest = cron.flag("isSkipSelfDepJob")
    if cron.flag("dependPrePeriod") and job.schedule:
        job.depends_on_past = True
    job.max_active = cron.number("concurrent") or None
    if keeps_only_newest:
        job.overlap = "skip"
    elif job.max_active and job.max_active > 1:
        job.overlap = "allow"


def _refuse_calendar(cron: Record) -> None:
    if cron.word("calendarScheduling").lower() not in OFF:
        raise InvalidInput(
            "it works only on the days of a calendar (calendarScheduling), which the export does not list. "
            "Add them to `calendars` in batchdeck.yaml, and name that as the schedule's `calendar`."
        )


def _refuse_file_wait(cron: Record) -> None:
    every = cron.number("scanInterval") or 1
    timeout = cron.number("scanDuration")
    if cron.word("monitorObsPath").lower() in OFF:
        return
    paths = [value for value in cron.fields.values() if str(value).lower().startswith(OBS)]
    keys = f"path: URL, every: {every}m"
    if timeout:
        keys += f", timeout: {timeout}m"
    raise InvalidInput(
        f"it waits for {' '.join(paths) or 'a file in OBS'} (monitorObsPath). Write `wait_for: {{{keys}}}`, "
        "with a URL at which the engine can reach that file."
    )
