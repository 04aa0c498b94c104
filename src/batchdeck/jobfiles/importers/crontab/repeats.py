"""Finds the tasks that an earlier import has already made into jobs."""

from batchdeck.jobfiles.importers.crontab.jobs import env_of, script_of, secrets_of
from batchdeck.jobfiles.importers.crontab.tasks import Task
from batchdeck.jobfiles.importers.existing import ExistingJob
from batchdeck.jobfiles.importers.names import safe_name
from batchdeck.jobfiles.importers.origins import Origin, digest_of


def origin_of(task: Task) -> Origin:
    """Return the task's file, and a digest of its time, its user and its command."""
    digest = digest_of(task.entry.cron, task.entry.user or "", script_of(task, kept_as={}))
    return Origin(f"crontab {safe_name(task.file.name)}", digest)


def earlier_jobs(tasks: list[Task], jobs: list[ExistingJob]) -> dict[str, ExistingJob]:
    """Return, by the place of each task that has one, the job that stands for it.

    A job stands for one task only, since cron runs a repeated line twice. The same line under other
    variables may be other work, so it counts as imported only if it comes from the same file.
    """
    unclaimed: dict[str, list[ExistingJob]] = {}
    for job in jobs:
        unclaimed.setdefault(_digest_of_job(job), []).append(job)
    earlier: dict[str, ExistingJob] = {}
    for stands_for in (has_same_variables, _has_same_origin):
        for task in tasks:
            candidates = unclaimed.get(origin_of(task).digest, [])
            fitting = [job for job in candidates if stands_for(job, task)]
            if fitting and task.place not in earlier:
                earlier[task.place] = fitting[0]
                candidates.remove(fitting[0])
    return earlier


def has_same_variables(job: ExistingJob, task: Task) -> bool:
    """Say whether the job's variables are the task's. Version 0.1.0 put the passwords into `env` too."""
    secrets = secrets_of(task)
    if job.env == env_of(task) | secrets:
        return True
    return job.env == env_of(task) and set(secrets.values()) <= job.secret_values


def _has_same_origin(job: ExistingJob, task: Task) -> bool:
    return job.origin == origin_of(task)


def _digest_of_job(job: ExistingJob) -> str:
    if job.origin:
        return job.origin.digest
    # Version 0.1.0 wrote no origin, and began each command with this line.
    return digest_of(job.cron, job.owner, job.run.removeprefix("set +e\n"))
