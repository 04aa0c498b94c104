"""Reading a whole home: every file is checked, and all that is wrong is reported together."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from batchdeck.channels import is_channel_url
from batchdeck.home.paths import SETTINGS_FILE, Home
from batchdeck.home.secrets import SECRETS_FILE, repeated_secrets, stored_secrets
from batchdeck.jobfiles.advice import settings_warnings, warnings_for
from batchdeck.jobfiles.checks.review import errors_in, warnings_about
from batchdeck.jobfiles.circles import circles_in, slot_circles
from batchdeck.jobfiles.job_schema import MOST_NODES, JobSpec
from batchdeck.jobfiles.settings_schema import SettingsSpec
from batchdeck.model.definitions import Job, JobFile
from batchdeck.model.errors import InvalidInput
from batchdeck.model.settings import Project, Settings
from batchdeck.nodes.base.subject import Subject, Surroundings
from batchdeck.nodes.contents import scripts_of
from batchdeck.parsing.documents import Document, Map, read_document, read_text
from batchdeck.parsing.fields import Known, check_name, validate
from batchdeck.parsing.problems import InvalidFiles, Problem

_DECLARED = {
    "resource group": "resource_groups",
    "connection": "connections",
    "calendar": "calendars",
    "channel": "channels",
}


def load_project(home: Home, default_zone: str, now: int) -> Project:
    """Raises InvalidFiles."""
    files = _read_job_files(home)
    documents = dict(reversed(files))
    settings_document = Document(SETTINGS_FILE, data=Map())
    if home.settings_file.exists():
        settings_document = read_document(home.settings_file, SETTINGS_FILE)
    known = Known(
        {"job": documents.keys()} | _declared(settings_document), lambda f: read_text(home.resolve(f))
    )
    spec = validate(SettingsSpec, settings_document, known) or SettingsSpec()
    settings = spec.build(default_zone)
    calendars = {name: calendar.build(name) for name, calendar in spec.calendars.items()}

    jobs: dict[str, Job] = {}
    for name, document in files:
        known.names["node"] = nodes = _raw_nodes(document.data)
        document.problems += _check_nodes(document, nodes)
        job_spec = validate(JobSpec, document, known)
        if documents[name] is not document:
            message = f'two jobs are named "{name}": this and {documents[name].path}; rename one.'
            document.problems.append(document.problem(["name"], message))
        elif job_spec:
            jobs[name] = job_spec.build(name, settings.timezone, calendars)

    surroundings = Surroundings(home, settings, jobs)
    subjects = [Subject(job, documents[name], surroundings) for name, job in jobs.items()]
    problems = [
        *(problem for _, document in files for problem in document.problems),
        *settings_document.problems,
        *(problem for subject in subjects for problem in errors_in(subject)),
        *_check_links(jobs, documents, now),
        *_check_settings(home, settings, settings_document, jobs),
    ]
    if problems:
        raise InvalidFiles(problems)
    warnings = [
        *warnings_for(home, jobs, documents, now),
        *(warning for subject in subjects for warning in warnings_about(subject)),
        *settings_warnings(settings, settings_document),
    ]
    return Project(
        settings,
        {name: JobFile(job, documents[name].path, documents[name].text) for name, job in jobs.items()},
        tuple(dict.fromkeys(map(str, warnings))),
        home.fingerprint(script.path for job in jobs.values() for script in scripts_of(job)),
    )


def names_in_files(home: Home) -> dict[str, str]:
    """Each job's name with its file, whether or not the file is valid."""
    return {name: document.path for name, document in _read_job_files(home)}


def _read_job_files(home: Home) -> list[tuple[str, Document]]:
    return [_named(read_document(file, str(file.relative_to(home.root))), file) for file in home.job_files()]


def _named(document: Document, file: Path) -> tuple[str, Document]:
    name = document.data.get("name") if isinstance(document.data, dict) else None
    if type(name) is str:
        return name, document
    try:
        check_name(file.stem)
    except InvalidInput as error:
        document.problems.append(document.problem([], f"{error} Rename the file, or add `name:`."))
    return file.stem, document


