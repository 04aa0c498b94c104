"""Reading a whole home: every file is checked, and all that is wrong is reported together."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from batchdeck.home.paths import SETTINGS_FILE, Home, holds_defaults
from batchdeck.home.secrets_file import SECRETS_FILE, read_secrets_file
from batchdeck.jobfiles.checks.review import errors_in, warnings_about
from batchdeck.jobfiles.checks.settings import settings_errors, settings_warnings
from batchdeck.jobfiles.defaults import Defaults
from batchdeck.jobfiles.job_builder import JobBuilder
from batchdeck.jobfiles.links import link_errors
from batchdeck.jobfiles.source_files import SourceFiles
from batchdeck.jobfiles.unchanged import UnchangedDocument, basis_of, is_unchanged
from batchdeck.jobfiles.unchecked import declared_names, name_in_file
from batchdeck.model.definitions import Job, JobFile
from batchdeck.model.errors import InvalidInput
from batchdeck.model.renames import names_in
from batchdeck.model.settings import Project, Validated
from batchdeck.nodes.base.subject import Subject, Surroundings
from batchdeck.nodes.contents import scripts_of
from batchdeck.parsing.documents import Document
from batchdeck.parsing.fields import check_name
from batchdeck.parsing.problems import InvalidFiles, Problem, gathered

_Named = tuple[str, Document]  # a job's name, and its file


def load_project(
    home: Home, default_zone: str, now: int, *, to_deploy: bool = False, earlier: Validated | None = None
) -> Project:
    """Return the home's settings and jobs, or raise InvalidFiles with all that is wrong.

    With `to_deploy`, a flaw in secrets.env is only a warning, as no deploy stores that file.
    `earlier` saves time, and never changes the result.
    """
    sources = SourceFiles(home)
    defaults = Defaults(sources)
    if earlier and earlier.basis == basis_of(sources.settings, defaults, default_zone):
        files = _read_changed_files(sources, earlier.files, defaults)
    else:
        files = _read_job_files(sources)
    project = _load(
        sources, defaults, files, _first_of_each_name(files), default_zone, now, to_deploy=to_deploy
    )
    scripts = [script.path for file in project.jobs.values() for script in scripts_of(file.job)]
    return replace(
        project,
        fingerprint=sources.fingerprint(scripts),
        basis=basis_of(sources.settings, defaults, project.settings.timezone),
    )


def load_for_trial(home: Home, file: Path, default_zone: str, now: int) -> tuple[str, Project]:
    """Return the name of a file's job, and a project of it and the jobs that it runs or depends on.

    The file may lie anywhere, and stands in for another of the same name.
    """
    file = file.parent.resolve() / file.name
    if holds_defaults(file):
        raise InvalidInput(f"{file.name} holds defaults, and is no job; try a job that inherits them.")
    if file == home.settings_file:
        raise InvalidInput(f"{SETTINGS_FILE} holds the settings, and is no job; try a file under jobs/.")
    sources = SourceFiles(home)
    for known_file in sources.job_files:  # through a link, a file takes the defaults of where the link lies
        if known_file.resolve() == file.resolve() and not file.is_relative_to(home.root / "jobs"):
            file = known_file
    name, document = _read_job_file(sources, file)
    documents = _first_of_each_name(_read_job_files(sources)) | {name: document}
    files = [(name, document)]
    return name, _load(sources, Defaults(sources), files, documents, default_zone, now, to_deploy=True)


def load_job(home: Home, path: str, default_zone: str) -> Job | None:
    """Return the job that one file defines, without checks across files. None means that it is invalid."""
    sources = SourceFiles(home)
    builder = JobBuilder(sources, Defaults(sources), default_zone, {})
    job_file = builder.build(*_read_job_file(sources, home.root / path))
    return job_file.job if job_file else None


def names_in_files(home: Home) -> dict[str, str]:
    """Return each job's name with its file, whether or not the file is valid."""
    return {name: document.path for name, document in _read_job_files(SourceFiles(home))}


def _load(
    sources: SourceFiles,
    defaults: Defaults,
    files: list[_Named],
    documents: Mapping[str, Document],
    default_zone: str,
    now: int,
    *,
    to_deploy: bool,
) -> Project:
    """Check and build these files, and those among `documents` that their jobs refer to."""
    names: dict[str, Collection[str]] = {"job": documents.keys(), **declared_names(sources.settings)}
    builder = JobBuilder(sources, defaults, default_zone, names)
    job_files = _build_with_related(builder, files, documents)
    jobs = {name: file.job for name, file in job_files.items()}
    listed = {name for name, _ in files}
    documents = {name: document for name, document in documents.items() if name in listed}

    secrets = read_secrets_file(sources.home)
    surroundings = Surroundings(sources.home, builder.settings, jobs, secrets.values)
    subjects = [Subject(job, documents[name], surroundings) for name, job in jobs.items()]
    secret_flaws = [Problem(SECRETS_FILE, flaw.line, flaw.message) for flaw in secrets.flaws]
    problems = [
        *(problem for _, document in files for problem in document.problems),
        *sources.settings.problems,
        *(problem for document in defaults.files for problem in document.problems),
        *(problem for subject in subjects for problem in errors_in(subject)),
        *link_errors(jobs, documents, now),
        *settings_errors(sources.settings, surroundings),
    ]
    if not to_deploy:
        problems += secret_flaws
    if problems:
        raise InvalidFiles(problems)
    warnings = [
        *secret_flaws,
        *(warning for subject in subjects for warning in warnings_about(subject, now)),
        *settings_warnings(sources.settings, surroundings),
    ]
    texts = tuple(map(str, gathered(warnings)))
    return Project(builder.settings, job_files, texts, has_settings_file=sources.has_settings_file)


def _build_with_related(
    builder: JobBuilder, files: list[_Named], documents: Mapping[str, Document]
) -> dict[str, JobFile]:
    """Return the valid jobs by name. Those of `documents` that they refer to are added to `files`."""
    job_files = {}
    listed = {name for name, _ in files}
    for name, document in files:  # it may grow
        job_file = builder.build(name, document)
        if documents[name] is not document:
            message = f'two jobs are named "{name}": this and {documents[name].path}; rename one.'
            document.problems.append(document.problem(["name"], message))
        elif job_file:
            job_files[name] = job_file
            unlisted = sorted(names_in(job_file.job) - listed)
            files += [(other, documents[other]) for other in unlisted]
            listed.update(unlisted)
    return job_files


def _first_of_each_name(files: list[_Named]) -> dict[str, Document]:
    return dict(reversed(files))


def _read_job_files(sources: SourceFiles) -> list[_Named]:
    return [_read_job_file(sources, file) for file in sources.job_files]


def _read_changed_files(
    sources: SourceFiles, known_by_path: Mapping[str, JobFile], defaults: Defaults
) -> list[_Named]:
    """Return what `_read_job_files` does, without parsing the files whose jobs are known."""
    files: list[_Named] = []
    referred_to = set()
    for file in sources.job_files:
        known = known_by_path.get(sources.path_of(file))
        if known and is_unchanged(sources, file, known):
            files.append((known.job.name, UnchangedDocument(known, defaults)))
            referred_to |= names_in(known.job)
        else:
            files.append(_read_job_file(sources, file))
    if referred_to - {name for name, _ in files}:
        return _read_job_files(sources)  # a job that one of them names has gone, which validation reports
    return files


def _read_job_file(sources: SourceFiles, file: Path) -> _Named:
    document = sources.document(file)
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
