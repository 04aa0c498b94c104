"""The bottom page, which holds the seven views."""

from functools import cache, partial
from importlib import import_module
from typing import TYPE_CHECKING

from batchdeck.tui.frame.page import Page, Tabs
from batchdeck.tui.kit.spans import Line, Span, clickable, first_that_fits, gap
from batchdeck.tui.views import instances

if TYPE_CHECKING:
    from batchdeck.tui.app import Dashboard

# Each view's tabs are the `TABS` of its module, which is imported when it is first shown.
VIEWS = ("Instances", "Triage", "Jobs", "Workflows", "Backfills", "Baselines", "Activity")


class HomePage(Page):
    def __init__(self, deck: "Dashboard") -> None:
        @cache
        def tabs_of(view: str) -> Tabs:
            makers = import_module(f"batchdeck.tui.views.{view.lower()}").TABS
            return Tabs({name: partial(make, deck) for name, make in makers.items()})

        self._tabs_of = tabs_of
        self.view = VIEWS[0]
        super().__init__(deck, tabs_of(self.view))

    def show_view(self, view: str, tab: str | None = None) -> None:
        while self.deck.screen is not self:
            self.deck.pop_screen()
        self.view, self.tabs = view, self._tabs_of(view)
        self.show_tab(tab or self.tabs.current)

    def show_instances(self, text: str) -> None:
        self.show_view("Instances", "All")
        assert isinstance(self.pane, instances.InstancesPane)
        self.pane.bar.set(text)

    def navigation(self, width: int) -> Line:
        problems = len(self.deck.monitor.incidents or ())

        def names(padding: str) -> Line:
            line, chosen = [gap()], "pill" if padding else "title underline"
            for number, view in enumerate(VIEWS, 1):
                here = chosen if view == self.view else ""
                count = (
                    f"({problems if problems < 100 else '99+'})" if view == "Triage" and problems > 0 else ""
                )
                words = [
                    Span(f"{padding}{number} ", here or "key"),
                    Span(view, here or "quiet"),
                    Span(count, here if padding and here else "bad bold"),
                    Span(padding, here),
                ]
                line += [*clickable(words, partial(self.show_view, view)), gap()]
            return line[:-1]

        return first_that_fits(width, names(" "), names(""), names("")[1:])
