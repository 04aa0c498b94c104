"""Jobs, their versions, and the deploys that made them."""

import json
from collections.abc import Sequence
from dataclasses import asdict, fields
from typing import Any, NamedTuple, TypedDict, Unpack

from sqlalchemy import ColumnElement, Connection, Row, Text, and_, bindparam, cast, func, select

from batchdeck.model.cron import Cycle
from batchdeck.model.datasets import READ_KEY, WRITE_KEY, key_of
from batchdeck.model.definitions import Job, JobFile
from batchdeck.model.inheritance import Inherited
from batchdeck.model.jobs import JobRecord, JobState
from batchdeck.model.records import record
from batchdeck.model.settings import Project, Settings
from batchdeck.model.slots import Era, Timetable
from batchdeck.store import prepared, recording
from batchdeck.store.rows import insert_all, select_as, update_by_id, values_of
from batchdeck.store.tables import deploys, facets, jobs, versions


@record
class Deploy:
    id: int
    at: int
    requested_by: str
    fingerprint: str
    versions: dict[str, int]
    previous_id: int | None
    had_settings_file: bool
    reverts: int | None
    is_rollback: bool
    changed_settings: bool
    note: str | None = None


@record
class Version:
    version: int
    at: int
    requested_by: str


class StoredFile(NamedTuple):
    """The row of a version, with its JSON still as text."""

    job_id: int
    version: int
    path: str
    text: str
    renamed_from: str | None
    inherited: str | None
    definition: str

    def job(self) -> Job:
        return Job.from_json(json.loads(self.definition))

    def around(self, job: Job) -> JobFile:
        inherited = _inherited(json.loads(self.inherited)) if self.inherited else ()
        return JobFile(job, self.path, self.text, self.renamed_from, inherited)


_RECORD_FIELDS = [field.name for field in fields(JobRecord)]
_ALL = select(*(jobs.c["eras" if name == "timetable" else name] for name in _RECORD_FIELDS))
_BY_ID = _ALL.where(jobs.c.id == bindparam("key"))
_BY_NAME = _ALL.where(jobs.c.name == bindparam("key"))
_ONE_VERSION = and_(versions.c.job_id == bindparam("job"), versions.c.version == bindparam("version"))
_DEFINITION = select(versions.c.definition).where(_ONE_VERSION)
_SOURCE = select(versions.c.path, versions.c.text, versions.c.renamed_from, versions.c.inherited).where(
    _ONE_VERSION
)
_FILE = _SOURCE.add_columns(versions.c.definition)
_DEPLOY_OF = select(versions.c.deploy_id).where(_ONE_VERSION)
_CURSOR = select(jobs.c.generated_to).where(jobs.c.id == bindparam("key"))
_TO_GENERATE = select(jobs.c.id).where(jobs.c.generate_at <= bindparam("now")).order_by(jobs.c.generate_at)
NEXT_GENERATION = select(func.min(jobs.c.generate_at))
IS_CURRENT_FACET = and_(facets.c.job_id == jobs.c.id, facets.c.version == jobs.c.version)


def _record(row: Sequence[Any]) -> JobRecord:
    values = dict(zip(_RECORD_FIELDS, row, strict=True))
    values["timetable"] = Timetable(tuple(map(Era.from_json, values["timetable"])))
    return JobRecord(**values)


def find(db: Connection, key: int | str) -> JobRecord | None:
    rows = prepared.read(db, _BY_ID if isinstance(key, int) else _BY_NAME, {"key": key})
    return _record(rows[0]) if rows else None


def matching(db: Connection, *conditions: ColumnElement[bool]) -> list[JobRecord]:
    rows = db.execute(_ALL.where(*conditions)).all()
    return sorted(map(_record, rows), key=lambda job: job.name.casefold())


def ids_matching(db: Connection, *conditions: ColumnElement[bool]) -> list[int]:
    return list(db.scalars(select(jobs.c.id).where(*conditions).order_by(jobs.c.folded_name, jobs.c.id)))


def values_of_column(db: Connection, column: str, *conditions: ColumnElement[bool]) -> list[str]:
    return sorted(db.scalars(select(jobs.c[column]).where(*conditions).distinct()))


class JobChanges(TypedDict, total=False):
    version: int
    state: JobState
    state_before_removal: JobState | None
    project: str
    workflow: str
    owner: str
    zone: str
    cycle: Cycle | None
    priority: int
    timetable: Timetable
    first_slot: int
    stops: list[list[int | None]]
    stopped_while_frozen: bool
    paused_before_freeze: bool
    generated_to: int
    generate_at: int | None


