"""What keeps a command's start short: the modules that it does without."""

import subprocess
import sys

import pytest
import typer
from typer.core import TyperGroup

from batchdeck.cli.commands import load_all
from batchdeck.cli.conversions import skip_needless_conversions

_HEAVY = {"pydantic", "yaml", "textual", "alembic", "networkx", "sqlglot", "httpx", "apprise", "psutil"}
_HEAVY |= {"fsspec", "celery", "sqlalchemy.dialects.postgresql", "batchdeck.engine"}
_LISTING_IMPORTS = """
import atexit, runpy, sys
atexit.register(lambda: print("imported", *sys.modules, file=sys.stderr))
runpy.run_module(sys.argv.pop(1), run_name="__main__")
"""


def imported_by(shell, *words, module="batchdeck", env=None):
    command = [sys.executable, "-c", _LISTING_IMPORTS, module, *words]
    done = subprocess.run(
        command, cwd=shell.path, env=shell.env | (env or {}), capture_output=True, text=True
    )
    assert done.stdout, done.stderr
    return set(done.stderr.splitlines()[-1].split())


def completing(line):
    return {"_BATCHDECK_COMPLETE": "complete_bash", "COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}


@pytest.mark.sqlite_only
def test_help_and_the_names_of_commands_need_no_store(shell):
    unwanted = _HEAVY | {"sqlalchemy", "rich", "batchdeck.operations"}
    assert not unwanted & imported_by(shell, "--help")
    assert not unwanted & imported_by(shell, "--version")
    assert not unwanted & imported_by(shell, env=completing("batchdeck rer"))


@pytest.mark.sqlite_only
def test_everyday_commands_load_no_heavy_library(shell):
    shell.write("jobs/load.yaml", "trigger: {event: ready}\nrun: 'true'\n")
    assert "networkx" not in imported_by(shell, "deploy", "-y")
    for line in ("emit ready --key 1", "status", "instances job:load", "why 1"):
        assert not _HEAVY & imported_by(shell, *line.split()), line
    assert not {"sqlalchemy", *_HEAVY} & imported_by(shell, env=completing("batchdeck run lo"))


def test_a_plain_cron_needs_no_library():
    code = "import sys, batchdeck.model.cron as cron; cron.parse_cron('0 2,14 * * *'); print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "croniter" not in imported.stdout.split()


def test_an_emit_loads_little_before_its_commit():
    code = "import sys, batchdeck.cli.emits; print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    ours = "model.flow model.legs model.reruns scheduling.facts store.agenda store.filters store.postgres"
    unwanted = {"rich", *(f"batchdeck.{name}" for name in ours.split())}
    assert not unwanted & set(imported.stdout.split())


def test_the_first_frame_needs_no_engine_and_no_dialog():
    code = "import sys, batchdeck.cli.dashboard, batchdeck.tui.main; print(*sys.modules)"
    imported = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    unwanted = {"batchdeck.engine", "batchdeck.operations.changes", "batchdeck.tui.dialogs"}
    assert not unwanted & set(imported.stdout.split())


def leaves(command):
    if not isinstance(command, TyperGroup):
        return [command]
    return [leaf for subcommand in command.commands.values() for leaf in leaves(subcommand)]


def outcomes(command):
    """Return what each parameter makes of its default, and of some things that a person might type."""
    context = typer.Context(command)
    found = []
    for parameter in command.params:
        typed = ["7", "-1", "x", ""]
        if parameter.multiple or parameter.nargs == -1:
            typed = [(word, word) for word in typed]
        for value in (parameter.get_default(context), *typed):
            try:
                found.append((parameter.name, parameter.process_value(context, value)))
            except typer.BadParameter as error:
                found.append((parameter.name, error.format_message()))
    return found


def test_a_value_is_the_same_whether_or_not_typer_converts_it():
    for command in leaves(load_all()):
        converted = outcomes(command)
        skip_needless_conversions(command, typer.Context(command))
        assert outcomes(command) == converted, command.name
