"""What dialogs and panes may ask of the dashboard around them.

`app.Dashboard` provides all of these. Each part names the narrowest that will do, so it never imports the
app, and the type checker keeps it from reaching further.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Protocol

from textual.geometry import Size

from batchdeck.operations.context import Context
from batchdeck.operations.queries.diagnoses import Diagnoses
from batchdeck.operations.queries.engine import Pulse
from batchdeck.operations.queries.triage import Incident
from batchdeck.operations.request import Plan
from batchdeck.tui.embedding import EngineHost
from batchdeck.tui.kit.background import Background
from batchdeck.tui.kit.chores import Chores
from batchdeck.tui.kit.layer import Layer
from batchdeck.tui.preferences import Preferences
from batchdeck.tui.subjects import Selection


class QueryServices(Protocol):
    """For whatever reads the store."""

    context: Context
    background: Background
    diagnoses: Diagnoses

    @property
    def pulse(self) -> Pulse:
        """Return the latest that is known of the time, the person and the engine."""

    def error_text(self, error: Exception) -> str: ...


class DialogServices(QueryServices, Protocol):
    """For whatever also talks to the person."""

    chores: Chores

    @property
    def is_running(self) -> bool: ...

    def open(self, layer: Layer) -> None: ...

    def say(self, text: str, *, warning: bool = False) -> None: ...

    def copy(self, text: str) -> None: ...


class ChangeServices(DialogServices, Protocol):
    """For the dialogs that change something."""

    def selection(self) -> Selection:
        """Return the rows that the change was asked for on."""

    def begin_change(self) -> Callable[[Plan], None]:
        """Return what to call with the outcome: it wakes the engine, drops the marks and shows the news."""


class EngineServices(ChangeServices, Protocol):
    """For the dialogs that start the embedded engine, or leave it."""

    engine_host: EngineHost | None

    def interrupt(self, layer: Layer) -> None:
        """Show a dialog as soon as the person is in no other, and in no text field."""

    def exit(self) -> None: ...


class DeployServices(EngineServices, Protocol):
    """For editing files and deploying them. The first deploy also starts the engine."""

    def suspend(self) -> AbstractContextManager[None]:
        """Lend the terminal to another program."""

    def refresh_now(self) -> None: ...


class PaneServices(DialogServices, Protocol):
    """For what a tab holds. A pane only looks; it leaves changes to actions."""

    preferences: Preferences

    @property
    def size(self) -> Size: ...

    @property
    def incidents(self) -> list[Incident] | None:
        """Return the open problems, the worst first, or None until they are known."""

    def share_ranking(self, incidents: list[Incident], revision: int) -> None:
        """Hand over the open problems as of this revision, so that every count of them agrees."""

    @property
    def has_troubles(self) -> bool:
        """Say whether something is amiss with the home itself, as the header then tells."""

    def perform(self, name: str) -> None:
        """Do the declared action of this name, if it applies to the selection."""

    def show_instances(self, text: str) -> None:
        """Go to the Instances view, with this filter."""

    def drop_typed_ahead(self) -> None:
        """Forget the keys that wait for rows."""

    def rows_arrived(self) -> None:
        """Note that a pane has something to show."""
