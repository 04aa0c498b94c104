"""The commands about a home as a whole."""

from pathlib import Path
from typing import Annotated

import typer

from batchdeck.cli import options as o
from batchdeck.cli.indicator import working
from batchdeck.cli.invocation import invocation
from batchdeck.cli.output import print_json, say, warn
from batchdeck.cli.plans import ask_before_replacing, change
from batchdeck.cli.schemas import refresh_schemas
from batchdeck.home.paths import FileKind, Home
from batchdeck.model.coverage import any_tells_of_failure
from batchdeck.model.errors import InvalidInput
from batchdeck.model.text import count
from batchdeck.model.words import parse_word
from batchdeck.operations import homes
from batchdeck.operations.backups import back_up, is_another_file
from batchdeck.operations.changes import backups, upkeep

app = typer.Typer()
importing = o.group("import", "Write job files from another scheduler's.", app)
Existing = Annotated[Path, typer.Argument(metavar="FILE", exists=True, dir_okay=False)]


@app.command()
def init(folder: Annotated[Path | None, typer.Argument(metavar="DIR")] = None) -> None:
    """Start a home, with an example job."""
    written = homes.init(folder or Home.named_or_here(invocation.home_name))
    if invocation.as_json:
        print_json({"home": str(written[0].parent), "files": list(map(str, written))})
        return
    for file in written:
        say(f"Wrote {file}", wrap=False)
    say("Next, in that folder: `batchdeck deploy`, then `batchdeck` for the dashboard.")


@app.command()
def check(
    strict: Annotated[bool, typer.Option("--strict", help="Treat warnings as errors.")] = False,
) -> None:
    """Validate the job files and settings. It changes nothing but outdated schemas in .schemas/."""
    refresh_schemas()
    try:
        with working("Checking the job files"):
            project = homes.check(invocation.home)
        if strict and project.warnings:
            raise InvalidInput("\n".join(project.warnings))
    except InvalidInput as error:
        if invocation.as_json:
            print_json({"valid": False, "errors": str(error).splitlines()})
        raise
    for warning in project.warnings:
        warn(warning)
    if not any_tells_of_failure(project.settings.alerts):  # not one of its warnings, so --strict passes
        warn("No rule in batchdeck.yaml would tell anyone of a failure; add one to `alerts`.")
    if invocation.as_json:
        print_json({"valid": True, "jobs": sorted(project.jobs), "warnings": list(project.warnings)})
    else:
        say((f"No errors in {count(len(project.jobs), 'job')}.", "green"))


@app.command()
def schema(kind: Annotated[str, typer.Argument(metavar="job|defaults|settings")] = "job") -> None:
    """Print the JSON Schema of a job file, of _defaults.yaml or of batchdeck.yaml, for editors."""
    print_json(homes.schema_of(parse_word(kind, FileKind, "schema")))


@importing.command()
def crontab(
    path: Annotated[Path, typer.Argument(metavar="PATH", exists=True)],
    system: Annotated[
        bool | None,
        typer.Option(
            "--system/--no-system",
            help="Its lines name a user, as in /etc/crontab; --no-system says that they do not.",
        ),
    ] = None,
    yes: o.Yes = False,
    plan_only: o.PlanOnly = False,
    note: o.Note = None,
) -> None:
    """Import a crontab, or a folder of them."""
    from batchdeck.operations.changes.imports import Import

    with working("Converting"):
        request = Import.of_crontab(invocation.context, path, system=system)
    change(request, yes, plan_only, note)


@importing.command()
def dataarts(
    path: Annotated[Path, typer.Argument(metavar="PATH", exists=True)],
    hosts: Annotated[
        list[str] | None,
        typer.Option(
            "--host",
            metavar="CONNECTION=HOST",
            help="Where a host connection's scripts run: USER@HOST for ssh, or local. May be repeated.",
        ),
    ] = None,
    buckets: Annotated[
        list[str] | None,
        typer.Option(
            "--bucket",
            metavar="BUCKET=PLACE",
            help="The folder or URL at which the engine finds a watched bucket of OBS. May be repeated.",
        ),
    ] = None,
    yes: o.Yes = False,
    plan_only: o.PlanOnly = False,
    note: o.Note = None,
) -> None:
    """Import a DataArts Factory .job, export .zip or unpacked export."""
    from batchdeck.operations.changes.imports import Import

    with working("Converting"):
        request = Import.of_dataarts(invocation.context, path, hosts=hosts or [], buckets=buckets or [])
    change(request, yes, plan_only, note)


@app.command()
def cleanup(yes: o.Yes = False, plan_only: o.PlanOnly = False, note: o.Note = None) -> None:
    """Delete what has outlived its retention. The engine does this daily."""
    change(upkeep.CleanUp(), yes, plan_only, note)


@app.command()
def backup(
    file: Annotated[Path, typer.Argument(metavar="FILE")], yes: o.Yes = False, note: o.Note = None
) -> None:
    """Write a consistent archive, without secrets. The engine may keep running."""
    if is_another_file(file):
        ask_before_replacing(file, "a Batchdeck backup", yes)
    with working("Backing up"):
        manifest = back_up(invocation.context, file, note)
    if invocation.as_json:
        print_json({"path": str(file.absolute()), "jobs": manifest["jobs"]})
    else:
        say(
            f"Wrote {count(manifest['jobs'], 'job')}, with history and logs, to {file}. "
            "Secrets are not in it."
        )


@app.command()
def restore(file: Existing, yes: o.Yes = False, plan_only: o.PlanOnly = False, note: o.Note = None) -> None:
    """Bring an archive back into an empty home. The engine is left paused."""
    with working("Reading the archive"):
        request = backups.Restore.of(file)
    invocation.home = Home(Home.named_or_here(invocation.home_name).resolve())
    invocation.home.root.mkdir(parents=True, exist_ok=True)
    change(request, yes, plan_only, note)