def _columns(changes: JobChanges) -> dict[str, Any]:
    columns: dict[str, Any] = dict(changes)
    if "timetable" in columns:
        columns["eras"] = [asdict(era) for era in columns.pop("timetable").eras]
    return columns


def update(db: Connection, job_id: int, **changes: Unpack[JobChanges]) -> None:
    recording.keep(db, jobs, [job_id])
    db.execute(update_by_id(jobs), {"key": job_id, **_columns(changes)})


def generated_to(db: Connection, job_id: int) -> int:
    """Return the moment up to which every slot has had its instance, unless the job was stopped."""
    return int(db.execute(_CURSOR, {"key": job_id}).scalar_one())


def to_generate(db: Connection, now: int, most: int | None) -> list[int]:
    return list(db.scalars(_TO_GENERATE.limit(most), {"now": now}))


def definition(db: Connection, job_id: int, version: int) -> Job:
    return Job.from_json(db.execute(_DEFINITION, {"job": job_id, "version": version}).scalar_one())


def file_of(db: Connection, job_id: int, version: int) -> JobFile:
    row = db.execute(_FILE, {"job": job_id, "version": version}).one()
    return _file(Job.from_json(row.definition), row)


def latest_files(db: Connection) -> list[StoredFile]:
    """Return the latest version of each job that is not removed."""
    row = versions.c
    as_text = (cast(row.inherited, Text), cast(row.definition, Text))
    query = select(row.job_id, row.version, row.path, row.text, row.renamed_from, *as_text).where(
        row.job_id == jobs.c.id, row.version == jobs.c.version, jobs.c.state_before_removal.is_(None)
    )
    return list(map(StoredFile._make, db.execute(query).all()))


def file_around(db: Connection, known: Job, job_id: int, version: int) -> JobFile:
    """Return the file of a version whose definition has been read already."""
    return _file(known, db.execute(_SOURCE, {"job": job_id, "version": version}).one())


def _file(job: Job, row: Row[*tuple[Any, ...]]) -> JobFile:
    return JobFile(job, row.path, row.text, row.renamed_from, _inherited(row.inherited))


def _inherited(stored: list[dict[str, Any]] | None) -> tuple[Inherited, ...]:
    return tuple(map(Inherited.from_json, stored or ()))


def source_columns(file: JobFile) -> dict[str, Any]:
    """Return the columns of a version that say how its definition was written."""
    inherited = [value.to_json() for value in file.inherited]
    return {"path": file.path, "text": file.text, "inherited": inherited or None}


def inherited_by_jobs(db: Connection) -> dict[str, tuple[Inherited, ...]]:
    """Return, by job name, what its latest version inherits, if anything."""
    query = select(jobs.c.name, versions.c.inherited).where(
        versions.c.job_id == jobs.c.id,
        versions.c.version == jobs.c.version,
        versions.c.inherited.is_not(None),
    )
    return {row.name: _inherited(row.inherited) for row in db.execute(query)}


def set_sources(db: Connection, files: Sequence[tuple[JobRecord, JobFile]]) -> None:
    """Record that the latest versions of these jobs are now written in another way."""
    rows = [{"job": job.id, "number": job.version, **source_columns(file)} for job, file in files]
    if rows:
        is_latest = and_(versions.c.job_id == bindparam("job"), versions.c.version == bindparam("number"))
        db.execute(versions.update().where(is_latest), rows)


def deploy_of(db: Connection, job_id: int, version: int) -> int:
    """Return the id of the deploy that made the version."""
    return int(db.execute(_DEPLOY_OF, {"job": job_id, "version": version}).scalar_one())


def version_made_by(db: Connection, job_id: int, deploy_id: int) -> int | None:
    query = select(versions.c.version).where(versions.c.job_id == job_id, versions.c.deploy_id == deploy_id)
    version: int | None = db.scalar(query)
    return version


def rolled_back(db: Connection) -> dict[int, dict[int, int]]:
    """Return, by job id and version, the id of the deploy that rolled the version back."""
    query = select(versions.c.job_id, versions.c.version, versions.c.rolled_back_by)
    by_job: dict[int, dict[int, int]] = {}
    for job_id, version, deploy_id in db.execute(query.where(versions.c.rolled_back_by.is_not(None))):
        by_job.setdefault(job_id, {})[version] = deploy_id
    return by_job


def renamed_from(db: Connection) -> dict[str, str]:
    """Return, by job name, the `renamed_from` that the job's file had when it was last deployed."""
    query = select(jobs.c.name, versions.c.renamed_from).where(
        versions.c.job_id == jobs.c.id,
        versions.c.version == jobs.c.version,
        versions.c.renamed_from.is_not(None),
    )
    return {row.name: row.renamed_from for row in db.execute(query)}


