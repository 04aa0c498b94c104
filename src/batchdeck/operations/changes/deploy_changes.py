"""The lines of a deploy's plan: what it does to the settings, and to each job."""

from dataclasses import fields
from datetime import date

from batchdeck.model.definitions import Job
from batchdeck.model.jobs import JobRecord
from batchdeck.model.renames import NewNames, renamed_definition
from batchdeck.model.settings import Settings
from batchdeck.model.text import count, first_few
from batchdeck.model.times import stamp
from batchdeck.model.words import Word
from batchdeck.operations.request import Change
from batchdeck.operations.settings_diffs import SETTINGS
from batchdeck.scheduling.deployments import Deployment
from batchdeck.scheduling.deploys import next_timetable
from batchdeck.scheduling.removals import coming_back
from batchdeck.store.transactions import Tx


class Outcome(Word):
    """What a deploy does to one job, or to the settings."""

    ADDED = "added"
    CHANGED = "changed"
    REMOVED = "removed"
    RESTORED = "restored"
    RENAMED = "renamed"


class DeployChanges:
    """Lists the changes. The subject of each is the whole deployment, as it is stored all or nothing."""

    def __init__(
        self, tx: Tx, deployment: Deployment, inferred_renames: set[str], latest_id: int | None
    ) -> None:
        self._tx = tx
        self._deployment = deployment
        self._inferred_renames = inferred_renames  # by old name
        self._latest_id = latest_id  # of the last deploy

    def all(self) -> list[Change[Deployment]]:
        files, before = self._deployment.project.jobs, self._deployment.before
        changes = [
            self._to_settings(),
            *(self._to_job_with_file(name) for name in sorted(files)),
            *(self._to_job_without_file(name) for name in before if name not in files),
        ]
        return [change for change in changes if change]

    def _change(
        self, name: str, outcome: Outcome, detail: str, before: Word | None = None
    ) -> Change[Deployment]:
        return Change(
            subject=self._deployment,
            key=(self._latest_id, name, outcome),  # so no change holds once someone else has deployed
            name=name,
            before=before,
            after=outcome,
            detail=detail,
            job=self._deployment.before.get(name),
        )

    def _to_settings(self) -> Change[Deployment] | None:
        old, new = self._tx.settings, self._deployment.project.settings
        if self._latest_id is None:
            return self._change(SETTINGS, Outcome.ADDED, f"time zone {new.timezone}")
        if new != old:
            return self._change(SETTINGS, Outcome.CHANGED, ", ".join(_differences(old, new)))
        return None

    def _to_job_with_file(self, name: str) -> Change[Deployment] | None:
        deployment = self._deployment
        job, new = deployment.before.get(name), deployment.project.jobs[name].job
        if job is None:
            return self._change(name, Outcome.ADDED, "" if new.autostart else "stopped until `job start`")
        details = []
        if job.name in self._inferred_renames:
            details.append(f"from {job.name}, which had the same definition; it keeps its history and state")
        elif job.name != name:
            details.append(f"from {job.name}; it keeps its history and state")
        if job.removed:
            details.append(_what_comes_back(self._tx, job))
        if name in deployment.edited:
            details.append(f"v{job.version + 1}: {_what_changed(self._tx, job, new, deployment.new_names)}")
        if not details:
            return None
        detail = "; ".join(details)
        if job.name != name:
            return self._change(name, Outcome.RENAMED, detail)
        if job.removed:
            return self._change(name, Outcome.RESTORED, detail, before=Outcome.REMOVED)
        return self._change(name, Outcome.CHANGED, detail)

    def _to_job_without_file(self, name: str) -> Change[Deployment] | None:
        job = self._deployment.before[name]
        is_renamed = job.name != name
        former_name = f"it was {job.name}"
        if job.name in self._deployment.new_names.values():
            former_name += ", and leaves that name to another job"
        if job.removed:
            return self._change(name, Outcome.RENAMED, former_name) if is_renamed else None
        detail = "it is stopped, and keeps its history"
        if is_renamed:
            detail += f"; {former_name}"
        return self._change(name, Outcome.REMOVED, detail, before=job.state)


def _differences(before: Job | Settings, after: Job | Settings) -> list[str]:
    """Return the names of the fields that differ."""
    names = [field.name for field in fields(after)]
    return [name for name in names if getattr(before, name) != getattr(after, name)]


def _what_changed(tx: Tx, job: JobRecord, new: Job, new_names: NewNames) -> str:
    """Name the parts of a job that its new definition changes, and when a new schedule starts."""
    old = renamed_definition(tx.definition(job), new_names)
    if old == new:
        return "new names only"
    parts = _differences(old, new)
    if "nodes" in parts:
        before, after = old.graph.by_name, new.graph.by_name
        names = [name for name in {**before, **after} if before.get(name) != after.get(name)]
        parts[parts.index("nodes")] = f"nodes ({first_few(names) or 'order'})"
    words = ", ".join(parts)
    timetable = next_timetable(tx, job, new)
    if timetable != job.timetable and len(timetable.eras) > 1 and new.schedule:
        era = timetable.eras[-1]
        begins = stamp(era.moment, new.zone) if era.moment else date.fromordinal(era.day)
        words += f"; the new schedule starts {begins}"
    return words


def _what_comes_back(tx: Tx, job: JobRecord) -> str:
    words = f"it is {job.state_before_removal} again"
    slots = [count(len(found), f"{status} slot") for status, found in coming_back(tx, job).items() if found]
    if slots:
        words += f", with {' and '.join(slots)}"
    return words
