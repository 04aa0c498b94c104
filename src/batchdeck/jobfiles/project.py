"""Reading a whole home: every file is checked, and all that is wrong is reported together."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

from batchdeck.channels.sending import is_channel_url
from batchdeck.home.paths import SETTINGS_FILE, Home, holds_defaults
from batchdeck.home.secrets_file import SECRETS_FILE, read_secrets_file
from batchdeck.jobfiles.advice import missing_channel_secrets, settings_warnings, warnings_for
from batchdeck.jobfiles.checks.review import errors_in, warnings_about
from batchdeck.jobfiles.defaults import Defaults, read_settings_file
from batchdeck.jobfiles.defaults_schema import DefaultsSpec
from batchdeck.jobfiles.job_schema import JobSpec
from batchdeck.jobfiles.links import link_errors, node_cycles
from batchdeck.jobfiles.settings_schema import SettingsSpec
from batchdeck.jobfiles.unchanged import UnchangedDocument, basis_of, unchanged_among
from batchdeck.jobfiles.unchecked import declared_names, name_in_file, written_nodes
from batchdeck.model.definitions import Job, JobFile
from batchdeck.model.errors import InvalidInput
from batchdeck.model.inheritance import Inherited
from batchdeck.model.renames import names_in
from batchdeck.model.settings import Project, Settings, Validated
from batchdeck.nodes.base.subject import Subject, Surroundings
from batchdeck.nodes.contents import scripts_of
from batchdeck.parsing.documents import Document, read_document, read_text
from batchdeck.parsing.fields import Known, check_name, validate
from batchdeck.parsing.problems import InvalidFiles, Problem, gathered


def load_project(
    home: Home, default_zone: str, now: int, *, to_deploy: bool = False, earlier: Validated | None = None
) -> Project:
    """Return the home's settings and jobs, or raise InvalidFiles with all that is wrong.

    With `to_deploy`, a flaw in secrets.env is only a warning, as no deploy stores that file.
    `earlier` saves time, and never changes the result.
    """
    settings_document = read_settings_file(home)
    defaults = Defaults(home, settings_document)
    if earlier and earlier.basis == basis_of(settings_document, defaults, default_zone):
        files = _read_changed_files(home, earlier.files, defaults)
    else:
        files = _read_job_files(home)
    documents = dict(reversed(files))  # of two files with one name, the first counts
    project = _load(
        home, files, documents, settings_document, defaults, default_zone, now, to_deploy=to_deploy
    )
    return replace(project, basis=basis_of(settings_document, defaults, project.settings.timezone))


def load_for_trial(home: Home, file: Path, default_zone: str, now: int) -> tuple[str, Project]:
    """Return the name of a file's job, and a project of it and the jobs that it runs or depends on.

    The file may lie anywhere, and stands in for another of the same name.
    """
    file = file.parent.resolve() / file.name
    if holds_defaults(file):
        raise InvalidInput(f"{file.name} holds defaults, and is no job; try a job that inherits them.")
    if file == home.settings_file:
        raise InvalidInput(f"{SETTINGS_FILE} holds the settings, and is no job; try a file under jobs/.")
    for known_file in home.job_files():  # through a link, a file takes the defaults of where the link lies
        if known_file.resolve() == file.resolve() and not file.is_relative_to(home.root / "jobs"):
            file = known_file
    name, document = _read_job_file(home, file)
    documents = dict(reversed(_read_job_files(home))) | {name: document}
    settings_document = read_settings_file(home)
    defaults = Defaults(home, settings_document)
    files = [(name, document)]
    return name, _load(home, files, documents, settings_document, defaults, default_zone, now, to_deploy=True)


class _JobBuilder:
    """Turns the documents of jobs into jobs. What is wrong with one is added to its problems."""

    def __init__(
        self,
        home: Home,
        settings_document: Document,
        defaults: Defaults,
        default_zone: str,
        names: dict[str, Collection[str]],  # of the things that a file may refer to, by kind
    ) -> None:
        self._known = Known(names=names, read_script=lambda path: read_text(home.resolve(path)))
        spec = validate(SettingsSpec, settings_document, self._known) or SettingsSpec()
        self.settings = spec.build(default_zone)
        self._calendars = {name: calendar.build(name) for name, calendar in spec.calendars.items()}
        self._defaults = defaults
        self._invalid_defaults = _invalid_among(defaults.documents, self._known)

    def build(self, name: str, document: Document) -> JobFile | None:
        if isinstance(document, UnchangedDocument):
            return document.file
        if not self._invalid_defaults.isdisjoint(self._defaults.paths_above(document.path)):
            # What it would inherit is unknown, so only its own values can be judged.
            _validate_job(document, self._known, values_only=True)
            return None
        inherited = self._defaults.fill_in(document)
        job_spec = _validate_job(document, self._known)
        if job_spec is None:
            return None
        job = job_spec.build(name, self.settings.timezone, self._calendars, _keys_of(inherited))
        return JobFile(job, document.path, document.text, job_spec.renamed_from, inherited)

    def build_with_related(
        self, files: list[tuple[str, Document]], documents: Mapping[str, Document]
    ) -> dict[str, JobFile]:
        """Return the valid jobs by name. Those of `documents` that they refer to are added to `files`."""
        job_files = {}
        listed = {name for name, _ in files}
        for name, document in files:  # it may grow
            job_file = self.build(name, document)
            if documents[name] is not document:
                message = f'two jobs are named "{name}": this and {documents[name].path}; rename one.'
                document.problems.append(document.problem(["name"], message))
            elif job_file:
                job_files[name] = job_file
                unlisted = sorted(names_in(job_file.job) - listed)
                files += [(other, documents[other]) for other in unlisted]
                listed.update(unlisted)
        return job_files


def _load(
    home: Home,
    files: list[tuple[str, Document]],
    documents: Mapping[str, Document],
    settings_document: Document,
    defaults: Defaults,
    default_zone: str,
    now: int,
    *,
    to_deploy: bool,
) -> Project:
    """Check and build these files, and those among `documents` that their jobs refer to."""
    names: dict[str, Collection[str]] = {"job": documents.keys(), **declared_names(settings_document)}
    builder = _JobBuilder(home, settings_document, defaults, default_zone, names)
    settings = builder.settings
    job_files = builder.build_with_related(files, documents)
    jobs = {name: file.job for name, file in job_files.items()}
    listed = {name for name, _ in files}
    documents = {name: document for name, document in documents.items() if name in listed}

    surroundings = Surroundings(home, settings, jobs)
    subjects = [Subject(job, documents[name], surroundings) for name, job in jobs.items()]
    secrets = read_secrets_file(home)
    secret_flaws = [Problem(SECRETS_FILE, flaw.line, flaw.message) for flaw in secrets.flaws]
    problems = [
        *(problem for _, document in files for problem in document.problems),
        *settings_document.problems,
        *(problem for document in defaults.files for problem in document.problems),
        *(problem for subject in subjects for problem in errors_in(subject)),
        *link_errors(jobs, documents, now),
        *_baseline_errors(settings, settings_document, jobs),
        *_channel_errors(secrets.values, settings, settings_document),
    ]
    if not to_deploy:
        problems += secret_flaws
    if problems:
        raise InvalidFiles(problems)
    warnings = [
        *secret_flaws,
        *warnings_for(home, jobs, documents, now),
        *(warning for subject in subjects for warning in warnings_about(subject)),
        *settings_warnings(settings, settings_document),
        *missing_channel_secrets(home, settings, settings_document),
    ]
    return Project(
        settings,
        job_files,
        tuple(map(str, gathered(warnings))),
        home.fingerprint(script.path for job in jobs.values() for script in scripts_of(job)),
        has_settings_file=home.settings_file.exists(),
    )


def load_job(home: Home, path: str, default_zone: str) -> Job | None:
    """Return the job that one file defines, without checks across files. None means that it is invalid."""
    settings_document = read_settings_file(home)
    builder = _JobBuilder(home, settings_document, Defaults(home, settings_document), default_zone, {})
    file = home.root / path
    document = read_document(file, path)
    job_file = builder.build(name_in_file(document) or file.stem, document)
    return job_file.job if job_file else None


def names_in_files(home: Home) -> dict[str, str]:
    """Return each job's name with its file, whether or not the file is valid."""
    return {name: document.path for name, document in _read_job_files(home)}


