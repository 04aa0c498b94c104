"""What the home holds before an import. Its files are read as they are, valid or not."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from batchdeck.home.paths import Home
from batchdeck.jobfiles.importers.names import Names
from batchdeck.jobfiles.importers.origins import Origin, origin_in
from batchdeck.parsing.documents import read_document


@dataclass(frozen=True)
class ExistingJob:
    name: str
    path: str
    origin: Origin | None
    cron: str
    owner: str
    run: str
    env: dict[str, str]


@dataclass(frozen=True)
class Existing:
    jobs: list[ExistingJob] = field(default_factory=list)
    deleted: dict[str, Origin | None] = field(default_factory=dict)  # deployed jobs whose file has gone
    connections: dict[str, str] = field(default_factory=dict)  # each with its URL, unless that is secret

    def free_names(self) -> Names:
        """Return a source of names that no job and no job file has."""
        names = [job.name for job in self.jobs]
        stems = [Path(job.path).stem for job in self.jobs]
        former = {origin: name for name, origin in self.deleted.items() if origin}
        return Names([*names, *stems, *self.deleted], former)


def read_existing(home: Home, deployed: Mapping[str, str]) -> Existing:
    """Read the home's jobs and connections. `deployed` has the stored text of each job, by name."""
    jobs = [_read_job(home, file) for file in home.job_files()]
    with_file = {job.name for job in jobs}
    deleted = {name: origin_in(text) for name, text in deployed.items() if name not in with_file}
    settings = read_document(home.settings_file, home.settings_file.name)
    connections = _section(settings.data, "connections")
    return Existing(jobs, deleted, {name: _text(connections, name) for name in connections})


def _read_job(home: Home, file: Path) -> ExistingJob:
    document = read_document(file, str(file.relative_to(home.root)))
    data = document.data
    return ExistingJob(
        name=_text(data, "name") or file.stem,
        path=document.path,
        origin=origin_in(document.text),
        cron=_text(data, "schedule") or _text(_section(data, "schedule"), "cron"),
        owner=_text(data, "owner"),
        run=_text(data, "run"),
        env=dict(_section(data, "env")),
    )


def _text(data: Any, key: str) -> str:
    if isinstance(data, dict) and isinstance(data.get(key), str):
        return str(data[key])
    return ""


def _section(data: Any, key: str) -> dict[str, Any]:
    if isinstance(data, dict) and isinstance(data.get(key), dict):
        return dict(data[key])
    return {}
