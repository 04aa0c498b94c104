"""The app. It puts the parts together, gives them their services, and keeps the screen up to date."""

import asyncio
from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import Any

from textual.driver import Driver
from textual.screen import Screen

from batchdeck.home.paths import shipped
from batchdeck.model.errors import BatchdeckError, Forbidden
from batchdeck.model.text import printable
from batchdeck.model.times import MINUTE, SECOND
from batchdeck.operations.context import Context
from batchdeck.operations.queries.diagnoses import Diagnoses
from batchdeck.operations.queries.engine import Pulse
from batchdeck.operations.queries.triage import Incident
from batchdeck.operations.request import Plan
from batchdeck.tui.actions import offers
from batchdeck.tui.actions.action import Action
from batchdeck.tui.embedding import EmbeddedEngine, EngineHost
from batchdeck.tui.failures import Failures
from batchdeck.tui.frame.bars import FooterHint, StatusBars
from batchdeck.tui.frame.page import Page
from batchdeck.tui.frame.pane import Pane
from batchdeck.tui.kit.app import LayeredApp
from batchdeck.tui.kit.background import NO_NEWS, Background
from batchdeck.tui.kit.chores import Chores
from batchdeck.tui.kit.plain_characters import PlainCharacters
from batchdeck.tui.lookout import SECONDS_BETWEEN_LOOKS, Lookout
from batchdeck.tui.monitor import Monitor
from batchdeck.tui.preferences import Preferences
from batchdeck.tui.statuses import PLAIN
from batchdeck.tui.subjects import Selection
from batchdeck.tui.terminal import copy_through_tmux
from batchdeck.tui.views.home import HomePage

_SECONDS_TO_DRAW = 0.04