def _keys_of(inherited: Iterable[Inherited]) -> set[str]:
    return {value.key for value in inherited}


def _invalid_among(defaults: list[Document], known: Known) -> set[str]:
    """Validate the documents that hold defaults, and return the paths of those that are wrong."""
    return {document.path for document in defaults if validate(DefaultsSpec, document, known) is None}


def _read_job_files(home: Home) -> list[tuple[str, Document]]:
    """Return each job file with the name of its job."""
    return [_read_job_file(home, file) for file in home.job_files()]


def _read_changed_files(
    home: Home, known: Mapping[str, JobFile], defaults: Defaults
) -> list[tuple[str, Document]]:
    """Return what `_read_job_files` does, without parsing the files whose jobs are known."""
    unchanged = unchanged_among(home, known)
    files: list[tuple[str, Document]] = []
    for path in home.job_files():
        if file := unchanged.get(path):
            files.append((file.job.name, UnchangedDocument(file, defaults)))
        else:
            files.append(_read_job_file(home, path))
    names = {name for name, _ in files}
    if any(names_in(file.job) - names for file in unchanged.values()):
        return _read_job_files(home)  # a job that one of them names has gone, which validation reports
    return files


def _read_job_file(home: Home, file: Path) -> tuple[str, Document]:
    path = file
    if file.is_relative_to(home.root):
        path = file.relative_to(home.root)
    document = read_document(file, str(path))
    name = name_in_file(document)
    if name is None:
        name = file.stem
        _check_stem(name, document)
    return name, document


