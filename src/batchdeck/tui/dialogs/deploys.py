"""Editing files, then reviewing and deploying them."""

import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path

from textual.app import SuspendNotSupported

from batchdeck.model.errors import BatchdeckError
from batchdeck.model.jobs import JobRecord
from batchdeck.operations.changes.deploys import Deploy
from batchdeck.operations.context import Context
from batchdeck.operations.plans import apply, plan
from batchdeck.operations.queries.deploys import FileWatch
from batchdeck.operations.queries.jobs import show_job
from batchdeck.tui.dialogs.engine import offer_engine
from batchdeck.tui.dialogs.plans import PlanDialog
from batchdeck.tui.services import DeployServices
from batchdeck.tui.terminal import editor_command


def review(services: DeployServices) -> None:
    _review(services, "Deploy", "the job files and settings", Deploy.of_files)


def roll_back(services: DeployServices) -> None:
    _review(services, "Roll back", "the last deploy", Deploy.rollback)


def _review(services: DeployServices, verb: str, what: str, read: Callable[[Context], Deploy]) -> None:
    """Read the files once, and then show the plan of deploying them, or what is wrong with them."""
    start_engine = None
    if not services.pulse.deployed:
        start_engine = partial(offer_engine, services)

    def read_files() -> Deploy | BatchdeckError:
        try:
            request = read(services.context)
            shown = plan(services.context, request)
            if not shown.changes and not request.restores:
                apply(services.context, shown)  # only comments differ; this ends the notice about them
            return request
        except BatchdeckError as error:
            return error

    def show(found: Deploy | BatchdeckError) -> None:
        def build() -> Deploy:
            if isinstance(found, BatchdeckError):
                raise found
            return found

        services.refresh_now()
        services.open(PlanDialog(services, verb, what, build, start_engine=start_engine))

    services.chores.run(lambda: "Reading the files…", read_files, show)


def edit_job(services: DeployServices, job: JobRecord) -> None:
    def find_file() -> Path:
        return services.context.home.resolve(show_job(services.context, job.name).file.path)

    services.background.run(find_file, partial(_edit, services))


def edit_settings(services: DeployServices) -> None:
    _edit(services, services.context.home.settings_file)


def _edit(services: DeployServices, file: Path) -> None:
    """Open a file in the editor. The screen stands still meanwhile; the engine, in its thread, does not."""

    def review_if(files_differ: bool) -> None:
        if files_differ:
            review(services)

    command = editor_command(file)
    try:
        with services.suspend():
            subprocess.run(command, check=False)
    except SuspendNotSupported:
        raise BatchdeckError("This terminal cannot be lent to an editor.") from None
    services.background.run(FileWatch(services.context).differ, review_if)
