"""The app: it routes keys to the screen on top, and keeps that screen up to date."""

import asyncio
import logging
from collections import deque
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import TypeVar

from textual import events
from textual.app import App
from textual.driver import Driver
from textual.filter import LineFilter, NoColor
from textual.notifications import SeverityLevel
from textual.screen import Screen
from textual.widget import AwaitMount

from batchdeck.home.paths import shipped
from batchdeck.model.errors import BatchdeckError, Forbidden
from batchdeck.model.text import printable
from batchdeck.operations.context import Context
from batchdeck.operations.queries.engine import Pulse
from batchdeck.tui.actions.action import Action
from batchdeck.tui.dialogs.engine import offer_engine
from batchdeck.tui.embedding import EmbeddedEngine, EngineHost
from batchdeck.tui.frame.page import Page
from batchdeck.tui.kit.background import Background
from batchdeck.tui.kit.layer import Layer
from batchdeck.tui.kit.themes import DARK, LIGHT, Tones
from batchdeck.tui.monitor import Monitor
from batchdeck.tui.preferences import Preferences
from batchdeck.tui.statuses import PlainCharacters
from batchdeck.tui.terminal import copy_through_tmux
from batchdeck.tui.views.home import HomePage

T = TypeVar("T")

_SECONDS_BETWEEN_POLLS = 0.2
_SECONDS_BEFORE_LONG = 0.3
_SECONDS_TO_DRAW = 0.04
_LONGEST_TOAST = 600
_NO_COLOUR = NoColor()  # Textual's own answer to NO_COLOR is shades of grey


