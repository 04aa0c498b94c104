"""What the home holds before an import. Its files are read as they are, valid or not."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from batchdeck.home.paths import Home
from batchdeck.home.secrets_file import read_secrets_file
from batchdeck.jobfiles.importers.names import Names
from batchdeck.jobfiles.importers.origins import Origin, origin_in
from batchdeck.jobfiles.unchecked import written_nodes
from batchdeck.parsing.documents import Blank, read_document
from batchdeck.parsing.fields import as_list


@dataclass(frozen=True)
class ExistingJob:
    name: str
    path: str
    origin: Origin | None
    cron: str
    owner: str
    run: str
    env: dict[str, str]
    nodes: set[str]
    secret_values: set[str] = field(repr=False)


@dataclass(frozen=True)
class Existing:
    jobs: list[ExistingJob] = field(default_factory=list)
    deleted: dict[str, Origin | None] = field(default_factory=dict)  # deployed jobs whose file has gone
    connections: dict[str, str] = field(default_factory=dict)  # each with its URL, unless that is secret
    secrets: dict[str, str] = field(default_factory=dict, repr=False)

    def free_names(self) -> Names:
        """Return a source of names that no job and no job file has."""
        names = [job.name for job in self.jobs]
        stems = [Path(job.path).stem for job in self.jobs]
        former = {origin: name for name, origin in self.deleted.items() if origin}
        return Names([*names, *stems, *self.deleted], former)


def read_existing(home: Home, deployed: Mapping[str, str]) -> Existing:
    """Read the home's jobs and connections. `deployed` has the stored text of each job, by name."""
    secrets = read_secrets_file(home).values
    jobs = [_read_job(home, file, secrets) for file in home.job_files()]
    with_file = {job.name for job in jobs}
    deleted = {name: origin_in(text) for name, text in deployed.items() if name not in with_file}
    settings = read_document(home.settings_file, home.settings_file.name)
    connections = _section(settings.data, "connections")
    return Existing(jobs, deleted, {name: _text(connections, name) for name in connections}, secrets)


def _read_job(home: Home, file: Path, secrets: Mapping[str, str]) -> ExistingJob:
    document = read_document(file, str(file.relative_to(home.root)))
    data = document.data
    return ExistingJob(
        name=_text(data, "name") or file.stem,
        path=document.path,
        origin=origin_in(document.text),
        cron=_text(data, "schedule") or _text(_section(data, "schedule"), "cron"),
        owner=_text(data, "owner"),
        run=_text(data, "run"),
        env=_section(data, "env"),
        nodes=set(written_nodes(document)),
        secret_values={value for name, value in secrets.items() if name in as_list(_value(data, "secrets"))},
    )


def _value(data: Any, key: str) -> Any:
    if not isinstance(data, dict) or isinstance(data.get(key), Blank):
        return None
    return data.get(key)


def _text(data: Any, key: str) -> str:
    value = _value(data, key)
    return str(value) if isinstance(value, str) else ""


def _section(data: Any, key: str) -> dict[str, Any]:
    value = _value(data, key)
    return dict(value) if isinstance(value, dict) else {}
