"""Starting a new home, and checking a home's files. Neither needs a store."""

import json
from pathlib import Path

from batchdeck.home.paths import SETTINGS_FILE, STATE_FOLDER, FileKind, Home
from batchdeck.home.secrets_file import SECRETS_FILE
from batchdeck.model.errors import BatchdeckError
from batchdeck.model.settings import Project, Settings, Validated
from batchdeck.scheduling.opening import wall_clock

_NOT_FOR_GIT = (SECRETS_FILE, f"{STATE_FOLDER}/", f"/{Settings.export_dir}/")
_SCHEMAS_FOLDER = ".schemas"
_SETTINGS = """\
# yaml-language-server: $schema=.schemas/settings.json
# Settings take effect with `batchdeck deploy`. Every key is optional.
timezone: {zone}
resource_groups:
  default: {{slots: 16}}  # how many nodes run at once
"""
_DEFAULTS = """\
# yaml-language-server: $schema=../.schemas/defaults.json
# Values for every job in this folder and below, unless it gives its own. For example:
#
# owner: data-team
# retries: 2
# retry_delay: [30s, 5m]
"""
_EXAMPLE = """\
# yaml-language-server: $schema=../.schemas/job.json
description: Says hello once a minute
schedule:
  cron: "* * * * *"
  catchup: latest  # after downtime, run only the newest overdue slot
params:
  minute: $[hh24:mi]
nodes:
  - name: greet
    run: echo "Hello from the slot $minute"
  - name: report
    after: greet
    run: echo "The business date is $BATCHDECK_BIZ_DATE"
"""


def init(folder: Path) -> list[Path]:
    """Write a new home's files, and return them. A folder that already has job files gets no example."""
    import tzlocal

    home = Home(folder.expanduser().resolve())
    if home.settings_file.exists():
        raise BatchdeckError(f"{home.root} is a home already: it has {SETTINGS_FILE}. Nothing was changed.")
    (home.root / "jobs").mkdir(parents=True, exist_ok=True)
    files = {home.settings_file: _SETTINGS.format(zone=tzlocal.get_localzone_name() or "UTC")}
    if not home.job_files():
        files[home.root / "jobs" / "hello.yaml"] = _EXAMPLE
        if not home.defaults_files():
            files[home.root / "jobs" / "_defaults.yaml"] = _DEFAULTS
    (home.root / _SCHEMAS_FOLDER).mkdir(exist_ok=True)
    for kind in FileKind:
        files[_schema_file(home, kind)] = _schema_text(kind)
    for file, text in files.items():
        file.write_text(text, encoding="utf-8")
    return [*files, *_keep_out_of_git(home)]


def refresh_schemas(home: Home) -> list[Path]:
    """Rewrite the schemas that another version saved, and return them. None is made where there was none."""
    written = []
    for kind in FileKind:
        file = _schema_file(home, kind)
        if not file.is_file() or file.is_symlink():
            continue
        text = _schema_text(kind)
        if file.read_text(encoding="utf-8", errors="replace") != text:
            file.write_text(text, encoding="utf-8")
            written.append(file)
    return written


def _schema_file(home: Home, kind: FileKind) -> Path:
    return home.root / _SCHEMAS_FOLDER / f"{kind}.json"


def _schema_text(kind: FileKind) -> str:
    return json.dumps(schema_of(kind), indent=2) + "\n"


def _keep_out_of_git(home: Home) -> list[Path]:
    """Add to .gitignore what it lacks, and return the file if that changed it."""
    file = home.root / ".gitignore"
    present = file.read_bytes() if file.exists() else b""
    lacking = [pattern for pattern in _NOT_FOR_GIT if pattern.encode() not in present.splitlines()]
    if not lacking:
        return []
    with file.open("a", encoding="utf-8") as out:
        if present and not present.endswith(b"\n"):
            out.write("\n")
        out.writelines(f"{pattern}\n" for pattern in lacking)
    return [file]


def check(
    home: Home, zone: str | None = None, *, to_deploy: bool = False, earlier: Validated | None = None
) -> Project:
    """Read the files and nothing else. If they have problems, raise one error that lists them all."""
    import tzlocal

    from batchdeck.jobfiles.project import load_project

    zone = zone or tzlocal.get_localzone_name() or "UTC"
    return load_project(home, zone, wall_clock(), to_deploy=to_deploy, earlier=earlier)


def schema_of(kind: FileKind) -> dict[str, object]:
    from batchdeck.jobfiles.json_schemas import json_schema

    return json_schema(kind)
