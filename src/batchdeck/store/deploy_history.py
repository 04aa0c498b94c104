"""Past deploys: who made each, and what it did to which jobs."""

from functools import cached_property
from typing import NamedTuple

from sqlalchemy import Connection, Select, exists, select

from batchdeck.model.people import Actor
from batchdeck.model.records import record
from batchdeck.model.settings import Settings
from batchdeck.model.settings_entries import Key, changed_keys
from batchdeck.store.jobs import settings as settings_of
from batchdeck.store.rows import select_as, update_by_id
from batchdeck.store.tables import deploy_jobs, deploys, jobs, versions

_changed = deploy_jobs.c


@record
class PastDeploy:
    """A deploy without its settings and its list of all versions, which are large."""

    id: int
    at: int
    requested_by: str
    note: str | None
    reverts: int | None
    is_rollback: bool
    changed_settings: bool

    @property
    def takes_back(self) -> bool:
        return self.is_rollback or self.reverts is not None


@record
class JobChange:
    """What one deploy did to one job. A version is None while the job has no file."""

    deploy_id: int
    job_id: int
    old_version: int | None
    new_version: int | None

    @property
    def is_whole_file(self) -> bool:
        """Say whether the job came or went."""
        return self.old_version is None or self.new_version is None


@record
class SettingsChange:
    """What one deploy did to the settings."""

    deploy: PastDeploy
    before: Settings
    after: Settings

    @cached_property
    def keys(self) -> list[Key]:
        return changed_keys(self.before, self.after)

    @property
    def moved_connections(self) -> list[str]:
        """Return the connections that got another address."""
        old, new = self.before.connections, self.after.connections
        return [name for name in new if name in old and old[name] != new[name]]


class ConnectionSpan(NamedTuple):
    """The time in which a connection had the address that one deploy gave it."""

    name: str
    since: int
    until: int | None


_DEPLOYS = select_as(PastDeploy, deploys).order_by(deploys.c.id.desc())
_CHANGES = select_as(JobChange, deploy_jobs)


def find(db: Connection, deploy_id: int) -> PastDeploy | None:
    row = db.execute(_DEPLOYS.where(deploys.c.id == deploy_id)).first()
    return PastDeploy(*row) if row else None


def newest(db: Connection, actor: Actor, most: int | None) -> list[PastDeploy]:
    """Return deploys, newest first. Someone who is limited to projects sees those that changed their jobs."""
    query = _DEPLOYS.limit(most)
    if actor.projects:
        is_theirs = (_changed.job_id == jobs.c.id) & jobs.c.project.in_(actor.projects)
        query = query.where(exists().where(_changed.deploy_id == deploys.c.id, is_theirs))
    return [PastDeploy(*row) for row in db.execute(query)]


def of_settings(db: Connection, *, after: int = 0) -> list[PastDeploy]:
    """Return the deploys that changed the settings, newest first."""
    query = _DEPLOYS.where(deploys.c.changed_settings, deploys.c.id > after)
    return [PastDeploy(*row) for row in db.execute(query)]


def settings_changes(db: Connection, *, first_id: int = 2, after_moment: int = -1) -> list[SettingsChange]:
    """Return the changes of the settings from a deploy or a moment on, oldest first."""
    changes = []
    for deploy in reversed(of_settings(db, after=max(first_id, 2) - 1)):
        if deploy.at > after_moment:
            before, after = settings_of(db, deploy.id - 1), settings_of(db, deploy.id)
            changes.append(SettingsChange(deploy, before or Settings(), after or Settings()))
    return changes


def connection_spans(db: Connection, deploy_id: int) -> list[ConnectionSpan]:
    """Return a span for each connection that the deploy gave another address."""
    deploy = find(db, deploy_id)
    if deploy_id == 1 or not deploy or not deploy.changed_settings:
        return []
    change, *later = settings_changes(db, first_id=deploy_id)
    spans = []
    for name in change.moved_connections:
        ends = (other.deploy.at for other in later if Key("connections", name) in other.keys)
        spans.append(ConnectionSpan(name, deploy.at, next(ends, None)))
    return spans


def reverted_by_each(db: Connection) -> dict[int, int]:
    """Return, by the id of each revert, that of the deploy which it took back."""
    query = select(deploys.c.id, deploys.c.reverts).where(deploys.c.reverts.is_not(None))
    return {row.id: row.reverts for row in db.execute(query)}


def changes_of_job(db: Connection, job_id: int, *, after: int) -> list[JobChange]:
    """Return what the deploys after that one did to the job, oldest first."""
    query = _CHANGES.where(_changed.job_id == job_id, _changed.deploy_id > after)
    return [JobChange(*row) for row in db.execute(query.order_by(_changed.deploy_id))]


def later_changes(db: Connection, deploy_id: int) -> dict[int, list[JobChange]]:
    """Return, by job id and oldest first, what later deploys did to the jobs that this one changed."""
    its_jobs = select(_changed.job_id).where(_changed.deploy_id == deploy_id).correlate(None)
    query = _CHANGES.where(_changed.job_id.in_(its_jobs), _changed.deploy_id > deploy_id)
    by_job: dict[int, list[JobChange]] = {}
    for row in db.execute(query.order_by(_changed.deploy_id)):
        by_job.setdefault(row.job_id, []).append(JobChange(*row))
    return by_job


def changes_by(db: Connection, deploy_id: int) -> list[JobChange]:
    return [JobChange(*row) for row in db.execute(_CHANGES.where(_changed.deploy_id == deploy_id))]


def changed_job_ids(db: Connection, deploy_id: int) -> list[int]:
    return list(db.scalars(select(_changed.job_id).where(_changed.deploy_id == deploy_id)))


def last_change_of(db: Connection, job_id: int) -> JobChange:
    query = _CHANGES.where(_changed.job_id == job_id).order_by(_changed.deploy_id.desc()).limit(1)
    return JobChange(*db.execute(query).one())


def versions_made_by(deploy_id: int) -> Select[int, int]:
    """Return a query for the job id and the number of each version that the deploy made."""
    return select(versions.c.job_id, versions.c.version).where(
        _changed.deploy_id == deploy_id,
        versions.c.job_id == _changed.job_id,
        versions.c.version == _changed.new_version,
        versions.c.deploy_id == deploy_id,  # a job that comes back keeps an older one
    )


def set_note(db: Connection, deploy_id: int, note: str) -> None:
    db.execute(update_by_id(deploys), {"key": deploy_id, "note": note})