class Dashboard(LayeredApp):
    TITLE = "batchdeck"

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
        line_filters = []
        if plain:
            line_filters = [PlainCharacters(PLAIN, unicode_text=unicode_text)]
        super().__init__(driver_class, sorted(shipped("styles").glob("*.tcss")), colour_system, line_filters)
        self.context = context
        self.has_opened = False  # whether the first rows are on screen; all else waits for that
        self.fatal: BatchdeckError | None = None  # why it had to close
        self.failures = Failures(at_gate=context.at_gate)
        self.background = Background(self.attempt, self.report, self.failures.log_once, self._minute)
        self.diagnoses = Diagnoses(context)
        self.chores = Chores(self.background)
        self.monitor = Monitor(context, self.background, self.diagnoses, self._take_news, self._lose_touch)
        self._lookout = Lookout(context, self.monitor.hear_of_change)
        self._next_tick: asyncio.TimerHandle | None = None
        self.preferences = Preferences(context, self.background)
        self.engine_host: EngineHost | None = None
        if engine:
            self.engine_host = EngineHost(engine, self.background, keeps_scheduling=not temporary)
        self.bars = StatusBars(self)
        self.home_page = HomePage(self)
        self._ask_before_overdue = ask_before_overdue
        self.set_theme(self.preferences.get("theme"))

    # The screens

    def get_default_screen(self) -> Screen[None]:
        return self.home_page

    @property
    def page(self) -> Page:
        """Return the top page, which a dialog may be covering."""
        pages = (screen for screen in reversed(self.screen_stack) if isinstance(screen, Page))
        return next(pages, self.home_page)

    @property
    def view_name(self) -> str:
        return self.home_page.view

    def selection(self) -> Selection:
        return self.page.pane.selection()

    def show_instances(self, text: str) -> None:
        self.home_page.show_instances(text)

    def repaint(self) -> None:
        self.page.repaint()
        if self.top_layer is not self.page:
            self.top_layer.repaint()

    def copy(self, text: str) -> None:
        text = printable(text)
        self.copy_to_clipboard(text)
        if not self.context.at_gate and not self.is_headless:
            self.background.run(partial(copy_through_tmux, text), failed=self.background.log_failure)
        self.say(f"Copied: {text}")

    # The actions

    @cached_property
    def actions(self) -> Sequence[Action]:
        """Return every action. They bring in every page and dialog, which the first frame does without."""
        from batchdeck.tui.actions.catalog import ACTIONS

        return ACTIONS

    def needs_rows(self, key: str) -> bool:
        return any(action.needs_rows for action in self.actions if key in action.keys)

    def use_key(self, key: str) -> None:
        self.monitor.stir()
        offers.use_key(self, key)

    def perform(self, name: str) -> None:
        offers.perform(self, name)

    def footer_hints(self) -> list[FooterHint]:
        return offers.footer_hints(self) if self.has_opened else []

    # Keeping up with the home

    @property
    def pulse(self) -> Pulse:
        return self.monitor.pulse

    @property
    def incidents(self) -> list[Incident] | None:
        return self.monitor.incidents

    def share_ranking(self, incidents: list[Incident], revision: int) -> None:
        self.monitor.share_ranking(incidents, revision)

    @property
    def has_troubles(self) -> bool:
        pulse = self.monitor.pulse
        return bool(self.monitor.troubles or self.monitor.outage or pulse.trouble or pulse.silent)

    def _minute(self) -> int:
        return self.context.now() // MINUTE

    def on_mount(self) -> None:
        self._lookout.start()
        self._plan_tick()

    def on_unmount(self) -> None:
        self._lookout.close()
        if self._next_tick:
            self._next_tick.cancel()
        self.background.close()

    @property
    def _is_idle(self) -> bool:
        return self.monitor.is_calm and bool(self.screen_stack) and not self.page.pane.ticks

    def _plan_tick(self) -> None:
        """Poll often while anything goes on. When idle, wake only for the clock's next second."""
        seconds = SECONDS_BETWEEN_LOOKS
        if self._is_idle:
            seconds = (SECOND - self.context.now() % SECOND) / SECOND
        if self._next_tick:
            self._next_tick.cancel()
        self._next_tick = asyncio.get_running_loop().call_later(seconds, self._tick)

    def _tick(self) -> None:
        if self._is_idle and not self.chores.under_way():
            self.attempt(self._move_clock)
        else:
            self.monitor.poll()
        self._plan_tick()

    def _move_clock(self) -> object:
        self.monitor.move_clock()
        self._keep_up()
        self.page.repaint_header()
        return NO_NEWS

    def rows_arrived(self) -> None:
        if not self.has_opened:
            self.set_timer(_SECONDS_TO_DRAW, partial(self.attempt, self._finish_starting))

    def _finish_starting(self) -> None:
        if self.has_opened:
            return
        self.has_opened = True
        if self.pulse.deployed and not self.pulse.running:
            self._offer_engine(ask=self._ask_before_overdue)
        self._keep_up()

    def _offer_engine(self, *, ask: bool) -> None:
        from batchdeck.tui.dialogs.engine import offer_engine  # the first frame does without dialogs

        offer_engine(self, ask=ask)

    def _take_news(self) -> None:
        self._keep_up()
        self.page.repaint_bars()

    def _keep_up(self) -> None:
        if self.top_layer is self.page:
            self.page.pane.keep_up()
        if self.has_opened:
            self.monitor.survey()
            if self.monitor.take_news_of_death():
                self._offer_engine(ask=self.pulse.has_stopped_beating)

    def refresh_now(self) -> None:
        self.monitor.survey(now=True)
        self.page.pane.reload()

    def begin_change(self) -> Callable[[Plan], None]:
        return partial(self._after_change, self.page.pane)

    def _after_change(self, asked_in: Pane[Any], done: Plan) -> None:
        if self.engine_host:
            self.engine_host.wake()
        if done.applied:
            asked_in.clear_marks()
        self.monitor.survey(now=True)
        if self.page.pane is asked_in:
            asked_in.reload()
        else:  # the person has moved on, to rows that were fetched before the change
            self.page.pane.come_back()

    # When things go wrong

    def error_text(self, error: Exception) -> str:
        return self.failures.text_of(error)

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
        """Show the owner a bare traceback, since Textual's crash report shows local variables."""
        if not self.context.at_gate:
            from rich.traceback import Traceback

            self._exit_renderables.append(Traceback(show_locals=False))
        self._close_messages_no_wait()