def _declared(settings: Document) -> dict[str, Any]:
    """Read from the raw text, so that a mistake in the settings does not make every job wrong."""
    if not isinstance(settings.data, dict):
        return {}
    sections = {kind: settings.data.get(key) for kind, key in _DECLARED.items()}
    names = {kind: set(section) if isinstance(section, dict) else set() for kind, section in sections.items()}
    names["resource group"].add("default")
    return names


def _listed(data: Any, key: str) -> list[Any]:
    value = data.get(key, []) if isinstance(data, dict) else []
    return value if isinstance(value, list) else [value]


def _raw_nodes(data: Any) -> dict[str, tuple[int, list[str]]]:
    """By name, each node's place and parents. Raw, so that a cycle is reported beside other mistakes."""
    return {
        node["name"]: (place, [parent for parent in _listed(node, "after") if isinstance(parent, str)])
        for place, node in enumerate(_listed(data, "nodes")[:MOST_NODES])
        if isinstance(node, dict) and isinstance(node.get("name"), str)
    }


def _raw_same_cycle_upstream(data: Any) -> list[str]:
    entries = (entry if isinstance(entry, dict) else {"job": entry} for entry in _listed(data, "depends_on"))
    return [
        e["job"] for e in entries if isinstance(e.get("job"), str) and not str(e.get("offset", "")).strip("0")
    ]


def _check_nodes(document: Document, nodes: Mapping[str, tuple[int, list[str]]]) -> Iterator[Problem]:
    for circle in circles_in({name: after for name, (_, after) in nodes.items()}) if nodes else ():
        message = f"these nodes form a cycle: {' -> '.join(circle)}; remove one `after`."
        yield document.problem(["nodes", nodes[circle[0]][0], "after"], message)


def _check_links(jobs: Mapping[str, Job], documents: Mapping[str, Document], now: int) -> Iterator[Problem]:
    for name, job in jobs.items():
        for place, dependency in enumerate(job.depends_on):
            if dependency.job in jobs and not jobs[dependency.job].schedule:
                message = f"{dependency.job} has no schedule, so no slots to depend on; give it one."
                yield documents[name].problem(["depends_on", place], message)
    same_cycle = circles_in({name: _raw_same_cycle_upstream(one.data) for name, one in documents.items()})
    for circle in same_cycle:
        message = (
            f"these jobs form a cycle: {' -> '.join(circle)}; remove a dependency, or give one an offset."
        )
        yield documents[circle[0]].problem(["depends_on"], message)
    for circle in circles_in(
        {n: [node.config["job"] for node in job.graph.subjob_nodes] for n, job in jobs.items()}
    ):
        message = f"these jobs run each other as subjobs, in a cycle: {' -> '.join(circle)}; remove one."
        yield documents[circle[0]].problem(["nodes"], message)
    if not same_cycle and all(d.job in jobs for job in jobs.values() for d in job.depends_on):
        for slots in slot_circles(jobs, now):
            steps = [f"{name} {at}" for name, at in slots]
            path = " -> ".join(steps if len(steps) < 9 else [*steps[:4], "...", *steps[-3:]])
            message = f"these slots form a cycle: {path}; use a larger offset, or another `match`."
            yield documents[slots[0][0]].problem(["depends_on"], message)


def _check_settings(
    home: Home, settings: Settings, document: Document, jobs: Mapping[str, Job]
) -> Iterator[Problem]:
    for place, baseline in enumerate(settings.baselines):
        for name in baseline.jobs:
            if name in jobs and not jobs[name].schedule:
                yield document.problem(
                    ["baselines", place, "jobs"], f"{name} has no schedule to promise; give it one."
                )
    try:
        secrets = stored_secrets(home)
    except InvalidInput as error:
        path, line, message = str(error).split(":", 2)
        yield Problem(path, int(line), message.strip())
        return
    for repeat in repeated_secrets(home):
        yield Problem(SECRETS_FILE, repeat.line, repeat.message)
    for name, address in settings.channels.items():
        if address.secret in secrets and not is_channel_url(secrets[address.secret]):
            message = f"Apprise cannot send to the URL in the secret {address.secret}; correct it."
            yield document.problem(["channels", name], message)
