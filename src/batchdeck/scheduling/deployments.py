"""How a project that is about to be stored differs from the deployed one."""

from collections.abc import Mapping, Sequence
from dataclasses import field
from datetime import date

from batchdeck.model.definitions import Job
from batchdeck.model.jobs import JobRecord
from batchdeck.model.records import record
from batchdeck.model.renames import NewNames, renamed_definition
from batchdeck.model.settings import Project
from batchdeck.store.learnt import Learnt
from batchdeck.store.transactions import Tx


@record(kw_only=True)
class Deployment:
    """The plan and the deploy itself both work from this. Its names are those that jobs are going to have."""

    project: Project
    new_names: NewNames
    since: date | None
    restores: int | None  # for a rollback: the deploy that it goes back to
    reverts: int | None = None  # for a revert: the deploy that it takes back
    before: Mapping[str, JobRecord]  # every job as it is now
    added: set[str]
    edited: set[str]  # they get a new version, as each renamed job does
    rescheduled: set[str]
    removed: Sequence[JobRecord]
    restored: Sequence[JobRecord]
    expected: Mapping[str, Mapping[str, set[Learnt]]] = field(default_factory=dict)  # by job and node

    @classmethod
    def of(
        cls, tx: Tx, project: Project, new_names: NewNames, since: date | None, restores: int | None
    ) -> "Deployment":
        before = {new_names.get(job.name, job.name): job for job in tx.all_jobs()}
        with_file = {name: job for name, job in before.items() if name in project.jobs}
        edited, rescheduled = set(), set()
        for name, job in with_file.items():
            new = project.jobs[name].job
            if _needs_new_version(tx, job, new, new_names):
                edited.add(name)
            if tx.definition(job).schedule != new.schedule:
                rescheduled.add(name)
        return cls(
            project=project,
            new_names=new_names,
            since=since,
            restores=restores,
            before=before,
            added=project.jobs.keys() - before.keys(),
            edited=edited,
            rescheduled=rescheduled,
            removed=[job for name, job in before.items() if name not in with_file and not job.removed],
            restored=[job for job in with_file.values() if job.removed],
        )

    @property
    def restored_as_they_were(self) -> list[JobRecord]:
        """Return the jobs that come back with their name and their version."""
        return [
            job for job in self.restored if job.name not in self.new_names and job.name not in self.edited
        ]

    def version_of(self, name: str) -> int:
        """Return the version that the job has afterwards."""
        if name in self.added:
            return 1
        if name in self.edited:
            return self.before[name].version + 1
        return self.before[name].version

    def moves_needs_of(self, name: str) -> bool:
        """Say whether a job that this one depends on gets other slots."""
        return any(
            dependency.job in self.rescheduled for dependency in self.project.jobs[name].job.depends_on
        )


def priorities_in(project: Project) -> dict[str, int]:
    """Return each job's priority. A baseline raises that of its jobs and of their same-cycle ancestors."""
    priorities = {name: file.job.priority for name, file in project.jobs.items()}
    for baseline in project.settings.baselines:
        for name in baseline.rests_on(lambda key: project.jobs[key].job):
            priorities[name] = max(priorities[name], baseline.priority or 0)
    return priorities


def _needs_new_version(tx: Tx, job: JobRecord, new: Job, new_names: NewNames) -> bool:
    """Say whether the definition differs from the deployed one, or its names come to mean other jobs."""
    written = tx.written_definition(job)
    meant = renamed_definition(tx.definition(job), new_names)
    return written != new or (meant is not written and meant != new)