def _check_stem(stem: str, document: Document) -> None:
    try:
        check_name(stem)
    except InvalidInput as error:
        document.problems.append(document.problem([], f"{error} Rename the file, or add `name:`."))


def _validate_job(document: Document, known: Known, *, values_only: bool = False) -> JobSpec | None:
    if _is_misnamed_defaults(document):
        message = "the job has nothing to run; if this file holds defaults, name it _defaults.yaml."
        document.problems.append(document.problem([], message))
        return None
    nodes = written_nodes(document)
    document.problems += node_cycles(document, nodes)
    known.names["node"] = nodes
    return validate(JobSpec, document, known, values_only=values_only)


def _is_misnamed_defaults(document: Document) -> bool:
    if not isinstance(document.data, dict) or document.data.keys() & {"run", "nodes"}:
        return False
    return bool(get_close_matches(Path(document.path).stem.lower(), ["_defaults"], cutoff=0.8))


def _baseline_errors(settings: Settings, document: Document, jobs: Mapping[str, Job]) -> Iterator[Problem]:
    for index, baseline in enumerate(settings.baselines):
        for name in baseline.jobs:
            if name in jobs and not jobs[name].schedule:
                message = f"{name} has no schedule to promise; give it one."
                yield document.problem(["baselines", index, "jobs"], message)


def _channel_errors(secrets: Mapping[str, str], settings: Settings, document: Document) -> Iterator[Problem]:
    for name, address in settings.channels.items():
        url = secrets.get(address.secret or "")
        if url is not None and not is_channel_url(url):
            message = f"Apprise cannot send to the URL in the secret {address.secret}; correct it."
            yield document.problem(["channels", name], message)
