"""Editing files, then reviewing and deploying them."""

import subprocess
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from textual.app import SuspendNotSupported

from batchdeck.model.errors import BatchdeckError
from batchdeck.model.jobs import JobRecord
from batchdeck.operations.changes.deploys import Deploy
from batchdeck.operations.context import Context
from batchdeck.operations.plans import apply, plan
from batchdeck.operations.queries.deploys import FileWatch
from batchdeck.operations.queries.jobs import show_job
from batchdeck.operations.request import Plan
from batchdeck.tui.dialogs.engine import offer_engine
from batchdeck.tui.dialogs.plans import PlanDialog
from batchdeck.tui.terminal import editor_command

if TYPE_CHECKING:
    from batchdeck.tui.app import Dashboard


def review(deck: "Dashboard") -> None:
    _review(deck, "Deploy", "the job files and settings", Deploy.of_files)


def roll_back(deck: "Dashboard") -> None:
    _review(deck, "Roll back", "the last deploy", Deploy.rollback)


def _review(deck: "Dashboard", verb: str, what: str, read: Callable[[Context], Deploy]) -> None:
    first_deploy = not deck.pulse.deployed

    def read_files() -> Deploy | BatchdeckError:
        try:
            request = read(deck.context)
            shown: Plan = plan(deck.context, request)
            if not shown.changes and not request.restores:
                apply(deck.context, shown)  # only comments differ; this ends the notice about them
            return request
        except BatchdeckError as error:
            return error

    def show(found: Deploy | BatchdeckError) -> None:
        def build() -> Deploy:
            if isinstance(found, BatchdeckError):
                raise found
            return found

        deck.refresh_now()
        deck.open(
            PlanDialog(
                deck, verb, what, build, start_engine=partial(offer_engine, deck) if first_deploy else None
            )
        )

    deck.chore("Reading the files…", read_files, show)


def edit_job(deck: "Dashboard", job: JobRecord) -> None:
    deck.background.run(
        lambda: deck.context.home.resolve(show_job(deck.context, job.name).file.path), partial(_edit, deck)
    )


def edit_settings(deck: "Dashboard") -> None:
    _edit(deck, deck.context.home.settings_file)


def _edit(deck: "Dashboard", file: Path) -> None:
    """The screen stands still meanwhile; the engine, in its thread, does not."""
    command = editor_command(file)
    try:
        with deck.suspend():
            subprocess.run(command, check=False)
    except SuspendNotSupported:
        raise BatchdeckError("This terminal cannot be lent to an editor.") from None
    deck.background.run(FileWatch(deck.context).differ, lambda differ: review(deck) if differ else None)
