"""Turns the tasks of some crontabs into files, notes and steps."""

from pathlib import Path

from batchdeck.jobfiles.importers.crontab.files import crontabs_at
from batchdeck.jobfiles.importers.crontab.jobs import draft_job
from batchdeck.jobfiles.importers.crontab.programs import program_of
from batchdeck.jobfiles.importers.crontab.repeats import earlier_jobs, has_same_variables, origin_of
from batchdeck.jobfiles.importers.crontab.secrets import Vault
from batchdeck.jobfiles.importers.crontab.tasks import Task, read_tasks
from batchdeck.jobfiles.importers.existing import Existing, ExistingJob
from batchdeck.jobfiles.importers.result import Imported


def convert(path: Path, existing: Existing, *, system: bool | None = None) -> Imported:
    """Return a job file for each line that has none yet. `system` says whether the lines name a user."""
    notes: list[str] = []
    tasks: list[Task] = []
    for file in crontabs_at(path, notes):
        tasks += read_tasks(file, system, notes)
    earlier = earlier_jobs(tasks, existing.jobs)
    names = existing.free_names()
    vault = Vault(existing.secrets)
    files: dict[str, str] = {}
    new_names: list[str] = []
    for task in tasks:
        if task.place in earlier:
            notes.append(_already_imported(task, earlier[task.place]))
            continue
        origin = origin_of(task)
        name = names.claim(program_of(task.entry.command), "cron_job", origin)
        job = draft_job(task, name, vault, notes)
        files[job.path] = origin.comment() + job.yaml()
        new_names.append(name)
    if not files:
        return Imported(files, notes, steps=[])
    notes += _notes_on_lost_lines(tasks, existing.jobs, earlier)
    return Imported(files, notes, _steps(new_names), vault.added)


def _already_imported(task: Task, job: ExistingJob) -> str:
    note = f"{task.place}: already imported as {job.path}."
    if not has_same_variables(job, task):
        note += " Its `env` differs from the crontab's variables, and stays as it is."
    return note


def _notes_on_lost_lines(
    tasks: list[Task], jobs: list[ExistingJob], earlier: dict[str, ExistingJob]
) -> list[str]:
    """Name the jobs whose line has changed or gone, since a changed line makes a new job beside them."""
    sources = {origin_of(task).source for task in tasks}
    kept = {job.name for job in earlier.values()}
    lost = [job.name for job in jobs if job.origin and job.origin.source in sources and job.name not in kept]
    if not lost:
        return []
    return [f"These jobs have lost their line: {', '.join(lost)}. Delete any that a new job replaces."]


def _steps(names: list[str]) -> list[str]:
    return [
        "Read the new files in jobs/, then run `batchdeck deploy`. The jobs arrive stopped.",
        "Try a job with `batchdeck run JOB --wait`. This really runs its command.",
        "Keep an engine running with `batchdeck serve`, as the user whose commands these are.",
        "Comment the imported lines out of cron (`crontab -e`, or in /etc), so that nothing runs twice.",
        f"Start the jobs: batchdeck job start {' '.join(names)}",
    ]
