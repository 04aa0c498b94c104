"""Filling in a path, so that no value which was given at run time can aim it elsewhere."""

import os
from pathlib import Path

from batchdeck.home.paths import Home
from batchdeck.home.secrets import database_url
from batchdeck.home.secrets_file import SECRETS_FILE
from batchdeck.model.errors import InvalidInput
from batchdeck.model.placeholders import PLACEHOLDER, fill, names_in, value_of
from batchdeck.nodes.base.spec import Spec

_SQLITE = "sqlite:///"
_CODE_SUFFIXES = (".py", ".pth", ".sh", ".sql", ".env", ".yaml", ".yml")
_STARTS_OF_NO_DATA = (b"#!", b"\x7fELF", b"SQLite format 3", b"PK\x03\x04")  # programs, databases, backups


def fill_path(template: str, spec: Spec) -> Path:
    """Return the file that the template names. A relative one starts from the home.

    What the job's file says is trusted. From the first value that was given at run time on, the path must
    stay in the folder that it has reached, and off the home's own files.
    """
    for name in sorted(names_in(template)):
        value = value_of(name, spec.params)
        if ".." in value.split("/") or "\0" in value:
            raise InvalidInput(f'${{{name}}} is "{value}", which would lead out of the folder in {template}.')
    filled = fill(template, spec.params)
    path = _located(filled, template, spec)
    given = [found for found in PLACEHOLDER.finditer(template) if found[1] in spec.given]
    if not given:
        return path

    trusted_start = fill(template[: given[0].start()], spec.params)
    folder = _located(os.path.dirname(trusted_start), template, spec)
    subject = f'With ${{{given[0][1]}}} given at run time, {template} is "{filled}"'
    if os.path.isabs(filled) and not trusted_start:
        raise InvalidInput(f"{subject}, which is absolute. Write the folder in the job's file.")
    real = Path(os.path.realpath(path))
    real_folder = Path(os.path.realpath(folder))
    if not real.is_relative_to(real_folder):
        raise InvalidInput(f"{subject}, which leads out of {folder}. Write the folder in the job's file.")
    if _is_no_data_file(real, real_folder) or _belongs_to_home(real, real_folder, spec):
        raise InvalidInput(f"{subject}, which is one of the home's own files, hidden, or no data file.")
    return path


def _located(name: str, template: str, spec: Spec) -> Path:
    if template.startswith("~/"):  # written by the job itself, not brought in by a value
        return Path(name).expanduser()
    return spec.home / name


def _is_no_data_file(path: Path, folder: Path) -> bool:
    """Say whether it is hidden, as .git/config is, or is code, a database or an archive."""
    if path.suffix.lower() in _CODE_SUFFIXES:
        return True
    if any(part.startswith(".") for part in path.relative_to(folder).parts):
        return True
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(16).startswith(_STARTS_OF_NO_DATA)


def _belongs_to_home(path: Path, folder: Path, spec: Spec) -> bool:
    home = Home(spec.home)
    own = [home.root / SECRETS_FILE, home.settings_file, home.root / "jobs", home.state, *home.job_files()]
    for name in spec.own_files:
        file = home.resolve(name)
        if not folder.is_relative_to(os.path.realpath(file)):  # a job may choose the folder of exports
            own.append(file)
    store = database_url(home) or ""
    if store.startswith(_SQLITE):
        file = home.resolve(store.removeprefix(_SQLITE))
        own += [file, *file.parent.glob(f"{file.name}[-.]*")]  # with its journal and its lock
    return any(path.is_relative_to(os.path.realpath(file)) for file in own)
