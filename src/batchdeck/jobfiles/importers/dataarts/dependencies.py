"""What a job needs of other jobs."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from batchdeck.jobfiles.importers.dataarts.records import Record
from batchdeck.jobfiles.importers.dataarts.report import Report
from batchdeck.jobfiles.importers.drafts import DependencyDraft, JobDraft
from batchdeck.model.cron import parse_cron
from batchdeck.model.errors import InvalidInput

OFFSETS = {"SAME_PERIOD": None, "PRE_PERIOD": 1}
FAIL_POLICIES = {"FAIL": "cancel", "SUSPEND": "wait", "IGNORE": "continue"}


@dataclass(frozen=True)
class Upstream:
    """A job that a dependency may mean."""

    name: str
    cron: str  # empty if it has no schedule


def read_dependencies(cron: Record, report: Report) -> list[DependencyDraft]:
    """Return a schedule's dependencies, under the names that the jobs have in DataArts."""
    settings = cron.record("dependJobs")
    usual = DependencyDraft(
        job="",
        offset=settings.choice("dependPeriod", OFFSETS),
        on_failure=settings.choice("dependFailPolicy", FAIL_POLICIES),
    )
    dependencies = {name: replace(usual, job=name) for name in settings.words("jobs")}
    for entry in _entries(settings, "otherWorkSpaceJobs"):
        # A job of that name here may be quite another one.
        name = entry.word("jobName")
        workspace = entry.word("workSpace") or entry.word("workSpaceId")
        entry.skip(*entry.fields)
        dependencies.pop(name, None)
        report.problems.append(
            f"it depends on {name} of another workspace ({workspace or 'unnamed'}). Import that job, and add "
            "it to `depends_on`."
        )
    for entry in _entries(settings, "sameWorkSpaceJobs"):
        with report.catching():
            dependency = _refined(usual, entry)
            dependencies[dependency.job] = dependency
    return list(dependencies.values())


def link(job: JobDraft, dependency: DependencyDraft, known: Mapping[str, list[Upstream]]) -> None:
    """Add a dependency to the job, under the upstream job's name here, and refuse one that cannot be met."""
    candidates = known.get(dependency.job, [])
    if not candidates:
        raise InvalidInput(
            f"it depends on {dependency.job}, which is not here. Import that job, and add it to `depends_on`."
        )
    if len(candidates) > 1:
        names = ", ".join(candidate.name for candidate in candidates)
        raise InvalidInput(
            f"it depends on {dependency.job}, which may be any of {names}. Add one to `depends_on`."
        )
    [upstream] = candidates
    if not job.schedule or not upstream.cron:
        raise InvalidInput(f"it depends on {upstream.name}. Give both jobs a schedule, and add `depends_on`.")
    match = dependency.match
    # DataArts pairs by date as soon as one job runs once a day at most. `auto` asks for more.
    if not match and any(parse_cron(cron).cycle.by_date for cron in (job.schedule.cron, upstream.cron)):
        match = "day"
    job.depends_on.append(replace(dependency, job=upstream.name, match=match))


def _entries(settings: Record, key: str) -> list[Record]:
    """Return a list of upstream jobs, which has either objects or bare names."""
    value = settings.fields.get(key)
    if isinstance(value, list) and all(isinstance(item, str) for item in value):
        return [Record({"jobName": name}) for name in settings.words(key)]
    return settings.records(key)


def _refined(usual: DependencyDraft, entry: Record) -> DependencyDraft:
    dependency = replace(usual, job=entry.word("jobName"))
    periods_back = entry.number("dependOnLastNPeriodValue")
    if entry.flag("dependOnLastPeriod"):  # the most recent period, not the previous one
        dependency.match = "latest"
    if not dependency.job:
        raise InvalidInput("one of its sameWorkSpaceJobs has no jobName.")
    if periods_back and not usual.offset:
        raise InvalidInput(
            f"it depends on {dependency.job} both in the same period and {periods_back} back. "
            "Add the one that is meant to `depends_on`."
        )
    dependency.offset = periods_back or usual.offset
    return dependency