class Dashboard(App[None]):
    TITLE = "batchdeck"
    ENABLE_COMMAND_PALETTE = False  # ours offers only declared actions
    ALLOW_SELECT = False

    def __init__(
        self,
        context: Context,
        *,
        engine: EmbeddedEngine | None = None,
        plain: bool = False,
        unicode_text: bool = True,
        colour_system: str = "truecolor",
        temporary: bool = False,
        ask_before_overdue: bool = True,
        driver_class: type[Driver] | None = None,
    ) -> None:
        super().__init__(driver_class, css_path=[*sorted(shipped("styles").glob("*.tcss"))])
        self.context = context
        self.has_opened = False  # whether the first rows are on screen; all else waits for that
        self.background = Background(self.attempt, self.report)
        self.monitor = Monitor(context, self.background, self._keep_up, self._lose_touch)
        self.preferences = Preferences(context, self.background)
        self.host = EngineHost(engine, self.background) if engine else None
        self.keeps_scheduling = not temporary  # whether closing leaves a `serve` behind
        self.chores: dict[object, Callable[[], str]] = {}  # long work under way, as the header words it
        self.bugs: deque[Exception] = deque(maxlen=20)
        self.fatal: BatchdeckError | None = None
        self.home_page = HomePage(self)
        self._ask_before_overdue = ask_before_overdue
        self._colour_system = colour_system
        self._opening: AwaitMount | None = None
        self._plain: list[LineFilter] = [PlainCharacters(unicode_text=unicode_text)] if plain else []
        self.register_theme(DARK)
        self.register_theme(LIGHT)
        self.set_theme(self.preferences.get("theme"))

    @cached_property
    def actions(self) -> Sequence[Action]:
        """They bring in every page and dialog, which the first frame does without."""
        from batchdeck.tui.actions.catalog import ACTIONS

        return ACTIONS

    @property
    def pulse(self) -> Pulse:
        return self.monitor.pulse

    @property
    def page(self) -> Page:
        """The top page, which a dialog may be covering."""
        return next((one for one in reversed(self.screen_stack) if isinstance(one, Page)), self.home_page)

    @property
    def theme_names(self) -> list[str]:
        others = (name for name, theme in self.available_themes.items() if not theme.ansi)
        return list(dict.fromkeys([DARK.name, LIGHT.name, *sorted(others)]))

    def set_theme(self, theme: str | None) -> None:
        self.theme = theme if theme and theme in self.theme_names else DARK.name
        self.tones = Tones(self.get_css_variables(), None if self.no_color else self._colour_system)

    def get_default_screen(self) -> Screen[None]:
        return self.home_page

    def get_line_filters(self) -> Sequence[LineFilter]:
        return [*([_NO_COLOUR] if self.no_color else super().get_line_filters()), *self._plain]

    def on_mount(self) -> None:
        self.set_interval(_SECONDS_BETWEEN_POLLS, self.monitor.poll)

    def on_unmount(self) -> None:
        self.background.close()

    async def on_event(self, event: events.Event) -> None:
        """Keys are handled here, one by one, so those typed ahead reach the screen they are meant for."""
        if isinstance(event, events.Key):
            for key in _keys_of(event):
                await self._press(key)
        elif isinstance(event, events.Paste):
            self.attempt(lambda: self._top.paste(event.text))
        else:
            await super().on_event(event)

    async def _press(self, key: str) -> None:
        await self._finish_opening()
        if self._notifications:
            self.clear_notifications()
        self.attempt(lambda: self._top.press(key))
        await self._finish_opening()

    async def _finish_opening(self) -> None:
        if opening := self._opening:
            self._opening = None
            await opening

    @property
    def _top(self) -> Layer:
        assert isinstance(self.screen, Layer)
        return self.screen

    def open(self, layer: Layer) -> None:
        self._opening = self.push_screen(layer)

    def attempt(self, step: Callable[[], object]) -> None:
        """Runs a step and shows what came of it. Whatever goes wrong, the app goes on."""
        if not self.screen_stack or self._exit:
            return
        try:
            step()
            self.page.repaint()
            if self._top is not self.page:
                self._top.repaint()
        except Exception as error:
            self.report(error)

    def error_text(self, error: Exception) -> str:
        if isinstance(error, BatchdeckError):
            return str(error)
        if isinstance(error, OSError) and not self.context.at_gate:
            return f"{error.filename or 'The system says'}: {error.strerror or error}."
        if repr(error) not in map(repr, self.bugs):
            self.bugs.append(error)
            logging.getLogger("batchdeck").error("The dashboard hit a bug.", exc_info=error)
        detail = "" if self.context.at_gate else f": {error}"
        return f"Something went wrong in Batchdeck ({type(error).__name__}{detail})."

    def report(self, error: Exception) -> None:
        self._toast(self.error_text(error), "error", 12)

    def say(self, text: str, *, warning: bool = False) -> None:
        self._toast(text, "warning" if warning else "information", 10 if warning else 5)

    def _toast(self, text: str, severity: SeverityLevel, seconds: float) -> None:
        text = printable(f"{text[:_LONGEST_TOAST]}…" if len(text) > _LONGEST_TOAST else text)
        if all(shown.message != text for shown in self._notifications):
            self.notify(text, severity=severity, timeout=seconds, markup=False)

    def copy(self, text: str) -> None:
        text = printable(text)
        self.copy_to_clipboard(text)
        if not self.context.at_gate and not self.is_headless:
            self.background.run(lambda: copy_through_tmux(text), lambda _: None)
        self.say(f"Copied: {text}")

    def chore(
        self, words: str | Callable[[], str], work: Callable[[], T], done: Callable[[T], object]
    ) -> None:
        """Runs work that may be long. If it is, a line above the panel says so."""
        key = object()
        announce = partial(self.chores.__setitem__, key, words if callable(words) else lambda: words)
        timer = asyncio.get_running_loop().call_later(_SECONDS_BEFORE_LONG, announce)

        def finish(follow_up: Callable[[], object]) -> None:
            timer.cancel()
            self.chores.pop(key, None)
            follow_up()

        self.background.run(
            work,
            lambda result: finish(lambda: done(result)),
            lambda error: finish(lambda: self.report(error)),
        )

    def refresh_now(self) -> None:
        self.monitor.survey(now=True)
        self.page.pane.reload()

    def rows_arrived(self) -> None:
        if not self.has_opened:
            self.set_timer(_SECONDS_TO_DRAW, partial(self.attempt, self._finish_starting))

    def _finish_starting(self) -> None:
        if self.has_opened:
            return
        self.has_opened = True
        if self.pulse.deployed and not self.pulse.running:
            offer_engine(self, ask=self._ask_before_overdue)
        self._keep_up()

    def _keep_up(self) -> None:
        if self._top is self.page:
            self.page.pane.keep_up()
        if self.has_opened:
            self.monitor.survey()

    def _lose_touch(self, error: Exception) -> None:
        if isinstance(error, Forbidden):  # the person was removed
            self.fatal = error
            self.exit()
        else:
            self.monitor.outage = self.error_text(error)

    def _handle_exception(self, error: Exception) -> None:
        self.fatal = BatchdeckError(self.error_text(error))
        super()._handle_exception(error)

    def _fatal_error(self) -> None:
        """Textual's crash report shows local variables; ours shows the owner a bare traceback."""
        if not self.context.at_gate:
            from rich.traceback import Traceback

            self._exit_renderables.append(Traceback(show_locals=False))
        self._close_messages_no_wait()


def _keys_of(event: events.Key) -> list[str]:
    """A key is its character if it has one. tmux turns a quick Esc, j into Alt+j."""
    if event.key.startswith("alt+"):
        rest = event.key.removeprefix("alt+")
        return ["escape", event.character if event.is_printable and event.character else rest]
    return [event.character if event.is_printable and event.character else event.key]