def set_renamed_from(db: Connection, job: JobRecord, key: str | None) -> None:
    current = versions.update().where(versions.c.job_id == job.id, versions.c.version == job.version)
    db.execute(current.values(renamed_from=key))


def versions_of(db: Connection, job_id: int) -> list[Version]:
    query = select(versions.c.version, deploys.c.at, deploys.c.requested_by).where(
        versions.c.job_id == job_id, deploys.c.id == versions.c.deploy_id
    )
    return [Version(*row) for row in db.execute(query.order_by(versions.c.version))]


def current_facets(
    db: Connection, names: Sequence[str], *conditions: ColumnElement[bool]
) -> list[Row[str, str, str]]:
    """Return rows of job name, facet and value, for the jobs that have a file."""
    query = select(jobs.c.name, facets.c.facet, facets.c.value).where(
        IS_CURRENT_FACET, facets.c.facet.in_(names), jobs.c.state_before_removal.is_(None), *conditions
    )
    return list(db.execute(query.order_by(jobs.c.name, facets.c.value)))


def with_facet(db: Connection, facet: str, value: str) -> list[str]:
    """Return the names of the jobs that have a file, and this facet."""
    return [row.name for row in current_facets(db, [facet], facets.c.value == value)]


def add_paths_of_new_home(db: Connection, old_root: str, new_root: str) -> None:
    """Let filters find each file of the old home by its absolute path in the new one too."""
    insert_all(db, facets, paths_lacking_in_new_home(db, old_root, new_root))


def paths_lacking_in_new_home(db: Connection, old_root: str, new_root: str) -> list[dict[str, Any]]:
    old, new = (f"{key_of(root)}/" for root in (old_root, new_root))
    query = select(facets).where(facets.c.facet.in_([READ_KEY, WRITE_KEY]))
    known = set(map(tuple, db.execute(query)))
    moved = {
        (facet, new + key.removeprefix(old), job_id, version)
        for facet, key, job_id, version in known
        if key.startswith(old)
    }
    return [dict(zip(facets.c.keys(), row, strict=True)) for row in moved - known]


def dependants(db: Connection, name: str) -> list[tuple[str, str]]:
    """Return the jobs that wait for this one, each with its facet: upstream, cross_upstream or source."""
    rows = current_facets(db, ["upstream", "cross_upstream", "source"], facets.c.value == name)
    return [(row.name, row.facet) for row in rows]


def deploy(db: Connection, deploy_id: int | None = None) -> Deploy | None:
    """Return that deploy, or the latest."""
    row = db.execute(_one_deploy(select_as(Deploy, deploys), deploy_id)).first()
    return Deploy(*row) if row else None


def settings(db: Connection, deploy_id: int | None = None) -> Settings | None:
    data = db.scalar(_one_deploy(select(deploys.c.settings), deploy_id))
    return Settings.from_json(data) if data else None


def settings_with_urls(db: Connection) -> list[tuple[int, Settings]]:
    """Return the id and the settings of each deploy that spells out the URL of a channel."""
    stored = db.execute(select(deploys.c.id, deploys.c.settings)).all()
    return [
        (deploy_id, Settings.from_json(data))
        for deploy_id, data in stored
        if any(address["url"] for address in data["channels"].values())
    ]


def replace_settings(db: Connection, deploy_id: int, replacement: Settings) -> None:
    db.execute(update_by_id(deploys), {"key": deploy_id, "settings": replacement.to_json()})


def fingerprint(db: Connection) -> str | None:
    """Return the fingerprint that the files had at the latest deploy."""
    found: str | None = db.scalar(_one_deploy(select(deploys.c.fingerprint), None))
    return found


def _one_deploy(query: Any, deploy_id: int | None) -> Any:
    if deploy_id:
        return query.where(deploys.c.id == deploy_id)
    return query.order_by(deploys.c.id.desc()).limit(1)


def next_deploy_id(db: Connection) -> int:
    """Return the id that the next deploy gets, which its versions need before it exists."""
    return (db.scalar(select(func.max(deploys.c.id))) or 0) + 1


def add_deploy(db: Connection, made: Deploy, deployed_settings: Settings) -> None:
    insert_all(db, deploys, [values_of(made) | {"id": made.id, "settings": deployed_settings.to_json()}])


def set_files(db: Connection, deploy_id: int, project: Project) -> None:
    """Record that these files, too, mean what the deploy stored."""
    files = {"fingerprint": project.fingerprint, "had_settings_file": project.has_settings_file}
    db.execute(update_by_id(deploys), {"key": deploy_id, **files})
